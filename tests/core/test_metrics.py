from dataclasses import astuple, replace

import numpy as np
import pytest

from physdiff.motion import metrics
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.floor import implied_floor


@pytest.mark.parametrize(
    ("height", "expected"), [(0, (0, 0, 0)), (0.004, (0, 0, 0)), (0.025, (0, 20, 0)), (-0.015, (10, 0, 0))]
)
def test_penetrate_and_float_have_a_5_mm_tolerance(make, height, expected):
    assert astuple(metrics.physical_errors(make.standing().moved((0, height, 0)))) == pytest.approx(expected, abs=1e-6)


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
