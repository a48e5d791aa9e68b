"""A user's captions table: CSV, as spreadsheets save it."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from physdiff import formats, limits, sheet
from physdiff.errors import InvalidInputError
from physdiff_diffusion.text.encoder import as_label

_COLUMNS = ("file", "caption", "action", "start", "end")
_SIDED = re.compile(r"\b(?:(left|right)(?=(?:wards?|most|hand(?:ed)?)?\b)|(?:(?:counter|anti)[- ]?)?clockwise\b)", re.I)


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet shows it
    file: Path
    caption: str
    action: str  # may be empty
    start: float  # seconds
    end: float | None


def read(path: Path) -> list[Row]:
    table, rows = sheet.read(path, _COLUMNS, needed=[["file"], ["caption"]]), []
    for row in table.rows:
        with formats.blaming(f"{path}: row {row.number}"):
            row.check()
            rows.append(_row(row.number, row.cells, table))
    table.warn_of_unknown()
    return rows


def mirrored(caption: str) -> str:
    """The caption of the mirror image. It is partly in lower case, which is all that the text encoder reads."""
    opposite = {"left": "right", "right": "left", "clockwise": "counterclockwise"}
    return _SIDED.sub(lambda match: opposite.get(match[0].lower(), "clockwise"), caption)


def _row(number: int, cells: dict[str, str], table: sheet.Sheet) -> Row:
    file, caption, action, start, end = (cells.get(name, "") for name in _COLUMNS)
    if not file or not caption:
        raise InvalidInputError(f"{'caption' if file else 'file'}: is empty")
    if len(caption) > limits.MAX_PROMPT_CHARACTERS:
        raise InvalidInputError(f"caption: has {len(caption)} characters; the limit is {limits.MAX_PROMPT_CHARACTERS}")
    row = Row(
        number,
        table.file(file),
        " ".join(caption.split()),
        as_label(action),
        _seconds("start", start or "0"),
        _seconds("end", end) if end else None,
    )
    if row.end is not None and row.end <= row.start:
        raise InvalidInputError(f"end: must be after start ({row.start:g}), not {row.end:g}")
    return row


def _seconds(column: str, cell: str) -> float:
    wanted = "seconds from the file's start, such as 1.5"
    if not 0 <= (value := sheet.number(column, cell, wanted)) < math.inf:
        raise InvalidInputError(f"{column}: must be {wanted}, not {cell!r}")
    return value
