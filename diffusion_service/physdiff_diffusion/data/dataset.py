"""What the denoiser learns from: captioned spans of features, wherever they come from."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from physdiff_diffusion.models.native import features

MAX_FRAMES = features.frames(10) + 1

Label = TypeVar("Label", bound=Hashable)


class Span(NamedTuple, Generic[Label]):
    start: int
    length: int
    label: Label  # spans with the same one share their captions
    known_first: int = 0  # frames at its start, which show another action and are given as known
    known_last: int = 0
    legs_known: bool = False  # the caption is about the upper body, and the rest is given
    period: int = 0  # in frames, if the rows repeat exactly


class Encoded(NamedTuple, Generic[Label]):
    rows: np.ndarray  # (frames, COLUMNS)
    spans: list[Span[Label]]


_SPAN_FIELDS = np.dtype([(name, int) for name in Span._fields if name != "label"])


@dataclass(frozen=True)
class Dataset:
    features: np.ndarray  # (all frames, COLUMNS)
    spans: np.ndarray  # records with the fields of `Span`, but for its label
    odds: np.ndarray  # of each span's being drawn
    captions: list[str]  # an empty one means no description
    topics: list[str]  # per caption, the action that it is about, or empty
    wordings: np.ndarray  # (spans, 2): each one's range of `captions`
    actions: dict[str, str]  # the `action=` labels that these teach, and the prompts that they stand for


def gather(
    motions: Sequence[Encoded[Label]],
    wordings: Callable[[Label], list[tuple[str, str]]],
    odds: Sequence[float],
    actions: dict[str, str],
) -> Dataset:
    """`wordings` gives a label's captions, each with its topic. `odds` has a weight for each span."""
    origins = np.cumsum([0, *(len(motion.rows) for motion in motions[:-1])])
    spans = [
        span._replace(start=origin + span.start)
        for origin, motion in zip(origins, motions, strict=True)
        for span in motion.spans
    ]
    captions: list[tuple[str, str]] = []
    ranges = {}
    for label in dict.fromkeys(span.label for span in spans):
        first = len(captions)
        captions += wordings(label)
        ranges[label] = first, len(captions)
    return Dataset(
        np.concatenate([motion.rows for motion in motions], dtype=np.float32),
        np.array([(span.start, span.length, *span[3:]) for span in spans], _SPAN_FIELDS),
        np.divide(odds, sum(odds)),
        [caption for caption, _ in captions],
        [topic if topic in actions else "" for _, topic in captions],
        np.array([ranges[span.label] for span in spans]),
        actions,
    )


def mix(old: Dataset, new: Dataset, share: float = 0.5) -> Dataset:
    """`new` is drawn `share` of the time. Where both have a label, it means what `new` says."""
    moved = new.spans.copy()
    moved["start"] += len(old.features)
    return Dataset(
        np.concatenate([old.features, new.features]),
        np.concatenate([old.spans, moved]),
        np.concatenate([old.odds * (1 - share), new.odds * share]),
        old.captions + new.captions,
        old.topics + new.topics,
        np.concatenate([old.wordings, new.wordings + len(old.captions)]),
        old.actions | new.actions,
    )
