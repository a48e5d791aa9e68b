"""One run of the `physdiff` command. Its --hosted option makes it print JSON, and end when Blender lets go of it."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .errors import Refusal

_PREFIX = "physdiff: "
_REMEDIES = {"insist": "to try it anyway, tick Insist", "names": "give them in Joint Names, as left_knee=BONE"}


class Process:
    def __init__(self, words: Sequence[str], folder: Path) -> None:
        """`words` are the program and its arguments. What it prints goes to files in `folder`, which never fill up."""
        self._folder, self._events, self._messages = folder, folder / "events", folder / "messages"
        with self._events.open("wb") as events, self._messages.open("wb") as messages:
            try:
                self._child = subprocess.Popen(
                    words,
                    stdin=subprocess.PIPE,
                    stdout=events,
                    stderr=messages,
                    env=os.environ | {"PYTHONIOENCODING": "utf-8"},
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            except OSError as error:
                raise Refusal(
                    f"Cannot run {words[0]} ({error.strerror}); set Program in the add-on's preferences"
                ) from None

    @property
    def progress(self) -> float:
        done, steps = self._latest("progress") or (0, 1)
        return done / steps

    @property
    def status(self) -> str:
        return f"Step {steps[0]} of {steps[1]}" if (steps := self._latest("progress")) else "Working"

    def has_ended(self) -> bool:
        return self._child.poll() is not None

    def result(self) -> tuple[str, list[str]]:
        """Wait for the end, and return the motion's summary and any warnings."""
        status = self._child.wait()
        lines = self._messages.read_text("utf-8", "replace").splitlines()
        messages = [self._without_paths(line.removeprefix(_PREFIX)) for line in lines if line.strip()]
        if refused := self._latest("refused"):
            raise Refusal(self._without_paths(_worded(refused)))
        if status or not (summary := self._latest("saved")):
            raise Refusal(messages[-1] if messages else f"PhysDiff made nothing, and ended with status {status}")
        return summary, messages

    def stop(self) -> None:
        """End the command. Any services that it started end with it."""
        assert self._child.stdin
        self._child.stdin.close()
        self._child.kill()
        self._child.wait()

    def _latest(self, key: str) -> Any:
        *whole_lines, _ = self._events.read_text("utf-8", "replace").split("\n")
        events = (json.loads(line) for line in reversed(whole_lines) if line.startswith("{"))
        return next((event[key] for event in events if key in event), None)

    def _without_paths(self, text: str) -> str:
        """The temporary files are named for what they hold, and the user knows them by that alone."""
        return text.replace(f"{self._folder}{os.sep}", "").replace("armature.glb", "The armature")


def _worded(refused: dict[str, Any]) -> str:
    phrases = [f"{refused['field']}: {refused['reason']}" if refused["field"] else refused["reason"]]
    if refused["choices"]:
        phrases.append(f"try one of: {', '.join(refused['choices'])}")
    if refused["remedy"] in _REMEDIES:
        phrases.append(_REMEDIES[refused["remedy"]])
    return "; ".join(phrases)
