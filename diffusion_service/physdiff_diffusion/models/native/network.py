"""The shipped denoiser: a transformer over the prompt's tokens and the motion's tokens of 0.2 s. It predicts x0."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional as F

from physdiff.motion import known
from physdiff_diffusion.models.native import features
from physdiff_diffusion.text import encoder


@dataclass(frozen=True)
class Shape:
    width: int = 288
    layers: int = 8
    heads: int = 6
    hidden: int = 768
    fps: float = features.FPS
    frames_per_token: int = 6
    columns: int = features.COLUMNS  # the first so many of the features
    parts: int = known.PARTS  # the first so many of those that can be known


def _attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """Attention, written out. On a CPU, the backward pass of torch's fused one is six times slower in bf16."""
    scores = (query @ key.mT).float() * query.shape[-1] ** -0.5
    return scores.masked_fill(~mask, -torch.inf).softmax(dim=-1).to(value.dtype) @ value


class _Block(nn.Module):
    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = shape.heads, dropout
        self.attention_norm, self.mlp_norm = nn.LayerNorm(shape.width), nn.LayerNorm(shape.width)
        self.qkv, self.mix = nn.Linear(shape.width, 3 * shape.width), nn.Linear(shape.width, shape.width)
        self.up, self.down = nn.Linear(shape.width, shape.hidden), nn.Linear(shape.hidden, shape.width)

    def forward(self, x: torch.Tensor, phases: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))
        pairs = torch.view_as_complex(qkv[:, :, :2].float().unflatten(-1, (-1, 2)))
        query, key = torch.view_as_real(pairs * phases).flatten(-2).to(qkv.dtype).permute(2, 0, 3, 1, 4)
        attend = _attend if self.training and x.is_cpu else F.scaled_dot_product_attention
        attended = attend(query, key, qkv[:, :, 2].transpose(1, 2), mask)
        x = x + self._drop(self.mix(attended.transpose(1, 2).flatten(2)))
        return x + self._drop(self.down(F.gelu(self.up(self.mlp_norm(x)))))

    def _drop(self, x: torch.Tensor) -> torch.Tensor:
        return F.dropout(x, self.dropout) if self.training else x


class Network(nn.Module):
    mean: torch.Tensor  # of the features, which the network takes and gives normalised
    deviation: torch.Tensor
    time_rates: torch.Tensor
    phase_rates: torch.Tensor
    fade: torch.Tensor

    def __init__(self, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape, width, span = shape, shape.width, shape.frames_per_token
        self.frames_in = nn.Linear(span * (shape.columns + shape.parts), width)
        self.words_in, self.sentence_in = nn.Linear(encoder.WIDTH, width), nn.Linear(encoder.WIDTH, width)
        self.time_in = nn.Sequential(nn.Linear(64, width), nn.SiLU(), nn.Linear(width, width))
        self.blocks = nn.ModuleList(_Block(shape, dropout) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(width)
        self.frames_out = nn.Linear(width, 2 * span * shape.columns)
        self.register_buffer("mean", torch.zeros(shape.columns))
        self.register_buffer("deviation", torch.ones(shape.columns))
        self.register_buffer("time_rates", torch.logspace(-0.7, -3.2, 32), persistent=False)
        # Rotary positions turn half of each head. The other half is blind to position, and can read the prompt.
        turned = shape.width // shape.heads // 4
        rates = F.pad(torch.logspace(0.2, -1.6, turned), (0, turned))
        self.register_buffer("phase_rates", rates, persistent=False)
        ramp = (torch.arange(span) + 0.5) / span
        self.register_buffer("fade", torch.sin(ramp * torch.pi / 2).square()[:, None], persistent=False)

    def forward(
        self,
        x: torch.Tensor,
        lengths: torch.Tensor,
        levels: torch.Tensor,
        words: torch.Tensor,
        is_word: torch.Tensor,
        known: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """Estimate clean features.

        Args:
            x: (batch, frames, columns), noised to unit variance.
            lengths: (batch,) frames past these are ignored.
            levels: (batch,) noise levels.
            words: (batch, tokens, encoder.WIDTH).
            is_word: (batch, tokens); all false for no condition.
            known: (batch, frames, parts) true where `x` holds clean features of that part.
        """
        batch, frames, _ = x.shape
        span = self.shape.frames_per_token
        x = F.pad(x, (0, self.shape.parts)) if known is None else torch.cat([x, known], dim=-1)
        x = x * (torch.arange(frames, device=x.device) < lengths[:, None])[..., None]
        x = F.pad(x, (0, 0, 0, -frames % span)).reshape(batch, -1, self.frames_in.in_features)
        positions = torch.arange(x.shape[1], device=x.device)
        tokens = (lengths[:, None] + span - 1) // span

        angles = levels[:, None] * self.time_rates
        sentence = (words * is_word[..., None]).sum(dim=1) / is_word.sum(dim=1, keepdim=True).clamp(min=1)
        condition = self.time_in(torch.cat([angles.sin(), angles.cos()], dim=-1)) + self.sentence_in(sentence)
        h = torch.cat([self.frames_in(x) + condition[:, None], self.words_in(words)], dim=1).float()
        mask = torch.cat([positions < tokens, is_word], dim=1)[:, None, None]
        turns = positions[:, None] * self.phase_rates
        word_phases = (self.phase_rates == 0).expand(words.shape[1], -1)
        phases = torch.cat([torch.polar(torch.ones_like(turns), turns), word_phases])[:, None, None]
        for block in self.blocks:
            h = block(h, phases, mask)

        # Each token also draws half of both neighbours' frames, and the overlaps cross-fade: no seams.
        h = self.norm(h[:, : len(positions)])
        edges = torch.arange(-1, len(positions) + 1, device=x.device).clamp(min=0).minimum(tokens - 1)
        h = h.gather(1, edges[..., None].expand(-1, -1, h.shape[-1]))
        with torch.autocast(h.device.type, enabled=False):  # rounding to bf16 would shake the feet by a millimetre
            early, late = self.frames_out(h).unflatten(-1, (2, span, -1)).unbind(2)
        blended = torch.lerp(late[:, :-1], early[:, 1:], self.fade).flatten(1, 2)
        return blended[:, span // 2 :][:, :frames]
