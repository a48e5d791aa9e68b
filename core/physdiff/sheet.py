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
_MINUS_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")  # as some locales, and autocorrect, write them
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)  # it is shown as no row
_ONE_GROUP = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,500
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'’\s])\d{3}(\1\d{3}){0,5}")  # 1,234,567 or 1 500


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

    def file(self, cell: str) -> Path:
        """The file that a cell names, from the table's folder, with either kind of slash."""
        return self.path.parent / cell.replace("\\", "/")

    def warn_of_unknown(self) -> None:
        if self.unknown:
            ignored, known = ", ".join(self.unknown)[:200], ", ".join(self.columns)
            warnings.warn(f"{self.path}: ignoring {ignored}; the columns are {known}", stacklevel=3)


def read(path: Path, columns: Sequence[str], needed: Sequence[Collection[str]]) -> Sheet:
    """Read a table. Its header is the first row with one name from each of `needed`, and shows the delimiter."""
    with formats.blaming(path):
        try:
            text = formats.read_bytes(path).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InvalidInputError(f"line {line} is not UTF-8 text; save the table as CSV UTF-8") from None
        delimiters = ",;\t"
        if hint := _SEPARATOR_LINE.match(text):
            delimiters, text = hint[1], text[hint.end() :]
        first, header, delimiter = _find_header(text, delimiters, needed)
        if twice := [name for name in columns if header.count(name) > 1]:
            raise InvalidInputError(f"row {first}: has two columns named {twice[0]}")
        rows = []
        for number, cells in _lines(text, delimiter, strict=True):
            if number > first:
                filled = {name: cell for name, cell in zip(header, cells, strict=False) if cell}
                under_blank_heading, past_header = "" in filled, any(cells[len(header) :])
                rows.append(Row(number, filled, spills=under_blank_heading or past_header))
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
    text = cell.translate(_MINUS_SIGNS)
    if len(text) > _LONGEST_NUMBER or not _NUMBER.fullmatch(text):
        raise InvalidInputError(f"must be {wanted}, not {cell[:_LONGEST_NUMBER]!r}", column)
    return Decimal(text.replace(",", "."))


def number(column: str, cell: str, wanted: str = "a number, such as 1.5") -> float:
    """A cell's number, written with a decimal point or a decimal comma."""
    return float(_decimal(column, cell, wanted))


def whole_number(column: str, cell: str) -> int:
    """A cell's whole number, such as 7, 7.0 or 1,234,567. One whose digits are in doubt is refused."""
    if _ONE_GROUP.fullmatch(cell):
        raise InvalidInputError(f"{cell} may be in thousands or have decimals; write the digits alone", column)
    if _GROUPED.fullmatch(cell):
        return int(re.sub(r"\D", "", cell))
    value = _decimal(column, cell, "a whole number")
    if int(value.as_tuple().exponent) > 0:
        raise InvalidInputError(
            f"the spreadsheet dropped digits from {cell}; format the column as text, and type it again", column
        )
    if value != int(value):
        raise InvalidInputError(f"must be a whole number, not {cell!r}", column)
    return int(value)


def yes_or_no(column: str, cell: str) -> bool:
    answers = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
    if cell.lower() not in answers:
        raise InvalidInputError(f"must be yes or no, not {cell[:30]!r}", column)
    return answers[cell.lower()]
