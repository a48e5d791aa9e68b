from random import Random

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.metrics import physical_errors
from physdiff.motion.signal import runs
from physdiff_diffusion.data import fitting, loops, splicing, stories
from physdiff_diffusion.data.captions import Fact
from physdiff_diffusion.data.pieces import Piece
from physdiff_diffusion.models.native import features


@pytest.fixture(scope="module")
def rows(walk):
    return features.encode(walk.resample(features.FPS))


def test_a_change_of_tempo_keeps_the_path(rows):
    quick, plain = features.decode(splicing.at_tempo(rows, 1.25)), features.decode(rows)
    assert_allclose(quick.joints[40], plain.joints[50], atol=0.02)


def test_settling_takes_out_the_slide_that_an_edit_put_in(rows):
    edited = rows.copy()
    edited[:, features.STEP] *= 1.5
    plain, sliding, settled = (
        physical_errors(features.decode(x)).skate_mm for x in (rows, edited, splicing.settled(edited))
    )
    assert sliding > plain + 5 and settled < plain + 1.5


def test_a_borrowed_arm_changes_nothing_else(rows):
    mixed = features.decode(splicing.with_arms(rows, np.zeros_like(rows), [0], np.ones(len(rows))))
    moved = np.abs(mixed.joints - features.decode(rows).joints).max(axis=(0, 2)) > 1e-6
    assert np.flatnonzero(moved).tolist() == [sk.SHOULDERS[0], sk.ELBOWS[0], sk.WRISTS[0]]


def test_stories_do_what_their_facts_say(rows, stored):
    jump = features.encode(Motion.load(stored / "jump-format-1.npz").resample(features.FPS))
    pieces = [
        Piece(
            "steady", Fact("walk", "forward"), np.resize(next(loops.of_steady(rows, 0.9, 2)), (350, features.COLUMNS))
        ),
        Piece("steady", Fact("stand"), splicing.retimed(jump, np.zeros(350))),
        Piece("event", Fact("jump", "up"), jump),
    ]
    told = stories.compose(stories.library(pieces, Random(0)), 120, 0)
    ways = set()
    for story in told:
        motion, facts = features.decode(story.rows), story.spans[0].label
        assert (motion.root[:, 1].max() > 1.05) == any(fact.action == "jump" for fact in facts)
        if len(facts) == 1 and facts[0].action == "walk":
            turned = story.rows[:, features.TURN].sum() * (-1 if facts[0].side == "right" else 1)
            low, high = {"forward": (-0.3, 0.3), "bend": (0.5, 2.4), "about": (2.7, 3.5), "circle": (5.5, 8)}[
                facts[0].way
            ]
            assert low < turned < high
            ways.add(facts[0].way)
    assert ways >= {"forward", "bend", "circle"}


def test_a_stance_made_to_step_lifts_each_foot_and_goes_nowhere(make):
    stepping = features.decode(splicing.settled(splicing.stepping(features.encode(make.standing(120)), 1.6, 0.7)))
    lifts = np.ptp(stepping.joints[:, sk.ANKLES, 1], axis=0)
    assert lifts.min() > 0.1 and np.ptp(stepping.root, axis=0).max() < 0.15


@pytest.mark.parametrize(("play", "times", "jumps"), [("once", 0, 1), ("once", 2, 2), ("final", 2, 1), ("once", -1, 3)])
def test_a_move_is_fitted_to_the_time_as_often_as_asked(stored, play, times, jumps):
    jump = features.encode(Motion.load(stored / "jump-format-1.npz"))
    heights = fitting.fitted(jump, play, 3 * len(jump) + 40, Random(0), times)[:, features.HEIGHT]
    one = len(runs(jump[:, features.HEIGHT] > 1.05))
    assert len(heights) == 3 * len(jump) + 40 and len(runs(heights > 1.05)) == jumps * one > 0


def test_something_steady_is_repeated_without_a_jump(rows):
    repeated = fitting.fitted(rows, "steady", 400, Random(0))[:, features.ROTATIONS]
    assert np.abs(np.diff(repeated, axis=0)).max() < 1.5 * np.abs(np.diff(rows[:, features.ROTATIONS], axis=0)).max()
