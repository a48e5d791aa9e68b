"""Examples from the corpus: captioned windows of clips, of their mirror images and loops, and spliced stories."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from random import Random

import numpy as np

from physdiff.corpus.cmu import Clip
from physdiff.motion.signal import runs
from physdiff_diffusion.data import captions, dataset, loops, pieces, stories
from physdiff_diffusion.data.captions import Facts
from physdiff_diffusion.data.dataset import MAX_FRAMES, Examples, Take, Window
from physdiff_diffusion.data.phases import ACTIONS, GAITS, MOVES, Phases
from physdiff_diffusion.data.pieces import Piece
from physdiff_diffusion.models.native import features

_MIN_FRAMES = 20
_WINDOWS_PER_SECOND = 2.0
_STORIES_PER_CLIP, _CAPTIONS_PER_CLIP = 20, 150
_MAX_WORDS = 28
_JOBS = 16
_SHARES = {"story": 0.45, "move": 0.18, "sequence": 0.04, "gait": 0.08, "activity": 0.21, "unknown": 0.04}
_BALANCE = 0.4  # within its share, an action is drawn in proportion to its amount of data to this power


def build(clips: Sequence[Clip], seed: int, variety: float = 1.0) -> Examples:
    """`variety` scales the numbers of stories and captions, which cost memory and start-up time."""
    rng = Random(seed)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        cuts = list(pool.map(_cut, clips, range(seed, seed + len(clips)), chunksize=32))
        library = stories.library((piece for _, found in cuts for piece in found), rng)
        compose = partial(stories.compose, library, round(variety * _STORIES_PER_CLIP * len(clips) / _JOBS))
        spliced = [take for takes in pool.map(compose, range(seed, seed + _JOBS)) for take in takes]
    recorded = [take for takes, _ in cuts for take in takes]
    labels = [window.label for take in recorded + spliced for window in take.windows]
    kinds = [_kind(facts) for facts in labels[: len(labels) - len(spliced)]] + [("story", "", "")] * len(spliced)
    odds = _odds(kinds)

    shares: dict[Facts, float] = dict.fromkeys(labels, 0.0)
    for facts, chance in zip(labels, odds, strict=True):
        shares[facts] += chance

    def wordings(facts: Facts) -> list[tuple[str, str]]:
        count = 1 + round(shares[facts] * variety * _CAPTIONS_PER_CLIP * len(clips))
        return [(_caption(facts, rng), facts[0].action) for _ in range(count)] if facts else [("", "")]

    amounts = Counter(facts[0].action for facts in labels if len(facts) == 1)
    actions = captions.label_prompts({action for action, amount in amounts.items() if amount >= 15})
    return dataset.gather(recorded + spliced, wordings, odds, actions)


def _caption(facts: Facts, rng: Random) -> str:
    """More than a bare word, and not long: a batch costs as much as its longest."""
    while not 1 < len((sentence := captions.sentence(facts, rng)).split()) <= _MAX_WORDS:
        pass
    return sentence


def _kind(facts: Facts) -> tuple[str, str, str]:
    """A key of _SHARES, and what is balanced within it."""
    if len(facts) != 1:
        return "sequence" if facts else "unknown", "", ""
    action = facts[0].action
    return (
        ("move", action, facts[0].way) if action in MOVES else ("gait" if action in GAITS else "activity", action, "")
    )


def _odds(kinds: list[tuple[str, str, str]]) -> list[float]:
    """Acrobatics are drawn seldom: the simulated body cannot follow them, so they should not turn up unasked."""
    amounts = Counter(kinds)
    weights = {
        kind: n**_BALANCE * (0.4 if "acrobatic" in ACTIONS.get(kind[1], ()) else 1) for kind, n in amounts.items()
    }
    totals = {group: sum(weight for kind, weight in weights.items() if kind[0] == group) for group in _SHARES}
    return [_SHARES[kind[0]] * weights[kind] / totals[kind[0]] / amounts[kind] for kind in kinds]


def _cut(clip: Clip, seed: int) -> tuple[list[Take[Facts]], list[Piece]]:
    rng, takes = Random(seed), []
    found: list[Piece] = []
    source = clip.motion.resample(features.FPS)
    for motion in source, source.mirrored():
        rows, phases = features.encode(motion), Phases(motion, clip.description)
        takes.append(Take(rows, list(_windows(phases, rng))))
        found += pieces.of_clip(rows, phases) if clip.description else []
        for looped in _loops(rows, phases):
            looped_phases = Phases(features.decode(looped), clip.description)
            takes.append(Take(looped, list(_windows(looped_phases, rng, 0.4))))
            found += pieces.of_loop(looped, looped_phases)
    return takes, found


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
        facts = captions.facts(phases, start, start + length)
        if not phases.inverted[start : start + length].any() or any("acrobatic" in ACTIONS[f.action] for f in facts):
            yield Window(start, length, facts)


def _loops(rows: np.ndarray, phases: Phases) -> Iterator[np.ndarray]:
    if len(rows) > 2 * _MIN_FRAMES and not set(phases.actions) & {"walk", "run", *GAITS}:
        yield from loops.of_whole(rows)
    for action, detail in sorted(set(zip(phases.actions, phases.details, strict=True))):
        if action in (*pieces.STEADY, "wave"):
            spells = runs((phases.actions == action) & (phases.details == detail))
            longest = rows[slice(*max(spells, key=lambda spell: spell[1] - spell[0]))]
            quick = action in ("run", "hop", "jog in place")
            yield from loops.of_steady(longest, 0.55 if quick else 0.9, 1.6 if action == "run" else 1)
