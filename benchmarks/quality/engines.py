"""MuJoCo and PhysX on the same clips of unseen mocap, with the same policy. It needs the physx extra.

NVIDIA's licence limits who may be shown the results: see docs/physx.md.
"""

import argparse
import time
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.quality.tracking import level_pieces
from physdiff.motion import metrics
from physdiff.motion.clip import Motion
from physdiff.serving import cpus
from physdiff.training import corpus
from physdiff_physics import backends
from physdiff_physics.backends import Backend
from physdiff_physics.job import Job
from physdiff_physics.policy import SHIPPED, Policy
from physdiff_physics.projection import project


def figures(result: Motion, in_mujoco: object) -> dict[str, float]:
    report = result.report
    assert report
    apart_m = np.linalg.norm(result.joints - in_mujoco.joints, axis=-1) if isinstance(in_mujoco, Motion) else np.nan
    return {
        "Joint error, mm": report.joint_error_mm,
        "From MuJoCo's result, mm": 1000 * float(np.mean(apart_m)),
        "Phys-Err, mm": report.errors.phys_err_mm,
        "Sliding, mm/s": report.errors.slide_mm_s,
        "Jerk, m/s³": metrics.jerk(result),
    }


def column(results: list, in_mujoco: list) -> dict[str, str]:
    statuses = [each.report.status if isinstance(each, Motion) and each.report else "failed" for each in results]
    rows = [figures(ours, theirs) for ours, theirs in zip(results, in_mujoco, strict=True) if isinstance(ours, Motion)]
    return {
        "Clips": str(len(results)),
        **{f"`{name}`": str(statuses.count(name)) for name in ("unassisted", "assisted", "supported")},
        "Not followed": str(statuses.count("failed")),
        **{name: f"{np.nanmean([row[name] for row in rows]):.2f}" for name in rows[0]},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus: motion files, listed in clips.csv")
    parser.add_argument("--policy", type=Path, default=SHIPPED)
    parser.add_argument("--clips", type=int, default=100, help="default: %(default)s")
    parser.add_argument("--gpu", action="store_true", help="add PhysX on the GPU")
    parser.add_argument("--threads", type=int, default=cpus.available())
    options = parser.parse_args()
    unseen = [entry for entry in corpus.entries(options.corpus) if entry.is_test]
    policy, jobs = Policy(options.policy), list(map(Job, islice(level_pieces(unseen), options.clips)))
    engines: dict[str, Backend] = {"MuJoCo": backends.DEFAULT, "PhysX": backends.physx()}
    if options.gpu:
        engines["PhysX on the GPU"] = backends.physx(on_gpu=True)

    results, columns = {}, []
    for name, backend in engines.items():
        project(policy, jobs[:1], 1, backend)  # loads the compiled code
        began = time.perf_counter()
        results[name] = project(policy, jobs, options.threads, backend)
        seconds = time.perf_counter() - began
        columns.append(column(results[name], results["MuJoCo"]) | {"Time, s": f"{seconds:.1f}"})
    print("| | " + " | ".join(engines) + " |\n" + "|---" * (len(columns) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(each[name] for each in columns) + " |")


if __name__ == "__main__":
    main()
