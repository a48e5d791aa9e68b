"""The page's form fields as Python values. An empty field is None, which means the default.

A form is a JSON object of what was typed, as text, and of lists of rows that are such objects too. An error names
its field as the page does: "prompts.1.seconds" is the `seconds` of the second row of `prompts`.
"""

import json
import math
import re
from collections.abc import Callable
from typing import Any, Self, TypeVar

from physdiff import limits
from physdiff.errors import InvalidInputError

T = TypeVar("T")


class Fields:
    def __init__(self, values: object, prefix: str = "") -> None:
        if not isinstance(values, dict):
            raise InvalidInputError("the form must be a JSON object")
        self.values: dict[str, Any] = values
        self._prefix = prefix

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        try:
            return cls(json.loads(data))
        except (ValueError, RecursionError):
            raise InvalidInputError("the form must be a JSON object") from None

    def error(self, name: str, reason: str) -> InvalidInputError:
        return InvalidInputError(reason, self._prefix + name)

    def text(self, name: str) -> str:
        value = self.values.get(name, "")
        if not isinstance(value, str):
            raise self.error(name, "must be text")
        return value.encode(errors="replace").decode().strip()  # JSON can hold half of a surrogate pair

    def ticked(self, name: str) -> bool:
        return bool(self.text(name))

    def number(self, name: str, bounds: tuple[float, float] | None = None) -> float | None:
        value = self._parsed(name, _decimal, "a number")
        if value is not None and bounds:
            limits.within(self._prefix + name, value, *bounds)
        return value

    def needed(self, name: str, bounds: tuple[float, float] | None = None) -> float:
        """Return a number that may not be left empty."""
        if (value := self.number(name, bounds)) is None:
            raise self.error(name, "needs a number")
        return value

    def whole(self, name: str) -> int | None:
        return self._parsed(name, int, "a whole number")

    def rows(self, name: str) -> list["Fields"]:
        rows = self.values.get(name, [])
        if not isinstance(rows, list):
            raise self.error(name, "must be a list")
        return [Fields(row, f"{self._prefix}{name}.{index}.") for index, row in enumerate(rows)]

    def joint_names(self, name: str) -> dict[str, str]:
        """Return our joint names to a rig's, from pairs like left_knee=Knie with commas or new lines between them."""
        names = {}
        for pair in filter(str.strip, re.split("[,;\n]", self.text(name))):
            ours, equals, theirs = pair.partition("=")
            if not equals:
                raise self.error(name, f"{pair.strip()[:60]!r} must be a pair like left_knee=Knie")
            names[ours.strip()] = theirs.strip()
        return names

    def _parsed(self, name: str, parse: Callable[[str], T], wanted: str) -> T | None:
        text = self.text(name)
        try:
            return parse(text) if text else None
        except ValueError:
            raise self.error(name, f"must be {wanted}, not {text[:60]!r}") from None


def _decimal(text: str) -> float:
    """A finite number, with a decimal point or a decimal comma."""
    value = float(text.replace(",", "."))
    if not math.isfinite(value):
        raise ValueError(text)
    return value
