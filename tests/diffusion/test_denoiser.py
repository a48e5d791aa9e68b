import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from physdiff.motion import quaternion as quat
from physdiff.motion.clip import Motion
from physdiff_diffusion import features, model
from physdiff_diffusion.denoiser import Denoiser, Window
from physdiff_diffusion.packing import pack_for_cpu
from physdiff_diffusion.text import TextEncoder


@pytest.fixture(scope="module")
def denoiser():
    return Denoiser(model.SHIPPED, None, "cpu")


@pytest.mark.parametrize("seed", range(4))
def test_features_lose_only_the_starting_place_and_heading(make, seed):
    motion = make.flailing(seed).resample(features.FPS)
    rotations = motion.rotations.copy()
    rotations[:, 0] = quat.multiply(rotations[:, 0], quat.about(quat.X, np.linspace(0, seed * np.pi, motion.frames)))
    motion = Motion(motion.root, rotations, features.FPS)  # with somersaults
    start = quat.about(quat.Y, -features.heading(motion)[0])
    expected = quat.rotate(start, motion.joints - motion.root[0] * (1, 0, 1))
    assert_allclose(features.decode(features.encode(motion)).joints, expected, atol=1e-4)


def test_guidance_extrapolates_from_the_unconditional_estimate(denoiser):
    x = np.random.default_rng(0).standard_normal((30, denoiser.columns), np.float32) * 3
    free, plain, guided, other = denoiser.denoise(
        [Window(x, 800, "a person runs", w) for w in (0, 1, 2.5)] + [Window(x, 800, "someone is waving hello", 0)]
    )
    assert_allclose(guided, free + 2.5 * (plain - free), atol=1e-4)
    assert_allclose(other, free, atol=1e-4)
    assert np.abs(plain - free).mean() > 0.05


@pytest.mark.parametrize("frames", [2, 21, 24])
def test_an_estimate_does_not_depend_on_its_batch(denoiser, frames):
    x = np.random.default_rng(0).standard_normal((90, denoiser.columns), np.float32)
    short, long = Window(x[:frames], 300, "jump", 2.5), Window(x, 700, "a person walks in a circle, then waves", 1)
    assert_allclose(denoiser.denoise([long, short])[1], denoiser.denoise([short])[0], atol=1e-4)


def test_packing_the_weights_changes_nothing():
    network, rng = model.load(model.SHIPPED)[0].eval(), torch.Generator().manual_seed(0)
    x, words = torch.randn(2, 30, features.COLUMNS, generator=rng), torch.randn(2, 5, 384, generator=rng) / 3
    inputs = x, torch.tensor([30, 17]), torch.tensor([10, 900]), words, torch.ones(2, 5, dtype=torch.bool)
    with torch.no_grad():
        expected = network(*inputs)
        pack_for_cpu(network)
        assert_allclose(network(*inputs), expected, atol=1e-4)


def test_the_text_encoder_gives_minilms_published_similarities():
    # From the Sentence Transformers quickstart.
    words, is_word = TextEncoder()(
        ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    )
    sentences = quat.unit((words * is_word[..., None]).sum(dim=1).numpy())
    assert_allclose(sentences[0] @ sentences[1:].T, (0.6660, 0.1046), atol=1e-3)
