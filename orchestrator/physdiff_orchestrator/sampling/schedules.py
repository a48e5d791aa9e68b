"""When physics is applied. Steps count down, and 0 is the last."""

import re
from dataclasses import dataclass

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError

_FORMS = "end:4, end:4,space:3, uniform:4, start:2,end:2, steps:0,3,6, post:4 or none"
_UNIFORM_SHARE = 0.9  # as in the paper, the first tenth is left out: there the estimate is still near the data's mean
_MAX_POST = 16
_MAX_CHARACTERS = 10_000


@dataclass(frozen=True)
class Schedule:
    steps: frozenset[int] = frozenset()  # projected inside the sampling loop
    post: int = 0  # projections after it


def parse(text: str, steps: int) -> Schedule:
    """The schedule that `text` describes, for a sampler of `steps` steps."""
    limits.check_text("schedule", text, _MAX_CHARACTERS)
    try:
        return _schedule("".join(text.split()).lower(), steps)
    except InvalidInputError as error:
        raise InvalidInputError(f"{text[:100]!r} {error}", "schedule") from None


def _schedule(spec: str, steps: int) -> Schedule:
    if spec == "none":
        return Schedule()
    if re.fullmatch(r"steps:\d{1,4}(,\d{1,4})*", spec):
        return _at([int(step) for step in spec.removeprefix("steps:").split(",")], steps)

    counts = _counts(spec)
    if "post" in counts:
        if counts["post"] > _MAX_POST:
            raise InvalidInputError(f"asks for more than {_MAX_POST} projections")
        return Schedule(post=counts["post"])
    if "uniform" in counts:
        earliest = max(min(_UNIFORM_SHARE * steps, steps - 1), counts["uniform"] - 1)
        return _at(np.linspace(0, earliest, counts["uniform"]).round().astype(int).tolist(), steps)
    space = counts.get("space", 1)
    at_end = [space * n for n in range(counts.get("end", 0))]
    at_start = [steps - 1 - space * n for n in range(counts.get("start", 0))]
    return _at(at_end + at_start, steps)


def _counts(spec: str) -> dict[str, int]:
    """The number after each name, in a schedule such as "end:4,space:3"."""
    parts = spec.split(",")
    matches = [re.fullmatch(r"([a-z]+):(\d{1,4})", part) for part in parts]
    counts = {match[1]: int(match[2]) for match in matches if match}
    names = set(counts)
    stands_alone = names in ({"post"}, {"uniform"})
    names_an_end = names - {"space"} in ({"start"}, {"end"}, {"start", "end"})
    if len(counts) != len(parts) or not (stands_alone or names_an_end):
        raise InvalidInputError(f"is not a schedule; use one like {_FORMS}")
    if 0 in counts.values():
        raise InvalidInputError("has a count of 0; for no physics, use none")
    return counts


def _at(chosen: list[int], steps: int) -> Schedule:
    if not all(0 <= step < steps for step in chosen):
        raise InvalidInputError(f"does not fit in {steps} steps, which are numbered {steps - 1} down to 0")
    if len(set(chosen)) < len(chosen):
        raise InvalidInputError("names a step twice")
    return Schedule(frozenset(chosen))
