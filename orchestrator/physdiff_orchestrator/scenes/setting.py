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
from physdiff.motion.sitting import Sitting
from physdiff.motion.supports import seats_for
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

    def levels(self, positions: np.ndarray, avoided: Sequence[Box] = (), highest_step_m: float = np.inf) -> np.ndarray:
        """Return the level under each position of a track."""
        walked = [box for box in self.boxes if box not in (*self.avoided, *avoided)]
        first = terrain.level_at(walked, complex(positions[0])) if self.first_level is None else self.first_level
        return terrain.levels_along(walked, positions, first, highest_step_m)

    def sat_on(self, motion: Motion, seated: Sequence[Sitting]) -> list[Sat]:
        """Return each of a motion's sittings that is at one of the boxes."""
        feet = motion.joints[:, sk.ANKLES].mean(axis=1) @ (1j, 0, 1)
        levels, found = self.levels(feet, highest_step_m=terrain.HIGHEST_STEP_M), []
        for sitting in seated:
            level = float(levels[sitting.start : sitting.stop].min())
            if box := seats.under(self.boxes, sitting, level, sk.size(motion.offsets)):
                found.append(Sat(sitting, box, level))
        return found

    def with_seats(self, motion: Motion, seated: Sequence[Sitting]) -> "Setting":
        """Return the setting with a seat wherever a motion on a level floor sits, on the level that it is on there."""
        positions = Track.of(motion).positions
        levels = self.levels(positions)
        found = tuple(
            scene.moved([box], (0, levels[np.abs(positions - terrain.centre(box)).argmin()], 0))[0]
            for box in seats_for(motion, seated)
        )
        return replace(self, boxes=self.boxes + found, avoided=self.avoided + found, first_level=float(levels[0]))

    def fitted(self, level: Constrained, draft: Motion, seated: Sequence[Sitting]) -> Constrained:
        """Return a motion that is on a level floor, put on the boxes. `draft` is it before its track was changed."""
        motion, constraints = level.motion, level.constraints
        positions, sat = Track.of(motion).positions, self.sat_on(motion, seated)
        seats_used = [each.box for each in sat]
        levels = self.levels(positions, seats_used)

        is_timed = bool(constraints.keys) or any(waypoint.at_seconds is not None for waypoint in constraints.path)
        draft = bodies.onto(draft, motion.offsets)
        motion, effort = treads.on_treads(motion, draft, levels, self.boxes, (*self.avoided, *seats_used))
        for each in sat:
            motion = seats.seated(motion, *each)
        if not is_timed:
            motion = treads.unhurried(motion, effort)
        if constraints.keys:
            keys = tuple(
                replace(key, motion=key.motion.moved((0, levels[key.first], 0))) if key.record.movable else given
                for key, given in zip(constraints.keys, self.keys or constraints.keys, strict=True)
            )
            motion, constraints = blending.with_keys(motion, keys), replace(constraints, keys=keys)
        return replace(level, motion=replace(motion, scene=self.boxes[: limits.MAX_BOXES]), constraints=constraints)


def levelled(key: Key) -> Key:
    """Return the key, lowered from the boxes that it stands on to the floor."""
    lift = smooth(height_of_ground(key.motion), _LEVELLING_S * key.motion.fps)
    return replace(key, motion=replace(key.motion.moved(np.outer(lift, -quat.Y)), scene=()))


def height_of_ground(motion: Motion) -> np.ndarray:
    """Return how much further than its scene allows the body could be lowered on a bare floor, in each frame."""
    body, ends = surface.posed(motion)
    return surface.lowest(body, ends) - surface.drop(body, ends, motion.scene)
