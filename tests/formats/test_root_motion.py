"""Travel on the hips, on a root bone, or taken out."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pxr import Usd, UsdGeom, UsdSkel
from tests.formats import samples
from tests.formats.humanoid import Humanoid

from physdiff import formats
from physdiff.formats.bvh import syntax
from physdiff.formats.bvh.humanik import NAMES
from physdiff.formats.glb import animations, container
from physdiff.motion import root_motion
from physdiff.motion import skeleton as sk
from physdiff_client import Box, Character, InvalidInputError, Motion

MM = 1e-3


@pytest.fixture
def joints_in(play):
    """Each bone's positions in a file, by name. BVH is read by our parser: pybvh lets only the top joint move."""

    def read(path):
        if path.suffix == ".glb":
            return play(path)["joints"]
        if path.suffix == ".bvh":
            bvh = syntax.parse(path.read_bytes())
            names = [node.name for node in bvh.nodes if node.name]
            places = samples.places(bvh, *names)
        else:
            stage = Usd.Stage.Open(str(path))
            query = UsdSkel.Cache().GetSkelQuery(UsdSkel.Skeleton.Get(stage, "/Character/Armature"))
            frames = range(int(stage.GetEndTimeCode()) + 1)
            names = [name.rpartition("/")[2] for name in query.GetJointOrder()]
            places = np.array([query.ComputeJointWorldTransforms(UsdGeom.XformCache(at)) for at in frames])[..., 3, :3]
        return dict(zip(names, places.swapaxes(0, 1), strict=True))

    return read


def body(joints):
    return np.stack([joints[name] for name in NAMES], axis=1)


@pytest.mark.parametrize("kind", ["glb", "bvh", "usda"])
def test_a_root_bone_travels_on_the_floor_and_the_body_is_as_it_was(locomotion, joints_in, tmp_path, kind):
    motion = locomotion["circle"]
    motion.save(path := tmp_path / f"a.{kind}", root="bone")
    joints = joints_in(path)
    assert_allclose(body(joints), motion.joints, atol=MM / 10)
    assert_allclose(joints["Root"][:, 1], 0, atol=MM / 10)
    assert np.abs(joints["Root"] - motion.root)[:, ::2].max() < 0.08
    steps = np.linalg.norm(np.diff(joints["Root"], axis=0), axis=1)
    assert_allclose(steps, steps.mean(), rtol=0.01)


@pytest.mark.parametrize("kind", ["glb", "bvh", "usda"])
def test_a_loop_in_place_ends_where_it_began_and_still_sways(locomotion, joints_in, tmp_path, kind):
    locomotion["circle"].save(path := tmp_path / f"a.{kind}", root="in-place")
    joints = body(joints_in(path))
    assert_allclose(joints[0], joints[-1], atol=MM / 100)
    assert 0.01 < np.abs(joints[:, sk.PELVIS, ::2]).max() < 0.08


@pytest.mark.parametrize("kind", ["glb", "bvh"])
def test_a_rigs_own_root_is_used(locomotion, joints_in, tmp_path, kind):
    rig = Character.from_bytes(Humanoid().glb().to_bytes() if kind == "glb" else Humanoid().bvh(unit=0.01), kind)
    motion = rig.retarget(locomotion["walk"])
    motion.save(path := tmp_path / f"a.{kind}", root="bone")
    joints = joints_in(path)
    assert [name for name in joints if "root" in name.lower()] == ["root"]
    assert_allclose(joints["root"], root_motion.path(motion, "bone").positions, atol=MM / 10)
    assert_allclose(joints["foot_l"], motion.joints[:, sk.ANKLES[0]], atol=MM / 10)


@pytest.mark.parametrize("kind", ["glb", "bvh"])
@pytest.mark.parametrize("name", ["circle", "pass"])
def test_a_file_in_any_mode_reads_back_as_the_same_motion(locomotion, tmp_path, kind, name):
    motion = back = locomotion[name]
    for root in "in-place", "hips", "bone", "bone", "in-place", "hips":  # each on the rig of the file before
        back.save(path := tmp_path / f"a.{kind}", root=root)
        back = Motion.load(path)
        assert_allclose(back.joints, motion.joints, atol=MM / 10, err_msg=root)
        assert (back.loop, back.scene) == (motion.loop, motion.scene)
        assert b"PhysDiffRoot" not in path.read_bytes()


def test_a_clip_in_place_gets_its_travel_back_at_another_rate(locomotion, tmp_path):
    locomotion["walk"].save(path := tmp_path / "a.glb", root="in-place")
    assert_allclose(Motion.load(path, fps=60).joints[::2], locomotion["walk"].joints, atol=MM)


@pytest.mark.parametrize("edit", [lambda hips: hips[:20], lambda hips: hips + np.linspace(0, (0, 0, 1), len(hips))])
def test_notes_count_only_while_they_fit_the_animation(locomotion, edit):
    """Another program cuts the clip, or moves its hips, and keeps the extras."""
    glb = container.parse(formats.encode(locomotion["walk"], "glb", root="in-place"))
    extras, tracks = glb.tree["animations"][0]["extras"], animations.sample(glb, 0, None, 10**7).tracks
    hips = edit(tracks[sk.PELVIS, "translation"])
    tracks = {target: values[: len(hips)] for target, values in tracks.items()} | {(sk.PELVIS, "translation"): hips}
    glb.drop_animations()
    glb.animate(30, tracks, "walk-loop")
    glb.tree["animations"][0]["extras"] = extras
    (back,) = formats.decode(glb.to_bytes(), "glb")
    assert_allclose(back.root, hips, atol=MM / 10)
    assert not back.loop


@pytest.mark.parametrize("change", [{"travel": [[1, 2]]}, {"travel": []}, {"fps": None}, {"scene": [{"size_m": 1}]}])
def test_damaged_notes_cost_only_themselves(locomotion, tmp_path, change):
    locomotion["walk"].save(tmp_path / "a.bvh", root="in-place")
    (sidecar := tmp_path / "a.bvh.json").write_text(json.dumps(json.loads(sidecar.read_text()) | change))
    with pytest.warns(UserWarning, match="damaged, and are ignored"):
        assert Motion.load(tmp_path / "a.bvh").speed < MM


def test_the_root_is_still_under_a_body_that_takes_no_step(make):
    sway = np.outer(np.sin(np.linspace(0, 4, 60)), (0.05, 0, 0.03))
    path = root_motion.path(make.standing().moved(sway), "bone")
    assert not np.ptp(path.positions, axis=0).any() and not np.ptp(path.rotations, axis=0).any()


def test_the_root_goes_up_with_the_ground(walk):
    rise = np.clip((walk.root[:, 2] - 1.2) / 0.6, 0, 1) * 0.2
    climb = replace(walk.moved(np.outer(rise, (0, 1, 0))), scene=(Box((0.0, 0.1, 4.5), (4.0, 0.2, 6.0)),))
    heights = root_motion.path(climb, "bone").positions[:, 1]
    assert_allclose(heights[[0, -1]], (0, 0.2), atol=5 * MM)
    assert np.diff(heights).min() > -MM / 10


@pytest.mark.parametrize(
    ("name", "root", "message"),
    [("a.glb", "pelvis", "one of hips, bone, in-place"), ("a.npz", "bone", "only BVH, GLB, FBX and USD")],
)
def test_a_root_that_cannot_be_written_is_refused(walk, tmp_path, name, root, message):
    with pytest.raises(InvalidInputError, match=message):
        walk.save(tmp_path / name, root=root)
    assert not list(tmp_path.iterdir())
