"""Builds a box under the points that rest on it, as large as it can be without standing in the body's way."""

import math
from typing import NamedTuple

import numpy as np

from physdiff.motion import scene
from physdiff.motion.report import Box

_SLAB_M = 0.05  # the thickness of a seat or a rung that the feet go under
_POST_M = 0.12  # a box that is narrower than this is a post, on which nobody could keep their balance
_GRAZE_M = 0.015  # a part that sinks further into the top pushes the box's edge back
_CLASH_M = 0.05  # one that sinks further than this and than its own radius, where the box must be, rules it out
_GIVE_M = 0.02  # unless it only brushes the place, since flesh and shoes give
_BERTH_M = 0.02  # between a side and a part that passes it
_LEAST_MARGIN_M = 0.03  # from a resting point to an edge
_SPAN_M = 2.5  # no part of any body is further from its first sphere


class Sweep(NamedTuple):
    """All the space that a body takes up in a clip."""

    centres: np.ndarray  # (frames, spheres, 3)
    radii: np.ndarray  # (spheres,)


def box_under(points: np.ndarray, top: float, heading: float, margins: np.ndarray, sweep: Sweep) -> Box | None:
    """Return a box whose top holds the points (n, 3), or None if the body passes through where it would be.

    It stands on the floor, unless legs that go under it leave room only for a slab.

    Args:
        heading: the box's, in radians.
        margins: (2,) how far it reaches past the points along its X and its Z, where nothing is in the way.
    """
    axes = scene.rotation(Box((), (), math.degrees(heading)))[:, [0, 2]]
    held = points @ axes
    low, high = held.min(axis=0), held.max(axis=0)
    first = sweep.centres[:, 0] @ axes
    centres = sweep.centres[((first > low - _SPAN_M) & (first < high + _SPAN_M)).all(axis=1)]
    depths = top - (centres[..., 1] - sweep.radii)
    sunk = depths > _GRAZE_M
    centres, depths, radii = centres[sunk], depths[sunk], np.broadcast_to(sweep.radii, sunk.shape)[sunk]

    # A sphere that dips in from above is only as wide as its cap.
    caps = np.minimum(depths - _GRAZE_M, radii)
    widths = np.sqrt(caps * (2 * radii - caps))
    places = centres @ axes
    gaps = np.hstack([low - places, places - high]) - widths[:, None]  # to each side: -X, -Z, +X and +Z
    boxes = []
    for bottom in 0.0, max(top - _SLAB_M, 0.0):
        beside = centres[:, 1] + radii > bottom
        if (gaps[beside & (depths > np.maximum(_CLASH_M, radii))].max(axis=1) < -_GIVE_M).any():
            continue
        reaches = _reaches(gaps[beside], np.tile(margins, 2))
        near, far = low - reaches[:2], high + reaches[2:]
        (x, _, z), (width, depth) = axes @ (near + far) / 2, far - near
        centre, size = np.round([(x, (top + bottom) / 2, z), (width, top - bottom, depth)], 4).tolist()
        boxes.append(Box(tuple(centre), tuple(size), round(math.degrees(heading), 2)))
        if min(width, depth) >= _POST_M:
            return boxes[-1]
    return boxes[0] if boxes else None


def _reaches(gaps: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Return how far each of the four sides can go. An obstacle stops the side that keeps most of its margin so."""
    room = gaps[(gaps < margins + _BERTH_M).all(axis=1) & (gaps.max(axis=1) > 0)] - _BERTH_M
    reaches = margins.copy()
    # The nearest obstacles go first, since the sides that they stop are then clear of many others.
    while len(room := room[(room < reaches).all(axis=1)]):
        shares = room / margins
        nearest = shares.max(axis=1).argmin()
        side = shares[nearest].argmax()
        reaches[side] = room[nearest, side]
    return np.maximum(reaches, _LEAST_MARGIN_M)
