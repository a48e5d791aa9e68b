import re
from random import Random

import numpy as np
import pytest

from physdiff.motion import quaternion as quat
from physdiff.motion.clip import Motion
from physdiff_diffusion.data import captions
from physdiff_diffusion.data.captions import Fact
from physdiff_diffusion.data.phases import ACTIONS, Phases


def facts(motion, description=""):
    return captions.facts(Phases(motion, description), 0, motion.frames)


def test_facts_come_from_the_motion(walk, make, stored):
    assert [(fact.action, fact.way) for fact in facts(walk)] == [("walk", "forward")]
    assert facts(Motion(walk.root[::-1], walk.rotations[::-1])) == (Fact("walk", "backward"),)
    assert facts(walk, "Zombie march")[0].action == "zombie walk"
    assert facts(make.standing(), "boxing") == (Fact("box"),)


def test_mirroring_swaps_left_and_right(walk):
    turn = quat.about(quat.Y, np.linspace(0, 1.5, walk.frames))
    rotations = np.concatenate([quat.multiply(turn, walk.rotations[:, 0])[:, None], walk.rotations[:, 1:]], axis=1)
    root = walk.root[0] + np.cumsum(quat.rotate(turn, np.gradient(walk.root, axis=0)), axis=0)
    curving = Motion(root, rotations)
    assert [(fact.way, fact.side) for fact in facts(curving) + facts(curving.mirrored())] == [
        ("bend", "left"),
        ("bend", "right"),
    ]


@pytest.mark.parametrize("action", ACTIONS)
def test_every_wording_is_filled_in_and_keeps_its_side(action):
    rng = Random(0)
    for _ in range(30):
        sentence = captions.sentence((Fact(action, "sideways", "left"),), rng)
        assert not set(sentence) & set("{}<>(|)") and not re.search(r"\bright\b(?! (t?here|now|away))", sentence)
