"""The simulated body: 12 ball joints and 4 hinges under a free pelvis. The simulator's Y is up, like ours."""

from dataclasses import dataclass
from functools import cached_property

import mujoco
import numpy as np

from physdiff.motion import skeleton as sk
from physdiff.motion import surface

CONTROL_HZ = 30.0
SUBSTEPS = 2
TIMESTEP = 1 / (CONTROL_HZ * SUBSTEPS)
DAMPING_S = 0.04  # kd / kp, for every joint
_NET_FORCE = 3  # how a contact sensor sums its contacts


@dataclass(frozen=True)
class Drive:
    """A joint of the default body. Stiffness and torque grow with a body's mass times its size."""

    stiffness: float  # N·m/rad
    max_torque: float  # N·m about each axis
    action_scale: float  # radians of PD target per unit of action
    cone: float = 0.0  # a ball joint's limit, in radians from the rest pose; 0 for none


DRIVES = {
    "hip": Drive(800, 300, 0.3, cone=2.6),
    "knee": Drive(700, 330, 0.35),
    "ankle": Drive(450, 220, 0.4, cone=1.3),
    "spine1": Drive(900, 300, 0.15, cone=0.9),
    "spine2": Drive(900, 250, 0.12, cone=0.8),
    "spine3": Drive(900, 250, 0.1, cone=0.8),
    "neck": Drive(150, 50, 0.08, cone=1.3),
    "collar": Drive(500, 150, 0.08, cone=0.9),
    "shoulder": Drive(300, 120, 0.15),
    "elbow": Drive(180, 90, 0.12),
}

# The simulated joints, depth first as MuJoCo orders them. Head, wrists and toes are not simulated.
DRIVEN = np.array([1, 4, 7, 2, 5, 8, 3, 6, 9, 12, 13, 16, 18, 14, 17, 19])
HINGE_AXES = np.zeros((sk.JOINTS, 3))
HINGE_AXES[sk.KNEES], HINGE_AXES[sk.ELBOWS] = sk.KNEE_AXES, sk.ELBOW_AXES

# Per skeleton joint: its degrees of freedom, and where it starts in qpos and qvel.
DOFS = np.zeros(sk.JOINTS, dtype=np.int64)
DOFS[DRIVEN] = np.where(HINGE_AXES[DRIVEN].any(axis=1), 1, 3)
QPOS_AT, QVEL_AT = np.zeros_like(DOFS), np.zeros_like(DOFS)
NQ, NV = 7, 6
for _joint in DRIVEN:
    QPOS_AT[_joint], QVEL_AT[_joint] = NQ, NV
    NQ, NV = NQ + (4 if DOFS[_joint] == 3 else 1), NV + int(DOFS[_joint])
MOTORS = NV - 6

_DRIVE_OF = {int(joint): DRIVES[sk.NAMES[joint].rpartition("_")[2]] for joint in DRIVEN}
# Per motor.
MAX_ERROR = np.repeat([drive.max_torque / drive.stiffness for drive in _DRIVE_OF.values()], DOFS[DRIVEN])
ACTION_SCALE = np.repeat([drive.action_scale for drive in _DRIVE_OF.values()], DOFS[DRIVEN])

_DEFAULT_SURFACE = surface.build(sk.OFFSETS)
CAPSULE_JOINTS = _DEFAULT_SURFACE.joints
_PROPORTIONS = (
    sk.KNEES,
    sk.ANKLES,
    sk.FEET,
    sk.HIPS,
    [*sk.SPINE, sk.NECK],
    sk.COLLARS + sk.SHOULDERS,
    sk.ELBOWS + sk.WRISTS,
)
ATTRIBUTES = 1 + len(_PROPORTIONS)


class Character:
    """The body for one set of bone offsets."""

    def __init__(self, offsets: np.ndarray) -> None:
        self.offsets = offsets
        self.surface = surface.build(offsets)
        ends, masses = self.surface.ends.reshape(-1, 6), self.surface.masses
        self.capsules = np.column_stack([ends, self.surface.radii, masses / masses.sum()])  # as in `Worlds`
        self.size = sk.size(offsets)
        self.mass = float(masses.sum())
        self.strength = self.size * self.mass / _DEFAULT_SURFACE.masses.sum()
        # The paper's attribute vector: size, then each group of bones against the default body at that size.
        ratios = [sk.length(offsets, group) / sk.length(sk.OFFSETS, group) / self.size for group in _PROPORTIONS]
        self.attributes = np.clip(np.array([self.size, *ratios]) - 1, -0.25, 0.25)

    @cached_property
    def model(self) -> mujoco.MjModel:
        spec = mujoco.MjSpec()
        spec.compiler.degree = False
        spec.memory = 1 << 20
        option = spec.option
        option.timestep, option.gravity = TIMESTEP, (0, -surface.GRAVITY, 0)
        option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
        option.iterations, option.ls_iterations, option.tolerance = 40, 20, 1e-4
        # Without speculative contacts a foot that lands at 3 m/s is 5 cm into the floor before it is seen.
        option.enableflags |= mujoco.mjtEnableBit.mjENBL_SPECULATIVE
        option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
        option.cone, option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10  # or planted feet creep
        # Contact is a pad that starts 3 mm out and hardens over 10 mm. A hard one throws a loaded foot just
        # clear of the floor, where nothing holds it for a step, and the foot chatters.
        contact = spec.default.geom
        contact.solref, contact.solimp = (TIMESTEP, 1), (0.15, 0.95, 0.01, 0.5, 1)

        floor = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), contype=1, conaffinity=0)
        floor.name, floor.margin = "floor", 0.003
        floor.quat = (1, -1, 0, 0)  # a plane's normal is its Z
        bodies = {sk.PELVIS: spec.worldbody.add_body(name="pelvis")}
        bodies[sk.PELVIS].add_freejoint()
        for joint, drive in _DRIVE_OF.items():
            bodies[joint] = bodies[sk.PARENTS[joint]].add_body(name=sk.NAMES[joint], pos=self.offsets[joint])
            self._add_joint(spec, bodies[joint], joint, drive)

        # Everything meets the floor (bit 1). The left shin and foot meet the right ones (bit 2), without
        # friction: the floor's three contact dimensions win only where it is one of the pair.
        left, right = (sk.KNEES[0], sk.ANKLES[0]), (sk.KNEES[1], sk.ANKLES[1])
        body = self.surface
        for joint, ends, radius, mass in zip(body.joints, body.ends, body.radii, body.masses, strict=True):
            bodies[joint].add_geom(
                type=mujoco.mjtGeom.mjGEOM_CAPSULE,
                fromto=ends.ravel(),
                size=(radius, 0, 0),
                mass=mass,
                condim=1,
                contype=2 if joint in left else 0,
                conaffinity=3 if joint in right else 1,
            )
        for ankle in sk.ANKLES:  # the net force from the floor, in the world's frame
            spec.add_sensor(
                type=mujoco.mjtSensor.mjSENS_CONTACT,
                objtype=mujoco.mjtObj.mjOBJ_GEOM,
                objname=floor.name,
                reftype=mujoco.mjtObj.mjOBJ_BODY,
                refname=sk.NAMES[ankle],
                intprm=(1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE), _NET_FORCE, 1),
            )
        return spec.compile()

    def _add_joint(self, spec: mujoco.MjSpec, body: mujoco.MjsBody, joint: int, drive: Drive) -> None:
        shared = {"name": body.name, "armature": 0.02 * self.strength, "solref_limit": (2 * TIMESTEP, 1)}
        if DOFS[joint] == 1:
            body.add_joint(axis=HINGE_AXES[joint], range=sk.HINGE_RANGE, **shared)
        else:
            body.add_joint(type=mujoco.mjtJoint.mjJNT_BALL, range=(0, drive.cone), **shared)
        stiffness = drive.stiffness * self.strength
        for gear in np.eye(6)[: DOFS[joint]]:
            motor = spec.add_actuator(target=body.name, trntype=mujoco.mjtTrn.mjTRN_JOINT, gear=gear)
            motor.set_to_position(kp=stiffness, kv=stiffness * DAMPING_S)
