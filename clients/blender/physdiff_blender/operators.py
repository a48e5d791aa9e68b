"""The buttons. From the interface a job runs in the background; from a script, the call waits for it."""

from collections.abc import Callable
from typing import ClassVar

import bpy

from . import jobs
from .errors import Refusal

_POLL_S = 0.1


class Running:
    """Runs one job at a time. Nothing in the file changes until it has ended, so it is one step to undo."""

    job: jobs.Job | None = None
    outcome = ""  # what the last job had to say

    # Without REGISTER, since the Adjust Last Operation panel would run the job again at each change.
    bl_options: ClassVar = {"UNDO"}
    start: Callable[[bpy.types.Context], jobs.Job]
    report: Callable[[set[str], str], None]
    poll_message_set: Callable[[str], None]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select an armature, in Object Mode or Pose Mode. A linked one needs a library override")
        rig = context.object
        return bool(rig and rig.type == "ARMATURE" and rig.is_editable and rig.mode != "EDIT" and not Running.job)

    def execute(self, context: bpy.types.Context) -> set[str]:
        if not self._started(context):
            return {"CANCELLED"}
        return self._finish()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if not self._started(context):
            return {"CANCELLED"}
        Running.job = self._job
        self._timer = context.window_manager.event_timer_add(_POLL_S, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self._job.is_closed or (event.type, event.value) == ("ESC", "PRESS"):
            self.cancel(context)
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        _redraw(context)
        if not self._job.process.has_ended():
            return {"PASS_THROUGH"}
        self._stop_watching(context)
        return self._finish()

    def cancel(self, context: bpy.types.Context) -> None:
        """Blender calls this too, when it opens another file or quits."""
        self._job.close()
        self._stop_watching(context)
        Running.outcome = "Cancelled"

    def _stop_watching(self, context: bpy.types.Context) -> None:
        context.window_manager.event_timer_remove(self._timer)
        Running.job = None
        _redraw(context)

    def _started(self, context: bpy.types.Context) -> bool:
        try:
            self._job = self.start(context)
        except Refusal as refusal:
            self._tell("ERROR", str(refusal))
            return False
        return True

    def _finish(self) -> set[str]:
        try:
            summary, warnings = self._job.finish()
        except Refusal as refusal:
            self._tell("ERROR", str(refusal))
            return {"CANCELLED"}
        self._tell("WARNING" if warnings else "INFO", "; ".join([*warnings, summary]))
        return {"FINISHED"}

    def _tell(self, level: str, text: str) -> None:
        Running.outcome = text
        self.report({level}, text)


class Generate(Running, bpy.types.Operator):
    """Make a new action on the active armature from the prompt"""

    bl_idname, bl_label = "physdiff.generate", "Generate"
    start = staticmethod(jobs.generating)


class CleanUp(Running, bpy.types.Operator):
    """Have a simulated body imitate the action, and keep the result as a new action"""

    bl_idname, bl_label = "physdiff.clean_up", "Clean Up"
    start = staticmethod(jobs.cleaning)


class Cancel(bpy.types.Operator):
    """Stop PhysDiff, and change nothing (Esc)"""

    bl_idname, bl_label = "physdiff.cancel", "Cancel"

    def execute(self, context: bpy.types.Context) -> set[str]:
        if Running.job:
            Running.job.close()
        return {"FINISHED"}


def _redraw(context: bpy.types.Context) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()
