"""Where the floor would have to be, frame by frame, for a motion to stand on it."""

from typing import NamedTuple

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff.motion.flight import in_flight
from physdiff.motion.metrics import TOLERANCE_M
from physdiff.motion.report import TimeRanges
from physdiff.motion.signal import smooth, time_ranges

_FLOOR_SMOOTHING_S = 0.06  # the lowest point jumps from foot to foot, and the body must not be jolted with it
_REPORTED_M = 0.05  # a smaller correction is usual, and not worth a user's attention


class Floor(NamedTuple):
    height: np.ndarray  # (frames,)
    clearance: np.ndarray  # (frames,) of the body's lowest point above that
    flight: np.ndarray  # (frames,) bool

    @property
    def lowering(self) -> np.ndarray:
        """How far to move each frame down. What is on the floor stays: a simulated body rides a little on its pads."""
        share = np.clip(np.abs(self.height) / TOLERANCE_M - 1, 0, 1)  # none within the tolerance, and all past twice it
        return self.height * share


def regrounded_ranges(lowering: np.ndarray, fps: float) -> TimeRanges:
    """Return the times at which a motion was moved up or down by enough to report."""
    return time_ranges(np.abs(lowering) > _REPORTED_M, fps)


def implied_floor(motion: Motion) -> Floor:
    """Return the floor that the motion's own surface stands on. Its scene is taken to stand on that floor too."""
    body, ends = surface.posed(motion)
    height = surface.lowest(body, ends)
    if motion.scene:
        sunk = min(float(height.min()), 0)  # a body under the floor is under its boxes too, and would not find them
        height = surface.drop(body, ends - sunk * quat.Y, motion.scene) + sunk
    return floor_under(height, surface.centre_of_mass(body, ends)[:, 1], motion.fps)


def floor_under(height: np.ndarray, centre: np.ndarray, fps: float) -> Floor:
    """Return the floor, given the heights of a body's lowest point and of its centre of mass in each frame.

    It follows the lowest point, smoothly, and goes straight across under a flight.
    """
    flight = in_flight(height, centre, fps)
    standing = np.flatnonzero(~flight)
    floor = np.interp(np.arange(len(height)), standing, height[standing])
    floor = smooth(floor, _FLOOR_SMOOTHING_S * fps)
    return Floor(floor, height - floor, flight)
