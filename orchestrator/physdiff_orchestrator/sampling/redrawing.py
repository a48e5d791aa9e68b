"""Gives a stretch back to the denoiser where the body was lost, needed help or missed a mark.

The stretch is noised again and denoised between the rows that are kept, and the whole shot is simulated anew. Each
redraw's noise comes from the shot's seed and the redraw's number, so a seed always gives the same result.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from physdiff.motion import bodies
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Constraint, Segment, TimeRange, TimeRanges
from physdiff.motion.signal import runs, time_ranges
from physdiff_orchestrator.sampling.plan import Plan, Redraw
from physdiff_orchestrator.workers.calls import Lost, Workers
from physdiff_orchestrator.workers.messages import Clause

MOST_REDRAWS = 2  # of a shot that the body has followed
MOST_REDRAWS_IF_LOST = 8
_NOISED_TO, _SIMULATION_NOISED_TO = 0.6, 0.25  # of the noise levels
_CAUSE_S, _AFTERMATH_S = 2.0, 1.0  # before and after a fall or a miss
_SHORTEST_S = 0.5  # a denoiser cannot change anything in less
_CLOSURE_MM = 10.0  # a loop that has to be bent by more did not come round in the simulation
_SEED_STEP = 1009  # from a move's seed to its next; a prime, so that its examples come in turn


class Draw(NamedTuple):
    """One sample of a plan, and what physics made of it."""

    plan: Plan
    estimate: np.ndarray  # (rows, columns)
    outcome: Motion | Lost
    errors: tuple[Constraint, ...] = ()
    failed_steps: frozenset[int] = frozenset()
    redrawn_ranges: TimeRanges = ()


async def best(first: Draw, draw: Callable[[Plan], Awaitable[Draw]], workers: Workers) -> Draw:
    """The least faulty of the first draw and its redraws. Each starts from the best so far, or from its simulation."""
    kept, redraws, is_fed_back = first, 0, False
    while (rows := _rows_to_redraw(kept.plan, _faulty_ranges(kept))).any():
        if not is_fed_back and (simulated := _nearly_unassisted(kept)):
            is_fed_back = True
            plan = await _from_simulation(kept.plan, simulated, Redraw(MOST_REDRAWS_IF_LOST + 1, rows), workers)
        elif redraws < _budget(kept):
            redraws += 1
            plan = await _from_more_noise(kept, Redraw(redraws, rows), workers)
        else:
            break
        again = await draw(plan)
        if _cost(again) < _cost(kept):
            redrawn = rows | _rows_in(kept.plan, kept.redrawn_ranges)
            kept = again._replace(redrawn_ranges=_seconds_of(redrawn, kept.plan))
    return kept


def _budget(draw: Draw) -> int:
    """A loop is simulated for several laps, and where it needs help physics searches each, which takes seconds."""
    if isinstance(draw.outcome, Lost):
        return MOST_REDRAWS_IF_LOST
    assert draw.outcome.report
    if not draw.plan.loops:
        return MOST_REDRAWS
    return {"assisted": 0, "supported": 1}.get(draw.outcome.report.status, MOST_REDRAWS)


def _nearly_unassisted(draw: Draw) -> Motion | None:
    """The draw's simulation, if that needed only light help. The features hold no scene, so not one among boxes."""
    motion = draw.outcome
    if isinstance(motion, Lost) or draw.plan.setting or not motion.report or motion.report.status != "assisted":
        return None
    return motion


def _cost(draw: Draw) -> tuple[float, ...]:
    """Lower is better, and each number counts for more than all those after it."""
    if isinstance(draw.outcome, Lost):
        return 1, -draw.outcome.at_seconds
    report = draw.outcome.report
    assert report
    misses = sum(not each.met for each in draw.errors)
    return 0, misses, _duration(report.supported_ranges), _duration(report.helped_ranges), report.loop_closure_mm


def _duration(ranges: TimeRanges) -> float:
    return sum(end - start for start, end in ranges)


def _faulty_ranges(draw: Draw) -> list[TimeRange]:
    if isinstance(draw.outcome, Lost):
        return [(draw.outcome.at_seconds - _CAUSE_S, draw.outcome.at_seconds + _AFTERMATH_S)]
    assert draw.outcome.report
    if draw.outcome.report.loop_closure_mm > _CLOSURE_MM:
        return [(0, draw.outcome.seconds)]
    misses = [each.range for each in draw.errors if not each.met]
    return [*draw.outcome.report.helped_ranges, *((start - _CAUSE_S, end + _AFTERMATH_S) for start, end in misses)]


def _rows_to_redraw(plan: Plan, faults: list[TimeRange]) -> np.ndarray:
    """(rows,): the faulty rows whose legs are the denoiser's to draw, and all of each example that they touch."""
    if not faults or plan.loops or plan.model.single_window:
        return np.full(plan.rows, bool(faults))
    rows = _rows_in(plan, tuple(faults)) & ~plan.known[:, sk.LOWER]
    for first, stop in runs(rows):
        rows[first:stop] = stop - first >= min(_SHORTEST_S * plan.model.fps, plan.rows)
    for window in plan.windows:
        if window.move.example and rows[slice(*window.move_rows)].any():
            rows[slice(*window.move_rows)] = True
    return rows


async def _from_simulation(plan: Plan, simulated: Motion, redraw: Redraw, workers: Workers) -> Plan:
    """The plan to go on from what the body did, which is nearer to what it can do unaided than its draft was."""
    on_models_body = await asyncio.to_thread(bodies.onto, simulated, sk.OFFSETS)
    given = await workers.encode(plan.model, on_models_body, plan.rows)
    return replace(plan, given=given, given_above=_SIMULATION_NOISED_TO, redraw=redraw)


async def _from_more_noise(earlier: Draw, redraw: Redraw, workers: Workers) -> Plan:
    plan = earlier.plan
    touched = {window.move for window in plan.windows if redraw.rows[slice(*window.move_rows)].any()}
    moves = [
        await _with_next_example(move, redraw.number, plan, workers) if move.example and move in touched else move
        for move in plan.moves
    ]
    return replace(plan, moves=tuple(moves), given=earlier.estimate, given_above=_NOISED_TO, redraw=redraw)


async def _with_next_example(move: Clause, number: int, plan: Plan, workers: Workers) -> Clause:
    """The move with another seed. That picks another example if there is one, and another tempo and style."""
    alone = Segment(move.seconds, move.prompt, move.action)
    recipe = replace(plan.shot.recipe, segments=(alone,), seed=move.seed + number * _SEED_STEP, insist=True)
    read = await workers.interpret(plan.model, recipe)
    return replace(read[0], side=move.side) if len(read) == 1 else move


def _rows_in(plan: Plan, ranges: TimeRanges) -> np.ndarray:
    rows = np.zeros(plan.rows, dtype=bool)
    for start, end in ranges:
        rows[max(round(start * plan.model.fps), 0) : round(end * plan.model.fps)] = True
    return rows


def _seconds_of(rows: np.ndarray, plan: Plan) -> TimeRanges:
    return tuple((start, min(end, plan.shot.seconds)) for start, end in time_ranges(rows, plan.model.fps))
