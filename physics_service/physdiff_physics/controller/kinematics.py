"""Where a body's joints, surface and mass are, and how fast they move."""

import math

import numpy as np

from physdiff.motion.skeleton import ELBOWS, JOINTS, PARENTS, PELVIS
from physdiff_physics import body, scene
from physdiff_physics.body import CAPSULE_JOINTS, DOFS, HINGE_AXES, QPOS_AT, QVEL_AT, ROOT_TURN_AT
from physdiff_physics.compute import vectors as v
from physdiff_physics.compute.vectors import Quat, Vec
from physdiff_physics.controller.worlds import POSITION, ROTATION, SPIN, VELOCITY

CAPSULES = len(CAPSULE_JOINTS)
SOLE_POINTS = 8  # both ends of the first four capsules
PALM_POINTS = 2 * np.flatnonzero(np.isin(CAPSULE_JOINTS, ELBOWS)) + 1  # the far ends of the forearms


@v.inlined
def local_rotation(qpos: np.ndarray, joint: int) -> Quat:
    if DOFS[joint] == 3:
        return v.quat(qpos, QPOS_AT[joint])
    if DOFS[joint] == 0:
        return 0.0, 0.0, 0.0, 1.0
    half = 0.5 * qpos[QPOS_AT[joint]]
    x, y, z = v.scale(v.vec(HINGE_AXES[joint], 0), math.sin(half))
    return x, y, z, math.cos(half)


@v.inlined
def local_spin(qvel: np.ndarray, joint: int) -> Vec:
    if DOFS[joint] == 3:
        return v.vec(qvel, QVEL_AT[joint])
    return v.scale(v.vec(HINGE_AXES[joint], 0), qvel[QVEL_AT[joint]])


@v.inlined
def _write(row: np.ndarray, position: Vec, rotation: Quat, velocity: Vec, spin: Vec) -> None:
    v.put(row, POSITION, position)
    row[ROTATION] = rotation[3]
    v.put(row, ROTATION + 1, (rotation[0], rotation[1], rotation[2]))
    v.put(row, VELOCITY, velocity)
    v.put(row, SPIN, spin)


@v.subroutine
def compute_pose(pose: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, offsets: np.ndarray) -> None:
    """Fill `pose` from a state, by forward kinematics."""
    root = v.quat(qpos, ROOT_TURN_AT)
    _write(pose[PELVIS], v.vec(qpos, 0), root, v.vec(qvel, 0), v.rotate(root, v.vec(qvel, ROOT_TURN_AT)))
    for joint in range(1, JOINTS):
        parent = pose[PARENTS[joint]]
        bone = v.rotate(v.quat(parent, ROTATION), v.vec(offsets[joint], 0))
        rotation = v.multiply(v.quat(parent, ROTATION), local_rotation(qpos, joint))
        velocity = v.add(v.vec(parent, VELOCITY), v.cross(v.vec(parent, SPIN), bone))
        spin = v.add(v.vec(parent, SPIN), v.rotate(rotation, local_spin(qvel, joint)))
        _write(pose[joint], v.add(v.vec(parent, POSITION), bone), rotation, velocity, spin)


@v.subroutine
def surface_point(pose: np.ndarray, capsules: np.ndarray, point: int) -> Vec:
    """Return the bottom of one end of a capsule. Points count both ends of each capsule in turn."""
    capsule, joint = capsules[point // 2], pose[CAPSULE_JOINTS[point // 2]]
    end = v.vec(capsule, body.START if point % 2 == 0 else body.END)
    x, y, z = v.add(v.vec(joint, POSITION), v.rotate(v.quat(joint, ROTATION), end))
    return x, y - capsule[body.RADIUS], z


@v.subroutine
def heights(pose: np.ndarray, capsules: np.ndarray, boxes: np.ndarray) -> tuple[float, float]:
    """Return the least height of the body's surface above the floor, and above whatever is below it."""
    above_floor = above_scene = math.inf
    for number in range(2 * CAPSULES):
        point = surface_point(pose, capsules, number)
        above_floor = min(above_floor, point[1])
        above_scene = min(above_scene, scene.clearance(point, boxes))
    return above_floor, above_scene


@v.inlined
def clearance(pose: np.ndarray, capsules: np.ndarray, boxes: np.ndarray) -> float:
    """Return the least height of the body's surface above whatever is below it."""
    return heights(pose, capsules, boxes)[1]


@v.subroutine
def centre_of_mass(pose: np.ndarray, capsules: np.ndarray) -> tuple[Vec, Vec]:
    """Return the position and the velocity of the centre of mass."""
    position = velocity = (0.0, 0.0, 0.0)
    for index in range(CAPSULES):
        capsule, joint = capsules[index], pose[CAPSULE_JOINTS[index]]
        arm = v.rotate(v.quat(joint, ROTATION), v.vec(capsule, body.CENTRE_OF_MASS))
        position = v.add(position, v.scale(v.add(v.vec(joint, POSITION), arm), capsule[body.MASS_SHARE]))
        moving = v.add(v.vec(joint, VELOCITY), v.cross(v.vec(joint, SPIN), arm))
        velocity = v.add(velocity, v.scale(moving, capsule[body.MASS_SHARE]))
    return position, velocity


@v.inlined
def heading(pose: np.ndarray) -> Quat:
    """Return the pelvis's turn about the vertical."""
    _, y, _, w = v.quat(pose[PELVIS], ROTATION)
    length = math.sqrt(y * y + w * w) + 1e-12
    return 0.0, y / length, 0.0, w / length
