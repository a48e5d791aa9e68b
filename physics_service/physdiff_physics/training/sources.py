"""The motions to learn from, and how often each moment of them is drawn."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from physdiff import formats
from physdiff.errors import InvalidInputError
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.sitting import sittings
from physdiff.motion.supports import find_scene
from physdiff.training import corpus
from physdiff_physics.body import CONTROL_HZ

WINDOW = 180  # frames; long enough for errors to build up, as they do in a projection

# Most of a corpus stands or strolls, so a frame's odds grow with each thing that makes it hard.
_BASE_ODDS = 0.35
_MAX_PACE_M_S = 1.5  # the joints' mean speed, which counts as it is up to a jog
_SPIN_RAD_S, _MAX_SPINS = 3.0, 2.0  # of the pelvis
_TILT_ODDS = 1.5  # for a trunk that lies level, and twice that upside down; more again if it moves
_SCENE_ODDS = 0.6
_RISE_ODDS, _MAX_RISE_M_S = 18.0, 0.4  # per m/s of a sitter's pelvis, as it sits down or gets up
_SHORT_CLIP_POWER = 0.3  # keyed clips and single feats are short, and long takes repeat themselves
_GIVEN_SHARE = 0.25  # of the windows, for the motions that are given beside the corpus


class Source(NamedTuple):
    motion: Motion  # at the control rate
    odds: np.ndarray  # (frames,)


def load(folder: Path, files: Sequence[Path], pool: Executor) -> list[Source]:
    """Return the motions in `files`, and a corpus's clips on their stairs and seats, less the test performers'."""
    given = [source_of(_in_scene(motion)) for path in files for motion in formats.load_all(path)]
    entries = [entry for entry in corpus.entries(folder) if not entry.is_test]
    clips = [source for found in pool.map(_sources_of, entries, chunksize=8) for source in found]
    if not clips:
        raise InvalidInputError(f"{folder}: has no usable clip outside the test performers")
    weight = _GIVEN_SHARE / (1 - _GIVEN_SHARE) * _totals(clips).sum()
    given_total = _totals(given).sum()
    return [Source(motion, odds * weight / given_total) for motion, odds in given] + clips


def source_of(motion: Motion) -> Source:
    motion = motion.resample(CONTROL_HZ)
    speeds = quat.norm(np.gradient(motion.joints, axis=0)).mean(axis=(1, 2)) * CONTROL_HZ
    pace = np.minimum(speeds, _MAX_PACE_M_S)
    pelvis = motion.rotations[:, sk.PELVIS]
    turns = quat.norm(quat.to_rotvec(quat.relative(pelvis[:-1], pelvis[1:])))[:, 0] * CONTROL_HZ
    spin = np.minimum(np.append(turns, turns[-1]) / _SPIN_RAD_S, _MAX_SPINS)
    tilt = 1 - quat.unit(motion.joints[:, sk.NECK] - motion.root)[:, 1]
    odds = _BASE_ODDS + pace + spin + _TILT_ODDS * tilt * (1 + pace) + _SCENE_ODDS * bool(motion.scene)
    if motion.scene and sittings(motion):
        rise = np.minimum(np.abs(np.gradient(motion.root[:, 1])) * CONTROL_HZ, _MAX_RISE_M_S)
        odds += _RISE_ODDS * rise
    brevity = (WINDOW / motion.frames) ** _SHORT_CLIP_POWER
    # A new motion holds no computed arrays, which would double what goes between processes.
    bare = Motion(motion.root, motion.rotations, CONTROL_HZ, motion.offsets, scene=motion.scene)
    return Source(bare, brevity * odds)


def draw(sources: Sequence[Source], count: int, rng: np.random.Generator) -> list[Motion]:
    """Return `count` windows, each around a frame that was drawn by its odds."""
    totals = _totals(sources)
    windows = []
    for number in rng.choice(len(sources), count, p=totals / totals.sum()):
        motion, odds = sources[number]
        middle = rng.choice(motion.frames, p=odds / odds.sum())
        start = max(min(middle - WINDOW // 2, motion.frames - WINDOW), 0)
        windows.append(motion.cut(start, min(start + WINDOW, motion.frames)))
    return windows


def _in_scene(motion: Motion) -> Motion:
    return replace(motion, scene=motion.scene or find_scene(motion))


def _totals(sources: Sequence[Source]) -> np.ndarray:
    return np.array([source.odds.sum() for source in sources])


def _sources_of(entry: corpus.Entry) -> list[Source]:
    return [source_of(clip.in_scene) for clip in corpus.clips_of(entry) if clip.fits_scene]
