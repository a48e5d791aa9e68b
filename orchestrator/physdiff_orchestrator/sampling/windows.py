"""Cuts a shot's moves into overlapping windows that the denoiser can take, and weighs their estimates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from physdiff.motion.signal import runs, taper
from physdiff_orchestrator.workers.messages import Clause

_OVERLAP_S = 1.5  # more than a stride, so that neighbours fall into step


@dataclass(frozen=True)
class Window:
    rows: slice  # those of a loop reach past its ends, and wrap round
    own_rows: tuple[int, int]  # the first and the stop of its rows, without the overlaps
    move: Clause
    move_rows: tuple[int, int]  # the same of the stretch of that move which this and other windows share
    weights: np.ndarray  # (rows, 1); over all windows, a covered row's add up to 1


def cut(
    moves: Sequence[Clause], rows: int, fps: float, max_rows: int, keyed: np.ndarray | None = None, loop: bool = False
) -> list[Window]:
    """Windows over `rows` rows of features at `fps`, none longer than `max_rows`.

    Of a long run of `keyed` rows, they cover only as much as a neighbour's would: enough for the model to go on from.
    """
    margin = min(round(_OVERLAP_S * fps / 2), max_rows // 4)  # rows that a window has on each side of its own

    def with_margins(first: int, stop: int) -> slice:
        if loop:
            return slice(first - margin, stop + margin)
        return slice(max(first - margin, 0), min(stop + margin, rows))

    shares: list[tuple[tuple[int, int], Clause, tuple[int, int]]] = []
    for move, first, stop in _stretches(moves, _rows_to_denoise(rows, keyed, margin)):
        whole = with_margins(first, stop)
        count = 1 if whole.stop - whole.start <= max_rows else math.ceil((stop - first) / (max_rows - 2 * margin))
        edges = np.linspace(first, stop, count + 1).astype(int).tolist()
        shares += [(own_rows, move, (first, stop)) for own_rows in pairwise(edges)]

    spans = [with_margins(*own_rows) for own_rows, _, _ in shares]
    fades = [taper(span.stop - span.start, max(2 * margin, 1)) for span in spans]
    total = np.zeros(rows)
    for span, fade in zip(spans, fades, strict=True):
        add_wrapped(total, span, fade)
    return [
        Window(span, *share, (fade / wrapped(total, span)).astype(np.float32)[:, None])
        for share, span, fade in zip(shares, spans, fades, strict=True)
    ]


def wrapped(values: np.ndarray, rows: slice) -> np.ndarray:
    """A copy of these rows of the values, which repeat before their start and after their end."""
    return values.take(np.arange(rows.start, rows.stop), axis=0, mode="wrap")


def add_wrapped(total: np.ndarray, rows: slice, values: np.ndarray) -> None:
    """Add the values to these rows of `total`, going round as often as they need."""
    indices = np.arange(rows.start, rows.stop) % len(total)
    for first in range(0, len(values), len(total)):
        lap = slice(first, first + len(total))
        total[indices[lap]] += values[lap]


def _rows_to_denoise(rows: int, keyed: np.ndarray | None, margin: int) -> np.ndarray:
    """All but the keyed rows. A window still runs through a short key that has free rows on both sides."""
    wanted = np.ones(rows, dtype=bool)
    if keyed is not None:
        for first, stop in runs(keyed):
            if stop - first > 2 * margin or first == 0 or stop == rows:
                wanted[first:stop] = False
    return wanted


def _stretches(moves: Sequence[Clause], wanted: np.ndarray) -> list[tuple[Clause, int, int]]:
    """Each run of wanted rows within one move: the move, the first row and the stop."""
    seconds = np.cumsum([0, *(move.seconds for move in moves)])
    edges = np.round(seconds / seconds[-1] * len(wanted)).astype(int).tolist()
    wanted_runs = runs(wanted)
    return [
        (move, max(move_first, first), min(move_stop, stop))
        for move, (move_first, move_stop) in zip(moves, pairwise(edges), strict=True)
        for first, stop in wanted_runs
        if first < move_stop and stop > move_first
    ]
