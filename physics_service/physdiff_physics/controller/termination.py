"""How far a body is from its reference after a step, and whether it has fallen."""

import math

from physdiff.motion.skeleton import HEAD, JOINTS
from physdiff_physics.compute import vectors as v
from physdiff_physics.controller import kinematics as kin
from physdiff_physics.controller.worlds import POSITION, SPIN, Worlds

_FALLEN_M = 0.45  # the head's drop below the reference's; the mean error is slow to show a fall, as the feet stay
_DIVERGED_SPIN = 1e8  # (rad/s)², summed over the joints: far past any movement, and short of overflowing


@v.subroutine
def advance(w: Worlds, i: int) -> None:
    """After a step, move world i on to its next row, and fill its `reached` and `error`."""
    w.row[i] += 1
    pose, goal = w.reached[i], w.goal[i]
    kin.compute_pose(pose, w.qpos[i], w.qvel[i], w.offsets[i])
    distance = spin = 0.0
    for joint in range(JOINTS):
        distance += v.length(v.sub(v.vec(pose[joint], POSITION), v.vec(goal[joint], POSITION)))
        spin += v.square(v.vec(pose[joint], SPIN))
    head_drop = goal[HEAD, POSITION + 1] - pose[HEAD, POSITION + 1]
    # NaN, from a world that diverged, fails both comparisons.
    if head_drop < _FALLEN_M and spin < _DIVERGED_SPIN:
        w.error[i] = distance / JOINTS
    else:
        w.error[i] = math.inf
