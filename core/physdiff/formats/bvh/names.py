"""Finds a rig's limbs and head by name. The trunk is found later, from the shape of the tree."""

import re
from collections.abc import Mapping

from physdiff.errors import InvalidInputError
from physdiff.formats.bvh.tree import Bvh
from physdiff.motion import skeleton as sk

# Best first. "Shoulder" is the upper arm only in rigs with no better name for it, and "foot" likewise the ankle.
_ALIASES = {
    "hip": ("upleg", "upperleg", "legupper", "thigh", "femur", "hip", "leg"),
    "knee": ("knee", "lowerleg", "leglower", "lowleg", "calf", "shin", "tibia", "leg"),
    "ankle": ("ankle", "foot"),
    "foot": ("toebase", "toes", "toe", "toe0", "ball", "foot"),
    "shoulder": ("upperarm", "armupper", "uparm", "humerus", "shldr", "arm", "shoulder"),
    "elbow": ("forearm", "lowerarm", "armlower", "lowarm", "elbow", "radius"),
    "wrist": ("wrist", "hand"),
    "neck": ("neck",),
    "head": ("head",),
}
_KNOWN = {alias for aliases in _ALIASES.values() for alias in aliases}
_SIDES = {"left": "left_", "l": "left_", "right": "right_", "r": "right_"}
_CHAINS = [
    *(
        [f"{side}_{part}" for part in parts]
        for parts in (("hip", "knee", "ankle", "foot"), ("shoulder", "elbow", "wrist"))
        for side in ("left", "right")
    ),
    ["neck", "head"],
]
_NAMED = [name for chain in _CHAINS for name in chain]


def _meaning(name: str) -> str:
    """Such as "left_upleg" for "mixamorig:LeftUpLeg": the side, and the longest ending that is a known part."""
    bare = re.sub(r"[_.]\d+$", "", re.split(r"[:|]", name)[-1][-100:])  # some exporters number every node
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", bare)]
    words = [word for word in words if word not in ("jnt", "bone", "bind")]
    if (
        words
        and words[-1] not in _KNOWN
        and (joined := re.fullmatch(rf"(left|right|l|r)({'|'.join(_KNOWN)})", words[-1]))
    ):
        words[-1:] = joined.groups()
    side = next((_SIDES[word] for word in reversed(words) if word in _SIDES), "")
    words = [word for word in words if word not in _SIDES]
    return side + next((ending for start in range(len(words)) if (ending := "".join(words[start:])) in _KNOWN), "?")


def find(bvh: Bvh, given: Mapping[str, str]) -> dict[int, int]:
    """Our joint to the rig's node, for limbs and head. `given` maps our names to the rig's, and comes first."""
    names = [node.name for node in bvh.nodes]
    for ours, theirs in given.items():
        if ours not in _NAMED:
            raise InvalidInputError(f"--map: {ours!r} is not one of {', '.join(_NAMED)}")
        if not theirs or theirs not in names:
            raise InvalidInputError(f"--map: the rig has no joint {theirs!r}")
    meanings = [_meaning(name) for name in names]
    found: dict[str, int] = {}
    for chain in _CHAINS:
        above = None
        for ours in chain:
            side, _, part = ours.rpartition("_")
            below = [index for index in range(len(names)) if above is None or above in bvh.lineage(index)[:-1]]
            wanted = [f"{side}_{alias}".lstrip("_") for alias in _ALIASES[part]]
            matches = (
                [names.index(given[ours])]
                if ours in given
                else [n for each in wanted for n in below if meanings[n] == each]
            )
            if not matches and ours == chain[-1] and chain[-2] in found:
                # A chain's last joint may be just an End Site, or have any name.
                children = [index for index in below if bvh.nodes[index].parent == above]
                matches = sorted(children, key=lambda index: -abs(bvh.nodes[index].offset).sum())
            if matches:
                if matches[0] not in below:
                    raise InvalidInputError(f"--map: {given[ours]!r} is not below the joint before {ours} in its limb")
                above = found[ours] = matches[0]
    found.pop("neck", None)
    if missing := [ours for ours in _NAMED if ours not in found and ours != "neck"]:
        raise InvalidInputError(
            f"the rig is not recognised: no joint stands for {', '.join(missing)}. Name each with "
            f"--map {missing[0]}=NAME, or names= in Python; its joints are {', '.join(filter(None, names))[:400]}"
        )
    return {sk.NAMES.index(ours): node for ours, node in found.items()}
