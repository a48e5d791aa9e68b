"""A motion's report and recipe as plain data, for any file that can hold JSON."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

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
