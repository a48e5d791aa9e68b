"""Aims off for what the simulated body misses its targets by: it lags, and sags, much the same way each time."""

import asyncio
from dataclasses import replace

import numpy as np

from physdiff.motion.clip import Motion
from physdiff_orchestrator.directing import measuring, reaching
from physdiff_orchestrator.request.constraints import Constraints
from physdiff_orchestrator.workers.calls import Lost, Simulation, Workers

_MOST_CORRECTIONS = 2


async def corrected(simulated: Motion, simulation: Simulation, constraints: Constraints, workers: Workers) -> Motion:
    """The simulation that is nearest to the targets, of this one and those with corrected aims."""
    within_reach = _misses(simulation.motion, constraints) <= 1  # any other is at full stretch already
    best = simulated
    for _ in range(_MOST_CORRECTIONS):
        if _excess(best, constraints, within_reach) == 0:
            break
        aimed = await asyncio.to_thread(_aimed_off, simulation.motion, simulated, constraints, within_reach)
        simulation = simulation._replace(motion=aimed)
        (outcome,) = await workers.project([simulation])
        if isinstance(outcome, Lost):
            break
        simulated = outcome
        best = min(best, simulated, key=lambda motion: _excess(motion, constraints, within_reach))
    return best


def _misses(motion: Motion, constraints: Constraints) -> np.ndarray:
    """Each target's error, as a share of its tolerance."""
    return np.array([each.error / each.tolerance for each in measuring.targets(motion, constraints)])


def _excess(motion: Motion, constraints: Constraints, counted: np.ndarray) -> float:
    return float(np.maximum(_misses(motion, constraints)[counted] - 1, 0).sum())


def _aimed_off(reference: Motion, simulated: Motion, constraints: Constraints, chosen: np.ndarray) -> Motion:
    aims = []
    for target, is_chosen in zip(constraints.targets, chosen, strict=True):
        frame = constraints.target_frame(target, reference.frames)
        miss = target.point_m - reaching.attained(simulated, target, frame)
        aims.append(replace(target, point_m=tuple(reaching.attained(reference, target, frame) + is_chosen * miss)))
    return reaching.reached(reference, constraints, aims)
