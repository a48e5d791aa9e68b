"""The body's surface: capsules sized from the skeleton. The simulator, the metrics and the GIF share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import scene
from physdiff.motion import skeleton as sk
from physdiff.motion.checks import frozen
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box

GRAVITY = 9.81
_MASS_KG = 70.0  # of the default body
_MASS_EXPONENT = 2.5  # of a body's size; tall people are slimmer than scaling every way would make them
_FOOT_JOINT_HEIGHT = 0.018  # above the sole, on the default body
# A forearm's capsule, in lengths of the forearm from the elbow. It takes in the hand, but a hand that bears weight
# bends back, so the capsule touches the world only as far as the heel of the palm.
_FOREARM_START, _PALM, _KNUCKLES = 0.05, 1.05, 1.35
SOLES = 4  # the capsules that come first
_ALONG_CAPSULE = np.linspace(0, 1, 7)[:, None]  # about a radius apart on a limb, so an edge cannot slip far between two
_TOUCHING_M = 0.005  # a part so near a box's edge or side may rest on it
_SPAN_M = 3.0  # no part of any body is further from its left heel


@dataclass(frozen=True)
class Surface:
    """One row per capsule. The first four are the soles: two left, then two right."""

    joints: np.ndarray  # (capsules,) the joint that carries each
    ends: np.ndarray  # (capsules, 2, 3) in that joint's frame
    radii: np.ndarray  # (capsules,)
    masses: np.ndarray  # (capsules,) kg
    bearing: np.ndarray  # (capsules,) the share of its length, from its first end, that can touch the world


def sole_depth(offsets: np.ndarray) -> np.ndarray:
    """Return how far each sole lies below its ankle: (2,)."""
    return _FOOT_JOINT_HEIGHT * sk.size(offsets) - offsets[sk.FEET, 1]


def foot_directions(offsets: np.ndarray) -> np.ndarray:
    """Return the directions (2, 3) from heel to toe at zero rotation. A foot joint lies outside this line."""
    return quat.unit(offsets[sk.FEET] * (0.5, 0, 1))


def build(offsets: np.ndarray) -> Surface:
    """Return the surface for these bones. Its arrays are read-only, as every motion of one body shares them."""
    return _build(np.asarray(offsets, dtype=float).tobytes())


@lru_cache(maxsize=64)
def _build(stored_offsets: bytes) -> Surface:
    """Radii are the default body's, in metres; masses are shares of about 100."""
    offsets = np.frombuffer(stored_offsets).reshape(-1, 3)
    size = sk.size(offsets)
    rows: list[tuple[int, np.ndarray, np.ndarray, float, float]] = []

    def add(joint: int, start: np.ndarray, end: np.ndarray, radius: float, mass_share: float) -> None:
        rows.append((joint, start, end, radius * size, mass_share))

    def along(child: int, start: float, end: float, radius: float, mass_share: float) -> None:
        """Add a capsule on the bone that ends at `child`, between two fractions of its length."""
        add(sk.PARENTS[child], start * offsets[child], end * offsets[child], radius, mass_share)

    def across(joint: int, centre: np.ndarray, half_width: float, radius: float, mass_share: float) -> None:
        """Add a capsule that lies from left to right."""
        add(joint, centre - half_width * quat.X, centre + half_width * quat.X, radius, mass_share)

    for ankle, foot, depth, ahead in zip(
        sk.ANKLES, sk.FEET, sole_depth(offsets), foot_directions(offsets), strict=True
    ):
        base = (0.02 * size - depth) * quat.Y
        heel, toe = base - 0.05 * size * ahead, base + (offsets[foot] @ ahead + 0.025 * size) * ahead
        for side in (-1, 1):
            sideways = side * size * np.cross(quat.Y, ahead)
            add(ankle, heel + 0.022 * sideways, toe + 0.03 * sideways, radius=0.02, mass_share=0.8)
    for side in (0, 1):
        along(sk.KNEES[side], 0.1, 0.92, radius=0.062, mass_share=11.5)
        along(sk.ANKLES[side], 0.05, 0.95, radius=0.044, mass_share=4.5)
        along(sk.SHOULDERS[side], 0.1, 0.9, radius=0.05, mass_share=1.5)
        along(sk.ELBOWS[side], 0.05, 0.95, radius=0.042, mass_share=2.7)
        along(sk.WRISTS[side], _FOREARM_START, _KNUCKLES, radius=0.033, mass_share=2.2)
    hips = offsets[sk.HIPS]
    hip_width = float(np.linalg.norm(hips[0] - hips[1]))
    across(sk.PELVIS, 0.5 * hips.mean(axis=0), max(0.4 * hip_width, 0.01), radius=0.1, mass_share=14)
    across(sk.SPINE1, 0.3 * offsets[sk.SPINE2] + 0.025 * size * quat.Z, 0.04 * size, radius=0.092, mass_share=9)
    across(sk.SPINE2, 0.5 * offsets[sk.CHEST] + 0.01 * size * quat.Z, 0.045 * size, radius=0.095, mass_share=9)
    across(sk.CHEST, 0.42 * offsets[sk.NECK], 0.055 * size, radius=0.095, mass_share=13)
    along(sk.HEAD, -0.2, 0.5, radius=0.042, mass_share=1)
    skull = offsets[sk.HEAD] * (1, 1, 0.6)
    add(sk.NECK, skull + 0.05 * size * quat.Y, skull + 0.1 * size * quat.Y, radius=0.085, mass_share=6)

    joints, starts, ends, radii, shares = map(np.array, zip(*rows, strict=True))
    masses = shares / shares.sum() * _MASS_KG * size**_MASS_EXPONENT
    bearing = np.where(np.isin(joints, sk.ELBOWS), (_PALM - _FOREARM_START) / (_KNUCKLES - _FOREARM_START), 1)
    return Surface(*map(frozen, (joints, np.stack([starts, ends], axis=1), radii, masses, bearing)))


def posed(motion: Motion) -> tuple[Surface, np.ndarray]:
    """Return the motion's surface, and its capsules' ends in the world: (frames, capsules, 2, 3)."""
    surface = build(motion.offsets)
    turned = quat.rotate(motion.world_rotations[:, surface.joints, None], surface.ends)
    return surface, motion.joints[:, surface.joints, None] + turned


def bearing_ends(surface: Surface, ends: np.ndarray) -> np.ndarray:
    """Return capsules' ends (..., capsules, 2, axes), each cut back to the part of it that can touch the world."""
    cut = ends.copy()
    cut[..., 1, :] += (1 - surface.bearing[:, None]) * (ends[..., 0, :] - ends[..., 1, :])
    return cut


def spheres(ends: np.ndarray) -> np.ndarray:
    """Return the centres (frames, capsules, spheres, 3) of a row of spheres that fills each capsule."""
    return ends[:, :, :1] + _ALONG_CAPSULE * (ends[:, :, 1:] - ends[:, :, :1])


def lowest(surface: Surface, ends: np.ndarray, boxes: Sequence[Box] = ()) -> np.ndarray:
    """Return the surface's least height above the floor or a box in each frame, or minus its depth inside one."""
    return _clearances(surface, bearing_ends(surface, ends), boxes).min(axis=1)


def sole_heights(surface: Surface, ends: np.ndarray, boxes: Sequence[Box] = ()) -> np.ndarray:
    """Return what `lowest` does for the left and the right sole: (frames, 2)."""
    return _clearances(surface, ends[:, :SOLES], boxes).reshape(-1, 2, 2).min(axis=2)


def drop(surface: Surface, ends: np.ndarray, boxes: Sequence[Box]) -> np.ndarray:
    """Return how far the surface could be lowered in each frame. Unlike `lowest`, it heeds no box's sides."""
    drops = lowest(surface, ends)
    ends = bearing_ends(surface, ends)
    for box in boxes:
        near = _frames_near(box, ends)
        heights = scene.clearance([box], spheres(ends[near])) - surface.radii[:, None]
        drops[near] = np.minimum(drops[near], heights.min(axis=(1, 2)))
    return drops


def _clearances(surface: Surface, ends: np.ndarray, boxes: Sequence[Box]) -> np.ndarray:
    """Return what `lowest` does for each of the capsules in `ends`, which are the surface's first."""
    radii = surface.radii[: ends.shape[1], None]
    clearances = np.minimum(ends[:, :, 0, 1], ends[:, :, 1, 1]) - radii[:, 0]
    for box in boxes:
        near = _frames_near(box, ends)
        centres = spheres(ends[near])
        gaps = scene.box_distance(box, centres) - radii
        counts = (gaps < _TOUCHING_M) | (scene.ground_height([box], centres) > 0)
        clearances[near] = np.minimum(clearances[near], np.where(counts, gaps, np.inf).min(axis=2))
    return clearances


def _frames_near(box: Box, ends: np.ndarray) -> np.ndarray:
    beyond = scene.beyond_faces(box, ends[:, 0, 0])
    return np.flatnonzero(np.maximum(beyond[:, 0], beyond[:, 2]) < _SPAN_M)


def centre_of_mass(surface: Surface, ends: np.ndarray) -> np.ndarray:
    """Return the position of the centre of mass in each frame: (frames, 3)."""
    return surface.masses @ (ends[:, :, 0] + ends[:, :, 1]) / (2 * surface.masses.sum())
