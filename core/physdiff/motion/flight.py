"""Tells a body that is in the air from one that only floats."""

import numpy as np
import scipy

from physdiff.motion import surface
from physdiff.motion.signal import runs, smooth

_LONGEST_FLIGHT_S = 1.1  # a rise of 1.5 m; whatever stays up for longer stands on something, or floats
_RAISED_M = 0.015  # over the frames around; less is a foot that rolls, or the capture's noise
_FREE_FALL_G = 0.45  # well under 1, because differencing blurs a short flight and generators draw soft ones
_CENTRE_SMOOTHING_S = 0.02  # enough to take a second difference, and short beside any flight
_FLIGHT_MARGIN_S = 0.07  # how far differencing blurs take-off and landing


def in_flight(height: np.ndarray, centre: np.ndarray, fps: float) -> np.ndarray:
    """Return the frames that are above those around them while the centre of mass falls freely. Others just float.

    `height` is that of the body's lowest point, and `centre` that of its centre of mass.
    """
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
