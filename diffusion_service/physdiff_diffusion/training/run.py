"""`physdiff train denoiser`."""

import argparse
import copy
from dataclasses import asdict

import numpy as np
import torch

from physdiff import training
from physdiff.errors import InvalidInputError
from physdiff_diffusion.models.native import weights_file
from physdiff_diffusion.models.native.network import Network, Shape
from physdiff_diffusion.text.encoder import TextEncoder
from physdiff_diffusion.training import sources
from physdiff_diffusion.training.batches import Batches, normalisation

CHECKPOINT_FORMAT = "physdiff-denoiser-checkpoint-1"
_DROPOUT = 0.1
_WARM_UP_STEPS = 200
_AVERAGE_STEPS = 1500  # the weights that are saved are a moving average over about this many
_TEST_EVERY_STEPS = 500


def train(options: argparse.Namespace) -> None:
    device = training.pick_device(options.device, torch.cuda.is_available())
    torch.manual_seed(options.seed)
    start, table = sources.starting_weights(options), sources.table_digest(options)
    checkpoint = options.out / "denoiser-checkpoint.pt"
    if state := training.read_checkpoint(checkpoint, CHECKPOINT_FORMAT, torch.load):
        if state.get("table", "") != table:
            raise InvalidInputError(
                f"--out: {options.out} holds a run with other --captions; choose another, and use --init to build on it"
            )
        network = Network(Shape(**state["shape"]), _DROPOUT)
    else:
        network = weights_file.load(start, _DROPOUT)[0] if start else Network(Shape(), _DROPOUT)
    encoder = TextEncoder(options.text_encoder, device)
    seen, unseen, teacher, taught = sources.lessons(options, encoder, device)
    if not state and not start:
        network.mean, network.deviation = normalisation(seen)

    average = copy.deepcopy(network.to(device)).eval().requires_grad_(False)
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    parts: dict[str, torch.nn.Module | torch.optim.Optimizer] = {
        "network": network,
        "average": average,
        "optimiser": optimiser,
    }
    clock, steps = training.Clock(options.minutes, options.out / "denoiser-log.jsonl"), 0
    if state:
        for name, part in parts.items():
            part.load_state_dict(state[name])
        clock.elapsed_s, steps = state["elapsed_s"], state["steps"]

    def save() -> None:
        progress = {"elapsed_s": clock.elapsed_s, "steps": steps}
        state: dict[str, object] = {name: part.state_dict() for name, part in parts.items()}
        state |= progress | {"shape": asdict(network.shape), "table": table}
        training.write_checkpoint(checkpoint, CHECKPOINT_FORMAT, state, torch.save)
        weights_file.save(options.out / "denoiser.safetensors", average, progress | taught)

    halved = torch.autocast(device, torch.bfloat16, enabled=device == "cuda" or torch.cpu._is_avx512_bf16_supported())
    with halved:
        batches = Batches(seen, network, encoder, teacher)
    test = Batches(unseen, network, encoder).draw(256, 4, np.random.default_rng(0)) if unseen else []
    # A GPU is held up by the number of passes, a CPU by padding.
    size, passes = (options.batch or 512, 1) if device == "cuda" else (options.batch or 48, 3)
    peak_rate = 4e-5 * size**0.5
    rng = np.random.default_rng([options.seed, steps])
    print(
        f"Training on {device}: {len(seen.starts)} windows, {len(set(seen.captions))} captions, from step {steps}",
        flush=True,
    )

    smoothed = torch.zeros((), device=device)
    for spent in clock.steps(save):
        steps += 1
        optimiser.param_groups[0]["lr"] = peak_rate * min(steps / _WARM_UP_STEPS, 1, 0.02 + (1 - spent) / 0.6)
        optimiser.zero_grad()
        for batch in batches.draw(size, passes, rng):
            with halved:
                loss = batches.loss(network, batch) / size
            loss.backward()
            smoothed += loss.detach() / 20
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_(
                list(average.parameters()),
                list(network.parameters()),
                max(1 / _AVERAGE_STEPS, min(10 / steps, 1)),
            )
        if steps % 20 == 0:
            clock.report(steps=steps, loss=smoothed.item())
            smoothed.zero_()
        if test and steps % _TEST_EVERY_STEPS == 0:
            clock.report(test_loss=sum(batches.loss(average, batch).item() for batch in test) / 256)
    print(f"Wrote {options.out / 'denoiser.safetensors'}")
