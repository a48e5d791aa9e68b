"""What a model was taught, kept in its weights file, and the refusal of prompts that are far from all of it.

Nearness to the captions cannot decide alone: "prowl" is no nearer to them than "banana" is. So a plane is fitted
that scores talk of movement 1 and other talk -1. A prompt passes if that score and its cosine to the nearest taught
motion add up to 0 or more, if it is very near a taught motion, or if it has only known words.
"""

import base64
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.motion import quaternion as quat
from physdiff_diffusion.text.encoder import TextEncoder

_MAX_NAMES = 512
_CAPTIONS_PER_NAME = 16
_TEXTS_PER_PASS = 128
_WEIGHTS = (300, 100, -350)  # in the fit: of talk of movement, of the taught motions, and of other talk
_RIDGE = 10.0
_NEAR = 0.6  # a cosine
_WORD = re.compile(r"\w+")


def learn(
    encoder: TextEncoder, captions: Iterable[tuple[str, str]], inherited: dict[str, Any] | None = None
) -> dict[str, Any]:
    """A weights file's "repertoire" fact.

    Args:
        captions: (caption, action label). A refusal offers the labels, and the captions whose label is empty.
        inherited: the same fact of the model that is being fine-tuned.
    """
    topics = tomllib.loads(Path(__file__).with_name("topics.toml").read_text())
    movement, other = (topics[name].split(";") for name in ("movement", "other"))
    groups, words = defaultdict(list), set(_words(" ".join(movement)))
    for caption, label in captions:
        if found := _words(caption):
            groups[label or caption].append(caption)
            words.update(found + _words(label))
    centres = {}
    for name in sorted(groups, key=lambda name: -len(groups[name]))[:_MAX_NAMES]:
        some = Random(0).sample(groups[name], min(len(groups[name]), _CAPTIONS_PER_NAME))
        centres[name] = quat.unit(_embed(encoder, some).sum(axis=0))
    if inherited:
        centres = dict(zip(inherited["names"], _centres(inherited), strict=True)) | centres
        words.update(inherited["words"])

    taught = np.array(list(centres.values()), np.float16)
    plane = _fit_plane(_embed(encoder, movement), taught, _embed(encoder, other))
    return {
        "names": list(centres),
        "centres": base64.b64encode(taught.astype("<f2").tobytes()).decode(),
        "words": sorted(words),
        "plane": plane.round(5).tolist(),
    }


class Repertoire:
    def __init__(self, fact: dict[str, Any], encoder: TextEncoder) -> None:
        self._names, self._centres, self._words = [*map(str, fact["names"])], _centres(fact), frozenset(fact["words"])
        self._plane, self._encoder = np.array(fact["plane"], float).reshape(self._centres.shape[1] + 1), encoder

    def check(self, prompt: str) -> None:
        """Refuse a prompt, unless it or one of its clauses could be a motion, as typed or with its typos put right."""
        respelt = _WORD.sub(lambda word: self._respell(word[0]), _plain(prompt))
        if (words := _words(respelt)) and self._words.issuperset(words):
            return
        clauses = [clause for clause in re.split("[,.;:]", respelt) if len(_words(clause)) >= 3]
        vectors = _embed(self._encoder, list(dict.fromkeys([prompt.lower(), respelt, *clauses])))
        nearness = vectors @ self._centres.T
        scores = vectors @ self._plane[:-1] + self._plane[-1] + nearness.max(axis=1)
        if scores.max() < 0 and nearness.max() < _NEAR:
            nearest = ", ".join(repr(self._names[index][:60]) for index in np.argsort(-nearness[0])[:3])
            raise InvalidInputError(
                f"prompt: {prompt[:60]!r} is far from any motion that the model knows; the nearest are {nearest}. "
                "To try it anyway, use --insist, or insist=True in Python"
            )

    def _respell(self, word: str) -> str:
        """A known word in place of one that is a slip away from it, and that the text encoder does not know either."""
        if word in self._words or self._encoder.count_tokens(word) <= 3:
            return word
        slips = _slips(word)
        near = [known for known in self._words if known[0] == word[0] and not slips.isdisjoint(_slips(known))]
        return min(near, key=lambda known: (len(set(known) ^ set(word)), -len(known), known), default=word)


def _slips(word: str) -> set[str]:
    """Two words share one of these if a letter was added, dropped, changed or moved."""
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}


def _plain(text: str) -> str:
    """In lower case, with names like RunLeft and run_left as words."""
    return re.sub("(?<=[a-z])(?=[A-Z0-9])|_", " ", text).lower()


def _words(text: str) -> list[str]:
    return _WORD.findall(_plain(text))


def _centres(fact: dict[str, Any]) -> np.ndarray:
    return np.frombuffer(base64.b64decode(fact["centres"]), "<f2").reshape(len(fact["names"]), -1).astype(np.float32)


def _embed(encoder: TextEncoder, texts: Sequence[str]) -> np.ndarray:
    """Unit sentence vectors."""
    passes = (encoder(texts[start : start + _TEXTS_PER_PASS]) for start in range(0, len(texts), _TEXTS_PER_PASS))
    return quat.unit(np.vstack([(x * is_word[..., None]).sum(dim=1).float().cpu().numpy() for x, is_word in passes]))


def _fit_plane(*groups: np.ndarray) -> np.ndarray:
    """Ridge regression to the signs of _WEIGHTS, whatever the groups' sizes. The last entry is the bias."""
    sizes = [len(group) for group in groups]
    x = np.pad(np.vstack(groups), ((0, 0), (0, 1)), constant_values=1)
    signed = np.repeat(np.divide(_WEIGHTS, sizes), sizes)
    return np.linalg.solve(x.T @ (np.abs(signed)[:, None] * x) + _RIDGE * np.eye(x.shape[1]), signed @ x)
