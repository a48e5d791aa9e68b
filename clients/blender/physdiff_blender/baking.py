"""Between actions and poses in the world.

Blender does the sums, so that they hold for any rig, on a copy of the armature in a scene of its own. That leaves the
user's pose and frame alone, and no mesh is deformed meanwhile.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Quaternion

_LINEAR = 1  # a keyframe's interpolation, as foreach_set takes it
_STILL = 1e-5  # a curve that varies by less gets one key
_ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
_OBJECT_PATHS = ("location", "rotation_euler", *_ROTATIONS.values(), "scale")


def assign(rig: bpy.types.Object, action: bpy.types.Action | None) -> None:
    """Make an action the active one. If it animates several objects, the slot is the one that this object last had."""
    data = rig.animation_data_create()
    data.action = action
    if action and not data.action_slot:
        data.action_slot = next(iter(data.action_suitable_slots), None)


def sampled(rig: bpy.types.Object, action: bpy.types.Action, names: Sequence[str], frames: Sequence[int]) -> np.ndarray:
    """Return (frames, bones, 4, 4): bones' world matrices as an action plays, constraints included."""
    matrices = np.empty((len(frames), len(rig.pose.bones) * 16), np.float32)
    placings = []
    with _stand_in(rig, action) as (scene, copy):
        for row, frame in zip(matrices, frames, strict=True):
            posed = _evaluated(scene, copy, frame)
            posed.pose.bones.foreach_get("matrix", row)
            placings.append(np.array(posed.matrix_world))
    chosen = [rig.pose.bones.find(name) for name in names]
    return np.array(placings)[:, None] @ matrices.reshape(len(frames), -1, 4, 4)[:, chosen].swapaxes(2, 3)


def bake(
    rig: bpy.types.Object, action: bpy.types.Action, wanted: Mapping[str, np.ndarray], frames: Sequence[int]
) -> None:
    """Key bones in an action, so that they have these world matrices (frames, 4, 4). Their scale is left as it is."""
    bases: dict[str, list[Matrix]] = {name: [] for name in wanted}
    with _stand_in(rig, action) as (scene, copy):
        guides = {name: _guide(scene, copy.pose.bones[name]) for name in wanted}
        for index, frame in enumerate(frames):
            for name, guide in guides.items():
                guide.matrix_world = Matrix(wanted[name][index].tolist())
            posed = _evaluated(scene, copy, frame)
            for name, found in bases.items():
                bone = posed.pose.bones[name]
                found.append(
                    posed.convert_space(pose_bone=bone, matrix=bone.matrix, from_space="POSE", to_space="LOCAL")
                )
        for name, found in bases.items():
            _key_bone(copy, copy.pose.bones[name], found, frames)


def at_rest(rig: bpy.types.Object, name: str, bones: Sequence[str], frame: int) -> bpy.types.Action:
    """Return a new action that holds these bones at rest, so that nothing lingers from the action before it.

    If the active action moves the object itself, the new one holds it where it is now.
    """
    action = bpy.data.actions.new(name)
    moved = {curve.data_path for curve in _curves(rig)}
    with _stand_in(rig, action) as (_, copy):
        for path in moved.intersection(_OBJECT_PATHS):
            _key(copy, path, "Object Transforms", [getattr(rig, path)[:]], [frame])
        for bone in (copy.pose.bones[each] for each in bones):
            _key_bone(copy, bone, [Matrix()], [frame])
            _key(copy, bone.path_from_id("scale"), bone.name, [(1, 1, 1)], [frame])
    action.slots[0].name_display = rig.name
    return action


def lifts_object(rig: bpy.types.Object, action: bpy.types.Action | None) -> bool:
    """Whether an action moves the armature's object up and down, and not only its bones."""
    if not action:
        return False
    with _stand_in(rig, action) as (_, copy):
        curves = [each for each in _curves(copy) if each.data_path in ("location", "delta_location")]
        return any(curve.array_index == 2 and len({key.co.y for key in curve.keyframe_points}) > 1 for curve in curves)


@contextlib.contextmanager
def _stand_in(rig: bpy.types.Object, action: bpy.types.Action) -> Iterator[tuple[bpy.types.Scene, bpy.types.Object]]:
    """A scene with a copy of the armature, which plays that action alone."""
    scene, copy = bpy.data.scenes.new("PhysDiff"), rig.copy()
    copy.data = skeleton = rig.data.copy()
    scene.collection.objects.link(copy)
    try:
        skeleton.pose_position, copy.hide_viewport = "POSE", False
        data = copy.animation_data_create()
        data.use_tweak_mode = data.use_nla = False
        data.action_blend_type, data.action_influence = "REPLACE", 1.0
        assign(copy, action)
        yield scene, copy
    finally:
        bpy.data.batch_remove([*scene.objects, skeleton, scene])


def _evaluated(scene: bpy.types.Scene, rig: bpy.types.Object, frame: int) -> bpy.types.Object:
    scene.frame_set(frame)
    return rig.evaluated_get(scene.view_layers[0].depsgraph)


def _guide(scene: bpy.types.Scene, bone: bpy.types.PoseBone) -> bpy.types.Object:
    """Return a new empty that the bone follows, whatever its own constraints say."""
    guide = bpy.data.objects.new("PhysDiff guide", None)
    scene.collection.objects.link(guide)
    for constraint in bone.constraints:
        constraint.enabled = False
    for kind in "COPY_LOCATION", "COPY_ROTATION":
        bone.constraints.new(kind).target = guide
    return guide


def _curves(rig: bpy.types.Object) -> list[bpy.types.FCurve]:
    """Return the curves that the active action has for this object."""
    data = rig.animation_data
    if not (data and data.action and data.action_slot):
        return []
    bags = (strip.channelbag(data.action_slot) for layer in data.action.layers for strip in layer.strips)
    return [curve for bag in bags if bag for curve in bag.fcurves]


def _key_bone(rig: bpy.types.Object, bone: bpy.types.PoseBone, bases: Sequence[Matrix], frames: Sequence[int]) -> None:
    """Key a bone's location, and its rotation in its own mode and without flips."""
    rotations: list[Any] = []
    turn = Quaternion()
    for basis in bases:
        before, turn = turn, basis.decompose()[1]
        turn.make_compatible(before)
        if bone.rotation_mode == "QUATERNION":
            rotations.append(turn)
        elif bone.rotation_mode == "AXIS_ANGLE":
            axis, angle = turn.to_axis_angle()
            rotations.append((angle, *axis))
        else:
            rotations.append(turn.to_euler(bone.rotation_mode, *rotations[-1:]))
    path = bone.path_from_id(_ROTATIONS.get(bone.rotation_mode, "rotation_euler"))
    _key(rig, path, bone.name, [each[:] for each in rotations], frames)
    _key(rig, bone.path_from_id("location"), bone.name, [basis.translation[:] for basis in bases], frames)


def _key(
    rig: bpy.types.Object, path: str, group: str, values: Sequence[Sequence[float]], frames: Sequence[int]
) -> None:
    """Replace a property's curves in the active action."""
    action = rig.animation_data.action
    for index, column in enumerate(np.array(values).T):
        curve = action.fcurve_ensure_for_datablock(rig, path, index=index)
        if not curve.group:
            groups = action.layers[0].strips[0].channelbag(rig.animation_data.action_slot).groups
            curve.group = groups.get(group) or groups.new(group)
        for modifier in list(curve.modifiers):
            curve.modifiers.remove(modifier)
        keys = np.column_stack([frames, column])[: 1 if np.ptp(column) < _STILL else None]
        curve.mute = False
        curve.keyframe_points.clear()
        curve.keyframe_points.add(len(keys))
        curve.keyframe_points.foreach_set("co", keys.ravel())
        curve.keyframe_points.foreach_set("interpolation", [_LINEAR] * len(keys))
        curve.update()
