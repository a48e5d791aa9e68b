"""Where the floor would have to be, frame by frame, for a motion to stand on it."""

from typing import NamedTuple

import numpy as np
import scipy

from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff.motion.metrics import TOLERANCE_M
from physdiff.motion.report import TimeRanges
from physdiff.motion.signal import runs, smooth, time_ranges

_LONGEST_FLIGHT_S = 1.1
_CLEARANCE_M = 0.015
_REPORTED_M = 0.05


class Floor(NamedTuple):
    height: np.ndarray  # (frames,)
    clearance: np.ndarray  # (frames,) of the body's lowest point above that
    flight: np.ndarray  # (frames,) bool

    @property
    def lowering(self) -> np.ndarray:
        """How far to move each frame down. What is on the floor stays: a simulated body rides a little on its pads."""
        return self.height * np.clip(np.abs(self.height) / TOLERANCE_M - 1, 0, 1)


def regrounded_ranges(lowering: np.ndarray, fps: float) -> TimeRanges:
    """Where it is enough to report."""
    return time_ranges(np.abs(lowering) > _REPORTED_M, fps)


def implied_floor(motion: Motion) -> Floor:
    body, ends = surface.posed(motion)
    return floor_under(surface.lowest(body, ends), surface.centre_of_mass(body, ends)[:, 1], motion.fps)


def floor_under(height: np.ndarray, centre: np.ndarray, fps: float) -> Floor:
    """From the heights of the lowest point and the centre of mass. It follows the first, smoothly, except in flight.

    A spell above the surrounding frames is a flight while the centre of mass is falling freely. Otherwise the
    body is just floating.
    """
    ground = scipy.ndimage.grey_opening(height, size=round(_LONGEST_FLIGHT_S * fps) | 1, mode="reflect")
    centre = smooth(centre, 0.02 * fps)
    fall = -np.gradient(np.gradient(centre)) * fps**2 / surface.GRAVITY

    raised, flight = height - ground > _CLEARANCE_M, np.zeros(len(height), dtype=bool)
    for start, stop in runs(raised & (fall > 0)):
        if (frames := start + np.flatnonzero(fall[start:stop] > 0.45)).size:
            flight[frames[0] : frames[-1] + 1] = True
    # Differencing blurs take-off and landing, so a flight reaches a little further, short of the next low point.
    near = scipy.ndimage.maximum_filter1d(flight, 2 * round(0.07 * fps) + 1)
    flight |= near & raised & (height > scipy.ndimage.minimum_filter1d(height, 3))
    standing = np.flatnonzero(~flight)
    floor = np.interp(np.arange(len(height)), standing, height[standing])
    floor = smooth(floor, 0.06 * fps)
    return Floor(floor, height - floor, flight)
