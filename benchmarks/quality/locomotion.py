"""How well loops close over the cyclic labels, and how well a set for a blend tree keeps its speeds and directions."""

import argparse
import warnings
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks import connecting
from benchmarks.quality.directing import results
from physdiff.motion import loops
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff_client import Motion, PhysDiffClient

# The labels of movements and stances that a game would repeat. The choice is model-labelled.
CYCLIC = (
    "advance in guard,aim pistol,aim rifle,angry walk,balance walk,box,brush teeth,carry,catwalk,chicken dance,"
    "chop wood,clap,crawl,crouch walk,dance,dig,dizzy,dribble,drum,drunk walk,elderly walk,fighting stance,flap,"
    "fold arms,guard,hammer,hands on hips,happy walk,hold torch,hop,hunched walk,jog in place,jumping jacks,limp,"
    "listen,look around,march,mine,moonwalk,penguin,push,push-up,retreat in guard,robot,run,sad walk,salsa,saw,"
    "scared walk,shiver,silly walk,sit-up,skip,sneak,squat,stand,stiff walk,swagger,sway,sweep,swing arms,sword stance,"
    "talk,tiptoe,wait,walk,walk in place,wave,wipe,zombie idle,zombie walk"
)
_SECONDS = (2, 3, 4)
_SEAM_FRAMES = 2  # to each side
_STILL_MM_S = 50  # a foot that slides less counts as planted
# Each gait's speeds ahead, and those in the other seven directions.
_GAITS = {"walks": ((0.6, 1.0, 1.4, 1.8), 0.9), "runs": ((2.5, 3.5, 4.5), 2.2)}
_DIRECTIONS = (45, 90, 135, 180, -135, -90, -45)


class Closing(NamedTuple):
    gap_mm: float  # between the ends, at the worst joint
    seam_jerk: float  # the greatest at the seam, over the greatest elsewhere
    closure_mm: float
    slide_mm_s: float


def closing(cycle: Motion) -> Closing:
    assert cycle.report
    first_again = loops.Stride.of(cycle).carry_points(cycle.joints[0])
    period = cycle.frames - 1
    jerk = quat.norm(np.diff(loops.repeated(cycle, 3).joints, 3, axis=0)).mean(axis=(1, 2))
    lap = jerk[period - 1 - _SEAM_FRAMES :][:period]  # its first values span the seam
    return Closing(
        gap_mm=1000 * quat.norm(first_again - cycle.joints[-1]).max(),
        seam_jerk=lap[: 2 * _SEAM_FRAMES].max() / lap[2 * _SEAM_FRAMES :].max(),
        closure_mm=cycle.report.loop_closure_mm,
        slide_mm_s=cycle.report.errors.slide_mm_s,
    )


def print_loops(client: PhysDiffClient, labels: Sequence[str], seed: int) -> None:
    """A loop's feet are planted if they slide little, or at most a quarter more than the same with no loop."""
    calls = [partial(client.generate, action=a, seconds=_SECONDS[n % 3], seed=seed + n) for n, a in enumerate(labels)]
    cycles, plain = results(partial(call, loop=True) for call in calls), results(calls)
    passed: dict[str, list[bool]] = {}
    for label, cycle, unlooped in zip(labels, cycles, plain, strict=True):
        own = closing(cycle) if cycle else Closing(*[np.inf] * 4)
        usual_mm_s = unlooped.report.errors.slide_mm_s if unlooped and unlooped.report else 0
        checks = {
            "The ends agree to 1 mm": own.gap_mm <= 1,
            "Jerk at the seam is no higher than elsewhere": own.seam_jerk <= 1,
            "Closing moves no joint by more than 1 cm": own.closure_mm <= 10,
            "The feet stay planted": own.slide_mm_s <= max(_STILL_MM_S, 1.25 * usual_mm_s),
        }
        checks["All four"] = all(checks.values())
        checks["`unassisted`"] = bool(cycle and cycle.report and cycle.report.status == "unassisted")
        for name, passes in checks.items():
            passed.setdefault(name, []).append(passes)
        if not checks["All four"]:
            figures = ", ".join(f"{name} {value:.2f}" for name, value in own._asdict().items())
            print(f"{label}: {figures} (with no loop, {usual_mm_s:.0f})")
    print(f"\n| Loops of {len(labels)} labels | |\n|---|---|")
    for name, each in passed.items():
        print(f"| {name} | {np.mean(each):.0%} |", flush=True)


def travel_of(motion: Motion) -> tuple[float, float]:
    """The speed, and the degrees from where the hips face on average to the way that the body goes."""
    x, _, z = (motion.joints[:, sk.HIPS[0]] - motion.joints[:, sk.HIPS[1]]).mean(axis=0)
    return motion.speed, np.degrees(np.angle(complex(motion.velocity[2], motion.velocity[0]) / complex(x, -z)))


def print_travel(client: PhysDiffClient, seed: int) -> None:
    columns = "Clips | Worst speed, % | Worst direction, degrees | Within both 5s | `unassisted` | Slide, mm/s"
    print(f"\n| Travel | {columns} |\n" + "|---" * 7 + "|")
    for loop, seconds in (True, 2), (False, 4):
        for gait, (speeds, sideways) in _GAITS.items():
            asked = [(speed, 0) for speed in speeds] + [(sideways, direction) for direction in _DIRECTIONS]
            generate = partial(client.generate, f"a person {gait}", loop=loop, seconds=seconds)
            motions = results(partial(generate, speed=s, direction=d, seed=seed + n) for n, (s, d) in enumerate(asked))
            made = np.array([travel_of(motion) if motion else (np.nan, np.nan) for motion in motions])
            percent = 100 * np.abs(made[:, 0] / np.array(asked)[:, 0] - 1)
            degrees = np.abs((made[:, 1] - np.array(asked)[:, 1] + 180) % 360 - 180)
            reports = [motion.report for motion in motions if motion and motion.report]
            unassisted = sum(report.status == "unassisted" for report in reports)
            slide = np.mean([report.errors.slide_mm_s for report in reports])
            within = ((percent <= 5) & (degrees <= 5)).sum()
            cells = f"{len(asked)} | {percent.max():.1f} | {degrees.max():.1f} | {within} | {unassisted} | {slide:.0f}"
            print(f'| "a person {gait}"{", looped" if loop else ""} | {cells} |', flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="*", help="default: all the cyclic ones")
    parser.add_argument("--table", choices=("loops", "travel"), help="only this one")
    parser.add_argument("--seed", type=int, default=1000, help="the first; lower ones are for tuning")
    connecting.add_options(parser)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "not met")
    with connecting.client(options) as client:
        if options.table != "travel":
            print_loops(client, options.labels or CYCLIC.split(","), options.seed)
        if options.table != "loops":
            print_travel(client, options.seed)


if __name__ == "__main__":
    main()
