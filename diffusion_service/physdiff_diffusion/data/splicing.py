"""Edits to features: a change of tempo, a reversal, a bend in the path, another's arm, and one clip after another."""

from collections.abc import Sequence

import numpy as np

from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.signal import interpolate, smooth
from physdiff_diffusion.models.native import features

OVERLAP = features.frames(0.4)  # frames over which one clip fades into the next
_STEPS = np.r_[: features.HEIGHT, features.ANKLE_STEPS, features.RISE]  # columns that are changes per frame

# How much each column counts where two clips are matched: most of all, where the feet are and how they move.
_MATTERS = np.where(features.PARTS == sk.LOWER, 1.0, 0.4)
_MATTERS[_STEPS], _MATTERS[features.HEIGHT] = 1.25 * features.FPS, 8
_MATTERS[features.HANDS] = 0
_MATTERS[features.LIMBS] = np.repeat([6, 1.5], 6)


def retimed(rows: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The rows at these fractional frames, which may dwell or go back."""
    result = interpolate(rows, at)
    result[:, _STEPS] *= np.gradient(at)[:, None]
    return result


def at_tempo(rows: np.ndarray, tempo: float) -> np.ndarray:
    return retimed(rows, np.arange(0, len(rows) - 1, tempo))


def reversed_(rows: np.ndarray) -> np.ndarray:
    motion = features.decode(rows)
    return features.encode(
        Motion(motion.root[::-1], motion.rotations[::-1], motion.fps, hands=rows[::-1, features.HANDS].clip(0, 1))
    )


def to_and_fro(rows: np.ndarray, frames: int, tempo: float) -> np.ndarray:
    """The rows played forward and back, for so many frames."""
    last = len(rows) - 1
    return retimed(rows, smooth(last - np.abs(tempo * np.arange(frames) % (2 * last) - last), 1))


def steered(rows: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """With so many more radians to the left in each frame."""
    result = rows.copy()
    result[:, features.TURN] += turns
    return result


def with_arms(rows: np.ndarray, other: np.ndarray, sides: Sequence[int], share: np.ndarray) -> np.ndarray:
    """`share` (frames,) of those arms' rotations comes from `other`."""
    joints = np.array([sk.COLLARS, sk.SHOULDERS, sk.ELBOWS, sk.WRISTS])[:, sides].ravel()
    columns = np.r_[features.ROTATIONS].reshape(-1, 3)[joints - 1].ravel()
    columns = np.r_[columns, np.r_[features.HANDS][list(sides)]]
    result = rows.copy()
    result[:, columns] += share[:, None] * (other - rows)[:, columns]
    return result


def stepping(rows: np.ndarray, steps_per_second: float, lift: float) -> np.ndarray:
    """A stance made to step on the spot. `lift` is the thigh's highest angle, in radians."""
    swing = np.sin(np.pi * steps_per_second * np.arange(len(rows)) / features.FPS)
    swing *= ease(np.arange(len(rows)) / features.frames(0.5))
    result = rows.copy()
    turns = np.zeros((len(rows), sk.JOINTS, 3))
    for side, sign in enumerate((1, -1)):
        raised = lift * np.maximum(sign * swing, 0) ** 2
        turns[:, sk.HIPS[side], 0], turns[:, sk.KNEES[side], 0] = -raised, 1.8 * raised
        turns[:, sk.ANKLES[side], 0] = -0.55 * raised
        # The pelvis shifts over the foot that bears the weight, and each arm swings against its leg.
        turns[:, sk.HIPS[side], 2], turns[:, sk.ANKLES[side], 2] = 0.04 * swing, -0.04 * swing
        turns[:, sk.COLLARS[side], 0] = 0.35 * lift * sign * swing
    result[:, features.ROTATIONS] += turns[:, 1:].reshape(len(rows), -1)
    # The lifted foot counts as moving, so that `settled` holds the other one still.
    lifted = np.column_stack([swing > 0.2, swing < -0.2])
    result[:, features.ANKLE_STEPS][:, 1::2] += (
        lifted * 0.5 / features.FPS * np.sign(np.gradient(np.abs(swing)))[:, None]
    )
    return result


def ease(values: np.ndarray) -> np.ndarray:
    """From 0 to 1 as the values go from 0 to 1, with no corners."""
    return np.sin(np.pi / 2 * np.clip(values, 0, 1)) ** 2


def best_seam(first: np.ndarray, exits: int, second: np.ndarray, entries: int) -> tuple[float, int, int]:
    """(mismatch, frames to drop from the end of `first`, and from the start of `second`), each below its limit."""

    def keys(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return (rows[starts[:, None] + (1, OVERLAP - 2)] * _MATTERS).reshape(len(starts), -1)

    a = keys(first, len(first) - OVERLAP - np.arange(min(exits, len(first) - OVERLAP + 1)))
    b = keys(second, np.arange(min(entries, len(second) - OVERLAP + 1)))
    gaps = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T
    cut, skip = np.unravel_index(gaps.argmin(), gaps.shape)
    return float(np.sqrt(max(gaps.min(), 0) / a.shape[1])), int(cut), int(skip)


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    share = ease((np.arange(OVERLAP)[:, None] + 0.5) / OVERLAP)
    return np.vstack([first[:-OVERLAP], (1 - share) * first[-OVERLAP:] + share * second[:OVERLAP], second[OVERLAP:]])


def settled(rows: np.ndarray) -> np.ndarray:
    """Edited rows made consistent, with the path corrected so that the slower foot moves as it did in its source."""
    result = features.encode(features.decode(rows))
    wanted, got = (each[:, features.ANKLE_STEPS].reshape(-1, 2, 2) for each in (rows, result))
    planted = 1 / (np.square(wanted).sum(axis=2, keepdims=True) + (0.2 / features.FPS) ** 2)
    slide = smooth(((got - wanted) * planted).sum(axis=1) / planted.sum(axis=1), 1)
    result[:, features.STEP] -= slide
    result[:, features.ANKLE_STEPS] -= np.tile(slide, 2)
    return result
