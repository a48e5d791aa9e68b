"""Cycles: motions whose last frame is their first, moved on over the floor and perhaps turned."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box, TimeRange
from physdiff.motion.track import heading

SHORTEST_S = 0.4  # a sprinter's stride
LONGEST_S = 60.0  # of the stretch that a cycle is looked for in; every pair of its frames is compared

_LEVEL = np.array([1.0, 0.0, 1.0])
# Less than these in a cycle is sway. Left in, it would add up to a bend, or carry an idle away.
_LEAST_TURN = math.radians(10)
_LEAST_TRAVEL_M = 0.08
_EASING_S = 0.25  # over which each end gives up its half of a difference in velocity

_SAME_POSE_M, _SAME_POSE_STEPS = 0.002, 0.35  # the joints' mean distance, or a share of how far they go in a frame
_MOST_COMPARED = 1800  # frames, which bounds the table of their pairs
_VELOCITY_S = 0.1  # a difference in velocity counts as the distance that it makes in this time
_UNSEEN_M = 0.01  # ends this near are as good as equal, so that the cycle with more movement in it wins
_GUESSED_M = 0.003  # counts against the last frame, which `_with_next_frame` made up
_WORST_SEAM_M = 0.25  # root mean square over the joints; past this, closing would make up another motion


class Stride(NamedTuple):
    """What one cycle does to the body: a turn about the world's Y axis, and then a shift along the floor."""

    turn: float  # radians
    shift: np.ndarray  # (3,)

    @classmethod
    def of(cls, cycle: Motion) -> "Stride":
        """Return the stride that takes a motion's first frame nearest to its last."""
        first, last = cycle.rotations[[0, -1], sk.PELVIS]
        _, y, _, w = quat.multiply(last, quat.inverse(first))
        turn = float(np.angle((w + 1j * y) ** 2))
        return cls(turn, (cycle.root[-1] - quat.rotate(quat.about(quat.Y, turn), cycle.root[0])) * _LEVEL)

    def carry_points(self, points: np.ndarray, times: int = 1) -> np.ndarray:
        """Return points (..., 3) as they are so many strides on, or back if `times` is negative."""
        turn = quat.about(quat.Y, self.turn)
        for _ in range(times):
            points = quat.rotate(turn, points) + self.shift
        for _ in range(-times):
            points = quat.rotate(quat.inverse(turn), points - self.shift)
        return points

    def carry(self, motion: Motion, times: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return a motion's root and rotations as they are so many strides on."""
        rotations = motion.rotations.copy()
        rotations[:, sk.PELVIS] = quat.multiply(quat.about(quat.Y, times * self.turn), rotations[:, sk.PELVIS])
        return self.carry_points(motion.root, times), rotations


def find(motion: Motion, between: TimeRange | None = None) -> Motion:
    """Return the best cycle in a motion, or in a stretch of it, closed. One that is a loop already stays as it is.

    The best has the most movement in it for the difference between its ends. One that ends as it began was made
    as a cycle, and keeps all its frames.
    """
    if motion.loop and between is None:
        return motion
    field = "range" if between else "loop"
    start, stop = frames_between(motion, between) if between else (0, motion.frames)
    seconds = (stop - start - 1) / motion.fps
    if not SHORTEST_S <= seconds <= LONGEST_S or stop - start < 4:
        reason = f"a cycle is taken from a stretch of {SHORTEST_S:g} to {LONGEST_S:g} s, not {seconds:.2f} s"
        raise InvalidInputError(reason, field)

    stretch = motion.cut(start, stop)
    if _ends_as_it_began(stretch):
        return closed(stretch)
    stretch = _with_next_frame(stretch)
    first, last, seam_m = _best_ends(stretch)
    if seam_m > _WORST_SEAM_M:
        raise InvalidInputError(f"no pose comes round again; the nearest is {100 * seam_m:.0f} cm off", field)
    return closed(replace(stretch.cut(first, last + 1), scene=motion.scene))


def frames_between(motion: Motion, between: TimeRange) -> tuple[int, int]:
    """Return the start and stop of the frames in a range of seconds, which may run past the motion's end."""
    start_s, end_s = between
    limits.within("range.start_seconds", start_s, 0, (motion.frames - 2) / motion.fps)
    if not end_s > start_s:
        raise InvalidInputError(f"must be after the start, {start_s:g}, not {end_s:g}", "range.end_seconds")
    start = round(start_s * motion.fps)
    return start, min(max(round(min(end_s, motion.seconds) * motion.fps), start + 1) + 1, motion.frames)


def closed(motion: Motion, stride: Stride | None = None) -> Motion:
    """Return the same frames as a loop. The difference between the ends is spread over them, and no kink is left."""
    stride = stride or _without_sway(motion)
    root, rotations = stride.carry(motion.cut(0, 2))
    share = np.linspace(0, 1, motion.frames)[:, None]
    gap = quat.multiply(rotations[0], quat.inverse(motion.rotations[-1]))
    spread = replace(
        motion,
        root=motion.root + share * (root[0] - motion.root[-1]),
        rotations=quat.multiply(quat.from_rotvec(share[..., None] * quat.to_rotvec(gap)), motion.rotations),
        hands=None
        if motion.hands is None
        else (motion.hands + share * (motion.hands[0] - motion.hands[-1])).clip(0, 1),
        report=None,
        ground_forces=None,
        loop=True,
    )
    return _without_kink(spread, stride) if motion.frames > 3 else spread


def repeated(cycle: Motion, times: int) -> Motion:
    """Return a loop played so many times, with no rig. Its boxes are laid out again wherever it goes."""
    stride = Stride.of(cycle)
    roots, rotations = zip(*(stride.carry(cycle, lap) for lap in range(times)), strict=True)

    def joined(laps: tuple[np.ndarray, ...]) -> np.ndarray:
        return np.concatenate([laps[0][:1], *(lap[1:] for lap in laps)])

    boxes = dict.fromkeys(_carried(box, stride, lap) for lap in range(times) for box in cycle.scene)
    hands = None if cycle.hands is None else joined((cycle.hands,) * times)
    played = Motion(joined(roots), quat.continuous(joined(rotations)), cycle.fps, cycle.offsets, hands=hands)
    return replace(played, scene=tuple(boxes)[: limits.MAX_BOXES])


def _carried(box: Box, stride: Stride, times: int) -> Box:
    """Return a box so many strides on, rounded so that a cycle on the spot leaves it the same box."""
    center = stride.carry_points(np.array(box.center_m), times).round(4)
    return Box(tuple(center), box.size_m, round(box.heading_degrees + times * math.degrees(stride.turn), 2))


def _without_sway(motion: Motion) -> Stride:
    """Return the motion's stride, less a turn or a travel that is too small to be meant."""
    turn = Stride.of(motion).turn
    if abs(turn) < _LEAST_TURN:
        turn = 0.0
    start, end = motion.root[[0, -1]] * _LEVEL
    if np.linalg.norm(end - start) < _LEAST_TRAVEL_M:
        end = start
    return Stride(turn, end - quat.rotate(quat.about(quat.Y, turn), start))


def _without_kink(cycle: Motion, stride: Stride) -> Motion:
    """Return a loop whose acceleration at the seam is that of the frames on either side."""
    root, rotations = stride.carry(cycle.cut(1, 3))
    root, rotations = np.concatenate([cycle.root[-3:], root]), np.concatenate([cycle.rotations[-3:], rotations])
    turns = quat.to_rotvec(quat.relative(rotations[2], rotations))
    root_kink, turn_kink = (-np.diff(around_seam, 4, axis=0)[0] / 2 for around_seam in (root, turns))

    # Each end's curve is zero at the seam, and takes out half of the change of slope there.
    frames = np.arange(cycle.frames)
    width = min(_EASING_S * cycle.fps, (cycle.frames - 1) / 2)
    from_start = -frames / 2 * np.maximum(1 - (frames / width) ** 2, 0) ** 3
    from_end = from_start[::-1]
    root_kink_at_start = quat.rotate(quat.about(quat.Y, -stride.turn), root_kink)
    eased_root = cycle.root + np.outer(from_start, root_kink_at_start) + np.outer(from_end, root_kink)
    eased_turns = quat.from_rotvec((from_start + from_end)[:, None, None] * turn_kink)
    return replace(cycle, root=eased_root, rotations=quat.multiply(cycle.rotations, eased_turns))


def _with_next_frame(motion: Motion) -> Motion:
    """Return the motion carried on for a frame. Many files of one cycle leave out the frame that repeats the first."""
    return motion.at(np.arange(motion.frames + 1.0), motion.fps)


def _poses(motion: Motion) -> np.ndarray:
    """Return the joints (frames, 22, 3) as they are seen from the floor under the pelvis, facing as it does."""
    return quat.rotate(quat.about(quat.Y, -heading(motion))[:, None], motion.joints - motion.root[:, None] * _LEVEL)


def _ends_as_it_began(motion: Motion) -> bool:
    _, rotations = Stride.of(motion).carry(motion.cut(0, 2))
    again = Motion(motion.root[:2] + (motion.root[-1] - motion.root[0]) * _LEVEL, rotations, offsets=motion.offsets)
    step = quat.norm(np.diff(_poses(motion), axis=0)).mean()
    return bool(quat.norm(again.joints[0] - motion.joints[-1]).mean() <= max(_SAME_POSE_M, _SAME_POSE_STEPS * step))


def _best_ends(motion: Motion) -> tuple[int, int, float]:
    """Return the first and last frames of the best cycle, and the distance between their poses in metres."""
    unturn = quat.about(quat.Y, -heading(motion))[:, None]
    velocities = quat.rotate(unturn, np.gradient(motion.joints, axis=0) * motion.fps)
    step = math.ceil(motion.frames / _MOST_COMPARED)
    features = np.hstack([_poses(motion), _VELOCITY_S * velocities])[::step].reshape(-1, 6 * sk.JOINTS)
    features /= math.sqrt(sk.JOINTS)

    distances = scipy.spatial.distance.squareform(scipy.spatial.distance.pdist(features))
    furthest = np.maximum.accumulate(np.triu(distances), axis=1)  # from the first frame, on the way to the last
    firsts, lasts = np.triu_indices(len(features), math.ceil(SHORTEST_S * motion.fps / step - 1e-6))
    seams = distances[firsts, lasts] + _GUESSED_M * (lasts == len(features) - 1)
    best = np.argmax((furthest[firsts, lasts] - seams + _UNSEEN_M / 10) / (seams + _UNSEEN_M))
    return step * int(firsts[best]), step * int(lasts[best]), float(seams[best])
