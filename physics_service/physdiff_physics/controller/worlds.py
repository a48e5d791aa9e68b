"""The arrays that the controller works on."""

from typing import NamedTuple

import numpy as np

from physdiff.motion.skeleton import JOINTS
from physdiff_physics.body import MOTORS, NQ
from physdiff_physics.compute import vectors as v

# An action is an offset for each motor's PD target, then one for the residual's force and one for its torque.
FORCE_ACTION, TORQUE_ACTION, ACTIONS = MOTORS, MOTORS + 3, MOTORS + 6
FORCE, TORQUE = 0, 3  # the columns of a wrench

# The columns of a pose, which has one row per skeleton joint. All are in the world's frame.
POSITION, ROTATION, VELOCITY, SPIN, POSE_COLUMNS = 0, 3, 7, 10, 13


class Worlds(NamedTuple):
    """The first three arrays are shared. Every other has a row per world."""

    reference: np.ndarray  # (all frames, NQ + NV) the states to follow, clip after clip
    boxes: np.ndarray  # as `scene.pack` makes them, scene after scene
    scene_bounds: np.ndarray  # (scenes + 1,) where each scene's boxes begin

    scene: np.ndarray  # the number of the world's scene
    row: np.ndarray  # the row of `reference` that the world is at
    last: np.ndarray  # the last row of its clip
    tier: np.ndarray  # of the assistance on offer

    # As in `Body`.
    offsets: np.ndarray
    capsules: np.ndarray
    attributes: np.ndarray
    mass: np.ndarray
    strength: np.ndarray

    # As in `Engine`, whose memory they share.
    qpos: np.ndarray
    qvel: np.ndarray
    targets: np.ndarray
    wrench: np.ndarray
    warm_start: np.ndarray
    running: np.ndarray
    slots: np.ndarray  # `observe` fills them

    pose: np.ndarray  # (22, POSE_COLUMNS) of the body, when last observed
    goal: np.ndarray  # the reference's pose, one frame later
    reached: np.ndarray  # the body's pose after a step; `observe` works in it too
    action: np.ndarray  # (ACTIONS,) filtered
    action_change: np.ndarray  # mean square, at the last step
    acceleration: np.ndarray  # (22, 3) each joint's change of velocity over the last step

    observation: np.ndarray
    reward: np.ndarray
    error: np.ndarray  # mean distance of the joints from the reference, in metres; infinite after a fall


@v.inlined
def next_row(w: Worlds, i: int) -> int:
    """Return the row of the reference that world i is to reach with its next step."""
    return min(w.row[i] + 1, w.last[i])


@v.subroutine
def reset(w: Worlds, i: int, row: int, state: np.ndarray) -> None:
    """Put world i at a row of the reference, in a state, with no past."""
    w.row[i] = row
    v.copy(state[:NQ], w.qpos[i])
    v.copy(state[NQ:], w.qvel[i])
    v.clear(w.warm_start[i])
    v.clear(w.action[i])
    for joint in range(JOINTS):
        v.clear(w.acceleration[i, joint])
