"""When each foot is planted, in a motion that has no forces to say so. Mocap floats and sinks by centimetres."""

import numpy as np

from physdiff.motion import floor, in_place, stances, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion

# On a body of size 1.
_NEAR_M = 0.03  # of a sole to the floor that the motion implies
_SLOW_M_S = 0.5  # of the heel or the ball
_SLIP = 0.25  # the share of the body's speed that is allowed besides


def feet(motion: Motion) -> np.ndarray:
    """(frames, 2): whether the left and the right foot are low and slow. A cycle on the spot is on a treadmill."""
    size, (body, ends) = sk.size(motion.offsets), surface.posed(motion)
    heights = surface.sole_heights(body, ends, motion.scene)
    lowest = np.minimum(heights.min(axis=1), surface.lowest(body, ends))
    ground = floor.floor_under(lowest, surface.centre_of_mass(body, ends)[:, 1], motion.fps).height

    points = np.concatenate([stances.soles(motion).reshape(-1, 4, 3), motion.root[:, None]], axis=1)
    if (travel := in_place.travel(motion)) is not None:
        points += travel[:, None]
    speeds = quat.norm(np.gradient(points, axis=0))[..., 0] * motion.fps
    is_slow = speeds[:, :4].reshape(-1, 2, 2).min(axis=2) < _SLOW_M_S * size + _SLIP * speeds[:, 4:]
    return is_slow & (heights < ground[:, None] + _NEAR_M * size)
