"""Packs the player, three.js and one page's own files into a single HTML document."""

import base64
import json
import string
from pathlib import Path

_HERE = Path(__file__).parent


def build(page: Path, data: object, connect: str = "") -> bytes:
    """`page` is a folder with body.html, page.css and main.js, and any modules that those import.

    Browsers do not load modules from files beside a local page, so each is a data URL in an import map, under its
    folder's and its own name: "player/stage.js". `data` goes into the element "data" as JSON. `connect` is what the
    page may fetch, as a Content Security Policy says it.
    """
    folders = {"vendor": _HERE / "vendor", "player": _HERE / "player", "page": page}
    imports = {
        f"{name}/{path.name}": "data:text/javascript;base64," + base64.b64encode(path.read_bytes()).decode()
        for name, folder in folders.items()
        for path in sorted(folder.glob("*.js"))
    }
    parts = {
        "connect": connect,
        "style": _text(_HERE / "player/player.css") + _text(page / "page.css"),
        "imports": json.dumps({"imports": imports}, indent=0),
        "body": _text(page / "body.html"),
        "player": _text(_HERE / "player/player.html"),
        "data": to_json(data),
    }
    return string.Template(_text(_HERE / "document.html")).substitute(parts).encode()


def to_json(data: object) -> str:
    """On one line, and with no "<", so that no text in it can end a script element."""
    return json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")
