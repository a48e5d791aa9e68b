import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from physdiff.formats import humanml3d
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.metrics import physical_errors
from physdiff_diffusion.denoiser import Denoiser
from physdiff_diffusion.models.mdm.datasets import ACTION_DATASETS
from physdiff_diffusion.models.mdm.features import HumanMl3d, Rotations


def test_humanml3d_features_lose_only_the_starting_place_and_heading(make):
    joints = make.flailing(1).joints
    back = humanml3d.to_joints(humanml3d.from_joints(joints))
    start = joints[:-1] - joints[0, 0] * (1, 0, 1)
    turn = quat.about(quat.Y, quat.angle_about(quat.Y, start[0, 20], back[0, 20]))
    assert_allclose(back, quat.rotate(turn, start), atol=1e-5)


@pytest.mark.parametrize("scale", [0.1, 1, 4])
def test_an_estimate_with_any_bones_decodes_to_a_human_body(walk, scale):
    x = humanml3d.from_joints(scale * walk.joints)
    motion = HumanMl3d(np.zeros(263), np.ones(263)).decode(x)
    assert 0.74 < sk.size(motion.offsets) < 1.6
    assert scale != 1 or quat.norm(motion.joints - humanml3d.to_joints(x)).mean() < 0.002


def test_an_action_models_rows_are_matrix_rows_under_a_camera_with_y_down(walk):
    slow, flip = walk.resample(20), np.diag([1.0, -1, -1])
    matrices = Rotation.from_quat(slow.rotations.reshape(-1, 4).copy()).as_matrix().reshape(-1, 22, 3, 3)
    matrices[:, 0] = flip @ matrices[:, 0]
    x = np.zeros((slow.frames, 25, 2, 3))
    x[:, :22], x[:, 22:24], x[:, 24, 0] = matrices[:, :, :2], np.eye(3)[:2], (slow.root - slow.root[0]) @ flip
    features, x = Rotations(ACTION_DATASETS["uestc"].up, 60), x.reshape(slow.frames, -1)
    assert_allclose(features.encode(slow, slow.frames), x, atol=1e-6)
    assert_allclose(features.decode(x).joints, slow.joints - slow.root[0] * (1, 0, 1), atol=0.005)
    assert physical_errors(features.decode(x)).phys_err_mm < 3


def test_humanact12s_walks_are_level_once_turned_to_the_world(data):
    joints = np.load(data / "humanact12/joints.npz")["delta_mm"].cumsum(-1).transpose(2, 0, 1) / 1000
    clips = np.genfromtxt(data / "humanact12/clips.csv", delimiter=",", names=True)
    heights = quat.rotate(Rotations(ACTION_DATASETS["humanact12"].up, 60)._to_world, joints[:, 10:12])[..., 1].min(1)
    walks = [heights[int(clip["start"]) :][: int(clip["frames"])] for clip in clips[clips["label"] == 1]]
    assert np.median([each.std() for each in walks]) < 0.02


@pytest.mark.parametrize("dataset", ["humanml", "humanact12"])
def test_only_the_change_that_physics_made_goes_back_into_an_estimate(checkpoint, stored, walk, dataset):
    denoiser = Denoiser(checkpoint(dataset), stored / "clip", "cpu")
    estimate = denoiser.encode(walk, 60)
    estimate += np.random.default_rng(0).normal(0, 0.01, estimate.shape)  # no longer consistent with itself
    motion = denoiser.decode(estimate, 30, 89)
    assert np.abs(denoiser.encode(motion, 60) - estimate).max() > 0.02
    assert_allclose(denoiser.encode(motion, 60, estimate), estimate, atol=1e-9)

    drifting = motion.moved(np.linspace(0, 0.3, 89)[:, None] * quat.X)
    assert_allclose(denoiser.decode(denoiser.encode(drifting, 60, estimate), 30, 89).joints, drifting.joints, atol=0.01)
