import numpy as np
import pytest

from physdiff_orchestrator.sampling.windows import add_wrapped, cut
from physdiff_orchestrator.workers.messages import Clause


@pytest.mark.parametrize("seed", range(30))
def test_windows_fit_and_their_weights_add_up_to_one(seed):
    rng = np.random.default_rng(seed)
    segments = [Clause(seconds, str(n)) for n, seconds in enumerate(np.exp(rng.uniform(-2.3, 4, rng.integers(1, 6))))]
    total = np.zeros(max(2, round(20 * sum(each.seconds for each in segments))))
    windows = cut(segments, len(total), 20, 201)
    for window in windows:
        assert 2 <= len(window.weights) <= 201
        total[window.rows] += window.weights[:, 0]
    assert total == pytest.approx(1, abs=1e-6)
    assert list(dict.fromkeys(window.move for window in windows)) == segments


def test_what_fits_is_one_window():
    assert [window.rows for window in cut([Clause(10, "walk")], 201, 20, 201)] == [slice(0, 201)]


def test_only_the_edges_of_a_long_kept_stretch_are_denoised():
    kept = np.ones(12_000, dtype=bool)
    kept[6000:6060], kept[6020:6025] = False, True
    assert [window.rows for window in cut([Clause(600, "walk")], len(kept), 20, 201, kept)] == [slice(5985, 6075)]


@pytest.mark.parametrize("rows", [8, 40, 200, 700])
def test_a_loops_windows_reach_across_its_seam_and_add_up_to_one(rows):
    windows, total = cut([Clause(rows / 20, "walk")], rows, 20, 201, loop=True), np.zeros(rows)
    for window in windows:
        assert len(window.weights) <= 201
        add_wrapped(total, window.rows, window.weights[:, 0])
    assert total == pytest.approx(1, abs=1e-6) and windows[0].rows.start < 0 and windows[-1].rows.stop > rows
