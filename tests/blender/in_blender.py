"""Run by Blender with, after `--`: the add-on's zip, the physdiff program, a server, and any folder of characters.

Each check uses the add-on as an animator would. The first that fails ends the run with its traceback.
"""

import math
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import bpy
import numpy as np
from mathutils import Matrix

ARCHIVE, PROGRAM, SERVER, *CHARACTERS = sys.argv[sys.argv.index("--") + 1 :]
MODULE = "bl_ext.user_default.physdiff"
MANNEQUIN = Path(ARCHIVE).with_name("walk.glb")


def install():
    bpy.context.preferences.system.use_online_access = True
    bpy.ops.extensions.package_install_files(filepath=ARCHIVE, repo="user_default", enable_on_install=True)
    preferences = bpy.context.preferences.addons[MODULE].preferences
    preferences.program, preferences.server = PROGRAM, SERVER


def new_scene(path=None, **settings):
    """Return the armature of a file, alone in a scene at 30 fps."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 30
    set_shot(**{"prompt": "a person walks forward", "seconds": 2, "seed": 0} | settings)
    if not path:
        return None
    (bpy.ops.import_scene.fbx if path.suffix == ".fbx" else bpy.ops.import_scene.gltf)(filepath=str(path))
    rig = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    bpy.context.view_layer.objects.active = rig
    return rig


def set_shot(**settings):
    for name, value in settings.items():
        setattr(bpy.context.scene.physdiff, name, value)


def played(rig, names):
    """Return (frames, bones, 3): where these bones are in the world, as the active action plays."""
    first, last = map(round, rig.animation_data.action.frame_range)
    frames = []
    for frame in range(first, last + 1):
        bpy.context.scene.frame_set(frame)
        frames.append([rig.matrix_world @ rig.pose.bones[name].head for name in names])
    return np.array(frames)


def inventory():
    return {name: sorted(getattr(bpy.data, name).keys()) for name in ("objects", "actions", "scenes", "armatures")}


def outcome():
    return sys.modules[MODULE].operators.Running.outcome


def drawn():
    """Return a layout that has recorded what the sidebar draws."""
    panel = SimpleNamespace(layout=mock.MagicMock())
    context = SimpleNamespace(scene=bpy.context.scene, preferences=bpy.context.preferences, region=mock.Mock(width=250))
    sys.modules[MODULE].panel.Sidebar.draw(panel, context)
    return panel.layout


def refusal(operator):
    before = inventory()
    try:
        operator()
    except RuntimeError as error:
        assert inventory() == before
        return str(error)
    raise AssertionError("it was not refused")


def assert_walks(rig, toes, direction, floor=0.0):
    """The toes travel that way, and one is always near the floor."""
    assert "constraints" not in outcome(), outcome()
    feet = played(rig, toes)
    travel = (feet[-1] - feet[0]).mean(axis=0)
    assert travel @ direction > max(0.3, 0.85 * np.linalg.norm(travel)), travel
    lowest = feet[..., 2].min(axis=1) - floor
    assert lowest.min() > -0.02 and np.median(lowest) < 0.08, (lowest.min(), np.median(lowest))


def check_a_placed_armature_gets_one_new_action_that_undo_removes():
    rig = new_scene(MANNEQUIN)
    rig.matrix_world = Matrix.Translation((5, 1, 2)) @ Matrix.Rotation(math.pi / 2, 4, "Z") @ rig.matrix_world
    rig.pose.bones["LeftUpLeg"].rotation_mode, rig.pose.bones["RightLeg"].rotation_mode = "ZXY", "AXIS_ANGLE"
    bpy.context.scene.render.fps = 24
    old, before = rig.animation_data.action.name, inventory()
    bpy.ops.ed.undo_push()
    assert bpy.ops.physdiff.generate("EXEC_DEFAULT", True) == {"FINISHED"}
    action = rig.animation_data.action
    assert inventory() == before | {"actions": sorted([*before["actions"], "a person walks forward"])}
    assert tuple(action.frame_range) == (1, 48) and "seed 0" in action["physdiff"] and len(action.pose_markers) > 2
    assert bpy.data.actions[old].use_fake_user
    assert_walks(rig, ["LeftToeBase", "RightToeBase"], (1, 0, 0), floor=2)
    bpy.ops.ed.undo()
    assert inventory() == before and bpy.context.object.animation_data.action.name == old


def check_a_clean_up_lands_a_floating_action_and_keeps_its_other_curves():
    rig = new_scene(MANNEQUIN)
    toes = ["LeftToeBase", "RightToeBase"]
    on_floor, original = played(rig, toes), rig.animation_data.action
    rig["glow"] = 0.5
    rig.keyframe_insert('["glow"]')
    lift = original.fcurve_ensure_for_datablock(rig, "delta_location", index=2)
    lift.keyframe_points.insert(0, 0.08)
    lift.keyframe_points.insert(80, 0.12)
    floating = played(rig, toes)
    assert bpy.ops.physdiff.clean_up() == {"FINISHED"}
    assert rig.animation_data.action.name == f"{original.name} cleaned"
    assert np.abs(played(rig, toes) - on_floor)[..., 2].mean() < 0.02, outcome()
    rig["glow"] = 0.0
    bpy.context.scene.frame_set(3)
    assert rig["glow"] == 0.5
    rig.animation_data.action = original
    assert np.abs(played(rig, toes) - floating).max() < 1e-5


def check_bad_input_is_refused_in_the_add_ons_words():
    rig = new_scene(MANNEQUIN, prompt="quarterly tax report")
    assert "tick Insist" in refusal(bpy.ops.physdiff.generate)
    rig.scale.x = -1
    bpy.context.view_layer.update()
    assert "apply its scale" in refusal(bpy.ops.physdiff.generate)
    rig.scale.x, rig.animation_data.action = 1, None
    bpy.context.view_layer.update()
    assert "has no action" in refusal(bpy.ops.physdiff.clean_up)
    preferences = bpy.context.preferences.addons[MODULE].preferences
    preferences.program = "not-installed"
    assert "set Program" in refusal(bpy.ops.physdiff.generate)
    preferences.program = PROGRAM


def check_a_job_shows_progress_and_can_be_cancelled():
    """Blender sends no events without a window, so they are sent from here."""
    new_scene(MANNEQUIN, seconds=120, sets_travel=True, has_range=True)
    add_on, before = sys.modules[MODULE], inventory()
    operator = type("Button", (add_on.operators.Running,), {"start": staticmethod(add_on.jobs.generating)})()
    context = SimpleNamespace(window=None, window_manager=mock.MagicMock(), scene=bpy.context.scene)
    context.object, context.preferences = bpy.context.object, bpy.context.preferences
    tick = SimpleNamespace(type="TIMER", value="NOTHING")
    assert operator.invoke(context, tick) == {"RUNNING_MODAL"} and not bpy.ops.physdiff.generate.poll()
    job = operator.job
    while not job.process.progress:
        assert operator.modal(context, tick) == {"PASS_THROUGH"}
        time.sleep(0.01)
    assert drawn().progress.call_args.kwargs["text"].startswith("Step ")
    bpy.ops.physdiff.cancel()
    assert operator.modal(context, tick) == {"CANCELLED"} and job.process.has_ended()
    assert inventory() == before and not Path(job.folder.name).exists() and bpy.ops.physdiff.generate.poll()
    offered = {arguments[1] for name, arguments, _ in drawn().mock_calls if name.endswith("prop")}
    assert offered == set(add_on.settings.Shot.__annotations__)


def check_a_path_boxes_and_a_loop_come_from_the_scene():
    rig = new_scene(MANNEQUIN, seconds=0)
    bpy.ops.curve.primitive_bezier_curve_add(location=(1, 1, 0))  # from (0, 1) to (2, 1)
    set_shot(path=bpy.context.object, boxes=bpy.data.collections.new("Set"))
    bpy.ops.mesh.primitive_cube_add(size=0.8, location=(4, 4, 0))
    bpy.data.collections["Set"].objects.link(bpy.context.object)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.physdiff.generate()
    assert np.abs(played(rig, ["Hips"])[[0, -1], 0, :2] - [(0, 1), (2, 1)]).max() < 0.2
    assert "1 box, 40 cm high" in outcome()

    rig = new_scene(MANNEQUIN, loop=True, root="in-place")
    bpy.ops.physdiff.clean_up()
    feet = played(rig, ["LeftFoot", "RightFoot"])
    assert rig.animation_data.action.use_cyclic and np.abs(feet[0] - feet[-1]).max() < 0.001 < np.ptp(feet[:, 0, 2])


def check_rigifys_controls_are_keyed_for_ik_and_fk():
    new_scene()
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    rig = bpy.context.view_layer.objects.active = bpy.data.objects["rig"]
    set_shot(root="bone")
    bpy.ops.physdiff.generate()
    assert_walks(rig, ["DEF-toe.L", "DEF-toe.R"], (0, -1, 0))
    assert np.ptp(played(rig, ["root"])[:, 0, 1]) > 0.3
    joints = ["DEF-shin.L", "DEF-foot.L", "DEF-forearm.R", "DEF-hand.R"]
    with_ik = played(rig, joints)
    for limb in "thigh_parent.L", "upper_arm_parent.R":
        rig.pose.bones[limb]["IK_FK"] = 1.0
    assert np.abs(played(rig, joints) - with_ik).max() < 0.02


def check_other_peoples_characters():
    folder = Path(CHARACTERS[0])
    rig = new_scene(folder / "mesh2motion_male.glb")
    bpy.ops.physdiff.generate()
    assert_walks(rig, ["ball_l", "ball_r"], (0, -1, 0))

    rig = new_scene(folder / "rocketbox_walk.fbx")  # its object is at the hips, turned, scaled and animated
    toes = ["Bip01 L Toe0", "Bip01 R Toe0"]
    before = played(rig, toes)
    bpy.ops.physdiff.clean_up()
    assert np.linalg.norm(played(rig, toes) - before, axis=2).mean() < 0.06 and "constraints" not in outcome()
    bpy.ops.physdiff.generate()  # it does not stand at rest
    assert_walks(rig, toes, (0, -1, 0))


install()
for name, check in list(globals().items()):
    if name.startswith("check_") and (CHARACTERS or check is not check_other_peoples_characters):
        check()
        print("passed:", name)
