"""Prepares a shot's take, from rough samples with its own seed: its pace, any bridges, and a natural way to get there.

The model moves by steps and turns, and knows nothing of places. So a rough sample's own track is bent to meet the
waypoints and keys, and is then given to the model as known, which makes the legs go with it.
"""

import asyncio
from dataclasses import replace

import numpy as np

from physdiff import wire
from physdiff.motion import bodies
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.track import Track
from physdiff.v1 import diffusion_pb2
from physdiff_orchestrator import bridges, staging, steering
from physdiff_orchestrator.direction import Direction
from physdiff_orchestrator.generation import Generation
from physdiff_orchestrator.requests import Shot, check_lengths
from physdiff_orchestrator.take import Take
from physdiff_orchestrator.workers import Workers

_STEPS = 12
_GLANCE_STEPS = 3  # enough to tell standing from lying
_TRIAL_S = 5.0
_SLOWEST_M_S = 0.3  # a prompt that goes slower than this is not about going anywhere


async def prepare(shot: Shot, model: diffusion_pb2.Model, workers: Workers) -> Take:
    async def rough(take: Take, steps: int = _STEPS) -> Motion:
        (message,) = await Generation([take], model, workers).run(steps)
        return await asyncio.to_thread(wire.motion_from_proto, message)

    async def staged(motion: Motion) -> Motion:
        return await asyncio.to_thread(lambda: bodies.onto(staging.stage(motion, shot.direction).motion, sk.OFFSETS))

    async def features(motion: Motion) -> np.ndarray:
        return await workers.encode(model, wire.motion_to_proto(await staged(motion)), shot.rows(model))

    if shot.distance_m:
        trial = await rough(Take(replace(shot, direction=Direction()).lasting(_TRIAL_S), model))
        pace = steering.length(Track.of(trial), trial.fps) / _TRIAL_S
        if pace > _SLOWEST_M_S:
            if shot.direction.offsets is not None:
                pace *= bodies.stride(trial.offsets, shot.direction.offsets)
            shot = shot.at_pace(min(pace, steering.top_speed([at for _, at, _ in shot.direction.fixes(shot.fps)])))
            check_lengths([shot])

    given = None
    if shot.direction.keys:
        at_rest = np.broadcast_to(quat.IDENTITY, (shot.frames, sk.JOINTS, 4))
        given = await features(Motion(np.tile(quat.Y, (shot.frames, 1)), at_rest, shot.fps))
    take = Take(shot, model, given)
    if (joins := take.joins()) and {bridges.UP, bridges.DOWN} <= set(model.actions):
        glance = await rough(take, _GLANCE_STEPS)
        glance = await staged(glance) if shot.direction.keys else glance
        take = Take(shot, model, given, await asyncio.to_thread(list, bridges.needed(glance, joins)))
    if shot.direction.steered:
        take = Take(shot, model, await features(await rough(take)), take.bridged, with_path=True)
    return take
