import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff_physics.assistance import UTMOST
from physdiff_physics.body import ATTRIBUTES
from physdiff_physics.policy import Policy
from physdiff_physics.projection import Job, project

TIER_FLAGS = slice(-ATTRIBUTES - UTMOST, -ATTRIBUTES)


def observations_of(motion):
    """All that the policy saw in a projection, in order, with the steps that were taken again."""
    policy, seen = Policy(), []

    def watched(observations):
        seen.append(observations[0].copy())
        return policy(observations)

    project(watched, [Job(motion)])
    return np.array(seen)


def test_a_retry_goes_on_from_just_where_the_body_was_a_second_before(walk):
    seen = observations_of(walk.moved(np.outer(np.arange(walk.frames) >= 50, (0.2, 0, 0))))
    retry = np.flatnonzero(seen[:, TIER_FLAGS].any(axis=1))[0]
    seen[:, TIER_FLAGS] = 0
    assert retry == 50 and np.array_equal(seen[retry], seen[retry - 30])


def test_a_body_that_leans_on_lift_keeps_it_without_slipping_again_and_again(make):
    rotations = make.standing(600).rotations.copy()
    rotations[:, sk.PELVIS], rotations[:, sk.HIPS] = quat.about(quat.X, -0.7), quat.about(quat.X, -0.6)
    rotations[:, sk.KNEES], rotations[:, sk.ANKLES] = quat.about(quat.X, 0.6), quat.about(quat.X, 0.7)
    assert len(observations_of(Motion(np.zeros((600, 3)), rotations))) < 1.5 * 600


def test_one_job_may_fill_a_batch_as_it_does_in_a_warm_up(walk):
    first, *others = project(Policy(), [Job(walk.cut(0, 9))] * 3, threads=2)
    assert [np.array_equal(first.root, other.root) for other in others] == [True, True]
