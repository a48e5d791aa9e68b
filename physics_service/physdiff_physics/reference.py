"""Between motions and the simulator's coordinates. A state is one row of qpos followed by qvel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from physdiff.motion import ik
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.floor import floor_under
from physdiff_physics import heights
from physdiff_physics.character import CONTROL_HZ, DOFS, HINGE_AXES, NQ, NV, QPOS_AT, QVEL_AT, Character

_PAD_M = 0.002  # a sole this close to the floor bears weight
_HINGES = np.flatnonzero(DOFS == 1)
_ABOVE, _BELOW = sk.PARENTS[_HINGES], np.array([list(sk.PARENTS).index(joint) for joint in _HINGES])
# The pelvis turns like a ball joint whose columns start at 3. MuJoCo's quaternions are (w, x, y, z).
_BALLS = np.array([sk.PELVIS, *np.flatnonzero(DOFS == 3)])
_BALL_QPOS = np.maximum(QPOS_AT[_BALLS], 3)[:, None] + (1, 2, 3, 0)
_BALL_QVEL = NQ + np.maximum(QVEL_AT[_BALLS], 3)[:, None] + (0, 1, 2)


def _with_hinges(motion: Motion) -> tuple[Motion, np.ndarray]:
    """The motion with knees and elbows made pure hinges, wrists and ankles staying put; and their angles."""
    axes = HINGE_AXES[_HINGES]
    turns = quat.to_rotvec(motion.rotations[:, _HINGES])
    angles = np.clip(quat.dot(turns, axes)[..., 0], *sk.HINGE_RANGE)
    if np.abs(turns - angles[..., None] * axes).max() < 0.02:
        return motion, angles
    world, joints = motion.world_rotations.copy(), motion.joints
    rest = motion.offsets[_HINGES], motion.offsets[_BELOW]
    bones = joints[:, _HINGES] - joints[:, _ABOVE], joints[:, _BELOW] - joints[:, _HINGES]
    world[:, _ABOVE], angles = ik.fit_hinge(world[:, _ABOVE], rest, bones, axes)
    world[:, _HINGES] = quat.multiply(world[:, _ABOVE], quat.about(axes, angles))
    return Motion(motion.root, sk.local_from_world(world), motion.fps, motion.offsets), angles


def _rate(steps: np.ndarray) -> np.ndarray:
    """Velocities at frames, from the changes between them."""
    return np.concatenate([steps[:1], (steps[1:] + steps[:-1]) / 2, steps[-1:]]) * CONTROL_HZ


@dataclass(frozen=True)
class Reference:
    """A motion as the controller follows it: at the control rate, on the floor."""

    motion: Motion
    forearm_twists: np.ndarray  # (frames, 2, 4) what the elbows' hinges leave out, and no joint's place shows
    states: np.ndarray  # (frames, NQ + NV)
    clearance: np.ndarray  # (frames,) the height of the lowest point, a few millimetres either way in contact
    lowered: np.ndarray  # (frames,) how far each frame was moved down to stand on the floor
    tolerances: np.ndarray  # (frames,) of the joints' mean error; infinite where nothing is held


class Hold(NamedTuple):
    """A stretch to follow more closely than usual."""

    start_s: float
    end_s: float
    tolerance_m: float


def prepare(motion: Motion, character: Character | None = None, holds: Sequence[Hold] = ()) -> Reference:
    """Pass the motion's character, if there is one, to save building it again."""
    # The last control frame is at or after the motion's last, so that nothing has to be extrapolated later.
    frames = max(2, math.ceil((motion.frames - 1) / motion.fps * CONTROL_HZ - 1e-6) + 1)
    motion, angles = _with_hinges(source := motion.resample(CONTROL_HZ, frames))
    forearms = np.tile(quat.IDENTITY, (frames, 2, 1))
    if motion is not source:
        forearms = quat.relative(motion.world_rotations[:, sk.ELBOWS], source.world_rotations[:, sk.ELBOWS])

    balls = motion.rotations[:, _BALLS]
    states = np.zeros((frames, NQ + NV))
    states[:, :3], states[:, _BALL_QPOS] = motion.root, balls
    states[:, _BALL_QVEL] = _rate(quat.to_rotvec(quat.relative(balls[:-1], balls[1:])))
    states[:, QPOS_AT[_HINGES]], states[:, NQ + QVEL_AT[_HINGES]] = angles, _rate(np.diff(angles, axis=0))
    lowest, centre = heights.measure(states, character or Character(motion.offsets))
    floor = floor_under(lowest, centre, CONTROL_HZ)
    lowered = floor.lowering
    motion = motion.moved(np.outer(lowered, (0, -1, 0)))
    states[:, :3], states[:, NQ : NQ + 3] = motion.root, _rate(np.diff(motion.root, axis=0))
    bones = quat.unit(motion.offsets[sk.WRISTS])
    twists = quat.unit(np.concatenate([quat.dot(forearms[..., :3], bones) * bones, forearms[..., 3:]], axis=-1))
    tolerances = np.full(frames, np.inf)
    for hold in holds:
        held = tolerances[round(hold.start_s * CONTROL_HZ) : round(hold.end_s * CONTROL_HZ) + 1]
        np.minimum(held, hold.tolerance_m, out=held)
    clearance = floor.clearance + floor.height - lowered
    return Reference(motion, twists, states.astype(np.float32), clearance, lowered, tolerances)


def starting_heights(states: np.ndarray, clearance: np.ndarray) -> np.ndarray:
    """The pelvis's, to start a simulation in these states. Those within 15 mm of the floor, or under, stand on it."""
    return states[:, 1] - np.where(clearance < 0.015, clearance - np.clip(clearance, 0, _PAD_M), 0)


def to_motion(states: np.ndarray, followed: Reference, original: Motion) -> Motion:
    """Simulated states at the rate and length of `original`, which supplies the joints that are not simulated."""
    rotations = followed.motion.rotations.copy()
    rotations[:, _BALLS] = states[:, _BALL_QPOS]
    rotations[:, _HINGES] = quat.about(HINGE_AXES[_HINGES], states[:, QPOS_AT[_HINGES]])
    rotations[:, sk.ELBOWS] = quat.multiply(rotations[:, sk.ELBOWS], followed.forearm_twists)
    simulated = Motion(states[:, :3], rotations, CONTROL_HZ, original.offsets).resample(original.fps, original.frames)
    rotations = np.where(DOFS[:, None] > 0, simulated.rotations, original.rotations)
    rotations[:, sk.PELVIS] = simulated.rotations[:, sk.PELVIS]
    return Motion(simulated.root, quat.continuous(rotations), original.fps, original.offsets, hands=original.hands)
