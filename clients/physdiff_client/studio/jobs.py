"""What the studio's buttons do.

A job tells the page {"stage", "done", "total"} as it goes, {"note"} for a warning, and {"takes"} to show a result.
"""

import contextlib
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

from physdiff import formats, limits
from physdiff.errors import InvalidInputError, PhysDiffError
from physdiff.motion import glitches
from physdiff.motion.clip import Motion
from physdiff.render.player import playback
from physdiff_client.sdk.blocking import PhysDiffClient
from physdiff_client.studio.fields import Fields
from physdiff_client.studio.shelf import Shelf
from physdiff_client.summary import clip_name

Tell = Callable[[dict[str, Any]], None]
_CATCHING_WARNINGS = threading.Lock()


class Jobs:
    def __init__(self, client: PhysDiffClient) -> None:
        self._client, self._shelf = client, Shelf()

    def generate(self, fields: Fields, tell: Tell) -> None:
        prompt, seconds = fields.timeline()
        settings: dict[str, Any] = {
            "seconds": seconds,
            "preset": fields.text("preset"),
            "fps": fields.number("fps"),
            "height": fields.number("height"),
            "path": fields.path(),
            "insist": bool(fields.text("insist")),
        }

        def sample(stage: str, seed: int | None, schedule: str | None) -> Motion:
            def progress(done: int, total: int) -> None:
                tell({"stage": stage, "done": done, "total": total})

            return self._client.generate(prompt, seed=seed, schedule=schedule, on_progress=progress, **settings)

        motion = sample("Generating", fields.whole("seed"), None)
        assert motion.recipe
        words = re.findall(r"\w+", motion.recipe.segments[0].prompt)
        stem = f"{'-'.join(words)[:40].strip('-') or 'motion'}-{motion.recipe.seed}"
        takes = [self._take(motion, "With physics", stem)]
        if fields.text("compare"):
            plain = sample("Again without physics", motion.recipe.seed, "none")
            takes.insert(0, self._take(plain, "Without physics", f"{stem}-no-physics"))
        tell({"takes": takes})

    def clean(self, fields: Fields, data: bytes, tell: Tell) -> None:
        """Project an uploaded clip. If that fails, the clip is still shown, so that the user can see why."""
        name = fields.text("name")
        with formats.blaming(name), _warnings_as_notes(tell):
            motion = _read(name, data, fields)
            limits.check_length("", motion.frames, motion.seconds)
            mended = glitches.bridged(motion)  # here, so that the page hears of it
        tell({"stage": "Simulating"})
        stem = PurePath(name).stem
        takes = [self._take(motion, "As loaded", f"{stem}-as-loaded")]
        try:
            takes.append(self._take(self._client.project(mended), "Cleaned up", f"{stem}-clean"))
        except PhysDiffError:
            tell({"takes": takes})
            raise
        tell({"takes": takes})

    def download(self, fields: Fields) -> bytes:
        return formats.encode(self._shelf.get(fields.text("take")), fields.text("format"), fields.text("units"))

    def _take(self, motion: Motion, name: str, stem: str) -> dict[str, Any]:
        """A motion as the player shows it, with the files that it can be downloaded as."""
        files = [
            {"kind": kind, "name": stem + formats.suffix(kind), "obstacle": _obstacle(kind, motion)}
            for kind in formats.WRITABLE
        ]
        return playback.of(motion) | {"name": name, "key": self._shelf.put(motion), "files": files}


@contextlib.contextmanager
def _warnings_as_notes(tell: Tell) -> Iterator[None]:
    with _CATCHING_WARNINGS, warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        yield
    for warning in caught or ():
        tell({"note": str(warning.message)})


def _read(name: str, data: bytes, fields: Fields) -> Motion:
    """The chosen motion of an upload. Its name only gives the format; nothing on this machine is opened."""
    hints = formats.Hints(fields.number("fps"), fields.names(), up=fields.text("up"))
    motions = formats.decode(data, formats.extension(name), hints)
    number = fields.whole("motion")
    if number is None and len(motions) > 1:
        named = [f"{index} ({label})" for index, motion in enumerate(motions) if (label := clip_name(motion))]
        reason = f"holds {len(motions)} motions; choose a motion number from 0 to {len(motions) - 1}"
        raise InvalidInputError(reason, choices=named)
    limits.within("motion number", number or 0, 0, len(motions) - 1)
    return motions[number or 0]


def _obstacle(kind: str, motion: Motion) -> str:
    """Why the format cannot be written, if it cannot."""
    try:
        formats.check_writable("Unavailable", kind, motion.seconds)
    except InvalidInputError as error:
        return str(error)
    return ""
