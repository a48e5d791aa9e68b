import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from physdiff.motion import quaternion as quat

RNG = np.random.default_rng(0)
A, B = Rotation.random(200, rng=RNG), Rotation.random(200, rng=RNG)
U, V = RNG.normal(size=(2, 200, 3))


def test_agrees_with_scipy():
    a, b = A.as_quat(), B.as_quat()
    assert_allclose(quat.rotate(a, U), A.apply(U), atol=1e-12)
    assert_allclose(quat.to_rotvec(quat.multiply(a, b)), (A * B).as_rotvec(), atol=1e-9)
    assert_allclose(quat.to_rotvec(quat.relative(a, b)), (A.inv() * B).as_rotvec(), atol=1e-9)
    assert_allclose(quat.rotate(quat.from_rotvec(U), V), Rotation.from_rotvec(U).apply(V), atol=1e-12)


@pytest.mark.parametrize("rotation", [A, Rotation.from_rotvec([0, np.pi, 0]), Rotation.identity()])
def test_align_recovers_a_rotation_from_two_directions(rotation):
    found = quat.align(quat.X, rotation.apply(quat.X), quat.Y, rotation.apply(quat.Y))
    assert np.max((Rotation.from_quat(found).inv() * rotation).magnitude()) < 1e-6


def test_continuous_changes_signs_only():
    flipped = quat.about(quat.Y, np.linspace(0, 12, 50)) * RNG.choice([-1, 1], (50, 1))
    result = quat.continuous(flipped)
    assert (quat.dot(result[1:], result[:-1]) > 0).all()
    assert_allclose(np.abs(quat.dot(result, flipped)), 1)
