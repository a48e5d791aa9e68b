"""Puts a request's field on the errors of checks that do not know it."""

import contextlib
from collections.abc import Iterator

from physdiff.errors import InvalidInputError


@contextlib.contextmanager
def inside(field: str, index: int | None = None) -> Iterator[None]:
    """Errors name parts of this field: "z_m: ..." becomes "path[2].z_m: ..."."""
    try:
        yield
    except InvalidInputError as error:
        raise error.inside(field, index) from None


@contextlib.contextmanager
def blaming(field: str) -> Iterator[None]:
    """Errors are about this field as a whole: "their number: ..." becomes "keys: their number: ..."."""
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(str(error), field, choices=error.choices, remedy=error.remedy) from None
