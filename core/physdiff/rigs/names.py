"""Finds a rig's limbs and head by name. The trunk is found later, from the shape of the tree."""

import functools
import re
from collections.abc import Container, Mapping

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats.hierarchy import Hierarchy
from physdiff.motion import skeleton as sk

_MOST_LISTED = 120  # of a rig's names, in an error
# Best first. "Shoulder" is the upper arm only in rigs with no better name for it, and "foot" likewise the ankle.
_ALIASES = {
    "hip": ("upleg", "upperleg", "legupper", "thigh", "femur", "hip", "leg"),
    "knee": ("knee", "lowerleg", "leglower", "lowleg", "loleg", "calf", "shin", "tibia", "leg"),
    "ankle": ("ankle", "foot"),
    "foot": ("toebase", "toes", "toe", "toe0", "ball", "foot"),
    "shoulder": ("upperarm", "armupper", "uparm", "uarm", "humerus", "shldr", "arm", "shoulder"),
    "elbow": ("forearm", "lowerarm", "armlower", "lowarm", "loarm", "farm", "elbow", "radius"),
    "wrist": ("wrist", "hand"),
    "collar": ("clavicle", "collar", "shoulder"),
    "neck": ("neck",),
    "head": ("head",),
}
_KNOWN = {alias for aliases in _ALIASES.values() for alias in aliases}
_SIDES = {"left": "left_", "l": "left_", "right": "right_", "r": "right_"}
_FILLERS = ("jnt", "bone", "bind", "bend")
# MMD's names, longest first. Where a leg has "D" bones, they carry the skin.
_JAPANESE = {
    "足先EX": "toebase", "つま先": "toe", "足首D": "ankle", "ひざD": "knee", "足首": "ankle", "手首": "wrist",
    "足D": "upleg", "ひざ": "knee", "ひじ": "elbow", "膝": "knee", "肘": "elbow", "足": "thigh", "腕": "arm",
    "肩": "collar", "首": "neck", "頭": "head",
}  # fmt: skip
_MMD_NAME = re.compile(rf"(?P<side>[左右]?)(?P<part>{'|'.join(_JAPANESE)})(?P<suffix>[._][LR])?")
_CHAINS = [
    ["left_hip", "left_knee", "left_ankle", "left_foot"],
    ["right_hip", "right_knee", "right_ankle", "right_foot"],
    ["left_shoulder", "left_elbow", "left_wrist"],
    ["right_shoulder", "right_elbow", "right_wrist"],
    ["neck", "head"],
]
_NAMED = [name for chain in _CHAINS for name in chain]
_MAY_HANG_APART = ("ankle", "wrist")  # rigs that were animated with IK often hang these from the root
_RIGIFY_PREFIX = "DEF-"  # of the bones that carry the skin; controls and mechanisms repeat their names
_RIGIFY_BONES = 12  # at least, in a rig whose deforming bones are a whole body
_RIGIFY_NECK_OR_HEAD = re.compile(r"(DEF-)?spine[._]?00[4-9]")


@functools.lru_cache(maxsize=4096)
def _meaning(name: str) -> str:
    """Such as "left_upleg" for "mixamorig:LeftUpLeg": the side, and the longest ending that is a known part."""
    bare = re.sub(r"[_.]\d+$", "", re.split(r"[:|]", name)[-1])  # some exporters number every node
    if mmd := _MMD_NAME.fullmatch(bare):
        side = {"左": "left", "右": "right", "": ""}[mmd["side"]]
        bare = f"{side}_{_JAPANESE[mmd['part']]}{mmd['suffix'] or ''}"
    bare = re.sub(r"([LR])([UF])Arm", r"\1_\2arm", bare)  # Motive's
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", bare)]
    words = [word for word in words if word not in _FILLERS]
    if words and words[-1] not in _KNOWN:
        joined = re.fullmatch(rf"(left|right|l|r)({'|'.join(_KNOWN)})", words[-1])
        words[-1:] = joined.groups() if joined else words[-1:]
    side = next((_SIDES[word] for word in reversed(words) if word in _SIDES), "")
    words = [word for word in words if word not in _SIDES]
    if part := _known_ending(words):
        return side + part
    while words and words[-1].isdigit():
        words.pop()
    return f"{side}{_known_ending(words)}#"  # numbered, as MakeHuman's "upperleg01.L" is


def _known_ending(words: list[str]) -> str:
    endings = ("".join(words[start:]) for start in range(len(words)))
    return next((ending for ending in endings if ending in _KNOWN), "")


def deforming(tree: Hierarchy) -> list[int]:
    """The nodes whose names count. Of a generated Rigify rig, they are only those that carry the skin."""
    rigify = [index for index, node in enumerate(tree.nodes) if node.name.startswith(_RIGIFY_PREFIX)]
    return rigify if len(rigify) >= _RIGIFY_BONES else [index for index, node in enumerate(tree.nodes) if node.name]


def matches(tree: Hierarchy, ours: str) -> list[int]:
    """The nodes whose names could stand for one of our joints, best first."""
    side, _, part = ours.rpartition("_")
    wanted = [f"{side}_{alias}{number}".lstrip("_") for alias in _ALIASES[part] for number in ("", "#")]
    meanings = {index: _meaning(tree.nodes[index].name[-100:]) for index in deforming(tree)}
    found = [index for index, meaning in meanings.items() if meaning in wanted]
    if not found and ours == "head":
        return [index for index in reversed(meanings) if _RIGIFY_NECK_OR_HEAD.fullmatch(tree.nodes[index].name)]
    return sorted(found, key=lambda index: wanted.index(meanings[index]))


def find(tree: Hierarchy, given: Mapping[str, str], taken: Container[int] = ()) -> dict[int, int]:
    """Our joint to the rig's node, for limbs and head.

    Args:
        given: our names to the rig's. They come before any that are recognised.
        taken: nodes to pass over, which belong to someone else.
    """
    names = [node.name for node in tree.nodes]
    for ours, theirs in given.items():
        if ours not in _NAMED:
            raise InvalidInputError(f"{ours!r} is not a joint that can be named", "names", choices=_NAMED)
        if not theirs or theirs not in names:
            raise InvalidInputError(f"the rig has no joint {theirs!r}", "names")
    found: dict[str, int] = {}
    for chain in _CHAINS:
        above = -1
        for ours in chain:
            options = [names.index(given[ours])] if ours in given else matches(tree, ours)
            options = _in_limb(tree, [index for index in options if index not in taken], above, ours)
            if not options and ours in given:
                raise InvalidInputError(f"{given[ours]!r} is not below the joint before {ours} in its limb", "names")
            if not options and ours == chain[-1] and chain[-2] in found:
                # A chain's last joint may be just an End Site, or have any name.
                options = sorted(tree.children[above], key=lambda index: -np.abs(tree.nodes[index].offset).sum())
            if options:
                above = found[ours] = options[0]
    found.pop("neck", None)
    if missing := [ours for ours in _NAMED if ours not in found and ours != "neck"]:
        raise InvalidInputError(
            f"the rig is not recognised: no joint stands for {', '.join(missing)}, among {_listed(tree)}",
            remedy="names",
        )
    return {sk.NAMES.index(ours): node for ours, node in found.items()}


def _listed(tree: Hierarchy) -> str:
    """The rig's names. Of too many, those nearest its root: the limbs come before the fingers and the face."""
    named = [index for index in tree.descendants(-1) if tree.nodes[index].name]
    shown = sorted(named[:_MOST_LISTED])
    rest = f" and {len(named) - len(shown)} more" if len(named) > len(shown) else ""
    return ", ".join(tree.nodes[index].name[-100:] for index in shown) + rest


def _in_limb(tree: Hierarchy, options: list[int], above: int, ours: str) -> list[int]:
    """Those of the nodes that can be the next joint of a limb after `above`."""
    below = set(tree.descendants(above))
    found = [index for index in options if index in below]
    if found or not ours.endswith(_MAY_HANG_APART) or above < 0:
        return found
    return [index for index in options if index not in tree.lineage(above)]
