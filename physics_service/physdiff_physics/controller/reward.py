"""The paper's imitation reward, Σ w·exp(−α·error), scaled down for help, shaking and bad footing."""

import math

import numpy as np

from physdiff.motion.skeleton import HEAD, JOINTS
from physdiff.motion.surface import GRAVITY
from physdiff_physics.character import DRIVEN, NQ
from physdiff_physics.controller import kinematics as kin
from physdiff_physics.controller import vectors as v
from physdiff_physics.controller.vectors import subroutine
from physdiff_physics.controller.worlds import POSITION, ROTATION, SPIN, TORQUE_PER_CAP, VELOCITY, Worlds

# Local rotation, joint velocity, world position, world rotation: each a mean square over joints, which the paper
# weighs (0.6, 0.1, 0.2, 0.1). Squares are flat near zero, so a fifth term is the joints' mean distance itself.
WEIGHTS = (0.2, 0.08, 0.27, 0.15, 0.3)
SHARPNESS = (60.0, 0.2, 50.0, 40.0, 30.0)

_HELP_COST = 0.8  # per body weight of force, or per TORQUE_PER_CAP of torque
_SHAKE_COST = 1.0  # per unit of mean square change in the action
_JERK_COST = 2.0  # per m/s by which the joints' change of velocity differs from one frame to the next
_SLIP_COST = 330.0  # per metre that the soles slide in one frame
_HOVER_COST = 8.0  # per metre between the lowest points of character and reference
_FALLEN_M = 0.45  # how far the head may be below the reference's


@subroutine
def advance(w: Worlds, i: int) -> None:
    """After a step: move world i on to its next frame, and fill its `error`. Its new pose is left in `scratch`."""
    w.frame[i] += 1
    pose, goal = w.scratch[i], w.goal[i]
    kin.compute_pose(pose, w.qpos[i], w.qvel[i], w.offsets[i])
    distance = spin = 0.0
    for joint in range(JOINTS):
        distance += math.sqrt(v.square(v.sub(v.vec(pose[joint], POSITION), v.vec(goal[joint], POSITION))))
        spin += v.square(v.vec(pose[joint], SPIN))
    # NaN, from a world that diverged, fails the comparisons too.
    upright = goal[HEAD, POSITION + 1] - pose[HEAD, POSITION + 1] < _FALLEN_M and spin < 1e8
    w.error[i] = distance / JOINTS if upright else math.inf


@subroutine
def score(w: Worlds, i: int) -> None:
    """`advance`, and fill the world's `reward`."""
    advance(w, i)
    qpos, qvel, wanted = w.qpos[i], w.qvel[i], w.reference[w.frame[i]]
    pose, goal = w.scratch[i], w.goal[i]

    local = speed = position = 0.0
    world = v.square(v.turn(v.quat(pose[0], ROTATION), v.quat(goal[0], ROTATION)))
    for joint in DRIVEN:
        local += v.square(v.turn(kin.local_rotation(qpos, joint), kin.local_rotation(wanted, joint)))
        speed += v.square(v.sub(kin.local_spin(qvel, joint), kin.local_spin(wanted[NQ:], joint)))
        world += v.square(v.turn(v.quat(pose[joint], ROTATION), v.quat(goal[joint], ROTATION)))
    for joint in range(JOINTS):
        position += v.square(v.sub(v.vec(pose[joint], POSITION), v.vec(goal[joint], POSITION)))
    errors = local / len(DRIVEN), speed / len(DRIVEN), position / JOINTS, world / (len(DRIVEN) + 1), w.error[i]
    imitation = 0.0
    for term in range(len(WEIGHTS)):
        imitation += WEIGHTS[term] * math.exp(-SHARPNESS[term] * errors[term])

    force = math.sqrt(v.square(v.vec(w.wrench[i], 0))) / (w.mass[i] * GRAVITY)
    torque = math.sqrt(v.square(v.vec(w.wrench[i], 3))) / (w.strength[i] * TORQUE_PER_CAP)
    hover = abs(kin.lowest(pose, w.capsules[i]) - max(kin.lowest(goal, w.capsules[i]), 0.0))
    cost = (
        _HELP_COST * min(force + torque, 0.6)
        + _SHAKE_COST * w.action_change[i]
        + _JERK_COST * min(_jerk(w.pose[i], pose, w.acceleration[i]), 0.6)
        + _SLIP_COST * min(_slip(w.pose[i], pose, w.capsules[i]), 0.006)
        + _HOVER_COST * min(hover, 0.1)
    )
    w.reward[i] = imitation * math.exp(-cost) if w.error[i] < math.inf else 0.0


@subroutine
def _jerk(before: np.ndarray, after: np.ndarray, acceleration: np.ndarray) -> float:
    """The mean over joints. Brings `acceleration` up to date."""
    total = 0.0
    for joint in range(JOINTS):
        change = v.sub(v.vec(after[joint], VELOCITY), v.vec(before[joint], VELOCITY))
        total += math.sqrt(v.square(v.sub(change, v.vec(acceleration[joint], 0))))
        v.put(acceleration[joint], 0, change)
    return total / JOINTS


@subroutine
def _slip(before: np.ndarray, after: np.ndarray, capsules: np.ndarray) -> float:
    """The mean travel of the points of the soles that stayed on the floor."""
    travel, touching = 0.0, 0
    for point in range(kin.SOLE_POINTS):
        start, end = kin.surface_point(before, capsules, point), kin.surface_point(after, capsules, point)
        if max(start[1], end[1]) < kin.TOUCH_M:
            travel += math.hypot(end[0] - start[0], end[2] - start[2])
            touching += 1
    return travel / max(touching, 1)
