"""A shot list's rows as shots. A row that is wrong becomes a failure, and does not stop the others."""

import difflib
import os
import re
import typing
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from physdiff import command, formats, limits, sheet
from physdiff.errors import InvalidInputError
from physdiff.motion.report import Segment
from physdiff_client.sdk import batches, requests
from physdiff_client.sdk.settings import Arguments, Settings

MAX_BYTES = 16 << 20
_ROWS_SHOWN = 12  # of one failure
_NEARLY = 0.8  # the likeness, by difflib, at which a heading is taken for a slip: "secnods", but not "scene"

_Reader = Callable[[str, str], Any]  # (column, cell)
_READERS: dict[type, _Reader] = {
    str: lambda _, cell: " ".join(cell.split()),
    float: sheet.number,
    int: sheet.whole_number,
    bool: sheet.yes_or_no,
}


def _setting_readers() -> Iterator[tuple[str, _Reader]]:
    """Each setting that is one value, and so fits in a cell, with its reader."""
    for name, hint in typing.get_type_hints(Settings).items():
        value_type = next(iter(typing.get_args(hint)), hint)  # of `float | None`, float
        if value_type in _READERS:
            yield name, _READERS[value_type]


_FIELDS = {"prompt": _READERS[str], "action": _READERS[str], "seed": sheet.whole_number, **dict(_setting_readers())}
COLUMNS = ("name", "part", *_FIELDS)
_CONDITIONS = ("prompt", "action", "unconditional")


@dataclass(frozen=True)
class Shot:
    """One motion that the list asks for."""

    rows: tuple[int, ...]
    name: str
    outputs: tuple[str, ...]  # inside the output folder
    arguments: Arguments
    seconds: float  # as far as it says; see `batches.stated_seconds`

    def seeded(self, seed: int | None) -> Arguments:
        return self.arguments | {"seed": seed}


@dataclass(frozen=True)
class Failure:
    """A shot that could not be read or made."""

    rows: tuple[int, ...]
    name: str
    error: BaseException

    def __str__(self) -> str:
        numbers = [str(row) for row in self.rows[:_ROWS_SHOWN]]
        if len(self.rows) > _ROWS_SHOWN:
            numbers.append("...")
        rows = ("rows " if len(self.rows) > 1 else "row ") + ", ".join(numbers)
        name = f" ({self.name[:60]})" if self.name else ""
        cause = self.error.worded(command.REMEDIES) if isinstance(self.error, InvalidInputError) else self.error
        return f"{rows}{name}: {cause}"


def folded(path: str | os.PathLike[str]) -> str:
    """A path in a form that is equal for names that Windows or macOS would take for one file."""
    return unicodedata.normalize("NFC", os.fspath(path)).casefold().replace("\\", "/")


def read(path: Path, defaults: Mapping[str, Any], kinds: Sequence[str]) -> tuple[list[Shot], list[Failure]]:
    """A list's shots, and the rows that are wrong.

    `defaults` are arguments of `generate`, for empty cells. `kinds` are the formats for a name that has none.
    """
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InvalidInputError(f"{path}: is larger than {MAX_BYTES >> 20} MiB")
    table = sheet.read(path, COLUMNS, needed=[["name"], _CONDITIONS])
    absent = [name for name in COLUMNS if name not in table.header]
    for heading in table.unknown:
        if meant := difflib.get_close_matches(heading.partition("(")[0], absent, 1, cutoff=_NEARLY):
            raise InvalidInputError(
                f"{path}: the heading {heading!r} is nearly {meant[0]!r}; correct it, or rename it to have it ignored"
            )
    table.warn_of_unknown()

    named = defaultdict(list)
    for row in table.rows:
        named[folded(row.cells.get("name", "")) or row.number].append(row)  # rows with no name stay apart
    shots, failures = [], []
    for rows in named.values():
        numbers, name = tuple(row.number for row in rows), rows[0].cells.get("name", "")
        try:
            outputs, arguments = _outputs(name, kinds), _arguments(rows, defaults)
            seconds = batches.stated_seconds(requests.generate(**arguments))
            for output in outputs:
                formats.check_writable(output, formats.extension(output), seconds)
            shots.append(Shot(numbers, name, outputs, arguments, seconds))
        except InvalidInputError as error:
            failures.append(Failure(numbers, name, error))
    return shots, failures


def _outputs(name: str, kinds: Sequence[str]) -> tuple[str, ...]:
    if not name:
        raise InvalidInputError("name: is empty")
    if bad := next((char for char in name if char in '<>:"|?*' or not char.isprintable()), None):
        raise InvalidInputError(f"name: cannot hold {bad!r}")
    try:
        os.fsencode(name)
    except UnicodeEncodeError as error:
        reason = f"has a letter that this system's file names ({error.encoding}) cannot hold; set PYTHONUTF8=1"
        raise InvalidInputError(reason, "name") from None
    parts = [part.strip() for part in name.replace("\\", "/").split("/")]
    if not all(parts) or any(part.startswith(".") for part in parts):
        raise InvalidInputError("name: must be a file inside the output folder, with no part that starts with a dot")
    path = "/".join(parts)
    if formats.extension(path) in formats.WRITABLE or re.search(r"\.[a-zA-Z]{3,5}$", path):
        return (path,)
    return tuple(path + formats.suffix(kind) for kind in dict.fromkeys(kinds))


def _fields(row: sheet.Row) -> dict[str, Any]:
    row.check()
    return {name: reader(name, row.cells[name]) for name, reader in _FIELDS.items() if name in row.cells}


def _condition(fields: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A row's one prompt, action or unconditional. Any of its own replaces all of the defaults'."""
    given = {name: fields[name] for name in _CONDITIONS if fields.get(name)}
    given = given or {name: defaults[name] for name in _CONDITIONS if defaults.get(name) and name not in fields}
    if not given:
        raise InvalidInputError("needs one of prompt, action and unconditional")
    if len(given) > 1:
        raise InvalidInputError("needs only one of prompt, action and unconditional")
    return given


def _arguments(rows: list[sheet.Row], defaults: Mapping[str, Any]) -> Arguments:
    """The shot of one row, or the timeline of several that share a name."""
    blank = {"prompt": "", "action": "", "unconditional": None}
    if len(rows) == 1 and "part" not in rows[0].cells:
        fields = _fields(rows[0])
        return {**defaults, **fields, **blank, **_condition(fields, defaults)}
    if not all("part" in row.cells for row in rows):
        raise InvalidInputError("have the same name; rename them or, for a timeline, number them in a column, part")

    parts: dict[int, Segment] = {}
    shared: dict[str, Any] = {}
    for row in rows:
        with formats.blaming(f"in row {row.number}"):
            fields = _fields(row)
            seconds = fields.get("seconds", defaults.get("seconds"))
            if seconds is None:
                seconds = limits.DEFAULT_SECONDS
            parts[sheet.whole_number("part", row.cells["part"])] = Segment(seconds, **_condition(fields, defaults))
            for name in sorted(fields.keys() - {"seconds", *_CONDITIONS}):
                if shared.setdefault(name, fields[name]) != fields[name]:
                    raise InvalidInputError(f"{name}: differs from an earlier part's, and a timeline has only one")
    if sorted(parts) != list(range(1, len(rows) + 1)):
        raise InvalidInputError("part: a name's parts must be numbered 1, 2, 3 and so on, each once")
    return {**defaults, **shared, **blank, "prompt": [parts[number] for number in sorted(parts)], "seconds": None}
