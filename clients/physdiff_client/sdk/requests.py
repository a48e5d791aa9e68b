"""Python arguments as the orchestrator's requests. Ranges are checked by the orchestrator."""

import os
import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from physdiff import limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion import checks, scene
from physdiff.motion.clip import Motion
from physdiff.motion.report import Segment, Target, Waypoint
from physdiff.v1 import motion_pb2
from physdiff.v1 import orchestrator_pb2 as pb
from physdiff_client.sdk.settings import Cleaning, Key, Prompt, Rig, Settings, Timeline

if TYPE_CHECKING:
    from physdiff.rigs.character import Character

_DRAWN_SEEDS = 2**31  # short enough to retype, and for a spreadsheet to keep
_SEEDS = 2**63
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
    "path": "a list of (x, z) or (x, z, seconds), or of Waypoint",
    "keys": "a list of Key",
    "targets": "a list of Target(part, (x, y, z), seconds)",
    "scene": "a list of Box((x, y, z), (width, height, depth))",
    "loop": "True or False",
    "legs_only": "True or False",
    "between": "(from, to) in seconds",
}
_FIELDS_WITH_UNITS = {
    "height": "height_m",
    "speed": "speed_m_s",
    "direction": "direction_degrees",
    "within": "within_m",
}


def generate(prompt: Prompt, **arguments: Any) -> pb.GenerateRequest:
    """The request for `generate`'s arguments. It always has a seed, so that trying it again gives the same motion."""
    _check_names(arguments.keys() - {"action", "seed"}, Settings.__annotations__)
    request = pb.GenerateRequest(seed=secrets.randbelow(_DRAWN_SEEDS))
    _fill(request, {"prompt": prompt, **arguments})
    return request


def project(motion: Motion, height: float | None, rig: Rig, cleaning: Mapping[str, Any]) -> pb.ProjectRequest:
    _check_names(cleaning, Cleaning.__annotations__)
    request = pb.ProjectRequest(motion=wire.motion_to_proto(checked_motion("motion", motion)))
    _fill(request, {"height": height, "rig": rig, **cleaning})
    return request


def consecutive_seeds(first: int | None, count: int) -> Sequence[int | None]:
    """`count` seeds from `first` on. With no first seed, each is left to be drawn."""
    if first is None:
        return [None] * count
    first = generate("", seed=first).seed  # which checks its type
    if first < 0:
        return [first] * count  # for the orchestrator to refuse
    return [(first + index) % _SEEDS for index in range(count)]


def checked_motion(field: str, motion: object) -> Motion:
    """The argument, if it is a motion that one call can take."""
    if not isinstance(motion, Motion):
        raise InvalidInputError(f"must be a Motion, not {type(motion).__name__}; see Motion.from_joints", field)
    limits.check_length(field, motion.frames, motion.seconds)
    return motion


def segments(timeline: Timeline) -> list[Segment]:
    """A timeline with each (description, seconds) as a `Segment`."""
    parts = []
    for part in timeline:
        if not isinstance(part, Segment):
            text, seconds = part
            part = Segment(seconds, text)
        parts.append(part)
    return parts


def character(rig: Any) -> "Character":
    """The `rig` argument as a character, loaded if it is a path."""
    from physdiff.rigs.character import Character

    if not isinstance(rig, Character | str | os.PathLike):
        raise InvalidInputError(f"must be a Character or a file's path, not {type(rig).__name__}", "rig")
    return rig if isinstance(rig, Character) else Character.load(rig)


def _check_names(given: Collection[str], settings: Collection[str]) -> None:
    for name in given:
        if name not in settings:
            raise TypeError(f"unexpected keyword argument {name!r}; the settings are {', '.join(settings)}")


def _fill(request: pb.GenerateRequest | pb.ProjectRequest, arguments: dict[str, Any]) -> None:
    bodies = [name for name in ("height", "rig", "offsets") if arguments.get(name) is not None]
    if len(bodies) > 1:
        raise InvalidInputError(f"give this or {bodies[1]}, not both", bodies[0])
    for name, value in arguments.items():
        try:
            if value is not None or name == "prompt":
                _set(request, name, value)
        except InvalidInputError:
            raise
        except (TypeError, ValueError, OverflowError):
            wanted = _WANTED.get(name, "a number")
            raise InvalidInputError(f"must be {wanted}, not {repr(value)[:60]}", name) from None


def _set(request: Any, name: str, value: Any) -> None:
    if name == "prompt" and not isinstance(value, str):
        request.segments.extend(map(wire.segment_to_proto, segments(value)))
    elif name == "rig":
        request.offsets_m = wire.to_bytes(character(value).offsets)
    elif name == "offsets":
        request.offsets_m = wire.to_bytes(checks.offsets(name, value))
    elif name == "start":
        request.start.x_m, request.start.z_m = value
        request.start.SetInParent()
    elif name == "heading":
        request.start.heading_degrees = value
    elif name == "path":
        request.path.extend(map(_waypoint, value))
    elif name == "keys":
        request.keys.extend(_key(index, key) for index, key in enumerate(value))
    elif name == "targets":
        request.targets.extend(map(_target, value))
    elif name == "scene":
        if isinstance(value, str):
            raise TypeError
        request.scene.CopyFrom(wire.scene_to_proto(scene.checked(name, value)))
        request.scene.SetInParent()  # so that a bare floor is sent too
    elif name == "between":
        start, end = map(float, value)
        request.range.CopyFrom(wire.range_to_proto((start, end)))
    else:
        setattr(request, _FIELDS_WITH_UNITS.get(name, name), value)


def _waypoint(given: Any) -> motion_pb2.Waypoint:
    point = given if isinstance(given, Waypoint) else Waypoint(*given)
    return wire.record_to_proto(replace(point, x_m=float(point.x_m), z_m=float(point.z_m)), motion_pb2.Waypoint)


def _target(given: Any) -> motion_pb2.Target:
    target = given if isinstance(given, Target) else Target(*given)
    return wire.record_to_proto(replace(target, at_seconds=float(target.at_seconds)), motion_pb2.Target)


def _key(index: int, key: Key) -> motion_pb2.Key:
    if not isinstance(key, Key):
        raise InvalidInputError(f"must be a Key, not {type(key).__name__}", "keys", index)
    try:
        motion = _sent_frames(key)
    except InvalidInputError as error:
        raise error.inside("keys", index) from None
    return motion_pb2.Key(
        motion=wire.motion_to_proto(motion),
        at_seconds=key.at,
        pose=key.pose is not None,
        lower_body=key.lower_body,
        movable=key.movable,
    )


def _sent_frames(key: Key) -> Motion:
    """A key's motion without its records. A pose is sent with the frame after it, since a motion has at least two."""
    motion = checked_motion("motion", key.motion)
    frames = np.arange(motion.frames)
    if key.pose is not None:
        limits.within("pose", key.pose, 0, motion.seconds)
        first = round(key.pose * motion.fps)
        frames = np.minimum([first, first + 1], motion.frames - 1)
    hands = None if motion.hands is None else motion.hands[frames]
    return Motion(motion.root[frames], motion.rotations[frames], motion.fps, motion.offsets, hands=hands)
