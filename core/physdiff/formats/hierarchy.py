"""A tree of nodes that moves: what BVH, glTF and FBX have in common. Parents are rigid, so no scale appears."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion import quaternion as quat
from physdiff.motion import retiming

ByNode = dict[int, np.ndarray]  # an array of (frames, ...) for each of some nodes

_BYTES_PER_PLACE = 7 * 8  # a position and a rotation
_UNCHANGED = 1e-6  # a rotation that differs by less than twice this many radians is left as the file has it


@dataclass(frozen=True)
class Bone:
    name: str  # empty for a node that is no joint, such as an End Site or a mesh
    parent: int  # -1 for a root
    offset: np.ndarray  # from the parent, at rest


class Hierarchy(ABC):
    nodes: Sequence[Bone]

    @property
    @abstractmethod
    def frames(self) -> int: ...

    @abstractmethod
    def translation(self, index: int) -> np.ndarray:
        """(frames, 3): a node's position in its parent's frame."""

    @abstractmethod
    def rotation(self, index: int) -> np.ndarray:
        """(frames, 4): a node's rotation in its parent's frame."""

    @abstractmethod
    def at(self, frames: np.ndarray) -> Hierarchy:
        """The same nodes at these fractional frame numbers."""

    def can_turn(self, index: int) -> bool:
        """Whether the file has room for any rotation of this node."""
        return bool(self.nodes[index].name)

    def can_move(self, index: int) -> bool:
        """Whether the file has room for any position of this node."""
        return True

    def lineage(self, node: int) -> list[int]:
        """The nodes from the root down to this one."""
        chain = [node]
        while (parent := self.nodes[chain[-1]].parent) >= 0:
            chain.append(parent)
            if len(chain) > len(self.nodes):
                raise InvalidInputError("is not a human rig: its limbs hang from one another")
        return chain[::-1]

    @cached_property
    def children(self) -> dict[int, list[int]]:
        """Of each node, and of -1, which is the world."""
        found: dict[int, list[int]] = {index: [] for index in range(-1, len(self.nodes))}
        for index, node in enumerate(self.nodes):
            found[node.parent].append(index)
        return found

    def descendants(self, node: int) -> list[int]:
        """The nodes below this one, parents first."""
        found = list(self.children[node])
        for index in found:
            found += self.children[index]
        return found

    def with_ancestors(self, nodes: Iterable[int]) -> list[int]:
        """These nodes and all above them, parents first."""
        return list(dict.fromkeys(ancestor for node in nodes for ancestor in self.lineage(node)))

    def world(self, wanted: Iterable[int]) -> tuple[ByNode, ByNode]:
        """Positions and rotations in the file's world, of these nodes and their ancestors. -1 is the world itself."""
        positions, rotations = {-1: np.zeros(3)}, {-1: quat.IDENTITY}
        for index in _within_memory(self.with_ancestors(wanted), self.frames):
            parent = self.nodes[index].parent
            positions[index] = positions[parent] + quat.rotate(rotations[parent], self.translation(index))
            rotations[index] = quat.multiply(rotations[parent], self.rotation(index))
        return positions, rotations

    def posed(self, frames: int, rotations: ByNode, positions: ByNode) -> Tracks:
        """This with some nodes turned and placed in the world. The others keep their relation to their parents.

        This hierarchy has either `frames` frames or one, which is then held.
        """
        result = Tracks(self.nodes, frames, {}, {}, self)
        places, turns = {-1: np.zeros(3)}, {-1: quat.IDENTITY}
        for index in _within_memory(self.with_ancestors([*rotations, *positions]), frames):
            parent = self.nodes[index].parent
            if index in positions:
                result.translations[index] = quat.rotate(quat.inverse(turns[parent]), positions[index] - places[parent])
            if index in rotations:
                local = quat.relative(turns[parent], rotations[index])
                if quat.norm(quat.relative(self.rotation(index), local)[..., :3]).max() > _UNCHANGED:
                    result.rotations[index] = local
            places[index] = places[parent] + quat.rotate(turns[parent], result.translation(index))
            turns[index] = quat.multiply(turns[parent], result.rotation(index))
        return result

    def reparented(self, parents: Mapping[int, int]) -> Hierarchy:
        """The same movement in the world, with some nodes hung from other parents."""
        if not parents:
            return self
        places, turns = self.world([*parents, *parents.values()])
        nodes, rotations, translations = list(self.nodes), {}, {}
        for index, parent in parents.items():
            rotations[index] = quat.relative(turns[parent], turns[index])
            translations[index] = quat.rotate(quat.inverse(turns[parent]), places[index] - places[parent])
            nodes[index] = Bone(nodes[index].name, parent, translations[index][0])
        return Tracks(nodes, self.frames, rotations, translations, self)


@dataclass(frozen=True, eq=False)
class Tracks(Hierarchy):
    """A hierarchy as arrays, each of one frame or of all. Nodes that have none are as in `base`."""

    nodes: Sequence[Bone]
    length: int
    rotations: ByNode
    translations: ByNode
    base: Hierarchy | None = None

    @property
    def frames(self) -> int:
        return self.length

    def translation(self, index: int) -> np.ndarray:
        values = (
            self.base.translation(index) if self.base and index not in self.translations else self.translations[index]
        )
        return np.broadcast_to(values, (self.length, 3))

    def rotation(self, index: int) -> np.ndarray:
        values = self.base.rotation(index) if self.base and index not in self.rotations else self.rotations[index]
        return np.broadcast_to(values, (self.length, 4))

    def can_turn(self, index: int) -> bool:
        return self.base.can_turn(index) if self.base else super().can_turn(index)

    def can_move(self, index: int) -> bool:
        return self.base.can_move(index) if self.base else True

    def at(self, frames: np.ndarray) -> Tracks:
        base = self.base.at(frames) if self.base and self.base.frames > 1 else self.base
        rotations = {index: retiming.rotations_at(each, frames) for index, each in self.rotations.items()}
        translations = {index: retiming.values_at(each, frames) for index, each in self.translations.items()}
        return replace(self, length=len(frames), rotations=rotations, translations=translations, base=base)

    def closed(self, nodes: Iterable[int]) -> Tracks:
        """This as a loop, in which each of these nodes ends just as it begins, in its parent's frame."""
        rotations, translations = dict(self.rotations), dict(self.translations)
        for index in nodes:
            rotation, translation = self.rotation(index), self.translation(index)
            if (index in rotations or self.can_turn(index)) and (rotation[0] != rotation[-1]).any():
                rotations[index] = retiming.closed_rotations(rotation)
            if (index in translations or self.can_move(index)) and (translation[0] != translation[-1]).any():
                translations[index] = retiming.closed(translation)
        return replace(self, rotations=rotations, translations=translations)


def _within_memory(nodes: list[int], frames: int) -> list[int]:
    if len(nodes) * frames * _BYTES_PER_PLACE > limits.MAX_FILE_BYTES:  # a joint may take no room in its file
        raise InvalidInputError(f"unpacks to more than {limits.MAX_FILE_BYTES >> 20} MiB")
    return nodes
