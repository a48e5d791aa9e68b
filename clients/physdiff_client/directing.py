"""The command line's options for directing a shot, as the SDK's arguments."""

import argparse
from pathlib import Path
from typing import Any

from physdiff import formats, limits, sheet
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff.motion.report import Segment
from physdiff_client.edits import Key
from physdiff_client.requests import Settings


def arguments(options: argparse.Namespace) -> dict[str, Any]:
    """Those of `generate`. A plain setting's option has its name."""
    asked = {name: getattr(options, name, None) for name in ("prompt", "action", "seed", *Settings.__annotations__)}
    asked |= body(options) | {"path": _path(options), "keys": _keys(options)}
    if options.then:
        seconds = limits.DEFAULT_SECONDS if options.seconds is None else options.seconds
        parts = [Segment(seconds, options.prompt, options.action, options.unconditional)]
        if sum(map(bool, (options.prompt, options.action, options.unconditional))) != 1:
            raise InvalidInputError("--then: needs one of PROMPT, --action and --unconditional before it")
        parts += [Segment(sheet.number("--then", seconds), prompt) for prompt, seconds in options.then]
        asked |= {"prompt": parts, "action": "", "unconditional": None, "seconds": None}
    return asked


def body(options: argparse.Namespace) -> dict[str, Any]:
    if not options.rig:
        return {"height": options.height}
    from physdiff.rigs.character import Character

    return {"height": options.height, "rig": Character.load(options.rig, dict(options.rig_map or options.map))}


def load(options: argparse.Namespace, path: Path) -> Motion:
    return Motion.load(path, fps=options.input_fps, names=dict(options.map))


def inputs(options: argparse.Namespace) -> list[Path]:
    """Every file that the command reads."""
    named = [getattr(options, name, None) for name in ("input", "second", "rig", "path")]
    keyed = [each[0] for name in ("clip", "pose") for each in getattr(options, name, ())]
    return [Path(each) for each in (*named, *keyed) if each]


def _path(options: argparse.Namespace) -> list[tuple[float, ...]] | None:
    if not options.path:
        if any(len(each) not in (2, 3) for each in options.waypoint):
            raise InvalidInputError("--waypoint: takes X and Z, and may take SECONDS")
        return list(map(tuple, options.waypoint)) or None
    if options.waypoint:
        raise InvalidInputError("--path: give this or --waypoint, not both")
    table = sheet.read(options.path, ("x", "z", "seconds"), needed=[["x"], ["z"]])
    table.warn_of_unknown()
    points = []
    for row in table.rows:
        with formats.blaming(f"{options.path}: row {row.number}"):
            row.check()
            columns = ("x", "z", "seconds") if "seconds" in row.cells else ("x", "z")
            points.append(tuple(sheet.number(name, row.cells.get(name, "")) for name in columns))
    return points


def _keys(options: argparse.Namespace) -> list[Key]:
    keys = [Key(load(options, path), sheet.number("--clip", at)) for path, at in getattr(options, "clip", ())]
    for path, second, at in getattr(options, "pose", ()):
        keys.append(Key(load(options, path), sheet.number("--pose", at), pose=sheet.number("--pose", second)))
    return sorted(keys, key=lambda key: key.at)
