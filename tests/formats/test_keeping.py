"""What our skeleton cannot hold is kept: the user's character, fingers, face and root bone."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tests.formats import samples
from tests.formats.samples import grafted, index, places, with_fingers

from physdiff import formats
from physdiff.formats.bvh import humanik, syntax
from physdiff.formats.bvh.tree import Node
from physdiff.formats.glb import container
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.rigs.character import Character
from physdiff_client import Motion

POINTING = np.linspace(0, 80, 30)  # the left index finger's bend, in degrees


def as_file(bvh, kind):
    return syntax.unparse(bvh) if kind == "bvh" else samples.glb_of(bvh).to_bytes()


def saved(motion, kind):
    return formats.decode(formats.encode(motion, kind), kind)[0]


def bend(motion, side, finger):
    """Degrees between a finger's first two bones, in the motion's recording."""
    lying, _ = motion.source.recording.fingers_at(motion.source.frames)
    first, second = lying[:, side, finger, 0], lying[:, side, finger, 1]
    return np.degrees(np.arccos(np.clip((first * second).sum(axis=1), -1, 1)))


@pytest.fixture
def take(shot):
    bvh = with_fingers(shot, {"LeftIndex": POINTING, "RightRing": 40})
    return grafted(bvh, "Head", [("Jaw", (0, 0, 5), np.arange(30)), ("", (0, 0, 5), 0)])


@pytest.mark.parametrize("kind", ["bvh", "glb"])
@pytest.mark.parametrize(
    ("edit", "frames", "side"),
    [
        (lambda motion: motion.cut(5, 20), np.arange(5, 20), 0),
        (lambda motion: motion.resample(45), np.arange(44) / 1.5, 0),
        (lambda motion: motion.mirrored(), np.arange(30), 1),
        (lambda motion: motion.mirrored().resample(60).cut(10, 30).mirrored(), np.arange(10, 30) / 2, 0),
    ],
)
def test_edits_keep_the_rig_and_its_fingers(take, kind, edit, frames, side):
    edited = edit(formats.decode(as_file(take, kind), kind)[0])
    back = saved(edited, kind)
    assert back.fps == edited.fps
    assert_allclose(back.joints, edited.joints, atol=1e-3)
    assert_allclose(bend(back, side, 1), np.interp(frames, range(30), POINTING), atol=0.5)
    assert_allclose(bend(back, 1 - side, 3), 40, atol=0.5)
    assert bend(back, 1 - side, 1).max() < 0.5


def test_a_cut_leaves_every_channel_as_it_was(take):
    before = syntax.parse(syntax.unparse(take))
    (motion,) = formats.decode(syntax.unparse(take), "bvh")
    assert_array_equal(syntax.parse(formats.encode(motion.cut(3, 9), "bvh")).values, before.values[3:9])


@pytest.mark.parametrize("edit", [lambda motion: motion.cut(2, 9).resample(50), Motion.mirrored])
def test_edits_keep_a_character_even_a_lopsided_one(shot, take, edit):
    nodes = [replace(node, offset=node.offset * (1 + 0.05 * (node.name == "LeftLeg"))) for node in take.nodes]
    worn = Character.from_bytes(syntax.unparse(replace(take, nodes=nodes)), "bvh").retarget(shot)
    written = syntax.parse(formats.encode(edited := edit(worn), "bvh"))
    assert [node.name for node in written.nodes] == [node.name for node in take.nodes]
    assert_allclose(places(written, "LeftFoot", "RightFoot"), edited.joints[:, sk.ANKLES], atol=0.02)


@pytest.mark.parametrize("kind", ["bvh", "glb"])
@pytest.mark.parametrize("names", ["{finger}_0{joint}_{side}", "Bip01 {side} Finger{number}{joint}"])
def test_fingers_pass_from_one_rig_to_another(shot, take, kind, names):
    character = Character.from_bytes(as_file(with_fingers(shot, {"LeftRing": 25}, names), kind), kind)
    (original,) = formats.decode(syntax.unparse(take), "bvh")
    simulated = Motion(shot.root, shot.rotations, shot.fps, character.offsets)  # as it comes back from a service
    back = saved(character.dress(simulated, original), kind)
    assert_allclose(bend(back, 0, 1), POINTING, atol=0.5)
    assert_allclose(bend(back, 1, 3), 40, atol=0.5)
    assert bend(back, 0, 3).max() < 0.5


@pytest.mark.parametrize("kind", ["bvh", "glb"])
def test_closure_curls_a_characters_fingers(shot, kind):
    hands = np.column_stack([np.linspace(0.2, 1, 30), np.full(30, 0.5)])
    character = Character.from_bytes(as_file(with_fingers(shot), kind), kind)
    assert_allclose(saved(character.retarget(replace(shot, hands=hands)), kind).hands, hands, atol=0.04)


def test_a_fist_closes_towards_the_palm(make):
    character = Character.from_bytes(syntax.unparse(with_fingers(make.standing(2))), "bvh")
    fists = syntax.parse(formats.encode(character.retarget(replace(make.standing(2), hands=np.ones((2, 2)))), "bvh"))
    for side in "Left", "Right":
        knuckle, last = places(fists, f"{side}HandMiddle1", f"{side}HandMiddle3")[0]
        assert last[1] < knuckle[1] - 0.02 and abs(last[0]) < abs(knuckle[0])


def test_new_closure_overrules_recorded_fingers_only_where_it_differs(take):
    (motion,) = formats.decode(syntax.unparse(take), "bvh")
    hands = motion.hands.copy()
    hands[20:, 0] = 1
    back = saved(replace(motion, hands=hands), "bvh")
    assert_allclose(bend(back, 0, 1)[:20], POINTING[:20], atol=0.5)
    assert bend(back, 0, 2)[:20].max() < 0.5 < 80 < bend(back, 0, 2)[20:].min()


@pytest.mark.parametrize(
    ("bones", "shares"), [([], {"LeftForeArm": 0.5}), (["Twist"], {"LeftForeArm": 0, "Twist": 0.75})]
)
def test_a_wrists_twist_is_spread_along_the_forearm(make, bones, shares):
    rig = humanik.from_motion(make.standing(2))
    rig = grafted(rig, "LeftForeArm", [(name, 75 * sk.OFFSETS[sk.WRISTS[0]], 0) for name in bones])
    rotations = make.standing(2).rotations.copy()
    rotations[:, sk.WRISTS[0]] = quat.about(quat.unit(sk.OFFSETS[sk.WRISTS[0]]), 1.2)
    motion = Character.from_bytes(syntax.unparse(rig), "bvh").retarget(replace(make.standing(2), rotations=rotations))
    written = syntax.parse(formats.encode(motion, "bvh"))
    for name, share in (shares | {"LeftHand": 1}).items():
        node = index(written, name)
        assert quat.to_rotvec(written.world([node])[1][node])[0, 0] == pytest.approx(1.2 * share, abs=0.01)
    assert_allclose(places(written, "LeftHand")[:, 0], motion.joints[:, sk.WRISTS[0]], atol=1e-4)


def on_a_root(bvh, moves_root):
    """Under a root bone on the floor. If that takes the position channels, the pelvis stays 93 cm above it."""
    nodes = [replace(node, parent=node.parent + 1, column=node.column + 3) for node in bvh.nodes]
    nodes[0] = replace(nodes[0], offset=np.array([0, 93.0, 0]))
    values = np.hstack([bvh.values[:, :3] * (1, 0, 1) * moves_root, bvh.values])
    if moves_root:
        nodes[0] = replace(nodes[0], channels=nodes[0].channels[3:], column=6)
    root = Node("root", -1, np.zeros(3), ("Xposition", "Yposition", "Zposition"))
    return samples.depth_first(replace(bvh, nodes=[root, *nodes], values=values))


def test_a_root_bone_on_the_floor_stays_on_it(shot):
    data = syntax.unparse(on_a_root(humanik.from_motion(shot), moves_root=True))
    lowered = formats.decode(data, "bvh")[0].moved((0.1, -0.05, 0))
    for motion in lowered, lowered.mirrored(), Character.from_bytes(data, "bvh").retarget(shot):
        root, hips = places(syntax.parse(formats.encode(motion, "bvh")), "root", "Hips").swapaxes(0, 1)
        assert_allclose(hips, motion.root, atol=1e-6)
        assert_allclose(root, motion.root * (1, 0, 1), atol=1e-6)


@pytest.mark.parametrize("kind", ["bvh", "glb"])
def test_a_spine_that_only_carries_the_skin_goes_with_the_body(walk, kind):
    rig = on_a_root(humanik.from_motion(walk.cut(0, 2)), moves_root=False)
    rig = grafted(
        rig, "root", [("skin_hips", (0, 93, 0), 0), ("skin_chest", (0, 31, 0), 0), ("skin_top", (0, 30, 0), 0)]
    )
    rig = grafted(rig, "root", [("camera", (0, 150, 300), 0)])
    rig = replace(rig, values=rig.values[:0])
    data = (
        syntax.unparse(rig)
        if kind == "bvh"
        else samples.glb_of(replace(rig, values=np.zeros((1, rig.values.shape[1]))), False).to_bytes()
    )
    motion = Character.from_bytes(data, kind).retarget(walk)
    clip = saved(motion, kind).source.recording._clip
    nodes = [index(clip, name) for name in ("skin_hips", "skin_chest", "camera")]
    hips, chest, camera = (clip.world(nodes)[0][node] * (0.01 if kind == "bvh" else 1) for node in nodes)
    assert_allclose(hips, motion.root, atol=1e-4)
    assert_allclose(chest, motion.joints[:, sk.CHEST], atol=0.03)
    assert not np.ptp(camera, axis=0).any()


@pytest.mark.parametrize("with_controls", [False, True])
def test_a_generated_rigify_rig_walks_in_one_piece(walk, make, play, tmp_path, with_controls):
    """Its deforming spine, thighs, clavicles and arms all hang from the armature, or from controls."""
    spine = [sk.PELVIS, *sk.SPINE, sk.NECK, sk.HEAD]
    names = dict(zip(spine, ["spine", *(f"spine.00{n}" for n in (1, 2, 3, 4, 6))], strict=True))
    limbs = {"thigh": sk.HIPS, "shin": sk.KNEES, "foot": sk.ANKLES, "toe": sk.FEET, "shoulder": sk.COLLARS}
    for part, pair in (limbs | {"upper_arm": sk.SHOULDERS, "forearm": sk.ELBOWS, "hand": sk.WRISTS}).items():
        names |= dict(zip(pair, (f"{part}.L", f"{part}.R"), strict=True))
    glb, rest = container.parse(formats.encode(make.standing(2), "glb")), make.standing().joints[0]
    nodes = glb.tree["nodes"]
    holder = nodes[glb.scene["nodes"][0]]["children"]
    if with_controls:
        holder.append(glb.add("nodes", {"name": "torso", "children": [glb.add("nodes", {"name": "head"})]}))
        holder = nodes[-1]["children"]
    for joint, name in names.items():
        nodes[joint]["name"] = f"DEF-{name}"
        if joint in sk.HIPS + sk.COLLARS + sk.SHOULDERS:
            nodes[sk.PARENTS[joint]]["children"].remove(joint)
            nodes[joint]["translation"] = rest[joint].tolist()
            holder.append(joint)
    for collar in sk.COLLARS:
        del nodes[collar]["children"]

    motion = Character.from_bytes(glb.to_bytes(), "glb").retarget(walk)
    motion.save(tmp_path / "a.glb")
    found = play(tmp_path / "a.glb")["joints"]
    for joint, name in names.items():
        assert_allclose(found[f"DEF-{name}"], walk.joints[:, joint], atol=1e-3, err_msg=name)
    assert_allclose(Motion.load(tmp_path / "a.glb").joints, walk.joints, atol=1e-3)


def test_smpl_hands_survive_edits(shot, tmp_path):
    shot.save(tmp_path / "a.amass.npz")
    arrays = dict(np.load(tmp_path / "a.amass.npz"))
    arrays["poses"][:, 75:78] = np.linspace(0, 1, 30)[:, None]  # the left hand's first joint
    np.savez(tmp_path / "a.npz", **arrays)
    Motion.load(tmp_path / "a.npz").cut(10, 20).mirrored().save(tmp_path / "b.amass.npz")
    poses = np.load(tmp_path / "b.amass.npz")["poses"]
    assert_allclose(poses[:, 120:123], arrays["poses"][10:20, 75:78] * (1, -1, -1))
    assert not poses[:, 75:120].any()
