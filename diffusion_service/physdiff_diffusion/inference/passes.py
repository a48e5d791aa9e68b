"""Any number of rows through a network, in passes that suit the hardware."""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from physdiff_diffusion.inference.cuda import Graphed

_CPU_FRAMES_PER_PASS = 2400  # more no longer fits the cache
_GPU_ROWS_PER_PASS = 128
_STALLS, _CROWDED_S = 3, 1.0  # after so many stalled passes running, the lanes are used for this long
_THREADS = torch.get_num_threads()


class Row(NamedTuple):
    x: np.ndarray  # (frames, columns), of unit variance
    level: int
    words: torch.Tensor  # (tokens, width)
    conditioned: bool
    known: np.ndarray | None = None  # (frames, parts) where x is clean


class Shape(NamedTuple):
    """Of a pass. Whatever a row does not fill is masked."""

    rows: int
    frames: int
    words: int

    @classmethod
    def around(cls, rows: Sequence[Row], frames_by: int = 8, words_by: int = 4) -> "Shape":
        """Lengths are rounded up, so that like rows share a shape. A lone word stays alone, for MDM's encoder."""
        frames, words = max(len(row.x) for row in rows), max(len(row.words) for row in rows)
        return cls(len(rows), frames + -frames % frames_by, words + -words % words_by if words > 1 else 1)


@torch.inference_mode()
def run(network: Callable[..., torch.Tensor], rows: Sequence[Row], shape: Shape | None = None) -> list[np.ndarray]:
    """One pass, on the device that the words are on."""
    shape, device = shape or Shape.around(rows), rows[0].words.device
    x = np.zeros((shape.rows, shape.frames, rows[0].x.shape[1]), np.float32)
    words = torch.zeros(shape.rows, shape.words, rows[0].words.shape[1], device=device)
    numbers = np.ones((3, shape.rows), np.int64)
    for place, row in enumerate(rows):
        x[place, : len(row.x)], words[place, : len(row.words)] = row.x, row.words
        numbers[:, place] = len(row.x), row.level, len(row.words) * row.conditioned
    lengths, levels, counts = torch.from_numpy(numbers).to(device)
    is_word = torch.arange(shape.words, device=device) < counts[:, None]
    inputs = [torch.from_numpy(x).to(device), lengths, levels, words, is_word]
    if given := {place: row.known for place, row in enumerate(rows) if row.known is not None}:
        known = np.zeros((shape.rows, shape.frames, next(iter(given.values())).shape[1]), bool)
        for place, parts in given.items():
            known[place, : len(parts)] = parts
        inputs.append(torch.from_numpy(known).to(device))
    estimates = network(*inputs).cpu().numpy()
    return [estimate[: len(row.x)] for estimate, row in zip(estimates, rows, strict=False)]


def _use_threads(count: int) -> None:
    """For the calling thread's operations. Others that have run any keep their own count."""
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)


class CpuPasses:
    """One window's pass takes every core. For more, two passes run side by side, in lanes of half the cores each.

    Threads that share a pass wait for each other at every layer, so they stall when physics or another program takes
    a core. Lanes do not, and then take over, if they give the same bits: a seed's motion must not depend on the load.
    """

    def __init__(self, network: torch.nn.Module) -> None:
        self._network, self._lanes = network, min(2, _THREADS)
        self._pool = ThreadPoolExecutor(self._lanes, "pass", _use_threads, (_THREADS // self._lanes,))
        self._stalls, self._crowded_until = 0, 0.0
        self._same_bits: dict[Shape, bool] = {}

    def __call__(self, rows: Sequence[Row]) -> list[np.ndarray]:
        if len(rows) > 2 or len({Shape.around([row]) for row in rows}) > 1:
            return self._in_lanes(rows)
        shape, crowded = Shape.around(rows), time.monotonic() < self._crowded_until
        if crowded and self._same_bits.get(shape):
            return self._in_lanes(rows)
        estimates = self._on_every_core(rows)
        if crowded and shape not in self._same_bits:
            self._same_bits[shape] = all(map(np.array_equal, estimates, self._in_lanes(rows)))
        return estimates

    def _in_lanes(self, rows: Sequence[Row]) -> list[np.ndarray]:
        """Only rows of one shape share a pass, so little is padding, and no row's rounding depends on another's."""
        alike = defaultdict(list)
        for place, row in enumerate(rows):
            alike[Shape.around([row])].append(place)
        most = min(_CPU_FRAMES_PER_PASS, sum(len(row.x) for row in rows) / self._lanes)
        shares = [
            share
            for places in alike.values()
            for share in np.array_split(places, min(len(places), math.ceil(sum(len(rows[n].x) for n in places) / most)))
        ]
        shares.sort(key=lambda share: -len(share) * len(rows[share[0]].x))  # so that the lanes end together
        done = self._pool.map(lambda share: run(self._network, [rows[n] for n in share]), shares)
        estimates = list(itertools.chain.from_iterable(done))
        return [estimates[place] for place in np.argsort(np.concatenate(shares))]

    def _on_every_core(self, rows: Sequence[Row]) -> list[np.ndarray]:
        _use_threads(_THREADS)
        start, worked = time.monotonic(), time.thread_time()
        estimates = run(self._network, rows)
        stalled = time.monotonic() - start > 1.5 * (time.thread_time() - worked)
        self._stalls = self._stalls + 1 if stalled else 0
        if self._stalls >= _STALLS:
            self._crowded_until = time.monotonic() + _CROWDED_S
        return estimates


class GpuPasses:
    """Padding is nearly free here and capturing a graph is not, so there are few shapes."""

    def __init__(self, network: torch.nn.Module) -> None:
        self._network = Graphed(network)

    def __call__(self, rows: Sequence[Row]) -> list[np.ndarray]:
        estimates = []
        for first in range(0, len(rows), _GPU_ROWS_PER_PASS):
            share = rows[first : first + _GPU_ROWS_PER_PASS]
            shape = Shape.around(share, 104, 32)._replace(rows=1 << (len(share) - 1).bit_length())
            estimates += run(self._network, share, shape)
        return estimates
