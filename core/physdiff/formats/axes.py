"""Which way is up in a file."""

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk

Y_UP_FROM_Z_UP = quat.about(quat.X, -np.pi / 2)


def stance(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per axis, over all frames: how nearly the body stands along it, and how far its lowest joint is from zero."""
    along = quat.unit(joints[:, sk.HEAD] - joints[:, sk.ANKLES].mean(axis=1)).mean(axis=0)
    return along, np.abs(joints.min(axis=1)).mean(axis=0)
