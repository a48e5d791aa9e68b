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
from physdiff_diffusion import features, model, noise
from physdiff_diffusion.packing import pack_for_cpu
from physdiff_diffusion.text import MAX_TOKENS, TextEncoder

_WINDOWS_PER_PASS = 16  # more than this no longer fits a CPU's cache


@dataclass(frozen=True)
class Window:
    x: np.ndarray  # (frames, columns): normalised features plus sigmas[level] times unit noise
    level: int
    prompt: str
    guidance: float


class Denoiser:
    columns, fps = features.COLUMNS, features.FPS

    def __init__(self, path: Path, text_encoder: Path | None, device: str) -> None:
        network, facts = model.load(path)
        self.name = f"{path.stem}-{hashlib.sha256(path.read_bytes()).hexdigest()[:12]}"
        self.sigmas = noise.sigmas()
        self.max_frames: int = facts["max_frames"]
        self.actions: dict[str, str] = facts["actions"]
        self._mean, self._deviation = network.mean.numpy(), network.deviation.numpy()
        self._network, self._device = network.to(device).eval(), device
        if device == "cpu":
            pack_for_cpu(network)
        self._encoder = TextEncoder(text_encoder, device)
        # One prompt at a time, so that its encoding never depends on the prompts beside it.
        self._words = lru_cache(maxsize=1024)(lambda prompt: self._encoder([prompt])[0][0])

    def prompt_for(self, prompt: str, action: str) -> str:
        """The checked text to condition on."""
        if action:
            label = " ".join(action.lower().replace("_", " ").split())
            if label not in self.actions:
                nearest = ", ".join(difflib.get_close_matches(label, self.actions, n=3, cutoff=0))
                raise InvalidInputError(f"action: {action!r} is not one of the model's; the nearest are {nearest}")
            return self.actions[label]
        tokens = self._encoder.count_tokens(prompt)  # with the two that mark start and end
        if tokens <= 2:
            raise InvalidInputError("prompt: has no words; describe a motion, or give an action")
        if tokens > MAX_TOKENS:
            raise InvalidInputError(f"prompt: has {tokens} tokens; the limit is {MAX_TOKENS}")
        return prompt

    def denoise(self, windows: Sequence[Window]) -> list[np.ndarray]:
        starts = range(0, len(windows), _WINDOWS_PER_PASS)
        return [estimate for start in starts for estimate in self._pass(windows[start : start + _WINDOWS_PER_PASS])]

    @torch.inference_mode()
    def _pass(self, windows: Sequence[Window]) -> list[np.ndarray]:
        """Guidance in one pass: the batch holds each window twice, with its prompt and without."""
        count, lengths = len(windows), [len(window.x) for window in windows]
        x = np.zeros((count, max(lengths), self.columns), dtype=np.float32)
        for row, window in zip(x, windows, strict=True):
            row[: len(window.x)] = window.x / np.hypot(1, self.sigmas[window.level])
        words = [self._words(window.prompt) for window in windows]
        counts = torch.tensor([len(each) for each in words] + [0] * count, device=self._device)
        estimates = self._network(
            torch.from_numpy(np.concatenate([x, x])).to(self._device),
            torch.tensor(lengths * 2, device=self._device),
            torch.tensor([window.level for window in windows] * 2, device=self._device),
            pad_sequence(words * 2, batch_first=True),
            torch.arange(max(map(len, words)), device=self._device) < counts[:, None],
        )
        conditional, unconditional = estimates.cpu().numpy().reshape(2, *x.shape)
        return [
            (u + window.guidance * (c - u))[: len(window.x)]
            for window, c, u in zip(windows, conditional, unconditional, strict=True)
        ]

    def decode(self, x: np.ndarray, fps: float, frames: int) -> Motion:
        return features.decode(x * self._deviation + self._mean).resample(fps, frames)

    def encode(self, motion: Motion, frames: int) -> np.ndarray:
        return (features.encode(motion.resample(self.fps, frames)) - self._mean) / self._deviation
