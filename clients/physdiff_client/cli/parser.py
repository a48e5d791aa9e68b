"""The `physdiff` command's subcommands and their arguments."""

import argparse
import contextlib
import importlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from physdiff import command, files
from physdiff.serving.options import add_engine, add_hardware, add_listening, port
from physdiff_client.cli import hosting, starting
from physdiff_client.cli import options as shared
from physdiff_client.local import module_command


def _runner(module: str, function: str) -> Callable[[argparse.Namespace], None]:
    """Runs a command with its inputs protected. Its module loads only then, so that `--help` is quick."""

    def run(options: argparse.Namespace) -> None:
        with contextlib.ExitStack() as stack:
            if getattr(options, "hosted", False):
                stack.enter_context(hosting.hosted())
            if module == "generating" or function == "project":
                stack.enter_context(starting.head_start(options, diffusion=module == "generating"))
            from physdiff_client.cli.arguments import input_files

            stack.enter_context(files.protecting(input_files(options)))
            getattr(importlib.import_module(f"{__package__}.{module}"), function)(options)

    return run


class _Command(command.Parser):
    """With `intermixed`, a prompt may follow the options. Older argparse takes it for absent once it has seen IN."""

    intermixed = False

    def parse_known_args(self, *given: Any, **named: Any) -> Any:
        if not self.intermixed:
            return super().parse_known_args(*given, **named)
        self.intermixed = False  # since parse_known_intermixed_args calls this method
        return self.parse_known_intermixed_args(*given, **named)


def build() -> command.Parser:
    parser = command.Parser(prog="physdiff", description="Text to human motion that obeys physics.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", parser_class=_Command)

    def add(module: str, name: str, summary: str) -> _Command:
        child = commands.add_parser(name, help=summary, description=summary)
        child.set_defaults(run=_runner(module, name))
        return child

    generate = add("generating", "generate", "turn a prompt into a motion")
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
        help="a shot list, for the folder or the .glb or .fbx that -o names; the settings here fill its empty cells",
    )
    option("--format", action="append", help="of a shot whose name has no extension; may be repeated; default: npz")

    extend = add("generating", "extend", "continue a clip")
    extend.add_argument("input", type=Path, metavar="IN", help=shared.CLIPS)
    shared.add_shot(extend, "to add; default: 5, or as long as the path takes")

    between = add("generating", "between", "fill the gap between two clips")
    between.add_argument("input", type=Path, metavar="FIRST", help=shared.CLIPS)
    between.add_argument("second", type=Path, metavar="SECOND")
    between.add_argument("--move", action="store_true", help="move the second clip to wherever the gap leads")
    shared.add_shot(between, "of the gap; default: 2, and the time to walk there")

    regenerate = add("generating", "regenerate", "replace a stretch of a clip, or its upper body")
    regenerate.add_argument("input", type=Path, metavar="IN", help=shared.CLIPS)
    regenerate.add_argument("--during", type=float, nargs=2, metavar=("FROM", "TO"), help="in seconds")
    regenerate.add_argument("--upper-body", action="store_true", help="keep the path and the legs")
    shared.add_shot(regenerate, "with --then, of the first part")

    extend.intermixed = between.intermixed = regenerate.intermixed = True

    remake = add("generating", "remake", "generate a motion again, from the recipe in its file")
    remake.add_argument("input", type=Path, metavar="IN", help="any file that PhysDiff generated")
    for group in shared.add_outputs, shared.add_rig, shared.add_map, shared.add_services:
        group(remake)

    project = add("clips", "project", "clean up a motion by having a simulated body imitate it")
    for group in shared.add_input, shared.add_outputs, shared.add_body, shared.add_cleaning, shared.add_server:
        group(project)
    shared.add_weights(project, "policy")
    add_engine(project)

    convert = add("clips", "convert", "write a motion in another format")
    shared.add_input(convert)
    convert.add_argument("output", type=Path, nargs=1, metavar="OUT", help=shared.FILES)
    shared.add_units(convert)
    shared.add_root(convert)
    convert.set_defaults(hosted=False)
    shared.add_rig(convert, "to put the motion on, without physics")

    shared.add_input(add("clips", "score", "measure a motion's floating, sinking and sliding"))

    studio = add("services", "studio", "generate, compare and clean up motions in a browser")
    studio.add_argument("--port", type=port, default=0, help="default: any free one")
    studio.add_argument("--takes", type=Path, metavar="FOLDER", help="where takes are kept; default: ~/physdiff-takes")
    studio.add_argument("--no-browser", action="store_true", help="only print the address")
    shared.add_services(studio)

    actions = add("services", "actions", "list the labels that --action takes")
    shared.add_server(actions)
    shared.add_weights(actions, "model")

    services = commands.add_parser("serve", help="run the services").add_subparsers(required=True, metavar="SERVICE")
    everything = services.add_parser("all", help="all three, each a process")
    add_listening(everything, "orchestrator")
    shared.add_weights(everything, "model", "policy")
    add_hardware(everything)
    add_engine(everything)
    everything.set_defaults(run=_runner("services", "serve_all"))
    for name in "diffusion", "physics", "orchestrator":
        _hand_over(services, name, "this one alone", [*module_command(name), "serve"])

    trainers = commands.add_parser("train", help="train a model").add_subparsers(required=True, metavar="MODEL")
    _hand_over(trainers, "denoiser", "text to motion", [*module_command("diffusion"), "train"])
    _hand_over(trainers, "policy", "imitation", [*module_command("physics"), "train"])
    return parser


def _hand_over(commands: Any, name: str, summary: str, program: list[str]) -> None:
    """Add a command that a service's own `program` carries out, with all the remaining arguments."""
    parser = commands.add_parser(name, help=summary, add_help=False, prefix_chars="\0")  # so nothing is an option
    parser.add_argument("rest", nargs="*")
    parser.set_defaults(run=lambda options: _become([*program, *options.rest]))


def _become(arguments: list[str]) -> int:
    """Run a program in place of this process, with its signals and its exit status."""
    if sys.platform != "win32":
        os.execv(arguments[0], arguments)
    # On Windows, execv ends this process at once, and the shell takes the command for finished.
    with subprocess.Popen(arguments) as child:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the console sends Ctrl-C to the child too, which decides
        return child.wait()
