"""What planning decides about a shot's scene, and the finished draft put into it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from physdiff import limits
from physdiff.motion import bodies, scene, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box
from physdiff.motion.signal import smooth
from physdiff.motion.sitting import Sitting, sittings
from physdiff.motion.supports import find_scene
from physdiff.motion.track import Track
from physdiff_orchestrator.directing import blending
from physdiff_orchestrator.directing.constraining import Constrained
from physdiff_orchestrator.request.constraints import Key
from physdiff_orchestrator.scenes import seats, terrain, treads

_LEVELLING_S = 0.15  # over which a key's change of level is spread, as a climber's pelvis spreads it


class Sat(NamedTuple):
    sitting: Sitting
    box: Box
    level: float  # of the feet


@dataclass(frozen=True)
class Setting:
    boxes: tuple[Box, ...]
    avoided: tuple[Box, ...] = ()  # those of them that are not stepped on
    first_level: float | None = None  # by default, that of whatever is where the body begins
    keys: tuple[Key, ...] = ()  # at their true heights; the plan's are `levelled`
    finds_seats: bool = False  # whether a sitter gets a box wherever it sits

    def levels(self, positions: np.ndarray, avoided: Sequence[Box] = (), highest_step_m: float = np.inf) -> np.ndarray:
        """Return the level under each position of a track."""
        walked = [box for box in self.boxes if box not in (*self.avoided, *avoided)]
        first = terrain.level_at(walked, complex(positions[0])) if self.first_level is None else self.first_level
        return terrain.levels_along(walked, positions, first, highest_step_m)

    def sat_on(self, motion: Motion) -> list[Sat]:
        """Return each of a motion's sittings that is at one of the boxes."""
        feet = motion.joints[:, sk.ANKLES].mean(axis=1) @ (1j, 0, 1)
        levels, found = self.levels(feet, highest_step_m=terrain.HIGHEST_STEP_M), []
        for sitting in sittings(motion):
            level = float(levels[sitting.start : sitting.stop].min())
            if box := seats.under(self.boxes, sitting, level, sk.size(motion.offsets)):
                found.append(Sat(sitting, box, level))
        return found

    def fitted(self, level: Constrained, draft: Motion) -> Constrained:
        """Return a motion that is on a level floor, put on the boxes. `draft` is it before its track was changed."""
        motion, constraints = level.motion, level.constraints
        positions, sat = Track.of(motion).positions, self.sat_on(motion)
        seats_used = [each.box for each in sat]
        levels = self.levels(positions, seats_used)
        boxes = self.boxes + (_found_seats(motion, positions, levels) if self.finds_seats else ())

        is_timed = bool(constraints.keys) or any(waypoint.at_seconds is not None for waypoint in constraints.path)
        draft = bodies.onto(draft, motion.offsets)
        motion, effort = treads.on_treads(motion, draft, levels, self.boxes, (*self.avoided, *seats_used))
        for each in sat:
            motion = seats.seated(motion, *each)
        if not is_timed:
            motion = treads.unhurried(motion, effort)
        if self.keys:
            keys = tuple(
                replace(key, motion=key.motion.moved((0, levels[key.first], 0))) if key.record.movable else given
                for key, given in zip(constraints.keys, self.keys, strict=True)
            )
            motion, constraints = blending.with_keys(motion, keys), replace(constraints, keys=keys)
        return replace(level, motion=replace(motion, scene=boxes[: limits.MAX_BOXES]), constraints=constraints)


def levelled(key: Key) -> Key:
    """Return the key, lowered from the boxes that it stands on to the floor."""
    lift = smooth(height_of_ground(key.motion), _LEVELLING_S * key.motion.fps)
    return replace(key, motion=replace(key.motion.moved(np.outer(lift, -quat.Y)), scene=()))


def height_of_ground(motion: Motion) -> np.ndarray:
    """Return how much further than its scene allows the body could be lowered on a bare floor, in each frame."""
    body, ends = surface.posed(motion)
    return surface.lowest(body, ends) - surface.drop(body, ends, motion.scene)


def _found_seats(motion: Motion, positions: np.ndarray, levels: np.ndarray) -> tuple[Box, ...]:
    """Return the seats of a motion on a level floor, each raised to the level that the body is on there."""
    return tuple(
        scene.moved([box], (0, levels[np.abs(positions - terrain.centre(box)).argmin()], 0))[0]
        for box in find_scene(motion)
    )
