import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from physdiff.motion import quaternion as quat
from physdiff.motion import track
from physdiff.motion.clip import Motion
from physdiff_diffusion.denoiser import Denoiser, Window
from physdiff_diffusion.inference import layers, passes
from physdiff_diffusion.models.native import features, weights_file
from physdiff_diffusion.text.encoder import TextEncoder


@pytest.fixture(scope="module")
def denoiser():
    return Denoiser(weights_file.SHIPPED, None, "cpu", exact=True)


@pytest.fixture(scope="module")
def by_default():
    """In bf16, on a CPU that has it."""
    return Denoiser(weights_file.SHIPPED, None, "cpu")


@pytest.mark.parametrize("seed", range(4))
def test_features_lose_only_the_starting_place_and_heading(make, seed):
    motion = make.flailing(seed).resample(features.FPS)
    rotations = motion.rotations.copy()
    rotations[:, 0] = quat.multiply(rotations[:, 0], quat.about(quat.X, np.linspace(0, seed * np.pi, motion.frames)))
    motion = Motion(motion.root, rotations, features.FPS)  # with somersaults
    start = quat.about(quat.Y, -track.heading(motion)[0])
    expected = quat.rotate(start, motion.joints - motion.root[0] * (1, 0, 1))
    assert_allclose(features.decode(features.encode(motion)).joints, expected, atol=1e-4)


def test_guidance_extrapolates_from_the_unconditional_estimate(denoiser):
    x = np.random.default_rng(0).standard_normal((30, denoiser.columns), np.float32) * 3
    free, plain, guided, other = denoiser.denoise(
        [Window(x, 950, "a person runs", w) for w in (0, 1, 2.5)] + [Window(x, 950, "someone is waving hello", 0)]
    )
    assert_allclose(guided, free + 2.5 * (plain - free), atol=1e-4)
    assert_allclose(other, free, atol=1e-4)
    assert np.abs(plain - free).mean() > 0.05


@pytest.mark.parametrize("frames", [2, 21, 24])
def test_an_estimate_does_not_depend_on_its_batch(by_default, frames):
    x = np.random.default_rng(0).standard_normal((90, by_default.columns), np.float32)
    short, long = Window(x[:frames], 300, "jump", 2.5), Window(x, 700, "a person walks in a circle, then waves", 1)
    alike = [Window(x[n : n + 17 + n], 100 * n, "run", 2.5) for n in range(8)]
    assert_allclose(by_default.denoise([long, *alike, short])[-1], by_default.denoise([short])[0], atol=1e-4)


def test_packing_the_weights_and_padding_a_pass_change_nothing():
    network, rng = weights_file.load(weights_file.SHIPPED)[0].eval(), torch.Generator().manual_seed(0)
    x, words = torch.randn(30, features.COLUMNS, generator=rng).numpy(), torch.randn(5, 384, generator=rng) / 3
    rows = [passes.Row(x, 10, words, True), passes.Row(x[:17], 900, words[:2], False)]
    packed = passes.run(layers.convert(network, torch.float32), rows, passes.Shape(4, 104, 32))
    for estimate, row in zip(packed, rows, strict=True):
        assert_allclose(estimate, passes.run(network, [row], passes.Shape(1, len(row.x), len(row.words)))[0], atol=1e-4)


@pytest.mark.parametrize("level", [0, 300, 700, 999])
def test_the_default_precision_is_within_one_percent(denoiser, by_default, walk, level):
    clean = denoiser.encode(walk, 60)
    x = clean + np.float32(denoiser.sigmas[level]) * np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    windows = [Window(x, level, "a person walks forward", 2.5)]
    (rough,), (true,) = by_default.denoise(windows), denoiser.denoise(windows)
    assert np.linalg.norm(rough - true) < 0.01 * np.linalg.norm(true)


def test_a_model_that_half_precision_would_spoil_stays_in_fp32(tmp_path):
    network, facts, _ = weights_file.load(weights_file.SHIPPED)
    with torch.no_grad():  # two huge terms that cancel
        network.blocks[0].mix.bias += 3e4
        network.blocks[0].down.bias -= 3e4
    weights_file.save(tmp_path / "touchy.safetensors", network, facts)
    assert Denoiser(tmp_path / "touchy.safetensors", None, "cpu").precision == torch.float32


def test_the_text_encoder_gives_minilms_published_similarities():
    # From the Sentence Transformers quickstart.
    words, is_word = TextEncoder()(
        ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    )
    sentences = quat.unit((words * is_word[..., None]).sum(dim=1).numpy())
    assert_allclose(sentences[0] @ sentences[1:].T, (0.6660, 0.1046), atol=1e-3)


def test_a_busy_machine_gives_the_same_bits(monkeypatch):
    denoiser = Denoiser(weights_file.SHIPPED, None, "cpu")
    windows = [
        Window(np.random.default_rng(0).standard_normal((60, denoiser.columns), np.float32), 500, "a person walks", 2.5)
    ]
    idle = denoiser.denoise(windows)
    monkeypatch.setattr(passes.time, "thread_time", lambda: 0.0)  # every pass seems to stall
    for _ in range(8):
        assert np.array_equal(denoiser.denoise(windows), idle)
