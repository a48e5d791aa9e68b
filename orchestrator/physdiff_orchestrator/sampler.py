"""The paper's Algorithm 2: DDIM, with the estimate projected by physics at scheduled steps."""

import math
from collections.abc import Awaitable, Callable, Container, Sequence

import numpy as np


async def sample(
    denoise: Callable[[np.ndarray, int], Awaitable[np.ndarray]],
    project: Callable[[np.ndarray, int], Awaitable[np.ndarray]],
    noise: Callable[[], np.ndarray],
    sigmas: Sequence[float],
    steps: int,
    scheduled: Container[int],
    eta: float = 0.0,
    on_step: Callable[[int], object] = lambda done: None,
) -> np.ndarray:
    """Draw a sample, where x at noise level t is distributed as N(clean, sigmas[t]²).

    Args:
        denoise: (x, level) to the estimate x̃ of the clean sample.
        project: (x̃, step) to the physical estimate x̂. Steps count down, and 0 is the last.
        noise: fresh unit Gaussian noise.
        scheduled: the steps at which to project.
        eta: 0 adds no noise after the start; 1 adds as much as DDPM.
    """
    levels = np.linspace(len(sigmas) - 1, 0, steps).round().astype(int).tolist()
    path = [*(sigmas[level] for level in levels), 0.0]
    x = noise() * math.sqrt(1 + path[0] ** 2)
    for done, level in enumerate(levels, start=1):
        step, sigma, sigma_next = steps - done, path[done - 1], path[done]
        estimate = await denoise(x, level)
        if step in scheduled:
            estimate = await project(estimate, step)
        variance = eta**2 * sigma_next**2 * (sigma**2 - sigma_next**2) / sigma**2
        x = estimate + math.sqrt(max(sigma_next**2 - variance, 0)) / sigma * (x - estimate)
        if variance > 0:
            x = x + math.sqrt(variance) * noise()
        on_step(done)
    return x
