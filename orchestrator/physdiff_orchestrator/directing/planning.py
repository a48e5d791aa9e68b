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
from physdiff_orchestrator.workers.messages import Clause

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
    if constraints.loop or constraints.states_travel:
        return await _steady(plan, workers)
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


async def _steady(plan: Plan, workers: Workers) -> Plan:
    """The plan of a loop, or of a shot with a speed or a direction."""
    constraints = plan.shot.constraints
    finds_rhythm = constraints.loop and len(plan.moves) == 1 and not plan.moves[0].example
    sampled = _under(plan, replace(constraints, loop=False)).lasting(_PACE_SAMPLE_S) if finds_rhythm else plan
    if constraints.states_travel:
        rough = await _rough_on_body(sampled, workers)
        gait = travel.gait_to_borrow(rough, [move.seconds for move in sampled.moves], constraints)
        if gait in plan.model.actions and {move.action for move in plan.moves} != {gait}:
            return await _on_legs_of(gait, plan, workers)
        sampled = await _travelling(rough, sampled, workers)
    if not finds_rhythm:
        return sampled

    # From noise alone, a length that does not suit the stride leaves two rhythms at odds, and feet that slide.
    cycle = await asyncio.to_thread(rhythm.filling, await _rough_on_body(sampled, workers), plan.shot.frames)
    if cycle:
        steadied = await asyncio.to_thread(travel.steadied, cycle, replace(constraints, direction_degrees=None))
        return replace(await _on_path_of(steadied, plan, workers), given_above=_RHYTHM_SETTLED)
    if constraints.states_travel:
        return await _travelling(await _rough_on_body(plan, workers), plan, workers)
    return plan


async def _travelling(rough: Motion, plan: Plan, workers: Workers) -> Plan:
    track = travel.planned(rough, plan.moves, plan.shot.constraints)
    return await _on_path_of(track.applied_to(rough), plan, workers)


async def _on_legs_of(gait: str, plan: Plan, workers: Workers) -> Plan:
    """The plan with all but the upper body given, from a sample of a gait."""
    legs = await _steady(replace(plan, moves=(Clause(plan.shot.seconds, action=gait),)), workers)
    told = np.tile(known.COARSE != sk.UPPER, (plan.rows, 1))
    return replace(plan, given=await features_of(await _rough_on_body(legs, workers), plan, workers), told=told)


async def _rough_on_body(plan: Plan, workers: Workers) -> Motion:
    rough, offsets = await rough_sample(plan, workers, _ROUGH_STEPS), plan.shot.constraints.offsets
    return rough if offsets is None else await asyncio.to_thread(bodies.onto, rough, offsets)


def _under(plan: Plan, constraints: Constraints) -> Plan:
    return replace(plan, shot=replace(plan.shot, constraints=constraints))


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
