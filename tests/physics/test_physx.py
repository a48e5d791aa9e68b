"""PhysX beside MuJoCo. These need the physx extra, whose licence (docs/physx.md) keeps it out of CI."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box
from physdiff.motion.surface import GRAVITY
from physdiff_client import PhysDiffClient
from physdiff_physics import backends, devices, projection, reference
from physdiff_physics.body import NQ, QPOS_AT, Body
from physdiff_physics.controller.worlds import ACTIONS
from physdiff_physics.policy import Policy
from physdiff_physics.tracker import Tracker

pytest.importorskip("ovphysx", reason="needs the physx extra")


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def physx(request):
    if request.param == "cuda" and (reason := devices.why_not_gpu("cuda", 1, 1, "physx")):
        pytest.skip(reason)
    return backends.physx(on_gpu=request.param == "cuda")


def resized(motion, scale):
    return replace(motion, root=motion.root * scale, offsets=motion.offsets * scale)


def project(backend, *motions):
    return projection.project(Policy(), list(map(projection.Job, motions)), 2, backend)


def test_a_step_in_the_air_is_as_in_mujoco(physx, make):
    """Far from the origin, with any heading, two sizes of body and a push on the pelvis."""
    motions = [resized(make.flailing(seed), scale) for seed, scale in enumerate([1, 0.85, 1.15])]
    states = np.array([reference.prepare(each).states[20] for each in motions], dtype=float)
    states[:, :3] += 3000, 5, -2000
    rng = np.random.default_rng(0)
    actions, wrenches = rng.normal(0, 0.5, (3, ACTIONS)), rng.normal(0, [300] * 3 + [50] * 3, (3, 6))
    bodies = [Body(each.offsets) for each in motions]
    tracker = Tracker(bodies, states)
    tracker.reset(np.ones(3, bool), np.arange(3), states)
    tracker.worlds.last[:] = np.arange(3)
    tracker.observe()
    tracker.step(actions)

    engines = [backend.make_engine(bodies, [()]) for backend in (physx, backends.DEFAULT)]
    for engine in engines:
        engine.qpos[:], engine.qvel[:] = states[:, :NQ], states[:, NQ:]
        engine.targets[:], engine.wrench[:] = tracker.engine.targets, wrenches
        engine.step()
    ours, theirs = engines
    for name, began in ("qpos", states[:, :NQ]), ("qvel", states[:, NQ:]):
        # A quaternion and its negative are one rotation. PhysX solves its motors only roughly.
        gap, change = (np.abs(getattr(theirs, name)) - np.abs(other) for other in (getattr(ours, name), began))
        assert np.linalg.norm(gap) < 0.2 * np.linalg.norm(change), name


def test_whole_projections_are_as_in_mujoco(physx, walk, stored):
    motions = walk, Motion.load(stored / "jump-format-1.npz"), resized(walk.cut(0, 50), 0.9)
    for ours, theirs in zip(project(physx, *motions), project(backends.DEFAULT, *motions), strict=True):
        assert ours.report.status != "supported" and ours.report.errors.penetrate_mm < 1
        assert np.linalg.norm(ours.joints - theirs.joints, axis=-1).mean() < 0.03


def test_each_world_stands_on_its_own_boxes(physx, walk):
    x, _, z = walk.root.mean(axis=0)
    grid = (np.arange(12) - 5.5) * 0.6
    tiles = [Box((x + dx, 0.45, z + dz), (0.6, 0.1, 0.6), 90) for dx in grid for dz in grid]
    scenes, lifts = [(), [Box((20, 0.25, 5), (100, 0.5, 60), 30)], tiles, ()], [0, 0.5, 0.5, 0.5]
    states = reference.prepare(walk).states
    raised = np.concatenate([states + lift * np.eye(states.shape[1], dtype=np.float32)[1] for lift in lifts])
    tracker, policy, firsts = Tracker([Body(walk.offsets)] * 4, raised, physx, scenes), Policy(), np.arange(4) * 90
    tracker.reset(np.ones(4, bool), firsts, raised[firsts].astype(float))
    tracker.worlds.last[:] = firsts + 89
    errors, forces = [], []
    for _ in range(89):
        tracker.step(policy(tracker.observe()))
        errors.append(tracker.worlds.error.copy())
        forces.append(tracker.engine.ground_forces[:3, [1, 4]].sum(axis=1))
    *stood, fell = np.mean(errors, axis=0)
    assert max(stood) < 0.03 and fell == np.inf
    assert_allclose(np.mean(forces, axis=0), Body(walk.offsets).mass * GRAVITY, rtol=0.15)


def test_a_knee_stops_at_its_limit(physx, make):
    engine = physx.make_engine([Body(sk.OFFSETS)], [()])
    engine.qpos[:] = reference.prepare(make.standing()).states[0, :NQ] + 10 * np.eye(NQ)[1]
    engine.targets[:] = -0.5
    for _ in range(10):
        engine.step()
    assert_allclose(engine.qpos[0, QPOS_AT[sk.KNEES + sk.ELBOWS]], sk.HINGE_RANGE[0], atol=0.03)


def test_a_world_that_diverges_is_alone_and_can_start_again(physx, make):
    states = reference.prepare(make.standing()).states
    tracker = Tracker([Body(sk.OFFSETS)] * 3, states, physx)
    tracker.worlds.last[:] = 50
    for speed, errors in (1e12, [np.inf, 0, 0]), (np.nan, [np.inf, 0, 0]), (0, [0, 0, 0]):
        tracker.reset(np.ones(3, bool), np.zeros(3, int), states[:3].astype(float))
        tracker.worlds.qvel[0] = speed
        tracker.observe()
        tracker.step(np.zeros((3, ACTIONS), np.float32))
        assert_allclose(tracker.worlds.error, errors, atol=0.01)


def test_a_client_projects_with_it(walk):
    with PhysDiffClient.local(diffusion=False, engine="physx", device="cpu") as client:
        assert client.hardware == ["Simulating on PhysX, cpu: as asked"]
        assert client.project(walk).report.joint_error_mm < 30
