"""A tiny denoiser that release 0.3.0 wrote, and what that release computed with it."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from physdiff.errors import InvalidInputError
from physdiff.motion import known
from physdiff_diffusion.denoiser import Denoiser, Window
from physdiff_diffusion.models.native import weights_file
from physdiff_diffusion.training import upgrade


@pytest.fixture(scope="module")
def denoiser(stored):
    return Denoiser(stored / "denoiser-format-1.safetensors", None, "cpu", exact=True)


def test_they_give_what_they_gave(denoiser, stored):
    x, mask = np.random.default_rng(0).standard_normal((10, 89), np.float32), np.zeros((10, 3), bool)
    mask[:2] = mask[:, 0] = True
    (estimate,) = denoiser.denoise([Window(x, 400, "a person walks forward", 2.5, x[::-1], known.refined(mask))])
    expected = np.load(stored / "denoiser-format-1.npz")
    assert_allclose(estimate, expected["estimate"], atol=1e-4)
    assert_allclose(denoiser.decode(estimate, 30.0, 14).joints, expected["joints"], atol=1e-4)
    assert denoiser.fps == 20


def test_they_know_what_they_knew(denoiser):
    assert denoiser.prompt_for(action="walk") == "a person walks forward"
    assert denoiser.prompt_for("quarterly tax report") == "quarterly tax report"
    with pytest.raises(InvalidInputError, match="not a move"):
        denoiser.prompt_for("the capital of France")


@torch.no_grad()
def test_an_upgrade_gives_the_same_estimate_at_the_new_rate(stored):
    old = weights_file.load(stored / "denoiser-format-1.safetensors").network.eval()
    new = upgrade.upgraded(old, 0).eval()
    pose, slope = torch.randn(2, 1, 1, 89, generator=torch.Generator().manual_seed(0))

    def estimate(network, fps):
        x = torch.nn.functional.pad(pose + slope * torch.arange(fps)[:, None] / fps, (0, network.shape.columns - 89))
        return network(x, torch.tensor([fps]), torch.tensor([500]), torch.ones(1, 2, 384), torch.ones(1, 2, dtype=bool))

    # At every tenth of a second both have a frame. The cross-fades between tokens differ a little.
    before, after = estimate(old, 20)[0, ::2], estimate(new, 30)[0, ::3]
    assert (after[:, :89] - before).abs().mean() < 0.15 * before.abs().mean() and not after[:, 89:].any()
