"""A shot list's rows as shots. A row that is wrong becomes a failure, and does not stop the others."""

import difflib
import os
import re
import typing
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from physdiff import formats, limits, sheet
from physdiff.errors import InvalidInputError
from physdiff.motion.report import Segment
from physdiff_client import requests

MAX_BYTES = 16 << 20

_Reader = Callable[[str, str], Any]  # (column, cell)
_READERS: dict[type, _Reader] = {
    str: lambda _, cell: " ".join(cell.split()),
    float: sheet.number,
    int: sheet.whole_number,
    bool: sheet.yes_or_no,
}
_SETTINGS: dict[str, _Reader] = {
    name: _READERS[kinds[0]]
    for name, hint in typing.get_type_hints(requests.Settings).items()
    if (kinds := [kind for kind in _READERS if kind in (hint, *typing.get_args(hint))])
}
_FIELDS = {"prompt": _READERS[str], "action": _READERS[str], "seed": sheet.whole_number, **_SETTINGS}
COLUMNS = ("name", "part", *_FIELDS)
_CONDITIONS = ("prompt", "action", "unconditional")


@dataclass(frozen=True)
class Shot:
    rows: tuple[int, ...]
    name: str
    outputs: tuple[str, ...]  # inside the output folder
    arguments: dict[str, Any]  # of `generate`
    seconds: float

    def seeded(self, seed: int | None) -> dict[str, Any]:
        return self.arguments | {"seed": seed}


@dataclass(frozen=True)
class Failure:
    rows: tuple[int, ...]
    name: str
    error: Exception

    def __str__(self) -> str:
        rows = f"row{'s' * (len(self.rows) > 1)} {_some(self.rows)}"
        return f"{rows} ({self.name[:60]}): {self.error}" if self.name else f"{rows}: {self.error}"


def _some(rows: Sequence[int]) -> str:
    return ", ".join(map(str, rows[:12])) + ", ..." * (len(rows) > 12)


def folded(path: str | os.PathLike[str]) -> str:
    """Names that Windows or macOS would take for one file are equal."""
    return unicodedata.normalize("NFC", os.fspath(path)).casefold().replace("\\", "/")


def read(path: Path, defaults: Mapping[str, Any], kinds: Sequence[str]) -> tuple[list[Shot], list[Failure]]:
    """`defaults` are arguments of `generate`, for empty cells. `kinds` are the formats for a name that has none."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InvalidInputError(f"{path}: is larger than {MAX_BYTES >> 20} MiB")
    table = sheet.read(path, COLUMNS, needed=[["name"], _CONDITIONS])
    absent = [name for name in COLUMNS if name not in table.header]
    for heading in table.unknown:
        if meant := difflib.get_close_matches(heading.partition("(")[0], absent, 1, cutoff=0.8):
            raise InvalidInputError(
                f"{path}: the heading {heading!r} is nearly {meant[0]!r}; correct it, or rename it to have it ignored"
            )
    table.warn_of_unknown()

    named = defaultdict(list)
    for row in table.rows:
        named[folded(row.cells.get("name", "")) or row.number].append(row)
    shots, failures = [], []
    for rows in named.values():
        numbers, name = tuple(row.number for row in rows), rows[0].cells.get("name", "")
        try:
            outputs, arguments = _outputs(name, kinds), _arguments(rows, defaults)
            seconds = requests.seconds(requests.generate(**arguments))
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
    """A row's own prompt replaces a default action, and so on."""
    given = {name: fields[name] for name in _CONDITIONS if fields.get(name)}
    given = given or {name: defaults[name] for name in _CONDITIONS if defaults.get(name) and name not in fields}
    if len(given) != 1:
        raise InvalidInputError(f"needs {'only ' * bool(given)}one of prompt, action and unconditional")
    return given


def _arguments(rows: list[sheet.Row], defaults: Mapping[str, Any]) -> dict[str, Any]:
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
            seconds = next(
                s for s in (fields.get("seconds"), defaults.get("seconds"), limits.DEFAULT_SECONDS) if s is not None
            )
            parts[sheet.whole_number("part", row.cells["part"])] = Segment(seconds, **_condition(fields, defaults))
            for name in sorted(fields.keys() - {"seconds", *_CONDITIONS}):
                if shared.setdefault(name, fields[name]) != fields[name]:
                    raise InvalidInputError(f"{name}: differs from an earlier part's, and a timeline has only one")
    if sorted(parts) != list(range(1, len(rows) + 1)):
        raise InvalidInputError("part: a name's parts must be numbered 1, 2, 3 and so on, each once")
    return {**defaults, **shared, **blank, "prompt": [parts[number] for number in sorted(parts)], "seconds": None}
