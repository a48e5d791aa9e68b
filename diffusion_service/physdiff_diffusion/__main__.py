"""The process behind `physdiff serve diffusion` and `physdiff train denoiser`."""

import argparse
import os
import sys
from pathlib import Path

from physdiff import command, training


def _train(options: argparse.Namespace) -> None:
    from physdiff_diffusion.training.run import train

    train(options)


def main() -> int:
    parser = command.Parser(prog="physdiff")
    commands = parser.add_subparsers(required=True)

    train = commands.add_parser("train", prog="physdiff train denoiser")
    training.add_options(train, "denoiser")
    train.add_argument("--batch", type=training.positive(int), help="default: 512 on a GPU, 48 on a CPU")
    train.set_defaults(run=_train)
    for each in (train,):
        each.add_argument(
            "--text-encoder",
            type=Path,
            default=os.environ.get("PHYSDIFF_TEXT_ENCODER"),
            metavar="DIR",
            help="a folder that holds all-MiniLM-L6-v2; by default it is downloaded once",
        )
    return command.run(parser)


if __name__ == "__main__":
    sys.exit(main())
