"""A motion as seen from above. A place is the complex number z + ix, so that heading θ faces along e^(iθ)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.signal import smooth

CURVE_STEP_M = 0.02


class Track(NamedTuple):
    """For each frame, or for one."""

    places: np.ndarray  # of the pelvis
    headings: np.ndarray  # radians, unwrapped

    @classmethod
    def of(cls, motion: Motion) -> "Track":
        return cls(motion.root[:, 2] + 1j * motion.root[:, 0], heading(motion))

    def at(self, frames: int | slice) -> "Track":
        return Track(self.places[frames], self.headings[frames])

    def carried(self, source: "Track", target: "Track") -> "Track":
        """Moved as a whole, by what takes one frame to another."""
        turn = target.headings - source.headings
        return Track(target.places + (self.places - source.places) * np.exp(1j * turn), self.headings + turn)

    def applied_to(self, motion: Motion) -> Motion:
        """The same poses along this track."""
        rotations = motion.rotations.copy()
        turns = quat.about(quat.Y, self.headings - heading(motion))
        rotations[:, sk.PELVIS] = quat.multiply(turns, rotations[:, sk.PELVIS])
        root = np.column_stack([self.places.imag, motion.root[:, 1], self.places.real])
        return Motion(root, rotations, motion.fps, motion.offsets, hands=motion.hands)


def heading(motion: Motion) -> np.ndarray:
    """The pelvis's unwrapped turn about Y, smoothed. Upside-down frames, which have none, count for nothing."""
    pelvis = motion.rotations[:, sk.PELVIS]
    return np.unwrap(np.angle(smooth((pelvis[:, 3] + 1j * pelvis[:, 1]) ** 2, 0.1 * motion.fps)))


def wrapped(angle: np.ndarray) -> np.ndarray:
    return np.angle(np.exp(1j * angle))


def curve(knots: Sequence[complex]) -> tuple[np.ndarray, np.ndarray]:
    """Close-set places along a smooth curve through the knots, and the index of each knot among them.

    It is Akima's, which keeps straight where the knots do.
    """
    points = np.asarray(knots, dtype=complex)
    indices = np.cumsum([0, *np.ceil(np.abs(np.diff(points)) / CURVE_STEP_M).astype(int)])
    at, distinct = np.unique(indices, return_index=True)
    if len(at) == 1:
        return points[:1], indices
    plane = np.column_stack([points.real, points.imag])[distinct]
    return scipy.interpolate.Akima1DInterpolator(at, plane, method="makima")(np.arange(at[-1] + 1)) @ (1, 1j), indices
