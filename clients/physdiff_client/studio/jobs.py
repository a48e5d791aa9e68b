"""The work that the services do for the page.

A job tells the page {"stage", "done", "total"} as it goes, and {"note"} for a warning. It keeps its takes before it
returns their ids, so none is lost to a page that has gone.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.motion import glitches, loops
from physdiff.motion.clip import Motion
from physdiff_client.sdk.batches import OnProgress
from physdiff_client.sdk.blocking import PhysDiffClient
from physdiff_client.studio import arguments, naming
from physdiff_client.studio.fields import Fields
from physdiff_client.studio.folder import MOTION, NO_PHYSICS
from physdiff_client.studio.takes import Takes
from physdiff_client.studio.uploads import warnings_into

Event = dict[str, Any]
Tell = Callable[[Event], None]
VARIATIONS = 4
LONGEST_NAME = 100  # of a take, in characters


class Jobs:
    def __init__(self, client: PhysDiffClient, takes: Takes) -> None:
        self._client, self._takes = client, takes

    def generate(self, form: Fields, tell: Tell, count: int = 1) -> Event:
        """Make `count` takes from the text form, with consecutive seeds."""
        shot = arguments.for_generating(form, self._client.actions())
        shot |= {"seed": form.whole("seed"), "rig": self._takes.uploads.character(form)}
        prompts = [shot.pop("prompt")] * count
        motions = self._client.generate_many(prompts, on_progress=_reporting("Generating", tell), **shot)
        named = zip(motions, self._new_names(naming.of_prompts(form), count), strict=True)
        return {"ids": [self._takes.folder.add(motion, name, "text", form) for motion, name in named]}

    def vary(self, form: Fields, tell: Tell) -> Event:
        return self.generate(form, tell, VARIATIONS)

    def clean(self, form: Fields, tell: Tell) -> Event:
        """Make a take from the clip form."""
        uploads, notes = self._takes.uploads, list[str]()
        clip, character = uploads.clip(form), uploads.character(form)
        cleaning = arguments.for_cleaning(form, clip)
        with warnings_into(notes):
            mended = glitches.bridged(clip)  # here, so that the page hears of it
        original, first_frame = clip, 0
        if cleaning["loop"]:  # the cycle is cut here, so that it can be kept beside its result
            original = mended = loops.find(mended, cleaning.pop("between"))
            first_frame = _first_frame(original, clip)
        tell({"stage": "Simulating", "note": "; ".join(notes)})
        result = self._client.project(mended, rig=character, **cleaning)
        (name,) = self._new_names(uploads.clip_title(form), 1)
        return {"ids": [self._takes.folder.add(result, name, "clip", form, original, first_frame)]}

    def compare(self, form: Fields, tell: Tell) -> Event:
        """Add to a generated take the motion that its seed gives without physics."""
        folder, take_id = self._takes.folder, form.text("id")
        if not (recipe := folder.load(take_id, MOTION).recipe):
            raise InvalidInputError("this take was not generated")
        progress = _reporting("Again without physics", tell)
        plain = self._client.remake(replace(recipe, schedule="none", policy=""), on_progress=progress)
        if plain.recipe and plain.recipe.model != recipe.model:
            raise InvalidInputError("another model made this take, so its seed now gives another motion")
        folder.save(take_id, NO_PHYSICS, plain)
        return {"ids": [take_id]}

    def _new_names(self, wanted: str, count: int) -> list[str]:
        """Return names like the wanted one that no take has."""
        room = LONGEST_NAME - 10  # the rest is for a number
        short = wanted if len(wanted) <= room else f"{wanted[:room]}…"
        takes, _ = self._takes.folder.all()
        return naming.distinct([short] * count, [take.name for take in takes])


def _first_frame(cycle: Motion, clip: Motion) -> int:
    """Return where a cycle starts in its clip. It matters only to a recording's fingers and face, and else is 0."""
    own, whole = (motion.source.frames if motion.source else None for motion in (cycle, clip))
    return 0 if own is None or whole is None else int(np.abs(whole - own[0]).argmin())


def _reporting(stage: str, tell: Tell) -> OnProgress:
    return lambda done, total: tell({"stage": stage, "done": done, "total": total})
