"""One batch of shots, from checked requests to finished motions with their reports and recipes."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from physdiff import wire
from physdiff.motion.metrics import physical_errors
from physdiff.motion.report import Report
from physdiff.v1 import diffusion_pb2, motion_pb2, physics_pb2
from physdiff_orchestrator import rehearsal, review, staging
from physdiff_orchestrator.generation import Generation
from physdiff_orchestrator.requests import Shot, check_lengths
from physdiff_orchestrator.take import Take
from physdiff_orchestrator.workers import Workers

_MARGIN = 0.9  # of a tolerance, since physics measures at its own frame rate


async def produce(
    shots: Sequence[Shot], model: diffusion_pb2.Model, workers: Workers, on_step: Callable[[int], object]
) -> list[motion_pb2.Motion]:
    """The last step's projection is of the staged motion, and that simulation itself is the answer."""
    recipe, schedule = shots[0].recipe, shots[0].schedule
    takes = await asyncio.gather(*(rehearsal.prepare(shot, model, workers) for shot in shots))
    for n, take in enumerate(takes):
        if take.shot.distance_m:  # only now is its length known
            check_lengths([each.shot for each in (*takes[:n], *takes[n + 1 :], take)])
    motions = await Generation(takes, model, workers).run(recipe.steps, schedule.steps - {0}, recipe.eta, on_step)

    plans: dict[int, staging.Staged] = {}
    for n, take in enumerate(takes):
        if take.shot.direction:
            plans[n], motions[n] = await asyncio.to_thread(_staged, motions[n], take.shot)
    for _ in range(schedule.post - 1):
        motions = [draft or motion for draft, motion in zip(await workers.draft(motions), motions, strict=True)]
    if schedule.post or 0 in schedule.steps:
        motions = await workers.project(motions, [hold for n in plans for hold in _holds(n, takes[n].shot)])

    for n, (motion, take) in enumerate(zip(motions, takes, strict=True)):
        if n in plans or not motion.HasField("report"):
            await asyncio.to_thread(_measure, motion, take.shot, plans.get(n))
        _sign(motion, take, workers.policy)
    return motions


def _staged(message: motion_pb2.Motion, shot: Shot) -> tuple[staging.Staged, motion_pb2.Motion]:
    staged = staging.stage(wire.motion_from_proto(message), shot.direction)
    return staged, wire.motion_to_proto(staged.motion)


def _holds(index: int, shot: Shot) -> Iterator[physics_pb2.Hold]:
    held = [((key.frames.start / shot.fps, key.last / shot.fps), review.KEY_CM) for key in shot.direction.keys]
    if shot.direction.path:
        held.append(((0, shot.seconds), review.PATH_CM))
    for seconds, centimetres in held:
        yield physics_pb2.Hold(
            motion=index, range=wire.range_to_proto(seconds), tolerance_m=_MARGIN * centimetres / 100
        )


def _measure(message: motion_pb2.Motion, shot: Shot, plan: staging.Staged | None) -> None:
    motion = wire.motion_from_proto(message)
    report = motion.report or Report("kinematic", physical_errors(motion))
    if plan:
        moved = sorted([*report.regrounded_ranges, *(each for key in plan.keys for each in key.regrounded_ranges)])
        constraints = tuple(review.review(motion, shot.direction, plan))
        report = replace(report, regrounded_ranges=tuple(moved), constraints=constraints)
    message.report.CopyFrom(wire.report_to_proto(report))
    message.contacts = motion.contacts.tobytes()


def _sign(message: motion_pb2.Motion, take: Take, policy: str) -> None:
    message.report.projected_steps.extend(sorted(take.shot.schedule.steps - set(take.failed_steps)))
    message.report.failed_steps.extend(sorted(take.failed_steps))
    message.report.bridged_ranges.extend(wire.range_to_proto((each.start, each.end)) for each in take.bridged)
    message.recipe.CopyFrom(wire.recipe_to_proto(replace(take.shot.recipe, policy=policy)))
