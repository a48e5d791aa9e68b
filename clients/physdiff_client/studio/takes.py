"""Kept takes, back on the clips and characters that they were made with, as the page lists and plays them."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from physdiff import formats
from physdiff.errors import InvalidInputError
from physdiff.motion import bodies
from physdiff.motion.clip import Motion
from physdiff.render.player import playback
from physdiff_client.sdk.edits import in_place_of
from physdiff_client.studio.folder import MOTION, NO_PHYSICS, Folder, Take
from physdiff_client.studio.uploads import Uploads


class Takes:
    def __init__(self, root: Path) -> None:
        self.folder, self.uploads = Folder(root), Uploads(root)

    def listing(self) -> dict[str, Any]:
        """Return every take's entry in the page's list, and what is wrong with any that has none."""
        takes, faults = self.folder.all()
        return {"takes": [_entry(take) for take in takes], "faults": faults}

    def motion(self, take: Take) -> Motion:
        """Return a take's motion, on its character or its clip's own rig."""
        motion, character = self.folder.load(take.id, MOTION), self.uploads.character(take.settings)
        if take.form == "clip":
            return in_place_of(self.before(take), motion, character)
        return character.dress(motion) if character else motion

    def before(self, take: Take) -> Motion:
        """Return a take as it is without physics: its clip, or its seed's motion once that has been made."""
        motion = self.folder.load(take.id, NO_PHYSICS)
        if take.form == "clip":
            source = self.uploads.clip(take.settings).source
            return replace(motion, source=source and source.at(take.first_frame + np.arange(motion.frames)))
        character = self.uploads.character(take.settings)
        return character.dress(motion) if character else motion

    def shown(self, take_id: str, compared: bool) -> dict[str, Any]:
        """Return a take's entry and settings, and the player's data: for it alone, or beside it without physics."""
        take, note = self.folder.take(take_id), ""
        try:
            motion = self.motion(take)
        except InvalidInputError as error:  # only its own folder is needed to see it
            motion, note = self.folder.load(take.id, MOTION), f"Shown on the mannequin: {error.reason}."
        is_cleaned = take.form == "clip"
        before = _on_body_of(motion, self.folder.load(take.id, NO_PHYSICS)) if is_cleaned or compared else None
        ghost = before if is_cleaned else None
        if before and compared:
            names = ("As loaded", "Cleaned up") if is_cleaned else ("Without physics", "With physics")
            panes = [playback.of(before, names[0]), playback.of(motion, names[1], ghost)]
        else:
            panes = [playback.of(motion, take.name, ghost)]
        return _entry(take) | {
            "settings": take.settings.values,
            "hasBefore": self.folder.has(take.id, NO_PHYSICS),
            "obstacles": {kind: _obstacle(kind, motion) for kind in formats.WRITABLE},
            "panes": panes,
            "note": note,
        }


def _entry(take: Take) -> dict[str, Any]:
    settings = take.settings.values
    return {
        "id": take.id,
        "name": take.name,
        "made": take.made,
        "starred": take.starred,
        "form": take.form,
        "prompt": take.prompt,
        "seed": take.seed,
        "seconds": take.seconds,
        "status": take.status,
        "loop": bool(settings.get("loop")),
        "clip": PurePosixPath(str(settings.get("clip", ""))).name,
        "character": str(settings.get("character", "")),
    }


def _on_body_of(result: Motion, before: Motion) -> Motion:
    """Return a motion without physics on its result's body and character. A clip also takes the boxes found for it."""
    boxes = before.scene if before.recipe else result.scene
    return replace(bodies.onto(before, result.offsets), source=result.source, scene=boxes)


def _obstacle(kind: str, motion: Motion) -> str:
    """Why the format cannot be written, if it cannot."""
    try:
        formats.check_writable("Unavailable", kind, motion.seconds)
    except InvalidInputError as error:
        return str(error)
    return ""
