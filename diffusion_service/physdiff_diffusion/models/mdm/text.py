"""MDM's two text encoders."""

import html
from pathlib import Path

import ftfy
import torch

from physdiff_diffusion.models.mdm.checkpoint import read_tensors
from physdiff_diffusion.text.encoder import TextEncoder
from physdiff_diffusion.text.pretrained import Pretrained, attend

_AS_BERT = {
    "distilbert.": "",
    "transformer.": "encoder.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}
_CLIP_TOKENS = 22  # MDM cuts a prompt to this many, with the two that mark start and end
_CLIP_EPS = 1e-5


class DistilBert(TextEncoder):
    """A BERT under other names, and without token types."""

    hub_model, model_type = "distilbert/distilbert-base-uncased", "distilbert"
    revision = "12040accade4e8a0f71eabdb258fecc2e7e948be"
    _size_keys = "n_layers", "n_heads"

    @property
    def width(self) -> int:
        return self._config["dim"]

    def _read(self, folder: Path | None, device: str) -> dict[str, torch.Tensor]:
        tensors = {"embeddings.token_type_embeddings.weight": torch.zeros(1, 1, device=device)}
        for name, value in super()._read(folder, device).items():
            for theirs, ours in _AS_BERT.items():
                name = name.replace(theirs, ours)
            tensors[name] = value
        return tensors


class Clip(Pretrained):
    """The text half of CLIP."""

    hub_model, model_type = "openai/clip-vit-base-patch32", "clip"

    @property
    def width(self) -> int:
        return len(self._tensors["text_projection.weight"])

    @torch.no_grad()
    def words(self, prompt: str) -> torch.Tensor:
        """(1, width): the end mark's vector, projected. Attention is causal, so MDM's padding has no effect on it."""
        cleaned = html.unescape(html.unescape(ftfy.fix_text(prompt)))  # as CLIP's own tokenizer does
        *ids, end = self._tokenizer.encode(cleaned, encode_special_tokens=True).ids
        ids = [*ids[: _CLIP_TOKENS - 1], end]
        token, position = (self._tensors[f"embeddings.{name}_embedding.weight"] for name in ("token", "position"))
        x = (token[ids] + position[: len(ids)])[None]
        mask = torch.ones(1, len(ids), len(ids), dtype=torch.bool, device=self._device).tril()
        sizes = {"num_hidden_layers": 12, "num_attention_heads": 8} | self._config["text_config"]
        for index in range(sizes["num_hidden_layers"]):
            x = self._layer(f"encoder.layers.{index}", x, sizes["num_attention_heads"], mask)
        return self._linear("text_projection", self._norm("final_layer_norm", x[:, -1], _CLIP_EPS))

    def _layer(self, name: str, x: torch.Tensor, heads: int, mask: torch.Tensor) -> torch.Tensor:
        normed = self._norm(f"{name}.layer_norm1", x, _CLIP_EPS)
        query, key, value = (self._linear(f"{name}.self_attn.{part}_proj", normed) for part in "qkv")
        x = x + self._linear(f"{name}.self_attn.out_proj", attend(query, key, value, heads, mask))
        hidden = self._linear(f"{name}.mlp.fc1", self._norm(f"{name}.layer_norm2", x, _CLIP_EPS))
        return x + self._linear(f"{name}.mlp.fc2", hidden * torch.sigmoid(1.702 * hidden))

    def _read(self, folder: Path | None, device: str) -> dict[str, torch.Tensor]:
        """The hub has torch's own format, and `transformers` saves a copy as safetensors."""
        is_copy = folder and (folder / "model.safetensors").is_file()
        tensors = super()._read(folder, "cpu") if is_copy else read_tensors(self._file(folder, "pytorch_model.bin"))
        return {
            name.removeprefix("text_model."): value.to(device, torch.float32)
            for name, value in tensors.items()
            if name.startswith("text_")
        }
