from dataclasses import astuple, replace

import numpy as np
import pytest

from physdiff.motion import metrics
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.floor import implied_floor, regrounded_ranges
from physdiff.motion.signal import time_ranges


@pytest.mark.parametrize(
    ("height", "expected"), [(0, (0, 0, 0)), (0.004, (0, 0, 0)), (0.025, (0, 20, 0)), (-0.015, (10, 0, 0))]
)
def test_penetrate_and_float_have_a_5_mm_tolerance(make, height, expected):
    errors = metrics.physical_errors(make.standing().moved((0, height, 0)))
    assert astuple(errors)[:3] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("fps", [20, 30, 120])
def test_skate_is_travel_per_frame_at_20_fps(make, fps):
    sliding = make.standing(2 * fps, fps).moved(np.outer(np.arange(2 * fps) / fps, (0.12, 0, 0.16)))
    assert metrics.physical_errors(sliding).skate_mm == pytest.approx(10)
    assert metrics.physical_errors(sliding.moved((0, 0.006, 0))).skate_mm == 0


def test_the_surface_is_measured_and_not_the_joints(make):
    lying = make.standing()
    rotations = lying.rotations.copy()
    rotations[:, 0] = quat.about(quat.X, -np.pi / 2)
    lying = replace(lying, rotations=rotations)
    lying = lying.moved((0, -lying.joints[..., 1].min(), 0))
    assert metrics.physical_errors(lying).penetrate_mm > 30


def test_crossed_legs_overlap(make):
    apart = make.standing()
    rotations = apart.rotations.copy()
    rotations[:, sk.HIPS] = quat.about(quat.Z, np.array([-0.2, 0.2]))
    assert metrics.limb_overlap_mm(apart) == 0
    assert metrics.limb_overlap_mm(replace(apart, rotations=rotations)) > 70


def test_a_jump_is_flight_and_hovering_is_not(make):
    t = np.arange(90) / 30 - 1.5
    jump = np.maximum(0.4 - 9.81 / 2 * t**2, 0)
    floor = implied_floor(make.standing(90).moved(np.outer(jump + 0.2, quat.Y)))
    assert floor.height == pytest.approx(0.2, abs=0.01) and floor.flight[jump > 0.05].all()

    hover = implied_floor(make.standing(90).moved(np.outer(0.3 * np.exp(-((t / 0.6) ** 2)), quat.Y)))
    assert not hover.flight.any() and np.abs(hover.clearance).max() < 0.005


def test_only_the_feet_that_touch_count_for_skate(make):
    standing = make.standing(40, 20)
    rotations = standing.rotations.copy()
    rotations[:, sk.KNEES[0]] = quat.about(quat.X, np.linspace(1, 2, 40))  # the left foot swings in the air
    on_one_foot = replace(standing, rotations=rotations)
    assert metrics.physical_errors(on_one_foot).skate_mm == 0
    sliding = on_one_foot.moved(np.outer(np.arange(40), (0.01, 0, 0)))
    assert metrics.physical_errors(sliding).skate_mm == pytest.approx(10)


def test_a_foot_must_touch_in_both_frames_to_skate(make):
    frames = np.arange(40)
    hopping = make.standing(40, 20).moved(np.outer(frames, (0.01, 0, 0)) + np.outer(frames % 2, (0, 0.02, 0)))
    assert metrics.physical_errors(hopping).skate_mm == 0


def test_errors_by_frame_say_when(make):
    shift = np.zeros((60, 3))
    shift[:15, 1], shift[15:30, 1], shift[45:, 0] = -0.015, 0.025, 0.01 * np.arange(15)
    errors = metrics.errors_by_frame(make.standing(60, 30).moved(shift))
    assert errors[[5, 22, 37, 54]] == pytest.approx(np.array([(10, 0, 0), (0, 20, 0), (0, 0, 0), (0, 0, 15)]), abs=0.05)


@pytest.mark.parametrize("fps", [20, 60])
def test_jerk_is_the_third_derivative(make, fps):
    t = np.arange(fps) / fps
    assert metrics.jerk(make.standing(fps, fps).moved(np.outer(t**3, quat.X))) == pytest.approx(6)
    assert metrics.jerk(make.standing(3)) == 0


def test_a_slow_bob_is_not_flight(make):
    t = np.arange(90) / 30 - 1.5
    bob = np.maximum(0.1 - 0.2 * 9.81 / 2 * t**2, 0)  # as short as a jump, but falling at a fifth of g
    assert not implied_floor(make.standing(90).moved(np.outer(bob, quat.Y))).flight.any()


@pytest.mark.parametrize(("height", "lowering", "ranges"), [(0.004, 0, ()), (0.03, 0.03, ()), (-0.2, -0.2, ((0, 2),))])
def test_a_motion_on_the_floor_is_left_there_and_a_large_move_is_reported(make, height, lowering, ranges):
    floor = implied_floor(make.standing().moved((0, height, 0)))
    assert floor.lowering == pytest.approx(lowering)
    assert regrounded_ranges(floor.lowering, 30) == ranges


def test_time_ranges_bridge_short_gaps_only():
    mask = np.repeat([True, False, True, False, True], [10, 2, 8, 10, 10])
    assert time_ranges(mask, fps=10) == ((0, 2), (3, 4))
