"""Phys-Err of generated motion, with the default schedule and with none."""

import argparse
from collections import Counter
from dataclasses import astuple

import numpy as np

from benchmarks import connecting
from physdiff_client import Motion

# Fixed before any model was measured. The paper's Float counts real flight, so those that leave the floor are
# also given apart.
ON_THE_FLOOR = (
    "a person walks forward",
    "a person walks backward",
    "a person walks slowly",
    "a person walks quickly",
    "a person walks in a circle",
    "a person walks and turns left",
    "a person steps sideways to the right",
    "a person turns around",
    "a person stands still",
    "a person is boxing",
    "a person kicks with the right leg",
    "a person waves hello",
    "a person squats",
    "a person picks something up from the floor",
    "a person dances",
    "a person marches like a soldier",
    "a person sneaks forward",
    "a person walks with a limp",
    "a person throws a ball",
    "a person swings a golf club",
    "a person stretches",
    "a person sweeps the floor",
    "a person drinks from a bottle",
    "a person takes a bow",
    "a person dribbles a basketball",
    "a person does karate",
)
WITH_FLIGHT = ("a person runs", "a person jogs in a circle", "a person jumps", "a person does jumping jacks")


def errors(motions: list[Motion]) -> np.ndarray:
    """(motions, 3): Penetrate, Float and Skate."""
    return np.array([astuple(motion.report.errors)[:3] for motion in motions if motion.report])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="motions per prompt")
    parser.add_argument("--schedule", help="in place of the default")
    parser.add_argument("--preset")
    connecting.add_options(parser)
    parser.add_argument("--each", action="store_true", help="a row for each prompt too")
    options = parser.parse_args()
    prompts = [*ON_THE_FLOOR, *WITH_FLIGHT]
    with connecting.client(options) as client:
        plain, simulated = (
            client.generate_many(prompts * options.seeds, seconds=5, seed=0, schedule=schedule, preset=options.preset)
            for schedule in ("none", options.schedule)
        )
    before, after = (errors(motions).reshape(options.seeds, len(prompts), 3) for motions in (plain, simulated))

    assert simulated[0].recipe
    rows = {
        "All 30": slice(None),
        "26 on the floor": slice(len(ON_THE_FLOOR)),
        "4 with flight": slice(len(ON_THE_FLOOR), None),
    }
    if options.each:
        rows |= {prompt: slice(index, index + 1) for index, prompt in enumerate(prompts)}
    print(
        "| Prompts | Schedule | Penetrate | Float | Skate | Phys-Err | Reduction (range over seeds) |\n"
        + "|---" * 7
        + "|"
    )
    for name, chosen in rows.items():
        by_seed = 1 - after[:, chosen].sum(axis=(1, 2)) / before[:, chosen].sum(axis=(1, 2))
        reduction = (
            f"{1 - after[:, chosen].sum() / before[:, chosen].sum():.1%} ({by_seed.min():.0%} to {by_seed.max():.0%})"
        )
        for schedule, table, last in ("none", before, ""), (simulated[0].recipe.schedule, after, reduction):
            means = table[:, chosen].mean(axis=(0, 1))
            print(
                f"| {name} | `{schedule}` | "
                + "".join(f"{mean:.2f} | " for mean in (*means, means.sum()))
                + f"{last} |"
            )
    print("\nStatuses:", dict(Counter(motion.report.status for motion in simulated if motion.report)))


if __name__ == "__main__":
    main()
