"""Messages that name a command-line option, reworded to name the page's field."""

import re

_REWORDINGS = {
    r"use --insist, or insist=True in Python": "tick “Insist on an unfamiliar prompt”",
    r"with --fps, or fps= in Python": "under “Frame rate”",
    r"with --map (\w+=NAME), or names= in Python": r"under “Joint names”, as in \1",
    r"--map: ": "joint names: ",
    r"\(--smpl\)": "(which `physdiff project --smpl` takes)",
}


def for_page(message: object) -> str:
    text = str(message)
    for pattern, replacement in _REWORDINGS.items():
        text = re.sub(pattern, replacement, text)
    return text
