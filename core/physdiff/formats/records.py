"""A motion's report and recipe as plain data, for any file that can hold JSON."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff.motion.report import (
    Constraint,
    KeyRecord,
    PhysicalErrors,
    Recipe,
    Report,
    Residual,
    Segment,
    Start,
    Waypoint,
)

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
        at, frames = np.arange(result.frames) * (motion.fps / fps), np.arange(motion.frames)
        forces = np.apply_along_axis(lambda curve: np.interp(at, frames, curve), 0, forces)
    return replace(result, report=motion.report, recipe=motion.recipe, ground_forces=forces)


def as_arrays(motion: Motion) -> dict[str, Any]:
    """For NumPy's files: the report and recipe as JSON text, the contacts and the forces."""
    forces = {} if motion.ground_forces is None else {"ground_forces": motion.ground_forces}
    return {name: json.dumps(fields) for name, fields in of(motion).items()} | {"contacts": motion.contacts} | forces


def in_arrays(arrays: Any) -> dict[str, Any]:
    return {name: json.loads(str(arrays[name])) for name in ("report", "recipe") if name in arrays}


def in_text(data: bytes) -> dict[str, Any]:
    """The records in a comment or file that holds the JSON of {KEY: records} somewhere."""
    if (start := data.find(b'{"%b": ' % KEY.encode())) < 0:
        return {}
    return json.JSONDecoder().raw_decode(data[start:].decode("latin-1"))[0][KEY]


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """Wraps the parsing of the JSON, and the calls below."""
    try:
        yield
    except InvalidInputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise InvalidInputError("its report or recipe is damaged") from None


def report(fields: dict[str, Any]) -> Report:
    fields = _frozen(fields)
    errors, residual = PhysicalErrors(**fields.pop("errors")), Residual(**fields.pop("residual"))
    constraints = tuple(Constraint(**each) for each in fields.pop("constraints", ()))
    return Report(errors=errors, residual=residual, constraints=constraints, **fields)


def recipe(fields: dict[str, Any]) -> Recipe:
    fields = _frozen(fields)
    for name, kind in ("segments", Segment), ("path", Waypoint), ("keys", KeyRecord):
        fields[name] = tuple(kind(**each) for each in fields.get(name, ()))
    return Recipe(**fields | {"start": fields.get("start") and Start(**fields["start"])})


def _frozen(value: Any) -> Any:
    """A copy with tuples for lists."""
    if isinstance(value, dict):
        return {name: _frozen(each) for name, each in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
