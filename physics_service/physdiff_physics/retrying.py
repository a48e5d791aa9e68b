"""Where a body is in trouble, it goes back and takes that stretch again. More help is the last thing that it tries.

A try that does better replaces the log from its start on, so the log is always one continuous simulation.
"""

import math
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from physdiff.serving.turns import Sliced
from physdiff_physics import aiming, assistance
from physdiff_physics.assistance import ASSISTED, FOLLOWED_M, GENEROUS, UTMOST
from physdiff_physics.backends import Backend
from physdiff_physics.body import NQ
from physdiff_physics.compute.interface import map_arrays
from physdiff_physics.job import Job
from physdiff_physics.policy import Policy
from physdiff_physics.reference import Reference
from physdiff_physics.rollout import FOLLOWING, LOOSE, SLIPPED, Log, Rollout
from physdiff_physics.search import LONGEST, Future, Search
from physdiff_physics.tracker import Tracker


class _Trouble(IntEnum):
    NONE = 0
    LOOSE = 1
    FAR = 2
    LAGGING = 3  # far all along, which the least help is for
    STRAINED = 4  # further than was asked
    SLIPPED = 5


class _Try(NamedTuple):
    worth_it: _Trouble  # from this much on
    worlds: int = 1
    corrects: bool = False  # the aim's place, by the last try's error
    poses: bool = False  # the same for its joints
    ease: float = 0.0  # frames over which the aim is smoothed
    is_helped: bool = False  # more than the last try, which it must then beat by `_HELP_GAIN`
    rewind: int = 30  # frames before the trouble


_CORRECTION = _Try(_Trouble.LOOSE, corrects=True)
_TRIES = (  # in order, until the trouble is too small for the next
    _CORRECTION,
    _CORRECTION,
    _Try(_Trouble.FAR, ease=2.0),
    _Try(_Trouble.FAR, corrects=True),
    _Try(_Trouble.FAR, worlds=12),
    _Try(_Trouble.LAGGING, ease=3.5),
    _Try(_Trouble.LAGGING, corrects=True),
    _Try(_Trouble.LAGGING, worlds=48, rewind=40),
)
_SHIFT, _POSE = _Try(_Trouble.STRAINED, corrects=True), _Try(_Trouble.STRAINED, poses=True)
_TRIES_FOR_STRAIN = (_SHIFT, _POSE, _POSE, _SHIFT, _POSE, _POSE, _Try(_Trouble.STRAINED, worlds=24), _SHIFT)

BUDGET = 150  # steps of one world that those may take, for each frame of a clip
_SEARCH_SHARE = 0.75  # of that; the rest is kept for single tries, and for a body that is about to be lost
# These are in frames.
_ADVANCE = 120  # a stretch may spend the budget of this many to come, and no more, as they may need it too
_AFTER = 20  # a try goes on past the trouble, to show that the body is out of it
_SAME_TROUBLE = 10

_FAR_M, _LAGGING_M = 0.12, 0.1  # of an unassisted body's error: its peak, and its mean
_GAIN = 0.7  # of a correction; it is halved after one that does no good
_HELP_GAIN = 0.85  # help that is not needed to stay up is kept only if it cuts the distance to this share
_STRAIN_COST_M, _EASY_STRAIN = 0.2, 0.9  # the error that a unit of strain counts as, past that much


def retrying(policy: Policy, job: Job, first_try: Rollout, backend: Backend) -> Sliced[Rollout]:
    """Return the rollout, taken on from where its first try stopped to its end, or to where the body is lost."""
    log, terms = map_arrays(np.copy, (first_try.log, first_try.terms))  # tries write to them
    own = first_try._replace(log=log, terms=terms)
    return _Retries(policy, job, job.reference, own, backend).to_the_end(assistance.LOOSE_M)


def aiming_at(aim: Reference, policy: Policy, job: Job, backend: Backend) -> Sliced[Rollout]:
    """Return a rollout that follows `aim`, and tries again only where it slips. It is measured against the job."""
    start = Rollout(Rollout.at_start(aim, job.draft).log, Rollout.at_start(job.reference, job.draft).terms)
    return _Retries(policy, job, aim, start, backend).to_the_end(math.inf)


class _Retries:
    def __init__(self, policy: Policy, job: Job, followed: Reference, first_try: Rollout, backend: Backend) -> None:
        self._log, self._terms, self._row, self._verdict = first_try
        self._last = len(job.reference.states) - 1
        self._aim = aim = followed.states.copy()  # what the trackers follow

        @cache
        def search(worlds: int) -> Search:
            return Search(policy, Tracker([job.body] * worlds, aim, backend, [job.reference.scene]), first_try.terms)

        self._search = search
        self._budget, self._spent = BUDGET if job.searches else 0, 0
        self._tried_to = dict.fromkeys(range(UTMOST + 1), 0)  # for each tier, the row to which tries were in vain

    def to_the_end(self, loose_m: float) -> Sliced[Rollout]:
        yield from self._going_on(self._last, loose_m)
        while self._verdict != FOLLOWING:
            row, stop = self._row, min(self._row + _AFTER, self._last)
            if self._verdict == LOOSE:
                self._verdict = FOLLOWING
                yield from self._going_on(stop)
            if row > self._tried_to[self._tier(row)] and not self._is_teleported():
                yield from self._trying_unaided(row, stop)

            if self._verdict != SLIPPED:
                yield from self._trying_help(row, stop)
            elif self._row <= max(row + _SAME_TROUBLE, self._tried_to[self._tier(self._row)]):
                slip, tier = self._row, self._tier(self._row)
                self._tried_to[tier] = max(self._tried_to[tier], slip + _SAME_TROUBLE)
                start = assistance.escalate(self._terms.offered, slip, self._last, tier)
                if start == assistance.GIVE_UP:
                    break
                self._row, self._verdict = start, FOLLOWING
                yield from self._going_on(slip)
            yield from self._going_on(self._last, loose_m)
        return Rollout(self._log, self._terms, self._row, self._verdict)

    def _going_on(self, stop: int, loose_m: float = math.inf) -> Sliced[None]:
        """Follow the policy to `stop`, or to a verdict."""
        while self._verdict == FOLLOWING and self._row < stop:
            self._keep((yield from self._search(1)(self._log, self._row, min(stop, self._row + LONGEST), loose_m)))

    def _trying_unaided(self, row: int, stop: int) -> Sliced[None]:
        """Make the tries that the trouble at `row` is worth, with the help that is on offer already."""
        tier, gain = self._tier(row), _GAIN
        # A search is dear, so it is made only where the status is at stake, or the motion itself.
        may_search = tier != GENEROUS and tier == self._terms.offered.max()
        for each in _TRIES_FOR_STRAIN if self._trouble(row) == _Trouble.STRAINED else _TRIES:
            if self._trouble(row) < each.worth_it:
                return
            share = _SEARCH_SHARE if each.worlds > 1 and tier < UTMOST else 1
            if (each.worlds == 1 or may_search) and self._affords(each, row, share):
                is_better = yield from self._trying(each, row, stop, gain)
                gain = _GAIN if is_better else gain / 2 if each.corrects or each.poses else gain

    def _trying_help(self, row: int, stop: int) -> Sliced[None]:
        """Try more help for a body that is up, but too far off. It is taken back if it buys little."""
        offered = self._terms.offered[max(row - _CORRECTION.rewind, 0) : stop]
        for tier in range(ASSISTED, UTMOST + 1):
            needed = _Trouble.LAGGING if tier == ASSISTED else _Trouble.STRAINED
            if self._trouble(row) < needed:
                return
            before = offered.copy()
            np.maximum(offered, tier, out=offered)
            if not (yield from self._trying(_Try(needed, is_helped=True), row, stop)):
                offered[:] = before
                continue
            for each in _SHIFT, _POSE, _SHIFT:
                if self._trouble(row) == _Trouble.STRAINED:
                    yield from self._trying(each, row, stop)

    def _trying(self, how: _Try, row: int, stop: int, gain: float = _GAIN) -> Sliced[bool]:
        """Take the stretch around `row` again. Keep the try, and return True, if it does better than the log."""
        start, end = max(row - how.rewind, 0), min(stop + _AFTER, self._last)
        aim, known = self._aim[start : end + 1], self._since(start)
        aim_before, first_before = aim.copy(), self._log.states[0].copy()
        if how.corrects:
            aim[:] = aiming.corrected(aim, known.log.gaps, gain)
        if how.poses:
            aim[:] = aiming.posed(aim, self._terms.states[start:], known.log.states, gain)
        if how.ease:
            aim[:] = aiming.eased(aim, how.ease, start == 0, end == self._last)
            if start == 0:
                self._log.states[0, NQ:] = aim[0, NQ:]

        tried = yield from self._search(how.worlds)(self._log, start, stop)
        self._spent += _steps(how.worlds, tried.end - start)
        is_better = self._standing(tried) < self._standing(known)
        if is_better and (not how.is_helped or self._is_worth_help(tried, known)):
            self._keep(tried)
            return True
        aim[:], self._log.states[0] = aim_before, first_before
        return False

    def _is_worth_help(self, helped: Future, known: Future) -> bool:
        strain, known_strain = self._strain(helped).max(), self._strain(known).max()
        if known_strain > 1:
            return bool(strain <= max(_HELP_GAIN * known_strain, 1))
        return bool(helped.log.errors.mean() <= _HELP_GAIN * known.log.errors.mean())

    def _keep(self, future: Future) -> None:
        for own, new in zip(self._log, future.log, strict=True):
            own[future.start : future.end + 1] = new
        self._row, self._verdict = future.end, future.verdict

    def _since(self, start: int) -> Future:
        return Future(start, Log(*(each[start : self._row + 1] for each in self._log)), self._verdict)

    def _tier(self, row: int) -> int:
        """Return the tier of the step that reached a row."""
        return int(self._terms.offered[row - 1])

    def _is_teleported(self) -> bool:
        """Say whether the reference has left the body in one frame, which no try can mend."""
        before, now = self._log.errors[self._row - 1 : self._row + 1]
        return bool(FOLLOWED_M < now - before < math.inf)

    def _affords(self, how: _Try, row: int, share: float) -> bool:
        steps = _steps(how.worlds, min(row + _AFTER, self._last) - max(row - how.rewind, 0))
        return self._spent + steps <= share * self._budget * min(row + _ADVANCE, self._last)

    def _trouble(self, row: int) -> _Trouble:
        """Return how bad the log is from `row` on."""
        if self._verdict == SLIPPED:
            return _Trouble.SLIPPED
        known = self._since(row)
        errors, is_unassisted = known.log.errors, not self._terms.offered[row - 1 : self._row].any()
        if self._strain(known).max() > 1:
            return _Trouble.STRAINED
        if is_unassisted and errors.mean() > _LAGGING_M:
            return _Trouble.LAGGING
        if is_unassisted and errors.max() > _FAR_M:
            return _Trouble.FAR
        return _Trouble.LOOSE if errors.max() > assistance.LOOSE_M else _Trouble.NONE

    def _strain(self, future: Future) -> np.ndarray:
        return self._terms.strain(slice(future.start, future.end + 1), future.log.errors, future.log.furthest)

    def _standing(self, future: Future) -> tuple[int, int, float]:
        """Return what is least for the best: it stays up, it gets furthest, and it has the least error and strain."""
        costs = np.fmin(future.log.errors, FOLLOWED_M) + _STRAIN_COST_M * (self._strain(future) - _EASY_STRAIN).clip(0)
        return future.verdict, -future.end, float(costs.sum())


def _steps(worlds: int, frames: int) -> int:
    """Return what a try counts as in the budget. A step has an overhead of about one world's."""
    return (worlds + 1) * frames
