"""The defaults for a request's steps and schedule."""

from typing import NamedTuple

from physdiff.errors import InvalidInputError
from physdiff.v1.orchestrator_pb2 import GenerateRequest
from physdiff_orchestrator.sampling import schedules
from physdiff_orchestrator.workers.model import Model


class Preset(NamedTuple):
    steps: int
    projections: int  # at the last steps


PAPER = Preset(50, 4)
_FEW_STEPS = {"balanced": Preset(8, 1), "fast": Preset(4, 1), "quality": PAPER}
_MANY_STEPS = {"balanced": Preset(25, 2), "fast": Preset(12, 2), "quality": PAPER}


def preset_of(request: GenerateRequest, model: Model) -> Preset:
    """The one that is named, or else the model's own. A schedule with no count of steps counts in the paper's."""
    presets = _FEW_STEPS if model.few_steps else _MANY_STEPS
    if request.preset:
        if request.preset not in presets:
            reason = f"must be one of {', '.join(presets)}, not {request.preset[:100]!r}"
            raise InvalidInputError(reason, "preset", choices=presets)
        return presets[request.preset]
    if model.few_steps and not _projects_in_the_loop(request):
        return presets["balanced"]
    return PAPER


def _projects_in_the_loop(request: GenerateRequest) -> bool:
    if not request.schedule or request.HasField("steps"):
        return False
    return any(step > 0 for step in schedules.parse(request.schedule, PAPER.steps).steps)
