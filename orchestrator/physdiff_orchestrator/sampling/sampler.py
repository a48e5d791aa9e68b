"""The paper's Algorithm 2: DDIM, with the estimate projected by physics at scheduled steps."""

import math
from collections.abc import Awaitable, Callable, Container, Sequence

import numpy as np

_SECOND_SIGMA_PER_ROOT_STEP, _LAST_SIGMA_TIMES_STEPS = 7.5, 2.4


async def sample(
    denoise: Callable[[np.ndarray, int], Awaitable[np.ndarray]],
    project: Callable[[np.ndarray, int], Awaitable[np.ndarray]],
    noise: Callable[[], np.ndarray],
    sigmas: Sequence[float],
    noise_levels: Sequence[int],
    scheduled: Container[int],
    eta: float = 0.0,
    on_step: Callable[[int], object] = lambda done: None,
) -> np.ndarray:
    """Draw a sample, where x at noise level t is distributed as N(clean, sigmas[t]²).

    Args:
        denoise: (x, noise level) to the estimate x̃ of the clean sample.
        project: (x̃, step) to the physical estimate x̂. Steps count down, and 0 is the last.
        noise: fresh unit Gaussian noise.
        noise_levels: one for each step, falling.
        scheduled: the steps at which to project.
        eta: 0 adds no noise after the start; 1 adds as much as DDPM.
        on_step: is told how many steps are done.
    """
    deviations = [*(sigmas[noise_level] for noise_level in noise_levels), 0.0]
    x = noise() * math.sqrt(1 + deviations[0] ** 2)
    for n, noise_level in enumerate(noise_levels):
        step = len(noise_levels) - 1 - n
        sigma, sigma_next = deviations[n], deviations[n + 1]
        estimate = await denoise(x, noise_level)
        if step in scheduled:
            estimate = await project(estimate, step)
        variance = eta**2 * sigma_next**2 * (sigma**2 - sigma_next**2) / sigma**2
        x = estimate + math.sqrt(max(sigma_next**2 - variance, 0)) / sigma * (x - estimate)
        if variance > 0:
            x = x + math.sqrt(variance) * noise()
        on_step(n + 1)
    return x


def spaced(sigmas: Sequence[float], steps: int, few_steps: bool = False) -> list[int]:
    """The noise level of each step, from the highest down. The paper's are evenly spaced.

    A motion's pace and rhythm are decided while the noise is still many times the signal, which even spacing crosses
    in a step or two. With `few_steps`, each step after the first divides the deviation by the same factor.
    """
    highest = len(sigmas) - 1
    if not few_steps:
        return np.linspace(highest, 0, steps).round().astype(int).tolist()
    deviations = np.geomspace(_LAST_SIGMA_TIMES_STEPS / steps, _SECOND_SIGMA_PER_ROOT_STEP * steps**0.5, steps - 1)
    return [highest, *np.searchsorted(sigmas[:highest], deviations[::-1]).tolist()]
