import re
from dataclasses import replace

import numpy as np
import pybvh
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from physdiff.formats.bvh import humanik, syntax
from physdiff.formats.bvh.tree import euler_curves
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff_client import InvalidInputError, Motion

# Hip, knee, ankle, toe, collar, shoulder, elbow and wrist; {S} is Left or Right, and {s} L or R.
RIGS = {
    "mixamo": "mixamorig:{S}UpLeg,mixamorig:{S}Leg,mixamorig:{S}Foot,mixamorig:{S}ToeBase,c{s},mixamorig:{S}Arm,mixamorig:{S}ForeArm,mixamorig:{S}Hand",  # noqa: E501
    "unreal": "thigh_{l},calf_{l},foot_{l},ball_{l},clavicle_{l},upperarm_{l},lowerarm_{l},hand_{l}",
    "biped": "Bip01 {s} Thigh,Bip01 {s} Calf,Bip01 {s} Foot,Bip01 {s} Toe0,c{s},Bip01 {s} UpperArm,Bip01 {s} Forearm,Bip01 {s} Hand",  # noqa: E501
    "smpl": "{s}_Hip,{s}_Knee,{s}_Ankle,{s}_Foot,{s}_Collar,{s}_Shoulder,{s}_Elbow,{s}_Wrist",
    "asf": "{l}femur,{l}tibia,{l}foot,{l}toes,{l}clavicle,{l}humerus,{l}radius,{l}wrist",
}
PAIRS = [sk.HIPS, sk.KNEES, sk.ANKLES, sk.FEET, sk.COLLARS, sk.SHOULDERS, sk.ELBOWS, sk.WRISTS]


@pytest.fixture
def load(tmp_path):
    def read(contents, **hints):
        (tmp_path / "in.bvh").write_bytes(contents if isinstance(contents, bytes) else syntax.unparse(contents))
        return Motion.load(tmp_path / "in.bvh", **hints)

    return read


def assert_close(read, expected):
    """A rig that is not in a T-pose is read with straight legs, and the default body's knees bow out by 26 mm."""
    errors = np.abs(read.joints - expected.joints)
    assert errors[:, sk.KNEES].max() < 0.03 and np.delete(errors, sk.KNEES, axis=1).max() < 0.012


def reframed(bvh, rng, order):
    """The same movement with another rest pose and channel order: each joint's frame is turned at random."""
    frames = {-1: quat.IDENTITY} | {n: quat.unit(rng.normal(size=4)) for n in range(len(bvh.nodes))}
    nodes, values = [], bvh.values.copy()
    for index, node in enumerate(bvh.nodes):
        channels = node.channels
        if node.name:
            local = quat.relative(frames[node.parent], quat.multiply(bvh.rotation(index), frames[index]))
            values[:, list(node.columns("rotation").values())] = euler_curves(local, order)
            channels = (*channels[:-3], *(f"{axis}rotation" for axis in order))
        nodes.append(
            replace(node, offset=quat.rotate(quat.inverse(frames[node.parent]), node.offset), channels=channels)
        )
    return replace(bvh, nodes=nodes, values=values)


@pytest.mark.parametrize("seed", range(3))
def test_another_reader_finds_the_same_joints(make, tmp_path, seed):
    motion = make.flailing(seed)
    motion.save(tmp_path / "a.bvh")
    theirs = pybvh.read_bvh_file(tmp_path / "a.bvh", world_up="+y")
    order = [[node.name for node in theirs.nodes].index(name) for name in humanik.NAMES]
    assert_allclose(theirs.node_positions()[:, order] / 100, motion.joints, atol=1e-6)
    assert theirs.frame_time == pytest.approx(1 / 30)
    back = Motion.load(tmp_path / "a.bvh")
    assert_allclose(np.abs(quat.dot(back.rotations, motion.rotations)), 1, atol=1e-9)


def test_euler_curves_do_not_jump_through_whole_turns():
    for axis in np.eye(3):
        spin = quat.multiply(quat.about(axis, np.linspace(0, 14, 400)), quat.about(quat.unit(np.ones(3)), 0.2))
        assert np.abs(np.diff(euler_curves(spin, "YZX"), axis=0)).max() < 25


@pytest.mark.parametrize("rig", RIGS)
def test_common_names(walk, load, rig):
    names = {
        humanik.NAMES[joint]: pattern.format(S=side, s=side[0], l=side[0].lower())
        for pair, pattern in zip(PAIRS, RIGS[rig].split(","), strict=True)
        for joint, side in zip(pair, ("Left", "Right"), strict=True)
    }
    bvh = humanik.from_motion(walk)
    renamed = replace(bvh, nodes=[replace(node, name=names.get(node.name, node.name)) for node in bvh.nodes])
    assert_allclose(load(renamed).joints, walk.joints, atol=1e-6)


@pytest.mark.parametrize("metres", [1, 0.001, 0.0254])
@pytest.mark.parametrize("z_up", [False, True])
@pytest.mark.parametrize("order", ["ZXY", "XYZ", None])
def test_any_units_up_axis_rest_pose_and_channel_order(walk, load, tmp_path, metres, z_up, order):
    turn = quat.about(quat.X, np.pi / 2 * z_up)
    rotations = np.concatenate([quat.multiply(turn, walk.rotations[:, :1]), walk.rotations[:, 1:]], axis=1)
    bvh = humanik.from_motion(Motion(quat.rotate(turn, walk.root), rotations))
    bvh.values[:, :3] *= 0.01 / metres
    bvh = replace(bvh, nodes=[replace(node, offset=node.offset * 0.01 / metres) for node in bvh.nodes])
    motion = load(reframed(bvh, np.random.default_rng(0), order) if order else bvh)
    assert_close(motion, walk)

    # A change goes back onto the file's own rig.
    rotations = motion.rotations.copy()
    rotations[:, sk.HIPS] = quat.multiply(rotations[:, sk.HIPS], quat.about(quat.X, -0.2))
    changed = replace(motion, root=motion.root + np.array([0.1, 0.05, 0]), rotations=rotations)
    changed.save(tmp_path / "out.bvh")
    assert_close(Motion.load(tmp_path / "out.bvh"), changed)
    assert (tmp_path / "out.bvh").read_text().split("MOTION")[0] == (tmp_path / "in.bvh").read_text().split("MOTION")[0]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: b"\xef\xbb\xbf" + text + b"\n\n \n",
        lambda text: re.sub(rb"\n\t*\{", b" {", text).replace(b" ", b"\t"),
        lambda text: text.replace(b"Spine1", b"R\xfccken").rstrip(),
    ],
)
def test_files_as_they_are_really_saved(walk, load, resave):
    assert_allclose(load(resave(syntax.unparse(humanik.from_motion(walk)))).joints, walk.joints, atol=1e-6)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: b"", "is empty"),
        (lambda text: text[:900], "truncated"),
        (lambda text: text[:-2000], "truncated: it declares 90 frames"),
        (lambda text: text[:-50], "truncated"),
        (lambda text: text.replace(b"Frames: 90", b"Frames: 80"), "declares 80 frames and has 90"),
        (lambda text: text.replace(b".", b","), "line 4: expected numbers with a decimal point"),
        (lambda text: text.decode().encode("utf-16"), "UTF-8"),
        (lambda text: text.replace(b"LeftLeg", b"Knie"), "no joint stands for left_knee"),
    ],
)
def test_bad_files_are_refused_by_cause(walk, load, spoil, message):
    with pytest.raises(InvalidInputError, match=message):
        load(spoil(syntax.unparse(humanik.from_motion(walk))))


def test_unknown_names_can_be_mapped(walk, load):
    text = syntax.unparse(humanik.from_motion(walk)).replace(b"LeftLeg", b"Knie")
    assert_allclose(load(text, names={"left_knee": "Knie"}).joints, walk.joints, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "fps"),
    [
        ("bvh/bandai", 30),
        ("bvh/cmu_cgspeed", 120),
        ("bvh/iclone", 60),
        ("bvh/mixamo", 60),
        ("generated/momask", 20),
        ("generated/mdm_converted", 24),
    ],
)
def test_users_files_keep_their_rig_through_a_projection(data, client, tmp_path, name, fps):
    source = data / f"{name}.bvh"
    motion = Motion.load(source)
    assert motion.fps == fps and 0.85 < sk.size(motion.offsets) < 1.2
    result = client.project(motion)
    result.save(tmp_path / "out.bvh")

    before, after = (syntax.parse(path.read_bytes()) for path in (source, tmp_path / "out.bvh"))
    assert [(n.name, n.parent) for n in before.nodes] == [(n.name, n.parent) for n in after.nodes]
    changed = [old.name for old, new in zip(before.nodes, after.nodes, strict=True) if old.channels != new.channels]
    assert changed == ["CC_Base_Hip"] * (name == "bvh/iclone")  # whose root bone stays on the floor
    assert_allclose([n.offset for n in before.nodes], [n.offset for n in after.nodes], atol=1e-6)
    for old, new in zip(before.nodes, after.nodes, strict=True):
        if re.search("Thumb|Index|Eye|ToeBase|ThighTwist", old.name):
            was, now = (list(node.columns("rotation").values()) for node in (old, new))
            assert_array_equal(before.values[:, was].round(6), after.values[:, now])
    legs = sk.ANKLES + sk.FEET
    assert np.linalg.norm(Motion.load(tmp_path / "out.bvh").joints - result.joints, axis=-1)[1:, legs].mean() < 0.004


def test_an_elephant_with_a_bipeds_names_is_refused(data):
    with pytest.raises(InvalidInputError, match="not a human rig"):
        Motion.load(data / "bvh/not_a_human.bvh")
