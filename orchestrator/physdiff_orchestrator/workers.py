"""The orchestrator's calls to the diffusion and physics services."""

from collections.abc import Callable, Sequence

import numpy as np

from physdiff import limits, wire
from physdiff.errors import CannotFollowError, ModelChangedError
from physdiff.serving.credentials import Credentials
from physdiff.v1 import diffusion_pb2, diffusion_pb2_grpc, motion_pb2, physics_pb2, physics_pb2_grpc
from physdiff_orchestrator.replicas import Replicas


def connect(diffusion: str, physics: str, credentials: Credentials) -> tuple[Replicas, Replicas]:
    return (
        Replicas("diffusion", diffusion_pb2_grpc.DiffusionServiceStub, diffusion, credentials),
        Replicas("physics", physics_pb2_grpc.PhysicsServiceStub, physics, credentials),
    )


class Workers:
    """The workers as one incoming call sees them: with its deadline, and with one policy from first to last."""

    def __init__(self, replicas: tuple[Replicas, Replicas], time_left: Callable[[], float | None]) -> None:
        self.policy = ""  # the name of the one that made the first projection
        self._diffusion, self._physics = replicas
        self._time_left = time_left

    async def describe(self) -> diffusion_pb2.Model:
        return (await self._diffusion.call("Describe", diffusion_pb2.DescribeRequest(), self._time_left)).model

    async def denoise(self, model: diffusion_pb2.Model, windows: Sequence[diffusion_pb2.Window]) -> list[np.ndarray]:
        estimates = []
        for start in range(0, len(windows), limits.MAX_WINDOWS):
            request = diffusion_pb2.DenoiseRequest(
                model=model.name, windows=windows[start : start + limits.MAX_WINDOWS]
            )
            response = await self._diffusion.call("Denoise", request, self._time_left)
            estimates += [wire.from_bytes("features", each, model.columns) for each in response.features]
        return estimates

    async def decode(
        self, model: diffusion_pb2.Model, features: np.ndarray, fps: float, frames: int
    ) -> motion_pb2.Motion:
        request = diffusion_pb2.DecodeRequest(
            model=model.name, features=wire.to_bytes(features), fps=fps, frames=frames
        )
        return (await self._diffusion.call("Decode", request, self._time_left)).motion

    async def encode(
        self, model: diffusion_pb2.Model, motion: motion_pb2.Motion, rows: int, estimate: np.ndarray | None = None
    ) -> np.ndarray:
        request = diffusion_pb2.EncodeRequest(
            model=model.name, motion=motion, frames=rows, estimate=None if estimate is None else wire.to_bytes(estimate)
        )
        response = await self._diffusion.call("Encode", request, self._time_left)
        return wire.from_bytes("features", response.features, model.columns)

    async def draft(self, motions: Sequence[motion_pb2.Motion]) -> list[motion_pb2.Motion | None]:
        """One rollout each, with generous help. None where the body could not follow."""
        return [None if each.failure else each.motion for each in await self._project(motions, draft=True)]

    async def project(
        self, motions: Sequence[motion_pb2.Motion], holds: Sequence[physics_pb2.Hold] = ()
    ) -> list[motion_pb2.Motion]:
        projections = await self._project(motions, draft=False, holds=holds)
        for index, each in enumerate(projections):
            if each.failure:
                raise CannotFollowError(each.failure if len(motions) == 1 else f"requests[{index}]: {each.failure}")
        return [each.motion for each in projections]

    async def _project(
        self, motions: Sequence[motion_pb2.Motion], draft: bool, holds: Sequence[physics_pb2.Hold] = ()
    ) -> Sequence[physics_pb2.Projection]:
        request = physics_pb2.PhysicsServiceProjectRequest(
            motions=motions, draft=draft, policy=self.policy, holds=holds
        )
        response = await self._physics.call("Project", request, self._time_left)
        self.policy = self.policy or response.policy
        if response.policy != self.policy:  # two first projections were under way at once
            raise ModelChangedError("policy: changed during the call")
        return response.projections
