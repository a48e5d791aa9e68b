"""What happens in a stretch of motion, and sentences that say so. They are model-labelled."""

from collections.abc import Container
from dataclasses import dataclass, replace
from itertools import chain, groupby
from random import Random

import numpy as np

from physdiff_diffusion.data.grammar import WORDINGS, expand, inflect, tidy
from physdiff_diffusion.data.phases import ACTIONS, GAITS, UNKNOWN, Phases
from physdiff_diffusion.text import words

TRAVEL = {"walk", "run", *GAITS}
COUNTED = {"jump", "kick", "punch"}
_SCENERY = ("other", "target", "thing", "item", "site")
MANY = 6
_TIMES = {2: "twice", 3: "three", 4: "four", 5: "five", MANY: "often"}  # their manners in wordings.toml
_ROUND_DEGREES = np.array([45, 60, 90, 120, 135, 180, 270, 360])
_TENSES = {("", "s"): 14, ("is", "ing"): 4, ("", "ing"): 2, ("(starts to|has to|decides to|will)", ""): 1}  # odds
_IMPLIED = {"lie": ("lie down", "get up"), "sit": ("sit down", "stand up")}  # go without saying next to these


@dataclass(frozen=True)
class Fact:
    """One thing that happens."""

    action: str
    way: str = ""  # one of wordings.toml's ways
    side: str = ""
    pace: str = ""  # one of its manners
    times: int = 1  # up to 5, or MANY
    degrees: int = 0  # of a turn, where it is near a round figure
    meanwhile: "Fact | None" = None


Facts = tuple[Fact, ...]


def facts(phases: Phases, start: int, stop: int) -> Facts:
    """What happens in these frames, in order. Empty if that is unclear, or too much for one sentence."""
    spans: list[tuple[str, str, int, int, int]] = []
    at, explained = start, 0
    for (action, detail), group in groupby(zip(phases.actions[start:stop], phases.details[start:stop], strict=True)):
        first, at = at, at + len(list(group))
        if action != UNKNOWN and at - first >= min(0.7 * phases.fps, stop - start):
            explained += at - first
            if action == "stand" or (action == "turn" and np.ptp(phases.heading[first:at]) < 0.9):
                continue
            if spans and spans[-1][:2] == (action, detail):
                spans[-1] = (action, detail, spans[-1][2], at, spans[-1][4] + 1)
            else:
                spans.append((action, detail, first, at, 1))
    if explained < 0.7 * (stop - start):
        return ()
    if not spans:
        return (Fact("stand"),) if (phases.actions[start:stop] == "stand").mean() > 0.95 else ()
    actions = {span[0] for span in spans}
    spans = [span for span in spans if actions.isdisjoint(_IMPLIED.get(span[0], ()))]
    if len(spans) <= 3:
        stops = spans[-1][0] in TRAVEL and phases.speed[stop - round(0.7 * phases.fps) : stop].max(initial=0) < 0.15
        return tuple(_fact(phases, *span) for span in spans) + (Fact("stop"),) * bool(stops)
    if len(travel := actions - {"turn"}) == 1 and travel <= TRAVEL:
        return (Fact(travel.pop(), "wander"),)
    return ()


def _fact(phases: Phases, action: str, detail: str, start: int, stop: int, times: int) -> Fact:
    side, heading = detail if detail in ("left", "right", "both") else "", phases.heading[start:stop]
    if action == "turn":
        return Fact(
            action,
            ("turn", "half", "full")[np.digitize(np.ptp(heading), (2.3, 4.7))],
            side,
            degrees=round_degrees(np.ptp(heading)),
        )
    if action in COUNTED:
        times = max(times, round((stop - start) / phases.fps / 1.7))
        fact = Fact(action, side=side, times=times if times <= 2 else MANY)
        if action != "jump":
            return fact
        height = ("low", "", "high")[np.digitize(phases.root[start:stop, 1].max(), (1.09, 1.3))]
        return replace(fact, way="sideways" if side else detail.replace("forward", "leap"), pace=height)
    if action not in TRAVEL:
        return Fact(action, side=side)
    if detail != "forward":
        return Fact(action, "sideways" if side else detail, side)

    speed = np.median(phases.speed[start:stop])
    bounds = (2.7, 3.5) if action == "run" else (0.8, 1.4)
    pace = "" if action in GAITS else ("slow", "", "fast")[np.digitize(speed, bounds)]
    turned, swing = heading[-1] - heading[0], np.ptp(heading)
    side = "left" if turned > 0 else "right"
    quarters = np.diff(heading[np.linspace(0, len(heading) - 1, 5).astype(int)]) * np.sign(turned)
    if swing < 0.7:
        return Fact(action, "forward", pace=pace)
    if abs(turned) < 0.65 * swing:
        return Fact(action, "wander", pace=pace)
    if abs(turned) > max(2.8, 0.6 * len(heading) / phases.fps) and quarters.min() > 0.12 * abs(turned):
        return Fact(action, "circle", side, pace)
    way = "bend" if abs(turned) < 2.4 else "about" if abs(turned) < 4.2 else "wander"
    return Fact(action, way, side, pace, degrees=round_degrees(turned) if way == "bend" else 0)


def round_degrees(radians: float) -> int:
    """The round figure within 12 degrees of this turn, or 0."""
    misses = np.abs(_ROUND_DEGREES - abs(np.degrees(radians)))
    return int(_ROUND_DEGREES[misses.argmin()]) if misses.min() <= 12 else 0


def _phrase(fact: Fact, person: dict[str, list[str]], rng: Random) -> str:
    """A verb phrase or a noun."""
    entry, turning = ACTIONS[fact.action], "clockwise" if fact.side == "right" else "counterclockwise"
    names = person | {
        "side": [fact.side],
        "clock": WORDINGS[turning],
        "way": WORDINGS["ways"].get(fact.way, [""]),
    }
    if fact.degrees and rng.random() < 0.4:
        angle = f"{fact.degrees} degrees (<sideward>|<sideward>|<clock>)"
        names["way"] = [angle if fact.action == "turn" else f"(forward|) and {{turn}} {angle}"]
    kind = "both" if fact.side == "both" and "both" in entry else rng.choice(["say", "say", fact.way, fact.pace])
    phrase = expand(entry.get(kind, entry["say"]), names, rng)
    said = kind == fact.pace or (fact.action == "run" and fact.pace == "slow" and rng.random() < 0.7)
    for manner in "" if said else fact.pace, _manner_of_count(fact, rng):
        if manner and rng.random() < 0.85:
            adverb = expand(WORDINGS["manners"][manner], names, rng)
            leads = adverb.endswith("ly") and phrase[0] == "{" and rng.random() < 0.3
            phrase = f"{adverb} {phrase}" if leads else f"{phrase} {adverb}"
    if fact.meanwhile:
        first, second = rng.sample([_verbal(phrase), _verbal(_phrase(fact.meanwhile, person, rng))], 2)
        ongoing = inflect(second, "ing")
        return rng.choice([f"{first} while {ongoing}", f"{first}, {ongoing}", f"{first} and {second} at the same time"])
    return phrase


def _manner_of_count(fact: Fact, rng: Random) -> str:
    if fact.times == 1:
        return "once" if fact.action in COUNTED and rng.random() < 0.15 else ""
    return _TIMES[MANY if fact.times > 2 and rng.random() < 0.3 else fact.times]


def _verbal(phrase: str) -> str:
    has_verb = "{" in " ".join(phrase.split()[:3]) and not phrase.startswith(("a ", "an "))
    return phrase if has_verb else f"{{do}} {phrase}"


def sentence(happenings: Facts, rng: Random) -> str:
    """A statement about someone, an order, or a title with no subject."""
    who = rng.choices(("anyone", "he", "she", "you", "nobody"), (11, 2, 2, 3, 2))[0]
    owner = {"he": "his", "she": "her", "you": "your"}.get(who) or rng.choice(("his", "her", "their"))
    person = {"the": ["the", owner, owner], "self": [{"his": "him", "their": "them"}.get(owner, owner) + "self"]}

    def draw(name: str, chance: float = 1.0) -> str:
        return expand(WORDINGS[name], person, rng) if rng.random() < chance else ""

    phrases = [_phrase(fact, person, rng) for fact in happenings]
    if who != "nobody":
        phrases = [_verbal(phrase) for phrase in phrases]
    body = phrases[0] + "".join(f" {draw('then')} {later}" for later in phrases[1:])
    if rng.random() < 0.2 and len(phrases) == 2:
        early, late = map(_verbal, phrases)
        doing, sequel = inflect(late, "ing"), inflect(phrases[1], "ing")
        body = rng.choice((f"{early} before {doing}", f"first {early}, then {late}", f"{early}, followed by {sequel}"))
    if who == "you":
        lead, ending = draw("order"), ""
    elif who == "nobody":
        lead, ending, body = "", rng.choice(("ing", "ing", "")), f"{body} {draw('clip')}"
    else:
        link, ending = rng.choices(list(_TENSES), list(_TENSES.values()))[0]
        lead = f"{draw('opening', 0.1)} {draw(who)} {expand([link], {}, rng)}"
    text = tidy(inflect(f"{lead} {body} {draw('setting', 0.25)}", ending))
    return text + rng.choice(("", "", "", ".", ".", "!" * (who == "you")))


def label_prompts(actions: Container[str]) -> dict[str, str]:
    """The prompt that each `action=` label stands for."""
    prompts = {}
    for name, entry in ACTIONS.items():
        names = {
            "way": ["forward" if name in TRAVEL else "around" if name == "turn" else ""],
            "side": ["right"],
            "the": ["the"],
        }
        prompts[name] = tidy("a person " + inflect(expand(entry["say"][:1], names, Random(0)), "s"))
    return {name: prompt for name, prompt in prompts.items() if name in actions}


def phrases(action: str) -> list[str]:
    """Ways to ask for an action, with nothing about the scene, and no side. A verb that needs an object is left out."""
    entry, rng = ACTIONS[action], Random(0)
    blanks = dict.fromkeys(("way", "side", "the", "self", "clock", "sideward", "route", *_SCENERY), ("",))
    names = blanks | {
        "here": ("in place", "on the spot"),
        "hand": ("hand", "arm"),
        "leg": ("leg", "foot"),
        "floor": ("floor", "ground"),
    }
    found = set()
    wordings = [patterns for patterns in entry.values() if isinstance(patterns, list)]
    for pattern in chain(*wordings):
        lacks_object = any(f"<{name}>" in pattern for name in _SCENERY)
        for _ in range(10 * pattern.count("|") + 1):
            phrase = tidy(inflect(expand([pattern], names, rng), ""))
            if len(stems := words.stems(phrase)) > 1 or not lacks_object or stems == words.stems(action):
                found.add(phrase)
    return sorted(found - {""})
