"""Run by Blender with, after `--`: a frame rate, a frame count, a JSON file to write, and the files to import."""

import json
import sys
from pathlib import Path

import bpy
import numpy as np

vars(np).setdefault("bool", bool)
fps, frames, result, *paths = sys.argv[sys.argv.index("--") + 1 :]
importers = {
    ".glb": lambda path: bpy.ops.import_scene.gltf(filepath=path),
    ".fbx": lambda path: bpy.ops.import_scene.fbx(filepath=path, anim_offset=0),
    ".bvh": lambda path: bpy.ops.import_anim.bvh(filepath=path, global_scale=0.01),
    ".usd": lambda path: bpy.ops.wm.usd_import(filepath=path),
}
found = {}
for path in paths:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps = int(fps)
    importers[Path(path).suffix](path)
    armature = next(each for each in scene.objects if each.type == "ARMATURE")
    meshes = [each for each in scene.objects if each.type == "MESH" and each.modifiers]
    joints, lowest = {bone.name: [] for bone in armature.pose.bones}, []
    for frame in range(int(frames)):
        scene.frame_set(frame + path.endswith(".bvh"))  # that importer starts at 1
        for bone in armature.pose.bones:
            x, y, z = armature.matrix_world @ bone.head
            joints[bone.name].append((x, z, -y))
        posed = [mesh.evaluated_get(bpy.context.evaluated_depsgraph_get()) for mesh in meshes]
        lowest.append(min(((mesh.matrix_world @ v.co).z for mesh in posed for v in mesh.data.vertices), default=None))
    found[Path(path).name] = {
        "joints": joints,
        "lowest": lowest,
        "fps": scene.render.fps,
        "notes": armature.get("physdiff"),
    }
Path(result).write_text(json.dumps(found))
