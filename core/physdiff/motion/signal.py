"""Operations along time, which is the first axis. SciPy loads on first use, to keep start-up short."""

import numpy as np
import scipy

from physdiff.motion.report import TimeRanges


def interpolate(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Cubic interpolation at fractional frame numbers; a straight line past the last frame."""
    last = len(values) - 1
    spline = scipy.interpolate.CubicSpline(np.arange(len(values)), values, bc_type="natural")
    return spline(np.minimum(at, last)) + np.multiply.outer(np.maximum(at - last, 0), spline(last, 1))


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
