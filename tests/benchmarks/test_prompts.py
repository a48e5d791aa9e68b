import numpy as np
import pytest
from benchmarks.quality import checks as c
from benchmarks.quality import people, prompts
from benchmarks.quality.prompts_list import CASES

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff_client import Motion


def groups_passed(joints):
    body = c.Body(joints, 30)
    return {case.group for case in CASES if case.check(body)}


def test_a_motion_passes_its_own_checks_and_no_others(walk, stored, make):
    assert groups_passed(walk.joints) - {"pace"} == {"walk forward"}
    assert groups_passed(walk.joints[::-1]) == {"backward"}
    assert groups_passed(make.standing().joints) == {"stand still"}
    assert "jump" in groups_passed(Motion.load(stored / "jump-format-1.npz").joints)


def test_left_is_the_bodys_own_wherever_it_faces(make):
    standing = make.standing()
    rotations = standing.rotations.copy()
    rotations[:, sk.HIPS[0]] = quat.about(quat.X, np.linspace(0, -1.5, standing.frames))
    moved = Motion(standing.root + np.linspace(0, 1, standing.frames)[:, None] * quat.X, rotations)
    for motion, side in (moved, c.LEFT), (moved.mirrored(), c.RIGHT):
        body = c.Body(quat.rotate(quat.about(quat.Y, 2.5), motion.joints), 30)
        assert c.one_sided(c.kicking, side)(body) and not c.one_sided(c.kicking, 1 - side)(body)
        assert c.sideways(side)(body) and not c.sideways(1 - side)(body)


def test_a_copy_is_found_wherever_it_is_placed(walk, make):
    copy, other = prompts.nearest_mm([walk.cut(10, 80).moved((3, 0, 1)), make.flailing(0)], [make.standing(), walk])
    assert copy == pytest.approx(0, abs=5) and other > 100


def test_peoples_captions_get_their_check_unless_trained_on_or_ambiguous(tmp_path):
    rows = ["2,A man walks forward.", "4,she walks forward", "6,he walks forward and waves", "3,they walk forward"]
    (tmp_path / "prompts.csv").write_text("\n".join(["id,caption", *rows]))
    (case,) = people.cases(tmp_path, trained_on=["a man walks forward"])
    assert (case.group, case.prompt) == ("walk forward", "she walks forward")
