"""The time to write each format, and the file's size."""

import argparse
import functools
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.speed.stand_ins import timed
from physdiff import formats
from physdiff.motion.clip import Motion
from physdiff.rigs.character import Character

_WALK = Path(__file__).parents[2] / "tests" / "stored" / "walk-format-1.npz"
_SLOW = ("gif", "mp4", "fbx")  # timed on a sixtieth of the length


def walking(seconds: float) -> Motion:
    """The stored walk, forwards and then backwards, with its records. Noise keeps any frame from repeating."""
    walk = Motion.load(_WALK)
    order = np.resize(np.r_[: walk.frames, walk.frames - 2 : 0 : -1], round(seconds * walk.fps))
    rng = np.random.default_rng(0)
    root, rotations = (rng.normal(values[order], 1e-4) for values in (walk.root, walk.rotations))
    return replace(walk, root=root, rotations=rotations, ground_forces=rng.normal(300, 100, (len(order), 2, 3)))


def write(motion: Motion, kind: str) -> bytes:
    return formats.encode(replace(motion), kind)  # a copy has nothing cached


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    seconds = parser.parse_args().seconds
    long, short = walking(seconds), walking(seconds / 60)
    kinds = [kind for kind in formats.available() if kind not in ("usdc", "usdz")]  # they hold what .usd does
    cases = [(f"`{formats.suffix(kind)}`", kind, short if kind in _SLOW else long) for kind in kinds]
    for kind in "bvh", "glb":
        character = Character.from_bytes(formats.encode(short, kind), kind)
        cases.append((f"`.{kind}` on a rig", kind, character.dress(replace(long, offsets=character.offsets))))
    print("| Format | Motion, s | Time, s | Size, MB |\n" + "|---" * 4 + "|")
    for label, kind, motion in cases:
        size, time = len(write(motion, kind)), timed(functools.partial(write, motion, kind), 3)
        print(f"| {label} | {motion.seconds:g} | {time:.2f} | {size / 1e6:.1f} |")


if __name__ == "__main__":
    main()
