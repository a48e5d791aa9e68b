"""Time to get up or down, where one stretch is on the floor and its neighbour stands.

Overlapping windows only cross-fade, which takes a body from lying to standing in half a second. No body can do that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Segment

UP, DOWN = "get up", "kneel"  # a model needs both of these labels
_SECONDS = 2.0
_LOOK_S = 0.8  # to each side of a join
_LOW_M, _HIGH_M = 0.7, 1.15  # the head, on the floor and standing


class Join(NamedTuple):
    """Where two windows meet, or a window and a key. A side that is a key has no room."""

    at: float
    room_before: float
    room_after: float


class Bridge(NamedTuple):
    start: float
    end: float
    action: str


def needed(rough: Motion, joins: Sequence[Join]) -> Iterator[Bridge]:
    """Each takes its time from the stretch after the join if it can, and at most half of any stretch."""
    heads = rough.joints[:, sk.HEAD, 1] / sk.size(rough.offsets)
    for join in joins:
        look = np.clip((-_LOOK_S, _LOOK_S), -join.room_before, join.room_after)
        before, after = np.interp((join.at + look) * rough.fps, np.arange(rough.frames), heads)
        if min(before, after) < _LOW_M and max(before, after) > _HIGH_M:
            later = min(_SECONDS, join.room_after / 2)
            earlier = min(_SECONDS - later, join.room_before / 2)
            yield Bridge(join.at - earlier, join.at + later, UP if after > before else DOWN)


def inserted(segments: Sequence[Segment], bridges: Sequence[Bridge]) -> list[Segment]:
    """The timeline, as long as before, with each bridge in place of what was there."""
    ends = np.cumsum([each.seconds for each in segments])
    times = np.unique(np.clip([0, *ends, *(time for each in bridges for time in each[:2])], 0, ends[-1]).round(3))
    owners = [
        next((each for each in bridges if each.start < middle < each.end), int(np.searchsorted(ends[:-1], middle)))
        for middle in (times[1:] + times[:-1]) / 2
    ]
    firsts = [n for n, owner in enumerate(owners) if n == 0 or owner != owners[n - 1]]
    return [
        replace(segments[owner] if isinstance(owner := owners[a], int) else Segment(0, action=owner.action), seconds=s)
        for a, s in zip(firsts, np.diff(times[[*firsts, -1]]).tolist(), strict=True)
    ]
