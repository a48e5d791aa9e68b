"""The physics service's gRPC face."""

import asyncio
import hashlib
import math
import threading
from collections.abc import Sequence

import grpc
import numpy as np

from physdiff import formats, limits, wire
from physdiff.errors import ModelChangedError
from physdiff.motion import quaternion, skeleton
from physdiff.motion.clip import Motion
from physdiff.serving import metrics
from physdiff.serving.admission import Admission
from physdiff.serving.batcher import Batcher
from physdiff.serving.turns import Sliced
from physdiff.v1 import physics_pb2 as pb
from physdiff.v1 import physics_pb2_grpc
from physdiff.v1.motion_pb2 import Status
from physdiff_physics import backends
from physdiff_physics.backends import Backend
from physdiff_physics.policy import Policy
from physdiff_physics.projection import Job, LostError, following, make_jobs, make_results
from physdiff_physics.reference import Hold
from physdiff_physics.rollout import Rollout

_HOLD_TOLERANCES_M = (0.01, 1)  # a tighter one is under the policy's own error, and would only call up help


class Servicer(physics_pb2_grpc.PhysicsServiceServicer):
    def __init__(
        self,
        policy: Policy,
        threads: int,
        batch: int = limits.MAX_BATCH,
        gpu: Backend | None = None,
        fewest_on_gpu: int = 1,
        capacity_s: float = math.inf,
    ) -> None:
        """Batches of `fewest_on_gpu` motions or more go to `gpu`, and the others to `threads` of the CPU."""
        self._policy = policy
        self._name = _name(policy)
        self._threads = threads
        self._gpu = gpu
        self._gpu_in_use = threading.Lock()
        self._fewest_on_gpu = fewest_on_gpu
        self._admission = Admission(capacity_s)
        self.batcher = Batcher(self._following, batch)
        at_rest = Motion(np.zeros((3, 3)), np.tile(quaternion.IDENTITY, (3, skeleton.JOINTS, 1)))
        self.batcher.warm_up([Job(at_rest)])
        if gpu:  # one world's arrays have another layout, and so other kernels
            self.batcher.warm_up([Job(at_rest)] * max(2, fewest_on_gpu))

    async def Project(
        self, request: pb.PhysicsServiceProjectRequest, context: grpc.aio.ServicerContext
    ) -> pb.PhysicsServiceProjectResponse:
        if request.policy not in ("", self._name):
            raise ModelChangedError(f"policy: this service has {self._name}, not {request.policy[:100]!r}")
        with self._admission.admit(sum(map(wire.seconds_of, request.motions))):
            motions, holds = await asyncio.to_thread(_checked, request)
            with formats.blaming("motion"):  # one at the edge of the world may leave it
                jobs = await asyncio.to_thread(make_jobs, motions, request.draft, self._threads, holds)
                rollouts = await self.batcher(jobs)
                projections = await asyncio.to_thread(self._projections, jobs, rollouts)
        for projection in projections:
            metrics.PROJECTIONS.labels(_outcome(projection, request.draft)).inc()
        return pb.PhysicsServiceProjectResponse(projections=projections, policy=self._name)

    def _following(self, jobs: Sequence[Job]) -> Sliced[list[Rollout]]:
        """The GPU's engines are kept and used again, so a batch that comes during another's pause gets the CPU."""
        if not self._gpu or len(jobs) < self._fewest_on_gpu or self._gpu_in_use.locked():
            return (yield from following(self._policy, jobs, self._threads, backends.DEFAULT))
        with self._gpu_in_use:
            return (yield from following(self._policy, jobs, self._threads, self._gpu))

    def _projections(self, jobs: Sequence[Job], rollouts: Sequence[Rollout]) -> list[pb.Projection]:
        return [_to_proto(result) for result in make_results(jobs, rollouts, self._threads)]


def _to_proto(result: Motion | LostError) -> pb.Projection:
    if isinstance(result, LostError):
        return pb.Projection(failure=str(result), lost_at_seconds=result.at_seconds)
    return pb.Projection(motion=wire.motion_to_proto(result))


def _outcome(projection: pb.Projection, draft: bool) -> str:
    """Return the label under which a projection is counted."""
    if projection.failure:
        return "failed"
    if draft:
        return "draft"
    return Status.Name(projection.motion.report.status).removeprefix("STATUS_").lower()


def _name(policy: Policy) -> str:
    """Return a name that is the same for the same weights, whatever their file is called."""
    arrays: list[np.ndarray] = [policy.mean, policy.scale, *(array for layer in policy.layers for array in layer)]
    digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays))
    return f"policy-{digest.hexdigest()[:12]}"


def _checked(request: pb.PhysicsServiceProjectRequest) -> tuple[list[Motion], dict[int, list[Hold]]]:
    limits.within("motions: their number", len(request.motions), 1, limits.MAX_BATCH)
    motions = [
        wire.motion_from_proto(each, f"motions[{index}]", records=False) for index, each in enumerate(request.motions)
    ]
    # Rounding to whole frames may add a little to each motion of a batch that was within the limit.
    limits.check_length(
        "motions", sum(each.frames for each in motions), sum(each.seconds - 2 / each.fps for each in motions)
    )
    limits.within("holds: their number", len(request.holds), 0, limits.MAX_BATCH * (limits.MAX_KEYS + 1))
    holds: dict[int, list[Hold]] = {}
    for index, each in enumerate(request.holds):
        hold = Hold(*wire.range_from_proto(each.range), each.tolerance_m)
        limits.within(f"holds[{index}].motion", each.motion, 0, len(motions) - 1)
        limits.within(f"holds[{index}].range.start_seconds", hold.start_s, 0, limits.MAX_SECONDS + 1)
        limits.within(f"holds[{index}].range.end_seconds", hold.end_s, hold.start_s, limits.MAX_SECONDS + 1)
        limits.within(f"holds[{index}].tolerance_m", hold.tolerance_m, *_HOLD_TOLERANCES_M)
        holds.setdefault(each.motion, []).append(hold)
    return motions, holds
