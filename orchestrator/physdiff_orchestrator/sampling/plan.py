"""All that is decided about a shot before it is sampled: its moves, its windows, and the features that are given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from physdiff.motion import skeleton as sk
from physdiff.motion.known import COARSE_PARTS, refined
from physdiff.motion.report import TimeRanges
from physdiff.motion.signal import rise
from physdiff.motion.track import Track
from physdiff_orchestrator.request.constraints import Key
from physdiff_orchestrator.request.shot import Shot
from physdiff_orchestrator.sampling.windows import Window, add_wrapped, cut, wrapped
from physdiff_orchestrator.scenes.setting import Setting
from physdiff_orchestrator.workers.messages import Clause, NoisyWindow
from physdiff_orchestrator.workers.model import Model

_REDRAW_FADE_S = 0.4  # on each side of a redrawn stretch, into the rows that are kept


class Redraw(NamedTuple):
    """Which rows of a shot are drawn again. The others keep the features that are given."""

    number: int  # each has noise of its own
    rows: np.ndarray  # (rows,) bool


@dataclass(frozen=True)
class Plan:
    shot: Shot
    model: Model
    moves: tuple[Clause, ...]  # what the windows are conditioned on, in order; together as long as the shot
    given: np.ndarray | None = None  # (rows, columns) clean features, which count where the keys are
    told: np.ndarray | None = None  # (rows, known.PARTS) what else of `given` counts, such as the path
    track: Track | None = None  # of a shot with waypoints: the given path on the floor, for the shot's own body
    setting: Setting | None = None  # the boxes that the draft is put on
    bridged_ranges: TimeRanges = ()
    # From this share of the noise levels up, the estimate is `given`. So sampling starts from it, noised that far.
    given_above: float = math.inf
    redraw: Redraw | None = None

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
        return [window for window in self.windows if not self.redraw or wrapped(self.redraw.rows, window.rows).any()]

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
        known = self.known if self.told is None else self.known | self.told
        if self.redraw:
            known = known | ~self.redraw.rows[:, None]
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
        if self.given is not None and self.redraw:
            rows_away = scipy.ndimage.distance_transform_edt(~self.redraw.rows)
            estimate += rise(rows_away / (_REDRAW_FADE_S * self.model.fps))[:, None] * (self.given - estimate)
        return estimate

    def _is_all_given(self, noise_level: int) -> bool:
        return noise_level >= self.given_above * len(self.model.sigmas)

    @cached_property
    def _settled(self) -> np.ndarray:
        """What the estimate has apart from the windows that are drawn: the keys' share, or an earlier draw's."""
        share = np.ones((self.rows, 1), np.float32)
        for window in self.drawn:
            add_wrapped(share, window.rows, -window.weights)
        return np.zeros((self.rows, self.model.columns), np.float32) if self.given is None else share * self.given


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
