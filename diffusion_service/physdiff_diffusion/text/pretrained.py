"""What the text encoders share: their files, from the Hugging Face hub or a folder, and a transformer's parts.

They are run here directly. Importing `transformers` would triple the start-up time, and it needs an older `tokenizers`.
"""

import json
from pathlib import Path

import huggingface_hub
import torch
from huggingface_hub.constants import HF_HUB_CACHE
from safetensors.torch import load_file
from tokenizers import Padding, Tokenizer
from torch.nn import functional as F

from physdiff.errors import InvalidInputError, PhysDiffError, UnavailableError


class Pretrained:
    hub_model: str
    revision: str | None = None  # the commit to download; a denoiser only knows the vectors that it was trained on
    model_type: str  # in config.json

    def __init__(self, folder: Path | None = None, device: str = "cpu") -> None:
        """Without a folder, the model comes from the Hugging Face cache, and is downloaded into it once."""
        try:
            self._load(folder, device)
        except PhysDiffError:
            raise
        except Exception as error:  # the tokenizer's reader raises no narrower class
            where = folder or f"the Hugging Face cache of {self.hub_model}"
            raise InvalidInputError(f"{where}: is damaged ({error!s:.100}); fetch it again") from None

    def _load(self, folder: Path | None, device: str) -> None:
        self._config = json.loads(self._file(folder, "config.json").read_bytes())
        if (found := self._config.get("model_type")) != self.model_type:
            raise InvalidInputError(f"--text-encoder: {folder} holds a {found} model, and this needs {self.hub_model}")
        spec = Tokenizer.from_file(str(self._file(folder, "tokenizer.json")))
        spec.truncation, spec.padding = None, Padding()
        self._tokenizer = spec.compile()
        self._tensors = self._read(folder, device)
        self._device = device

    def count_tokens(self, text: str) -> int:
        """With the two that mark start and end."""
        return len(self._tokenizer.encode(text, encode_special_tokens=True))

    def _file(self, folder: Path | None, name: str) -> Path:
        if folder:
            if not (folder / name).is_file():
                raise InvalidInputError(f"--text-encoder: {folder / name} is missing; this needs {self.hub_model}")
            return folder / name
        # The cache's documented layout. Asking the library would first load all that it downloads with.
        snapshots = Path(HF_HUB_CACHE, "models--" + self.hub_model.replace("/", "--"), "snapshots")
        if self.revision and (pinned := snapshots / self.revision / name).is_file():
            return pinned
        if not self.revision and isinstance(
            cached := huggingface_hub.try_to_load_from_cache(self.hub_model, name), str
        ):
            return Path(cached)
        try:
            return Path(huggingface_hub.hf_hub_download(self.hub_model, name, revision=self.revision))
        except Exception as error:  # a download that is cut raises whatever the hub's HTTP library does
            raise UnavailableError(
                f"cannot download {self.hub_model} ({type(error).__name__}); "
                "set PHYSDIFF_TEXT_ENCODER to a folder that holds it"
            ) from None

    def _read(self, folder: Path | None, device: str) -> dict[str, torch.Tensor]:
        return load_file(self._file(folder, "model.safetensors"), device)

    def _linear(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return F.linear(x, self._tensors[f"{name}.weight"], self._tensors.get(f"{name}.bias"))

    def _norm(self, name: str, x: torch.Tensor, eps: float) -> torch.Tensor:
        return F.layer_norm(x, x.shape[-1:], self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"], eps)


def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, heads: int, mask: torch.Tensor) -> torch.Tensor:
    """Attention over (batch, tokens, width). `mask` is (batch, queries or 1, keys), and true where a key is seen."""
    query, key, value = (each.unflatten(-1, (heads, -1)).transpose(1, 2) for each in (query, key, value))
    return F.scaled_dot_product_attention(query, key, value, mask[:, None]).transpose(1, 2).flatten(2)
