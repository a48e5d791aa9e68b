"""The commands that work on a file's motions: project, convert and score."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from tqdm import tqdm

from physdiff import command, limits
from physdiff.errors import CannotFollowError, InvalidInputError
from physdiff.motion import glitches, metrics
from physdiff.motion.clip import Motion
from physdiff_client.cli import arguments, outputs
from physdiff_client.summary import cleaning_summary, clip_name

if TYPE_CHECKING:
    from physdiff_client.smpl import SmplBody

_QUIET_S = 0.5  # work that is over sooner shows no progress bar


def project(options: argparse.Namespace) -> None:
    from physdiff_client.cli.services import connect
    from physdiff_client.sdk.blocking import PhysDiffClient

    smpl, motions = _read(options)
    destinations = outputs.for_each(options, motions)
    for motion in motions:
        limits.check_length(str(options.input), motion.frames, motion.seconds)
    if smpl and (options.height or options.rig):
        raise InvalidInputError("gives the body, so leave out --height and --rig", "--smpl")
    rig, cleaning = arguments.rig(options), arguments.of_project(options)

    failures = 0
    with connect(PhysDiffClient, options) as client:
        progress = tqdm(motions, desc="Projecting", leave=False, delay=_QUIET_S, disable=None)
        for motion, paths in zip(progress, destinations, strict=True):
            try:
                if smpl:
                    result = smpl.project(client, motion, **cleaning)
                else:
                    result = client.project(motion, height=options.height, rig=rig, **cleaning)
            except CannotFollowError as error:
                if len(motions) == 1:
                    raise
                command.tell(f"{paths[0]} was not written: {error}")
                failures += 1
            else:
                outputs.save(options, result, paths, _label(motion, motions) + cleaning_summary(result))
    if failures:
        raise CannotFollowError(f"{failures} of {len(motions)} motions could not be followed")


def convert(options: argparse.Namespace) -> None:
    _, motions = _read(options)
    destinations = outputs.for_each(options, motions)
    rig = arguments.rig(options)
    for motion, paths in zip(motions, destinations, strict=True):
        result = glitches.bridged(motion)
        if rig:
            result = rig.retarget(result)
        outputs.save(options, result, paths, f"{_label(motion, motions)}{motion.frames} frames at {motion.fps:g} fps")


def score(options: argparse.Namespace) -> None:
    smpl, motions = _read(options)
    for index, motion in enumerate(motions):
        number = f"{index}: " if len(motions) > 1 else ""
        errors = smpl.physical_errors(motion) if smpl else metrics.physical_errors(motion)
        others = f"sliding {errors.slide_mm_s:.0f} mm/s; limb overlap {metrics.limb_overlap_mm(motion):.2f} mm"
        print(f"{number}{_label(motion, motions)}{errors}; {others}")


def _label(motion: Motion, motions: list[Motion]) -> str:
    """What a line starts with, to say which of a file's motions it is about."""
    name = clip_name(motion)
    return f"{name}: " if name and len(motions) > 1 else ""


def _read(options: argparse.Namespace) -> tuple[SmplBody | None, list[Motion]]:
    """The input's motions, and their body if --smpl was given."""
    if options.smpl:
        from physdiff_client.smpl import SmplBody

        body, motion = SmplBody.load_amass(options.input, options.smpl, options.fps, options.up)
        return body, [motion]
    return None, Motion.load_all(options.input, fps=options.fps, **arguments.reading(options))
