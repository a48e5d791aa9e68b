"""How often a waypoint's facing, and targets for a hand, a foot or the gaze, are met. The marks are drawn at random."""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks import connecting
from benchmarks.quality.directing import results
from physdiff.motion.report import Target, Waypoint

Range = tuple[float, float]
Shot = Callable[[np.random.Generator], dict[str, Any]]


def target(
    prompts: tuple[str, ...], part: str, distance_m: Range, height_m: Range, degrees: float, due_s: Range
) -> Shot:
    """Shots with one target, so far from the start and at most `degrees` from straight ahead."""

    def shot(rng: np.random.Generator) -> dict[str, Any]:
        place = rng.uniform(*distance_m) * np.exp(1j * np.radians(rng.uniform(-degrees, degrees)))
        name = part if part == "gaze" else f"{rng.choice(['left', 'right'])}_{part}"
        mark = Target(name, (place.imag, rng.uniform(*height_m), place.real), round(rng.uniform(*due_s), 1))
        return {"prompt": f"a person {rng.choice(prompts)}", "targets": [mark]}

    return shot


def facing(stops: bool) -> Shot:
    """Shots with a facing at a waypoint, where the body stops or from which it goes on."""

    def shot(rng: np.random.Generator) -> dict[str, Any]:
        x, z, heading = rng.uniform(-2, 2), rng.uniform(2, 4), rng.uniform(-180, 180)
        onwards = [] if stops else [Waypoint(2 * x, 2 * z)]
        return {"prompt": "a person walks", "path": [Waypoint(x, z, heading_degrees=heading), *onwards]}

    return shot


_IDLE, _HANDY = ("stands still", "talks", "waits"), ("presses a button", "knocks", "takes something from a table")
SHOTS = {
    "A facing where a walk ends": facing(stops=True),
    "A facing on the way": facing(stops=False),
    "A hand, within reach": target((*_IDLE, *_HANDY), "hand", (0.3, 0.65), (0.3, 1.8), 70, (1.5, 3.5)),
    "A hand, 1 to 3 m away on any side": target(("walks", *_HANDY), "hand", (1, 3), (0.6, 1.6), 180, (4, 5)),
    "A punch": target(("punches",), "hand", (0.55, 0.85), (1.1, 1.6), 30, (1.5, 3)),
    "A kick": target(("kicks",), "foot", (0.5, 0.8), (0.3, 1), 30, (1.5, 3)),
    "A footstep, from standing": target(_IDLE, "foot", (0.3, 0.6), (0, 0), 40, (1.5, 3.5)),
    "A footstep, in a walk": target(("walks",), "foot", (2, 4), (0, 0), 30, (2.5, 3.5)),
    "The gaze, on any side": target((*_IDLE, "walks"), "gaze", (6, 10), (0, 4), 180, (2, 4)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shots", type=int, default=20, help="in each row; default: %(default)s")
    parser.add_argument("--seed", type=int, default=1000, help="the first; lower ones are for tuning")
    connecting.add_options(parser)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "not met")
    print("| Mark | Shots | Met | Median error | Worst | `unassisted` | Slide, mm/s |\n" + "|---" * 7 + "|")
    with connecting.client(options) as client:
        for name, shot in SHOTS.items():
            seeds = range(options.seed, options.seed + options.shots)
            motions = results(partial(client.generate, **shot(np.random.default_rng(s)), seed=s) for s in seeds)
            reports = [motion.report for motion in motions if motion and motion.report]
            marks = [c for each in reports for c in each.constraints if c.name.endswith(("targets[0]", "degrees"))]
            errors = [f"{f([each.error for each in marks]):.1f} {marks[0].unit}" for f in (np.median, np.max)]
            met, unassisted = sum(each.met for each in marks), sum(each.status == "unassisted" for each in reports)
            slide = np.mean([report.errors.slide_mm_s for report in reports])
            print(
                f"| {name} | {len(motions)} | {met} | {' | '.join(errors)} | {unassisted} | {slide:.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
