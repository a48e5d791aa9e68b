"""The studio in a browser, on the real services."""

import queue
import threading
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from physdiff import formats
from physdiff_client import Motion, PhysDiffClient


@pytest.fixture
def tab(visit, start_studio, client):
    return visit(start_studio(client).url)


def run(page, button):
    """What went wrong, if anything."""
    page.get_by_role("button", name=button).click()
    expect(page.locator("#working")).to_be_hidden()
    return "".join(page.get_by_role("alert").all_text_contents())


def clean_up(page, path):
    page.get_by_role("button", name="From a clip").click()
    page.get_by_label("Clip (").set_input_files(path)
    return run(page, "Clean up")


def download(page, folder, take, kind, units=None):
    page.locator("[name=take]").select_option(label=take)
    page.locator("[name=format]").select_option(kind)
    if units:
        page.locator("[name=units]").select_option(units)
    with page.expect_download() as started:
        page.get_by_role("button", name="Download").click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_a_timeline_is_compared_and_downloaded(tab, client, tmp_path):
    page, timeline = tab.page, [("a person walks forward", 2), ("a person <b>waves</b>", 1)]
    for _ in timeline:
        page.get_by_text("Add a prompt").click()
    page.get_by_label("Remove this prompt").first.click()
    for row, (prompt, seconds) in enumerate(timeline):
        page.get_by_label("Prompt", exact=True).nth(row).fill(prompt)
        page.get_by_label("Seconds").nth(row).fill(str(seconds))
    page.locator("[name=preset]").select_option("fast")
    page.locator("#generate [name=fps]").select_option("24")
    page.get_by_label("Seed").fill(str(seed := 2**62 + 1))
    assert run(page, "Generate") == ""

    assert page.locator(".pane b").all_text_contents() == ["Without physics", "With physics"]
    assert page.locator(".segment").all_text_contents() == [prompt for prompt, _ in timeline]
    expect(page.get_by_role("button", name="Play")).to_be_focused()
    first = tab.body()
    tab.go_to(30)
    for before, after in zip(*(np.array_split(each, 2, axis=1) for each in (first, tab.body())), strict=True):
        assert after.mean() > 0.01 and (before != after).mean() > 0.003

    for take, schedule in ("With physics", None), ("Without physics", "none"):
        saved = Motion.load(path := download(page, tmp_path, take, "npz"))
        wanted = client.generate(timeline, seed=seed, preset="fast", fps=24, schedule=schedule)
        assert saved.recipe == wanted.recipe and np.abs(saved.joints - wanted.joints).mean() < 0.005
        expect(page.locator(".reports")).to_contain_text(str(saved.report.errors))
    assert path.name == f"a-person-walks-forward-{seed}-no-physics.npz"
    assert download(page, tmp_path, take, "bvh", "in").read_text() == formats.encode(saved, "bvh", "in").decode()
    assert formats.read_recipe(download(page, tmp_path, take, "glb")) == saved.recipe


def test_a_clip_is_cleaned_up(tab, walk, tmp_path, monkeypatch):
    monkeypatch.setenv("PHYSDIFF_BLENDER", str(tmp_path / "absent"))
    page = tab.page
    np.save(path := tmp_path / "gehen & <b>.npy", [walk.joints, walk.joints + np.array([0, 0.1, 0])])
    assert clean_up(page, path).endswith("<b>.npy: states no frame rate; give one under “Frame rate”")
    page.get_by_label("Frame rate (fps)").fill("30")
    assert "holds 2 motions" in run(page, "Clean up")
    page.get_by_label("Motion number").fill("1")
    assert run(page, "Clean up") == ""

    assert page.locator(".pane b").all_text_contents() == ["As loaded", "Cleaned up"]
    expect(page.locator(".now").first).to_contain_text("float")
    expect(page.locator(".now").last).to_contain_text("put on the floor")
    loaded, cleaned = (np.nonzero(half)[0].mean() for half in np.array_split(tab.body(), 2, axis=1))
    assert loaded < cleaned - 5
    saved = download(page, tmp_path, "Cleaned up", "npz")
    assert Motion.load(saved).report.errors.float_mm < 5

    page.locator("[name=format]").select_option("fbx")
    expect(page.get_by_role("button", name="Download")).to_be_disabled()
    expect(page.locator("#obstacle")).to_contain_text("needs Blender")

    page.get_by_label("Clip (").set_input_files(saved)
    expect(page.get_by_label("Frame rate (fps)")).to_be_empty()


def test_bad_input_is_explained_and_the_last_result_stays(tab, tmp_path):
    page = tab.page
    prompt = page.get_by_label("Prompt", exact=True)
    page.locator("[name=preset]").select_option("fast")
    page.get_by_label("Compare with no physics").uncheck()
    page.get_by_label("Seed").fill("1")
    page.get_by_label("Seconds").fill("1")
    prompt.fill("quarterly tax report")
    assert run(page, "Generate").endswith("to try it anyway, tick “Insist on an unfamiliar prompt”")
    page.get_by_label("Insist on an unfamiliar prompt").check()
    assert run(page, "Generate") == ""

    page.get_by_label("Seconds").fill("-3")
    assert run(page, "Generate").startswith("seconds: must be from")
    page.get_by_label("Seed").fill("<i>x</i>")
    assert run(page, "Generate") == "seed: must be a whole number, not '<i>x</i>'"
    (tmp_path / "empty.bvh").touch()
    assert clean_up(page, tmp_path / "empty.bvh") == "empty.bvh: is empty"
    with (tmp_path / "huge.bvh").open("wb") as file:
        file.truncate(129 << 20)
    assert "up to 128 MiB" in clean_up(page, tmp_path / "huge.bvh")
    assert page.locator(".pane b").all_text_contents() == ["With physics"] and tab.body().mean() > 0.01


def test_progress_is_shown_and_cancelling_ends_the_call(visit, start_studio, client):
    cancelled, endings = threading.Event(), queue.Queue()

    class Slowed(PhysDiffClient):
        """It holds at the third step until the page has cancelled."""

        def generate(self, *arguments, on_progress, **settings):
            def slowly(done, total):
                on_progress(done, total)
                if done >= 3:
                    cancelled.wait(120)
                    time.sleep(0.5)

            try:
                return super().generate(*arguments, on_progress=slowly, **settings)
            except Exception as error:
                endings.put(error)
                raise

    with Slowed(client.target) as slowed:
        page = visit(start_studio(slowed).url).page
        page.get_by_label("Prompt", exact=True).fill("a person walks")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Generating: step 3 of 50")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("Cancelled.")).to_be_visible()
        cancelled.set()
        assert isinstance(endings.get(timeout=120), ConnectionError)
        expect(page.get_by_role("button", name="Generate")).to_be_enabled()
