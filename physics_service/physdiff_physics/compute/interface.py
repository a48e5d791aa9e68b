"""The few things that tracking needs from the device that runs the controller."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from physdiff_physics.policy import Policy

Array = Any  # a device's own kind: a NumPy array, or a torch tensor


class Compute(Protocol):
    steps_per_wait: int  # how many steps to queue before the host waits for a result

    def put(self, array: Any) -> Array:
        """Return the array on this device. If it is there already, the two share their memory."""

    def get(self, array: Array) -> np.ndarray:
        """Return the array on the host."""

    def kernel(self, function: Callable[..., None], where: Array, worlds: Any, *others: Any) -> Callable[[], None]:
        """Return a call that runs `function(worlds, i, *others)` for each world i that is then in the mask `where`."""

    def actor(self, policy: Policy, where: Array, observations: Array, actions: Array) -> Callable[[], None]:
        """Return a call that fills `actions` from `observations`, at least for the worlds in the mask `where`."""


def map_arrays(convert: Callable[[Any], Any], arrays: Any) -> Any:
    """Return the same nest of tuples, named or not, with each array converted."""
    if not isinstance(arrays, tuple):
        return convert(arrays)
    converted = [map_arrays(convert, each) for each in arrays]
    return arrays._make(converted) if hasattr(arrays, "_make") else tuple(converted)
