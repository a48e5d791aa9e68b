"""Checks generation requests, and fills in their defaults."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from physdiff import formats, limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion.report import Recipe, Segment
from physdiff.v1.diffusion_pb2 import Model
from physdiff.v1.orchestrator_pb2 import GenerateRequest
from physdiff_orchestrator import schedules

_SHORTEST_S = 0.1
_MAX_STEPS = 1000
_PRESETS = {"quality": (50, 4), "fast": (12, 2)}  # steps, and how many of the last are projected


@dataclass(frozen=True)
class Shot:
    """One motion to generate."""

    recipe: Recipe
    schedule: schedules.Schedule
    fps: float
    file_format: str
    insist: bool

    @property
    def seconds(self) -> float:
        return sum(segment.seconds for segment in self.recipe.segments)

    @property
    def frames(self) -> int:
        return max(2, round(self.seconds * self.fps))

    def rows(self, model: Model) -> int:
        """Of features: enough to reach the last frame, which a model of one window may miss by less than a row."""
        rows = math.ceil((self.frames - 1) / self.fps * model.fps - 1e-6) + 1
        return min(rows, model.max_frames) if model.single_window else rows


def parse(requests: Sequence[GenerateRequest], model: Model) -> list[Shot]:
    limits.within("requests: their number", len(requests), 1, limits.MAX_BATCH)
    shots = [_shot(request, model) for request in requests]
    if len({(shot.schedule, shot.recipe.steps, shot.recipe.eta) for shot in shots}) > 1:
        raise InvalidInputError("requests: one batch must share its schedule, steps and eta")
    limits.check_length("seconds", sum(shot.frames for shot in shots), sum(shot.seconds for shot in shots))
    for shot in shots:
        if shot.file_format:
            formats.check_writable("file_format", shot.file_format, shot.seconds)
    return shots


def _shot(request: GenerateRequest, model: Model) -> Shot:
    def number(field: str, default: float, low: float, high: float) -> float:
        value = getattr(request, field) if request.HasField(field) else default
        limits.within(field, value, low, high)
        return value

    if sum(map(bool, (request.prompt, request.action, request.segments, request.unconditional))) > 1:
        raise InvalidInputError("prompt: give only one of prompt, action, segments and unconditional")
    longest_s = model.max_frames / model.fps if model.single_window else math.inf
    if request.segments:
        if request.HasField("seconds"):
            raise InvalidInputError("seconds: leave it out with segments, which have their own lengths")
        limits.within("segments: their number", len(request.segments), 1, limits.MAX_SEGMENTS)
        segments = [
            _checked(wire.segment_from_proto(each), f"segments[{n}].") for n, each in enumerate(request.segments)
        ]
    else:
        seconds = request.seconds if request.HasField("seconds") else min(limits.DEFAULT_SECONDS, longest_s)
        segments = [_checked(Segment(seconds, request.prompt, request.action, request.unconditional), "")]
    if model.single_window and (len(segments) > 1 or segments[0].seconds > longest_s):
        field = "segments" if request.segments else "seconds"
        raise InvalidInputError(f"{field}: this model makes one action at a time, of at most {longest_s:g} s")
    if request.seed < 0:
        raise InvalidInputError(f"seed: must not be negative, not {request.seed}")

    if (preset := request.preset or "quality") not in _PRESETS:
        raise InvalidInputError(f"preset: must be {' or '.join(_PRESETS)}, not {preset[:100]!r}")
    usual_steps, projections = _PRESETS[preset]
    steps = int(number("steps", usual_steps, 1, _MAX_STEPS))
    schedule = request.schedule if request.HasField("schedule") else f"end:{min(projections, steps)}"
    recipe = Recipe(
        segments=tuple(segments),
        seed=request.seed if request.HasField("seed") else secrets.randbelow(2**31),
        schedule=schedule,
        steps=steps,
        guidance=number("guidance", 1.0 if model.unguided else 2.5, 0, limits.MAX_GUIDANCE),
        eta=number("eta", 0.0, 0, 1),
        model=model.name,
    )
    fps = number("fps", 30.0, 10, 240)
    return Shot(recipe, schedules.parse(schedule, steps), fps, request.file_format, request.insist)


def _checked(segment: Segment, prefix: str) -> Segment:
    if not (segment.prompt.strip() or segment.action or segment.unconditional):
        raise InvalidInputError(
            f"{prefix}prompt: is empty; describe a motion, give an action, or ask for unconditional"
        )
    for field, text in ("prompt", segment.prompt), ("action", segment.action):
        if len(text) > limits.MAX_PROMPT_CHARACTERS:
            raise InvalidInputError(
                f"{prefix}{field}: has {len(text)} characters; the limit is {limits.MAX_PROMPT_CHARACTERS}"
            )
    limits.within(f"{prefix}seconds", segment.seconds, _SHORTEST_S, limits.MAX_SECONDS)
    return segment
