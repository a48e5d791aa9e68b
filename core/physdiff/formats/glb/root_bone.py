"""Root motion in glTF: on the character's own root bone, or on one that is added."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physdiff.formats import rooting
from physdiff.formats.glb.container import Channels, Glb
from physdiff.formats.glb.nodes import Nodes
from physdiff.formats.glb.posed import Posed

_ROOT_NAME = re.compile(r"(.*[:|_])?root", re.IGNORECASE)  # a root that moves no mesh may be in no skin


def rooted(glb: Glb, clips: Sequence[Posed], root: str) -> list[Channels]:
    """Each clip's channels with `root` "bone" or "in-place". For a bone, a file that has none gains one."""
    nodes = Nodes(glb)
    placing = _renumbered(clips[0].placing, nodes)
    possible = [nodes.ids[index] for index in rooting.possible_roots(nodes.rest, placing, clips[0].motion)]
    joints = {joint for skin in glb.tree.get("skins", []) for joint in skin["joints"]}
    names = {own: str(glb.tree["nodes"][own].get("name", "")) for own in nodes.ids}
    bone = next((own for own in possible if own in joints or _ROOT_NAME.fullmatch(names[own])), None)
    if bone is None and root == "bone":
        bones = [nodes.ids.index(own) for own in joints if own in names]
        body = {nodes.ids[index] for index in nodes.rest.with_ancestors([*placing.tops, *bones])}
        bone = _add(glb, nodes, possible[-1] if possible else None, body, rooting.new_name(names.values()))
        nodes = Nodes(glb)
    return [_channels(clip, nodes, bone, root) for clip in clips]


def _renumbered(placing: rooting.Placing, nodes: Nodes) -> rooting.Placing:
    return replace(placing, tops=tuple(map(nodes.ids.index, placing.tops)))


def _add(glb: Glb, nodes: Nodes, parent: int | None, body: set[int], name: str) -> int:
    """A new bone between `parent`, or the scene, and those of its children that are in `body`. Nothing moves."""
    siblings = glb.scene["nodes"] if parent is None else glb.tree["nodes"][parent]["children"]
    adopted = [own for own in siblings if own in body]
    bone = glb.add("nodes", {"name": name, "children": adopted})
    siblings[:] = [bone, *(own for own in siblings if own not in body)]

    world = nodes.world()
    place = np.eye(4) if parent is None else world[nodes.ids.index(parent)]
    below = {nodes.ids[each] for own in adopted for each in _subtree(nodes, nodes.ids.index(own))}
    for skin in glb.tree.get("skins", []):
        if not below.issuperset(skin["joints"]):
            continue
        unbind = glb.load(skin.get("inverseBindMatrices"), len(skin["joints"]))
        if unbind is not None:  # the mesh is bound to it as it lies from the highest joint
            highest = min(skin["joints"], key=nodes.ids.index)
            from_mesh = world[nodes.ids.index(highest)] @ unbind[skin["joints"].index(highest)].reshape(4, 4).T
            skin["inverseBindMatrices"] = glb.store([*unbind, np.linalg.solve(place, from_mesh).T.ravel()])
        skin["joints"].append(bone)
        if "skeleton" in skin:
            skin["skeleton"] = bone
    return bone


def _subtree(nodes: Nodes, index: int) -> list[int]:
    """A node and those below it, without the ends that `Nodes.hierarchy` adds."""
    return [each for each in (index, *nodes.rest.descendants(index)) if each < len(nodes.ids)]


def _channels(clip: Posed, nodes: Nodes, bone: int | None, root: str) -> Channels:
    index = None if bone is None else nodes.ids.index(bone)
    tree = nodes.tracks(clip.channels, clip.motion.frames)
    tracks = rooting.rooted(tree, nodes.rest, index, _renumbered(clip.placing, nodes), clip.motion, root)
    channels = clip.channels | nodes.channels(tracks)
    if index is not None:
        channels |= nodes.channels(replace(tracks, rotations={index: tracks.rotation(index)}, translations={}))
        resting = {nodes.ids[above] for above in tree.lineage(index)[:-1]}
        channels = {(own, path): values for (own, path), values in channels.items() if own not in resting}
    return channels
