"""A judge of text and motion: two small encoders, trained to put a motion near its caption.

It shares nothing with the denoiser but the corpus: it sees joint positions, and learns its own words.
"""

import re
from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from tqdm import trange

from benchmarks.paper.captioned import Captioned
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion

_COLUMNS, _HIDDEN, _WIDTH = 6 * sk.JOINTS + 1, 128, 32
_STEPS, _BATCH, _TEMPERATURE = 1200, 96, 0.1


def describe(motion: Motion) -> torch.Tensor:
    """(frames - 1, _COLUMNS): each joint's place and step, as the hips and shoulders face; and their turn."""
    joints = motion.joints
    left, right = np.transpose([sk.HIPS, sk.SHOULDERS])
    across = (joints[:, left] - joints[:, right]).sum(axis=1)
    heading = np.unwrap(np.arctan2(-across[:, 2], across[:, 0]))
    vectors = np.hstack([(joints - joints[:, :1] * (1, 0, 1))[:-1], np.diff(joints, axis=0)])
    turned = quat.rotate(quat.about(quat.Y, -heading[:-1, None]), vectors)
    return torch.tensor(np.column_stack([turned.reshape(len(turned), -1), np.diff(heading)])).float()


def _words(caption: str) -> list[str]:
    return re.findall("[a-z]+", caption.lower())


class _Encoder(nn.Module):
    """Convolutions and a GRU, averaged over a sequence, to a unit vector."""

    def __init__(self, columns: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.local = nn.Sequential(
            *(nn.Conv1d(columns, _HIDDEN, 3, stride, 1), nn.GELU(), nn.Dropout(0.1)),
            *(nn.Conv1d(_HIDDEN, _HIDDEN, 3, stride, 1), nn.GELU()),
        )
        self.recurrent = nn.GRU(_HIDDEN, _HIDDEN, batch_first=True)
        self.out = nn.Linear(_HIDDEN, _WIDTH)

    def forward(self, sequences: Sequence[torch.Tensor]) -> torch.Tensor:
        h, _ = self.recurrent(self.local(pad_sequence(list(sequences), batch_first=True).mT).mT)
        lengths = torch.tensor([len(each) for each in sequences])
        valid = torch.arange(h.shape[1]) * self.stride**2 < lengths[:, None]
        return F.normalize(self.out((h * valid[..., None]).sum(dim=1) / valid.sum(dim=1, keepdim=True)))


class Evaluator(nn.Module):
    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(self, words: list[str]) -> None:
        super().__init__()
        self.words = words
        self._ids = {word: index for index, word in enumerate(words, start=1)}  # 0 is any other word
        self.embedding = nn.Embedding(len(words) + 1, _HIDDEN, padding_idx=0)
        self.text_encoder, self.motion_encoder = _Encoder(_HIDDEN, 1), _Encoder(_COLUMNS, 2)
        self.register_buffer("mean", torch.zeros(_COLUMNS))
        self.register_buffer("deviation", torch.ones(_COLUMNS))

    def encode_texts(self, texts: Sequence[str]) -> torch.Tensor:
        ids = [[self._ids.get(word, 0) for word in _words(text)] or [0] for text in texts]
        vectors = self.embedding(torch.tensor([each for text in ids for each in text]))
        return self.text_encoder(vectors.split([len(text) for text in ids]))

    def encode_motions(self, described: Sequence[torch.Tensor]) -> torch.Tensor:
        return self.motion_encoder([(rows - self.mean) / self.deviation for rows in described])

    @torch.no_grad()
    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, 32). One at a time, so that none depends on another's length."""
        return np.vstack([self.encode_texts([text]) for text in texts])

    @torch.no_grad()
    def of_motions(self, motions: Sequence[Motion]) -> np.ndarray:
        """Likewise, of motions at 20 fps."""
        return np.vstack([self.encode_motions([describe(motion)]) for motion in motions])


def train(captioned: Sequence[Captioned], rng: Random) -> Evaluator:
    """Contrastive, on people's captions. Each motion loses a little of both ends at random."""
    torch.manual_seed(rng.getrandbits(32))
    counts = Counter(word for each in captioned for caption in each.captions for word in _words(caption))
    evaluator = Evaluator(sorted(word for word, count in counts.items() if count > 2))
    described = [describe(each.motion) for each in captioned]
    deviation, evaluator.mean = torch.std_mean(torch.cat(described[::4]), dim=0)
    evaluator.deviation = deviation.clamp(min=0.01)

    def cropped(rows: torch.Tensor) -> torch.Tensor:
        return rows[rng.randint(0, len(rows) // 8) : len(rows) - rng.randint(0, len(rows) // 8)]

    optimiser = torch.optim.AdamW(evaluator.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=_STEPS, pct_start=0.1)
    for _ in trange(_STEPS, desc="Training the evaluator", leave=False):
        drawn = rng.sample(range(len(captioned)), min(_BATCH, len(captioned)))
        texts = evaluator.encode_texts([rng.choice(captioned[index].captions) for index in drawn])
        logits = evaluator.encode_motions([cropped(described[index]) for index in drawn]) @ texts.T / _TEMPERATURE
        right = torch.arange(len(drawn))
        optimiser.zero_grad()
        (F.cross_entropy(logits, right) + F.cross_entropy(logits.T, right)).backward()
        optimiser.step()
        schedule.step()
    return evaluator.eval()
