"""An MDM checkpoint as a `Model`."""

from collections.abc import Mapping
from pathlib import Path

import torch

from physdiff.errors import InvalidInputError
from physdiff_diffusion import noise
from physdiff_diffusion.models.mdm import checkpoint, network
from physdiff_diffusion.models.mdm.datasets import ACTION_DATASETS
from physdiff_diffusion.models.mdm.features import HumanMl3d, Rotations
from physdiff_diffusion.models.mdm.text import Clip, DistilBert
from physdiff_diffusion.text import encoder

_ENCODERS: dict[str, type[Clip | DistilBert]] = {"clip": Clip, "bert": DistilBert}


class Mdm:
    few_steps, known_parts, additions = False, 0, b""
    interpreter = steering = None  # a checkpoint does not say what it was taught

    def __init__(self, path: Path, text_encoder: Path | None, device: str) -> None:
        args = checkpoint.read_args(path)
        state, dataset = checkpoint.read_state(path, args), ACTION_DATASETS.get(args.dataset)
        self.features = (
            Rotations(dataset.up, args.num_frames) if dataset else HumanMl3d(*checkpoint.read_statistics(path))
        )
        self.sigmas = noise.sigmas(args.diffusion_steps)
        self.unguided = args.cond_mask_prob == 0 and not args.unconstrained
        labels = dataset.labels if dataset and not args.unconstrained else []
        self.actions: Mapping[str, str] = {label: label for label in labels}
        self._one_hot = dict(zip(labels, torch.eye(len(labels), device=device)[:, None], strict=True))
        self._encoder = _ENCODERS[args.text_encoder_type](text_encoder, device) if args.takes_text else None
        self.word_width = self._encoder.width if self._encoder else max(len(labels), 1)
        self.warm_up_prompt = "a person walks" if self._encoder else next(iter(labels), "")
        try:
            self.network = network.build(state, args, self.features.columns, self.word_width)
        except InvalidInputError as error:
            raise InvalidInputError(f"{path}: {error}") from None

    def check(self, prompt: str, insist: bool) -> None:
        """A checkpoint does not say what it was taught, so no prompt is too far from that."""
        if not self._encoder:
            instead = f"give an action, such as {self.warm_up_prompt!r}" if self.actions else "it is unconditional"
            raise InvalidInputError(f"prompt: this model takes no text; {instead}")
        encoder.check_length(prompt, self._encoder)

    def words(self, prompt: str) -> torch.Tensor:
        return self._encoder.words(prompt) if self._encoder else self._one_hot[prompt]
