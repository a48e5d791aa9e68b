"""A shot list's rows as shots. A row that is wrong becomes a failure, and does not stop the others."""

import difflib
import functools
import os
import re
import typing
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from physdiff import command, formats, limits, sheet
from physdiff.errors import InvalidInputError
from physdiff.motion.report import Segment
from physdiff_client import marks
from physdiff_client.sdk import batches, requests
from physdiff_client.sdk.settings import Arguments, Settings

MAX_BYTES = 16 << 20
_ROWS_SHOWN = 12  # of one failure
_NEARLY = 0.8  # the likeness, by difflib, at which a heading is taken for a slip: "secnods", but not "second unit"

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


def _root(column: str, cell: str) -> str:
    root = "-".join(cell.lower().replace("_", " ").split())
    if root not in formats.ROOTS:
        raise InvalidInputError(f"{cell[:30]!r} is not a place for the travel", column, choices=formats.ROOTS)
    return root


_FIELDS = {"prompt": _READERS[str], "action": _READERS[str], "seed": sheet.whole_number, "root": _root}
_FIELDS |= _setting_readers()
_FILES: dict[str, Callable[[Path], object]] = {
    "scene": marks.read_scene,
    "path": marks.read_path,
    "targets": marks.read_targets,
}
# Crews use these headings for their own notes, such as "12a" or "look sad". One is ours if any cell looks like this.
_TABLE_FILE, _A_NUMBER = r".*\.[ct]sv", r"\W?[\d.,]+ ?(°|deg\w*|m/s)?"
_SHARED_HEADINGS = {
    "scene": rf".*\.json|{marks.BARE_FLOOR}",
    "path": _TABLE_FILE,
    "targets": _TABLE_FILE,
    "speed": _A_NUMBER,
    "direction": _A_NUMBER,
}
COLUMNS = ("name", "part", *_FIELDS, *_FILES)
_CONDITIONS = ("prompt", "action", "unconditional")


@dataclass(frozen=True)
class Shot:
    """One motion that the list asks for."""

    rows: tuple[int, ...]
    name: str
    outputs: tuple[str, ...]  # inside the output folder
    arguments: Arguments
    seconds: float  # as far as it says; see `batches.stated_seconds`
    root: str  # where its files have the travel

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


def read(
    path: Path, defaults: Mapping[str, Any], kinds: Sequence[str], is_set: bool = False
) -> tuple[list[Shot], list[Failure]]:
    """A list's shots, and the rows that are wrong.

    Args:
        defaults: arguments of `generate`, and a "root", for empty cells.
        kinds: the formats for a name that has none.
        is_set: whether the shots are the clips of one file. They then have one root, and no name gives a format.
    """
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InvalidInputError(f"{path}: is larger than {MAX_BYTES >> 20} MiB")
    table = sheet.read(path, COLUMNS, needed=[["name"], _CONDITIONS])
    absent = [name for name in COLUMNS if name not in table.header and name not in _SHARED_HEADINGS]
    for heading in table.unknown:
        if meant := difflib.get_close_matches(heading.partition("(")[0], absent, 1, cutoff=_NEARLY):
            raise InvalidInputError(
                f"{path}: the heading {heading!r} is nearly {meant[0]!r}; correct it, or rename it to have it ignored"
            )
    readers = _readers(table)
    replace(table, columns=["name", "part", *readers]).warn_of_unknown()

    named = defaultdict(list)
    for row in table.rows:
        named[folded(row.cells.get("name", "")) or row.number].append(row)  # rows with no name stay apart
    shots, failures = [], []
    for rows in named.values():
        numbers, name = tuple(row.number for row in rows), rows[0].cells.get("name", "")
        try:
            outputs, arguments = _outputs(name, kinds, is_set), _arguments(rows, defaults, readers)
            root = arguments.pop("root", "hips")
            if is_set and root != defaults["root"]:
                raise InvalidInputError(f"the clips of one file share it, and --root is {defaults['root']}", "root")
            seconds = batches.stated_seconds(requests.generate(**arguments))
            for output in outputs:
                formats.check_writable(output, formats.extension(output), seconds)
            shots.append(Shot(numbers, name, outputs, arguments, seconds, root))
        except InvalidInputError as error:
            failures.append(Failure(numbers, name, error))
    return shots, failures


def _readers(table: sheet.Sheet) -> dict[str, _Reader]:
    """A reader for each column that is not the crew's own."""

    @functools.cache
    def read_file(column: str, cell: str) -> object:
        with formats.blaming(column):
            return _FILES[column](table.file(cell))

    readers: dict[str, _Reader] = _FIELDS | dict.fromkeys(_FILES, read_file)
    for column, ours in _SHARED_HEADINGS.items():
        cells = [row.cells[column] for row in table.rows if column in row.cells]
        if cells and not any(re.fullmatch(ours, cell, re.IGNORECASE) for cell in cells):
            del readers[column]
    return readers


def _outputs(name: str, kinds: Sequence[str], is_set: bool) -> tuple[str, ...]:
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
    if not is_set and (formats.extension(path) in formats.WRITABLE or re.search(r"\.[a-zA-Z]{3,5}$", path)):
        return (path,)
    return tuple(path + formats.suffix(kind) for kind in dict.fromkeys(kinds))


def _fields(row: sheet.Row, readers: Mapping[str, _Reader]) -> dict[str, Any]:
    row.check()
    return {name: reader(name, row.cells[name]) for name, reader in readers.items() if name in row.cells}


def _condition(fields: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A row's one prompt, action or unconditional. Any of its own replaces all of the defaults'."""
    given = {name: fields[name] for name in _CONDITIONS if fields.get(name)}
    given = given or {name: defaults[name] for name in _CONDITIONS if defaults.get(name) and name not in fields}
    if not given:
        raise InvalidInputError("needs one of prompt, action and unconditional")
    if len(given) > 1:
        raise InvalidInputError("needs only one of prompt, action and unconditional")
    return given


def _arguments(rows: list[sheet.Row], defaults: Mapping[str, Any], readers: Mapping[str, _Reader]) -> Arguments:
    """The shot of one row, or the timeline of several that share a name."""
    blank = {"prompt": "", "action": "", "unconditional": None}
    if len(rows) == 1 and "part" not in rows[0].cells:
        fields = _fields(rows[0], readers)
        return {**defaults, **fields, **blank, **_condition(fields, defaults)}
    if not all("part" in row.cells for row in rows):
        raise InvalidInputError("have the same name; rename them or, for a timeline, number them in a column, part")

    parts: dict[int, Segment] = {}
    shared: dict[str, Any] = {}
    for row in rows:
        with formats.blaming(f"in row {row.number}"):
            fields = _fields(row, readers)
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
