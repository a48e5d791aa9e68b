"""Aims off for what the simulated body misses a target or a direction by, which is much the same each time."""

import asyncio
from dataclasses import replace

import numpy as np

from physdiff.motion.clip import Motion
from physdiff_orchestrator.directing import measuring, reaching, travel
from physdiff_orchestrator.request.constraints import Constraints
from physdiff_orchestrator.workers.calls import Lost, Simulation, Workers

_MOST_CORRECTIONS = 2
_CLOSE = 0.7  # of a tolerance; a motion that needed help is slow to simulate again, and need only meet it


async def corrected(simulated: Motion, simulation: Simulation, constraints: Constraints, workers: Workers) -> Motion:
    """The simulation that misses by least, of this one and those with corrected aims."""
    attainable = _misses(simulation.motion, constraints) <= 1  # for any other, the body is at full stretch already
    close = 1 if simulated.report and simulated.report.helped_ranges else _CLOSE

    def excess(motion: Motion) -> float:
        return float(np.maximum(_misses(motion, constraints)[attainable] - close, 0).sum())

    best = simulated
    for _ in range(_MOST_CORRECTIONS):
        if excess(best) == 0:
            break
        aimed = await asyncio.to_thread(_aimed_off, simulation.motion, simulated, constraints, attainable)
        simulation = simulation._replace(motion=aimed)
        (outcome,) = await workers.project([simulation])
        if isinstance(outcome, Lost):
            break
        simulated = outcome
        best = min(best, simulated, key=excess)
    return best


def _misses(motion: Motion, constraints: Constraints) -> np.ndarray:
    """The error from each target and then from the direction, as shares of their tolerances."""
    errors = [*measuring.targets(motion, constraints), *measuring.direction(motion, constraints)]
    return np.array([each.error / each.tolerance for each in errors])


def _aimed_off(reference: Motion, simulated: Motion, constraints: Constraints, attainable: np.ndarray) -> Motion:
    aims = []
    for target, counts in zip(constraints.targets, attainable, strict=False):
        frame = constraints.target_frame(target, reference.frames)
        miss = target.point_m - reaching.attained(simulated, target, frame)
        aims.append(replace(target, point_m=tuple(reaching.attained(reference, target, frame) + counts * miss)))
    if constraints.direction_degrees is not None:
        reference = travel.turned(reference, travel.off_course(simulated, constraints.direction_degrees))
    return reaching.reached(reference, constraints, aims)
