"""One shot while it is being sampled: its noise, its windows, and the features that are given."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from physdiff import wire
from physdiff.motion import skeleton as sk
from physdiff.motion.signal import runs
from physdiff.v1 import diffusion_pb2
from physdiff_orchestrator import bridges, staging, windows
from physdiff_orchestrator.bridges import Bridge, Join
from physdiff_orchestrator.requests import Shot

# Below this share of the noise levels the model may adjust the path, to suit each step. Staging corrects the drift.
_PATH_FREE_BELOW = 0.25


class Take:
    def __init__(
        self,
        shot: Shot,
        model: diffusion_pb2.Model,
        given: np.ndarray | None = None,
        bridged: Sequence[Bridge] = (),
        with_path: bool = False,
    ) -> None:
        """`given` has features for the whole shot. The keys' frames count, and `with_path` the path in every frame."""
        self.shot, self.rows, self._columns = shot, shot.rows(model), model.columns
        self.bridged, self._fps = bridged, model.fps
        self.failed_steps: list[int] = []
        self._given, self._known = given, staging.kept_parts(shot.direction.keys, self.rows, shot.fps / model.fps)
        self._path_from = _PATH_FREE_BELOW * len(model.sigmas) if with_path else math.inf
        segments = bridges.inserted(shot.recipe.segments, bridged) if bridged else shot.recipe.segments
        self._windows = windows.cut(segments, self.rows, model.fps, model.max_frames, kept=self._known[:, sk.UPPER])
        self._generator = np.random.default_rng(shot.recipe.seed)

    @property
    def denoised(self) -> slice:
        """The rows from the first window to the last. Before and after them are only keys."""
        return slice(self._windows[0].rows.start, self._windows[-1].rows.stop) if self._windows else slice(0, 2)

    def frames_in(self, rows: int) -> int:
        return self.shot.frames if rows == self.rows else max(2, round((rows - 1) / self._fps * self.shot.fps) + 1)

    def joins(self) -> list[Join]:
        kept = self._known[:, sk.UPPER]
        edges = np.unique([0, self.rows, *np.ravel([window.own for window in self._windows] + runs(kept))]).astype(int)
        rooms = np.diff(edges) / self._fps * ~kept[edges[:-1]]
        return [join for join in map(Join, edges[1:-1] / self._fps, rooms, rooms[1:]) if any(join[1:])]

    def noise(self) -> np.ndarray:
        """From the shot's own seed, whatever it is batched with."""
        return self._generator.standard_normal((self.rows, self._columns), np.float32)

    def questions(self, x: np.ndarray, level: int) -> Iterator[diffusion_pb2.Window]:
        path = (np.arange(3) == sk.PATH) & (level >= self._path_from)
        for window in self._windows:
            question = diffusion_pb2.Window(
                features=wire.to_bytes(x[window.rows]),
                level=level,
                condition=wire.segment_to_proto(window.segment).condition,
                guidance=self.shot.recipe.guidance,
                insist=self.shot.recipe.insist,
            )
            if self._given is not None and (known := self._known[window.rows] | path).any():
                question.given, question.known = wire.to_bytes(self._given[window.rows]), known.tobytes()
            yield question

    def estimate(self, answers: Iterator[np.ndarray]) -> np.ndarray:
        """From the answers to `questions`. Rows in no window are deep inside a key."""
        estimate = np.zeros((self.rows, self._columns), np.float32) if self._given is None else self._given.copy()
        for window in self._windows:
            estimate[window.rows] = 0
        for window in self._windows:
            estimate[window.rows] += window.weights * next(answers)
        return estimate
