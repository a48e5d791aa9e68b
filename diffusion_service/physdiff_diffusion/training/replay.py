"""A model's own samples, as a dataset: trained on beside a user's few files, they keep it from forgetting."""

from random import Random
from typing import Any

import numpy as np
import torch
from tqdm import trange

from physdiff_diffusion import noise
from physdiff_diffusion.data import dataset
from physdiff_diffusion.data.dataset import Dataset, Encoded, Span
from physdiff_diffusion.models.native import features
from physdiff_diffusion.models.native.network import Network
from physdiff_diffusion.text.encoder import TextEncoder
from physdiff_diffusion.training import upgrade

_KEPT_CAPTIONS = 600
_STEPS = 8
_PER_PASS = 16
_SECONDS = (3, 5, 5, 8)


def typical_captions(seen: Dataset) -> list[str]:
    """Drawn as in training, and kept in the weights file for a later fine-tune to replay."""
    rng = np.random.default_rng(0)
    drawn = rng.integers(*seen.wordings[rng.choice(len(seen.odds), _KEPT_CAPTIONS, p=seen.odds)].T)
    return list(dict.fromkeys(seen.captions[index] for index in drawn))


def build(network: Network, facts: dict[str, Any], encoder: TextEncoder, count: int, seed: int) -> Dataset:
    """`count` samples, of every action label first and then of typical captions."""
    rng, encoded = Random(seed), []
    labels = rng.sample(list(facts["actions"].values()), len(facts["actions"]))
    prompts = np.resize([*labels, "", *facts.get("typical_captions", ())], count).tolist()
    for first in trange(0, count, _PER_PASS, desc="Sampling what the model knows", leave=False):
        some, frames = prompts[first : first + _PER_PASS], round(rng.choice(_SECONDS) * network.shape.fps)
        samples = _sample(network, encoder, some, frames)
        if network.shape != upgrade.current(network.shape):
            samples = [
                features.encode(features.decode(rows, network.shape.fps).resample(features.FPS)) for rows in samples
            ]
        encoded += [Encoded(rows, [Span(0, len(rows), prompt)]) for rows, prompt in zip(samples, some, strict=True)]
    return dataset.gather(encoded, lambda prompt: [(prompt, "")], [1.0] * count, facts["actions"])


@torch.no_grad()
def _sample(network: Network, encoder: TextEncoder, prompts: list[str], frames: int) -> list[np.ndarray]:
    """DDIM with no guidance, which serving would add a second time."""
    words, is_word = encoder(prompts)
    is_word[[not prompt for prompt in prompts]] = False
    ones, sigmas = torch.ones_like(is_word[:, 0], dtype=torch.long), noise.sigmas()
    levels = np.linspace(noise.LEVELS - 1, 0, _STEPS).astype(int)
    x = sigmas[-1] * torch.randn(len(prompts), frames, network.shape.columns, device=words.device)
    for level, next_sigma in zip(levels, [*sigmas[levels[1:]], 0], strict=True):
        estimate = network(x / np.hypot(1, sigmas[level]), frames * ones, int(level) * ones, words, is_word)
        x = estimate + next_sigma / sigmas[level] * (x - estimate)
    return list((x * network.deviation + network.mean).cpu().numpy())
