import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff_physics import backends, reference
from physdiff_physics.assistance import ASSISTED, GENEROUS, UNASSISTED
from physdiff_physics.body import DRIVEN, MAX_DEFLECTION, NQ, Body
from physdiff_physics.controller.worlds import ACTIONS, POSITION, VELOCITY
from physdiff_physics.engines.model import model_of
from physdiff_physics.training.library import random_offsets


@pytest.mark.parametrize("seed", range(3))
def test_the_skeleton_the_kernels_and_mujoco_agree(make, tracking, seed):
    source = make.flailing(seed)
    motion = Motion(source.root, source.rotations, offsets=random_offsets(np.random.default_rng(seed)))
    tracker, followed = tracking(motion)
    tracker.observe()
    model = model_of(Body(motion.offsets))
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


def test_a_handstand_rests_on_its_palms_in_the_metrics_the_kernels_and_mujoco(make):
    rotations = make.standing(2).rotations.copy()
    rotations[:, sk.PELVIS] = quat.about(quat.Z, np.pi)
    rotations[:, sk.SHOULDERS] = quat.about(quat.Z, np.array([np.pi / 2, -np.pi / 2]))
    followed, body = reference.prepare(Motion(np.zeros((2, 3)), rotations)), Body(sk.OFFSETS)
    assert 0.03 < followed.motion.joints[0, sk.WRISTS, 1].min() < 0.06  # on its knuckles it would be 0.12
    assert surface.lowest(*surface.posed(followed.motion))[0] == pytest.approx(0, abs=1e-4)
    data = mujoco.MjData(model_of(body))
    data.qpos = followed.states[0, :NQ]
    mujoco.mj_forward(model_of(body), data)
    assert data.contact.dist.min() == pytest.approx(0, abs=1e-4)


def test_the_observation_ignores_position_and_heading(make, tracking):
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


def test_the_residual_keeps_to_its_tier_whatever_the_action(make, tracking):
    tracker, _ = tracking(make.standing(), count=4)
    w = tracker.worlds
    w.tier[:] = UNASSISTED, ASSISTED, GENEROUS, GENEROUS
    w.qpos[3, 1] += 0.5  # in the air
    tracker.observe()
    tracker.step(np.full((4, ACTIONS), 50, dtype=np.float32))
    assert_allclose(np.linalg.norm(w.wrench[:, :3], axis=1) / (70 * 9.81), (0, 0.15, 0.6, 0.6))
    assert_allclose(np.linalg.norm(w.wrench[:, 3:], axis=1), (0, 75, 300, 300))
    assert (w.wrench[:, 1] > 0).tolist() == [False, False, True, False]


def test_reward_falls_with_error_and_a_world_that_diverges_is_alone(make, tracking):
    tracker, _ = tracking(make.standing(), count=3)
    w = tracker.worlds
    w.qpos[1, 0] += 0.1
    w.qvel[2] = 1e12
    tracker.observe()
    tracker.step(np.zeros((3, ACTIONS), dtype=np.float32))
    assert w.reward[0] > 0.8 and 0.3 < w.reward[1] < w.reward[0] - 0.2
    assert w.error[1] == pytest.approx(0.1, abs=0.005)
    assert (w.reward[2], w.error[2]) == (0, np.inf)


def test_no_action_asks_a_motor_for_more_than_its_strength(make, tracking):
    tracker, _ = tracking(make.flailing(0))
    w, model = tracker.worlds, model_of(Body(sk.OFFSETS))
    data = mujoco.MjData(model)
    data.qpos, data.qvel = w.qpos[0], w.qvel[0]
    tracker.observe()
    tracker.step(np.full((1, ACTIONS), 50, dtype=np.float32))
    data.ctrl = w.targets[0]
    mujoco.mj_forward(model, data)
    stiffness = model.actuator_gainprm[:, 0]
    asked = data.actuator_force - model.opt.timestep * stiffness * data.qvel[6:]  # as the implicit step sees it
    assert_allclose(asked, MAX_DEFLECTION * stiffness, rtol=1e-6)
    assert asked.max() == pytest.approx(330)


@pytest.mark.parametrize(("drop", "fallen"), [(0.4, False), (0.5, True)])
def test_a_head_far_below_the_reference_s_is_a_fall(make, tracking, drop, fallen):
    tracker, _ = tracking(make.standing())
    w = tracker.worlds
    w.reference[:, 1] += drop
    tracker.observe()
    tracker.step(np.zeros((1, ACTIONS), dtype=np.float32))
    assert w.error[0] == pytest.approx(np.inf if fallen else drop, abs=0.01)


def test_a_reset_world_has_no_past(walk, tracking):
    tracker, followed = tracking(walk)
    outcomes = []
    for _ in range(2):
        tracker.reset([True], [0], followed.states[:1].astype(float))
        for _ in range(5):
            tracker.observe()
            tracker.step(np.full((1, ACTIONS), 0.3, dtype=np.float32))
            outcomes.append([*tracker.worlds.qpos[0], tracker.worlds.reward[0]])
    assert outcomes[:5] == outcomes[5:]


def test_threads_share_out_the_worlds_without_changing_them(walk, tracking):
    actions = np.random.default_rng(0).normal(size=(259, ACTIONS))
    rewards = []
    for threads in 1, 2:
        tracker, _ = tracking(walk, len(actions), backends.mujoco(threads))
        tracker.observe()
        tracker.step(actions)
        rewards.append(tracker.worlds.reward)
    assert rewards[0].all() and np.array_equal(*rewards)


def test_the_legs_cannot_pass_through_each_other(make):
    rotations = make.standing().rotations.copy()
    rotations[:, sk.HIPS] = quat.about(quat.Z, np.array([-0.12, 0.12]))
    model = model_of(Body(sk.OFFSETS))
    data = mujoco.MjData(model)
    data.qpos = reference.prepare(Motion(make.standing().root, rotations)).states[0, :NQ]
    data.qpos[1] += 1  # clear of the floor
    mujoco.mj_forward(model, data)
    assert data.ncon > 0
