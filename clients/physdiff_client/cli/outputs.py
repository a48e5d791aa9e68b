"""A command's output files: checked before the work starts, and saved after it."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from physdiff import files, formats
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff_client.cli import hosting


def check(options: argparse.Namespace, paths: Sequence[Path], seconds: float) -> None:
    """Raise now, and not after the work, if a motion of this length cannot be saved at one of the paths."""
    if options.units and not any(formats.extension(path) == "bvh" for path in paths):
        raise InvalidInputError("only BVH has a choice of units", "--units")
    if options.root != "hips" and not any(formats.extension(path) in formats.ROOTED for path in paths):
        raise InvalidInputError(f"is a choice only in {', '.join(formats.ROOTED)}", "--root")
    for path in paths:
        formats.check_writable(str(path), formats.extension(path), seconds)
        files.check_replaceable(path)
        formats.writer(formats.extension(path))  # so that it loads while the services do


def for_each(options: argparse.Namespace, motions: Sequence[Motion]) -> list[list[Path]]:
    """The checked paths for each of a file's motions. Several motions are numbered: out_00.bvh and so on."""
    outputs = [options.output]
    if len(motions) > 1:
        digits = max(2, len(str(len(motions) - 1)))
        numbers = [f"{index:0{digits}}" for index in range(len(motions))]
        outputs = [[formats.numbered(path, number) for path in options.output] for number in numbers]
    for motion, paths in zip(motions, outputs, strict=True):
        check(options, paths, motion.seconds)
    return outputs


def save(options: argparse.Namespace, motion: Motion, paths: Sequence[Path], summary: str) -> None:
    """Write a motion at each path, and print the paths with the summary."""
    for path in paths:
        motion.save(path, units=formats.units_for(path, options.units), root=formats.root_for(path, options.root))
    if options.hosted:
        hosting.send(saved=summary)
    else:
        tqdm.write(f"{', '.join(map(str, paths))}: {summary}")
