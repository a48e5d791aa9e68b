"""The page's form fields as Python values. An empty field is None, which means the default."""

from collections.abc import Callable
from itertools import zip_longest
from typing import TypeVar
from urllib.parse import parse_qs

from physdiff.errors import InvalidInputError
from physdiff_client.sdk.settings import Prompt

T = TypeVar("T")


class Fields:
    def __init__(self, encoded: str) -> None:
        self._values = parse_qs(encoded, keep_blank_values=True)

    def text(self, name: str) -> str:
        return self._values.get(name, [""])[0].strip()

    def number(self, name: str) -> float | None:
        return _parsed(name, self.text(name), float, "a number")

    def whole(self, name: str) -> int | None:
        return _parsed(name, self.text(name), int, "a whole number")

    def path(self) -> list[tuple[float, float]] | None:
        return _parsed("path", self.text("path"), _points, "x,z points with semicolons between them, like 0,2; 1.5,4")

    def names(self) -> dict[str, str]:
        return _parsed("joint names", self.text("names"), _pairs, "like left_knee=Knie, head=Kopf") or {}

    def timeline(self) -> tuple[Prompt, float | None]:
        """The prompt and `seconds` for `generate`. A single row is a plain prompt, and may leave its length open."""
        prompts, lengths = self._values.get("prompt", [""]), self._values.get("seconds", [])
        rows = []
        for row, (prompt, seconds) in enumerate(zip_longest(prompts, lengths, fillvalue=""), 1):
            where = f" in row {row}" if len(prompts) > 1 else ""
            if not prompt.strip():
                raise InvalidInputError(f"prompt{where}: is empty; describe a motion")
            length = _parsed(f"seconds{where}", seconds, float, "a number")
            if len(prompts) == 1:
                return prompt.strip(), length
            if length is None:
                raise InvalidInputError(f"seconds{where}: each prompt of a timeline needs a length")
            rows.append((prompt.strip(), length))
        return rows, None


def _parsed(name: str, text: str, parse: Callable[[str], T], wanted: str) -> T | None:
    try:
        return parse(text) if text else None
    except ValueError:
        raise InvalidInputError(f"{name}: must be {wanted}, not {text[:60]!r}") from None


def _points(text: str) -> list[tuple[float, float]]:
    return [(float(x), float(z)) for x, z in (point.split(",") for point in text.strip(";").split(";"))]


def _pairs(text: str) -> dict[str, str]:
    return {ours.strip(): theirs.strip() for ours, theirs in (pair.split("=", 1) for pair in text.split(","))}
