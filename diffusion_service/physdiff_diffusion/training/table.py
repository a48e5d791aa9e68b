"""A user's captions table: CSV, as spreadsheets save it."""

import csv
import io
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from physdiff import formats, limits
from physdiff.errors import InvalidInputError
from physdiff_diffusion.text import as_label

_COLUMNS = ("file", "caption", "action", "start", "end")


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet shows it
    file: Path
    caption: str
    action: str  # may be empty
    start: float  # seconds
    end: float | None


def read(path: Path) -> list[Row]:
    with formats.blaming(path):
        try:
            text = formats.read_bytes(path).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InvalidInputError(f"line {line} is not UTF-8 text; save the table as CSV UTF-8") from None
        header, lines = _split_header(text)
        rows = []
        for number, cells in lines:
            with formats.blaming(f"row {number}"):
                if any(cell for name, cell in zip(header + [""] * len(cells), cells, strict=False) if not name):
                    raise InvalidInputError("has a cell with no heading; a caption that holds a comma needs quotes")
                rows.append(_row(number, dict(zip(header, cells, strict=False)), path.parent))
        if not rows:
            raise InvalidInputError("has no rows below its header")
    if unused := [name for name in header if name and name not in _COLUMNS]:
        warnings.warn(f"{path}: ignoring {', '.join(unused)}; the columns are {', '.join(_COLUMNS)}", stacklevel=2)
    return rows


def _lines(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, with their numbers."""
    number, stream = 0, io.StringIO(text, newline="")
    try:
        for number, raw in enumerate(csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict), 1):
            if any(cells := [cell.strip() for cell in raw]):
                yield number, cells
    except csv.Error as error:
        raise InvalidInputError(f"row {number + 1}: has a stray or unclosed quote ({error})") from None


def _split_header(text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header is the first row that names both needed columns, and it shows what separates the cells."""
    for delimiter in ",;\t":
        for first, cells in _lines(text, delimiter, strict=False):
            if {"file", "caption"} <= set(header := [cell.lower() for cell in cells]):
                if twice := [name for name in _COLUMNS if header.count(name) > 1]:
                    raise InvalidInputError(f"row {first}: has two columns named {twice[0]}")
                return header, (line for line in _lines(text, delimiter, strict=True) if line[0] > first)
    raise InvalidInputError("needs a header row with the columns file and caption, between commas or semicolons")


def _row(number: int, cells: dict[str, str], folder: Path) -> Row:
    file, caption, action, start, end = (cells.get(name, "") for name in _COLUMNS)
    if not file or not caption:
        raise InvalidInputError(f"{'caption' if file else 'file'}: is empty")
    if len(caption) > limits.MAX_PROMPT_CHARACTERS:
        raise InvalidInputError(f"caption: has {len(caption)} characters; the limit is {limits.MAX_PROMPT_CHARACTERS}")
    row = Row(
        number,
        folder / file.replace("\\", "/"),
        " ".join(caption.split()),
        as_label(action),
        _seconds("start", start or "0"),
        _seconds("end", end) if end else None,
    )
    if row.end is not None and row.end <= row.start:
        raise InvalidInputError(f"end: must be after start ({row.start:g}), not {row.end:g}")
    return row


def _seconds(column: str, cell: str) -> float:
    try:
        if 0 <= (value := float(cell.replace(",", "."))) < math.inf:
            return value
    except ValueError:
        pass
    raise InvalidInputError(f"{column}: must be seconds from the file's start, such as 1.5, not {cell[:30]!r}")
