"""The Warp engine, on Warp's CPU device, against MuJoCo's own. It has single precision, and MuJoCo double."""

import asyncio
import subprocess
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import mujoco_warp as mjw
import numpy as np
import pytest
import torch
import warp as wp
from numpy.testing import assert_allclose

from physdiff import weights, wire
from physdiff.errors import CannotFollowError, PhysDiffError
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.v1 import physics_pb2
from physdiff_physics import backends, devices, projection, reference
from physdiff_physics.body import NQ, NV, Body
from physdiff_physics.compute.cpu import CpuCompute
from physdiff_physics.compute.cuda import CudaCompute
from physdiff_physics.compute.interface import map_arrays
from physdiff_physics.controller.worlds import ACTIONS
from physdiff_physics.engines.model import model_of
from physdiff_physics.engines.mujoco import MujocoEngine
from physdiff_physics.engines.warp import PER_WORLD, WarpEngine
from physdiff_physics.policy import FORMAT, Policy
from physdiff_physics.servicer import Servicer
from physdiff_physics.tracker import Tracker
from physdiff_physics.training import library, ppo, run
from physdiff_physics.training.environment import GROUP, Environment
from physdiff_physics.training.network import ActorCritic
from physdiff_physics.training.symmetry import Mirror

CPU = backends.DEFAULT


class TensorsOnCpu(CudaCompute):
    """All of the GPU's side that can run without one: the CPU's loops stand in for its kernels."""

    device = "cpu"

    def kernel(self, function, *arguments):
        return CpuCompute().kernel(function, *map_arrays(self.get, arguments))


@pytest.fixture(scope="module")
def gpu():
    return backends.warp("cpu")._replace(compute=TensorsOnCpu())


@pytest.fixture(scope="module")
def bodies():
    return [Body(library.random_offsets(np.random.default_rng(seed))) for seed in range(7)]


def on_body(motion, body):
    scale = sk.leg_length(body.offsets) / sk.leg_length(motion.offsets)
    return Motion(motion.root * scale, motion.rotations, motion.fps, body.offsets)


def test_every_field_that_varies_with_the_body_is_per_world(bodies):
    with wp.ScopedDevice("cpu"):
        models = [vars(mjw.put_model(model_of(each))) for each in (Body(sk.OFFSETS), *bodies[:3])]
    arrays = [name for name, value in models[0].items() if isinstance(value, wp.array)]
    varying = {name for name in arrays if len({each[name].numpy().tobytes() for each in models}) > 1}
    assert varying - {"bvh_aabb"} == set(PER_WORLD)  # which only meshes use


def test_single_steps_agree_for_mixed_bodies(gpu, bodies, walk):
    followed = np.concatenate([reference.prepare(on_body(walk, each)).states for each in bodies])
    firsts, rng = np.arange(len(bodies)) * walk.frames, np.random.default_rng(0)
    trackers = Tracker(bodies, followed), Tracker(bodies, followed, gpu)
    for frame in range(0, 80, 10):
        actions, results = rng.normal(0, 0.5, (len(bodies), ACTIONS)).astype(np.float32), []
        for tracker in trackers:
            w, put = tracker.worlds, tracker.compute.put
            tracker.reset(np.ones(len(bodies), bool), firsts + frame, followed[firsts + frame].astype(float))
            w.last[:], w.tier[:] = put(firsts + walk.frames - 1), put(np.arange(len(bodies)) % 4)
            tracker.observe()
            tracker.step(actions)
            results.append(map_arrays(tracker.compute.get, w))
        # The solvers stop at a tolerance, which leaves more in the velocities than rounding does.
        tolerances = {"observation": 1e-5, "targets": 1e-5, "wrench": 1e-2, "qpos": 5e-4, "qvel": 2e-2, "reward": 1e-3}
        for name, tolerance in tolerances.items():
            assert_allclose(*(getattr(each, name) for each in results), atol=tolerance, err_msg=name)


def test_whole_projections_agree(gpu, bodies, walk, stored):
    jump, teleport = Motion.load(stored / "jump-format-1.npz"), walk.moved(np.outer(np.arange(90) >= 45, (20, 0, 0)))
    jobs = [projection.Job(each) for each in (walk, jump, on_body(walk.cut(0, 50), bodies[0]), teleport)]
    jobs.append(projection.Job(on_body(walk, bodies[1]), draft=True))
    for ours, theirs in zip(*(projection.project(Policy(), jobs, 1, each) for each in (gpu, CPU)), strict=True):
        if isinstance(theirs, CannotFollowError):
            assert str(ours) == str(theirs)
            continue
        # Most clips agree to micrometres, but a contact that is made a step apart sets two rollouts millimetres apart.
        assert np.linalg.norm(ours.joints - theirs.joints, axis=-1).mean() < 5e-3
        if theirs.report:
            assert ours.report.status == theirs.report.status
            assert ours.report.errors.phys_err_mm == pytest.approx(theirs.report.errors.phys_err_mm, abs=1)


def test_a_missing_chair_is_rewound_and_supported_as_on_the_cpu(gpu, make):
    seat = np.clip(np.arange(90) / 30 - 0.5, 0, 1)[:, None] * np.pi / 2
    rotations = make.standing(90).rotations.copy()
    rotations[:, sk.HIPS], rotations[:, sk.KNEES] = quat.about(quat.X, -seat), quat.about(quat.X, 0.4 * seat)
    rotations[:, [sk.SPINE1]] = quat.about(quat.X, -0.5 * seat)
    pose = replace(make.standing(90), rotations=rotations)
    jobs = [projection.Job(pose.moved((0, 0.07, 0) - pose.joints[:, sk.ANKLES].mean(axis=1)), searches=False)] * 5
    ours, theirs = (projection.project(Policy(), jobs, 1, each)[0].report for each in (gpu, CPU))
    assert ours.status == theirs.status == "supported"
    assert ours.helped_ranges[0][0] == pytest.approx(theirs.helped_ranges[0][0], abs=0.2)


@pytest.mark.parametrize("on_warp", [False, True])
def test_a_world_that_diverges_is_alone_and_can_start_again(gpu, make, on_warp):
    states = reference.prepare(make.standing()).states
    tracker = Tracker([Body(sk.OFFSETS)] * 5, states, gpu if on_warp else CPU)
    w, starts = tracker.worlds, (np.zeros(5, int), states[:5].astype(float))
    w.last[:] = 50
    for speed, errors in (1e12, [np.inf, 0, 0, 0, 0]), (0, [0] * 5):
        tracker.reset(np.ones(5, bool), *starts)
        w.qvel[0] = speed
        tracker.observe()
        tracker.step(np.zeros((5, ACTIONS), np.float32))
        assert_allclose(w.error, errors, atol=0.01)
    tracker.engine.check()


def bury(engine):
    """Every capsule in the floor and moving fast, and the joints anywhere."""
    rng, count = np.random.default_rng(0), len(engine.qpos)
    np.asarray(engine.qpos)[:] = rng.normal(size=(count, NQ)) - 5 * np.eye(NQ)[1]
    np.asarray(engine.qvel)[:] = rng.normal(0, 10, (count, NV))
    engine.step()


def test_there_is_room_for_every_contact_at_once(gpu, bodies):
    for engine in gpu.make_engine(bodies, [()]), MujocoEngine(bodies):
        bury(engine)
        engine.check()
        assert np.isfinite(np.asarray(engine.qpos)).all()


@pytest.mark.parametrize(("room", "named"), [({"contacts": 8}, "PHASE"), ({"constraints": 32}, "NEFC|NNZ")])
def test_a_full_buffer_is_an_error_even_some_steps_later(bodies, room, named):
    engine = WarpEngine(8, 0, "cpu", **room).load(bodies)
    bury(engine)
    engine.running[:] = False
    engine.step()
    with pytest.raises(PhysDiffError, match=f"no room.*({named})"):
        engine.check()
    engine.load(bodies).check()


def test_a_training_iteration_sees_what_it_does_on_the_cpu(gpu, walk):
    references, rollouts = library.build([walk] * 2, 2, seed=0), []
    for each in gpu, CPU:
        torch.manual_seed(0)
        network = ActorCritic()
        rollouts.append(ppo.collect(Environment(references, 2, 0, each), network, Mirror("cpu"), 0.1))
        ppo.loss(network, rollouts[-1][0], 0.1)[0].backward()
        assert all(part.grad.isfinite().all() and part.grad.any() for part in network.parameters())
    (ours, our_figures), (theirs, their_figures) = rollouts
    assert ours.actions.shape == (2 * ppo.HORIZON * 2, GROUP, ACTIONS)
    assert (ours.observations - theirs.observations).abs().median() < 1e-3
    assert our_figures == pytest.approx(their_figures, rel=0.02)


def test_the_trainer_runs_on_warp(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "why_not_gpu", lambda *_: None)
    (tmp_path / "clips.csv").write_text(f"file\n{stored / 'walk-format-1.npz'}\n")
    monkeypatch.setattr(run.training, "process_pool", partial(ThreadPoolExecutor, 1))  # quicker to start
    monkeypatch.setattr(MujocoEngine, "step", None)
    options = {"data": tmp_path, "motions": [stored / "jump-format-1.npz"], "init": None, "out": tmp_path}
    run.train(Namespace(**options, device="cpu", worlds=8, threads=1, seed=0, minutes=1e-6))
    tensors, facts = weights.read(tmp_path / "policy.safetensors", FORMAT)
    assert facts["samples"] == 8 * ppo.HORIZON and all(np.isfinite(each).all() for each in tensors.values())
    assert tensors["actor.0.bias"].any()  # it starts at zero


def test_the_benchmark_prints_its_tables():
    command = [sys.executable, "-m", "benchmarks.speed.gpu_physics", "--device=cpu", "--repeats=1"]
    command += ["--worlds", "16", "--batches", "1", "8"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    rows = [line.strip("| ").split(" | ") for line in printed.splitlines() if line[2:3].isdigit()]
    assert [row[0] for row in rows] == ["16", "1", "8", "1"] and float(rows[-1][-1]) < 5


def test_the_service_sends_only_large_batches_to_the_gpu(gpu, walk):
    sizes = []

    def make_engine(bodies, scenes):
        sizes.append(len(bodies))
        return gpu.make_engine(bodies, scenes)

    servicer = Servicer(Policy(), 1, gpu=gpu._replace(make_engine=make_engine), fewest_on_gpu=5)
    for count in 4, 6:
        request = physics_pb2.PhysicsServiceProjectRequest(motions=[wire.motion_to_proto(walk.cut(0, 9))] * count)
        reply = asyncio.run(servicer.Project(request, None))
        assert [wire.motion_from_proto(each.motion, "").frames for each in reply.projections] == [9] * count
    assert sizes == [5, 6]  # the first is the warm-up


def test_every_kernel_compiles_for_cuda(gpu, walk, monkeypatch):
    pytest.importorskip("numba_cuda", reason="needs the gpu extra, though no GPU")
    from numba import cuda
    from numba.cuda import dispatcher
    from numba.cuda.typing.typeof import typeof

    from physdiff_physics.compute.cuda_kernels import per_thread

    # Compiling a called function asks the driver for this.
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: SimpleNamespace(compute_capability=(8, 0)))
    bind, used = TensorsOnCpu.kernel, {}

    def note(compute, function, where, worlds, *others):
        used[function] = map_arrays(compute.get, (where, worlds, others))
        return bind(compute, function, where, worlds, *others)

    monkeypatch.setattr(TensorsOnCpu, "kernel", note)
    projection.project(Policy(), [projection.Job(walk.cut(0, 3))] * 5, 1, gpu)
    Environment(library.build([walk], 1, seed=0), 1, 0, gpu)
    assert len(used) == 6
    for function, arguments in used.items():
        assert ".entry" in cuda.compile_ptx(per_thread(function), tuple(map(typeof, arguments)), cc=(8, 0))[0]
