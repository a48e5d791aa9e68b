"""All that is decided about a shot before it is sampled: its moves, its windows, and the features that are given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from physdiff.motion import skeleton as sk
from physdiff.motion.known import COARSE_PARTS
from physdiff.motion.report import TimeRanges
from physdiff.motion.track import Track
from physdiff_orchestrator.request.constraints import Key
from physdiff_orchestrator.request.shot import Shot
from physdiff_orchestrator.sampling.windows import Window, cut
from physdiff_orchestrator.workers.messages import Clause, NoisyWindow
from physdiff_orchestrator.workers.model import Model

# Below this share of the noise levels the model may adjust a given path, to suit each footstep.
# Constraining the result corrects the drift.
_PATH_FREE_BELOW = 0.25


@dataclass(frozen=True)
class Plan:
    shot: Shot
    model: Model
    moves: tuple[Clause, ...]  # what the windows are conditioned on, in order; together as long as the shot
    given: np.ndarray | None = None  # (rows, columns) clean features, which count where the keys are
    path_is_given: bool = False  # whether the path in `given` counts in every row, too
    track: Track | None = None  # of a shot with waypoints: the given path on the floor, for the shot's own body
    bridged_ranges: TimeRanges = ()

    def lasting(self, seconds: float) -> "Plan":
        """This plan for a shot of one segment, with another length. Each move keeps its share of the time."""
        moves = tuple(replace(move, seconds=seconds * (move.seconds / self.shot.seconds)) for move in self.moves)
        return replace(self, shot=self.shot.lasting(seconds), moves=moves)

    @cached_property
    def rows(self) -> int:
        """Enough rows of features to reach the last frame, which a model of one window may miss by less than a row."""
        span_s = (self.shot.frames - 1) / self.shot.fps
        rows = math.ceil(span_s * self.model.fps - 1e-6) + 1
        return min(rows, self.model.max_rows) if self.model.single_window else rows

    @cached_property
    def known(self) -> np.ndarray:
        """(rows, parts): what the keys give."""
        return known_parts(self.shot.constraints.keys, self.rows, self.shot.fps / self.model.fps, COARSE_PARTS)

    @property
    def keyed(self) -> np.ndarray:
        """(rows,): where a key gives the whole body."""
        return self.known[:, sk.UPPER]

    @cached_property
    def windows(self) -> list[Window]:
        return cut(self.moves, self.rows, self.model.fps, self.model.max_rows, self.keyed)

    @property
    def denoised_rows(self) -> slice:
        """The rows from the first window to the last. Before and after them are only keys."""
        if not self.windows:
            return slice(0, 2)  # the shortest motion that there is
        return slice(self.windows[0].rows.start, self.windows[-1].rows.stop)

    def frames_in(self, rows: int) -> int:
        """The number of the shot's frames that this many rows span."""
        if rows == self.rows:
            return self.shot.frames
        return max(2, round((rows - 1) / self.model.fps * self.shot.fps) + 1)

    def noisy_windows(self, x: np.ndarray, noise_level: int) -> Iterator[NoisyWindow]:
        """The denoiser's input for each window of the shot's noisy features."""
        recipe = self.shot.recipe
        path_is_known = self.path_is_given and noise_level >= _PATH_FREE_BELOW * len(self.model.sigmas)
        for window in self.windows:
            first, stop = (row - window.rows.start for row in window.move_rows)
            noisy = NoisyWindow(x[window.rows], noise_level, window.move, (first, stop), recipe.guidance)
            if self.given is not None:
                known = self.known[window.rows].copy()
                known[:, sk.PATH] |= path_is_known
                if known.any():
                    noisy = noisy._replace(given=self.given[window.rows], known=known)
            yield noisy

    def blend(self, window_estimates: Sequence[np.ndarray]) -> np.ndarray:
        """The shot's estimate, from one for each window. Rows in no window are deep inside a key, and are given."""
        estimate = np.zeros((self.rows, self.model.columns), np.float32) if self.given is None else self.given.copy()
        for window in self.windows:
            estimate[window.rows] = 0
        for window, window_estimate in zip(self.windows, window_estimates, strict=True):
            estimate[window.rows] += window.weights * window_estimate
        return estimate


def known_parts(keys: Sequence[Key], rows: int, frames_per_row: float, parts: int) -> np.ndarray:
    """(rows, parts): where the keys give the path, the lower body and the upper body."""
    known = np.zeros((rows, parts), dtype=bool)
    for key in keys:
        first = min(round(key.first / frames_per_row), rows - 1)
        last = first
        if not key.record.pose:
            # A clip reaches up to the next key, or the end of the shot, with no free row in between.
            last_frame = max(key.last, key.frames.stop - frames_per_row)
            last = max(first, math.ceil(last_frame / frames_per_row - 1e-6))
        known[first : last + 1, sk.LOWER] = True
        if not key.record.lower_body:
            known[first : last + 1, sk.UPPER] = True
    known[:-1, sk.PATH] = known[:-1, sk.LOWER] & known[1:, sk.LOWER]  # a row's path is the step to the next
    known[-1, sk.PATH] = known[-2, sk.PATH]
    return known
