"""The `physdiff` command. `parser` and `options` say what it takes; the other modules load when a command runs."""

from collections.abc import Sequence

from physdiff import command
from physdiff_client.cli import parser


def main(arguments: Sequence[str] | None = None) -> int:
    return command.run(parser.build(), arguments)
