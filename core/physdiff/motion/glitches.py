"""Bridging the few bad frames that a capture or an export leaves in a take. Whatever is bridged is reported."""

import warnings
from dataclasses import replace

import numpy as np
import scipy

from physdiff.errors import InvalidInputError
from physdiff.motion import quaternion as quat
from physdiff.motion import retiming
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.signal import runs

LONGEST_GAP_S = 0.5
MOST_BAD_SHARE = 0.25  # of a take's frames; with more, the take is what it is

_NEARBY_S = 1.0  # a step is judged against the others in a window this long
_ABRUPT = 4.0  # times the usual step there
_SUDDEN = 3.0  # times the steps just before and after; a real flip gathers speed and loses it
# What no body does between two frames, on a body of size 1. Each is a least size and a least speed.
_ROOT_JUMP_M, _ROOT_JUMP_M_S = 0.3, 10.0
_POSE_JUMP_M, _POSE_JUMP_M_S = 0.04, 6.0  # the mean over the joints, as seen from the pelvis
_FLIP_RADIANS, _FLIP_RADIANS_S = 1.0, 45.0
_OPENING_M, _OPENING_M_S = 0.05, 12.0  # of any joint, from the very first frame: the arms of a T-pose coming down
_FLIP_M = 0.35  # that a flip must move some joint; a twist about a bone harms nothing
_CUT_M = 0.3  # a lasting jump of the pose that is this large is a cut between takes
_MAY_FLIP = [sk.PELVIS, *sk.SPINE, sk.NECK, *sk.HIPS, *sk.KNEES, *sk.ANKLES, *sk.SHOULDERS]
_LONGEST_GLITCH_S = 0.25
_EASING_S = 0.1  # on each side of a change of pose that lasts


def accept_gaps(good: np.ndarray, fps: float) -> None:
    """Reports the frames of a file that hold NaN and will be bridged, or refuses it if they are too many."""
    gaps = runs(~good)
    longest = max(stop - start for start, stop in gaps)
    if good.sum() < 2 or longest > max(LONGEST_GAP_S * fps, 1) or 1 - good.mean() > MOST_BAD_SHARE:
        raise InvalidInputError(
            f"{(~good).sum()} of its {len(good)} frames hold NaN or infinity, from frame {gaps[0][0]}; "
            f"only gaps of up to {LONGEST_GAP_S:g} s, in a quarter of the frames, are bridged"
        )
    warnings.warn(f"NaN or infinity is bridged in {_listed(gaps)}", stacklevel=3)


def bridged(motion: Motion) -> Motion:
    """The motion without impossible poses and jumps, with as many frames. It is the same object if it has none."""
    bad = _bad_frames(motion)
    result = motion
    if bad.any() and bad.mean() <= MOST_BAD_SHARE and (~bad).sum() >= 2:
        warnings.warn(f"the body jumps in {_listed(runs(bad))}, which are bridged", stacklevel=2)
        root = retiming.filled(motion.root[~bad], ~bad, carry_on=True)
        rotations = retiming.filled(quat.continuous(motion.rotations[~bad]), ~bad, carry_on=True)
        result = replace(
            motion, root=root, rotations=quat.unit(rotations), report=None, recipe=None, ground_forces=None
        )
    jumps = _root_jumps(result)
    frames = np.flatnonzero(jumps.any(axis=1)) + 1
    if 0 < len(frames) <= MOST_BAD_SHARE * motion.frames:
        places = _listed([(frame, frame + 1) for frame in frames.tolist()])
        warnings.warn(f"the root jumps at {places}; what follows is moved to join up", stacklevel=2)
        result = result.moved(-np.cumsum(np.vstack([np.zeros(3), jumps]), axis=0))
    return result


def _listed(ranges: list[tuple[int, int]]) -> str:
    """Such as "frames 0-3, 41"."""
    parts = [f"{start}" if stop - start == 1 else f"{start}-{stop - 1}" for start, stop in ranges]
    is_one = len(ranges) == 1 and "-" not in parts[0]
    return f"frame{'' if is_one else 's'} {', '.join(parts[:10])}{' and more' if len(parts) > 10 else ''}"


def _usual(steps: np.ndarray, fps: float) -> np.ndarray:
    return scipy.ndimage.median_filter(steps, round(_NEARBY_S * fps) | 1, mode="mirror", axes=0)


def _bad_frames(motion: Motion) -> np.ndarray:
    """(frames,): those between a jump of the pose and a jump back, or between a jump and an end of the take."""
    fps, poses = motion.fps, (motion.joints - motion.root[:, None]) / sk.size(motion.offsets)
    moves = quat.norm(np.diff(poses, axis=0))[..., 0]
    steps, rotations = moves.mean(axis=1), motion.rotations[:, _MAY_FLIP]
    turns = quat.norm(quat.to_rotvec(quat.relative(rotations[:-1], rotations[1:]))).max(axis=(1, 2))
    leaps = steps > np.maximum(_ABRUPT * _usual(steps, fps), max(_POSE_JUMP_M, _POSE_JUMP_M_S / fps))
    flips = (turns > max(_FLIP_RADIANS, _FLIP_RADIANS_S / fps)) & (moves.max(axis=1) > _FLIP_M)
    bad, reach = np.zeros(motion.frames, bool), max(round(_LONGEST_GLITCH_S * fps), 1)
    opening = np.logical_and.accumulate(moves.max(axis=1) > max(_OPENING_M, _OPENING_M_S / fps))
    opening[reach:] = False
    jumps = np.flatnonzero(leaps | flips | opening)  # step n leads from frame n to the next
    for group in np.split(jumps, np.flatnonzero(np.diff(jumps) > reach) + 1) if len(jumps) else []:
        before, after = group[0], group[-1] + 1
        beside = [step for step in (before - 1, after) if 0 <= step < len(steps)]
        fastest = moves[group].max(axis=0).argmax()
        if moves[group, fastest].max() < _SUDDEN * moves[beside, fastest].max(initial=0):
            continue
        *excursions, change = quat.norm(poses[before : after + 1] - poses[before]).mean(axis=(1, 2))
        if change < 0.75 * max(excursions):  # it jumps back
            bad[before + 1 : after] = after - before <= 2 * reach
        elif before < reach:
            bad[:after] = True
        elif after >= motion.frames - reach:
            bad[before + 1 :] = True
        elif change > _CUT_M:
            easing = round(_EASING_S * fps)
            bad[before + 1 - easing : after + easing] = True
    return bad


def _root_jumps(motion: Motion) -> np.ndarray:
    """(frames - 1, 3): how much further the pelvis goes in each step than it can have. Zero in ordinary steps."""
    steps = np.diff(motion.root, axis=0)
    excess = steps - scipy.ndimage.median_filter(steps, 3, mode="mirror", axes=0)
    least = sk.size(motion.offsets) * max(_ROOT_JUMP_M, _ROOT_JUMP_M_S / motion.fps)
    return np.where(quat.norm(excess) > least, excess, 0)
