"""How well the projection follows mocap of unseen performers, and other models' output."""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from physdiff.motion import metrics
from physdiff.motion import skeleton as sk
from physdiff.motion.floor import implied_floor
from physdiff.training import corpus
from physdiff_client import CannotFollowError, Motion, PhysDiffClient

_LONGEST_S = 10


def pieces(motion: Motion) -> list[Motion]:
    """Equal parts of at most 10 s, so that a status stands for a similar stretch in every clip."""
    parts = np.array_split(np.arange(motion.frames), int(np.ceil(motion.seconds / _LONGEST_S)))
    return [motion.cut(part[0], part[-1] + 1) for part in parts]


def resized(motion: Motion, height: float) -> Motion:
    return replace(motion, root=motion.root * height / 1.7, offsets=sk.OFFSETS * height / 1.7)


def moved_again_mm(client: PhysDiffClient, result: Motion) -> float:
    try:
        return 1000 * np.linalg.norm(client.project(result).joints - result.joints, axis=-1).mean()
    except CannotFollowError:
        return 500.0  # the distance at which a motion stops counting as followed


def measure(client: PhysDiffClient, motions: list[Motion]) -> dict[str, str]:
    statuses: Counter[str] = Counter()
    rows = []
    for motion in motions:
        try:
            result = client.project(motion)
        except CannotFollowError:
            statuses["failed"] += 1
            continue
        report = result.report
        assert report
        statuses[report.status] += 1
        floor, before = implied_floor(motion), metrics.physical_errors(motion)
        grounded = metrics.physical_errors(motion.moved(np.outer(floor.height, (0, -1, 0))))
        rows.append(
            {
                "Joint error, mm": report.joint_error_mm,
                "Mean residual, % of body weight": 100 * report.residual.mean_force_bw,
                "Mean residual, N·m": report.residual.mean_torque_nm,
                "Phys-Err in, mm": before.phys_err_mm,
                "Phys-Err out, mm": report.errors.phys_err_mm,
                "Phys-Err out, clips without flight, mm": np.nan if floor.flight.any() else report.errors.phys_err_mm,
                "Skate in, once on the floor, mm": grounded.skate_mm,
                "Skate out, mm": report.errors.skate_mm,
                "Jerk in, m/s³": metrics.jerk(motion),
                "Jerk out, m/s³": metrics.jerk(result),
                "Limb overlap in, mm": metrics.limb_overlap_mm(motion),
                "Limb overlap out, mm": metrics.limb_overlap_mm(result),
                "Moved by projecting again, mm": moved_again_mm(client, result),
            }
        )
    shares = {f"`{name}`": f"{statuses[name] / len(motions):.1%}" for name in ("unassisted", "assisted", "supported")}
    means = {name: f"{np.nanmean([row[name] for row in rows]):.2f}" for name in rows[0]}
    return {"Clips": str(len(motions)), **shares, "Not followed": str(statuses["failed"]), **means}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus: motion files, listed in clips.csv")
    parser.add_argument("generated", type=Path, help="other models' motions: files named mdm*, momask* and dance*")
    parser.add_argument("--policy", type=Path)
    options = parser.parse_args()
    clips = [clip for clip in corpus.load(options.corpus, test=True) if clip.is_level]
    kept = len({clip.entry.path for clip in clips})
    files = sum(entry.is_test for entry in corpus.entries(options.corpus))
    print(f"{kept} of the test performers' {files} files have a stretch on a bare floor.\n")
    mocap = [piece for clip in clips for piece in pieces(clip.motion)]
    heights = np.random.default_rng(0).uniform(1.4, 2.0, len(mocap))

    def generated(pattern: str) -> list[Motion]:
        return [motion for path in sorted(options.generated.glob(pattern)) for motion in Motion.load_all(path)]

    sets = {
        "Mocap": mocap,
        "Mocap, 1.4 to 2.0 m": list(map(resized, mocap, heights)),
        "MDM and MoMask": generated("m*"),
        "Dances": generated("dance*"),
    }
    with PhysDiffClient.local(diffusion=False, policy=options.policy) as client:
        columns = [measure(client, motions) for motions in sets.values()]
    print("| | " + " | ".join(sets) + " |\n" + "|---" * (len(sets) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(column[name] for column in columns) + " |")


if __name__ == "__main__":
    main()
