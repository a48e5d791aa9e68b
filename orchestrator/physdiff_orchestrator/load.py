"""What a generation weighs against the orchestrator's capacity: seconds of motion, at the default settings."""

from collections.abc import Sequence

from physdiff import limits, wire
from physdiff.v1.orchestrator_pb2 import GenerateRequest
from physdiff_orchestrator.requests import Shot, asked_seconds

_STEPS_PER_PROJECTION = 10  # roughly, in time taken
_USUAL_WORK = 50 + 4 * _STEPS_PER_PROJECTION


def guessed(asked: Sequence[GenerateRequest]) -> float:
    """Before the requests are checked, which takes a call to a worker."""
    return sum(
        max(
            asked_seconds(each) or limits.DEFAULT_SECONDS,
            sum(wire.seconds_of(key.motion) for key in each.keys[: limits.MAX_KEYS] if not key.pose),
        )
        for each in asked[: limits.MAX_BATCH]
    )


def weighed(shots: Sequence[Shot]) -> float:
    """Fewer steps weigh no less, because they take as much memory."""
    schedule = shots[0].schedule
    work = shots[0].recipe.steps + _STEPS_PER_PROJECTION * (len(schedule.steps) + schedule.post)
    return sum(shot.seconds for shot in shots) * max(1, work / _USUAL_WORK)
