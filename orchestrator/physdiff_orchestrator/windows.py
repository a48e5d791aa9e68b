"""Cuts a timeline into overlapping windows that the denoiser can take, and weighs their estimates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from physdiff.motion.report import Segment
from physdiff.motion.signal import runs, taper

_OVERLAP_S = 1.5


@dataclass(frozen=True)
class Window:
    rows: slice
    own: tuple[int, int]  # the first and the stop of its rows, without the overlaps
    segment: Segment
    weights: np.ndarray  # (rows, 1); over all windows, a covered row's add up to 1


def cut(
    segments: Sequence[Segment], rows: int, fps: float, longest: int, kept: np.ndarray | None = None
) -> list[Window]:
    """Windows over `rows` rows of features at `fps`, none longer than `longest`.

    Of a long run of `kept` rows, they cover only as much as a neighbour's would: enough for the model to go on from.
    """
    reach = min(round(_OVERLAP_S * fps / 2), longest // 4)
    edges = np.cumsum([0, *(segment.seconds for segment in segments)])
    edges = np.round(edges / edges[-1] * rows)
    needed = np.ones(rows, dtype=bool)
    for start, stop in runs(kept) if kept is not None else ():
        needed[start:stop] = stop - start <= 2 * reach and start > 0 and stop < rows
    stretches = [
        (segment, max(first, start), min(last, stop))
        for segment, first, last in zip(segments, edges[:-1], edges[1:], strict=True)
        for start, stop in runs(needed)
        if start < last and stop > first
    ]
    spans = []
    for segment, first, last in stretches:
        fits = min(last + reach, rows) - max(first - reach, 0) <= longest
        count = 1 if fits else math.ceil((last - first) / (longest - 2 * reach))
        cuts = np.linspace(first, last, count + 1).astype(int)
        spans += [(max(a - reach, 0), min(b + reach, rows), (a, b), segment) for a, b in pairwise(cuts)]

    total, fades = np.zeros(rows), []
    for start, stop, *_ in spans:
        fades.append(taper(stop - start, max(2 * reach, 1)))
        total[start:stop] += fades[-1]
    return [
        Window(slice(start, stop), own, segment, (fade / total[start:stop]).astype(np.float32)[:, None])
        for (start, stop, own, segment), fade in zip(spans, fades, strict=True)
    ]
