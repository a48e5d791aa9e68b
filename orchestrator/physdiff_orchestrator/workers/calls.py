"""The calls to the diffusion and physics services. They take and give arrays and motions, not messages."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from physdiff import limits, wire
from physdiff.errors import ModelChangedError
from physdiff.motion.clip import Motion
from physdiff.motion.report import Recipe, TimeRange
from physdiff.serving.credentials import Credentials
from physdiff.v1 import diffusion_pb2, diffusion_pb2_grpc, motion_pb2, physics_pb2, physics_pb2_grpc
from physdiff_orchestrator.workers import messages
from physdiff_orchestrator.workers.messages import Clause, NoisyWindow
from physdiff_orchestrator.workers.model import Model
from physdiff_orchestrator.workers.replicas import Replicas
from physdiff_orchestrator.workers.together import together

_Request = physics_pb2.PhysicsServiceProjectRequest
_MOVE_SEEDS = 2**62  # so that counting on from one stays within the wire's integers


class Features(NamedTuple):
    """Clean features, with the rate and the length of the motion that they stand for."""

    x: np.ndarray  # (rows, columns)
    fps: float
    frames: int
    finds_scene: bool = False  # whether physics is to find the boxes that the motion rests on


class Hold(NamedTuple):
    """A stretch that physics is to follow more closely than usual, with more help if need be."""

    seconds: TimeRange
    tolerance_m: float


class Simulation(NamedTuple):
    """A motion for physics to follow."""

    motion: Motion
    holds: Sequence[Hold] = ()
    finds_scene: bool = False  # or else it is simulated on the motion's own


class Keeping(NamedTuple):
    """How much of a user's performance physics is to leave alone."""

    within_m: float | None = None  # of the input, for every joint
    range: TimeRange | None = None  # the only stretch to clean
    legs_only: bool = False


class Lost(NamedTuple):
    """The outcome of a motion that the body could not follow."""

    at_seconds: float
    reason: str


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
        response = await self._diffusion.call("Describe", diffusion_pb2.DescribeRequest(), self._time_left)
        return response.model

    async def interpret(self, model: Model, recipe: Recipe) -> tuple[Clause, ...]:
        """The moves that a recipe's segments ask for, in order. One that the model does not know is refused."""
        seed, segments = recipe.seed % _MOVE_SEEDS, map(wire.segment_to_proto, recipe.segments)
        request = diffusion_pb2.InterpretRequest(model=model.name, segments=segments, seed=seed, insist=recipe.insist)
        response = await self._diffusion.call("Interpret", request, self._time_left)
        return messages.clauses_from_proto(response, recipe.segments, seed)

    async def denoise(self, model: Model, windows: Sequence[NoisyWindow]) -> list[np.ndarray]:
        """The estimate of each window's clean features."""
        estimates = []
        for start in range(0, len(windows), limits.MAX_WINDOWS):
            share = windows[start : start + limits.MAX_WINDOWS]
            request = diffusion_pb2.DenoiseRequest(model=model.name, windows=map(messages.window_to_proto, share))
            response = await self._diffusion.call("Denoise", request, self._time_left)
            estimates += [wire.from_bytes("features", each, model.columns) for each in response.features]
        return estimates

    async def decode(self, model: Model, features: Features) -> Motion:
        """The motion on the model's own body."""
        return await asyncio.to_thread(messages.motion_from_proto, await self._decode(model, features))

    async def encode(self, model: Model, motion: Motion, rows: int) -> np.ndarray:
        return await self._encode(model, await asyncio.to_thread(messages.motion_to_proto, motion), rows)

    async def draft_features(self, model: Model, estimates: Sequence[Features]) -> list[np.ndarray | None]:
        """Each estimate decoded, drafted and encoded again. None where the body could not follow.

        This runs inside the sampling loop, so the motions pass from one worker to the other without being read.
        """

        async def encoded(draft: physics_pb2.Projection, estimate: Features) -> np.ndarray | None:
            if draft.failure:
                return None
            return await self._encode(model, draft.motion, len(estimate.x), wire.to_bytes(estimate.x))

        motions = await together(self._decode(model, each) for each in estimates)
        drafts = await self._project(_Request(motions=motions, draft=True, find_scenes=_finding(estimates)))
        return await together(map(encoded, drafts, estimates))

    async def draft(self, simulations: Sequence[Simulation]) -> list[Simulation]:
        """Each with its motion after one rollout with generous help, or as it was if the body could not follow."""
        inputs = await asyncio.to_thread(_to_protos, simulations)
        drafts = await self._project(_Request(motions=inputs, draft=True, find_scenes=_finding(simulations)))
        outcomes = await asyncio.to_thread(_outcomes, drafts)
        return [
            simulation if isinstance(outcome, Lost) else simulation._replace(motion=outcome)
            for simulation, outcome in zip(simulations, outcomes, strict=True)
        ]

    async def project(self, simulations: Sequence[Simulation], keeping: Keeping | None = None) -> list[Motion | Lost]:
        """Each motion simulated with the least help that follows it."""
        request = _Request(motions=await asyncio.to_thread(_to_protos, simulations), find_scenes=_finding(simulations))
        for index, simulation in enumerate(simulations):
            for hold in simulation.holds:
                request.holds.add(motion=index, range=wire.range_to_proto(hold.seconds), tolerance_m=hold.tolerance_m)
        if keeping:
            stretch = wire.range_to_proto(keeping.range) if keeping.range else None
            request.MergeFrom(_Request(within_m=keeping.within_m, range=stretch, legs_only=keeping.legs_only))
        return await asyncio.to_thread(_outcomes, await self._project(request))

    async def _decode(self, model: Model, features: Features) -> motion_pb2.Motion:
        request = diffusion_pb2.DecodeRequest(
            model=model.name, features=wire.to_bytes(features.x), fps=features.fps, frames=features.frames
        )
        response = await self._diffusion.call("Decode", request, self._time_left)
        return response.motion

    async def _encode(self, model: Model, motion: motion_pb2.Motion, rows: int, estimate: bytes = b"") -> np.ndarray:
        request = diffusion_pb2.EncodeRequest(model=model.name, motion=motion, frames=rows, estimate=estimate)
        response = await self._diffusion.call("Encode", request, self._time_left)
        return wire.from_bytes("features", response.features, model.columns)

    async def _project(self, request: _Request) -> Sequence[physics_pb2.Projection]:
        request.policy = self.policy
        response = await self._physics.call("Project", request, self._time_left)
        self.policy = self.policy or response.policy
        if response.policy != self.policy:  # two first projections were under way at once
            raise ModelChangedError("policy: changed during the call")
        return response.projections


def _finding(motions: Sequence[Simulation | Features]) -> list[int]:
    """The indices of those whose scenes are to be found."""
    return [index for index, each in enumerate(motions) if each.finds_scene]


def _to_protos(simulations: Sequence[Simulation]) -> list[motion_pb2.Motion]:
    return [messages.motion_to_proto(each.motion) for each in simulations]


def _outcomes(projections: Sequence[physics_pb2.Projection]) -> list[Motion | Lost]:
    return [
        Lost(each.lost_at_seconds, each.failure) if each.failure else messages.motion_from_proto(each.motion)
        for each in projections
    ]
