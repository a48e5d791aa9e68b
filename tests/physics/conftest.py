import pytest

from physdiff_physics import projection
from physdiff_physics.policy import Policy


@pytest.fixture(scope="session")
def project():
    policy = Policy()
    return lambda *motions, draft=False: projection.project(policy, motions, [draft] * len(motions), threads=2)
