"""GLB, VRM and FBX files, as motions and as rigs."""

import sys
from dataclasses import replace

import meshopt
import numpy as np
import pytest
from benchmarks.quality import skinned
from numpy.testing import assert_allclose
from tests.formats import samples

from physdiff import formats
from physdiff.formats.bvh import humanik
from physdiff.formats.glb import animations, container
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.rigs.character import Character
from physdiff_client import InvalidInputError, Motion


@pytest.mark.parametrize("fps", [12, 24, 29.97, 240])
def test_our_own_glb_reads_back(make, fps):
    motion = replace(make.flailing(0, 20), fps=fps)
    (back,) = formats.decode(formats.encode(motion, "glb"), "glb")
    assert back.fps == pytest.approx(fps)
    assert_allclose(back.joints, motion.joints, atol=1e-5)
    assert_allclose(np.abs((back.rotations * motion.rotations).sum(axis=2)), 1, atol=1e-6)


def test_each_animation_is_a_motion_and_a_bad_one_costs_only_itself(shot, tmp_path):
    glb = container.parse(formats.encode(shot, "glb"))
    glb.drop_animations()
    for name, motion in ("Left", shot), ("Broken", shot), ("Right", shot.mirrored().cut(0, 9)):
        tracks = {(joint, "rotation"): motion.rotations[:, joint] for joint in range(sk.JOINTS)}
        glb.animate(30, tracks | {(0, "translation"): motion.root * (np.nan if name == "Broken" else 1)}, name)
    (path := tmp_path / "a.glb").write_bytes(glb.to_bytes())
    with pytest.warns(UserWarning, match="'Broken' is left out"):
        assert [(each.source.name, each.frames) for each in Motion.load_all(path)] == [("Left", 30), ("Right", 9)]
    with pytest.warns(UserWarning), pytest.raises(InvalidInputError) as refusal:
        Motion.load(path)
    assert (refusal.value.choices, refusal.value.remedy) == (("Left", "Right"), "animation")

    right = Motion.load(path, animation="Right")
    assert_allclose(right.joints, shot.mirrored().joints[:9], atol=1e-5)
    assert animations.names(container.parse(formats.encode(right, "glb"))) == ["Right"]


@pytest.mark.parametrize(
    ("interpolation", "keys", "expected"),
    [
        ("LINEAR", [0, 3], lambda t: 3 * t),
        ("STEP", [0, 3], lambda t: 3.0 * (t == 1)),
        ("CUBICSPLINE", [9, 0, 0, 3, 1, 9], lambda t: t**3),
    ],
)
def test_sparse_keys_are_sampled_as_gltf_says(shot, interpolation, keys, expected):
    glb = container.parse(formats.encode(shot, "glb"))
    sampler = {
        "input": glb.store([2, 3]),
        "output": glb.store(np.outer(keys, (1, 0, 0))),
        "interpolation": interpolation,
    }
    glb.tree["animations"] = [
        {"samplers": [sampler], "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}]}
    ]
    sampled = animations.sample(glb, 0, None, 10**6)
    assert (sampled.fps, sampled.frames) == (30, 31)
    assert_allclose(sampled.tracks[0, "translation"][:, 0], expected(np.linspace(0, 1, 31)), atol=1e-6)


def test_other_channels_go_with_a_changed_motion(shot):
    glb = container.parse(formats.encode(shot, "glb"))
    smile = np.column_stack([np.linspace(0, 1, 30), np.zeros(30)])
    tracks = animations.sample(glb, 0, None, 10**6).tracks
    glb.drop_animations()
    mesh = len(glb.tree["nodes"]) - 1
    glb.animate(30, tracks | {(mesh, "weights"): smile}, "Smile")
    changed = formats.decode(glb.to_bytes(), "glb")[0].cut(10, 20).moved((0, 0.1, 0))
    written = animations.sample(container.parse(formats.encode(changed, "glb")), 0, None, 10**6).tracks
    assert_allclose(written[mesh, "weights"], smile[10:20], atol=1e-6)
    assert_allclose(written[0, "translation"], changed.root, atol=1e-5)


@pytest.mark.parametrize("version", [0, 1])
def test_a_vrm_says_which_bone_is_which(shot, version):
    bvh = humanik.from_motion(shot)
    parts = {"UpLeg": "UpperLeg", "Leg": "LowerLeg", "Foot": "Foot", "Arm": "UpperArm", "ForeArm": "LowerArm"}
    bones = {"head": samples.index(bvh, "Head")}
    for side in "Left", "Right":
        bones |= {side.lower() + theirs: samples.index(bvh, side + ours) for ours, theirs in parts.items()}
    glb = samples.glb_of(samples.renamed(bvh, lambda name: f"n{samples.index(bvh, name)}"), animated=False)
    glb.tree["extensions"] = [
        {"VRM": {"humanoid": {"humanBones": [{"bone": bone, "node": node} for bone, node in bones.items()]}}},
        {"VRMC_vrm": {"humanoid": {"humanBones": {bone: {"node": node} for bone, node in bones.items()}}}},
    ][version]
    written = formats.encode(Character.from_bytes(glb.to_bytes(), "vrm").retarget(shot), "glb")
    assert container.parse(written).tree["extensions"] == glb.tree["extensions"]
    assert_allclose(formats.decode(written, "vrm")[0].joints, shot.joints, atol=1e-3)


def test_meshopt_is_unpacked_for_programs_that_cannot(shot, play, tmp_path):
    glb = container.parse(formats.encode(shot, "glb"))
    for accessor in glb.tree["accessors"]:
        view = glb.tree["bufferViews"][accessor["bufferView"]]
        if accessor["type"] != "SCALAR":
            rows = np.frombuffer(bytes(glb.buffer), "u1", view["byteLength"], view["byteOffset"])
            rows = rows.reshape(accessor["count"], -1)
            packed = glb.tree["bufferViews"][glb.view(meshopt.encode_gltf_buffer(rows, "ATTRIBUTES"))]
            packed |= {"count": len(rows), "byteStride": rows.shape[1], "mode": "ATTRIBUTES"}
            view |= {"buffer": 1, "extensions": {"EXT_meshopt_compression": glb.tree["bufferViews"].pop()}}
    glb.tree["buffers"].append({"byteLength": len(glb.buffer)})
    glb.tree["extensionsUsed"] = glb.tree["extensionsRequired"] = ["EXT_meshopt_compression"]
    assert_allclose(formats.decode(glb.to_bytes(), "glb")[0].joints, shot.joints, atol=1e-5)
    Character.from_bytes(glb.to_bytes(), "glb").retarget(shot).save(tmp_path / "a.glb")
    assert b"meshopt" not in (tmp_path / "a.glb").read_bytes()
    assert_allclose(
        play(tmp_path / "a.glb")["lowest"], surface.sole_heights(*surface.posed(shot)).min(axis=1), atol=0.005
    )


def test_an_fbx_file_is_motions_and_a_character(shot, make, play, tmp_path):
    takes = {"Walk": shot, "Flail": make.flailing(0, 8)}
    (path := tmp_path / "a.fbx").write_bytes(samples.fbx_of(takes))
    for motion, (name, expected) in zip(Motion.load_all(path), takes.items(), strict=True):
        assert (motion.source.name, motion.fps) == (name, 30)
        assert_allclose(motion.joints, expected.joints, atol=1e-4)

    worn = Character.load(path).retarget(shot)
    worn.save(tmp_path / "a.glb")
    found = play(tmp_path / "a.glb")
    assert_allclose(found["joints"]["LeftFoot"], worn.joints[:, sk.ANKLES[0]], atol=1e-4)
    assert_allclose(found["lowest"], surface.sole_heights(*surface.posed(worn)).min(axis=1), atol=0.02)
    material = container.parse((tmp_path / "a.glb").read_bytes()).tree["materials"][0]
    assert material["pbrMetallicRoughness"]["baseColorFactor"] == [1, 0.5, 0, 1]


def test_fbx_without_its_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ufbx", None)
    with pytest.raises(InvalidInputError, match=r"\.\[fbx\]"):
        formats.decode(b"Kaydara", "fbx")


@pytest.mark.parametrize(
    ("name", "motions"),
    [
        ("blender_rigify_all.glb", 0),
        ("blender_rigify_def.glb", 0),
        ("cmu_91_48.fbx", 1),
        ("cryptovoxels.vrm", 0),
        ("kaykit_knight.glb", 76),
        ("mesh2motion_clips.glb", 37),
        ("mesh2motion_male.glb", 0),
        ("rocketbox_walk.fbx", 1),
    ],
)
def test_real_characters(data, shot, name, motions):
    worn = Character.load(data / "characters" / name).retarget(shot)
    (back,) = formats.decode(formats.encode(worn, "glb"), "glb")
    assert_allclose(back.joints[:, sk.ANKLES], worn.joints[:, sk.ANKLES], atol=1e-3)
    assert_allclose(back.joints[:, sk.HEAD], worn.joints[:, sk.HEAD], atol=0.05)
    if motions:
        assert len(Motion.load_all(data / "characters" / name)) == motions


def test_a_picture_shows_the_character_where_the_motion_has_it(make, tmp_path):
    make.standing(2).save(tmp_path / "a.glb")
    rotations = make.standing(2).rotations.copy()
    rotations[1, sk.SHOULDERS[0]] = 0, 0, np.sin(0.7), np.cos(0.7)
    pictures = skinned.draw(tmp_path / "a.glb", replace(make.standing(2), rotations=rotations), [0, 1], 96, azimuth=0)
    level, raised = (np.argwhere(np.diff(np.asarray(each, int))[..., 0] > 40) for each in pictures)  # what is green
    assert level[:, 1].min() > 46 and raised[:, 0].min() < level[:, 0].min() - 15
