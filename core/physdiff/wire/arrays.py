"""Arrays as the bytes that messages hold: little-endian float32, in C order."""

import math

import numpy as np

from physdiff.errors import InvalidInputError

FLOAT = np.dtype("<f4")


def to_bytes(array: np.ndarray) -> bytes:
    return array.astype(FLOAT, copy=False).tobytes()


def from_bytes(field: str, data: bytes, *row: int) -> np.ndarray:
    """A read-only array of shape (rows, *row). Errors name `field`."""
    if len(data) % (FLOAT.itemsize * math.prod(row)):
        raise InvalidInputError(f"{len(data)} bytes is not a whole number of {row} float32 rows", field)
    return np.frombuffer(data, FLOAT).reshape(-1, *row)
