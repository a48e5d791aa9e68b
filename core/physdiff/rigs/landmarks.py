"""Where our 22 joints are on a rig that may have more joints, or fewer, in any units and with any up axis."""

from dataclasses import dataclass

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats.axes import Y_UP_FROM_Z_UP, stance
from physdiff.formats.hierarchy import ByNode, Hierarchy
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk

_TRUNK = [*sk.SPINE, sk.NECK]
_TRUNK_SHARES = np.cumsum(quat.norm(sk.OFFSETS[_TRUNK])) / sk.length(sk.OFFSETS, [*_TRUNK, sk.HEAD])
_SNAP = 0.13  # of the trunk's length: how far one of our joints moves to coincide with one of the rig's
_SHORTEST_VERTEBRA = 0.03  # of the trunk's length; a spine with a shorter bone is not laid out as ours is
_HIGHEST_NECK = 0.96  # likewise; a joint above this is part of the head
_ON_A_NODE = 0.02  # of a bone's length
_NEAREST_CLAVICLES = 0.1  # of the shoulders' width; nearer ones start on the spine
_USUAL_SIZES = (0.6, 1.4)  # of a body, beside the default one, that a unit must give to be believed
_REST_POSE_WEIGHT, _Z_UP_MARGIN = 0.35, 0.15  # in the evidence for an up axis; with little between them, Y is likelier
_METRES_PER_UNIT = (0.01, 1.0, 0.001, 0.0254, 0.0254 / 0.45, 0.1)  # the fifth is CMU's
_ORDINARY = {"trunk and neck": (0.4, 1.25), "arms": (0.4, 1.1)}  # lengths, in legs
_STYLISED = {"trunk and neck": (0.25, 3.5), "arms": (0.25, 2.5)}  # allowed on a body that stands on two legs
_ERECT_COSINE = 0.85  # between the trunk and the legs of such a body


@dataclass(frozen=True)
class Landmarks:
    joints: np.ndarray  # (frames, 22, 3) in the file's own world
    nodes: dict[int, int]  # our joint to the node that is exactly there, where there is one
    drivers: dict[int, int]  # node to the joint of ours whose turns it should follow
    carriers: dict[int, int]  # each of our joints to the node that its bone turns with


def fork(tree: Hierarchy, nodes: list[int]) -> int:
    """The lowest node that all of these hang from, or -1 if there is none."""
    shared = set.intersection(*(set(tree.lineage(node)) for node in nodes))
    return next((node for node in reversed(tree.lineage(nodes[0])) if node in shared), -1)


def locate(tree: Hierarchy, named: dict[int, int], positions: ByNode, is_biped: bool = False) -> Landmarks:
    """Our joints on a rig whose limbs and head are `named`. `is_biped` says that it is known to stand on two legs."""
    spine = tree.lineage(named[sk.HEAD])
    pelvis, chest = (fork(tree, [named[joint] for joint in (sk.HEAD, *pair)]) for pair in (sk.HIPS, sk.SHOULDERS))
    if pelvis < 0 or chest not in spine[spine.index(pelvis) + 1 : -1]:
        raise InvalidInputError("is not a human rig: it needs legs, then arms, then a head along one spine")
    pelvis = _past_bipeds_spine(tree, pelvis, named[sk.HEAD], positions)
    spine = spine[spine.index(pelvis) :]
    nodes = named | {sk.PELVIS: pelvis}
    joints = np.empty((len(positions[pelvis]), sk.JOINTS, 3))
    for joint, node in nodes.items():
        joints[:, joint] = positions[node]

    # The trunk: our joints lie along the line through the rig's.
    line = np.stack([positions[node] for node in spine], axis=1)
    along = np.cumsum([0, *np.median(quat.norm(np.diff(line, axis=1))[..., 0], axis=0)])
    _check_proportions(joints, along[-1], is_biped)
    along /= along[-1]
    shares, carriers = _trunk_shares(along), {}
    for joint, share in zip(_TRUNK, shares, strict=True):
        place = np.interp(share, along, np.arange(len(spine)))
        low = min(int(place), len(spine) - 2)
        joints[:, joint] = line[:, low] + (place - low) * (line[:, low + 1] - line[:, low])
        carriers[joint] = spine[low]
        if abs(place - round(place)) < _ON_A_NODE:
            nodes[joint] = spine[round(place)]
    drivers = {}
    for node, middle in zip(spine[:-1], (along[:-1] + along[1:]) / 2, strict=True):
        drivers[node] = [sk.PELVIS, *_TRUNK][np.searchsorted(shares, middle)]
    drivers |= {node: joint for joint, node in named.items()} | {pelvis: sk.PELVIS}

    # The collars: at the rig's clavicles, or halfway to the shoulders if those start on the spine or are missing.
    clavicles = [tree.nodes[named[shoulder]].parent for shoulder in sk.SHOULDERS]
    drivers |= {node: collar for node, collar in zip(clavicles, sk.COLLARS, strict=True) if node not in spine}
    left, right = (positions[node] for node in clavicles)
    if _distance(left, right) > _NEAREST_CLAVICLES * _distance(*joints[:, sk.SHOULDERS].swapaxes(0, 1)):
        nodes |= dict(zip(sk.COLLARS, clavicles, strict=True))
        joints[:, sk.COLLARS] = np.stack([left, right], axis=1)
    else:
        upper_chest = joints[:, [sk.CHEST, sk.NECK]].mean(axis=1, keepdims=True)
        joints[:, sk.COLLARS] = (joints[:, sk.SHOULDERS] + upper_chest) / 2
    carriers |= dict(zip(sk.COLLARS, clavicles, strict=True)) | nodes
    if nodes.get(sk.NECK) != chest:  # some rigs hang the arms from the neck
        carriers[sk.CHEST] = chest
    return Landmarks(joints, nodes, drivers, carriers)


def _past_bipeds_spine(tree: Hierarchy, legs_fork: int, head: int, positions: ByNode) -> int:
    """The pelvis. 3ds Max's Biped hangs the thighs from the first joint of the spine, not from the pelvis before it."""
    before = tree.nodes[legs_fork].parent
    if before < 0 or "spine" not in tree.nodes[legs_fork].name.lower():
        return legs_fork
    gap, trunk = (_distance(positions[legs_fork], positions[node]) for node in (before, head))
    return before if gap < trunk / 2 else legs_fork  # a node on the floor is no pelvis


def _trunk_shares(along: np.ndarray) -> np.ndarray:
    """How far our spine and neck joints lie along a trunk, from 0 to 1, given how far the rig's own do."""
    if len(along) == len(_TRUNK) + 2 and np.diff(along).min() > _SHORTEST_VERTEBRA:
        return along[1:-1]
    shares = _TRUNK_SHARES.copy()
    for share in np.unique(along[1:-1].round(3)):
        nearest = np.argmin(np.abs(_TRUNK_SHARES - share))
        if abs(share - _TRUNK_SHARES[nearest]) < _SNAP and share < _HIGHEST_NECK:
            shares[nearest] = share
    return shares


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    return max(float(np.median(quat.norm(a - b))), 1e-12)


def _limb(joints: np.ndarray, ends: list[int]) -> float:
    return sum(_distance(joints[:, joint], joints[:, sk.PARENTS[joint]]) for joint in ends) / 2


def _check_proportions(joints: np.ndarray, trunk: float, is_biped: bool) -> None:
    hips, ankles = joints[:, sk.HIPS].mean(axis=1), joints[:, sk.ANKLES].mean(axis=1)
    erectness = quat.dot(quat.unit(joints[:, sk.HEAD] - hips), quat.unit(hips - ankles)).max()
    allowed = _STYLISED if is_biped or erectness > _ERECT_COSINE else _ORDINARY
    leg = _limb(joints, sk.KNEES + sk.ANKLES)
    for part, length in ("trunk and neck", trunk), ("arms", _limb(joints, sk.ELBOWS + sk.WRISTS)):
        low, high = allowed[part]
        if not low <= length / leg <= high:
            raise InvalidInputError(
                f"is not a human rig: its {part} are {length / leg:.2g} times as long as its legs, not {low} to {high}"
            )


def metres_per_unit(joints: np.ndarray) -> float:
    """The usual unit that gives a human height, or else whatever makes the body as large as the default one."""
    leg, trunk = _limb(joints, sk.KNEES + sk.ANKLES), 2 * _limb(joints, [*_TRUNK, sk.HEAD])
    to_default = sk.leg_length(sk.OFFSETS) / leg
    if trunk / leg > _ORDINARY["trunk and neck"][1]:  # such short legs say little about the body's size
        to_default = (sk.leg_length(sk.OFFSETS) + sk.length(sk.OFFSETS, [*_TRUNK, sk.HEAD])) / (leg + trunk)
    smallest, largest = _USUAL_SIZES
    return next((unit for unit in _METRES_PER_UNIT if smallest < unit / to_default < largest), to_default)


def upright(joints: np.ndarray, rest_spine: np.ndarray) -> np.ndarray:
    """The rotation from the file's world to Y up, given joints in metres.

    Up is the axis that the body stands along, that its lowest point is near zero on, and that its rest pose
    stands along. Lying or floating misleads one of these, but not all.
    """
    stands, off_floor = stance(joints)
    evidence = stands - np.minimum(off_floor, 1) + _REST_POSE_WEIGHT * quat.unit(rest_spine)
    return Y_UP_FROM_Z_UP if evidence[2] > evidence[1] + _Z_UP_MARGIN else quat.IDENTITY
