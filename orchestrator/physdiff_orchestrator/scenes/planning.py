"""Plans a shot in a scene: where the body walks, climbs and sits, and what the denoiser is told of that."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.motion import bodies, known
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.track import Track, curve
from physdiff_orchestrator.directing import planning as directing
from physdiff_orchestrator.sampling import bridges
from physdiff_orchestrator.sampling.batch import rough_sample
from physdiff_orchestrator.sampling.plan import Plan
from physdiff_orchestrator.scenes import errands, pacing, stages, terrain
from physdiff_orchestrator.scenes.errands import Errand
from physdiff_orchestrator.scenes.itinerary import Itinerary
from physdiff_orchestrator.scenes.setting import Setting
from physdiff_orchestrator.scenes.stages import Stage
from physdiff_orchestrator.workers.calls import Features, Workers
from physdiff_orchestrator.workers.messages import Clause

_ROUGH_STEPS = 3  # enough to tell walking from standing and sitting
_SETTING_OFF_S, _STAIR_S = 1.9, 0.6  # a flight that is built has as many steps as these leave time for
_MOST_BUILT_STEPS = 24


def concerns(plan: Plan) -> bool:
    """Whether the shot was given boxes, or takes stairs that have to be built for it."""
    return bool(plan.shot.constraints.scene) or any(_errands(plan))


async def planned(plan: Plan, workers: Workers) -> Plan:
    """The plan, with its setting and all that the denoiser must be given."""
    constraints, tasks = plan.shot.constraints, _errands(plan)
    moves = tuple(stages.on_the_level(move) if own else move for move, own in zip(plan.moves, tasks, strict=True))
    level_plan = replace(plan, moves=moves)
    if _is_directed(plan):
        return await _on_directed_track(level_plan, workers)

    rough = await _rough(level_plan, workers)
    unpaced = stages.of(moves, tasks, plan.shot.recipe.segments, rough)
    if constraints.path:
        unpaced = _ending_along_the_path(unpaced)
    itinerary = await asyncio.to_thread(Itinerary, unpaced, rough, constraints, is_timed=False)
    usual_s = sum(need.usual for need in itinerary.needs)
    if not plan.shot.states_length and usual_s > plan.shot.seconds:
        longer = plan.lasting(math.ceil(10 * usual_s) / 10)
        longer.shot.check_length()
        return await planned(replace(longer, shot=replace(longer.shot, states_length=True)), workers)

    paced = stages.timed(unpaced, itinerary.needs, "segments" if len(plan.shot.recipe.segments) > 1 else "seconds")
    plan = replace(plan, moves=tuple(move for stage in paced for move in stage.moves if move.seconds))
    if not _are_alike(plan.moves, moves):
        rough = await _rough(plan, workers)
    plan = await bridges.bridged(plan, workers, rough)
    if plan.bridged_ranges:
        rough = await _rough(plan, workers)
    itinerary = await asyncio.to_thread(Itinerary, paced, rough, constraints)
    setting = Setting(
        tuple(itinerary.boxes), tuple(itinerary.avoided), itinerary.first_level, constraints.scene is None
    )
    return await _on_track(plan, setting, itinerary.track, rough, workers)


def _are_alike(first: Sequence[Clause], second: Sequence[Clause]) -> bool:
    """Whether they are the same moves, to the millisecond."""
    first, second = ([replace(move, seconds=round(move.seconds, 3)) for move in moves] for moves in (first, second))
    return first == second


def _errands(plan: Plan) -> list[list[Errand]]:
    """Each move's errands. With no scene they are only those on stairs, each with its number of steps."""
    constraints = plan.shot.constraints
    if constraints.scene:
        return [errands.of(move) for move in plan.moves]
    if constraints.scene is not None or constraints.loop or constraints.path or _is_directed(plan):
        return [[] for _ in plan.moves]
    return [_on_built_stairs(move) for move in plan.moves]


def _on_built_stairs(move: Clause) -> list[Errand]:
    climbs = [errand for errand in errands.of(move) if errand.stairs and errand.kind in ("up", "down")]
    if not climbs:
        return []
    seconds = (move.seconds - (len(climbs) - 1) * pacing.seconds_to_turn(math.pi)) / len(climbs)
    fitting = min(int((seconds - _SETTING_OFF_S) / _STAIR_S), _MOST_BUILT_STEPS)
    return [errand._replace(steps=errand.steps or fitting) for errand in climbs if errand.steps or fitting > 0]


def _is_directed(plan: Plan) -> bool:
    """Whether the request itself says where the body goes. An untimed path only leads a sitter to the seat."""
    constraints = plan.shot.constraints
    if constraints.keys or constraints.states_travel or plan.model.single_window:
        return True
    is_timed = any(waypoint.at_seconds is not None for waypoint in constraints.path)
    return is_timed or (bool(constraints.path) and not any(map(errands.sits, plan.moves)))


def _ending_along_the_path(unpaced: Sequence[Stage]) -> list[Stage]:
    """The stages, with the waypoints that no errand leads past given to the last walk, if it comes after them all."""
    result = list(unpaced)
    going = [n for n, stage in enumerate(result) if stage.kind in ("roams", "journey")]
    if going and result[going[-1]].kind == "roams":
        result[going[-1]] = replace(result[going[-1]], kind="journey", errand=Errand("along"))
    return result


async def _on_directed_track(plan: Plan, workers: Workers) -> Plan:
    """The plan on the request's own path, which is slowed on steps."""
    constraints = plan.shot.constraints
    setting = Setting(constraints.scene or ())
    if not constraints.path or constraints.keys:
        return replace(await directing.directed(plan, workers), setting=setting)

    line, _ = curve([place.position for place in constraints.places()])
    levels = await asyncio.to_thread(setting.levels, Track(line, np.zeros(len(line))))
    _check_walkable(line, levels)
    if plan.shot.untimed_m:
        added_m = pacing.stretched_distances(line, levels, 1, 1)[-1] - np.abs(np.diff(line)).sum()
        plan = replace(plan, shot=replace(plan.shot, untimed_m=plan.shot.untimed_m + added_m))
    plan = await directing.directed(plan, workers)
    assert plan.track and plan.given is not None
    rough = await workers.decode(plan.model, Features(plan.given, plan.shot.fps, plan.shot.frames))
    return await _on_track(plan, setting, plan.track, await _on_body(rough, plan), workers)


def _check_walkable(line: np.ndarray, levels: np.ndarray) -> None:
    """Refuse a path that meets a wall or a drop."""
    changes = np.diff(levels)
    for index in np.flatnonzero(np.abs(changes) > terrain.HIGHEST_STEP_M)[:1]:
        thing = f"{'a wall' if changes[index] > 0 else 'a drop'} of {abs(changes[index]):.2f} m"
        place = f"x = {line[index].imag:.2f}, z = {line[index].real:.2f}"
        raise InvalidInputError(f"meets {thing} at {place}; a step is at most {terrain.HIGHEST_STEP_M:g} m", "path")


async def _on_track(plan: Plan, setting: Setting, track: Track, rough: Motion, workers: Workers) -> Plan:
    """The plan in its setting, on a track that is slowed on steps. The denoiser is told of the level way."""
    constraints = plan.shot.constraints
    fixed = [frame for frame in map(constraints.frame_of, constraints.path) if frame is not None]
    levels = await asyncio.to_thread(setting.levels, track)
    real, level_way = pacing.slowed(track, levels, fixed, rough.fps, sk.size(rough.offsets))
    told = np.zeros((plan.rows, known.PARTS), dtype=bool)
    told[:, [sk.PATH, known.FACING, known.FLOOR]] = True
    given = await directing.features_of(level_way.applied_to(rough), plan, workers)
    return replace(plan, given=given, told=told, track=real, setting=setting)


async def _rough(plan: Plan, workers: Workers) -> Motion:
    return await _on_body(await rough_sample(plan, workers, _ROUGH_STEPS), plan)


async def _on_body(motion: Motion, plan: Plan) -> Motion:
    offsets = plan.shot.constraints.offsets
    return motion if offsets is None else await asyncio.to_thread(bodies.onto, motion, offsets)
