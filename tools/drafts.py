"""Write the denoiser's drafts, made without physics, for `physdiff train policy --motions`."""

import argparse
import csv
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

from physdiff_client import InvalidInputError, PhysDiffClient

_SECONDS = (3.0, 5.0, 6.0)


def write_draft(client: PhysDiffClient, out: Path, seed: int, prompt: str, action: str) -> None:
    try:
        draft = client.generate(
            prompt, action=action, seed=seed, seconds=Random(seed).choice(_SECONDS), schedule="none"
        )
    except InvalidInputError:
        return  # a caption that the model does not know
    draft.save(out / f"{seed}.npz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds prompts.csv")
    parser.add_argument("out", type=Path, help="a folder")
    parser.add_argument("--count", type=int, default=1000, help="half of them from labels; default: %(default)s")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with (options.corpus / "prompts.csv").open(encoding="utf-8", newline="") as file:
        # The benchmarks take the even ids, and seeds from 1000.
        captions = [row["caption"] for row in csv.DictReader(file) if int(row["id"][-1]) % 2]
    Random(0).shuffle(captions)
    with PhysDiffClient.local() as client, ThreadPoolExecutor(16) as pool:
        labels, seeds = client.actions(), range(options.count)
        prompts = [captions[seed] if seed % 2 else "" for seed in seeds]
        actions = ["" if seed % 2 else labels[seed // 2 % len(labels)] for seed in seeds]
        list(pool.map(partial(write_draft, client, options.out), seeds, prompts, actions))


if __name__ == "__main__":
    main()
