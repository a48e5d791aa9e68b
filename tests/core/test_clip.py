from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff import wire
from physdiff.motion import bodies, footfalls, scene
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff_client import Box, InvalidInputError, Motion


def test_rest_pose_faces_z_with_left_at_x(make):
    joints = make.standing().joints[0]
    assert joints[sk.WRISTS[0], 0] > 0.6 and joints[sk.FEET[0], 2] > joints[sk.ANKLES[0], 2]
    assert_allclose(joints[[sk.ANKLES[0], sk.FEET[0]], 1], (0.070, 0.018), atol=1e-6)


def test_mirroring_reflects_the_joints(make):
    motion = make.flailing(0)
    assert_allclose(motion.mirrored().joints, motion.joints[:, sk.MIRRORED] * (-1, 1, 1), atol=1e-12)


def test_resampling_there_and_back(make):
    motion = make.flailing(1, frames=61)
    assert motion.resample(120).frames == 241
    assert_allclose(motion.resample(24).resample(30).joints, motion.joints, atol=2e-3)


@pytest.mark.parametrize("seed", range(6))
def test_from_joints_keeps_the_joints_and_never_flips(make, seed):
    source = make.flailing(seed)
    fitted = Motion.from_joints(source.joints * 1.1, fps=30)
    assert_allclose(fitted.joints, source.joints * 1.1, atol=4e-3)
    assert quat.norm(quat.to_rotvec(quat.relative(fitted.rotations[:-1], fitted.rotations[1:]))).max() < 0.3
    # Positions fix the twist of a bent limb, so the true rotations come back.
    error = quat.relative(fitted.world_rotations, source.world_rotations)[:, sk.HIPS + sk.SHOULDERS]
    assert quat.norm(quat.to_rotvec(error)).max() < 0.1


def test_from_joints_leaves_straight_limbs_untwisted_and_feet_flat(make):
    fitted = Motion.from_joints(make.standing().joints, fps=30)
    angles = quat.norm(quat.to_rotvec(fitted.world_rotations))[..., 0]
    assert angles[:, sk.ANKLES].max() < 0.02 and angles[:, sk.HIPS].max() < 0.25 and angles.max() < 0.8


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda j: j[:, :21], r"joints: must have shape \(frames, 22, 3\)"),
        (lambda j: j[:1], "joints: needs at least 2 frames"),
        (lambda j: np.where(np.arange(3) == 1, np.nan, j), r"joints: NaN or infinity at index \[0, 0, 1\]"),
        (lambda j: j * 100, "are the units metres"),
        (lambda j: j * 0, "joints: the body is about 0 m tall"),
        (lambda j: "walk", "joints: must be an array of numbers"),
    ],
)
def test_bad_joints_are_refused_by_cause(make, spoil, message):
    with pytest.raises(InvalidInputError, match=message):
        Motion.from_joints(spoil(make.standing().joints), fps=30)


def test_a_motion_does_not_share_the_callers_arrays(make):
    root = np.zeros((60, 3))
    motion = Motion(root, make.standing().rotations)
    root += 1
    assert not motion.root.any() and not motion.joints.flags.writeable


def test_the_wire_keeps_everything(walk):
    back = wire.motion_from_proto(wire.motion_to_proto(walk))
    assert (back.report, back.recipe, back.fps) == (walk.report, walk.recipe, walk.fps)
    assert_allclose(back.joints, walk.joints, atol=1e-6)


@pytest.mark.parametrize("degrees", [0, 70])
@pytest.mark.parametrize("fps", [17, 24, 120])
def test_a_resampled_loop_still_closes_and_is_smooth_at_its_seam(make, walk, fps, degrees):
    cycle = make.cycle(walk, degrees)
    other = cycle.resample(fps)
    assert other.loop and abs((other.frames - 1) / fps - (cycle.frames - 1) / 30) <= 0.5 / fps
    assert_allclose(other.joints[[0, -1]], cycle.joints[[0, -1]], atol=1e-9)
    leaving, arriving = np.diff(cycle.at(np.array([0, 1e-3, cycle.frames - 1.001, cycle.frames - 1]), 30).root, axis=0)[
        ::2
    ]
    assert_allclose(quat.rotate(quat.about(quat.Y, np.radians(degrees)), leaving), arriving, atol=1e-7)


def test_only_all_of_a_loop_is_a_loop(make, walk):
    cycle = make.cycle(walk)
    whole = cycle.mirrored(), cycle.moved((1, 0, 0)), cycle.cut(0, 99), bodies.onto(cycle, sk.OFFSETS * (1, 1.2, 1))
    parts = cycle.cut(0, -1), cycle.cut(1, 99), cycle.resample(30, 10), cycle.at(np.array([0.0, 5.5]), 30)
    assert all(each.loop for each in whole) and not any(each.loop for each in parts)


@pytest.mark.parametrize(
    "change",
    [
        lambda motion: motion.mirrored(),
        lambda motion: motion.moved((1, 2, 3)),
        lambda motion: motion.resample(50).cut(0, 9),
        lambda motion: bodies.onto(motion, 0.7 * sk.OFFSETS),
        lambda motion: bodies.onto(motion, sk.OFFSETS * (1, 1.2, 1)),
    ],
)
def test_a_body_stays_on_its_box(make, change):
    standing = make.standing().moved((2, 0.5, 1))
    result = change(replace(standing, scene=(Box((2.1, 0.25, 1.1), (0.8, 0.5, 0.6), 20),)))
    assert_allclose(scene.clearance(result.scene, result.joints[0, sk.FEET]), 0.018, atol=0.006)


def test_speed_is_over_the_floor(make):
    assert make.standing(31).moved(np.outer(np.linspace(0, 1, 31), (3, 9, -4))).speed == pytest.approx(5)


@pytest.mark.parametrize(
    ("contacts", "loop", "expected"),
    [
        ("####.###......#.....####", False, [(8, "up"), (20, "down")]),
        ("#.........##", False, [(1, "up"), (10, "down")]),
        ("######......#", True, [(0, "down"), (6, "up")]),
        (".#####.....####.", True, [(6, "up"), (11, "down")]),
    ],
)
def test_contact_events_leave_out_bounces_and_go_round_a_loop(contacts, loop, expected):
    events = footfalls.events(np.array([(True, each == "#") for each in contacts]), 30, loop)
    assert [(round(30 * each.at_seconds), each.name) for each in events] == [
        (frame, f"right_foot_{kind}") for frame, kind in expected
    ]
