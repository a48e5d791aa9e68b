"""A BVH file's contents: a tree of nodes, and a table of their channels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from physdiff.formats.hierarchy import Bone, ByNode, Hierarchy
from physdiff.motion import quaternion as quat
from physdiff.motion import retiming


@dataclass(frozen=True)
class Node(Bone):
    """A joint, or an End Site, which has no name. Parents come first."""

    channels: tuple[str, ...] = ()  # such as "Xposition" and "Zrotation"
    column: int = 0  # of its first channel

    def columns(self, kind: str) -> dict[str, int]:
        """Axis letter to column, in the file's order, for "position" or "rotation"."""
        return {name[0]: self.column + index for index, name in enumerate(self.channels) if name[1:] == kind}


@dataclass(frozen=True)
class Bvh(Hierarchy):
    nodes: Sequence[Node]
    values: np.ndarray  # (frames, channels), angles in degrees
    frame_time: float
    positions_add: bool = False  # whether a position channel adds to the offset; in most files it replaces it

    @property
    def frames(self) -> int:
        return len(self.values)

    def can_turn(self, index: int) -> bool:
        return len(self.nodes[index].columns("rotation")) == 3

    def can_move(self, index: int) -> bool:
        return len(self.nodes[index].columns("position")) == 3

    def scaled(self, factor: float) -> Self:
        """The same in other units."""
        values = self.values.copy()
        values[:, [column for node in self.nodes for column in node.columns("position").values()]] *= factor
        return replace(self, nodes=[replace(node, offset=node.offset * factor) for node in self.nodes], values=values)

    def translation(self, index: int) -> np.ndarray:
        result = np.tile(self.nodes[index].offset, (self.frames, 1))
        for axis, column in self.nodes[index].columns("position").items():
            if self.positions_add:
                result[:, "XYZ".index(axis)] += self.values[:, column]
            else:
                result[:, "XYZ".index(axis)] = self.values[:, column]
        return result

    def rotation(self, index: int) -> np.ndarray:
        result = np.tile(quat.IDENTITY, (self.frames, 1))
        for axis, column in self.nodes[index].columns("rotation").items():
            result = quat.multiply(result, quat.about(getattr(quat, axis), np.radians(self.values[:, column])))
        return result

    def at(self, frames: np.ndarray) -> Self:
        if self.frames == 1 or retiming.are_whole(frames, self.frames):
            return replace(self, values=retiming.values_at(self.values, frames))
        between = replace(self, values=retiming.values_at(self.unwrapped(), frames))
        turning = [index for index in range(len(self.nodes)) if self.can_turn(index)]
        return between.replaced({index: retiming.rotations_at(self.rotation(index), frames) for index in turning}, {})

    def unwrapped(self) -> np.ndarray:
        """The values, with no jump of a whole turn in any angle."""
        values = self.values.copy()
        angles = [column for node in self.nodes for column in node.columns("rotation").values()]
        values[:, angles] = np.unwrap(values[:, angles], period=360, axis=0)
        return values

    def replaced(self, rotations: ByNode, translations: ByNode) -> Self:
        """This with some nodes' channels overwritten. A node that lacks the channels for that gains them."""
        result = self._with_channels(rotations, translations)
        for index, rotation in rotations.items():
            columns = result.nodes[index].columns("rotation")
            result.values[:, list(columns.values())] = euler_curves(rotation, "".join(columns))
        for index, translation in translations.items():
            node = result.nodes[index]
            columns = node.columns("position")
            own = translation - node.offset if self.positions_add else translation
            result.values[:, [columns[axis] for axis in "XYZ"]] = own
        return result

    def _with_channels(self, turning: ByNode, moving: ByNode) -> Self:
        """A copy in which these nodes have three rotation channels, and those three position channels."""
        copied: dict[int, int] = {}  # new column to old
        nodes, width = [], 0
        for index, node in enumerate(self.nodes):
            channels = list(node.channels)
            if index in moving:
                channels[:0] = [f"{axis}position" for axis in "XYZ" if f"{axis}position" not in channels]
            if index in turning:
                channels += [f"{axis}rotation" for axis in "ZXY" if f"{axis}rotation" not in channels]
            copied |= {width + channels.index(name): node.column + n for n, name in enumerate(node.channels)}
            nodes.append(replace(node, channels=tuple(channels), column=width))
            width += len(channels)
        values = np.zeros((self.frames, width))
        values[:, list(copied)] = self.values[:, list(copied.values())]
        return replace(self, nodes=nodes, values=values)


def euler_curves(rotations: np.ndarray, order: str) -> np.ndarray:
    """Angles (frames, 3) in degrees, about the axes in `order`, that never jump between frames."""
    angles = Rotation.from_quat(rotations).as_euler(order, degrees=True, suppress_warnings=True)
    twin = angles * (1, -1, 1) + 180  # the same rotation's other triple

    def step(to: np.ndarray) -> np.ndarray:
        return np.abs((to[1:] - angles[:-1] + 180) % 360 - 180).sum(axis=1)

    swapped = np.cumsum(np.concatenate([[False], step(twin) < step(angles)])) % 2 == 1
    return np.unwrap(np.where(swapped[:, None], twin, angles), period=360, axis=0)
