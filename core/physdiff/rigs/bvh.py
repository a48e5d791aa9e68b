"""A BVH file as motions, and as a character. Its hierarchy, units and channel order are kept."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.formats import Hints, frame_rate
from physdiff.formats.bvh import syntax
from physdiff.formats.bvh.tree import Bvh
from physdiff.formats.hierarchy import Tracks
from physdiff.formats.rooting import Placing
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.rigs import armature, binding, fingers, landmarks
from physdiff.rigs.armature import Armature
from physdiff.rigs.body import Body, floor_root
from physdiff.rigs.puppet import Puppet
from physdiff.rigs.recording import Recording

_BYTES_PER_VALUE = 10
_MEASURED_FRAMES = 2000  # of a character, at most, evenly spaced
# A first frame is a calibration pose if the joints turn this many radians in all to the second, and this many times as
# far as in any of the next frames.
_CALIBRATION_RADIANS, _CALIBRATION_RATIO = 1.5, 5


def read(data: bytes, hints: Hints) -> list[Motion]:
    """A motion for each person in the file. A single frame is a pose, which is held for two."""
    bvh = syntax.parse(data)
    fps = frame_rate(1 / bvh.frame_time, hints)
    calibration = bvh.values[0] if _starts_with_calibration(bvh) else None
    frames = np.clip(np.arange(max(bvh.frames, 2)), 0 if calibration is None else 1, bvh.frames - 1)
    clip = bvh.at(frames)
    return [BvhRecording(clip, person, fps, calibration).motion() for person in armature.find_all(clip, hints.names)]


class BvhRecording(Recording):
    kind = "bvh"

    def __init__(self, clip: Bvh, person: Armature, fps: float, calibration: np.ndarray | None) -> None:
        super().__init__(clip, person, fps)
        self._calibration = None if calibration is None else replace(clip, values=calibration[None])

    def pose(self, motion: Motion) -> tuple[Bvh, Placing]:
        """The file, and where the body is in it. A calibration pose that opened it does so still."""
        tracks = self.tracks(motion)
        bvh = _written(tracks, motion.fps)
        frames = self.frames_for(motion)
        if self._calibration and frames[0] == 0 and frames[1] > 0 and not motion.loop:
            first = self._calibration
            rotations = {node: first.rotation(node) for node in tracks.rotations if not first.can_turn(node)}
            translations = {node: first.translation(node) for node in tracks.translations}
            bvh.values[0] = first.replaced(rotations, translations).values[0]
        return bvh, self.body.placing


class BvhPuppet(Puppet):
    kind = "bvh"

    def __init__(self, data: bytes, given_names: Mapping[str, str]) -> None:
        bvh = syntax.parse(data, min_frames=0)
        bvh = replace(bvh, values=bvh.values[:: 1 + bvh.frames // _MEASURED_FRAMES])
        self.frame_bytes = bvh.values.shape[1] * _BYTES_PER_VALUE
        rest = _zero_pose(bvh)
        clip = bvh if bvh.frames else rest
        person = armature.find_all(clip, given_names)[0]
        named = person.named

        pose = binding.Pose.of(rest)
        turn = binding.facing(pose, named)
        moving = person.connected(clip)
        marks = landmarks.locate(moving, named, moving.world(named.values())[0], is_biped=turn is not None)
        pelvis, unit = marks.nodes[sk.PELVIS], landmarks.metres_per_unit(marks.joints)
        rest_pelvis, rest_head = pose.positions[[pelvis, named[sk.HEAD]]]
        to_ours = landmarks.upright(marks.joints * unit, rest_head - rest_pelvis)
        if turn is None and bvh.frames:
            rest = _neutral_pose(bvh, person, rest)
            pose = binding.Pose.of(rest)
            turn = binding.facing(pose, named)
        if turn is None:
            raise InvalidInputError("does not stand in its rest pose or its frames; export it in a T-pose or an A-pose")
        pose = pose.turned(turn, unit)

        # Even a rest pose that is no pose tends to have its pelvis at standing height, along one axis or another.
        toes = [named[foot] for foot in sk.FEET]
        drop = pose.positions[pelvis, 1] - pose.positions[toes, 1].min()
        in_clip = quat.rotate(to_ours, marks.joints[:, sk.FEET] * unit)[..., 1].min(axis=1)
        heights = abs(rest_pelvis).max() * unit - drop, np.percentile(in_clip, 10)
        tips = [pose.positions[rest.children[toe][0]] if rest.children[toe] else None for toe in toes]
        tree = person.connected(rest)
        self.rest, self.binding = rest, binding.bind(tree, named, pose, heights, tips=tips)
        hands = fingers.find(tree, [named[wrist] for wrist in sk.WRISTS])
        root = floor_root(clip, pelvis, unit, to_ours)
        self.body = Body(person, self.binding.pelvis, self.binding.drivers, hands, unit, to_ours, root)

    def pose(self, motion: Motion) -> tuple[Bvh, Placing]:
        """The file, and where the body is in it."""
        if motion.frames * self.frame_bytes > limits.MAX_FILE_BYTES:
            raise InvalidInputError(f"on this rig the motion would take more than {limits.MAX_FILE_BYTES >> 20} MiB")
        return _written(self.tracks(motion), motion.fps), self.body.placing


def _written(tracks: Tracks, fps: float) -> Bvh:
    assert isinstance(tracks.base, Bvh)
    bvh = tracks.base.at(np.arange(tracks.frames))
    return replace(bvh.replaced(tracks.rotations, tracks.translations), frame_time=1 / fps)


def _starts_with_calibration(bvh: Bvh) -> bool:
    """Whether frame 0 is a T-pose put there for retargeting: a jump to frame 1 unlike any that follows."""
    if bvh.frames < 5:
        return False
    start = replace(bvh, values=bvh.values[:12])
    rotations = np.stack([start.rotation(index) for index in range(len(bvh.nodes))], axis=1)
    turns = quat.norm(quat.to_rotvec(quat.relative(rotations[:-1], rotations[1:]))).sum(axis=(1, 2))
    return bool(turns[0] > _CALIBRATION_RADIANS and turns[0] > _CALIBRATION_RATIO * turns[1:].max())


def _zero_pose(bvh: Bvh) -> Bvh:
    """One frame with no rotation. A position channel holds its offset or, if that is zero and it is steady, its own."""
    values = np.zeros((1, bvh.values.shape[1]))
    for node in bvh.nodes:
        for axis, column in node.columns("position").items():
            curve = bvh.values[:, column]
            if len(curve) and not node.offset.any() and np.ptp(curve) <= 0.01 * abs(curve[0]):
                values[0, column] = curve[0]
            elif not bvh.positions_add:
                values[0, column] = node.offset["XYZ".index(axis)]
    return replace(bvh, values=values)


def _neutral_pose(bvh: Bvh, person: Armature, zero: Bvh) -> Bvh:
    """For a rig whose rest pose is no pose at all: one frame, in which our joints would have no rotation."""
    recording = Recording(bvh.at(np.arange(max(bvh.frames, 2))), person, 1 / (bvh.frame_time or 1 / 30))
    first = bvh.at(np.zeros(1))
    roots = bvh.lineage(recording.body.pelvis)
    others = [node for node in range(len(bvh.nodes)) if node not in roots and bvh.can_turn(node)]
    start = zero.replaced(
        {node: first.rotation(node) for node in others}, {}
    )  # fingers and the like stay as they start
    neutral = {node: rotation[None] for node, rotation in recording.neutral().items() if bvh.can_turn(node)}
    tracks = person.posed(start, 1, neutral, {})
    return start.replaced(tracks.rotations, tracks.translations)
