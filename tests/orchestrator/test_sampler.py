"""For data distributed as N(m, s²), the ideal denoiser and the sampler's result both have closed forms."""

import asyncio

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff_diffusion.noise import sigmas
from physdiff_orchestrator.sampling.sampler import sample, spaced

SIGMAS = sigmas()
MEAN, SPREAD = 1.5, 0.5


async def ideal(x, level):
    return MEAN + SPREAD**2 / (SPREAD**2 + SIGMAS[level] ** 2) * (x - MEAN)


async def unchanged(estimate, step):
    return estimate


def draw(steps, eta=0.0, project=unchanged, scheduled=(), denoise=ideal, count=20_000):
    rng = np.random.default_rng(0)
    levels = spaced(SIGMAS, steps)
    return asyncio.run(sample(denoise, project, lambda: rng.standard_normal(count), SIGMAS, levels, scheduled, eta))


def test_ddim_converges_to_the_exact_flow():
    start = np.random.default_rng(0).standard_normal(20_000) * np.hypot(1, SIGMAS[-1])
    exact = MEAN + (start - MEAN) * SPREAD / np.hypot(SPREAD, SIGMAS[-1])
    coarse, fine = (np.abs(draw(steps) - exact).max() for steps in (50, 1000))
    assert fine < 0.005 and fine < coarse / 10  # a first-order method


@pytest.mark.parametrize("eta", [0.0, 0.5, 1.0])
def test_every_eta_samples_the_data_distribution(eta):
    x = draw(1000, eta)
    assert (x.mean(), x.std()) == pytest.approx((MEAN, SPREAD), abs=0.012)


def test_the_projected_estimate_is_used_in_both_places():
    seen = []

    async def denoise(x, level):
        seen.append((x, SIGMAS[level]))
        return await ideal(x, level)

    async def to_seven(estimate, step):
        return np.full_like(estimate, 7)

    draw(10, project=to_seven, scheduled={3}, denoise=denoise, count=5)
    (x, sigma), (x_next, sigma_next) = seen[6:8]
    assert_allclose(x_next, 7 + sigma_next / sigma * (x - 7))
    assert_allclose(draw(10, project=to_seven, scheduled={0}, count=5), 7)


def test_the_cosine_schedule_is_mdms(data):
    expected = np.load(data / "mdm/text_clip/expected.npz")["alphas_cumprod"]
    assert_allclose(1 / (1 + sigmas(len(expected)) ** 2), expected, rtol=1e-5)


@pytest.mark.parametrize("steps", [1, 2, 8, 50, 1000])
def test_levels_start_at_the_highest_and_never_rise(steps):
    levels = spaced(SIGMAS, steps, few_steps=True)
    assert len(levels) == steps and levels[0] == 999 and levels == sorted(levels, reverse=True)


def test_few_steps_keep_more_of_a_broad_component_than_even_ones():
    """A gait's swing is spread over hundreds of features, so its deviation is many times any one's."""

    async def broad(x, level):
        return 10**2 / (10**2 + SIGMAS[level] ** 2) * x

    def deviation(few_steps):
        return asyncio.run(sample(broad, None, lambda: np.ones(1), SIGMAS, spaced(SIGMAS, 8, few_steps), ()))[0]

    assert deviation(False) < 5 and 7.5 < deviation(True) < 10
