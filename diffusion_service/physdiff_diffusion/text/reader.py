"""A prompt, read as the moves that it asks for in order."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from physdiff.errors import InvalidInputError
from physdiff_diffusion.text import clauses, repertoire, words
from physdiff_diffusion.text.clauses import Clause
from physdiff_diffusion.text.matcher import Match, Matcher

_AT_ONCE = re.compile(r"^\W*(while|whilst|as|with|without)\b|same time|simultaneous", re.IGNORECASE)
_TWO_AT_ONCE = re.compile(r"\b(while|whilst|same time|simultaneously)\b", re.IGNORECASE)
_TRAVELS = frozenset(words.stems("walk run jog sprint march crawl"))
_ARMS = re.compile(r"\b(arms?|hands?)\b", re.IGNORECASE)
_POSTURES = ("stand", "lie")  # a clause that starts with one is often about something else
_ONLY_A_WAY = re.compile(r"\W*(forwards?|backwards?|(to (the|his|her|their) )?(left|right))\W*", re.IGNORECASE)
_ENDS_WITH_A_WAY = re.compile(r"(forwards?|backwards?|left|right)\W*$", re.IGNORECASE)
_ON_A_SEAT = ("sit down", "stand up")  # whose examples use a chair
_ON_THE_FLOOR = re.compile(r"floor|ground|lying|laying|crouch|squat|kneel|cross")
_RETURNS = re.compile(r"\b(walk|run|jog|come|go|head)(\w*) back\b(?! (and|up))", re.IGNORECASE)
_RISES = re.compile(r"\b((get|stand|rise|come)\w* (back )?up|rises?|stands?)( again)?\W*$", re.IGNORECASE)
_ONLY_SITS = re.compile(r"\bsits?\W*$", re.IGNORECASE)
_LYING = ("lie", "lie down", "fall", "die", "crawl", "push-up", "sit-up", "sleep", "sit on the floor", "meditate")
_RISING_FROM = dict.fromkeys(("sit", "sit down"), "stands up from a chair")
_RISING_FROM |= dict.fromkeys(_LYING, "gets up from the floor")


class Reading(NamedTuple):
    text: str  # to condition the denoiser on
    name: str  # of the move that it names, if any
    is_alone: bool  # it asks for that move and nothing else, so an example of the move will do


class Reader:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._match = lru_cache(maxsize=4096)(matcher.match)

    def moves(self, prompt: str, insist: bool = False) -> list[Reading]:
        """One for each move. Without `insist`, a prompt that has a move which the model does not know is refused."""
        parts, whole = clauses.split(prompt), self._match(prompt)
        if whole and whole.is_sure and sorted(whole.stems) == sorted(repertoire.naming_stems(prompt)):
            return [Reading(prompt, whole.name, True)]  # it is one of the move's phrases, such as a user's own caption
        if not insist:
            self._check(prompt, parts)
        groups: list[Clause] = []
        for clause in _with_verbs(parts):
            if groups and not self._follows(groups[-1], clause):
                groups[-1] = groups[-1]._replace(text=groups[-1].text + clause.link + clause.text)
            else:
                groups.append(clause)
        if len(groups) < 2:
            return [self.reading(prompt)]
        readings: list[Reading] = []
        for group in groups:
            text = _in_context(group.text.strip(), readings[-1].name if readings else "")
            readings.append(self.reading(_with_subject(text)))
        return readings

    def reading(self, text: str) -> Reading:
        """The text as one move."""
        match = self._main_match(text) or Match("")
        also_travels = not _TRAVELS.isdisjoint(set(words.stems(text)) - match.stems)
        if match.name in _ON_A_SEAT and _ON_THE_FLOOR.search(text):
            return Reading(text, match.name, False)
        if match.name in _POSTURES and not self._matcher.is_plain(text, match.name):
            return Reading(text, match.name, False)
        return Reading(text, match.name, match.is_sure and not also_travels and not _TWO_AT_ONCE.search(text))

    def _main_match(self, text: str) -> Match | None:
        """Of the whole text, or of its first clause that has a subject, if others only set the scene for that."""
        parts = clauses.split(text)
        first = next((index for index, part in enumerate(parts) if clauses.has_subject(part.text)), 0)
        whole = self._match("".join(part.link + part.text for part in parts[first:]) if first else text)
        opening = self._match(parts[first].text) if parts else None
        return opening if opening and opening.is_sure and not (whole and whole.is_sure) else whole

    def _follows(self, earlier: Clause, clause: Clause) -> bool:
        """Whether the clause is a move of its own, after the earlier one."""
        before, match = self._main_match(earlier.text), self._match(clause.text)
        if not before or not match or _AT_ONCE.search(clause.text):
            return False
        if clauses.has_subject(clause.text) and not clauses.has_subject(earlier.text) and clause.link.strip() == ",":
            return False  # the earlier one only sets the scene: "facing front, she steps aside"
        together = self._main_match(earlier.text + clause.link + clause.text)
        if together and together.stems > before.stems and not together.stems.isdisjoint(words.stems(clause.text)):
            return False  # one phrase spans both: "slips and falls"
        travels = not _TRAVELS.isdisjoint(before.stems)
        if _RISES.search(clause.text) and not travels:  # out of a squat or a bend, it is the end of that move
            return before.name in _RISING_FROM
        if clause.is_later:
            return True
        # "walks, waving" is one move and "walking and jumping" two, but arms can be busy on the way.
        arms_on_the_way = travels and _ARMS.search(clause.text) is not None
        accompanies = _is_ongoing(clause.text) and (arms_on_the_way or not _is_ongoing(earlier.text))
        veers = match.name == "turn" and travels and "around" not in clause.text
        named = bool(before.name and match.name and before.is_main and match.is_main)
        differs = (before.name, clauses.side(earlier.text)) != (match.name, clauses.side(clause.text))
        return named and differs and not accompanies and not veers

    def _check(self, prompt: str, parts: list[Clause]) -> None:
        if words.is_foreign(prompt):
            raise InvalidInputError(
                f"{prompt[:60]!r} is not in English, which is all that the model reads", "prompt", remedy="insist"
            )
        unknown = [part for part in parts if not self._match(part.text)]
        if len(unknown) < len(parts):  # then the others may only describe the scene
            unknown = [
                part for part in unknown if _is_an_act(part, part is parts[0]) and not self._matcher.has_seen(part.text)
            ]
        elif self._match(prompt):
            return
        if unknown or not parts:
            text = unknown[0].text.strip() if 0 < len(unknown) < len(parts) else prompt
            reason = f"{text[:60]!r} is not a move that the model knows"
            raise InvalidInputError(reason, "prompt", choices=self._matcher.nearest(text), remedy="insist")


def _first_word(text: str) -> str:
    """Of the predicate, past auxiliaries."""
    return next((word for word in clauses.predicate(text) if word not in words.AUXILIARIES), "")


def _is_ongoing(text: str) -> bool:
    return _first_word(text).endswith("ing")


def _is_an_act(clause: Clause, is_first: bool) -> bool:
    """Whether it says that someone does something: "and juggles", but not "and right" or "late for a meeting"."""
    found = clauses.predicate(clause.text)
    acts = found[0] == "does" or (re.search(r"[^su']s$", found[0]) is not None and words.is_content(found[0]))
    return acts and (clauses.has_subject(clause.text) if is_first else "and" in clause.link or clause.is_later)


def _with_verbs(parts: list[Clause]) -> Iterator[Clause]:
    """A bare direction takes the verb before it: "walks forward and backward"."""
    verb, was_straight = "", False
    for part in parts:
        veers = (
            was_straight and clauses.side(part.text) and not part.is_later
        )  # "forward and to the left" is a diagonal
        if verb and _ONLY_A_WAY.fullmatch(part.text) and not veers:
            yield Clause(f"{verb} {part.text}", part.link, is_later=True)
        else:
            verb = next((word for word in words.split(part.text) if words.stem(word) in _TRAVELS), "")
            verb = verb if _ENDS_WITH_A_WAY.search(part.text) else ""
            was_straight = not clauses.side(part.text)
            yield part


def _in_context(text: str, before: str) -> str:
    """A clause that leans on the move before it, made to stand alone."""
    if before == "turn":  # having turned, to go back is to go forward
        return _RETURNS.sub(r"\1\2 forward", text)
    if _ONLY_SITS.search(text) and before and before not in _RISING_FROM:  # the body is still on its feet
        return "a person sits down"
    if _RISES.search(text) and before in _RISING_FROM:
        return f"a person {_RISING_FROM[before]}"
    return text


def _with_subject(text: str) -> str:
    """As the captions that the model learnt from mostly are."""
    is_third_person = re.match(r"(\w+ly )?\w+[^su']s\b", text.lower()) and not clauses.has_subject(text)
    return f"a person {text}" if is_third_person else text
