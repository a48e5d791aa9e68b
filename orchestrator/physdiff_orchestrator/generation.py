"""One batch of shots, from noise to finished motions: the sampler's callables, made from the workers."""

import asyncio
from collections.abc import Callable, Sequence

import numpy as np

from physdiff import wire
from physdiff.motion.metrics import physical_errors
from physdiff.motion.report import Report
from physdiff.v1 import diffusion_pb2, motion_pb2
from physdiff_orchestrator import windows
from physdiff_orchestrator.requests import Shot
from physdiff_orchestrator.sampler import sample
from physdiff_orchestrator.workers import Workers


class Generation:
    """The shots' features lie end to end in one array, so the sampler sees a single x."""

    def __init__(self, shots: Sequence[Shot], model: diffusion_pb2.Model, workers: Workers) -> None:
        self._shots, self._model, self._workers = shots, model, workers
        self._rows = [shot.rows(model) for shot in shots]
        self._windows = [
            windows.cut(shot.recipe.segments, rows, model.fps, model.max_frames)
            for shot, rows in zip(shots, self._rows, strict=True)
        ]
        self._generators = [np.random.default_rng(shot.recipe.seed) for shot in shots]
        self._failed: list[list[int]] = [[] for _ in shots]
        self._simulated: list[motion_pb2.Motion] = []

    async def run(self, on_step: Callable[[int], object] = lambda done: None) -> list[motion_pb2.Motion]:
        recipe, schedule = self._shots[0].recipe, self._shots[0].schedule
        x = await sample(
            self._denoise,
            self._project,
            self._noise,
            self._model.sigmas,
            recipe.steps,
            schedule.steps,
            recipe.eta,
            on_step,
        )
        motions = self._simulated or await self._decode(x)
        if schedule.post:
            for _ in range(schedule.post - 1):
                drafts = await self._workers.draft(motions)
                motions = [draft or motion for draft, motion in zip(drafts, motions, strict=True)]
            motions = await self._workers.project(motions)
        for motion, shot, failed in zip(motions, self._shots, self._failed, strict=True):
            if not motion.HasField("report"):
                motion.report.CopyFrom(await asyncio.to_thread(_kinematic_report, motion))
            motion.report.projected_steps.extend(sorted(schedule.steps - set(failed)))
            motion.report.failed_steps.extend(sorted(failed))
            motion.recipe.CopyFrom(wire.recipe_to_proto(shot.recipe))
        return motions

    def _split(self, x: np.ndarray) -> list[np.ndarray]:
        """A view of each shot's rows."""
        return np.split(x, np.cumsum(self._rows[:-1], dtype=int))

    def _noise(self) -> np.ndarray:
        """Each shot draws from its own seed, whatever it is batched with."""
        shapes = [(rows, self._model.columns) for rows in self._rows]
        return np.concatenate(
            [rng.standard_normal(shape, np.float32) for rng, shape in zip(self._generators, shapes, strict=True)]
        )

    async def _denoise(self, x: np.ndarray, level: int) -> np.ndarray:
        requests = [
            diffusion_pb2.Window(
                features=wire.to_bytes(rows[window.rows]),
                level=level,
                condition=wire.segment_to_proto(window.segment).condition,
                guidance=shot.recipe.guidance,
                insist=shot.insist,
            )
            for shot, rows, cut in zip(self._shots, self._split(x), self._windows, strict=True)
            for window in cut
        ]
        answers, estimate = iter(await self._workers.denoise(self._model, requests)), np.zeros_like(x)
        for rows, cut in zip(self._split(estimate), self._windows, strict=True):
            for window in cut:
                rows[window.rows] += window.weights * next(answers)
        return estimate

    async def _decode(self, x: np.ndarray) -> list[motion_pb2.Motion]:
        parts = zip(self._shots, self._split(x), strict=True)
        return await asyncio.gather(
            *(self._workers.decode(self._model, rows, shot.fps, shot.frames) for shot, rows in parts)
        )

    async def _project(self, estimate: np.ndarray, step: int) -> np.ndarray:
        motions = await self._decode(estimate)
        if step == 0:  # the simulated motions are the answer, and the sampler's last x is not needed
            self._simulated = await self._workers.project(motions)
            return estimate

        async def encode(draft: motion_pb2.Motion | None, rows: np.ndarray, failed: list[int]) -> np.ndarray:
            if draft is None:
                failed.append(step)
                return rows
            return await self._workers.encode(self._model, draft, rows)

        drafts = await self._workers.draft(motions)
        return np.concatenate(await asyncio.gather(*map(encode, drafts, self._split(estimate), self._failed)))


def _kinematic_report(motion: motion_pb2.Motion) -> motion_pb2.Report:
    return wire.report_to_proto(Report("kinematic", physical_errors(wire.motion_from_proto(motion))))
