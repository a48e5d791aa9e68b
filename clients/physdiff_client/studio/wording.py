"""Errors in the page's own words."""

from physdiff.errors import InvalidInputError, PhysDiffError

_REMEDIES = {
    "insist": "to try it anyway, tick “Insist on an unfamiliar prompt”",
    "fps": "give one under “Frame rate”",
    "up": "name it under “Up axis”",
    "names": "name it under “Joint names”, as JOINT=NAME",
}


def for_page(error: PhysDiffError) -> str:
    """An error's text, with its choices and the part of the page that would lift it."""
    return error.worded(_REMEDIES) if isinstance(error, InvalidInputError) else str(error)
