"""Whose turn it is on a worker's compute thread. Requests of like cost share a lane, and light lanes go first."""

import math
from collections.abc import Collection, Generator
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")
Sliced = Generator[None, None, Result]  # a computation that yields wherever it can be set aside

# Of the request that the current call is part of, in seconds of motion at the default settings. It travels with every
# call to a worker, since one step of a request says nothing of how many more there are.
request_cost: ContextVar[float] = ContextVar("request_cost", default=0.0)
MAX_COST = 1e6  # more than any legal request's

LANE_RATIO = 4  # between the greatest costs of neighbouring lanes
_LIGHTEST_COST = 10.0  # the first lane's greatest
_HEAVIER_SHARE = 0.25  # of the thread's time, which heavier lanes keep however busy a lighter one is
# A sampler's next step comes this soon after the last. Heavier work in each gap would hold up every step by a slice.
HOLD_S = 0.01


def lane_of(cost: float) -> int:
    """The lane of a request, from 0 for the lightest."""
    return math.ceil(math.log(max(cost / _LIGHTEST_COST, 1), LANE_RATIO))


def finish(computation: Sliced[Result]) -> Result:
    """Run a sliced computation to its end."""
    while True:
        try:
            next(computation)
        except StopIteration as end:
            return end.value


class Turns:
    """The lightest lane gets three quarters of the time, and the heavier ones take the rest in rotation."""

    def __init__(self) -> None:
        self._served_at: dict[int, float] = {}  # when each lane's last turn ended
        self._owed_s = 0.0  # to the heavier lanes
        self._turn: int | None = None
        self._began_at = 0.0
        self._kept_waiting = False  # a heavier lane, during this turn

    def next(self, waiting: Collection[int], now: float) -> int | None:
        """End the current turn, and give the lane of the next. None keeps the thread free for a lighter lane."""
        elapsed_s = now - self._began_at
        if self._turn is not None:
            self._served_at[self._turn] = now
        expected = [lane for lane, served_at in self._served_at.items() if now - served_at < HOLD_S]
        lightest = min([*waiting, *expected], default=0)
        heavier = [lane for lane in waiting if lane > lightest]

        if not heavier:
            self._owed_s = 0.0
        elif self._turn is not None and self._turn > lightest:
            self._owed_s -= elapsed_s
        elif self._kept_waiting:
            self._owed_s += elapsed_s * _HEAVIER_SHARE / (1 - _HEAVIER_SHARE)

        if self._owed_s > 0:
            self._turn = min(heavier, key=lambda lane: self._served_at.get(lane, -math.inf))
        else:
            self._turn = lightest if lightest in waiting else None
        self._kept_waiting = bool(heavier) and self._owed_s <= 0
        self._began_at = now
        return self._turn
