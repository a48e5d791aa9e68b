"""Other models' joints and SMPL parameters, with any axis up."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff_client import InvalidInputError, Motion

PELVIS = np.array([-0.002, -0.223, 0.028])
FROM_Y_UP = {up: quat.about(quat.X, np.radians(angle)) for up, angle in (("y", 0), ("z", 90), ("-y", 180))}

pytestmark = pytest.mark.filterwarnings("ignore:the body stands along")


@pytest.fixture
def load(tmp_path):
    def read(contents, kind="npz", **hints):
        if isinstance(contents, dict) and kind == "npz":
            np.savez(path := tmp_path / "a.npz", **contents)
        else:
            np.save(path := tmp_path / "a.npy", contents)
        return Motion.load(path, **hints)

    return read


def turned(motion, turn):
    rotations = motion.rotations.copy()
    rotations[:, 0] = quat.multiply(turn, rotations[:, 0])
    return Motion(quat.rotate(turn, motion.root), rotations)


def parameters(motion):
    return quat.to_rotvec(motion.rotations).reshape(motion.frames, 66), motion.root - PELVIS


@pytest.mark.parametrize("up", FROM_Y_UP)
@pytest.mark.parametrize("shift", [(0, 0, 0), (3, -0.9, 2)])
def test_any_up_axis(walk, load, up, shift):
    moved = walk.moved(shift)
    stored = turned(moved, FROM_Y_UP[up])
    poses, trans = parameters(stored)
    assert_allclose(load(stored.joints, fps=30).joints, moved.joints, atol=0.01)
    assert_allclose(load({"poses": poses, "trans": trans, "mocap_framerate": 30}).joints, moved.joints, atol=1e-6)


def test_a_tilted_cameras_joints_are_levelled(walk, load):
    seen = turned(walk.moved((0, -1.5, -4)), quat.about(quat.X, np.radians(192)))
    heights = load(seen.joints, fps=30).root[:, 1] - walk.root[:, 1]
    assert np.ptp(heights) < np.ptp(walk.root[:, 2]) * np.radians(3)


@pytest.mark.parametrize("pitch", [-90, 180])
def test_lying_down_and_handstands_are_left_alone(make, load, pitch):
    rotations = make.standing(5).rotations.copy()
    rotations[:, sk.SHOULDERS] = quat.about(quat.Z, [1.5, -1.5])  # arms overhead
    pose = turned(Motion(np.zeros((5, 3)), rotations), quat.about(quat.X, np.radians(pitch)))
    pose = pose.moved((0, 0.08 - pose.joints[..., 1].min(), 0))
    assert_allclose(load(pose.joints, fps=30).joints, pose.joints, atol=0.01)


@pytest.mark.parametrize("heading", range(0, 360, 45))
@pytest.mark.parametrize("up", ["y", "z"])
def test_a_body_on_all_fours_is_borne_by_its_floor_whichever_way_it_faces(make, load, heading, up):
    rotations = make.standing(5).rotations.copy()
    rotations[:, sk.HIPS], rotations[:, sk.KNEES] = quat.about(quat.X, -1.2), quat.about(quat.X, 1.3)
    rotations[:, sk.SHOULDERS] = quat.about(quat.Y, [-1.0, 1.0])
    turn = quat.multiply(quat.about(quat.Y, np.radians(heading)), quat.about(quat.X, np.pi / 2))
    pose = turned(Motion(np.zeros((5, 3)), rotations), turn)
    pose = pose.moved((0, 0.04 - pose.joints[..., 1].min(), 0))
    assert_allclose(load(turned(pose, FROM_Y_UP[up]).joints, fps=30).joints, pose.joints, atol=0.01)


def test_an_ambiguous_axis_is_refused_until_it_is_named(make, load):
    """It stands along Z with its feet near z = 0, but on its toes, and could as well lie on the floor at y = 0."""
    rotations = make.standing(5).rotations.copy()
    rotations[:, sk.ANKLES] = quat.about(quat.X, 0.8)
    upright = Motion(np.tile((0, 1.0, -0.15), (5, 1)), rotations)
    joints = turned(upright, FROM_Y_UP["z"]).joints
    with pytest.raises(InvalidInputError, match="up axis is ambiguous") as refusal:
        load(joints, fps=30)
    assert (refusal.value.choices, refusal.value.remedy) == (("z", "y"), "up")
    assert_allclose(load(joints, fps=30, up="z").joints, upright.joints, atol=0.01)
    assert_allclose(load(joints, fps=30, up="Y").joints, joints, atol=0.01)


def test_a_mirror_image_is_reflected_back(walk, load):
    with pytest.warns(UserWarning, match="mirror image"):
        assert_allclose(load(walk.joints * (-1, 1, 1), fps=30).joints, walk.joints, atol=0.01)


@pytest.mark.parametrize(
    "layout",
    [
        lambda poses, trans: {"root_orient": poses[:, :3], "pose_body": poses[:, 3:], "trans": trans},
        lambda poses, trans: {
            "global_orient": poses[:, :3],
            "body_pose": poses[:, 3:].reshape(-1, 21, 3),
            "transl": trans,
        },
        lambda poses, trans: {"Rh": poses[:, :3], "poses": poses * (np.arange(66) > 2), "Th": trans},
        lambda poses, trans: {"pose": Rotation.from_rotvec(poses.reshape(-1, 22, 3)).as_matrix(), "trans": trans},
    ],
)
@pytest.mark.parametrize("kind", ["npz", "npy"])
def test_smpl_under_its_usual_keys(walk, load, layout, kind):
    arrays = layout(*parameters(walk))
    assert_allclose(load(arrays | {"fps": 30}, kind).joints, walk.joints, atol=1e-6)
    with pytest.raises(InvalidInputError, match="no frame rate"):
        load(arrays, kind)
    with pytest.warns(UserWarning, match="states 120 fps"):
        assert load(arrays | {"mocap_frame_rate": 120}, kind, fps=25).fps == 25


def test_mdms_smpl_fit(walk, load):
    rows = Rotation.from_quat(walk.rotations.copy()).as_matrix()[..., :2, :].reshape(90, 22, 6)
    thetas = np.concatenate([rows, rows[:, :2]], axis=1).transpose(1, 2, 0)
    motion = load({"motion": np.zeros((25, 6, 90)), "thetas": thetas, "root_translation": walk.root.T}, "npy")
    assert motion.fps == 20
    assert_allclose(motion.joints, walk.joints, atol=1e-6)


def test_condmdis_results_have_an_axis_of_repetitions(walk, load):
    results = {"motion": walk.joints.transpose(1, 2, 0)[None, None], "lengths": np.array([[50]])}
    assert_allclose(load(results, "npy").joints, walk.joints[:50], atol=0.01)


@pytest.mark.parametrize(("count", "right_arm", "legs"), [(30, 16, (22, 26)), (77, 39, (67, 72))])
def test_kimodos_skeletons(walk, load, count, right_arm, legs):
    joints = np.repeat(walk.joints[:, [sk.HEAD]], count, axis=1)
    joints[:, :5] = walk.joints[:, [sk.PELVIS, *sk.SPINE, sk.NECK]]
    for side, arm in enumerate((10 if count == 30 else 11, right_arm)):
        joints[:, arm : arm + 4] = walk.joints[:, [13 + side, 16 + side, 18 + side, 20 + side]]
        joints[:, legs[side] : legs[side] + 4] = walk.joints[:, [1 + side, 4 + side, 7 + side, 10 + side]]
    motion = load({"posed_joints": joints})
    assert motion.fps == 30
    assert_allclose(motion.joints, walk.joints, atol=0.01)


@pytest.mark.parametrize(
    "order",
    [
        [0, 2, 5, 8, 1, 4, 7, 6, 12, 15, 15, 16, 18, 20, 17, 19, 21],  # Human3.6M's
        [15, 15, 15, 15, 15, 16, 17, 18, 19, 20, 21, 1, 2, 4, 5, 7, 8],  # COCO's
    ],
)
def test_17_joints_give_the_limbs(walk, load, order):
    errors = np.linalg.norm(load(walk.joints[:, order], fps=30).joints - walk.joints, axis=2)
    assert errors[:, sk.KNEES + sk.ANKLES + sk.ELBOWS + sk.WRISTS].mean() < 0.01 and errors.max() < 0.08


def test_a_gap_is_bridged(walk, load):
    joints, (poses, trans) = walk.joints.copy(), parameters(walk)
    joints[30, 4] = poses[30, 12] = np.nan
    for contents in joints, {"poses": poses, "trans": trans}:
        with pytest.warns(UserWarning, match="bridged in frame 30"):
            assert_allclose(load(contents, fps=30).joints, walk.joints, atol=0.015)
