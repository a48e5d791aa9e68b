"""Which of an armature's bones make its body, and which are keyed to move them. On a plain skeleton they are the same.

A control is keyed to keep its place on a bone of the body, as they both lie at rest. That holds for IK and FK controls
alike, so no switch on the rig has to change.
"""

import re

import bpy

_RIGIFY_PARTS = r"(spine|shoulder|upper_arm|forearm|hand|thigh|shin|foot|toe|thumb|f_index|f_middle|f_ring|f_pinky)"
_RIGIFY_BODY = re.compile(rf"root|DEF-{_RIGIFY_PARTS}(\..+)?")
_RIGIFY_ROLE = re.compile(r"tweak_|_(fk|ik|tweak|heel|spin|target)(?![a-z])")  # what a control adds to its bone's name
_RIGIFY_MECHANISMS = ("DEF-", "ORG-", "MCH-", "VIS_")


def body(rig: bpy.types.Object) -> dict[str, str | None]:
    """Return the bones that PhysDiff is to see, each with its parent. Parents come first."""
    is_rigify = _is_rigify(rig)
    names = dict.fromkeys(bone.name for bone in rig.data.bones if not is_rigify or _RIGIFY_BODY.fullmatch(bone.name))
    parents = {}
    for name in names:
        above = [bone.name for bone in rig.data.bones[name].parent_recursive]
        if is_rigify:
            above = [each.replace("ORG-", "DEF-") for each in above]
        parents[name] = next((each for each in above if each in names and each != name), None)

    def depth(name: str | None) -> int:
        return 1 + depth(parents[name]) if name else 0

    return dict(sorted(parents.items(), key=lambda item: depth(item[0])))


def keyable(rig: bpy.types.Object) -> list[str]:
    """Return all the bones that an animator would key."""
    is_rigify = _is_rigify(rig)
    return [bone.name for bone in rig.data.bones if not (is_rigify and bone.name.startswith(_RIGIFY_MECHANISMS))]


def followers(rig: bpy.types.Object, moved: set[str]) -> dict[str, str]:
    """Return the controls that it takes to move these bones of the body, each with the bone that it follows."""
    if _is_rigify(rig):
        return _rigify_followers(rig)
    following = {name: name for name in moved}
    for bone in (each for each in rig.pose.bones if each.name in moved):
        for ik in (each for each in bone.constraints if each.type == "IK" and each.enabled):
            end = bone.children[0] if bone.children and ik.use_tail else bone
            if ik.target == rig and ik.subtarget:
                following[ik.subtarget] = end.name
            if ik.pole_target == rig and ik.pole_subtarget and bone.parent:
                following[ik.pole_subtarget] = bone.parent.name
    return following


def _is_rigify(rig: bpy.types.Object) -> bool:
    """Whether Rigify generated it. One that has been through a file has the names, and none of the mechanisms."""
    return "rig_id" in rig.data and any(bone.constraints for bone in rig.pose.bones)


def _rigify_followers(rig: bpy.types.Object) -> dict[str, str]:
    bones = body(rig)
    spine = [name for name in bones if name.startswith("DEF-spine")]
    following = {name: "DEF-" + _RIGIFY_ROLE.sub("", name) for name in keyable(rig)} | {"root": "root"}
    if spine:
        for name in "neck", "head":
            if control := rig.data.bones.get(name):
                following[name] = min(
                    spine, key=lambda each: (rig.data.bones[each].head_local - control.head_local).length
                )
        following["torso"] = spine[0]
    return {control: bone for control, bone in following.items() if bone in bones and control in rig.data.bones}
