"""The measures of a set of motions, and their intervals over seeds."""

from collections.abc import Mapping, Sequence

import numpy as np
import scipy

Scores = dict[str, float]  # of one seed, by the measure's name
POOL = 32


def fid(first: np.ndarray, second: np.ndarray) -> float:
    """The squared Fréchet distance between Gaussians fitted to two sets of features (samples, width)."""
    a, b = np.cov(first, rowvar=False), np.cov(second, rowvar=False)
    overlap = np.sqrt(np.linalg.eigvals(a @ b).real.clip(min=0)).sum()
    return float(np.square(first.mean(axis=0) - second.mean(axis=0)).sum() + np.trace(a + b) - 2 * overlap)


def diversity(features: np.ndarray) -> float:
    """The mean distance over all pairs."""
    return float(scipy.spatial.distance.pdist(features).mean())


def r_precision(own: np.ndarray, others: np.ndarray, is_wrong: np.ndarray, top: int) -> np.ndarray:
    """Each motion's chance that its caption is among the `top` nearest in a pool with 31 random wrong ones.

    Args:
        own: (motions,) the distance to its caption.
        others: (motions, captions) the distances to those that pools are drawn from.
        is_wrong: (motions, captions) which of those may be drawn for it.
    """
    nearer = (is_wrong & (others <= own[:, None])).sum(axis=1)
    return scipy.stats.hypergeom.cdf(top - 1, is_wrong.sum(axis=1), nearer, POOL - 1)


def interval(values: Sequence[float]) -> tuple[float, float]:
    """The mean, and half the width of its 95% interval by Student's t."""
    return float(np.mean(values)), float(scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values))


def differences(runs: Sequence[Scores], baseline: Sequence[Scores]) -> list[Scores]:
    """Seed by seed, so that what the two share cancels."""
    return [{name: run[name] - base[name] for name in run} for run, base in zip(runs, baseline, strict=True)]


def table(rows: Mapping[str, Sequence[Scores]], columns: Mapping[str, int]) -> str:
    """Markdown, of means and intervals. `columns` gives each one's decimals; 0 marks a count, which is summed."""

    def cell(runs: Sequence[Scores], name: str, decimals: int) -> str:
        values = [run[name] for run in runs]
        return "{1:.{0}f} ± {2:.{0}f}".format(decimals, *interval(values)) if decimals else f"{sum(values):.0f}"

    lines = [["", *columns], ["---"] * (len(columns) + 1)]
    lines += [
        [title, *(cell(runs, *column) if column[0] in runs[0] else "" for column in columns.items())]
        for title, runs in rows.items()
    ]
    return "".join("| " + " | ".join(line) + " |\n" for line in lines)
