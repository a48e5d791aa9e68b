"""What an action does: it shifts each joint's PD target, and the residual force on the pelvis."""

import numpy as np

from physdiff.motion.surface import GRAVITY
from physdiff_physics import character as body
from physdiff_physics.character import ACTION_SCALE, DOFS, DRIVEN, MAX_ERROR, MOTORS, NQ, QPOS_AT, QVEL_AT
from physdiff_physics.controller import kinematics as kin
from physdiff_physics.controller import vectors as v
from physdiff_physics.controller.vectors import compiled, subroutine
from physdiff_physics.controller.worlds import (
    ACTIONS,
    ASSISTED,
    HELP_CAPS,
    ROTATION,
    SPIN,
    TORQUE_PER_CAP,
    Worlds,
)

_RESPONSE = 0.6  # the share of a new action that takes effect at once; the rest is the action before
_PERIOD = 1 / body.CONTROL_HZ
# Damping drags on any joint that moves, so the target leads by this much of the reference's velocity. A target
# is held for two substeps, which makes it half a substep early on average.
_LEAD_S = body.DAMPING_S - body.TIMESTEP / 2
_DRAG_S = body.DAMPING_S + body.TIMESTEP  # the implicit step feels stiffness as damping too
# The residual's stiffness and damping at each level of help: in body weights per metre, and N·m per radian.
_PULL = np.array([(0, 0), (2.7, 0.405), (5.4, 0.81), (21, 1.8)])
_TWIST = np.array([(0, 0), (225, 9), (450, 18), (800, 24)])  # any more, and the pelvis swings back at every step


@subroutine
def act(w: Worlds, i: int, action: np.ndarray) -> None:
    """Set world i's `targets` and `wrench`. It must have been observed since it last moved."""
    held, change = w.action[i], 0.0
    for k in range(ACTIONS):
        step = _RESPONSE * (action[k] - held[k])
        held[k] += step
        change += step * step
    w.action_change[i] = change / ACTIONS
    _set_targets(w.targets[i], w.qpos[i], w.qvel[i], w.reference[min(w.frame[i] + 1, w.last[i])], held)
    _set_residual(w, i)


@compiled
def _offset(motor: int, error: float, qvel: np.ndarray, wanted: np.ndarray, action: np.ndarray) -> float:
    """A motor's target less its angle, kept to where the torque that it asks for is within human strength."""
    drag = _DRAG_S * qvel[6 + motor]
    pull = error + _LEAD_S * wanted[NQ + 6 + motor] + ACTION_SCALE[motor] * action[motor] - drag
    return drag + min(max(pull, -MAX_ERROR[motor]), MAX_ERROR[motor])


@subroutine
def _set_targets(
    targets: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, wanted: np.ndarray, action: np.ndarray
) -> None:
    for joint in DRIVEN:
        q, motor = QPOS_AT[joint], QVEL_AT[joint] - 6
        if DOFS[joint] == 1:
            targets[motor] = qpos[q] + _offset(motor, wanted[q] - qpos[q], qvel, wanted, action)
        else:
            # MuJoCo subtracts rotation vectors, which is the true error only near the rest pose.
            angles = v.rotvec(v.quat(qpos, q))
            errors = v.rotvec(v.multiply(v.inverse(v.quat(qpos, q)), v.quat(wanted, q)))
            for k in range(3):
                targets[motor + k] = angles[k] + _offset(motor + k, errors[k], qvel, wanted, action)


@subroutine
def _set_residual(w: Worlds, i: int) -> None:
    """A damped pull towards the reference, plus the action, within the cap of the world's level of help."""
    pose, goal, cap = w.pose[i], w.goal[i], HELP_CAPS[w.help[i]]
    force = torque = (0.0, 0.0, 0.0)
    if cap > 0:
        from_heading, stiffness, damping = kin.heading(pose), _PULL[w.help[i], 0], _PULL[w.help[i], 1]
        centre, velocity = kin.centre_of_mass(pose, w.capsules[i])
        wanted_centre, wanted_velocity = kin.centre_of_mass(goal, w.capsules[i])
        gap = v.sub(v.sub(wanted_centre, centre), v.scale(wanted_velocity, _PERIOD))
        pull = v.add(v.scale(gap, stiffness), v.scale(v.sub(wanted_velocity, velocity), damping))
        x, y, z = v.add(pull, v.scale(v.rotate(from_heading, v.vec(w.action[i], MOTORS)), 0.15))
        lifts = w.help[i] > ASSISTED and kin.lowest(pose, w.capsules[i]) < kin.TOUCH_M
        force = v.scale(v.capped((x, max(y, 0.0) if lifts else 0.0, z), cap), w.mass[i] * GRAVITY)

        wanted_spin, stiffness, damping = v.vec(goal[0], SPIN), _TWIST[w.help[i], 0], _TWIST[w.help[i], 1]
        gap = v.sub(v.turn(v.quat(pose[0], ROTATION), v.quat(goal[0], ROTATION)), v.scale(wanted_spin, _PERIOD))
        pull = v.add(v.scale(gap, stiffness), v.scale(v.sub(wanted_spin, v.vec(pose[0], SPIN)), damping))
        torque = v.add(pull, v.scale(v.rotate(from_heading, v.vec(w.action[i], MOTORS + 3)), 50.0))
        torque = v.capped(v.scale(torque, w.strength[i]), TORQUE_PER_CAP * cap)
    v.put(w.wrench[i], 0, force)
    v.put(w.wrench[i], 3, torque)
