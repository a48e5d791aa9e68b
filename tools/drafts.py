"""Write the denoiser's drafts, made without physics, for `physdiff train policy --motions`."""

import argparse
import csv
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from benchmarks.quality.scenes import chair, flight

from physdiff_client import InvalidInputError, PhysDiffClient

_FIRST_SEED = 100_000  # past those of the benchmarks
_SHARES = {"label": 0.4, "caption": 0.36, "seat": 0.08, "chair": 0.08, "stairs": 0.08}
_SITS = ("a person sits down on a chair", "she sits down and gets up again", "a person stands up from a chair")
_CLIMBS = ("a person walks up the stairs", "a person walks down the stairs")


def arguments(number: int, labels: Sequence[str], captions: Sequence[str]) -> dict[str, Any]:
    """Return those of `generate` for one draft."""
    rng = np.random.default_rng(_FIRST_SEED + number)
    match rng.choice(list(_SHARES), p=list(_SHARES.values())):
        case "label":
            return {"action": labels[number % len(labels)], "seconds": rng.uniform(3, 6)}
        case "caption":
            return {"prompt": captions[int(rng.integers(len(captions)))], "seconds": rng.uniform(3, 6)}
        case "seat":
            return {"prompt": _SITS[number % len(_SITS)], "seconds": rng.uniform(4, 6)}
        case "chair":
            seat = chair(rng, 0, rng.uniform(1, 2), rng.uniform(-180, 180))
            return {"prompt": _SITS[number % 2], "seconds": 6, "scene": seat}
        case _:
            return {"prompt": _CLIMBS[number % 2], "scene": flight(rng, int(rng.integers(3, 9)), 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds prompts.csv")
    parser.add_argument("out", type=Path, help="a folder")
    parser.add_argument("--count", type=int, default=1000, help="default: %(default)s")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with (options.corpus / "prompts.csv").open(encoding="utf-8", newline="") as file:
        captions = [
            row["caption"] for row in csv.DictReader(file) if int(row["id"][-1]) % 2
        ]  # benchmarks take the rest

    with PhysDiffClient.local() as client, ThreadPoolExecutor(16) as pool:
        labels = client.actions()

        def write(number: int) -> None:
            asked = arguments(number, labels, captions)
            try:
                client.generate(**asked, seed=_FIRST_SEED + number, schedule="none").save(options.out / f"{number}.npz")
            except InvalidInputError as error:
                print(f"Left out {number}: {error}")

        list(pool.map(write, range(options.count)))


if __name__ == "__main__":
    main()
