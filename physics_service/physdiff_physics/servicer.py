"""The physics service's gRPC face."""

import asyncio
import contextlib
import hashlib
import math
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import grpc
import numpy as np

from physdiff import limits, wire
from physdiff.errors import InvalidInputError, ModelChangedError
from physdiff.motion import quaternion, skeleton
from physdiff.motion.clip import Motion
from physdiff.serving import metrics
from physdiff.serving.admission import Admission
from physdiff.serving.batcher import Batcher
from physdiff.serving.turns import Sliced, request_cost
from physdiff.v1 import physics_pb2 as pb
from physdiff.v1 import physics_pb2_grpc
from physdiff.v1.motion_pb2 import Status
from physdiff_physics import backends
from physdiff_physics.backends import Backend
from physdiff_physics.job import Job
from physdiff_physics.keeping import Keeping
from physdiff_physics.policy import Policy
from physdiff_physics.projection import first_tries, further_tries, is_final, make_jobs, make_results
from physdiff_physics.reference import Hold
from physdiff_physics.results import LostError
from physdiff_physics.rollout import Rollout

_HOLD_TOLERANCES_M = (0.01, 1)  # a tighter one is under the policy's own error, and would only call up help
_SEARCH_COST = 16  # of further tries, in first ones


class _Task(NamedTuple):
    job: Job
    tried: Rollout | None = None  # its first try, if it has had that


class Servicer(physics_pb2_grpc.PhysicsServiceServicer):
    def __init__(
        self,
        policy: Policy,
        threads: int,
        batch: int = limits.MAX_BATCH,
        gpu: Backend | None = None,
        fewest_on_gpu: int = 1,
        capacity_s: float = math.inf,
        cpu: Backend = backends.DEFAULT,
    ) -> None:
        """Batches of `fewest_on_gpu` motions or more go to `gpu`, and the others to `threads` of `cpu`."""
        self._policy = policy
        self._name = _name(policy)
        self._threads = threads
        self._cpu = cpu
        self._gpu = gpu
        self._gpu_in_use = threading.Lock()
        self._fewest_on_gpu = fewest_on_gpu
        self._admission = Admission(capacity_s)
        self.batcher = Batcher(self._computing, batch)
        at_rest = Motion(np.zeros((3, 3)), np.tile(quaternion.IDENTITY, (3, skeleton.JOINTS, 1)))
        self.batcher.warm_up([_Task(Job(at_rest))])
        if gpu:
            self.batcher.warm_up([_Task(Job(at_rest))] * fewest_on_gpu)

    async def Project(
        self, request: pb.PhysicsServiceProjectRequest, context: grpc.aio.ServicerContext
    ) -> pb.PhysicsServiceProjectResponse:
        if request.policy not in ("", self._name):
            raise ModelChangedError(f"policy: this service has {self._name}, not {request.policy[:100]!r}")
        seconds, frames = sum(map(wire.seconds_of, request.motions)), sum(map(wire.frames_of, request.motions))
        with self._admission.admit(seconds, frames):
            motions = await asyncio.to_thread(_motions, request)
            holds = await asyncio.to_thread(_holds, request)
            options = holds, _find_scenes(request), _keeping(request, motions), not request.skip_search
            with _blaming_motion():
                jobs = await asyncio.to_thread(make_jobs, motions, request.draft, self._threads, *options)
                rollouts = await self._rollouts(jobs)
                projections = await asyncio.to_thread(self._projections, jobs, rollouts)
        for projection in projections:
            metrics.PROJECTIONS.labels(_outcome(projection, request.draft)).inc()
        return pb.PhysicsServiceProjectResponse(projections=projections, policy=self._name)

    async def _rollouts(self, jobs: Sequence[Job]) -> list[Rollout]:
        """Further tries can take seconds, so they go in a heavier lane, where they hold up no other call's first."""
        rollouts = list(await self.batcher([_Task(job) for job in jobs]))
        unfinished = [n for n, job in enumerate(jobs) if not is_final(job, rollouts[n])]
        token = request_cost.set(_SEARCH_COST * max(request_cost.get(), sum(job.followed.seconds for job in jobs)))
        try:
            finished = await self.batcher([_Task(jobs[n], rollouts[n]) for n in unfinished])
        finally:
            request_cost.reset(token)
        for n, rollout in zip(unfinished, finished, strict=True):
            rollouts[n] = rollout
        return rollouts

    def _computing(self, tasks: Sequence[_Task]) -> Sliced[list[Rollout]]:
        """A lane's batch may hold the first tries of long calls, beside the further ones of short calls."""
        new = [task.job for task in tasks if task.tried is None]
        begun, tried = [task.job for task in tasks if task.tried], [task.tried for task in tasks if task.tried]
        firsts = iter((yield from self._first_tries(new)) if new else ())
        finals = iter((yield from further_tries(self._policy, begun, tried, self._threads, self._cpu)))
        return [next(finals if task.tried else firsts) for task in tasks]

    def _first_tries(self, jobs: Sequence[Job]) -> Sliced[list[Rollout]]:
        """The GPU's engines are kept and used again, so a batch that comes during another's pause gets the CPU."""
        if not self._gpu or len(jobs) < self._fewest_on_gpu or self._gpu_in_use.locked():
            return (yield from first_tries(self._policy, jobs, self._threads, self._cpu))
        with self._gpu_in_use:
            return (yield from first_tries(self._policy, jobs, self._threads, self._gpu))

    def _projections(self, jobs: Sequence[Job], rollouts: Sequence[Rollout]) -> list[pb.Projection]:
        return [_to_proto(result) for result in make_results(jobs, rollouts, self._threads)]


@contextlib.contextmanager
def _blaming_motion() -> Iterator[None]:
    """An error that names no field is about the motion, as when one at the edge of the world leaves it."""
    try:
        yield
    except InvalidInputError as error:
        raise (error if error.field else error.about("motion")) from None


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


def _motions(request: pb.PhysicsServiceProjectRequest) -> list[Motion]:
    limits.within("motions: their number", len(request.motions), 1, limits.MAX_BATCH)
    motions = [
        wire.motion_from_proto(each, f"motions[{index}]", records=False) for index, each in enumerate(request.motions)
    ]
    # Rounding to whole frames may add a little to each motion of a batch that was within the limit.
    limits.check_length(
        "motions", sum(each.frames for each in motions), sum(each.seconds - 2 / each.fps for each in motions)
    )
    return motions


def _holds(request: pb.PhysicsServiceProjectRequest) -> dict[int, list[Hold]]:
    limits.within("holds: their number", len(request.holds), 0, limits.MAX_BATCH * (limits.MAX_KEYS + 1))
    holds: dict[int, list[Hold]] = {}
    for index, each in enumerate(request.holds):
        hold = Hold(*wire.range_from_proto(each.range), each.tolerance_m)
        limits.within(f"holds[{index}].motion", each.motion, 0, len(request.motions) - 1)
        limits.within(f"holds[{index}].range.start_seconds", hold.start_s, 0, limits.MAX_SECONDS + 1)
        limits.within(f"holds[{index}].range.end_seconds", hold.end_s, hold.start_s, limits.MAX_SECONDS + 1)
        limits.within(f"holds[{index}].tolerance_m", hold.tolerance_m, *_HOLD_TOLERANCES_M)
        holds.setdefault(each.motion, []).append(hold)
    return holds


def _find_scenes(request: pb.PhysicsServiceProjectRequest) -> set[int]:
    limits.within("find_scenes: their number", len(request.find_scenes), 0, limits.MAX_BATCH)
    for index, motion in enumerate(request.find_scenes):
        limits.within(f"find_scenes[{index}]", motion, 0, len(request.motions) - 1)
    return set(request.find_scenes)


def _keeping(request: pb.PhysicsServiceProjectRequest, motions: Sequence[Motion]) -> Keeping:
    """Return what is to be kept of each motion. Its job checks the range against its length."""
    if request.legs_only and any(motion.loop for motion in motions):
        raise InvalidInputError("cannot be given with a loop, which has to close the whole body's cycle", "legs_only")
    within_m = math.inf
    if request.HasField("within_m"):
        within_m = request.within_m
        limits.within("within_m", within_m, *limits.WITHIN_M)
    between = wire.range_from_proto(request.range) if request.HasField("range") else None
    return Keeping(within_m, between, request.legs_only)
