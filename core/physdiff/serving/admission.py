"""The bound on a service's queue: calls are weighed in seconds of motion, and refused at once when it is full."""

import contextlib
import math
from collections.abc import Callable, Iterator

from physdiff.errors import OverloadedError
from physdiff.limits import MAX_SECONDS
from physdiff.serving import metrics
from physdiff.serving.status import OVERLOADED


class Admission:
    """A call of any size gets in while the load is under the capacity, so small calls cannot starve a large one."""

    def __init__(self, capacity_s: float = math.inf) -> None:
        self._capacity, self._load = capacity_s, 0
        metrics.CAPACITY.set(capacity_s)
        metrics.LOAD.set_function(lambda: self._load)

    @contextlib.contextmanager
    def place(self, seconds: float) -> Iterator[Callable[[float], None]]:
        """Hold a place, by a weight that need not have been checked. Gives a function that corrects the weight."""
        held = 0

        def weigh(seconds: float) -> None:
            nonlocal held
            weight = math.ceil(min(seconds, MAX_SECONDS)) if seconds > 1 else 1
            if weight > held and self._load - held >= self._capacity:
                raise OverloadedError(f"{OVERLOADED}the service has all the work that it takes; try again shortly")
            self._load += weight - held
            held = weight

        weigh(seconds)
        try:
            yield weigh
        finally:
            self._load -= held
