"""A loop comes back as a closed cycle of one simulation."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.errors import InvalidInputError
from physdiff.motion import loops
from physdiff_physics import projection
from physdiff_physics.job import Job
from physdiff_physics.keeping import Keeping
from physdiff_physics.policy import Policy


def assert_seamless(cycle):
    assert cycle.loop
    assert_allclose(loops.Stride.of(cycle).carry_points(cycle.joints[0]), cycle.joints[-1], atol=1e-6)
    jerks = np.linalg.norm(np.diff(loops.repeated(cycle, 2).joints, 3, axis=0), axis=-1).mean(axis=1)
    seam = slice(cycle.frames - 3, cycle.frames - 1)
    assert jerks[seam].max() <= 2 * np.delete(jerks, seam).max()


@pytest.mark.parametrize(("degrees", "fps"), [(0, 30), (25, 30), (0, 24)])
def test_a_cycle_keeps_its_frames_its_phase_and_its_stride(project, make, walk, degrees, fps):
    cycle = make.cycle(walk, degrees).resample(fps)
    (result,) = project(cycle)
    assert_seamless(result)
    assert result.frames == cycle.frames and result.report.status == "unassisted"
    assert result.speed == pytest.approx(cycle.speed, rel=0.01)
    assert loops.Stride.of(result).turn == pytest.approx(np.radians(degrees), abs=1e-3)
    furthest_mm = 1000 * np.linalg.norm(result.joints - cycle.joints, axis=-1).max()
    assert result.report.departure.distance_mm == pytest.approx(furthest_mm, abs=10) and furthest_mm < 150
    assert 0 < result.report.loop_closure_mm < 10 and result.report.errors.slide_mm_s < 40
    assert (result.contacts == cycle.contacts).mean() > 0.8


@pytest.mark.parametrize("between", [None, (1.0, 2.6)])
def test_a_cycle_is_found_in_a_clip_that_is_not_one(walk, between):
    (result,) = projection.project(Policy(), [Job(replace(walk, loop=True), keeping=Keeping(range=between))])
    assert_seamless(result)
    assert result.frames == loops.find(walk, between).frames < walk.frames


def test_a_cycle_too_short_to_go_round_is_refused(make):
    with pytest.raises(InvalidInputError, match="loop: a cycle is taken from"):
        Job(replace(make.standing(2, fps=480), loop=True))


def test_a_draft_of_a_loop_is_a_loop(make, walk):
    (draft,) = projection.project(Policy(), [Job(make.cycle(walk), draft=True)])
    assert_seamless(draft)
