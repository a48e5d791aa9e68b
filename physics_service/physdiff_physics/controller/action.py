"""What an action does: it shifts each joint's PD target, and the residual force on the pelvis."""

import math

import numpy as np

from physdiff.motion.skeleton import ANKLES, HIPS, PELVIS, SPINE1
from physdiff.motion.surface import GRAVITY
from physdiff_physics import assistance, body, scene
from physdiff_physics.body import (
    ACTION_SCALE,
    CAPSULE_JOINTS,
    DOFS,
    DRIVEN,
    MAX_DEFLECTION,
    NQ,
    QPOS_AT,
    QVEL_AT,
    ROOT_DOFS,
)
from physdiff_physics.compute import vectors as v
from physdiff_physics.compute.vectors import Vec
from physdiff_physics.controller import kinematics as kin
from physdiff_physics.controller.worlds import (
    ACTIONS,
    FORCE,
    FORCE_ACTION,
    POSITION,
    ROTATION,
    SPIN,
    TORQUE,
    TORQUE_ACTION,
    VELOCITY,
    Worlds,
    next_row,
)

_RESPONSE = 0.6  # the share of a new action that takes effect at once; the filter keeps noise out of the joints
_PERIOD_S = 1 / body.CONTROL_HZ
# Damping drags on any joint that moves, so the target leads by this much of the reference's velocity. A target
# lasts for two substeps, which makes it half a substep early on average.
_LEAD_S = body.DAMPING_S - body.TIMESTEP / 2
_DRAG_S = body.DAMPING_S + body.TIMESTEP  # the implicit step feels stiffness as damping too
# The residual per unit of action. One unit is all the force of the ASSISTED tier, and two thirds of its torque.
_FORCE_SCALE_BW = 0.15
_TORQUE_SCALE_NM = 50.0

# A sitter's legs relax and only follow their angles. Otherwise they hold the body up off its seat, or push it over.
_RELAXING = 0.9
_LEG_MOTORS = int(QVEL_AT[SPINE1]) - ROOT_DOFS  # they come first
_SEAT_POINTS = 2 * np.flatnonzero(np.isin(CAPSULE_JOINTS, [PELVIS, *HIPS]))  # under the pelvis and the thighs' tops
_ANKLES = np.array(ANKLES)
_ON_SEAT_M, _OFF_SEAT_M, _LOWEST_SEAT_M, _RISING_M_S = 0.04, 0.07, 0.1, 0.1


@v.subroutine
def act(w: Worlds, i: int, action: np.ndarray) -> None:
    """Set world i's `targets` and `wrench`. It must have been observed since it last moved."""
    filtered, change = w.action[i], 0.0
    legs = 1.0 - _RELAXING * _seatedness(w.goal[i], w.capsules[i], w.slots[i])
    for k in range(ACTIONS):
        step = _RESPONSE * ((legs * action[k] if k < _LEG_MOTORS else action[k]) - filtered[k])
        filtered[k] += step
        change += step * step
    w.action_change[i] = change / ACTIONS

    _set_targets(w.targets[i], w.qpos[i], w.qvel[i], w.reference[next_row(w, i)], filtered)
    if w.tier[i] == assistance.UNASSISTED:
        v.clear(w.wrench[i])
    else:
        v.put(w.wrench[i], FORCE, _residual_force(w, i))
        v.put(w.wrench[i], TORQUE, _residual_torque(w, i))


@v.subroutine
def _seatedness(goal: np.ndarray, capsules: np.ndarray, boxes: np.ndarray) -> float:
    """Return 1 for a pose that rests on a box which is well above its feet, falling to 0 as it leaves or rises."""
    if len(boxes) == 0 or boxes[0, scene.GAP] == math.inf:
        return 0.0
    feet, gap = min(goal[_ANKLES[0], POSITION + 1], goal[_ANKLES[1], POSITION + 1]), math.inf
    for number in _SEAT_POINTS:
        point = kin.surface_point(goal, capsules, number)
        clearance = scene.clearance(point, boxes)
        if point[1] - clearance > feet + _LOWEST_SEAT_M:
            gap = min(gap, clearance)
    resting = min(max((_OFF_SEAT_M - gap) / (_OFF_SEAT_M - _ON_SEAT_M), 0.0), 1.0)
    return resting * min(max(1.0 - goal[PELVIS, VELOCITY + 1] / _RISING_M_S, 0.0), 1.0)


@v.subroutine
def _set_targets(
    targets: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, wanted: np.ndarray, action: np.ndarray
) -> None:
    for joint in DRIVEN:
        q, motor = QPOS_AT[joint], QVEL_AT[joint] - ROOT_DOFS
        if DOFS[joint] == 1:
            targets[motor] = qpos[q] + _deflection(motor, wanted[q] - qpos[q], qvel, wanted, action)
        else:
            # A motor subtracts rotation vectors, which is the true error only near the rest pose.
            angles = v.rotvec(v.quat(qpos, q))
            errors = v.local_turn(v.quat(qpos, q), v.quat(wanted, q))
            for k in range(3):
                targets[motor + k] = angles[k] + _deflection(motor + k, errors[k], qvel, wanted, action)


@v.inlined
def _deflection(motor: int, error: float, qvel: np.ndarray, wanted: np.ndarray, action: np.ndarray) -> float:
    """Return a motor's target less its angle, kept to where the torque that it asks for is within human strength."""
    dof = ROOT_DOFS + motor
    drag = _DRAG_S * qvel[dof]
    lead = _LEAD_S * wanted[NQ + dof]
    effort = error + lead + ACTION_SCALE[motor] * action[motor] - drag
    return drag + min(max(effort, -MAX_DEFLECTION[motor]), MAX_DEFLECTION[motor])


@v.inlined
def _spring(gap: Vec, velocity: Vec, wanted_velocity: Vec, stiffness: float, damping: float) -> Vec:
    """Return a damped pull towards the reference. `gap` is to its next frame, so one frame's travel is taken off."""
    present_gap = v.sub(gap, v.scale(wanted_velocity, _PERIOD_S))
    return v.add(v.scale(present_gap, stiffness), v.scale(v.sub(wanted_velocity, velocity), damping))


@v.inlined
def _residual_force(w: Worlds, i: int) -> Vec:
    """Return a pull on the centre of mass plus the action's force, within what the world's tier allows."""
    pose, capsules, tier = w.pose[i], w.capsules[i], w.tier[i]
    centre, velocity = kin.centre_of_mass(pose, capsules)
    wanted_centre, wanted_velocity = kin.centre_of_mass(w.goal[i], capsules)
    gap = v.sub(wanted_centre, centre)
    pull = _spring(gap, velocity, wanted_velocity, assistance.FORCE_STIFFNESS[tier], assistance.FORCE_DAMPING[tier])
    asked = v.rotate(kin.heading(pose), v.vec(w.action[i], FORCE_ACTION))
    x, y, z = v.add(pull, v.scale(asked, _FORCE_SCALE_BW))

    # A flight is a free fall.
    may_lift = tier > assistance.ASSISTED and kin.clearance(pose, capsules, w.slots[i]) < scene.TOUCH_M
    lift = max(y, 0.0) if may_lift else 0.0
    force_bw = v.capped((x, lift, z), assistance.MAX_FORCE_BW[tier])
    return v.scale(force_bw, w.mass[i] * GRAVITY)


@v.inlined
def _residual_torque(w: Worlds, i: int) -> Vec:
    """Return a twist on the pelvis plus the action's torque, within what the world's tier allows."""
    pelvis, wanted, tier = w.pose[i, PELVIS], w.goal[i, PELVIS], w.tier[i]
    gap = v.turn(v.quat(pelvis, ROTATION), v.quat(wanted, ROTATION))
    stiffness, damping = assistance.TORQUE_STIFFNESS[tier], assistance.TORQUE_DAMPING[tier]
    twist = _spring(gap, v.vec(pelvis, SPIN), v.vec(wanted, SPIN), stiffness, damping)
    asked = v.rotate(kin.heading(w.pose[i]), v.vec(w.action[i], TORQUE_ACTION))
    torque = v.add(twist, v.scale(asked, _TORQUE_SCALE_NM))
    return v.capped(v.scale(torque, w.strength[i]), assistance.TORQUE_PER_BW * assistance.MAX_FORCE_BW[tier])
