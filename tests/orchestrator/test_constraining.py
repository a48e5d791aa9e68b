"""Constraining meets every constraint by itself, whatever the denoiser gave it."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from physdiff import wire
from physdiff.motion import bodies
from physdiff.motion.report import Start, Waypoint
from physdiff.motion.track import Track, curve
from physdiff.v1 import motion_pb2 as pb
from physdiff_orchestrator.directing.constraining import constrain
from physdiff_orchestrator.directing.measuring import measure
from physdiff_orchestrator.request.constraints import Constraints
from physdiff_orchestrator.request.keys import parse as parse_keys
from physdiff_orchestrator.sampling.plan import known_parts


def directed(start=None, path=(), keys=(), fps=30.0):
    parsed, offsets = parse_keys(keys, None, fps, None, ())
    return Constraints(fps, offsets, start, tuple(Waypoint(**each) for each in path), parsed)


def key(motion, at, **options):
    return pb.Key(motion=wire.motion_to_proto(motion), at_seconds=at, **options)


def errors(motion, constraints):
    constrained = constrain(motion, constraints)
    return {each.name: each.error for each in measure(constrained.motion, constrained)}, constrained


@pytest.mark.parametrize("seed", range(25))
def test_keys_are_in_the_constrained_motion_exactly(make, walk, seed):
    rng, keys, at = np.random.default_rng(seed), [], 0.0
    for _ in range(rng.integers(1, 5)):
        at += rng.choice([0, 1 / 30, 0.2, 2])
        clip = walk.cut(first := rng.integers(40), first + rng.choice([2, 5, 40])).moved(rng.normal(size=3) * (1, 0, 1))
        options = dict(zip(("pose", "lower_body", "movable"), map(bool, rng.random(3) < 0.3), strict=True))
        keys.append(key(clip, at, **options))
        at += 1 / 30 if options["pose"] else clip.seconds
    found, _ = errors(make.flailing(seed, max(2, round(30 * at) + rng.choice([0, 1, 50]))), directed(keys=keys))
    assert len(found) == len(keys) and max(found.values()) < 1e-3


@pytest.mark.parametrize("seed", range(15))
def test_a_path_is_passed_on_time_from_the_start(make, seed):
    rng = np.random.default_rng(seed)
    x, z = np.cumsum(rng.normal(0, 1.5, (2, 4)), axis=1)
    path = [{"x_m": x[n], "z_m": z[n]} | ({"at_seconds": 3 * n} if rng.random() < 0.5 else {}) for n in (1, 2, 3)]
    start = Start(x_m=x[0], z_m=z[0], heading_degrees=rng.uniform(-400, 400))
    found, _ = errors(make.standing(300), directed(start, path))
    assert found.pop("start") < 1e-6 and found.pop("start.heading_degrees") < 5
    assert "path" in found and max(found.values()) < 10


def with_hands(motion, closure):
    return replace(motion, hands=np.full((motion.frames, 2), closure))


def test_hands_survive_a_path_and_another_body(make):
    constraints = Constraints(30.0, bodies.of_height(1.3), Start(1, 1, 90), (Waypoint(2, 2),))
    assert_array_equal(constrain(with_hands(make.standing(), 0.3), constraints).motion.hands, 0.3)


@pytest.mark.parametrize("options", [{}, {"movable": True}, {"pose": True}])
def test_a_key_keeps_its_own_hands_and_they_are_blended_in(make, walk, options):
    fists = directed(keys=[key(with_hands(walk.cut(0, 20), 1.0), 2, **options)])
    hands = constrain(with_hands(make.standing(150), 0.25), fists).motion.hands
    assert_allclose(hands[fists.keys[0].frames], 1)
    assert_allclose(hands[np.r_[:35, 105:150]], 0.25)
    assert np.abs(np.diff(hands, axis=0)).max() < 0.1
    assert_allclose(constrain(make.standing(150), fists).motion.hands, 1)


def test_a_key_with_no_hands_or_no_upper_body_leaves_the_motions_own(make, walk):
    keys = [key(walk.cut(0, 20), 0), key(with_hands(walk.cut(20, 40), 1.0), 2, lower_body=True)]
    assert_array_equal(constrain(with_hands(make.standing(150), 0.25), directed(keys=keys)).motion.hands, 0.25)
    assert constrain(make.standing(150), directed(keys=keys)).motion.hands is None


def test_a_motion_eases_into_a_key(make, walk):
    joints = constrain(make.standing(150), directed(keys=[key(walk.cut(0, 20), 2, movable=True)])).motion.joints
    assert np.linalg.norm(np.diff(joints, axis=0), axis=-1).max() < 0.2  # a cut would move the wrists by 0.6 m


def test_the_jolt_with_which_a_pose_is_reached_is_smoothed_away(make):
    jolted = make.standing(90).moved(np.outer(np.arange(90) == 45, (0, 0.1, 0)))
    pose = key(make.standing(2).moved((0, 0.1, 0)), 1.5, pose=True)
    heights = constrain(jolted, directed(keys=[pose])).motion.root[:, 1]
    assert heights[45] == pytest.approx(heights[0] + 0.1) and np.abs(np.diff(heights)).max() < 0.02


def test_a_motion_that_was_sampled_on_a_planned_track_is_not_steered_again(make):
    constraints = directed(path=[{"x_m": 0, "z_m": 3}, {"x_m": 0, "z_m": 0}])
    rough = constrain(make.standing(210), constraints).motion
    again = constrain(rough, constraints, Track.of(rough)).motion
    assert np.abs(again.joints - rough.joints).max() < 0.02


def test_errors_are_measured_against_what_was_asked(make, walk):
    path = [{"x_m": 0, "z_m": 4, "at_seconds": 4}]
    constraints = directed(Start(heading_degrees=0), path, [key(walk.cut(0, 10), 4.5, movable=True)])
    _, constrained = errors(make.standing(150), constraints)
    found = {each.name: each.error for each in measure(constrained.motion.moved((0.2, 0, 0)), constrained)}
    expected = {"start": 20, "start.heading_degrees": 0, "keys[0]": 20, "path[0]": 20, "path": 20}
    assert found == pytest.approx(expected, abs=1)


def test_a_movable_key_stays_whole_and_a_fixed_one_stays_put(make, walk):
    far = walk.cut(0, 30).moved((3, 0, 4))
    for movable in True, False:
        _, constrained = errors(make.standing(120), directed(Start(), keys=[key(far, 3, movable=movable)]))
        steps = np.abs(np.diff(Track.of(constrained.motion).positions))
        assert steps[90:] == pytest.approx(np.abs(np.diff(Track.of(far).positions)), abs=1e-6)
        assert steps[:90].sum() == pytest.approx(0 if movable else 5, abs=0.1)


@pytest.mark.parametrize("fps", [10, 24, 30, 60])
def test_keys_that_fill_a_shot_leave_no_row_to_denoise(make, fps):
    for frames in range(8, 20):
        clips = [key(make.standing(n, fps), at / fps) for n, at in ((5, 0), (frames - 5, 5))]
        rows = int(np.ceil((frames - 1) / fps * 20 - 1e-6)) + 1
        assert known_parts(directed(keys=clips, fps=fps).keys, rows, fps / 20).all()


def test_the_curve_passes_its_knots_and_is_straight_where_they_are():
    knots = [0, 1, 1, 2, 3, 4, 4 + 3j]
    line, indices = curve(knots)
    assert line[indices] == pytest.approx(knots) and np.abs(line[: indices[4]].imag).max() < 1e-9
