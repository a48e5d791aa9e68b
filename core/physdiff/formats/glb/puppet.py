"""A GLB file as a character: all of it is kept but its animations."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from physdiff.errors import InvalidInputError, as_damage
from physdiff.formats.bvh import landmarks, names
from physdiff.formats.bvh.tree import Bvh, Node
from physdiff.formats.glb import container
from physdiff.formats.glb.container import Glb
from physdiff.formats.glb.nodes import Nodes, rotation, scale
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.rigs import binding


class GlbPuppet:
    def __init__(self, data: bytes, given_names: Mapping[str, str]) -> None:
        with as_damage(lambda error: f"is damaged, or has no character in its scene ({error!r:.120})"):
            glb = container.parse(data)
            glb.check_whole()
            self._nodes = Nodes(glb)
            self._world = self._nodes.world()
            self.binding = self._bind(given_names)
            self.frame_bytes = 16 * len(self.binding.drivers)  # a quaternion each
            glb.drop_animations()
            for index in self.binding.drivers:  # an animated node may not have a matrix
                if index < len(self._nodes.ids) and self._nodes.items[index].pop("matrix", None):
                    local = self._nodes.local[index]
                    parts = {"translation": local[:3, 3], "rotation": _quaternions(local), "scale": scale(local)}
                    self._nodes.items[index] |= {name: value.tolist() for name, value in parts.items()}
            self._still = glb.to_bytes()

    def _bind(self, given_names: Mapping[str, str]) -> binding.Binding:
        nodes, tree = self._nodes, _as_tree(self._nodes, self._world)
        named = names.find(tree, given_names)
        for index in {node for end in named.values() for node in tree.lineage(end) if node < len(nodes.ids)}:
            axes = rotation(self._world[index])
            even = np.ptp(sizes := scale(self._world[index])) < 0.005 * sizes.max()
            if not (even and np.linalg.det(axes) > 0.999):
                name = tree.nodes[index].name[:60]
                raise InvalidInputError(f"its node {name!r} is mirrored or unevenly scaled; apply the scale first")
        for bound in (True, False) if nodes.joints else (False,):
            world = nodes.world(bound)
            if (turn := binding.facing(pose := _pose(tree, world), named)) is not None:
                break
        else:
            raise InvalidInputError(
                "does not stand in its bind pose or its default pose; export it in a T-pose or an A-pose"
            )

        joints = landmarks.locate(tree, named, dict(enumerate(pose.positions[:, None]))).joints
        metres = 0.4 <= sk.size(joints[0] - joints[0, sk.PARENTS]) <= 1.6  # as glTF requires, and some exporters forget
        self._unit = 1.0 if metres else landmarks.metres_per_unit(joints)
        pose = binding.Pose(quat.rotate(turn, pose.positions * self._unit), quat.multiply(turn, pose.rotations))

        parts = [named[joint] for joint in sk.ANKLES + sk.FEET]
        within = np.array([np.isin(parts, tree.lineage(index)) for index in range(len(nodes.ids))])
        points, owners = nodes.vertices(world, within[:, 0] | within[:, 1])
        points = quat.rotate(turn, points * self._unit)
        left, right, *toes = (points[within[owners, part]] for part in range(4))
        tips = [
            np.array([each[:, 0].mean(), each[:, 1].min(), each[:, 2].max()]) if len(each) else None for each in toes
        ]
        height = _pose(tree, self._world).positions[parts[2:], 1].min() * self._unit
        return binding.bind(tree, named, pose, [height], [left, right], tips)

    def fits(self, motion: Motion) -> bool:
        return self.binding.fits(motion)

    def pose(self, motion: Motion) -> Glb:
        nodes, world = self._nodes, self.binding.world_rotations(motion)
        above = nodes.parents[pelvis := self.binding.pelvis]
        stage = self._world[above] if above >= 0 else np.eye(4)
        tracks = {
            (nodes.ids[pelvis], "translation"): (motion.root / self._unit - stage[:3, 3])
            @ np.linalg.inv(stage[:3, :3]).T
        }
        for index, rotations in world.items():
            if index < len(nodes.ids):
                parent = _quaternions(stage) if index == pelvis else world[nodes.parents[index]]
                tracks[nodes.ids[index], "rotation"] = quat.continuous(quat.relative(parent, rotations))
        glb = container.parse(self._still)
        glb.animate(motion.fps, tracks)
        return glb


def _as_tree(nodes: Nodes, world: np.ndarray) -> Bvh:
    """The nodes, then an End Site on each bone without children. Beside a skin, meshes and the like have no names."""
    tree = []
    for index, (item, parent) in enumerate(zip(nodes.items, nodes.parents, strict=True)):
        bone = index in nodes.joints or not nodes.joints or item.get("children")
        offset = world[index, :3, 3] - world[max(parent, 0), :3, 3]
        tree.append(Node(str(item.get("name", "")) if bone else "", parent, offset))
    ends = [Node("", index, np.zeros(3)) for index, item in enumerate(nodes.items) if not item.get("children")]
    return Bvh(tree + ends, np.zeros((1, 0)), 1.0)


def _pose(tree: Bvh, world: np.ndarray) -> binding.Pose:
    world = np.vstack([world, world[[end.parent for end in tree.nodes[len(world) :]]]])
    proper = np.linalg.det(world[:, :3, :3]) > 0  # a prop may be mirrored, or hidden by a scale of 0
    return binding.Pose(world[:, :3, 3], _quaternions(np.where(proper[:, None, None], world, np.eye(4))))


def _quaternions(matrices: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(rotation(matrices)).as_quat()
