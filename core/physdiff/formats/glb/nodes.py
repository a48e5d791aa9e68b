"""A glTF file's tree of nodes: where they are, and where its meshes are."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from physdiff.errors import InvalidInputError
from physdiff.formats.glb.container import Channels, Glb
from physdiff.formats.hierarchy import Bone, Tracks
from physdiff.motion import quaternion as quat

_MAX_NODES, _MAX_VERTICES = 2000, 10_000_000
_MAX_PRIMITIVES, _MAX_SKIN_JOINTS = 5000, 100_000  # in all, with each use of a mesh counted


class Nodes:
    """Those of the scene, numbered depth first. `ids` gives the file's own numbers."""

    def __init__(self, glb: Glb) -> None:
        self._glb = glb
        self.ids: list[int] = []
        self.parents: list[int] = []  # -1 for a root
        waiting = [(root, -1) for root in reversed(glb.scene["nodes"])]
        while waiting:
            own, parent = waiting.pop()
            if own in self.ids or own < 0:
                raise InvalidInputError("is damaged: its nodes are not a tree")
            if len(self.ids) == _MAX_NODES:
                raise InvalidInputError(f"has more than {_MAX_NODES} nodes")
            waiting += [(child, len(self.ids)) for child in reversed(glb.tree["nodes"][own].get("children", []))]
            self.ids.append(own)
            self.parents.append(parent)
        self.items: list[dict[str, Any]] = [glb.tree["nodes"][own] for own in self.ids]
        self.local = np.array([matrix_of(item) for item in self.items])  # (nodes, 4, 4)
        skins = {item["skin"] for item in self.items if "skin" in item}
        sizes = [len(glb.tree["skins"][skin]["joints"]) for skin in skins]
        if max(sizes, default=0) > _MAX_NODES or sum(sizes) > _MAX_SKIN_JOINTS:
            raise InvalidInputError(f"has more than {_MAX_NODES} joints in a skin, or {_MAX_SKIN_JOINTS} in all")
        self.skins = {skin: self._skin(skin) for skin in skins}
        self.joints = {joint for joints, _ in self.skins.values() for joint in joints}

    def _skin(self, index: int) -> tuple[list[int], np.ndarray]:
        """Its joints, and the matrix from the mesh to each."""
        skin = self._glb.tree["skins"][index]
        joints = [self.ids.index(joint) for joint in skin["joints"]]
        stored = self._glb.load(skin.get("inverseBindMatrices"), len(joints))
        matrices = (
            np.tile(np.eye(4), (len(joints), 1, 1)) if stored is None else stored.reshape(-1, 4, 4).swapaxes(1, 2)
        )
        return joints, matrices

    def world(self, bound: bool = False) -> np.ndarray:
        """(nodes, 4, 4). With `bound`, the largest skin's joints are turned as they were when it was bound."""
        turns = {}
        if bound:
            joints, matrices = max(self.skins.values(), key=lambda skin: len(skin[0]))
            turns = dict(zip(joints, rotation(matrices).swapaxes(1, 2), strict=True))
        world = self.local.copy()
        for index, parent in enumerate(self.parents):
            if parent >= 0:
                world[index] = world[parent] @ self.local[index]
            if index in turns:
                world[index, :3, :3] = turns[index] * scale(world[index])
        return world

    def hierarchy(self, world: np.ndarray) -> Tracks:
        """The nodes in a pose, then an end on each without children. Beside a skin, meshes and the like have no names.

        Scales are multiplied into the translations. A prop that is mirrored or hidden counts as not turned.
        """
        proper = np.linalg.det(world[:, :3, :3]) > 0
        turns = Rotation.from_matrix(rotation(np.where(proper[:, None, None], world, np.eye(4))))
        parents = np.array(self.parents)
        above = Rotation.from_quat(np.vstack([turns.as_quat(), (0, 0, 0, 1)])[parents]).inv()
        offsets = above.apply(world[:, :3, 3] - np.vstack([world[:, :3, 3], np.zeros(3)])[parents])
        bones, rotations = [], list((above * turns).as_quat())
        for index, item in enumerate(self.items):
            is_bone = index in self.joints or not self.joints or item.get("children")
            bones.append(Bone(str(item.get("name", "")) if is_bone else "", self.parents[index], offsets[index]))
        for index, item in enumerate(self.items):
            if not item.get("children"):
                bones.append(Bone("", index, np.zeros(3)))
                rotations.append(np.array([0.0, 0, 0, 1]))
        translations = {index: bone.offset[None] for index, bone in enumerate(bones)}
        return Tracks(bones, 1, {index: each[None] for index, each in enumerate(rotations)}, translations)

    @cached_property
    def rest(self) -> Tracks:
        """The hierarchy in the file's default pose."""
        return self.hierarchy(self.world())

    @cached_property
    def _parent_scales(self) -> np.ndarray:
        return np.vstack([scale(self.world()), np.ones(3)])[self.parents]

    def tracks(self, channels: Channels, frames: int) -> Tracks:
        """The hierarchy as an animation's channels move it."""
        rotations, translations = {}, {}
        for index, own in enumerate(self.ids):
            if (own, "rotation") in channels:
                rotations[index] = channels[own, "rotation"]
            if (own, "translation") in channels:
                translations[index] = channels[own, "translation"] * self._parent_scales[index]
        return Tracks(self.rest.nodes, frames, rotations, translations, self.rest)

    def channels(self, tracks: Tracks) -> Channels:
        """A channel for each of the tracks' own rotations and translations."""
        channels = {}
        for index in tracks.translations:
            channels[self.ids[index], "translation"] = tracks.translation(index) / self._parent_scales[index]
        for index in tracks.rotations:
            channels[self.ids[index], "rotation"] = quat.continuous(tracks.rotation(index))
        return channels

    def skinned(self) -> set[int] | None:
        """The joints that move some of a mesh, or None if the file has no skin or does not show its weights."""
        found = {self.parents[index] for index, item in enumerate(self.items) if "mesh" in item} & self.joints
        for index, attributes, count in self._primitives(np.zeros(len(self.ids), bool)):
            slots, weights = (self._glb.load(attributes.get(name), count) for name in ("JOINTS_0", "WEIGHTS_0"))
            if slots is None or weights is None:
                return None
            joints, _ = self.skins[self.items[index]["skin"]]
            found |= {joints[int(slot)] for slot in np.unique(slots[weights > 0])}
        return found or None

    def vertices(self, world: np.ndarray, carriers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The vertices that follow a node in `carriers` (nodes,) more than any other, and that node for each."""
        points, owners = [np.empty((0, 3))], [np.empty(0, int)]
        for index, attributes, count in self._primitives(carriers):
            own, slots, weights = (
                self._glb.load(attributes.get(n), count) for n in ("POSITION", "JOINTS_0", "WEIGHTS_0")
            )
            if own is None:
                continue
            joints, matrices, slot = [index], np.eye(4)[None], np.zeros(len(own), int)
            if "skin" in self.items[index] and slots is not None and weights is not None:
                joints, matrices = self.skins[self.items[index]["skin"]]
                slot = slots[np.arange(len(own)), weights.argmax(axis=1)].astype(int)
            keep = carriers[joints][slot]
            placing = (world[joints] @ matrices)[slot[keep], :3]
            points.append(np.einsum("vij,vj->vi", placing[..., :3], own[keep]) + placing[..., 3])
            owners.append(np.array(joints)[slot[keep]])
        return np.vstack(points), np.concatenate(owners)

    def _primitives(self, carriers: np.ndarray) -> Iterator[tuple[int, dict[str, int], int]]:
        """Each piece of mesh that is skinned or on a carrier: its node, its attributes and its number of vertices."""
        meshes = {
            index: self._glb.tree["meshes"][item["mesh"]]["primitives"]
            for index, item in enumerate(self.items)
            if "mesh" in item and ("skin" in item or carriers[index])
        }
        if sum(map(len, meshes.values())) > _MAX_PRIMITIVES:
            raise InvalidInputError(f"has more than {_MAX_PRIMITIVES} pieces of mesh")
        total = 0
        for index, primitives in meshes.items():
            for attributes in (each["attributes"] for each in primitives if "POSITION" in each["attributes"]):
                count = max(self._glb.tree["accessors"][attributes["POSITION"]]["count"], 0)
                total += count
                if total > _MAX_VERTICES:
                    raise InvalidInputError(f"has more than {_MAX_VERTICES} vertices")
                yield index, attributes, count


def scale(matrices: np.ndarray) -> np.ndarray:
    return np.linalg.norm(matrices[..., :3, :3], axis=-2)


def rotation(matrices: np.ndarray) -> np.ndarray:
    """(..., 3, 3), without the scale."""
    return matrices[..., :3, :3] / scale(matrices)[..., None, :]


def matrix_of(node: dict[str, Any]) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix() * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix
