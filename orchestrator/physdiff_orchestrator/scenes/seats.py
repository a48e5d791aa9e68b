"""Which box to sit on and which way to face there, and a sitter's pelvis put on it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from physdiff.motion import scene, surface
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box
from physdiff.motion.signal import smooth
from physdiff.motion.sitting import Sitting, lowness, upright_height
from physdiff_orchestrator.directing import legs
from physdiff_orchestrator.scenes import terrain
from physdiff_orchestrator.scenes.balancing import FEET_AHEAD_M

HEIGHTS_M = (0.25, 0.6)  # of a seat above the ground before it, for the default body
_USUAL_M = 0.45
_HEIGHT_COST = 10.0  # metres further that a body goes for a seat that is a metre nearer to the usual height
_STAIR_COST_M = 100.0  # a box that adjoins a lower one is sat on only if there is no other
_NARROWEST_M = 0.2
_ELBOW_ROOM_M = 0.3  # from the ends of a bench
_LEG_ROOM_M = np.array([0.1, 0.3, 0.5])  # ahead of the seat, where the ground has to be clear
_BACK_M = 0.14  # from the pelvis to a backrest
_LEAST_DEPTH_M = 0.08  # of the pelvis behind the front edge
_DEPTH_BY_HEIGHT_M = (0.42, 0.6), (0.2, 0.07)
_REACHING_M = 0.3  # a sitter that is no further than this from a seat is moved onto it
_HEEL_ROOM_M = 0.12  # from the ankles to that edge

_SETTLING_S = 0.08
_PASSES = 3  # raising the pelvis tilts the thighs, which changes what touches the seat


class Seat(NamedTuple):
    box: Box
    front: complex  # the place on its front edge
    facing: complex  # a unit
    room_m: float  # from there to its back, or to what it leans on

    def place(self, ankles_ahead_m: float, level: float, size: float) -> complex:
        """Return where to put the pelvis of a sitter whose nearer ankle is so far ahead, for the feet to be right."""
        height_m = scene.top(self.box) - level
        ahead_m = min(ankles_ahead_m, size * FEET_AHEAD_M)
        depth = min(_deepest_m(height_m, size), self.room_m - _BACK_M)
        return self.front + self.facing * (max(ahead_m - depth, _HEEL_ROOM_M) - ankles_ahead_m)


def nearest(boxes: Sequence[Box], position: complex, level: float, size: float) -> Seat | None:
    """Return the best seat for a body of this size on this level: one that is near, and of the usual height."""

    def cost(seat: Seat) -> float:
        top = scene.top(seat.box)
        beside = terrain.heights(boxes, terrain.centre(seat.box) + _beside(seat.box), level)
        is_stair = ((beside > level + terrain.LOWEST_STEP_M) & (beside < top - terrain.LOWEST_STEP_M)).any()
        return abs(seat.front - position) + _HEIGHT_COST * abs(top - level - _USUAL_M * size) + _STAIR_COST_M * is_stair

    low, high = level + size * np.array(HEIGHTS_M)
    fitting = [box for box in boxes if low <= scene.top(box) <= high and min(box.size_m[::2]) >= _NARROWEST_M]
    return min(filter(None, (_seat(box, boxes, position, level) for box in fitting)), key=cost, default=None)


def _beside(box: Box) -> np.ndarray:
    """Return a place just past the middle of each side, from the box's centre: +Z, +X, −Z and −X."""
    half = terrain.half_size(box) + _LEG_ROOM_M[0] * (1 + 1j)
    return terrain.ahead(box) * np.array([half.real, 1j * half.imag, -half.real, -1j * half.imag])


def _seat(box: Box, boxes: Sequence[Box], position: complex, level: float) -> Seat | None:
    """Return the box as a seat. It faces away from a backrest, or else along the first side with room: +Z, −Z, ±X."""
    seats = []
    for side in 1, -1, 1j, -1j:
        facing, half = side * terrain.ahead(box), terrain.half_size(box)
        depth, width = (half.real, half.imag) if side.real else (half.imag, half.real)
        free = max(width - _ELBOW_ROOM_M, 0)
        along_edge = float(np.clip(((position - terrain.centre(box)) / facing).imag, -free, free))
        front = terrain.centre(box) + facing * complex(depth, along_edge)
        ground = terrain.heights(boxes, front + facing * _LEG_ROOM_M, level)
        behind_m = np.arange(0.02, 2 * depth + _BACK_M, 0.02)
        leans = terrain.heights(boxes, front - facing * behind_m, scene.top(box)) > scene.top(box) + _BACK_M
        room_m = float(behind_m[leans].min(initial=np.inf))
        if np.abs(ground - level).max() < terrain.LOWEST_STEP_M and room_m >= _NARROWEST_M:
            seats.append((leans.any(), Seat(box, front, facing, min(room_m, 2 * depth + _BACK_M / 2))))
    return max(seats, key=lambda pair: pair[0])[1] if seats else None


def under(boxes: Sequence[Box], sitting: Sitting, level: float, size: float) -> Box | None:
    """Return the box that a sitter on this level is over or nearest to, of those that could be a seat."""
    x, _, z = np.median(sitting.places, axis=0)
    low, high = level + size * np.array(HEIGHTS_M)
    gaps = {box: float(terrain.outside(box, complex(z, x))) for box in boxes if low <= scene.top(box) <= high}
    return min((box for box in gaps if gaps[box] < _REACHING_M), key=gaps.__getitem__, default=None)


def seated(motion: Motion, sitting: Sitting, box: Box, level: float) -> Motion:
    """Return the motion with the pelvis on the box while it sits. The feet stay where they are."""
    frames, share = slice(sitting.start, sitting.stop), lowness(motion, sitting, level)
    low, upright = share > 0, upright_height(motion.offsets)
    facing = np.exp(1j * sitting.heading)
    x, _, z = np.median(motion.root[frames], axis=0)
    to_edge_m = np.arange(-_REACHING_M, 2 * _REACHING_M, 0.01)
    depth = to_edge_m[terrain.outside(box, complex(z, x) + facing * to_edge_m) < 0].max(initial=-_REACHING_M)
    deepest = _deepest_m(scene.top(box) - level, sk.size(motion.offsets))
    shift = facing * (depth - np.clip(depth, min(_LEAST_DEPTH_M, deepest), deepest))
    ankles, root = motion.joints[:, sk.ANKLES], motion.root + np.outer(share, (shift.imag, 0, shift.real))

    for _ in range(_PASSES):
        gaps = np.full(motion.frames, np.inf)
        gaps[low] = _gaps(legs.with_ankles_at(replace(motion, root=root), ankles), low, box)
        resting = gaps[frames][np.isfinite(gaps[frames])]
        if not len(resting):
            break
        lift = np.maximum(-share * np.median(resting), -gaps)  # nothing sinks into the seat on the way down
        lift[frames] = np.where(np.isfinite(gaps[frames]), -gaps[frames], lift[frames])
        root[:, 1] += smooth(np.minimum(lift, np.maximum(level + upright - root[:, 1], 0)), _SETTLING_S * motion.fps)
    return legs.with_ankles_at(replace(motion, root=root), ankles)


def _deepest_m(height_m: float, size: float) -> float:
    """Return how far behind its edge the pelvis may be on a seat. On a high one the thighs slope, so it perches."""
    return size * float(np.interp(height_m / size, *_DEPTH_BY_HEIGHT_M))


def _gaps(motion: Motion, frames: np.ndarray, box: Box) -> np.ndarray:
    """Return how far the pelvis and the thighs could come down onto the box in these frames."""
    body, ends = surface.posed(motion)
    parts = np.isin(body.joints, [sk.PELVIS, *sk.HIPS])
    centres, radii = surface.spheres(ends[frames][:, parts]), body.radii[parts, None]
    beyond = np.maximum(terrain.outside(box, centres[..., 2] + 1j * centres[..., 0]), 0)
    undersides = centres[..., 1] - np.sqrt(np.maximum(radii**2 - beyond**2, 0))
    return np.where(beyond < radii, undersides, np.inf).min(axis=(1, 2)) - scene.top(box)
