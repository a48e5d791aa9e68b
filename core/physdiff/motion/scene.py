"""The world that a body moves in: a floor at y = 0, and upright boxes."""

import itertools
import json
import math
import os
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion import quaternion as quat
from physdiff.motion.report import Box

_CORNER_SIGNS = np.array(list(itertools.product((-1, 1), repeat=3)))
_BOX_KEYS = tuple(each.name for each in fields(Box))
_LABEL_KEY = "name"  # users may label a file's boxes for themselves
_MAX_FILE_BYTES = 1 << 20


def checked(field: str, boxes: Sequence[Box]) -> tuple[Box, ...]:
    """The boxes, with plain floats in them. Errors name `field`."""
    limits.within(f"{field}: the number of boxes", len(boxes), 0, limits.MAX_BOXES)
    return tuple(_checked_box(f"{field}[{index}]", box) for index, box in enumerate(boxes))


def _checked_box(field: str, box: Box) -> Box:
    if not isinstance(box, Box):
        raise InvalidInputError(f"must be a Box, not {type(box).__name__}", field)
    ranges = {"center_m": (-limits.MAX_REACH_M, limits.MAX_REACH_M), "size_m": limits.BOX_SIZE_M}
    for name, (low, high) in ranges.items():
        values = getattr(box, name)
        if len(values) != 3:
            raise InvalidInputError(f"must have 3 numbers, not {len(values)}", f"{field}.{name}")
        for value in values:
            limits.within(f"{field}.{name}", value, low, high)
    if not math.isfinite(box.heading_degrees):
        raise InvalidInputError("must be finite", f"{field}.heading_degrees")
    return Box(tuple(map(float, box.center_m)), tuple(map(float, box.size_m)), float(box.heading_degrees))


def top(box: Box) -> float:
    """Return the height of the box's upper face."""
    return box.center_m[1] + box.size_m[1] / 2


def rotation(box: Box) -> np.ndarray:
    """Return the matrix whose columns are the box's own X, Y and Z axes in the world."""
    sine, cosine = math.sin(math.radians(box.heading_degrees)), math.cos(math.radians(box.heading_degrees))
    return np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])


def corners(box: Box) -> np.ndarray:
    """Return the corners (8, 3). Bits 2, 1 and 0 of a corner's index are set on the box's own +X, +Y and +Z sides."""
    return box.center_m + (_CORNER_SIGNS * box.size_m / 2) @ rotation(box).T


def beyond_faces(box: Box, points: np.ndarray) -> np.ndarray:
    """Return how far points (..., 3) lie outside the box along each of its own axes. All are negative inside it."""
    return np.abs((points - box.center_m) @ rotation(box)) - np.divide(box.size_m, 2)


def ground_height(boxes: Sequence[Box], points: ArrayLike) -> np.ndarray:
    """Return the height (...) of whatever is below each of the points (..., 3): the top of a box, or the floor.

    A point inside a box is on it, unless it has come in by a side or from below, as a toe does at a riser.
    """
    points = np.asarray(points, dtype=float)
    heights = np.zeros(points.shape[:-1])
    for box in boxes:
        beyond = beyond_faces(box, points)
        inset = -np.maximum(beyond[..., 0], beyond[..., 2])
        depth = top(box) - points[..., 1]
        is_on = (inset >= np.maximum(depth, 0)) & (points[..., 1] >= box.center_m[1])
        heights = np.where(is_on, np.maximum(heights, top(box)), heights)
    return heights


def clearance(boxes: Sequence[Box], points: ArrayLike) -> np.ndarray:
    """Return the height (...) of each of the points (..., 3) above whatever is below it."""
    points = np.asarray(points, dtype=float)
    return points[..., 1] - ground_height(boxes, points)


def box_distance(box: Box, points: np.ndarray) -> np.ndarray:
    """Return the distance (...) from each of the points (..., 3) to the box's surface. It is negative inside."""
    beyond = beyond_faces(box, points)
    outermost = np.maximum(np.maximum(beyond[..., 0], beyond[..., 1]), beyond[..., 2])
    return quat.norm(np.maximum(beyond, 0))[..., 0] + np.minimum(outermost, 0)


def moved(boxes: Sequence[Box], shift: ArrayLike) -> tuple[Box, ...]:
    """Return the boxes translated by (3,) metres."""
    return tuple(replace(box, center_m=tuple(np.add(box.center_m, shift).tolist())) for box in boxes)


def turned(boxes: Sequence[Box], degrees: float) -> tuple[Box, ...]:
    """Return the boxes turned about the world's Y axis."""
    turn = quat.about(quat.Y, math.radians(degrees))
    return tuple(
        Box(tuple(quat.rotate(turn, np.array(box.center_m)).tolist()), box.size_m, box.heading_degrees + degrees)
        for box in boxes
    )


def mirrored(boxes: Sequence[Box]) -> tuple[Box, ...]:
    """Return the boxes reflected in the plane x = 0."""
    return tuple(Box((-box.center_m[0], *box.center_m[1:]), box.size_m, -box.heading_degrees) for box in boxes)


def scaled(boxes: Sequence[Box], factor: float) -> tuple[Box, ...]:
    """Return the boxes enlarged about the origin. No side goes past the limits on a box's size."""
    return tuple(
        Box(
            tuple(factor * value for value in box.center_m),
            tuple(np.clip(np.multiply(box.size_m, factor), *limits.BOX_SIZE_M).tolist()),
            box.heading_degrees,
        )
        for box in boxes
    )


def to_json(boxes: Sequence[Box]) -> str:
    """Return the text of a scene file, with one box a line."""
    lines = ",".join(f"\n  {json.dumps(asdict(box))}" for box in boxes)
    return f'{{"boxes": [{lines}\n]}}\n'


def load(path: str | os.PathLike[str]) -> tuple[Box, ...]:
    """Read a scene file. Errors start with its path."""
    try:
        with Path(path).open("rb") as file:
            return from_json(file.read(_MAX_FILE_BYTES + 1))
    except OSError as error:
        raise InvalidInputError(f"{path}: {str(error.strerror).lower()}") from None
    except InvalidInputError as error:
        raise error.about(path) from None


def from_json(text: str | bytes) -> tuple[Box, ...]:
    """Return the boxes in a scene file's text: {"boxes": [BOX, ...]}, or the list alone."""
    if len(text) > _MAX_FILE_BYTES:
        raise InvalidInputError(f"is larger than the {_MAX_FILE_BYTES >> 20} MiB that a scene file may be")
    if isinstance(text, str):
        text = text.removeprefix("\N{BYTE ORDER MARK}")  # in bytes, `json` reads it, and UTF-16 too
    try:
        data = json.loads(text, parse_int=float, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InvalidInputError(f"is not JSON: {error.msg} at line {error.lineno}, column {error.colno}") from None
    except UnicodeDecodeError:
        raise InvalidInputError("is not UTF-8 text; a scene file is JSON") from None
    except RecursionError:
        raise InvalidInputError("is nested too deeply for a scene file") from None
    listed = data.get("boxes") if isinstance(data, dict) else data
    if not isinstance(listed, list):
        raise InvalidInputError('must hold a list of boxes: {"boxes": [{"center_m": [x, y, z], "size_m": [x, y, z]}]}')
    return checked("boxes", [_box_from_data(f"boxes[{index}]", item) for index, item in enumerate(listed)])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return a JSON object. One that repeats a key is refused, where `json` would keep only the last value."""
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data:
            raise InvalidInputError(f"has the key {key[:30]!r} twice in one object")
        data[key] = value
    return data


def _box_from_data(field: str, data: object) -> Box:
    if not isinstance(data, dict):
        raise InvalidInputError("must be an object with center_m and size_m", field)
    for key in data:
        if key not in (*_BOX_KEYS, _LABEL_KEY):
            raise InvalidInputError(f"has an unknown key, {key[:30]!r}", field, choices=_BOX_KEYS)
    for key in ("center_m", "size_m"):
        if not (isinstance(data.get(key), list) and all(isinstance(value, float) for value in data[key])):
            raise InvalidInputError("must be given as three numbers of metres: [x, y, z]", f"{field}.{key}")
    heading = data.get("heading_degrees", 0.0)
    if not isinstance(heading, float):
        raise InvalidInputError("must be a number", f"{field}.heading_degrees")
    return Box(tuple(data["center_m"]), tuple(data["size_m"]), heading)
