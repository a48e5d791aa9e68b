"""Errors in the page's own words, with the field to show each by."""

import re

from physdiff.errors import InvalidInputError, PhysDiffError
from physdiff.render.player.wording import counted

_REMEDIES = {
    "insist": "to try it anyway, tick “Insist on an unfamiliar prompt” under Options",
    "fps": "give one here",
    "up": "choose it here",
    "names": "name each here, like left_knee=Knie",
}
# The page's name for each of a request's, where they differ.
_FIELDS = {
    "prompt": "prompts.0.prompt",
    "action": "prompts.0.prompt",
    "seconds": "prompts.0.seconds",
    "segments": "prompts",
    "scene": "boxes",
    "height_m": "height",
    "offsets_m": "character",
    "rig": "character",
    "speed_m_s": "speed",
    "direction_degrees": "direction",
    "within_m": "within",
    "range": "to_seconds",
    "start": "start_x",
}
_COLUMNS = {"action": "prompt", "x_m": "x", "z_m": "z", "at_seconds": "at", "heading_degrees": "facing"}
# A request's names that may stand in a reason.
_WORDS = {
    "speed_m_s": "a speed",
    "direction_degrees": "a direction",
    "at_seconds": "a time",
    "legs_only": "“Legs only”",
    "height_m": "a height",
}
_WORD = re.compile(rf"\b({'|'.join(_WORDS)})\b")


def for_page(error: PhysDiffError) -> dict[str, str]:
    """Return the event that tells the page of an error: its text, and its field (see `fields`) if it has one."""
    if not isinstance(error, InvalidInputError):
        return {"error": str(error)}
    reason = _WORD.sub(lambda found: _WORDS[found[1]], counted(error.reason))
    return {"error": "; ".join(filter(None, [reason, error.advice(_REMEDIES)])), "field": _field(error.location)}


def _field(location: str) -> str:
    """Such as "prompts.1.seconds" for "segments[1].seconds"."""
    # Variations share one form, so it is of no use to say which was refused.
    location = re.sub(r"^prompts\[\d+\]\.", "", location)
    location = re.sub(r"^prompts\[\d+\]$", "prompt", location)
    first, *rest = re.split(r"[.\[\]]+", location.removesuffix("]"))
    return ".".join([_FIELDS.get(first, first), *(_COLUMNS.get(part, part) for part in rest)])
