"""The user's performance is kept: its worst departure is told, and they choose how much of it is cleaned."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion import metrics
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff_physics.job import Job
from physdiff_physics.keeping import Keeping, frames_to_simulate
from physdiff_physics.policy import Policy
from physdiff_physics.projection import project


def cleaned(motion, **keeping):
    (result,) = project(Policy(), [Job(motion, keeping=Keeping(**keeping))])
    return result


def shoved(motion, at_seconds, metres):
    return motion.moved(np.outer(np.arange(motion.frames) >= at_seconds * motion.fps, (metres, 0, 0)))


@pytest.mark.parametrize("fps", [30, 24])
def test_the_departure_is_the_worst_joint_s_from_the_input_on_the_floor(make, fps):
    source = shoved(make.standing(2 * fps, fps), 1, 0.06)
    result = cleaned(source.moved((0, 0.4, 0)))
    distances_mm = 1000 * np.linalg.norm(result.joints - source.joints, axis=-1)
    joint, at_seconds, distance_mm = vars(result.report.departure).values()
    assert distance_mm == pytest.approx(distances_mm.max(), abs=0.5) and distance_mm > 30
    assert distance_mm == pytest.approx(distances_mm[round(at_seconds * fps), sk.NAMES.index(joint)], abs=0.5)
    assert not result.report.constraints


def test_within_brings_the_worst_joint_closer(make):
    rotations = make.standing().rotations.copy()
    rotations[:, sk.SHOULDERS[0]] = quat.about(quat.Y, 0.6 * np.sin(np.arange(60) / 2.5))  # a quick swing of one arm
    swinging = Motion(make.standing().root, rotations)
    free_mm = cleaned(swinging).report.departure.distance_mm
    near = cleaned(swinging, within_m=0.75 * free_mm / 1000).report
    assert near.departure.distance_mm < 0.9 * free_mm


def test_within_says_if_it_is_not_met(walk):
    (unmet,) = cleaned(shoved(walk.cut(0, 30), 0.5, 0.2), within_m=0.02).report.unmet
    assert unmet.name == "within" and unmet.error > unmet.tolerance == 2


@pytest.mark.parametrize("fps", [30, 24])
def test_a_range_is_cleaned_and_the_rest_keeps_its_bits(walk, fps):
    walk = walk.resample(fps)
    seconds = np.arange(walk.frames) / fps
    source = walk.moved(np.outer(0.1 * np.exp(-(((seconds - 1.5) / 0.4) ** 4)), (0, 1, 0)))  # it floats midway
    source = shoved(source, 2.8, 20)  # no body could follow that
    result, kept = cleaned(source, range=(0.5, 2.5)), (seconds < 0.5) | (seconds > 2.5)
    assert np.array_equal(result.root[kept], source.root[kept])
    assert np.array_equal(result.rotations[kept], source.rotations[kept])
    assert result.report.errors == metrics.physical_errors(result) and result.ground_forces is None
    assert result.report.errors.float_mm < metrics.physical_errors(source).float_mm / 2
    assert all(0.5 < time < 2.5 for stretch in result.report.regrounded_ranges for time in stretch)
    before_shove = round(2.7 * fps)
    assert metrics.jerk(result.cut(0, before_shove)) < 1.5 * metrics.jerk(source.cut(0, before_shove))


def test_times_in_a_range_are_the_clip_s(walk):
    assert cleaned(shoved(walk, 2, 20), range=(1, 3)).at_seconds == pytest.approx(2)
    ((start, end),) = cleaned(shoved(walk, 2.5, 0.43), range=(1.8, 3)).report.helped_ranges
    assert 1.8 <= start < 2.5 < end <= 3


def test_a_range_that_starts_in_flight_is_simulated_from_the_take_off(stored):
    jump = Motion.load(stored / "jump-format-1.npz")
    top = int(jump.root[:, 1].argmax())
    start, stop = frames_to_simulate(jump, (top / jump.fps, jump.seconds))
    assert top - 20 < start < top - 2 and stop == jump.frames


def test_legs_only_keeps_the_rotations_above_the_pelvis(walk):
    source = walk.moved((0, 0.1, 0))
    whole, legs = cleaned(source), cleaned(source, legs_only=True)
    upper = sk.PARTS == sk.UPPER
    assert_allclose(legs.rotations[:, upper], source.rotations[:, upper], atol=1e-12)
    assert_allclose(legs.joints[:, ~upper], whole.joints[:, ~upper], atol=1e-9)
