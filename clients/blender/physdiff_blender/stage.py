"""An armature and its surroundings in PhysDiff's coordinates: metres, Y up, the floor at 0, and the body facing +Z."""

import math
import re
from dataclasses import dataclass
from typing import Any, Self

import bpy
import numpy as np
from mathutils import Matrix

from . import baking, controls
from .errors import Refusal

_Y_UP = np.array(Matrix.Rotation(-math.pi / 2, 4, "X"))
_SIDES = [  # what says so in a bone's name: "LeftArm", "arm.L", "Bip01 L Thigh", "lThigh"
    re.compile(rf"(?i:{word}|(?<![a-z]){word[0]}(?![a-z]))|^{word[0]}(?=[A-Z])|{kanji}")
    for word, kanji in (("left", "左"), ("right", "右"))
]
_HEIGHTS_M, _USUAL_HEIGHT_M = (0.5, 3.0), 1.7  # a character of another height is taken for a model of a person
_NEAR_FLOOR = 0.1  # of its height
_UNEVEN_SCALE = 0.005
_INFLUENCES = 4  # bones for each vertex
_WAYPOINT_GAP_M = 0.25
_THINNEST_BOX_M = 0.01


@dataclass(frozen=True)
class Skin:
    points: np.ndarray  # (vertices, 3) at rest
    bones: np.ndarray  # (vertices, 4) indices, the heaviest first
    weights: np.ndarray  # (vertices, 4)


@dataclass(frozen=True)
class Stage:
    """It holds no Blender data, which an undo would free while a job runs."""

    from_world: np.ndarray  # (4, 4)
    names: list[str]  # of the body's bones, parents first
    parents: list[int]  # -1 for a root
    rest: np.ndarray  # (bones, 4, 4)
    skin: Skin

    @classmethod
    def around(cls, rig: bpy.types.Object, scene: bpy.types.Scene, action: bpy.types.Action | None) -> Self:
        """The stage whose origin is on the floor under the armature, and whose +Z is the way that it faces at rest.

        The floor is where it stands at rest. If the `action` lifts the whole object, it is Z = 0.
        """
        placing = np.array(rig.matrix_world)
        scales = np.linalg.norm(placing[:3, :3], axis=0)
        if np.linalg.det(placing) <= 0 or np.ptp(scales) > _UNEVEN_SCALE * scales.max():
            raise Refusal(f"{rig.name} is mirrored or unevenly scaled; apply its scale first")
        if not (body := controls.body(rig)):
            raise Refusal(f"{rig.name} has no bones")
        names = list(body)
        parents = [names.index(parent) if parent else -1 for parent in body.values()]
        rest = placing @ np.array([rig.data.bones[name].matrix_local for name in names])
        skin = _skin(rig, names, scene)

        heads = rest[:, :3, 3]
        heights = skin.points[:, 2] if len(skin.points) else heads[:, 2]
        lowest, height = heights.min(), np.ptp(np.append(heights, heads[:, 2])) or 1.0
        floor = next((z for z in (placing[2, 3], 0.0) if abs(z - lowest) < _NEAR_FLOOR * height), lowest)
        if baking.lifts_object(rig, action):
            floor = 0.0
        metres = scene.unit_settings.scale_length
        if not _HEIGHTS_M[0] < height * metres < _HEIGHTS_M[1]:
            metres = _USUAL_HEIGHT_M / height
        shift = Matrix.Translation((-placing[0, 3], -placing[1, 3], -floor))
        turn = Matrix.Rotation(-_heading(rig, names, parents, heads), 4, "Z")
        from_world = _Y_UP @ np.array(Matrix.Scale(metres, 4) @ turn @ shift)
        skin = Skin(_moved(from_world, skin.points), skin.bones, skin.weights)
        return cls(from_world, names, parents, rigid(from_world @ rest), skin)

    def poses(self, in_world: np.ndarray) -> np.ndarray:
        """Return bones' world matrices (..., 4, 4) on the stage, without their scale."""
        return rigid(self.from_world @ in_world)

    def in_world(self, poses: np.ndarray) -> np.ndarray:
        return rigid(np.linalg.inv(self.from_world) @ poses)

    def boxes(self, collection: bpy.types.Collection) -> list[dict[str, Any]]:
        """Return a scene file's box for each mesh: its bounds, upright and turned as the mesh is."""
        boxes = []
        for mesh in (each for each in collection.all_objects if each.type == "MESH"):
            placing = self.from_world @ np.array(mesh.matrix_world)
            across = min(rigid(placing)[:3, :3].T, key=lambda axis: abs(axis[1]))
            heading = math.atan2(-across[2], across[0])
            axes = np.array(Matrix.Rotation(heading, 3, "Y"))
            corners = _moved(placing, np.array(mesh.bound_box)) @ axes
            center = axes @ (corners.min(axis=0) + corners.max(axis=0)) / 2
            size = np.maximum(np.ptp(corners, axis=0), _THINNEST_BOX_M)
            boxes.append(
                {"center_m": center.tolist(), "size_m": size.tolist(), "heading_degrees": math.degrees(heading)}
            )
        return boxes

    def path(self, curve: bpy.types.Object) -> np.ndarray:
        """Return (points, 2): x and z along a curve, from its start to its end."""
        line = curve.to_mesh()
        points = np.array([vertex.co for vertex in line.vertices]).reshape(-1, 3)
        is_a_line = len(curve.data.splines) == 1 and len(points) > 1 and not line.polygons
        curve.to_mesh_clear()
        if not is_a_line:
            raise Refusal(f"The path {curve.name} must be one line, with no bevel, extrusion or fill")
        if curve.data.splines[0].use_cyclic_u:
            points = np.vstack([points, points[0]])
        plan = _moved(self.from_world @ np.array(curve.matrix_world), points)[:, ::2]
        along = np.append(0, np.cumsum(np.linalg.norm(np.diff(plan, axis=0), axis=1)))
        evenly = np.linspace(0, along[-1], 2 + int(along[-1] / _WAYPOINT_GAP_M))
        return np.stack([np.interp(evenly, along, values) for values in plan.T], axis=1)


def rigid(matrices: np.ndarray) -> np.ndarray:
    """Return the nearest matrices (..., 4, 4) that only turn and shift."""
    left, _, right = np.linalg.svd(matrices[..., :3, :3])
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    result = matrices.copy()
    result[..., :3, :3] = left @ right
    return result


def _moved(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def _heading(rig: bpy.types.Object, names: list[str], parents: list[int], heads: np.ndarray) -> float:
    """Return the turn about Z from -Y to the way that the body faces, which is square to its hips and collars."""
    lefts, rights = ({side.sub("", name): at for at, name in enumerate(names) if side.search(name)} for side in _SIDES)
    tops = [name for name in lefts.keys() & rights.keys() if parents[lefts[name]] not in lefts.values()]
    spans = [heads[lefts[name]] - heads[rights[name]] for name in tops]
    left = np.sum(spans, axis=0) if np.any(spans) else np.array(rig.matrix_world)[:3, 0]
    return math.atan2(left[1], left[0])


def _skin(rig: bpy.types.Object, names: list[str], scene: bpy.types.Scene) -> Skin:
    """Return the vertices that the armature deforms, in the world. PhysDiff measures the soles on them."""
    points, influences = [np.empty((0, 3))], []
    unused = [(0.0, 0)] * _INFLUENCES
    for mesh in scene.objects:
        if mesh.type != "MESH" or not any(each.type == "ARMATURE" and each.object == rig for each in mesh.modifiers):
            continue
        bones = {group.index: names.index(group.name) for group in mesh.vertex_groups if group.name in names}
        own = []
        for vertex in mesh.data.vertices:
            if weighted := [(each.weight, bones[each.group]) for each in vertex.groups if each.group in bones]:
                own.append(vertex.co[:])
                influences.append((sorted(weighted, reverse=True) + unused)[:_INFLUENCES])
        points.append(_moved(np.array(mesh.matrix_world), np.reshape(own, (-1, 3))))
    table = np.reshape(influences, (-1, _INFLUENCES, 2))
    return Skin(np.vstack(points), table[..., 1], table[..., 0])
