"""Loops and steady travel are met by the orchestrator itself, whatever the denoiser gave it."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion import loops, metrics
from physdiff.motion import skeleton as sk
from physdiff.motion.report import Start
from physdiff.motion.track import Track
from physdiff_orchestrator.directing import legs, rhythm, travel
from physdiff_orchestrator.request.constraints import Constraints


def slide(motion):
    return metrics.physical_errors(motion).slide_mm_s


@pytest.mark.parametrize("loop", [False, True])
@pytest.mark.parametrize("direction", [0, 45, -90, 135, 180])
def test_a_walk_is_made_to_travel_any_way_with_its_feet_planted(make, walk, direction, loop):
    motion = make.cycle(walk) if loop else walk
    speed = 1.15 * motion.speed
    constraints = Constraints(30, start=Start(1, 2, 30), speed_m_s=speed, direction_degrees=direction, loop=loop)
    steadied = travel.steadied(motion, constraints)
    x, _, z = steadied.velocity
    assert complex(z, x) == pytest.approx(speed * np.exp(1j * np.radians(30 + direction)), abs=0.02)
    assert np.degrees(Track.of(steadied).headings.mean()) == pytest.approx(30, abs=1)
    assert_allclose(steadied.root[0, ::2], (1, 2), atol=0.01)
    assert slide(steadied) < 80 and metrics.limb_overlap_mm(steadied) < 10
    if loop:
        lead = (steadied.joints[:, sk.ANKLES[0]] - steadied.joints[:, sk.ANKLES[1]]) @ steadied.velocity / speed
        assert lead[0] > lead.max() - 0.03
        assert_allclose(loops.Stride.of(steadied).carry_points(steadied.joints[0]), steadied.joints[-1], atol=1e-6)


@pytest.mark.parametrize(("degrees", "kept"), [(20, 0), (90, 90)])
def test_a_loops_veer_is_taken_out_and_a_clear_turn_is_kept(make, walk, degrees, kept):
    steadied = travel.steadied(make.cycle(walk, degrees), Constraints(30, loop=True))
    assert np.degrees(loops.Stride.of(steadied).turn) == pytest.approx(kept, abs=0.1)


def test_an_idle_that_drifts_stays_in_place(make):
    drifting = replace(make.standing(61).moved(np.outer(np.linspace(0, 0.1, 61), (1, 0, 0))), loop=True)
    assert travel.steadied(drifting, Constraints(30, loop=True)).speed < 1e-6


def test_feet_that_are_dragged_are_planted(walk):
    dragged = walk.moved(np.outer(np.arange(walk.frames) / 30, (0, 0, 0.3)))
    assert slide(legs.planted(dragged)) < slide(dragged) / 4


def test_ankles_are_put_where_they_are_wanted_with_the_feet_as_they_were(walk):
    ankles = walk.joints[:, sk.ANKLES] + (0.05, 0.15, 0)
    bent = legs.with_ankles_at(walk, ankles)
    assert_allclose(bent.joints[:, sk.ANKLES], ankles, atol=1e-3)
    assert_allclose(bent.joints[:, sk.FEET], walk.joints[:, sk.FEET] + (0.05, 0.15, 0), atol=1e-3)


@pytest.mark.parametrize("strides", [1, 2.2, 3.6])
def test_a_whole_number_of_strides_fills_a_loop(make, walk, strides):
    stride = make.cycle(walk)
    frames = round(strides * (stride.frames - 1)) + 1
    filled = rhythm.filling(loops.repeated(stride, 5), frames)
    assert filled.loop and filled.frames == frames
    assert filled.speed * (frames - 1) == pytest.approx(round(strides) * stride.speed * (stride.frames - 1), rel=0.02)
    assert rhythm.filling(make.standing(150), frames) is None


def test_only_a_move_that_goes_nowhere_borrows_a_gait(make, walk):
    for motion, speed, gait in (walk, 1, ""), (make.standing(90), 1, "walk"), (make.standing(90), 3, "run"):
        assert travel.gait_to_borrow(motion, [3], Constraints(30, speed_m_s=speed)) == gait
    assert travel.gait_to_borrow(make.standing(90), [3], Constraints(30, speed_m_s=0)) == ""
