"""Time to get up or down, where one stretch is on the floor and its neighbour stands.

Overlapping windows only cross-fade, which takes a body from lying to standing in half a second. No body can do that.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.signal import runs
from physdiff_orchestrator.request.constraints import Key
from physdiff_orchestrator.sampling.batch import rough_sample
from physdiff_orchestrator.sampling.plan import Plan
from physdiff_orchestrator.workers.calls import Workers
from physdiff_orchestrator.workers.messages import Clause

UP, DOWN = "get up", "kneel"  # a model needs both of these labels
_BRIDGE_S = 2.0  # about what getting up takes
_ROUGH_STEPS = 3  # enough to tell standing from lying
_LOOK_S = 0.8  # to each side of a join, which is just clear of the windows' overlap
_ON_THE_FLOOR_M = 0.26  # a knee or a pelvis is higher even in a deep squat
_LOW_M, _HIGH_M = 0.7, 1.15  # the head of the default body, on the floor and standing


class Join(NamedTuple):
    """Where two windows meet, or a window and a key, in seconds. A side that is a key has no room."""

    at: float
    room_before: float
    room_after: float


class Bridge(NamedTuple):
    start: float
    end: float
    action: str


async def bridged(plan: Plan, workers: Workers, rough: Motion | None = None) -> Plan:
    """The plan, with a bridge among its moves wherever a rough sample needs one. Pass one, if there is one."""
    joins = _joins(plan)
    if not joins or not {UP, DOWN} <= plan.model.actions:
        return plan
    rough = rough or await rough_sample(plan, workers, _ROUGH_STEPS)
    heads_m = await asyncio.to_thread(head_heights, rough, plan.shot.constraints.keys)
    bridges = needed(heads_m, rough.fps, joins)
    if not bridges:
        return plan
    ranges = tuple((bridge.start, bridge.end) for bridge in bridges)
    return replace(plan, moves=inserted(plan.moves, bridges), bridged_ranges=ranges)


def _joins(plan: Plan) -> list[Join]:
    edges = {0, plan.rows}
    for stretch in [window.own_rows for window in plan.windows] + runs(plan.keyed):
        edges.update(stretch)
    fps, rows = plan.model.fps, sorted(edges)
    rooms = [0.0 if plan.keyed[first] else (stop - first) / fps for first, stop in pairwise(rows)]
    joins = [Join(row / fps, before, after) for row, (before, after) in zip(rows[1:-1], pairwise(rooms), strict=True)]
    return [join for join in joins if join.room_before or join.room_after]


def head_heights(motion: Motion, keys: Sequence[Key] = ()) -> np.ndarray:
    """(frames,) in metres, as on the default body. Sitting on the floor counts as low, and bending over does not.

    A key's frames have its own, since a rough sample misses them.
    """
    joints = motion.joints[..., 1] / sk.size(motion.offsets)
    is_on_feet = joints[:, sk.KNEES].min(axis=1) > _ON_THE_FLOOR_M
    heights = np.where(is_on_feet, np.maximum(joints[:, sk.HEAD], _LOW_M), joints[:, sk.HEAD])
    heights[joints[:, sk.PELVIS] < _ON_THE_FLOOR_M] = 0
    for key in keys:
        if not key.record.lower_body:
            heights[key.frames] = head_heights(key.motion)[: key.length]
    return heights


def needed(heads_m: np.ndarray, fps: float, joins: Sequence[Join]) -> list[Bridge]:
    """A bridge at each join where the head is low on one side and high on the other.

    Each takes its time from the stretch after the join if it can, and at most half of any stretch.
    """
    bridges = []
    for join in joins:
        seconds = np.array([join.at - min(_LOOK_S, join.room_before), join.at + min(_LOOK_S, join.room_after)])
        before, after = np.interp(seconds * fps, np.arange(len(heads_m)), heads_m)
        if min(before, after) < _LOW_M and max(before, after) > _HIGH_M:
            later = min(_BRIDGE_S, join.room_after / 2)
            earlier = min(_BRIDGE_S - later, join.room_before / 2)
            bridges.append(Bridge(join.at - earlier, join.at + later, UP if after > before else DOWN))
    return bridges


def inserted(moves: Sequence[Clause], bridges: Sequence[Bridge]) -> tuple[Clause, ...]:
    """The moves, as long as before in all, with each bridge instead of what was there."""
    ends = np.cumsum([move.seconds for move in moves])
    times = [0, *ends, *(bridge.start for bridge in bridges), *(bridge.end for bridge in bridges)]
    edges = np.unique(np.clip(times, 0, ends[-1]).round(3)).tolist()  # to the millisecond, which leaves no slivers

    def owner_of(piece: tuple[float, float]) -> Bridge | int:
        """The bridge that covers a piece of time, or else the index of the move that does."""
        middle = sum(piece) / 2
        for bridge in bridges:
            if bridge.start < middle < bridge.end:
                return bridge
        return int(np.searchsorted(ends[:-1], middle))

    timeline = []
    for owner, group in groupby(pairwise(edges), owner_of):
        pieces = list(group)
        seconds = pieces[-1][1] - pieces[0][0]
        if isinstance(owner, Bridge):
            timeline.append(Clause(seconds, action=owner.action))
        else:
            timeline.append(replace(moves[owner], seconds=seconds))
    return tuple(timeline)
