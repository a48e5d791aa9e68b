"""`physdiff train policy`."""

import argparse
import math
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np
import torch

from physdiff import training, weights
from physdiff_physics import backends, devices, policy
from physdiff_physics.backends import Backend
from physdiff_physics.training import library, ppo, sources
from physdiff_physics.training.environment import GROUP, Environment
from physdiff_physics.training.learner import Learner

CHECKPOINT_FORMAT = "physdiff-policy-checkpoint-1"
# Each schedule is its value at the start and at the end of the run.
_DEVIATION, _DEVIATION_AFTER_INIT = (0.32, 0.1), (0.17, 0.1)  # of the action
_TARGET_KL, _TARGET_KL_AFTER_INIT = (0.08, 0.004), (0.035, 0.004)  # of one iteration; it steers the actor's rate
_CRITIC_RATE = (3e-4, 1e-4)
_BODIES = 128
_GPU_WORLDS, _WORLDS_PER_THREAD = 8192, 512  # by default
_WINDOWS_PER_GROUP = 6
_NEW_REFERENCES_EVERY = 300  # iterations, in which each frame of the windows is played about five times


def train(options: argparse.Namespace) -> None:
    device = training.pick_device(options.device, training.supports_gpu(torch.cuda))
    with ThreadPoolExecutor(1) as background:
        pool = training.process_pool()
        try:
            _train(options, device, pool, background)
        finally:
            pool.shutdown(cancel_futures=True)  # the next references will not be needed


def _train(options: argparse.Namespace, device: str, pool: Executor, background: Executor) -> None:
    torch.manual_seed(options.seed)
    learner = Learner(device)
    network, optimiser = learner.network, learner.optimiser
    checkpoint, served = options.out / "policy-checkpoint.pt", options.out / "policy.safetensors"
    clock, samples = training.Clock(options.minutes, options.out / "policy-log.jsonl"), 0
    if state := training.read_checkpoint(checkpoint, CHECKPOINT_FORMAT, torch.load):
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        clock.elapsed_s, samples = state["elapsed_s"], state["samples"]
    elif options.init:
        network.load_weights(options.init)

    def save() -> None:
        facts = {"elapsed_s": clock.elapsed_s, "samples": samples}
        state = {
            "network": network.state_dict(),
            "optimiser": optimiser.state_dict(),
        }
        training.write_checkpoint(checkpoint, CHECKPOINT_FORMAT, state | facts, torch.save)
        # The critic goes too, so that training can go on from the shipped file.
        tensors = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        weights.write(served, policy.FORMAT, tensors, facts)

    motions = sources.load(options.data, options.motions, pool)
    backend, groups = _simulator(options, device)

    def new_references(seed: int) -> library.Library:
        """Draw other windows, bodies and faults; and, once there is a policy, its latest results."""
        latest = served if samples and served.exists() else options.init
        teacher = policy.Policy(latest) if latest else None
        windows = sources.draw(motions, _WINDOWS_PER_GROUP * groups, np.random.default_rng(seed))
        return library.build(windows, min(_BODIES, groups), seed, teacher, pool)

    environment = Environment(new_references(options.seed + samples), groups, options.seed + samples, backend)
    upcoming = None  # the next references, which other processes make while training goes on
    frames = sum(each.motion.frames for each in motions)
    print(f"Training on {device}: {groups * GROUP} worlds, {frames} frames, from {samples} samples", flush=True)

    deviation = _DEVIATION_AFTER_INIT if options.init else _DEVIATION
    target_kl = _TARGET_KL_AFTER_INIT if options.init else _TARGET_KL
    torch.set_float32_matmul_precision("high")
    for iteration, spent in enumerate(clock.steps(save), start=1):
        if upcoming and upcoming.done():
            environment, upcoming = Environment(upcoming.result(), groups, options.seed + samples, backend), None
        elif not upcoming and iteration % _NEW_REFERENCES_EVERY == 0:
            upcoming = background.submit(new_references, options.seed + samples)
        figures = learner.improve(environment, _at(spent, deviation), _at(spent, target_kl), _at(spent, _CRITIC_RATE))
        samples += groups * GROUP * ppo.HORIZON
        clock.report(samples_m=samples / 1e6, **figures)
    print(f"Wrote {served}")


def _simulator(options: argparse.Namespace, device: str) -> tuple[Backend, int]:
    """Choose what to simulate on and say so. Return it, and how many groups of worlds it is to hold."""
    reason = devices.why_not_gpu(options.device, options.worlds or _GPU_WORLDS, options.threads)
    print(f"Simulating on cpu: {reason}" if reason else "Simulating on cuda")
    default_worlds = _WORLDS_PER_THREAD * options.threads if reason else _GPU_WORLDS
    groups = math.ceil((options.worlds or default_worlds) / GROUP)
    if reason:
        return backends.mujoco(options.threads), groups
    return backends.warp(device, capacity=groups * GROUP), groups


def _at(spent: float, schedule: tuple[float, float]) -> float:
    """Return a schedule's value when this fraction of the run is spent."""
    return float(np.interp(spent, (0, 1), schedule))
