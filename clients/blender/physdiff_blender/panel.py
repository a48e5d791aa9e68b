"""The add-on's tab in the 3D Viewport's sidebar."""

import textwrap

import bpy

from .operators import Cancel, CleanUp, Generate, Running

_CHARACTER_PIXELS = 7.5  # a label does not wrap by itself


class Sidebar(bpy.types.Panel):
    bl_idname = "PHYSDIFF_PT_sidebar"
    bl_space_type, bl_region_type = "VIEW_3D", "UI"
    bl_label = bl_category = "PhysDiff"

    def draw(self, context: bpy.types.Context) -> None:
        layout, shot = self.layout, context.scene.physdiff
        if job := Running.job:
            layout.progress(factor=job.process.progress, text=job.process.status)
            layout.operator(Cancel.bl_idname, icon="CANCEL")
            return

        box = layout.box()
        box.prop(shot, "prompt", text="", placeholder="a person walks forward")
        for name in "seconds", "seed", "insist", "path", "sets_travel":
            box.prop(shot, name)
        if shot.sets_travel:
            box.prop(shot, "speed")
            box.prop(shot, "direction")
        box.operator(Generate.bl_idname, icon="ARMATURE_DATA")

        box = layout.box()
        for name in "action", "legs_only", "within", "has_range":
            box.prop(shot, name)
        if shot.has_range:
            box.prop(shot, "first_frame")
            box.prop(shot, "last_frame")
        box.operator(CleanUp.bl_idname, icon="PHYSICS")

        for name in "loop", "root", "boxes", "joint_names":
            layout.prop(shot, name)
        width = int(context.region.width / context.preferences.view.ui_scale / _CHARACTER_PIXELS)
        column = layout.column(align=True)
        for line in textwrap.wrap(Running.outcome, max(width, 20)):
            column.label(text=line, translate=False)
