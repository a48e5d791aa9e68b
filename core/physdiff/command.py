"""How every PhysDiff process ends: with one line and an exit status, never a trace, for what a user can cause."""

import argparse
import io
import math
import os
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from physdiff.errors import InvalidInputError, PhysDiffError

_SERVER_MODULES = (
    "torch",
    "mujoco",
    "numba",
    "safetensors",
    "tokenizers",
    "huggingface_hub",
    "grpc_health",
    "grpc_reflection",
    "prometheus_client",
)
_EXTRAS = dict.fromkeys(_SERVER_MODULES, "server") | {"opentelemetry": "otel"}
FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130  # exit statuses
PREFIX = "physdiff: "
# How the command line words the remedy of an InvalidInputError.
REMEDIES = {
    "insist": "to try it anyway, use --insist",
    "fps": "give one with --fps",
    "input_fps": "give one with --input-fps",
    "animation": "pick one with --animation",
    "up": "name it with --up=AXIS",
    "names": "name it with --map JOINT=NAME",
}


class Parser(argparse.ArgumentParser):
    """A parser whose errors are one line."""

    def error(self, message: str) -> NoReturn:
        raise InvalidInputError(f"{message} (see {self.prog} --help)")


def positive(kind: type) -> Callable[[str], float]:
    """The `type` of an option that takes a positive int or float."""

    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"must be greater than 0, not {text}")
        return value

    return number


def run(parser: Parser, arguments: Sequence[str] | None = None) -> int:
    """Parse the arguments, call the chosen subcommand's `run` default with the options, and give the exit status."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # or gRPC adds lines of its own to an error, or to a JSON log
    warnings.showwarning = lambda message, *_, **__: tell(message)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack a letter of a name, or of "N·m"
    try:
        options = parser.parse_args(arguments)
        return options.run(options) or 0
    except ModuleNotFoundError as error:
        if (package := str(error.name).partition(".")[0]) not in _EXTRAS:
            raise
        return _fail(f"this needs {package}: install PhysDiff with its [{_EXTRAS[package]}] extra", FAILED)
    except InvalidInputError as error:
        return _fail(error.worded(REMEDIES), BAD_INPUT)
    except (PhysDiffError, OSError) as error:
        return _fail(str(error), FAILED)
    except KeyboardInterrupt:
        return INTERRUPTED


def exit_with_stdin() -> None:
    """End this process when its standard input closes, as it does when the parent ends."""
    # On Windows, a library that is being loaded looks at standard input, and waits for any read that is blocked on it.
    # So the pipe moves to another descriptor before it is read.
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)

    def wait_for_the_end() -> None:
        while os.read(pipe, 1024):
            pass
        os._exit(0)

    threading.Thread(target=wait_for_the_end, daemon=True).start()


def _fail(message: str, status: int) -> int:
    tell(message)
    return status


def tell(message: object) -> None:
    """Print one line on standard error."""
    print(PREFIX + printable(message), file=sys.stderr)


def printable(text: object) -> str:
    """Text with its control characters spelt out, so that it stays on one line and cannot drive the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))
