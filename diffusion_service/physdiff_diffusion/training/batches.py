"""Examples on the training device, drawn into noised batches."""

from typing import NamedTuple

import numpy as np
import torch
from tqdm import trange

from physdiff_diffusion import noise
from physdiff_diffusion.data.dataset import Examples
from physdiff_diffusion.models.native import features
from physdiff_diffusion.models.native.network import Network
from physdiff_diffusion.text.encoder import MAX_TOKENS, TextEncoder

_NO_CONDITION = 0.14  # for classifier-free guidance, and for generating with no prompt
_WORD_NOISE, _SENTENCE_NOISE = 0.22, 0.11  # so that wordings near the trained ones mean the same
_WORD_DROPOUT = 0.07  # so that no single word is relied on
_LEVEL_SKEW = 0.8  # below 1, it favours high noise, where the prompt decides most
_SOME_KNOWN = 0.25
_CAPTIONS_PER_PASS = 512

# Feet stay planted only if the path, the pelvis and the legs are precise, so their errors count for more.
_COLUMN_WEIGHTS = np.choose(features.GROUPS, (3.0, 1.5, 0.6))
_COLUMN_WEIGHTS[features.HEIGHT] = 5.0
_VELOCITY_WEIGHT = 4.0


class Batch(NamedTuple):
    clean: torch.Tensor
    x: torch.Tensor
    lengths: torch.Tensor
    levels: torch.Tensor
    words: torch.Tensor
    is_word: torch.Tensor
    known: torch.Tensor


class Teacher(NamedTuple):
    """For the first `examples`, the target is this network's estimate, so that its samples' faults are not learnt."""

    network: Network
    examples: int


def normalisation(examples: Examples) -> tuple[torch.Tensor, torch.Tensor]:
    """Each column's mean and deviation. Joints that hardly move are not blown up; the path is given extra range."""
    deviation = examples.features.std(axis=0, dtype=np.float64)
    for columns in features.PELVIS, features.ROTATIONS:
        deviation[columns] = np.maximum(deviation[columns], 0.12)
    deviation[: features.HEIGHT + 1] /= 1.5
    mean = examples.features.mean(axis=0, dtype=np.float64)
    return torch.tensor(mean).float(), torch.tensor(np.maximum(deviation, 1e-3)).float()


class Batches:
    def __init__(
        self, examples: Examples, network: Network, encoder: TextEncoder, teacher: Teacher | None = None
    ) -> None:
        self._examples, self._teacher, self._device = examples, teacher, network.mean.device
        self._cumulative = np.cumsum(examples.odds)
        self._features = (self._send(examples.features) - network.mean) / network.deviation
        self._signal = self._send(noise.alphas_cumprod()).float()
        self._groups = self._send(features.GROUPS)
        self._weights = self._send(_COLUMN_WEIGHTS / _COLUMN_WEIGHTS.mean()).float()

        # Each distinct caption is encoded once; their tokens lie end to end.
        distinct = sorted(dict.fromkeys(["", *examples.captions]), key=len)
        places = {caption: place for place, caption in enumerate(distinct)}
        self._caption = np.array([places[caption] for caption in examples.captions])
        words, counts = [], []
        for first in trange(0, len(distinct), _CAPTIONS_PER_PASS, desc="Encoding captions", leave=False):
            vectors, is_word = encoder(distinct[first : first + _CAPTIONS_PER_PASS])
            words.append(vectors[is_word].bfloat16())
            counts += is_word.sum(dim=1).tolist()
        self._words = torch.cat(words)
        self._first_word, self._word_count = np.cumsum([0, *counts[:-1]]), np.minimum(counts, MAX_TOKENS)
        self._word_count[places[""]] = 0

    def _send(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device, non_blocking=True)

    def draw(self, count: int, parts: int, rng: np.random.Generator) -> list[Batch]:
        """`count` examples, split by length into `parts` batches so that little of each is padding."""
        drawn = np.searchsorted(self._cumulative[:-1], rng.random(count))
        drawn = drawn[np.argsort(self._examples.lengths[drawn])]
        return [self._batch(part, rng) for part in np.array_split(drawn, min(parts, count))]

    def _batch(self, drawn: np.ndarray, rng: np.random.Generator) -> Batch:
        lengths = self._examples.lengths[drawn]
        frames = np.arange(-(-lengths.max() // 8) * 8)
        clean = self._features[
            self._send(self._examples.starts[drawn, None] + np.minimum(frames, lengths[:, None] - 1))
        ]
        levels = self._send((noise.LEVELS * rng.random(len(drawn)) ** _LEVEL_SKEW).astype(int))
        signal = self._signal[levels, None, None]
        known = self._send(_draw_known(lengths, frames, rng))
        x = torch.where(
            known[..., self._groups],
            clean,
            signal.sqrt() * clean + (1 - signal).sqrt() * torch.randn_like(clean),
        )

        captions = self._caption[rng.integers(*self._examples.wordings[drawn].T)]
        counts = self._word_count[captions] * (rng.random(len(drawn)) > _NO_CONDITION)
        places = np.arange(counts.max() // 8 * 8 + 8)
        is_word = (places < counts[:, None]) & (rng.random((len(drawn), len(places))) > _WORD_DROPOUT)
        words = self._words[self._send((self._first_word[captions, None] + places) * is_word)].float()
        words += _WORD_NOISE * torch.randn_like(words) + _SENTENCE_NOISE * torch.randn_like(words[:, :1])
        batch = Batch(clean, x, self._send(lengths), levels, words, self._send(is_word), known)
        if self._teacher and (taught := self._send(drawn < self._teacher.examples)).any():
            clean[taught] = self._teacher.network(*(each[taught] for each in batch[1:]))
        return batch

    def loss(self, network: Network, batch: Batch) -> torch.Tensor:
        """Squared error of x0 and of its change per frame, summed over the batch. Low noise counts for more."""
        error = network(*batch[1:]) - batch.clean
        valid = torch.arange(error.shape[1], device=self._device) < batch.lengths[:, None]
        position = (error.square() * self._weights).mean(dim=-1) * valid
        velocity = (error.diff(dim=1).square() * self._weights).mean(dim=-1) * valid[:, 1:]
        per_example = (position.sum(dim=1) + _VELOCITY_WEIGHT * velocity.sum(dim=1)) / batch.lengths
        return (per_example / (1 - self._signal[batch.levels]).clamp(min=0.12)).sum()


def _draw_known(lengths: np.ndarray, frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(examples, frames, groups): the start, both ends, a few key poses, the path, or all but the upper body."""
    count = len(lengths)
    head, tail = rng.uniform(0.02, 0.45, (2, count, 1)) * lengths[:, None]
    start, end = frames < head, frames >= lengths[:, None] - tail
    keys = rng.random((count, len(frames))) < rng.uniform(0.005, 0.06, (count, 1))
    always = np.ones_like(keys)
    patterns = np.stack([start, start | end, keys, always, always, ~always])
    groups = np.array([(1, 1, 1), (1, 1, 1), (0, 1, 1), (1, 0, 0), (1, 1, 0), (0, 0, 0)], dtype=bool)
    choice = np.where(rng.random(count) < _SOME_KNOWN, rng.integers(5, size=count), 5)
    return patterns[choice, np.arange(count), :, None] & groups[choice, None]
