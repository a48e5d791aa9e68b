"""A motion's report and recipe as plain data, for any file that can hold JSON."""

import contextlib
import json
from dataclasses import asdict, is_dataclass, replace
from types import UnionType
from typing import Any, Literal, get_args, get_origin

import numpy as np

from physdiff import wire
from physdiff.errors import as_damage
from physdiff.motion.clip import Motion
from physdiff.motion.report import Recipe, Report
from physdiff.motion.signal import interpolate_straight
from physdiff.wire.records import field_types

KEY = "physdiff"  # what they are filed under, among other programs' data


def of(motion: Motion) -> dict[str, dict[str, Any]]:
    """A motion's "report" and its "recipe", if it has them."""
    return {name: asdict(value) for name in ("report", "recipe") if (value := getattr(motion, name))}


def with_feet(motion: Motion) -> dict[str, Any]:
    """A motion's "report", "recipe" and "fps", with each frame's "contacts" and any "ground_forces"."""
    feet = {"contacts": motion.contacts.astype(int).tolist()}
    if motion.ground_forces is not None:
        feet["ground_forces"] = motion.ground_forces.round(1).tolist()
    return {"fps": motion.fps} | of(motion) | feet


def events(motion: Motion) -> list[dict[str, Any]]:
    """Each time in seconds at which a foot lands or lifts, with a name such as "left_foot_down"."""
    return [{"time": round(event.at_seconds, 6), "name": event.name} for event in motion.contact_events]


def kept(original: Motion, changed: Motion) -> Motion:
    """A motion that was changed only to suit a file, with the original's records. It has the same frames."""
    return replace(changed, report=original.report, recipe=original.recipe, ground_forces=original.ground_forces)


def at_rate(motion: Motion, fps: float) -> Motion:
    """`resample`, for a format with a rate of its own: the records stay, and the forces are interpolated."""
    result, forces = motion.resample(fps), motion.ground_forces
    if forces is not None:
        step = (motion.frames - 1) / (result.frames - 1) if result.loop else motion.fps / fps
        forces = interpolate_straight(forces, np.arange(result.frames) * step)
    return replace(result, report=motion.report, recipe=motion.recipe, ground_forces=forces)


def as_arrays(motion: Motion) -> dict[str, Any]:
    """For NumPy's files: the report, recipe and events as JSON text, the speed, the contacts and the forces."""
    forces = {} if motion.ground_forces is None else {"ground_forces": motion.ground_forces}
    texts = {name: json.dumps(fields) for name, fields in (of(motion) | {"events": events(motion)}).items()}
    return texts | {"speed": motion.speed, "contacts": motion.contacts} | forces


def in_arrays(arrays: Any) -> dict[str, Any]:
    """The records among the arrays of a NumPy file."""
    texts = {name: arrays[name] for name in ("report", "recipe") if name in arrays}
    return {name: json.loads(text if isinstance(text, str) else text.item()) for name, text in texts.items()}


def in_text(data: bytes) -> dict[str, Any]:
    """The records in a comment or file that holds the JSON of {KEY: records} somewhere."""
    if (start := data.find(b'{"%b": ' % KEY.encode())) < 0:
        return {}
    return json.JSONDecoder().raw_decode(data[start:].decode("latin-1"))[0][KEY]


def reading() -> contextlib.AbstractContextManager[None]:
    """Wraps the parsing of records, so that whatever is wrong with them becomes one InvalidInputError."""
    return as_damage(lambda _: "its report or recipe is damaged")


def report(fields: dict[str, Any]) -> Report:
    """A report from its JSON data. Call it inside `reading`."""
    found = _typed(Report, fields)
    wire.report_to_proto(found)  # raises if a number is too large for the wire
    return found


def recipe(fields: dict[str, Any]) -> Recipe:
    """A recipe from its JSON data. Call it inside `reading`."""
    found = _typed(Recipe, fields)
    wire.recipe_to_proto(found)  # raises if a number is too large for the wire
    return found


def _typed(hint: Any, value: Any) -> Any:
    """JSON data as an instance of the type `hint`. Data of another shape raises one of Python's own errors."""
    origin, arguments = get_origin(hint), get_args(hint)
    if isinstance(hint, type) and is_dataclass(hint):
        hints = field_types(hint)
        return hint(**{name: _typed(hints[name], item) for name, item in value.items()})
    if origin is UnionType:  # with None
        return None if value is None else _typed(arguments[0], value)
    if origin is tuple:
        item_hints = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
        return tuple(_typed(item_hint, item) for item_hint, item in zip(item_hints, value, strict=True))
    if origin is Literal:
        return arguments[arguments.index(value)]
    if not isinstance(value, int | float if hint is float else hint):
        raise TypeError(hint)
    if isinstance(value, str):
        value.encode()  # raises on half of a surrogate pair, which JSON can hold
    return value
