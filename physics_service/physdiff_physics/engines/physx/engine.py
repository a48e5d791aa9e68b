"""Many worlds in one PhysX scene, in single precision, on the CPU or a GPU. The controller's arrays stay on the host.

PhysX keeps worlds apart only by distance, so each has a plot of the floor. A plot shows the part of its world that is
round an anchor, and the anchor moves when the body strays from it. That also keeps coordinates small.
"""

import math
from collections.abc import Sequence

import numpy as np
from ovphysx.types import TensorType

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.report import Box
from physdiff_physics import scene
from physdiff_physics.body import (
    DAMPING_S,
    DOFS,
    DRIVEN,
    LEFT_LOWER_LEG,
    MOTORS,
    NQ,
    NV,
    QPOS_AT,
    QVEL_AT,
    RIGHT_LOWER_LEG,
    ROOT_DOFS,
    SUBSTEPS,
    TIMESTEP,
    Body,
)
from physdiff_physics.engines.model import PELVIS_LINK, model_of
from physdiff_physics.engines.physx import usd
from physdiff_physics.engines.physx.simulation import Simulation

_STRAY_M = 1.0  # of a pelvis from its anchor
_VIEW_M = 3.0  # from the anchor, past which no part of a body gets
_PLOT_M = 16.0  # so that a box in view, cut down to twice `_VIEW_M` a side, is out of view of the next plot
_LEVEL = np.array([1.0, 0.0, 1.0])
_SUNK_M = 200.0  # how far under the floor a box waits while it is out of view
_DIVERGED = 1e3  # m/s or rad/s

_BALLS, _HINGES = DRIVEN[DOFS[DRIVEN] == 3], DRIVEN[DOFS[DRIVEN] == 1]
_XYZW = np.array([1, 2, 3, 0])  # where PhysX's order of a quaternion's parts is in qpos's
_ROOT_QPOS = 3 + _XYZW
_BALL_QPOS, _BALL_MOTORS = QPOS_AT[_BALLS, None] + _XYZW, QVEL_AT[_BALLS, None] - ROOT_DOFS + np.arange(3)
_HINGE_QPOS, _HINGE_MOTORS = QPOS_AT[_HINGES], QVEL_AT[_HINGES] - ROOT_DOFS
_MOTOR_NAMES = [usd.joint_name(j) + (f":{axis}" if j in _BALLS else "") for j in DRIVEN for axis in range(DOFS[j])]

# The state of an idle world: at rest and high up, where it has no contacts to solve.
_PARKED = np.zeros(NQ + NV)
_PARKED[:3] = 0, 200, 0
_PARKED[_ROOT_QPOS] = _PARKED[_BALL_QPOS] = quat.IDENTITY


class PhysxEngine:
    """An `Engine` whose world i stays in scenes[i], counting round. It needs the boxes' sizes from the start."""

    def __init__(self, bodies: Sequence[Body], scenes: Sequence[Sequence[Box]], on_gpu: bool = False) -> None:
        count = len(bodies)
        self.qpos, self.qvel = np.tile(_PARKED[:NQ], (count, 1)), np.zeros((count, NV))
        self.targets, self.wrench = np.zeros((count, MOTORS)), np.zeros((count, 6))
        self.ground_forces = np.zeros((count, 6))
        self.warm_start = np.zeros((count, NV))  # unused: PhysX keeps its own
        self.slots = np.tile(scene.EMPTY, (count, scene.slots_for(scenes), 1))
        self.running = np.ones(count, dtype=bool)

        self._plots = _plots(count)
        self._anchors = np.full((count, 3), np.inf)
        self._simulated = np.full((count, NQ + NV), np.nan)  # the states that PhysX holds
        self._centres = np.array([model_of(body).body_ipos[PELVIS_LINK] for body in bodies])  # of the pelvises' masses
        boxes = [scene.pack(scenes[world % len(scenes)]) for world in range(count)]
        self._boxes = np.concatenate(boxes)
        self._box_worlds = np.repeat(np.arange(count), list(map(len, boxes)))

        half_sizes = self._boxes[:, scene.HALF_SIZE : scene.HALF_SIZE + 3]
        self._cut_half_sizes = np.minimum(half_sizes, (_VIEW_M, np.inf, _VIEW_M))
        places = self._plots + _PARKED[:3]
        self._simulation = simulation = Simulation(usd.stage(bodies, places, self._cut_half_sizes, on_gpu))

        roots = [usd.link_path(world, sk.PELVIS) for world in range(count)]
        self._pose = simulation.tensor(roots, TensorType.ARTICULATION_ROOT_POSE)
        self._velocity = simulation.tensor(roots, TensorType.ARTICULATION_ROOT_VELOCITY)
        self._angles = simulation.tensor(roots, TensorType.ARTICULATION_DOF_POSITION)
        self._rates = simulation.tensor(roots, TensorType.ARTICULATION_DOF_VELOCITY)
        self._target_rates = simulation.tensor(roots, TensorType.ARTICULATION_DOF_VELOCITY_TARGET)
        self._wrenches = simulation.tensor(roots, TensorType.ARTICULATION_LINK_WRENCH)
        self._dofs = [self._angles.binding.dof_names.index(name) for name in _MOTOR_NAMES]  # PhysX's, for each motor
        if len(self._boxes):
            paths = list(map(usd.box_path, range(len(self._boxes))))
            self._box_poses = simulation.tensor(paths, TensorType.RIGID_BODY_POSE)
        feet = [usd.link_path(world, ankle) for world in range(count) for ankle in sk.ANKLES]
        others = [usd.link_path(i, j) for i in range(count) for leg in (RIGHT_LOWER_LEG, LEFT_LOWER_LEG) for j in leg]
        self._foot_forces = simulation.contact_forces(feet, others)

    def step(self) -> None:
        states = np.hstack([self.qpos, self.qvel])
        live = self.running & _is_sound(states) & np.isfinite(self.targets.sum(axis=1) + self.wrench.sum(axis=1))
        states[~live] = _PARKED
        self._write(states)
        wrenches = np.where(live[:, None], self.wrench, 0)
        for _ in range(SUBSTEPS):
            self._drive(live)
            if wrenches.any():
                self._push(wrenches)
            self._simulation.step(TIMESTEP)

        self._simulated = states = self._read()
        live &= _is_sound(states)
        self.qpos[live], self.qvel[live] = states[live, :NQ], states[live, NQ:]
        self.qpos[self.running & ~live] = np.nan
        self.ground_forces[:] = self._foot_forces().reshape(-1, 6)

    def check(self) -> None:
        """Never raise: on the CPU, PhysX grows its buffers, and on a GPU `usd` sizes them for every contact at once."""

    def _write(self, states: np.ndarray) -> None:
        """Give PhysX the states that it does not hold. The other worlds keep their contacts' history."""
        strayed = quat.norm(states[:, :3] * _LEVEL - self._anchors)[:, 0] > _STRAY_M
        if strayed.any():
            self._anchors[strayed] = states[strayed, :3] * _LEVEL
            self._place_boxes(np.flatnonzero(strayed[self._box_worlds]))
        changed = np.flatnonzero(strayed | (states != self._simulated).any(axis=1))
        if not changed.size:
            return
        qpos, qvel = states[:, :NQ], states[:, NQ:]
        rotation = quat.unit(qpos[:, _ROOT_QPOS])
        spin = quat.rotate(rotation, qvel[:, 3:ROOT_DOFS])
        # PhysX's velocity is that of the centre of mass.
        velocity = qvel[:, :3] + quat.cross(spin, quat.rotate(rotation, self._centres))
        self._pose.write(np.hstack([qpos[:, :3] - self._anchors + self._plots, rotation]), changed)
        self._angles.write(self._in_physx_order(_angles_of(qpos)), changed)
        self._rates.write(self._in_physx_order(qvel[:, ROOT_DOFS:]), changed)
        self._velocity.write(np.hstack([velocity, spin]), changed)

    def _read(self) -> np.ndarray:
        states = np.empty_like(self._simulated)
        qpos, qvel = states[:, :NQ], states[:, NQ:]
        pose, velocity, angles = self._pose.read(), self._velocity.read(), self._angles.read()[:, self._dofs]
        rotation, spin = quat.unit(pose[:, 3:]), velocity[:, 3:]
        qpos[:, :3] = pose[:, :3] - self._plots + self._anchors
        qpos[:, _ROOT_QPOS] = rotation
        qpos[:, _BALL_QPOS] = quat.from_rotvec(angles[:, _BALL_MOTORS])
        qpos[:, _HINGE_QPOS] = angles[:, _HINGE_MOTORS]
        qvel[:, :3] = velocity[:, :3] - quat.cross(spin, quat.rotate(rotation, self._centres))
        qvel[:, 3:ROOT_DOFS] = quat.rotate(quat.inverse(rotation), spin)
        qvel[:, ROOT_DOFS:] = self._rates.read()[:, self._dofs]
        return states

    def _drive(self, live: np.ndarray) -> None:
        """Set the motors for one substep, h.

        An implicit PD motor gives kp (target - angle - h rate) - kd rate, at the substep's final rate. That is a
        damper of kd + h kp that aims at a rate, which means the same in any engine. A ball joint's spring does not.
        """
        deflections = self.targets - self._angles.read()[:, self._dofs]
        rates = np.where(live[:, None], deflections / (DAMPING_S + TIMESTEP), 0)
        self._target_rates.write(self._in_physx_order(rates))

    def _push(self, wrenches: np.ndarray) -> None:
        """Apply each wrench at its pelvis's centre of mass, for one substep."""
        pose = self._pose.read()
        on_links = np.zeros(self._wrenches.binding.shape)
        on_links[:, 0] = np.hstack([wrenches, pose[:, :3] + quat.rotate(pose[:, 3:], self._centres)])
        self._wrenches.write(on_links)

    def _place_boxes(self, rows: np.ndarray) -> None:
        """Show the part of each of these boxes that is nearest to its world's anchor, if that is in view."""
        if not rows.size:
            return
        boxes, worlds = self._boxes, self._box_worlds
        rotations = boxes[:, scene.ROTATION + _XYZW]
        half_sizes = boxes[:, scene.HALF_SIZE : scene.HALF_SIZE + 3]
        centres = boxes[:, scene.CENTRE : scene.CENTRE + 3] - self._anchors[worlds]
        anchors = quat.rotate(quat.inverse(rotations), -centres * _LEVEL)  # along each box's own axes
        slack = half_sizes - self._cut_half_sizes
        centres += quat.rotate(rotations, np.clip(anchors, -slack, slack))
        out_of_view = quat.norm(np.maximum(np.abs(anchors) - half_sizes, 0))[:, 0] > _VIEW_M
        centres[out_of_view] = 0, -_SUNK_M, 0
        self._box_poses.write(np.hstack([centres + self._plots[worlds], rotations]), rows)

    def _in_physx_order(self, by_motor: np.ndarray) -> np.ndarray:
        by_dof = np.empty_like(by_motor)
        by_dof[:, self._dofs] = by_motor
        return by_dof


def _plots(count: int) -> np.ndarray:
    """Return the centres of a square of plots round the origin: (count, 3)."""
    side = math.ceil(math.sqrt(count))
    rows, columns = np.divmod(np.arange(count), side)
    return _PLOT_M * _LEVEL * (np.column_stack([rows, rows, columns]) - side // 2)


def _is_sound(states: np.ndarray) -> np.ndarray:
    return np.isfinite(states).all(axis=1) & (np.abs(states[:, NQ:]).max(axis=1) < _DIVERGED)


def _angles_of(qpos: np.ndarray) -> np.ndarray:
    """Return each motor's angle. A ball joint's three are its rotation vector."""
    angles = np.empty((len(qpos), MOTORS))
    angles[:, _BALL_MOTORS] = quat.to_rotvec(qpos[:, _BALL_QPOS])
    angles[:, _HINGE_MOTORS] = qpos[:, _HINGE_QPOS]
    return angles
