"""The moments at which feet land and lift, for a game's footsteps."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from physdiff.motion.signal import runs

_SHORTEST_S = 0.07  # of a swing or a stance; a shorter one is a bounce or a scuff


@dataclass(frozen=True)
class ContactEvent:
    at_seconds: float
    foot: Literal["left", "right"]
    kind: Literal["down", "up"]

    @property
    def name(self) -> str:
        """Such as "left_foot_down"."""
        return f"{self.foot}_foot_{self.kind}"


def events(contacts: np.ndarray, fps: float, loop: bool) -> tuple[ContactEvent, ...]:
    """The changes in contacts (frames, 2), in order of time. A change at a loop's seam is given once, at 0."""
    first, count = 0, len(contacts)
    if loop:  # the middle one of three cycles has what comes before it and after it
        first = count = len(contacts) - 1
        contacts = np.tile(contacts[:-1], (3, 1))
    steady = np.column_stack([_debounced(foot, _SHORTEST_S * fps) for foot in contacts.T])
    changes = np.diff(steady, axis=0, prepend=steady[:1])[first : first + count]
    return tuple(
        ContactEvent(frame / fps, "right" if side else "left", "down" if steady[first + frame, side] else "up")
        for frame, side in np.argwhere(changes).tolist()
    )


def _debounced(touching: np.ndarray, shortest_frames: float) -> np.ndarray:
    """One foot's contacts, without brief gaps and then without brief touches. Either may be brief at an end."""
    steady = touching.copy()
    for state in (False, True):
        for start, stop in runs(steady == state):
            if stop - start < shortest_frames and start > 0 and stop < len(steady):
                steady[start:stop] = not state
    return steady
