"""Plans a shot that has constraints, from rough samples with its own seed: its length, its keys and its path.

The model moves by steps and turns, and does not know where it is. So a rough sample's own track is bent to meet the
waypoints and keys, and is then given to the model as known, which makes the legs go with it.
"""

import asyncio
from dataclasses import replace

import numpy as np

from physdiff import limits
from physdiff.motion import bodies, known
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.track import Track
from physdiff_orchestrator.directing import approaching, paths, rhythm, steering, travel
from physdiff_orchestrator.directing.constraining import constrain
from physdiff_orchestrator.request.constraints import Constraints
from physdiff_orchestrator.sampling import bridges
from physdiff_orchestrator.sampling.batch import rough_sample
from physdiff_orchestrator.sampling.plan import Plan
from physdiff_orchestrator.workers.calls import Workers

_ROUGH_STEPS = 5  # enough for a true pace and rhythm
_RHYTHM_SETTLED = 0.4  # the share of the noise levels below which the denoiser keeps a motion's rhythm
_PACE_SAMPLE_S = 5.0  # long enough for several strides
_SLOWEST_M_S = 0.3  # a prompt that goes slower than this is not about going anywhere


async def directed(plan: Plan, workers: Workers) -> Plan:
    """The plan, with all that the denoiser must be given to come near the shot's constraints."""
    constraints = plan.shot.constraints
    plan = _on_targets_side(plan)
    if plan.shot.untimed_m:
        plan = await _at_own_pace(plan, workers)
    plan = await bridges.bridged(await with_keys_given(plan, workers), workers)
    if constraints.needs_steering:
        rough = await rough_sample(plan, workers, _ROUGH_STEPS)
        steered = await asyncio.to_thread(constrain, rough, constraints)
        plan = await _on_path_of(steered.motion, plan, workers)
        if constraints.path:
            plan = replace(plan, track=Track.of(steered.motion))
    if constraints.targets and constraints.leaves_the_way_open and not plan.model.single_window:
        return await _near_targets(plan, workers)
    if constraints.loop and len(plan.moves) == 1 and not plan.moves[0].example:
        return await _in_rhythm(plan, workers)
    if constraints.states_travel:
        return await _travelling(plan, workers)
    return plan


async def with_keys_given(plan: Plan, workers: Workers) -> Plan:
    """The plan, with the features of any keys that it has."""
    if not plan.shot.constraints.keys:
        return plan
    keyed = await asyncio.to_thread(constrain, _at_rest(plan), plan.shot.constraints)
    return replace(plan, given=await features_of(keyed.motion, plan, workers))


def _on_targets_side(plan: Plan) -> Plan:
    """The plan, with each move whose limbs' targets are all on one side to be done on that side."""
    moves, start = [], 0.0
    for move in plan.moves:
        own = [each for each in plan.shot.constraints.targets if start <= each.at_seconds <= start + move.seconds]
        sides = {target.part.partition("_")[0] for target in own if target.part != "gaze"}
        moves.append(replace(move, side=sides.pop()) if len(sides) == 1 else move)
        start += move.seconds
    return replace(plan, moves=tuple(moves))


async def _near_targets(plan: Plan, workers: Workers) -> Plan:
    """The plan, on a path that brings its targets within reach. If its moves go nowhere, it walks there first."""
    constraints = plan.shot.constraints

    async def approach(plan: Plan) -> tuple[Motion, list[approaching.Journey]]:
        rough = await asyncio.to_thread(constrain, await rough_sample(plan, workers, _ROUGH_STEPS), constraints)
        track, journeys = await asyncio.to_thread(approaching.approach, rough.motion, constraints)
        return track.applied_to(rough.motion), journeys

    motion, journeys = await approach(plan)
    if (walks := approaching.walks(journeys)) and approaching.WALK in plan.model.actions:
        plan = replace(plan, moves=bridges.inserted(plan.moves, walks))
        motion, journeys = await approach(plan)
    return replace(await _on_path_of(motion, plan, workers), track=Track.of(motion)) if journeys else plan


async def _in_rhythm(plan: Plan, workers: Workers) -> Plan:
    """A loop's plan, starting from a whole number of the periods of a sample that need not close, if that has any.

    From noise alone, a length that does not suit the stride leaves two rhythms at odds, and feet that slide.
    """
    constraints = plan.shot.constraints
    unlooped = _under(plan, replace(constraints, loop=False)).lasting(_PACE_SAMPLE_S)
    if constraints.states_travel:
        unlooped = await _travelling(unlooped, workers)
    rough = await rough_sample(unlooped, workers, _ROUGH_STEPS)
    cycle = await asyncio.to_thread(rhythm.filling, rough, plan.shot.frames)
    if cycle is None:
        return await _travelling(plan, workers) if constraints.states_travel else plan
    steadied = await asyncio.to_thread(constrain, cycle, replace(constraints, direction_degrees=None))
    return replace(await _on_path_of(steadied.motion, plan, workers), given_above=_RHYTHM_SETTLED)


def _under(plan: Plan, constraints: Constraints) -> Plan:
    return replace(plan, shot=replace(plan.shot, constraints=constraints))


async def _travelling(plan: Plan, workers: Workers) -> Plan:
    """The plan, on a path at the speed and in the direction that are asked for."""
    constraints = plan.shot.constraints
    rough = await rough_sample(plan, workers, _ROUGH_STEPS)
    if constraints.offsets is not None:
        rough = replace(await asyncio.to_thread(bodies.onto, rough, constraints.offsets), loop=rough.loop)
    return await _on_path_of(travel.planned(rough, constraints).applied_to(rough), plan, workers)


async def _on_path_of(motion: Motion, plan: Plan, workers: Workers) -> Plan:
    """The plan, with the motion's steps and turns given in every row."""
    told = np.zeros((plan.rows, known.PARTS), dtype=bool)
    told[:, [sk.PATH, known.FACING]] = True
    return replace(plan, given=await features_of(motion, plan, workers), told=told)


async def _at_own_pace(plan: Plan, workers: Workers) -> Plan:
    """The plan, as long as its path takes at the pace of its prompt."""
    constraints = plan.shot.constraints
    unconstrained = _under(plan, Constraints(constraints.fps))
    rough = await rough_sample(unconstrained.lasting(_PACE_SAMPLE_S), workers, _ROUGH_STEPS)
    pace = steering.length(Track.of(rough), rough.fps) / _PACE_SAMPLE_S
    if pace <= _SLOWEST_M_S:
        pace = limits.WALKING_M_S
    elif constraints.offsets is not None:
        pace *= bodies.stride(rough.offsets, constraints.offsets)
    pace = min(pace, paths.top_speed([place.position for place in constraints.places()]))
    knots = [paths.Knot(place.position, heading=place.heading) for place in constraints.untimed_places()]
    bends_m = await asyncio.to_thread(paths.bends_m, knots)
    plan = plan.lasting(plan.shot.seconds_to_go(plan.shot.untimed_m + bends_m, pace))
    plan.shot.check_length()
    return plan


def _at_rest(plan: Plan) -> Motion:
    """A motion of the shot's length, to fill the frames between its keys until there is a sample."""
    frames = plan.shot.frames
    rotations = np.broadcast_to(quat.IDENTITY, (frames, sk.JOINTS, 4))
    return Motion(np.tile(quat.Y, (frames, 1)), rotations, plan.shot.fps)


async def features_of(motion: Motion, plan: Plan, workers: Workers) -> np.ndarray:
    """The features of a motion that is on the shot's body."""
    on_models_body = await asyncio.to_thread(bodies.onto, motion, sk.OFFSETS)
    return await workers.encode(plan.model, on_models_body, plan.rows)
