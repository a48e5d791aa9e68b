"""VRM is a GLB file that says which node is which bone."""

from physdiff.formats.glb.container import Glb

_LIMBS = {
    "UpperLeg": "hip", "LowerLeg": "knee", "Foot": "ankle", "Toes": "foot",
    "UpperArm": "shoulder", "LowerArm": "elbow", "Hand": "wrist",
}  # fmt: skip
_OURS = {"head": "head"} | {
    side + theirs: f"{side}_{ours}" for side in ("left", "right") for theirs, ours in _LIMBS.items()
}


def joint_names(glb: Glb) -> dict[str, str]:
    """Our joint names to the file's, as its VRM 0 or VRM 1 block gives them. Empty for any other GLB file."""
    extensions = glb.tree.get("extensions", {})
    if "VRMC_vrm" in extensions:
        nodes = {bone: each["node"] for bone, each in extensions["VRMC_vrm"]["humanoid"]["humanBones"].items()}
    else:
        nodes = {
            each["bone"]: each["node"] for each in extensions.get("VRM", {}).get("humanoid", {}).get("humanBones", [])
        }
    names = {
        _OURS[bone]: glb.tree["nodes"][node].get("name") for bone, node in nodes.items() if bone in _OURS and node >= 0
    }
    return {ours: theirs for ours, theirs in names.items() if theirs}
