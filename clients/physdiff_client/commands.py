"""What each `physdiff` command does."""

from __future__ import annotations

import argparse
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from tqdm import tqdm

from physdiff import command, formats, limits
from physdiff.errors import CannotFollowError, InvalidInputError
from physdiff.motion import metrics
from physdiff.motion.clip import Motion
from physdiff.serving.credentials import Credentials
from physdiff_client import directing
from physdiff_client.client import PhysDiffClient
from physdiff_client.local import LocalServices

if TYPE_CHECKING:
    from physdiff_client.aio import AsyncPhysDiffClient
    from physdiff_client.smpl import SmplBody

_Client = TypeVar("_Client", PhysDiffClient, "AsyncPhysDiffClient")


def generate(options: argparse.Namespace) -> None:
    if options.shot_list:
        return _generate_list(options)
    if options.format:
        raise InvalidInputError("--format: is for --from; here, the extension of -o picks the format")
    _shoot(options, PhysDiffClient.generate, **directing.arguments(options))


def extend(options: argparse.Namespace) -> None:
    _shoot(options, PhysDiffClient.extend, directing.load(options, options.input), **directing.arguments(options))


def between(options: argparse.Namespace) -> None:
    clips = (directing.load(options, path) for path in (options.input, options.second))
    _shoot(options, PhysDiffClient.between, *clips, move=options.move, **directing.arguments(options))


def regenerate(options: argparse.Namespace) -> None:
    asked = directing.arguments(options) | {"during": options.during, "upper_body": options.upper_body}
    _shoot(options, PhysDiffClient.regenerate, directing.load(options, options.input), **asked)


def remake(options: argparse.Namespace) -> None:
    if not (recipe := formats.read_recipe(options.input)):
        raise InvalidInputError(f"{options.input}: holds no recipe; a BVH file's is in the .json file beside it")
    _shoot(options, PhysDiffClient.remake, recipe, rig=directing.body(options).get("rig"))


def _shoot(options: argparse.Namespace, method: Callable[..., Motion], *given: object, **asked: Any) -> None:
    timeline = [] if isinstance(prompt := asked.get("prompt", ""), str) else prompt
    _check_outputs(options, options.output, asked.get("seconds") or sum(part.seconds for part in timeline))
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

        motion = method(client, *given, on_progress=show, **asked)
    assert motion.recipe
    _save(options, motion, options.output, f"seed {motion.recipe.seed}; {motion.report}")
    moves = motion.recipe.moves
    if len(moves) > 1 or any(move.example for move in moves):
        for move in moves:
            print(f"  {command.printable(move)}")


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
    if options.then:
        raise InvalidInputError("--then: in a shot list, a timeline is rows with one name and numbered parts")
    client = _client(AsyncPhysDiffClient, options)
    shots, failures = table.read(options.shot_list, directing.arguments(options), kinds)
    files = [path for path in (options.model, options.policy, options.rig, options.examples) if path]
    context = " ".join(map(folder.digest, files)) + (options.units or "")

    async def render() -> None:
        async with client:
            _name_hardware(options, client.hardware)
            await run.render(client)

    with folder.opened(options.output[0], options.shot_list, context, options.units) as output:
        run = Run(output, failures)
        if run.plan(shots):
            asyncio.run(render())
        run.conclude()


def _name_hardware(options: argparse.Namespace, hardware: list[str]) -> None:
    if options.device:
        tqdm.write("\n".join(hardware), file=sys.stderr)


def project(options: argparse.Namespace) -> None:
    body, motions, outputs = _plan(options)
    for motion in motions:
        limits.check_length(str(options.input), motion.frames, motion.seconds)
    failures, recast = 0, directing.body(options)
    if body and any(recast.values()):
        raise InvalidInputError("--smpl: gives the body, so leave out --height and --rig")
    with _client(PhysDiffClient, options, diffusion=False) as client:
        for motion, paths in zip(
            tqdm(motions, desc="Projecting", leave=False, delay=0.5, disable=None), outputs, strict=True
        ):
            try:
                result = body.project(client, motion) if body else client.project(motion, **recast)
            except CannotFollowError as error:
                if len(motions) == 1:
                    raise
                command.tell(f"{paths[0]} was not written: {error}")
                failures += 1
            else:
                _save(options, result, paths, str(result.report))
    if failures:
        raise CannotFollowError(f"{failures} of {len(motions)} motions could not be followed")


def convert(options: argparse.Namespace) -> None:
    _, motions, outputs = _plan(options)
    for motion, paths in zip(motions, outputs, strict=True):
        _save(options, motion, paths, f"{motion.frames} frames at {motion.fps:g} fps")


def score(options: argparse.Namespace) -> None:
    body, motions = _read(options)
    for index, motion in enumerate(motions):
        errors = body.physical_errors(motion) if body else metrics.physical_errors(motion)
        print(f"{index}: " * (len(motions) > 1) + f"{errors}; limb overlap {metrics.limb_overlap_mm(motion):.2f} mm")


def actions(options: argparse.Namespace) -> None:
    with _client(PhysDiffClient, options) as client:
        print("\n".join(client.actions()))


def studio(options: argparse.Namespace) -> None:
    from physdiff_client.studio import serve

    with _client(PhysDiffClient, options) as client:
        serve(client, options.port, open_browser=not options.no_browser)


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
    names = "model", "examples", "policy", "device", "precision"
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
        _check_outputs(options, paths, motion.seconds)
    return body, motions, outputs


def _check_outputs(options: argparse.Namespace, paths: Sequence[Path], seconds: float) -> None:
    if options.units and not any(formats.extension(path) == "bvh" for path in paths):
        raise InvalidInputError("--units: only BVH has a choice of units")
    for path in paths:
        formats.check_writable(str(path), formats.extension(path), seconds)
        if path.is_dir():
            raise InvalidInputError(f"{path}: is a folder")
        if path.exists() and any(map(path.samefile, directing.inputs(options))):
            raise InvalidInputError(f"{path}: is the input, which would be lost; choose another name")


def _save(options: argparse.Namespace, motion: Motion, paths: Sequence[Path], summary: str) -> None:
    for path in paths:
        motion.save(path, units=formats.units_for(path, options.units))
    tqdm.write(f"{', '.join(map(str, paths))}: {summary}")
