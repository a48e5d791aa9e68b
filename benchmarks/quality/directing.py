"""How well timelines join, keys are kept, paths are followed, and prompts are heeded beside a clip."""

import argparse
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.quality.checks import Body
from benchmarks.quality.prompts_list import CASES
from physdiff.corpus import cmu
from physdiff.motion import quaternion as quat
from physdiff.motion.floor import implied_floor
from physdiff.motion.track import Track
from physdiff_client import CannotFollowError, Key, Motion, PhysDiffClient

_NEAR_S = 0.25
_PARTS = "walks,runs,is boxing,dances,waves,jumps,squats,walks backwards,stretches,turns left,kicks,stands still"
_GAITS = ("walks", "walks backwards", "sneaks", "marches", "jogs")
Call = Callable[[], Motion]


def results(calls: Iterable[Call]) -> list[Motion | None]:
    def attempt(call: Call) -> Motion | None:
        try:
            return call()
        except CannotFollowError:
            return None

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(attempt, calls))


def join_ratio(motion: Motion, joins: Sequence[float] | np.ndarray) -> float:
    """The joints' mean jerk near the joins, over that in the rest of the motion."""
    jerk = quat.norm(np.diff(motion.joints, 3, axis=0)).mean(axis=(1, 2))
    near = np.abs((np.arange(len(jerk))[:, None] + 1.5) / motion.fps - joins).min(axis=1) <= _NEAR_S
    return float(jerk[near].mean() / jerk[~near].mean())


def row(name: str, motions: Sequence[Motion | None], values: Sequence[float], limit: float, more: str = "") -> None:
    """A call that failed counts against both shares."""
    reports = [motion.report for motion in motions if motion and motion.report]
    within, light = sum(value <= limit for value in values), sum(each.status != "supported" for each in reports)
    cells = f"{np.mean(values):.2f} | {max(values):.2f} | {within / len(motions):.0%} | {light / len(motions):.0%}"
    print(f"| {name} | {len(motions)} | {cells} |{more}", flush=True)


def header(title: str, limit: str, more: Sequence[str] = ()) -> None:
    columns = title, "Shots", "Mean", "Worst", f"Within {limit}", "Not `supported`", *more
    print(f"\n| {' | '.join(columns)} |\n" + "|---" * len(columns) + "|")


def butted(parts: Sequence[Motion]) -> Motion:
    """Each from where the one before ends."""
    placed = [parts[0]]
    for part in parts[1:]:
        track = Track.of(part)
        placed.append(track.carried(track.at(0), Track.of(placed[-1]).at(-1)).applied_to(part))
    return Motion(np.concatenate([each.root for each in placed]), np.concatenate([each.rotations for each in placed]))


def timelines(client: PhysDiffClient, count: int) -> None:
    rng = np.random.default_rng(0)
    plans = [
        [(f"a person {part}", int(rng.integers(3, 6))) for part in rng.choice(_PARTS.split(","), 5, replace=False)]
        for _ in range(count)
    ]
    joins = [np.cumsum([seconds for _, seconds in plan[:-1]]) for plan in plans]

    def apart(plan: list[tuple[str, int]], seed: int) -> Motion:
        return client.project(butted([client.generate(p, seconds=s, seed=seed, schedule="none") for p, s in plan]))

    whole = results(partial(client.generate, plan, seed=seed) for seed, plan in enumerate(plans))
    header("Jerk at the joins, over that elsewhere", "1.5")
    for name, motions, shift in (
        ("A timeline", whole, 0),
        ("The same motions, 1.5 s before each join", whole, -1.5),
        (
            "Baseline: separate clips end to end, projected",
            results(map(partial, [apart] * count, plans, range(count))),
            0,
        ),
    ):
        row(name, motions, [join_ratio(m, at + shift) for m, at in zip(motions, joins, strict=True) if m], 1.5)


def keys(client: PhysDiffClient, clips: Sequence[Motion]) -> None:
    def poses(clip: Motion, _: Motion, seed: int) -> Motion:
        return client.generate(unconditional=True, keys=[Key(clip, s, pose=s) for s in (0, 2, 4, 6)], seed=seed)

    ways: dict[str, tuple[Callable[..., Motion], list[float]]] = {
        "Continuing 3 s": (lambda a, _, seed: client.extend(a.cut(0, 90), seconds=3, seed=seed), [3]),
        "Regenerating 2 s of 6": (lambda a, _, seed: client.regenerate(a, during=(2, 4), seed=seed), [2, 4]),
        "A 2 s gap to another clip, which may move": (
            lambda a, b, seed: client.between(a.cut(0, 90), b.cut(90, 180), seconds=2, move=True, seed=seed),
            [3, 5],
        ),
        "A gap to another clip, where it was captured": (
            lambda a, b, seed: client.between(a.cut(0, 90), b.cut(90, 180), "a person walks", seconds=5, seed=seed),
            [3, 8],
        ),
        "A pose every 2 s": (poses, [2, 4]),
        "Waving with the upper body, in 2 s of 6": (
            lambda a, _, seed: client.regenerate(a, "a person waves", during=(2, 4), upper_body=True, seed=seed),
            [2, 4],
        ),
    }
    header("Distance from the keys, cm", "5", ["Jerk at the joins"])
    for name, (way, joins) in ways.items():
        motions = results(partial(way, clip, clips[n - 1], n) for n, clip in enumerate(clips))
        errors = [max(each.error for each in m.report.constraints) for m in motions if m and m.report]
        row(name, motions, errors, 5, f" {np.mean([join_ratio(m, joins) for m in motions if m]):.2f} |")


def curves(count: int) -> Iterator[np.ndarray]:
    """Each is 10 m long, with a point every centimetre. Its bends have a radius of about 2.5 m or more."""
    rng, along = np.random.default_rng(0), np.linspace(0, 10, 1001)
    for _ in range(count):
        bend = rng.uniform(-0.15, 0.15) + rng.uniform(0.1, 0.25) * np.sin(
            rng.uniform(0.3, 1) * along + rng.uniform(0, 7)
        )
        places = np.cumsum(0.01 * np.exp(1j * (np.cumsum(0.01 * bend) + rng.uniform(0, 7)))) + complex(
            *rng.normal(0, 3, 2)
        )
        yield np.column_stack([places.imag, places.real])


def paths(client: PhysDiffClient, count: int) -> None:
    """Against the true curve, of which the service is told a point every metre."""
    lines = list(curves(count))
    header("Mean distance from a 10 m curve, cm", "15", ["Skate, mm"])
    for gait in _GAITS:
        motions = results(
            partial(client.generate, f"a person {gait}", start=tuple(line[0]), path=line[100::100], seed=seed)
            for seed, line in enumerate(lines)
        )
        gaps = [quat.norm(m.root[:, None, ::2] - line) for m, line in zip(motions, lines, strict=True) if m]
        errors = [100 * max(each.min(axis=0).mean(), each.min(axis=1).mean()) for each in gaps]
        skate = np.mean([m.report.errors.skate_mm for m in motions if m and m.report])
        row(f'"a person {gait}"', motions, errors, 15, f" {skate:.2f} |")


def prompts(client: PhysDiffClient, clips: Sequence[Motion]) -> None:
    print("\n| The prompt's check passes | Prompts | Alone | With a clip |\n|---|---|---|---|")
    for name, cases in (
        ("After 3 s of a clip", [case for case in CASES if case.group not in ("sequences", "floor")][::2]),
        ("In the upper body of a clip", [case for case in CASES if case.group in ("wave", "arms")]),
    ):
        alone, beside = [], []
        for n, case in enumerate(cases):
            clip, seconds = clips[n % len(clips)], case.seconds
            alone.append(partial(client.generate, case.prompt, seconds=seconds, seed=n))
            beside.append(
                partial(client.extend, clip.cut(0, 90), case.prompt, seconds=seconds, seed=n)
                if name.startswith("After")
                else partial(client.regenerate, clip.cut(0, round(30 * seconds)), case.prompt, upper_body=True, seed=n)
            )
        shares = (
            np.mean([bool(m and c.check(Body(m.joints[-round(30 * c.seconds) :], 30))) for c, m in pairs])
            for pairs in (zip(cases, results(calls), strict=True) for calls in (alone, beside))
        )
        print(f"| {name} | {len(cases)} | " + " | ".join(f"{share:.0%}" for share in shares) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds cmu/")
    parser.add_argument("--shots", type=int, default=24, help="in each row")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "not met")
    long = [
        clip.motion.cut(0, 181) for clip in cmu.load(options.data / "cmu") if clip.is_test and clip.motion.frames > 180
    ]
    chosen = (long[n] for n in np.random.default_rng(0).permutation(len(long))[: options.shots])
    clips = [clip.moved(-np.median(implied_floor(clip).height) * quat.Y) for clip in chosen]
    with PhysDiffClient.local() as client:
        timelines(client, options.shots)
        keys(client, clips)
        paths(client, options.shots)
        prompts(client, clips)


if __name__ == "__main__":
    main()
