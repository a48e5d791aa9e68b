"""One batch of shots, from checked requests to results: plan, sample, constrain, project, redraw, report."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from physdiff.errors import CannotFollowError
from physdiff.motion import limbs
from physdiff.motion.clip import Motion
from physdiff.motion.report import Constraint, Move, Recipe, Report
from physdiff.serving import blocks
from physdiff_orchestrator.directing import aiming, blending, measuring, planning, reaching, timing
from physdiff_orchestrator.directing.constraining import Constrained, constrain
from physdiff_orchestrator.request.shot import Shot, check_total_length
from physdiff_orchestrator.sampling import bridges, redrawing
from physdiff_orchestrator.sampling.batch import Batch
from physdiff_orchestrator.sampling.plan import Plan
from physdiff_orchestrator.sampling.redrawing import Draw
from physdiff_orchestrator.sampling.sampler import sample, spaced
from physdiff_orchestrator.scenes import planning as scenes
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

    async def draw_again(plan: Plan) -> Draw:
        (draw,) = await _draw([plan], workers)
        return draw

    plans = await together(_plan(shot, model, workers) for shot in shots)
    check_total_length([plan.shot for plan in plans], "path")  # only now is it known how long each path takes
    draws = await _draw(plans, workers, on_step)
    if 0 in shots[0].schedule.steps:
        draws = await together(redrawing.best(draw, draw_again, workers) for draw in draws)

    results = []
    for n, draw in enumerate(draws):
        if isinstance(draw.outcome, Lost):
            raise CannotFollowError(draw.outcome.reason if len(draws) == 1 else f"requests[{n}]: {draw.outcome.reason}")
        results.append(await asyncio.to_thread(_result, draw.outcome, draw, workers.policy))
    return results


async def _plan(shot: Shot, model: Model, workers: Workers) -> Plan:
    plan = Plan(shot, model, moves=await workers.interpret(model, shot.recipe))
    if scenes.concerns(plan):
        return await scenes.planned(plan, workers)
    if shot.constraints:
        return await planning.directed(plan, workers)
    return await bridges.bridged(plan, workers)


async def _draw(
    plans: Sequence[Plan], workers: Workers, on_step: Callable[[int], object] = lambda done: None
) -> list[Draw]:
    model, recipe, schedule = plans[0].model, plans[0].shot.recipe, plans[0].shot.schedule
    batch = Batch(plans, workers)
    draws: list[Draw] = []

    async def project(estimate: np.ndarray, step: int) -> np.ndarray:
        """The paper's P. Its simulation goes back to the sampler, but at the last step it is itself the result."""
        if step > 0:
            return await batch.draft(estimate, step)
        draws.extend(await _finish(batch, estimate, workers, projections=1))
        return estimate

    levels = spaced(model.sigmas, recipe.steps, model.few_steps)
    x = await sample(batch.denoise, project, batch.noise, model.sigmas, levels, schedule.steps, recipe.eta, on_step)
    if 0 in schedule.steps:
        return draws
    return await _finish(batch, x, workers, projections=schedule.post)


async def _finish(batch: Batch, estimate: np.ndarray, workers: Workers, projections: int) -> list[Draw]:
    """Constrain, project and measure the sampler's last estimate. With no projections, the outcomes are kinematic."""
    drafts = zip(await batch.decode(estimate), batch.plans, strict=True)
    references = [await asyncio.to_thread(_reference, draft, plan) for draft, plan in drafts]
    simulations = [
        Simulation(reference.motion, measuring.holds(plan.shot), finds_scene=_finds_scene(reference))
        for reference, plan in zip(references, batch.plans, strict=True)
    ]
    for _ in range(projections - 1):
        simulations = await workers.draft(simulations)
    outcomes = await workers.project(simulations) if projections else [each.motion for each in simulations]

    draws = []
    for n, (plan, own_estimate) in enumerate(batch.split(estimate)):
        outcome, constraints = outcomes[n], plan.shot.constraints
        if constraints and projections and not isinstance(outcome, Lost):
            outcome = await aiming.corrected(outcome, simulations[n], constraints, workers)
        errors = await _measured(outcome, references[n])
        draws.append(Draw(plan, own_estimate, outcome, errors, frozenset(batch.failed_steps[n])))
    return draws


def _reference(draft: Motion, plan: Plan) -> Constrained:
    """What physics is to follow: the denoiser's draft, made to meet the shot's constraints."""
    constraints = plan.shot.constraints
    constrained = Constrained(draft, constraints, ())
    if constraints or plan.track:
        constrained = constrain(draft, constraints, plan.track)
    constrained = scenes.in_scene(constrained, draft, plan)
    motion = constrained.motion
    if plan.shot.is_simulated:
        whole_keys = [key for key in constrained.constraints.keys if not key.record.lower_body]
        motion = limbs.cleared(motion, blending.unkeyed(motion, whole_keys))
    if constraints.targets:
        motion = reaching.reached(timing.on_time(motion, constraints), constraints, constraints.targets)
    return replace(constrained, motion=motion)


def _finds_scene(reference: Constrained) -> bool:
    return reference.constraints.scene is None and not reference.motion.scene


async def _measured(outcome: Motion | Lost, reference: Constrained) -> tuple[Constraint, ...]:
    if isinstance(outcome, Lost) or not reference.constraints:
        return ()
    return await asyncio.to_thread(tuple, measuring.measure(outcome, reference))


def _result(motion: Motion, draw: Draw, policy: str) -> Result:
    """The motion, with what physics reported of it and what only the orchestrator knows."""
    plan = draw.plan
    physics = motion.report or Report("kinematic", blocks.physical_errors(motion))
    regrounded_keys = [seconds for key in plan.shot.constraints.keys for seconds in key.regrounded_ranges]
    report = replace(
        physics,
        regrounded_ranges=tuple(sorted([*physics.regrounded_ranges, *regrounded_keys])),
        projected_steps=tuple(sorted(plan.shot.schedule.steps - draw.failed_steps)),
        failed_steps=tuple(sorted(draw.failed_steps)),
        constraints=draw.errors,
        bridged_ranges=plan.bridged_ranges,
        redrawn_ranges=draw.redrawn_ranges,
    )
    moves = tuple(Move(move.asked or move.prompt or move.action, move.seconds, move.example) for move in plan.moves)
    return Result(motion, report, replace(plan.shot.recipe, policy=policy, moves=moves))
