"""Loops. The body goes round a cycle until its gait repeats, and the lap whose ends agree best is closed."""

import math
from dataclasses import replace

import numpy as np

from physdiff.motion import loops
from physdiff.motion import quaternion as quat
from physdiff.motion.clip import Motion
from physdiff.motion.report import TimeRange

_SAME_POSE_M = 0.01  # a motion whose ends are further apart has yet to be cut to a cycle
_SHORTEST_S = loops.SHORTEST_S / 2  # a loop that was rounded to whole frames may be under the shortest that is cut
_SETTLING_S = 1.5  # the body starts in the input's state, which is not yet on its own gait
_CHOICE_S = 5.0  # over which a lap may start
_EASED_S = 0.03  # easing a kink out moves a joint by about what its change of velocity travels in this time


def cycle_in(motion: Motion, between: TimeRange | None) -> Motion:
    """Return the motion if its last frame is its first, and otherwise the best cycle in it or in a stretch of it."""
    if between is None and (motion.frames - 1) / motion.fps >= _SHORTEST_S:
        first, last = motion.cut(0, 2).joints[0], motion.cut(-2, motion.frames).joints[1]
        if quat.norm(loops.Stride.of(motion).carry_points(first) - last).max() < _SAME_POSE_M:
            return motion
    return loops.find(replace(motion, loop=False), between)


def laps(cycle: Motion) -> Motion:
    """Return the cycle played for long enough to settle, and to leave a choice of laps."""
    frames = math.ceil((_SETTLING_S + _CHOICE_S) * cycle.fps) + cycle.frames
    return loops.repeated(cycle, math.ceil(frames / (cycle.frames - 1))).cut(0, frames)


def closed_lap(simulated: Motion, cycle: Motion) -> tuple[Motion, np.ndarray, float]:
    """Return a loop from the simulation of `laps(cycle)`, with the cycle's own stride, starting where that does.

    With it come the simulation's frame for each of its own, and the furthest that closing moved a joint, in metres.
    """
    period, stride = cycle.frames - 1, loops.Stride.of(cycle)
    start = _best_start(simulated, period, stride)
    lap = simulated.cut(start, start + period + 1)
    closed = _centred(loops.closed(lap, stride), lap)
    closure_m = float(quat.norm(closed.joints - lap.joints).max())

    laps_before, phase = divmod(start, period)
    root, rotations = stride.carry(closed, -laps_before - 1)
    twice = loops.repeated(Motion(root, rotations, cycle.fps, cycle.offsets), 2)
    in_phase = twice.cut(period - phase, 2 * period - phase + 1)
    frames = start + (np.arange(cycle.frames) - phase) % period
    return replace(in_phase, hands=cycle.hands, scene=cycle.scene, loop=True), frames, closure_m


def _centred(closed: Motion, lap: Motion) -> Motion:
    """Return a loop that keeps the lap's first frame, moved as a whole so that both ends take half of the change."""
    root = closed.root + (lap.root[-1] - closed.root[-1]) / 2
    half_back = quat.slerp(quat.IDENTITY, quat.relative(closed.rotations[-1], lap.rotations[-1]), 0.5)
    return replace(closed, root=root, rotations=quat.multiply(closed.rotations, half_back))


def _best_start(simulated: Motion, period: int, stride: loops.Stride) -> int:
    """Return the frame from which a lap takes the least closing: one that comes round again, and is no impact."""
    gaps = stride.carry_points(simulated.joints[:-period]) - simulated.joints[period:]
    jolts = np.pad(np.diff(simulated.joints, 4, axis=0), ((2, 2), (0, 0), (0, 0)), mode="edge")[:-period]
    kinks = quat.norm(np.gradient(gaps, axis=0)) + quat.norm(jolts) / 2
    costs = (quat.norm(gaps) / 2 + _EASED_S * simulated.fps * kinks).max(axis=(1, 2))
    settled = round(_SETTLING_S * simulated.fps)
    return settled + int(costs[settled:].argmin())
