import numpy as np
import pytest
import scipy
from benchmarks.paper import statistics


def test_fid_is_the_frechet_distance():
    rng = np.random.default_rng(0)
    first, second = (rng.normal(size=(200, 5)) @ rng.normal(size=(5, 5)) + rng.normal(size=5) for _ in range(2))
    a, b = np.cov(first.T), np.cov(second.T)
    root = scipy.linalg.sqrtm(a)
    spread = np.trace(a + b - 2 * scipy.linalg.sqrtm(root @ b @ root))
    assert statistics.fid(first, second) == pytest.approx(np.square(first.mean(0) - second.mean(0)).sum() + spread)
    assert statistics.fid(first, first + 2) == pytest.approx(5 * 2**2)


def test_diversity_is_the_mean_distance_between_different_motions():
    assert statistics.diversity(np.array([[0, 0], [3, 0], [0, 4]])) == pytest.approx(4)


@pytest.mark.parametrize("top", [1, 3])
def test_r_precision_is_the_mean_over_random_pools(top):
    rng = np.random.default_rng(0)
    own, others, is_wrong = np.array([0, 0.02, 0.1, 1]), rng.random((4, 200)), rng.random((4, 200)) < 0.7
    drawn = [
        np.mean([np.sum(rng.choice(row[wrong], 31, replace=False) <= distance) < top for _ in range(2000)])
        for distance, row, wrong in zip(own, others, is_wrong, strict=True)
    ]
    assert statistics.r_precision(own, others, is_wrong, top) == pytest.approx(drawn, abs=0.03)


def test_an_interval_holds_the_true_mean_19_times_in_20():
    intervals = np.array([statistics.interval(seeds) for seeds in np.random.default_rng(0).normal(7, 2, (1000, 3))])
    assert np.mean(np.abs(intervals[:, 0] - 7) < intervals[:, 1]) == pytest.approx(0.95, abs=0.02)


def test_a_table_pairs_seeds_and_sums_counts():
    before = [{"Error": 1.0, "Failed": 0}, {"Error": 3.0, "Failed": 0}]
    after = [{"Error": 1.5, "Failed": 1}, {"Error": 3.5, "Failed": 2}]
    rows = {"Before": before, "Change": statistics.differences(after, before)}
    assert statistics.table(rows, {"Error": 1, "Failed": 0}).splitlines()[2:] == [
        "| Before | 2.0 ± 12.7 | 0 |",
        "| Change | 0.5 ± 0.0 | 3 |",
    ]
