"""Tables in CSV, as spreadsheets save them. Rows are numbered as a spreadsheet shows them."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from physdiff import formats
from physdiff.errors import InvalidInputError

_ABOVE_HEADER = 100  # rows of titles and notes, at most
_MAX_COLUMNS = 16_384  # as many as a spreadsheet has
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_LONGEST_NUMBER = 40


@dataclass(frozen=True)
class Row:
    number: int
    cells: dict[str, str]  # by heading, without the empty ones
    spills: bool  # it has a cell with no heading

    def check(self) -> None:
        if self.spills:
            raise InvalidInputError("has a cell with no heading; text that holds a comma needs quotes")


@dataclass(frozen=True)
class Sheet:
    path: Path
    columns: Sequence[str]  # that the reader knows
    header: list[str]
    rows: list[Row]  # that are not blank

    @property
    def unknown(self) -> list[str]:
        return [name for name in self.header if name and name not in self.columns]

    def warn_of_unknown(self) -> None:
        if self.unknown:
            ignored, known = ", ".join(self.unknown)[:200], ", ".join(self.columns)
            warnings.warn(f"{self.path}: ignoring {ignored}; the columns are {known}", stacklevel=3)


def read(path: Path, columns: Sequence[str], needed: Sequence[Collection[str]]) -> Sheet:
    """The header is the first row that has one name from each of `needed`, and it shows what separates the cells."""
    with formats.blaming(path):
        try:
            text = formats.read_bytes(path).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InvalidInputError(f"line {line} is not UTF-8 text; save the table as CSV UTF-8") from None
        delimiters = ",;\t"
        if hint := re.match(r'"?sep=([^\w\r\n"])"?[,;\t]*(\r\n?|\n)', text, re.IGNORECASE):  # shown as no row
            delimiters, text = hint[1], text[hint.end() :]
        first, header, delimiter = _find_header(text, delimiters, needed)
        if twice := [name for name in columns if header.count(name) > 1]:
            raise InvalidInputError(f"row {first}: has two columns named {twice[0]}")
        rows = []
        for number, cells in _lines(text, delimiter, strict=True):
            if number > first:
                filled = {name: cell for name, cell in zip(header, cells, strict=False) if cell}
                rows.append(Row(number, filled, "" in filled or any(cells[len(header) :])))
        if not rows:
            raise InvalidInputError("has no rows below its header")
    return Sheet(path, columns, header, rows)


def _lines(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, with their numbers."""
    number, stream = 0, io.StringIO(text, newline="")
    try:
        for number, raw in enumerate(csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict), 1):
            if len(raw) > _MAX_COLUMNS:
                raise InvalidInputError(f"row {number}: has more than {_MAX_COLUMNS} columns")
            if any(cells := [cell.strip() for cell in raw]):
                yield number, cells
    except csv.Error as error:
        raise InvalidInputError(f"row {number + 1}: has a stray or unclosed quote ({error})") from None


def _find_header(text: str, delimiters: str, needed: Sequence[Collection[str]]) -> tuple[int, list[str], str]:
    for delimiter in delimiters:
        for number, cells in itertools.islice(_lines(text, delimiter, strict=False), _ABOVE_HEADER + 1):
            header = ["_".join(cell.lower().split()) for cell in cells]
            if all(any(name in header for name in choices) for choices in needed):
                return number, header, delimiter
    names = " and ".join(" or ".join(choices) for choices in needed)
    raise InvalidInputError(f"needs a header row with the columns {names}, between commas, semicolons or tabs")


def _decimal(column: str, cell: str, wanted: str) -> Decimal:
    if len(cell) > _LONGEST_NUMBER or not _NUMBER.fullmatch(cell):
        raise InvalidInputError(f"{column}: must be {wanted}, not {cell[:_LONGEST_NUMBER]!r}")
    return Decimal(cell.replace(",", "."))


def number(column: str, cell: str, wanted: str = "a number, such as 1.5") -> float:
    """With a decimal point or a decimal comma."""
    return float(_decimal(column, cell, wanted))


def whole_number(column: str, cell: str) -> int:
    """Such as 7, 7.0 or 1,234,567. One whose digits are in doubt is refused."""
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell):
        raise InvalidInputError(f"{column}: {cell} may be in thousands or have decimals; write the digits alone")
    if re.fullmatch(r"[1-9]\d{0,2}([.,'’\s])\d{3}(\1\d{3}){0,5}", cell):
        return int(re.sub(r"\D", "", cell))
    value = _decimal(column, cell, "a whole number")
    if int(value.as_tuple().exponent) > 0:
        raise InvalidInputError(
            f"{column}: the spreadsheet dropped digits from {cell}; format the column as text, and type it again"
        )
    if value != int(value):
        raise InvalidInputError(f"{column}: must be a whole number, not {cell!r}")
    return int(value)


def yes_or_no(column: str, cell: str) -> bool:
    answers = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
    if cell.lower() not in answers:
        raise InvalidInputError(f"{column}: must be yes or no, not {cell[:30]!r}")
    return answers[cell.lower()]
