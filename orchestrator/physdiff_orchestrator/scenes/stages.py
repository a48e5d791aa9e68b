"""A shot's moves, grouped by what each does in the scene, with the walks and turns that they leave unsaid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff.motion.report import Segment
from physdiff.motion.sitting import sittings, visits
from physdiff.motion.track import Track
from physdiff_orchestrator.directing import steering
from physdiff_orchestrator.scenes import errands
from physdiff_orchestrator.scenes.errands import WALKS, Errand
from physdiff_orchestrator.workers.messages import Clause

_TURNS, _STANDS = "a person turns around", "a person stands still"
_TRAVELLING_M_S = 0.45
_WALKING_M_S = 1.5  # anything slower is a walk
_CAREFUL_M_S = 0.95  # a walk on steps, as measured on the level way
_JOIN_S = 0.75  # at each end of a move, in which it fades into its neighbour
_SEATED_S = 0.25  # a sitting belongs to the move that it is in by this time
_USUAL_S, _LEAST_S = 3.0, 2.0  # of a move that has to give up time to a walk
_SLOWEST = 1.25  # times its usual time that a walk may take, before the body stands for the rest
_SLIVER_S = 0.05
_SHORTEST_STAND_S = 0.6

# "kept" is a clip that the shot opens with.
# "own" keeps the track that its move has, and "roams" does until something is in the way.
Kind = Literal["kept", "own", "roams", "journey", "turn", "sit"]


@dataclass(frozen=True)
class Stage:
    kind: Kind
    moves: tuple[Clause, ...]
    segments: tuple[int, int]  # the first and the last of the request's whose time it shares
    errand: Errand | None = None  # of a journey
    pace_m_s: float = limits.WALKING_M_S
    lead_in_s: float = 0.0  # of a journey's moves, those that only walk to its errand

    @property
    def seconds(self) -> float:
        return sum(move.seconds for move in self.moves)

    def lasting(self, seconds: float) -> "Stage":
        shares = [move.seconds / self.seconds if self.seconds else 1 for move in self.moves]
        moves = (replace(move, seconds=seconds * share) for move, share in zip(self.moves, shares, strict=True))
        return replace(self, moves=tuple(moves))


class Need(NamedTuple):
    """The seconds that a stage takes at its own pace, and in a hurry."""

    usual: float
    least: float


def on_the_level(move: Clause) -> Clause:
    """Return the move as the denoiser is to draw it. Its own stairs and chairs would not be the scene's."""
    return Clause(move.seconds, errands.on_the_level(move), seed=move.seed, asked=move.prompt or move.action)


def of(
    kept: tuple[Clause, ...],
    moves: Sequence[Clause],
    tasks: Sequence[Sequence[Errand]],
    segments: Sequence[Segment],
    rough: Motion,
) -> list[Stage]:
    """Return the stages of the moves after those that are `kept`. They have these errands, and do as the sample does.

    A walk and a turn that have to be added before sitting down take no time yet.
    """
    edges = np.cumsum([sum(move.seconds for move in kept), *(move.seconds for move in moves)])
    segment_ends = np.cumsum([segment.seconds for segment in segments])[:-1]
    seated_at = [sitting.start / rough.fps + _SEATED_S for sitting in visits(rough, sittings(rough))]
    speeds = np.abs(np.diff(steering.course(Track.of(rough).positions, steering.SWAY_S * rough.fps))) * rough.fps
    stages = [Stage("kept", kept, (-1, -1))] if kept else []
    for move, own_tasks, (start, end) in zip(moves, tasks, pairwise(edges), strict=True):
        segment = int(np.searchsorted(segment_ends, (start + end) / 2))
        margin = min(_JOIN_S, move.seconds / 4)
        first = min(round((start + margin) * rough.fps), rough.frames - 2)
        pace = float(speeds[first : max(round((end - margin) * rough.fps), first + 1)].mean())
        stage = Stage("own", (move,), (segment, segment))
        if pace > _TRAVELLING_M_S and not errands.only_turns(move):
            stage = replace(stage, kind="roams", pace_m_s=pace)
        if not own_tasks and any(start <= at < end for at in seated_at):
            _add_approach(stages, stage)
            stages.append(replace(stage, kind="sit"))
        elif own_tasks:
            for errand in own_tasks:
                _add_journey(stages, stage.lasting(move.seconds / len(own_tasks)), errand)
        else:
            stages.append(stage)
    return stages


def split(moves: Sequence[Clause], seconds: float) -> tuple[tuple[Clause, ...], tuple[Clause, ...]]:
    """Return the moves before a time and those after it. One that spans it is cut in two."""
    before, after, start = [], [], 0.0
    for move in moves:
        early = min(max(seconds - start, 0), move.seconds)
        if early > _SLIVER_S:
            before.append(move if move.seconds - early <= _SLIVER_S else replace(move, seconds=early))
        if move.seconds - early > _SLIVER_S or early <= _SLIVER_S:
            after.append(move if early <= _SLIVER_S else replace(move, seconds=move.seconds - early))
        start += move.seconds
    return tuple(before), tuple(after)


def _add_journey(stages: list[Stage], stage: Stage, errand: Errand) -> None:
    """Add the stage as a journey. A walk that comes just before it becomes part of it, so that the body goes on."""
    journey = replace(stage, kind="journey", errand=errand)
    if errand.kind in ("up", "down", "over") and (stage.pace_m_s < _WALKING_M_S or stage.moves[0].prompt == WALKS):
        journey = replace(journey, pace_m_s=_CAREFUL_M_S)
    if stages and (stages[-1].kind == "roams" or (stages[-1].errand and stages[-1].errand.kind == "to steps")):
        walk = stages.pop()
        segments = walk.segments[0], stage.segments[1]
        journey = replace(journey, moves=walk.moves + stage.moves, segments=segments, lead_in_s=walk.seconds)
    stages.append(journey)


def _add_approach(stages: list[Stage], sit: Stage) -> None:
    """End the stages with a walk to the seat and a turn away from it. They are added, unless they are there."""
    seed = sit.moves[0].seed
    turn = None
    if stages and stages[-1].kind == "own" and errands.only_turns(stages[-1].moves[0]):
        turn = replace(stages.pop(), kind="turn")
    if stages and (stages[-1].kind == "roams" or stages[-1].errand == Errand("to seat")):
        walk = stages.pop()
    else:
        walk = Stage("journey", (Clause(0, WALKS, seed=seed),), (turn or sit).segments)
    stages.append(replace(walk, kind="journey", errand=Errand("to seat")))
    stages.append(turn or Stage("turn", (Clause(0, _TURNS, seed=seed),), walk.segments[1:] * 2))


def own_need(stage: Stage) -> Need:
    return Need(min(stage.seconds, _USUAL_S), min(stage.seconds, _LEAST_S))


def timed(stages: Sequence[Stage], needs: Sequence[Need], field: str) -> list[Stage]:
    """Return the stages with the time that their ways take. Each segment keeps its length, and its moves share that.

    Args:
        field: the request's, to blame if there is too little time.
    """
    shared = [after.segments[0] <= before.segments[1] for before, after in pairwise(stages)]
    firsts = [0, *(n + 1 for n, shares in enumerate(shared) if not shares), len(stages)]
    result = []
    for first, stop in pairwise(firsts):
        result += _sharing(stages[first:stop], np.array(needs[first:stop]), field)
    return result


def _sharing(stages: Sequence[Stage], needs: np.ndarray, field: str) -> list[Stage]:
    asked = np.array([stage.seconds for stage in stages])
    (usual, least), total = needs.T, asked.sum()
    if least.sum() > total + 1e-6:
        text = next((stage.moves[-1].prompt for stage in reversed(stages) if stage.seconds), "")
        reason = f"{text[:60]!r} needs at least {math.ceil(10 * least.sum()) / 10:g} s in this scene, not {total:g}"
        raise InvalidInputError(reason, field)
    yielding = asked * [stage.kind != "journey" for stage in stages]
    if total < usual.sum():
        seconds = least + (usual - least) * (total - least.sum()) / (usual - least).sum()
    elif yielding.any():
        seconds = usual + (total - usual.sum()) * yielding / yielding.sum()
    elif total - _SLOWEST * usual.sum() < _SHORTEST_STAND_S and usual.any():
        seconds = usual * total / usual.sum()
    else:
        stand = Stage(
            "own", (Clause(float(total - usual.sum()), _STANDS, seed=stages[0].moves[0].seed),), stages[-1].segments
        )
        return [*map(Stage.lasting, stages, usual.tolist()), stand]
    return list(map(Stage.lasting, stages, seconds.tolist()))
