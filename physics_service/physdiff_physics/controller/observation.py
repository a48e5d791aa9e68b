"""What the policy sees: the paper's state, a look ahead, and the help on offer. All in the heading frame."""

import numpy as np

from physdiff.motion import skeleton as sk
from physdiff_physics import scene
from physdiff_physics.assistance import UTMOST
from physdiff_physics.body import ATTRIBUTES, DOFS, DRIVEN, MOTORS, NQ, QPOS_AT, ROOT_DOFS
from physdiff_physics.compute import vectors as v
from physdiff_physics.compute.vectors import Quat, Vec
from physdiff_physics.controller import kinematics as kin
from physdiff_physics.controller.worlds import ACTIONS, POSITION, ROTATION, SPIN, VELOCITY, Worlds, next_row

_LINKS = np.array([sk.PELVIS, sk.CHEST, *sk.KNEES, *sk.ANKLES, *sk.WRISTS])
_LOOK_AHEAD = np.array([3, 6, 10, 16])  # frames; the last is about one step of a walk away
_AHEAD_JOINTS = np.array([sk.PELVIS, sk.HEAD, *sk.ANKLES, *sk.FEET])
_MAX_SOLE_M = 0.08  # a sole's height matters only near the floor, so the input's range is spent there

# The columns that each part takes, in order.
_JOINTS_SIZE = 3 * MOTORS
_LINKS_SIZE = 9 * 3 * len(_LINKS)
_BALANCE_SIZE = 4 * 3 + 2 * kin.SOLE_POINTS + 1  # with the footing
_FUTURE_SIZE = 3 * len(_AHEAD_JOINTS) + 2 * 3 + 1  # for each look ahead
_CONTEXT_SIZE = ACTIONS + UTMOST + ATTRIBUTES
OBSERVATIONS = _JOINTS_SIZE + _LINKS_SIZE + _BALANCE_SIZE + len(_LOOK_AHEAD) * _FUTURE_SIZE + _CONTEXT_SIZE


@v.subroutine
def observe(w: Worlds, i: int) -> None:
    """Fill world i's `observation`, `pose`, `goal` and `slots`. A part writes from column `at` and returns the next."""
    out, pose, goal = w.observation[i], w.pose[i], w.goal[i]
    wanted = w.reference[next_row(w, i)]
    kin.compute_pose(pose, w.qpos[i], w.qvel[i], w.offsets[i])
    kin.compute_pose(goal, wanted, wanted[NQ:], w.offsets[i])
    to_heading = v.inverse(kin.heading(pose))
    scene.fill_slots(w.slots[i], w.boxes[w.scene_bounds[w.scene[i]] : w.scene_bounds[w.scene[i] + 1]], pose)
    lowest, clearance = kin.heights(pose, w.capsules[i], w.slots[i])
    # Heights are from a level floor that would leave the body the same clearance. On stairs it rises smoothly.
    origin = pose[sk.PELVIS, POSITION], lowest - clearance, pose[sk.PELVIS, POSITION + 2]

    at = _joints(out, 0, w.qpos[i], w.qvel[i], wanted)
    at = _links(out, at, pose, goal, origin, to_heading)
    at = _balance(out, at, pose, goal, w.capsules[i], to_heading)
    at = _footing(out, at, pose, goal, w.capsules[i], w.slots[i], clearance)
    for ahead in _LOOK_AHEAD:
        if w.row[i] + ahead <= w.last[i]:
            later_state, later_pose = w.reference[w.row[i] + ahead], w.reached[i]
            kin.compute_pose(later_pose, later_state, later_state[NQ:], w.offsets[i])
            _future(out, at, goal, later_pose, to_heading)
        else:  # past the end nothing is known, which is not the same as a stop
            v.clear(out[at : at + _FUTURE_SIZE])
        at += _FUTURE_SIZE
    _context(out, at, w.action[i], w.tier[i], w.attributes[i])


@v.subroutine
def _joints(out: np.ndarray, at: int, qpos: np.ndarray, qvel: np.ndarray, wanted: np.ndarray) -> int:
    """Write joint angles, their differences from the next reference pose, and joint velocities."""
    for joint in DRIVEN:
        q = QPOS_AT[joint]
        if DOFS[joint] == 1:
            out[at], out[at + 1] = qpos[q], wanted[q] - qpos[q]
            at += 2
        else:
            at = v.put(out, at, v.rotvec(v.quat(qpos, q)))
            at = v.put(out, at, v.local_turn(v.quat(qpos, q), v.quat(wanted, q)))
    for motor in range(MOTORS):
        out[at + motor] = qvel[ROOT_DOFS + motor]
    return at + MOTORS


@v.subroutine
def _links(out: np.ndarray, at: int, pose: np.ndarray, goal: np.ndarray, origin: Vec, to_heading: Quat) -> int:
    """Write links' positions, velocities and rotations, and the differences of each from the next reference pose."""
    for joint in _LINKS:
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


@v.subroutine
def _balance(
    out: np.ndarray, at: int, pose: np.ndarray, goal: np.ndarray, capsules: np.ndarray, to_heading: Quat
) -> int:
    """Write the centre of mass against the reference's."""
    centre, velocity = kin.centre_of_mass(pose, capsules)
    wanted_centre, wanted_velocity = kin.centre_of_mass(goal, capsules)
    for vector in (
        v.sub(centre, v.vec(pose[sk.PELVIS], POSITION)),
        velocity,
        v.sub(wanted_centre, centre),
        v.sub(wanted_velocity, velocity),
    ):
        at = v.put(out, at, v.rotate(to_heading, vector))
    return at


@v.subroutine
def _footing(
    out: np.ndarray, at: int, pose: np.ndarray, goal: np.ndarray, capsules: np.ndarray, boxes: np.ndarray, gap: float
) -> int:
    """Write the clearances of both bodies' soles, and whether the body touches anything, given its clearance `gap`."""
    for point in range(kin.SOLE_POINTS):
        out[at] = min(scene.clearance(kin.surface_point(pose, capsules, point), boxes), _MAX_SOLE_M)
        out[at + 1] = min(scene.clearance(kin.surface_point(goal, capsules, point), boxes), _MAX_SOLE_M)
        at += 2
    out[at] = 1.0 if gap < scene.TOUCH_M else 0.0
    return at + 1


@v.subroutine
def _future(out: np.ndarray, at: int, goal: np.ndarray, later: np.ndarray, to_heading: Quat) -> None:
    """Write how the reference goes on from its next pose, and a flag that this is known."""
    for joint in _AHEAD_JOINTS:
        at = v.put(out, at, v.rotate(to_heading, v.sub(v.vec(later[joint], POSITION), v.vec(goal[joint], POSITION))))
    pelvis, later_pelvis = goal[sk.PELVIS], later[sk.PELVIS]
    at = v.put(out, at, v.rotate(to_heading, v.turn(v.quat(pelvis, ROTATION), v.quat(later_pelvis, ROTATION))))
    at = v.put(out, at, v.rotate(to_heading, v.sub(v.vec(later_pelvis, VELOCITY), v.vec(pelvis, VELOCITY))))
    out[at] = 1


@v.subroutine
def _context(out: np.ndarray, at: int, action: np.ndarray, tier: int, attributes: np.ndarray) -> None:
    """Write the last action, a flag for each tier of assistance that is reached, and the body's proportions."""
    v.copy(action, out[at:])
    at += ACTIONS
    for lower in range(UTMOST):
        out[at + lower] = 1.0 if tier > lower else 0.0
    v.copy(attributes, out[at + UTMOST :])
