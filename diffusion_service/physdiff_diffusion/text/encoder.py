"""Text to one vector per token, with all-MiniLM-L6-v2, which is a plain BERT."""

from collections.abc import Sequence

import torch
from torch.nn import functional as F

from physdiff.errors import InvalidInputError
from physdiff_diffusion.text.pretrained import Pretrained, attend

WIDTH = 384
MAX_TOKENS = 128
_EPS = 1e-12


def as_label(action: str) -> str:
    """An action's name as a weights file holds it."""
    return " ".join(action.lower().replace("_", " ").split())


def check_length(prompt: str, encoder: Pretrained) -> None:
    tokens = encoder.count_tokens(prompt)
    if tokens <= 2:
        raise InvalidInputError("prompt: has no words; describe a motion, or give an action")
    if tokens > MAX_TOKENS:
        raise InvalidInputError(f"prompt: has {tokens} tokens; the limit is {MAX_TOKENS}")


class TextEncoder(Pretrained):
    hub_model, model_type = "sentence-transformers/all-MiniLM-L6-v2", "bert"
    revision = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    _size_keys = "num_hidden_layers", "num_attention_heads"

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """Vectors (texts, tokens, width), and which of them are not padding (texts, tokens)."""
        encodings = self._tokenizer.encode_batch(list(texts), encode_special_tokens=True)
        ids = torch.tensor([each.ids for each in encodings], device=self._device)
        mask = torch.tensor([each.attention_mask for each in encodings], device=self._device).bool()
        word, position, kind = (
            self._tensors[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        x = self._norm("embeddings.LayerNorm", word[ids] + position[: ids.shape[1]] + kind[0], _EPS)
        layers, heads = (self._config[key] for key in self._size_keys)
        for index in range(layers):
            x = self._layer(f"encoder.layer.{index}", x, heads, mask[:, None])
        return x, mask

    def words(self, prompt: str) -> torch.Tensor:
        """(tokens, width)."""
        return self([prompt])[0][0]

    def _layer(self, name: str, x: torch.Tensor, heads: int, mask: torch.Tensor) -> torch.Tensor:
        query, key, value = (self._linear(f"{name}.attention.self.{part}", x) for part in ("query", "key", "value"))
        x = self._add(f"{name}.attention.output", x, attend(query, key, value, heads, mask))
        return self._add(f"{name}.output", x, F.gelu(self._linear(f"{name}.intermediate.dense", x)))

    def _add(self, name: str, x: torch.Tensor, branch: torch.Tensor) -> torch.Tensor:
        return self._norm(f"{name}.LayerNorm", x + self._linear(f"{name}.dense", branch), _EPS)
