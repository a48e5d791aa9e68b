"""A GLB or VRM file as motions, and as a character. All of it is kept but its other animations."""

import contextlib
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from physdiff import limits
from physdiff.errors import InvalidInputError, as_damage
from physdiff.formats import Hints, clip_notes, records
from physdiff.formats.clip_names import MAX_CLIPS
from physdiff.formats.glb import animations, boxes, container, vrm
from physdiff.formats.glb.animations import Animation
from physdiff.formats.glb.container import Channels
from physdiff.formats.glb.nodes import Nodes, rotation, scale
from physdiff.formats.glb.posed import Posed
from physdiff.formats.hierarchy import Tracks
from physdiff.motion import quaternion as quat
from physdiff.motion import retiming
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.rigs import armature, binding, fingers, landmarks
from physdiff.rigs.armature import Armature
from physdiff.rigs.body import Body
from physdiff.rigs.puppet import Puppet
from physdiff.rigs.recording import Recording

_UNEVEN_SCALE = 0.005  # the most by which a bone's scales may differ
_BYTES_PER_ROTATION, _BYTES_PER_TRANSLATION = 16, 12


def _reading() -> contextlib.AbstractContextManager[None]:
    return as_damage(lambda error: f"is damaged, or has no character in its scene ({error!r:.120})", RuntimeError)


def read(data: bytes, hints: Hints) -> list[Motion]:
    """A motion for each person in each animation. One that cannot be read costs only itself, and a warning."""
    file = GlbFile(data, hints.names)
    spellings = zip(file.animations, file.names_in_file, strict=True)
    wanted = [number for number, names in enumerate(spellings) if hints.animation in ("", *names)]
    if not file.animations:
        raise InvalidInputError("has no animation; a character without one can be given as a rig")
    if not wanted:
        raise InvalidInputError(f"has no animation {hints.animation!r}", choices=file.animations)
    motions, failures = [], {}
    for number in wanted:
        try:
            motions += file.motions(number, hints.fps)
        except InvalidInputError as error:
            failures[file.animations[number]] = error
    if not motions:
        raise next(iter(failures.values()), InvalidInputError("has no animation that moves its skeleton"))
    for name, failure in failures.items():
        warnings.warn(f"the animation {name!r} is left out: {failure}", stacklevel=2)
    return motions


class GlbFile:
    def __init__(self, data: bytes, given_names: Mapping[str, str]) -> None:
        with _reading():
            self._glb = container.parse(data)
            self._glb.check_whole()
            self._glb.decompress()
            boxes.remove(self._glb)
            self.names_in_file = animations.names(self._glb)
            self._notes = [_notes_in(each.get("extras")) for each in self._glb.tree.get("animations", [])]
            self.animations = list(map(clip_notes.own_name, self.names_in_file, self._notes))
            if len(self.animations) > MAX_CLIPS:
                raise InvalidInputError(f"has more than {MAX_CLIPS} animations")
            self._budget = limits.MAX_FILE_BYTES  # what its animations may still unpack to
            self._nodes = nodes = Nodes(self._glb)
            self._world = nodes.world()
            self.rest = nodes.rest
            names = vrm.joint_names(self._glb) | dict(given_names)
            self._people = armature.find_all(self.rest, names, nodes.skinned())
            for person in self._people:
                self._check_scales(person)
            self._standing = [self._standing_puppet(person) for person in self._people]
            self.still = self._without_animations()

    def _check_scales(self, person: Armature) -> None:
        for index in self.rest.with_ancestors(person.named.values()):
            if index < len(self._world):
                sizes = scale(self._world[index])
                is_even = np.ptp(sizes) < _UNEVEN_SCALE * sizes.max()
                if not (is_even and np.linalg.det(rotation(self._world[index])) > 0.999):
                    name = self.rest.nodes[index].name[:60]
                    raise InvalidInputError(f"its node {name!r} is mirrored or unevenly scaled; apply the scale first")

    def _without_animations(self) -> bytes:
        glb = container.parse(self._glb.to_bytes())
        glb.drop_animations()
        bones = {index for person in self._people for index in self.rest.with_ancestors(person.named.values())}
        for index, own in enumerate(self._nodes.ids):  # an animated node may not have a matrix
            item, local = glb.tree["nodes"][own], self._nodes.local[index]
            if "matrix" in item and (index in bones | self._nodes.joints) and np.linalg.det(local) > 0:
                del item["matrix"]
                item["translation"], item["scale"] = local[:3, 3].tolist(), scale(local).tolist()
                item["rotation"] = Rotation.from_matrix(rotation(local)).as_quat().tolist()
        return glb.to_bytes()

    def _standing_puppet(self, person: Armature) -> "GlbPuppet | None":
        """The person as a character, if it stands in its bind pose or its default pose."""
        for world in [self._nodes.world(bound=True), self._world] if self._nodes.joints else [self._world]:
            pose = binding.Pose.of(self._nodes.hierarchy(world))
            if (turn := binding.facing(pose, person.named)) is not None:
                return self._bound(person, pose, turn, world)
        return None

    def _bound(self, person: Armature, pose: binding.Pose, turn: np.ndarray, world: np.ndarray | None) -> "GlbPuppet":
        """The person as a character that `turn` stands up. With the pose's `world` matrices, its soles are measured."""
        tree, named = person.connected(self.rest), person.named
        joints = landmarks.locate(tree, named, dict(enumerate(pose.positions[:, None]))).joints
        is_metric = 0.4 <= sk.size(joints[0] - joints[0, sk.PARENTS]) <= 1.6  # as glTF requires, and some forget
        unit = 1.0 if is_metric else landmarks.metres_per_unit(joints)
        parts = [named[joint] for joint in sk.ANKLES + sk.FEET]
        feet = tips = None
        if world is not None:
            within = np.array([np.isin(parts, tree.lineage(index)) for index in range(len(world))])
            points, owners = self._nodes.vertices(world, within[:, 0] | within[:, 1])
            points = quat.rotate(turn, points * unit)
            feet = [points[within[owners, part]] for part in (0, 1)]
            tips = [_front(points[within[owners, part]]) for part in (2, 3)]
        height = binding.Pose.of(self.rest).positions[parts[2:], 1].min() * unit
        bound = binding.bind(tree, named, pose.turned(turn, unit), [height], feet, tips)
        hands = fingers.find(tree, [named[wrist] for wrist in sk.WRISTS])
        is_y_up = quat.rotate(turn, quat.Y)[1] > 0.9
        return GlbPuppet(self, Body(person, bound.pelvis, bound.drivers, hands, unit, quat.IDENTITY), bound, is_y_up)

    def puppet(self) -> "GlbPuppet":
        """The first person as a character. One that does not stand is put in a T-pose found from its animation."""
        if self._standing[0]:
            return self._standing[0]
        with _reading():
            if self.animations:
                person, animation = self._people[0], self._sampled(0, None)
                recording = Recording(self._nodes.tracks(animation.tracks, animation.frames), person, animation.fps)
                neutral = {node: each[None] for node, each in recording.neutral().items()}
                pose = binding.Pose.of(person.posed(self.rest, 1, neutral, {}))
                if (turn := binding.facing(pose, person.named)) is not None:
                    return self._bound(person, pose, turn, None)
        raise InvalidInputError(
            "does not stand in its bind pose or its default pose; export it in a T-pose or an A-pose"
        )

    def motions(self, number: int, fps: float | None) -> list[Motion]:
        """One for each person whom an animation moves."""
        with _reading():
            animation, motions = self._sampled(number, fps), []
            clip = self._nodes.tracks(animation.tracks, animation.frames)
            for person, puppet in zip(self._people, self._standing, strict=True):
                if clip.rotations.keys() & clip.with_ancestors(person.named.values()):
                    motions.append(GlbRecording(self, animation, clip, person, puppet).motion(self.animations[number]))
            return [clip_notes.restored(motion, self._notes[number]) for motion in motions]

    def _sampled(self, number: int, fps: float | None) -> Animation:
        animation = animations.sample(self._glb, number, fps, self._budget)
        self._budget -= sum(values.nbytes for values in animation.tracks.values())
        return animation

    def posed(self, tracks: Tracks, motion: Motion, body: Body, others: Channels) -> Posed:
        """A motion as one animation of this file: these tracks, and `others` for whatever they leave alone."""
        placing = replace(body.placing, tops=tuple(self._nodes.ids[top] for top in body.placing.tops))
        return Posed(motion, self.still, others | self._nodes.channels(tracks), placing)


class GlbPuppet(Puppet):
    kind = "glb"

    def __init__(self, file: GlbFile, body: Body, bound: binding.Binding, is_y_up: bool) -> None:
        self._file, self.rest, self.body, self.binding = file, file.rest, body, bound
        self.is_y_up = is_y_up  # whether it stands along Y at rest
        finger_joints = sum(len(finger.joints) for hand in body.hands for finger in hand.fingers.values())
        self.frame_bytes = _BYTES_PER_ROTATION * (len(bound.drivers) + finger_joints)
        self.frame_bytes += (_BYTES_PER_ROTATION + _BYTES_PER_TRANSLATION) * len(body.armature.parents)

    def pose(self, motion: Motion) -> Posed:
        tracks = self.tracks(motion)
        # A bone with no track would keep the pose of whichever animation a game played before.
        driven = {node: tracks.rotation(node) for node in self.body.drivers if self.rest.can_turn(node)}
        return self._file.posed(replace(tracks, rotations=driven | tracks.rotations), motion, self.body, {})

    def is_rig_of(self, motion: Motion) -> bool:
        rig = motion.source.rig if motion.source else None
        if not isinstance(rig, GlbRecording):
            return False
        return rig.file.still == self._file.still and rig.body.armature == self.body.armature


class GlbRecording(Recording):
    kind = "glb"

    def __init__(
        self, file: GlbFile, animation: Animation, clip: Tracks, person: Armature, puppet: GlbPuppet | None
    ) -> None:
        self.file, self._animation = file, animation
        if puppet:
            to_ours = quat.IDENTITY if puppet.is_y_up else None
            super().__init__(clip, person, animation.fps, puppet.body.unit, to_ours, puppet.binding.rotations)
        else:
            super().__init__(clip, person, animation.fps)

    def pose(self, motion: Motion) -> Posed:
        frames, recorded = self.frames_for(motion), {}
        for (node, path), values in self._animation.tracks.items():
            at = retiming.rotations_at if path == "rotation" else retiming.values_at
            recorded[node, path] = at(values, frames)
            if motion.loop and path in ("weights", "scale"):  # which a hierarchy does not hold
                recorded[node, path] = retiming.closed(recorded[node, path])
        return self.file.posed(self.tracks(motion), motion, self.body, recorded)


def _notes_in(extras: Any) -> Any:
    return extras.get(records.KEY) if isinstance(extras, dict) else None


def _front(toes: np.ndarray) -> np.ndarray | None:
    """The middle of the front edge of a foot's sole, from the points of its toes."""
    return np.array([toes[:, 0].mean(), toes[:, 1].min(), toes[:, 2].max()]) if len(toes) else None
