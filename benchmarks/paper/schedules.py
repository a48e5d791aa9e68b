"""How many steps to take, and when to project: on the text benchmark, and on moves that are hard to follow.

Each setting is given as its difference from the paper's, seed by seed. Several runs with --only can share one cache.
"""

from collections.abc import Mapping

import numpy as np

from benchmarks.paper import samples, statistics
from benchmarks.paper.samples import Samples
from benchmarks.paper.statistics import Scores
from benchmarks.paper.unseen import QUALITY, Unseen
from physdiff_client import PhysDiffClient
from physdiff_client.sdk.settings import Settings

# end:1 and post:1 both project once, at the end. Only the first gives a faulty stretch back to the denoiser.
_SCHEDULES = {
    50: ("end:4", "none", "end:1", "post:1", "post:4", "uniform:4", "start:2,end:2", "end:4,space:3"),
    8: ("none", "end:1", "post:1", "end:2", "post:2", "end:4"),
    4: ("end:1",),
}
SETTINGS = {
    f"{steps}/{schedule}": Settings(steps=steps, schedule=schedule)
    for steps, schedules in _SCHEDULES.items()
    for schedule in schedules
}
PAPER = f"50/{samples.SCHEDULE}"
HARD = (
    *("a person does a cartwheel", "a person does a backflip", "a person does a front flip", "a person breakdances"),
    *("a person does a handstand", "a person rolls forward", "a person does a roundhouse kick", "a person crawls"),
    *("a person jumps and spins around", "a person sprints", "a person falls down", "a person does push-ups"),
    *("a person dances wildly", "a person leaps forward", "a person gets up from the floor", "a person does ballet"),
)
_HARD_TAKES, _HARD_S = 2, 4.0
_HELP = {"Unassisted, %": 1, "Supported, %": 1, "Redrawn, %": 1, "Failed": 0}


def on_hard_moves(maker: Samples, seeds: int, settings: Settings) -> list[Scores]:
    prompts = [[(prompt, _HARD_S)] for prompt in HARD * _HARD_TAKES]
    asked = settings | Settings(insist=True)
    return [
        samples.physical_scores(maker.generate(prompts, seed, **asked), np.ones(len(prompts), bool))
        for seed in range(seeds)
    ]


def against_the_paper(rows: Mapping[str, list[Scores]], columns: Mapping[str, int]) -> str:
    changes = {f"`{name}`": statistics.differences(runs, rows[PAPER]) for name, runs in rows.items() if name != PAPER}
    return statistics.table({f"`{PAPER}`": rows[PAPER]} | changes, columns)


def main() -> None:
    parser = samples.parser(__doc__, seeds=3)
    parser.add_argument("--only", nargs="+", choices=SETTINGS, metavar="STEPS/SCHEDULE", help="make only these")
    options = parser.parse_args()
    chosen = {name: SETTINGS[name] for name in options.only or SETTINGS}
    unseen = Unseen(options.data, options.cache)
    with PhysDiffClient.local(model=options.model, policy=options.policy) as client:
        maker = Samples(client, options.cache, options.model, options.policy)
        easy = {name: unseen.measure(maker, options.seeds, **settings) for name, settings in chosen.items()}
        hard = {name: on_hard_moves(maker, options.seeds, settings) for name, settings in chosen.items()}
    if PAPER in chosen:
        quality = {name: QUALITY[name] for name in ("FID", "R-precision, top 3")}
        print(against_the_paper(easy, quality | {"Phys-Err": 2, "Without flight": 2} | _HELP))
        print(against_the_paper(hard, {"Skate": 2} | _HELP))


if __name__ == "__main__":
    main()
