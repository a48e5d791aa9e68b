"""How high a body is in each of many states. The controller's kinematics do this ten times faster than NumPy."""

import numpy as np

from physdiff.motion.skeleton import JOINTS
from physdiff_physics.character import NQ, Character
from physdiff_physics.controller import kernels
from physdiff_physics.controller import kinematics as kin
from physdiff_physics.controller.vectors import subroutine
from physdiff_physics.controller.worlds import POSE_COLUMNS


@subroutine
def _height(
    states: np.ndarray, i: int, offsets: np.ndarray, capsules: np.ndarray, pose: np.ndarray, out: np.ndarray
) -> None:
    kin.compute_pose(pose, states[i], states[i, NQ:], offsets)
    out[0, i], out[1, i] = kin.lowest(pose, capsules), kin.centre_of_mass(pose, capsules)[0][1]


def measure(states: np.ndarray, character: Character) -> np.ndarray:
    """The heights of the surface's lowest point and of the centre of mass: (2, frames)."""
    out, pose, every = np.empty((2, len(states))), np.empty((JOINTS, POSE_COLUMNS)), np.ones(len(states), dtype=bool)
    kernels.on_cpu(_height)(0, len(states), every, states, character.offsets, character.capsules, pose, out)
    return out
