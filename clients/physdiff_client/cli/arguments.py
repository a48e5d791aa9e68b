"""The command line's options as the SDK's arguments, with the files that they name read."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from physdiff import formats, limits, sheet
from physdiff.errors import InvalidInputError
from physdiff.motion import glitches
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box, Segment, Target, Waypoint
from physdiff_client import marks
from physdiff_client.sdk.settings import Arguments, Cleaning, Key, Settings

if TYPE_CHECKING:
    from physdiff.rigs.character import Character

_SMPL_MODELS = ("SMPL*", "*/SMPL*", "*/model.npz", "*/*/model.npz")  # in a folder, by their official names


def of_generate(options: argparse.Namespace) -> Arguments:
    """The arguments of `generate`. A setting that is one value comes from the option of the same name."""
    names = "prompt", "action", "seed", *Settings.__annotations__
    arguments = {name: getattr(options, name, None) for name in names}
    arguments |= {"rig": rig(options), "keys": _keys(options), "scene": _scene(options)}
    arguments |= {"path": _waypoints(options), "targets": _targets(options)}
    if options.then:
        arguments |= {"prompt": _timeline(options), "action": "", "unconditional": None, "seconds": None}
    return arguments


def of_project(options: argparse.Namespace) -> Arguments:
    """The arguments of `project`, besides the motion and the body."""
    return {name: getattr(options, name) for name in Cleaning.__annotations__} | {"scene": _scene(options)}


def rig(options: argparse.Namespace) -> "Character | None":
    """The character of --rig, if one was given."""
    if not options.rig:
        return None
    from physdiff.rigs.character import Character

    return Character.load(options.rig, dict(options.rig_map or options.map))


def reading(options: argparse.Namespace) -> Arguments:
    """The arguments of `Motion.load`, besides the frame rate."""
    return {"names": dict(options.map), "animation": options.animation, "up": options.up}


def clip(options: argparse.Namespace, path: Path) -> Motion:
    """A clip that goes into a generated shot."""
    try:
        return Motion.load(path, fps=options.input_fps, **reading(options))
    except InvalidInputError as error:
        if error.remedy == "fps":  # in these commands, --fps is the result's
            error.remedy = "input_fps"
        raise


def input_files(options: argparse.Namespace) -> list[Path]:
    """Every file that the command reads. Outputs come as a list, so an option that holds one path is an input."""
    paths = [value for value in vars(options).values() if isinstance(value, Path)]
    for name in "clip", "pose":
        paths += [Path(values[0]) for values in getattr(options, name, ())]
    if models := getattr(options, "smpl", None):  # which may be a folder of them
        paths += [path for pattern in _SMPL_MODELS for path in models.glob(pattern)]
    if examples := getattr(options, "examples", None):
        table = sheet.read(examples, ["file"], needed=[["file"]])
        paths += [table.file(row.cells["file"]) for row in table.rows if "file" in row.cells]
    return paths


def _timeline(options: argparse.Namespace) -> list[Segment]:
    conditions = options.prompt, options.action, options.unconditional
    if len([condition for condition in conditions if condition]) != 1:
        raise InvalidInputError("needs one of PROMPT, --action and --unconditional before it", "--then")
    first = Segment(limits.DEFAULT_SECONDS if options.seconds is None else options.seconds, *conditions)
    return [first, *(Segment(sheet.number("--then", seconds), prompt) for prompt, seconds in options.then)]


def _waypoints(options: argparse.Namespace) -> list[Waypoint] | None:
    if options.path and options.waypoint:
        raise InvalidInputError("give this or --waypoint, not both", "--path")
    if options.path:
        return marks.read_path(options.path)
    with formats.blaming("--waypoint"):
        if any(not 2 <= len(words) <= 4 for words in options.waypoint):
            raise InvalidInputError("takes X and Z, and may take SECONDS and HEADING")
        return [marks.waypoint(*words) for words in options.waypoint] or None


def _targets(options: argparse.Namespace) -> list[Target] | None:
    in_file = marks.read_targets(options.targets) if options.targets else []
    with formats.blaming("--target"):
        return in_file + [marks.target(*words) for words in options.target] or None


def _scene(options: argparse.Namespace) -> tuple[Box, ...] | None:
    return marks.read_scene(options.scene) if options.scene else None


def _keys(options: argparse.Namespace) -> list[Key]:
    keys = []
    for path, at in getattr(options, "clip", ()):
        keys.append(Key(glitches.bridged(clip(options, path)), sheet.number("--clip", at)))
    for path, second, at in getattr(options, "pose", ()):
        keys.append(Key(clip(options, path), sheet.number("--pose", at), pose=sheet.number("--pose", second)))
    return sorted(keys, key=lambda key: key.at)
