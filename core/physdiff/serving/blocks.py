"""Operations on a long motion, a block of frames at a time. Done at once, each takes ten times the motion's memory."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from physdiff.motion import metrics, surface
from physdiff.motion import quaternion as quat
from physdiff.motion.clip import Motion
from physdiff.motion.report import PhysicalErrors
from physdiff.motion.signal import interpolate_straight
from physdiff.motion.skeleton import JOINTS

BLOCK_FRAMES = 4096
_MARGIN_FRAMES = 32  # a frame's pull on a cubic spline falls by 3.7 times a frame, so past this it is under rounding


def resample(motion: Motion, fps: float, frames: int) -> Motion:
    """What `Motion.resample` gives, to within rounding, for a motion that has no rig."""
    longer = max(frames, motion.frames)
    if longer <= BLOCK_FRAMES or (fps, frames) == (motion.fps, motion.frames):
        return motion.resample(fps, frames)
    at = np.arange(frames) * (motion.fps / fps)
    root, rotations = np.empty((frames, 3)), np.empty((frames, JOINTS, 4))
    for start, stop in _blocks(frames, math.ceil(longer / BLOCK_FRAMES)):
        first = max(min(int(at[start]), motion.frames) - _MARGIN_FRAMES, 0)
        block = motion.cut(first, int(at[stop - 1]) + _MARGIN_FRAMES).at(at[start:stop] - first, fps)
        root[start:stop], rotations[start:stop] = block.root, block.rotations
    make_continuous(rotations)
    hands = None if motion.hands is None else interpolate_straight(motion.hands, at)
    return Motion(root, rotations, fps, motion.offsets, hands=hands, scene=motion.scene)


def make_continuous(rotations: np.ndarray) -> None:
    """`quaternion.continuous`, in place."""
    for start in range(0, len(rotations) - 1, BLOCK_FRAMES):
        block = rotations[start : start + BLOCK_FRAMES + 1]  # it starts with the last frame of the one before
        block[:] = quat.continuous(block)


def physical_errors(motion: Motion) -> PhysicalErrors:
    """What `metrics.physical_errors` gives."""
    lowest = _by_frame(motion, lambda block: surface.lowest(*surface.posed(block), motion.scene))
    skate_frames = max(2, int((motion.frames - 1) / motion.fps * metrics.SKATE_FPS + 1e-6) + 1)
    at_skate_rate = resample(motion, metrics.SKATE_FPS, skate_frames)
    return metrics.errors_on_surface(at_skate_rate, lowest, surface.sole_depth(motion.offsets))


def contacts(motion: Motion) -> np.ndarray:
    """What `Motion.contacts` gives."""
    if motion.ground_forces is not None:
        return motion.contacts
    return _by_frame(motion, lambda block: block.contacts)


def _by_frame(motion: Motion, measure: Callable[[Motion], np.ndarray]) -> np.ndarray:
    blocks = _blocks(motion.frames, math.ceil(motion.frames / BLOCK_FRAMES))
    return np.concatenate([measure(motion.cut(start, stop)) for start, stop in blocks])


def _blocks(frames: int, count: int) -> list[tuple[int, int]]:
    """The start and stop of `count` blocks of like length, or of fewer, since a motion has at least two frames."""
    count = min(count, frames // 2)
    return list(pairwise(block * frames // count for block in range(count + 1)))
