"""Checks a request to project a user's motion."""

from dataclasses import replace

from physdiff import formats, limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion import bodies
from physdiff.motion.clip import Motion
from physdiff.motion.report import TimeRange
from physdiff.v1.orchestrator_pb2 import ProjectRequest
from physdiff_orchestrator.request.output import Output
from physdiff_orchestrator.workers import messages
from physdiff_orchestrator.workers.calls import Keeping, Simulation


def parse(request: ProjectRequest) -> tuple[Simulation, Keeping, Output]:
    """What to simulate, how much of it is to be kept as it is, and what to reply with."""
    motion = messages.motion_from_proto(request.motion, records=False)
    output = Output.parse(request)
    output.check_writable(motion.frames, motion.seconds)
    keeping = _keeping(request, motion)
    # A cycle stays one, unless only a part of it is cleaned.
    loop = request.loop or (motion.loop and not keeping.range and not keeping.legs_only)

    if output.offsets is not None:
        with formats.blaming("motion"):
            motion = bodies.onto(motion, output.offsets)
    if request.HasField("scene"):
        motion = replace(motion, scene=wire.scene_from_proto(request.scene))
    if motion.loop != loop:
        motion = replace(motion, loop=loop)
    return Simulation(motion, finds_scene=not request.HasField("scene") and not motion.scene), keeping, output


def _keeping(request: ProjectRequest, motion: Motion) -> Keeping:
    if request.loop and request.legs_only:
        raise InvalidInputError("cannot be given with loop, which has to close the whole body's cycle", "legs_only")
    within_m = None
    if request.HasField("within_m"):
        within_m = request.within_m
        limits.within("within_m", within_m, *limits.WITHIN_M)
    return Keeping(within_m, _range(request, motion) if request.HasField("range") else None, request.legs_only)


def _range(request: ProjectRequest, motion: Motion) -> TimeRange:
    start, end = wire.range_from_proto(request.range)
    limits.within("range.start_seconds", start, 0, motion.seconds)
    limits.within("range.end_seconds", end, 0, motion.seconds + 0.5 / motion.fps)  # a length is shown rounded
    if round(end - start, 6) < limits.SHORTEST_SECONDS:
        reason = f"must end at least {limits.SHORTEST_SECONDS:g} s after it starts, not from {start:g} s to {end:g} s"
        raise InvalidInputError(reason, "range")
    return start, min(end, motion.seconds)
