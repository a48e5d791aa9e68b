"""BVH files as other programs write them."""

import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tests.formats import samples

from physdiff import formats
from physdiff.formats.bvh import humanik, syntax
from physdiff.motion import bodies
from physdiff.motion import skeleton as sk
from physdiff.rigs.character import Character
from physdiff_client import InvalidInputError

# Hip, knee, ankle, toe, collar, shoulder, elbow and wrist; {s} is L or R, {l} l or r, and {j} 左 or 右.
RIGS = {
    "makehuman": "upperleg01.{s},lowerleg01.{s},foot.{s},toe1-1.{s},shoulder01.{s},upperarm01.{s},lowerarm01.{s},wrist.{s}",  # noqa: E501
    "daz": "{l}ThighBend,{l}Shin,{l}Foot,{l}Toe,{l}Collar,{l}ShldrBend,{l}ForearmBend,{l}Hand",
    "motive": "Ann_{s}Thigh,Ann_{s}Shin,Ann_{s}Foot,Ann_{s}Toe,Ann_{s}Shoulder,Ann_{s}UArm,Ann_{s}FArm,Ann_{s}Hand",
    "mmd": "{j}足,{j}ひざ,{j}足首,{j}つま先,{j}肩,{j}腕,{j}ひじ,{j}手首",
    "mmd_tools": "足.{s},ひざ.{s},足首.{s},足先EX.{s},肩.{s},腕.{s},ひじ.{s},手首.{s}",
    "short": "UpLeg_{s},LoLeg_{s},Foot_{s},Toe_{s},Clav_{s},UpArm_{s},LoArm_{s},Hand_{s}",
}
PAIRS = [sk.HIPS, sk.KNEES, sk.ANKLES, sk.FEET, sk.COLLARS, sk.SHOULDERS, sk.ELBOWS, sk.WRISTS]


@pytest.fixture
def bvh(walk):
    return humanik.from_motion(walk)


def read(contents, **hints):
    data = contents if isinstance(contents, bytes) else syntax.unparse(contents)
    return formats.decode(data, "bvh", formats.Hints(**hints))


@pytest.mark.parametrize("rig", RIGS)
def test_more_names(walk, bvh, rig):
    names = {"Head": "頭"} if "mmd" in rig else {}
    for pair, pattern in zip(PAIRS, RIGS[rig].split(","), strict=True):
        for joint, side, kanji in zip(pair, "LR", "左右", strict=True):
            names[humanik.NAMES[joint]] = pattern.format(s=side, l=side.lower(), j=kanji)
    assert_allclose(read(samples.renamed(bvh, lambda name: names.get(name, name)))[0].joints, walk.joints, atol=1e-6)


def test_sides_named_the_wrong_way_round(walk, bvh):
    swapped = samples.renamed(
        bvh, lambda name: re.sub("Left|Right", lambda side: "LeftRight".replace(side[0], ""), name)
    )
    with pytest.warns(UserWarning, match="wrong way round"):
        assert_allclose(read(swapped)[0].joints, walk.joints, atol=1e-6)


@pytest.mark.parametrize("declared", [89, 91])
def test_a_frame_count_that_is_off_by_one(walk, bvh, declared):
    with pytest.warns(UserWarning, match=f"declares {declared} frames and has 90"):
        (motion,) = read(syntax.unparse(bvh).replace(b"Frames: 90", b"Frames: %d" % declared))
    assert_allclose(motion.joints, walk.joints, atol=1e-6)


@pytest.mark.parametrize("tip", [(0, 0, 0), (0, -7, 0)])
def test_missing_toes_are_the_default_ones(walk, bvh, tip):
    site = b"End Site { OFFSET %d %d %d }" % tip
    head = re.sub(rb"JOINT \w+ToeBase[^}]*\}\s*\}", site, syntax.unparse(bvh).partition(b"MOTION")[0])
    kept = [n for node in bvh.nodes if "Toe" not in node.name for n in node.column + np.arange(len(node.channels))]
    frames = syntax.unparse(replace(bvh, values=bvh.values[:, kept])).partition(b"MOTION")[2]
    assert_allclose(read(head + b"MOTION" + frames)[0].joints, walk.joints, atol=1e-6)


def test_position_channels_that_add_to_the_offsets(walk, bvh):
    joints = [index for index, node in enumerate(bvh.nodes) if node.name and index]
    adding = bvh.replaced({}, {index: np.zeros((90, 3)) for index in joints})
    (motion,) = read(adding)
    assert_allclose(motion.joints, walk.joints, atol=1e-6)
    for changed in motion.moved((0, 0.1, 0)), Character.from_bytes(syntax.unparse(adding), "bvh").retarget(walk):
        assert_allclose(read(formats.encode(changed, "bvh"))[0].joints, changed.joints, atol=1e-3)


def test_one_frame_is_a_pose(walk, bvh):
    assert_allclose(read(replace(bvh, values=bvh.values[7:8]))[0].joints, walk.joints[[7, 7]], atol=1e-6)


def test_a_given_rate_overrules_the_files(bvh):
    with pytest.warns(UserWarning, match="states 6 fps"):
        (motion,) = read(replace(bvh, frame_time=1 / 6), fps=30)
    assert motion.fps == 30 == round(1 / syntax.parse(formats.encode(motion, "bvh")).frame_time)


def test_two_people_are_two_motions_and_each_is_written_back_alone(walk, bvh):
    other = humanik.from_motion(walk.mirrored().moved((2, 0, 0)))
    count, width = len(bvh.nodes), bvh.values.shape[1]
    nodes = [
        replace(node, parent=node.parent + count * (node.parent >= 0), column=node.column + width)
        for node in other.nodes
    ]
    first, second = read(replace(bvh, nodes=bvh.nodes + nodes, values=np.hstack([bvh.values, other.values])))
    assert_allclose(first.joints, walk.joints, atol=1e-6)
    assert_allclose(second.joints, walk.mirrored().joints + np.array([2, 0, 0]), atol=1e-6)
    still, raised = read(formats.encode(second.moved((0, 0.1, 0)), "bvh"))
    assert_allclose([still.root, raised.root], [first.root, second.root + np.array([0, 0.1, 0])], atol=1e-6)


def test_frames_with_nan_are_bridged_unless_they_are_many(walk, bvh):
    bvh.values[40:42, 5:9] = np.nan
    with pytest.warns(UserWarning, match="bridged in frames 40-41"):
        assert_allclose(read(bvh)[0].joints, walk.joints, atol=0.03)
    bvh.values[40:60] = np.inf
    with pytest.raises(InvalidInputError, match="20 of its 90 frames hold NaN"):
        read(bvh)


def test_a_stylised_body_is_a_motion_and_a_character(walk):
    offsets = sk.OFFSETS.copy()
    offsets[sk.KNEES + sk.ANKLES] *= 0.4
    short = bodies.onto(walk, offsets)
    data = formats.encode(short, "bvh")
    assert_allclose(read(data)[0].joints, short.joints, atol=1e-6)
    assert sk.leg_length(Character.from_bytes(data, "bvh").offsets) == pytest.approx(sk.leg_length(offsets), abs=1e-3)
