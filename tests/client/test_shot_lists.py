import contextlib
import hashlib
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from grpc import StatusCode
from numpy.testing import assert_allclose

from physdiff.formats import read_recipe
from physdiff_client import Motion
from physdiff_client.cli import main
from physdiff_client.sdk import connection
from physdiff_client.shot_list import folder

QUICK = ["--seconds=0.5", "--steps=2", "--schedule=none"]


@pytest.fixture
def render(tmp_path, monkeypatch, capsys, relay):
    monkeypatch.chdir(tmp_path)

    def render(text, *options, name="shots.csv", output="out"):
        Path(name).write_text(text)
        relay.requests.clear()
        status = main(["generate", "--from", name, "-o", output, "--server", relay.target, *QUICK, *options])
        return status, *capsys.readouterr()

    return render


def files():
    """With what shows whether each was written again."""
    found = (path for path in Path("out").rglob("*") if path.is_file() and ".physdiff" not in path.parts)
    return {str(path.relative_to("out")): (path.read_bytes(), path.stat().st_mtime_ns) for path in found}


def test_rows_become_the_files_that_their_settings_give(render, client):
    text = "name;prompt;action;seconds;seed;steps;part\nsc1/a;waves;;1,5;3\nb.glb;;jump;;;4\nc;walk;;;;;1\nc;;run;1;;;2"
    status, out, err = render(text, "--format=npz", "--format=bvh")
    assert (status, err) == (0, "") and "seed 3;" in out and out.endswith("3 made, 0 already finished\n")
    assert files().keys() == {"b.glb"} | {
        name + end for name in ("sc1/a", "c") for end in (".npz", ".bvh", ".bvh.json")
    }
    expected = client.generate("waves", seconds=1.5, seed=3, steps=2, schedule="none")
    assert_allclose(Motion.load("out/sc1/a.bvh").joints, expected.joints, atol=0.005)
    assert read_recipe("out/sc1/a.bvh") == expected.recipe and read_recipe("out/b.glb").steps == 4
    assert [(each.prompt or each.action, each.seconds) for each in read_recipe("out/c.npz").segments] == [
        ("walk", 0.5),
        ("run", 1),
    ]


def test_only_what_changed_is_made_again_and_seeds_stay(render, relay):
    assert render("name,prompt,seed\na,walk\nb,run\nc.bvh,jump\nd,wave")[0] == 0
    before, seeds = files(), {name: read_recipe(f"out/{name}").seed for name in ("a.npz", "b.npz", "c.bvh", "d.npz")}
    text = f"name,prompt,seed\nd,wave\nc.bvh,jump\nb,run\na,walk,{seeds['a.npz']}"
    assert render(text)[:2] == (0, "0 made, 4 already finished\n") and files() == before and not relay.requests

    Path("out/c.bvh.json").unlink()
    assert render(text.replace("run", "squat"))[1].endswith("2 made, 2 already finished\n")
    assert read_recipe("out/b.npz").segments[0].prompt == "squat"
    assert render(text, "--guidance=2")[1].endswith("4 made, 0 already finished\n")
    assert {name: read_recipe(f"out/{name}").seed for name in seeds} == seeds


def test_another_format_is_added_without_touching_finished_files(render):
    assert render("name,prompt\na,walk", "--format=bvh")[0] == 0
    before = files()
    status, out, _ = render("name,prompt\na,walk", "--format=bvh", "--format=glb")
    assert status == 0 and out.startswith("out/a.glb: ") and before.items() < files().items()
    assert read_recipe("out/a.glb") == read_recipe("out/a.bvh")


def test_other_weights_neither_replace_nor_join_a_finished_file(render, relay):
    assert render("name,prompt\na,walk", "--format=bvh")[0] == 0
    relay.model, before = "newer", files()
    status, _, err = render("name,prompt\na,walk", "--format=bvh", "--format=glb")
    assert status == 2 and "out/a.bvh was made by model " in err and files() == before

    Path("out/a.bvh.json").unlink()
    assert render("name,prompt\na,walk", "--format=bvh")[0] == 2 and files() == {"a.bvh": before["a.bvh"]}
    Path("out/a.bvh").unlink()
    assert render("name,prompt\na,walk", "--format=bvh")[0] == 0 and read_recipe("out/a.bvh").model == "newer"


def test_a_file_that_is_made_again_keeps_its_mode_and_is_called_replaced(render):
    assert "(replaced)" not in render("name,prompt\na,walk")[1]
    Path("out/a.npz").chmod(0o640)
    assert render("name,prompt\na,run")[1].startswith("out/a.npz (replaced): ")
    assert Path("out/a.npz").stat().st_mode & 0o777 == 0o640


def test_a_shot_does_not_replace_the_clip_that_it_is_given(render):
    assert render("name,prompt\na,walk")[0] == 0
    before = files()
    status, _, err = render("name,prompt\na,run", "--pose", "out/a.npz", "0", "0")
    assert status == 2 and "is the input" in err and files() == before


def test_a_folder_from_release_0_3_stays_finished(render):
    request = "445ddaa373df29e3c3df06c40f0b0d5d55f1fa5fa3d4eafc58e105407da2eb0a"  # as that release computed it
    Path("out/.physdiff").mkdir(parents=True)
    Path("out/a.bvh").write_bytes(b"approved")
    with contextlib.closing(sqlite3.connect("out/.physdiff/ledger.sqlite")) as ledger, ledger:
        ledger.execute("CREATE TABLE files (output, ending, digest, name, request, seed, list)")
        row = "a.bvh", "", hashlib.sha256(b"approved").hexdigest(), "a", request, 7, "../shots.csv"
        ledger.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    before = files()
    assert render("name,prompt\na,walk", "--format=bvh")[:2] == (0, "0 made, 1 already finished\n")
    assert "an earlier release" in render("name,prompt\na,walk", "--format=bvh", "--format=glb")[2]
    assert files() == before


def test_another_root_remakes_only_the_files_that_it_changes(render):
    text = "name,prompt\na.npz,walk\nb.glb,walk"
    assert render(text)[0] == 0
    status, out, _ = render(text, "--root=in-place")
    assert status == 0 and out.startswith("out/b.glb (replaced)") and out.endswith("1 made, 1 already finished\n")


def test_a_list_becomes_one_file_of_named_clips_on_the_character(render, relay, make):
    make.standing().save("hero.glb")
    text, options = "name,prompt\nWalk 1.0,walk\nwave,wave", ["--rig=hero.glb", "--root=bone"]
    assert render(text, *options, output="set.glb")[1].endswith("set.glb: 2 clips\n")
    clips = Motion.load_all("set.glb")
    assert [clip.source.name for clip in clips] == ["Walk 1.0", "wave"]
    assert_allclose(clips[1].root, Motion.load("set.shots/wave.npz").root, atol=0.001)

    before = Path("set.glb").read_bytes()
    assert render(text + "\nbad,quarterly tax report", *options, output="set.glb")[0] == 2
    assert Path("set.glb").read_bytes() == before
    assert render(text + "\njump,jump", *options, output="set.glb")[0] == 0
    assert [len(batch.requests) for batch in relay.requests] == [1] and len(Motion.load_all("set.glb")) == 3
    assert "is the input" in render(text, *options, output="hero.glb")[2]


def test_failed_rows_are_named_and_cost_the_others_nothing(render, relay):
    relay.fault = lambda request, _: request.requests[0].prompt == "cartwheel" and (StatusCode.OUT_OF_RANGE, "fell")
    text = "name,prompt,fps\na,walk\n\nb,quarterly tax report\nc,cartwheel\nd,run,1\ne,run\nE.NPZ,run\nf,jump"
    status, _, err = render(text)
    assert status == 1 and files().keys() == {"a.npz", "f.npz"}
    assert [len(batch.requests) for batch in relay.requests] == [5, 1, 1, 1, 1, 1]
    for line in (
        "row 4 (b): prompt: ",
        "row 5 (c): fell",
        "row 6 (d): fps: ",
        "row 7 (e): name: gives the same file as row 8",
    ):
        assert line in err
    assert err.endswith("2 made, 0 already finished, 5 failed; rows: 4, 5, 6, 7, 8\n")


def test_files_that_it_did_not_make_are_kept(render, tmp_path):
    assert render("name,prompt\nedited,walk")[0] == render("name,prompt\ntheirs,walk", name="other.csv")[0] == 0
    for name in "edited.npz", "mine.npz", "notes.bvh.json":
        Path("out", name).write_text("a week's work")
    Path("elsewhere").mkdir()
    Path("out/link").symlink_to(tmp_path / "elsewhere")
    before = files()
    names = "edited", "mine", "notes.bvh", "theirs", "link/a", "mine.npz/a", "n" * 300
    status, _, err = render("name,prompt\n" + "".join(f"{name},run\n" for name in names))
    assert status and "7 failed" in err and "was made from ../other.csv" in err
    assert files() == before and not any(Path("elsewhere").iterdir())


def test_one_run_at_a_time_has_a_folder(render):
    with folder.opened(Path("out"), Path("other.csv"), ""):
        status, _, err = render("name,prompt\na,walk")
    assert status == 1 and "another shot list is being rendered" in err and not files()


def test_a_lost_server_ends_the_run(render, relay, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE_S", 0)
    relay.fault = lambda *_: (StatusCode.UNAVAILABLE, "Socket closed")
    status, _, err = render("name,prompt\n" + "".join(f"s{n},walk\n" for n in range(100)))
    assert (status, err.count("\n")) == (1, 1) and "is unavailable" in err and len(relay.requests) == 2


def test_a_small_server_gets_fewer_shots_at_once(render, relay, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE_S", 0)
    refusals = iter([(StatusCode.UNAVAILABLE, "overloaded: no room")])
    relay.fault = lambda _, sent: not sent and next(refusals, None)
    assert render("name,prompt\n" + "".join(f"s{n},walk\n" for n in range(40)))[0] == 0 and len(files()) == 40
    assert sorted(len(batch.requests) for batch in relay.requests) == [8, 16, 16, 16]


def test_a_killed_run_resumes(render, relay):
    text, killed = "name,prompt,steps\na.bvh,walk\nb,run\nc,jump,3", threading.Event()
    Path("shots.csv").write_text(text)
    relay.fault = lambda request, _: request.requests[0].prompt == "jump" and not killed.wait(120)
    arguments = ["generate", "--from=shots.csv", "-oout", f"--server={relay.target}", *QUICK]
    with subprocess.Popen([sys.executable, "-m", "physdiff_client", *arguments], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() and process.stdout.readline()
        process.kill()
    killed.set()
    before = files()
    assert render(text)[1].endswith("1 made, 2 already finished\n") and before.items() < files().items()


@pytest.mark.parametrize("moves", [0, 1])
def test_an_interruption_between_a_shots_files_is_mended(render, monkeypatch, moves):
    assert render("name,prompt\na.bvh,walk")[0] == 0
    replace, allowed = Path.replace, iter([True] * moves)

    def interrupted(source, destination):
        if ".physdiff" not in destination.parts and not next(allowed, False):
            raise OSError("the power failed")
        return replace(source, destination)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupted)
        assert render("name,prompt\na.bvh,run")[0] == 1
    for prompt in "walk", "run":
        assert render(f"name,prompt\na.bvh,{prompt}")[0] == 0 and read_recipe("out/a.bvh").segments[0].prompt == prompt


def test_it_starts_its_own_services(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shots.csv").write_text("name,action\na,walk")
    assert main(["generate", "--from=shots.csv", "-o.", "--seconds=1", "--preset=fast"]) == 0
    assert Motion.load("a.npz").report.projected_steps == (0,)
