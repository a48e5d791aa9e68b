"""From the sidebar's settings to a command, and from its result to a new action."""

import json
import math
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from . import baking, controls, glb
from .errors import Refusal
from .process import Process
from .stage import Stage, rigid

_SAME_POSE = 1e-4  # in each number of a bone's matrix
_EXAMPLE_FRAMES = 60  # of the active action, from which PhysDiff finds a T-pose for a rig that does not stand at rest
_CHECKED_FRAMES, _FARTHEST_M = 8, 0.02  # for whether the rig does what it was keyed to


@dataclass(frozen=True)
class Original:
    """The action that is being cleaned up."""

    action_uid: int
    poses: np.ndarray  # (frames, bones, 4, 4) on the stage


@dataclass
class Job:
    """A command that is running. The user may edit or undo meanwhile, so data is found again by its session_uid."""

    process: Process
    folder: tempfile.TemporaryDirectory[str]
    rig_uid: int
    stage: Stage
    name: str  # of the new action
    first_frame: int
    original: Original | None
    is_closed: bool = False

    def close(self) -> None:
        self.process.stop()
        self.folder.cleanup()
        self.is_closed = True

    def finish(self) -> tuple[str, list[str]]:
        """Wait for the motion, and make it the armature's active action. Return its summary, and any warnings."""
        try:
            summary, warnings = self.process.result()
            clip = glb.read(Path(self.folder.name, "result.glb"), len(self.stage.names))
        finally:
            self.close()
        rig = _found(bpy.data.objects, self.rig_uid, "armature")
        if rig.mode == "EDIT" or list(controls.body(rig)) != self.stage.names:
            raise Refusal(f"The bones of {rig.name} were edited meanwhile")

        frames = range(self.first_frame, self.first_frame + len(clip.poses))
        # A clean-up keeps the original's other curves, unless a cycle has been cut out of it.
        if self.original and len(self.original.poses) == len(frames):
            action, before = _found(bpy.data.actions, self.original.action_uid, "action").copy(), self.original.poses
            action.name = self.name
        else:
            action, before = baking.at_rest(rig, self.name, controls.keyable(rig), frames[0]), self.stage.rest
        following = controls.followers(rig, self._moved_bones(before, clip.poses))
        baking.bake(rig, action, self._wanted(rig, following, clip.poses), frames)
        _annotate(action, clip, frames, summary)
        warnings += self._overruled(rig, action, sorted(set(following.values())), clip.poses, frames)

        data = rig.animation_data_create()
        data.use_tweak_mode = False
        for kept in filter(None, (data.action, action)):
            kept.use_fake_user = True  # or Blender would not save it, once another took its place
        baking.assign(rig, action)
        return summary, warnings

    def _moved_bones(self, before: np.ndarray, after: np.ndarray) -> set[str]:
        change = np.abs(glb.relative(after, self.stage.parents) - glb.relative(before, self.stage.parents))
        return {
            name for name, most in zip(self.stage.names, change.max(axis=(0, 2, 3)), strict=True) if most > _SAME_POSE
        }

    def _wanted(self, rig: bpy.types.Object, following: dict[str, str], poses: np.ndarray) -> dict[str, np.ndarray]:
        """Return the world matrices (frames, 4, 4) of each control, as it keeps its place on its bone."""
        in_world, bones = self.stage.in_world(poses), rig.data.bones
        scaling = np.linalg.inv(rigid(np.array(rig.matrix_world))) @ np.array(rig.matrix_world)
        wanted = {}
        for control, bone in following.items():
            on_bone = np.array(bones[bone].matrix_local.inverted() @ bones[control].matrix_local)
            wanted[control] = in_world[:, self.stage.names.index(bone)] @ scaling @ on_bone
        return wanted

    def _overruled(
        self, rig: bpy.types.Object, action: bpy.types.Action, bones: list[str], poses: np.ndarray, frames: range
    ) -> list[str]:
        """Return a warning if the armature, as it plays the action, is not where the motion is."""
        if not bones:
            return []
        step = 1 + len(frames) // _CHECKED_FRAMES
        played = self.stage.poses(baking.sampled(rig, action, bones, frames[::step]))
        asked = poses[::step, [self.stage.names.index(bone) for bone in bones]]
        distances = np.linalg.norm(played[..., :3, 3] - asked[..., :3, 3], axis=2).max(axis=0)
        if distances.max() < _FARTHEST_M:
            return []
        return [
            f"the rig's constraints hold {bones[distances.argmax()]} {100 * distances.max():.0f} cm from the motion"
        ]


def generating(context: bpy.types.Context) -> Job:
    rig, scene, shot = context.object, context.scene, context.scene.physdiff
    if not (prompt := shot.prompt.strip()):
        raise Refusal("Type a prompt, such as: a person walks forward")
    action = _active_action(rig)
    stage = Stage.around(rig, scene, action)
    options = ["--insist"] if shot.insist else []
    if shot.seconds:
        options.append(f"--seconds={shot.seconds:g}")
    if shot.seed >= 0:
        options.append(f"--seed={shot.seed}")
    if shot.sets_travel:
        options += [f"--speed={shot.speed:g}", f"--direction={math.degrees(shot.direction):g}"]

    folder = tempfile.TemporaryDirectory(prefix="physdiff-")
    armature, path = Path(folder.name, "armature.glb"), Path(folder.name, "path.csv")
    poses = _played(rig, stage, action, _frames(action)[:_EXAMPLE_FRAMES]) if action else None
    glb.write(armature, stage, poses, _fps(scene))
    if shot.path:
        start, *waypoints = stage.path(shot.path)
        np.savetxt(path, waypoints, "%.4f", ",", header="x,z", comments="")
        options += [f"--path={path}", "--start", *(f"{value:.4f}" for value in start)]
    process = _started(context, stage, folder.name, "generate", [f"--rig={armature}", *options, "--", prompt])
    return Job(process, folder, rig.session_uid, stage, prompt, scene.frame_start, None)


def cleaning(context: bpy.types.Context) -> Job:
    rig, shot, fps = context.object, context.scene.physdiff, _fps(context.scene)
    if not (action := shot.action or _active_action(rig)):
        raise Refusal(f"{rig.name} has no action; pick one to clean up")
    frames = _frames(action)
    first, last = frames[0], frames[-1]
    options = ["--legs-only"] if shot.legs_only else []
    if shot.within:
        options.append(f"--within={shot.within / 100:g}")
    if shot.has_range:
        if not first <= shot.first_frame < shot.last_frame <= last:
            raise Refusal(f"The frames to clean must lie within those of {action.name}, {first} to {last}")
        options += ["--range", *(f"{(frame - first) / fps:.6f}" for frame in (shot.first_frame, shot.last_frame))]

    stage = Stage.around(rig, context.scene, action)
    poses = _played(rig, stage, action, frames)
    if np.ptp(poses, axis=0).max() < _SAME_POSE:
        raise Refusal(f"{action.name} does not move {rig.name}")
    folder = tempfile.TemporaryDirectory(prefix="physdiff-")
    armature = Path(folder.name, "armature.glb")
    glb.write(armature, stage, poses, fps)
    process = _started(context, stage, folder.name, "project", [*options, str(armature)])
    original = Original(action.session_uid, poses)
    return Job(process, folder, rig.session_uid, stage, f"{action.name} cleaned", first, original)


def _started(context: bpy.types.Context, stage: Stage, folder: str, command: str, own: Sequence[str]) -> Process:
    """Start a command with the settings that generating and cleaning share, and then its `own` arguments."""
    preferences, shot = context.preferences.addons[__package__].preferences, context.scene.physdiff
    options = ["--hosted", f"--output={Path(folder, 'result.glb')}", f"--fps={_fps(context.scene):g}"]
    options += [f"--root={shot.root}", *(["--loop"] if shot.loop else [])]
    options += [f"--map={pair.strip()}" for pair in shot.joint_names.split(",") if pair.strip()]
    if shot.boxes:
        scene = Path(folder, "boxes.json")
        scene.write_text(json.dumps(stage.boxes(shot.boxes)))
        options.append(f"--scene={scene}")
    if server := preferences.server.strip():
        if not bpy.app.online_access:
            raise Refusal("To use a server, turn on Allow Online Access in Blender's System preferences")
        options.append(f"--server={server}")
    try:
        options += shlex.split(preferences.options.replace("\\", "\\\\"))  # a Windows path keeps its backslashes
    except ValueError:
        raise Refusal("Options, in the add-on's preferences, has a quote that is not closed") from None
    return Process([bpy.path.abspath(preferences.program), command, *options, *own], Path(folder))


def _annotate(action: bpy.types.Action, clip: glb.Clip, frames: range, summary: str) -> None:
    """Give the action its range, its summary, and a marker wherever a foot lands or lifts."""
    action["physdiff"] = summary
    action.use_frame_range, action.frame_range = True, (frames[0], frames[-1])
    action.use_cyclic = clip.notes["loop"]
    events = {event["name"] for event in clip.notes["events"]}
    for marker in [each for each in action.pose_markers if each.name in events]:
        action.pose_markers.remove(marker)
    for event in clip.notes["events"]:
        action.pose_markers.new(event["name"]).frame = frames[0] + round(event["time"] * clip.notes["fps"])


def _active_action(rig: bpy.types.Object) -> bpy.types.Action | None:
    return rig.animation_data.action if rig.animation_data else None


def _frames(action: bpy.types.Action) -> range:
    first, last = action.frame_range
    return range(round(first), round(last) + 1)


def _played(rig: bpy.types.Object, stage: Stage, action: bpy.types.Action, frames: range) -> np.ndarray:
    return stage.poses(baking.sampled(rig, action, stage.names, frames))


def _fps(scene: bpy.types.Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def _found(collection: Sequence[bpy.types.ID], uid: int, noun: str) -> bpy.types.ID:
    for each in collection:
        if each.session_uid == uid:
            return each
    raise Refusal(f"The {noun} was deleted meanwhile")
