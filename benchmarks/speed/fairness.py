"""How much longer a small call takes while costly ones run. Each costly call is cancelled once it has been measured."""

import argparse
import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable, Sequence

import numpy as np
from benchmarks import connecting

from physdiff_client import AsyncPhysDiffClient, Motion

Call = Callable[[], Awaitable[object]]
PROMPT = "a person walks"
_HEAD_START_S = 1.5  # for a costly call to reach the workers
_LIMIT_S = 3.0  # that the small calls of one row get
_REPEATS = 7


async def times_s(call: Call, beside: Sequence[asyncio.Future[object]] = ()) -> list[float]:
    """The call's times, for as long as all of `beside` go on. There are none if the first runs past the limit."""
    times: list[float] = []
    try:
        async with asyncio.timeout(_LIMIT_S):
            while len(times) < _REPEATS and not any(each.done() for each in beside):
                start = time.perf_counter()
                await call()
                times.append(time.perf_counter() - start)
    except TimeoutError:
        pass
    return times


def columns(times: Sequence[float], usual_s: float) -> str:
    if not times:
        return f"0 | over {_LIMIT_S / usual_s:.0f} | over {_LIMIT_S / usual_s:.0f}"
    return f"{len(times)} | {statistics.median(times) / usual_s:.1f} | {max(times) / usual_s:.1f}"


async def measure(client: AsyncPhysDiffClient) -> None:
    clip = await client.generate(PROMPT, seconds=5, seed=0)
    order = np.resize([*range(clip.frames), *range(clip.frames - 2, 0, -1)], round(900 * clip.fps))
    long_clip = Motion(clip.root[order], clip.rotations[order], clip.fps)
    small: dict[str, Call] = {
        "generate 5 s": lambda: client.generate(PROMPT, seconds=5, seed=0),
        "project 5 s": lambda: client.project(clip),
    }
    costly: dict[str, list[Call]] = {
        "generate 900 s": [lambda: client.generate(PROMPT, seconds=900, seed=0)],
        "project 900 s": [lambda: client.project(long_clip)],
        "two of 10 s in 1,000 projected steps": [
            lambda: client.generate(PROMPT, seconds=10, seed=0, steps=1000, schedule="end:1000")
        ]
        * 2,
    }
    usual_s = {name: statistics.median(await times_s(call)) for name, call in small.items()}

    print("| Small call | Alone, ms | Beside | Calls | Median, times alone | Worst |\n" + "|---" * 6 + "|")
    for company, calls in costly.items():
        for name, call in small.items():
            running = [asyncio.ensure_future(each()) for each in calls]
            await asyncio.sleep(_HEAD_START_S)
            times = await times_s(call, running)
            for each in running:
                if not each.cancel():
                    each.result()  # raises if it failed
            print(f"| {name} | {1000 * usual_s[name]:.0f} | {company} | {columns(times, usual_s[name])} |", flush=True)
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
