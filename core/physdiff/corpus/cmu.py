"""The CMU corpus as clean clips on a bare floor, split by subject."""

import csv
import re
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from physdiff import formats
from physdiff.corpus import retarget
from physdiff.errors import InvalidInputError
from physdiff.formats.arrays import Archive
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.floor import implied_floor
from physdiff.motion.signal import interpolate, runs

FPS = 30.0
# Never trained on. They cover the common actions and hold few of the rare ones.
TEST_SUBJECTS = frozenset({2, 5, 8, 17, 21, 27, 38, 39, 41, 70, 108, 128, 131})

_NEEDS_A_PROP = re.compile(
    r"playground|uneven|climb|ladder|stair|ledge|slope|stroke|free style|butterfly|and (up|down)$|up and over|"
    r"steop|stepping up|ropes|platform|beam|ball (mount|walk)|box jump|bad amc|lean turn|push turn|pump jump",
    re.IGNORECASE,
)
_SKATEBOARDER = 134
_SHORTEST_S = 0.9
_MAX_FLOOR_STEP_M = 0.07


@dataclass(frozen=True)
class Clip:
    motion: Motion
    trial: str  # subject and take, as in "07_01"
    description: str  # CMU's, of the whole trial

    @property
    def is_test(self) -> bool:
        return _subject(self.trial) in TEST_SUBJECTS


@dataclass(frozen=True)
class _Trial:
    name: str
    description: str
    rows: slice  # of the corpus's points
    fps: float


def load(folder: Path) -> list[Clip]:
    """Fit every usable stretch of the corpus in `folder` (clips.csv and joints.npz)."""
    with formats.blaming(folder / "joints.npz"):
        steps = Archive(formats.read_bytes(folder / "joints.npz"))["delta_mm"]
        if steps.ndim != 3 or steps.shape[:2] != (20, 3):
            raise InvalidInputError(f"delta_mm: must have shape (20, 3, frames), not {steps.shape}")
    points = steps.cumsum(-1).transpose(2, 0, 1) / 1000
    subjects = defaultdict(list)
    for trial in _trials(folder):
        usable = _subject(trial.name) != _SKATEBOARDER and not _NEEDS_A_PROP.search(trial.description)
        # The first frame is often a calibration pose.
        if usable and len(own := points[trial.rows][1:]) > _SHORTEST_S * trial.fps:
            subjects[_subject(trial.name)].append((trial, own))
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        clips = [clip for clips in pool.map(_fit_subject, subjects.values()) for clip in clips]
    if all(clip.is_test for clip in clips):
        raise InvalidInputError(f"{folder}: has no usable trial outside the test subjects")
    return clips


def count_test_trials(folder: Path) -> int:
    """Before any is left out."""
    return sum(_subject(trial.name) in TEST_SUBJECTS for trial in _trials(folder))


def _trials(folder: Path) -> list[_Trial]:
    trials = []
    with (folder / "clips.csv").open(encoding="utf-8-sig", errors="replace", newline="") as table:
        for line, row in enumerate(csv.DictReader(table, restval=""), start=2):
            try:
                start, _ = int(row["start"]), _subject(row["trial"])
                trials.append(
                    _Trial(row["trial"], row["description"], slice(start, start + int(row["frames"])), int(row["fps"]))
                )
            except (KeyError, ValueError):
                raise InvalidInputError(
                    f"{table.name}: row {line} needs start, frames, trial (as in 07_01), fps and description"
                ) from None
    return trials


def _subject(trial: str) -> int:
    return int(trial.partition("_")[0])


def _fit_subject(trials: list[tuple[_Trial, np.ndarray]]) -> list[Clip]:
    posture = retarget.measure_posture([(points, trial.fps) for trial, points in trials])
    clips = []
    for trial, points in trials:
        for start, stop in _long_runs(_well_sampled(points, trial.fps), trial.fps):
            at = np.arange(0, stop - start - 1, trial.fps / FPS)
            motion = retarget.retarget(interpolate(points[start:stop], at), FPS, posture)
            clips += [Clip(part, trial.name, trial.description) for part in _on_bare_floor(motion)]
    return clips


def _long_runs(mask: np.ndarray, fps: float) -> list[tuple[int, int]]:
    return [(start, stop) for start, stop in runs(mask) if stop - start > _SHORTEST_S * fps]


def _well_sampled(points: np.ndarray, fps: float) -> np.ndarray:
    """Frames that lie near the midpoint of their neighbours: no glitch, and not too fast for the rate."""
    jump = np.pad(quat.norm(np.diff(points, 2, axis=0))[..., 0] / 2, ((1, 1), (0, 0)))
    trunk = jump[:, [retarget.PELVIS, retarget.THORAX, *retarget.LEGS[:, 0]]]
    return (trunk.max(axis=1) < 0.12) & (jump.max(axis=1) < (0.5 if fps >= 12 else 0.2))


def _on_bare_floor(motion: Motion) -> list[Motion]:
    """The stretches with no step up and no joint that flips or overbends, each lowered onto the floor as a whole."""
    floor = implied_floor(motion).height
    # Hands and knees on the floor reach a little below it, since only the legs are matched in length.
    height = floor - np.percentile(floor, 40)
    level = (height < _MAX_FLOOR_STEP_M) & (height > -2 * _MAX_FLOOR_STEP_M)
    turn = quat.norm(quat.to_rotvec(quat.relative(motion.rotations[:-1], motion.rotations[1:])))
    bent = quat.norm(quat.to_rotvec(motion.rotations[:, [sk.NECK, sk.HEAD]]))
    steady = np.append(turn.max(axis=(1, 2)) < 1.3, True) & (bent.max(axis=(1, 2)) < 1.45)
    return [
        motion.cut(start, stop).moved((0, -np.median(floor[start:stop]), 0))
        for start, stop in _long_runs(level & steady, FPS)
    ]
