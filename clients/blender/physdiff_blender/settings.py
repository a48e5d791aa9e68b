"""What the user sets: where PhysDiff is, in the preferences, and what to make, in the scene."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __package__

    program: StringProperty(
        name="Program",
        description="The physdiff command, such as .venv/bin/physdiff in PhysDiff's folder",
        default="physdiff",
        subtype="FILE_PATH",
    )
    server: StringProperty(name="Server", description="HOST:PORT. Leave it empty to run everything on this computer")
    options: StringProperty(name="Options", description="More options for every command, such as --token-file FILE")

    def draw(self, context: bpy.types.Context) -> None:
        for name in "program", "server", "options":
            self.layout.prop(self, name)


class Shot(bpy.types.PropertyGroup):
    prompt: StringProperty(name="Prompt", description="What one person does, in English")
    seconds: FloatProperty(name="Seconds", description="0 is 5 s, or as long as the path takes", min=0, soft_max=30)
    seed: IntProperty(name="Seed", description="The same seed gives the same motion. -1 draws one", default=-1, min=-1)
    insist: BoolProperty(name="Insist", description="Try a prompt that would be refused as unknown")
    path: PointerProperty(
        name="Path",
        description="A curve to travel along, from its first point",
        type=bpy.types.Object,
        poll=lambda _, each: each.type == "CURVE",
    )
    sets_travel: BoolProperty(name="Set Travel", description="Ask for a speed and a direction")
    speed: FloatProperty(name="Speed", description="In metres a second", default=1.2, min=0, max=10)
    direction: FloatProperty(name="Direction", description="0 is ahead, and 90° is to the left", subtype="ANGLE")

    action: PointerProperty(name="Action", description="By default, the armature's own", type=bpy.types.Action)
    legs_only: BoolProperty(name="Legs Only", description="Keep the rotations of everything above the pelvis")
    within: FloatProperty(
        name="Within (cm)", description="Give more help wherever a joint would move further. 0 is no limit", min=0
    )
    has_range: BoolProperty(name="Only Frames", description="Clean only these frames, or take the loop from them")
    first_frame: IntProperty(name="From", default=1)
    last_frame: IntProperty(name="To", default=30)

    loop: BoolProperty(name="Loop", description="Make a seamless cycle")
    root: EnumProperty(
        name="Travel",
        items=[
            ("hips", "On the Hips", "A clean-up leaves the travel where it was"),
            ("bone", "On the Root Bone", "If the armature has none, it stays on the hips"),
            ("in-place", "In Place", "Take the travel out"),
        ],
    )
    boxes: PointerProperty(
        name="Boxes", description="Seats and steps: each mesh counts as its bounding box", type=bpy.types.Collection
    )
    joint_names: StringProperty(
        name="Joint Names", description="For bones that are not recognised: left_knee=Knie.L, head=Kopf"
    )
