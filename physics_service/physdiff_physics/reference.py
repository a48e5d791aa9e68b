"""From a motion to the states that the controller follows, and from simulated states back to a motion."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from physdiff.motion import ik
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.floor import floor_under, implied_floor
from physdiff.motion.report import Box
from physdiff.serving import blocks
from physdiff_physics import scene
from physdiff_physics.body import CONTROL_HZ, DOFS, HINGE_AXES, NQ, NV, QPOS_AT, QVEL_AT, ROOT_TURN_AT, Body
from physdiff_physics.compute.cpu import CpuCompute
from physdiff_physics.compute.vectors import subroutine
from physdiff_physics.controller import kinematics as kin
from physdiff_physics.controller.worlds import POSE_COLUMNS

_HINGES = np.flatnonzero(DOFS == 1)
_ABOVE_HINGES = sk.PARENTS[_HINGES]
_BELOW_HINGES = np.array([list(sk.PARENTS).index(joint) for joint in _HINGES])
_OFF_AXIS_RADIANS = 0.02  # knees and elbows that stray less than this are hinges already, and need no refitting
_UNSIMULATED = [joint for joint in range(sk.JOINTS) if DOFS[joint] == 0 and joint != sk.PELVIS]

# The columns of a state. The pelvis turns like a ball joint, and a motion's quaternions have w last.
ROOT_POSITION, ROOT_VELOCITY = slice(0, 3), slice(NQ, NQ + 3)
HINGE_ANGLES, HINGE_SPEEDS = QPOS_AT[_HINGES], NQ + QVEL_AT[_HINGES]
_BALLS = np.array([sk.PELVIS, *np.flatnonzero(DOFS == 3)])
BALL_ROTATIONS = np.array([ROOT_TURN_AT, *QPOS_AT[DOFS == 3]])[:, None] + (1, 2, 3, 0)
BALL_SPINS = NQ + np.array([ROOT_TURN_AT, *QVEL_AT[DOFS == 3]])[:, None] + (0, 1, 2)


@dataclass(frozen=True)
class Reference:
    """A motion as the controller follows it: at the control rate, on the floor."""

    motion: Motion
    forearm_twists: np.ndarray  # (frames, 2, 4) what the elbows' hinges leave out, and no joint's position shows
    states: np.ndarray  # (frames, NQ + NV)
    clearance: np.ndarray  # (frames,) of the lowest point, a few millimetres either way in contact
    lowered: np.ndarray  # (frames,) how far each frame was moved down to stand on the floor
    tolerances: np.ndarray  # (frames,) of the joints' mean error; infinite where nothing is held
    scene: tuple[Box, ...] = ()  # in the coordinates of `states`
    within_m: float = math.inf  # the tolerance of each single joint


class Hold(NamedTuple):
    """A stretch to follow more closely than usual."""

    start_s: float
    end_s: float
    tolerance_m: float


def prepare(
    motion: Motion, body: Body | None = None, holds: Sequence[Hold] = (), within_m: float = math.inf
) -> Reference:
    """Return the motion as a reference. Pass its body, if there is one, to save building it again."""
    # The last control frame is at or after the motion's last, so that nothing has to be extrapolated later.
    steps = math.ceil((motion.frames - 1) / motion.fps * CONTROL_HZ - 1e-6)
    resampled = blocks.resample(motion, CONTROL_HZ, max(2, steps + 1))
    hinged, angles = _with_hinges(resampled)
    states = _states(hinged, angles)

    if motion.scene:
        floor = implied_floor(replace(hinged, scene=motion.scene))
    else:  # the same, and quicker
        floor = floor_under(*heights(states, body or Body(motion.offsets)), CONTROL_HZ)
    grounded = hinged.moved(np.outer(floor.lowering, (0, -1, 0)))
    states[:, ROOT_POSITION] = grounded.root
    states[:, ROOT_VELOCITY] = _velocities(np.diff(grounded.root, axis=0))
    return Reference(
        motion=grounded,
        forearm_twists=_forearm_twists(hinged, resampled),
        states=states.astype(np.float32),
        clearance=floor.clearance + floor.height - floor.lowering,
        lowered=floor.lowering,
        tolerances=_tolerances(holds, grounded.frames),
        scene=motion.scene,
        within_m=within_m,
    )


def to_motion(states: np.ndarray, followed: Reference, original: Motion) -> Motion:
    """Return simulated states as a motion at the rate and length of `original`, which gives what is not simulated."""
    rotations = followed.motion.rotations.copy()
    rotations[:, _BALLS] = states[:, BALL_ROTATIONS]
    rotations[:, _HINGES] = quat.about(HINGE_AXES[_HINGES], states[:, HINGE_ANGLES])
    rotations[:, sk.ELBOWS] = quat.multiply(rotations[:, sk.ELBOWS], followed.forearm_twists)
    root = states[:, ROOT_POSITION]
    if original.fps != CONTROL_HZ:
        simulated = Motion(root, rotations, CONTROL_HZ, original.offsets)
        simulated = blocks.resample(simulated, original.fps, original.frames)
        root, rotations = simulated.root, simulated.rotations.copy()
        del simulated  # at a high rate, each copy of a long motion counts
    rotations[:, _UNSIMULATED] = original.rotations[:, _UNSIMULATED]
    blocks.make_continuous(rotations)
    return Motion(root, rotations, original.fps, original.offsets, hands=original.hands, scene=followed.scene)


def heights(states: np.ndarray, body: Body, boxes: Sequence[Box] = ()) -> tuple[np.ndarray, np.ndarray]:
    """Return the clearance of the body and the height of its centre of mass, in each state.

    It uses the controller's kinematics, which are ten times as fast as those of `physdiff.motion.surface`.
    """
    lowest, centre = np.empty((2, len(states)))
    every = np.ones(len(states), dtype=bool)
    pose = np.empty((sk.JOINTS, POSE_COLUMNS))  # one thread goes through the states, so they can share it
    shapes = body.offsets, body.capsules, scene.pack(boxes)
    CpuCompute(threads=1).kernel(_measure, every, states, *shapes, pose, lowest, centre)()
    return lowest, centre


@subroutine
def _measure(
    states: np.ndarray,
    i: int,
    offsets: np.ndarray,
    capsules: np.ndarray,
    boxes: np.ndarray,
    pose: np.ndarray,
    lowest: np.ndarray,
    centre: np.ndarray,
) -> None:
    kin.compute_pose(pose, states[i], states[i, NQ:], offsets)
    position, _ = kin.centre_of_mass(pose, capsules)
    lowest[i] = kin.clearance(pose, capsules, boxes)
    centre[i] = position[1]


def _with_hinges(motion: Motion) -> tuple[Motion, np.ndarray]:
    """Return the motion with knees and elbows made pure hinges, wrists and ankles staying put; and their angles."""
    axes = HINGE_AXES[_HINGES]
    turns = quat.to_rotvec(motion.rotations[:, _HINGES])
    angles = np.clip(quat.dot(turns, axes)[..., 0], *sk.HINGE_RANGE)
    if np.abs(turns - angles[..., None] * axes).max() < _OFF_AXIS_RADIANS:
        return motion, angles
    world, joints = motion.world_rotations.copy(), motion.joints
    rest = motion.offsets[_HINGES], motion.offsets[_BELOW_HINGES]
    bones = joints[:, _HINGES] - joints[:, _ABOVE_HINGES], joints[:, _BELOW_HINGES] - joints[:, _HINGES]
    world[:, _ABOVE_HINGES], angles = ik.fit_hinge(world[:, _ABOVE_HINGES], rest, bones, axes)
    world[:, _HINGES] = quat.multiply(world[:, _ABOVE_HINGES], quat.about(axes, angles))
    return Motion(motion.root, sk.local_from_world(world), motion.fps, motion.offsets), angles


def _states(motion: Motion, hinge_angles: np.ndarray) -> np.ndarray:
    """Return the state of each frame, less the pelvis's velocity, which changes when it is put on the floor."""
    balls = motion.rotations[:, _BALLS]
    states = np.zeros((motion.frames, NQ + NV))
    states[:, ROOT_POSITION] = motion.root
    states[:, BALL_ROTATIONS] = balls
    states[:, BALL_SPINS] = _velocities(quat.to_rotvec(quat.relative(balls[:-1], balls[1:])))
    states[:, HINGE_ANGLES] = hinge_angles
    states[:, HINGE_SPEEDS] = _velocities(np.diff(hinge_angles, axis=0))
    return states


def _velocities(changes: np.ndarray) -> np.ndarray:
    """Return the velocities at frames, from the changes between them."""
    centred = (changes[1:] + changes[:-1]) / 2
    return np.concatenate([changes[:1], centred, changes[-1:]]) * CONTROL_HZ


def _forearm_twists(hinged: Motion, original: Motion) -> np.ndarray:
    """Return the turns about the forearms' own lengths that take those of `hinged` back to those of `original`."""
    if hinged is original:
        turns = np.tile(quat.IDENTITY, (hinged.frames, 2, 1))
    else:
        turns = quat.relative(hinged.world_rotations[:, sk.ELBOWS], original.world_rotations[:, sk.ELBOWS])
    forearms = quat.unit(hinged.offsets[sk.WRISTS])
    along = quat.dot(turns[..., :3], forearms) * forearms
    return quat.unit(np.concatenate([along, turns[..., 3:]], axis=-1))


def _tolerances(holds: Sequence[Hold], frames: int) -> np.ndarray:
    """Return each frame's tolerance: the tightest of the holds that cover it."""
    tolerances = np.full(frames, np.inf)
    for hold in holds:
        held = slice(round(hold.start_s * CONTROL_HZ), round(hold.end_s * CONTROL_HZ) + 1)
        tolerances[held] = np.minimum(tolerances[held], hold.tolerance_m)
    return tolerances
