"""Motion that the corpus lacks, spliced from pieces of it.

Its kicks and jumps last two seconds, hardly any two moves follow each other, and three trials wave. A prompt may ask
for any of these over ten seconds.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random

import numpy as np

from physdiff.motion.signal import smooth
from physdiff_diffusion.data import splicing
from physdiff_diffusion.data.captions import COUNTED, MANY, TRAVEL, Fact, Facts, round_degrees
from physdiff_diffusion.data.dataset import MAX_FRAMES, Encoded, Span
from physdiff_diffusion.data.phases import MOVES
from physdiff_diffusion.data.pieces import DOWN_AND_UP, Piece
from physdiff_diffusion.models.native import features
from physdiff_diffusion.models.native.features import frames as in_frames

_KEPT = 60  # pieces of each kind
_CANDIDATES = 6  # of which the one that fits best comes next
_WORST_SEAM = 0.42
_ODDS = {"walk": 7, "run": 3.5, "jump": 3.5, "kick": 2.5, "wave": 2.5, "turn": 2, "punch": 1.5, "crouch": 1.5}
_ODDS |= {"kneel": 0.25}  # from one trial
_OTHER_MOVE, _NOT_A_MOVE = 0.7, 0.12
_STAND, _IN_PLACE = Fact("stand"), Fact("walk in place")
_SLACK = in_frames(0.3)  # that may be dropped from either end of a move, for a better seam
_CONTEXT = in_frames(0.75)  # of a neighbouring move, as much as a timeline shows the model

Library = dict[tuple[str, Fact], list[np.ndarray]]  # by role and fact


class _MisfitError(Exception):
    """The pieces that were drawn do not go together."""


def library(pieces: Iterable[Piece], rng: Random) -> Library:
    found = defaultdict(list)
    for role, fact, rows in pieces:
        found[role, fact].append(rows)
        if fact.action == "squat":  # held at its lowest
            found[role, Fact("crouch")].append(rows)
    return {key: rng.sample(group, min(len(group), _KEPT)) for key, group in found.items()}


def compose(pieces: Library, attempts: int, seed: int) -> list[Encoded[Facts]]:
    rng, told = Random(seed), []
    menu: dict[str, list[tuple[str, Fact]]] = defaultdict(list)
    for (role, fact), group in pieces.items():
        if role not in ("start", "stop"):
            menu[fact.action] += [(role, fact)] * round(len(group) ** 0.5 * (3 if fact.way in ("forward", "up") else 1))
    if ("steady", _STAND) in pieces:
        menu[_IN_PLACE.action] = [("steps", _IN_PLACE)]
    odds = [_ODDS.get(action, _OTHER_MOVE if action in MOVES else _NOT_A_MOVE) for action in menu]
    for _ in range(attempts if menu else 0):
        actions = rng.choices(list(menu), odds, k=rng.choices((1, 2, 3), (9, 10, 2))[0])
        try:
            told.append(_Story(pieces, rng).tell([rng.choice(menu[action]) for action in actions]))
        except _MisfitError:
            continue
    return told


class _Story:
    def __init__(self, pieces: Library, rng: Random) -> None:
        self._pieces, self._rng = pieces, rng
        self._rows = np.empty((0, features.COLUMNS))
        self._spare = 1  # how many of the last rows may be dropped for a better seam
        self._gait = ""  # "walk" or "run" while going forward

    def tell(self, plot: list[tuple[str, Fact]]) -> Encoded[Facts]:
        """The plot's (role, fact) pairs in turn, sharing a length drawn at random."""
        rng = self._rng
        told: list[Fact] = []
        frames = rng.randint(in_frames(min(2.5 * len(plot), 7.5)), MAX_FRAMES)
        edges = [0]  # between the moves
        for index, (role, fact) in enumerate(plot):
            left, misplaced = len(plot) - index, DOWN_AND_UP.values() if index else ()
            if fact.action in misplaced or (left > 1 and fact.action in DOWN_AND_UP) or fact in told[-1:]:
                raise _MisfitError
            share = max(
                round((frames - len(self._rows)) / left * (rng.uniform(0.8, 1.2) if left > 1 else 1)), in_frames(1.8)
            )
            if fact == _STAND and len(plot) > 1 and not (self._gait and left == 1):
                raise _MisfitError
            act = {"steady": self._go, "event": self._perform, "arms": self._gesture, "steps": self._step}[role]
            alone_and_ahead = len(plot) == 1 and fact.action in ("walk", "run") and fact.way == "forward"
            if alone_and_ahead and rng.random() < 0.2:  # and then it stops
                told += [act(fact, max(share - in_frames(2.5), in_frames(1.5))), self._go(_STAND, in_frames(1.2))]
            else:
                told.append(act(fact, share))
            edges.append(min(len(self._rows), MAX_FRAMES))
        if not in_frames(1.5) <= len(self._rows) <= MAX_FRAMES + splicing.OVERLAP:
            raise _MisfitError
        facts = tuple(Fact("stop") if index and fact == _STAND else fact for index, fact in enumerate(told))
        rows = splicing.settled(self._rows[:MAX_FRAMES])
        spans = [Span(0, len(rows), facts)]
        if len(plot) > 1:
            index = rng.randrange(len(plot))
            spans.append(_beside_others(edges[index], edges[index + 1], len(rows), facts[index], rng))
        elif lent := facts[0].meanwhile or (plot[0][0] == "arms" and facts[0]):
            spans.append(Span(0, len(rows), (lent,), legs_known=True))
        return Encoded(rows, spans)

    def _draw(self, role: str, fact: Fact) -> Iterator[np.ndarray]:
        if (role, fact) not in self._pieces:
            raise _MisfitError
        group = self._pieces[role, fact]
        return iter(self._rng.sample(group, min(len(group), _CANDIDATES if len(self._rows) else 1)))

    def _append(self, candidates: Iterable[np.ndarray], entries: int, spare: int, frames: int | None = None) -> int:
        """Add the candidate that fits best, or so many frames of it, and return where it starts.

        Up to `entries` of its first rows, and later up to `spare` of its last, may be dropped for a better seam.
        """
        if len(self._rows):
            seams = [(*splicing.best_seam(self._rows, self._spare, each, entries), each) for each in candidates]
            mismatch, cut, skip, rows = min(seams, key=lambda seam: seam[0])
            if mismatch > _WORST_SEAM or len(rows := rows[skip:][:frames]) < splicing.OVERLAP:
                raise _MisfitError
            self._rows = splicing.joined(self._rows[: len(self._rows) - cut], rows)
        else:
            self._rows = rows = next(iter(candidates))[self._rng.randrange(entries) :][:frames]
        self._spare = spare
        return len(self._rows) - len(rows)

    def _change_gait(self, gait: str) -> None:
        if self._gait and not gait:
            self._append(self._draw("stop", Fact(self._gait)), _SLACK, _SLACK)
        elif gait and not self._gait and len(self._rows):
            self._append(self._draw("start", Fact(gait)), _SLACK, _SLACK)
        self._gait = gait

    def _go(self, fact: Fact, frames: int) -> Fact:
        """Keep doing something, for about so many frames. Like the other acts, it returns what was done."""
        ahead = fact.action in TRAVEL and fact.way == "forward"
        self._change_gait(("run" if fact.action == "run" else "walk") if ahead else "")
        length = frames + splicing.OVERLAP * bool(len(self._rows))
        start = self._append(self._draw("steady", fact), in_frames(1.3), min(frames // 3, in_frames(0.9)), length)
        return (
            self._steer(fact, start, frames)
            if ahead and frames >= in_frames(2.5) and self._rng.random() >= 0.55
            else fact
        )

    def _steer(self, fact: Fact, start: int, frames: int) -> Fact:
        rng, at = self._rng, np.arange(len(self._rows)) - start
        side, sign = rng.choice((("left", 1), ("right", -1)))
        if frames > in_frames(4) and rng.random() < 0.55:
            way, turns = "circle", (at >= 0) * min(rng.uniform(6.0, 7.5) / frames, 1.5 / features.FPS)
        else:
            way = "about" if fact.action != "run" and frames > in_frames(4.5) and rng.random() < 0.25 else "bend"
            angle = np.pi if way == "about" else np.radians(rng.choice((45, 60, 90, 90, 90, 120)))
            span = rng.uniform(0.8, 1.5) * features.FPS * angle / 1.5
            turns = angle * np.gradient(splicing.ease((at - frames * rng.uniform(0.4, 0.55)) / span + 0.5))
        self._rows = splicing.steered(self._rows, sign * turns)
        return replace(fact, way=way, side=side, degrees=round_degrees(turns.sum()) if way == "bend" else 0)

    def _rest(self, frames: int) -> None:
        if frames > in_frames(0.2):
            self._append(self._draw("steady", _STAND), in_frames(1), in_frames(0.2), frames + splicing.OVERLAP)

    def _perform(self, fact: Fact, frames: int) -> Fact:
        """A move from standing, once or more, with rest around it."""
        rng, begun = self._rng, len(self._rows)
        self._change_gait("")
        fastest = 1.4 if fact.action in ("get up", "lie down") else 1.15
        tempo = 1.0 if fact.action == "jump" else rng.uniform(0.9, fastest)  # gravity sets a jump's
        options = [splicing.at_tempo(rows, tempo) for rows in self._draw("event", fact)]
        idle = frames - (len(self._rows) - begun) - len(options[0])
        if fact.action == "crouch":
            options = [_held(rows, max(idle, in_frames(0.6))) for rows in options]
        elif not begun and fact.action not in DOWN_AND_UP.values():
            self._rest(round(min(idle * rng.uniform(0, 0.5), in_frames(1.5))))
        self._append(options, _SLACK, _SLACK)
        repeats = fact.action in (*COUNTED, "squat")
        while repeats and rng.random() < 0.7 and begun + frames - len(self._rows) > len(options[0]):
            self._append(options, _SLACK, _SLACK)
            fact = replace(fact, times=min(fact.times + 1, MANY))
        if fact.action in DOWN_AND_UP and (idle := begun + frames - len(self._rows)) > 2:
            self._rows = np.vstack([self._rows, splicing.retimed(self._rows[-2:], np.ones(idle))])
        else:
            self._rest(begun + frames - len(self._rows))
        return fact

    def _step(self, fact: Fact, frames: int) -> Fact:
        self._change_gait("")
        stance = splicing.to_and_fro(next(self._draw("steady", _STAND)), frames, 0.5)
        self._append([splicing.stepping(stance, self._rng.uniform(1.4, 2), self._rng.uniform(0.45, 1))], 1, _SLACK)
        return fact

    def _gesture(self, fact: Fact, frames: int) -> Fact:
        """One clip's arms on another's stance or walk."""
        rng = self._rng
        walks = [each for role, each in self._pieces if (role, each.action, each.way) == ("steady", "walk", "forward")]
        base = self._go(rng.choice(walks) if walks and not len(self._rows) and rng.random() < 0.5 else _STAND, frames)
        at = np.arange(len(self._rows)) - (len(self._rows) - frames)
        rise, fall = rng.uniform(0, 0.2) * frames, rng.uniform(0.8, 1) * frames
        ramp = rng.uniform(0.45, 0.7) * features.FPS
        share = splicing.ease((at - rise) / ramp) * splicing.ease((fall - at) / ramp)
        source = next(self._draw("arms", fact))
        arms = splicing.to_and_fro(source, len(at), 0.3 if fact.action.startswith("raise") else rng.uniform(0.8, 1.1))
        self._rows = splicing.with_arms(self._rows, arms, {"left": [0], "right": [1]}.get(fact.side, [0, 1]), share)
        self._spare = in_frames(0.2)
        return fact if base == _STAND else replace(base, meanwhile=fact)


def _beside_others(start: int, stop: int, frames: int, fact: Fact, rng: Random) -> Span[Facts]:
    """One move of a story, with some of its neighbours, of which its caption says nothing. They are often known."""
    first, last = max(start - _CONTEXT, 0), min(stop + _CONTEXT, frames)
    shown = rng.random() < 0.65
    return Span(first, last - first, (fact,), known_first=shown * (start - first), known_last=shown * (last - stop))


def _held(rows: np.ndarray, frames: int) -> np.ndarray:
    """With a pause where the pelvis is lowest."""
    lowest = rows[:, features.HEIGHT].argmin()
    return splicing.retimed(rows, smooth(np.insert(np.arange(len(rows), dtype=float), lowest, [lowest] * frames), 3))
