"""The time to write each format, and the file's size."""

import argparse
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.speed.stand_ins import timed
from physdiff import formats
from physdiff.motion.clip import Motion
from physdiff.rigs.character import Character

_WALK = Path(__file__).parents[2] / "tests" / "stored" / "walk-format-1.npz"
_SLOW = ("gif", "mp4", "fbx")  # timed on no more than _PREVIEW_S
_PREVIEW_S = 10.0
_CLIPS = 16


def walking(seconds: float) -> Motion:
    """The stored walk, forwards and then backwards, with its records. Noise keeps any frame from repeating."""
    walk = Motion.load(_WALK)
    order = np.resize(np.r_[: walk.frames, walk.frames - 2 : 0 : -1], round(seconds * walk.fps))
    rng = np.random.default_rng(0)
    root, rotations = (rng.normal(values[order], 1e-4) for values in (walk.root, walk.rotations))
    return replace(walk, root=root, rotations=rotations, ground_forces=rng.normal(300, 100, (len(order), 2, 3)))


def write(motion: Motion, kind: str, root: str = "hips") -> bytes:
    return formats.encode(replace(motion), kind, root=root)  # a copy has nothing cached


def write_set(motion: Motion) -> bytes:
    return formats.encode_clips({f"clip {number}": replace(motion) for number in range(_CLIPS)}, "glb", "bone")


def cases(seconds: float) -> Iterator[tuple[str, float, Callable[[], bytes]]]:
    """Each with its label and the seconds of motion that it writes."""
    long, short = walking(seconds), walking(min(seconds, _PREVIEW_S))
    for kind in formats.available():
        if kind not in ("usdc", "usdz"):  # they hold what .usd does
            motion = short if kind in _SLOW else long
            yield f"`{formats.suffix(kind)}`", motion.seconds, functools.partial(write, motion, kind)
    hands = np.sin(np.arange(2 * long.frames).reshape(-1, 2) / 30) ** 2
    yield "`.glb` with hands", seconds, functools.partial(write, replace(long, hands=hands), "glb")
    for kind in "bvh", "glb":
        character = Character.from_bytes(formats.encode(short, kind), kind)
        worn = character.dress(replace(long, offsets=character.offsets))
        yield f"`.{kind}` on a rig", seconds, functools.partial(write, worn, kind)
        for root in "bone", "in-place":
            yield f"`.{kind}`, root `{root}`", seconds, functools.partial(write, long, kind, root)
    clip = walking(max(seconds / _CLIPS, 2))
    yield f"`.glb` of {_CLIPS} clips", _CLIPS * clip.seconds, functools.partial(write_set, clip)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    print("| Format | Motion, s | Time, s | Size, MB |\n" + "|---" * 4 + "|")
    for label, seconds, work in cases(parser.parse_args().seconds):
        size = len(work())
        print(f"| {label} | {seconds:g} | {timed(work, 3):.3f} | {size / 1e6:.2f} |")


if __name__ == "__main__":
    main()
