"""Contact sheets of every action label on a skinned character, a seed to a strip, and how much help each needed."""

import argparse
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from benchmarks import connecting
from benchmarks.quality import skinned
from physdiff.motion import skeleton as sk
from physdiff_client import CannotFollowError, Motion, PhysDiffClient

Row = Sequence[tuple[str, Motion | None]]  # each strip's caption and motion
_POSES, _PIXELS, _WIDTH = 7, 96, 58
_ROWS_PER_SHEET = 10


def telling_frames(motion: Motion) -> np.ndarray:
    """Spread evenly over the limbs' travel, and partly over time, so that a quick move is not missed."""
    limbs = motion.joints[:, [*sk.WRISTS, *sk.ANKLES, sk.HEAD]] - motion.root[:, None] * (1, 0, 1)
    travel = np.linalg.norm(np.diff(limbs, axis=0), axis=-1).sum(axis=1)
    progress = np.cumsum([0, *(travel + 0.2 * travel.mean() + 1e-9)])
    return np.searchsorted(progress, np.linspace(0, progress[-1], _POSES)).clip(max=motion.frames - 1)


def sheet(character: Path, rows: Sequence[Row]) -> Image.Image:
    strip_width, margin = _POSES * _WIDTH + 8, (_PIXELS - _WIDTH) // 2
    image = Image.new("RGB", (strip_width * max(map(len, rows)), _PIXELS * len(rows)), "white")
    for y, row in enumerate(rows):
        for x, (caption, motion) in enumerate(row):
            poses = skinned.draw(character, motion, telling_frames(motion).tolist(), _PIXELS) if motion else []
            for index, pose in enumerate(poses):
                cropped = pose.crop((margin, 0, margin + _WIDTH, _PIXELS))
                image.paste(cropped, (x * strip_width + index * _WIDTH, y * _PIXELS))
            ImageDraw.Draw(image).text((x * strip_width + 2, y * _PIXELS), caption, "darkred", font_size=11)
    return image


def save_sheets(character: Path, rows: Sequence[Row], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for page, first in enumerate(range(0, len(rows), _ROWS_PER_SHEET)):
        sheet(character, rows[first : first + _ROWS_PER_SHEET]).save(folder / f"labels-{page:02}.png")


def generate(client: PhysDiffClient, labels: Sequence[str], seeds: int) -> Mapping[str, list[Motion | None]]:
    def attempt(label: str, seed: int) -> Motion | None:
        try:
            return client.generate(action=label, seconds=4, seed=seed)
        except CannotFollowError:
            return None

    with ThreadPoolExecutor(12) as pool:
        jobs = {label: [pool.submit(attempt, label, seed) for seed in range(seeds)] for label in labels}
        return {label: [job.result() for job in own] for label, own in jobs.items()}


def _status(motion: Motion | None) -> str:
    return motion.report.status if motion and motion.report else "failed"


def _seed_distance_mm(first: Motion, second: Motion) -> float:
    """The joints' mean distance, with the pelvises over each other."""
    poses = [motion.joints - motion.root[:, None] * (1, 0, 1) for motion in (first, second)]
    return 1000 * float(np.linalg.norm(poses[0] - poses[1], axis=-1).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("character", type=Path, help="a skinned GLB")
    parser.add_argument("labels", nargs="*", help="default: all")
    parser.add_argument("--out", type=Path, default=Path("out/labels"))
    parser.add_argument("--seeds", type=int, default=3)
    connecting.add_options(parser)
    options = parser.parse_args()
    with connecting.client(options) as client:
        motions = generate(client, options.labels or client.actions(), options.seeds)
    print(Counter(_status(motion) for own in motions.values() for motion in own))
    print("Failed:", {label: own.count(None) for label, own in motions.items() if None in own})
    apart = [_seed_distance_mm(own[0], own[1]) for own in motions.values() if len(own) > 1 and own[0] and own[1]]
    print("Between two seeds, mm (least, 5th percentile, median):", np.percentile(apart, (0, 5, 50)).round())
    rows = [[(f"{label}: {_status(motion)}", motion) for motion in own] for label, own in motions.items()]
    save_sheets(options.character, rows, options.out)


if __name__ == "__main__":
    main()
