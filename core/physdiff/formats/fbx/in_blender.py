"""Run by Blender's own Python, with three paths after `--`: a GLB, its records, and the FBX to write.

The GLB's animations are named by their numbers, since the importer would shorten other names and add to them.
"""

import json
import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np


def main(source: str, notes: str, result: str) -> None:
    text = Path(notes).read_text()
    records = json.loads(text)["physdiff"]
    vars(np).setdefault("bool", bool)  # Debian 12 pairs Blender's importer with a NumPy that has lost the name
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.frame_start = 0  # where the importer starts each strip
    scene.render.fps = round(records["fps"])
    scene.render.fps_base = scene.render.fps / records["fps"]
    bpy.ops.import_scene.gltf(filepath=source, bone_heuristic="TEMPERANCE")
    min(scene.objects, key=lambda each: each.type != "ARMATURE")["physdiff"] = text
    lay_out_takes(records["clips"])
    bpy.ops.export_scene.fbx(
        filepath=result,
        use_custom_props=True,
        add_leaf_bones=False,
        apply_scale_options="FBX_SCALE_ALL",
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=True,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )


def lay_out_takes(clips: dict[str, Any]) -> None:
    """Makes each clip one take, however many objects it moves.

    The importer gives each animated object a muted track for each clip. The exporter makes a take of every strip on an
    unmuted track, and unmutes those strips one at a time. So one object leads, and the others follow it as it plays.
    """
    owners = [*bpy.context.scene.objects, *bpy.data.shape_keys]
    animated = [owner.animation_data for owner in owners if owner.animation_data]
    for data in animated:
        data.action = None
    leader, *followers = animated
    for track in leader.nla_tracks:
        name, clip = list(clips.items())[int(track.name)]
        strip = track.strips[0]
        track.mute, strip.name = False, name
        strip.action_frame_end = strip.frame_end = clip["frames"] - 1  # the keys' times are rounded

    def follow(*_: object) -> None:
        playing = [track.name for track in leader.nla_tracks if not track.strips[0].mute]
        for data in followers:
            for track in data.nla_tracks:
                track.mute = [track.name] != playing

    bpy.app.handlers.frame_change_pre.append(follow)


if __name__ == "__main__":
    main(*sys.argv[sys.argv.index("--") + 1 :])
