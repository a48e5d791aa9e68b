"""One batch of shots, from checked requests to results: plan, sample, constrain, project, report."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from physdiff.errors import CannotFollowError
from physdiff.motion.clip import Motion
from physdiff.motion.report import Move, Recipe, Report
from physdiff.serving import blocks
from physdiff_orchestrator.directing import measuring, planning
from physdiff_orchestrator.directing.constraining import Constrained, constrain
from physdiff_orchestrator.request.shot import Shot, check_total_length
from physdiff_orchestrator.sampling import bridges
from physdiff_orchestrator.sampling.batch import Batch
from physdiff_orchestrator.sampling.plan import Plan
from physdiff_orchestrator.sampling.sampler import sample, spaced
from physdiff_orchestrator.workers.calls import Lost, Simulation, Workers
from physdiff_orchestrator.workers.model import Model
from physdiff_orchestrator.workers.together import together


class Result(NamedTuple):
    motion: Motion
    report: Report
    recipe: Recipe


async def generate(
    shots: Sequence[Shot], model: Model, workers: Workers, on_step: Callable[[int], object]
) -> list[Result]:
    """One result for each shot. The shots share their schedule, steps and eta."""
    recipe, schedule = shots[0].recipe, shots[0].schedule
    plans = await together(_plan(shot, model, workers) for shot in shots)
    check_total_length([plan.shot for plan in plans], "path")  # only now is it known how long each path takes
    batch = Batch(plans, workers)
    results: list[Result] = []

    async def project(estimate: np.ndarray, step: int) -> np.ndarray:
        """The paper's P. Its simulation goes back to the sampler, but at the last step it is itself the result."""
        if step > 0:
            return await batch.draft(estimate, step)
        results.extend(await _finish(batch, estimate, workers, projections=1))
        return estimate

    levels = spaced(model.sigmas, recipe.steps, model.few_steps)
    x = await sample(batch.denoise, project, batch.noise, model.sigmas, levels, schedule.steps, recipe.eta, on_step)
    if 0 in schedule.steps:
        return results
    return await _finish(batch, x, workers, projections=schedule.post)


async def _plan(shot: Shot, model: Model, workers: Workers) -> Plan:
    plan = Plan(shot, model, moves=await workers.interpret(model, shot.recipe))
    if shot.constraints:
        return await planning.directed(plan, workers)
    return await bridges.bridged(plan, workers)


async def _finish(batch: Batch, estimate: np.ndarray, workers: Workers, projections: int) -> list[Result]:
    """Constrain, project and report the sampler's last estimate. With no projections, the results are kinematic."""
    motions = await batch.decode(estimate)

    constrained: dict[int, Constrained] = {}
    simulations = []
    for n, plan in enumerate(batch.plans):
        constraints = plan.shot.constraints
        if constraints:
            constrained[n] = await asyncio.to_thread(constrain, motions[n], constraints, plan.track)
            motions[n] = constrained[n].motion
        if constraints.scene or constraints.loop:
            motions[n] = replace(motions[n], scene=constraints.scene or (), loop=constraints.loop)
        simulations.append(Simulation(motions[n], measuring.holds(plan.shot), finds_scene=constraints.scene is None))

    for _ in range(projections - 1):
        simulations = await workers.draft(simulations)
    if projections:
        for n, outcome in enumerate(await workers.project(simulations)):
            if isinstance(outcome, Lost):
                raise CannotFollowError(outcome.reason if len(motions) == 1 else f"requests[{n}]: {outcome.reason}")
            motions[n] = outcome

    results = []
    for n, (motion, plan) in enumerate(zip(motions, batch.plans, strict=True)):
        report = await asyncio.to_thread(_report, motion, plan, constrained.get(n), batch.failed_steps[n])
        moves = tuple(Move(move.prompt or move.action, move.seconds, move.example) for move in plan.moves)
        results.append(Result(motion, report, replace(plan.shot.recipe, policy=workers.policy, moves=moves)))
    return results


def _report(motion: Motion, plan: Plan, constrained: Constrained | None, failed_steps: set[int]) -> Report:
    """What physics reported of the motion, with what only the orchestrator knows."""
    physics = motion.report or Report("kinematic", blocks.physical_errors(motion))
    regrounded_keys = [seconds for key in plan.shot.constraints.keys for seconds in key.regrounded_ranges]
    return replace(
        physics,
        regrounded_ranges=tuple(sorted([*physics.regrounded_ranges, *regrounded_keys])),
        projected_steps=tuple(sorted(plan.shot.schedule.steps - failed_steps)),
        failed_steps=tuple(sorted(failed_steps)),
        constraints=tuple(measuring.measure(motion, constrained)) if constrained else (),
        bridged_ranges=plan.bridged_ranges,
    )
