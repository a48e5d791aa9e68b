"""Bodies and boxes as a USD stage, in text. Masses and capsules are read off the MuJoCo model, so they are the same."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.surface import GRAVITY
from physdiff_physics.body import (
    ARMATURE,
    DAMPING_S,
    DOFS,
    DRIVES,
    HINGE_AXES,
    LEFT_LOWER_LEG,
    RIGHT_LOWER_LEG,
    TIMESTEP,
    Body,
)
from physdiff_physics.engines.model import model_of

# PGS takes one implicit step, as MuJoCo does; TGS splits it, and the policy then tracks far worse. So it does with
# fewer iterations, which leave the motors soft.
_SOLVER, _ITERATIONS = "PGS", 48
_REST_M = 0.001  # where a sole rests, as in MuJoCo's pad
_REACH_M = 0.03  # of each shape, for contacts: two of these are more than a foot that lands at 3 m/s goes in a step
_PAIRS = 32  # of shapes that can touch at once, for each body and each box
_GPU_BUFFERS = {  # entries for each pair
    "MaxRigidContactCount": 4,
    "MaxRigidPatchCount": 2,
    "FoundLostPairsCapacity": 4,
    "FoundLostAggregatePairsCapacity": 4,
    "TotalAggregatePairsCapacity": 4,
}


def body_path(world: int) -> str:
    return f"/body{world}"


def link_path(world: int, joint: int) -> str:
    return f"{body_path(world)}/{sk.NAMES[joint]}"


def joint_name(joint: int) -> str:
    return f"joint{joint}"


def box_path(number: int) -> str:
    return f"/box{number}"


def stage(bodies: Sequence[Body], places: np.ndarray, half_sizes: np.ndarray, on_gpu: bool) -> str:
    """Return a floor, each body in its rest pose at its place, and a box of each size (boxes, 3) to be moved about."""
    shapes = {body: f"shape{number}" for number, body in enumerate(dict.fromkeys(bodies))}
    return "\n".join(
        [
            '#usda 1.0\n(\nmetersPerUnit = 1\nkilogramsPerUnit = 1\nupAxis = "Y"\n)',
            _settings(len(bodies), len(half_sizes), on_gpu),
            _material("ground", friction=1),
            _material("skin", friction=0),
            _collider("Plane", "floor", "ground", 'uniform token axis = "Y"'),
            *(_box(number, half_size) for number, half_size in enumerate(half_sizes)),
            *(f'class Xform "{name}" {{\n{_humanoid(body, name)}\n}}' for body, name in shapes.items()),
            *(
                f'def Xform "{body_path(world)[1:]}" (references = </{shapes[body]}>) {{\n{_placed(place)}\n}}'
                for world, (body, place) in enumerate(zip(bodies, places, strict=True))
            ),
            _collision_groups(len(bodies)),
        ]
    )


def _prim(kind: str, name: str, schemas: Sequence[str], *lines: str) -> str:
    listed = ", ".join(f'"{schema}"' for schema in schemas)
    return "\n".join([f'def {kind} "{name}" (prepend apiSchemas = [{listed}]) {{', *lines, "}"])


def _numbers(values: Iterable[float]) -> str:
    return str(tuple(map(float, values)))


def _paths(paths: Iterable[str]) -> str:
    return "[" + ", ".join(f"<{path}>" for path in paths) + "]"


def _placed(position: Iterable[float], rotation: Iterable[float] = (1, 0, 0, 0)) -> str:
    """USD's quaternions are (w, x, y, z), as MuJoCo's are."""
    return (
        f"double3 xformOp:translate = {_numbers(position)}\n"
        f"quatd xformOp:orient = {_numbers(rotation)}\n"
        'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:orient"]'
    )


def _settings(worlds: int, boxes: int, on_gpu: bool) -> str:
    room = _PAIRS * (worlds + boxes) + 2**16  # a GPU's buffers do not grow
    return _prim(
        "PhysicsScene",
        "settings",
        ["PhysxSceneAPI"],
        "vector3f physics:gravityDirection = (0, -1, 0)",
        f"float physics:gravityMagnitude = {GRAVITY}",
        f'uniform token physxScene:solverType = "{_SOLVER}"',
        f"bool physxScene:enableGPUDynamics = {int(on_gpu)}",
        f'uniform token physxScene:broadphaseType = "{"GPU" if on_gpu else "SAP"}"',
        "bool physxScene:enableSceneQuerySupport = 0",
        "bool physxScene:disableSleeping = 1",
        *(f"uint physxScene:gpu{buffer} = {room * share}" for buffer, share in _GPU_BUFFERS.items()),
    )


def _material(name: str, friction: float) -> str:
    """A pair has the greater of its two frictions, so the legs have none between them."""
    return _prim(
        "Material",
        name,
        ["PhysicsMaterialAPI", "PhysxMaterialAPI"],
        f"float physics:staticFriction = {friction}",
        f"float physics:dynamicFriction = {friction}",
        'uniform token physxMaterial:frictionCombineMode = "max"',
    )


def _collider(kind: str, name: str, material: str, *lines: str, schemas: Sequence[str] = ()) -> str:
    return _prim(
        kind,
        name,
        ["PhysicsCollisionAPI", "PhysxCollisionAPI", "MaterialBindingAPI", *schemas],
        f"rel material:binding:physics = </{material}>",
        f"float physxCollision:contactOffset = {_REACH_M}",
        f"float physxCollision:restOffset = {_REST_M if material == 'ground' else 0}",
        *lines,
    )


def _box(number: int, half_size: np.ndarray) -> str:
    return _collider(
        "Cube",
        box_path(number)[1:],
        "ground",
        "bool physics:kinematicEnabled = 1",
        f"double3 xformOp:translate = ({10 * number}, -100, 0)",
        f"double3 xformOp:scale = {_numbers(half_size)}",
        'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]',
        schemas=["PhysicsRigidBodyAPI"],
    )


def _humanoid(body: Body, name: str) -> str:
    positions = {sk.PELVIS: np.zeros(3)}
    for joint in DRIVES:
        positions[joint] = positions[sk.PARENTS[joint]] + body.offsets[joint]
    links = [_link(body, joint, position) for joint, position in positions.items()]
    return "\n".join([*links, *(_joint(body, name, joint) for joint in DRIVES)])


def _link(body: Body, joint: int, position: np.ndarray) -> str:
    model = model_of(body)
    link = model.body(sk.NAMES[joint])
    schemas = ["PhysicsRigidBodyAPI", "PhysxRigidBodyAPI", "PhysicsMassAPI"]
    lines = [
        _placed(position),
        f"float physics:mass = {link.mass[0]}",
        f"point3f physics:centerOfMass = {_numbers(link.ipos)}",
        f"float3 physics:diagonalInertia = {_numbers(link.inertia)}",
        f"quatf physics:principalAxes = {_numbers(link.iquat)}",
        "float physxRigidBody:angularDamping = 0",
    ]
    if joint == sk.PELVIS:
        schemas += ["PhysicsArticulationRootAPI", "PhysxArticulationAPI"]
        lines += [
            f"int physxArticulation:solverPositionIterationCount = {_ITERATIONS}",
            "int physxArticulation:solverVelocityIterationCount = 0",
        ]
    if joint in sk.ANKLES:
        schemas.append("PhysxContactReportAPI")
        lines.append("float physxContactReport:threshold = 0")
    for geom in map(model.geom, np.flatnonzero((model.geom_bodyid == link.id) & (model.geom_conaffinity != 0))):
        radius, half_length, _ = geom.size
        size = f"double radius = {radius}", f"double height = {2 * half_length}"
        lines.append(_collider("Capsule", f"capsule{geom.id}", "skin", _placed(geom.pos, geom.quat), *size))
    return _prim("Xform", sk.NAMES[joint], schemas, *lines)


def _joint(body: Body, name: str, joint: int) -> str:
    """A joint whose motors are dampers: see `engine`. USD's angles are degrees."""
    drive = DRIVES[joint]
    schemas = []
    lines = [
        f"rel physics:body0 = </{name}/{sk.NAMES[sk.PARENTS[joint]]}>",
        f"rel physics:body1 = </{name}/{sk.NAMES[joint]}>",
        f"point3f physics:localPos0 = {_numbers(body.offsets[joint])}",
    ]
    if DOFS[joint] == 1:
        kind, axes = "PhysicsRevoluteJoint", ["angular"]
        frame = _numbers(np.roll(quat.between(quat.X, HINGE_AXES[joint]), 1))  # it turns about its X
        low, high = np.degrees(sk.HINGE_RANGE)
        lines += [f"quatf physics:localRot0 = {frame}", f"quatf physics:localRot1 = {frame}"]
        lines += [f"float physics:lowerLimit = {low}", f"float physics:upperLimit = {high}"]
    else:
        kind, axes = "PhysicsJoint", ["rotX", "rotY", "rotZ"]
        limits = dict.fromkeys(["transX", "transY", "transZ"], -1.0)  # a range that is empty locks its axis
        if drive.cone:  # PhysX has no cone, so this is the box round it
            limits |= dict.fromkeys(axes, math.degrees(drive.cone))
        for axis, limit in limits.items():
            schemas.append(f"PhysicsLimitAPI:{axis}")
            lines += [f"float limit:{axis}:physics:low = {-limit}", f"float limit:{axis}:physics:high = {limit}"]
    damping = drive.stiffness * body.strength * (DAMPING_S + TIMESTEP)
    for axis in axes:
        schemas += [f"PhysicsDriveAPI:{axis}", f"PhysxJointAxisAPI:{axis}"]
        lines.append(f"float drive:{axis}:physics:damping = {math.radians(damping)}")
        lines.append(f"float physxJointAxis:{axis}:armature = {ARMATURE * body.strength}")
    return _prim(kind, joint_name(joint), schemas, *lines)


def _collision_groups(worlds: int) -> str:
    """Of a body's own parts, only the left lower leg and the right one collide."""
    others = [joint for joint in (sk.PELVIS, *DRIVES) if joint not in LEFT_LOWER_LEG + RIGHT_LOWER_LEG]
    groups = {
        "left": (LEFT_LOWER_LEG, ["/left"]),
        "right": (RIGHT_LOWER_LEG, ["/right"]),
        "others": (others, ["/left", "/right", "/others"]),
    }
    return "\n".join(
        _prim(
            "PhysicsCollisionGroup",
            name,
            ["CollectionAPI:colliders"],
            f"rel collection:colliders:includes = {_paths(link_path(i, j) for i in range(worlds) for j in joints)}",
            f"rel physics:filteredGroups = {_paths(ignored)}",
        )
        for name, (joints, ignored) in groups.items()
    )
