import pytest

from physdiff.errors import InvalidInputError
from physdiff_orchestrator.sampling.schedules import Schedule, parse


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("end:4", {0, 1, 2, 3}),
        ("end:4,space:3", {0, 3, 6, 9}),
        ("uniform:4", {0, 15, 30, 45}),
        ("uniform:1", {0}),
        ("uniform:50", set(range(50))),
        ("start:2,end:2", {49, 48, 1, 0}),
        (" Start:1 ", {49}),
        ("steps:0, 3, 6", {0, 3, 6}),
        ("none", set()),
    ],
)
def test_steps(text, steps):
    assert parse(text, 50) == Schedule(frozenset(steps))


def test_post_projects_nothing_in_the_loop():
    assert parse("post:4", 50) == Schedule(post=4)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "often",
        "end",
        "end:0",
        "end:-1",
        "end:51",
        "end:1,end:2",
        "space:2",
        "post:1,end:1",
        "post:99",
        "steps:",
        "steps:50",
        "steps:1,1",
        "start:30,end:30",
        "uniform:51",
    ],
)
def test_refusals_name_the_field(text):
    with pytest.raises(InvalidInputError, match=r"^schedule: "):
        parse(text, 50)
