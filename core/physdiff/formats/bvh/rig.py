"""A user's rig as a motion, and a changed motion put back on that rig."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats.bvh import landmarks, names
from physdiff.formats.bvh.tree import Bvh, euler_curves
from physdiff.motion import checks, ik
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.rigs import fingers

_LIMB_BONES = sk.KNEES + sk.ANKLES + sk.ELBOWS + sk.WRISTS
_ONLY_CHILDREN = np.flatnonzero(np.bincount(sk.PARENTS[1:], minlength=sk.JOINTS)[sk.PARENTS[1:]] == 1) + 1
_T_POSE_COSINE = np.cos(np.radians(15))


class Rig:
    def __init__(self, bvh: Bvh, given_names: Mapping[str, str]) -> None:
        self._file = bvh
        self._calibration_frame = _starts_with_calibration(bvh)
        self._bvh = replace(
            bvh, values=bvh.values[np.maximum(np.arange(len(bvh.values)), int(self._calibration_frame))]
        )
        named = names.find(bvh, given_names)
        positions, self._rotations = self._bvh.world(named.values())
        self._marks = landmarks.locate(self._bvh, named, positions)
        self.unit = landmarks.metres_per_unit(self._marks.joints)
        spine = bvh.lineage(named[sk.HEAD])
        rest_spine = sum(bvh.nodes[node].offset for node in spine if node > self._marks.nodes[sk.PELVIS])
        self._to_ours = landmarks.upright(self._marks.joints * self.unit, np.asarray(rest_spine))

        joints = checks.positions(
            "joints", quat.rotate(self._to_ours, self._marks.joints * self.unit), (None, sk.JOINTS, 3)
        )
        # Frame times are written to a few digits: 0.033333 means 30 fps, and 0.033367 does not.
        rate = checks.fps(1 / bvh.frame_time)
        fps = float(round(rate)) if abs(rate / round(rate) - 1) < 5e-4 else rate
        offsets, world = self._as_t_pose(joints) or self._by_ik(joints, fps)
        hands = fingers.closure(self._bvh, [named[wrist] for wrist in sk.WRISTS])
        self._motion = Motion(joints[:, sk.PELVIS], sk.local_from_world(world), fps, offsets, hands=hands)

    def motion(self) -> Motion:
        return replace(self._motion, source=self)

    def _world_rotation(self, joint: int) -> np.ndarray:
        return quat.multiply(self._to_ours, self._rotations[self._marks.carriers[joint]])

    def _as_t_pose(self, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Offsets and world rotations as the file has them, twists included, if its rest pose is a T-pose."""
        own = np.stack([self._world_rotation(joint) for joint in range(sk.JOINTS)], axis=1)
        parents = np.maximum(sk.PARENTS, 0)
        bones = joints - joints[:, parents]
        at_rest = np.median(quat.rotate(quat.inverse(own[:, parents]), bones), axis=0)
        # The rest pose is in the file's world too, unless the root's rotation is what stands it up.
        for to_ours in self._to_ours, quat.IDENTITY:
            offsets = quat.rotate(to_ours, at_rest)
            if _is_t_pose(offsets):
                world = quat.multiply(own, quat.inverse(to_ours))
                # Where a bone of ours spans a joint of the rig, its direction comes from the positions.
                children, aimed = _ONLY_CHILDREN, sk.PARENTS[_ONLY_CHILDREN]
                world[:, aimed] = ik.aim(world[:, aimed], offsets[children], bones[:, children])
                return checks.offsets("the rig", offsets), world
        return None

    def _by_ik(self, joints: np.ndarray, fps: float) -> tuple[np.ndarray, np.ndarray]:
        """The same from positions, which mean the same in any rest pose."""
        offsets = checks.offsets("the rig", ik.fit_offsets(joints, _straight_template(joints, fps)))
        world = sk.world_from_local(ik.fit_rotations(joints, offsets, fps))
        # Positions cannot show how head, hands and toes turn. Their average over the clip is taken as neutral.
        for joint in sk.LEAVES:
            own = self._world_rotation(joint)
            world[:, joint] = quat.multiply(own, _mean(quat.relative(own, world[:, joint])))
        return offsets, world

    def neutral(self) -> dict[int, np.ndarray]:
        """Each driven node's world rotation when our joints have none: the mean over the clip of how they differ."""
        ours = quat.multiply(quat.inverse(self._to_ours), self._motion.world_rotations)
        return {
            node: _mean(quat.relative(ours[:, joint], self._rotations[node]))
            for node, joint in self._marks.drivers.items()
        }

    def fits(self, motion: Motion) -> bool:
        return (motion.frames, motion.fps) == (self._motion.frames, self._motion.fps)

    def pose(self, motion: Motion) -> Bvh:
        """The file with each bone turned by as much as `motion` differs from it. Other channels are untouched."""
        changes = quat.multiply(motion.world_rotations, quat.inverse(self._motion.world_rotations))
        changes[..., :3] = quat.rotate(quat.inverse(self._to_ours), changes[..., :3])
        values, change_of = self._bvh.values.copy(), {-1: quat.IDENTITY}
        for index in sorted(self._rotations.keys() - {-1}):
            node = self._bvh.nodes[index]
            change_of[index] = change_of[node.parent]
            if index not in self._marks.drivers or not node.name:
                continue
            change = changes[:, self._marks.drivers[index]]
            if quat.norm(quat.relative(change_of[node.parent], change)[..., :3]).max() > 1e-6:
                if len(columns := node.columns("rotation")) < 3:
                    raise InvalidInputError(f"the rig's {node.name!r} needs three rotation channels to hold the result")
                parent = quat.multiply(change_of[node.parent], self._rotations[node.parent])
                local = quat.relative(parent, quat.multiply(change, self._rotations[index]))
                values[:, list(columns.values())], change_of[index] = (
                    euler_curves(local, "".join(columns)),
                    change,
                )

        if np.any(shift := quat.rotate(quat.inverse(self._to_ours), motion.root - self._motion.root) / self.unit):
            lineage = (self._bvh.nodes[index] for index in reversed(self._bvh.lineage(self._marks.nodes[sk.PELVIS])))
            if not (mover := next((node for node in lineage if len(node.columns("position")) == 3), None)):
                raise InvalidInputError("the rig's root needs three position channels to hold the result")
            columns = mover.columns("position")
            values[:, [columns[axis] for axis in "XYZ"]] += quat.rotate(
                quat.inverse(self._rotations[mover.parent]), shift
            )
        if self._calibration_frame:
            values[0] = self._file.values[0]
        return replace(self._file, values=values)


def _is_t_pose(offsets: np.ndarray) -> bool:
    likeness = quat.dot(quat.unit(offsets), quat.unit(sk.OFFSETS))
    limbs_agree = likeness[_LIMB_BONES].min() > _T_POSE_COSINE and likeness[sk.FEET].min() > 0.85
    return bool(limbs_agree and likeness[[sk.SPINE2, sk.NECK]].min() > 0.7)


def _mean(rotations: np.ndarray) -> np.ndarray:
    return np.linalg.eigh(rotations.T @ rotations)[1][:, -1]


def _starts_with_calibration(bvh: Bvh) -> bool:
    """Whether frame 0 is a T-pose put there for retargeting: a jump to frame 1 unlike any that follows."""
    columns = [column for node in bvh.nodes for column in node.columns("rotation").values()]
    if len(bvh.values) < 5 or not columns:
        return False
    start = replace(bvh, values=bvh.values[:12])
    rotations = np.stack([start.rotation(index) for index, node in enumerate(bvh.nodes) if node.name], axis=1)
    turns = quat.norm(quat.to_rotvec(quat.relative(rotations[:-1], rotations[1:]))).sum(axis=(1, 2))
    return bool(turns[0] > 1.5 and turns[0] > 5 * turns[1:].max())


def _straight_template(joints: np.ndarray, fps: float) -> np.ndarray:
    """Bone directions for a rig: a straight spine and limbs, and feet pitched as they are when planted."""
    template = sk.OFFSETS.copy()
    template[[*sk.SPINE[1:], sk.NECK, sk.HEAD, *sk.KNEES, *sk.ANKLES]] *= quat.Y
    template[sk.ELBOWS + sk.WRISTS] *= quat.X
    ankles, toes = joints[:, sk.ANKLES], joints[:, sk.FEET]
    speed = (quat.norm(np.gradient(ankles, axis=0)) + quat.norm(np.gradient(toes, axis=0)))[..., 0] * fps
    unrest = speed + 10 * ankles[..., 1]
    pitch = np.median(-np.arcsin(quat.unit(toes - ankles)[..., 1][unrest <= np.percentile(unrest, 15)]))
    if 0.05 < pitch < 0.9:  # otherwise the feet are never flat
        template[sk.FEET] = 0, -np.sin(pitch), np.cos(pitch)
    return template
