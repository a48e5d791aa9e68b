"""A shot list and the async client beside `generate_many`, on running services. Run it on an idle machine."""

import argparse
import asyncio
import tempfile
from pathlib import Path

from benchmarks.speed.stand_ins import fresh, physdiff, timed
from physdiff_client import AsyncPhysDiffClient, PhysDiffClient


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shots", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=5.0)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    seconds, shots = options.seconds, [fresh() for _ in range(options.shots)]
    prompts = [prompt for prompt, _ in shots]

    with PhysDiffClient.local() as client, tempfile.TemporaryDirectory() as scratch:
        folders: list[str] = []
        table = Path(scratch, "shots.csv")
        table.write_text("name,prompt,seed\n" + "".join(f"shot{seed},{prompt},{seed}\n" for prompt, seed in shots))

        async def batched() -> None:
            async with AsyncPhysDiffClient(client.target) as waiting:
                await waiting.generate_many(prompts, seconds=seconds, seed=0)

        async def gathered() -> None:
            async with AsyncPhysDiffClient(client.target) as waiting:
                await asyncio.gather(*(waiting.generate(prompt, seconds=seconds, seed=seed) for prompt, seed in shots))

        def render_again() -> None:
            physdiff("generate", "--from", table, f"--seconds={seconds}", "--server", client.target, "-o", folders[-1])

        def render() -> None:
            folders.append(tempfile.mkdtemp(dir=scratch))
            render_again()

        ways = {
            "`generate_many`": lambda: client.generate_many(prompts, seconds=seconds, seed=0),
            "Async `generate_many`": lambda: asyncio.run(batched()),
            "Async `generate`, all at once": lambda: asyncio.run(gathered()),
            "`physdiff generate --from`, to `.npz`": render,
            "The same, with every shot finished": render_again,
        }
        client.generate_many(prompts[:8], seconds=seconds)
        print(f"| {len(shots)} shots of {seconds:g} s | Seconds |\n|---|---|")
        for name, way in ways.items():
            print(f"| {name} | {timed(way, options.repeats):.2f} |", flush=True)


if __name__ == "__main__":
    main()
