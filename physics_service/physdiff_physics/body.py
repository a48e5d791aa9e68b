"""The simulated body, described for any engine: 12 ball joints and 4 hinges under a free pelvis, with Y up.

A state is a row of positions (qpos) followed by velocities (qvel). Each starts with the pelvis and goes on through
`DRIVEN`. Quaternions in it are (w, x, y, z), and a joint's angular velocity is in its own frame.
"""

from dataclasses import dataclass

import numpy as np

from physdiff.motion import skeleton as sk
from physdiff.motion import surface

CONTROL_HZ = 30.0
SUBSTEPS = 2  # of the engine, in each control step
TIMESTEP = 1 / (CONTROL_HZ * SUBSTEPS)

DAMPING_S = 0.04  # kd / kp, for every joint
ARMATURE = 0.02  # kg·m² added at each joint of the default body, which steadies light limbs at this timestep


@dataclass(frozen=True)
class Drive:
    """A joint of the default body. Stiffness and torque grow with a body's `strength`."""

    stiffness: float  # N·m/rad
    max_torque: float  # N·m about each axis
    action_scale: float  # radians of PD target per unit of action
    cone: float = 0.0  # a ball joint's limit, in radians from the rest pose; 0 for none


_DRIVES_BY_KIND = {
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

# The simulated joints, depth first. Head, wrists and toes are not simulated.
DRIVEN = np.array([1, 4, 7, 2, 5, 8, 3, 6, 9, 12, 13, 16, 18, 14, 17, 19])
DRIVES = {int(joint): _DRIVES_BY_KIND[sk.NAMES[joint].split("_")[-1]] for joint in DRIVEN}
# The only parts that collide with each other: the left shin and foot, with the right ones.
LEFT_LOWER_LEG, RIGHT_LOWER_LEG = zip(sk.KNEES, sk.ANKLES, strict=True)

# These have a row for each joint of the skeleton.
HINGE_AXES = np.zeros((sk.JOINTS, 3))
HINGE_AXES[sk.KNEES] = sk.KNEE_AXES
HINGE_AXES[sk.ELBOWS] = sk.ELBOW_AXES
DOFS = np.zeros(sk.JOINTS, dtype=np.int64)
DOFS[DRIVEN] = 3
DOFS[sk.KNEES + sk.ELBOWS] = 1

ROOT_TURN_AT = 3  # in qpos and in qvel, the pelvis's rotation follows its translation
ROOT_QPOS, ROOT_DOFS = 7, 6


def _lay_out(start: int, widths: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the first column of each joint, and the columns in all, given the widths of the driven joints."""
    ends = start + np.cumsum(widths)
    columns = np.zeros(sk.JOINTS, dtype=np.int64)
    columns[DRIVEN] = ends - widths
    return columns, int(ends[-1])


QPOS_AT, NQ = _lay_out(ROOT_QPOS, np.where(DOFS[DRIVEN] == 3, 4, 1))
QVEL_AT, NV = _lay_out(ROOT_DOFS, DOFS[DRIVEN])

# These have a row for each motor. A joint has one motor for each degree of freedom.
MOTORS = NV - ROOT_DOFS
ACTION_SCALE = np.repeat([drive.action_scale for drive in DRIVES.values()], DOFS[DRIVEN])
# The angle from its target at which a motor gives its greatest torque.
MAX_DEFLECTION = np.repeat([drive.max_torque / drive.stiffness for drive in DRIVES.values()], DOFS[DRIVEN])

_DEFAULT_SURFACE = surface.build(sk.OFFSETS)
CAPSULE_JOINTS = _DEFAULT_SURFACE.joints
# The columns of `Body.capsules`. The ends are those of the part that can touch the world.
START, END, CENTRE_OF_MASS, RADIUS, MASS_SHARE = 0, 3, 6, 9, 10

_BONE_GROUPS = (
    sk.KNEES,
    sk.ANKLES,
    sk.FEET,
    sk.HIPS,
    [*sk.SPINE, sk.NECK],
    sk.COLLARS + sk.SHOULDERS,
    sk.ELBOWS + sk.WRISTS,
)
ATTRIBUTES = 1 + len(_BONE_GROUPS)
_MAX_ATTRIBUTE = 0.25  # so that an unusual body does not give the policy inputs far from those it was trained on


class Body:
    """The sizes, masses and strength of the body that has these bone offsets."""

    def __init__(self, offsets: np.ndarray) -> None:
        self.offsets = offsets
        self.surface = surface.build(offsets)
        ends, masses = self.surface.ends, self.surface.masses
        bearing = surface.bearing_ends(self.surface, ends).reshape(-1, 6)
        self.capsules = np.column_stack([bearing, ends.mean(axis=1), self.surface.radii, masses / masses.sum()])
        self.mass = float(masses.sum())
        size = sk.size(offsets)
        self.strength = size * self.mass / _DEFAULT_SURFACE.masses.sum()  # torques scale as weight times lever
        # The paper's attribute vector: size, then each group of bones against the default body at that size.
        ratios = [sk.length(offsets, group) / sk.length(sk.OFFSETS, group) / size for group in _BONE_GROUPS]
        self.attributes = np.clip(np.array([size, *ratios]) - 1, -_MAX_ATTRIBUTE, _MAX_ATTRIBUTE)
