"""Which of the network's estimates make up a window's, and with what weights."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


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
    weight: float


def terms(window: Window) -> list[Term]:
    """u + w(c − u) = wc + (1 − w)u."""
    weight = window.guidance if window.prompt else 0
    return [term for term in (Term(window.prompt, weight), Term("", 1 - weight)) if term.weight]
