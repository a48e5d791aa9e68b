"""MDM's transformer, for inference. It predicts x0. Inside a layer, the names are those of a checkpoint."""

import math
from collections.abc import Mapping

import torch
from torch import nn
from torch.nn import functional as F

from physdiff.errors import InvalidInputError
from physdiff_diffusion.models.mdm.checkpoint import Args
from physdiff_diffusion.text.pretrained import attend

_HEADS, _HIDDEN = 4, 1024
_RENAMED = {
    "input_process.poseEmbedding": "frames_in",
    "output_process.poseFinal": "frames_out",
    "embed_timestep.": "",
    "seqTransEncoder.": "",
    "seqTransDecoder.": "",
}


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out_proj = (nn.Linear(width, width) for _ in range(4))

    def forward(self, x: torch.Tensor, seen: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.out_proj(attend(self.query(x), self.key(seen), self.value(seen), _HEADS, mask[:, None]))


class _Layer(nn.Module):
    """Torch's encoder or decoder layer, post-norm, made of linear layers that can be packed."""

    def __init__(self, width: int, decoder: bool) -> None:
        super().__init__()
        self.self_attn, self.norm1, self.norm2 = _Attention(width), nn.LayerNorm(width), nn.LayerNorm(width)
        self.linear1, self.linear2 = nn.Linear(width, _HIDDEN), nn.Linear(_HIDDEN, width)
        if decoder:
            self.multihead_attn, self.norm3 = _Attention(width), nn.LayerNorm(width)

    def forward(self, x: torch.Tensor, mask: torch.Tensor, *memory: torch.Tensor) -> torch.Tensor:
        x = self.norm1(x + self.self_attn(x, x, mask))
        if memory:
            x = self.norm2(x + self.multihead_attn(x, *memory))
        return (self.norm3 if memory else self.norm2)(x + self.linear2(F.gelu(self.linear1(x))))


class Network(nn.Module):
    def __init__(self, args: Args, columns: int, word_width: int) -> None:
        super().__init__()
        self._width, self._decoder = width, decoder = args.latent_dim, args.arch == "trans_dec"
        self.frames_in, self.frames_out = nn.Linear(columns, width), nn.Linear(width, columns)
        self.time_embed = nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
        self.embed_text = nn.Linear(word_width, width)
        self.layers = nn.ModuleList(_Layer(width, decoder) for _ in range(args.layers))

    def forward(
        self, x: torch.Tensor, lengths: torch.Tensor, levels: torch.Tensor, words: torch.Tensor, is_word: torch.Tensor
    ) -> torch.Tensor:
        """As `physdiff_diffusion.network.Network.forward`. With no condition, `words` is zero."""
        frames = x.shape[1]
        condition = self.embed_text(words) + self.time_embed(self._position_code(levels))[:, None]
        h, memory = self.frames_in(x), []
        if self._decoder:
            memory = [condition, F.pad(is_word[:, 1:], (1, 0), value=True)]
        else:
            h, lengths = torch.cat([condition, h], dim=1), lengths + 1
        positions = torch.arange(h.shape[1], device=x.device)
        h, mask = h + self._position_code(positions), positions < lengths[:, None]
        for layer in self.layers:
            h = layer(h, mask, *memory)
        return self.frames_out(h[:, -frames:])

    def _position_code(self, positions: torch.Tensor) -> torch.Tensor:
        rates = torch.exp(torch.arange(0, self._width, 2, device=positions.device) * (-math.log(10000) / self._width))
        angles = positions[:, None] * rates
        return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def build(state: Mapping[str, torch.Tensor], args: Args, columns: int, word_width: int) -> Network:
    """The network with a checkpoint's weights, all of which must fit."""
    ours = {}
    if not args.takes_text and (args.unconstrained or "embed_action.action_embedding" in state):
        # An action is a one-hot word.
        state = dict(state)
        table = state.pop("embed_action.action_embedding", torch.zeros(word_width, args.latent_dim))
        ours = {"embed_text.weight": table.T, "embed_text.bias": torch.zeros(args.latent_dim)}
    for name, value in state.items():
        for theirs, renamed in _RENAMED.items():
            name = name.replace(theirs, renamed)
        if "in_proj_" in name:
            thirds = zip(("query.", "key.", "value."), value.chunk(3), strict=True)
            ours |= {name.replace("in_proj_", part): third for part, third in thirds}
        else:
            ours[name] = value

    with torch.device("meta"):
        network = Network(args, columns, word_width)
    wanted, found = ({name: tuple(each[name].shape) for name in each} for each in (network.state_dict(), ours))
    for name in wanted | found:
        if wanted.get(name) != found.get(name):
            raise InvalidInputError(
                f"is unsupported, or does not go with its args.json: {name} is {found.get(name, 'missing')}, "
                f"and should be {wanted.get(name, 'absent')}"
            )
        if not ours[name].isfinite().all():
            raise InvalidInputError(f"{name} holds NaN or infinity")
    network.load_state_dict({name: value.float().contiguous() for name, value in ours.items()}, assign=True)
    return network
