"""How well timelines join, keys are kept, paths are followed and stopped on, and prompts are heeded beside a clip."""

import argparse
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.quality.checks import Body
from benchmarks.quality.prompts_list import CASES
from physdiff.motion import quaternion as quat
from physdiff.motion.track import Track
from physdiff.training import corpus
from physdiff_client import CannotFollowError, Key, Motion, PhysDiffClient

_NEAR_S = 0.25
_PARTS = "walks,runs,is boxing,dances,waves,jumps,squats,walks backwards,stretches,turns left,kicks,stands still"
_GAITS = ("walks", "walks backwards", "sneaks", "marches", "jogs")
_AT_A_STOP = ("sits down on a chair", "waves", "picks something up")
_TABLES = ("timelines", "keys", "paths", "stops", "reversals", "prompts")
_CLIP_FRAMES = 181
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
    mean, worst = (np.mean(values), max(values)) if values else (np.nan, np.nan)
    cells = f"{mean:.2f} | {worst:.2f} | {within / len(motions):.0%} | {light / len(motions):.0%}"
    print(f"| {name} | {len(motions)} | {cells} |{more}", flush=True)


def header(title: str, limit: str, more: Sequence[str] = ()) -> None:
    columns = title, "Shots", "Mean", "Worst", f"Within {limit}", "Not `supported`", *more
    print(f"\n| {' | '.join(columns)} |\n" + "|---" * len(columns) + "|")


def butted(parts: Sequence[Motion]) -> Motion:
    """Each from where the one before ends."""
    joined = [parts[0]]
    for part in parts[1:]:
        track = Track.of(part)
        joined.append(track.carried(track.at(0), Track.of(joined[-1]).at(-1)).applied_to(part))
    return Motion(np.concatenate([each.root for each in joined]), np.concatenate([each.rotations for each in joined]))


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
        points = np.cumsum(0.01 * np.exp(1j * (np.cumsum(0.01 * bend) + rng.uniform(0, 7)))) + complex(
            *rng.normal(0, 3, 2)
        )
        yield np.column_stack([points.imag, points.real])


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


def stops(client: PhysDiffClient, count: int) -> None:
    """Each shot walks 4 m in 4 s, and stays there for 4 s with another prompt."""
    header("Range of headings during a stop, degrees", "45", ["Furthest from the waypoint, cm"])
    for action in _AT_A_STOP:
        timeline = [("a person walks", 4), (f"a person {action}", 4)]
        motions = results(
            partial(client.generate, timeline, path=[(0, 4, 4), (0, 4, 8)], seed=seed) for seed in range(count)
        )
        tracks = [Track.of(motion).at(slice(round(4 * motion.fps), None)) for motion in motions if motion]
        ranges = [np.degrees(np.ptp(track.headings)) for track in tracks]
        furthest = max((100 * np.abs(track.positions - 4).max() for track in tracks), default=np.nan)
        row(f'"a person {action}"', motions, ranges, 45, f" {furthest:.1f} |")


def reversals(client: PhysDiffClient, count: int) -> None:
    """Each shot goes 3 m and comes back along the same line, at its own pace."""
    header("Fastest turn on a path that doubles back, degrees/s", "300", ["Worst miss, cm"])
    for gait in _GAITS:
        motions = results(
            partial(client.generate, f"a person {gait}", path=[(0, 3), (0, 0)], seed=seed) for seed in range(count)
        )
        rates = [np.degrees(np.abs(np.diff(Track.of(m).headings)).max()) * m.fps for m in motions if m]
        misses = [each.error for m in motions if m and m.report for each in m.report.constraints]
        row(f'"a person {gait}"', motions, rates, 300, f" {max(misses, default=np.nan):.1f} |")


def prompts(client: PhysDiffClient, clips: Sequence[Motion], count: int | None) -> None:
    print("\n| The prompt's check passes | Prompts | Alone | With a clip |\n|---|---|---|---|")
    for name, cases in (
        ("After 3 s of a clip", [case for case in CASES if case.group not in ("sequences", "floor")][::2]),
        ("In the upper body of a clip", [case for case in CASES if case.group in ("wave", "arms")]),
    ):
        cases = cases[:count]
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


def unseen_clips(folder: Path, count: int) -> list[Motion]:
    """Six seconds each, on level ground, of performers that neither model was trained on."""
    clips = [clip.motion for clip in corpus.load(folder, test=True) if clip.is_level]
    long = [clip.cut(0, _CLIP_FRAMES) for clip in clips if clip.frames >= _CLIP_FRAMES]
    return [long[n] for n in np.random.default_rng(0).permutation(len(long))[:count]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="the folder that holds clips.csv; keys and prompts need it")
    parser.add_argument("--table", choices=_TABLES, action="append", help="only this one; may be repeated")
    parser.add_argument("--shots", type=int, default=24, help="in each row; default: %(default)s")
    parser.add_argument("--prompts", type=int, help="at most so many in each row of that table; default: all")
    options = parser.parse_args()
    tables = options.table or _TABLES
    clips = []
    if "keys" in tables or "prompts" in tables:
        if not options.corpus:
            parser.error("the tables of keys and prompts need --corpus")
        clips = unseen_clips(options.corpus, options.shots)
    warnings.filterwarnings("ignore", "not met")
    with PhysDiffClient.local() as client:
        printers = {
            "timelines": partial(timelines, client, options.shots),
            "keys": partial(keys, client, clips),
            "paths": partial(paths, client, options.shots),
            "stops": partial(stops, client, options.shots),
            "reversals": partial(reversals, client, options.shots),
            "prompts": partial(prompts, client, clips, options.prompts),
        }
        for table in tables:
            printers[table]()


if __name__ == "__main__":
    main()
