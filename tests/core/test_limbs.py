from dataclasses import replace

import numpy as np
import pytest

from physdiff.motion import limbs, metrics, scene
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.report import Box


@pytest.fixture(scope="module")
def hugging(make):
    """A body whose arms come down and fold, so that its forearms end inside its trunk."""
    standing, share = make.standing(), np.minimum(np.linspace(0, 1.5, 60), 1)[:, None]
    rotations = standing.rotations.copy()
    rotations[:, sk.SHOULDERS] = quat.multiply(
        quat.about(quat.Z, share * (-1.35, 1.35)), quat.about(quat.X, share * (1.15, 1.2))
    )
    rotations[:, sk.ELBOWS] = quat.about(sk.ELBOW_AXES, share * (1.2, 1.9))
    return replace(standing, rotations=rotations)


def test_arms_are_moved_out_of_the_body_smoothly_and_nothing_else_moves(hugging):
    cleared = limbs.cleared(hugging)
    assert limbs.overlaps(hugging).max() > 0.05 and limbs.overlaps(cleared).max() < 0.005
    assert metrics.jerk(cleared) < 2 * metrics.jerk(hugging)
    others = np.setdiff1d(range(sk.JOINTS), sk.ELBOWS + sk.WRISTS)
    assert np.allclose(cleared.joints[:, others], hugging.joints[:, others])


def test_a_long_motion_is_cleared_in_blocks_as_it_would_be_whole(hugging, monkeypatch):
    whole = limbs.cleared(hugging)
    monkeypatch.setattr(limbs, "_BLOCK_FRAMES", 25)
    assert np.allclose(limbs.cleared(hugging).rotations, whole.rotations)


def test_arms_that_are_clear_or_not_free_stay(make, hugging):
    standing = make.standing()
    assert limbs.cleared(standing) is standing
    assert np.allclose(limbs.cleared(hugging, free=np.arange(60) < 50).joints[50:], hugging.joints[50:])


def test_a_hand_is_lifted_out_of_a_table(make):
    standing = make.standing()
    wrist = standing.joints[0, sk.WRISTS[0]]
    table = Box((wrist[0] + 0.4, wrist[1] / 2, 0), (1, wrist[1], 1))
    cleared = limbs.cleared(replace(standing, scene=(table,)))
    assert scene.box_distance(table, cleared.joints[:, sk.WRISTS[0]]) == pytest.approx(0.04, abs=0.01)


def test_a_loop_still_closes(hugging):
    there_and_back = hugging.at(50 - 25 * (1 - np.cos(np.linspace(0, 2 * np.pi, 41) + 0.7)), 30)
    cleared = limbs.cleared(replace(there_and_back, loop=True))
    assert np.allclose(cleared.joints[0], cleared.joints[-1]) and limbs.overlaps(cleared).max() < 0.01
