"""The SDK's arguments as the orchestrator's requests."""

from dataclasses import replace

import pytest

from physdiff import wire
from physdiff.motion.report import Recipe, Scene, Segment
from physdiff_client import Box, InvalidInputError, Target, Waypoint
from physdiff_client.sdk import edits, requests

SEAT = Box((0, 0.2, 2), (0.5, 0.4, 0.5), 90)
REACH = Target("left_hand", (0.3, 1.2, 0.5), 1.0)


def test_zero_and_a_bare_floor_are_not_taken_for_left_out():
    plain, given = requests.generate("walk"), requests.generate("walk", scene=[], speed=0, direction=0)
    for field in "scene", "speed_m_s", "direction_degrees":
        assert given.HasField(field) and not plain.HasField(field)


def test_a_waypoint_and_a_target_may_be_tuples():
    records = {"path": [Waypoint(1, 2), Waypoint(3, 4, None, 90)], "targets": [REACH]}
    tuples = {"path": [(1, 2), (3, 4, None, 90)], "targets": [("left_hand", (0.3, 1.2, 0.5), 1)]}
    request = requests.generate("walk", seed=1, **tuples)
    assert request == requests.generate("walk", seed=1, **records)
    assert [each.HasField("heading_degrees") for each in request.path] == [False, True]


def test_a_clean_up_has_its_options(walk):
    cleaning = {"scene": [SEAT], "within": 0.05, "between": (1, 2), "legs_only": True}
    request = requests.project(walk, None, None, cleaning)
    assert wire.scene_from_proto(request.scene) == (SEAT,) and wire.range_from_proto(request.range) == (1, 2)
    assert request.within_m == 0.05 and request.legs_only
    with pytest.raises(TypeError, match="'prompt'; the settings are scene"):
        requests.project(walk, None, None, {"prompt": "walk"})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("scene", [(0, 0, 0)]),
        ("scene", SEAT),
        ("scene", [Box(1, 2)]),
        ("targets", [("gaze", 1, 2)]),
        ("targets", [Target("gaze", (0, 1, 2), None)]),
        ("path", [(1, None)]),
        ("speed", "fast"),
        ("loop", "yes"),
    ],
)
def test_a_wrong_type_is_refused_by_its_name(name, value):
    with pytest.raises(InvalidInputError, match=f"^{name}"):
        requests.generate("walk", **{name: value})


def test_a_recipe_gives_back_its_request():
    recipe = Recipe((Segment(2, "walk"),), 1, "none", 3, 2.5, 0, "model", version="1")
    asked = {"loop": True, "speed_m_s": 1.5, "direction_degrees": 0, "targets": (REACH,), "scene": Scene()}
    request = requests.generate(**edits.remake(replace(recipe, path=(Waypoint(1, 2, None, 90),), **asked)))
    assert request.loop and request.speed_m_s == 1.5 and request.HasField("direction_degrees")
    assert request.HasField("scene") and request.path[0].heading_degrees == 90 and request.targets[0].at_seconds == 1
    assert not requests.generate(**edits.remake(recipe)).HasField("scene")


def test_an_edit_stays_among_its_clips_boxes(walk):
    seated, asked = replace(walk, scene=(SEAT,)), {"prompt": "", "action": ""}
    assert edits.extend(seated, asked)["scene"] == edits.between(seated, seated, False, asked)["scene"] == [SEAT]
    assert edits.regenerate(seated, (1, 2), False, asked | {"scene": []})["scene"] == []
    assert "scene" not in edits.between(walk, seated, True, asked)  # the second may move, and its boxes cannot
