"""Named clips, alone and in sets, with their hands, events and boxes."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pxr import Usd, UsdGeom
from tests.formats import samples
from tests.formats.humanoid import Humanoid

from physdiff import formats
from physdiff.formats.bvh import humanik, syntax
from physdiff.formats.glb import animations, container
from physdiff.motion import bodies
from physdiff.motion import skeleton as sk
from physdiff_client import Character, InvalidInputError, Motion, save_clips

MM = 1e-3
BOX_CORNERS = [(0.5, 0, 0.7), (1.5, 0.4, 1.3)]  # of the one that the clip "pass" has


@pytest.fixture(scope="module")
def hero():
    return Character.from_bytes(Humanoid().glb().to_bytes(), "glb")


def animations_in(data):
    return container.parse(data).tree["animations"]


def test_a_set_is_one_character_with_named_clips(locomotion, hero, play, tmp_path):
    save_clips(path := tmp_path / "hero.glb", locomotion, character=hero, root="bone")
    found = play(path, clip=2)
    assert found["clips"] == ["walk-loop", "circle-loop", "pass"] and found["extras"] == {"author": "theirs"}
    assert_allclose(found["joints"]["foot_l"], hero.retarget(locomotion["pass"]).joints[:, sk.ANKLES[0]], atol=MM / 10)
    for back, (name, motion) in zip(Motion.load_all(path), locomotion.items(), strict=True):
        assert (back.source.name, back.loop, len(back.scene)) == (name, motion.loop, len(motion.scene))
        assert_allclose(back.root, hero.retarget(motion).root, atol=MM / 10)
    assert Motion.load(path, animation="walk").frames == Motion.load(path, animation="walk-loop").frames


def test_a_characters_own_clip_joins_a_set_as_it_was_animated(locomotion, tmp_path):
    take = samples.grafted(humanik.from_motion(locomotion["pass"]), "Head", [("Jaw", (0, 0, 5), np.arange(40))])
    (path := tmp_path / "hero.glb").write_bytes(samples.glb_of(take).to_bytes())
    clips = {"talk": Motion.load(path), "walk": locomotion["walk"]}
    save_clips(tmp_path / "set.glb", clips, character=Character.load(path), root="bone")
    before, after = (
        animations.sample(container.parse(file.read_bytes()), 0, None, 10**7).tracks
        for file in (path, tmp_path / "set.glb")
    )
    jaw = samples.index(take, "Jaw"), "rotation"
    assert_allclose(after[jaw], before[jaw], atol=1e-5)


def test_every_clip_of_a_set_sets_whatever_any_of_them_moves(locomotion):
    """Or a fist from one clip would stay closed in the next."""
    targets = [
        sorted(tuple(channel["target"].values()) for channel in animation["channels"])
        for animation in animations_in(formats.encode_clips(locomotion, "glb"))
    ]
    assert targets[0] == targets[1] == targets[2]


def test_clips_of_other_sizes_and_rates_go_on_the_first_ones_mannequin(locomotion):
    tall = bodies.onto(locomotion["pass"], bodies.of_height(2.0)).resample(60)
    _, back = formats.decode(formats.encode_clips({"walk": locomotion["walk"], "tall": tall}, "glb"), "glb")
    assert back.fps == 60
    assert_allclose(back.joints, bodies.onto(tall, locomotion["walk"].offsets).joints, atol=MM / 10)


@pytest.mark.skipif(not formats.blender(), reason="needs Blender, on the PATH or in PHYSDIFF_BLENDER")
@pytest.mark.parametrize("root", ["bone", "in-place"])
def test_a_set_as_fbx_has_a_take_for_each_clip(locomotion, tmp_path, root):
    clips = locomotion | {"歩く a|b": locomotion["walk"].resample(20)}
    save_clips(path := tmp_path / "set.fbx", clips, root=root)
    for back, (name, motion) in zip(Motion.load_all(path), clips.items(), strict=True):
        assert (back.source.name, back.loop, back.scene) == (name, motion.loop, motion.scene)
        assert_allclose(back.joints, motion.resample(30).joints, atol=MM / 2)


@pytest.mark.parametrize(
    ("file", "names", "message"),
    [
        ("a.bvh", ["walk"], "only GLB and FBX"),
        ("a.glb", [], "number of clips"),
        ("a.glb", ["walk", " "], "text on one line"),
        ("a.glb", ["a\nb"], "text on one line"),
        ("a.glb", [3], "text on one line"),
        ("a.glb", ["walk", "walk-loop"], "one name to a game engine"),
        ("a.glb", ["walk", "on a rig"], "'on a rig' is on another character than 'walk'"),
        ("a.fbx", ["歩" * 20], "58 bytes"),
    ],
)
def test_a_set_that_cannot_be_written_is_refused(locomotion, hero, tmp_path, monkeypatch, file, names, message):
    monkeypatch.setenv("PHYSDIFF_BLENDER", "true")
    walk, path = locomotion["walk"], tmp_path / file
    path.write_text("yesterday's")
    with pytest.raises(InvalidInputError, match=message):
        save_clips(path, {name: hero.retarget(walk) if name == "on a rig" else walk for name in names})
    assert path.read_text() == "yesterday's"


def test_a_lone_clip_is_named_after_its_animation_its_file_or_its_prompt(locomotion, shot, tmp_path):
    def name_of(motion, **options):
        return animations_in(formats.encode(motion, "glb", **options))[0]["name"]

    locomotion["walk"].save(path := tmp_path / "stroll.glb")
    assert animations_in(path.read_bytes())[0]["name"] == "stroll-loop"
    assert name_of(Motion.load(path).cut(0, 9), name="other") == "stroll"
    assert name_of(locomotion["walk"], name="Walk_Loop") == "Walk_Loop"
    assert name_of(shot) == 'a "person" \\ walks </script> @/etc/hosts@ {"physdiff": 1}'
    assert name_of(locomotion["pass"]) == "Motion"


def test_the_mannequins_fingers_close_and_open(locomotion, play, tmp_path):
    motion = locomotion["walk"]
    motion.save(path := tmp_path / "a.glb")
    joints = play(path)["joints"]
    left, right = (np.linalg.norm(joints[f"{s}HandMiddle3"] - joints[f"{s}Hand"], axis=1) for s in ("Left", "Right"))
    assert min(left[0], left[-1], *right) > 0.14 and left[motion.frames // 2] < 0.09
    assert_allclose(Motion.load(path).hands, motion.hands, atol=0.04)


@pytest.mark.parametrize("kind", ["bvh", "glb"])
def test_a_rigs_fingers_close_and_open_in_every_mode(locomotion, kind):
    motion = locomotion["walk"]
    file = samples.glb_of(bvh := samples.with_fingers(motion)).to_bytes()
    rig = Character.from_bytes(file if kind == "glb" else syntax.unparse(bvh), kind)
    for root in formats.ROOTS:
        (back,) = formats.decode(formats.encode(rig.retarget(motion), kind, root=root), kind)
        assert_allclose(back.hands, motion.hands, atol=0.1)


def test_every_file_has_the_speed_and_the_footsteps(locomotion, tmp_path):
    motion = locomotion["walk"]
    expected = [{"time": round(event.at_seconds, 6), "name": event.name} for event in motion.contact_events]
    assert sorted(event["name"] for event in expected) == [
        f"{foot}_foot_{kind}" for foot in ("left", "right") for kind in ("down", "up")
    ]
    for kind in "glb", "bvh", "usda":
        motion.save(tmp_path / f"a.{kind}", root="in-place")
    stage, arrays = Usd.Stage.Open(str(tmp_path / "a.usda")), np.load(io.BytesIO(formats.encode(motion, "npz")))
    for notes in (
        animations_in((tmp_path / "a.glb").read_bytes())[0]["extras"]["physdiff"],
        json.loads((tmp_path / "a.bvh.json").read_text()),
        json.loads(stage.GetRootLayer().customLayerData["physdiff"]),
        {"events": json.loads(str(arrays["events"])), "speed": arrays["speed"], "loop": arrays["loop"]},
    ):
        assert (notes["events"], notes["speed"], notes["loop"]) == (expected, motion.speed, True)
    keyed = stage.GetDefaultPrim().GetAttribute("physdiff:events")
    assert [(at, *keyed.Get(at)) for at in keyed.GetTimeSamples()] == [
        (round(30 * event["time"]), event["name"]) for event in expected
    ]


@pytest.mark.parametrize("fault", ["floats", "sinks", "stays in place"])
def test_footsteps_are_found_in_a_clip_that_was_not_simulated(locomotion, fault):
    walk = locomotion["walk"]
    on_the_spot = np.outer(np.arange(walk.frames) / walk.fps, -walk.velocity)
    found = walk.moved({"floats": (0, 0.05, 0), "sinks": (0, -0.05, 0), "stays in place": on_the_spot}[fault])
    expected = {event.name: event.at_seconds for event in walk.contact_events}
    assert len(found.contact_events) == len(expected) == 4
    assert {event.name: event.at_seconds for event in found.contact_events} == pytest.approx(expected, abs=0.11)


def test_boxes_show_in_glb_and_do_not_stay_with_the_character(locomotion, play, tmp_path):
    locomotion["pass"].save(path := tmp_path / "a.glb")
    assert_allclose(play(path)["boxes"], [BOX_CORNERS], atol=MM / 10)
    Motion.load(path).moved((1, 0, 0)).save(path)
    assert_allclose(play(path)["boxes"], [np.add(BOX_CORNERS, (1, 0, 0))], atol=MM / 10)
    assert b"Box" not in formats.encode(replace(Motion.load(path), scene=()), "glb")


def test_boxes_show_in_usd(locomotion, tmp_path):
    locomotion["pass"].save(path := tmp_path / "a.usdz")
    stage = Usd.Stage.Open(str(path))
    bounds = UsdGeom.BBoxCache(0, ["default"]).ComputeWorldBound(stage.GetPrimAtPath("/Boxes")).ComputeAlignedRange()
    assert_allclose([bounds.min, bounds.max], BOX_CORNERS, atol=MM / 10)
