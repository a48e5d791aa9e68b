"""Python arguments as the orchestrator's requests. Ranges are checked by the orchestrator."""

import os
import secrets
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

import numpy as np

from physdiff import limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion import checks
from physdiff.motion.clip import Motion
from physdiff.motion.report import Segment
from physdiff.v1 import motion_pb2
from physdiff.v1 import orchestrator_pb2 as pb
from physdiff_client import edits
from physdiff_client.edits import Key

if TYPE_CHECKING:
    from physdiff.rigs.character import Character

    Rig = Character | str | os.PathLike[str] | None
else:
    Rig = object  # which a shot list cannot hold, and which loads nothing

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
    height: float | None  # of the body, in metres
    rig: Rig  # a character to simulate, and to save on
    offsets: np.ndarray | None  # (22, 3) the body's bones
    start: tuple[float, float] | None  # x and z, in metres
    heading: float | None  # at the start, in degrees: 0 faces +Z, and 90 faces +X
    path: Sequence[Sequence[float]] | np.ndarray | None  # waypoints: (x, z) or (x, z, seconds)
    keys: Sequence[Key] | None  # in order of time


_STROLL_M_S = 0.7
_WANTED = {
    "prompt": "text, or a list of (text, seconds)",
    "action": "text",
    "preset": "text",
    "schedule": "text",
    "seed": "a whole number below 2**63",
    "steps": "a whole number",
    "unconditional": "True or False",
    "insist": "True or False",
    "start": "(x, z)",
    "path": "a list of (x, z) or (x, z, seconds)",
    "keys": "a list of Key",
}


def generate(prompt: Prompt, **fields: Any) -> pb.GenerateRequest:
    """It always has a seed, so that trying it again gives the same motion."""
    if unknown := fields.keys() - {"action", "seed", *Settings.__annotations__}:
        raise TypeError(
            f"unexpected keyword argument {unknown.pop()!r}; the settings are {', '.join(Settings.__annotations__)}"
        )
    request = pb.GenerateRequest(seed=secrets.randbelow(2**31))
    _fill(request, {"prompt": prompt, **fields})
    return request


def _fill(request: pb.GenerateRequest | pb.ProjectRequest, fields: dict[str, Any]) -> None:
    if len(bodies := [name for name in ("height", "rig", "offsets") if fields.get(name) is not None]) > 1:
        raise InvalidInputError(f"{bodies[0]}: give this or {bodies[1]}, not both")
    for name, value in fields.items():
        try:
            if value is not None or name == "prompt":
                _set(request, name, value)
        except InvalidInputError:
            raise
        except (TypeError, ValueError, OverflowError):
            wanted = _WANTED.get(name, "a number")
            raise InvalidInputError(f"{name}: must be {wanted}, not {repr(value)[:60]}") from None


def _set(request: Any, name: str, value: Any) -> None:
    if name == "prompt" and not isinstance(value, str):
        request.segments.extend(map(wire.segment_to_proto, edits.segments(value)))
    elif name == "height":
        request.height_m = value
    elif name in ("rig", "offsets"):
        request.offsets_m = wire.to_bytes(character(value).offsets if name == "rig" else checks.offsets(name, value))
    elif name == "start":
        request.start.x_m, request.start.z_m = value
        request.start.SetInParent()
    elif name == "heading":
        request.start.heading_degrees = value
    elif name == "path":
        request.path.extend(_waypoint(*each) for each in value)
    elif name == "keys":
        request.keys.extend(_key(f"keys[{n}]", each) for n, each in enumerate(value))
    else:
        setattr(request, name, value)


def character(rig: Any) -> "Character":
    from physdiff.rigs.character import Character

    if not isinstance(rig, Character | str | os.PathLike):
        raise InvalidInputError(f"rig: must be a Character or a file's path, not {type(rig).__name__}")
    return rig if isinstance(rig, Character) else Character.load(rig)


def _waypoint(x: float, z: float, seconds: float | None = None) -> motion_pb2.Waypoint:
    return motion_pb2.Waypoint(x_m=float(x), z_m=float(z), at_seconds=seconds)


def _key(name: str, key: Key) -> motion_pb2.Key:
    if not isinstance(key, Key):
        raise InvalidInputError(f"{name}: must be a Key, not {type(key).__name__}")
    motion, frames = edits.checked(f"{name}.motion", key.motion), slice(None)
    if key.pose is not None:
        limits.within(f"{name}.pose", key.pose, 0, motion.seconds)
        frames = np.minimum(round(key.pose * motion.fps) + np.arange(2), motion.frames - 1)  # type: ignore[assignment]
    return motion_pb2.Key(
        motion=wire.motion_to_proto(Motion(motion.root[frames], motion.rotations[frames], motion.fps, motion.offsets)),
        at_seconds=key.at,
        pose=key.pose is not None,
        lower_body=key.lower_body,
        movable=key.movable,
    )


def seeds(first: int | None, count: int) -> Sequence[int | None]:
    """For `generate_many`."""
    if first is None or (first := generate("", seed=first).seed) < 0:
        return [first] * count
    return [(first + index) % 2**63 for index in range(count)]


def project(motion: Motion, height: float | None, rig: Rig) -> pb.ProjectRequest:
    request = pb.ProjectRequest(motion=wire.motion_to_proto(edits.checked("motion", motion)))
    _fill(request, {"height": height, "rig": rig})
    return request


def seconds(request: pb.GenerateRequest) -> float:
    """Where a path or keys decide, a guess."""
    if asked := request.seconds or sum(segment.seconds for segment in request.segments):
        return asked
    places = [complex(request.start.z_m, request.start.x_m), *(complex(each.z_m, each.x_m) for each in request.path)]
    times = [each.at_seconds for each in request.path]
    times += [key.at_seconds + wire.seconds_of(key.motion) for key in request.keys]
    return max([0, *times]) + max(float(np.abs(np.diff(places)).sum()) / _STROLL_M_S, limits.DEFAULT_SECONDS)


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
