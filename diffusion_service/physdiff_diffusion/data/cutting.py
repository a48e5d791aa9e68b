"""One clip of the corpus and its mirror image, cut into labelled spans and into pieces for stories."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from physdiff.motion.clip import Motion
from physdiff.motion.signal import runs, smooth
from physdiff.training.corpus import Clip
from physdiff_diffusion.data import captions, fitting, loops, pieces, table
from physdiff_diffusion.data.captions import Fact, Facts
from physdiff_diffusion.data.dataset import MAX_FRAMES, Encoded, Span
from physdiff_diffusion.data.phases import ACTIONS, GAITS, MOVES, UNKNOWN, UNUSABLE, Phases
from physdiff_diffusion.data.pieces import Piece
from physdiff_diffusion.models.native import features
from physdiff_diffusion.models.native.features import frames

_MIN_FRAMES = frames(1)
_SPANS_PER_SECOND = 1.5
_SHORT_CLIP = frames(7)  # an activity of up to this length is fitted to other lengths, and not cut
_FITTINGS = 8
_CROPS = 3  # of a span that people captioned, beside the whole of it
_LEVEL_M = 0.08
_TRAVELS = re.compile(r"^(walk|run|jog|sprint|crawl|sneak|crouch(ing$| fwd)|skeletons walk|push loop)")
_FISTS = re.compile(r"\b(punch|jab|boxing|boxes with|shadow ?box|fist|uppercut|fight)")


@dataclass(frozen=True)
class Written:
    """The label of a span that people captioned, or that the clip's description is true of."""

    texts: tuple[str, ...]
    is_description: bool = False


Label = Facts | Written


def cut(clip: Clip, rows_of_table: Sequence[table.Row], seed: int) -> tuple[list[Encoded[Label]], list[Piece]]:
    """`rows_of_table` are the captions of the clip's file."""
    rng, description = Random(seed), clip.entry.description
    encoded: list[Encoded[Label]] = []
    found: list[Piece] = []
    if UNUSABLE.search(description) or on_a_treadmill(clip):
        return encoded, found
    for mirror in False, True:
        motion = clip.motion.mirrored() if mirror else clip.motion
        described = table.mirrored(description) if mirror else description
        phases = Phases(motion, described)
        if not phases.activity:
            phases.actions[np.abs(clip.floor_m - np.median(clip.floor_m)) > _LEVEL_M] = UNKNOWN
        written = list(_written(clip, rows_of_table, mirror, rng))
        rows = encode(motion, clip.floor_m, phases, written)
        if mirror and "handed" in ACTIONS.get(phases.activity, ()):
            encoded.append(Encoded(rows, written))
            continue
        if phases.activity and len(rows) <= _SHORT_CLIP:
            encoded += [Encoded(rows, written), *_fittings(rows, phases, rng)]
        else:
            encoded.append(Encoded(rows, [*written, *_spans(phases, rng), *_described(clip, described)]))
        found += pieces.of_clip(rows, phases) if description and clip.is_level else []
        for cycle in () if phases.activity else _cycles(rows, phases):
            looped = np.resize(cycle, (MAX_FRAMES + frames(1.5), features.COLUMNS))
            looped_phases = Phases(features.decode(looped), described)
            spans = [span._replace(period=len(cycle)) for span in _spans(looped_phases, rng, density=0.4)]
            encoded.append(Encoded(looped, spans))
            found += pieces.of_loop(looped, looped_phases)
    return [each for each in encoded if each.spans], found


def encode(motion: Motion, floor_m: np.ndarray, phases: Phases, written: Sequence[Span[Label]] = ()) -> np.ndarray:
    """Features with the floor's rise. Where the clip has no fingers, what is being done decides the hands."""
    rows = features.encode(motion)
    rows[:-1, features.RISE] = np.diff(floor_m)
    if motion.hands is None:
        closure = np.array([ACTIONS.get(action, {}).get("hands", features.RELAXED_HAND) for action in phases.actions])
        for span in written:
            if isinstance(span.label, Written) and any(map(_FISTS.search, span.label.texts)):
                closure[span.start : span.start + span.length] = 1
        rows[:, features.HANDS] = smooth(closure.astype(float), frames(0.1))[:, None]
    return rows


def play_of(action: str) -> fitting.Play:
    kinds: tuple[fitting.Play, ...] = ("final", "once", "cycle")
    return next((kind for kind in kinds if kind in ACTIONS[action]), "steady")


def on_a_treadmill(clip: Clip) -> bool:
    """A keyed gait whose travel was taken out."""
    return bool(_TRAVELS.match(clip.entry.description)) and np.ptp(clip.motion.root[:, [0, 2]], axis=0).max() < 0.2


def _written(clip: Clip, rows_of_table: Sequence[table.Row], mirror: bool, rng: Random) -> Iterator[Span[Label]]:
    texts: dict[tuple[int, int], list[str]] = {}
    for row in rows_of_table:
        start = frames(row.start - clip.start_s)
        stop = clip.motion.frames if row.end is None else frames(row.end - clip.start_s)
        texts.setdefault((start, stop), []).append(table.mirrored(row.caption) if mirror else row.caption)
    for (start, stop), group in texts.items():
        first, last = max(start, 0), min(stop, clip.motion.frames)
        if last - first < max(0.8 * (stop - start), _MIN_FRAMES):  # a glitch took too much of it
            continue
        for crop in range(_CROPS + 1):
            head, tail = (round(rng.uniform(0, 0.1) * (last - first)) if crop else 0 for _ in range(2))
            length = min(last - first - head - tail, MAX_FRAMES)
            yield Span(rng.randint(first + head, last - tail - length), length, Written(tuple(group)))


def _described(clip: Clip, description: str) -> Iterator[Span[Label]]:
    """A short clip under its own description, if that is made of words."""
    text = re.sub(r"\(.*?\)|_take_\d+|^s\d_|\b(0\d|t2)\b", "", description.lower()).strip()
    whole = clip.start_s == 0 and _MIN_FRAMES <= clip.motion.frames <= MAX_FRAMES
    if whole and " " in text and "cleaned" not in text:
        yield Span(0, clip.motion.frames, Written((text,), is_description=True))


def _fittings(rows: np.ndarray, phases: Phases, rng: Random) -> Iterator[Encoded[Label]]:
    play = play_of(phases.activity)
    for _ in range(_FITTINGS):
        times = 1
        if play in ("once", "cycle") and rng.random() < 0.3:
            times = min(rng.randint(2, 5), MAX_FRAMES // len(rows))
        shortest = max(times * len(rows), frames(1.5))
        length = min(shortest + rng.randint(0, frames(3.5)), MAX_FRAMES)
        fact = Fact(phases.activity, side=phases.side, times=times)
        fitted = fitting.fitted(rows, play, length, rng, times if times > 1 else 0)
        yield Encoded(fitted, [Span(0, length, (fact,))])


def _spans(phases: Phases, rng: Random, density: float = 1.0) -> Iterator[Span[Label]]:
    total = len(phases.actions)
    stretches = []
    for _ in range(max(2, round(density * _SPANS_PER_SECOND * total / phases.fps))):
        length = min(round(rng.triangular(_MIN_FRAMES, MAX_FRAMES + frames(2), frames(3))), MAX_FRAMES, total)
        stretches.append((rng.randint(0, total - length), length))
    # Short moves in long clips would seldom have a span to themselves.
    for action in sorted(set(phases.actions) & set(MOVES) - {"walk", "stand"}):
        for start, stop in runs(phases.actions == action) * 3:
            start, stop = max(start - rng.randint(0, frames(0.75)), 0), min(stop + rng.randint(0, frames(0.75)), total)
            if _MIN_FRAMES <= stop - start <= MAX_FRAMES:
                stretches.append((start, stop - start))
    for start, length in stretches:
        facts = captions.facts(phases, start, start + length)
        upside_down = phases.inverted[start : start + length].any()
        if length >= _MIN_FRAMES and (not upside_down or any("acrobatic" in ACTIONS[fact.action] for fact in facts)):
            yield Span(start, length, facts)


def _cycles(rows: np.ndarray, phases: Phases) -> Iterator[np.ndarray]:
    travels = set(phases.actions) & {"walk", "run", *GAITS}
    if travels and len(rows) < frames(2.6) and np.abs(rows[0] - rows[-1])[features.ROTATIONS].max() < 0.15:
        yield loops.closed(rows)  # it was made as one cycle
        return
    if len(rows) > 2 * _MIN_FRAMES and not travels:
        yield from loops.of_whole(rows)
    for action, detail in sorted(set(zip(phases.actions, phases.details, strict=True))):
        if action in (*pieces.STEADY, "wave"):
            spells = runs((phases.actions == action) & (phases.details == detail))
            longest = rows[slice(*max(spells, key=lambda spell: spell[1] - spell[0]))][: MAX_FRAMES - 1]
            quick = action in ("run", "hop", "jog in place")
            yield from loops.of_steady(longest, 0.55 if quick else 0.9, 1.6 if action == "run" else 1)
