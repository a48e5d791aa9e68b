"""The latest results, kept for downloading."""

import itertools
import threading

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion

MAX_MOTIONS = 8
MAX_FRAMES = 2 * limits.MAX_FRAMES  # room for the longest comparison


class Shelf:
    def __init__(self) -> None:
        self._motions: dict[str, Motion] = {}
        self._keys, self._lock = itertools.count(), threading.Lock()

    def put(self, motion: Motion) -> str:
        """Keep a motion, and give its key. The oldest ones make room."""
        with self._lock:
            kept, key = self._motions, str(next(self._keys))
            kept[key] = motion
            while len(kept) > MAX_MOTIONS or sum(each.frames for each in kept.values()) > MAX_FRAMES:
                del kept[next(iter(kept))]
            return key

    def get(self, key: str) -> Motion:
        if (motion := self._motions.get(key)) is None:
            raise InvalidInputError("newer results have taken this one's place; make it again to download it")
        return motion
