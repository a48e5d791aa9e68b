"""A BVH file as a character: its hierarchy is kept, and its frames are replaced."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.formats.bvh import landmarks, names, syntax
from physdiff.formats.bvh.rig import Rig
from physdiff.formats.bvh.tree import Bvh, euler_curves
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.rigs import binding

_BYTES_PER_VALUE = 10
_MEASURED_FRAMES = 2000  # at most, evenly spaced


class BvhPuppet:
    def __init__(self, data: bytes, given_names: Mapping[str, str]) -> None:
        bvh = syntax.parse(data, min_frames=0)
        bvh = replace(bvh, values=bvh.values[:: 1 + len(bvh.values) // _MEASURED_FRAMES])
        self.frame_bytes = bvh.values.shape[1] * _BYTES_PER_VALUE
        named = names.find(bvh, given_names)
        self._rest = _zero_pose(bvh)
        clip = bvh if len(bvh.values) else self._rest
        marks = landmarks.locate(clip, named, clip.world(named.values())[0])
        self.unit = landmarks.metres_per_unit(marks.joints)
        rest_joints = landmarks.locate(self._rest, named, self._rest.world(named.values())[0]).joints[0]
        self._to_ours = landmarks.upright(marks.joints * self.unit, rest_joints[sk.HEAD] - rest_joints[sk.PELVIS])

        if (turn := binding.facing(pose := _pose(self._rest), named)) is None and len(bvh.values):
            self._rest = _neutral_pose(bvh, given_names, self._rest, marks.nodes[sk.PELVIS])
            turn = binding.facing(pose := _pose(self._rest), named)
        if turn is None:
            raise InvalidInputError("does not stand in its rest pose or its frames; export it in a T-pose or an A-pose")
        pose = binding.Pose(quat.rotate(turn, pose.positions * self.unit), quat.multiply(turn, pose.rotations))
        # Even a rest pose that is no pose tends to have its pelvis at standing height, along one axis or another.
        drop = pose.positions[marks.nodes[sk.PELVIS], 1] - pose.positions[[named[foot] for foot in sk.FEET], 1].min()
        in_clip = quat.rotate(self._to_ours, marks.joints[:, sk.FEET] * self.unit)[..., 1].min(axis=1)
        heights = abs(rest_joints[sk.PELVIS]).max() * self.unit - drop, np.percentile(in_clip, 10)
        tips = [
            next((pose.positions[n] for n, node in enumerate(bvh.nodes) if node.parent == named[foot]), None)
            for foot in sk.FEET
        ]
        self.binding = binding.bind(self._rest, named, pose, heights, tips=tips)

        for index, joint in self.binding.drivers.items():
            node = bvh.nodes[index]
            follows = self.binding.drivers.get(node.parent) == joint or joint in sk.LEAVES
            if len(node.columns("rotation")) < 3 and not follows:
                raise InvalidInputError(f"the rig's {node.name!r} needs three rotation channels to hold a motion")
        movers = [index for index in bvh.lineage(self.binding.pelvis) if len(bvh.nodes[index].columns("position")) == 3]
        if not movers:
            raise InvalidInputError("the rig's root needs three position channels to hold a motion")
        self._mover = bvh.nodes[movers[-1]]

    def fits(self, motion: Motion) -> bool:
        return self.binding.fits(motion)

    def pose(self, motion: Motion) -> Bvh:
        if motion.frames * self.frame_bytes > limits.MAX_FILE_BYTES:
            raise InvalidInputError(f"on this rig the motion would take more than {limits.MAX_FILE_BYTES >> 20} MiB")
        values, to_file = np.repeat(self._rest.values, motion.frames, axis=0), quat.inverse(self._to_ours)
        places, world = self._rest.world([self.binding.pelvis])
        shift = quat.rotate(to_file, motion.root) / self.unit - places[self.binding.pelvis]
        columns = self._mover.columns("position")
        values[:, [columns[axis] for axis in "XYZ"]] += quat.rotate(quat.inverse(world[self._mover.parent]), shift)
        for index, rotations in self.binding.world_rotations(motion).items():
            node, world[index] = self._rest.nodes[index], quat.multiply(to_file, rotations)
            if len(columns := node.columns("rotation")) == 3:
                local = quat.relative(world[node.parent], world[index])
                values[:, list(columns.values())] = euler_curves(local, "".join(columns))
        return Bvh(self._rest.nodes, values, 1 / motion.fps)


def _pose(bvh: Bvh) -> binding.Pose:
    """That of a file with one frame."""
    positions, rotations = bvh.world(nodes := range(len(bvh.nodes)))
    return binding.Pose(*(np.vstack([each[node] for node in nodes]) for each in (positions, rotations)))


def _zero_pose(bvh: Bvh) -> Bvh:
    """One frame with no rotation. A position channel holds its offset or, if that is zero and it is steady, its own."""
    values = np.zeros((1, bvh.values.shape[1]))
    for node in bvh.nodes:
        for axis, column in node.columns("position").items():
            curve = bvh.values[:, column]
            own = len(curve) and not node.offset.any() and np.ptp(curve) <= 0.01 * abs(curve[0])
            values[0, column] = curve[0] if own else node.offset["XYZ".index(axis)]
    return replace(bvh, values=values)


def _neutral_pose(bvh: Bvh, given_names: Mapping[str, str], zero: Bvh, pelvis: int) -> Bvh:
    """For a rig whose rest pose is no pose at all: one frame, in which our joints would have no rotation."""
    neutral = Rig(replace(bvh, values=np.repeat(bvh.values, 1 + (len(bvh.values) == 1), axis=0)), given_names).neutral()
    values, world = zero.values.copy(), {-1: quat.IDENTITY}
    for index, node in enumerate(bvh.nodes):
        local, columns = quat.IDENTITY, node.columns("rotation")
        if index in neutral and len(columns) == 3:
            local = quat.relative(world[node.parent], neutral[index])
            values[:, list(columns.values())] = euler_curves(local[None], "".join(columns))
        elif index not in bvh.lineage(pelvis):  # fingers and the like stay as they start
            local = replace(bvh, values=bvh.values[:1]).rotation(index)[0]
            values[:, list(columns.values())] = bvh.values[0, list(columns.values())]
        world[index] = quat.multiply(world[node.parent], local)
    return replace(bvh, values=values)
