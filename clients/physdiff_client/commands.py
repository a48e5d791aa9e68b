"""What each `physdiff` command does."""

from __future__ import annotations

import argparse
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from tqdm import tqdm

from physdiff import command, formats, limits
from physdiff.errors import CannotFollowError, InvalidInputError
from physdiff.motion import metrics
from physdiff.motion.clip import Motion
from physdiff.serving.credentials import Credentials
from physdiff_client.client import PhysDiffClient
from physdiff_client.local import LocalServices
from physdiff_client.requests import Settings

if TYPE_CHECKING:
    from physdiff_client.aio import AsyncPhysDiffClient
    from physdiff_client.smpl import SmplBody

_Client = TypeVar("_Client", PhysDiffClient, "AsyncPhysDiffClient")


def generate(options: argparse.Namespace) -> None:
    if options.shot_list:
        return _generate_list(options)
    if options.format:
        raise InvalidInputError("--format: is for --from; here, the extension of -o picks the format")
    _check_outputs(options.output, options.seconds or 0)
    with (
        tqdm(desc="Starting", unit="step", leave=False, disable=None) as bar,
        _client(PhysDiffClient, options) as client,
    ):
        _name_hardware(options, client.hardware)
        bar.set_description_str("Generating")
        bar.reset()

        def show(done: int, steps: int) -> None:
            bar.total = steps
            bar.update(done - bar.n)

        motion = client.generate(on_progress=show, **_arguments(options))
    assert motion.recipe
    _save(motion, options.output, f"seed {motion.recipe.seed}; {motion.report}")


def _generate_list(options: argparse.Namespace) -> None:
    import asyncio

    from physdiff_client.aio import AsyncPhysDiffClient
    from physdiff_client.shots import folder, table
    from physdiff_client.shots.run import Run

    if len(options.output) > 1 or formats.extension(options.output[0]) in formats.WRITABLE:
        raise InvalidInputError("-o: with --from, give one folder; --format picks the formats")
    kinds = [kind.removeprefix(".").lower() for kind in options.format or ["npz"]]
    for kind in kinds:
        formats.check_writable("--format", kind)
    client = _client(AsyncPhysDiffClient, options)
    shots, failures = table.read(options.shot_list, _arguments(options), kinds)
    weights = [path for path in (options.model, options.policy) if path]
    context = " ".join(map(folder.digest, weights))

    async def render() -> None:
        async with client:
            _name_hardware(options, client.hardware)
            await run.render(client)

    with folder.opened(options.output[0], options.shot_list, context) as output:
        run = Run(output, failures)
        if run.plan(shots):
            asyncio.run(render())
        run.conclude()


def _arguments(options: argparse.Namespace) -> dict[str, Any]:
    """Those of `generate`. Each setting's option has its name."""
    return {name: getattr(options, name) for name in ("prompt", "action", "seed", *Settings.__annotations__)}


def _name_hardware(options: argparse.Namespace, hardware: list[str]) -> None:
    if options.device:
        tqdm.write("\n".join(hardware), file=sys.stderr)


def project(options: argparse.Namespace) -> None:
    body, motions, outputs = _plan(options)
    for motion in motions:
        limits.check_length(str(options.input), motion.frames, motion.seconds)
    failures = 0
    with _client(PhysDiffClient, options, diffusion=False) as client:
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
    with _client(PhysDiffClient, options) as client:
        print("\n".join(client.actions()))


def serve_all(options: argparse.Namespace) -> None:
    services = LocalServices(**_local(options), listening=options)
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


def _client(kind: type[_Client], options: argparse.Namespace, diffusion: bool = True) -> _Client:
    local = _local(options)
    if options.server is None:
        if secure := [name for name in Credentials.__annotations__ if getattr(options, name, None)]:
            raise InvalidInputError(f"--{secure[0].replace('_', '-')}: needs --server")
        return kind.local(diffusion=diffusion, **local)
    if local:
        raise InvalidInputError(f"--{next(iter(local))}: a server uses its own; give it to `physdiff serve` there")
    return kind(options.server, credentials=Credentials.from_options(options))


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
        outputs = [[formats.numbered(path, f"{n:0{digits}}") for path in options.output] for n in range(len(motions))]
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
