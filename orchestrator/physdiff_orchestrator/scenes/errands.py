"""What a move's words ask the body to do with a scene."""

import re
from typing import Literal, NamedTuple

from physdiff.motion.report import Segment

Kind = Literal["up", "down", "over", "to steps", "to seat", "along"]

WALKS = "a person walks forward"

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_COUNT = re.compile(rf"\b(\d{{1,3}}|{'|'.join(_NUMBERS)}) (?:steps?|stairs?)\b")
_STAIRS = re.compile(
    r"stair(s|case|way)?\b|\b(up|down|climb\w*|ascend\w*|descend\w*|to|towards?)"
    rf"( (the|some|a|few|several|flight|set|of|\d+|{'|'.join(_NUMBERS)}))+ steps\b|\b(climb|ascend|descend)\w* steps\b"
)
_BOX = re.compile(r"\b(box(es)?|ledge|platform|stage|block|crate|kerb|curb|podium|the step|a step)\b")
_SEAT = re.compile(r"\b(\w*chair|seat|bench|stool|sofa|couch)\b")
_GOES = re.compile(
    r"\b(walk|go(es|ing)?\b|step(s|ping|ped)\b|step (up|down|o)|climb|ascend|descend|run|ran\b|jog|head|com(e|ing)|"
    r"mak(e|ing)|tak(e|ing)|mov(e|ing)|hurr|rush|sneak|creep|march|stroll|limp|trudg|tiptoe|approach|get)"
)
_WAYS = re.compile(r"\b(?:(?P<down>down(?:stairs)?|descend\w*|off)|(?P<up>up(?:stairs)?|ascend\w*|on ?to))\b")
_OTHER_UP_OR_DOWN = re.compile(
    r"\b(pick|put|set|plac|lift|hold|look|ben[dt]|rais|stand|reach)\w*( \w+){0,2}? (up|down)\b"
)
_TOWARDS = re.compile(r"\b((?<!on )to|towards?|approach\w*) (the|a|an|his|her|their)\b(?! top| bottom)")
_OVER = re.compile(r"\b(step\w*( \w+ly)?|walk\w*) over\b(?! to)")
_SITS = re.compile(
    r"\b(sits?|sitting|sat|seated|a seat|(from|out of|off) \w+ (\w*chair|seat|bench|stool|sofa|couch))\b"
)
_GAIT_TO_GOAL = re.compile(
    r"\b((?:walk|run|jog|sneak|creep|march|stroll|limp|trudg|tiptoe)\w*(?: \w+ly)?) "
    rf".*(?:stair\w*|\bsteps\b|{_BOX.pattern}|{_SEAT.pattern})"
)
_TRAVELS = re.compile(r"\b(walk|run|jog|go(es|ing)?\b)")
_TURNS = re.compile(r"\b(turn|pivot|spin)")


class Errand(NamedTuple):
    kind: Kind
    stairs: bool = False  # they are named, as against a box
    steps: int = 0  # if their number is stated


def of(move: Segment) -> list[Errand]:
    """Return the move's errands in order. It has two if it goes up and down."""
    text = _OTHER_UP_OR_DOWN.sub("", _text(move))
    if sits(move) or not _GOES.search(text):
        return []
    stairs, towards = bool(_STAIRS.search(text)), bool(_TOWARDS.search(text))
    if _OVER.search(text) and not stairs:
        return [Errand("over")]
    if _SEAT.search(text) and towards:
        return [Errand("to seat")]
    if not (stairs or _BOX.search(text) or re.search(r"\bstep\w* (up|down)\b", text)):
        return []
    if towards and not re.search(r"\b(climb|ascend|descend)|\b(up|down) (the|a|\w+ st)", text):
        return [Errand("to steps", stairs)]
    kinds: dict[Kind, None] = {"down" if way["down"] else "up": None for way in _WAYS.finditer(text)}
    if not kinds and (stairs or "climb" in text):
        kinds = {"up": None}
    return [Errand(kind, stairs, _count(text)) for kind in kinds]


def on_the_level(move: Segment) -> str:
    """Return the prompt that draws an errand on a level floor: its gait and what else it says, but not its goal."""
    prompt, found = _GAIT_TO_GOAL.subn(r"\1 forward", _text(move), count=1)
    return prompt if found else WALKS


def sits(move: Segment) -> bool:
    return bool(_SITS.search(_text(move)))


def only_turns(move: Segment) -> bool:
    return bool(_TURNS.search(_text(move))) and not _TRAVELS.search(_text(move))


def _text(move: Segment) -> str:
    return (move.prompt or move.action).lower()


def _count(text: str) -> int:
    stated = _COUNT.search(text)
    if not stated or "at a time" in text:
        return 0
    return int(stated[1]) if stated[1].isdigit() else _NUMBERS.index(stated[1]) + 1
