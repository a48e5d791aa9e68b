"""The grammar of a prompt: its clauses in order of time, and what each states in numbers and sides."""

import re
from typing import NamedTuple

from physdiff_diffusion.text import words

_LATER = r"then|after (?:that|which|this)|afterwards?|next(?! to)|finally|followed by|later|before|subsequently"
_BOUNDARY = re.compile(rf"((?:\s*(?:[,;:!]|\.(?!\d)|\b(?:and|{_LATER})\b)\s*)+|\s+after\s+(?=\w+ing\b))", re.I)
_COUNTS = {"once": 1, "twice": 2, "thrice": 3} | {
    word: number
    for number, word in enumerate(("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 2)
}
_NUMBER = rf"(\d{{1,2}}|{'|'.join(list(_COUNTS)[3:])})"
_TIMES = re.compile(
    rf"\b(?:(once|twice|thrice)|{_NUMBER} ?(?:times|x)|(?:do|does|doing|performs?|throws?) {_NUMBER})\b"
)
_REPEATS = re.compile(r"\b(repeated|continuous|(several|many|multiple|few) times|over and over|keeps? \w+ing)")
_TURNS = re.compile(r"\b(turn|spin|spun|rotat|pivot|veer|swivel|twirl)")
_ONE_PART_TURNS = re.compile(r"\b(head|neck|torso|waist|upper body|arms?|wrists?|hands?|knees?|hips|ankles?)\b")
_DEGREES = re.compile(r"\b(\d{2,3})(?:[ -]?(?:degrees?|deg\b|°)|\s*(?:$|to\b|left|right|turn|spin))")
_NAMED_TURNS = {"quarter turn": 90, "ninety degree": 90, "half turn": 180, "half a turn": 180, "full turn": 360}
_ABOUT_TURN = re.compile(r"\bturn\w* a?round\b(?!.*\b(circle|corner|around|again|back around))")
_CIRCLES = re.compile(
    r"\b(in|around) an? (?!half|semi|partial|quarter)([\w-]+ ){0,3}(?<!half )(?<!semi )(circle|loop)\b"
)
_LEFTWARD = re.compile(r"\b(left|leftwards?|(counter|anti)[- ]?clockwise)\b")
_RIGHTWARD = re.compile(r"\b(right(?! (t?here|now|away|down|back|up))|rightwards?|clockwise)\b")
_IN_PLACE = re.compile(r"\b(in[- ](one |the same )?(place|spot)|on the spot|treadmill|stationary)\b")


class Clause(NamedTuple):
    text: str
    link: str  # the words and marks between it and the one before
    is_later: bool  # the link says so. After a bare "and" or comma, it may be at the same time, or no move at all.


def split(prompt: str) -> list[Clause]:
    """In order of time. Joined by their links they give the prompt back, unless "after" turned two around."""
    parts = ["", *_BOUNDARY.split(prompt.strip())]
    clauses: list[Clause] = []
    for link, text in zip(parts[::2], parts[1::2], strict=True):
        if not words.split(text):
            continue
        if link.strip().lower() == "after" and clauses:
            clauses[-1:] = clauses[-1]._replace(text=text), Clause(clauses[-1].text, ", then ", True)
        else:
            clauses.append(Clause(text, link, bool(re.search(rf"[;.]|\b({_LATER})\b", link, re.I))))
    return clauses


def predicate(clause: str) -> list[str]:
    """Its words from the verb on. Of a title with no verb, such as "a high kick", all of them."""
    found = words.split(clause)
    if found[:1] in (["make"], ["have"], ["let"]) and found[1:2] in (["the"], ["him"], ["her"], ["them"], ["it"]):
        return found[3 if found[1] == "the" else 2 :] or found
    if not has_subject(clause):
        return found
    for index, word in enumerate(found[1:], start=1):
        after_noun = found[index - 1] not in words.DETERMINERS
        inflected = re.search(r"([^su']s|ing|ed)$", word) is not None
        if after_noun and (word in words.AUXILIARIES or inflected or found[index - 1] in words.PRONOUNS):
            return found[index:]
    return found


def has_subject(clause: str) -> bool:
    first = words.split(clause)[:1]
    return bool(first) and first[0] in words.DETERMINERS | words.PRONOUNS


def side(clause: str) -> str:
    """ "left" or "right", if it names just one."""
    left, right = _LEFTWARD.search(clause.lower()), _RIGHTWARD.search(_LEFTWARD.sub("", clause.lower()))
    return "" if bool(left) == bool(right) else "left" if left else "right"


def names_a_limb(clause: str) -> bool:
    """Whether it says which hand or foot is to do the move."""
    return bool(side(clause)) and re.search(r"\b(hand|arm|fist|foot|leg)\b", clause.lower()) is not None


def times(clause: str) -> int:
    """How often the move is to be done; 0 if it does not say, and -1 if over and over."""
    if not (match := _TIMES.search(clause.lower())):
        return -1 if _REPEATS.search(clause.lower()) else 0
    said = next(filter(None, match.groups()))
    return _COUNTS.get(said) or int(said)


def turn_degrees(clause: str) -> int:
    """The size of a turn of the whole body; 0 if it states none, or more than one."""
    text = clause.lower().replace("-turn", " turn")
    if not _TURNS.search(text) or _ONE_PART_TURNS.search(text):
        return 0
    stated = [*map(int, _DEGREES.findall(text)), *(size for name, size in _NAMED_TURNS.items() if name in text)]
    if not stated and _ABOUT_TURN.search(text):
        stated = [180]
    return stated[0] * max(times(clause), 1) if len(stated) == 1 else 0


def goes_round(clause: str) -> bool:
    """Whether the body is to go round a whole circle."""
    return _CIRCLES.search(clause.lower()) is not None and not _ONE_PART_TURNS.search(clause.lower())


def in_place(clause: str) -> bool:
    return _IN_PLACE.search(clause.lower()) is not None
