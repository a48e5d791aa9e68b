"""A motion on a character, before it is stored in a glTF file."""

from dataclasses import dataclass

from physdiff.formats.glb.container import Channels
from physdiff.formats.rooting import Placing
from physdiff.motion.clip import Motion


@dataclass(frozen=True)
class Posed:
    motion: Motion
    still: bytes  # the character's file, without animations
    channels: Channels
    placing: Placing  # by the file's own numbers for its nodes
