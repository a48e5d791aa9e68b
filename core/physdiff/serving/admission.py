"""The bound on a service's queue: calls are weighed in seconds of motion, and refused at once when it is full."""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Iterator

from physdiff.errors import OverloadedError
from physdiff.limits import MAX_FRAMES, MAX_SECONDS
from physdiff.serving import metrics
from physdiff.serving.status import OVERLOADED
from physdiff.serving.turns import MAX_COST, lane_of, request_cost

_HEAVIER_SHARE = 0.75  # of the capacity: the most that heavier lanes, however full, take from a lighter one
# Memory goes by frames. Beyond the largest call's, there is room for the capacity at this rate, which is the default.
_ROOM_FPS = 30
_SHORT_FRAMES, _SHORT_ROOM_FPS = 2400, 45  # short calls have more, so that long ones cannot lock them out


class Admission:
    """A call of any size gets in while the load is under the capacity, so small calls cannot starve a large one.

    Nor can large ones lock a small one out, since they count against it for only a share of the capacity.
    The frames in progress have a bound of their own, which keeps a service within its memory.
    """

    def __init__(self, capacity_s: float = math.inf) -> None:
        self._capacity = capacity_s
        self._loads: Counter[int] = Counter()  # by lane
        self._frames = 0
        metrics.CAPACITY.set(capacity_s)
        metrics.LOAD.set_function(self._loads.total)

    @contextlib.contextmanager
    def admit(self, seconds: float, frames: int = 0) -> Iterator[Callable[..., None]]:
        """Hold a place, by a cost that need not have been checked. Gives a function that corrects both figures.

        Meanwhile `request_cost` is this cost, or that of the request which the call is part of if that is more.
        """
        inherited = request_cost.get()
        lane, held, held_frames = 0, 0, 0

        def weigh(seconds: float, frames: int = 0) -> None:
            nonlocal lane, held, held_frames
            frames = min(max(frames, 0), MAX_FRAMES)
            cost = min(seconds, MAX_COST) if seconds > 1 else 1
            request_cost.set(max(cost, inherited))
            new_lane, weight = lane_of(request_cost.get()), math.ceil(min(cost, MAX_SECONDS))
            others = self._loads - Counter({lane: held})
            is_full = (weight > held or new_lane > lane) and self._is_full(others, new_lane)
            if is_full or (frames > held_frames and self._frames - held_frames + frames > self._room(frames)):
                raise OverloadedError(f"{OVERLOADED}the service has all the work that it takes; try again shortly")
            self._loads[lane] -= held
            lane, held = new_lane, weight
            self._loads[lane] += held
            self._frames += frames - held_frames
            held_frames = frames

        try:
            weigh(seconds, frames)
            yield weigh
        finally:
            self._loads[lane] -= held
            self._frames -= held_frames
            request_cost.set(inherited)

    def _room(self, frames: int) -> float:
        """The most frames that may be in progress, once a call of so many is in."""
        return MAX_FRAMES + self._capacity * (_SHORT_ROOM_FPS if frames <= _SHORT_FRAMES else _ROOM_FPS)

    def _is_full(self, loads: Counter[int], lane: int) -> bool:
        heavier = sum(load for other, load in loads.items() if other > lane)
        return loads.total() - heavier + min(heavier, _HEAVIER_SHARE * self._capacity) >= self._capacity
