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
from physdiff.motion.sitting import sittings
from physdiff.motion.track import Track, curve
from physdiff_orchestrator.directing import blending
from physdiff_orchestrator.directing import planning as directing
from physdiff_orchestrator.directing.constraining import Constrained, constrain
from physdiff_orchestrator.request.constraints import Constraints
from physdiff_orchestrator.sampling import bridges
from physdiff_orchestrator.sampling.batch import rough_sample
from physdiff_orchestrator.sampling.plan import Plan
from physdiff_orchestrator.scenes import balancing, errands, pacing, stages, terrain
from physdiff_orchestrator.scenes.errands import Errand
from physdiff_orchestrator.scenes.itinerary import Itinerary
from physdiff_orchestrator.scenes.setting import Setting, height_of_ground, levelled
from physdiff_orchestrator.scenes.stages import Stage
from physdiff_orchestrator.workers.calls import Features, Workers
from physdiff_orchestrator.workers.messages import Clause

_ROUGH_STEPS = 3  # enough to tell walking from standing and sitting
_SETTING_OFF_S, _STAIR_S = 2.2, 0.6  # a flight that is built has as many steps as these leave time for
_MOST_BUILT_STEPS = 24
_WAYPOINT_SLACK_M = 0.1


def concerns(plan: Plan) -> bool:
    """Whether the shot was given boxes, or takes stairs that have to be built for it."""
    return bool(plan.shot.constraints.scene) or any(_errands(plan, move) for move in plan.moves)


async def planned(plan: Plan, workers: Workers) -> Plan:
    """The plan, with its setting and all that the denoiser must be given."""
    constraints = plan.shot.constraints
    setting = Setting(constraints.scene or (), keys=constraints.keys)
    if constraints.keys:
        if constraints.keys[0].first == 0:
            setting = replace(setting, first_level=float(height_of_ground(constraints.keys[0].motion.cut(0, 2))[0]))
        keys = await asyncio.to_thread(tuple, map(levelled, constraints.keys))
        plan = replace(plan, shot=replace(plan.shot, constraints=replace(constraints, keys=keys)))
    if _is_directed(plan):
        moves = tuple(stages.on_the_level(move) if _errands(plan, move) else move for move in plan.moves)
        return await _on_directed_track(replace(plan, moves=moves), setting, workers)
    return await _on_itinerary(plan, setting, workers)


def in_scene(level: Constrained, draft: Motion, plan: Plan) -> Constrained:
    """A motion on a level floor, put on its boxes. A sitter that was given no scene gets a seat."""
    constraints, setting = level.constraints, plan.setting
    seated = [] if constraints.loop or constraints.scene == () else sittings(level.motion)
    if seated and plan.shot.is_simulated:
        free = blending.unkeyed(level.motion, constraints.keys)
        balanced = balancing.balanced(level.motion, seated, free)
        if not setting and _leaves_a_waypoint(level, balanced):
            return replace(level, constraints=replace(constraints, scene=()))
        level = replace(level, motion=balanced)
    if seated and constraints.scene is None and (setting or plan.shot.is_simulated):
        setting = (setting or Setting(())).with_seats(level.motion, seated)
    return setting.fitted(level, draft, seated) if setting and setting.boxes else level


def _leaves_a_waypoint(level: Constrained, balanced: Motion) -> bool:
    """Whether a seat would keep the body from a timed waypoint, as when it must stand and then sit in one place."""
    frames = [frame for frame in map(level.constraints.frame_of, level.constraints.path) if frame is not None]
    moved_m = np.abs(Track.of(balanced).positions - Track.of(level.motion).positions)
    return bool(frames) and bool((moved_m.take(frames, mode="clip") > _WAYPOINT_SLACK_M).any())


async def _on_itinerary(asked: Plan, setting: Setting, workers: Workers) -> Plan:
    """The plan on the track that its errands need. A first look at it says how long each takes."""
    shot, constraints = asked.shot, asked.shot.constraints
    kept, free = stages.split(asked.moves, sum(key.length for key in constraints.keys) / shot.fps)
    tasks = [_errands(asked, move) for move in free]
    moves = tuple(stages.on_the_level(move) if own else move for move, own in zip(free, tasks, strict=True))
    kept = tuple(stages.on_the_level(move) if _errands(asked, move) else move for move in kept)
    plan = await directing.with_keys_given(replace(asked, moves=kept + moves), workers)

    rough = await _rough(plan, workers)
    unpaced = stages.of(kept, moves, tasks, shot.recipe.segments, rough)
    if constraints.path:
        unpaced = _ending_along_the_path(unpaced)
    needs = (await asyncio.to_thread(Itinerary, unpaced, rough, constraints, setting, is_timed=False)).needs
    usual_s = sum(need.usual for need in needs)
    if not shot.states_length and usual_s > shot.seconds:
        longer = asked.lasting(math.ceil(10 * usual_s) / 10)
        longer.shot.check_length()
        return await _on_itinerary(replace(longer, shot=replace(longer.shot, states_length=True)), setting, workers)

    paced = stages.timed(unpaced, needs, "segments" if len(shot.recipe.segments) > 1 else "seconds")
    plan = replace(plan, moves=tuple(move for stage in paced for move in stage.moves if move.seconds))
    if not _are_alike(plan.moves, kept + moves):
        rough = await _rough(plan, workers)
    plan = await bridges.bridged(plan, workers, rough)
    if plan.bridged_ranges:
        rough = await _rough(plan, workers)
    itinerary = await asyncio.to_thread(Itinerary, paced, rough, constraints, setting)
    return await _on_track(plan, itinerary.setting, itinerary.track, rough, workers)


def _are_alike(first: Sequence[Clause], second: Sequence[Clause]) -> bool:
    """Whether they are the same moves, to the millisecond."""
    first, second = ([replace(move, seconds=round(move.seconds, 3)) for move in moves] for moves in (first, second))
    return first == second


def _errands(plan: Plan, move: Clause) -> list[Errand]:
    """A move's errands. With no scene they are only those on stairs, each with its number of steps."""
    constraints = plan.shot.constraints
    if constraints.scene:
        return errands.of(move)
    if constraints.scene is not None or constraints.loop or constraints.path or constraints.keys or _is_directed(plan):
        return []
    climbs = [errand for errand in errands.of(move) if errand.stairs and errand.kind in ("up", "down")]
    if not climbs:
        return []
    seconds = (move.seconds - (len(climbs) - 1) * pacing.seconds_to_turn(math.pi)) / len(climbs)
    fitting = min(int((seconds - _SETTING_OFF_S) / _STAIR_S), _MOST_BUILT_STEPS)
    return [errand._replace(steps=errand.steps or fitting) for errand in climbs if errand.steps or fitting > 0]


def _is_directed(plan: Plan) -> bool:
    """Whether the request itself says where the body goes. An untimed path only leads a sitter to the seat."""
    constraints = plan.shot.constraints
    if constraints.states_travel or constraints.targets or plan.model.single_window:
        return True
    if constraints.keys:
        key, *others = constraints.keys
        only_opens = key.first == 0 and key.frames.stop < plan.shot.frames - 2 and not key.record.lower_body
        return bool(others or constraints.path or constraints.start or not only_opens or key.record.pose)
    is_timed = any(waypoint.at_seconds is not None for waypoint in constraints.path)
    return is_timed or (bool(constraints.path) and not any(map(errands.sits, plan.moves)))


def _ending_along_the_path(unpaced: Sequence[Stage]) -> list[Stage]:
    """The stages, with the waypoints that no errand leads past given to the last walk, if it comes after them all."""
    result = list(unpaced)
    going = [n for n, stage in enumerate(result) if stage.kind in ("roams", "journey")]
    if going and result[going[-1]].kind == "roams":
        result[going[-1]] = replace(result[going[-1]], kind="journey", errand=Errand("along"))
    return result


async def _on_directed_track(plan: Plan, setting: Setting, workers: Workers) -> Plan:
    """The plan on the request's own path, which is slowed on steps."""
    constraints = plan.shot.constraints
    if not constraints.path or constraints.keys:
        return replace(await directing.directed(plan, workers), setting=setting)

    line, _ = curve([place.position for place in constraints.places()])
    levels = await asyncio.to_thread(setting.levels, line)
    _check_walkable(line, levels)
    if plan.shot.untimed_m:
        added_m = pacing.stretched_distances(line, levels, 1, 1)[-1] - np.abs(np.diff(line)).sum()
        plan = replace(plan, shot=replace(plan.shot, untimed_m=plan.shot.untimed_m + added_m))
    plan = await directing.directed(plan, workers)
    assert plan.track and plan.given is not None
    rough = await workers.decode(plan.model, Features(plan.given, plan.shot.fps, plan.shot.frames))
    if constraints.offsets is not None:
        rough = await asyncio.to_thread(bodies.onto, rough, constraints.offsets)
    return await _on_track(plan, setting, plan.track, rough, workers)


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
    levels = await asyncio.to_thread(setting.levels, track.positions)
    for key in constraints.keys:  # its steps are its own
        levels[key.frames] = levels[key.last]
    real, level_way = pacing.slowed(track, levels, fixed, rough.fps, sk.size(rough.offsets))
    told = np.zeros((plan.rows, known.PARTS), dtype=bool)
    told[:, [sk.PATH, known.FACING, known.FLOOR]] = True
    given = await directing.features_of(level_way.applied_to(rough), plan, workers)
    return replace(plan, given=given, told=told, track=real, setting=setting)


async def _rough(plan: Plan, workers: Workers) -> Motion:
    """A sample on the shot's body, with the frames of any clip that it opens with."""
    constraints, sample = plan.shot.constraints, await rough_sample(plan, workers, _ROUGH_STEPS)
    unsteered = Constraints(constraints.fps, constraints.offsets, keys=constraints.keys)
    return (await asyncio.to_thread(constrain, sample, unsteered)).motion
