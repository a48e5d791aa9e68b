"""A motion as seen from above. A position is the complex number z + ix, so that heading θ faces along e^(iθ)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.signal import smooth

CURVE_STEP_M = 0.02
_HEADING_SMOOTHING_S = 0.1  # carries the heading through the few frames of a flip that have none


class Track(NamedTuple):
    """Where a body is on the floor and which way it faces, in each frame or in one."""

    positions: np.ndarray  # of the pelvis
    headings: np.ndarray  # radians, unwrapped

    @classmethod
    def of(cls, motion: Motion) -> "Track":
        return cls(motion.root[:, 2] + 1j * motion.root[:, 0], heading(motion))

    def at(self, frames: int | slice) -> "Track":
        return Track(self.positions[frames], self.headings[frames])

    def carried(self, source: "Track", target: "Track") -> "Track":
        """This track moved as a whole, by the shift and turn that take the one frame `source` to `target`."""
        turn = target.headings - source.headings
        positions = target.positions + (self.positions - source.positions) * np.exp(1j * turn)
        return Track(positions, self.headings + turn)

    def applied_to(self, motion: Motion) -> Motion:
        """The same poses along this track."""
        rotations = motion.rotations.copy()
        turns = quat.about(quat.Y, self.headings - heading(motion))
        rotations[:, sk.PELVIS] = quat.multiply(turns, rotations[:, sk.PELVIS])
        root = np.column_stack([self.positions.imag, motion.root[:, 1], self.positions.real])
        return Motion(root, rotations, motion.fps, motion.offsets, hands=motion.hands)


def heading(motion: Motion) -> np.ndarray:
    """The pelvis's unwrapped turn about Y, smoothed. Upside-down frames, which have none, count for nothing."""
    pelvis = motion.rotations[:, sk.PELVIS]
    facing = (pelvis[:, 3] + 1j * pelvis[:, 1]) ** 2  # w + iy has half the turn's angle, and is 0 upside down
    return np.unwrap(np.angle(smooth(facing, _HEADING_SMOOTHING_S * motion.fps)))


def wrapped(angle: np.ndarray) -> np.ndarray:
    """The same angle, from -π to π."""
    return np.angle(np.exp(1j * angle))


def curve(knots: Sequence[complex]) -> tuple[np.ndarray, np.ndarray]:
    """Close-set positions along a smooth curve through the knots, and the index of each knot among them.

    It is Akima's, which keeps straight where the knots do.
    """
    points = np.asarray(knots, dtype=complex)
    indices = np.cumsum([0, *np.ceil(np.abs(np.diff(points)) / CURVE_STEP_M).astype(int)])
    at, distinct = np.unique(indices, return_index=True)
    if len(at) == 1:
        return points[:1], indices
    plane = np.column_stack([points.real, points.imag])[distinct]
    spline = scipy.interpolate.Akima1DInterpolator(at, plane, method="makima")
    return spline(np.arange(at[-1] + 1)) @ (1, 1j), indices


def distances_along(positions: np.ndarray | Sequence[complex]) -> np.ndarray:
    """How far each position is from the first, along the straight lines between them."""
    return np.cumsum([0, *np.abs(np.diff(positions))])
