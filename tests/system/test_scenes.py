from dataclasses import replace

import numpy as np
import pytest
from benchmarks.quality.scenes import ends_on, height_error_m, seat_load

from physdiff.errors import InvalidInputError
from physdiff.motion import scene
from physdiff_client import Box

CHAIR = Box((-1.2, 0.24, 2.2), (0.5, 0.48, 0.45), 160)
STEPS = [Box((1, 0.085, 2.64), (1.2, 0.17, 0.28)), Box((1, 0.17, 2.92), (1.2, 0.34, 0.28))]
STEPS += [Box((1, 0.255, 3.66), (1.2, 0.51, 1.2))]


@pytest.fixture(scope="module")
def climb(client):
    return client.generate("a person climbs the stairs", seconds=4, seed=0, preset="fast")


def test_a_timeline_sits_on_the_chair_and_climbs_the_steps(client):
    timeline = [
        ("a person walks to a chair", 3.5),
        ("a person turns around", 2),
        ("a person sits down", 3),
        ("a person stands up from a chair", 2.5),
        ("a person waves", 2.5),
        ("a person climbs the stairs", 6.5),
    ]
    motion = client.generate(timeline, scene=[CHAIR, *STEPS], seed=0, preset="fast")
    assert motion.seconds == 20 and len(motion.scene) == 4
    assert np.hypot(*motion.root[0, ::2]) < 0.05
    assert seat_load(motion, [CHAIR]) > 0.05 and ends_on(motion, 0.51)


def test_a_sitter_with_no_scene_gets_a_seat_that_bears_it(client):
    motion = client.generate("a person sits down", seconds=4, seed=0, preset="fast")
    assert len(motion.scene) == 1 and seat_load(motion, motion.scene) > 0.05


def test_stairs_are_built_for_a_climb_and_found_again(client, climb):
    assert len(climb.scene) >= 2 and ends_on(climb, scene.top(climb.scene[-1])) and climb.recipe.scene is None
    found = client.project(replace(climb, scene=()))
    assert max(map(scene.top, found.scene)) == pytest.approx(scene.top(climb.scene[-1]), abs=0.03)
    assert height_error_m(climb, found) < 0.03
    assert ends_on(client.project(climb, scene=[]), 0)


def test_a_climb_is_extended_down_its_own_stairs(client, climb):
    back = client.extend(climb, "a person walks down the stairs", seconds=6, seed=0, preset="fast", schedule="none")
    assert np.allclose(back.joints[: climb.frames], climb.joints, atol=0.02) and ends_on(back, 0)


def test_a_shot_lasts_as_long_as_its_flight_takes_and_can_be_remade(client):
    long = [Box((0, 0.08 * n, 0.3 * n), (1, 0.16 * n, 0.3)) for n in range(1, 11)]
    motion = client.generate("a person climbs the stairs", scene=long, seed=0, steps=3, schedule="none")
    assert motion.seconds > 6 and ends_on(motion, 1.6)
    assert np.allclose(client.remake(motion.recipe).joints, motion.joints, atol=1e-3)


@pytest.mark.parametrize(
    ("prompt", "settings", "message"),
    [
        ("a person climbs the stairs", {"scene": STEPS, "start": (9, 9), "seconds": 2}, "seconds: .* needs at least"),
        ("a person sits down", {"scene": STEPS[:1], "seconds": 3}, "scene: has no seat"),
        ("a person walks", {"scene": [Box((0, 1, 2), (3, 2, 0.2))], "path": [(0, 4)]}, "path: meets a wall of 2.00 m"),
    ],
)
def test_what_a_scene_does_not_allow_is_refused(client, prompt, settings, message):
    with pytest.raises(InvalidInputError, match=message):
        client.generate(prompt, seed=0, **settings)
