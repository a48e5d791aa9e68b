"""The rules of least help first, run as plain Python."""

import numpy as np
import pytest

from physdiff_physics import assistance, reference, scene
from physdiff_physics.assistance import ASSISTED, GENEROUS, GIVE_UP, UNASSISTED, UTMOST
from physdiff_physics.reference import Hold


def test_a_slip_that_keeps_happening_tries_an_earlier_start_before_each_higher_tier():
    offered, tries = np.zeros(200, dtype=int), []
    while (start := assistance.escalate(offered, 100, last=199, tier=offered[99])) != GIVE_UP:
        tries.append((start, offered[start]))
        assert len(tries) < 10
    assert tries == [(start, tier) for tier in (ASSISTED, GENEROUS, UTMOST) for start in (70, 40)]
    assert np.flatnonzero(offered).tolist() == list(range(40, 120))


def test_a_body_does_not_go_back_over_what_had_the_help_already():
    offered = np.zeros(200, dtype=int)
    offered[:95] = UTMOST
    assert assistance.escalate(offered, 100, last=199, tier=UNASSISTED) == 95


def test_help_stays_within_the_clip_and_is_never_lowered():
    offered = np.zeros(100, dtype=int)
    offered[12] = UTMOST
    assert assistance.escalate(offered, 10, last=15, tier=UNASSISTED) == 0
    assert np.flatnonzero(offered).tolist() == list(range(15)) and offered[12] == UTMOST


@pytest.mark.parametrize(
    ("errors", "drops", "tier", "is_last", "slipped"),
    [
        ((0.1, 0.1), (0, 0), UNASSISTED, False, False),
        ((0.1, 0.21), (0, 0), UNASSISTED, False, True),
        ((0.1, 0.21), (0, 0), ASSISTED, False, False),
        ((0, 0), (0.1, 0.11), UNASSISTED, False, True),
        ((0, np.nan), (0, 0), UTMOST, False, True),
        ((0.05, 0.08), (0, 0), UNASSISTED, False, False),
        ((0.05, 0.08), (0, 0), UNASSISTED, True, True),  # the clip would end in a fall
        ((0, 0), (0.03, 0.05), UNASSISTED, True, True),
        ((0.09, 0.07), (0, 0), UNASSISTED, True, False),
    ],
)
def test_what_counts_as_a_slip(errors, drops, tier, is_last, slipped):
    assert assistance.has_slipped(np.array(errors), np.array(drops), 1, tier, is_last) == slipped


def test_where_holds_overlap_the_tighter_one_counts(make):
    tolerances = reference.prepare(make.standing(60), holds=[Hold(0.5, 1, 0.02), Hold(0.9, 9, 0.1)]).tolerances
    assert tolerances.tolist() == [np.inf] * 15 + [0.02] * 16 + [0.1] * 29


@pytest.mark.parametrize(("lift_bw", "frames"), [(0.05, 0), (0.2, 4)])
def test_lift_stays_only_while_the_body_leans_on_it(lift_bw, frames):
    offered = np.zeros(30, dtype=int)
    assistance.keep_lifting(offered, 10, 29, GENEROUS, lift_bw)
    assert np.count_nonzero(offered == GENEROUS) == frames


def test_support_is_any_lift_or_more_force_or_torque_than_assisted_allows():
    force_bw, torque_nm, lift = np.transpose([(0.15, 75, 0), (0.16, 0, 0), (0, 76, 0), (0.01, 0, 1)])
    assert assistance.is_support(force_bw, torque_nm, lift).tolist() == [False, True, True, True]


def test_a_pose_near_the_floor_starts_on_it_and_one_in_the_air_stays_there():
    clearances = np.array([-0.01, 0.001, 0.01, 0.1])
    assert scene.starting_heights(1 + clearances, clearances) == pytest.approx([1, 1.001, 1.002, 1.1])
