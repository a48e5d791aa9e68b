"""What a prompt asks of the denoiser beyond its words: moves in order, an example to start from, a stated turn."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

from physdiff.errors import InvalidInputError
from physdiff.motion.report import Move
from physdiff_diffusion.data import fitting
from physdiff_diffusion.examples import Example
from physdiff_diffusion.text import clauses
from physdiff_diffusion.text.reader import Reader, Reading

_USUAL_S = 3.0  # a move's share of a sentence's time, where nothing says otherwise
_JOIN_S = 0.8  # added to an example's length, to get into it and out
_SHORTEST_S = 0.9  # a sentence whose moves would be shorter is left whole


class Intent(NamedTuple):
    """Of one move."""

    example: Example | None = None
    side: str = ""
    times: int = 0  # if it is stated
    turn_degrees: int = 0
    in_place: bool = False
    goes_round: bool = False
    walks: bool = False


class Interpreter:
    def __init__(
        self, reader: Reader, actions: Mapping[str, str], seconds: Mapping[str, float], examples: Sequence[Example]
    ) -> None:
        """`actions` has each label's prompt, and `seconds` the usual lengths of some moves."""
        self._reader, self._seconds = reader, seconds
        self._labels = {prompt: label for label, prompt in actions.items()}
        self._examples: dict[str, list[Example]] = defaultdict(list)
        for example in examples:
            self._examples[example.move].append(example)
        self.intent = lru_cache(maxsize=1024)(self._intent)

    def check(self, prompt: str) -> None:
        if prompt not in self._labels:
            self._reader.moves(prompt)

    def moves(self, prompt: str, seconds: float, seed: int) -> list[Move]:
        """They last `seconds` in all. The one at index n is denoised with the seed `seed + n`."""
        readings = [self._reading(prompt)] if prompt in self._labels else self._reader.moves(prompt, insist=True)
        weights = [self._usual_seconds(reading, seed + index) for index, reading in enumerate(readings)]
        if len(readings) > 1 and seconds * min(weights) / sum(weights) < _SHORTEST_S:
            weights = [1.0] * len(readings)
        if seconds / len(readings) < _SHORTEST_S:
            readings, weights = [self._reading(prompt)], [1.0]
        moves = []
        for index, (reading, weight) in enumerate(zip(readings, weights, strict=True)):
            intent, share = self.intent(reading.text, seed + index), weight / sum(weights)
            _check_count(reading.text, intent, seconds, share)
            moves.append(Move(reading.text, seconds * share, intent.example.name if intent.example else ""))
        return moves

    def _reading(self, text: str) -> Reading:
        return Reading(text, self._labels[text], True) if text in self._labels else self._reader.reading(text)

    def _intent(self, text: str, seed: int) -> Intent:
        reading, side = self._reading(text), clauses.side(text)
        examples = self._examples.get(reading.name) if reading.is_alone else None
        if examples and clauses.names_a_limb(text):
            examples = [example for example in examples if example.side]
        if examples and clauses.times(text) > 2:  # so that they fit
            examples = [min(examples, key=lambda example: example.seconds)]
        # Consecutive seeds take the examples in turn, so that a few tries show them all.
        example = examples[(seed + Random(text).randrange(len(examples))) % len(examples)] if examples else None
        goes_round = (
            reading.name in ("walk", "run") and clauses.goes_round(text) and not re.search("sideways|facing", text)
        )
        times, turn = clauses.times(text), clauses.turn_degrees(text)
        return Intent(example, side, times, turn, clauses.in_place(text), goes_round, walks=reading.name == "walk")

    def _usual_seconds(self, reading: Reading, seed: int) -> float:
        intent = self.intent(reading.text, seed)
        times = intent.times if intent.times > 0 else 1
        if intent.example and intent.example.play != "steady":
            return times * intent.example.seconds + _JOIN_S
        return times * self._seconds.get(reading.name, _USUAL_S)


def _check_count(text: str, intent: Intent, seconds: float, share: float) -> None:
    """Refuse more repetitions than fit, rather than give fewer."""
    if intent.example and intent.example.play in ("once", "cycle") and intent.times > 1:
        needed = intent.times * intent.example.seconds / fitting.FASTEST_TEMPO / share
        if needed > seconds:
            raise InvalidInputError(f"{text[:60]!r} needs at least {needed + 0.5:.0f} s, not {seconds:g}", "seconds")
