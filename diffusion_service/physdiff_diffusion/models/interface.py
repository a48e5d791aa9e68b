"""What the service needs of a model, whether it is PhysDiff's own or MDM's."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
import torch

from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion

if TYPE_CHECKING:
    from physdiff_diffusion.interpreter import Interpreter
    from physdiff_diffusion.steering import Steering


class Features(Protocol):
    """A model's view of a motion, as the network takes it: (frames, columns), normalised."""

    columns: int
    fps: float
    max_frames: int  # in a window
    single_window: bool  # windows cannot be joined
    lossy: bool  # decoding and then encoding an estimate would change it

    @property
    def parts(self) -> np.ndarray | None:
        """For each column, its part in a mask of known frames. None if they cannot be given apart."""

    def decode(self, x: np.ndarray) -> Motion: ...

    def encode(self, motion: Motion, frames: int) -> np.ndarray: ...


class Model(Protocol):
    @property
    def network(self) -> torch.nn.Module:
        """(x, lengths, levels, words, is_word) to the clean features, as in `network.Network.forward`."""

    @property
    def features(self) -> Features: ...

    @property
    def interpreter(self) -> "Interpreter | None": ...

    @property
    def steering(self) -> "Steering | None": ...

    additions: bytes  # stands for what was added to its file, so that its name changes with that
    sigmas: np.ndarray
    actions: Mapping[str, str]  # each label's prompt
    unguided: bool  # it never trained without its condition
    few_steps: bool  # a few steps do as well as the paper's 50
    known_parts: int  # how many of a mask's parts the network is told of, and sees clean
    word_width: int
    warm_up_prompt: str

    def check(self, prompt: str, insist: bool) -> None:
        """Refuse a user's prompt if the model cannot take it."""

    def words(self, prompt: str) -> torch.Tensor:
        """(tokens, word_width), on the network's device."""


def load(path: Path, text_encoder: Path | None, device: str, examples: Path | None = None) -> Model:
    if path.is_dir():
        raise InvalidInputError(f"{path}: is a folder; name the .safetensors file in it, or MDM's model*.pt")
    if path.suffix == ".pt":
        if examples:
            raise InvalidInputError("an MDM checkpoint cannot start from examples", "examples")
        from physdiff_diffusion.models.mdm.model import Mdm

        return Mdm(path, text_encoder, device)
    from physdiff_diffusion.models.native.model import Native

    return Native(path, text_encoder, device, examples)
