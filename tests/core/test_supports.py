from dataclasses import replace

import numpy as np
import pytest

from physdiff.motion import quaternion as quat
from physdiff.motion import scene, surface
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.floor import implied_floor
from physdiff.motion.signal import rise
from physdiff.motion.supports import find_scene


def bent(make, hips, knees, lean, frames=60):
    """A body that holds a pose on flat feet: its hips and knees bent, and its trunk leaning forward, in radians."""
    rotations = make.standing(frames).rotations.copy()
    for joints, angle in (sk.HIPS, -hips), (sk.KNEES, knees), (sk.ANKLES, hips - knees), (sk.SPINE1, lean):
        rotations[:, joints] = quat.about(quat.X, angle)
    pose = Motion(np.zeros((frames, 3)), rotations)
    return pose.moved((0, -surface.lowest(*surface.posed(pose))[0], 0))


def leaping(make, height_m):
    """A body that stands, leaps a metre ahead in free fall, and stands again at this height."""
    standing, seconds = make.standing(90), np.clip(np.arange(90) / 30 - 1, 0, 0.7)
    heights = (height_m / 0.7 + surface.GRAVITY * 0.35) * seconds - surface.GRAVITY * seconds**2 / 2
    return standing.moved(np.column_stack([0 * seconds, heights, seconds / 0.7]))


@pytest.mark.parametrize("degrees", [0, 130])
def test_a_sitter_gets_a_seat_that_touches_it_and_faces_its_way(make, degrees):
    sitter = bent(make, hips=1.5, knees=1.5, lean=0.1)
    rotations = sitter.rotations.copy()
    rotations[:, sk.PELVIS] = quat.about(quat.Y, np.radians(degrees))
    sitter = replace(sitter, rotations=rotations).moved((3, 0, -2))
    (seat,) = find_scene(sitter)
    assert 0.35 < scene.top(seat) < 0.48 and seat.heading_degrees == pytest.approx(degrees, abs=3)
    assert scene.ground_height([seat], sitter.root[0]) == scene.top(seat)
    assert abs(surface.lowest(*surface.posed(sitter), [seat])).max() < 0.02


def test_a_squat_and_sitting_on_the_floor_get_no_box(make):
    assert find_scene(bent(make, hips=1.5, knees=2.2, lean=0.9)) == ()
    assert find_scene(bent(make, hips=1.6, knees=0.1, lean=0)) == ()


@pytest.mark.parametrize("height_m", [0.45, -0.45])
def test_a_leap_to_another_height_gets_a_ledge_that_explains_it(make, height_m):
    leap = leaping(make, height_m).moved((0, max(-height_m, 0), 0))
    (ledge,) = find_scene(leap)
    assert scene.top(ledge) == pytest.approx(0.45, abs=0.01)
    assert np.abs(implied_floor(replace(leap, scene=(ledge,))).height).max() < 0.03


def test_a_body_that_jumps_floats_or_drifts_gets_no_box(make, walk):
    ramp = np.linspace(0, 1, walk.frames)
    hovering = make.standing(150).moved(np.outer(0.5 * rise(np.maximum(np.arange(150) - 30, 0) / 45), quat.Y))
    bobbing = walk.moved(np.outer(0.15 + 0.15 * np.sin(5 * np.pi * ramp), quat.Y))
    for motion in leaping(make, 0), hovering, bobbing, walk.moved((0, 0.4, 0)), walk.moved(np.outer(ramp, (0, 0.3, 0))):
        assert find_scene(motion) == ()


def test_a_rest_pose_under_the_floor_is_no_lower_level(make):
    assert find_scene(make.standing().moved(np.outer(np.arange(60) < 12, (1, -0.95, 0)))) == ()


@pytest.mark.parametrize("fps", [10, 120])
def test_the_frame_rate_hardly_matters(make, fps):
    (ledge,) = find_scene(leaping(make, 0.45).resample(fps))
    assert scene.top(ledge) == pytest.approx(0.45, abs=0.02)


def test_generated_dances_get_no_box(data):
    assert not any(map(find_scene, Motion.load_all(data / "generated" / "wild_dances.npz")))
