"""The `physdiff` command's arguments. What the commands do is in `commands`, which loads only when one runs."""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from physdiff import command
from physdiff.serving.options import add_credentials, add_listening
from physdiff_client.local import module_command

_FILES = "the extension picks the format: .npz, .bvh, .glb, .usd, .fbx, .gif, .mp4, .html and more"
_WEIGHTS = {
    "model": "weights from `physdiff train denoiser`, or an MDM checkpoint",
    "policy": "weights from `physdiff train policy`",
}


def _later(name: str) -> Callable[[argparse.Namespace], None]:
    def run(options: argparse.Namespace) -> None:
        from physdiff_client import commands

        getattr(commands, name)(options)

    return run


def _mapping(text: str) -> tuple[str, str]:
    ours, equals, theirs = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must be like left_hip=NAME, not {text!r}")
    return ours, theirs


def _add_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="IN", help=".bvh, .npz (PhysDiff's or AMASS) or .npy")
    parser.add_argument("--fps", type=float, help="the frame rate of a file that does not state one")
    parser.add_argument(
        "--map",
        type=_mapping,
        action="append",
        default=[],
        metavar="JOINT=NAME",
        help="a BVH joint that is not recognised",
    )
    parser.add_argument("--smpl", type=Path, metavar="MODEL", help="your SMPL model, to use an AMASS file's own body")


def _add_call(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        action="append",
        required=True,
        metavar="FILE",
        help=f"may be repeated; {_FILES}",
    )
    _add_server(parser)


def _add_server(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--server", metavar="HOST:PORT", help="an orchestrator; without one, the services start and stop here"
    )
    add_credentials(parser)


def _add_weights(parser: argparse.ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=_WEIGHTS[name])


def _add_hardware(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), help="default: auto")
    parser.add_argument("--precision", choices=("auto", "fp32"), help="default: auto, 16 bits where that is safe")


def _parser() -> command.Parser:
    parser = command.Parser(prog="physdiff", description="Text to human motion that obeys physics.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        child = commands.add_parser(name, help=summary, description=summary)
        child.set_defaults(run=_later(name))
        return child

    generate = add("generate", "turn a prompt into a motion")
    generate.add_argument("prompt", nargs="?", default="", metavar="PROMPT")
    generate.add_argument("--action", default="", metavar="LABEL", help="in place of a prompt; see `physdiff actions`")
    generate.add_argument("--unconditional", action="store_true", help="in place of a prompt: any motion at all")
    generate.add_argument("--insist", action="store_true", help="try a prompt that is far from what the model knows")
    generate.add_argument("--seconds", type=float, metavar="S", help="default: 5")
    generate.add_argument("--seed", type=int, metavar="N", help="default: drawn at random, and printed")
    generate.add_argument("--preset", metavar="NAME", help="quality (default), or fast: fewer steps and projections")
    generate.add_argument("--schedule", metavar="SPEC", help="when to apply physics; default: end:4")
    generate.add_argument("--steps", type=int, metavar="N", help="default: 50")
    generate.add_argument("--guidance", type=float, metavar="W", help="default: 2.5")
    generate.add_argument("--eta", type=float, help="noise added while sampling, from 0 (default) to 1")
    generate.add_argument("--fps", type=float, help="default: 30")
    generate.add_argument(
        "--from",
        dest="shot_list",
        type=Path,
        metavar="CSV",
        help="a shot list, to render into the folder that -o names; the settings here fill its empty cells",
    )
    generate.add_argument(
        "--format", action="append", help="of a shot whose name has no extension; may be repeated; default: npz"
    )
    _add_call(generate)
    _add_weights(generate, "model", "policy")
    _add_hardware(generate)

    project = add("project", "clean up a motion by having a simulated body imitate it")
    _add_input(project)
    _add_call(project)
    _add_weights(project, "policy")

    convert = add("convert", "write a motion in another format")
    _add_input(convert)
    convert.add_argument("output", type=Path, nargs=1, metavar="OUT", help=_FILES)

    _add_input(add("score", "measure a motion's floating, sinking and sliding"))

    actions = add("actions", "list the labels that --action takes")
    _add_server(actions)
    _add_weights(actions, "model")

    services = commands.add_parser("serve", help="run the services").add_subparsers(required=True, metavar="SERVICE")
    everything = services.add_parser("all", help="all three, each a process")
    add_listening(everything, "orchestrator")
    _add_weights(everything, "model", "policy")
    _add_hardware(everything)
    everything.set_defaults(run=_later("serve_all"))
    for name in "diffusion", "physics", "orchestrator":
        _hand_over(services.add_parser(name, help="this one alone", add_help=False, prefix_chars="\0"), name, "serve")

    trainers = commands.add_parser("train", help="train a model").add_subparsers(required=True, metavar="MODEL")
    for name, service, summary in (
        ("denoiser", "diffusion", "text to motion"),
        ("policy", "physics", "imitation"),
    ):
        _hand_over(trainers.add_parser(name, help=summary, add_help=False, prefix_chars="\0"), service, "train")
    return parser


def _hand_over(parser: argparse.ArgumentParser, service: str, verb: str) -> None:
    """The service's own process takes this one's place, with all the remaining arguments."""

    def run(options: argparse.Namespace) -> None:
        arguments = [*module_command(service), verb, *options.rest]
        os.execv(arguments[0], arguments)

    parser.add_argument("rest", nargs="*")
    parser.set_defaults(run=run)


def main(arguments: Sequence[str] | None = None) -> int:
    return command.run(_parser(), arguments)
