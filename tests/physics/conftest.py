import pytest

from physdiff_physics import projection
from physdiff_physics.policy import Policy


@pytest.fixture(scope="session")
def project():
    policy = Policy()
    return lambda *motions: projection.project(policy, [projection.Job(each) for each in motions], threads=2)
