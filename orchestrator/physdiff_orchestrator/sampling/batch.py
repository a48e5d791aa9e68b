"""Several plans as the sampler sees them: one x, in which their features lie end to end."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from physdiff.motion.clip import Motion
from physdiff.motion.signal import rise
from physdiff_orchestrator.sampling.plan import Plan
from physdiff_orchestrator.sampling.sampler import sample, spaced
from physdiff_orchestrator.sampling.windows import wrapped
from physdiff_orchestrator.workers.calls import Features, Workers
from physdiff_orchestrator.workers.together import together

_LEAD_IN_S = 0.7  # of a loop's end, put before its start, for a simulation or a filter to settle in


class Batch:
    def __init__(self, plans: Sequence[Plan], workers: Workers) -> None:
        self.plans = plans
        self.failed_steps: list[set[int]] = [set() for _ in plans]  # at which the body could not follow each
        self._model, self._workers = plans[0].model, workers
        self._generators = [_generator(plan) for plan in plans]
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
        windows = [list(plan.noisy_windows(own_x, noise_level)) for plan, own_x in self.split(x)]
        estimates = iter(await self._workers.denoise(self._model, list(chain.from_iterable(windows))))
        shots = zip(self.plans, windows, strict=True)
        return np.concatenate([plan.blend(list(islice(estimates, len(own))), noise_level) for plan, own in shots])

    async def draft(self, estimate: np.ndarray, step: int) -> np.ndarray:
        """The estimate, overwritten by a draft projection of it. A shot that the body cannot follow keeps its own."""
        shots = self.split(estimate)
        drafts = await self._workers.draft_features(self._model, [_to_draft(plan, own) for plan, own in shots])
        for (plan, own), draft, failed_steps in zip(shots, drafts, self.failed_steps, strict=True):
            if draft is None:
                failed_steps.add(step)
            elif plan.loops:
                own[:] = _folded(draft, plan.rows)
            else:
                own[plan.denoised_rows] = draft
        return estimate

    async def decode(self, estimate: np.ndarray) -> list[Motion]:
        """Each shot's motion, on the model's own body."""
        return await together(self._decode(plan, own) for plan, own in self.split(estimate))

    async def _decode(self, plan: Plan, x: np.ndarray) -> Motion:
        if not plan.loops:
            return await self._workers.decode(self._model, _features(plan, x))
        margin = _lead_in_rows(plan)
        unrolled = wrapped(x, slice(-margin, plan.rows + margin + 1))
        motion = await self._workers.decode(self._model, Features(unrolled, self._model.fps, len(unrolled)))
        return replace(motion.at(margin + np.linspace(0, plan.rows, plan.shot.frames), plan.shot.fps), loop=True)

    def split(self, x: np.ndarray) -> list[tuple[Plan, np.ndarray]]:
        """Each plan, with a view of its rows."""
        return list(zip(self.plans, np.split(x, self._first_rows), strict=True))


async def rough_sample(plan: Plan, workers: Workers, steps: int) -> Motion:
    """A look at what the shot will do: a sample from its own seed, in few steps and with no physics."""
    batch = Batch([plan], workers)
    levels = spaced(plan.model.sigmas, steps, plan.model.few_steps)
    x = await sample(batch.denoise, batch.draft, batch.noise, plan.model.sigmas, levels, scheduled=())
    (motion,) = await batch.decode(x)
    return motion


def _generator(plan: Plan) -> np.random.Generator:
    seed = plan.shot.recipe.seed
    return np.random.default_rng((seed, plan.redraw.number) if plan.redraw else seed)


def _lead_in_rows(plan: Plan) -> int:
    return min(round(_LEAD_IN_S * plan.model.fps), plan.rows)


def _to_draft(plan: Plan, x: np.ndarray) -> Features:
    rows = slice(-_lead_in_rows(plan), plan.rows) if plan.loops else plan.denoised_rows
    return _features(plan, wrapped(x, rows))


def _folded(unrolled: np.ndarray, rows: int) -> np.ndarray:
    """A period, from one with a lead-in before it. Its end fades into that lead-in, which its start goes on from."""
    lead_in, period = unrolled[:-rows], unrolled[-rows:].copy()
    end = period[-len(lead_in) :]
    end += rise(np.linspace(0, 1, len(lead_in)))[:, None] * (lead_in - end)
    return period


def _features(plan: Plan, x: np.ndarray) -> Features:
    """The features are not yet in a given scene's coordinates, so they rest on boxes of their own unless it is bare."""
    return Features(x, plan.shot.fps, plan.frames_in(len(x)), finds_scene=plan.shot.constraints.scene != ())
