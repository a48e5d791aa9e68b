"""The cosine noise schedule, which the shipped model shares with MDM."""

import numpy as np

LEVELS = 1000


def alphas_cumprod(levels: int = LEVELS) -> np.ndarray:
    """ᾱ for each level: the share of a noised sample's variance that is signal."""
    curve = np.cos((np.arange(levels + 1) / levels + 0.008) / 1.008 * np.pi / 2) ** 2
    return np.cumprod(np.maximum(curve[1:] / curve[:-1], 0.001))


def sigmas(levels: int = LEVELS) -> np.ndarray:
    """σ = √((1 − ᾱ) / ᾱ), rising."""
    return np.sqrt(1 / alphas_cumprod(levels) - 1)
