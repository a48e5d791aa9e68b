"""Operations along time, which is the first axis. SciPy loads on first use, to keep start-up short."""

import numpy as np
import scipy

from physdiff.motion.report import TimeRanges

_BRIDGED_GAP_S = 1 / 3  # a reader takes stretches this close for one


def interpolate(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Return the values at fractional frame numbers: on a cubic spline, and on a straight line past the last."""
    last = len(values) - 1
    curves = values.reshape(len(values), -1)
    bends = np.zeros(curves.shape)  # a sixth of the second derivative, which is zero at both ends
    if last > 1:
        bands = np.outer((1.0, 4.0, 1.0), np.ones(last - 1))
        bends[1:-1] = scipy.linalg.solve_banded((1, 1), bands, np.diff(curves, 2, axis=0), check_finite=False)

    before = np.clip(at, 0, last - 1).astype(int)
    past = (at - before)[:, None]
    ahead = 1 - past
    result = ahead * curves[before] + past * curves[before + 1]
    result += (np.maximum(ahead, 0) ** 3 - ahead) * bends[before] + (past**3 - past) * bends[before + 1]
    return result.reshape(len(at), *values.shape[1:])


def interpolate_straight(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Return the values at fractional frame numbers, on straight lines, for those that must not overshoot."""
    return np.apply_along_axis(lambda curve: np.interp(at, np.arange(len(values)), curve), 0, values)


def rise(u: np.ndarray) -> np.ndarray:
    """Return a curve that goes smoothly from 0 at u = 0 to 1 at u = 1, and stays there."""
    return np.sin(np.minimum(u, 1) * np.pi / 2) ** 2


def taper(count: int, ramp_frames: float) -> np.ndarray:
    """Return weights that are near 0 at both ends, and 1 in between."""
    frames = np.arange(count)
    from_nearer_end = np.minimum(frames, frames[::-1])
    return rise((from_nearer_end + 0.5) / ramp_frames)


def smooth(values: np.ndarray, sigma_frames: float) -> np.ndarray:
    return scipy.ndimage.gaussian_filter1d(values, sigma_frames, axis=0, mode="nearest")


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """Return (start, stop) of each stretch of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def time_ranges(mask: np.ndarray, fps: float) -> TimeRanges:
    """Return the stretches of true values, in seconds. Gaps under a third of a second are bridged."""
    ranges: list[tuple[float, float]] = []
    for start, stop in runs(mask):
        start_s = start / fps
        if ranges and start_s - ranges[-1][1] < _BRIDGED_GAP_S:
            start_s, _ = ranges.pop()
        ranges.append((start_s, stop / fps))
    return tuple(ranges)
