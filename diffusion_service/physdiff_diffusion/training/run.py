"""`physdiff train denoiser`."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch

from physdiff import training
from physdiff.errors import InvalidInputError
from physdiff_diffusion.data.dataset import Dataset
from physdiff_diffusion.inference import layers
from physdiff_diffusion.models.native import weights_file
from physdiff_diffusion.models.native.network import Network, Shape
from physdiff_diffusion.text.encoder import TextEncoder
from physdiff_diffusion.training import sources, upgrade
from physdiff_diffusion.training.batches import Batch, Batches, normalisation
from physdiff_diffusion.training.learner import Learner

CHECKPOINT_FORMAT, _EARLIER_FORMAT = "physdiff-denoiser-checkpoint-2", "physdiff-denoiser-checkpoint-1"
_DROPOUT = {"cuda": 0.1, "cpu": 0.0}  # a CPU does not get far enough to overfit
_BATCH = {"cuda": 1024, "cpu": 128}
_SPANS_PER_PASS = {"cuda": 512, "cpu": 16}  # a GPU is held up by the number of passes, a CPU by padding
_RATE_PER_ROOT_BATCH = 8e-5
_WARM_UP_STEPS = 100
_COOLING = 0.6  # the share of the time over which the rate falls
_REPORT_EVERY_STEPS, _TEST_EVERY_STEPS, _TEST_SPANS = 20, 200, 384


def train(options: argparse.Namespace) -> None:
    device = training.pick_device(options.device, training.supports_gpu(torch.cuda))
    torch.manual_seed(options.seed)
    torch.backends.cuda.matmul.allow_tf32 = True
    start, table = sources.starting_weights(options), sources.table_digest(options)
    checkpoint, served = options.out / "denoiser-checkpoint.pt", options.out / "denoiser.safetensors"
    state = training.read_checkpoint(checkpoint, CHECKPOINT_FORMAT, torch.load, _EARLIER_FORMAT) or {}
    if state and state.get("table", "") != table:
        raise InvalidInputError(
            f"--out: {options.out} holds a run with other --captions; choose another, and use --init to build on it"
        )
    encoder = TextEncoder(options.text_encoder, device)
    half = torch.autocast(device, torch.bfloat16, enabled=layers.fast_half(device) is not None)
    material = sources.material(options, encoder, device)
    learner = _learner(state, start, material.train, device)
    clock = training.Clock(options.minutes, options.out / "denoiser-log.jsonl", state.get("elapsed_s", 0.0))

    def save() -> None:
        progress = {"elapsed_s": clock.elapsed_s, "total_s": clock.total_s, "steps": learner.steps}
        training.write_checkpoint(
            checkpoint, CHECKPOINT_FORMAT, learner.state() | progress | {"table": table}, torch.save
        )
        weights_file.save(served, learner.average, progress | material.facts, material.examples)

    if options.refresh or clock.elapsed_s >= clock.total_s:
        save()
        reason = "As asked, nothing was trained" if options.refresh else "The run is finished"
        print(f"{reason}. Wrote {served}, with its examples and wordings renewed")
        return

    def loss(batch: Batch) -> torch.Tensor:
        with half:
            return batches.loss(learner.network, batch) / size

    size = options.batch or _BATCH[device]
    test: list[Batch] = []
    with half:
        batches = Batches(material.train, learner.network, encoder, material.teacher)
        if material.test:
            test = Batches(material.test, learner.network, encoder).draw(_TEST_SPANS, 8, np.random.default_rng(0))
    rng = np.random.default_rng([options.seed, learner.steps])
    spans, captions = len(material.train.spans), len(set(material.train.captions))
    print(f"Training on {device}: {spans} spans, {captions} captions, from step {learner.steps}", flush=True)

    losses = []
    for done, spent in enumerate(clock.steps(save), start=1):
        warmth = min(done / _WARM_UP_STEPS, 1, 0.02 + (1 - spent) / _COOLING)
        drawn = batches.draw(size, -(-size // _SPANS_PER_PASS[device]), rng)
        losses.append(learner.step(map(loss, drawn), warmth * options.rate * _RATE_PER_ROOT_BATCH * size**0.5))
        if done % _REPORT_EVERY_STEPS == 0:
            clock.report(steps=learner.steps, loss=torch.stack(losses).mean().item())
            losses.clear()
        if test and learner.steps % _TEST_EVERY_STEPS == 0:
            with half:
                clock.report(test_loss=sum(batches.loss(learner.average, each).item() for each in test) / _TEST_SPANS)
    print(f"Wrote {served}")


def _learner(state: dict[str, Any], start: Path | None, data: Dataset, device: str) -> Learner:
    """From a checkpoint, or else from weights, or else new. One from an earlier format starts with fresh optimisers."""
    if state:
        network = Network(weights_file.shape_of(state["shape"]), _DROPOUT[device])
        network.load_state_dict(state["average"])
    else:
        network = weights_file.load(start, _DROPOUT[device]).network if start else Network(Shape(), _DROPOUT[device])
    outdated = network.shape != upgrade.current(network.shape)
    if outdated:
        network = upgrade.upgraded(network, _DROPOUT[device])
    if outdated or not (state or start):
        network.mean, network.deviation = normalisation(data)
    learner = Learner(network.to(device), state.get("steps", 0))
    if state.get("format") == CHECKPOINT_FORMAT:
        learner.restore(state)
    return learner
