"""Ties a rig that stands in any rest pose, with any axes, to our skeleton, so that it can take our rotations.

The rig is bent into our T-pose. From there each of its nodes turns as one of our joints does, and our bones are
measured on it, so its legs go exactly where ours do.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats.hierarchy import ByNode, Hierarchy
from physdiff.motion import checks, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.rigs import landmarks

SHORTEST_FOOT_M = 0.03  # from ankle to toe joint, on a body of size 1

_UPRIGHT_COSINE = 0.85  # between the up axis and the trunk, thighs and shins of a pose that stands
_SQUARE_COSINE = 0.95  # between its hips and its shoulders, and its hips and its ankles
_BACKWARD_COSINE = -0.3
_MOST_TOE_BEND = 1.3  # radians
_BENT = np.sin(np.radians(20))  # a limb bent further than this shows its own hinge
_SPREAD = np.radians(12)  # feet under legs spread further than this are taken to lean with them, not to lie flat
_TOE_HEIGHTS = (-0.01, 0.06)  # metres, on a body of size 1: where a toe joint can be if its sole is at 0


@dataclass(frozen=True)
class Pose:
    """Every node of a rig, in any one frame of reference."""

    positions: np.ndarray  # (nodes, 3)
    rotations: np.ndarray  # (nodes, 4)

    @classmethod
    def of(cls, tree: Hierarchy) -> "Pose":
        """The pose of a hierarchy with one frame."""
        nodes = range(len(tree.nodes))
        positions, rotations = tree.world(nodes)
        return cls(np.vstack([positions[node] for node in nodes]), np.vstack([rotations[node] for node in nodes]))

    def turned(self, turn: np.ndarray, scale: float) -> "Pose":
        return Pose(quat.rotate(turn, self.positions * scale), quat.multiply(turn, self.rotations))


def facing(pose: Pose, named: dict[int, int]) -> np.ndarray | None:
    """The turn that puts a pose on its feet facing +Z, or None if it does not stand square along some axis."""
    hips, knees, ankles, feet, shoulders = (
        pose.positions[[named[joint] for joint in pair]]
        for pair in (sk.HIPS, sk.KNEES, sk.ANKLES, sk.FEET, sk.SHOULDERS)
    )
    trunk = pose.positions[named[sk.HEAD]] - hips.mean(axis=0)
    up = np.round(quat.unit(trunk) / 1.4)  # the axis within 45°, if there is one
    left = quat.unit(hips[0] - hips[1])
    upright = quat.unit(np.array([trunk, *(hips - knees), *(knees - ankles)])) @ up
    square = quat.unit(np.array([shoulders[0] - shoulders[1], ankles[0] - ankles[1]])) @ left
    if not (upright.min() > _UPRIGHT_COSINE and square.min() > _SQUARE_COSINE):
        return None
    if (quat.unit(feet - ankles) @ np.cross(left, up)).max() < _BACKWARD_COSINE:
        raise InvalidInputError("its feet point backwards, or its left and right sides are swapped")
    return quat.align(up, quat.Y, left, quat.X)


def is_toeless(offsets: np.ndarray) -> np.ndarray:
    """(2,): whether each foot of a standing rig ends at its ankle, or straight below it."""
    return np.hypot(offsets[sk.FEET, 0], offsets[sk.FEET, 2]) < SHORTEST_FOOT_M * sk.size(offsets)


def _toe_height(candidates: Iterable[float], size: float) -> float | None:
    """The first of these heights of a toe joint that suggests a rig standing on the floor."""
    return next((height for height in candidates if _TOE_HEIGHTS[0] < height / size < _TOE_HEIGHTS[1]), None)


@dataclass(frozen=True)
class Binding:
    offsets: np.ndarray  # (22, 3)
    pelvis: int  # the node at our pelvis
    drivers: dict[int, int]  # each node from there to the ends of the limbs and head, to the joint that it turns with
    rotations: dict[int, np.ndarray]  # theirs in the T-pose
    toes: dict[int, tuple[np.ndarray, np.ndarray]]  # per foot joint: ankle to toe, and toe to tip, in the T-pose

    def fits(self, motion: Motion) -> bool:
        return bool(np.abs(motion.offsets - self.offsets).max() < 1e-4)

    def world_rotations(self, motion: Motion) -> ByNode:
        """(frames, 4) for each driven node, in our world."""
        world = motion.world_rotations.copy()
        for foot, (to_toe, to_tip) in self.toes.items():
            ankle = sk.PARENTS[foot]
            height = motion.joints[:, ankle, 1] + quat.rotate(world[:, ankle], to_toe)[:, 1]
            world[:, foot] = _bent_by_floor(world[:, foot], to_tip, height)
        return {node: quat.multiply(world[:, joint], self.rotations[node]) for node, joint in self.drivers.items()}


def bind(
    tree: Hierarchy,
    named: dict[int, int],
    pose: Pose,
    toe_heights: Iterable[float],
    feet: list[np.ndarray] | None = None,
    tips: list[np.ndarray | None] | None = None,
) -> Binding:
    """Measure a rig, and work out how to drive it.

    Args:
        tree: the nodes, with one frame.
        pose: standing, in metres, with Y up and facing +Z.
        toe_heights: guesses, best first, at how high the toe joints are above the floor.
        feet: the mesh's points in that pose, for the left and the right foot. They overrule the guesses.
        tips: the front of each toe, if it is known.
    """
    marks = landmarks.locate(tree, named, dict(enumerate(pose.positions[:, None])))
    joints, pelvis = marks.joints[0], marks.nodes[sk.PELVIS]
    offsets = joints - joints[np.maximum(sk.PARENTS, 0)]
    to_toes, size = offsets[sk.FEET], sk.size(offsets)
    toeless = is_toeless(offsets)
    offsets[sk.FEET] = np.where(toeless[:, None], size * sk.OFFSETS[sk.FEET], to_toes)
    turns = _to_t_pose(offsets)
    offsets, to_toes = quat.rotate(turns[sk.PARENTS], offsets), quat.rotate(turns[sk.ANKLES], to_toes)

    # Our foot joint moves up or down from the rig's, until the sole that hangs from it is the rig's own.
    height = _toe_height(toe_heights, size)
    if feet and all(map(len, feet)):
        soles = (quat.rotate(turns[ankle], each - joints[ankle]) for ankle, each in zip(sk.ANKLES, feet, strict=True))
        depths = np.array([-each[:, 1].min() for each in soles])
    elif height is not None and not toeless.any():
        depths = height - to_toes[:, 1]
    else:
        depths = surface.sole_depth(offsets)
    offsets[sk.FEET, 1] += surface.sole_depth(offsets) - depths

    toes = {}
    for foot, to_toe, depth, tip in zip(sk.FEET, to_toes, depths, tips or (None, None), strict=True):
        if tip is not None and (to_tip := quat.rotate(turns[foot], tip - joints[foot]))[2] > 0.01:
            toes[foot] = to_toe, np.array([to_tip[0], max(to_tip[1], -depth - to_toe[1]), to_tip[2]])
    drivers = _drivers(tree, named, marks)
    rotations = {node: quat.multiply(turns[joint], pose.rotations[node]) for node, joint in drivers.items()}
    return Binding(checks.offsets("the rig", offsets), pelvis, drivers, rotations, toes)


def _drivers(tree: Hierarchy, named: dict[int, int], marks: landmarks.Landmarks) -> dict[int, int]:
    """Whatever carries the legs is part of the pelvis, and what carries the arms is no higher than the chest."""
    drivers: dict[int, int] = {}
    pelvis = marks.nodes[sk.PELVIS]
    legs, arms = ({n for joint in pair for n in tree.lineage(named[joint])[:-1]} for pair in (sk.HIPS, sk.SHOULDERS))
    body = tree.with_ancestors(named.values())
    for node in body[body.index(pelvis) :]:
        joint = sk.PELVIS if node in legs else marks.drivers.get(node, drivers.get(tree.nodes[node].parent, sk.PELVIS))
        drivers[node] = sk.CHEST if node in arms and joint == sk.NECK else joint
    return drivers


def _to_t_pose(bones: np.ndarray) -> np.ndarray:
    """(22, 4): how to turn each joint in the world, so that limbs are as straight, and lie the same way, as ours."""
    turns = np.tile(quat.IDENTITY, (sk.JOINTS, 1))
    for middles, ends, our_axes in (sk.KNEES, sk.ANKLES, sk.KNEE_AXES), (sk.ELBOWS, sk.WRISTS, sk.ELBOW_AXES):
        (upper, lower), ours = bones[[middles, ends]], sk.OFFSETS[[middles, ends]]
        axes = quat.rotate(quat.between(ours.sum(axis=0), upper + lower), our_axes)
        bend = quat.cross(quat.unit(upper), quat.unit(lower))
        axes = np.where((quat.norm(bend) > _BENT) & (quat.dot(bend, axes) > 0), quat.unit(bend), axes)
        angle = quat.angle_about(our_axes, *ours) - quat.angle_about(axes, upper, lower)
        unbend = quat.from_rotvec(axes * angle[:, None])
        turns[sk.PARENTS[middles]] = quat.align(upper + quat.rotate(unbend, lower), ours.sum(axis=0), axes, our_axes)
        turns[middles] = turns[ends] = quat.multiply(turns[sk.PARENTS[middles]], unbend)

    legs, out = bones[sk.KNEES] + bones[sk.ANKLES], np.array([1, -1])
    spread = np.arctan2(legs[:, 0], -legs[:, 1])
    level = quat.about(quat.Z, -spread * (abs(spread) > _SPREAD))
    toe_out, our_toe_out = (
        out * quat.angle_about(quat.Y, quat.Z, feet)
        for feet in (quat.rotate(level, bones[sk.FEET]), sk.OFFSETS[sk.FEET])
    )
    forward = quat.about(quat.Y, out * (np.clip(toe_out, 0, our_toe_out) - toe_out))
    turns[sk.ANKLES] = turns[sk.FEET] = quat.multiply(forward, level)
    return turns


def _bent_by_floor(world: np.ndarray, to_tip: np.ndarray, height: np.ndarray) -> np.ndarray:
    """A toe's rotations, bent up wherever its tip would be under the floor. The simulated foot is shorter."""
    level, raised = (quat.rotate(world, each)[:, 1] for each in (to_tip, np.cross(to_tip, quat.X)))
    # Bent by an angle, the tip is at height + level cos(angle) + raised sin(angle).
    reach = np.maximum(np.hypot(level, raised), 1e-9)
    angle = np.arcsin(np.clip(-height / reach, -1, 0.3)) - np.arctan2(level, raised)
    # The bend sets in smoothly, and fades out as the foot points backwards and lies on the top of its toes.
    most = np.clip(np.minimum(-8 * (height + level) / reach, _MOST_TOE_BEND + 2 * raised / reach), 0, _MOST_TOE_BEND)
    return quat.multiply(world, quat.about(quat.X, -np.clip(angle, 0, most)))
