"""PhysDiff's own models, shipped or from `physdiff train denoiser`, as a `Model`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from physdiff import limits, weights
from physdiff.motion import known
from physdiff.motion.clip import Motion
from physdiff_diffusion import examples, noise
from physdiff_diffusion.interpreter import Interpreter
from physdiff_diffusion.models.native import features, weights_file
from physdiff_diffusion.steering import Steering
from physdiff_diffusion.text import encoder, repertoire
from physdiff_diffusion.text.matcher import Matcher
from physdiff_diffusion.text.reader import Reader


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
    interpreter: Interpreter | None
    steering: Steering | None
    unguided, few_steps = False, True
    word_width, warm_up_prompt = encoder.WIDTH, "a person walks"

    def __init__(self, path: Path, text_encoder: Path | None, device: str, own_examples: Path | None = None) -> None:
        """`own_examples` is a user's captions table, whose moves are added to those that the model knows."""
        self.network, facts, clips = weights_file.load(path)
        self.sigmas, self._encoder = noise.sigmas(), encoder.TextEncoder(text_encoder, device)
        shape, self.known_parts = self.network.shape, self.network.shape.parts
        parts = features.PARTS[: shape.columns]
        mean, deviation = self.network.mean.numpy(), self.network.deviation.numpy()
        with weights.unpacking(path):
            limits.within(f"{path}: max_frames", frames := int(facts["max_frames"]), 2, limits.MAX_FRAMES)
            coarse = shape.parts == known.COARSE_PARTS
            self.features = _Features(
                mean, deviation, frames, shape.fps, known.COARSE[parts] if coarse else parts, shape.columns
            )
            self.actions: Mapping[str, str] = {label: str(prompt) for label, prompt in facts["actions"].items()}
            seconds = {str(name): float(usual) for name, usual in facts.get("seconds", {}).items()}
        taught, self.additions = facts.get("repertoire"), b""
        if own_examples:
            from physdiff_diffusion.data import library  # which reads all the wordings

            own, captions, labels = library.of_table(own_examples)
            taught = repertoire.learn(self._encoder, captions, (), taught)
            clips, self.actions = examples.replaced(clips, own, set(captions)), {**self.actions, **labels}
            self.additions = repr((captions, labels)).encode() + examples.packed(own)[0].tobytes()
        self.interpreter = self.steering = None
        if taught:
            with weights.unpacking(path):
                reader = Reader(Matcher(taught, self._encoder))
            self.interpreter = Interpreter(reader, self.actions, seconds, clips)
            self.steering = Steering(self.interpreter.intent, self.features, (mean, deviation), len(self.sigmas))

    def check(self, prompt: str, insist: bool) -> None:
        encoder.check_length(prompt, self._encoder)
        if self.interpreter and not insist:
            self.interpreter.check(prompt)

    def words(self, prompt: str) -> torch.Tensor:
        return self._encoder.words(prompt)
