"""Pairs of an engine and a device for the controller."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from physdiff.motion.report import Box
from physdiff_physics import scene
from physdiff_physics.body import Body
from physdiff_physics.compute.cpu import CpuCompute
from physdiff_physics.compute.interface import Compute
from physdiff_physics.engines.interface import Engine
from physdiff_physics.engines.mujoco import MujocoEngine

Scenes = Sequence[Sequence[Box]]


class Backend(NamedTuple):
    """What a tracker runs on. The engine's arrays must be in memory that `compute` can share."""

    make_engine: Callable[[Sequence[Body], Scenes], Engine]  # world i starts in scenes[i], counting round
    compute: Compute
    concurrent: bool  # whether several of its engines can be in use at once
    retries_on: "Backend | None" = None  # where a body that slips goes on, alone and on the host; by default here


def mujoco(threads: int = 1) -> Backend:
    """Return MuJoCo and the controller on the CPU, with each step shared among `threads`."""

    def make_engine(bodies: Sequence[Body], scenes: Scenes) -> Engine:
        return MujocoEngine(bodies, scene.slots_for(scenes), threads)

    return Backend(make_engine, CpuCompute(threads), concurrent=True)


def warp(device: str = "cuda", capacity: int | None = None) -> Backend:
    """Return MuJoCo Warp and the controller on one device.

    Capturing a step is slow, so engines are kept: one of `capacity` worlds, or else one for each power of two.
    """
    from physdiff_physics.compute.cuda import CudaCompute
    from physdiff_physics.engines.warp import WarpEngine

    engine_with_room = cache(partial(WarpEngine, device=device))

    def make_engine(bodies: Sequence[Body], scenes: Scenes) -> Engine:
        next_power_of_two = 2 ** (len(bodies) - 1).bit_length()
        return engine_with_room(capacity or next_power_of_two, scene.slots_for(scenes)).load(bodies)

    return Backend(
        make_engine, CudaCompute() if device == "cuda" else CpuCompute(), concurrent=False, retries_on=DEFAULT
    )


def physx(on_gpu: bool = False) -> Backend:
    """Return PhysX, with the controller on the CPU. Its worlds cannot change scene, so it is not for training."""
    from physdiff_physics.engines.physx.engine import PhysxEngine

    if on_gpu:
        return Backend(partial(PhysxEngine, on_gpu=True), CpuCompute(), concurrent=False, retries_on=physx())
    return Backend(PhysxEngine, CpuCompute(), concurrent=True)


DEFAULT = mujoco()
