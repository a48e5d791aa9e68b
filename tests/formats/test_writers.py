"""Each format is opened by a reader that is not ours."""

import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pybvh
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pxr import Usd, UsdGeom, UsdSkel, UsdValidation
from scipy.spatial.transform import Rotation

from physdiff import formats
from physdiff.errors import PhysDiffError
from physdiff.formats import smpl
from physdiff.formats.arrays import Archive
from physdiff.formats.bvh.humanik import NAMES
from physdiff.motion import bodies, surface
from physdiff.motion import skeleton as sk
from physdiff.render import mannequin
from physdiff_client import InvalidInputError, Motion

MM = 1e-3


def in_order(joints):
    return np.stack([joints[name] for name in NAMES], axis=1)


def soles(motion):
    return surface.sole_heights(*surface.posed(motion)).min(axis=1)


@pytest.mark.parametrize(("seed", "fps", "scale"), [(0, 24, 0.7), (1, 60, 1.2)])
def test_glb_joints(make, play, tmp_path, seed, fps, scale):
    motion = replace(make.flailing(seed, 20), fps=fps, offsets=scale * sk.OFFSETS)
    motion.save(tmp_path / "a.glb")
    assert_allclose(in_order(play(tmp_path / "a.glb", fps)["joints"]), motion.joints, atol=MM / 10)


def test_glb_stands_on_the_simulated_soles_and_carries_the_forces(shot, play, tmp_path):
    shot.save(tmp_path / "a.glb")
    found = play(tmp_path / "a.glb")
    assert_allclose(found["lowest"], soles(shot), atol=MM)
    assert_array_equal(found["extras"]["physdiff"]["contacts"], shot.contacts)
    assert_allclose(found["extras"]["physdiff"]["ground_forces"], shot.ground_forces)


@pytest.mark.parametrize("drop", [0.015, 0.05, 0.12])
def test_the_mannequin_stands_on_the_floor_on_any_feet(drop):
    offsets = sk.OFFSETS.copy()
    offsets[sk.FEET, 1] = -drop
    assert mannequin.build(offsets).points[:, 1].min() == pytest.approx(0, abs=MM / 10)


def test_the_mannequins_faces_point_outwards():
    body = mannequin.build(sk.OFFSETS)
    triangles = np.vstack([*body.triangles.values()])
    a, b, c = body.points[triangles].swapaxes(0, 1)
    outwards = np.sum(np.cross(b - a, c - a) * body.normals[triangles].mean(axis=1), axis=1)
    assert -outwards[outwards < 0].sum() < 0.01 * outwards.sum()


@pytest.mark.parametrize("kind", ["usd", "usda", "usdc", "usdz"])
def test_usd(shot, tmp_path, kind):
    replace(shot, fps=24).save(path := tmp_path / f"a.{kind}")
    stage = Usd.Stage.Open(str(path))
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Y", 1)
    assert (stage.GetTimeCodesPerSecond(), stage.GetStartTimeCode(), stage.GetEndTimeCode()) == (24, 0, 29)
    validators = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators())
    assert [error.GetMessage() for error in validators.Validate(stage)] == []

    cache, root = UsdSkel.Cache(), UsdSkel.Root(stage.GetDefaultPrim())
    cache.Populate(root, Usd.PrimDefaultPredicate)
    (skin,) = cache.ComputeSkelBindings(root, Usd.PrimDefaultPredicate)
    query, (target,) = cache.GetSkelQuery(skin.GetSkeleton()), skin.GetSkinningTargets()
    assert [name.rpartition("/")[2] for name in query.GetJointOrder()][: sk.JOINTS] == list(NAMES)
    for frame in range(0, shot.frames, 7):
        world = np.array(query.ComputeJointWorldTransforms(UsdGeom.XformCache(frame)))
        assert_allclose(world[: sk.JOINTS, 3, :3], shot.joints[frame], atol=MM / 10)
        points = UsdGeom.Mesh(target.GetPrim()).GetPointsAttr().Get()
        assert target.ComputeSkinnedPoints(query.ComputeSkinningTransforms(frame), points)
        assert np.array(points)[:, 1].min() == pytest.approx(soles(shot)[frame], abs=MM)
        assert_array_equal(root.GetPrim().GetAttribute("physdiff:contacts").Get(frame), shot.contacts[frame])
        assert_allclose(root.GetPrim().GetAttribute("physdiff:groundForces").Get(frame), shot.ground_forces[frame])


@pytest.mark.parametrize(("units", "metres"), [("", 0.01), ("m", 1), ("mm", 0.001), ("in", 0.0254)])
def test_bvh_units(shot, tmp_path, units, metres):
    shot.save(tmp_path / "a.bvh", units=units)
    Motion.load(tmp_path / "a.bvh").save(tmp_path / "b.bvh", units="mm")  # on the first file's rig
    for name, unit in ("a.bvh", metres), ("b.bvh", 0.001):
        theirs = pybvh.read_bvh_file(tmp_path / name, world_up="+y")
        joints = dict(zip([node.name for node in theirs.nodes], theirs.node_positions().swapaxes(0, 1), strict=True))
        assert_allclose(unit * in_order(joints), shot.joints, atol=MM / 10)


def smpl_joints(archive):
    """SMPL's forward kinematics on the neutral skeleton, turned from Z up."""
    poses = archive["poses"].reshape(-1, 55, 3)
    turns, joints = [Rotation.from_rotvec(poses[:, 0])], [archive["trans"] + (-0.002, -0.223, 0.028)]
    for joint, parent in enumerate(sk.PARENTS[1:], start=1):
        turns.append(turns[parent] * Rotation.from_rotvec(poses[:, joint]))
        joints.append(joints[parent] + turns[parent].apply(sk.OFFSETS[joint].copy()))
    return np.stack(joints, axis=1)[..., [0, 2, 1]] * (1, 1, -1)


def test_amass(shot, tmp_path):
    shot.save(tmp_path / "a.AMASS.npz")
    with np.load(tmp_path / "a.AMASS.npz") as archive:
        assert_allclose(smpl_joints(archive), shot.joints, atol=MM / 10)
        assert (str(archive["gender"]), int(archive["mocap_frame_rate"]), archive["betas"].any()) == ("neutral", 30, 0)
        assert_allclose(archive["ground_forces"], shot.contacts[..., None] * [10, -20, 600], atol=1e-9)
    assert_allclose(Motion.load(tmp_path / "a.AMASS.npz").joints, shot.joints, atol=1e-9)


def test_amass_is_never_slower_than_blender_takes(shot):
    archive = np.load(io.BytesIO(formats.encode(replace(shot, fps=15), "amass")))
    assert archive["mocap_frame_rate"] == 30 and len(archive["poses"]) == len(archive["ground_forces"]) == 59
    assert_allclose(smpl_joints(archive)[::2], shot.joints, atol=MM / 10)


def test_amass_keeps_a_tall_bodys_feet_on_the_floor(shot):
    (back,) = formats.decode(formats.encode(bodies.onto(shot, bodies.of_height(2.0)), "amass"), "amass")
    assert_allclose(soles(back), soles(shot), atol=MM)


def test_amass_keeps_the_betas_that_the_motion_was_read_with(shot):
    np.savez(file := io.BytesIO(), **dict(np.load(io.BytesIO(formats.encode(shot, "amass")))) | {"betas": np.ones(10)})
    shape = smpl.Shape(np.ones(10), "neutral", 1.1 * sk.OFFSETS, np.array([0, -0.25, 0.03]))
    motion = smpl.read(source := Archive(file.getvalue()), shape, formats.Hints())
    written = np.load(io.BytesIO(formats.encode(motion, "amass")))
    for name in "betas", "trans", "poses":
        assert_allclose(written[name], source[name], atol=1e-9)


def test_mdm_layout(shot, tmp_path):
    shot.save(tmp_path / "results.npy")
    results = np.load(tmp_path / "results.npy", allow_pickle=True)[None][0]
    assert results["motion"].shape == (1, 22, 3, 20) and results["lengths"].tolist() == [20]
    assert (results["num_samples"], results["num_repetitions"]) == (1, 1)
    assert results["text"] == [shot.recipe.segments[0].prompt]
    assert_allclose(results["motion"][0].transpose(2, 0, 1)[::2], shot.joints[::3], atol=MM / 10)
    assert_array_equal(results["contacts"][::2], shot.contacts[::3])
    assert b"_core" not in (tmp_path / "results.npy").read_bytes()  # which NumPy 1 cannot unpickle
    assert_allclose(Motion.load(tmp_path / "results.npy").joints[::2], shot.joints[::3], atol=0.01)


@pytest.mark.parametrize(("fps", "rate", "frames"), [(25, 25, 30), (240, 60, 8)])
def test_mp4_moves_and_plays_in_real_time(shot, fps, rate, frames):
    with av.open(io.BytesIO(formats.encode(replace(shot, fps=fps), "mp4"))) as video:
        pictures = [frame.to_ndarray(format="gray").astype(int) for frame in video.decode(video=0)]
        assert (video.streams.video[0].average_rate, len(pictures)) == (rate, frames)
    assert (np.abs(pictures[0] - pictures[-1]) > 30).mean() > 0.005


@pytest.mark.skipif(not formats.blender(), reason="needs Blender, on the PATH or in PHYSDIFF_BLENDER")
@pytest.mark.parametrize(("fps", "root"), [(24, "hips"), (60, "bone")])
def test_blender_opens_every_scene_format(shot, tmp_path, fps, root):
    paths = [tmp_path / f"a.{kind}" for kind in ("glb", "usd", "bvh", "fbx")]
    for path in paths:
        replace(shot, fps=fps).save(path, root=root)
    script = Path(__file__).with_name("open_in_blender.py")
    arguments = ["--", str(fps), str(shot.frames), tmp_path / "found.json", *paths]
    subprocess.run([formats.blender(), "--background", "--python", script, *arguments], check=True)
    found = json.loads((tmp_path / "found.json").read_text())
    for path in paths:
        assert found[path.name]["fps"] == fps
        assert_allclose(in_order(found[path.name]["joints"]), shot.joints, atol=MM / 10, err_msg=path.name)
        if path.suffix != ".bvh":
            assert_allclose(found[path.name]["lowest"], soles(shot), atol=MM, err_msg=path.name)
    assert_array_equal(json.loads(found["a.fbx"]["notes"])["physdiff"]["contacts"], shot.contacts)


def test_blenders_failure_is_one_line_and_leaves_no_file(shot, tmp_path, monkeypatch):
    (program := tmp_path / "blender").write_text("#!/bin/sh\necho Traceback; echo 'KeyError: gltf'; exit 1")
    program.chmod(0o755)
    monkeypatch.setenv("PHYSDIFF_BLENDER", str(program))
    with pytest.raises(PhysDiffError, match=r"^Blender could not write the FBX file \(KeyError: gltf\)$"):
        shot.save(tmp_path / "a.fbx")
    assert list(tmp_path.iterdir()) == [program]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("../npz", {}, "cannot write"),
        ("bvh", {"units": "feet"}, "one of cm, m, mm, in"),
        ("glb", {"units": "cm"}, "only BVH"),
        ("gif", {"seconds": 61}, "at most 60 s"),
        ("mp4", {"seconds": 601}, "at most 600 s"),
        ("fbx", {}, "needs Blender"),
        ("usdz", {}, r"needs the usd extra.*\.\[usd\]"),
        ("mp4", {}, "needs the video extra"),
    ],
)
def test_what_cannot_be_written_is_refused_beforehand(monkeypatch, kind, options, message):
    monkeypatch.setenv("PHYSDIFF_BLENDER", "not-installed")
    for module in "pxr", "av":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InvalidInputError, match=f"^out: .*{message}"):
        formats.check_writable("out", kind, **options)
    assert formats.available() == ["npz", "amass", "npy", "bvh", "glb", "gif", "html"]


@pytest.mark.parametrize(("name", "expected"), [("a.b.bvh", "a.b_01.bvh"), ("d/a.Amass.npz", "d/a_01.Amass.npz")])
def test_numbering_keeps_the_format(name, expected):
    assert formats.numbered(Path(name), "01") == Path(expected)
