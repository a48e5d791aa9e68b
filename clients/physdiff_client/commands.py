"""What each `physdiff` command does."""

from __future__ import annotations

import argparse
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from physdiff import command, formats, limits
from physdiff.errors import CannotFollowError, InvalidInputError
from physdiff.motion import metrics
from physdiff.motion.clip import Motion
from physdiff_client.client import PhysDiffClient, Settings
from physdiff_client.local import LocalServices

if TYPE_CHECKING:
    from physdiff_client.smpl import SmplBody


def generate(options: argparse.Namespace) -> None:
    _check_outputs(options.output, options.seconds or 0)
    settings = {name: getattr(options, name) for name in Settings.__annotations__}
    with tqdm(desc="Starting", unit="step", leave=False, disable=None) as bar, _connect(options) as client:
        if options.device:
            tqdm.write("\n".join(client.hardware), file=sys.stderr)
        bar.set_description_str("Generating")
        bar.reset()

        def show(done: int, steps: int) -> None:
            bar.total = steps
            bar.update(done - bar.n)

        motion = client.generate(options.prompt, action=options.action, seed=options.seed, on_progress=show, **settings)
    assert motion.recipe
    _save(motion, options.output, f"seed {motion.recipe.seed}; {motion.report}")


def project(options: argparse.Namespace) -> None:
    body, motions, outputs = _plan(options)
    for motion in motions:
        limits.check_length(str(options.input), motion.frames, motion.seconds)
    failures = 0
    with _connect(options, diffusion=False) as client:
        for motion, paths in zip(
            tqdm(motions, desc="Projecting", leave=False, delay=0.5, disable=None), outputs, strict=True
        ):
            try:
                result = body.project(client, motion) if body else client.project(motion)
            except CannotFollowError as error:
                if len(motions) == 1:
                    raise
                command.tell(f"{paths[0]} was not written: {error}")
                failures += 1
            else:
                _save(result, paths, str(result.report))
    if failures:
        raise CannotFollowError(f"{failures} of {len(motions)} motions could not be followed")


def convert(options: argparse.Namespace) -> None:
    _, motions, outputs = _plan(options)
    for motion, paths in zip(motions, outputs, strict=True):
        _save(motion, paths, f"{motion.frames} frames at {motion.fps:g} fps")


def score(options: argparse.Namespace) -> None:
    body, motions = _read(options)
    for index, motion in enumerate(motions):
        errors = body.physical_errors(motion) if body else metrics.physical_errors(motion)
        print(f"{index}: " * (len(motions) > 1) + f"{errors}; limb overlap {metrics.limb_overlap_mm(motion):.2f} mm")


def actions(options: argparse.Namespace) -> None:
    with _connect(options) as client:
        print("\n".join(client.actions()))


def serve_all(options: argparse.Namespace) -> None:
    services = LocalServices(**_local(options), host=options.host, port=options.port)
    stopping = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stopping.set())
    print(*services.hardware, sep="\n", file=sys.stderr)
    print(f"PhysDiff ready on {services.addresses['orchestrator']}", flush=True)
    while not stopping.wait(0.5):
        services.check()
    services.drain()


def _local(options: argparse.Namespace) -> dict[str, Any]:
    """The options that were given for services started here."""
    names = "model", "policy", "device", "precision"
    return {name: value for name in names if (value := getattr(options, name, None))}


def _connect(options: argparse.Namespace, diffusion: bool = True) -> PhysDiffClient:
    local = _local(options)
    if options.server is None:
        return PhysDiffClient.local(diffusion=diffusion, **local)
    if local:
        raise InvalidInputError(f"--{next(iter(local))}: a server uses its own; give it to `physdiff serve` there")
    return PhysDiffClient(options.server)


def _read(options: argparse.Namespace) -> tuple[SmplBody | None, list[Motion]]:
    if options.smpl:
        from physdiff_client.smpl import SmplBody

        body, motion = SmplBody.load_amass(options.input, options.smpl)
        return body, [motion]
    return None, Motion.load_all(options.input, fps=options.fps, names=dict(options.map))


def _plan(options: argparse.Namespace) -> tuple[SmplBody | None, list[Motion], list[list[Path]]]:
    """The input's motions, and the checked paths for each. Several motions are numbered: out_00.bvh and so on."""
    body, motions = _read(options)
    outputs = [options.output]
    if len(motions) > 1:
        digits = max(2, len(str(len(motions) - 1)))
        outputs = [
            [path.with_stem(f"{path.stem}_{n:0{digits}}") for path in options.output] for n in range(len(motions))
        ]
    for motion, paths in zip(motions, outputs, strict=True):
        _check_outputs(paths, motion.seconds)
        for path in paths:
            if path.exists() and path.samefile(options.input):
                raise InvalidInputError(f"{path}: is the input, which would be lost; choose another name")
    return body, motions, outputs


def _check_outputs(paths: Sequence[Path], seconds: float) -> None:
    for path in paths:
        formats.check_writable(str(path), formats.extension(path), seconds)
        if path.is_dir():
            raise InvalidInputError(f"{path}: is a folder")


def _save(motion: Motion, paths: Sequence[Path], summary: str) -> None:
    for path in paths:
        motion.save(path)
    tqdm.write(f"{', '.join(map(str, paths))}: {summary}")
