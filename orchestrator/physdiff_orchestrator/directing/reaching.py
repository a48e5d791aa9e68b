"""Bends a motion so that its hands, feet and gaze are on their targets. Each change fades in and out round its frame.

The pose at a target's frame is the least change of the motion's own that gets there with the body still in balance.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Target
from physdiff.motion.signal import runs, smooth
from physdiff_orchestrator.directing import legs
from physdiff_orchestrator.request.constraints import Constraints

JOINTS = {
    "left_hand": sk.WRISTS[0],
    "right_hand": sk.WRISTS[1],
    "left_foot": sk.FEET[0],
    "right_foot": sk.FEET[1],
    "gaze": sk.HEAD,
}
_EYES_M = np.array([0.0, 0.07, 0.07])  # from the head's joint, on the default body

# A change is (23, 3): a rotation vector for each joint, in its parent's frame, and then the pelvis's shift.
_SHIFT = sk.JOINTS
_PELVIS = [sk.PELVIS, _SHIFT]
_ARMS = np.transpose([sk.COLLARS, sk.SHOULDERS, sk.ELBOWS]).tolist()
# For each of those rows: the change that costs 1, the most that is allowed, and the seconds in which it comes about.
_USUAL, _MOST, _FADE_S = np.zeros((3, sk.JOINTS + 1, 3))
for _rows, _usual, _most, _fade_s in (
    (_SHIFT, (0.06, 0.14, 0.06), (0.25, 0.6, 0.25), 1.0),
    (sk.PELVIS, 0.22, 1.0, 1.0),
    (sk.SPINE, 0.2, 0.35, 1.0),
    (sk.NECK, 0.6, 0.6, 0.6),
    (sk.HEAD, 0.6, 0.7, 0.6),
    (sk.COLLARS, 0.15, 0.35, 0.8),
    (sk.SHOULDERS, 1.5, 3.0, 0.8),
    (sk.ELBOWS, 1.5, 2.4, 0.8),
):
    _USUAL[_rows], _MOST[_rows], _FADE_S[_rows] = _usual, _most, _fade_s

# What else a pose's cost counts. A miss costs in proportion to its size, so that one out of reach contorts nothing.
_MISS_COST_PER_M, _EXACT_M = 250.0, 0.005
_OFF_BALANCE_M = 0.025
_PAST_LIMIT = 0.01  # metres of a leg's reach, or radians of an elbow's range
_RAISED_ELBOW_M = 0.3
_ELBOW_RANGE = (0.15, 2.4)
_WEIGHTS = np.zeros(sk.JOINTS)  # roughly where the mass is, of all but the shins and feet
_WEIGHTS[[sk.PELVIS, sk.CHEST, sk.HEAD, *sk.ELBOWS, *sk.WRISTS]] = 0.38, 0.36, 0.12, 0.045, 0.045, 0.025, 0.025
_SEATED = 0.7  # of a leg's length; a pelvis that is lower over the feet rests on something, and is not shifted

_FOOTSTEP_M = 0.12  # a target that is no higher over the lower foot is stepped on
_STEP_S, _STEP_HEIGHT_M, _STEPPING_M_S = 0.5, 0.07, 0.4
_LANDED_S = 0.1  # before a footstep is due
_RAISED_M = 0.3  # by which a foot is lifted before it no longer stays level
_LEANING = 0.8  # of the way over the other foot, that the pelvis goes while one is lifted
_LEANING_S = 0.2
_FOOT_PASSES = 3  # where the foot's joint is depends on how the leg turns it


def side_of(target: Target) -> int:
    """0 for the left, and 1 for the right."""
    return int(target.part.startswith("right"))


def is_footstep(motion: Motion, target: Target) -> bool:
    """Whether a target is for a foot to stand on."""
    if not target.part.endswith("foot"):
        return False
    frame = min(round(target.at_seconds * motion.fps), motion.frames - 1)
    return bool(target.point_m[1] < motion.joints[frame, sk.FEET, 1].min() + _FOOTSTEP_M)


def eyes(motion: Motion, frame: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the eyes are, and the direction in which the head faces."""
    return _eyes(motion.joints[frame], motion.world_rotations[frame], motion.offsets)


def _eyes(joints: np.ndarray, world: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    head = world[..., sk.HEAD, :]
    return joints[..., sk.HEAD, :] + quat.rotate(head, _EYES_M * sk.size(offsets)), quat.rotate(head, quat.Z)


def attained(motion: Motion, target: Target, frame: int) -> np.ndarray:
    """Where a target's part is. For the gaze, the point that is looked at, as far away as the target."""
    if target.part != "gaze":
        return motion.joints[frame, JOINTS[target.part]]
    origin, direction = eyes(motion, frame)
    return origin + direction * np.linalg.norm(target.point_m - origin)


def reached(motion: Motion, constraints: Constraints, targets: Sequence[Target]) -> Motion:
    """The motion with these targets met, as far as the body reaches. The keys' frames stay as they are."""
    keyed = np.zeros((motion.frames, sk.JOINTS + 1), dtype=bool)
    for key in constraints.keys:
        keyed[key.frames] = np.append(sk.PARTS == sk.LOWER, True) | (not key.record.lower_body)
    hands: dict[int, list[Target]] = defaultdict(list)
    gazes: dict[int, list[Target]] = {}
    feet: list[dict[int, Target]] = [{}, {}]
    for target in targets:
        frame = constraints.target_frame(target, motion.frames)
        if target.part == "gaze":
            gazes[frame] = [target]
        elif target.part.endswith("hand"):
            hands[frame].append(target)
        else:
            feet[side_of(target)][frame] = target

    for side, own in enumerate(feet):
        if own:
            motion = _with_foot_on(motion, side, own, keyed[:, _SHIFT])
    if hands:
        motion = _bent(motion, hands, keyed)
        near_a_hand = np.isin(np.arange(motion.frames), list(hands))
        keyed[:, sk.SPINE] |= scipy.ndimage.maximum_filter1d(near_a_hand, round(motion.fps))[:, None]
    return _bent(motion, gazes, keyed) if gazes else motion


def _bent(motion: Motion, targets: Mapping[int, list[Target]], fixed: np.ndarray) -> Motion:
    """The motion with the hands or the gaze on each frame's targets. `fixed` is (frames, 23), like the changes."""
    knots: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
    for frame, own in targets.items():
        rows = [row for row in _moving_rows(own) if not fixed[frame, row]]
        change = _least_change(motion, frame, own, rows)
        for row in rows:
            knots[row][frame] = change[row]
    changes = np.zeros((motion.frames, sk.JOINTS + 1, 3))
    for row, values in knots.items():
        changes[:, row] = _faded(values, fixed[:, row], _FADE_S[row, 0] * motion.fps)
    root, rotations = _changed(motion.root, motion.rotations, changes)
    bent = replace(motion, root=root, rotations=rotations)
    if not changes[:, _PELVIS].any():
        return bent
    rotations[:, sk.HIPS] = quat.relative(rotations[:, sk.PELVIS, None], motion.world_rotations[:, sk.HIPS])
    return legs.with_ankles_at(replace(bent, rotations=rotations), motion.joints[:, sk.ANKLES])


def _moving_rows(targets: Sequence[Target]) -> list[int]:
    if targets[0].part == "gaze":
        return [*sk.SPINE, sk.NECK, sk.HEAD]
    return [*_PELVIS, *sk.SPINE, *(row for target in targets for row in _ARMS[side_of(target)])]


def _changed(root: np.ndarray, rotations: np.ndarray, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return root + changes[:, _SHIFT], quat.multiply(quat.from_rotvec(changes[:, :_SHIFT]), rotations)


def _least_change(motion: Motion, frame: int, targets: Sequence[Target], rows: list[int]) -> np.ndarray:
    """The change (23, 3) of these rows that costs least at a frame."""
    own, offsets = motion.joints[frame], motion.offsets
    free = np.zeros((sk.JOINTS + 1, 3), dtype=bool)
    free[rows] = True
    free[sk.ELBOWS] &= sk.ELBOW_AXES != 0
    free[_SHIFT] &= own[sk.PELVIS, 1] - own[sk.ANKLES, 1].min() > _SEATED * sk.leg_length(offsets)
    longest = legs.longest_reach(motion)[frame]

    def costs(amounts: np.ndarray) -> np.ndarray:
        """For each row of amounts, the terms whose squares add up to its cost."""
        changes = np.zeros((len(amounts), *free.shape))
        changes[:, free] = amounts
        root, rotations = _changed(motion.root[frame], motion.rotations[frame], changes)
        world = sk.world_from_local(rotations)
        joints = sk.positions(root, world, offsets)
        terms = [
            amounts / _USUAL[free],
            (_WEIGHTS @ (joints - own))[:, ::2] / _OFF_BALANCE_M * free[_SHIFT].any(),
            np.maximum(quat.norm(joints[:, sk.HIPS] - own[sk.ANKLES]) - longest, 0)[..., 0] / _PAST_LIMIT,
        ]
        for target in targets:
            if target.part == "gaze":
                origin, direction = _eyes(joints, world, offsets)
                miss = quat.unit(target.point_m - origin) - direction
            else:
                miss = target.point_m - joints[:, JOINTS[target.part]]
                terms.append(_arm_costs(joints, rotations, side_of(target)))
            terms.append(miss * np.sqrt(_MISS_COST_PER_M / np.hypot(quat.norm(miss), _EXACT_M)))
        return np.hstack(terms)

    upwards = _MOST.copy()
    upwards[_SHIFT, 1] = _EXACT_M
    change = np.zeros(free.shape)
    change[free] = _minimum(costs, -_MOST[free], upwards[free])
    return change


def _arm_costs(joints: np.ndarray, rotations: np.ndarray, side: int) -> np.ndarray:
    """An elbow is to stay within its range, and to hang rather than stick out."""
    bend = quat.dot(quat.to_rotvec(rotations[:, sk.ELBOWS[side]]), sk.ELBOW_AXES[side])
    upper_arm = joints[:, sk.ELBOWS[side]] - joints[:, sk.SHOULDERS[side]]
    raised = upper_arm[:, 1:2] + quat.norm(upper_arm)
    return np.hstack([(bend - bend.clip(*_ELBOW_RANGE)) / _PAST_LIMIT, raised / _RAISED_ELBOW_M])


def _minimum(costs: Callable[[np.ndarray], np.ndarray], lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """Least squares from zero, of a function that takes many points at once."""
    nudges = 1e-6 * np.eye(len(lowest) + 1, len(lowest), k=-1)

    def slopes(amounts: np.ndarray) -> np.ndarray:
        terms = costs(amounts + nudges)
        return (terms[1:] - terms[0]).T / 1e-6

    start, bounds = np.zeros(len(lowest)), (lowest, highest)
    return scipy.optimize.least_squares(lambda x: costs(x[None])[0], start, slopes, bounds, ftol=1e-3, max_nfev=60).x


def _faded(values: Mapping[int, np.ndarray], fixed: np.ndarray, fade_frames: float) -> np.ndarray:
    """(frames, 3): the values at their frames, and zero far from them and wherever `fixed`, with no overshoot."""
    given = np.isin(np.arange(len(fixed)), list(values))
    far = scipy.ndimage.distance_transform_edt(~given) >= fade_frames
    curve = np.zeros((len(fixed), 3))
    curve[list(values)] = list(values.values())
    knots = np.flatnonzero(given | far | fixed)
    level_ends = np.concatenate([[-1], knots, [len(fixed)]])
    return scipy.interpolate.PchipInterpolator(level_ends, curve[np.pad(knots, 1, "edge")])(np.arange(len(fixed)))


def _with_foot_on(motion: Motion, side: int, targets: Mapping[int, Target], fixed: np.ndarray) -> Motion:
    """The motion with one foot on each frame's target. One that is stepped on is stayed on while the foot bears."""
    bears = np.pad(legs.bearing(motion)[0][:, side] > 0.5, (0, 1), "edge")
    step = round(_STEP_S * motion.fps)
    stays, frames = {}, sorted(targets)
    for frame, before, after in zip(frames, [-step, *frames], [*frames[1:], motion.frames + step], strict=False):
        stays[frame] = [frame]
        for first, stop in runs(bears):
            if first <= frame < stop and is_footstep(motion, targets[frame]):
                has_swung = first > max(before, 0) + step
                landing = first if has_swung else max(frame - round(_LANDED_S * motion.fps), before + 1, 0)
                stays[frame] = [*range(landing, max(min(stop, after - step), frame + 1))]

    moved, shifts = motion, {frame: np.zeros(3) for frame in frames}
    for _ in range(_FOOT_PASSES):
        for frame, target in targets.items():
            miss = target.point_m - moved.joints[frame, sk.FEET[side]]
            if is_footstep(motion, target):  # the floor decides its height
                miss[1] = 0 if bears[frame] else max(miss[1], -motion.joints[frame, sk.FEET[side], 1])
            shifts[frame] = shifts[frame] + miss
        values = {each: shifts[frame] for frame in frames for each in stays[frame] if not fixed[each]}
        moved = _with_foot_shifted(motion, side, _faded(values, fixed, step), bears, fixed)
    return moved


def _with_foot_shifted(motion: Motion, side: int, shifts: np.ndarray, bears: np.ndarray, fixed: np.ndarray) -> Motion:
    """Where a foot that bears is shifted, it is lifted, and the body leans over the other. Else it goes half way."""
    level = np.array([1.0, 0.0, 1.0])
    speeds = quat.norm(np.gradient(shifts * level, axis=0))[:, 0] * motion.fps
    lifts = _STEP_HEIGHT_M * np.tanh(speeds / _STEPPING_M_S) * smooth(bears.astype(float), 1) * ~fixed
    ankles = motion.joints[:, sk.ANKLES].copy()
    ankles[:, side] += shifts + np.outer(lifts, quat.Y)

    sigma = _LEANING_S * motion.fps
    is_lifted = bears & (shifts[:, 1] + lifts > _STEP_HEIGHT_M / 2)
    lifted = smooth(scipy.ndimage.maximum_filter1d(is_lifted, round(sigma) + 1).astype(float), sigma)[:, None]
    over_other = _LEANING * (motion.joints[:, sk.ANKLES[1 - side]] - motion.root)
    between = smooth(shifts * bears[:, None], sigma) / 2
    free = 1 - smooth(scipy.ndimage.maximum_filter1d(fixed, 6 * round(sigma) + 1).astype(float), sigma)[:, None]
    root = motion.root + free * level * (lifted * over_other + (1 - lifted) * between)
    stepped = legs.with_ankles_at(legs.within_reach(replace(motion, root=root), ankles), ankles)

    rotations, ankle = stepped.rotations.copy(), sk.ANKLES[side]
    share = np.clip(shifts[:, 1:2] / _RAISED_M, 0, 1)
    rotations[:, ankle] = quat.slerp(rotations[:, ankle], motion.rotations[:, ankle], share)
    return replace(stepped, rotations=rotations)
