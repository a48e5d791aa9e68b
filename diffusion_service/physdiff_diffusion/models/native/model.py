"""PhysDiff's own models, shipped or from `physdiff train denoiser`, as a `Family`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from physdiff import limits, weights
from physdiff.motion import known
from physdiff.motion.clip import Motion
from physdiff_diffusion import noise
from physdiff_diffusion.models.native import features, weights_file
from physdiff_diffusion.text import encoder
from physdiff_diffusion.text.repertoire import Repertoire


@dataclass
class _Features:
    mean: np.ndarray
    deviation: np.ndarray
    max_frames: int
    fps: float
    parts: np.ndarray
    columns: int
    single_window, lossy = False, False

    def decode(self, x: np.ndarray) -> Motion:
        return features.decode(x * self.deviation + self.mean, self.fps)

    def encode(self, motion: Motion, frames: int) -> np.ndarray:
        rows = features.encode(motion.resample(self.fps, frames))[:, : self.columns]
        return (rows - self.mean) / self.deviation


class Native:
    unguided, word_width, example = False, encoder.WIDTH, "a person walks"

    def __init__(self, path: Path, text_encoder: Path | None, device: str) -> None:
        self.network, facts = weights_file.load(path)
        self.sigmas, self._encoder = noise.sigmas(), encoder.TextEncoder(text_encoder, device)
        with weights.unpacking(path):
            limits.within(f"{path}: max_frames", frames := int(facts["max_frames"]), 2, limits.MAX_FRAMES)
            shape, parts = self.network.shape, features.PARTS[: self.network.shape.columns]
            if shape.parts == known.COARSE_PARTS:
                parts = known.COARSE[parts]
            mean, deviation = self.network.mean.numpy(), self.network.deviation.numpy()
            self.features, self.known_parts = (
                _Features(mean, deviation, frames, shape.fps, parts, shape.columns),
                shape.parts,
            )
            self.actions: Mapping[str, str] = {label: str(prompt) for label, prompt in facts["actions"].items()}
            self._repertoire = Repertoire(facts["repertoire"], self._encoder) if "repertoire" in facts else None

    def check(self, prompt: str, insist: bool) -> None:
        encoder.check_length(prompt, self._encoder)
        if self._repertoire and not insist:
            self._repertoire.check(prompt)

    def words(self, prompt: str) -> torch.Tensor:
        return self._encoder.words(prompt)
