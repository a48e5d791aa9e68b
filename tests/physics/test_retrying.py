"""Tries before help: they are bounded, repeatable, and leave one continuous simulation."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box
from physdiff.serving.turns import finish
from physdiff_physics import aiming, backends, retrying
from physdiff_physics.body import NQ
from physdiff_physics.engines.mujoco import MujocoEngine
from physdiff_physics.job import Job
from physdiff_physics.policy import Policy
from physdiff_physics.projection import following, project
from physdiff_physics.rollout import Rollout
from physdiff_physics.search import Search
from physdiff_physics.tracker import Tracker


@pytest.fixture(scope="module")
def hurried(walk):
    """A walk that is dragged along at nearly twice the speed of its feet."""
    return Motion(walk.root[:60] * (1.9, 1, 1.9), walk.rotations[:60])


def counted(job):
    """The job's rollout, and the steps of single worlds that it took."""
    steps = []

    class Counting(MujocoEngine):
        def step(self):
            steps.append(np.count_nonzero(self.running))
            super().step()

    backend = backends.DEFAULT._replace(make_engine=lambda bodies, _: Counting(bodies))
    (rollout,) = finish(following(Policy(), [job], 1, backend))
    return rollout, sum(steps)


def searched(job, worlds, stop):
    start = Rollout.at_start(job.reference, draft=False)
    search = Search(Policy(), Tracker([job.body] * worlds, job.reference.states), start.terms)
    return finish(search(start.log, 0, stop))


def test_a_search_does_better_than_the_policy_alone(hurried):
    alone, best = (searched(Job(hurried), worlds, 45) for worlds in (1, 24))
    assert best.end >= alone.end
    assert best.log.rewards[: alone.end + 1].sum() > alone.log.rewards.sum()


def test_each_step_that_a_search_logs_follows_from_the_one_before(hurried):
    job = Job(hurried)
    log = searched(job, 12, 30).log
    steps = len(log.states) - 1
    replay = Tracker([job.body] * steps, job.reference.states)
    replay.reset(np.ones(steps, bool), np.arange(steps), log.states[:-1])
    replay.worlds.last[:] = hurried.frames - 1
    replay.worlds.action[:] = log.actions[1:]  # as filtered, so taking it again leaves it the same
    replay.observe()
    replay.step(log.actions[1:].astype(np.float32))
    assert_allclose(replay.worlds.qpos, log.states[1:, :NQ], atol=3e-3)  # the solver stops at a tolerance


def test_tries_bring_the_body_closer_within_their_budget(hurried, monkeypatch):
    monkeypatch.setattr(retrying, "_SEARCH_SHARE", 1)
    helped = {}
    for budget in 0, 30:
        monkeypatch.setattr(retrying, "BUDGET", budget)
        rollout, steps = counted(Job(hurried))
        assert rollout.row == hurried.frames - 1
        helped[budget] = np.count_nonzero(rollout.terms.offered), rollout.log.errors.mean(), steps
    assert helped[30][:2] < helped[0][:2]
    assert helped[0][2] < helped[30][2] < (30 + 6) * hurried.frames  # with the first try, and going back for help


def test_a_clip_that_is_followed_closely_takes_one_pass(make):
    assert counted(Job(make.standing()))[1] == 59


def test_a_result_has_the_same_bits_whatever_it_is_batched_with(hurried, walk):
    job, far_box = Job(hurried), Box((9, 0.2, 9), (1, 0.4, 1))
    (alone,) = project(Policy(), [job])
    first, _, again = project(Policy(), [job, Job(replace(walk.cut(0, 9), scene=(far_box,))), job], threads=2)
    assert np.array_equal(first.rotations, alone.rotations) and np.array_equal(again.rotations, alone.rotations)


def test_a_body_that_leans_on_lift_keeps_it_without_slipping_again_and_again(make):
    rotations = make.standing(600).rotations.copy()
    rotations[:, sk.PELVIS], rotations[:, sk.HIPS] = quat.about(quat.X, -0.7), quat.about(quat.X, -0.6)
    rotations[:, sk.KNEES], rotations[:, sk.ANKLES] = quat.about(quat.X, 0.6), quat.about(quat.X, 0.7)
    assert counted(Job(Motion(np.zeros((600, 3)), rotations), searches=False))[1] < 1.5 * 600


def test_a_correction_aims_past_a_shortfall_and_keeps_velocities_true(walk):
    states = Job(walk).reference.states.astype(float)
    change = aiming.corrected(states, np.tile((0, 0, 0.04), (50, 1)), gain=0.5) - states
    assert_allclose(change[20, :3], (0, 0, 0.02))
    assert_allclose(change[:, NQ + 2], 30 * np.gradient(change[:, 2]), atol=1e-12)
    assert not change[:, 3:NQ].any() and not change[70:].any()


def test_easing_takes_out_a_twitch_and_leaves_the_ends_of_its_stretch(make):
    rotations = make.standing().rotations.copy()
    rotations[30, sk.HIPS[0]] = quat.about(quat.Y, 1.5)
    states = Job(replace(make.standing(), rotations=rotations)).reference.states
    eased = aiming.eased(states, 2.0, starts_clip=False, ends_clip=False)
    assert np.abs(eased[:, NQ:]).max() < np.abs(states[:, NQ:]).max() / 5
    assert_allclose(eased[[0, -1]], states[[0, -1]], atol=1e-6)
