"""Operations along time, which is the first axis. SciPy loads on first use, to keep start-up short."""

import numpy as np
import scipy

from physdiff.motion.report import TimeRanges


def interpolate(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Cubic interpolation at fractional frame numbers; a straight line past the last frame."""
    last = len(values) - 1
    spline = scipy.interpolate.CubicSpline(np.arange(len(values)), values, bc_type="natural")
    return spline(np.minimum(at, last)) + np.multiply.outer(np.maximum(at - last, 0), spline(last, 1))


def interpolate_straight(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """For values that must not overshoot: on a curve, the floor would pull a foot before it lands."""
    return np.apply_along_axis(lambda curve: np.interp(at, np.arange(len(values)), curve), 0, values)


def rise(u: np.ndarray) -> np.ndarray:
    """Smoothly from 0 at 0 to 1 at 1, and 1 from there on."""
    return np.sin(np.minimum(u, 1) * np.pi / 2) ** 2


def taper(count: int, ramp_frames: float) -> np.ndarray:
    """Weights that are near 0 at both ends, and 1 in between."""
    return rise((np.minimum(np.arange(count), np.arange(count)[::-1]) + 0.5) / ramp_frames)


def smooth(values: np.ndarray, sigma_frames: float) -> np.ndarray:
    return scipy.ndimage.gaussian_filter1d(values, sigma_frames, axis=0, mode="nearest")


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """(start, stop) of each stretch of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def time_ranges(mask: np.ndarray, fps: float) -> TimeRanges:
    """The stretches of true values, in seconds. Gaps under a third of a second are bridged."""
    ranges: list[tuple[float, float]] = []
    for start, stop in runs(mask):
        joined = ranges and start / fps - ranges[-1][1] < 1 / 3
        ranges.append((ranges.pop()[0] if joined else start / fps, stop / fps))
    return tuple(ranges)
