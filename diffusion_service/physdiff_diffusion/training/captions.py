"""Sentences for a stretch of motion, put together from its phases. They are model-labelled, not CMU's."""

import re
from collections.abc import Container
from dataclasses import dataclass
from itertools import groupby
from random import Random

import numpy as np

from physdiff_diffusion.training.phases import ACTIONS, GAITS, UNKNOWN, Phases

_TRAVEL = {"walk", "run", *GAITS}
_COUNTED = {"jump", "kick", "punch"}
_SUBJECTS = ("a person",) * 8 + ("a man", "a woman", "someone", "the person", "a figure", "the character", "he", "she")
_WAYS = {
    "forward": ("forward", "forward", "forward", "forwards", "ahead", "straight ahead", "in a straight line", "", ""),
    "backward": ("backward", "backwards", "backwards", "back", "in reverse"),
    "sideways": ("sideways to the <side>", "sideways to the <side>", "sideways", "to the <side> side", "to the <side>"),
    "bend": (
        "forward and {turn} <side>",
        "and {turn} <side>",
        "and {turn} to the <side>",
        "forward, veering <side>",
        "in a curve to the <side>",
    ),
    "about": (
        "forward, {turn} around and {come} back",
        "and {turn} around",
        "forward and {make} a u-turn to the <side>",
    ),
    "circle": (
        "in a circle",
        "in a circle",
        "in a <clock> circle",
        "around in a circle to the <side>",
        "in circles",
        "<clock>",
    ),
    "wander": ("around", "about", "back and forth", "around in different directions", "in a zigzag"),
    "up": ("", "", "", "up", "up", "in place", "straight up", "into the air", "on the spot"),
    "leap": ("forward", "forward", "forwards", "ahead", "a long way forward", ""),
    "spin": ("and {spin} around", "and {turn} in the air", "with a twist"),
    "turn": ("to the <side>", "<side>", "around", "around to the <side>", "<clock>"),
}
_PACE = {
    "slow": ("slowly", "slowly", "at a slow pace", ""),
    "fast": ("quickly", "fast", "at a fast pace", ""),
    "": ("",),
}
_TIMES = {
    2: ("twice", "two times", "", ""),
    3: ("repeatedly", "several times", "again and again", "", "", ""),
}
_DOUBLED = re.compile(  # verbs whose last letter doubles before -ing
    "run|jog|step|hop|sit|get|put|jab|squat|hit|spar|slip|dig|chop|mop|drum|swim|drag|tug|sob|flap|strut|shrug|spin"
)


@dataclass(frozen=True)
class Fact:
    """One thing that happens."""

    action: str
    way: str = ""  # a key of _WAYS
    side: str = ""
    pace: str = ""
    times: int = 1


def facts(phases: Phases, start: int, stop: int) -> tuple[Fact, ...]:
    """What happens in these frames, in order. Empty if that is unclear, or too much for one sentence."""
    spans: list[tuple[str, str, int, int, int]] = []
    at, explained = start, 0
    for (action, detail), group in groupby(zip(phases.actions[start:stop], phases.details[start:stop], strict=True)):
        first, at = at, at + len(list(group))
        if action != UNKNOWN and at - first >= min(0.7 * phases.fps, stop - start):
            explained += at - first
            if action == "stand":
                continue
            if spans and spans[-1][:2] == (action, detail):
                spans[-1] = (action, detail, spans[-1][2], at, spans[-1][4] + 1)
            else:
                spans.append((action, detail, first, at, 1))
    if explained < 0.65 * (stop - start):
        return ()
    if not spans:
        return (Fact("stand"),) if explained > 0.9 * (stop - start) else ()
    actions = {span[0] for span in spans}
    if len(spans) <= 3:
        return tuple(_fact(phases, *span) for span in spans)
    if len(travel := actions - {"turn"}) == 1 and travel <= _TRAVEL:
        return (Fact(travel.pop(), "wander"),)
    return ()


def _fact(phases: Phases, action: str, detail: str, start: int, stop: int, times: int) -> Fact:
    side = detail if detail in ("left", "right", "both") else ""
    if action == "turn":
        return Fact(action, "turn", side)
    if action in _COUNTED:
        times = min(max(times, round((stop - start) / phases.fps / 1.7)), 3)
        way = "sideways" if side else detail.replace("forward", "leap")
        return Fact(action, way if action == "jump" else "", side, times=times)
    if action not in _TRAVEL:
        return Fact(action, side=side)

    slow, fast = (2.3, 3.3) if action == "run" else (0.75, 1.4)
    speed = phases.speed[start:stop].mean()
    pace = "" if detail != "forward" or action in GAITS else "slow" if speed < slow else "fast" if speed > fast else ""
    if detail != "forward":
        return Fact(action, "sideways" if side else detail, side, pace)
    heading = phases.heading[start:stop]
    turned, swing = heading[-1] - heading[0], np.ptp(heading)
    side = "left" if turned > 0 else "right"
    quarters = np.diff(heading[np.linspace(0, len(heading) - 1, 5).astype(int)]) * np.sign(turned)
    if swing < 0.6:
        return Fact(action, "forward", pace=pace)
    if abs(turned) < 0.65 * swing:
        return Fact(action, "wander", pace=pace)
    if abs(turned) > 2.8 and quarters.min() > 0.12 * abs(turned):
        return Fact(action, "circle", side, pace)
    return Fact(action, "bend" if abs(turned) < 2.4 else "about" if abs(turned) < 4.2 else "wander", side, pace)


def _inflect(phrase: str, form: str) -> str:
    def verb(match: re.Match[str]) -> str:
        word = match[1]
        if form == "s":
            return "cries" if word == "cry" else word + ("es" if word.endswith(("o", "x", "ch", "sh", "ss")) else "s")
        if form == "ing":
            stem = (
                "ly" if word == "lie" else word + word[-1] if _DOUBLED.fullmatch(word) else re.sub("(?<!o)e$", "", word)
            )
            return stem + "ing"
        return word

    return re.sub(r"\{(\w+)\}", verb, phrase)


def _phrase(fact: Fact, rng: Random) -> str:
    phrase = rng.choice(ACTIONS[fact.action]["say"])
    way = rng.choice(_WAYS[fact.way]) if fact.way else ""
    if fact.action in ("walk", "run"):
        if fact.action == "run" and fact.pace:
            phrase = rng.choice(("{run}", "{sprint}" if fact.pace == "fast" else "{jog}"))
        elif "{jog}" in phrase or not way:
            phrase = f"{{{fact.action}}}"  # "moves" or "goes" alone would say nothing
        if fact.way == "sideways" and rng.random() < 0.3:
            phrase, way = "{sidestep}", rng.choice(("to the <side>", "<side>"))
        pace = rng.choice(_PACE[fact.pace])
        phrase += f" {pace} <way>" if "{" in way or rng.random() < 0.3 else f" <way> {pace}"
    phrase = phrase.replace("<way>", way) + " " + (rng.choice(_TIMES[fact.times]) if fact.times > 1 else "")
    if fact.side == "both":
        phrase = re.sub(r"the <side> (\w+)", r"both \1s", phrase)
    phrase = re.sub(
        r"the (?=<side> (hand|arm|leg|foot|fist))",
        rng.choice(("the ", "the ", "their ", "his ", "her ")),
        phrase,
    )
    clock = "clockwise" if fact.side == "right" else rng.choice(("counterclockwise", "anticlockwise"))
    return phrase.replace("<side>", fact.side).replace("<clock>", clock)


def sentence(happenings: tuple[Fact, ...], rng: Random) -> str:
    phrases = [_phrase(fact, rng) for fact in happenings]
    body = phrases[0]
    for index, phrase in enumerate(phrases[1:], start=2):
        body += rng.choice((" and ", " and then ", ", then ") if index == len(phrases) else (", ", ", then ")) + phrase
    subject = rng.choice(_SUBJECTS)
    lead, form = rng.choices(
        [(subject, "s"), (f"{subject} is", "ing"), (subject, "ing"), ("", "ing"), ("", "")], (12, 3, 1, 2, 2)
    )[0]
    return " ".join(f"{lead} {_inflect(body, form)}".split()).replace(" ,", ",") + rng.choice(("", "", "."))


def label_prompts(actions: Container[str]) -> dict[str, str]:
    """The prompt that each `action=` label stands for."""
    prompts = {}
    for name, entry in ACTIONS.items():
        phrase = entry["say"][0] + (" <way>" if name in ("walk", "run") else "")
        way = "forward" if name in _TRAVEL else "around" if name == "turn" else ""
        phrase = phrase.replace("<way>", way).replace("<side>", "right")
        prompts[name] = " ".join(f"a person {_inflect(phrase, 's')}".split())
    return {name: prompt for name, prompt in prompts.items() if name in actions}
