"""How often a motion does what an unseen wording asks, how much seeds differ, and how near they are to the corpus."""

import argparse
import csv
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks import connecting
from benchmarks.quality import people
from benchmarks.quality.checks import Body
from benchmarks.quality.prompts_list import CASES, Case
from physdiff.errors import PhysDiffError
from physdiff.motion import skeleton as sk
from physdiff.training import corpus
from physdiff_client import Motion

_EXCERPT = np.arange(0, 30, 6)  # five poses in a second, at 30 fps


def excerpts(motion: Motion, stride: int = 1) -> np.ndarray:
    """A row for each second of poses, wherever the body stands and faces."""
    starts = np.arange(0, motion.frames - _EXCERPT[-1], stride)
    poses = Body(motion.joints, motion.fps).pose[starts[:, None] + _EXCERPT]
    return poses.reshape(len(starts), len(_EXCERPT) * sk.JOINTS * 3).astype(np.float32)


def nearest_mm(motions: Sequence[Motion], others: Iterable[Motion]) -> np.ndarray:
    """For each motion, the median over its seconds of the RMS joint distance to the nearest second of any other."""
    queries = [excerpts(motion, stride=30) for motion in motions]
    rows = np.concatenate(queries)
    least = np.full(len(rows), np.inf)
    for keys in map(excerpts, others):
        least = np.minimum(least, (np.square(keys).sum(axis=1) - 2 * rows @ keys.T).min(axis=1, initial=np.inf))
    distances = 1000 * np.sqrt((least + np.square(rows).sum(axis=1)).clip(0) / (rows.shape[1] / 3))
    return np.array([np.median(part) for part in np.split(distances, np.cumsum([len(q) for q in queries[:-1]]))])


def generate(cases: Sequence[Case], options: argparse.Namespace) -> list[list[Motion | None]]:
    """A motion for each case and seed; None where the call failed."""

    def attempt(case: Case, seed: int) -> Motion | None:
        try:
            return client.generate(
                case.prompt, seconds=case.seconds, seed=seed, schedule=options.schedule, preset=options.preset
            )
        except PhysDiffError as error:
            print(f"Failed: {case.prompt!r}, seed {seed}: {error}")
            return None

    with connecting.client(options) as client, ThreadPoolExecutor(8) as pool:
        jobs = [
            [pool.submit(attempt, case, 1000 * seed + index) for seed in range(options.seeds)]
            for index, case in enumerate(cases)
        ]
        return [[job.result() for job in row] for row in jobs]


def report_checks(cases: Sequence[Case], motions: list[list[Motion | None]]) -> None:
    bodies = [[motion and Body(motion.joints, motion.fps) for motion in row] for row in motions]
    # Each check on every prompt's motions: its own, and those of other groups, which show what luck would give.
    table = np.array([[[bool(body and case.check(body)) for body in row] for row in bodies] for case in cases])
    passed, groups = table.diagonal().T, np.array([case.group for case in cases])
    luck = table.mean(axis=(1, 2), where=(groups[:, None] != groups)[..., None])
    for case, row in zip(cases, passed, strict=True):
        if not row.all():
            print(f"Passed {row.sum()} of {len(row)}: {case.prompt!r}")
    print("\n| Group | Prompts | Passed | Other groups' motions pass |\n|---|---|---|---|")
    for name, chosen in ({group: groups == group for group in groups} | {"All": groups != ""}).items():
        print(f"| {name} | {chosen.sum()} | {passed[chosen].mean():.1%} | {luck[chosen].mean():.0%} |")
    print("\nBy seed:", ", ".join(f"{share:.1%}" for share in passed.mean(axis=0)))
    print(f"Calls that failed: {sum(row.count(None) for row in motions)} of {passed.size}")


def report_distances(motions: list[list[Motion]], clips: Sequence[corpus.Clip]) -> None:
    made, real = [motion for row in motions for motion in row], [clip.motion for clip in clips if clip.is_test]
    trained = (each for clip in clips if not clip.is_test for each in (clip.motion, clip.motion.mirrored()))
    to_corpus = nearest_mm(made + [motion for motion in real if motion.seconds >= 1], trained)
    rows: dict[str, np.ndarray | list[float]] = {
        "Generated, to the training clips": to_corpus[: len(made)],
        "Unseen performers' clips, to the training clips": to_corpus[len(made) :],
        "Generated, to another seed of its prompt": [
            nearest_mm([one], [other])[0] for row in motions for one, other in permutations(row, 2)
        ],
    }
    print("\n| Nearest second, mm | Least | 5th percentile | Median |\n|---|---|---|---|")
    for name, distances in rows.items():
        if len(distances):
            print(f"| {name} |" + "".join(f" {value:.0f} |" for value in np.percentile(distances, (0, 5, 50))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the corpus, with its prompts.csv")
    parser.add_argument("--list", choices=("people", "model", "tuning"), default="people", help="who wrote the prompts")
    parser.add_argument("--seeds", type=int, default=3, help="motions per prompt")
    parser.add_argument("--schedule", help="in place of the default")
    parser.add_argument("--preset")
    parser.add_argument("--distances", action="store_true", help="also look for copies of the corpus")
    connecting.add_options(parser)
    options = parser.parse_args()
    with (options.data / "captions.csv").open(encoding="utf-8", newline="") as file:
        trained_on = [row["caption"] for row in csv.DictReader(file)]
    cases = CASES if options.list == "model" else people.cases(options.data, trained_on, options.list == "people")
    motions = generate(cases, options)
    report_checks(cases, motions)
    if options.distances:
        report_distances([[motion for motion in row if motion] for row in motions], corpus.load(options.data))


if __name__ == "__main__":
    main()
