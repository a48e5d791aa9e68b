"""The page that `-o shot.html` writes, opened from a file."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from physdiff import formats
from physdiff.formats.glb import container
from physdiff.motion import loops, metrics
from physdiff.motion import skeleton as sk
from physdiff.motion.report import Box, Constraint, Residual, Segment, Waypoint
from physdiff.rigs.character import Character
from physdiff_client import Motion

MARKUP = """</script><!--<script><img src=x onerror="document.title='run'"> $data "glb":"AAAA" ü 歩く"""


@pytest.fixture
def play(visit, tmp_path):
    def saved_and_opened(motion, **options):
        motion.save(tmp_path / "shot.html")
        tab = visit((tmp_path / "shot.html").as_uri(), offline=True, **options)
        expect(tab.page.locator(".time")).to_contain_text("frame")
        return tab

    return saved_and_opened


@pytest.fixture
def eventful(walk):
    """The walk, with something of everything that a page shows."""
    report = replace(
        walk.report,
        status="supported",
        residual=Residual(0.02, 0.3, 4, 80),
        helped_ranges=((0.5, 2.0),),
        supported_ranges=((1.0, 1.5),),
        constraints=(Constraint("keys[0]", (2.0, 2.0), 9, 5), Constraint("path", (0.0, 3.0), 3, 15)),
    )
    segments = Segment(2, MARKUP), Segment(1, action="wave")
    recipe = replace(walk.recipe, seed=2**63 - 1, segments=segments, path=(Waypoint(0, 1.5), Waypoint(1, 3)))
    return replace(walk, report=report, recipe=recipe, ground_forces=walk.contacts[..., None] * (0.0, 600.0, 0.0))


def differing(first, second):
    return (first != second).sum() / (first | second).sum()


def test_the_body_moves_and_the_camera_follows(play, walk):
    tab = play(walk)
    first = tab.body()
    assert 0.01 < first.mean() < 0.1
    tab.go_to(89)
    last = tab.body()
    assert differing(first, last) > 0.2
    assert np.nonzero(last)[1].mean() / last.shape[1] == pytest.approx(0.5, abs=0.05)
    tab.go_to(0)
    assert differing(first, tab.body()) == 0

    tab.page.get_by_label("Follow").uncheck()
    assert differing(first, tab.body()) == 0
    tab.go_to(45)
    assert np.nonzero(tab.body())[1].mean() / last.shape[1] > 0.6


def test_a_shadow_falls_and_dragging_and_keys_move_the_camera(play, make):
    tab = play(make.standing())
    picture, before = tab.picture(), tab.body()
    assert ((picture.max(axis=2) < 195) & (picture[..., 2] > picture[..., 0])).mean() > 0.003
    tab.page.mouse.move(400, 200)
    tab.page.mouse.down()
    tab.page.mouse.move(365, 200)  # to the front, where the arms are at their widest
    tab.page.mouse.up()
    assert tab.body().any(axis=0).sum() > 1.2 * before.any(axis=0).sum()

    for key in "rd":
        tab.page.keyboard.press(key)
    turned = tab.body()
    assert turned.any(axis=0).sum() > 1.1 * before.any(axis=0).sum()
    tab.page.keyboard.press("-")
    assert tab.body().sum() < 0.8 * turned.sum()


def test_boxes_are_drawn_and_a_loop_goes_on_from_its_end(play, make, walk):
    cycle = make.cycle(walk, degrees=30)
    tab = play(cycle, viewport={"width": 400, "height": 400})
    expect(tab.page.locator(".title")).to_contain_text("loop")
    places = tab.page.evaluate("""async () => {
        const { TakeScene } = await import("player/scene.js");
        const take = JSON.parse(document.querySelector("#data").textContent);
        const scene = await TakeScene.load(take);
        return [{ frame: take.frames - 1.001, laps: 2 }, { frame: 0, laps: 3 }].map((time) => {
            scene.pose(time, { follow: true });
            return scene.getObjectByName("LeftFoot").getWorldPosition(scene.focus).toArray();
        });
    }""")
    expected = loops.repeated(cycle, 3).joints[-1, sk.ANKLES[0]]
    assert np.abs(np.array(places) - expected).max() < 0.002

    hiding = Box((walk.root[0, 0], 0.4, walk.root[0, 2]), (1.0, 0.8, 1.0))
    bare, boxed = (play(replace(walk, scene=boxes)).body() for boxes in ((), (hiding,)))
    assert 0.3 < boxed.sum() / bare.sum() < 0.8


def test_keys_buttons_and_the_axis_set_the_time(play, walk):
    tab = play(walk, viewport={"width": 390, "height": 600})
    page = tab.page
    for key, frame in ("ArrowRight", 1), ("Shift+ArrowRight", 31), ("End", 89), ("ArrowLeft", 88), ("Home", 0):
        page.keyboard.press(key)
        tab.expect_frame(frame)
    page.keyboard.press("Space")
    expect(page.locator(".time")).not_to_have_text(re.compile("frame 0$"))
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Play")).to_be_visible()

    lanes = page.locator(".lanes")
    lanes.click(position={"x": lanes.bounding_box()["width"] * 60.5 / 90, "y": 30})
    tab.expect_frame(60)
    page.get_by_role("button", name="Previous frame").click()
    tab.expect_frame(59)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_it_starts_playing(play, walk):
    tab = play(walk, reduced_motion="no-preference", viewport={"width": 320, "height": 400})
    expect(tab.page.locator(".time")).not_to_have_text(re.compile("frame 0$"))


def test_the_report_is_shown_and_text_stays_text(play, eventful):
    tab = play(eventful)
    page = tab.page
    assert page.title() == page.locator("h1").text_content() == f"shot: {MARKUP} → wave"
    assert page.locator(".segment").all_text_contents() == [MARKUP, "wave"]
    expect(page.locator(".status")).to_have_text(["supported", "1 not met"])
    for fact in str(2**63 - 1), str(eventful.report.errors), "key 1 at 2.0 s is off by 9.0 cm", "at most 30%":
        expect(page.locator(".reports")).to_contain_text(fact)

    def span(selector):
        box = page.locator(f".lanes {selector}").evaluate("e => [e.getBBox().x, e.getBBox().width]")
        return box[0], box[0] + box[1]

    assert (span(".helped"), span(".supported"), span(".unmet")) == ((0.5, 2), (1, 1.5), (2, 2))
    assert span(".left")[0] == pytest.approx(eventful.contacts[:, 0].argmax() / 30, abs=1e-3)
    tab.go_to(36)
    expect(page.locator(".now")).to_contain_text("supported")
    expect(page.locator(".now .prompt")).to_have_text(MARKUP)

    before = tab.picture()
    assert (np.abs(before - (0x35, 0x60, 0xC4)).max(axis=2) < 10).sum() > 100  # the path's blue
    page.get_by_label("Forces").check()
    assert (tab.picture() != before).any(axis=2).sum() > 50


def test_errors_are_marked_where_they_are(play, make):
    lift = np.zeros((60, 3))
    lift[10:20, 1], lift[40:50, 1] = 0.105, -0.035
    motion = make.standing().moved(lift)
    tab = play(motion)
    for frame, text in (15, "float 100 mm"), (30, ""), (45, "penetrate 30 mm"):
        tab.go_to(frame)
        expect(tab.page.locator(".now")).to_have_text(text)
    drawn = "(path, frames) => frames.map(frame => path.isPointInFill(new DOMPoint(frame / 30, 0.8)))"
    assert tab.page.locator(".lanes .float").evaluate(drawn, [15.5, 30.5]) == [True, False]
    assert tab.page.locator(".lanes .penetrate").evaluate(drawn, [15.5, 45.5]) == [False, True]


@pytest.mark.parametrize("seed", range(3))
def test_each_frames_errors_average_to_the_metrics(make, seed):
    motion = make.flailing(seed).resample(20)
    each, whole = metrics.errors_by_frame(motion), metrics.physical_errors(motion)
    assert each[:, :2].mean(axis=0) == pytest.approx([whole.penetrate_mm, whole.float_mm])
    assert each[:-1, 2].mean() == pytest.approx(whole.skate_mm)


def test_ten_minutes_open_and_zoom(play, walk):
    travel = np.arange(200).repeat(90)[:, None] * (walk.root[-1] - walk.root[0]) * (1, 0, 1)
    recipe = replace(walk.recipe, segments=(Segment(300, "out"), Segment(300, "back")))
    tab = play(Motion(np.tile(walk.root, (200, 1)) + travel, np.tile(walk.rotations, (200, 1, 1)), recipe=recipe))
    tab.go_to(45)
    early = tab.body()
    tab.page.get_by_label("Zoom time").check()
    tab.go_to(199 * 90 + 45)
    assert differing(early, tab.body()) < 0.05
    expect(tab.page.locator(".playhead")).to_be_in_viewport()
    expect(tab.page.locator(".segment span").last).to_be_in_viewport(ratio=0.9)  # though it began minutes ago

    # A drag past the edge scrolls a little at a time, and never turns a page of 600 frames.
    tab.page.evaluate("""() => {
        const time = document.querySelector(".time");
        window.seen = [];
        new MutationObserver(() => seen.push(+time.textContent.split(" ").at(-1))).observe(time, { childList: true });
    }""")
    edge = tab.page.locator(".window").bounding_box()
    tab.page.mouse.move(edge["x"] + 2, edge["y"] + 10)
    tab.page.mouse.down()
    for past in 20, 40, 60:
        tab.page.mouse.move(edge["x"] - past, edge["y"] + 10)
    tab.page.wait_for_function("() => seen[1] - seen.at(-1) > 30")
    tab.page.mouse.up()
    steps = np.diff(tab.page.evaluate("seen")[1:])
    assert steps.max() <= 0 and steps.min() > -60


@pytest.mark.parametrize("compressed", [False, True])
def test_a_users_character_is_shown_unless_it_is_compressed(play, walk, compressed):
    file = container.parse(formats.encode(walk, "glb"))
    for material in file.tree["materials"]:
        material["pbrMetallicRoughness"] = {"baseColorFactor": [0, 1, 0, 1]}
    if compressed:
        file.tree["extensionsUsed"] = file.tree["extensionsRequired"] = ["KHR_draco_mesh_compression"]
    character = Character.from_bytes(file.to_bytes(), "glb")
    tab = play(character.dress(replace(walk, offsets=character.offsets)))
    red, green, blue = tab.picture().transpose(2, 0, 1)
    assert (((green > 100) & (red + blue < green)).mean() > 0.01) != compressed
    assert (tab.body().mean() > 0.01) == compressed


def test_the_recipe_is_read_back(eventful, make, tmp_path):
    eventful.save(path := tmp_path / "shot.html")
    assert formats.read_recipe(path) == eventful.recipe
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert formats.read_recipe(path) == eventful.recipe
    make.standing().save(path)
    assert formats.read_recipe(path) is None
    path.write_text("<p>Some other page</p>")
    assert formats.read_recipe(path) is None
