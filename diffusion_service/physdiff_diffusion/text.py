"""Text to one vector per token, with all-MiniLM-L6-v2.

The model is a plain BERT, so it is run here directly: importing `transformers` would triple the start-up time.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import huggingface_hub
import torch
from safetensors.torch import load_file
from tokenizers import Padding, Tokenizer
from torch.nn import functional as F

from physdiff.errors import InvalidInputError, UnavailableError

HUB_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WIDTH = 384
MAX_TOKENS = 128
_FILES = ("config.json", "tokenizer.json", "model.safetensors")


def _download(name: str) -> Path:
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(HUB_MODEL, name), str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(HUB_MODEL, name))
    except OSError as error:
        raise UnavailableError(
            f"cannot download {HUB_MODEL} ({type(error).__name__}); set PHYSDIFF_TEXT_ENCODER to a folder that holds it"
        ) from None


class TextEncoder:
    def __init__(self, folder: Path | None = None, device: str = "cpu") -> None:
        """Without a folder, the model comes from the Hugging Face cache, and is downloaded into it once."""
        config, tokenizer, tensors = paths = [folder / name if folder else _download(name) for name in _FILES]
        for path in paths:
            if not path.is_file():
                raise InvalidInputError(f"--text-encoder: {path} is missing")
        self._config = json.loads(config.read_bytes())
        spec = Tokenizer.from_file(str(tokenizer))
        spec.truncation, spec.padding = None, Padding()
        self._tokenizer = spec.compile()
        self._tensors = load_file(tensors, device)
        self._device = device

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, encode_special_tokens=True))

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """Vectors (texts, tokens, WIDTH), and which of them are not padding (texts, tokens)."""
        encodings = self._tokenizer.encode_batch(list(texts), encode_special_tokens=True)
        ids = torch.tensor([each.ids for each in encodings], device=self._device)
        mask = torch.tensor([each.attention_mask for each in encodings], device=self._device).bool()
        word, position, kind = (
            self._tensors[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        x = self._norm("embeddings", word[ids] + position[: ids.shape[1]] + kind[0])
        for index in range(self._config["num_hidden_layers"]):
            x = self._layer(f"encoder.layer.{index}", x, mask)
        return x, mask

    def _layer(self, name: str, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            self._linear(f"{name}.attention.self.{part}", x)
            .unflatten(-1, (self._config["num_attention_heads"], -1))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attended = F.scaled_dot_product_attention(query, key, value, mask[:, None, None]).transpose(1, 2).flatten(2)
        x = self._norm(f"{name}.attention.output", x + self._linear(f"{name}.attention.output.dense", attended))
        hidden = F.gelu(self._linear(f"{name}.intermediate.dense", x))
        return self._norm(f"{name}.output", x + self._linear(f"{name}.output.dense", hidden))

    def _linear(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return F.linear(x, self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"])

    def _norm(self, name: str, x: torch.Tensor) -> torch.Tensor:
        weight, bias = self._tensors[f"{name}.LayerNorm.weight"], self._tensors[f"{name}.LayerNorm.bias"]
        return F.layer_norm(x, (WIDTH,), weight, bias, self._config["layer_norm_eps"])
