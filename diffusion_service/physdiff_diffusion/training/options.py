"""The arguments of `physdiff train denoiser`. Free of torch, so that --help is quick."""

import argparse
from pathlib import Path

from physdiff import command, training


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--captions",
        type=Path,
        metavar="TABLE",
        help="fine-tune the shipped weights on the files in this CSV table: file, caption[, action, start, end]",
    )
    training.add_options(parser, "denoiser", needs_data=False)
    add("--from-scratch", action="store_true", help="start from random weights, as --data alone does")
    add("--refresh", action="store_true", help="do not train; only renew the examples and wordings from --data")
    add("--no-mirror", dest="mirror", action="store_false", help="leave out the mirror images of the table's files")
    add(
        "--window",
        type=command.positive(float),
        metavar="S",
        help="learn the table's files only in stretches this long, for a model that always generates that length",
    )
    add("--fps", type=float, help="the frame rate of files in the table that do not state one")
    add("--batch", type=command.positive(int), help="default: 1,024 on a GPU, 128 on a CPU")
    add("--rate", type=command.positive(float), default=1.0, help="a factor on the learning rate; default: 1")
    add(
        "--physics",
        metavar="TARGET",
        help="learn from motion as this `physdiff serve physics` simulates it: HOST:PORT, or IP:PORT,IP:PORT",
    )
    parser.set_defaults(run=_train)


def _train(options: argparse.Namespace) -> int:
    from physdiff_diffusion.training.run import train

    return training.run(train, options, "denoiser")
