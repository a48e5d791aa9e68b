"""Two ways to put a simulated motion back into an MDM estimate, on the generated dances in the data folder."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff_client import Motion, PhysDiffClient, physical_errors
from physdiff_diffusion.models.mdm.features import HumanMl3d


def pose_error_mm(first: Motion, second: Motion) -> float:
    """The joints' mean distance, apart from each frame's place and heading."""
    a, b = (motion.joints - motion.root[:, None] * (1, 0, 1) for motion in (first, second))
    turn = np.angle(((a[..., 2] - 1j * a[..., 0]) * (b[..., 2] + 1j * b[..., 0])).sum(axis=1))
    return 1000 * quat.norm(quat.rotate(quat.about(quat.Y, turn)[:, None], a) - b).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    features = HumanMl3d(*(np.load(data / "humanml3d" / name) for name in ("Mean.npy", "Std.npy")))
    results = defaultdict(list)
    with PhysDiffClient.local(diffusion=False) as client:
        for path in sorted(data.glob("generated/dance_*.npy")):
            x = (np.load(path) - features.mean) / features.deviation
            motion = features.decode(x).resample(30)
            simulated = client.project(motion)
            before, after = (features.encode(each, len(x)) for each in (motion, simulated))
            for name, idle, projected in (
                ("No physics", x, x),
                ("Plain", before, after),
                ("Delta", x, x + after - before),
            ):
                back = features.decode(projected).resample(30)
                moves = (np.sqrt(np.square(each - x).mean()) for each in (idle, projected))
                results[name].append((*moves, pose_error_mm(back, simulated), physical_errors(back).phys_err_mm))
    print("| | Moved if P does nothing, σ | Moved, σ | From the simulation, mm | Phys-Err, mm |\n" + "|---" * 5 + "|")
    for name, rows in results.items():
        print(f"| {name} | " + " | ".join(f"{value:.2f}" for value in np.mean(rows, axis=0)) + " |")


if __name__ == "__main__":
    main()
