"""Run as a program: reads an FBX file on standard input with ufbx, and writes the same scene as GLB.

It has a process of its own because ufbx's binding gives away a reference each time that an element is fetched again.
Every element is therefore kept until the process ends, and it ends without tidying up.
"""

import os
import sys
from typing import Any, TypeVar

import numpy as np
import ufbx

from physdiff import limits
from physdiff.formats import records
from physdiff.formats.clip_names import UNNAMED
from physdiff.formats.fbx import LEFT_OUT, REFUSED
from physdiff.formats.glb.container import INDICES, VERTICES, Glb
from physdiff.motion import quaternion as quat

T = TypeVar("T")

_AXES = ufbx.CoordinateAxis
_IMAGES = {b"\x89PN": "image/png", b"\xff\xd8\xff": "image/jpeg"}  # all that glTF holds
_INFLUENCES = 4  # joints for each vertex
_MAX_KEYS = limits.MAX_FILE_BYTES // 256  # of all nodes in all animations; Python takes far more room than the file

_kept: list[Any] = []


def kept(element: T) -> T:
    _kept.append(element)
    return element


def each(elements: Any) -> list[Any]:
    return kept(list(kept(elements)))


def load(data: bytes) -> ufbx.Scene:
    """In metres with Y up, and with nothing in its transforms that glTF lacks. No other file is opened."""
    memory: ufbx.AllocatorOpts = {"memory_limit": limits.MAX_FILE_BYTES}
    scene = ufbx.load_memory(
        data,
        file_format=ufbx.FileFormat.FBX,
        target_axes=ufbx.CoordinateAxes(_AXES.POSITIVE_X, _AXES.POSITIVE_Y, _AXES.POSITIVE_Z),
        target_unit_meters=1.0,
        geometry_transform_handling=ufbx.GeometryTransformHandling.MODIFY_GEOMETRY,
        inherit_mode_handling=ufbx.InheritModeHandling.COMPENSATE,
        generate_missing_normals=True,
        temp_allocator=memory,
        result_allocator=memory,
    )
    return kept(scene)


def convert(scene: ufbx.Scene, clips: dict[str, Any]) -> Glb:
    """`clips` has what PhysDiff noted of each take, if it wrote the file."""
    glb = Glb({"asset": {"version": "2.0", "generator": "PhysDiff"}, "scene": 0})
    nodes = each(scene.nodes)
    for node in nodes:
        translation, rotation, scale = node.local_transform
        item = {"name": node.name or "RootNode", "translation": translation, "rotation": rotation, "scale": scale}
        if children := [child.typed_id for child in each(node.children)]:
            item["children"] = children
        glb.add("nodes", item)
    glb.add("scenes", {"nodes": [kept(scene.root_node).typed_id]})

    left_out = ["blend shapes"] if len(kept(scene.blend_shapes)) else []
    for material in each(scene.materials):
        left_out += _add_material(glb, material)
    for node in nodes:
        if (mesh := kept(node.mesh)) is not None and mesh.num_triangles:
            _add_mesh(glb, node, mesh)
    if "skins" not in glb.tree and (bones := [node.typed_id for node in nodes if kept(node.bone) is not None]):
        glb.add("skins", {"joints": bones})  # which makes them an armature again in Blender
    _add_animations(glb, scene, nodes, clips)
    glb.tree["asset"]["extras"] = {LEFT_OUT: sorted(set(left_out))}
    return glb


def _add_material(glb: Glb, material: ufbx.Material) -> list[str]:
    """Adds its colour, its colour texture and its normal map, and names what had to be left out."""
    maps, left_out = kept(material.pbr), []
    colour = kept(maps.base_color)
    finish: dict[str, Any] = {"metallicFactor": 0}
    item = {"name": material.name, "pbrMetallicRoughness": finish}
    for source, holder, key in (colour, finish, "baseColorTexture"), (kept(maps.normal_map), item, "normalTexture"):
        if (texture := kept(source.texture)) is None:
            continue
        if (kind := _IMAGES.get(texture.content[:3])) is None:
            left_out.append("textures that are not embedded as PNG or JPEG")
            continue
        image = glb.add("images", {"bufferView": glb.view(texture.content), "mimeType": kind})
        holder[key] = {"index": glb.add("textures", {"source": image})}
    if colour.has_value and "baseColorTexture" not in finish:
        finish["baseColorFactor"] = [*np.clip(colour.value_vec4[:3], 0, 1), 1]
    glb.add("materials", item)
    return left_out


def _add_mesh(glb: Glb, node: ufbx.Node, mesh: ufbx.Mesh) -> None:
    # FBX numbers a corner's position, normal and texture point apart. In glTF, each combination is a vertex.
    layers = {"POSITION": mesh.vertex_position, "NORMAL": mesh.vertex_normal, "TEXCOORD_0": mesh.vertex_uv}
    layers = {name: layer for name, layer in kept(layers).items() if layer.exists}
    corners = np.column_stack([each(layer.indices) for layer in layers.values()])
    vertices, vertex_of_corner = np.unique(corners, axis=0, return_inverse=True)
    # glTF has a skinned mesh in the world's frame, and at the top of the scene.
    clusters = [cluster for skin in each(mesh.skin_deformers)[:1] for cluster in each(skin.clusters)]
    placing = _matrix(node.geometry_to_world) if clusters else np.eye(4)
    attributes = {}
    for (name, layer), chosen in zip(layers.items(), vertices.T, strict=True):
        values = np.array(each(layer.values))[chosen]
        if name == "POSITION":
            values = values @ placing[:3, :3] + placing[3, :3]
        if name == "NORMAL":
            values = quat.unit(values @ np.linalg.inv(placing[:3, :3]).T)
        if name == "TEXCOORD_0":
            values[:, 1] = 1 - values[:, 1]
        attributes[name] = glb.store(values, target=VERTICES, bounds=name == "POSITION")

    holder = glb.tree["nodes"][node.typed_id]
    if clusters:
        slots, weights = _influences(clusters, mesh.num_vertices)
        attributes["JOINTS_0"] = glb.store(slots[vertices[:, 0]], "<u2", VERTICES)
        attributes["WEIGHTS_0"] = glb.store(weights[vertices[:, 0]], target=VERTICES)
        unbind = [np.linalg.solve(placing, _matrix(cluster.geometry_to_bone)) for cluster in clusters]
        joints = [kept(cluster.bone_node).typed_id for cluster in clusters]
        skin = glb.add("skins", {"joints": joints, "inverseBindMatrices": glb.store(unbind)})
        holder = {"name": holder.pop("name"), "skin": skin}
        glb.scene["nodes"].append(glb.add("nodes", holder))

    faces, materials, primitives = each(mesh.faces), each(node.materials), []
    for part in each(mesh.material_parts):
        if triangles := [corner for face in each(part.face_indices) for corner in _fan(*faces[face])]:
            indices = glb.store(vertex_of_corner.ravel()[triangles], "<u4", INDICES)
            material = {"material": materials[part.index].typed_id} if part.index < len(materials) else {}
            primitives.append({"attributes": attributes, "indices": indices} | material)
    holder["mesh"] = glb.add("meshes", {"name": mesh.name, "primitives": primitives})


def _matrix(columns: ufbx.Matrix) -> np.ndarray:
    """(4, 4), transposed, as glTF stores it."""
    return np.column_stack([columns, (0, 0, 0, 1)])


def _fan(first: int, count: int) -> list[int]:
    """The corners of a face's triangles."""
    return [corner for second in range(first + 1, first + count - 1) for corner in (first, second, second + 1)]


def _influences(clusters: list[ufbx.SkinCluster], vertices: int) -> tuple[np.ndarray, np.ndarray]:
    """(vertices, 4) twice: the clusters that move each vertex most, and their shares."""
    slots, weights = np.zeros((vertices, _INFLUENCES), int), np.zeros((vertices, _INFLUENCES))
    for slot, cluster in enumerate(clusters):
        own, shares = np.array(each(cluster.vertices), int), np.array(each(cluster.weights))
        weakest = weights[own].argmin(axis=1)
        wins = shares > weights[own, weakest]
        slots[own[wins], weakest[wins]], weights[own[wins], weakest[wins]] = slot, shares[wins]
    weights[~weights.any(axis=1), 0] = 1
    return slots, weights / weights.sum(axis=1, keepdims=True)


def _add_animations(glb: Glb, scene: ufbx.Scene, nodes: list[ufbx.Node], clips: dict[str, Any]) -> None:
    """Each take that moves something, with a key in every frame."""
    fps, keys = kept(scene.settings).frames_per_second, 0
    for stack in each(scene.anim_stacks):
        anim = kept(stack.anim)
        baked = kept(ufbx.bake_anim(scene, anim))
        moved = [nodes[node.typed_id] for node in each(baked.nodes)]
        if not moved:
            continue
        start, end = baked.key_time_min, baked.key_time_max
        if stack.time_end > stack.time_begin:
            start, end = max(start, stack.time_begin), min(end, stack.time_end)
        frames = max(round((end - start) * fps), 0) + 1
        keys += frames * len(moved)
        if keys > _MAX_KEYS:
            raise ValueError(f"its animations have more than {_MAX_KEYS} keys")
        tracks = {}
        for node in moved:
            poses = np.array([sum(node.evaluate_transform(anim, start + n / fps), ()) for n in range(frames)])
            tracks[node.typed_id, "rotation"] = quat.continuous(poses[:, 3:7])
            for path, values in ("translation", poses[:, :3]), ("scale", poses[:, 7:]):
                if not np.allclose(values, glb.tree["nodes"][node.typed_id][path]):
                    tracks[node.typed_id, path] = values
        if stack.name in clips:
            glb.animate(fps, tracks, stack.name)
            glb.tree["animations"][-1]["extras"] = {records.KEY: clips[stack.name]}
        else:  # Blender puts the armature's name in front
            glb.animate(fps, tracks, stack.name.rpartition("|")[2] or UNNAMED)


def _noted_clips(data: bytes) -> dict[str, Any]:
    """A file whose note another program has cut short or rewritten is still read."""
    try:
        return dict(records.in_text(data)["clips"])
    except (LookupError, TypeError, ValueError):
        return {}


if __name__ == "__main__":
    try:
        file = sys.stdin.buffer.read()
        result, status = convert(load(file), _noted_clips(file)).to_bytes(), 0
    except Exception as error:  # a damaged file can make ufbx or NumPy raise anything
        result, status = str(kept(error)).encode(errors="replace"), REFUSED
    sys.stdout.buffer.write(result)
    sys.stdout.buffer.flush()
    os._exit(status)
