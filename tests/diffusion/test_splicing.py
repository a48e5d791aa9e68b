from random import Random

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.metrics import physical_errors
from physdiff_diffusion.data import loops, splicing, stories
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
        Piece("steady", Fact("walk", "forward"), next(loops.of_steady(rows, 0.9, 2))),
        Piece("steady", Fact("stand"), splicing.retimed(jump, np.zeros(230))),
        Piece("event", Fact("jump", "up"), jump),
    ]
    takes = stories.compose(stories.library(pieces, Random(0)), 120, 0)
    ways = set()
    for take in takes:
        motion, facts = features.decode(take.rows), take.windows[0].label
        assert (motion.root[:, 1].max() > 1.05) == any(fact.action == "jump" for fact in facts)
        if len(facts) == 1 and facts[0].action == "walk":
            turned = take.rows[:, features.TURN].sum() * (-1 if facts[0].side == "right" else 1)
            low, high = {"forward": (-0.3, 0.3), "bend": (0.8, 2), "about": (2.7, 3.5), "circle": (5.5, 8)}[
                facts[0].way
            ]
            assert low < turned < high
            ways.add(facts[0].way)
    assert ways >= {"forward", "bend", "circle"}
