"""How much longer a small call takes while costly ones run. Each costly call is cancelled once it has been measured."""

import argparse
import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import numpy as np

from benchmarks import connecting
from physdiff_client import AsyncPhysDiffClient, Motion

Call = Callable[[], Awaitable[object]]
PROMPT = "a person walks"
_ALONE_S, _BESIDE_S = 2.0, 4.0  # that small calls are made for, one after another


async def times_s(
    call: Call, limit_s: float, beside: Sequence[asyncio.Future[object]] = ()
) -> tuple[list[float], float]:
    """The call's times while all of `beside` go on, and how long the one that was cut off at the limit had taken."""
    times: list[float] = []
    try:
        async with asyncio.timeout(limit_s):
            while not any(each.done() for each in beside):
                start = time.perf_counter()
                await call()
                times.append(time.perf_counter() - start)
    except TimeoutError:
        return times, time.perf_counter() - start
    return times, 0.0


def columns(times: Sequence[float], cut_off_s: float, usual_s: float) -> str:
    worst = f"{max(times, default=0) / usual_s:.1f}"
    if cut_off_s > max(times, default=0):
        worst = f"over {cut_off_s / usual_s:.1f}"
    median = f"{statistics.median(times) / usual_s:.1f}" if times else worst
    return f"{len(times)} | {median} | {worst}"


async def measure(client: AsyncPhysDiffClient) -> None:
    clip = await client.generate(PROMPT, seconds=5, seed=0)
    order = np.resize([*range(clip.frames), *range(clip.frames - 2, 0, -1)], round(900 * clip.fps))
    long_clip = Motion(clip.root[order], clip.rotations[order], clip.fps)
    small: dict[str, Call] = {
        "generate 5 s": lambda: client.generate(PROMPT, seconds=5, seed=0),
        "project 5 s": lambda: client.project(clip),
    }
    projected: Call = partial(client.generate, PROMPT, seconds=10, seed=0, steps=1000, schedule="end:1000")
    costly: dict[str, list[Call]] = {
        "generate 900 s": [lambda: client.generate(PROMPT, seconds=900, seed=0)],
        "project 900 s": [lambda: client.project(long_clip)],
        "two of 10 s in 1,000 projected steps": [projected, projected],
    }
    usual_s = {}
    for name, call in small.items():
        times, _ = await times_s(call, _ALONE_S)
        usual_s[name] = statistics.median(times)

    print("| Small call | Alone, ms | Beside | Calls | Median, times alone | Worst |\n" + "|---" * 6 + "|")
    for company, calls in costly.items():
        for name, call in small.items():
            running = [asyncio.ensure_future(each()) for each in calls]
            ratios = columns(*await times_s(call, _BESIDE_S, running), usual_s[name])
            for each in running:
                if not each.cancel():
                    each.result()  # raises if it failed
            print(f"| {name} | {1000 * usual_s[name]:.0f} | {company} | {ratios} |", flush=True)
            await call()  # waits out whatever a server goes on computing


async def connected(target: str) -> None:
    async with AsyncPhysDiffClient(target) as client:
        await measure(client)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    connecting.add_options(parser)
    with connecting.client(parser.parse_args()) as client:
        asyncio.run(connected(client.target))


if __name__ == "__main__":
    main()
