"""The MuJoCo model of a body on the scene, which MuJoCo Warp reads too."""

from functools import partial
from weakref import WeakKeyDictionary

import mujoco
import numpy as np

from physdiff.motion import skeleton as sk
from physdiff.motion.surface import GRAVITY
from physdiff_physics import scene
from physdiff_physics.body import (
    ARMATURE,
    DAMPING_S,
    DOFS,
    DRIVES,
    END,
    HINGE_AXES,
    LEFT_LOWER_LEG,
    RIGHT_LOWER_LEG,
    START,
    TIMESTEP,
    Body,
)
from physdiff_physics.compute.interface import Array

PELVIS_LINK = 1  # link 0 is the world
FIRST_SLOT = 1  # geom 0 is the floor

_MEMORY_BYTES = 1 << 20  # room for every contact at once
_PAD_IMPEDANCE = (0.15, 0.95)  # where the pad starts, and at its full depth
_FRICTION_IMPEDANCE_RATIO = 10  # at MuJoCo's default of 1, planted feet creep
# Two geoms collide if the `contype` of one shares a bit with the `conaffinity` of the other.
_SCENE_BIT, _LEG_BIT = 1, 2
_NET_FORCE = 3  # how a contact sensor sums its contacts

_models: WeakKeyDictionary[Body, dict[int, mujoco.MjModel]] = WeakKeyDictionary()


def model_of(body: Body, slots: int = 0) -> mujoco.MjModel:
    """Return the body's model, with slots for boxes. It is compiled once, and kept for as long as the body is."""
    compiled = _models.setdefault(body, {})
    if slots not in compiled:
        spec = _empty_spec()
        _add_scene(spec, slots)
        _add_body(spec, body)
        _add_foot_sensors(spec)
        compiled[slots] = spec.compile()
        compiled[slots].geom_sameframe[FIRST_SLOT : FIRST_SLOT + slots] = mujoco.mjtSameFrame.mjSAMEFRAME_NONE
    return compiled[slots]


def shape_slots(boxes: Array, size: Array, aabb: Array, radius: Array, position: Array, rotation: Array) -> None:
    """Write `boxes` (..., slots, BOX_COLUMNS) into the fields of a model's geoms, whose leading axes are the same."""
    geoms = slice(FIRST_SLOT, FIRST_SLOT + boxes.shape[-2])
    size[..., geoms, :] = aabb[..., geoms, 3:] = boxes[..., scene.HALF_SIZE : scene.HALF_SIZE + 3]
    radius[..., geoms] = boxes[..., scene.RADIUS]
    position[..., geoms, :] = boxes[..., scene.CENTRE : scene.CENTRE + 3]
    rotation[..., geoms, :] = boxes[..., scene.ROTATION : scene.ROTATION + 4]


def _empty_spec() -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.memory = _MEMORY_BYTES
    option = spec.option
    option.timestep = TIMESTEP
    option.gravity = (0, -GRAVITY, 0)
    option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    option.iterations, option.ls_iterations, option.tolerance = 40, 20, 1e-4
    # Without speculative contacts a foot that lands at 3 m/s is 5 cm into the floor before it is seen.
    option.enableflags |= mujoco.mjtEnableBit.mjENBL_SPECULATIVE
    option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
    option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    option.impratio = _FRICTION_IMPEDANCE_RATIO
    spec.default.geom.solref = (TIMESTEP, 1)  # as quick as a step, and critically damped
    spec.default.geom.solimp = (*_PAD_IMPEDANCE, scene.PAD_DEPTH_M, 0.5, 1)  # the last two make the rise linear
    return spec


def _add_scene(spec: mujoco.MjSpec, slots: int) -> None:
    add = partial(spec.worldbody.add_geom, contype=_SCENE_BIT, conaffinity=0, margin=scene.PAD_START_M)
    add(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), quat=(1, -1, 0, 0))  # a plane's normal is its Z
    centre, half_size = (scene.EMPTY[at : at + 3] for at in (scene.CENTRE, scene.HALF_SIZE))
    for _ in range(slots):
        add(type=mujoco.mjtGeom.mjGEOM_BOX, pos=centre, size=half_size, mass=0)


def _add_body(spec: mujoco.MjSpec, body: Body) -> None:
    links = {sk.PELVIS: spec.worldbody.add_body(name="pelvis")}
    links[sk.PELVIS].add_freejoint()
    for joint in DRIVES:
        links[joint] = links[sk.PARENTS[joint]].add_body(name=sk.NAMES[joint], pos=body.offsets[joint])
        _add_joint(spec, links[joint], joint, body.strength)

    surface = body.surface
    for index, joint in enumerate(surface.joints):
        add = partial(links[joint].add_geom, type=mujoco.mjtGeom.mjGEOM_CAPSULE, size=(surface.radii[index], 0, 0))
        mass = surface.masses[index]
        if surface.bearing[index] < 1:  # the whole capsule has the mass, and a part of it collides
            add(fromto=surface.ends[index].ravel(), mass=mass, contype=0, conaffinity=0)
            mass = 0
        add(
            fromto=body.capsules[index, START : END + 3],
            mass=mass,
            condim=1,  # no friction between the legs; the scene's three dimensions win where it is one of the pair
            contype=_LEG_BIT if joint in LEFT_LOWER_LEG else 0,
            conaffinity=_SCENE_BIT | _LEG_BIT if joint in RIGHT_LOWER_LEG else _SCENE_BIT,
        )


def _add_joint(spec: mujoco.MjSpec, link: mujoco.MjsBody, joint: int, strength: float) -> None:
    drive = DRIVES[joint]
    shared = {"name": link.name, "armature": ARMATURE * strength, "solref_limit": (2 * TIMESTEP, 1)}
    if DOFS[joint] == 1:
        link.add_joint(axis=HINGE_AXES[joint], range=sk.HINGE_RANGE, **shared)
    else:
        link.add_joint(type=mujoco.mjtJoint.mjJNT_BALL, range=(0, drive.cone), **shared)
    stiffness = drive.stiffness * strength
    for gear in np.eye(6)[: DOFS[joint]]:
        motor = spec.add_actuator(target=link.name, trntype=mujoco.mjtTrn.mjTRN_JOINT, gear=gear)
        motor.set_to_position(kp=stiffness, kv=stiffness * DAMPING_S)


def _add_foot_sensors(spec: mujoco.MjSpec) -> None:
    """Sense the scene's net force on each foot, in the world's frame."""
    for ankle in sk.ANKLES:
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            objtype=mujoco.mjtObj.mjOBJ_BODY,
            objname="world",
            reftype=mujoco.mjtObj.mjOBJ_BODY,
            refname=sk.NAMES[ankle],
            intprm=(1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE), _NET_FORCE, 1),
        )
