"""A 9.8 s motion through all three services, beside a stand-in for MDM's sampling. Run it on an idle Linux machine."""

import argparse
import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.speed.long_clip import peak_mb
from benchmarks.speed.stand_ins import PROMPTS, TINY_CLIP, baseline, fresh, physdiff, timed, write_mdm_checkpoint
from physdiff.motion import limbs
from physdiff_client import Motion, PhysDiffClient
from physdiff_client.local import LocalServices
from physdiff_diffusion.denoiser import Denoiser
from physdiff_diffusion.guidance import Position, Window
from physdiff_diffusion.models.native.weights_file import SHIPPED
from physdiff_orchestrator.sampling.sampler import sample, spaced
from physdiff_physics.job import Job
from physdiff_physics.policy import Policy
from physdiff_physics.projection import project

_SECONDS, _FRAMES = 9.8, 294
_CLIENTS, _DEFAULT_STEPS = 32, 8
_BY_ORIGIN = {"A move from noise": "a person runs forward", "A move from an example": "a person is boxing"}

Generate = Callable[[str, int], object]


def in_one_process(denoiser: Denoiser, policy: Policy, prompt: str, seed: int) -> Motion:
    """The default generation with no services: the same sampler, denoiser and projection, called directly."""
    rng, results = np.random.default_rng(seed), []

    async def denoise(x: np.ndarray, level: int) -> np.ndarray:
        return denoiser.denoise([Window(x, level, prompt, 2.5, position=Position(seed, 0, _FRAMES))])[0]

    async def simulate(estimate: np.ndarray, step: int) -> np.ndarray:
        results.extend(project(policy, [Job(limbs.cleared(denoiser.decode(estimate, 30, _FRAMES)), finds_scene=True)]))
        return estimate

    def noise() -> np.ndarray:
        return rng.standard_normal((_FRAMES, denoiser.columns), np.float32)

    sigmas = denoiser.sigmas.tolist()
    asyncio.run(sample(denoise, simulate, noise, sigmas, spaced(sigmas, _DEFAULT_STEPS, few_steps=True), {0}))
    assert isinstance(results[-1], Motion)
    return results[-1]


def in_turn(repeats: int, *ways: Generate) -> list[float]:
    """Each way's median time. They take turns on the same prompts and seeds, after one round to warm up."""

    def once(way: Generate, request: tuple[str, int]) -> float:
        time.sleep(0.3)  # this process's threads spin for a while after their work, on the cores of whatever is next
        return timed(partial(way, *request), 1)

    rounds = [[once(way, request) for way in ways] for request in (fresh() for _ in range(repeats + 1))]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def through(client: PhysDiffClient, preset: str | None = None, schedule: str | None = None) -> Generate:
    return lambda prompt, seed: client.generate(prompt, seconds=_SECONDS, seed=seed, preset=preset, schedule=schedule)


def _with_prompt(way: Generate, prompt: str) -> Generate:
    return lambda _, seed: way(prompt, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", metavar="HOST:PORT", help="another release, running, to time in the same turns")
    options = parser.parse_args()
    reference = baseline()

    def row(name: str, seconds: float, beside: str = "") -> None:
        print(f"| {name} | {seconds:.3f} | {beside or f'{reference / seconds:.1f} times as fast as the baseline'} |")

    print(f"| What | Median, s | |\n|---|---|---|\n| Baseline, with no physics | {reference:.3f} | |")
    services = LocalServices()
    with PhysDiffClient(services.addresses["orchestrator"]) as client:
        ways = through(client), through(client, schedule="none"), through(client, "fast"), through(client, "quality")
        served, plain, fast, quality, alone = in_turn(
            20, *ways, partial(in_one_process, Denoiser(SHIPPED, None, "cpu"), Policy())
        )
        row("Shipped model", served)
        row("with `none`", plain, f"physics adds {served / plain - 1:.0%}")
        row("with preset `fast`", fast)
        row("with preset `quality`", quality)
        row("in one process", alone, f"the services add {served / alone - 1:.1%}")
        if options.beside:
            with PhysDiffClient(options.beside) as other:
                for name, prompt in _BY_ORIGIN.items():
                    ours, theirs = in_turn(10, *(_with_prompt(through(each), prompt) for each in (client, other)))
                    row(name, ours, f"the other release takes {theirs:.3f}")
        memory = {name: peak_mb(pid) for name, pid in services.pids.items()}

        prompts = [PROMPTS[n % len(PROMPTS)] for n in range(_CLIENTS)]
        with ThreadPoolExecutor(_CLIENTS) as pool:
            batch, many = in_turn(
                5,
                lambda _, seed: client.generate_many(prompts, seconds=_SECONDS, seed=seed),
                lambda _, seed: list(pool.map(through(client), prompts, range(seed, seed + _CLIENTS))),
            )
        row(f"One batch of {_CLIENTS}", batch, f"{batch / _CLIENTS:.3f} s each")
        row(f"{_CLIENTS} calls at once", many, f"{batch / many:.0%} of the batch's throughput")
        busy = sum(map(peak_mb, services.pids.values()))
        walk = client.generate(PROMPTS[0], seconds=_SECONDS, seed=0)
    services.stop()

    with tempfile.TemporaryDirectory() as scratch:
        model = write_mdm_checkpoint(Path(scratch), walk)
        with (
            mock.patch.dict("os.environ", PHYSDIFF_TEXT_ENCODER=str(TINY_CLIP)),
            PhysDiffClient.local(model=model) as mdm,
        ):
            served, plain = in_turn(10, through(mdm), through(mdm, schedule="none"))
        row("A checkpoint of MDM's size", served)
        row("with `none`", plain, f"physics adds {served / plain - 1:.1%}")
        cold = partial(physdiff, "generate", PROMPTS[0], f"--seconds={_SECONDS}", "-o", Path(scratch) / "out.bvh")
        row("`physdiff generate`, starting its services", timed(cold, 5))
    row("`physdiff --help`", timed(partial(physdiff, "--help"), 5), " ")
    importing = [sys.executable, "-c", "from physdiff_client import Motion, PhysDiffClient"]
    row("Importing the SDK", timed(partial(subprocess.run, importing, check=True), 5), " ")

    parts = ", ".join(f"{name} {size:.0f}" for name, size in memory.items())
    print(f"\nPeak memory: {sum(memory.values()):.0f} MB ({parts}); {busy:.0f} MB with {_CLIENTS} at once.")
    print(*services.hardware, sep="\n")


if __name__ == "__main__":
    main()
