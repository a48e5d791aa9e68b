"""A training corpus: a folder of motion files, listed in clips.csv. Both trainers learn from its clean clips."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from physdiff import formats, sheet
from physdiff.errors import InvalidInputError
from physdiff.motion import bodies
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.floor import implied_floor
from physdiff.motion.signal import runs, smooth
from physdiff.motion.supports import find_scene
from physdiff.training import process_pool

FPS = 30.0
# Never trained on. They cover the common actions and hold few of the rare ones.
TEST_PERFORMERS = frozenset(
    {f"cmu-{subject:02}" for subject in (2, 5, 8, 17, 21, 27, 38, 39, 41, 70, 108, 128, 131)}
    | {"accad-Male1", "mhad-s12"}
)

_COLUMNS = ("file", "performer", "description", "fps", "seconds")
_SHORTEST_FRAGMENT_S = 0.9
_GLITCH_RADIANS = 1.6  # in one frame, of any joint of the trunk or the limbs
_GLITCH_M = 0.12  # the pelvis's distance from the midpoint of its neighbouring frames
_FLOOR_SMOOTHING_S = 0.1
_STEP_M = 0.12  # a floor that varies by more is stairs or a ledge; by less, it is the capture's error
_UNEXPLAINED_M = 0.06  # a body that goes further above its boxes hangs from a bar, or stands on something unfound


@dataclass(frozen=True)
class Entry:
    """A row of clips.csv."""

    path: Path
    performer: str
    description: str  # of the whole file

    @property
    def is_test(self) -> bool:
        return self.performer in TEST_PERFORMERS


@dataclass(frozen=True)
class Clip:
    """A stretch of a file with no glitch in it."""

    entry: Entry
    start_s: float  # in the file
    motion: Motion  # at FPS on the default body, lowered frame by frame onto a level floor
    floor_m: np.ndarray  # (frames,) the height of the stairs or ledge that it was on; zeros on level ground

    @property
    def is_test(self) -> bool:
        return self.entry.is_test

    @property
    def is_level(self) -> bool:
        return not self.floor_m.any()

    @property
    def in_scene(self) -> Motion:
        """The motion at its true heights, with the steps and seats that it rests on."""
        motion, gaps = self._over_scene
        return replace(motion, root=motion.root - np.outer(gaps, quat.Y)) if gaps.any() else motion

    @property
    def fits_scene(self) -> bool:
        """Whether its boxes explain all its heights. If not, `in_scene` is lowered onto them in places."""
        return bool(np.ptp(self._over_scene[1]) < _UNEXPLAINED_M)

    @cached_property
    def _over_scene(self) -> tuple[Motion, np.ndarray]:
        """The motion at its true heights with its boxes, and how far above them it is in each frame."""
        motion = self.motion if self.is_level else self.motion.moved(np.outer(self.floor_m, quat.Y))
        boxes = find_scene(motion)
        if self.is_level and not boxes:
            return motion, self.floor_m
        motion = replace(motion, scene=boxes)
        return motion, _smooth_floor(motion)


def entries(folder: Path) -> list[Entry]:
    table, found = sheet.read(folder / "clips.csv", _COLUMNS, needed=[["file"]]), []
    for row in table.rows:
        with formats.blaming(f"{table.path}: row {row.number}"):
            row.check()
            if "file" not in row.cells:
                raise InvalidInputError("file: is empty")
        path = table.file(row.cells["file"])
        found.append(Entry(path, row.cells.get("performer", ""), row.cells.get("description", "")))
    table.warn_of_unknown()
    return found


def load(folder: Path, test: bool | None = None) -> list[Clip]:
    """The clips of the test performers, of the others, or by default of all."""
    wanted = [entry for entry in entries(folder) if test in (None, entry.is_test)]
    with process_pool() as pool:
        clips = [clip for found in pool.map(clips_of, wanted, chunksize=16) for clip in found]
    if not clips or (test is None and all(clip.is_test for clip in clips)):
        raise InvalidInputError(f"{folder}: has no usable clip {'of' if test else 'outside'} the test performers")
    return clips


def clips_of(entry: Entry) -> list[Clip]:
    clips = []
    for recorded in Motion.load_all(entry.path):
        motion = bodies.onto(recorded.resample(FPS), sk.OFFSETS)
        clean = _free_of_glitches(motion)
        for start, stop in runs(clean):
            if clean.all() or stop - start > _SHORTEST_FRAGMENT_S * FPS:
                clips.append(Clip(entry, start / FPS, *grounded(motion.cut(start, stop))))
    return clips


def grounded(motion: Motion) -> tuple[Motion, np.ndarray]:
    """The motion on a level floor, and the heights of any steps that it was on."""
    floor = _smooth_floor(motion)
    low, high = np.percentile(floor, (5, 95))
    steps = floor - low if high - low > _STEP_M else np.zeros(motion.frames)
    return motion.moved(np.outer(floor, -quat.Y)), steps


def _smooth_floor(motion: Motion) -> np.ndarray:
    return smooth(implied_floor(motion).height, _FLOOR_SMOOTHING_S * motion.fps)


def _free_of_glitches(motion: Motion) -> np.ndarray:
    rotations = np.delete(motion.rotations, sk.WRISTS + sk.FEET, axis=1)
    turns = quat.norm(quat.to_rotvec(quat.relative(rotations[:-1], rotations[1:]))).max(axis=(1, 2))
    clean = np.append(turns < _GLITCH_RADIANS, True)
    clean[1:-1] &= quat.norm(np.diff(motion.root, 2, axis=0))[:, 0] / 2 < _GLITCH_M
    return clean
