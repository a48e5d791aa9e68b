import json
from dataclasses import replace

import numpy as np
import pybvh
import pytest
from numpy.testing import assert_allclose
from tests.formats.humanoid import Humanoid

from physdiff import formats
from physdiff.formats.bvh import syntax
from physdiff.formats.bvh.humanik import NAMES
from physdiff.formats.glb import container
from physdiff.motion import bodies, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.rigs.character import Character
from physdiff_client import InvalidInputError

MM = 1e-3
LIMBS = {
    joint: f"{part}_{side}"
    for part, pair in {"thigh": sk.HIPS, "calf": sk.KNEES, "foot": sk.ANKLES}.items()
    for joint, side in zip(pair, "lr", strict=True)
}


def read_bvh(path, unit, z_up=False):
    theirs = pybvh.read_bvh_file(path, world_up="+z" if z_up else "+y")
    places = unit * theirs.node_positions()
    places = places[..., [0, 2, 1]] * (1, 1, -1) if z_up else places
    return dict(zip([node.name for node in theirs.nodes], places.swapaxes(0, 1), strict=True))


def assert_follows(joints, motion):
    """The legs are exact. The arms point the right way, from shoulders that are as near as the rig's spine allows."""
    for joint, name in LIMBS.items():
        assert_allclose(joints[name], motion.joints[:, joint], atol=MM / 10, err_msg=name)
    for side, shoulder, wrist in zip("lr", sk.SHOULDERS, sk.WRISTS, strict=True):
        assert_allclose(joints[f"upperarm_{side}"], motion.joints[:, shoulder], atol=0.06)
        reach = motion.joints[:, wrist] - motion.joints[:, shoulder]
        assert_allclose(joints[f"hand_{side}"] - joints[f"upperarm_{side}"], reach, atol=MM / 10)


HUMANOIDS = [
    Humanoid(),
    Humanoid(spine=1, droop=0.8, elbow=0.6),
    Humanoid(spine=7, droop=1.4, turn=(0, np.pi, 0)),
    Humanoid(spine=2, droop=0.7, turn=(np.pi / 2, 0, 0)),
]


@pytest.mark.parametrize("humanoid", [*HUMANOIDS, Humanoid(biped=True)])
def test_a_glb_character_in_any_rest_pose(make, play, tmp_path, humanoid):
    source = humanoid.glb()
    character = Character.from_bytes(source.to_bytes(), "glb")
    limbs = sk.KNEES + sk.ANKLES + sk.FEET + sk.ELBOWS + sk.WRISTS
    assert_allclose(character.offsets[limbs], Character.from_bytes(Humanoid().bvh(), "bvh").offsets[limbs], atol=MM)
    assert_allclose(surface.sole_depth(character.offsets), 0.1, atol=MM / 10)

    motion = character.dress(replace(make.flailing(0, 20), offsets=character.offsets, fps=24))
    motion.save(tmp_path / "a.glb")
    found = play(tmp_path / "a.glb", 24)
    assert_follows(found["joints"], motion)
    written = container.parse((tmp_path / "a.glb").read_bytes())
    assert [written.tree[part] for part in ("meshes", "skins", "materials")] == [
        source.tree[part] for part in ("meshes", "skins", "materials")
    ]
    assert written.buffer.startswith(source.buffer) and found["extras"]["author"] == "theirs"


@pytest.mark.parametrize("frames", [0, 1, 3])
@pytest.mark.parametrize("humanoid", HUMANOIDS)
def test_a_bvh_character_in_any_rest_pose(make, tmp_path, humanoid, frames):
    character = Character.from_bytes(text := humanoid.bvh(frames), "bvh")
    assert_allclose(surface.sole_depth(character.offsets), 0.1, atol=MM / 10)
    motion = character.dress(replace(make.flailing(1, 20), offsets=character.offsets))
    motion.save(tmp_path / "a.bvh")
    assert (tmp_path / "a.bvh").read_bytes().split(b"MOTION")[0].split() == [
        b"0.000000" if word == b"0" else word for word in text.split(b"MOTION")[0].split()
    ]
    assert_follows(read_bvh(tmp_path / "a.bvh", 0.0254, z_up=bool(humanoid.turn[0])), motion)


def test_a_simulated_character_neither_slides_nor_sinks(walk, client, play, tmp_path):
    character = Character.from_bytes(HUMANOIDS[1].glb().to_bytes(), "glb")
    motion = character.dress(simulated := client.project(bodies.onto(walk, character.offsets)))
    assert motion.report == simulated.report and motion.report.status in ("unassisted", "assisted")
    motion.save(tmp_path / "a.glb")
    found = play(tmp_path / "a.glb")
    assert min(found["lowest"]) > -0.012 and abs(np.median(found["lowest"])) < 0.004
    for side in "lr":
        ankle, ball = found["joints"][f"foot_{side}"], found["joints"][f"ball_{side}"]
        flat = (ankle[:, 1] < 0.104) & (ball[:, 1] < 0.034)
        slide = np.linalg.norm(np.diff(ball, axis=0), axis=1)[flat[1:] & flat[:-1]]
        assert len(slide) > 15 and slide.mean() < MM


def test_toes_bend_on_the_floor_and_nowhere_else(make, tmp_path):
    character = Character.from_bytes(Humanoid().bvh(), "bvh")
    rotations = make.standing(30).rotations.copy()
    rotations[:, sk.ANKLES] = quat.about(quat.X, np.linspace(0, 2.6, 30))[:, None]
    rising = replace(make.standing(30), rotations=rotations, offsets=character.offsets)
    rising = rising.moved(-surface.lowest(*surface.posed(rising))[:, None] * quat.Y)
    bends = []
    for lift in 0, 0.3:
        character.dress(rising.moved((0, lift, 0))).save(tmp_path / "a.bvh")
        bvh = syntax.parse((tmp_path / "a.bvh").read_bytes())
        toe = [node.name for node in bvh.nodes].index("ball_l")
        assert 0.0254 * bvh.world([toe + 1])[0][toe + 1][:13, 1].min() > -MM  # its tip, up to 62° of pitch
        bends.append(quat.norm(quat.to_rotvec(bvh.rotation(toe))).max())
    assert bends[0] > 0.4 and bends[1] < 1e-6


@pytest.mark.parametrize(
    ("name", "unit", "ankle", "ankle_height"),
    [
        ("bandai", 0.01, "Foot_L", 0.117),
        ("cmu_cgspeed", 0.0254 / 0.45, "LeftFoot", 0.073),
        ("iclone", 0.01, "CC_Base_L_Foot", 0.056),
        ("mixamo", 0.01, "mixamorig7:LeftFoot", 0.116),
    ],
)
def test_users_bvh_rigs_walk(data, walk, client, tmp_path, name, unit, ankle, ankle_height):
    character = Character.load(data / "bvh" / f"{name}.bvh")
    motion = character.dress(client.project(bodies.onto(walk, character.offsets)))
    assert motion.report.status in ("unassisted", "assisted") and motion.report.errors.phys_err_mm < 2
    assert_allclose(surface.sole_depth(character.offsets), ankle_height, atol=0.005)
    motion.save(tmp_path / "a.bvh")
    if name in ("bandai", "iclone"):  # pybvh refuses position channels below the root
        bvh = syntax.parse((tmp_path / "a.bvh").read_bytes())
        track = unit * bvh.world([index := [node.name for node in bvh.nodes].index(ankle)])[0][index]
    else:
        track = read_bvh(tmp_path / "a.bvh", unit)[ankle]
    assert_allclose(track, motion.joints[:, sk.ANKLES[0]], atol=MM / 10)


@pytest.mark.parametrize("kind", ["glb", "bvh"])
def test_our_own_files_are_rigs_and_do_not_grow(shot, kind):
    character = Character.from_bytes(first := formats.encode(shot, kind), kind)
    assert_allclose(character.offsets, shot.offsets, atol=MM)
    second = formats.encode(character.dress(replace(shot, offsets=character.offsets)), kind)
    assert len(second) < len(first) + 5000


def test_an_old_animation_is_replaced(walk, shot, play, tmp_path):
    character = Character.from_bytes(formats.encode(walk, "glb").replace(b'"Hips"', b'"Hip_"'), "glb")
    character.dress(shot).save(tmp_path / "a.glb")
    found = play(tmp_path / "a.glb")
    assert found["clips"] == ["a"] and formats.read_recipe(tmp_path / "a.glb") == shot.recipe
    assert_allclose(np.stack([found["joints"][name] for name in ("Hip_", *NAMES[1:])], 1), shot.joints, atol=MM / 10)


def test_a_posed_glb_is_read_in_its_bind_pose(shot):
    glb = container.parse(formats.encode(shot, "glb"))
    for node, rotation in zip(glb.tree["nodes"], shot.rotations[0], strict=False):
        node["rotation"] = rotation.tolist()
    assert_allclose(Character.from_bytes(glb.to_bytes(), "glb").offsets, shot.offsets, atol=MM / 10)


def test_a_glb_in_centimetres_without_toes_or_a_mesh(make):
    glb = Humanoid().glb()
    glb.tree["scenes"] = [{"nodes": [glb.add("nodes", {"children": [0], "scale": [100] * 3})]}]
    for node in glb.tree["nodes"]:
        if node.get("name", "").startswith("foot"):
            del node["children"]
    character = Character.from_bytes(glb.to_bytes(), "glb")
    assert sk.leg_length(character.offsets) == pytest.approx(0.78, abs=0.005)
    motion = character.dress(replace(make.flailing(0, 2), offsets=character.offsets))
    written = container.parse(formats.encode(motion, "glb"))
    path = written.load(written.tree["animations"][0]["samplers"][0]["output"])
    assert np.linalg.norm(path, axis=1) == pytest.approx(100 * np.linalg.norm(motion.root, axis=1), rel=1e-5)


def test_other_formats_get_the_standard_skeleton_at_the_rigs_proportions(make, tmp_path):
    character = Character.from_bytes(Humanoid().glb().to_bytes(), "glb")
    motion = character.dress(replace(make.flailing(0, 5), offsets=character.offsets))
    motion.save(tmp_path / "a.bvh")
    assert_allclose(read_bvh(tmp_path / "a.bvh", 0.01)["LeftFoot"], motion.joints[:, sk.ANKLES[0]], atol=MM / 10)
    with pytest.raises(InvalidInputError, match="other bones than the rig"):
        character.dress(make.standing())


def test_numbered_and_unknown_names():
    glb = Humanoid().glb()
    for index, node in enumerate(glb.tree["nodes"]):
        node["name"] = "Knie" if node["name"] == "calf_l" else f"{node['name']}_{index:03}"
    with pytest.raises(InvalidInputError, match="no joint stands for left_knee"):
        Character.from_bytes(glb.to_bytes(), "glb")
    found = Character.from_bytes(glb.to_bytes(), "glb", {"left_knee": "Knie"})
    assert_allclose(found.offsets, Character.from_bytes(Humanoid().glb().to_bytes(), "glb").offsets)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda tree: tree.update(images=[{"uri": "skin.png"}]), "'skin.png' outside"),
        (lambda tree: tree["nodes"][3].update(children=[0]), "not a tree"),
        (lambda tree: tree["nodes"][0].update(matrix=np.diag([0.01, 0.02, 0.01, 1]).ravel().tolist()), "unevenly"),
        (lambda tree: tree["accessors"][0].update(count=10**6), "damaged"),
        (lambda tree: tree["accessors"][0].update(count=10**9), "more than 10000000 vertices"),
        (lambda tree: tree.update(nodes=[{"name": "Cube"}], scenes=[{"nodes": [0]}]), "not recognised"),
        (lambda tree: tree.pop("scenes"), "no character in its scene"),
    ],
)
def test_bad_glb_files_are_refused_by_cause(spoil, message):
    spoil((glb := Humanoid().glb()).tree)
    with pytest.raises(InvalidInputError, match=message):
        Character.from_bytes(glb.to_bytes(), "glb")


@pytest.mark.parametrize(
    ("kind", "contents", "message"),
    [
        ("obj", b"v 0 0 0", "the formats are bvh, glb, vrm, fbx"),
        ("fbx", b"Kaydara", "not a valid FBX"),
        ("glb", b'{"asset": {"version": "2.0"}}', "export it as .glb"),
        ("glb", Humanoid().glb().to_bytes()[:-9], "truncated"),
        ("bvh", b"", "is empty"),
        ("bvh", Humanoid().bvh().replace(b"_l", b"_x").replace(b"_r", b"_l").replace(b"_x", b"_r"), "swapped"),
    ],
    ids=range(6),
)
def test_bad_rigs_are_refused_by_cause(kind, contents, message):
    with pytest.raises(InvalidInputError, match=message):
        Character.from_bytes(contents, kind)


def test_rigs_that_do_not_stand_or_are_not_human_are_refused(data):
    with pytest.raises(InvalidInputError, match="not a human rig"):
        Character.load(data / "bvh/not_a_human.bvh")
    hierarchy = (data / "bvh/bandai.bvh").read_bytes().split(b"MOTION")[0]
    with pytest.raises(InvalidInputError, match="does not stand"):
        Character.from_bytes(hierarchy + b"MOTION\nFrames: 0\nFrame Time: 0\n", "bvh")


def test_any_wrong_value_in_a_glb_gives_a_clean_error_or_a_valid_motion(make):
    def places(value):
        for key, each in enumerate(value) if isinstance(value, list) else value.items():
            yield value, key
            yield from places(each) if isinstance(each, list | dict) else ()

    glb, rng, refused = Humanoid().glb(), np.random.default_rng(0), 0
    glb.animate(30, {(1, "rotation"): np.tile(quat.IDENTITY, (2, 1))}, "Take")
    glb.to_bytes()
    for _ in range(300):
        damaged = replace(glb, tree=json.loads(json.dumps(glb.tree)))
        everywhere = [*places({part: damaged.tree[part] for part in rng.choice([*damaged.tree], 1)})]
        holder, key = everywhere[rng.integers(len(everywhere))]
        holder[key] = [None, -1, 0, 7, 1e300, float("nan"), "x", [], {}, [[0]]][rng.integers(10)]
        try:
            character = Character.from_bytes(damaged.to_bytes(), "glb")
            formats.encode(character.dress(replace(make.standing(2), offsets=character.offsets)), "glb")
        except InvalidInputError:
            refused += 1
    assert 50 < refused < 280
