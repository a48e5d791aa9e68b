"""How well a loop closes, when it is taken from a clip of a cyclic move and simulated."""

import argparse
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.quality.tracking import level_pieces
from physdiff.errors import InvalidInputError
from physdiff.motion import loops, metrics
from physdiff.motion.clip import Motion
from physdiff.serving import cpus
from physdiff.training import corpus
from physdiff_physics.policy import SHIPPED, Policy
from physdiff_physics.projection import make_jobs, project

_CYCLIC = re.compile(r"walk|run|jog|idle|march|strafe|skip|hop|danc|jacks", re.IGNORECASE)
_CLOSURE_MM = 10


def cycles_of(folder: Path, test: bool) -> Iterator[Motion]:
    entries = [each for each in corpus.entries(folder) if each.is_test == test and _CYCLIC.search(each.description)]
    for piece in level_pieces(entries):
        try:
            yield loops.find(piece)
        except InvalidInputError:  # no pose comes round again
            continue


def figures(cycle: Motion, result: Motion) -> dict[str, float]:
    assert result.report
    end_mm = 1000 * np.abs(loops.Stride.of(result).carry_points(result.joints[0]) - result.joints[-1]).max()
    jerks = np.linalg.norm(np.diff(loops.repeated(result, 2).joints, 3, axis=0), axis=-1).mean(axis=1)
    seam = slice(result.frames - 3, result.frames - 1)
    return {
        "Between the ends, mm": end_mm,
        "Moved by closing, mm": result.report.loop_closure_mm,
        "Jerk at the seam, over the most elsewhere": jerks[seam].max() / np.delete(jerks[: seam.stop], seam).max(),
        "Sliding in, mm/s": metrics.physical_errors(cycle).slide_mm_s,
        "Sliding out, mm/s": result.report.errors.slide_mm_s,
        "Joint error, mm": result.report.joint_error_mm,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus: motion files, listed in clips.csv")
    parser.add_argument("--policy", type=Path, default=SHIPPED)
    parser.add_argument("--clips", type=int, default=100)
    parser.add_argument("--training", action="store_true", help="take the training performers, for tuning")
    parser.add_argument("--threads", type=int, default=cpus.available())
    options = parser.parse_args()
    cycles = list(islice(cycles_of(options.corpus, not options.training), options.clips))
    results = project(Policy(options.policy), make_jobs(cycles, False, options.threads), options.threads)

    followed = [(cycle, result) for cycle, result in zip(cycles, results, strict=True) if isinstance(result, Motion)]
    reports = [result.report for _, result in followed if result.report]
    closed = sum(report.loop_closure_mm <= _CLOSURE_MM for report in reports)
    unassisted = sum(report.status == "unassisted" for report in reports)
    print(f"Of {len(cycles)} cycles, {len(followed)} are followed, {unassisted} unassisted,", end=" ")
    print(f"and {closed} closed within {_CLOSURE_MM} mm.\n\n| | Median | 95th percentile | Worst |\n|---|---|---|---|")
    rows = [figures(*each) for each in followed]
    for name in rows[0]:
        percentiles = np.percentile([row[name] for row in rows], (50, 95, 100))
        print(f"| {name} | " + " | ".join(f"{each:.2f}" for each in percentiles) + " |")


if __name__ == "__main__":
    main()
