"""The ways up, down and over a scene's boxes, and a flight of stairs for a shot that was given none."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy

from physdiff.motion.report import Box
from physdiff.motion.scene import top
from physdiff_orchestrator.scenes import routes, terrain

_RISER_M, _TREAD_M = 0.17, 0.29  # of a flight that is built
_WIDTH_M, _UNTRIMMED_M = 1.2, 20.0
RUN_UP_M = 0.75  # before the first riser, in which the body lines up with it

_GRID_M, _GRID_POINTS = 0.025, 100  # at which a top is searched for the part that is free, and the most along one side
_NARROWEST_TREAD_M = 0.15
_WIDEST_GAP_M = 0.3  # between two treads
_INSET_M = 0.42  # from the edges of a tread that is large enough
_STAIR_RISER_M = 0.3  # a higher step is a box or a chair, and not a stair
_FAR_M = 1000.0  # counts against a choice that is of the wrong kind
_LENGTH_COST = 1e-3  # of a metre, beside the square of a step's height


class Way(NamedTuple):
    points: list[complex]  # to go straight through, once the first is reached
    level: float  # at the last


class _Tread(NamedTuple):
    """The part of a box's top that nothing stands on."""

    box: Box
    positions: np.ndarray
    spacing_m: float  # of those

    def nearest(self, position: complex) -> complex:
        """Return the place to stand on it that is nearest to a position."""
        own, wanted = terrain.local(self.box, self.positions), terrain.local(self.box, position)
        along, across = (_inset(part(wanted), part(own)) for part in (np.real, np.imag))
        return terrain.centre(self.box) + terrain.ahead(self.box) * complex(along, across)

    def foot(self, place: complex, towards: complex) -> complex:
        """Return the position on the ground before a place on it, off the side that faces most nearly this way."""
        side = 1j ** round(np.angle(towards / terrain.ahead(self.box)) / (math.pi / 2)) * terrain.ahead(self.box)
        return place + side * (((self.positions - place) / side).real.max() + RUN_UP_M)


class Flights:
    """Which treads are a step from each other. Node 0 is the floor, and node n is tread n − 1."""

    def __init__(self, boxes: Sequence[Box]) -> None:
        self._treads = [tread for box in boxes if (tread := _tread(box, boxes))]
        self._levels = np.array([0, *(top(tread.box) for tread in self._treads)])
        self._costs = np.zeros((len(self._levels),) * 2)
        rises = np.abs(self._levels[:, None] - self._levels)
        for lower, upper in np.argwhere(np.triu(rises <= terrain.HIGHEST_STEP_M, 1)):
            if lower == 0 or _adjoin(self._treads[lower - 1], self._treads[upper - 1]):
                self._costs[lower, upper] = self._costs[upper, lower] = rises[lower, upper] ** 2 + _LENGTH_COST

    def up(self, position: complex, level: float, stairs: bool, steps: int = 0) -> Way | None:
        """Return the way to the top of the nearest flight, or up so many `steps` of it. `stairs` are preferred."""
        here = self._node(position, level)
        climbs = self._costs * (self._levels > self._levels[:, None] - terrain.LOWEST_STEP_M)
        _, before = scipy.sparse.csgraph.dijkstra(climbs, indices=here, return_predecessors=True)
        passed = set(before.tolist())
        tops = np.flatnonzero((before >= 0) & (self._levels > level + terrain.LOWEST_STEP_M))
        choices = [routes.chain(before, node)[::-1] for node in tops.tolist() if node not in passed]
        if not choices:
            return None
        nodes = min(choices, key=lambda nodes: self._distance(nodes, position, stairs))
        return self._way(nodes[: steps + 1] if steps else nodes, position)

    def down(self, position: complex, level: float, heading: float, steps: int = 0) -> Way | None:
        """Return the gentlest way down to the floor, or down so many `steps` of it."""
        here = self._node(position, level)
        _, nexts = scipy.sparse.csgraph.dijkstra(self._costs, indices=0, return_predecessors=True)
        if nexts[here] < 0:
            return None
        nodes = routes.chain(nexts, here)
        return self._way(nodes[: steps + 1] if steps else nodes, position, heading)

    def _node(self, position: complex, level: float) -> int:
        gaps = [float(terrain.outside(tread.box, position)) for tread in self._treads]
        return int(np.argmin(_FAR_M * np.abs(self._levels - level) + np.maximum([0, *gaps], 0)))

    def _distance(self, nodes: list[int], position: complex, stairs: bool) -> float:
        is_stairs = len(nodes) > 2 and np.diff(self._levels[nodes]).max() < _STAIR_RISER_M
        return abs(self._treads[nodes[1] - 1].nearest(position) - position) + _FAR_M * (stairs != is_stairs)

    def _way(self, nodes: list[int], position: complex, heading: float = 0.0) -> Way:
        treads = [self._treads[node - 1] for node in nodes if node]
        points = [treads[0].nearest(position)]
        for tread, following in pairwise(treads):
            arrival = following.nearest(points[-1])
            points += [tread.nearest(arrival), arrival]  # on a landing, the body lines up with the next tread
        if nodes[0] == 0:
            away = points[1] - points[2] if len(points) > 1 else position - points[0]
            points = points[1:] or points
            points.insert(0, treads[0].foot(points[0], away))
        elif len(points) > 1:
            del points[0]
        if nodes[-1] == 0:
            onwards = points[-1] - points[-2] if len(treads) > 1 else np.exp(1j * heading)
            points.append(treads[-1].foot(points[-1], onwards))
        return Way(points, float(self._levels[nodes[-1]]))


def over(boxes: Sequence[Box], position: complex, level: float) -> tuple[Way, Box] | None:
    """Return the way across the short side of the nearest box that is low enough to step on, and that box."""
    low = [box for box in boxes if terrain.LOWEST_STEP_M < top(box) - level <= terrain.HIGHEST_STEP_M]
    if not low:
        return None
    box = min(low, key=lambda box: float(terrain.outside(box, position)))
    half, own = terrain.half_size(box), complex(terrain.local(box, position))
    if half.real <= half.imag:
        place, reach = 1j * _inset(own.imag, np.array([-half.imag, half.imag])), complex(half.real + RUN_UP_M)
    else:
        place, reach = complex(_inset(own.real, np.array([-half.real, half.real]))), 1j * (half.imag + RUN_UP_M)
    sides = sorted((place + reach, place - reach), key=lambda side: abs(side - own))
    return Way([terrain.centre(box) + terrain.ahead(box) * side for side in sides], level), box


def built(position: complex, heading: float, level: float, steps: int, up: bool, size: float) -> list[Box]:
    """Return a flight for a body of this size, which begins a little ahead of a position. Its last box is its landing.

    That is large enough for whatever the body does there, until it is `trimmed`.
    """
    boxes, riser, tread = [], _RISER_M * size, _TREAD_M * size
    for step in range(1, steps + 1):
        depth, width = (_UNTRIMMED_M, _UNTRIMMED_M) if step == steps else (tread, _WIDTH_M)
        near = RUN_UP_M + ((step - 1) * tread if up else (steps - step) * tread - depth)
        middle = position + np.exp(1j * heading) * (near + depth / 2)
        boxes.append(_standing(middle, complex(depth, width), level + step * riser, math.degrees(heading)))
    return boxes


def trimmed(landing: Box, edge: complex, positions: np.ndarray) -> Box:
    """Return a built landing, cut down to the positions that are on it and the place where its flight meets it."""
    own = terrain.local(landing, np.append(positions[terrain.outside(landing, positions) < 0], edge))
    half, margin = terrain.half_size(landing), _WIDTH_M / 2
    low = complex(max(own.real.min() - margin, -half.real), own.imag.min() - margin)
    high = complex(min(own.real.max() + margin, half.real), own.imag.max() + margin)
    middle = terrain.centre(landing) + terrain.ahead(landing) * (low + high) / 2
    return _standing(middle, high - low, top(landing), landing.heading_degrees)


def _standing(middle: complex, sides: complex, height: float, degrees: float) -> Box:
    centre, size = np.round([(middle.imag, height / 2, middle.real), (sides.imag, height, sides.real)], 4).tolist()
    return Box(tuple(centre), tuple(size), round(degrees, 3))


def _tread(box: Box, boxes: Sequence[Box]) -> _Tread | None:
    half = terrain.half_size(box)
    along, across = (
        np.linspace(-side, side, min(math.ceil(2 * side / _GRID_M), _GRID_POINTS) + 1)
        for side in (half.real, half.imag)
    )
    positions = terrain.centre(box) + terrain.ahead(box) * (along[:, None] + 1j * across).ravel()
    for other in terrain.near(boxes, positions):
        if len(positions) and terrain.stands_over(other, top(box)):
            positions = positions[terrain.outside(other, positions) > 1e-3]
    own = terrain.local(box, positions)
    if not len(own) or min(np.ptp(own.real), np.ptp(own.imag)) < _NARROWEST_TREAD_M:
        return None
    return _Tread(box, positions, max(along[1] - along[0], across[1] - across[0]))


def _adjoin(first: _Tread, second: _Tread) -> bool:
    return all(
        terrain.outside(one.box, other.positions).min() < _WIDEST_GAP_M + other.spacing_m
        for one, other in ((first, second), (second, first))
    )


def _inset(wanted: float | np.ndarray, values: np.ndarray) -> float:
    """Return the value nearest to the wanted one that is well inside the range of `values`, or else their middle."""
    inset = min(_INSET_M, np.ptp(values) / 2)
    return float(np.clip(wanted, values.min() + inset, values.max() - inset))
