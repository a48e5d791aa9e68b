import numpy as np
import pytest

from physdiff_physics import backends, projection, reference
from physdiff_physics.body import Body
from physdiff_physics.policy import Policy
from physdiff_physics.tracker import Tracker


@pytest.fixture(scope="session")
def project():
    policy = Policy()
    return lambda *motions: projection.project(policy, [projection.Job(each) for each in motions], threads=2)


@pytest.fixture(scope="session")
def tracking():
    def at_first_frame(motion, count=1, backend=backends.DEFAULT):
        followed = reference.prepare(motion)
        tracker = Tracker([Body(motion.offsets)] * count, followed.states, backend)
        tracker.reset(np.ones(count, bool), np.zeros(count, int), followed.states[[0] * count].astype(float))
        tracker.worlds.last[:] = motion.frames - 1
        return tracker, followed

    return at_first_frame
