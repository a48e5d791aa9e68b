"""What a clip is called in a file. glTF and FBX have no flag for a loop, so engines take it from the name."""

import re
from collections.abc import Collection

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion

UNNAMED = "Motion"  # a clip with no name, no file to be named after and no prompt
MAX_CLIPS = 1000  # in one file

_LOOP_MARK = "-loop"
_MARKED = re.compile(r".*[-_](loop|cycle)", re.IGNORECASE)
_MAX_BYTES = 63 - len(_LOOP_MARK)  # Blender's limit on an action, and so on the FBX takes that it writes


def of(motion: Motion, otherwise: str = "") -> str:
    """A lone clip's name: that of the animation that it was read from, or else `otherwise`, or else its prompt."""
    if motion.source and motion.source.name not in ("", UNNAMED):
        return motion.source.name
    prompts = [segment.prompt or segment.action for segment in motion.recipe.segments] if motion.recipe else []
    return next(filter(None, map(tidied, [otherwise, *prompts])), UNNAMED)


def tidied(text: str) -> str:
    """Any text as a name that every format can hold."""
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    return line.encode()[:_MAX_BYTES].decode(errors="ignore").strip()


def in_file(name: str, loop: bool) -> str:
    """The animation's name, which for a loop ends as Godot expects."""
    return name + _LOOP_MARK if loop and not _MARKED.fullmatch(name) else name


def check(field: str, names: Collection[str], kind: str) -> None:
    """Refuse names that a file of this kind cannot hold, or could not tell apart."""
    limits.within(f"{field}: the number of clips", len(names), 1, MAX_CLIPS)
    for name in names:
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise InvalidInputError(f"{field}: a clip's name must be text on one line, not {name!r:.60}")
        limits.check_text(f"{field}: a clip's name", name)
        if kind == "fbx" and len(name.encode()) > _MAX_BYTES:
            raise InvalidInputError(f"{field}: {name[:80]!r} is longer than the {_MAX_BYTES} bytes of an FBX take")
        if (marked := in_file(name, loop=True)) != name and marked in names:
            raise InvalidInputError(f"{field}: {name!r} and {marked!r} are one name to a game engine; rename one")
