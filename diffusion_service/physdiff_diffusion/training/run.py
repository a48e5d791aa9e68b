"""`physdiff train denoiser`."""

import argparse
import copy
from dataclasses import asdict
from functools import reduce
from pathlib import Path

import numpy as np
import torch

from physdiff import training
from physdiff.corpus import cmu
from physdiff.errors import InvalidInputError
from physdiff_diffusion import model
from physdiff_diffusion.network import Network, Shape
from physdiff_diffusion.text import TextEncoder
from physdiff_diffusion.training import examples, from_corpus, from_table
from physdiff_diffusion.training.batches import Batches, normalisation
from physdiff_diffusion.training.examples import Examples

CHECKPOINT_FORMAT = "physdiff-denoiser-checkpoint-1"
_DROPOUT = 0.1
_WARM_UP_STEPS = 200
_AVERAGE_STEPS = 1500  # the weights that are saved are a moving average over about this many
_TEST_EVERY_STEPS = 500


def _starting_weights(options: argparse.Namespace) -> Path | None:
    if not options.data and not options.captions:
        raise InvalidInputError("give --captions to fine-tune on your own files, --data to train on CMU's, or both")
    if options.init and options.from_scratch:
        raise InvalidInputError("--from-scratch: cannot go with --init")
    return options.init or (model.SHIPPED if options.captions and not options.from_scratch else None)


def _examples(options: argparse.Namespace) -> tuple[Examples, Examples | None]:
    """To train on, and to test on."""
    sources, test = [], None
    if options.captions:
        sources.append(from_table.build(options.captions, options.mirror, options.fps, options.seed, options.window))
    if options.data:
        clips = cmu.load(options.data)
        sources.insert(0, from_corpus.build([clip for clip in clips if not clip.is_test], options.seed))
        if unseen := [clip for clip in clips if clip.is_test]:
            test = from_corpus.build(unseen, 0)
    return reduce(examples.mix, sources), test


def train(options: argparse.Namespace) -> None:
    device = training.pick_device(options.device, torch.cuda.is_available())
    torch.manual_seed(options.seed)
    start, checkpoint = _starting_weights(options), options.out / "denoiser-checkpoint.pt"
    inherited: dict[str, str] = {}
    if state := training.read_checkpoint(checkpoint, CHECKPOINT_FORMAT, torch.load):
        network, inherited = Network(Shape(**state["shape"]), _DROPOUT), state.get("actions", {})
    elif start:
        network, facts = model.load(start, _DROPOUT)
        inherited = facts["actions"]
    else:
        network = Network(Shape(), _DROPOUT)
    encoder = TextEncoder(options.text_encoder, device)
    seen, unseen = _examples(options)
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
        facts: dict[str, object] = {"elapsed_s": clock.elapsed_s, "steps": steps, "actions": inherited | seen.actions}
        state = {name: part.state_dict() for name, part in parts.items()}
        training.write_checkpoint(
            checkpoint, CHECKPOINT_FORMAT, state | facts | {"shape": asdict(network.shape)}, torch.save
        )
        facts |= {"max_frames": examples.MAX_FRAMES}
        model.save(options.out / "denoiser.safetensors", average, facts)

    halved = torch.autocast(device, torch.bfloat16, enabled=device == "cuda" or torch.cpu._is_avx512_bf16_supported())
    with halved:
        batches = Batches(seen, network, encoder)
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
