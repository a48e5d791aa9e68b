"""The orchestrator's calls to the diffusion and physics services."""

from collections.abc import Callable, Sequence

import grpc
import numpy as np

from physdiff import wire
from physdiff.errors import CannotFollowError
from physdiff.serving import options
from physdiff.v1 import diffusion_pb2, diffusion_pb2_grpc, motion_pb2, physics_pb2, physics_pb2_grpc


def connect(diffusion: str, physics: str) -> tuple[grpc.aio.Channel, grpc.aio.Channel]:
    first, second = (grpc.aio.insecure_channel(target, options.for_channel(target)) for target in (diffusion, physics))
    return first, second


class Workers:
    """The workers as one incoming call sees them: its deadline applies to everything asked of them."""

    def __init__(
        self, channels: tuple[grpc.aio.Channel, grpc.aio.Channel], time_left: Callable[[], float | None]
    ) -> None:
        self._diffusion = diffusion_pb2_grpc.DiffusionServiceStub(channels[0])
        self._physics = physics_pb2_grpc.PhysicsServiceStub(channels[1])
        self._time_left = time_left

    async def describe(self) -> diffusion_pb2.Model:
        return (await self._diffusion.Describe(diffusion_pb2.DescribeRequest(), timeout=self._time_left())).model

    async def denoise(self, model: diffusion_pb2.Model, windows: Sequence[diffusion_pb2.Window]) -> list[np.ndarray]:
        request = diffusion_pb2.DenoiseRequest(model=model.name, windows=windows)
        response = await self._diffusion.Denoise(request, timeout=self._time_left())
        return [wire.from_bytes("features", each, model.columns) for each in response.features]

    async def decode(
        self, model: diffusion_pb2.Model, features: np.ndarray, fps: float, frames: int
    ) -> motion_pb2.Motion:
        request = diffusion_pb2.DecodeRequest(
            model=model.name, features=wire.to_bytes(features), fps=fps, frames=frames
        )
        return (await self._diffusion.Decode(request, timeout=self._time_left())).motion

    async def encode(self, model: diffusion_pb2.Model, motion: motion_pb2.Motion, estimate: np.ndarray) -> np.ndarray:
        request = diffusion_pb2.EncodeRequest(
            model=model.name, motion=motion, frames=len(estimate), estimate=wire.to_bytes(estimate)
        )
        response = await self._diffusion.Encode(request, timeout=self._time_left())
        return wire.from_bytes("features", response.features, model.columns)

    async def draft(self, motions: Sequence[motion_pb2.Motion]) -> list[motion_pb2.Motion | None]:
        """One rollout each, with generous help. None where the body could not follow."""
        return [None if each.failure else each.motion for each in await self._project(motions, draft=True)]

    async def project(self, motions: Sequence[motion_pb2.Motion]) -> list[motion_pb2.Motion]:
        projections = await self._project(motions, draft=False)
        for index, each in enumerate(projections):
            if each.failure:
                raise CannotFollowError(each.failure if len(motions) == 1 else f"requests[{index}]: {each.failure}")
        return [each.motion for each in projections]

    async def _project(self, motions: Sequence[motion_pb2.Motion], draft: bool) -> Sequence[physics_pb2.Projection]:
        request = physics_pb2.PhysicsServiceProjectRequest(motions=motions, draft=draft)
        return (await self._physics.Project(request, timeout=self._time_left())).projections
