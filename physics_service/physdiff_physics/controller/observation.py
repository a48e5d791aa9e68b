"""What the policy sees: the paper's state, a look ahead, and the help on offer. All in the heading frame."""

import numpy as np

from physdiff.motion import skeleton as sk
from physdiff_physics.character import ATTRIBUTES, DOFS, DRIVEN, MOTORS, NQ, QPOS_AT
from physdiff_physics.controller import kinematics as kin
from physdiff_physics.controller import vectors as v
from physdiff_physics.controller.vectors import Quat, subroutine
from physdiff_physics.controller.worlds import ACTIONS, POSITION, ROTATION, SPIN, UTMOST, VELOCITY, Worlds

BODIES = np.array([sk.PELVIS, sk.CHEST, *sk.KNEES, *sk.ANKLES, *sk.WRISTS])
LOOK_AHEAD = np.array([3, 6, 10, 16])  # frames
AHEAD_JOINTS = np.array([sk.PELVIS, sk.HEAD, *sk.ANKLES, *sk.FEET])
_AHEAD_SIZE = 3 * len(AHEAD_JOINTS) + 7

OBSERVATIONS = (
    3 * MOTORS + 27 * len(BODIES) + 13 + 2 * kin.SOLE_POINTS + len(LOOK_AHEAD) * _AHEAD_SIZE
    + ACTIONS + UTMOST + ATTRIBUTES
)  # fmt: skip


@subroutine
def observe(w: Worlds, i: int) -> None:
    """Fill world i's `observation`, `pose` and `goal`."""
    out, pose, goal = w.observation[i], w.pose[i], w.goal[i]
    wanted = w.reference[min(w.frame[i] + 1, w.last[i])]
    kin.compute_pose(pose, w.qpos[i], w.qvel[i], w.offsets[i])
    kin.compute_pose(goal, wanted, wanted[NQ:], w.offsets[i])
    to_heading = v.inverse(kin.heading(pose))

    at = _joints(out, 0, w.qpos[i], w.qvel[i], wanted)
    at = _bodies(out, at, pose, goal, to_heading)
    at = _balance(out, at, pose, goal, w.capsules[i], to_heading)
    for ahead in LOOK_AHEAD:
        if w.frame[i] + ahead <= w.last[i]:
            later = w.reference[w.frame[i] + ahead]
            kin.compute_pose(w.scratch[i], later, later[NQ:], w.offsets[i])
            _future(out, at, goal, w.scratch[i], to_heading)
        else:  # past the end nothing is known, which is not the same as a stop
            for k in range(_AHEAD_SIZE):
                out[at + k] = 0
        at += _AHEAD_SIZE
    for k in range(ACTIONS):
        out[at + k] = w.action[i, k]
    for k in range(UTMOST):
        out[at + ACTIONS + k] = w.help[i] > k
    for k in range(ATTRIBUTES):
        out[at + ACTIONS + UTMOST + k] = w.attributes[i, k]


@subroutine
def _joints(out: np.ndarray, at: int, qpos: np.ndarray, qvel: np.ndarray, wanted: np.ndarray) -> int:
    """Joint angles, their differences from the next reference pose, and joint velocities."""
    for joint in DRIVEN:
        q = QPOS_AT[joint]
        if DOFS[joint] == 1:
            out[at], out[at + 1] = qpos[q], wanted[q] - qpos[q]
            at += 2
        else:
            at = v.put(out, at, v.rotvec(v.quat(qpos, q)))
            at = v.put(out, at, v.rotvec(v.multiply(v.inverse(v.quat(qpos, q)), v.quat(wanted, q))))
    for motor in range(MOTORS):
        out[at + motor] = qvel[6 + motor]
    return at + MOTORS


@subroutine
def _bodies(out: np.ndarray, at: int, pose: np.ndarray, goal: np.ndarray, to_heading: Quat) -> int:
    """Bodies' positions, velocities and rotations, and the differences of each from the next reference pose."""
    origin = pose[0, POSITION], 0.0, pose[0, POSITION + 2]
    for joint in BODIES:
        now, wanted = pose[joint], goal[joint]
        at = v.put(out, at, v.rotate(to_heading, v.sub(v.vec(now, POSITION), origin)))
        at = v.put(out, at, v.rotate(to_heading, v.vec(now, VELOCITY)))
        at = v.put(out, at, v.rotate(to_heading, v.vec(now, SPIN)))
        rotation = v.multiply(to_heading, v.quat(now, ROTATION))
        at = v.put(out, at, v.rotate(rotation, (0.0, 1.0, 0.0)))
        at = v.put(out, at, v.rotate(rotation, (0.0, 0.0, 1.0)))
        for column in (POSITION, VELOCITY, SPIN):
            at = v.put(out, at, v.rotate(to_heading, v.sub(v.vec(wanted, column), v.vec(now, column))))
        at = v.put(out, at, v.rotate(to_heading, v.turn(v.quat(now, ROTATION), v.quat(wanted, ROTATION))))
    return at


@subroutine
def _balance(
    out: np.ndarray, at: int, pose: np.ndarray, goal: np.ndarray, capsules: np.ndarray, to_heading: Quat
) -> int:
    """The centre of mass against the reference's, and the heights of both bodies' soles."""
    centre, velocity = kin.centre_of_mass(pose, capsules)
    wanted_centre, wanted_velocity = kin.centre_of_mass(goal, capsules)
    for vector in (
        v.sub(centre, v.vec(pose[0], POSITION)),
        velocity,
        v.sub(wanted_centre, centre),
        v.sub(wanted_velocity, velocity),
    ):
        at = v.put(out, at, v.rotate(to_heading, vector))
    for point in range(kin.SOLE_POINTS):
        out[at] = min(kin.surface_point(pose, capsules, point)[1], 0.08)
        out[at + 1] = min(kin.surface_point(goal, capsules, point)[1], 0.08)
        at += 2
    out[at] = kin.lowest(pose, capsules) < kin.TOUCH_M
    return at + 1


@subroutine
def _future(out: np.ndarray, at: int, goal: np.ndarray, later: np.ndarray, to_heading: Quat) -> None:
    """How the reference goes on from its next pose."""
    for joint in AHEAD_JOINTS:
        at = v.put(out, at, v.rotate(to_heading, v.sub(v.vec(later[joint], POSITION), v.vec(goal[joint], POSITION))))
    at = v.put(out, at, v.rotate(to_heading, v.turn(v.quat(goal[0], ROTATION), v.quat(later[0], ROTATION))))
    at = v.put(out, at, v.rotate(to_heading, v.sub(v.vec(later[0], VELOCITY), v.vec(goal[0], VELOCITY))))
    out[at] = 1
