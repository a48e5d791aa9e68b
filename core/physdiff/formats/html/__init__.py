"""One web page that plays a motion in 3D, and needs no other file and no network."""

import base64
import re
from pathlib import Path
from typing import Any

from physdiff.formats import glb
from physdiff.motion.clip import Motion
from physdiff.render.player import document, playback


def write(motion: Motion, name: str) -> bytes:
    """The page is headed by `name`, and by the motion's prompts."""
    return document.build(Path(__file__).with_name("page"), playback.of(motion, name))


def records_in(data: bytes) -> dict[str, Any]:
    """They are in the GLB file that the page plays."""
    found = re.search(rb'"glb":"((?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?)"', data)
    return glb.records_in(base64.b64decode(found[1])) if found else {}
