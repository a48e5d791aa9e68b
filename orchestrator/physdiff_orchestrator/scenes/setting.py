"""What planning decides about a shot's scene, and the finished draft put into it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from physdiff import limits
from physdiff.motion import bodies, scene
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box
from physdiff.motion.sitting import sittings
from physdiff.motion.supports import find_scene
from physdiff.motion.track import Track
from physdiff_orchestrator.scenes import seats, terrain, treads


@dataclass(frozen=True)
class Setting:
    boxes: tuple[Box, ...]
    avoided: tuple[Box, ...] = ()  # those of them that are not stepped on
    first_level: float | None = None  # by default, that of whatever is where the body begins
    finds_seats: bool = False  # whether a sitter gets a box wherever it sits

    def levels(self, track: Track, avoided: Sequence[Box] = ()) -> np.ndarray:
        """Return the level under each of the track's positions."""
        walked = [box for box in self.boxes if box not in (*self.avoided, *avoided)]
        first = terrain.level_at(walked, complex(track.positions[0])) if self.first_level is None else self.first_level
        return terrain.levels_along(walked, track.positions, first)

    def fitted(self, motion: Motion, draft: Motion) -> Motion:
        """Return a motion on a level floor, put on the boxes. `draft` is that motion before its track was changed."""
        track, size, seated = Track.of(motion), sk.size(motion.offsets), []
        for sitting in sittings(motion):
            ankles = motion.joints[sitting.start, sk.ANKLES].mean(axis=0, keepdims=True) @ (1j, 0, 1)
            level = terrain.level_at(self.boxes, complex(ankles[0]))
            if box := seats.under(self.boxes, sitting, level, size):
                seated.append((sitting, box, level))
        sat_on = [box for _, box, _ in seated]
        levels = self.levels(track, sat_on)
        boxes = self.boxes + (_found_seats(motion, track, levels) if self.finds_seats else ())

        draft = bodies.onto(draft, motion.offsets)
        motion = treads.on_treads(motion, draft, levels, self.boxes, (*self.avoided, *sat_on))
        for sitting, box, level in seated:
            motion = seats.seated(motion, sitting, box, level)
        return replace(motion, scene=boxes[: limits.MAX_BOXES])


def _found_seats(motion: Motion, track: Track, levels: np.ndarray) -> tuple[Box, ...]:
    """Return the seats of a motion on a level floor, each raised to the level that the body is on there."""
    return tuple(
        scene.moved([box], (0, levels[np.abs(track.positions - terrain.centre(box)).argmin()], 0))[0]
        for box in find_scene(motion)
    )
