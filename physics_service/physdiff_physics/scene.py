"""What the body stands on: a flat floor at y = 0. Engines build it from here, and the controller asks it heights."""

import numpy as np

from physdiff_physics.compute.vectors import Vec, inlined

# Contact is a pad that starts outside the surface and hardens with depth. A hard contact throws a loaded foot just
# clear of the floor, where nothing holds it for a step, and the foot chatters.
PAD_START_M = 0.003
PAD_DEPTH_M = 0.01

TOUCH_M = 0.007  # the controller takes a point this near to be on the floor: the pad, and a little more
_BEARING_M = 0.002  # a sole this near is inside the pad, and bears weight
_STANDING_M = 0.015  # a pose that starts this near the floor is meant to stand on it


@inlined
def clearance(point: Vec) -> float:
    """Return the height of a point above whatever is below it."""
    return point[1]


def starting_heights(pelvis_heights: np.ndarray, clearances: np.ndarray) -> np.ndarray:
    """Return the pelvis heights at which to start simulating poses, given the clearances of their lowest points.

    A pose that is nearly on the floor, or in it, is stood on it. Otherwise it would start by dropping or leaping.
    """
    misfit = clearances - np.clip(clearances, 0, _BEARING_M)
    return pelvis_heights - np.where(clearances < _STANDING_M, misfit, 0)
