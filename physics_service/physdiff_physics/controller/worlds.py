"""The arrays that the controller works on."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from physdiff.motion.skeleton import JOINTS
from physdiff_physics.character import MOTORS, NQ, NV
from physdiff_physics.controller import vectors as v

ACTIONS = MOTORS + 6  # PD targets, then the residual force and torque

# Columns of a pose, which has one row per skeleton joint. All are in the world's frame.
POSITION, ROTATION, VELOCITY, SPIN, POSE_COLUMNS = 0, 3, 7, 10, 13

# The most residual force allowed at each level of help, as a fraction of body weight. Up to ASSISTED it is
# horizontal. Above that it may lift too, while the body touches the floor.
HELP_CAPS = np.array([0.0, 0.15, 0.6, 2.0])
UNASSISTED, ASSISTED, GENEROUS, UTMOST = range(4)
TORQUE_PER_CAP = 500.0  # N·m: 75 at ASSISTED


class Worlds(NamedTuple):
    """Every array but `reference` has a row per world."""

    reference: np.ndarray  # (all frames, NQ + NV) the states to follow, clip after clip
    frame: np.ndarray  # the row of `reference` that the world is at
    last: np.ndarray  # the last row of its clip
    help: np.ndarray  # an index into HELP_CAPS

    offsets: np.ndarray  # (22, 3)
    capsules: np.ndarray  # (capsules, 8): both ends, radius, share of the mass
    attributes: np.ndarray
    mass: np.ndarray
    strength: np.ndarray

    qpos: np.ndarray
    qvel: np.ndarray
    targets: np.ndarray
    wrench: np.ndarray

    pose: np.ndarray  # (22, POSE_COLUMNS) of the character, when last observed
    goal: np.ndarray  # the same of the reference, one frame later
    scratch: np.ndarray  # the same
    action: np.ndarray  # (ACTIONS,) filtered
    action_change: np.ndarray  # mean square, at the last step
    acceleration: np.ndarray  # (22, 3) each joint's change of velocity over the last step

    observation: np.ndarray
    reward: np.ndarray
    error: np.ndarray  # mean distance of the joints from the reference, in metres; infinite after a fall


def map_arrays(convert: Callable[[Any], Any], arrays: Any) -> Any:
    """The same nest of tuples, named or not, with each array converted."""
    if not isinstance(arrays, tuple):
        return convert(arrays)
    return getattr(arrays, "_make", tuple)(map_arrays(convert, each) for each in arrays)


@v.subroutine
def place(w: Worlds, i: int, warm_start: np.ndarray, frame: int, state: np.ndarray) -> None:
    """Put world i at a row of the reference, in a state, with no past."""
    w.frame[i] = frame
    for k in range(NQ):
        w.qpos[i, k] = state[k]
    for k in range(NV):
        w.qvel[i, k], warm_start[i, k] = state[NQ + k], 0
    for k in range(ACTIONS):
        w.action[i, k] = 0
    for joint in range(JOINTS):
        v.put(w.acceleration[i, joint], 0, (0.0, 0.0, 0.0))
