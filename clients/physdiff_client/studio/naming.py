"""Users' text as the names of files and clips."""

import re
from collections.abc import Iterable

from physdiff_client.studio.fields import Fields

_UNSAFE = re.compile(r'[<>:"/\\|?*]')  # on some system
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # Windows keeps these names for itself
_LONGEST_BYTES = 120


def on_one_line(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def of_prompts(form: Fields) -> str:
    """Return a form's prompts as one line, which is empty if it has none."""
    return on_one_line(" → ".join(row.text("prompt") for row in form.rows("prompts")))


def file_stem(text: str) -> str:
    """Return the text as a name that any system can give a file. It is never empty, hidden or a path."""
    plain = "".join(char if char.isprintable() else "_" for char in _UNSAFE.sub("_", text))
    stem = plain.lstrip(". ").encode()[:_LONGEST_BYTES].decode(errors="ignore").rstrip(". ") or "motion"
    return f"_{stem[:20]}".rstrip(". ") if _DEVICE.match(stem) else stem


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Return the names, with a number after each that is taken or has come before: "walk", "walk 2"."""
    used, result = {name.casefold() for name in taken}, []
    for name in names:
        free, number = name, 1
        while free.casefold() in used:
            number += 1
            free = f"{name} {number}"
        used.add(free.casefold())
        result.append(free)
    return result
