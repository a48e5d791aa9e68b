"""One person's animation in a user's file as a motion, and a changed motion put back into that animation."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from physdiff.formats import axes
from physdiff.formats.hierarchy import ByNode, Hierarchy, Tracks
from physdiff.motion import bodies, checks, hands
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.source import Source
from physdiff.rigs import fingers, fitting, landmarks
from physdiff.rigs.armature import Armature
from physdiff.rigs.body import Body, floor_root

_SLIDING_M = 0.01
_SAME_CLOSURE = 0.02  # a hand that is closed this nearly as it was recorded keeps its recorded fingers
_OTHER_CLOSURE = 0.15  # one that differs by this much is curled by its closure alone


class Recording:
    kind = ""  # the format that it is written back in

    def __init__(
        self,
        clip: Hierarchy,
        armature: Armature,
        fps: float,
        unit: float | None = None,
        to_ours: np.ndarray | None = None,
        t_pose: ByNode | None = None,
    ) -> None:
        """Reads a clip of at least two frames. What is not given is worked out from it.

        Args:
            unit: metres in one of the file's.
            to_ours: the rotation from the file's world to Y up.
            t_pose: each driven node's world rotation when the rig stands in our T-pose.
        """
        self._clip, tree = clip, armature.connected(clip)
        positions, rotations = tree.world(armature.named.values())
        marks = landmarks.locate(tree, armature.named, positions, is_biped=t_pose is not None)
        if axes.is_mirrored(marks.joints):
            warnings.warn("the rig's left and right sides are named the wrong way round, and are swapped", stacklevel=2)
            armature = armature.with_sides_swapped()
            marks = landmarks.locate(tree, armature.named, positions, is_biped=t_pose is not None)
        pelvis = marks.nodes[sk.PELVIS]
        if unit is None:
            unit = landmarks.metres_per_unit(marks.joints)
        if to_ours is None:
            spine = tree.lineage(armature.named[sk.HEAD])
            rest_spine = np.sum([tree.nodes[node].offset for node in spine[spine.index(pelvis) + 1 :]], axis=0)
            to_ours = landmarks.upright(marks.joints * unit, rest_spine)

        joints = checks.positions("joints", quat.rotate(to_ours, marks.joints * unit), (None, sk.JOINTS, 3))
        carriers = [marks.carriers[joint] for joint in range(sk.JOINTS)]
        own = quat.multiply(to_ours, np.stack([rotations[node] for node in carriers], axis=1))
        if t_pose is not None:
            at_rest = np.array([t_pose[node] for node in carriers])
            offsets, world = fitting.from_t_pose(joints, quat.multiply(own, quat.inverse(at_rest)))
        else:
            offsets, world = fitting.from_any_pose(joints, own, to_ours, fps)

        found = fingers.find(tree, [armature.named[wrist] for wrist in sk.WRISTS])
        self.body = Body(armature, pelvis, marks.drivers, found, unit, to_ours, floor_root(clip, pelvis, unit, to_ours))
        closure = fingers.closure(tree, found) if found else None
        self._motion = Motion(joints[:, sk.PELVIS], sk.local_from_world(world), fps, offsets, hands=closure)

    def motion(self, name: str = "") -> Motion:
        return replace(self._motion, source=Source(self, self, np.arange(self._motion.frames, dtype=float), name=name))

    def pose(self, motion: Motion) -> Any:
        """The contents of its file, with the motion in it."""
        raise NotImplementedError

    def neutral(self) -> ByNode:
        """Each driven node's world rotation when our joints have none: the mean over the clip of how they differ."""
        ours = quat.multiply(quat.inverse(self.body.to_ours), self._motion.world_rotations)
        _, rotations = self._clip.world(self.body.drivers)
        drivers = self.body.drivers.items()
        return {node: fitting.mean(quat.relative(ours[:, joint], rotations[node])) for node, joint in drivers}

    def frames_for(self, motion: Motion) -> np.ndarray:
        """The frames whose fingers, face and props go with a motion's. One that follows none gets the first."""
        frames = motion.source.frames_of(motion.frames) if motion.source else None
        return np.zeros(motion.frames) if frames is None else frames

    def tracks(self, motion: Motion) -> Tracks:
        """The clip with each bone turned by as much as `motion` differs from it. All else is as it was recorded."""
        assert motion.source
        frames, body = self.frames_for(motion), self.body
        clip, recorded = self._clip.at(frames), self._motion.at(frames, motion.fps)
        has_own_fingers = not motion.source.is_mirrored and not _reclosed(motion, recorded.hands).any()
        directions = None if has_own_fingers or not body.hands else finger_directions(motion)
        is_mirrored, follows = motion.source.is_mirrored, motion.source.frames_of(motion.frames) is not None
        slid = self._sliding_nodes(clip) if is_mirrored else {}
        if not slid:
            motion = bodies.onto(motion, recorded.offsets)
        to_file = quat.inverse(body.to_ours)

        if is_mirrored or not follows:  # what each bone did besides following ours belongs to another movement
            ours = quat.multiply(to_file, motion.world_rotations)
            rotations = {node: quat.multiply(ours[:, body.drivers[node]], at) for node, at in self.neutral().items()}
            root_rotations, root_positions = self._mirrored_roots(clip) if is_mirrored else ({}, {})
            roots = clip.posed(motion.frames, root_rotations, root_positions)
            positions = root_positions | body.carrying(roots, motion.root)
            positions |= {node: body.to_file(motion.joints[:, joint]) for joint, node in slid.items()}
            return body.posed(clip, motion, root_rotations | rotations, positions, directions)

        changes = quat.multiply(motion.world_rotations, quat.inverse(recorded.world_rotations))
        changes[..., :3] = quat.rotate(to_file, changes[..., :3])
        _, before = clip.world(body.drivers)
        rotations = {node: quat.multiply(changes[:, joint], before[node]) for node, joint in body.drivers.items()}
        has_moved = np.abs(motion.root - recorded.root).max() > 1e-9
        return body.posed(clip, motion, rotations, body.carrying(clip, motion.root) if has_moved else {}, directions)

    def _sliding_nodes(self, clip: Hierarchy) -> dict[int, int]:
        """The limbs' nodes by our joints, if the animator has moved any of them off its bone. Otherwise none."""
        limbs = {joint: node for joint, node in self.body.armature.named.items() if joint not in sk.LEAVES}
        slides = [np.abs(clip.translation(node) - clip.nodes[node].offset).max() for node in limbs.values()]
        return limbs if max(slides) * self.body.unit > _SLIDING_M else {}

    def _mirrored_roots(self, clip: Hierarchy) -> tuple[ByNode, ByNode]:
        """World rotations and positions of the bones above the pelvis that travel, in the mirror image."""
        roots = clip.lineage(self.body.pelvis)[:-1]
        places, turns = clip.world(roots)
        rotations, positions = {}, {}
        for node in roots:
            if np.ptp(clip.translation(node), axis=0).any():
                positions[node] = places[node] * (-1, 1, 1)  # X is the same axis with Y up and with Z up
            if np.ptp(clip.rotation(node), axis=0).any():
                since_start = quat.multiply(turns[node], quat.inverse(turns[node][0]))
                rotations[node] = quat.multiply(since_start * (1, -1, -1, 1), turns[node][0])
        return rotations, positions

    def fingers_at(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How the fingers lie in these fractional frames, and how far the hands are closed."""
        tree = self.body.armature.connected(self._clip.at(frames))
        closure = self._motion.at(frames, self._motion.fps).hands
        assert closure is not None
        return fingers.directions(tree, self.body.hands), closure


def finger_directions(motion: Motion) -> np.ndarray | None:
    """How a motion's fingers lie: as they were recorded, except where its hands have since been opened or closed."""
    curled = None if motion.hands is None else hands.curled(motion.hands)
    source = motion.source
    if not source or not isinstance(source.recording, Recording) or not source.recording.body.hands:
        return curled
    if (frames := source.frames_of(motion.frames)) is None:
        return curled
    recorded, closure = source.recording.fingers_at(frames)
    if source.is_mirrored:
        recorded, closure = recorded[:, ::-1], closure[:, ::-1]
    if curled is None:
        return recorded
    share = _reclosed(motion, closure)[..., None, None, None]
    return quat.unit(recorded + share * (curled - recorded))


def _reclosed(motion: Motion, recorded: np.ndarray | None) -> np.ndarray:
    """(frames, 2): from 0 where a hand is closed as it was recorded, to 1 where it is closed quite differently."""
    if motion.hands is None or recorded is None:
        return np.zeros((motion.frames, 2))
    return np.clip((np.abs(motion.hands - recorded) - _SAME_CLOSURE) / (_OTHER_CLOSURE - _SAME_CLOSURE), 0, 1)
