"""Which of a model's moves a clause asks for.

Nearness of meaning cannot decide alone: to the text encoder, playing the harp is very near playing the violin. So a
clause is matched by its words first. It names a move if it holds one of that move's phrases. Otherwise it may still
describe a movement in words that the captions often used. Only then is a very near meaning taken as the same.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np

from physdiff_diffusion.text import clauses, words
from physdiff_diffusion.text.encoder import TextEncoder
from physdiff_diffusion.text.repertoire import LIGHT_VERBS, centres_in, embed, naming_stems, phrases_in

# Verbs that mean the same whatever their object is. With others it matters: to shuffle cards is not to shuffle.
_TRANSITIVE = frozenset(
    words.stems(
        "kick punch throw push pull carry drag lift pick grab catch hold eat drink stab wipe climb cross enter "
        "leave approach follow chase pass reach touch put raise lower place greet block dodge open read wash fix jump "
        "applaud"
    )
)
_BODY_PARTS = frozenset(
    words.stems("arm hand leg foot knee hip head elbow wrist shoulder finger fist ankle torso palm")
)
# As an object, these only say how far, how often or which way: "spins a couple of times".
_MEASURES = frozenset(
    words.stems("couple way path route direction distance lap circle line turn corner side opposite body")
)
_MODIFIER_ENDING = re.compile(r"(ly|zy|ppy|ful|ive|ous|ish|less|ed|ing|al|ic|ant|ent|able|wards?|wise|side)$")
# A clause that says where the body or a limb goes describes a movement, whatever its verb: "lashes out with a leg".
_SAYS_WHERE = re.compile(
    r"\b(left|right|forwards?|backwards?|sideways|circles?|ground|floor|arms?|legs?|knees?|feet|foot|waist|shoulders?)\b"
)
_MODIFIERS = words.word_set(
    "broad vertical quick fast slow big small short long low high deep wide hard soft light heavy single double "
    "full half huge tiny nice good perfect simple basic gentle strong sharp brief sudden funny angry up down back "
    "out over around past loop cycle idle pose move exercise routine action gesture dance step "
    "multiple many various repeated stiff overhead upper lower slight quarter wild"
)
_LONGEST_GAP = 2  # words of a clause between two of a phrase, unless the second is a part of the body
# Cosines: from which two texts mean the same move; and below which a phrase was found in a clause only by chance.
_SAME, _CHANCE = 0.65, 0.36
_SAME_WITH_OTHER_LIMB = 0.55  # the same, for a clause that moves a part of the body that the move's phrases do not

Phrase = tuple[str, ...]  # stems


class Match(NamedTuple):
    name: str  # an action label, or a user's caption. Empty for a movement that is described and not named.
    is_main: bool = False  # the clause is about that move
    is_sure: bool = False  # and its meaning agrees
    stems: frozenset[str] = frozenset()  # that name it


class _Rank(NamedTuple):
    """Of a phrase that a clause holds. The greatest is best."""

    weight: int  # its words, with the main verb counted twice
    has_head: bool
    length: int
    is_name: bool


class Matcher:
    def __init__(self, fact: Mapping[str, Any], encoder: TextEncoder) -> None:
        self._names, self._centres, self._encoder = [*map(str, fact["names"])], centres_in(fact), encoder
        self._common = frozenset(fact["words"]) | frozenset(map(words.stem, fact["words"]))
        self._pairs = frozenset(fact.get("pairs", ()))
        self._spellings = frozenset(fact.get("spellings", fact["words"]))
        self._by_first_stem: dict[str, list[tuple[Phrase, str]]] = defaultdict(list)
        self._stems_of: dict[str, set[str]] = {}
        for name, phrases in phrases_in(fact).items():
            self._stems_of[name] = set(" ".join(phrases).split())
            for phrase in map(tuple, map(str.split, phrases)):
                self._by_first_stem[phrase[0]].append((phrase, name))
        self._familiar = self._common.union(LIGHT_VERBS, *self._stems_of.values())
        self._seen = self._familiar.union(fact.get("rare_words", ()))

    def match(self, clause: str) -> Match | None:
        """None if the clause asks for nothing that the model knows."""
        said = [self._respelt(word) for word in clauses.predicate(clause)]
        stems = [words.stem(word) for word in said if words.is_content(word) and not _is_adverb(word)]
        text, head = " ".join(said), next((at for at, stem in enumerate(stems) if stem not in LIGHT_VERBS), len(stems))
        if self._is_qualified_strangely(said, stems[head:]) or self._has_strange_object(said, stems[head:]):
            return None
        if named := self._by_phrase(stems, head, text):
            return named
        if self._describes(stems, head):
            return Match("")
        if len(whole := words.stems(clause)) > len(stems) and (named := self._by_phrase(whole, 0, clause)):
            return named  # what looked like its subject was the move
        if len(said) > 1 and said[1].endswith("s") and (named := self._by_phrase(stems[1:], 0, text)):
            return named  # its subject had no article: "grandpa shuffles off"
        has_object = len(said) > 1 and (said[1] in words.DETERMINERS or words.is_content(said[1]))
        is_a_phrases_verb = head == 0 and bool(stems) and stems[0] in self._by_first_stem
        if _SAYS_WHERE.search(text) or (is_a_phrases_verb and not has_object):
            return Match("")
        if head > 0:  # its verb is light, so the unknown word is a thing, and no other thing will do
            return None
        nearness = self._nearness(text)
        return Match(self._names[nearness.argmax()], True, True) if nearness.max() >= _SAME else None

    def is_plain(self, clause: str, name: str) -> bool:
        """Whether it has no word that the move's own phrases lack."""
        stems = words.stems(" ".join(word for word in clauses.predicate(clause) if not _is_adverb(word)))
        return self._stems_of[name].union(LIGHT_VERBS).issuperset(stems)

    def has_seen(self, clause: str) -> bool:
        """Whether its verb, and what comes straight after, were ever in a caption."""
        return self._seen.issuperset(words.stems(" ".join(map(self._respelt, clauses.predicate(clause)[:2]))))

    def _describes(self, stems: Sequence[str], head: int) -> bool:
        if head == len(stems):
            return bool(stems)
        around = {" ".join(pair) for pair in pairwise(stems[max(head - 1, 0) : head + 2])}
        return stems[head] in self._common or not around.isdisjoint(self._pairs)

    def _is_qualified_strangely(self, said: Sequence[str], stems: Sequence[str]) -> bool:
        """Whether a known word is made part of an unknown move: "does a crab walk", "shuffles cards"."""
        if len(stems) < 2 or stems[0] in _TRANSITIVE or " ".join(stems[:2]) in self._pairs:
            return False
        bare = [words.stem(word) for word in said if word not in words.DETERMINERS]
        if (stems[0], stems[1]) not in pairwise(bare) or self._phrase_starts(stems[:2]):
            return False
        is_title = said[0] in words.DETERMINERS or bare[0] in LIGHT_VERBS or said[0] in words.AUXILIARIES
        first, second = (next(word for word in said if words.stem(word) == stem) for stem in stems[:2])
        if is_title:
            return not _is_modifier(first) and not _is_modifier(second) and stems[1] not in self._stems_near(stems[0])
        return stems[1] not in self._familiar and not _is_modifier(second)

    def _has_strange_object(self, said: Sequence[str], stems: Sequence[str]) -> bool:
        """Whether a known verb has a thing as its object that no caption gave it: "spins a plate", "skips a class"."""
        if len(stems) < 2 or stems[0] in _TRANSITIVE or stems[0] == words.stem("having"):
            return False
        after_verb = said[[words.stem(word) for word in said].index(stems[0]) + 1 :]
        if after_verb[0] not in ("a", "an", "the"):
            return False
        nouns = [word for word in takewhile(words.is_content, after_verb[1:]) if not _is_modifier(word)]
        usual = self._stems_near(stems[0]) | _BODY_PARTS | _MEASURES | set(self._names)
        return bool(nouns) and not any(
            stem in usual or f"{stems[0]} {stem}" in self._pairs for stem in map(words.stem, nouns)
        )

    def _stems_near(self, stem: str) -> set[str]:
        """Those of every move that has it in a phrase."""
        return set().union(*(stems for stems in self._stems_of.values() if stem in stems))

    def _phrase_starts(self, stems: Sequence[str]) -> bool:
        return any(list(phrase[:2]) == list(stems) for phrase, _ in self._by_first_stem.get(stems[0], ()))

    def nearest(self, clause: str, count: int = 3) -> list[str]:
        nearness = self._nearness(" ".join(clauses.predicate(clause)))
        return [self._names[index][:60] for index in np.argsort(-nearness)[:count]]

    def _by_phrase(self, stems: Sequence[str], head: int, text: str) -> Match | None:
        """The move whose phrase covers most of the clause. `head` is the index of its first stem that is not light."""
        if not (found := self._phrases_in(stems, head)):
            return None
        rank = max(found)
        tied = found[rank]
        is_exact = rank.has_head and rank.length >= len(stems) - head
        if len(tied) == 1 and is_exact:
            ((name, phrase),) = tied.items()
            return Match(name, True, True, frozenset(phrase))

        nearness = dict(zip(self._names, self._nearness(text).tolist(), strict=True))
        name = max(tied, key=lambda each: nearness.get(each, 0))
        phrase = tied[name]
        # One word before the name of a move only qualifies it: "a quick cartwheel".
        is_qualified = len(stems) - head <= len(phrase) + 1 and stems[-1] in phrase and not _is_verb(text)
        is_main = rank.has_head or is_qualified
        names_other_limb = not _BODY_PARTS.isdisjoint(set(stems) - self._stems_of[name])
        agrees = is_exact or nearness.get(name, 0) >= (_SAME_WITH_OTHER_LIMB if names_other_limb else _CHANCE)
        # To throw one's arms up is not to throw.
        verbs_object = set(stems[head + 1 : head + 2]) - set(phrase)
        acts_on_limb = not _BODY_PARTS.isdisjoint(verbs_object) and "with" not in text.split()
        return Match(name, is_main, is_main and agrees and not acts_on_limb, frozenset(phrase))

    def _phrases_in(self, stems: Sequence[str], head: int) -> dict[_Rank, dict[str, Phrase]]:
        """Each move's phrase that the stems hold. A lone word counts only as the main verb, or as a move's name."""
        found: dict[_Rank, dict[str, Phrase]] = defaultdict(dict)
        for start, stem in enumerate(stems):
            for phrase, name in self._by_first_stem.get(stem, ()):
                if (end := _end_of(phrase, stems, start)) is None:
                    continue
                has_head = head == len(stems) or (start <= head < end and stems[head] in phrase)
                is_name = list(phrase) == naming_stems(name)
                if has_head or is_name or len(phrase) > 1:
                    weight = len(phrase) + (1 if has_head else 0)
                    found[_Rank(weight, has_head, len(phrase), is_name)][name] = phrase
        return found

    def _nearness(self, text: str) -> np.ndarray:
        return self._centres @ embed(self._encoder, [text])[0]

    def _respelt(self, word: str) -> str:
        """A known word in place of one that is a slip away from it, and that the text encoder does not know either."""
        stem = words.stem(word)
        if stem in self._familiar or len(word) < 3 or not words.is_content(word):
            return word
        bare = word.removesuffix("s").removesuffix("ing")
        if min(map(self._encoder.count_tokens, (word, bare, bare + "e", bare + "ing"))) <= 3:
            return word
        forms = (form for known in self._spellings for form in (known, known + "s", known.removesuffix("e") + "ing"))
        near = [form for form in forms if words.is_slip_of(word, form)]
        return min(near, key=lambda known: (len(set(known) ^ set(word)), -len(known), known), default=word)


def _is_modifier(word: str) -> bool:
    """Whether it says how, or what kind, and names no thing."""
    return word in _MODIFIERS or _MODIFIER_ENDING.search(word) is not None


def _is_verb(predicate: str) -> bool:
    return re.match(r"(?!does)\w+[^su]s\b", predicate) is not None


def _is_adverb(word: str) -> bool:
    return word.endswith("ly") and len(word) > 5


def _end_of(phrase: Phrase, stems: Sequence[str], start: int) -> int | None:
    """Where the phrase ends, if it is found in order from `start`."""
    at = start + 1
    for stem in phrase[1:]:
        ahead = stems[at : at + 1 + (0 if stem in _BODY_PARTS else _LONGEST_GAP)]
        if stem not in ahead:
            return None
        at += ahead.index(stem) + 1
    return at
