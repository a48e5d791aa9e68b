"""Checks generation requests, and fills in their defaults."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

from physdiff import __version__, limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion.report import Recipe, Segment
from physdiff.v1.diffusion_pb2 import Model
from physdiff.v1.orchestrator_pb2 import GenerateRequest
from physdiff_orchestrator import direction, schedules
from physdiff_orchestrator.delivery import Delivery
from physdiff_orchestrator.direction import Direction

_SHORTEST_WAY_S = 1.5
_WALKING_M_S = 1.1
_MAX_STEPS = 1000
_PRESETS = {"quality": (50, 4), "fast": (12, 2)}  # steps, and how many of the last are projected


@dataclass(frozen=True)
class Shot:
    """One motion to generate."""

    recipe: Recipe
    schedule: schedules.Schedule
    delivery: Delivery
    direction: Direction
    distance_m: float = 0.0  # if no length was asked for: how far its path goes on after the last key or time

    @property
    def fps(self) -> float:
        return self.recipe.fps

    @property
    def seconds(self) -> float:
        return sum(segment.seconds for segment in self.recipe.segments)

    @property
    def frames(self) -> int:
        return max(2, round(self.seconds * self.fps))

    def lasting(self, seconds: float) -> "Shot":
        """For a shot of one segment."""
        segments = (replace(self.recipe.segments[0], seconds=seconds),)
        return replace(self, recipe=replace(self.recipe, segments=segments))

    def at_pace(self, metres_per_second: float) -> "Shot":
        """As long as it takes to reach the end of the path."""
        seconds = self.direction.end_seconds(self.fps) + max(self.distance_m / metres_per_second, _SHORTEST_WAY_S)
        return self.lasting(round(seconds * self.fps) / self.fps)

    def rows(self, model: Model) -> int:
        """Of features: enough to reach the last frame, which a model of one window may miss by less than a row."""
        rows = math.ceil((self.frames - 1) / self.fps * model.fps - 1e-6) + 1
        return min(rows, model.max_frames) if model.single_window else rows


def parse(requests: Sequence[GenerateRequest], model: Model) -> list[Shot]:
    limits.within("requests: their number", len(requests), 1, limits.MAX_BATCH)
    shots: list[Shot] = []
    for request in requests:
        shots.append(_shot(request, model))
        check_lengths(shots)
    if len({(shot.schedule, shot.recipe.steps, shot.recipe.eta) for shot in shots}) > 1:
        raise InvalidInputError("requests: one batch must share its schedule, steps and eta")
    return shots


def check_lengths(shots: Sequence[Shot]) -> None:
    """Of all together, and of the last for its file."""
    field = "path" if shots[-1].distance_m else "seconds"
    limits.check_length(field, sum(shot.frames for shot in shots), sum(shot.seconds for shot in shots))
    shots[-1].delivery.check_writable(shots[-1].frames, shots[-1].seconds)


def asked_seconds(request: GenerateRequest) -> float:
    """Of a request that has not been checked. 0 if it gives no length."""
    return request.seconds or sum(each.seconds for each in request.segments[: limits.MAX_SEGMENTS])


def _shot(request: GenerateRequest, model: Model) -> Shot:
    def number(field: str, default: float, low: float, high: float) -> float:
        value = getattr(request, field) if request.HasField(field) else default
        limits.within(field, value, low, high)
        return value

    if sum(map(bool, (request.prompt, request.action, request.segments, request.unconditional))) > 1:
        raise InvalidInputError("prompt: give only one of prompt, action, segments and unconditional")
    fps, delivery = number("fps", 30.0, *limits.GENERATED_FPS), Delivery.parse(request)
    if model.single_window and (request.path or request.keys):
        raise InvalidInputError(f"{'path' if request.path else 'keys'}: this model cannot be given known frames")
    start = request.start if request.HasField("start") else None
    direction.check_ends(request.keys[: limits.MAX_KEYS], asked_seconds(request))
    directed = direction.parse(delivery.offsets, start, request.path, request.keys, fps)
    longest_s = model.max_frames / model.fps if model.single_window else math.inf
    if request.segments:
        if request.HasField("seconds"):
            raise InvalidInputError("seconds: leave it out with segments, which have their own lengths")
        limits.within("segments: their number", len(request.segments), 1, limits.MAX_SEGMENTS)
        segments = [
            _checked(wire.segment_from_proto(each), f"segments[{n}].") for n, each in enumerate(request.segments)
        ]
    else:
        seconds = request.seconds if request.HasField("seconds") else min(_usual_seconds(directed, fps), longest_s)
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
        version=__version__,
        fps=fps,
        insist=request.insist,
        offsets_m=() if delivery.offsets is None else tuple(delivery.offsets.ravel().tolist()),
        start=directed.start,
        path=directed.path,
        keys=tuple(key.record for key in directed.keys),
    )
    shot = Shot(recipe, schedules.parse(schedule, steps), delivery, directed)
    if not (request.segments or request.HasField("seconds")) and (distance := directed.open_distance_m(fps)):
        shot = replace(shot, distance_m=distance).at_pace(_WALKING_M_S)
    shot = replace(shot, direction=directed.ending_by(shot.frames, fps))
    shot.direction.check_fits(shot.frames, fps)
    return shot


def _usual_seconds(directed: Direction, fps: float) -> float:
    """Up to the last key or timed waypoint. A shot that only opens with a clip goes on from it."""
    opens = len(directed.keys) == 1 and directed.keys[0].frames.start == 0 and not directed.keys[0].record.lower_body
    end = directed.end_seconds(fps)
    return end + limits.DEFAULT_SECONDS if end < limits.SHORTEST_SECONDS or (opens and not directed.path) else end


def _checked(segment: Segment, prefix: str) -> Segment:
    if not (segment.prompt.strip() or segment.action or segment.unconditional):
        raise InvalidInputError(
            f"{prefix}prompt: is empty; describe a motion, give an action, or ask for unconditional"
        )
    limits.check_text(f"{prefix}prompt", segment.prompt)
    limits.check_text(f"{prefix}action", segment.action)
    limits.within(f"{prefix}seconds", segment.seconds, limits.SHORTEST_SECONDS, limits.MAX_SECONDS)
    return segment
