"""`physdiff train policy`."""

import argparse

import numpy as np
import torch

from physdiff import formats, training, weights
from physdiff.corpus import cmu
from physdiff_physics import policy
from physdiff_physics.training import library, ppo
from physdiff_physics.training.environment import Environment
from physdiff_physics.training.network import ActorCritic
from physdiff_physics.training.symmetry import Mirror

CHECKPOINT_FORMAT = "physdiff-policy-checkpoint-1"
_DEVIATION = (0.32, 0.11)  # of the action, at the start and the end of training
_TARGET_KL = (0.08, 0.012)  # of one iteration, which the actor's learning rate is steered by
_CRITIC_RATE = (5e-4, 1e-4)
_BODIES = 64
_MINIBATCHES = 8


def train(options: argparse.Namespace) -> None:
    device = training.pick_device(options.device, torch.cuda.is_available())
    torch.manual_seed(options.seed)
    network = ActorCritic().to(device)
    groups = [{"params": part.parameters()} for part in (network.actor, network.critic)]
    optimiser = torch.optim.Adam(groups, lr=1e-4, betas=(0.9, 0.99), fused=True)
    checkpoint = options.out / "policy-checkpoint.pt"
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
        weights.write(options.out / "policy.safetensors", policy.FORMAT, tensors, facts)

    motions = [motion for path in options.motions for motion in formats.load_all(path)]
    motions += [clip.motion for clip in cmu.load(options.data) if not clip.is_test]
    worlds = options.worlds or 256 * options.threads
    references = library.build(motions, min(_BODIES, worlds), options.seed + samples)
    environment = Environment(references, worlds, options.threads, options.seed + samples)
    print(
        f"Training on {device}: {worlds} worlds, {len(references.states)} frames, from {samples} samples",
        flush=True,
    )

    mirror = Mirror(device)
    torch.set_float32_matmul_precision("high")
    for spent in clock.steps(save):
        deviation, target_kl, optimiser.param_groups[1]["lr"] = (
            np.interp(spent, (0, 1), ends).item() for ends in (_DEVIATION, _TARGET_KL, _CRITIC_RATE)
        )
        rollout, figures = ppo.collect(environment, network, mirror, deviation)
        divergence = _update(network, optimiser, rollout, deviation)
        rate = optimiser.param_groups[0]["lr"] * np.clip(target_kl / divergence, 0.5, 1.5) ** 0.3
        optimiser.param_groups[0]["lr"] = float(np.clip(rate, 1e-6, 1e-3))
        samples += worlds * ppo.HORIZON
        clock.report(samples_m=samples / 1e6, **figures, kl=divergence, rate=rate)
    print(f"Wrote {options.out / 'policy.safetensors'}")


def _update(network: ActorCritic, optimiser: torch.optim.Optimizer, rollout: ppo.Rollout, deviation: float) -> float:
    """Returns the KL divergence at the end. Passes are nearly free on a GPU, and half the cost on a CPU."""
    device = rollout.actions.device
    native_bf16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    for _ in range(4 if device.type == "cuda" else 2):
        for rows in torch.randperm(len(rollout.actions), device=device).chunk(_MINIBATCHES):
            with torch.autocast("cpu", torch.bfloat16, enabled=native_bf16):
                loss, divergence = ppo.loss(network, ppo.Rollout(*(part[rows] for part in rollout)), deviation)
            optimiser.zero_grad()
            loss.backward()
            for part in network.actor, network.critic:
                torch.nn.utils.clip_grad_norm_(part.parameters(), 1.0)
            optimiser.step()
    return max(divergence.item(), 1e-9)
