"""A network that was trained at another rate, or on fewer features, as the start of a run on today's."""

from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional as F

from physdiff.motion.signal import interpolate_straight
from physdiff_diffusion.models.native.network import Network, Shape


def current(shape: Shape) -> Shape:
    """The same transformer, on today's features."""
    return replace(Shape(), width=shape.width, layers=shape.layers, heads=shape.heads, hidden=shape.hidden)


@torch.no_grad()
def upgraded(old: Network, dropout: float) -> Network:
    """A token spans the same time as before, so only the first and last layers are resampled. New columns start at 0.

    The caller sets the mean and deviation.
    """
    before, after = old.shape, current(old.shape)
    state, width = old.state_dict(), before.width
    times = np.arange(2 * after.frames_per_token) * before.frames_per_token / after.frames_per_token
    new_from_old = torch.tensor(interpolate_straight(np.eye(2 * before.frames_per_token), times)).float()
    old_from_new = torch.linalg.pinv(new_from_old[: after.frames_per_token, : before.frames_per_token])

    inward = torch.einsum(
        "woc,on->wnc", state["frames_in.weight"].view(width, before.frames_per_token, -1), old_from_new
    )
    columns, parts = inward.split([before.columns, before.parts], dim=-1)
    padded = F.pad(columns, (0, after.columns - before.columns)), F.pad(parts, (0, after.parts - before.parts))
    state["frames_in.weight"] = torch.cat(padded, dim=-1).flatten(1)
    for name in "frames_out.weight", "frames_out.bias":
        by_frame = state[name].view(2 * before.frames_per_token, before.columns, -1)
        outward = F.pad(torch.einsum("no,ocw->ncw", new_from_old, by_frame), (0, 0, 0, after.columns - before.columns))
        state[name] = outward.flatten(0, 1).squeeze(-1)

    network = Network(after, dropout)
    network.load_state_dict(state | {"mean": network.mean, "deviation": network.deviation})
    return network
