"""Binary glTF: the mannequin, or the character that the motion wears. `physdiff.rigs.glb` reads it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats import clip_names, clip_notes, records
from physdiff.formats.glb import boxes, container, standard
from physdiff.formats.glb.container import Glb
from physdiff.formats.glb.posed import Posed
from physdiff.motion import bodies
from physdiff.motion.clip import Motion

_AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


def write(motion: Motion, root: str = "hips", name: str = clip_names.UNNAMED) -> bytes:
    """One clip, with its scene's boxes unless it is in place."""
    posed = _posed(motion, motion.offsets)
    glb = _animated({name: posed}, root)
    glb.scene["extras"] = _others(glb) | {records.KEY: records.with_feet(motion)}
    if motion.scene and root != "in-place":
        boxes.add(glb, motion.scene, posed.placing)
    return glb.to_bytes()


def write_clips(clips: Mapping[str, Motion], root: str) -> bytes:
    return with_clips(clips, root).to_bytes()


def with_clips(clips: Mapping[str, Motion], root: str) -> Glb:
    """A character and its clips, each with its own records. The mannequin has the first clip's bones."""
    offsets = next(iter(clips.values())).offsets
    posed = {name: _posed(motion, offsets) for name, motion in clips.items()}
    _check_one_character(posed)
    glb = _animated(posed, root)
    for animation, clip in zip(glb.tree["animations"], posed.values(), strict=True):
        animation["extras"][records.KEY] |= records.with_feet(clip.motion)
    glb.scene["extras"] = _others(glb)
    return glb


def records_in(data: bytes) -> dict[str, Any]:
    return container.parse(data).scene.get("extras", {}).get(records.KEY, {})


def _posed(motion: Motion, offsets: np.ndarray) -> Posed:
    """The motion on its character, or else on a mannequin with these bones."""
    if motion.source and motion.source.rig.kind == "glb":
        return motion.source.rig.pose(motion)
    return standard.pose(records.kept(motion, bodies.onto(motion, offsets)), offsets)


def _check_one_character(clips: Mapping[str, Posed]) -> None:
    nodes = {still: container.parse(still).tree["nodes"] for still in {clip.still for clip in clips.values()}}
    first = next(iter(clips))
    for name, clip in clips.items():
        if nodes[clip.still] != nodes[clips[first].still] or clip.placing.tops != clips[first].placing.tops:
            raise InvalidInputError(f"{name!r} is on another character than {first!r}; put them all on one rig")


def _animated(clips: Mapping[str, Posed], root: str) -> Glb:
    """The first clip's character, with an animation for each."""
    posed = list(clips.values())
    glb, channels = container.parse(posed[0].still), [clip.channels for clip in posed]
    if root != "hips":
        from physdiff.formats.glb import root_bone

        channels = root_bone.rooted(glb, posed, root)
    # What one clip moves, all must set, or a game would leave it as the clip before had it.
    at_rest = {key: _at_rest(glb, *key, values.shape[1]) for each in channels for key, values in each.items()}
    for (name, clip), own in zip(clips.items(), channels, strict=True):
        glb.animate(clip.motion.fps, at_rest | own, clip_names.in_file(name, clip.motion.loop))
        glb.tree["animations"][-1]["extras"] = {records.KEY: clip_notes.of(clip.motion, root, name)}
    return glb


def _at_rest(glb: Glb, node: int, path: str, width: int) -> np.ndarray:
    """(1, width): a node's property where no animation sets it."""
    item = glb.tree["nodes"][node]
    if path == "weights" and "mesh" in item:
        item = glb.tree["meshes"][item["mesh"]] | item
    return np.array([item.get(path, _AT_REST.get(path, np.zeros(width)))])


def _others(glb: Glb) -> dict[str, Any]:
    """What other programs keep in the scene's extras."""
    extras = glb.scene.get("extras")
    return {key: value for key, value in extras.items() if key != records.KEY} if isinstance(extras, dict) else {}
