"""The paper's imitation reward, Σ w·exp(−α·error), scaled down for help, shaking and bad footing."""

import math

import numpy as np

from physdiff.motion.skeleton import JOINTS, PELVIS
from physdiff.motion.surface import GRAVITY
from physdiff_physics import scene
from physdiff_physics.assistance import TORQUE_PER_BW
from physdiff_physics.body import DRIVEN, NQ
from physdiff_physics.compute import vectors as v
from physdiff_physics.controller import kinematics as kin
from physdiff_physics.controller.termination import advance
from physdiff_physics.controller.worlds import FORCE, POSITION, ROTATION, TORQUE, VELOCITY, Worlds

# Local rotation, joint velocity, world position, world rotation: each a mean square over joints, which the paper
# weighs (0.6, 0.1, 0.2, 0.1). Squares are flat near zero, so a fifth term is the joints' mean distance itself.
WEIGHTS = (0.11, 0.04, 0.17, 0.08, 0.6)
SHARPNESS = (60.0, 0.2, 50.0, 40.0, 40.0)

# Imitation is multiplied by exp(−Σ cost·amount). An amount is capped, so that one bad frame, such as a landing,
# does not flatten the reward and hide how well the rest of the body did.
_HELP_COST, _MAX_HELP_BW = 0.8, 0.6  # so that the policy does not use help just because it is on offer
_SHAKE_COST = 1.0  # per unit of mean square change in the action, which would otherwise buzz
_JERK_COST, _MAX_JERK = 1.4, 0.6  # per m/s by which the joints' change of velocity differs from frame to frame
_SLIDE_COST, _MAX_SLIDE_M = 250.0, 0.006  # per metre of soles and palms in a frame; more gives less Skate, more jerk
_SKIM_COST, _MAX_SKIM_M = 80.0, 0.01  # per metre of the stillest sole in a frame, or feet would glide just clear
_HOVER_COST, _MAX_HOVER_M = 8.0, 0.1  # per metre between the two bodies' clearances; it keeps jumps their height

_GRIPS = np.array([*range(kin.SOLE_POINTS), *kin.PALM_POINTS])  # the points that should not slide; others may roll
_SKIMMING_M = 0.04  # a sole this near the floor looks planted


@v.subroutine
def score(w: Worlds, i: int) -> None:
    """After a step, `advance` world i and fill its `reward`, which is from 0 to 1."""
    advance(w, i)
    reward = _imitation(w, i) * math.exp(-_penalty(w, i))
    w.reward[i] = reward if w.error[i] < math.inf else 0.0


@v.subroutine
def _imitation(w: Worlds, i: int) -> float:
    qpos, qvel, wanted = w.qpos[i], w.qvel[i], w.reference[w.row[i]]
    pose, goal = w.reached[i], w.goal[i]
    local = speed = position = 0.0
    world = v.square(v.turn(v.quat(pose[PELVIS], ROTATION), v.quat(goal[PELVIS], ROTATION)))
    for joint in DRIVEN:
        local += v.square(v.turn(kin.local_rotation(qpos, joint), kin.local_rotation(wanted, joint)))
        speed += v.square(v.sub(kin.local_spin(qvel, joint), kin.local_spin(wanted[NQ:], joint)))
        world += v.square(v.turn(v.quat(pose[joint], ROTATION), v.quat(goal[joint], ROTATION)))
    for joint in range(JOINTS):
        position += v.square(v.sub(v.vec(pose[joint], POSITION), v.vec(goal[joint], POSITION)))

    errors = local / len(DRIVEN), speed / len(DRIVEN), position / JOINTS, world / (len(DRIVEN) + 1), w.error[i]
    total = 0.0
    for term in range(len(WEIGHTS)):
        total += WEIGHTS[term] * math.exp(-SHARPNESS[term] * errors[term])
    return total


@v.subroutine
def _penalty(w: Worlds, i: int) -> float:
    before, after, capsules, boxes = w.pose[i], w.reached[i], w.capsules[i], w.slots[i]
    force_bw = v.length(v.vec(w.wrench[i], FORCE)) / (w.mass[i] * GRAVITY)
    torque_bw = v.length(v.vec(w.wrench[i], TORQUE)) / (w.strength[i] * TORQUE_PER_BW)
    wanted_clearance = max(kin.clearance(w.goal[i], capsules, boxes), 0.0)
    hover = abs(kin.clearance(after, capsules, boxes) - wanted_clearance)
    slide, skim = _slide_and_skim(before, after, capsules, boxes)
    in_flight = wanted_clearance > scene.TOUCH_M
    return (
        _HELP_COST * min(force_bw + torque_bw, _MAX_HELP_BW)
        + _SHAKE_COST * w.action_change[i]
        + _JERK_COST * min(_jerk(before, after, w.acceleration[i]), _MAX_JERK)
        + _SLIDE_COST * min(slide, _MAX_SLIDE_M)
        + _SKIM_COST * (0.0 if in_flight else min(skim, _MAX_SKIM_M))
        + _HOVER_COST * min(hover, _MAX_HOVER_M)
    )


@v.subroutine
def _jerk(before: np.ndarray, after: np.ndarray, acceleration: np.ndarray) -> float:
    """Return the joints' mean change of acceleration between two poses, and bring `acceleration` up to date."""
    total = 0.0
    for joint in range(JOINTS):
        change = v.sub(v.vec(after[joint], VELOCITY), v.vec(before[joint], VELOCITY))
        total += v.length(v.sub(change, v.vec(acceleration[joint], 0)))
        v.put(acceleration[joint], 0, change)
    return total / JOINTS


@v.subroutine
def _slide_and_skim(
    before: np.ndarray, after: np.ndarray, capsules: np.ndarray, boxes: np.ndarray
) -> tuple[float, float]:
    """Return the mean travel of the grips that touch in both poses, and the least of those that nearly do."""
    total, touching, least = 0.0, 0, math.inf
    for point in _GRIPS:
        start, end = kin.surface_point(before, capsules, point), kin.surface_point(after, capsules, point)
        height = max(scene.clearance(start, boxes), scene.clearance(end, boxes))
        travel = math.hypot(end[0] - start[0], end[2] - start[2])
        if height < _SKIMMING_M:
            least = min(least, travel)
        if height < scene.TOUCH_M:
            total += travel
            touching += 1
    return total / max(touching, 1), least if least < math.inf else 0.0
