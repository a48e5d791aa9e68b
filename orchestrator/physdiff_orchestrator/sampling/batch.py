"""Several plans as the sampler sees them: one x, in which their features lie end to end."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from physdiff.motion.clip import Motion
from physdiff_orchestrator.sampling.plan import Plan
from physdiff_orchestrator.sampling.sampler import sample
from physdiff_orchestrator.workers.calls import Features, Workers
from physdiff_orchestrator.workers.together import together


class Batch:
    def __init__(self, plans: Sequence[Plan], workers: Workers) -> None:
        self.plans = plans
        self.failed_steps: list[set[int]] = [set() for _ in plans]  # at which the body could not follow each
        self._model, self._workers = plans[0].model, workers
        self._generators = [np.random.default_rng(plan.shot.recipe.seed) for plan in plans]
        self._first_rows = np.cumsum([plan.rows for plan in plans[:-1]], dtype=int)  # of the second plan onwards

    def noise(self) -> np.ndarray:
        """Unit Gaussian noise. Each shot's is from its own seed, whatever it is batched with."""
        noises = [
            generator.standard_normal((plan.rows, self._model.columns), np.float32)
            for plan, generator in zip(self.plans, self._generators, strict=True)
        ]
        return np.concatenate(noises)

    async def denoise(self, x: np.ndarray, noise_level: int) -> np.ndarray:
        """The estimate of the clean features. All the plans' windows go to the denoiser together."""
        windows = [window for plan, own_x in self._split(x) for window in plan.noisy_windows(own_x, noise_level)]
        estimates = iter(await self._workers.denoise(self._model, windows))
        return np.concatenate([plan.blend(list(islice(estimates, len(plan.windows)))) for plan in self.plans])

    async def draft(self, estimate: np.ndarray, step: int) -> np.ndarray:
        """The estimate, overwritten by a draft projection of it. A shot that the body cannot follow keeps its own."""
        views = [_features(plan, own[plan.denoised_rows]) for plan, own in self._split(estimate)]
        drafts = await self._workers.draft_features(self._model, views)
        for view, draft, failed_steps in zip(views, drafts, self.failed_steps, strict=True):
            if draft is None:
                failed_steps.add(step)
            else:
                view.x[:] = draft
        return estimate

    async def decode(self, estimate: np.ndarray) -> list[Motion]:
        """Each shot's motion, on the model's own body."""
        features = [_features(plan, own) for plan, own in self._split(estimate)]
        return await together(self._workers.decode(self._model, each) for each in features)

    def _split(self, x: np.ndarray) -> list[tuple[Plan, np.ndarray]]:
        """Each plan, with a view of its rows."""
        return list(zip(self.plans, np.split(x, self._first_rows), strict=True))


async def rough_sample(plan: Plan, workers: Workers, steps: int) -> Motion:
    """A look at what the shot will do: a sample from its own seed, in few steps and with no physics."""
    batch = Batch([plan], workers)
    x = await sample(batch.denoise, batch.draft, batch.noise, plan.model.sigmas, steps, scheduled=())
    (motion,) = await batch.decode(x)
    return motion


def _features(plan: Plan, x: np.ndarray) -> Features:
    """The features are not yet in a given scene's coordinates, so they rest on boxes of their own unless it is bare."""
    return Features(x, plan.shot.fps, plan.frames_in(len(x)), finds_scene=plan.shot.constraints.scene != ())
