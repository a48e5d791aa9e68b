"""The `physdiff` command's arguments. What the commands do is in `commands`, which loads only when one runs."""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from physdiff import command
from physdiff.serving.options import add_listening, port
from physdiff_client import options as shared
from physdiff_client.local import module_command


def _later(name: str) -> Callable[[argparse.Namespace], None]:
    def run(options: argparse.Namespace) -> None:
        from physdiff_client import commands

        getattr(commands, name)(options)

    return run


class _Command(command.Parser):
    """With `intermixed`, a prompt may follow the options. Older argparse takes it for absent once it has seen IN."""

    intermixed = False

    def parse_known_args(self, *given: Any, **named: Any) -> Any:
        if not self.intermixed:
            return super().parse_known_args(*given, **named)
        self.intermixed = False  # since that calls this
        return self.parse_known_intermixed_args(*given, **named)


def _parser() -> command.Parser:
    parser = command.Parser(prog="physdiff", description="Text to human motion that obeys physics.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", parser_class=_Command)

    def add(name: str, summary: str) -> _Command:
        child = commands.add_parser(name, help=summary, description=summary)
        child.set_defaults(run=_later(name))
        return child

    generate = add("generate", "turn a prompt into a motion")
    shared.add_shot(generate, "default: 5, or as long as the path or the keys take")
    option = generate.add_argument
    option(
        "--clip", nargs=2, action="append", default=[], metavar=("FILE", "AT"), help="a clip to contain, from AT s on"
    )
    option(
        "--pose",
        nargs=3,
        action="append",
        default=[],
        metavar=("FILE", "SECOND", "AT"),
        help="the pose at that second of a clip, to reach at AT s",
    )
    option(
        "--from",
        dest="shot_list",
        type=Path,
        metavar="CSV",
        help="a shot list, to render into the folder that -o names; the settings here fill its empty cells",
    )
    option("--format", action="append", help="of a shot whose name has no extension; may be repeated; default: npz")

    extend = add("extend", "continue a clip")
    extend.add_argument("input", type=Path, metavar="IN", help=shared.CLIPS)
    shared.add_shot(extend, "to add; default: 5, or as long as the path takes")

    between = add("between", "fill the gap between two clips")
    between.add_argument("input", type=Path, metavar="FIRST", help=shared.CLIPS)
    between.add_argument("second", type=Path, metavar="SECOND")
    between.add_argument("--move", action="store_true", help="move the second clip to wherever the gap leads")
    shared.add_shot(between, "of the gap; default: 2, and the time to walk there")

    regenerate = add("regenerate", "replace a stretch of a clip, or its upper body")
    regenerate.add_argument("input", type=Path, metavar="IN", help=shared.CLIPS)
    regenerate.add_argument("--during", type=float, nargs=2, metavar=("FROM", "TO"), help="in seconds")
    regenerate.add_argument("--upper-body", action="store_true", help="keep the path and the legs")
    shared.add_shot(regenerate, "with --then, of the first part")

    extend.intermixed = between.intermixed = regenerate.intermixed = True

    remake = add("remake", "generate a motion again, from the recipe in its file")
    remake.add_argument("input", type=Path, metavar="IN", help="any file that PhysDiff generated")
    for group in shared.add_outputs, shared.add_rig, shared.add_map, shared.add_services:
        group(remake)
    remake.set_defaults(height=None)

    project = add("project", "clean up a motion by having a simulated body imitate it")
    for group in shared.add_input, shared.add_outputs, shared.add_body, shared.add_server:
        group(project)
    shared.add_weights(project, "policy")

    convert = add("convert", "write a motion in another format")
    shared.add_input(convert)
    convert.add_argument("output", type=Path, nargs=1, metavar="OUT", help=shared.FILES)
    shared.add_units(convert)

    shared.add_input(add("score", "measure a motion's floating, sinking and sliding"))

    studio = add("studio", "generate, compare and clean up motions in a browser")
    studio.add_argument("--port", type=port, default=0, help="default: any free one")
    studio.add_argument("--no-browser", action="store_true", help="only print the address")
    shared.add_services(studio)

    actions = add("actions", "list the labels that --action takes")
    shared.add_server(actions)
    shared.add_weights(actions, "model")

    services = commands.add_parser("serve", help="run the services").add_subparsers(required=True, metavar="SERVICE")
    everything = services.add_parser("all", help="all three, each a process")
    add_listening(everything, "orchestrator")
    shared.add_weights(everything, "model", "policy")
    shared.add_hardware(everything)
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
