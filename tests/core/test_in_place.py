import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion import bodies, in_place
from physdiff.motion import quaternion as quat
from physdiff.motion.track import Track


@pytest.mark.parametrize(("heading", "fps"), [(0, 30), (2.0, 120)])
def test_a_cycles_travel_is_recovered_from_its_feet(walk, heading, fps):
    track = Track.of(walk)
    walk = track.carried(track.at(0), Track(0j, heading)).applied_to(walk).resample(fps)
    path = np.linspace(0, (walk.root[-1] - walk.root[0]) * (1, 0, 1), walk.frames)
    found = in_place.travel(walk.moved(-path))
    assert np.linalg.norm(found[-1] - path[-1]) < 0.08 * np.linalg.norm(path[-1])


def test_other_motions_have_none(walk, make):
    sliding = make.standing().moved(np.outer(np.linspace(0, 0.45, 60), quat.Z))
    assert [in_place.travel(each) for each in (walk, walk.cut(0, 8), make.standing(), sliding)] == [None] * 4


def test_a_result_goes_back_on_the_spot_on_any_body(walk):
    path = np.linspace(0, (walk.root[-1] - walk.root[0]) * (1, 0, 1), walk.frames)
    back = in_place.without_travel(walk, path, walk.offsets)
    assert back.report == walk.report
    tall = in_place.without_travel(bodies.onto(walk, bodies.of_height(2.1)), path, walk.offsets)
    for motion in back, tall:
        assert_allclose(motion.root[-1, ::2], motion.root[0, ::2], atol=1e-6)
