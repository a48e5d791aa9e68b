"""The process behind `physdiff serve physics` and `physdiff train policy`."""

import argparse
import os
import sys
from pathlib import Path

from physdiff import command, training


def _train(options: argparse.Namespace) -> None:
    from physdiff_physics.training.run import train

    train(options)


def main() -> int:
    parser = command.Parser(prog="physdiff")
    commands = parser.add_subparsers(required=True)

    train = commands.add_parser("train", prog="physdiff train policy")
    training.add_options(train, "policy")
    train.add_argument("--motions", type=Path, nargs="+", default=[], metavar="FILE", help="more motions to follow")
    train.add_argument("--threads", type=training.positive(int), default=os.cpu_count(), help="for the simulator")
    train.add_argument("--worlds", type=training.positive(int), help="default: 256 per thread")
    train.set_defaults(run=_train)
    return command.run(parser)


if __name__ == "__main__":
    sys.exit(main())
