"""A trained model, ready to serve: guided estimates, and the trip between its features and motion."""

import difflib
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff_diffusion import family
from physdiff_diffusion.packing import pack_for_cpu
from physdiff_diffusion.text import as_label

_WINDOWS_PER_PASS = 16  # more than this no longer fits a CPU's cache


@dataclass(frozen=True)
class Window:
    x: np.ndarray  # (frames, columns): normalised features plus sigmas[level] times unit noise
    level: int
    prompt: str  # empty for no condition
    guidance: float

    @property
    def terms(self) -> list[tuple[str, float]]:
        """u + w(c − u) = wc + (1 − w)u, as the prompts that it needs and their weights."""
        weight = self.guidance if self.prompt else 0
        return [term for term in ((self.prompt, weight), ("", 1 - weight)) if term[1]]


class Denoiser:
    def __init__(self, path: Path, text_encoder: Path | None, device: str) -> None:
        self._model = model = family.load(path, text_encoder, device)
        self.name = f"{path.stem}-{hashlib.sha256(path.read_bytes()).hexdigest()[:12]}"
        self.sigmas, self.actions, self.unguided, self.example = (
            model.sigmas,
            model.actions,
            model.unguided,
            model.example,
        )
        self.features, self.columns, self.fps = model.features, model.features.columns, model.features.fps
        self._network, self._device = model.network.to(device).eval(), device
        if device == "cpu":
            pack_for_cpu(self._network)
        # One prompt at a time, so that its encoding never depends on the prompts beside it.
        blank = torch.zeros(1, model.word_width, device=device)
        self._words = lru_cache(maxsize=1024)(lambda prompt: model.words(prompt) if prompt else blank)

    def prompt_for(self, prompt: str = "", action: str = "", unconditional: bool = False, insist: bool = False) -> str:
        """The checked text to condition on."""
        if unconditional:
            if self.unguided:
                raise InvalidInputError("unconditional: this model never trained without its condition")
            return ""
        if action:
            if not self.actions:
                raise InvalidInputError("action: this model has no action labels")
            label = as_label(action)
            label = label if label in self.actions else label.replace("-", " ")
            if label not in self.actions:
                nearest = ", ".join(difflib.get_close_matches(label, self.actions, n=3, cutoff=0))
                raise InvalidInputError(f"action: {action!r} is not one of the model's; the nearest are {nearest}")
            return self.actions[label]
        self._model.check(prompt, insist)
        return prompt

    def denoise(self, windows: Sequence[Window]) -> list[np.ndarray]:
        starts = range(0, len(windows), _WINDOWS_PER_PASS)
        return [estimate for start in starts for estimate in self._pass(windows[start : start + _WINDOWS_PER_PASS])]

    @torch.inference_mode()
    def _pass(self, windows: Sequence[Window]) -> list[np.ndarray]:
        """Guidance in one pass: the batch holds each window once for each of its terms."""
        rows = [(window, prompt) for window in windows for prompt, _ in window.terms]
        x = np.zeros((len(rows), max(len(window.x) for window in windows), self.columns), dtype=np.float32)
        for row, (window, _) in zip(x, rows, strict=True):
            row[: len(window.x)] = window.x / np.hypot(1, self.sigmas[window.level])
        words = pad_sequence([self._words(prompt) for _, prompt in rows], batch_first=True)
        lengths, levels, counts = torch.tensor(
            [(len(window.x), window.level, len(self._words(prompt)) if prompt else 0) for window, prompt in rows],
            device=self._device,
        ).T
        is_word = torch.arange(words.shape[1], device=self._device) < counts[:, None]
        estimates = self._network(torch.from_numpy(x).to(self._device), lengths, levels, words, is_word)
        answers = iter(estimates.cpu().numpy())
        return [
            np.sum([weight * next(answers)[: len(window.x)] for _, weight in window.terms], axis=0)
            for window in windows
        ]

    def decode(self, x: np.ndarray, fps: float, frames: int) -> Motion:
        return self.features.decode(x).resample(fps, frames)

    def encode(self, motion: Motion, frames: int, estimate: np.ndarray | None = None) -> np.ndarray:
        """Features of `motion`, which physics made from `estimate`.

        Where the trip is lossy, only physics's change is carried back: x̃ + encode(P(decode x̃)) − encode(decode x̃).
        """
        x = self.features.encode(motion, frames)
        if estimate is None or not self.features.lossy:
            return x
        return estimate + x - self.features.encode(self.decode(estimate, motion.fps, motion.frames), frames)
