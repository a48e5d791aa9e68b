"""Training examples: captioned windows of features, wherever they come from."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

MAX_FRAMES = 201  # 10 s

Label = TypeVar("Label", bound=Hashable)


class Window(NamedTuple, Generic[Label]):
    start: int
    length: int
    label: Label  # windows with the same one share their captions


class Take(NamedTuple, Generic[Label]):
    rows: np.ndarray  # (frames, COLUMNS)
    windows: list[Window[Label]]


@dataclass(frozen=True)
class Examples:
    features: np.ndarray  # (all frames, COLUMNS)
    starts: np.ndarray  # per example, its first row of `features`
    lengths: np.ndarray
    odds: np.ndarray  # of being drawn
    captions: list[str]  # an empty one means no description
    topics: list[str]  # per caption, the action that it is about, or empty
    wordings: np.ndarray  # (examples, 2): each example's range of `captions`
    actions: dict[str, str]  # the `action=` labels that these teach, and the prompts that they stand for


def gather(
    takes: Sequence[Take[Label]],
    wordings: Callable[[Label], list[tuple[str, str]]],
    odds: Sequence[float],
    actions: dict[str, str],
) -> Examples:
    """`wordings` gives a label's captions, each with its topic. `odds` has a weight for each window."""
    origins = np.cumsum([0, *(len(take.rows) for take in takes[:-1])])
    windows = [(origin, window) for origin, take in zip(origins, takes, strict=True) for window in take.windows]
    captions: list[tuple[str, str]] = []
    ranges = {}
    for label in dict.fromkeys(window.label for _, window in windows):
        first = len(captions)
        captions += wordings(label)
        ranges[label] = first, len(captions)
    return Examples(
        np.concatenate([take.rows for take in takes]),
        np.array([origin + window.start for origin, window in windows]),
        np.array([window.length for _, window in windows]),
        np.divide(odds, sum(odds)),
        [caption for caption, _ in captions],
        [topic if topic in actions else "" for _, topic in captions],
        np.array([ranges[window.label] for _, window in windows]),
        actions,
    )


def mix(known: Examples, new: Examples) -> Examples:
    """Each is drawn half the time. Where both have a label, it means what `new` says."""
    return Examples(
        np.concatenate([known.features, new.features]),
        np.concatenate([known.starts, new.starts + len(known.features)]),
        np.concatenate([known.lengths, new.lengths]),
        np.concatenate([known.odds, new.odds]) / 2,
        known.captions + new.captions,
        known.topics + new.topics,
        np.concatenate([known.wordings, new.wordings + len(known.captions)]),
        known.actions | new.actions,
    )
