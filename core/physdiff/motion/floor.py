"""Where the floor would have to be, frame by frame, for a motion to stand on it."""

from typing import NamedTuple

import numpy as np
import scipy

from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff.motion.metrics import TOLERANCE_M
from physdiff.motion.report import TimeRanges
from physdiff.motion.signal import runs, smooth, time_ranges

_LONGEST_FLIGHT_S = 1.1  # a rise of 1.5 m; whatever stays up for longer stands on something, or floats
_RAISED_M = 0.015  # over the frames around; less is a foot that rolls, or the capture's noise
_FREE_FALL_G = 0.45  # well under 1, because differencing blurs a short flight and generators draw soft ones
_CENTRE_SMOOTHING_S = 0.02  # enough to take a second difference, and short beside any flight
_FLIGHT_MARGIN_S = 0.07  # how far differencing blurs take-off and landing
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
    """Return the floor that the motion's own surface stands on."""
    body, ends = surface.posed(motion)
    return floor_under(surface.lowest(body, ends), surface.centre_of_mass(body, ends)[:, 1], motion.fps)


def floor_under(height: np.ndarray, centre: np.ndarray, fps: float) -> Floor:
    """Return the floor, given the heights of a body's lowest point and of its centre of mass in each frame.

    It follows the lowest point, smoothly, and goes straight across under a flight.
    """
    flight = _flight(height, centre, fps)
    standing = np.flatnonzero(~flight)
    floor = np.interp(np.arange(len(height)), standing, height[standing])
    floor = smooth(floor, _FLOOR_SMOOTHING_S * fps)
    return Floor(floor, height - floor, flight)


def _flight(height: np.ndarray, centre: np.ndarray, fps: float) -> np.ndarray:
    """Return the frames that are above those around them while the centre of mass falls freely. Others just float."""
    odd_window = round(_LONGEST_FLIGHT_S * fps) // 2 * 2 + 1
    without_peaks = scipy.ndimage.grey_opening(height, size=odd_window, mode="reflect")
    raised = height - without_peaks > _RAISED_M
    centre = smooth(centre, _CENTRE_SMOOTHING_S * fps)
    fall_g = -np.gradient(np.gradient(centre)) * fps**2 / surface.GRAVITY

    flight = np.zeros(len(height), dtype=bool)
    for start, stop in runs(raised & (fall_g > 0)):
        falling = start + np.flatnonzero(fall_g[start:stop] > _FREE_FALL_G)
        if falling.size:
            flight[falling[0] : falling[-1] + 1] = True
    # A flight reaches a little further each way, short of the next low point.
    near_flight = scipy.ndimage.maximum_filter1d(flight, 2 * round(_FLIGHT_MARGIN_S * fps) + 1)
    low_point = height <= scipy.ndimage.minimum_filter1d(height, 3)
    return flight | (near_flight & raised & ~low_point)
