"""Python arguments as the orchestrator's requests. Ranges are checked by the orchestrator."""

import secrets
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypedDict, TypeVar

from physdiff import limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff.motion.report import Segment
from physdiff.v1 import orchestrator_pb2 as pb

T = TypeVar("T")
Prompt = str | Sequence[tuple[str, float] | Segment]  # a description, or a timeline of (description, seconds)


class Settings(TypedDict, total=False):
    """None, or leaving one out, means the default. Those that are text, numbers or switches are shot list columns."""

    seconds: float | None  # 5
    preset: str | None  # "quality", or "fast" for fewer steps and projections
    schedule: str | None  # "end:4"
    steps: int | None  # 50
    guidance: float | None  # 2.5
    eta: float | None  # 0
    fps: float | None  # 30
    unconditional: bool | None  # True, in place of a prompt, for any motion that the model knows
    insist: bool | None  # True tries a prompt that would be refused as far from what the model knows


_WANTED = {
    "prompt": "text, or a list of (text, seconds)",
    "action": "text",
    "preset": "text",
    "schedule": "text",
    "seed": "a whole number below 2**63",
    "steps": "a whole number",
    "unconditional": "True or False",
    "insist": "True or False",
}


def generate(prompt: Prompt, **fields: Any) -> pb.GenerateRequest:
    """It always has a seed, so that trying it again gives the same motion."""
    if unknown := fields.keys() - {"action", "seed", *Settings.__annotations__}:
        raise TypeError(
            f"unexpected keyword argument {unknown.pop()!r}; the settings are {', '.join(Settings.__annotations__)}"
        )
    request = pb.GenerateRequest(seed=secrets.randbelow(2**31))
    for name, value in {"prompt": prompt, **fields}.items():
        try:
            _set(request, name, value)
        except InvalidInputError:
            raise
        except (TypeError, ValueError, OverflowError):
            wanted = _WANTED.get(name, "a number")
            raise InvalidInputError(f"{name}: must be {wanted}, not {repr(value)[:60]}") from None
    return request


def _set(request: pb.GenerateRequest, name: str, value: Any) -> None:
    if name == "prompt" and not isinstance(value, str):
        request.segments.extend(wire.segment_to_proto(_segment(each)) for each in value)
    elif value is not None:
        setattr(request, name, value)


def _segment(part: tuple[str, float] | Segment) -> Segment:
    if isinstance(part, Segment):
        return part
    text, seconds = part
    return Segment(seconds, text)


def seeds(first: int | None, count: int) -> Sequence[int | None]:
    """For `generate_many`."""
    if first is None or (first := generate("", seed=first).seed) < 0:
        return [first] * count
    return [(first + index) % 2**63 for index in range(count)]


def project(motion: Motion) -> pb.ProjectRequest:
    if not isinstance(motion, Motion):
        raise InvalidInputError(f"motion: must be a Motion, not {type(motion).__name__}; see Motion.from_joints")
    limits.check_length("motion", motion.frames, motion.seconds)
    return pb.ProjectRequest(motion=wire.motion_to_proto(motion))


def seconds(request: pb.GenerateRequest) -> float:
    return request.seconds or sum(segment.seconds for segment in request.segments) or limits.DEFAULT_SECONDS


def kind(request: pb.GenerateRequest) -> Hashable:
    """The orchestrator takes requests as one batch if this is the same for all."""
    return request.preset, request.schedule, request.steps, request.eta


def batches(items: Iterable[T], length: Callable[[T], float], most: int = limits.MAX_BATCH) -> Iterator[list[T]]:
    """Runs of items that fit in one call. `length` gives an item's seconds."""
    batch: list[T] = []
    for item in items:
        if batch and (len(batch) == most or sum(map(length, [*batch, item])) > limits.MAX_SECONDS):
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch
