"""The way from one place to another, round the boxes that are in between."""

from collections.abc import Sequence

import numpy as np
import scipy

from physdiff.motion.report import Box
from physdiff.motion.signal import smooth
from physdiff.motion.track import CURVE_STEP_M, distances_along
from physdiff_orchestrator.scenes import terrain

_BERTH_M = 0.42  # from the pelvis to a box: half a body's width, and what rounding takes off a corner
_CORNER_M = 0.01  # a route turns this far outside a berth, so that it does not touch it
_ROUNDING_M = 0.18
_CORNERS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])


def around(boxes: Sequence[Box], level: float, start: complex, goal: complex) -> list[complex] | None:
    """Return the corners of the shortest route that keeps clear of the boxes, with both its ends. None if none does.

    It is searched among the corners of their berths. A box that an end is nearer to has a narrower berth.
    """
    ends = np.array([start, goal])
    berths = {
        box: min(_BERTH_M, float(terrain.outside(box, ends).min()) - _CORNER_M)
        for box in boxes
        if terrain.stands_over(box, level)
    }
    places = np.concatenate([ends, *(_corners(box, _BERTH_M + _CORNER_M) for box in berths)])
    for box, berth_m in berths.items():
        places = places[terrain.outside(box, places) > berth_m]
    firsts, seconds = np.triu_indices(len(places), 1)
    for box, berth_m in berths.items():
        is_clear = ~_crosses(box, berth_m, places[firsts], places[seconds])
        firsts, seconds = firsts[is_clear], seconds[is_clear]
    lengths = np.zeros((len(places), len(places)))
    lengths[firsts, seconds] = np.abs(places[firsts] - places[seconds]) + _CORNER_M
    _, nexts = scipy.sparse.csgraph.dijkstra(lengths, directed=False, indices=1, return_predecessors=True)
    return places[chain(nexts, 0)].tolist() if nexts[0] >= 0 else None


def chain(predecessors: np.ndarray, node: int) -> list[int]:
    """Return the nodes from this one back to the source of a shortest-path search."""
    nodes = [node]
    while predecessors[nodes[-1]] >= 0:
        nodes.append(int(predecessors[nodes[-1]]))
    return nodes


def rounded(corners: Sequence[complex]) -> np.ndarray:
    """Return close-set positions on a line that passes the corners smoothly, and keeps both ends."""
    distances = distances_along(corners)
    line = np.interp(np.linspace(0, distances[-1], round(distances[-1] / CURVE_STEP_M) + 2), distances, corners)
    pad = round(4 * _ROUNDING_M / CURVE_STEP_M) + 1
    return smooth(np.pad(line, pad, "reflect", reflect_type="odd"), _ROUNDING_M / CURVE_STEP_M)[pad:-pad]


def _corners(box: Box, berth_m: float) -> np.ndarray:
    half = terrain.half_size(box) + berth_m * (1 + 1j)
    return terrain.centre(box) + terrain.ahead(box) * (_CORNERS.real * half.real + 1j * _CORNERS.imag * half.imag)


def _crosses(box: Box, berth_m: float, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Say which straight lines pass within the berth: those that no axis, nor their own normal, parts from it."""
    half = terrain.half_size(box) + berth_m * (1 + 1j)
    middle, reach = terrain.local(box, (starts + ends) / 2), (ends - starts) / 2 / terrain.ahead(box)
    along, across = np.abs(reach.real), np.abs(reach.imag)
    return (
        (np.abs(middle.real) < half.real + along)
        & (np.abs(middle.imag) < half.imag + across)
        & (np.abs((middle * reach.conj()).imag) < half.real * across + half.imag * along)
    )
