"""Many futures of one body, with noise on the policy's actions. The critic picks those that go on."""

import math
from typing import NamedTuple

import numpy as np

from physdiff.serving.turns import Sliced
from physdiff_physics.body import NQ, ROOT_DOFS
from physdiff_physics.controller.worlds import ACTIONS
from physdiff_physics.policy import Policy
from physdiff_physics.rollout import FOLLOWING, Log, Runner, Terms
from physdiff_physics.tracker import Tracker

LONGEST = 150  # frames in one search, which bounds its log

_PERIOD = 2  # frames between choices, for which a world keeps its noise
_CHILDREN = 3  # of each world that is chosen; one of them has no noise, so noise must earn its place
_DEVIATIONS = (0.3, 1.0)  # the least and the most of the others' noise, as shares of these two:
_ACTION_NOISE = 0.6
_START_NOISE = np.repeat([0.4, 0.8], 3)  # m/s and rad/s; the pelvis's velocity in a first frame is only a guess

# A world's fitness is the critic's value, plus its merit so far. The reward counts jerk and sliding against it.
_REWARD_WEIGHT = 0.075  # as the critic has it
_STRAIN_WEIGHT = 0.1
_MEMORY = 0.8  # the share of merit that outlasts a choice


class Future(NamedTuple):
    """A stretch of simulation."""

    start: int  # the row of the reference at which its log begins
    log: Log
    verdict: int

    @property
    def end(self) -> int:
        return self.start + len(self.log.errors) - 1


class Search:
    """The tracker's worlds all have one body and one reference. With one world, it just follows the policy."""

    def __init__(self, policy: Policy, tracker: Tracker, terms: Terms) -> None:
        self._policy, self._tracker, self._w = policy, tracker, tracker.worlds
        self._width = width = len(tracker.actions)
        self._w.last[:] = len(terms.offered) - 1
        self._runner = Runner(policy, tracker, Log.blank(width * (LONGEST + 1)), terms, [False] * width)
        self._firsts = np.arange(width) * (LONGEST + 1)  # each world's first row of the log
        self._chosen = math.ceil(width / _CHILDREN)
        noisy = np.linspace(*_DEVIATIONS, width - self._chosen)
        self._deviations = np.concatenate([np.zeros(self._chosen), noisy])[:, None]
        self._rng = np.random.default_rng(width)

    def __call__(self, past: Log, start: int, stop: int, loose_m: float = math.inf) -> Sliced[Future]:
        """Return the best future from row `start` of the past: one that gets to `stop`, or else the furthest."""
        runner = self._runner
        for own, known in zip(runner.log, past, strict=True):
            own[self._firsts] = known[start]
        if start == 0:
            runner.log.states[self._firsts, NQ : NQ + ROOT_DOFS] += _START_NOISE * self._noise(ROOT_DOFS)
        runner.course.shift[:] = self._firsts - start
        runner.course.loose_m[:] = loose_m
        runner.resume(np.full(self._width, start))

        best, lineage = yield from (self._evolving(start, stop) if self._width > 1 else self._following(start, stop))
        verdict, worlds = int(runner.course.verdict[best]), [best]
        for parents in reversed(lineage):
            worlds.append(parents[worlds[-1]])
        rows = self._firsts[worlds[::-1]] + np.arange(len(worlds))
        return Future(start, Log(*(each[rows] for each in runner.log)), verdict)

    def _following(self, start: int, stop: int) -> Sliced[tuple[int, list[np.ndarray]]]:
        while self._w.running[0] and self._w.row[0] < stop:
            self._runner.decide()
            self._runner.step()
            yield
        return 0, [np.arange(1)] * (self._w.row[0] - start)

    def _evolving(self, start: int, stop: int) -> Sliced[tuple[int, list[np.ndarray]]]:
        """Return the best world at the end, and for each step, the world that each one took it from."""
        runner, everyone = self._runner, np.arange(self._width)
        parents, merit, lineage = everyone, np.zeros(self._width), []
        while True:
            noise = _ACTION_NOISE * self._noise(ACTIONS)
            for _ in range(_PERIOD):
                runner.decide()
                self._tracker.actions += noise
                runner.step()
                lineage.append(parents)
                parents, row = everyone, start + len(lineage)
                merit += self._merit(row, self._firsts + len(lineage))
                yield
                if row == stop or not self._w.running.any():
                    return int(self._ranking(merit)[0]), lineage

            survivors = min(self._chosen, int(self._w.running.sum()))
            parents = self._ranking(merit)[everyone % survivors]
            self._copy(parents, self._firsts + len(lineage))
            merit = _MEMORY * merit[parents]

    def _noise(self, columns: int) -> np.ndarray:
        return self._deviations * self._rng.standard_normal((self._width, columns))

    def _merit(self, row: int, at: np.ndarray) -> np.ndarray:
        """Return what each world earned with the step that reached `row`, and that it logged `at`."""
        log = self._runner.log
        strain = self._runner.terms.strain(row, log.errors[at], log.furthest[at])
        return _REWARD_WEIGHT * log.rewards[at] - _STRAIN_WEIGHT * strain**2

    def _ranking(self, merit: np.ndarray) -> np.ndarray:
        """Return the worlds from the fittest down. Those that have slipped come last, by how far they got."""
        w, fitness = self._w, merit.copy()
        fitness[w.running] += self._policy.value(w.observation[w.running])
        return np.lexsort((-fitness, self._runner.course.verdict, -w.row))

    def _copy(self, parents: np.ndarray, at: np.ndarray) -> None:
        """Make each world a copy of its parent, with what its next verdict looks back at."""
        log = self._runner.log
        self._tracker.copy_worlds(parents)
        self._runner.course.verdict[:] = FOLLOWING
        log.errors[at], log.drops[at] = log.errors[at[parents]], log.drops[at[parents]]
