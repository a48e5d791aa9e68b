"""Training examples: captioned windows of clips, their mirror images and loops of them, balanced by action."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from random import Random

import numpy as np

from physdiff.corpus.cmu import Clip
from physdiff.motion.signal import runs
from physdiff_diffusion import features
from physdiff_diffusion.training import captions
from physdiff_diffusion.training.captions import Fact
from physdiff_diffusion.training.phases import GAITS, MOVES, Phases

MAX_FRAMES = 201  # 10 s
_MIN_FRAMES = 20
_WINDOWS_PER_SECOND = 2.0
_WORDINGS = (8, 160)  # of one set of facts: at least, and at most
_LOOPED = {"walk", "run", "stand", "hop", "jumping jacks", "jog in place", "wave", "crawl", *GAITS}
_SEAM = 0.085  # the most that a loop's ends may differ: root mean square of the rotations, in radians
_BALANCE = 0.4  # an action is drawn in proportion to its amount of data to this power


@dataclass(frozen=True)
class Examples:
    features: np.ndarray  # (all frames, COLUMNS)
    starts: np.ndarray  # per example, its first row of `features`
    lengths: np.ndarray
    odds: np.ndarray  # of being drawn
    captions: list[str]  # the first is empty, for windows that have no description
    wordings: np.ndarray  # (examples, 2): each example's range of `captions`
    actions: frozenset[str]  # those with enough examples to be offered as labels


def build(clips: Sequence[Clip], seed: int) -> Examples:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        cut = [take for takes in pool.map(_cut, clips, range(seed, seed + len(clips)), chunksize=32) for take in takes]
    origins = np.cumsum([0, *(len(rows) for rows, _ in cut)])
    windows = [
        (origin + start, length, facts)
        for origin, (_, found) in zip(origins, cut, strict=False)
        for start, length, facts in found
    ]
    starts, lengths, _ = zip(*windows, strict=True)
    happenings = [facts for _, _, facts in windows]

    rng, texts = Random(seed), [""]
    ranges: dict[tuple[Fact, ...], tuple[int, int]] = {(): (0, 1)}
    for facts, count in Counter(happenings).items():
        if facts:
            wanted = np.clip(count * (4 if len(facts) == 1 else 1), 2 if len(facts) > 1 else _WORDINGS[0], _WORDINGS[1])
            ranges[facts] = len(texts), len(texts) + wanted
            texts += [captions.sentence(facts, rng) for _ in range(wanted)]
    kinds = [_kind(facts) for facts in happenings]
    amounts = Counter(kinds)
    odds = np.array([amounts[kind] ** (_BALANCE - 1) * _favour(kind) for kind in kinds])
    wordings = np.array([ranges[facts] for facts in happenings])
    actions = frozenset(action for (action, _), amount in amounts.items() if amount >= 15)
    return Examples(
        np.concatenate([rows for rows, _ in cut]),
        np.array(starts),
        np.array(lengths),
        odds / odds.sum(),
        texts,
        wordings,
        actions,
    )


def _kind(facts: tuple[Fact, ...]) -> tuple[str, str]:
    if len(facts) == 1:
        return facts[0].action, facts[0].way if facts[0].action in MOVES else ""
    return "sequence" if facts else "", ""


def _favour(kind: tuple[str, str]) -> float:
    """Everyday moves are asked for far more often than the corpus's many pantomimes."""
    return 8.0 if kind[0] == "sequence" else 3.0 if kind[0] == "box" else 2.0 if kind[0] in MOVES else 1.0


Take = tuple[np.ndarray, list[tuple[int, int, tuple[Fact, ...]]]]


def _cut(clip: Clip, seed: int) -> list[Take]:
    """Features of each variant of a clip, with its windows as (start, length, facts)."""
    rng, takes = Random(seed), []
    source = clip.motion.resample(features.FPS)
    for motion in source, source.mirrored():
        rows, phases = features.encode(motion), Phases(motion, clip.description)
        takes.append((rows, list(_windows(phases, rng))))
        for looped in _loops(rows, phases):
            takes.append((looped, list(_windows(Phases(features.decode(looped), clip.description), rng, 0.4))))
    return takes


def _windows(phases: Phases, rng: Random, density: float = 1.0) -> Iterator[tuple[int, int, tuple[Fact, ...]]]:
    frames = len(phases.actions)
    spans = []
    for _ in range(max(2, round(density * _WINDOWS_PER_SECOND * frames / phases.fps))):
        length = min(rng.randint(_MIN_FRAMES, MAX_FRAMES + 30), MAX_FRAMES, frames)
        spans.append((rng.randint(0, frames - length), length))
    # Short moves in long trials would seldom have a window to themselves.
    for action in sorted(set(phases.actions) & set(MOVES) - {"walk", "stand"}):
        for start, stop in runs(phases.actions == action) * 3:
            start, stop = max(start - rng.randint(0, 15), 0), min(stop + rng.randint(0, 15), frames)
            if _MIN_FRAMES <= stop - start <= MAX_FRAMES:
                spans.append((start, stop - start))
    for start, length in spans:
        yield start, length, captions.facts(phases, start, start + length)


def _loops(rows: np.ndarray, phases: Phases) -> Iterator[np.ndarray]:
    """Short clips that end as they began, and steady moves, repeated to full length.

    The capture volume ends a run after two seconds, and a prompt does not.
    """
    poses = rows[:, features.ROTATIONS] * np.where(features.GROUPS[features.ROTATIONS] == features.LOWER, 1.3, 0.7)
    poses = np.hstack([poses, 4 * np.gradient(poses, axis=0), 25 * rows[:, : features.HEIGHT]])

    def best(firsts: np.ndarray, lasts: np.ndarray, seam: float) -> Iterator[np.ndarray]:
        gaps = np.sqrt(np.square(poses[firsts] - poses[lasts]).mean(axis=1))
        pair = np.argmin(gaps / np.sqrt(lasts - firsts))
        if gaps[pair] < seam:
            yield _repeat(rows[firsts[pair] : lasts[pair] + 1])

    if 2 * _MIN_FRAMES < len(rows) < 0.7 * MAX_FRAMES and not set(phases.actions) & {"walk", "run", *GAITS}:
        firsts, from_end = np.indices((len(rows) // 6,) * 2).reshape(2, -1)
        yield from best(firsts, len(rows) - 1 - from_end, 1.5 * _SEAM)
    for action, detail in sorted(set(zip(phases.actions, phases.details, strict=True))):
        start, stop = max(
            runs((phases.actions == action) & (phases.details == detail)), key=lambda run: run[1] - run[0]
        )
        shortest = round(features.FPS * (0.55 if action in ("run", "hop", "jog in place") else 0.9))
        if action in _LOOPED and shortest + 2 < stop - start < MAX_FRAMES:
            firsts, lasts = np.triu_indices(stop - start, shortest)
            yield from best(start + firsts, start + lasts, _SEAM * (1.6 if action == "run" else 1))


def _repeat(cycle: np.ndarray) -> np.ndarray:
    """Tile rows whose last is nearly the first again, spreading the difference over the cycle."""
    cycle = (cycle + np.linspace(-0.5, 0.5, len(cycle))[:, None] * (cycle[0] - cycle[-1]))[:-1]
    if abs(drift := cycle[:, features.TURN].mean()) * features.FPS < 0.25:
        cycle[:, features.TURN] -= drift  # a slight veer would add up to a bend
    return np.resize(cycle, (MAX_FRAMES + 30, features.COLUMNS)).astype(np.float32)
