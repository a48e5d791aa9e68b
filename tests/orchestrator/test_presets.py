from dataclasses import replace

import pytest

from physdiff.v1.orchestrator_pb2 import GenerateRequest
from physdiff_orchestrator.request.parsing import parse
from physdiff_orchestrator.workers.model import Model

OURS = Model("ours", (0.1, 1.0), columns=2, fps=30, max_rows=300, few_steps=True)
MDM = replace(OURS, few_steps=False)


@pytest.mark.parametrize(
    ("model", "settings", "steps", "schedule"),
    [
        (OURS, {}, 8, "end:1"),
        (OURS, {"schedule": "none"}, 8, "none"),
        (OURS, {"schedule": "steps:3,30"}, 50, "steps:3,30"),
        (OURS, {"schedule": "end:4"}, 50, "end:4"),
        (OURS, {"schedule": "steps:70", "steps": 80}, 80, "steps:70"),
        (OURS, {"schedule": "end:2", "preset": "fast"}, 4, "end:2"),
        (OURS, {"preset": "quality"}, 50, "end:4"),
        (MDM, {}, 50, "end:4"),
        (MDM, {"preset": "fast"}, 12, "end:2"),
    ],
)
def test_the_model_and_the_request_choose_the_steps(model, settings, steps, schedule):
    (shot,) = parse([GenerateRequest(prompt="a person walks", **settings)], model)
    assert (shot.recipe.steps, shot.recipe.schedule) == (steps, schedule)
