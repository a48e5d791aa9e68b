"""Groups of options that several commands share."""

import argparse
from pathlib import Path

from physdiff.serving.options import add_credentials, add_engine, add_hardware

FILES = "the extension picks the format: .npz, .bvh, .glb, .usd, .fbx, .gif, .mp4, .html and more"
CLIPS = ".bvh, .fbx, .glb, .vrm, .npz or .npy"
_WEIGHTS = {
    "model": "weights from `physdiff train denoiser`, or an MDM checkpoint",
    "policy": "weights from `physdiff train policy`",
}
_SCENE = "boxes to climb and sit on, or none for a bare floor; by default, any that it rests on are found"
_INPUT_FPS = "the frame rate of a file that states none, or a wrong one"


def _mapping(text: str) -> tuple[str, str]:
    ours, equals, theirs = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must be like left_hip=NAME, not {text!r}")
    return ours, theirs


def add_map(parser: argparse.ArgumentParser, flag: str = "--map", what: str = "a joint that is not recognised") -> None:
    parser.add_argument(flag, type=_mapping, action="append", default=[], metavar="JOINT=NAME", help=what)


def add_reading(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how to read a clip, besides its frame rate."""
    add_map(parser)
    parser.add_argument("--animation", default="", metavar="NAME", help="the one to read, of an FBX or GLB file's")
    parser.add_argument("--up", default="", metavar="AXIS", help="of an array, if it is in doubt: --up=z, --up=-y")


def add_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="IN", help=CLIPS)
    parser.add_argument("--fps", type=float, help=_INPUT_FPS)
    add_reading(parser)
    parser.add_argument("--smpl", type=Path, metavar="MODEL", help="your SMPL model, to use an AMASS file's own body")


def add_units(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--units", choices=("cm", "m", "mm", "in"), help="of a BVH file; default: cm, or its rig's own")


def add_root(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--root",
        choices=("hips", "bone", "in-place"),
        default="hips",
        help="where a file has the travel: on the hips (default), on a root bone, or nowhere",
    )


def add_outputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, action="append", required=True, metavar="FILE", help=f"may be repeated; {FILES}"
    )
    add_units(parser)
    add_root(parser)
    parser.add_argument("--hosted", action="store_true", help=argparse.SUPPRESS)  # see hosting.py


def add_rig(parser: argparse.ArgumentParser, purpose: str = "to simulate and save on") -> None:
    parser.add_argument("--rig", type=Path, metavar="FILE", help=f"your character, .bvh, .fbx, .glb or .vrm, {purpose}")
    add_map(parser, "--rig-map", "as --map, where the rig's names differ from the input's")


def add_body(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--height", type=float, metavar="METRES", help="of the body, from 1 to 2.4")
    add_rig(parser)


def add_cleaning(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to clean").add_argument
    add("--within", type=float, metavar="METRES", help="give more help wherever a joint would move further than this")
    add(
        "--range",
        dest="between",
        type=float,
        nargs=2,
        metavar=("FROM", "TO"),
        help="clean only these seconds or, with --loop, take the cycle from them",
    )
    add("--legs-only", action="store_true", help="keep the rotations of everything above the pelvis")
    add("--loop", action="store_true", help="cut the best cycle out of the clip, and make it seamless")
    add("--scene", type=Path, metavar="JSON", help=_SCENE)


def add_shot(parser: argparse.ArgumentParser, seconds: str) -> None:
    """Add all the options that describe a motion to generate. `seconds` is the help for --seconds."""
    add = parser.add_argument
    add("prompt", nargs="?", default="", metavar="PROMPT")
    add("--action", default="", metavar="LABEL", help="in place of a prompt; see `physdiff actions`")
    add("--unconditional", action="store_true", help="in place of a prompt: any motion at all")
    add("--seconds", type=float, metavar="S", help=seconds)
    add("--then", nargs=2, action="append", metavar=("PROMPT", "S"), help="what follows, and for how long; repeatable")
    add("--seed", type=int, metavar="N", help="default: drawn at random, and printed")
    add("--loop", action="store_true", help="make a seamless cycle")
    add("--fps", type=float, help="default: 30, or the clip's")
    add("--input-fps", type=float, metavar="FPS", help=_INPUT_FPS)
    add_outputs(parser)
    add_body(parser)
    add_reading(parser)

    add = parser.add_argument_group("the floor plan, in metres").add_argument
    add("--start", type=float, nargs=2, metavar=("X", "Z"), help="default: 0 0")
    add("--heading", type=float, metavar="DEGREES", help="at the start: 0 faces +Z, and 90 faces +X")
    add("--speed", type=float, metavar="M/S", help="of travel")
    add("--direction", type=float, metavar="DEGREES", help="of travel: 0 is ahead, 90 to the left and 180 backwards")
    add(
        "--waypoint",
        nargs="+",
        action="append",
        default=[],
        metavar="N",
        help="X Z [SECONDS [HEADING]], with - for any time; repeatable",
    )
    add("--path", type=Path, metavar="CSV", help="waypoints, with the columns x, z and perhaps seconds and heading")
    add(
        "--target",
        nargs=5,
        action="append",
        default=[],
        metavar=("PART", "X", "Y", "Z", "SECONDS"),
        help="where left_hand, right_hand, left_foot, right_foot or gaze is to be; repeatable",
    )
    add("--targets", type=Path, metavar="CSV", help="targets, with the columns part, x, y, z and seconds")
    add("--scene", type=Path, metavar="JSON", help=_SCENE)

    add = parser.add_argument_group("sampling").add_argument
    add("--preset", metavar="NAME", help="fast, balanced (default), or quality: the paper's 50 steps")
    add("--schedule", metavar="SPEC", help="when to apply physics; default: the preset's")
    add("--steps", type=int, metavar="N", help="default: the preset's")
    add("--guidance", type=float, metavar="W", help="default: 2.5")
    add("--eta", type=float, help="noise added while sampling, from 0 (default) to 1")
    add("--insist", action="store_true", help="try a prompt that is far from what the model knows")
    add_services(parser)


def add_services(parser: argparse.ArgumentParser) -> None:
    add_server(parser)
    add_weights(parser, "model", "policy")
    add_hardware(parser)
    add_engine(parser)


def add_server(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--server", metavar="HOST:PORT", help="an orchestrator; without one, the services start and stop here"
    )
    add_credentials(parser)


def add_weights(parser: argparse.ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=_WEIGHTS[name])
    if "model" in names:
        parser.add_argument("--examples", type=Path, metavar="TABLE", help="a CSV of your clips and their captions")
