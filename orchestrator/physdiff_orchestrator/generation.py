"""One batch of takes, from noise to motions: the sampler's callables, made from the workers."""

import asyncio
from collections.abc import Callable, Container, Sequence

import numpy as np

from physdiff.v1 import diffusion_pb2, motion_pb2
from physdiff_orchestrator.sampler import sample
from physdiff_orchestrator.take import Take
from physdiff_orchestrator.workers import Workers


class Generation:
    """The takes' features lie end to end in one array, so the sampler sees a single x."""

    def __init__(self, takes: Sequence[Take], model: diffusion_pb2.Model, workers: Workers) -> None:
        self._takes, self._model, self._workers = takes, model, workers

    async def run(
        self, steps: int, drafted: Container[int] = (), eta: float = 0.0, on_step: Callable[[int], object] = bool
    ) -> list[motion_pb2.Motion]:
        """The last step's estimates, on the model's own body. Physics has corrected those of the `drafted` steps."""
        x = await sample(self._denoise, self._draft, self._noise, self._model.sigmas, steps, drafted, eta, on_step)
        return await self._decode(self._split(x))

    def _split(self, x: np.ndarray) -> list[np.ndarray]:
        """A view of each take's rows."""
        return np.split(x, np.cumsum([take.rows for take in self._takes[:-1]], dtype=int))

    def _noise(self) -> np.ndarray:
        return np.concatenate([take.noise() for take in self._takes])

    async def _denoise(self, x: np.ndarray, level: int) -> np.ndarray:
        parts = zip(self._takes, self._split(x), strict=True)
        questions = [each for take, rows in parts for each in take.questions(rows, level)]
        answers = iter(await self._workers.denoise(self._model, questions))
        return np.concatenate([take.estimate(answers) for take in self._takes])

    async def _decode(self, parts: Sequence[np.ndarray]) -> list[motion_pb2.Motion]:
        """Some rows of each take."""
        return await asyncio.gather(
            *(
                self._workers.decode(self._model, rows, take.shot.fps, take.frames_in(len(rows)))
                for take, rows in zip(self._takes, parts, strict=True)
            )
        )

    async def _draft(self, estimate: np.ndarray, step: int) -> np.ndarray:
        async def correct(draft: motion_pb2.Motion | None, rows: np.ndarray, take: Take) -> None:
            if draft is None:
                take.failed_steps.append(step)
            else:
                rows[:] = await self._workers.encode(self._model, draft, len(rows), rows)

        parts = [rows[take.denoised] for take, rows in zip(self._takes, self._split(estimate), strict=True)]
        await asyncio.gather(*map(correct, await self._workers.draft(await self._decode(parts)), parts, self._takes))
        return estimate
