"""The Blender add-on. It runs the `physdiff` command, and imports only what Blender comes with.

An armature is put into PhysDiff's coordinates (`stage`) and written as a GLB file (`glb`). The command (`process`)
returns that file with a motion, which is keyed (`baking`) on the bones that an animator would move (`controls`).
`jobs` has those steps in order.
"""

import bpy

from . import operators, panel, settings

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (settings.Preferences, settings.Shot, operators.Generate, operators.CleanUp, operators.Cancel, panel.Sidebar)
)


def register() -> None:
    _register_classes()
    bpy.types.Scene.physdiff = bpy.props.PointerProperty(type=settings.Shot)


def unregister() -> None:
    if operators.Running.job:
        operators.Running.job.close()
        operators.Running.job = None
    del bpy.types.Scene.physdiff
    _unregister_classes()
