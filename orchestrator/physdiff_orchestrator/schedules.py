"""When physics is applied. Steps count down, and 0 is the last."""

import re
from dataclasses import dataclass

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError

_FORMS = "end:4, end:4,space:3, uniform:4, start:2,end:2, steps:0,3,6, post:4 or none"
_MAX_POST = 16
_MAX_CHARACTERS = 10_000


@dataclass(frozen=True)
class Schedule:
    steps: frozenset[int] = frozenset()  # projected inside the sampling loop
    post: int = 0  # projections after it


def parse(text: str, steps: int) -> Schedule:
    """The schedule that `text` describes, for a sampler of `steps` steps."""

    def refuse(reason: str) -> InvalidInputError:
        return InvalidInputError(f"schedule: {text[:100]!r} {reason}")

    limits.check_text("schedule", text, _MAX_CHARACTERS)
    spec = "".join(text.split()).lower()
    if spec == "none":
        return Schedule()
    if re.fullmatch(r"steps:\d{1,4}(,\d{1,4})*", spec):
        chosen = [int(step) for step in spec.removeprefix("steps:").split(",")]
    else:
        pairs = [re.fullmatch(r"([a-z]+):(\d{1,4})", part) for part in spec.split(",")]
        counts = {pair[1]: int(pair[2]) for pair in pairs if pair}
        names = set(counts)
        if len(counts) != len(pairs) or not (
            names in ({"post"}, {"uniform"}) or set() < names - {"space"} <= {"start", "end"}
        ):
            raise refuse(f"is not a schedule; use one like {_FORMS}")
        if 0 in counts.values():
            raise refuse("has a count of 0; for no physics, use none")
        if "post" in counts:
            if counts["post"] > _MAX_POST:
                raise refuse(f"asks for more than {_MAX_POST} projections")
            return Schedule(post=counts["post"])
        if "uniform" in counts:
            # As in the paper, the first tenth is left out: there the estimate is still near the data's mean.
            reach = max(min(0.9 * steps, steps - 1), counts["uniform"] - 1)
            chosen = np.linspace(0, reach, counts["uniform"]).round().astype(int).tolist()
        else:
            space = counts.get("space", 1)
            chosen = [space * n for n in range(counts.get("end", 0))]
            chosen += [steps - 1 - space * n for n in range(counts.get("start", 0))]
    if not all(0 <= step < steps for step in chosen):
        raise refuse(f"does not fit in {steps} steps, which are numbered {steps - 1} down to 0")
    if len(set(chosen)) < len(chosen):
        raise refuse("names a step twice")
    return Schedule(frozenset(chosen))
