"""The moves that a model was taught, as its weights file lists them, and which of them a clause asks for.

Nearness of meaning cannot decide alone: to the text encoder, playing the harp is very near playing the violin. So a
clause is matched by its words first. It names a move if it holds one of that move's phrases. Otherwise it may still
describe a movement in words that the captions often used. Only then is a very near meaning taken as the same.
"""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff_diffusion.text import clauses, words
from physdiff_diffusion.text.encoder import TextEncoder

# Verbs that say nothing until their object does.
_LIGHT = frozenset(
    words.stems(
        "perform play practise practice ride use make go get take give pretend act mimic imitate mime appear seem "
        "begin start continue try attempt keep execute show demonstrate swing shoot hit work want animation "
        "motion character"
    )
)
_MAX_NAMES = 512
_CAPTIONS_PER_NAME = 12
_TEXTS_PER_PASS = 128
_COMMON = 12  # captions that must have used a word for it to describe a movement by itself
_LONGEST_GAP = 2  # words of a clause between two of a phrase
_NEAR = 0.62  # a cosine, from which two texts mean the same move

Phrase = tuple[str, ...]  # stems


class Match(NamedTuple):
    name: str  # an action label, or a user's caption. Empty for a movement that is described and not named.
    is_whole: bool = False  # the clause is about that move and no other
    stems: frozenset[str] = frozenset()  # that name it


def learn(
    encoder: TextEncoder,
    phrases: Mapping[str, Sequence[str]],
    captions: Iterable[str],
    inherited: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """A weights file's "repertoire" fact.

    Args:
        phrases: each move's name, and ways to ask for it.
        captions: free descriptions that the model was trained on.
        inherited: the same fact of the model that is being fine-tuned or added to.
    """
    described = [words.stems(caption) for caption in set(captions)]
    counts = Counter(stem for stems in described for stem in set(stems))
    pairs = Counter(" ".join(pair) for stems in described for pair in set(pairwise(stems)))
    centres = {}
    for name in list(phrases)[:_MAX_NAMES]:
        some = Random(0).sample(phrases[name], min(len(phrases[name]), _CAPTIONS_PER_NAME))
        centres[name] = quat.unit(_embed(encoder, [name, *some]).sum(axis=0))
    before = inherited or {}
    if before:
        centres = dict(zip(before["names"], _centres(before), strict=True)) | centres
    stemmed = {
        name: sorted({" ".join(_named(text)) for text in (name, *texts)} - {""}) for name, texts in phrases.items()
    }
    spelt = {word for texts in phrases.values() for text in texts for word in words.split(text)}
    return {
        "names": list(centres),
        "centres": base64.b64encode(np.array(list(centres.values()), "<f2").tobytes()).decode(),
        "phrases": _phrases(before) | stemmed,
        "words": sorted({stem for stem, count in counts.items() if count >= _COMMON}.union(before.get("words", ()))),
        "pairs": sorted({pair for pair, count in pairs.items() if count > 1}.union(before.get("pairs", ()))),
        "spellings": sorted(spelt.union(before.get("spellings", ()))),
    }


class Repertoire:
    def __init__(self, fact: Mapping[str, Any], encoder: TextEncoder) -> None:
        self._names, self._centres, self._encoder = [*map(str, fact["names"])], _centres(fact), encoder
        self._common = frozenset(fact["words"]) | frozenset(map(words.stem, fact["words"]))
        self._pairs = frozenset(fact.get("pairs", ()))
        self._spellings = frozenset(fact.get("spellings", fact["words"]))
        self._by_first_stem: dict[str, list[tuple[Phrase, str]]] = defaultdict(list)
        for name, phrases in _phrases(fact).items():
            for phrase in map(tuple, map(str.split, phrases)):
                self._by_first_stem[phrase[0]].append((phrase, name))

    def match(self, clause: str) -> Match | None:
        """None if the clause asks for nothing that the model knows."""
        said = [self._respelt(word) for word in clauses.predicate(clause)]
        stems = [words.stem(word) for word in said if words.is_content(word) and not _is_adverb(word)]
        head = next((index for index, stem in enumerate(stems) if stem not in _LIGHT), len(stems))
        if named := self._by_phrase(stems, head, " ".join(said)):
            return named
        around_head = {" ".join(pair) for pair in pairwise(stems[max(head - 1, 0) : head + 2])}
        if head == len(stems) or stems[head] in self._common or not around_head.isdisjoint(self._pairs):
            return Match("") if stems else None
        if len(whole := words.stems(clause)) > len(stems) and (named := self._by_phrase(whole, 0, clause)):
            return named._replace(is_whole=not clauses.has_subject(clause) or whole[-1] in named.stems)
        nearness = self._nearness(" ".join(said))
        return Match(self._names[nearness.argmax()], is_whole=True) if nearness.max() >= _NEAR else None

    def nearest(self, clause: str, count: int = 3) -> list[str]:
        nearness = self._nearness(" ".join(clauses.predicate(clause)))
        return [self._names[index][:60] for index in np.argsort(-nearness)[:count]]

    def _by_phrase(self, stems: Sequence[str], head: int, text: str) -> Match | None:
        """The move whose phrase covers most of the clause. One that has the main verb comes before one that has not."""
        found: dict[tuple[bool, int, bool], dict[str, Phrase]] = defaultdict(dict)
        for start, stem in enumerate(stems):
            for phrase, name in self._by_first_stem.get(stem, ()):
                if (end := _end_of(phrase, stems, start)) is None:
                    continue
                has_head = start <= head < end and stems[head] in phrase
                is_name = list(phrase) == _named(name)
                if has_head or is_name or len(phrase) > 1:
                    found[has_head, len(phrase), is_name][name] = phrase
        if not found:
            return None
        # A word before the name of a move only qualifies it: "a quick cartwheel", "slow push-ups".
        best = max(found, key=lambda rank: (rank[0] + rank[1], *rank))
        name = next(iter(tied := found[best]))
        if len(tied) > 1:
            nearness = dict(zip(self._names, self._nearness(text), strict=True))
            name = max(tied, key=lambda each: nearness.get(each, 0))
        return Match(name, best[0] or stems[-1] in tied[name], frozenset(tied[name]))

    def _nearness(self, text: str) -> np.ndarray:
        return self._centres @ _embed(self._encoder, [text])[0]

    def _respelt(self, word: str) -> str:
        """A known word in place of one that is a slip away from it, and that the text encoder does not know either."""
        stem = words.stem(word)
        if stem in self._by_first_stem or stem in self._common or not words.is_content(word):
            return word
        bare = word.removesuffix("s").removesuffix("ing")
        if min(map(self._encoder.count_tokens, (word, bare, bare + "e", bare + "ing"))) <= 3:
            return word
        near = [known for known in self._spellings if words.is_slip_of(word, known) or words.is_slip_of(bare, known)]
        return min(near, key=lambda known: (len(set(known) ^ set(word)), -len(known), known), default=word)


def _is_adverb(word: str) -> bool:
    return word.endswith("ly") and len(word) > 5


def _named(text: str) -> list[str]:
    """The stems by which a text names a move. None if they are all light."""
    stems = words.stems(" ".join(clauses.predicate(text)))
    return [] if _LIGHT.issuperset(stems) else stems


def _end_of(phrase: Phrase, stems: Sequence[str], start: int) -> int | None:
    """Where the phrase ends, if it is found in order from `start`."""
    at = start + 1
    for stem in phrase[1:]:
        ahead = stems[at : at + _LONGEST_GAP + 1]
        if stem not in ahead:
            return None
        at += ahead.index(stem) + 1
    return at


def _phrases(fact: Mapping[str, Any]) -> dict[str, list[str]]:
    """A file that lists none has its names."""
    names = {name: [" ".join(stems)] for name in fact.get("names", ()) if (stems := _named(name))}
    return dict(fact.get("phrases", names))


def _centres(fact: Mapping[str, Any]) -> np.ndarray:
    return np.frombuffer(base64.b64decode(fact["centres"]), "<f2").reshape(len(fact["names"]), -1).astype(np.float32)


def _embed(encoder: TextEncoder, texts: Sequence[str]) -> np.ndarray:
    """Unit sentence vectors."""
    passes = (encoder(texts[start : start + _TEXTS_PER_PASS]) for start in range(0, len(texts), _TEXTS_PER_PASS))
    return quat.unit(np.vstack([(x * is_word[..., None]).sum(dim=1).float().cpu().numpy() for x, is_word in passes]))
