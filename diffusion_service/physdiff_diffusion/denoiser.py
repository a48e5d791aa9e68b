"""A trained model, ready to serve: guided estimates, and the trip between its features and motion."""

import difflib
import hashlib
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch

from physdiff.errors import InvalidInputError
from physdiff.motion import skeleton
from physdiff.motion.clip import Motion
from physdiff.motion.known import COARSE
from physdiff.motion.report import Move
from physdiff_diffusion import guidance
from physdiff_diffusion.guidance import Window
from physdiff_diffusion.inference import layers, passes
from physdiff_diffusion.inference.passes import Row
from physdiff_diffusion.models import interface
from physdiff_diffusion.text.encoder import as_label

_HALF_ERROR = 0.01
_REMEMBERED = 4  # decoded motions


class Denoiser:
    def __init__(
        self, path: Path, text_encoder: Path | None, device: str, exact: bool = False, examples: Path | None = None
    ) -> None:
        """`exact` keeps all arithmetic in fp32. `examples` is a captions table of a user's own moves."""
        self._model = model = interface.load(path, text_encoder, device, examples)
        self.name = f"{path.stem}-{hashlib.sha256(path.read_bytes() + model.additions).hexdigest()[:12]}"
        self.sigmas, self.actions, self.unguided = model.sigmas, model.actions, model.unguided
        self.warm_up_prompt, self.few_steps = model.warm_up_prompt, model.few_steps
        self.features, self.columns, self.fps = model.features, model.features.columns, model.features.fps
        # One prompt at a time, so that its encoding never depends on the prompts beside it.
        blank = torch.zeros(1, model.word_width, device=device)
        self._words = lru_cache(maxsize=1024)(lambda prompt: model.words(prompt) if prompt else blank)
        # A lossy model's `encode` needs again what `decode` has just made, which takes IK.
        self._decoded = lru_cache(maxsize=_REMEMBERED if model.features.lossy else 0)(self._decode)
        network, self.precision = self._fastest(model.network.to(device).eval(), device, exact)
        model.network.to("meta")  # frees the original weights
        self._passes = (passes.GpuPasses if device == "cuda" else passes.CpuPasses)(network)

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
            spellings = label, label.replace("-", " "), label.replace(" ", "-")
            label = next((each for each in spellings if each in self.actions), label)
            if label not in self.actions:
                nearest = difflib.get_close_matches(label, self.actions, n=3, cutoff=0)
                raise InvalidInputError(f"{action!r} is not one of the model's", "action", choices=nearest)
            return self.actions[label]
        self._model.check(prompt, insist)
        return prompt

    def moves(self, prompt: str, seconds: float, seed: int) -> list[Move]:
        """A checked prompt, as the moves that it asks for in order."""
        interpreter = self._model.interpreter
        return interpreter.moves(prompt, seconds, seed) if interpreter and prompt else [Move(prompt, seconds)]

    def denoise(self, windows: Sequence[Window]) -> list[np.ndarray]:
        """Each window's estimate of the clean features."""
        guided = partial(self._guided, estimate=self._passes)
        if not self._model.steering:
            return guided(windows)
        estimates = self._model.steering.estimates(windows, guided)
        # A path that is given overrules the prompt's turn.
        return [
            self._with_given(each, window, self._forced(window))
            for each, window in zip(estimates, windows, strict=True)
        ]

    def _guided(self, windows: Sequence[Window], estimate: Callable[[list[Row]], list[np.ndarray]]) -> list[np.ndarray]:
        """Guidance in one batch, which holds each window once for each of its terms."""
        rows, terms = [], list(map(guidance.terms, windows))
        for window, own in zip(windows, terms, strict=True):
            x = window.x / np.float32(np.hypot(1, self.sigmas[window.level]))
            words = self._words(window.prompt)  # zeroed for no condition, so that both rows have one shape
            known = window.known if self._model.known_parts else None
            x, told = self._with_given(x, window, known), self._told(known)
            rows += [Row(x, window.level, words * bool(prompt), bool(prompt), told) for prompt, _ in own]
        answers = iter(estimate(rows))
        return [
            self._with_given(
                np.sum([term.weight * next(answers) for term in own], axis=0), window, self._forced(window)
            )
            for window, own in zip(windows, terms, strict=True)
        ]

    def _told(self, known: np.ndarray | None) -> np.ndarray | None:
        return None if known is None else known[:, : self._model.known_parts]

    def _forced(self, window: Window) -> np.ndarray | None:
        """A network that was shown the poses comes near them smoothly, and forcing them would leave a step."""
        if window.known is None or not self._model.known_parts:
            return window.known
        return window.known & (COARSE == skeleton.PATH)

    def _with_given(self, x: np.ndarray, window: Window, known: np.ndarray | None) -> np.ndarray:
        if known is None or window.given is None:
            return x
        return np.where(known[:, self.features.parts], window.given, x)

    def _fastest(self, network: torch.nn.Module, device: str, exact: bool) -> tuple[torch.nn.Module, torch.dtype]:
        """Half precision if the hardware is faster for it, and it keeps this model's estimates within 1%."""
        if not exact and (half := layers.fast_half(device)):
            halved = layers.convert(network, half)
            noise = np.random.default_rng(0).standard_normal((48, self.columns), np.float32)
            level = len(self.sigmas) - 1
            probe = [
                Window(noise * np.float32(self.sigmas[level]), level, self.warm_up_prompt, 1 if self.unguided else 2.5)
            ]
            rough, true = (self._guided(probe, partial(passes.run, each))[0] for each in (halved, network))
            if np.linalg.norm(rough - true) <= _HALF_ERROR * np.linalg.norm(true):
                return halved, half
        return layers.convert(network, torch.float32), torch.float32

    def decode(self, x: np.ndarray, fps: float, frames: int) -> Motion:
        return self._decoded(x.astype(np.float32).tobytes(), fps, frames)

    def _decode(self, x: bytes, fps: float, frames: int) -> Motion:
        return self.features.decode(np.frombuffer(x, np.float32).reshape(-1, self.columns)).resample(fps, frames)

    def encode(self, motion: Motion, frames: int, estimate: np.ndarray | None = None) -> np.ndarray:
        """Features of `motion`, which physics made from `estimate`.

        Where the trip is lossy, only physics's change is carried back: x̃ + encode(P(decode x̃)) − encode(decode x̃).
        """
        x = self.features.encode(motion, frames)
        if estimate is None or not self.features.lossy:
            return x
        return estimate + x - self.features.encode(self.decode(estimate, motion.fps, motion.frames), frames)
