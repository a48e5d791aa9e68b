"""A loss on where the soles are. Small errors in a leg's rotations add up, and show as a foot that slides or sinks."""

import numpy as np
import torch
from torch.nn import functional as F

from physdiff.motion import skeleton as sk
from physdiff.motion.surface import sole_depth
from physdiff_diffusion.models.native import features

# A point of a recorded sole that is this low and this slow is planted, and what it still moves is the capture's error.
_PLANTED_HEIGHT_M, _PLANTED_STEP_M = 0.025, 0.2 / features.FPS
_HEIGHT_WEIGHT = 0.35  # beside a slide of the same length in one frame
_ROUNDED_M = 2e-4  # the errors are absolute, but for a corner that is rounded over this distance


class Feet:
    def __init__(self, device: torch.device) -> None:
        under_ankles = np.outer(-sole_depth(sk.OFFSETS), (0, 1, 0))
        under_toes = under_ankles + sk.OFFSETS[sk.FEET] * (1, 0, 1)
        self._points = torch.tensor(np.stack([under_ankles, under_toes], axis=1), dtype=torch.float32, device=device)
        self._offsets = torch.tensor(sk.OFFSETS, dtype=torch.float32, device=device)

    def soles(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The heels' and the toes' heights (..., frames, 4), and their steps in X and Z (..., frames - 1, 4, 2).

        `rows` are features that are not normalised. A step is in the heading of the frame that it leaves.
        """
        rotations = rows[..., features.ROTATIONS].unflatten(-1, (-1, 3))
        points = self._points.expand(*rows.shape[:-1], -1, -1, -1)
        for left, right in sk.ANKLES, sk.KNEES, sk.HIPS:
            turned = _rotate(rotations[..., left - 1 : right, None, :], points)  # the features leave out the pelvis
            points = turned + self._offsets[left : right + 1, None]
        x, y, z = (points.flatten(-3, -2)[..., None] * _pelvis_axes(rows)[..., None, :, :]).sum(dim=-2).unbind(-1)

        turn = rows[..., :-1, features.TURN, None]
        cos, sin, next_x, next_z = turn.cos(), turn.sin(), x[..., 1:, :], z[..., 1:, :]
        moved = cos * next_x + sin * next_z - x[..., :-1, :], cos * next_z - sin * next_x - z[..., :-1, :]
        return y + rows[..., features.HEIGHT, None], torch.stack(moved, dim=-1) + rows[..., :-1, None, features.STEP]

    def error_m(self, estimate: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        """(..., frames - 1): how far the soles slide or are lifted where the true ones are planted, or sink."""
        heights, steps = self.soles(estimate)
        true_heights, true_steps = self.soles(truth)
        heights, true_heights = heights[..., :-1, :], true_heights[..., :-1, :]
        planted = (true_heights < _PLANTED_HEIGHT_M) & (true_steps.norm(dim=-1) < _PLANTED_STEP_M)
        slide = (steps.square().sum(dim=-1) + _ROUNDED_M**2).sqrt() - _ROUNDED_M
        lifted = (heights - true_heights).abs()
        sunk = F.relu(true_heights.clamp(max=0) - heights)
        return torch.where(planted, slide + _HEIGHT_WEIGHT * lifted, _HEIGHT_WEIGHT * sunk).mean(dim=-1)


def _pelvis_axes(rows: torch.Tensor) -> torch.Tensor:
    """(..., 3, 3): X, Y and Z as rows, made square to each other as `features.decode` makes them."""
    across, up = rows[..., features.PELVIS].chunk(2, dim=-1)
    up = F.normalize(up, dim=-1)
    ahead = F.normalize(torch.linalg.cross(across, up), dim=-1)
    return torch.stack([torch.linalg.cross(up, ahead), up, ahead], dim=-2)


def _rotate(rotation_vectors: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    """Rodrigues's formula."""
    angle = (rotation_vectors.square().sum(dim=-1, keepdim=True) + 1e-8).sqrt()
    axis = rotation_vectors / angle
    sideways = torch.linalg.cross(axis, points)
    return points + angle.sin() * sideways + (1 - angle.cos()) * torch.linalg.cross(axis, sideways)
