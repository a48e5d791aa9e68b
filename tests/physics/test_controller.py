import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff_physics import reference
from physdiff_physics.character import DRIVEN, MAX_ERROR, NQ, Character
from physdiff_physics.controller.worlds import ACTIONS, ASSISTED, GENEROUS, POSITION, UNASSISTED, VELOCITY
from physdiff_physics.tracker import Tracker
from physdiff_physics.training.library import random_offsets


def tracking(motion, count=1):
    """Worlds at the motion's first frame."""
    followed = reference.prepare(motion)
    tracker = Tracker([Character(motion.offsets)] * count, followed.states, threads=1)
    tracker.place(np.ones(count, bool), np.zeros(count, int), followed.states[[0] * count].astype(float))
    tracker.worlds.last[:] = motion.frames - 1
    return tracker, followed


@pytest.mark.parametrize("seed", range(3))
def test_the_skeleton_the_kernels_and_mujoco_agree(make, seed):
    source = make.flailing(seed)
    motion = Motion(source.root, source.rotations, offsets=random_offsets(np.random.default_rng(seed)))
    tracker, followed = tracking(motion)
    tracker.observe()
    model = Character(motion.offsets).model
    data = mujoco.MjData(model)
    data.qpos, data.qvel = np.split(followed.states[0], [NQ])
    mujoco.mj_forward(model, data)

    pose, simulated = tracker.worlds.pose[0], [sk.PELVIS, *DRIVEN]
    assert_allclose(pose[:, POSITION : POSITION + 3], followed.motion.joints[0], atol=1e-5)
    assert_allclose(pose[simulated, POSITION : POSITION + 3], data.xpos[1:], atol=1e-5)
    velocity = np.zeros(6)
    for body, joint in enumerate(simulated, start=1):
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, body, velocity, 0)
        assert_allclose(pose[joint, VELOCITY:], np.roll(velocity, 3), atol=1e-5)
    assert_allclose(data.subtree_com[1], surface.centre_of_mass(*surface.posed(followed.motion))[0], atol=1e-5)


def test_the_observation_ignores_place_and_heading(make):
    motion, turn = make.flailing(0), quat.about(quat.Y, 2.0)
    rotations = np.concatenate([quat.multiply(turn, motion.rotations[:, :1]), motion.rotations[:, 1:]], axis=1)
    elsewhere = Motion(quat.rotate(turn, motion.root) + np.array([5, 0, -3]), rotations)
    first, second = (tracker.observe() for tracker, _ in map(tracking, (motion, elsewhere)))
    assert_allclose(first, second, atol=1e-4)
    assert first[0, -1] == 0 and np.count_nonzero(first) > 0.7 * first.size


def test_knees_that_are_not_hinges_become_hinges_and_the_ankles_stay(make):
    motion = make.flailing(2)
    rotations = motion.rotations.copy()
    rotations[:, sk.KNEES + sk.ELBOWS] = quat.multiply(quat.about(quat.Z, 0.2), rotations[:, sk.KNEES + sk.ELBOWS])
    skewed = Motion(motion.root, rotations)
    followed = reference.prepare(skewed).motion
    assert np.abs(followed.rotations[:, sk.KNEES, 1:3]).max() < 1e-9
    ends = sk.ANKLES + sk.FEET + sk.WRISTS
    assert_allclose(
        (followed.joints - followed.root[:, None])[:, ends], (skewed.joints - skewed.root[:, None])[:, ends], atol=3e-3
    )


def test_the_residual_keeps_to_its_level_whatever_the_action(make):
    tracker, _ = tracking(make.standing(), count=4)
    w = tracker.worlds
    w.help[:] = UNASSISTED, ASSISTED, GENEROUS, GENEROUS
    w.qpos[3, 1] += 0.5  # in the air
    tracker.observe()
    tracker.step(np.full((4, ACTIONS), 50, dtype=np.float32))
    assert_allclose(np.linalg.norm(w.wrench[:, :3], axis=1) / (70 * 9.81), (0, 0.15, 0.6, 0.6))
    assert_allclose(np.linalg.norm(w.wrench[:, 3:], axis=1), (0, 75, 300, 300))
    assert (w.wrench[:, 1] > 0).tolist() == [False, False, True, False]


def test_reward_falls_with_error_and_a_world_that_diverges_is_alone(make):
    tracker, _ = tracking(make.standing(), count=3)
    w = tracker.worlds
    w.qpos[1, 0] += 0.1
    w.qvel[2] = 1e12
    tracker.observe()
    tracker.step(np.zeros((3, ACTIONS), dtype=np.float32))
    assert w.reward[0] > 0.8 and 0.3 < w.reward[1] < w.reward[0] - 0.2
    assert w.error[1] == pytest.approx(0.1, abs=0.005)
    assert (w.reward[2], w.error[2]) == (0, np.inf)


def test_no_action_asks_a_motor_for_more_than_its_strength(make):
    tracker, _ = tracking(make.flailing(0))
    w, model = tracker.worlds, Character(sk.OFFSETS).model
    data = mujoco.MjData(model)
    data.qpos, data.qvel = w.qpos[0], w.qvel[0]
    tracker.observe()
    tracker.step(np.full((1, ACTIONS), 50, dtype=np.float32))
    data.ctrl = w.targets[0]
    mujoco.mj_forward(model, data)
    stiffness = model.actuator_gainprm[:, 0]
    asked = data.actuator_force - model.opt.timestep * stiffness * data.qvel[6:]  # as the implicit step sees it
    assert_allclose(asked, MAX_ERROR * stiffness, rtol=1e-6)
    assert asked.max() == pytest.approx(330)
