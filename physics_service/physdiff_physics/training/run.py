"""`physdiff train policy`."""

import argparse
import math

import numpy as np
import torch

from physdiff import formats, training, weights
from physdiff.training import corpus
from physdiff_physics import devices, policy
from physdiff_physics.training import library, ppo
from physdiff_physics.training.environment import GROUP, Environment
from physdiff_physics.training.network import ActorCritic
from physdiff_physics.training.optimiser import WhitenedAdam
from physdiff_physics.training.symmetry import Mirror

CHECKPOINT_FORMAT = "physdiff-policy-checkpoint-1"
# Each schedule is its value at the start and at the end of the run.
_DEVIATION, _DEVIATION_AFTER_INIT = (0.32, 0.1), (0.17, 0.1)  # of the action
_TARGET_KL, _TARGET_KL_AFTER_INIT = (0.08, 0.004), (0.035, 0.004)  # of one iteration; it steers the actor's rate
_CRITIC_RATE = (3e-4, 1e-4)
_BODIES = 128
_GPU_WORLDS = 8192
_MINIBATCHES = 16
_NEW_AXES_EVERY = 40  # iterations
_NEW_REFERENCES_EVERY = 50_000_000  # samples


def train(options: argparse.Namespace) -> None:
    device = training.pick_device(options.device, torch.cuda.is_available())
    torch.manual_seed(options.seed)
    network = ActorCritic().to(device)
    optimiser = WhitenedAdam([network.actor, network.critic], rate=3e-5)
    checkpoint, served = options.out / "policy-checkpoint.pt", options.out / "policy.safetensors"
    clock, samples = training.Clock(options.minutes, options.out / "policy-log.jsonl"), 0
    if state := training.read_checkpoint(checkpoint, CHECKPOINT_FORMAT, torch.load):
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        clock.elapsed_s, samples = state["elapsed_s"], state["samples"]
    elif options.init:
        tensors, _ = weights.read(options.init, policy.FORMAT)
        network.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})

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

    motions = [motion for path in options.motions for motion in formats.load_all(path)]
    motions += [clip.motion for clip in corpus.load(options.data, test=False) if clip.is_level]
    reason = devices.why_not_gpu(options.device, options.worlds or _GPU_WORLDS, options.threads)
    groups = math.ceil((options.worlds or (512 * options.threads if reason else _GPU_WORLDS)) / GROUP)
    gpu = None
    if not reason:
        from physdiff_physics.gpu.engine import WarpEngine

        gpu = WarpEngine(groups * GROUP, device).load

    def new_environment() -> Environment:
        """Other bodies and other faults; and, once there is a policy, its latest results."""
        latest = served if samples and served.exists() else options.init
        seed, teacher = options.seed + samples, policy.Policy(latest) if latest else None
        references = library.build(motions, min(_BODIES, groups), seed, teacher)
        return Environment(references, groups, options.threads, seed, gpu)

    environment, drawn_at, mirror = new_environment(), samples, Mirror(device)
    frames = len(environment.worlds.reference)
    print(f"Training on {device}: {groups * GROUP} worlds, {frames} frames, from {samples} samples")
    print(f"Simulating on cpu: {reason}" if reason else "Simulating on cuda", flush=True)

    schedules = (_DEVIATION_AFTER_INIT, _TARGET_KL_AFTER_INIT) if options.init else (_DEVIATION, _TARGET_KL)
    torch.set_float32_matmul_precision("high")
    for iteration, spent in enumerate(clock.steps(save)):
        deviation, target_kl, optimiser.param_groups[1]["lr"] = (
            np.interp(spent, (0, 1), ends).item() for ends in (*schedules, _CRITIC_RATE)
        )
        if samples - drawn_at > _NEW_REFERENCES_EVERY:
            environment, drawn_at = new_environment(), samples
        rollout, figures = ppo.collect(environment, network, mirror, deviation)
        if iteration % _NEW_AXES_EVERY == 0:
            optimiser.find_axes(rollout.observations[:, 0])
        divergence = _update(network, optimiser, rollout, deviation)
        rate = optimiser.param_groups[0]["lr"] * np.clip(target_kl / divergence, 0.3, 2) ** 0.3
        optimiser.param_groups[0]["lr"] = float(np.clip(rate, 1e-6, 1e-3))
        samples += groups * GROUP * ppo.HORIZON
        clock.report(samples_m=samples / 1e6, **figures, kl=divergence, rate=rate)
    print(f"Wrote {served}")


def _update(network: ActorCritic, optimiser: WhitenedAdam, rollout: ppo.Rollout, deviation: float) -> float:
    """One pass, in full precision: bf16 would blur the differences within a group. Returns the final KL divergence."""
    for rows in torch.randperm(len(rollout.actions), device=rollout.actions.device).chunk(_MINIBATCHES):
        loss, divergence = ppo.loss(network, ppo.Rollout(*(part[rows] for part in rollout)), deviation)
        optimiser.zero_grad()
        loss.backward()
        for part in network.actor, network.critic:
            torch.nn.utils.clip_grad_norm_(part.parameters(), 1.0)
        optimiser.step()
    return max(divergence.item(), 1e-9)
