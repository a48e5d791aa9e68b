"""Facings and targets are met before physics, whatever the denoiser gave."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff import wire
from physdiff.motion import bodies, loops
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.report import Target, Waypoint
from physdiff.motion.track import Track, wrapped
from physdiff.v1 import motion_pb2 as pb
from physdiff_orchestrator.directing import approaching, measuring, paths, reaching, timing
from physdiff_orchestrator.directing.constraining import constrain
from physdiff_orchestrator.request.constraints import Constraints
from physdiff_orchestrator.request.keys import parse as parse_keys


@pytest.fixture(scope="module")
def long_walk(make, walk):
    laps = loops.repeated(make.cycle(walk), 8).cut(0, 210)
    return laps.moved(laps.root[0] * (-1, 0, -1))


@pytest.fixture(scope="module")
def idle(make):
    """Standing, with the arms hanging."""
    standing = make.standing(150)
    rotations = standing.rotations.copy()
    rotations[:, sk.SHOULDERS] = quat.about(quat.Z, [-1.3, 1.3])
    rotations[:, sk.ELBOWS] = quat.about(sk.ELBOW_AXES, 0.3)
    return replace(standing, rotations=rotations)


def reached(motion, *targets, keys=()):
    constraints = Constraints(30.0, targets=targets, keys=keys)
    result = reaching.reached(motion, constraints, targets)
    return result, [each.error for each in measuring.targets(result, constraints)]


def largest_step(motion):
    return quat.norm(np.diff(motion.joints - motion.root[:, None], axis=0)).max()


@pytest.mark.parametrize("seed", range(12))
def test_waypoints_facings_are_met_with_no_sudden_turn(long_walk, seed):
    rng = np.random.default_rng(seed)
    places = np.cumsum(rng.uniform((-1, 1.2), (1, 2), (3, 2)), axis=0)
    times = [2.5 * n + 2 if rng.random() < 0.5 else None for n in range(3)]
    path = tuple(Waypoint(x, z, at, rng.uniform(-360, 360)) for (x, z), at in zip(places, times, strict=True))
    constrained = constrain(long_walk, Constraints(30.0, path=path))
    errors = [each.error for each in measuring.measure(constrained.motion, constrained) if each.unit == "degrees"]
    assert errors and max(errors) < 5
    assert np.abs(np.diff(Track.of(constrained.motion).headings)).max() * 30 < np.radians(300)


def test_a_facing_is_kept_at_a_stop_and_between_waypoints_that_share_it(long_walk):
    for path in (Waypoint(0, 3, 3, 90), Waypoint(0, 3, 7)), (Waypoint(0, 3, 3, 90), Waypoint(0, 6, 7, 90)):
        headings = Track.of(constrain(long_walk, Constraints(30.0, path=path)).motion).headings
        assert np.abs(np.degrees(wrapped(headings[90:])) - 90).max() < 15 and abs(np.degrees(headings[20])) < 15


def test_a_body_keeps_its_pace_and_faces_the_middle_of_a_circle_that_is_given_closely(long_walk):
    angles = np.linspace(0, np.pi, 100)[1:]
    path = tuple(Waypoint(2 - 2 * np.cos(a), 2 * np.sin(a), heading_degrees=90 + np.degrees(a)) for a in angles)
    constraints = Constraints(30.0, path=path)
    assert paths.bends_m([paths.Knot(each.position, heading=each.heading) for each in constraints.places()]) < 1
    track = Track.of(constrain(long_walk, constraints).motion).at(slice(30, None))
    assert np.degrees(np.abs(wrapped(np.angle(2j - track.positions) - track.headings))).max() < 10


@pytest.mark.parametrize("seed", range(10))
def test_hands_and_gaze_are_put_on_their_targets_over_feet_that_stay(idle, seed):
    rng = np.random.default_rng(seed)
    motion = bodies.onto(idle, bodies.of_height(rng.uniform(1.6, 1.9)))
    points = rng.uniform((-0.3, 0.4, 0.25), (0.3, 1.6, 0.45), (2, 3))
    hands = Target("left_hand", tuple(points[0]), 1.5), Target("right_hand", tuple(points[1]), 3)
    result, errors = reached(motion, *hands, Target("gaze", (rng.uniform(-2, 2), rng.uniform(0, 2), 3), 3))
    assert max(errors[:2]) < 1 and errors[2] < 5 and largest_step(result) < 0.13
    assert_allclose(result.joints[:, sk.ANKLES], motion.joints[:, sk.ANKLES], atol=0.015)
    assert_allclose(result.joints[np.r_[:15, 121:150]], motion.joints[np.r_[:15, 121:150]], atol=1e-3)


@pytest.mark.parametrize("at_seconds", [0, 0.1, 5])
def test_a_target_at_either_end_is_met_with_no_jump(idle, at_seconds):
    result, (error,) = reached(idle, Target("left_hand", (0.2, 1.3, 0.4), at_seconds))
    assert error < 1 and largest_step(result) < 0.08


def test_a_target_out_of_reach_is_reached_for_in_balance(idle):
    result, (error,) = reached(idle, Target("right_hand", (0, 1.3, 5), 2))
    assert 400 < error < 450 and abs(result.root[60, 2]) < 0.25


def test_a_standing_foot_is_lifted_to_its_mark_and_stays_there(idle):
    result, (error,) = reached(idle, Target("left_foot", (0.2, 0, 0.45), 2))
    heights = result.joints[:, sk.FEET[0], 1] - idle.joints[:, sk.FEET[0], 1]
    assert error < 2.5 and heights[45:60].max() > 0.04 and np.abs(heights[62:]).max() < 0.01
    assert_allclose(result.joints[-1, sk.FEET[0]], result.joints[60, sk.FEET[0]], atol=0.01)
    assert_allclose(result.joints[:, sk.ANKLES[1]], idle.joints[:, sk.ANKLES[1]], atol=0.01)


def test_a_foot_is_raised_to_a_target_in_the_air(idle):
    result, (error,) = reached(idle, Target("right_foot", (-0.1, 0.6, 0.55), 2))
    assert error < 2 and result.root[60, 0] > 0.04  # over the left foot


def test_a_target_leaves_the_frames_of_a_key_alone(idle):
    keys, _ = parse_keys([pb.Key(motion=wire.motion_to_proto(idle.cut(0, 45)))], None, 30.0, None, ())
    result, errors = reached(
        idle, Target("left_hand", (0.2, 0.9, 0.4), 2), Target("left_foot", (0.2, 0, 0.3), 2), keys=keys
    )
    assert max(errors) < 3
    assert_allclose(result.joints[:45], idle.joints[:45], atol=2e-3)


def test_a_motions_own_reach_is_moved_to_the_targets_time(idle):
    reaching_at_1, _ = reached(idle, Target("right_hand", (-0.2, 1.4, 0.45), 1))
    later = timing.on_time(reaching_at_1, Constraints(30.0, targets=(Target("right_hand", (0, 1.4, 0.5), 1.8),)))
    heights = later.joints[:, sk.WRISTS[1], 1]
    assert later.frames == 150 and heights.argmax() == pytest.approx(54, abs=1) and largest_step(later) < 0.1


@pytest.mark.parametrize("point", [(2, 1, 1), (-1, 1, -2)])
def test_a_body_is_taken_to_a_far_target_and_left_alone_for_a_near_one(idle, point):
    track, journeys = approaching.approach(idle, Constraints(30.0, targets=(Target("left_hand", point, 4),)))
    to_target = complex(point[2], point[0]) - track.positions[120]
    assert abs(to_target) < 0.55 and abs(wrapped(np.angle(to_target) - track.headings[120])) < 1
    ((start, end, action),) = approaching.walks(journeys)
    assert start == 0 and 2 < end < 3.3 and action == "walk"
    assert not approaching.approach(idle, Constraints(30.0, targets=(Target("left_hand", (0.2, 1, 0.5), 4),)))[1]
