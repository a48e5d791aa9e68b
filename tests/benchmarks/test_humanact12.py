import numpy as np
import pytest
from benchmarks.paper import humanact12, statistics
from benchmarks.paper.recogniser import Recogniser

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.metrics import physical_errors
from physdiff_diffusion.models.native import features


def filmed(motion, turn):
    joints = motion.resample(humanact12.FPS).joints
    hands = joints[:, sk.WRISTS] + 0.085 * quat.unit(joints[:, sk.WRISTS] - joints[:, sk.ELBOWS])
    turned = quat.rotate(quat.about(quat.Y, turn), np.concatenate([joints, hands], axis=1))
    return quat.rotate(quat.inverse(humanact12.LEVEL_FROM_CAMERA), turned) + np.array([-0.4, 1.2, 2.7])


def as_generated(motion):
    """Without its place and heading."""
    return features.decode(features.encode(motion))


@pytest.mark.parametrize("turn", [0.0, 1.0, -3.0])
def test_a_filmed_walk_is_levelled_and_comes_back_facing_the_same_way(walk, turn):
    joints = filmed(walk, turn)
    motion = humanact12.to_motion(joints)
    errors = physical_errors(motion)
    assert errors.float_mm + errors.penetrate_mm < 3
    back = humanact12.to_camera(as_generated(motion), humanact12.mean_body([joints], [motion]))
    # Smoothing moves the first frame on by a third of a step, which is 2 cm here.
    assert quat.norm((back - back[0, 0]) - (joints - joints[0, 0])).mean() < 0.03


def test_a_gap_in_the_recording_is_closed(walk):
    joints = filmed(walk, 0.0)
    broken = joints + np.outer(np.arange(len(joints)) > 30, (0.8, 0, 0))[:, None]
    assert np.abs(humanact12.to_motion(broken).root - humanact12.to_motion(joints).root).max() < 0.03


def test_the_recogniser_sees_converted_clips_as_it_sees_recorded_ones(data):
    clips = humanact12.load(data / "humanact12")[::6]
    recorded = np.array([clip.joints[: humanact12.FRAMES] for clip in clips])
    motions = [humanact12.to_motion(joints) for joints in recorded]
    body = humanact12.mean_body(recorded, motions)
    converted = np.array([humanact12.to_camera(as_generated(motion), body) for motion in motions])
    recogniser, state = Recogniser(data / "humanact12/classifier.safetensors"), np.zeros((len(clips), 2, 128))
    (before, _), (after, guesses) = recogniser(recorded, state), recogniser(converted, state)
    assert np.mean(guesses == [clip.label for clip in clips]) > 0.98
    assert statistics.fid(before, after) < 0.05
