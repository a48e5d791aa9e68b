"""How well the projection follows mocap of unseen performers, acrobatics and other models' output, and at what cost."""

import argparse
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from physdiff.motion import metrics
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.floor import implied_floor
from physdiff.serving import cpus
from physdiff.training import corpus
from physdiff_physics.assistance import FOLLOWED_M
from physdiff_physics.job import Job
from physdiff_physics.policy import SHIPPED, Policy
from physdiff_physics.projection import project

_LONGEST_S = 10
_ACROBATIC = re.compile(r"flip|cart ?wheel|dive|breakd|handstand|acrobat", re.IGNORECASE)
_STATUSES = ("unassisted", "assisted", "supported")
_COST = "CPU time over the clip's length"
_GENERATED = {"mdm": "m*", "dances": "dance*", "wild": "wild_dances.npz"}
_SETS = {
    "mocap": "Unseen mocap",
    "resized": "The same, 1.4 to 2.0 m",
    "acrobatics": "Acrobatics, any performer",
    "mdm": "MDM and MoMask",
    "dances": "Dances",
    "wild": "Wild dances",
}


def pieces(motion: Motion) -> list[Motion]:
    """Equal parts of at most 10 s, so that a status stands for a similar stretch in every clip."""
    parts = np.array_split(np.arange(motion.frames), int(np.ceil(motion.seconds / _LONGEST_S)))
    return [motion.cut(part[0], part[-1] + 1) for part in parts]


def level_pieces(entries: list[corpus.Entry]) -> Iterator[Motion]:
    """The pieces of these files that have no stairs in them, with the files in a fixed random order."""
    for index in np.random.default_rng(0).permutation(len(entries)):
        for clip in corpus.clips_of(entries[index]):
            if clip.is_level:
                yield from pieces(clip.motion)


def motions_of(name: str, options: argparse.Namespace) -> Iterator[Motion]:
    entries, rng = corpus.entries(options.corpus), np.random.default_rng(0)
    if name == "mocap":
        yield from level_pieces([entry for entry in entries if entry.is_test != options.training])
    elif name == "resized":
        for motion in motions_of("mocap", options):
            scale = rng.uniform(1.4, 2.0) / 1.7
            yield replace(motion, root=motion.root * scale, offsets=sk.OFFSETS * scale)
    elif name == "acrobatics":
        yield from level_pieces([entry for entry in entries if _ACROBATIC.search(entry.description)])
    else:
        for path in sorted(options.generated.glob(_GENERATED[name])):
            yield from Motion.load_all(path)


@cache
def _ready(weights: Path) -> Policy:
    """The policy, with its compiled code loaded, so that no clip's cost includes that."""
    policy = Policy(weights)
    project(policy, [Job(Motion(np.zeros((3, 3)), np.tile(quat.IDENTITY, (3, sk.JOINTS, 1))))])
    return policy


def measure(options: argparse.Namespace, motion: Motion) -> tuple[str, dict[str, float]]:
    """The status of a motion's projection, as `project` makes it by default, and its figures."""
    policy, began = _ready(options.policy), time.thread_time()
    (result,) = project(policy, [Job(motion, finds_scene=True, searches=not options.skip_search)])
    cost = {_COST: (time.thread_time() - began) / motion.seconds}
    if not isinstance(result, Motion):
        return "failed", cost
    report = result.report
    assert report
    motion = replace(motion, scene=result.scene)
    floor, before = implied_floor(motion), metrics.physical_errors(motion)
    grounded = metrics.physical_errors(motion.moved(np.outer(floor.height, (0, -1, 0))))
    figures = {
        "Joint error, mm": report.joint_error_mm,
        "Worst departure, mm": report.departure.distance_mm if report.departure else 0.0,
        "Mean residual, % of body weight": 100 * report.residual.mean_force_bw,
        "Mean residual, N·m": report.residual.mean_torque_nm,
        "Phys-Err in, mm": before.phys_err_mm,
        "Phys-Err out, mm": report.errors.phys_err_mm,
        "Skate in, once on the floor, mm": grounded.skate_mm,
        "Skate out, mm": report.errors.skate_mm,
        "Sliding in, once on the floor, mm/s": grounded.slide_mm_s,
        "Sliding out, mm/s": report.errors.slide_mm_s,
        "Jerk in, m/s³": metrics.jerk(motion),
        "Jerk out, m/s³": metrics.jerk(result),
        "Limb overlap in, mm": metrics.limb_overlap_mm(motion),
        "Limb overlap out, mm": metrics.limb_overlap_mm(result),
    }
    if not floor.flight.any():
        figures["Phys-Err out, clips without flight, mm"] = report.errors.phys_err_mm
    if not options.once:
        (second,) = project(policy, [Job(result, searches=not options.skip_search)])
        moved_m = np.linalg.norm(second.joints - result.joints, axis=-1) if isinstance(second, Motion) else FOLLOWED_M
        figures["Moved by projecting again, mm"] = 1000 * float(np.mean(moved_m))
    return report.status, figures | cost


def column(measured: list[tuple[str, dict[str, float]]]) -> dict[str, str]:
    statuses, rows = zip(*measured, strict=True)
    costs = [row[_COST] for row in rows]
    names = [name for name in max(rows, key=len) if name != _COST]
    return {
        "Clips": str(len(rows)),
        **{f"`{name}`": f"{statuses.count(name) / len(rows):.1%}" for name in _STATUSES},
        "Not followed": str(statuses.count("failed")),
        **{name: f"{np.nanmean([row.get(name, np.nan) for row in rows]):.2f}" for name in names},
        "Median joint error, mm": f"{np.nanmedian([row.get('Joint error, mm', np.nan) for row in rows]):.2f}",
        f"{_COST}: median, mean, worst": f"{np.median(costs):.4f}, {np.mean(costs):.3f}, {max(costs):.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus: motion files, listed in clips.csv")
    parser.add_argument("generated", type=Path, help="other models' motions: mdm*, momask*, dance*, wild_dances.npz")
    parser.add_argument("--policy", type=Path, default=SHIPPED)
    parser.add_argument("--sets", nargs="+", choices=_SETS, default=list(_SETS))
    parser.add_argument("--clips", type=int, help="the most of each set; default: all")
    parser.add_argument("--once", action="store_true", help="do not project the results again")
    parser.add_argument("--skip-search", action="store_true", help="give help at once, for comparison")
    parser.add_argument("--training", action="store_true", help="take the training performers' mocap, for tuning")
    parser.add_argument("--processes", type=int, default=cpus.available())
    options = parser.parse_args()
    _ready(options.policy)  # compiles once for all the processes

    columns = []
    with ProcessPoolExecutor(options.processes, get_context("spawn")) as pool:
        for name in options.sets:
            motions = list(islice(motions_of(name, options), options.clips))
            columns.append(column(list(pool.map(partial(measure, options), motions))))
            print(f"{_SETS[name]}: {columns[-1]}", file=sys.stderr, flush=True)
    print("| | " + " | ".join(_SETS[name] for name in options.sets) + " |\n" + "|---" * (len(columns) + 1) + "|")
    for name in max(columns, key=len):
        print(f"| {name} | " + " | ".join(each.get(name, "") for each in columns) + " |")


if __name__ == "__main__":
    main()
