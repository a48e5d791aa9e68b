"""How often a default generation fails or needs help, over every label and captions that people wrote."""

import argparse
import csv
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks import connecting
from physdiff_client import CannotFollowError, InvalidInputError, PhysDiffClient

_STATUSES = ("unassisted", "assisted", "supported", "failed")
_ACROBATICS = ("backflip", "cartwheel", "flip", "handspring", "roll")
_FIRST_SEED = 1000  # lower seeds, and captions with odd ids, are for tuning


class Request(NamedTuple):
    seed: int
    action: str = ""
    prompt: str = ""


class Outcome(NamedTuple):
    request: Request
    status: str  # one of _STATUSES, or "refused" for a caption that the model does not know
    is_redrawn: bool = False


def captions(corpus: Path) -> list[str]:
    """Those of prompts.csv with an even id, shuffled."""
    with (corpus / "prompts.csv").open(encoding="utf-8", newline="") as file:
        found = [row["caption"] for row in csv.DictReader(file) if int(row["id"][-1]) % 2 == 0]
    Random(0).shuffle(found)
    return found


def requests(labels: Sequence[str], prompts: Sequence[str]) -> Iterator[Request]:
    """A label and a caption in turn, each time with a new seed, so that any start of them is a fair sample."""
    shuffled = Random(0).sample(labels, len(labels))
    for n in count():
        yield Request(_FIRST_SEED + n, action=shuffled[n % len(labels)])
        yield Request(_FIRST_SEED + n, prompt=prompts[n % len(prompts)])


def attempt(client: PhysDiffClient, request: Request) -> Outcome:
    try:
        motion = client.generate(request.prompt, action=request.action, seed=request.seed)
    except CannotFollowError:
        return Outcome(request, "failed")
    except InvalidInputError:
        return Outcome(request, "refused")
    assert motion.report
    return Outcome(request, motion.report.status, bool(motion.report.redrawn_ranges))


def print_table(outcomes: Sequence[Outcome]) -> None:
    made = [each for each in outcomes if each.status != "refused"]
    groups = {
        "All": made,
        "Labels": [each for each in made if each.request.action],
        "People's captions": [each for each in made if each.request.prompt],
        "Cartwheels, rolls and flips": [each for each in made if each.request.action in _ACROBATICS],
    }
    print("\n| | Generations | `unassisted` | `assisted` | `supported` | Failed | Redrawn |\n" + "|---" * 7 + "|")
    for name, group in groups.items():
        if group:
            counts = Counter(each.status for each in group)
            shares = " | ".join(f"{counts[status] / len(group):.1%}" for status in _STATUSES[:-1])
            redrawn = sum(each.is_redrawn for each in group) / len(group)
            print(f"| {name} | {len(group)} | {shares} | {counts['failed']} | {redrawn:.1%} |")
    print(f"\n{len(outcomes) - len(made)} more were refused before any was made.")
    for status in _STATUSES[1:]:
        names = Counter(each.request.action or each.request.prompt for each in made if each.status == status)
        print(f"{status}: {dict(names.most_common())}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds prompts.csv")
    parser.add_argument("--generations", type=int, default=2000, help="default: %(default)s")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop after about this long")
    parser.add_argument("--callers", type=int, default=8, help="at once; default: %(default)s")
    connecting.add_options(parser)
    options = parser.parse_args()
    outcomes: list[Outcome] = []
    with connecting.client(options) as client, ThreadPoolExecutor(options.callers) as pool:
        waiting = requests(client.actions(), captions(options.corpus))
        deadline = time.monotonic() + 60 * options.minutes
        while (missing := options.generations - sum(each.status != "refused" for each in outcomes)) > 0:
            outcomes += pool.map(lambda request: attempt(client, request), islice(waiting, min(missing, 100)))
            if time.monotonic() > deadline:
                break
    print_table(outcomes)


if __name__ == "__main__":
    main()
