"""Run by Blender's own Python, with three paths after `--`: a GLB, its records, and the FBX to write."""

import json
import sys
from pathlib import Path

import bpy
import numpy as np


def main(source: str, notes: str, result: str) -> None:
    text = Path(notes).read_text()
    records = json.loads(text)["physdiff"]
    vars(np).setdefault("bool", bool)  # Debian 12 pairs Blender's importer with a NumPy that has lost the name
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps = round(records["fps"])
    scene.render.fps_base = scene.render.fps / records["fps"]
    scene.frame_start, scene.frame_end = 0, len(records["contacts"]) - 1
    bpy.ops.import_scene.gltf(filepath=source, bone_heuristic="TEMPERANCE")
    min(scene.objects, key=lambda each: each.type != "ARMATURE")["physdiff"] = text
    scene.name = "Motion"  # the take is named after it
    bpy.ops.export_scene.fbx(
        filepath=result,
        use_custom_props=True,
        add_leaf_bones=False,
        apply_scale_options="FBX_SCALE_ALL",
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )


if __name__ == "__main__":
    main(*sys.argv[sys.argv.index("--") + 1 :])
