import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff import wire
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff_client import InvalidInputError, Motion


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
