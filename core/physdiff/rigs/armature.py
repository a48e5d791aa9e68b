"""The people in a file's hierarchy, each as one connected tree, however the file has parented their bones.

Rigify exports its limbs apart from its spine, and other rigs keep the bones that carry the skin beside those that are
animated. Such bones are hung where anatomy has them while a rig is read or posed, and then put back.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats.hierarchy import ByNode, Hierarchy, Tracks
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.rigs import landmarks, names

MAX_PEOPLE = 16

_SAMPLED_FRAMES = 8  # enough to tell what stays with a body from what passes by
# Distances, in the length of a leg.
_SAME_PLACE = 0.15  # two skeletons whose hips stay this near are layers of one rig, not two people
_FARTHEST_PELVIS = 0.5  # from the hips; a fork of the tree that is further off is a root on the floor
_FARTHEST_FOLLOWER = 0.25  # from the skeleton
_ON_A_BONE = 0.05
_SKULL = 0.2


@dataclass(frozen=True)
class Armature:
    named: dict[int, int]  # our joint to its node, for limbs and head
    parents: dict[int, int]  # each node that the file has apart from the body, to the node that it moves with

    def connected(self, tree: Hierarchy) -> Hierarchy:
        return tree.reparented(self.parents)

    def with_sides_swapped(self) -> Self:
        return replace(self, named={int(sk.MIRRORED[joint]): node for joint, node in self.named.items()})

    def posed(self, tree: Hierarchy, frames: int, rotations: ByNode, positions: ByNode) -> Tracks:
        """The file's own tree, with some nodes turned and placed in the world, and all the body following them."""
        if self.parents:
            places, turns = self.connected(tree).posed(frames, rotations, positions).world(self.parents)
            rotations = rotations | {node: turns[node] for node in self.parents}
            positions = positions | {node: places[node] for node in self.parents}
        return tree.posed(frames, rotations, positions)


def find_all(tree: Hierarchy, given: Mapping[str, str], skinned: Collection[int] | None = None) -> list[Armature]:
    """Everyone in a hierarchy.

    Args:
        given: our joint names to those of the first person, where they are not recognised.
        skinned: the nodes that move a mesh, if that is known. No others need to follow the body.
    """
    sample = tree.at(np.unique(np.linspace(0, tree.frames - 1, _SAMPLED_FRAMES).round()))
    people = [_joined(sample, names.find(tree, given))]
    taken = _body(sample, people[0])
    owned = set(taken)
    for _ in range(MAX_PEOPLE):
        try:
            other = _joined(sample, names.find(tree, {}, taken))
        except InvalidInputError:
            return [_with_followers(sample, person, owned, skinned) for person in people]
        taken |= _body(sample, other)
        if all(_are_apart(sample, other, person) for person in people):
            people.append(other)
            owned |= _body(sample, other)
    raise InvalidInputError(f"has more than {MAX_PEOPLE} skeletons")


def _pelvis(tree: Hierarchy, named: dict[int, int]) -> int:
    return landmarks.fork(tree, [named[joint] for joint in (sk.HEAD, *sk.HIPS)])


def _body(tree: Hierarchy, person: Armature) -> set[int]:
    connected = person.connected(tree)
    pelvis = _pelvis(connected, person.named)
    return {pelvis, *connected.descendants(pelvis)}


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    """The greatest, over the frames."""
    return float(quat.norm(a - b).max())


def _leg(positions: ByNode, named: dict[int, int]) -> float:
    hip, knee, ankle = (positions[named[pair[0]]] for pair in (sk.HIPS, sk.KNEES, sk.ANKLES))
    return _distance(hip, knee) + _distance(knee, ankle)


def _are_apart(tree: Hierarchy, one: Armature, other: Armature) -> bool:
    positions, _ = tree.world([*one.named.values(), *other.named.values()])
    first, second = (positions[person.named[sk.HIPS[0]]] for person in (one, other))
    return _distance(first, second) > _SAME_PLACE * _leg(positions, other.named)


def _joined(tree: Hierarchy, named: dict[int, int]) -> Armature:
    """The person with every limb in one piece, and hung from the spine that leads to the head."""
    positions, _ = tree.world(named.values())
    parents = {}
    for joint in sk.ANKLES + sk.WRISTS:
        above = named[sk.PARENTS[joint]]
        if above not in tree.lineage(named[joint]):
            parents[named[joint]] = above

    spine = tree.lineage(named[sk.HEAD])[:-1]
    hips, shoulders = (
        (positions[named[left]] + positions[named[right]]) / 2 for left, right in (sk.HIPS, sk.SHOULDERS)
    )
    pelvis = _pelvis(tree, named)
    if len(spine) < 2:
        raise InvalidInputError("is not a human rig: it needs legs, then arms, then a head along one spine")
    if pelvis not in spine or _distance(positions[pelvis], hips) > _FARTHEST_PELVIS * _leg(positions, named):
        nearest = min(spine, key=lambda node: _distance(positions[node], hips))
        if nearest != pelvis:
            pelvis = nearest
            parents |= {named[hip]: pelvis for hip in sk.HIPS}

    above_pelvis = spine[spine.index(pelvis) + 1 :]
    if landmarks.fork(tree, [named[joint] for joint in (sk.HEAD, *sk.SHOULDERS)]) not in above_pelvis:
        lower = [node for node in above_pelvis if quat.dot(positions[node] - shoulders, shoulders - hips).mean() < 0]
        if lower:
            parents |= _arms_on(tree, named, chest=lower[-1])
    tree.reparented(parents).with_ancestors(named.values())  # which refuses a loop
    return Armature(named, parents)


def _arms_on(tree: Hierarchy, named: dict[int, int], chest: int) -> dict[int, int]:
    """New parents that hang each arm from the chest, by way of its clavicle if it has one."""
    parents = {}
    for collar, shoulder in zip(sk.COLLARS, sk.SHOULDERS, strict=True):
        arm = named[shoulder]
        clavicle = next((node for node in names.matches(tree, sk.NAMES[collar]) if node != arm), arm)
        if clavicle not in tree.lineage(arm):
            parents[arm] = clavicle
        parents[clavicle] = chest
    return parents


def _with_followers(tree: Hierarchy, person: Armature, owned: set[int], skinned: Collection[int] | None) -> Armature:
    """The person with each loose bone that lies in the body hung from the nearest bone of the skeleton."""
    connected, named = person.connected(tree), person.named
    skeleton = connected.with_ancestors(named.values())
    candidates = names.deforming(tree) if skinned is None else skinned
    loose = set(candidates) - owned - set(skeleton)
    if not loose:
        return person
    positions, _ = connected.world(range(len(tree.nodes)))
    leg = _leg(positions, named)
    pelvis = _pelvis(connected, named)
    roots, skeleton = skeleton[: skeleton.index(pelvis)], skeleton[skeleton.index(pelvis) :]

    # A bone runs from a node to its child. The head's is as long as a skull.
    head, neck = named[sk.HEAD], connected.nodes[named[sk.HEAD]].parent
    bones = [(connected.nodes[node].parent, positions[node]) for node in skeleton[1:]]
    bones.append((head, positions[head] + _SKULL * leg * quat.unit(positions[head] - positions[neck])))
    bones += [(named[end], positions[named[end]]) for end in sk.WRISTS + sk.FEET if tree.nodes[named[end]].name]
    owners = np.array([owner for owner, _ in bones])
    starts, ends = np.array([positions[owner] for owner in owners]), np.array([end for _, end in bones])
    spine = connected.lineage(head)
    throat = spine[spine.index(landmarks.fork(connected, [named[each] for each in (sk.HEAD, *sk.SHOULDERS)])) + 1 :]

    parents = dict(person.parents)
    for node in (each for each in connected.descendants(-1) if each in loose):
        if any(_distance(positions[node], positions[root]) < _ON_A_BONE * leg for root in roots):
            continue  # a root of controls
        child = next(iter(connected.children[node]), node)
        distances = _distances_to_bones((3 * positions[node] + positions[child]) / 4, starts, ends) / leg
        if distances.min() < _ON_A_BONE:
            parents[node] = int(owners[distances.argmin()])
        elif not parents.keys() & connected.lineage(node):  # else it hangs from a follower, as a ponytail does
            on_trunk = np.where(np.isin(owners, spine), distances, np.inf)
            if on_trunk.min() < _FARTHEST_FOLLOWER:
                nearest = int(owners[on_trunk.argmin()])
                parents[node] = head if nearest in throat else nearest  # what is beside the neck is a face
            elif distances.min() < _FARTHEST_FOLLOWER and skinned is not None:
                parents[node] = int(owners[distances.argmin()])
    return Armature(named, parents)


def _distances_to_bones(point: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(bones,): how far a point (frames, 3) ever gets from each segment, whose ends are (bones, frames, 3)."""
    along = ends - starts
    share = np.clip(quat.dot(point - starts, along) / np.maximum(quat.dot(along, along), 1e-12), 0, 1)
    return quat.norm(starts + share * along - point).max(axis=(1, 2))
