"""The studio in a browser, on the real services. The window is 800 px wide."""

import queue
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from physdiff import formats
from physdiff.formats.glb import container
from physdiff.motion import bodies, scene
from physdiff_client import Motion, PhysDiffClient

MARKUP = "a person <b>waves</b>"


@pytest.fixture
def tab(visit, start_studio, client):
    return visit(start_studio(client).url)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, label):
    return page.get_by_label(label, exact=True).locator("visible=true")


def hurry(page):
    page.get_by_text("Options").click()
    page.locator("[name=preset]").select_option("fast")


def expect_take(page, name):
    expect(field(page, "The take's name")).to_have_value(name)


def expect_problem(page, control, text):
    """The error is on the screen, and the control that it is about has the focus."""
    expect(page.locator("#field-problem")).to_contain_text(text)
    expect(page.locator("#field-problem")).to_be_in_viewport(ratio=0.95)
    expect(control).to_be_focused()
    expect(control).to_have_attribute("aria-describedby", "field-problem")


def download(page, folder, opener="Download…", before=False, **choices):
    button(page, opener).click()
    for name, value in choices.items():
        page.locator(f"#download [name={name}]").select_option(value)
    if before:
        page.get_by_label("As it is without physics").check()
    with page.expect_download() as started:
        button(page, "Download").click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_a_timeline_is_typed_kept_and_compared(tab, visit, start_studio, client, tmp_path):
    page, keys, seed = tab.page, tab.page.keyboard, 2**62 + 1
    expect(field(page, "Prompt")).to_be_focused()
    keys.insert_text(MARKUP)
    keys.press("Shift+Enter")
    keys.insert_text("a person walks")
    keys.press("Alt+ArrowUp")
    hurry(page)
    field(page, "Seed").fill(str(seed))
    first, second = field(page, "Seconds").all()
    first.fill("1")
    second.fill("-2")
    keys.press("Enter")
    expect_problem(page, second, "Seconds in prompt 2: must be from 0.1")
    second.fill("0,5")
    keys.press("Enter")
    expect_take(page, name := f"a person walks → {MARKUP}")
    assert page.locator(".segment").all_text_contents() == ["walks", "<b>waves</b>"]
    for part in "canvas", ".transport", "#save", "#text .primary":
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)

    controls = button(page, "Generate"), field(page, "Seed"), page.locator("[name=preset]"), field(page, "Follow")
    for control, next_action in zip(controls, ("Pause", "Play") * 2, strict=True):
        control.press("Space")
        expect(page.locator(".play")).to_have_attribute("aria-label", next_action)
    expect(field(page, "Follow")).to_be_checked()

    button(page, "Without physics").click()
    expect(page.locator(".pane b")).to_have_text(["Without physics", "With physics"])
    field(page, "Prompt").first.fill("not sent yet")
    page.reload()
    expect(page.locator(".pane b")).to_have_text(["Without physics", "With physics"])
    expect(field(page, "Prompt").first).to_have_value("not sent yet")

    page = visit(start_studio(client).url).page
    expect_take(page, name)
    expect(field(page, "Prompt").last).to_have_value(MARKUP)
    button(page, "Takes").click()
    expect(page.locator("#takes li")).to_contain_text([f"seed {seed}"])
    physical, plain = (download(page, tmp_path, format="npz", before=before) for before in (False, True))
    assert plain.name == "a person walks → a person _b_waves__b_ (no physics).npz"
    recipe = Motion.load(physical).recipe
    assert recipe.seed == seed and Motion.load(plain).recipe == replace(recipe, schedule="none", policy="")


def test_variations_on_a_drawn_floor_become_one_file_on_a_character(tab, walk, tmp_path):
    page = tab.page
    bodies.onto(walk.cut(0, 2), bodies.of_height(1.5)).save(tmp_path / "hero.glb")
    field(page, "Load a character").set_input_files(tmp_path / "hero.glb")
    expect(page.locator("#heading")).to_have_text("hero.glb")
    button(page, "Browse moves").click()
    field(page, "Find a move").fill("walk")
    expect(page.locator("#moves li").first).to_have_text("walk")
    page.keyboard.press("Enter")
    field(page, "Seconds").fill("1.5")
    hurry(page)

    button(page, "Floor plan").click()
    start = page.locator("#plan .start")
    expect(start).to_be_visible()
    x, y = start.evaluate("e => [e.getScreenCTM().e, e.getScreenCTM().f]")

    def drag(*offsets):
        page.mouse.move(x + offsets[0][0], y + offsets[0][1])
        page.mouse.down()
        for right, down in offsets[1:]:
            page.mouse.move(x + right, y + down)
        page.mouse.up()

    drag((0, -40))
    drag((0, -66), (-26, -66))  # its handle, which turns it to the left
    button(page, "Box").click()
    drag((60, -20), (100, -50))
    button(page, "Four variations").click()
    expect(page.locator(".pane")).to_have_count(4)
    expect(button(page, "Play")).to_be_focused()
    page.keyboard.press("3")
    expect_take(page, "walk 3")
    field(page, "The take's name").fill("Walk_Fwd")
    page.keyboard.press("Enter")

    button(page, "Takes").click()
    expect(button(page, "Star Walk_Fwd")).to_have_attribute("aria-pressed", "true")
    for name in "walk", "Walk_Fwd":
        field(page, f"Tick {name}").press("Enter")
    both = download(page, tmp_path, "One file…", root="bone")
    assert [each["name"] for each in container.parse(both.read_bytes()).tree["animations"]] == ["walk", "Walk_Fwd"]

    picked = Motion.load(download(page, tmp_path, format="npz"))
    (waypoint,), (box,) = picked.recipe.path, picked.recipe.scene.boxes
    assert waypoint.x_m == 0 and 0.5 < waypoint.z_m < 1.5 and waypoint.heading_degrees == 45
    assert box.center_m[0] < -1 and box.size_m[0] > box.size_m[2] and scene.top(box) == pytest.approx(0.45)
    assert bodies.height(picked.offsets) == pytest.approx(1.5, abs=0.05)


def test_a_files_motions_are_listed_and_a_clean_up_shows_what_it_moved(tab, visit, walk, tmp_path):
    page, short = tab.page, walk.cut(0, 40)
    (tmp_path / "odd.bvh").write_bytes(formats.encode(short, "bvh").replace(b"JOINT LeftLeg", b"JOINT Knie"))
    formats.save_clips(tmp_path / "set.glb", {"Level": short, "<i>High</i>": short.moved((0, 0.1, 0))})
    button(page, "From a clip").click()
    field(page, "Clip").set_input_files(tmp_path / "odd.bvh")
    expect_problem(page, names := page.locator("[name=names]"), "left_knee")
    names.fill("left_knee=Knie")
    names.blur()
    expect(page.locator(".pane b")).to_have_text("odd")

    field(page, "Clip").set_input_files(tmp_path / "set.glb")
    expect_problem(page, names, "Knie")
    expect(names).to_have_value("left_knee=Knie")
    names.clear()
    names.blur()
    expect(page.locator("[name=motion] option")).to_have_text(["Level (1.33 s)", "<i>High</i> (1.33 s)"])
    page.locator("[name=motion]").select_option(index=1)
    expect(page.locator(".pane b")).to_have_text("<i>High</i>")
    button(page, "Clean up").click()
    expect_take(page, "<i>High</i>")

    tab.go_to(20)
    assert int(page.locator(".now .moved").text_content().split()[-2]) == pytest.approx(115, abs=30)
    expect(page.locator(".lanes .moved")).to_be_visible()
    with_ghost = tab.picture()
    page.keyboard.press("g")
    assert (tab.picture() != with_ghost).any(axis=2).mean() > 0.003

    saved = download(page, tmp_path, format="html")
    assert saved.name == "_i_High__i_.html"
    expect(visit(saved.as_uri()).page.locator("h1")).to_have_text("<i>High</i>")
    cleaned = Motion.load(download(page, tmp_path, format="bvh", root="in-place"))
    assert cleaned.speed < 0.05 < short.speed and np.abs(cleaned.root - short.root)[:, 1].max() < 0.04


def test_cancelling_the_comparison_ends_its_call_and_keeps_the_take(visit, start_studio, client):
    cancelled, endings = threading.Event(), queue.Queue()

    class Slowed(PhysDiffClient):
        """It holds at the first step until the page has cancelled."""

        def remake(self, recipe, on_progress):
            def slowly(done, total):
                on_progress(done, total)
                cancelled.wait(120)
                time.sleep(0.2)

            try:
                return super().remake(replace(recipe, steps=50), on_progress=slowly)
            except Exception as error:
                endings.put(error)
                raise

    with Slowed(client.target) as slowed:
        page = visit(start_studio(slowed).url).page
        hurry(page)
        field(page, "Seconds").fill("0.5")
        field(page, "Prompt").fill("a person walks")
        page.keyboard.press("Enter")
        button(page, "Without physics").click()
        expect(page.locator("#stage")).to_contain_text("Again without physics: step")
        page.keyboard.press("Escape")
        expect(page.get_by_text("Cancelled.")).to_be_visible()
        cancelled.set()
        assert isinstance(endings.get(timeout=120), ConnectionError)
        expect_take(page, "a person walks")
        expect(page.locator("#takes li")).to_have_count(1)
