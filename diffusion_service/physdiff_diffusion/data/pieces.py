"""Stretches of clips that show one thing cleanly, for `stories` to put together."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from physdiff.motion.signal import runs, smooth
from physdiff_diffusion.data import captions, splicing
from physdiff_diffusion.data.captions import Fact
from physdiff_diffusion.data.phases import ACTIONS, POSES, UNKNOWN, Phases
from physdiff_diffusion.models.native import features
from physdiff_diffusion.models.native.features import frames

STEADY = {"stand", "hop", "jumping jacks", "jog in place", "crawl", *captions.TRAVEL}
EVENTS = ("jump", "kick", "punch", "turn", "squat", "kneel", "pick up", "bend over")  # from standing to standing
DOWN_AND_UP = {"lie down": "get up", "sit down": "stand up"}
_UPPER_BODY = {"clap", "talk", "text", "drink", "cheer", "box", "argue", "phone", "eat", "hold umbrella"}
_UNDONE = DOWN_AND_UP | {up: down for down, up in DOWN_AND_UP.items()}
_MARGIN = frames(0.5)  # on each side of an event
_STANDING_M = 0.82  # the least height of the pelvis


class Piece(NamedTuple):
    role: str  # "steady" can be cut anywhere, "event" is used whole, "arms" lends its arms, "start" and "stop" bridge
    fact: Fact
    rows: np.ndarray


def of_loop(rows: np.ndarray, phases: Phases) -> Iterator[Piece]:
    found = captions.facts(phases, 0, len(rows))
    straight = len(found) == 1 and found[0].way in ("", "forward", "backward", "sideways")
    if straight and found[0].action in STEADY and (phases.actions == found[0].action).mean() > 0.9:
        yield Piece("steady", found[0], rows)


def of_clip(rows: np.ndarray, phases: Phases) -> Iterator[Piece]:
    if action := phases.activity:
        yield from (piece for piece in _gestures(rows, phases) if piece.fact.action in POSES)
        fact, seconds = Fact(action, side=phases.side), len(rows) / features.FPS
        if ACTIONS[action].get("once") and "final" not in ACTIONS[action] and 1.8 < seconds < 7:
            yield Piece("event", fact, rows)
        elif not ACTIONS[action].keys() & {"once", "acrobatic"} and seconds > 7:
            if action in _UPPER_BODY:
                yield Piece("arms", replace(fact, side=""), rows[len(rows) // 2 - frames(2) :][: frames(4)])
            yield Piece("steady", fact, rows[len(rows) // 2 - frames(3.5) :][: frames(7)])
        return
    stop = 0
    for (action, _), group in groupby(zip(phases.actions, phases.details, strict=True)):
        start, stop = stop, stop + len(list(group))
        if action in EVENTS or action in _UNDONE:
            yield from _event(rows, phases, start, stop)
    yield from _gestures(rows, phases)
    yield from _bridges(rows, phases)


def _event(rows: np.ndarray, phases: Phases, start: int, stop: int) -> Iterator[Piece]:
    if not (found := captions.facts(phases, start, stop)) or not frames(0.7) <= stop - start <= frames(7.5):
        return
    fact, idle = found[0], np.isin(phases.actions, (UNKNOWN, "stand", "sit", "lie", "crouch"))
    idle[start:stop] = True
    first, last = next(span for span in runs(idle) if span[1] >= stop)
    first, last = max(first, start - _MARGIN), min(last, stop + _MARGIN)
    ends = [first] * (fact.action not in DOWN_AND_UP.values()) + [last - 1] * (fact.action not in DOWN_AND_UP)
    if rows[ends, features.HEIGHT].min() > _STANDING_M and phases.speed[ends].max() < 0.6 and fact.pace != "low":
        # Where the clip has no margin to fade through, the pose is held.
        at = np.arange(start - _MARGIN, stop + _MARGIN, dtype=float).clip(first, last - 1)
        whole = splicing.retimed(rows[first:last], smooth(at - first, 1.5))
        yield Piece("event", fact, whole)
        if fact.action in _UNDONE:
            yield Piece("event", replace(fact, action=_UNDONE[fact.action]), splicing.reversed_(whole))


def _gestures(rows: np.ndarray, phases: Phases) -> Iterator[Piece]:
    """Arms while they wave, or are held high."""
    high = (phases.arms[..., 1] > 0.4) & (phases.hand_speed < 0.6) & (rows[:, features.HEIGHT, None] > _STANDING_M)
    waving = (phases.arms[..., 1] > -0.05) & (phases.actions == "wave")[:, None]
    for pose in POSES:
        spells = (rows[start:stop] for start, stop in runs(phases.actions == pose) if stop - start >= frames(1))
        yield from (Piece("arms", Fact(pose), spell[len(spell) // 4 :][: frames(2)]) for spell in spells)
    for one, two, mask, shortest in (
        ("wave", Fact("wave", side="both"), waving, frames(0.9)),
        ("raise hand", Fact("raise arms"), high, frames(0.5)),
    ):
        holds = {Fact(one, side="left"): mask[:, 0], Fact(one, side="right"): mask[:, 1], two: mask.all(axis=1)}
        for fact, held in holds.items():
            spells = (rows[start + 1 : stop - 1] for start, stop in runs(held) if stop - start >= shortest)
            yield from (Piece("arms", fact, spell[: frames(2)]) for spell in spells)


def _bridges(rows: np.ndarray, phases: Phases) -> Iterator[Piece]:
    """From rest to a steady pace straight ahead, and back."""
    plain = np.isin(phases.actions, (UNKNOWN, "stand", "walk", "run")) & np.isin(phases.details, ("", "forward"))
    plain &= (rows[:, features.HEIGHT] > _STANDING_M) & (np.abs(rows[:, features.TURN]) < 0.6 / features.FPS)
    for action, cruising in ("walk", 0.8), ("run", 2.0):
        for start, stop in runs((phases.speed > 0.12) & (phases.speed < cruising)):
            first, last = max(start - _MARGIN, 0), stop + _MARGIN
            before, after = phases.speed[[start - 1, stop % len(rows)]] >= cruising
            if before != after and 0 < start < stop < min(len(rows), start + frames(1.8)) and plain[first:last].all():
                yield Piece("stop" if before else "start", Fact(action), rows[first:last])
