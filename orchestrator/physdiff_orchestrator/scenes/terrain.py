"""A scene as a walker meets it. Positions are complex, like a `Track`'s, and a level is the height that is stood on."""

import math
from collections.abc import Sequence

import numpy as np

from physdiff.motion.report import Box
from physdiff.motion.scene import top

HIGHEST_STEP_M = 0.52  # up or down
LOWEST_STEP_M = 0.04  # anything lower is walked on like the floor
_HEADROOM_M = 1.6  # a box that is further above the ground is passed under


def centre(box: Box) -> complex:
    return complex(box.center_m[2], box.center_m[0])


def ahead(box: Box) -> complex:
    """Return the direction of the box's own +Z."""
    return complex(np.exp(1j * math.radians(box.heading_degrees)))


def half_size(box: Box) -> complex:
    return complex(box.size_m[2], box.size_m[0]) / 2


def local(box: Box, positions: np.ndarray | complex) -> np.ndarray:
    """Return the positions from the box's centre: real along its Z, and imaginary along its X."""
    return np.asarray(positions - centre(box)) / ahead(box)


def outside(box: Box, positions: np.ndarray | complex) -> np.ndarray:
    """Return how far the positions are beyond the furthest of the box's sides. It is negative over the box."""
    own, half = local(box, positions), half_size(box)
    return np.maximum(np.abs(own.real) - half.real, np.abs(own.imag) - half.imag)


def stands_over(box: Box, level: np.ndarray | float) -> np.ndarray:
    """Say whether the box takes up any of the space of a body on this level."""
    return np.asarray((top(box) > level + LOWEST_STEP_M) & (top(box) - box.size_m[1] < level + _HEADROOM_M))


def near(boxes: Sequence[Box], positions: np.ndarray, reach_m: float = 0.0) -> list[Box]:
    """Return the boxes that may be within reach of the positions. It is quick, and may include others."""
    middle = complex(positions.mean())
    radius = float(np.abs(positions - middle).max()) + reach_m
    return [box for box in boxes if abs(centre(box) - middle) <= radius + abs(half_size(box))]


def heights(boxes: Sequence[Box], positions: np.ndarray, level: float) -> np.ndarray:
    """Return the highest top at each position, or the floor, of the boxes that a body on `level` cannot pass under."""
    found = np.zeros(positions.shape)
    for box in near(boxes, positions):
        if top(box) - box.size_m[1] < level + _HEADROOM_M:
            found = np.where(outside(box, positions) <= 0, np.maximum(found, top(box)), found)
    return found


def level_at(boxes: Sequence[Box], position: complex) -> float:
    """Return the level of a body that begins at a position: the top of the highest box with no room under it."""
    level = 0.0
    while (higher := float(heights(boxes, np.array([position]), level)[0])) > level:
        level = higher
    return level


def levels_along(
    boxes: Sequence[Box], positions: np.ndarray, level: float, highest_step_m: float = np.inf
) -> np.ndarray:
    """Return the level at each position in turn, for a body that sets off on `level` and climbs whatever it meets."""
    if not boxes:
        return np.zeros(len(positions))
    over = np.array([outside(box, positions) <= 0 for box in boxes]).T
    tops = np.array([top(box) for box in boxes])
    bottoms = tops - [box.size_m[1] for box in boxes]
    levels = np.empty(len(positions))
    for index in np.flatnonzero(np.append(True, (over[1:] != over[:-1]).any(axis=1))):
        met = over[index] & (bottoms < level + _HEADROOM_M) & (tops < level + highest_step_m)
        levels[index:] = level = tops[met].max(initial=0)
    return levels
