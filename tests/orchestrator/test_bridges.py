from dataclasses import replace

import numpy as np
import pytest

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff_orchestrator.sampling.bridges import DOWN, UP, Bridge, Join, head_heights, inserted, needed
from physdiff_orchestrator.workers.messages import Clause


def test_a_bridge_takes_at_most_half_of_a_stretch_and_nothing_of_a_key(make):
    low = (np.arange(600) >= 150) & (np.arange(600) < 300) | (np.arange(600) >= 450)
    motion = make.standing(600).moved(np.outer(low, (0, -1.2, 0)))
    joins = [Join(2, 2, 3), Join(5, 3, 5), Join(10, 5, 1), Join(15, 3, 0)]
    bridges = needed(head_heights(motion), motion.fps, joins)
    assert bridges == [Bridge(5, 7, DOWN), Bridge(8.5, 10.5, UP), Bridge(13.5, 15, DOWN)]


def test_bridges_replace_part_of_a_timeline_and_keep_its_length():
    timeline = inserted([Clause(4, "a"), Clause(1, "b"), Clause(9, "c")], [Bridge(3, 4.5, UP), Bridge(8, 10, DOWN)])
    assert [each.prompt or each.action for each in timeline] == ["a", UP, "b", "c", DOWN, "c"]
    assert [each.seconds for each in timeline] == pytest.approx([3, 1.5, 0.5, 3, 2, 4])


def test_a_body_that_bends_over_has_no_need_to_get_up_and_one_that_sits_on_the_floor_has(make):
    standing, early = make.standing(240), np.arange(240) < 120
    rotations = standing.rotations.copy()
    rotations[early, sk.SPINE1] = quat.about(quat.X, 2.6)
    bending, sitting = replace(standing, rotations=rotations), standing.moved(np.outer(early, (0, -0.75, 0)))
    assert bending.joints[0, sk.HEAD, 1] < 0.7 < sitting.joints[0, sk.HEAD, 1]
    assert not needed(head_heights(bending), 30, [Join(4, 4, 4)])
    assert needed(head_heights(sitting), 30, [Join(4, 4, 4)]) == [Bridge(4, 6, UP)]
