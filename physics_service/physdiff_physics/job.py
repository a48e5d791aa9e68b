"""A motion made ready to follow."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from physdiff.motion.clip import Motion
from physdiff.motion.supports import find_scene
from physdiff_physics import cycles, reference
from physdiff_physics.body import Body
from physdiff_physics.keeping import Keeping, frames_to_simulate
from physdiff_physics.reference import Hold

_WITHIN_SHARE = 0.95  # of `within_m`, since the result may have frames between those of the simulation


@lru_cache(maxsize=64)  # a sampler sends the same bones at every step, and an engine's model is kept with its body
def _body(offsets: bytes) -> Body:
    return Body(np.frombuffer(offsets).reshape(-1, 3))


class Job:
    """Whatever is wrong with a motion is raised here, before it joins a batch."""

    def __init__(
        self,
        motion: Motion,
        draft: bool = False,
        holds: Sequence[Hold] = (),
        finds_scene: bool = False,
        keeping: Keeping | None = None,
        searches: bool = True,
    ) -> None:
        self.draft, self.searches = draft, searches
        self.keeping = keeping = keeping or Keeping()
        if motion.loop:
            motion = cycles.cycle_in(motion, keeping.range)
        if finds_scene and (boxes := find_scene(motion)) != motion.scene:
            motion = replace(motion, scene=boxes)
        self.motion = motion  # the result has its frames

        self.followed = motion  # what is simulated
        self.start = 0  # the frame of `motion` at which that starts
        if motion.loop:
            self.followed = cycles.laps(motion)
        elif keeping.range:
            self.start, stop = frames_to_simulate(motion, keeping.range)
            self.followed = motion.cut(self.start, stop)

        self.body = _body(motion.offsets.tobytes())
        within_m = _WITHIN_SHARE * keeping.within_m
        self.reference = reference.prepare(self.followed, self.body, self._followed(holds), within_m)

    def _followed(self, holds: Sequence[Hold]) -> list[Hold]:
        """Return the holds in the simulation's time. A loop's come round in every lap."""
        shifts = [-self.start / self.motion.fps]
        if self.motion.loop:
            period_s = (self.motion.frames - 1) / self.motion.fps
            shifts = [lap * period_s for lap in range(math.ceil(self.followed.seconds / period_s))]
        return [
            Hold(max(hold.start_s + shift, 0), hold.end_s + shift, hold.tolerance_m)
            for hold in holds
            for shift in shifts
            if hold.end_s + shift >= 0
        ]
