from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.errors import InvalidInputError
from physdiff.motion import loops
from physdiff.motion import quaternion as quat
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box
from physdiff.motion.track import Track


def jerks(motion):
    return np.linalg.norm(np.diff(motion.joints, 3, axis=0), axis=-1).mean(axis=1)


def bent(motion, radians_per_frame):
    track, turns = Track.of(motion), radians_per_frame * np.arange(motion.frames)
    steps = np.diff(track.positions, prepend=0) * np.exp(1j * turns)
    return Track(np.cumsum(steps), track.headings + turns).applied_to(motion)


@pytest.mark.parametrize("seed", range(5))
def test_any_motion_closes_with_no_more_jerk_at_the_seam_than_elsewhere(make, seed):
    cycle = loops.closed(make.flailing(seed))
    assert cycle.loop and cycle.frames == 60
    assert_allclose(loops.Stride.of(cycle).carry_points(cycle.joints[0]), cycle.joints[-1], atol=1e-9)
    assert jerks(loops.repeated(cycle, 2))[57:59].max() <= jerks(cycle).max()


@pytest.mark.parametrize("turn", [0, 0.02])
def test_a_walk_gives_whole_strides_with_its_speed_and_its_turn(walk, turn):
    cycle = loops.find(bent(walk, turn))
    steps = cycle.frames - 1
    assert steps > 25 and loops.Stride.of(cycle).turn == pytest.approx(turn * steps, rel=0.15, abs=1e-9)
    speeds = [np.linalg.norm(np.diff(each.root, axis=0), axis=1).mean() for each in (cycle, walk)]
    assert speeds[0] == pytest.approx(speeds[1], rel=0.15)


def test_a_range_bounds_the_cycle_and_hands_close_too(walk):
    hands = np.linspace((0, 1), (1, 0), walk.frames)
    cycle = loops.find(replace(walk, hands=hands), (1.2, 99))
    assert cycle.root[0, 2] >= walk.root[36, 2] - 1e-9
    assert_allclose(cycle.hands[0], cycle.hands[-1])
    assert loops.find(cycle) is cycle


@pytest.mark.parametrize("stored_frames", [30, 31])
def test_a_cycle_on_the_spot_is_found_whole_with_or_without_its_repeated_frame(make, stored_frames):
    swing = 0.5 * np.sin(2 * np.pi * np.arange(stored_frames) / 30)
    rotations = make.standing(stored_frames).rotations.copy()
    rotations[:, 1], rotations[:, 2] = quat.about(quat.X, swing), quat.about(quat.X, -swing)
    cycle = loops.find(Motion(make.standing(stored_frames).root, rotations))
    assert cycle.frames == 31
    assert_allclose(cycle.joints[-1], cycle.joints[0], atol=1e-9)
    assert_allclose(cycle.rotations[:30], rotations[:30], atol=0.01)


def test_boxes_are_laid_out_again_only_by_a_cycle_that_travels(walk, make):
    box = Box((0.0, 0.2, 0.0), (0.4, 0.4, 0.4))
    still, walking = (loops.closed(replace(each, scene=(box,))) for each in (make.standing(), walk))
    assert loops.repeated(still, 3).scene == (box,) and len(loops.repeated(walking, 3).scene) == 3


@pytest.mark.parametrize(
    ("between", "named"), [((5, 6), "range.start_seconds"), ((1, 1), "range.end_seconds"), ((1, 1.2), "0.4 to 60 s")]
)
def test_a_bad_range_is_named(walk, between, named):
    with pytest.raises(InvalidInputError, match=named):
        loops.find(walk, between)


def test_a_motion_that_never_comes_round_is_refused(make):
    rotations = make.standing(15).rotations.copy()
    rotations[:, 0] = quat.about(quat.X, np.linspace(0, 1.5, 15))
    with pytest.raises(InvalidInputError, match="no pose comes round"):
        loops.find(replace(make.standing(15), rotations=rotations))


def test_a_clip_that_was_keyed_as_a_cycle_keeps_all_its_frames(make):
    there_and_back = make.flailing(0).at(np.r_[0:56:8, 56:-1:-8], 24.0)
    cycle = loops.find(there_and_back)
    assert cycle.loop and cycle.frames == there_and_back.frames
