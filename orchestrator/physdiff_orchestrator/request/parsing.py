"""Checks generation requests, fills in their defaults, and gives them to the pipeline as shots."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import replace

from physdiff import __version__, limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion import loops
from physdiff.motion.report import Recipe, Scene, Segment
from physdiff.v1.orchestrator_pb2 import GenerateRequest
from physdiff_orchestrator.request import directions
from physdiff_orchestrator.request.constraints import Constraints
from physdiff_orchestrator.request.fields import blaming, inside
from physdiff_orchestrator.request.output import Output
from physdiff_orchestrator.request.presets import preset_of
from physdiff_orchestrator.request.shot import Shot, check_total_length, frames_in
from physdiff_orchestrator.sampling import schedules
from physdiff_orchestrator.workers.model import Model

_DEFAULT_FPS = 30.0
_DEFAULT_GUIDANCE = 2.5  # the paper's
_MAX_STEPS = 1000


def parse(requests: Sequence[GenerateRequest], model: Model) -> list[Shot]:
    with blaming("requests"):
        limits.within("their number", len(requests), 1, limits.MAX_BATCH)
    shots: list[Shot] = []
    for request in requests:
        shot = _shot(request, model)
        shots.append(shot)
        check_total_length(shots, shot.length_field)
        shot.check_length()
    if len({(shot.schedule, shot.recipe.steps, shot.recipe.eta) for shot in shots}) > 1:
        raise InvalidInputError("one batch must share its schedule, steps and eta", "requests")
    return shots


def _shot(request: GenerateRequest, model: Model) -> Shot:
    conditions = [request.prompt, request.action, request.segments, request.unconditional]
    if len([each for each in conditions if each]) > 1:
        raise InvalidInputError("give only one of prompt, action, segments and unconditional", "prompt")
    fps = _number(request, "fps", _DEFAULT_FPS, *limits.GENERATED_FPS)
    output = Output.parse(request)
    if model.single_window:
        directions.check_needs_no_known_frames(request)

    longest_s = model.max_rows / model.fps if model.single_window else math.inf
    states_length = bool(request.segments) or request.HasField("seconds")
    if states_length:
        segments = _timeline(request) if request.segments else _one_segment(request, request.seconds)
        frames = frames_in(sum(segment.seconds for segment in segments), fps)
        constraints = directions.parse(request, output.offsets, fps, frames)
    else:
        constraints = directions.parse(request, output.offsets, fps, None)
        segments = _one_segment(request, min(_default_seconds(constraints), longest_s))
    if model.single_window and (len(segments) > 1 or segments[0].seconds > longest_s):
        field = "segments" if request.segments else "seconds"
        raise InvalidInputError(f"this model makes one action at a time, of at most {longest_s:g} s", field)

    if constraints.loop and sum(segment.seconds for segment in segments) < loops.SHORTEST_S:
        field = "segments" if request.segments else "seconds"
        raise InvalidInputError(f"a loop lasts at least {loops.SHORTEST_S:g} s", field)

    recipe = _recipe(request, model, segments, output, constraints)
    shot = Shot(recipe, schedules.parse(recipe.schedule, recipe.steps), output, constraints)
    if not states_length:
        shot = replace(shot, untimed_m=constraints.untimed_m(), states_length=False)
    if shot.untimed_m:
        shot = shot.lasting(shot.seconds_to_go(shot.untimed_m, limits.WALKING_M_S))
    constraints.check_reachable(shot.frames)
    return shot


def _number(request: GenerateRequest, field: str, default: float, low: float, high: float) -> float:
    value = getattr(request, field) if request.HasField(field) else default
    limits.within(field, value, low, high)
    return value


def _recipe(
    request: GenerateRequest, model: Model, segments: tuple[Segment, ...], output: Output, constraints: Constraints
) -> Recipe:
    if request.seed < 0:
        raise InvalidInputError(f"must not be negative, not {request.seed}", "seed")
    preset = preset_of(request, model)
    steps = int(_number(request, "steps", preset.steps, 1, _MAX_STEPS))
    return Recipe(
        segments=segments,
        seed=request.seed if request.HasField("seed") else secrets.randbelow(2**31),
        schedule=request.schedule if request.HasField("schedule") else f"end:{min(preset.projections, steps)}",
        steps=steps,
        guidance=_number(request, "guidance", 1.0 if model.unguided else _DEFAULT_GUIDANCE, 0, limits.MAX_GUIDANCE),
        eta=_number(request, "eta", 0.0, 0, 1),
        model=model.name,
        version=__version__,
        fps=constraints.fps,
        insist=request.insist,
        offsets_m=() if output.offsets is None else tuple(output.offsets.ravel().tolist()),
        start=constraints.start,
        path=constraints.path,
        keys=tuple(key.record for key in constraints.keys),
        scene=None if constraints.scene is None else Scene(constraints.scene),
        loop=constraints.loop,
        speed_m_s=constraints.speed_m_s,
        direction_degrees=constraints.direction_degrees,
        targets=constraints.targets,
    )


def _timeline(request: GenerateRequest) -> tuple[Segment, ...]:
    if request.HasField("seconds"):
        raise InvalidInputError("leave it out with segments, which have their own lengths", "seconds")
    with blaming("segments"):
        limits.within("their number", len(request.segments), 1, limits.MAX_SEGMENTS)
    segments = tuple(wire.segment_from_proto(message) for message in request.segments)
    for n, segment in enumerate(segments):
        with inside("segments", n):
            _check_segment(segment)
    return segments


def _one_segment(request: GenerateRequest, seconds: float) -> tuple[Segment, ...]:
    segment = Segment(seconds, request.prompt, request.action, request.unconditional)
    _check_segment(segment)
    return (segment,)


def _check_segment(segment: Segment) -> None:
    if not (segment.prompt.strip() or segment.action or segment.unconditional):
        raise InvalidInputError("is empty; describe a motion, give an action, or ask for unconditional", "prompt")
    limits.check_text("prompt", segment.prompt)
    limits.check_text("action", segment.action)
    limits.within("seconds", segment.seconds, limits.SHORTEST_SECONDS, limits.MAX_SECONDS)


def _default_seconds(constraints: Constraints) -> float:
    """A shot lasts up to its last key or timed waypoint. One that only opens with a clip goes on from it."""
    end_s = constraints.end_seconds
    only_opens = False
    if len(constraints.keys) == 1 and not constraints.path:
        (key,) = constraints.keys
        only_opens = key.first == 0 and not key.record.lower_body
    if only_opens or end_s < limits.SHORTEST_SECONDS:
        end_s += limits.DEFAULT_SECONDS
    return max(end_s, constraints.targets_end_seconds)
