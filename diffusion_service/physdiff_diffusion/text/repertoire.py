"""What a model was taught, as its weights file lists it: the moves, ways to ask for each, and the captions' words."""

import base64
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from random import Random
from typing import Any

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff_diffusion.text import clauses, words
from physdiff_diffusion.text.encoder import TextEncoder

# Verbs that say nothing until their object does.
LIGHT_VERBS = frozenset(
    words.stems(
        "perform play practise practice ride use make go get take give pretend act mimic imitate mime appear seem "
        "begin start continue try attempt keep execute show demonstrate swing shoot hit work want animation "
        "motion character npc move come finish end"
    )
)
_MAX_NAMES = 512
_CAPTIONS_PER_NAME = 12
_TEXTS_PER_PASS = 128
_COMMON = 5  # captions that must have used a word for it to describe a movement by itself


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
        centres[name] = quat.unit(embed(encoder, [name, *some]).sum(axis=0))
    before = inherited or {}
    if before:
        centres = dict(zip(before["names"], centres_in(before), strict=True)) | centres
    stemmed = {
        name: sorted({" ".join(naming_stems(text)) for text in (name, *texts)} - {""})
        for name, texts in phrases.items()
    }
    spelt = {word for texts in phrases.values() for text in texts for word in words.split(text)}
    return {
        "names": list(centres),
        "centres": base64.b64encode(np.array(list(centres.values()), "<f2").tobytes()).decode(),
        "phrases": phrases_in(before) | stemmed,
        "words": sorted({stem for stem, count in counts.items() if count >= _COMMON}.union(before.get("words", ()))),
        "rare_words": sorted(
            {stem for stem, count in counts.items() if count < _COMMON}.union(before.get("rare_words", ()))
        ),
        "pairs": sorted({pair for pair, count in pairs.items() if count > 1}.union(before.get("pairs", ()))),
        "spellings": sorted(spelt.union(before.get("spellings", ()))),
    }


def naming_stems(text: str) -> list[str]:
    """The stems by which a text names a move. None if it is one light verb."""
    stems = words.stems(" ".join(clauses.predicate(text)))
    return [] if len(stems) == 1 and stems[0] in LIGHT_VERBS else stems


def phrases_in(fact: Mapping[str, Any]) -> dict[str, list[str]]:
    """A file that lists none has its names."""
    if "phrases" in fact:
        return dict(fact["phrases"])
    return {name: [" ".join(stems)] for name in fact.get("names", ()) if (stems := naming_stems(name))}


def centres_in(fact: Mapping[str, Any]) -> np.ndarray:
    return np.frombuffer(base64.b64decode(fact["centres"]), "<f2").reshape(len(fact["names"]), -1).astype(np.float32)


def embed(encoder: TextEncoder, texts: Sequence[str]) -> np.ndarray:
    """Unit sentence vectors."""
    passes = (encoder(texts[start : start + _TEXTS_PER_PASS]) for start in range(0, len(texts), _TEXTS_PER_PASS))
    return quat.unit(np.vstack([(x * is_word[..., None]).sum(dim=1).float().cpu().numpy() for x, is_word in passes]))
