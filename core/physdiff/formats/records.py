"""A motion's report and recipe as plain data, for any file that can hold JSON."""

import contextlib
import json
from dataclasses import asdict, is_dataclass, replace
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from physdiff import wire
from physdiff.errors import as_damage
from physdiff.motion.clip import Motion
from physdiff.motion.report import Recipe, Report
from physdiff.motion.signal import interpolate_straight

KEY = "physdiff"  # what they are filed under, among other programs' data


def of(motion: Motion) -> dict[str, dict[str, Any]]:
    """Its "report" and its "recipe", if it has them."""
    return {name: asdict(value) for name in ("report", "recipe") if (value := getattr(motion, name))}


def with_feet(motion: Motion) -> dict[str, Any]:
    """Those, its "fps", and in each frame its "contacts" and, if it was simulated, its "ground_forces"."""
    feet = {"contacts": motion.contacts.astype(int).tolist()}
    if motion.ground_forces is not None:
        feet["ground_forces"] = motion.ground_forces.round(1).tolist()
    return {"fps": motion.fps} | of(motion) | feet


def at_rate(motion: Motion, fps: float) -> Motion:
    """`resample`, for a format with a rate of its own: the records stay, and the forces are interpolated."""
    result, forces = motion.resample(fps), motion.ground_forces
    if forces is not None:
        forces = interpolate_straight(forces, np.arange(result.frames) * (motion.fps / fps))
    return replace(result, report=motion.report, recipe=motion.recipe, ground_forces=forces)


def as_arrays(motion: Motion) -> dict[str, Any]:
    """For NumPy's files: the report and recipe as JSON text, the contacts and the forces."""
    forces = {} if motion.ground_forces is None else {"ground_forces": motion.ground_forces}
    return {name: json.dumps(fields) for name, fields in of(motion).items()} | {"contacts": motion.contacts} | forces


def in_arrays(arrays: Any) -> dict[str, Any]:
    texts = {name: arrays[name] for name in ("report", "recipe") if name in arrays}
    return {name: json.loads(text if isinstance(text, str) else text.item()) for name, text in texts.items()}


def in_text(data: bytes) -> dict[str, Any]:
    """The records in a comment or file that holds the JSON of {KEY: records} somewhere."""
    if (start := data.find(b'{"%b": ' % KEY.encode())) < 0:
        return {}
    return json.JSONDecoder().raw_decode(data[start:].decode("latin-1"))[0][KEY]


def reading() -> contextlib.AbstractContextManager[None]:
    """Wraps the parsing of the JSON, and the calls below."""
    return as_damage(lambda _: "its report or recipe is damaged")


def report(fields: dict[str, Any]) -> Report:
    wire.report_to_proto(found := _as(Report, fields))  # whose numbers have ranges
    return found


def recipe(fields: dict[str, Any]) -> Recipe:
    wire.recipe_to_proto(found := _as(Recipe, fields))
    return found


def _as(kind: Any, value: Any) -> Any:
    """JSON data as an instance of a type, or a TypeError or ValueError."""
    origin, parts = get_origin(kind), get_args(kind)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: _as(hints[name], each) for name, each in value.items()})
    if origin is UnionType:  # with None
        return None if value is None else _as(parts[0], value)
    if origin is tuple:
        kinds = [parts[0]] * len(value) if parts[-1] is ... else parts
        return tuple(_as(*pair) for pair in zip(kinds, value, strict=True))
    if kind is str:
        return str.encode(value).decode()  # JSON can hold half of a surrogate pair
    if value in parts if origin is Literal else isinstance(value, int | float if kind is float else kind):
        return value
    raise TypeError(kind)
