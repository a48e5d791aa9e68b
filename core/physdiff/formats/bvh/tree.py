"""A BVH file's contents: a tree of nodes, and a table of their channels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion import quaternion as quat

_BYTES_PER_PLACE = 7 * 8  # a position and a rotation


@dataclass(frozen=True)
class Node:
    name: str  # empty for an End Site
    parent: int  # -1 for a root; parents come first
    offset: np.ndarray
    channels: tuple[str, ...] = ()  # such as "Xposition" and "Zrotation"
    column: int = 0  # of its first channel

    def columns(self, kind: str) -> dict[str, int]:
        """Axis letter to column, in the file's order, for "position" or "rotation"."""
        return {name[0]: self.column + index for index, name in enumerate(self.channels) if name[1:] == kind}


@dataclass(frozen=True)
class Bvh:
    nodes: list[Node]
    values: np.ndarray  # (frames, channels), angles in degrees
    frame_time: float

    def lineage(self, node: int) -> list[int]:
        """From the root down to the node."""
        chain = [node]
        while (parent := self.nodes[chain[-1]].parent) >= 0:
            chain.append(parent)
        return chain[::-1]

    def scaled(self, factor: float) -> Self:
        """The same in other units."""
        values = self.values.copy()
        values[:, [column for node in self.nodes for column in node.columns("position").values()]] *= factor
        return replace(self, nodes=[replace(node, offset=node.offset * factor) for node in self.nodes], values=values)

    def translation(self, index: int) -> np.ndarray:
        """(frames, 3) from the parent. A position channel replaces that axis of the offset."""
        result = np.tile(self.nodes[index].offset, (len(self.values), 1))
        for axis, column in self.nodes[index].columns("position").items():
            result[:, "XYZ".index(axis)] = self.values[:, column]
        return result

    def rotation(self, index: int) -> np.ndarray:
        result = np.tile(quat.IDENTITY, (len(self.values), 1))
        for axis, column in self.nodes[index].columns("rotation").items():
            result = quat.multiply(result, quat.about(getattr(quat, axis), np.radians(self.values[:, column])))
        return result

    def world(self, wanted: Iterable[int]) -> tuple[dict[int, np.ndarray], dict[int, np.ndarray]]:
        """Positions and rotations in the file's world, of these nodes and their ancestors. -1 is the world itself."""
        positions, rotations = {-1: np.zeros(3)}, {-1: quat.IDENTITY}
        needed = sorted({ancestor for node in wanted for ancestor in self.lineage(node)})
        if len(needed) * len(self.values) * _BYTES_PER_PLACE > limits.MAX_FILE_BYTES:  # a joint may have no channels
            raise InvalidInputError(f"unpacks to more than {limits.MAX_FILE_BYTES >> 20} MiB")
        for index in needed:
            parent = self.nodes[index].parent
            positions[index] = positions[parent] + quat.rotate(rotations[parent], self.translation(index))
            rotations[index] = quat.multiply(rotations[parent], self.rotation(index))
        return positions, rotations


def euler_curves(rotations: np.ndarray, order: str) -> np.ndarray:
    """Angles (frames, 3) in degrees, about the axes in `order`, that never jump between frames."""
    angles = Rotation.from_quat(rotations).as_euler(order, degrees=True, suppress_warnings=True)
    twin = angles * (1, -1, 1) + 180  # the same rotation's other triple

    def step(to: np.ndarray) -> np.ndarray:
        return np.abs((to[1:] - angles[:-1] + 180) % 360 - 180).sum(axis=1)

    swapped = np.cumsum(np.concatenate([[False], step(twin) < step(angles)])) % 2 == 1
    return np.unwrap(np.where(swapped[:, None], twin, angles), period=360, axis=0)
