from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion import glitches
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.signal import rise


@pytest.mark.parametrize("joint", [sk.PELVIS, sk.HIPS[0], sk.SHOULDERS[1]])
@pytest.mark.parametrize(
    ("frames", "listed"), [([40], "frame 40,"), ([40, 41, 42], "frames 40-42"), ([89], "frame 89")]
)
def test_flipped_frames_are_bridged(walk, joint, frames, listed):
    rotations = walk.rotations.copy()
    rotations[frames, joint] = quat.multiply(quat.about(quat.X, 3.0), rotations[frames, joint])
    with pytest.warns(UserWarning, match=listed):
        mended = glitches.bridged(replace(walk, rotations=rotations))
    assert_allclose(mended.joints, walk.joints, atol=0.04)
    assert_allclose(np.delete(mended.joints, frames, 0), np.delete(walk.joints, frames, 0), atol=1e-9)


def test_an_opening_t_pose_that_is_eased_out_of(walk):
    fast = walk.resample(120)
    rotations = fast.rotations.copy()
    rotations[:4] = quat.slerp(quat.IDENTITY, rotations[:4], np.arange(4)[:, None, None] / 4)
    with pytest.warns(UserWarning, match="frames 0-3"):
        assert_allclose(glitches.bridged(replace(fast, rotations=rotations)).joints, fast.joints, atol=0.03)


@pytest.mark.parametrize("frames", [slice(40, None), slice(40, 41)])
def test_a_root_that_jumps_is_joined_up(walk, frames):
    shift = np.zeros((90, 3))
    shift[frames] = 1.5, 0, -0.5
    with pytest.warns(UserWarning, match="the root jumps at frames? 40"):
        assert_allclose(glitches.bridged(walk.moved(shift)).joints, walk.joints, atol=0.015)


@pytest.mark.filterwarnings("error")
def test_real_movement_is_left_alone_however_fast(walk, make):
    rotations = make.standing().rotations.copy()
    rotations[:, sk.PELVIS] = quat.about(quat.X, -2 * np.pi * rise(np.maximum(np.arange(60) - 20, 0) / 12))
    somersault = replace(make.standing(), rotations=rotations)
    sprint = walk.moved(np.outer(np.arange(90) / 3, quat.Z))
    for motion in walk, walk.resample(8), somersault, sprint, make.flailing(0), walk.cut(0, 2):
        assert glitches.bridged(motion) is motion
