"""What the body stands on: a floor at y = 0, and upright boxes.

A scene may have hundreds of boxes, but a body can touch only a few. So each world has a few slots, which hold the boxes
nearest to its body. Engines collide the body with those, and the controller asks them heights.
"""

import math
from collections.abc import Sequence

import numpy as np

from physdiff.motion.report import Box
from physdiff_physics.compute import vectors as v
from physdiff_physics.compute.vectors import Vec

# Contact is a pad that starts outside the surface and hardens with depth. A hard contact throws a loaded foot just
# clear of the floor, where nothing holds it for a step, and the foot chatters.
PAD_START_M = 0.003
PAD_DEPTH_M = 0.01

TOUCH_M = 0.007  # the controller takes a point this near to be on the floor: the pad, and a little more
_BEARING_M = 0.002  # a sole this near is inside the pad, and bears weight
_STANDING_M = 0.015  # a pose that starts this near the floor is meant to stand on it

SLOTS = 8  # a body that lies along a flight of stairs touches seven steps
_REACH_M = 2.0  # from the pelvis, past which no part of a body gets within a step

# The columns of a box. Its rotation is (w, x, y, z), and `GAP` is its distance from the body while it is in a slot.
CENTRE, HALF_SIZE, ROTATION, RADIUS, GAP, BOX_COLUMNS = 0, 3, 6, 10, 11, 12
# What a slot holds while it is not needed: a box far under the floor. Such slots come last.
EMPTY = np.array([0, -100, 0, 1, 1, 1, 1, 0, 0, 0, math.sqrt(3), math.inf])


def slots_for(scenes: Sequence[Sequence[Box]]) -> int:
    """Return how many slots each world needs. Bare floors need none, and are quicker for it."""
    return SLOTS if any(scenes) else 0


def pack(boxes: Sequence[Box]) -> np.ndarray:
    """Return the boxes as rows: (boxes, BOX_COLUMNS)."""
    rows = np.zeros((len(boxes), BOX_COLUMNS))
    for row, box in zip(rows, boxes, strict=True):
        half_size, half_turn = np.divide(box.size_m, 2), math.radians(box.heading_degrees) / 2
        rotation = math.cos(half_turn), 0, math.sin(half_turn), 0
        row[:GAP] = *box.center_m, *half_size, *rotation, math.hypot(*half_size)
    return rows


@v.inlined
def _outside(point: Vec, box: np.ndarray) -> Vec:
    """Return how far a point is outside each pair of the box's faces, along the box's own axes."""
    x, y, z = v.rotate(v.inverse(v.quat(box, ROTATION)), v.sub(point, v.vec(box, CENTRE)))
    return v.sub((abs(x), abs(y), abs(z)), v.vec(box, HALF_SIZE))


@v.inlined
def _distance(point: Vec, box: np.ndarray) -> float:
    x, y, z = _outside(point, box)
    return v.length((max(x, 0.0), max(y, 0.0), max(z, 0.0)))


@v.inlined
def clearance(point: Vec, boxes: np.ndarray) -> float:
    """Return the height of a point above whatever is below it. Inside a box, it is minus the shortest way out."""
    height = point[1]
    for index in range(len(boxes)):
        box = boxes[index]
        if box[GAP] == math.inf:
            break
        x, _, z = _outside(point, box)
        above_centre, half_height = point[1] - box[CENTRE + 1], box[HALF_SIZE + 1]
        if x <= 0 and z <= 0 and above_centre > -half_height:
            height = min(height, max(above_centre - half_height, max(x, z)))
    return height


@v.subroutine
def fill_slots(slots: np.ndarray, boxes: np.ndarray, joints: np.ndarray) -> None:
    """Fill the slots with the boxes nearest to any joint. Each row of `joints` starts with a position, pelvis first."""
    for slot in range(len(slots)):
        v.copy(EMPTY, slots[slot])
    for index in range(len(boxes)):
        gap = _distance(v.vec(joints[0], 0), boxes[index])
        if not gap < _REACH_M:  # as for NaN, from a world that diverged
            continue
        for joint in range(1, len(joints)):
            gap = min(gap, _distance(v.vec(joints[joint], 0), boxes[index]))
        farthest = 0
        for slot in range(1, len(slots)):
            if slots[slot, GAP] > slots[farthest, GAP]:
                farthest = slot
        if gap < slots[farthest, GAP]:
            v.copy(boxes[index], slots[farthest])
            slots[farthest, GAP] = gap


def starting_heights(pelvis_heights: np.ndarray, clearances: np.ndarray) -> np.ndarray:
    """Return the pelvis heights at which to start simulating poses, given the clearances of their lowest points.

    A pose that is nearly on the floor, or in it, is stood on it. Otherwise it would start by dropping or leaping.
    """
    misfit = clearances - np.clip(clearances, 0, _BEARING_M)
    return pelvis_heights - np.where(clearances < _STANDING_M, misfit, 0)
