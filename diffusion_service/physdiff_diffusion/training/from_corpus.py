"""Examples from the corpus: captioned windows of clips, their mirror images and loops of them, balanced by action."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from random import Random

import numpy as np

from physdiff.corpus.cmu import Clip
from physdiff.motion.signal import runs
from physdiff_diffusion import features
from physdiff_diffusion.training import captions, examples, loops
from physdiff_diffusion.training.captions import Fact
from physdiff_diffusion.training.examples import MAX_FRAMES, Examples, Take, Window
from physdiff_diffusion.training.phases import GAITS, MOVES, Phases

_MIN_FRAMES = 20
_WINDOWS_PER_SECOND = 2.0
_WORDINGS = (8, 160)  # of one set of facts: at least, and at most
_LOOPED = {"walk", "run", "stand", "hop", "jumping jacks", "jog in place", "wave", "crawl", *GAITS}
_BALANCE = 0.4  # an action is drawn in proportion to its amount of data to this power

Facts = tuple[Fact, ...]


def build(clips: Sequence[Clip], seed: int) -> Examples:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        takes = [take for cut in pool.map(_cut, clips, range(seed, seed + len(clips)), chunksize=32) for take in cut]
    rng = Random(seed)

    def wordings(facts: Facts, count: int) -> list[str]:
        wanted = np.clip(count * (4 if len(facts) == 1 else 1), 2 if len(facts) > 1 else _WORDINGS[0], _WORDINGS[1])
        return [captions.sentence(facts, rng) for _ in range(wanted)] if facts else [""]

    kinds = [_kind(window.label) for take in takes for window in take.windows]
    amounts = Counter(kinds)
    odds = [amounts[kind] ** (_BALANCE - 1) * _favour(kind) for kind in kinds]
    actions = {action for (action, _), amount in amounts.items() if amount >= 15}
    return examples.gather(takes, wordings, odds, captions.label_prompts(actions))


def _kind(facts: tuple[Fact, ...]) -> tuple[str, str]:
    if len(facts) == 1:
        return facts[0].action, facts[0].way if facts[0].action in MOVES else ""
    return "sequence" if facts else "", ""


def _favour(kind: tuple[str, str]) -> float:
    """Everyday moves are asked for far more often than the corpus's many pantomimes."""
    return 8.0 if kind[0] == "sequence" else 3.0 if kind[0] == "box" else 2.0 if kind[0] in MOVES else 1.0


def _cut(clip: Clip, seed: int) -> list[Take[Facts]]:
    rng, takes = Random(seed), []
    source = clip.motion.resample(features.FPS)
    for motion in source, source.mirrored():
        rows, phases = features.encode(motion), Phases(motion, clip.description)
        takes.append(Take(rows, list(_windows(phases, rng))))
        for looped in _loops(rows, phases):
            takes.append(Take(looped, list(_windows(Phases(features.decode(looped), clip.description), rng, 0.4))))
    return takes


def _windows(phases: Phases, rng: Random, density: float = 1.0) -> Iterator[Window[Facts]]:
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
        yield Window(start, length, captions.facts(phases, start, start + length))


def _loops(rows: np.ndarray, phases: Phases) -> Iterator[np.ndarray]:
    if len(rows) > 2 * _MIN_FRAMES and not set(phases.actions) & {"walk", "run", *GAITS}:
        yield from loops.of_whole(rows)
    for action, detail in sorted(set(zip(phases.actions, phases.details, strict=True))):
        if action in _LOOPED:
            spells = runs((phases.actions == action) & (phases.details == detail))
            longest = rows[slice(*max(spells, key=lambda spell: spell[1] - spell[0]))]
            quick = action in ("run", "hop", "jog in place")
            yield from loops.of_steady(longest, 0.55 if quick else 0.9, 1.6 if action == "run" else 1)
