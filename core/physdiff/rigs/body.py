"""One person's part of a file's hierarchy, and what posing it takes whichever way the rotations were found."""

from dataclasses import dataclass

import numpy as np

from physdiff.formats.hierarchy import ByNode, Hierarchy, Tracks
from physdiff.formats.rooting import Placing
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.rigs import fingers, forearms
from physdiff.rigs.armature import Armature

_LEVEL_M = 0.001  # a root bone whose height varies by less, while it travels, marks the floor


@dataclass(frozen=True)
class Body:
    armature: Armature
    pelvis: int  # the node at our pelvis
    drivers: dict[int, int]  # node to the joint of ours that it turns with
    hands: list[fingers.Hand]
    unit: float  # metres in one of the file's
    to_ours: np.ndarray  # the rotation from the file's world to Y up
    floor_root: int | None = None  # a root bone that stays on the floor, and is the only one with position channels

    @property
    def placing(self) -> Placing:
        return Placing((self.pelvis, *self.armature.parents), self.unit, self.to_ours)

    def to_file(self, points: np.ndarray) -> np.ndarray:
        return quat.rotate(quat.inverse(self.to_ours), points) / self.unit

    def posed(
        self, tree: Hierarchy, motion: Motion, rotations: ByNode, positions: ByNode, directions: np.ndarray | None
    ) -> Tracks:
        """The file's tree with nodes turned and placed in its world, and the fingers laid in `directions` if given."""
        rotations = self._turnable(tree, rotations)
        if self.hands and directions is not None:
            body = self.armature.connected(tree).posed(motion.frames, rotations, positions)
            rotations |= self._turnable(tree, fingers.laid(body, self.hands, directions))
        tracks = self.armature.posed(tree, motion.frames, rotations, positions)
        if not motion.loop:
            return tracks
        # Recorded fingers, twist bones and the like do not close just because our joints do.
        return tracks.closed({node for top in self.placing.tops for node in tree.descendants(top)})

    def with_twist(self, tree: Hierarchy, motion: Motion, rotations: ByNode) -> ByNode:
        """The world rotations, with each wrist's twist spread along its forearm."""
        body = self.armature.connected(tree).posed(motion.frames, rotations, {})
        return rotations | forearms.twisted(body, self.armature.named, motion)

    def carrying(self, tree: Hierarchy, root: np.ndarray) -> ByNode:
        """World positions for the nodes that must move for the pelvis to be at `root`, which is in our world."""
        target = self.to_file(root)
        positions, _ = tree.world([self.pelvis])
        shift = target - positions[self.pelvis]
        if self.floor_root is not None:
            up = quat.rotate(quat.inverse(self.to_ours), quat.Y)
            return {self.floor_root: positions[self.floor_root] + shift - quat.dot(shift, up) * up, self.pelvis: target}
        mover = next((node for node in reversed(tree.lineage(self.pelvis)) if tree.can_move(node)), self.pelvis)
        return {mover: positions[mover] + shift}

    def _turnable(self, tree: Hierarchy, rotations: ByNode) -> ByNode:
        """Those of nodes that the file can turn, or that the motion cannot do without."""
        needed = {node for node, joint in self.drivers.items() if joint not in sk.LEAVES and tree.nodes[node].name}
        return {node: each for node, each in rotations.items() if node in needed or tree.can_turn(node)}


def floor_root(clip: Hierarchy, pelvis: int, unit: float, to_ours: np.ndarray) -> int | None:
    """The bone that carries a pelvis without position channels, if it travels at one height, as iClone's root does."""
    mover = next((node for node in reversed(clip.lineage(pelvis)) if clip.can_move(node)), pelvis)
    if mover == pelvis:
        return None
    positions, _ = clip.world([pelvis])
    path = quat.rotate(to_ours, positions[mover] * unit)
    stays_level = np.ptp(path[:, 1]) < _LEVEL_M and abs(path[0, 1]) < _LEVEL_M
    return mover if stays_level and np.ptp(path, axis=0).max() > _LEVEL_M else None
