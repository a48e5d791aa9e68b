"""All that is decided about a shot before it is sampled: its moves, its windows, and the features that are given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from physdiff.motion import skeleton as sk
from physdiff.motion.known import COARSE, COARSE_PARTS, refined
from physdiff.motion.report import TimeRanges
from physdiff.motion.track import Track
from physdiff_orchestrator.request.constraints import Key
from physdiff_orchestrator.request.shot import Shot
from physdiff_orchestrator.sampling.windows import Window, add_wrapped, cut, wrapped
from physdiff_orchestrator.workers.messages import Clause, NoisyWindow
from physdiff_orchestrator.workers.model import Model

# Below this share of the noise levels the model may adjust a given path, to suit each footstep.
# Constraining the result corrects the drift.
_PATH_FREE_BELOW = 0.25
_GIVEN_UNTIL = 0.4  # of the noise levels, for a shot that starts from given features; by then its rhythm is settled


class Kept(NamedTuple):
    """What a shot keeps of an earlier draw."""

    windows: frozenset[int]  # their indices
    estimate: np.ndarray  # (rows, columns)


@dataclass(frozen=True)
class Plan:
    shot: Shot
    model: Model
    moves: tuple[Clause, ...]  # what the windows are conditioned on, in order; together as long as the shot
    given: np.ndarray | None = None  # (rows, columns) clean features, which count where the keys are
    told: np.ndarray | None = None  # (rows, known.PARTS) what else of `given` counts, such as the path
    track: Track | None = None  # of a shot with waypoints: the given path on the floor, for the shot's own body
    bridged_ranges: TimeRanges = ()
    starts_from_given: bool = False  # whether all of `given` is the estimate at high noise, as an example would be
    draw: int = 0  # each has noise of its own
    kept: Kept | None = None

    def lasting(self, seconds: float) -> "Plan":
        """This plan for a shot of one segment, with another length. Each move keeps its share of the time."""
        moves = tuple(replace(move, seconds=seconds * (move.seconds / self.shot.seconds)) for move in self.moves)
        return replace(self, shot=self.shot.lasting(seconds), moves=moves)

    @property
    def loops(self) -> bool:
        return self.shot.constraints.loop

    @cached_property
    def rows(self) -> int:
        """Enough rows of features to reach the last frame, which a model of one window may miss by less than a row.

        A loop's rows are one period, so they stop short of the frame that repeats the first.
        """
        span_s = (self.shot.frames - 1) / self.shot.fps
        if self.loops:
            return round(span_s * self.model.fps)
        rows = math.ceil(span_s * self.model.fps - 1e-6) + 1
        return min(rows, self.model.max_rows) if self.model.single_window else rows

    @cached_property
    def known(self) -> np.ndarray:
        """(rows, known.PARTS): what the keys give."""
        return refined(known_parts(self.shot.constraints.keys, self.rows, self.shot.fps / self.model.fps))

    @property
    def keyed(self) -> np.ndarray:
        """(rows,): where a key gives the whole body."""
        return self.known[:, sk.UPPER]

    @cached_property
    def windows(self) -> list[Window]:
        return cut(self.moves, self.rows, self.model.fps, self.model.max_rows, self.keyed, self.loops)

    @cached_property
    def drawn(self) -> list[Window]:
        """The windows that go to the denoiser."""
        return [window for n, window in enumerate(self.windows) if not (self.kept and n in self.kept.windows)]

    @property
    def denoised_rows(self) -> slice:
        """The rows from the first window that is drawn to the last. Those before and after them are settled."""
        if not self.drawn:
            return slice(0, 2)  # the shortest motion that there is
        return slice(self.drawn[0].rows.start, self.drawn[-1].rows.stop)

    def frames_in(self, rows: int) -> int:
        """The number of the shot's frames that this many rows span."""
        if rows == self.rows and not self.loops:
            return self.shot.frames
        return max(2, round((rows - 1) / self.model.fps * self.shot.fps) + 1)

    def noisy_windows(self, x: np.ndarray, noise_level: int) -> Iterator[NoisyWindow]:
        """The denoiser's input for each window that is drawn, from the shot's noisy features."""
        if self._is_all_given(noise_level):
            return
        known = self.known
        if self.told is not None:
            path_is_free = noise_level < _PATH_FREE_BELOW * len(self.model.sigmas)
            known = known | (self.told & (COARSE != sk.PATH) if path_is_free else self.told)
        is_cycle = self.loops and len(self.moves) == 1
        for window in self.drawn:
            first, stop = (row - window.rows.start for row in window.move_rows)
            own_x, own_known = wrapped(x, window.rows), wrapped(known, window.rows)
            noisy = NoisyWindow(own_x, noise_level, window.move, (first, stop), self.shot.recipe.guidance, is_cycle)
            if self.given is not None and own_known.any():
                noisy = noisy._replace(given=wrapped(self.given, window.rows), known=own_known)
            yield noisy

    def blend(self, window_estimates: Sequence[np.ndarray], noise_level: int) -> np.ndarray:
        """The shot's estimate, from one for each of `noisy_windows`."""
        if self.given is not None and self._is_all_given(noise_level):
            return self.given
        estimate = self._settled.copy()
        for window, window_estimate in zip(self.drawn, window_estimates, strict=True):
            add_wrapped(estimate, window.rows, window.weights * window_estimate)
        return estimate

    def _is_all_given(self, noise_level: int) -> bool:
        return self.starts_from_given and noise_level >= _GIVEN_UNTIL * len(self.model.sigmas)

    @cached_property
    def _settled(self) -> np.ndarray:
        """What the estimate has apart from the windows that are drawn: the keys' share, or an earlier draw's."""
        share = np.ones((self.rows, 1), np.float32)
        for window in self.drawn:
            add_wrapped(share, window.rows, -window.weights)
        settled = self.kept.estimate if self.kept else self.given
        return np.zeros((self.rows, self.model.columns), np.float32) if settled is None else share * settled


def known_parts(keys: Sequence[Key], rows: int, frames_per_row: float) -> np.ndarray:
    """(rows, 3): where the keys give the path, the lower body and the upper body."""
    known = np.zeros((rows, COARSE_PARTS), dtype=bool)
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
