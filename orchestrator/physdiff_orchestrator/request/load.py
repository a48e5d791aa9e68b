"""A generation's load on the orchestrator, in seconds of motion at the paper's settings."""

from collections.abc import Sequence

from physdiff import limits, wire
from physdiff.v1.orchestrator_pb2 import GenerateRequest
from physdiff_orchestrator.request.presets import PAPER
from physdiff_orchestrator.request.shot import Shot

_STEPS_PER_PROJECTION = 10  # roughly, in time taken


def of_requests(requests: Sequence[GenerateRequest]) -> float:
    """An estimate from requests that have not been checked, since checking them takes a call to a worker."""
    load = 0.0
    for request in requests[: limits.MAX_BATCH]:
        stated = request.seconds or sum(each.seconds for each in request.segments[: limits.MAX_SEGMENTS])
        clips = sum(wire.seconds_of(key.motion) for key in request.keys[: limits.MAX_KEYS] if not key.pose)
        last_target = max((target.at_seconds for target in request.targets[: limits.MAX_TARGETS]), default=0)
        load += max(stated or max(limits.DEFAULT_SECONDS, last_target), clips)
    return load


def of_shots(shots: Sequence[Shot]) -> float:
    """The load of checked shots. Fewer steps than the paper's are no lighter, because they take as much memory."""
    schedule = shots[0].schedule
    work = _work(shots[0].recipe.steps, len(schedule.steps) + schedule.post)
    return sum(shot.seconds for shot in shots) * max(1, work / _work(*PAPER))


def _work(steps: int, projections: int) -> int:
    return steps + _STEPS_PER_PROJECTION * projections
