import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.errors import InvalidInputError
from physdiff.motion import bodies, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.metrics import physical_errors


@pytest.mark.parametrize("metres", [1.2, 1.7, 2.1])
def test_a_body_stands_as_tall_as_was_asked(make, metres):
    body, ends = surface.posed(bodies.onto(make.standing(2), bodies.of_height(metres)))
    assert surface.lowest(body, ends)[0] == pytest.approx(0, abs=1e-9)
    assert (ends[0, ..., 1].max(axis=1) + body.radii).max() == pytest.approx(metres)


def test_a_height_in_centimetres_is_refused():
    with pytest.raises(InvalidInputError, match="height_m: must be from"):
        bodies.of_height(180)


@pytest.mark.parametrize("seed", range(8))
def test_other_proportions_keep_the_feet_on_the_floor_and_the_start_in_place(walk, seed):
    factors = np.random.default_rng(seed).uniform(0.85, 1.15, sk.JOINTS)
    offsets = sk.OFFSETS * ((factors + factors[sk.MIRRORED]) / 2)[:, None]
    source = walk.moved((30, 0, -20))
    result = bodies.onto(source, offsets)
    assert physical_errors(result).phys_err_mm < physical_errors(source).phys_err_mm + 2.5
    assert_allclose(result.root[0, [0, 2]], source.root[0, [0, 2]], atol=0.03)
    assert_allclose(result.offsets, offsets)


@pytest.mark.parametrize("name", ["bandai", "cmu_cgspeed", "iclone", "mixamo"])
def test_users_rigs_keep_their_arms_directions_and_their_footing(data, name):
    source = Motion.load(data / "bvh" / f"{name}.bvh").resample(20)
    result = bodies.onto(source, sk.OFFSETS)
    forearms = [quat.unit(each.joints[:, sk.WRISTS] - each.joints[:, sk.ELBOWS]) for each in (source, result)]
    assert quat.dot(*forearms).mean() > 0.995
    soles = [surface.sole_heights(*surface.posed(each)) for each in (source, result)]
    assert np.abs(soles[1] - bodies.stride(source.offsets, sk.OFFSETS) * soles[0]).mean() < 0.01
