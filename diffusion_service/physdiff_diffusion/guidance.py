"""Which of the network's estimates make up a window's, and with what weights."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from physdiff.motion import skeleton as sk

_FREE_FROM = 0.9  # of the noise levels
_FREE_AFTER_FRAMES = 24


class Position(NamedTuple):
    """Of a window, in the move that it is part of."""

    seed: int  # of the move
    first_frame: int  # negative where it reaches back into the move before
    frames: int  # of the move
    loop: bool = False  # the move repeats, before its first frame and after its last
    side: str = ""  # "left" or "right", for an example whose prompt leaves that open


@dataclass(frozen=True)
class Window:
    x: np.ndarray  # (frames, columns): normalised features plus sigmas[level] times unit noise
    level: int
    prompt: str  # empty for no condition
    guidance: float
    given: np.ndarray | None = None  # clean features like x
    known: np.ndarray | None = None  # (frames, known.PARTS) the parts of `given` that count
    position: Position | None = None  # without one, the prompt is only words


class Term(NamedTuple):
    prompt: str
    weight: float | np.ndarray
    known: np.ndarray | None = None  # what the network is shown clean


def plain(window: Window) -> list[Term]:
    """u + w(c − u) = wc + (1 − w)u."""
    weight = window.guidance if window.prompt else 0
    return [term for term in (Term(window.prompt, weight), Term("", 1 - weight)) if term.weight]


def shown(window: Window, known: np.ndarray, parts: np.ndarray, levels: int) -> list[Term]:
    """For a network that takes known frames. `parts` has each column's.

    It learnt them from clips that their captions fit, so it heeds them more than a prompt that differs: given legs
    that walk, the arms will not wave. At the highest noise, where the action is decided, whatever is far from the
    known frames is therefore estimated without them.
    """
    terms = [term._replace(known=known) for term in plain(window)]
    if not window.prompt or window.level < _FREE_FROM * levels or not known[:, sk.LOWER].any():
        return terms
    distances = [
        scipy.ndimage.distance_transform_edt(~part) if part.any() else np.full(len(part), np.inf) for part in known.T
    ]
    far = np.minimum(np.column_stack(distances) / _FREE_AFTER_FRAMES, 1)
    free = np.sin(far * np.pi / 2, dtype=np.float32)[:, parts] ** 2
    return [
        *(term._replace(weight=term.weight * (1 - free)) for term in terms),
        *(term._replace(weight=term.weight * free) for term in plain(window)),
    ]
