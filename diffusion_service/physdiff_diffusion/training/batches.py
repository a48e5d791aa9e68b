"""A dataset on the training device, drawn into noised batches; and the loss."""

from typing import NamedTuple

import numpy as np
import torch
from tqdm import trange

from physdiff.motion import known
from physdiff.motion import skeleton as sk
from physdiff_diffusion import noise
from physdiff_diffusion.data.dataset import Dataset
from physdiff_diffusion.models.native import features
from physdiff_diffusion.models.native.network import Network
from physdiff_diffusion.text.encoder import TextEncoder
from physdiff_diffusion.training import masks
from physdiff_diffusion.training.feet import Feet

_NO_CONDITION = 0.1  # for classifier-free guidance, and for generating with no prompt
_WORD_NOISE, _SENTENCE_NOISE = 0.15, 0.08  # so that wordings near the trained ones mean the same
_WORD_DROPOUT = 0.04  # so that no single word is relied on
_MAX_TOKENS = 48  # of a caption
_LEVEL_SKEW = 0.85  # below 1, it favours high noise, where the prompt decides most
_WRAPPED = 0.3  # of the spans that repeat: their noise repeats too, as in a window that wraps around a loop
_CAPTIONS_PER_PASS = 128

# Feet stay planted only if the path, the pelvis and the legs are precise, so their errors count for more.
_PART_WEIGHTS = {sk.PATH: 3, known.FACING: 3, known.HEIGHT: 5, known.FLOOR: 0.3, sk.LOWER: 1.3, sk.UPPER: 0.7}
_COLUMN_WEIGHTS = np.array([_PART_WEIGHTS[part] for part in features.PARTS])
_COLUMN_WEIGHTS[features.LIMBS] = 2.0  # where the hands and feet go is most of what a viewer reads
_VELOCITY_WEIGHT = (0.1 * features.FPS) ** 2  # a change over 0.1 s counts as much as a position
_LEAST_NOISE = 0.15  # the loss is divided by the share of noise in x, or by this
_FEET_WEIGHT_PER_M = 6.0  # at no noise, where it makes the soles' errors count about as much as all the rest


class Batch(NamedTuple):
    clean: torch.Tensor
    x: torch.Tensor
    lengths: torch.Tensor
    levels: torch.Tensor
    words: torch.Tensor
    is_word: torch.Tensor
    known: torch.Tensor


class Teacher(NamedTuple):
    """For the first `spans`, the target is this network's estimate, so that its samples' faults are not learnt."""

    network: Network
    spans: int


def normalisation(data: Dataset) -> tuple[torch.Tensor, torch.Tensor]:
    """Each column's mean and deviation. Joints that hardly move are not blown up; the path is given extra range."""
    sample = data.features[:: 1 + len(data.features) // 500_000]
    deviation = sample.std(axis=0, dtype=np.float64)
    for columns, least in (features.PELVIS, 0.12), (features.ROTATIONS, 0.15), (features.HANDS, 0.25):
        deviation[columns] = np.maximum(deviation[columns], least)
    deviation[features.RISE] = 0.2 / features.FPS
    deviation[: features.HEIGHT + 1] /= 1.5
    mean = sample.mean(axis=0, dtype=np.float64)
    return torch.tensor(mean).float(), torch.tensor(np.maximum(deviation, 1e-3)).float()


class Batches:
    def __init__(self, data: Dataset, network: Network, encoder: TextEncoder, teacher: Teacher | None = None) -> None:
        self._data, self._teacher, self._device = data, teacher, network.mean.device
        self._frames_per_token = network.shape.frames_per_token
        self._cumulative = np.cumsum(data.odds)
        self._features = torch.from_numpy(data.features).to(self._device)
        self._mean, self._deviation = network.mean, network.deviation
        self._signal = self._send(noise.alphas_cumprod()).float()
        self._parts = self._send(features.PARTS)
        self._weights = self._send(_COLUMN_WEIGHTS / _COLUMN_WEIGHTS.sum()).float()
        self._feet = Feet(self._device)

        # Each distinct caption is encoded once; their tokens lie end to end.
        distinct = sorted(dict.fromkeys(["", *data.captions]), key=len)
        indices = {caption: index for index, caption in enumerate(distinct)}
        self._caption = np.array([indices[caption] for caption in data.captions])
        words, counts = [], []
        for first in trange(0, len(distinct), _CAPTIONS_PER_PASS, desc="Encoding captions", leave=False):
            vectors, is_word = encoder(distinct[first : first + _CAPTIONS_PER_PASS])
            words.append(vectors[is_word].bfloat16())
            counts += is_word.sum(dim=1).tolist()
        self._words = torch.cat(words)
        self._first_word, self._word_count = np.cumsum([0, *counts[:-1]]), np.minimum(counts, _MAX_TOKENS)
        self._word_count[indices[""]] = 0

    def _send(self, array: np.ndarray) -> torch.Tensor:
        """A batch's array on the device. From pinned memory, the copy does not wait for a GPU's earlier work."""
        tensor = torch.from_numpy(np.ascontiguousarray(array))
        return tensor.pin_memory().to(self._device, non_blocking=True) if self._device.type == "cuda" else tensor

    def draw(self, count: int, passes: int, rng: np.random.Generator) -> list[Batch]:
        """`count` spans in so many batches, each of like lengths and like captions, so that little is padding."""
        drawn = np.searchsorted(self._cumulative[:-1], rng.random(count))
        captions = self._caption[rng.integers(*self._data.wordings[drawn].T)]
        captions[rng.random(count) < _NO_CONDITION] = 0  # the empty one
        by_caption = 2 if passes % 2 == 0 else 1
        batches = []
        for half in np.array_split(np.argsort(self._word_count[captions]), by_caption):
            by_length = half[np.argsort(self._data.spans["length"][drawn[half]])]
            shares = np.array_split(by_length, passes // by_caption)
            batches += [self._batch(drawn[share], captions[share], rng) for share in shares if len(share)]
        return batches

    def _batch(self, drawn: np.ndarray, captions: np.ndarray, rng: np.random.Generator) -> Batch:
        spans = self._data.spans[drawn]
        lengths = spans["length"]
        frames = np.arange(lengths.max() + -lengths.max() % self._frames_per_token)
        rows = spans["start"][:, None] + np.minimum(frames, lengths[:, None] - 1)
        clean = (self._features[self._send(rows)] - self._mean) / self._deviation
        levels = self._send((noise.LEVELS * rng.random(len(drawn)) ** _LEVEL_SKEW).astype(int))
        signal = self._signal[levels, None, None]
        noised = signal.sqrt() * clean + (1 - signal).sqrt() * self._noise(clean, spans, rng)
        mask = self._send(masks.draw(spans, frames, rng))
        x = torch.where(mask[..., self._parts], clean, noised)
        batch = Batch(clean, x, self._send(lengths), levels, *self._noised_words(captions, rng), mask)
        if self._teacher and (taught := self._send(drawn < self._teacher.spans)).any():
            clean[taught] = self._teacher.network(*(each[taught] for each in batch[1:]))
        return batch

    def _noise(self, clean: torch.Tensor, spans: np.ndarray, rng: np.random.Generator) -> torch.Tensor:
        """Unit noise. In some of the spans that repeat, it repeats too, after a whole number of their periods."""
        frames, periods = clean.shape[1], spans["period"]
        loops = (spans["length"] - features.frames(0.5)) // np.maximum(periods, 1) * periods
        wrapped = (loops > 0) & (rng.random(len(spans)) < _WRAPPED)
        sources = np.arange(frames) % np.where(wrapped, loops, frames)[:, None]
        return torch.randn_like(clean).take_along_dim(self._send(sources)[..., None], dim=1)

    def _noised_words(self, captions: np.ndarray, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        counts = self._word_count[captions]
        tokens = np.arange(counts.max() // 2 * 2 + 2)
        is_word = (tokens < counts[:, None]) & (rng.random((len(captions), len(tokens))) > _WORD_DROPOUT)
        words = self._words[self._send((self._first_word[captions, None] + tokens) * is_word)].float()
        words += _WORD_NOISE * torch.randn_like(words) + _SENTENCE_NOISE * torch.randn_like(words[:, :1])
        return words, self._send(is_word)

    def loss(self, network: Network, batch: Batch) -> torch.Tensor:
        """Squared error of x0 and of its change per frame, and the soles' error, summed over the batch.

        Low noise counts for more. At high noise the estimate is a mean of many gaits, whose feet cannot be planted.
        """
        estimate, signal = network(*batch[1:]), self._signal[batch.levels]
        error = estimate - batch.clean
        valid = torch.arange(error.shape[1], device=self._device) < batch.lengths[:, None]
        position = (error.square() * self._weights).sum(dim=-1) * valid
        velocity = (error.diff(dim=1).square() * self._weights).sum(dim=-1) * valid[:, 1:]
        total = position.sum(dim=1) + _VELOCITY_WEIGHT * velocity.sum(dim=1)
        if not self._teacher:  # whose estimates slide, and are to be kept as they are
            soles = self._feet.error_m(*(x * self._deviation + self._mean for x in (estimate, batch.clean)))
            total = total + _FEET_WEIGHT_PER_M * signal**2 * (soles * valid[:, 1:]).sum(dim=1)
        return (total / batch.lengths / (1 - signal).clamp(min=_LEAST_NOISE)).sum()
