"""A rig's fingers: finding them, reading how they lie, and laying them so.

`physdiff.motion.hands` says what array holds that.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from physdiff.formats.hierarchy import ByNode, Hierarchy
from physdiff.motion import quaternion as quat
from physdiff.motion.hands import BONES, FINGERS, FIST_RADIANS, THUMB, curled
from physdiff.rigs import names

_NAMES = ("thumb|親指", "index|人差?指", "mid|中指", "(?<![pt])ring|薬指", "pink|little|small|小指")
_NO_PHALANX = re.compile("metacarp|palm|inhand|twist|share")
_TIP = re.compile("(?<!b)end|tip|leaf|nub|先")


@dataclass(frozen=True)
class Finger:
    joints: list[int]  # two or three nodes, from the knuckle outwards
    tip: int | None


@dataclass(frozen=True)
class Hand:
    wrist: int
    fingers: dict[int, Finger]  # by number, from the thumb to the little finger
    is_left: bool

    @property
    def nodes(self) -> list[int]:
        return [finger.tip or finger.joints[-1] for finger in self.fingers.values()]

    @property
    def long_fingers(self) -> dict[int, Finger]:
        return {number: finger for number, finger in self.fingers.items() if number != THUMB}

    def palm(self, positions: ByNode) -> np.ndarray:
        """(frames, 3, 3): the palm's axes in the world, as rows."""
        knuckles = [positions[finger.joints[0]] for finger in self.long_fingers.values()]
        along = quat.unit(np.mean(knuckles, axis=0) - positions[self.wrist])
        nearest_thumb = knuckles[0] if len(knuckles) > 1 else positions[self.fingers[THUMB].joints[1]]
        normal = quat.unit(quat.cross(along, nearest_thumb - knuckles[-1]))
        return np.stack([along, quat.cross(normal, along), normal if self.is_left else -normal], axis=1)


def find(tree: Hierarchy, wrists: Sequence[int]) -> list[Hand]:
    """The left and the right hand, or none unless both have at least two fingers."""
    hands = []
    for side, wrist in enumerate(wrists):
        chains = _chains_by_name(tree, wrist) or _chains_by_shape(tree, wrist)
        fingers = {number: _finger(tree, wrist, chain) for number, chain in chains.items()}
        hands.append(Hand(wrist, {n: each for n, each in fingers.items() if len(each.joints) > 1}, is_left=side == 0))
    return hands if all(len(hand.fingers) > 1 for hand in hands) else []


def _name(tree: Hierarchy, node: int) -> str:
    """Without its namespace."""
    return tree.nodes[node].name.rpartition(":")[2].lower()


def _chains_by_name(tree: Hierarchy, wrist: int) -> dict[int, list[int]]:
    counted = set(names.deforming(tree))
    bones = [node for node in tree.descendants(wrist) if node in counted and not _NO_PHALANX.search(_name(tree, node))]
    chains = {}
    for number, pattern in enumerate(_NAMES):
        if own := [node for node in bones if re.search(pattern, _name(tree, node))]:
            chains[number] = [node for node in tree.lineage(own[-1]) if node in own]
    return chains


def _chains_by_shape(tree: Hierarchy, wrist: int) -> dict[int, list[int]]:
    """Fingers that are only numbered, as Biped's and MakeHuman's are. The thumb is the one that starts nearest."""
    palm = wrist
    while len(tree.children[palm]) == 1:
        palm = tree.children[palm][0]
    chains = []
    for first in tree.children[palm]:
        deepest = tree.lineage([first, *tree.descendants(first)][-1])
        chain = [node for node in deepest[deepest.index(first) :] if tree.nodes[node].name]
        chain = [node for node in chain if not _NO_PHALANX.search(_name(tree, node))]
        if len(chain) > 1:
            chains.append(chain)
    if not 2 <= len(chains) <= FINGERS:
        return {}
    positions, _ = tree.at(np.zeros(1)).world(chain[0] for chain in chains)
    thumb = min(chains, key=lambda chain: np.linalg.norm(positions[chain[0]] - positions[wrist]))
    return dict(enumerate(sorted(chains, key=lambda chain: np.linalg.norm(positions[chain[0]] - positions[thumb[0]]))))


def _finger(tree: Hierarchy, wrist: int, chain: list[int]) -> Finger:
    def length(node: int) -> float:
        return float(np.linalg.norm(tree.nodes[node].offset))

    points = [*chain, *tree.children[chain[-1]][:1]]
    points = [node for node in points if node == chain[0] or length(node) > 1e-3 * length(points[1])]
    if len(points) > BONES + 1 and tree.nodes[points[0]].parent == wrist and length(points[1]) > length(points[0]):
        points = points[1:]  # a metacarpal that is named as a finger
    joints = [node for node in points[:BONES] if tree.nodes[node].name and not _TIP.search(_name(tree, node))]
    return Finger(joints, points[len(joints)] if len(points) > len(joints) else None)


def _bones(tree: Hierarchy, finger: Finger, positions: ByNode, rotations: ByNode) -> list[np.ndarray]:
    """The direction (frames, 3) of each bone in the world. One with no tip is taken to lie as its parent does."""
    last = finger.joints[-1]
    beyond = quat.rotate(rotations[last], tree.nodes[last].offset)
    tip = positions[last] + beyond if finger.tip is None else positions[finger.tip]
    return list(quat.unit(np.diff([*(positions[node] for node in finger.joints), tip], axis=0)))


def closure(tree: Hierarchy, hands: list[Hand]) -> np.ndarray:
    """(frames, 2), from 0 for a flat hand to 1 for a fist. The thumb does not count."""
    positions, rotations = tree.world(node for hand in hands for node in hand.nodes)
    closures = []
    for hand in hands:
        bends = []
        for finger in hand.long_fingers.values():
            to_knuckle = quat.unit(positions[finger.joints[0]] - positions[hand.wrist])
            bones = np.array([to_knuckle, *_bones(tree, finger, positions, rotations)])
            bends.append(np.arccos(np.clip(quat.dot(bones[:-1], bones[1:])[..., 0], -1, 1)).mean(axis=0))
        closures.append(np.mean(bends, axis=0) / FIST_RADIANS)
    return np.clip(np.column_stack(closures), 0, 1)


def directions(tree: Hierarchy, hands: list[Hand]) -> np.ndarray:
    """How a rig's fingers lie. A finger that it lacks copies the nearest, and a bone that it lacks the one before."""
    positions, rotations = tree.world(node for hand in hands for node in hand.nodes)
    result = curled(closure(tree, hands))
    for side, hand in enumerate(hands):
        palm = hand.palm(positions)
        for number in range(FINGERS):
            if number == THUMB and THUMB not in hand.fingers:
                continue
            nearest = THUMB if number == THUMB else min(hand.long_fingers, key=lambda other: abs(other - number))
            bones = _bones(tree, hand.fingers[nearest], positions, rotations)
            for bone in range(BONES):
                result[:, side, number, bone] = np.einsum("fij,fj->fi", palm, bones[min(bone, len(bones) - 1)])
    return result


def laid(tree: Hierarchy, hands: list[Hand], wanted: np.ndarray) -> ByNode:
    """World rotations for a rig's finger joints, which make them lie as wanted."""
    positions, rotations = tree.world(node for hand in hands for node in hand.nodes)
    result = {}
    for side, hand in enumerate(hands):
        palm = hand.palm(positions)
        for number, finger in hand.fingers.items():
            targets = np.einsum("fij,fbi->bfj", palm, wanted[:, side, number])
            turn = quat.IDENTITY  # what the joints nearer the palm have done
            for node, bone, target in zip(
                finger.joints, _bones(tree, finger, positions, rotations), targets, strict=False
            ):
                turn = quat.multiply(quat.between(quat.rotate(turn, bone), target), turn)
                result[node] = quat.multiply(turn, rotations[node])
    return result
