"""The command line, where it needs no services."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from physdiff import wire
from physdiff.motion.report import Box, Departure, Move, PhysicalErrors, Recipe, Report, Waypoint
from physdiff_client import local
from physdiff_client.cli import arguments, main, parser
from physdiff_client.sdk import requests
from physdiff_client.summary import cleaning_summary, summary


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_moves_are_listed_unless_there_is_one_plain_move(walk):
    def listed(*moves):
        recipe = Recipe((), 7, "none", 1, 1, 0, "model", moves=moves)
        return summary(replace(walk, recipe=recipe)).splitlines()[1:]

    assert listed() == listed(Move("walk", 2)) == []
    assert listed(Move("bow", 2, "bow_01")) == ["  2.0 s: bow, from the example bow_01"]
    assert listed(Move("walk", 2), Move("run\x1b", 1.5)) == ["  2.0 s: walk", r"  1.5 s: run\x1b"]


@pytest.mark.parametrize("command", ["generate walk -oa.npz", "actions", "studio", "serve all"])
def test_examples_reach_the_diffusion_service(command, monkeypatch, capsys):
    def refuse(arguments, **_):
        raise OSError(" ".join(arguments))

    Path("t.csv").write_text("file,caption\nbow.bvh,a bow")
    monkeypatch.setattr(local.subprocess, "Popen", refuse)
    assert main([*command.split(), "--examples", "t.csv"]) == 1
    assert {"physdiff_diffusion", "--examples=t.csv"} <= set(capsys.readouterr().err.split())


@pytest.mark.parametrize("minus", ["-", "\N{MINUS SIGN}", "\N{EN DASH}"])
def test_a_path_may_have_any_minus_sign(minus):
    Path("p.csv").write_text(f"x;z\n{minus}0,5;2", "utf-8")
    options = parser.build().parse_args(["generate", "walk", "--path=p.csv", "-oa.npz"])
    assert arguments.of_generate(options)["path"] == [Waypoint(-0.5, 2)]


def test_marks_and_travel_reach_the_request():
    Path("t.csv").write_text("part,x,y,z,seconds\nLeft hand,0.3,1.2,2,1.5")
    Path("s.json").write_text('[{"center_m": [0, 0.2, 1], "size_m": [1, 0.4, 1]}]')
    words = "generate walk -oa.npz --loop --speed=1.5 --direction -90 --scene=s.json --targets=t.csv"
    words += " --waypoint 0 1 --waypoint -1 2 - 90 --waypoint 0 3 4 -45 --target gaze -1 1.6 0 2"
    request = requests.generate(**arguments.of_generate(parser.build().parse_args(words.split())))
    assert (request.loop, request.speed_m_s, request.direction_degrees) == (True, 1.5, -90)
    assert [(each.HasField("at_seconds"), each.heading_degrees) for each in request.path] == [(0, 0), (0, 90), (1, -45)]
    assert [(each.part, each.at_seconds) for each in request.targets] == [("left_hand", 1.5), ("gaze", 2)]
    assert len(request.scene.boxes) == 1


def test_what_to_clean_reaches_the_request(walk):
    def request(words):
        options = parser.build().parse_args(["project", "in.bvh", "-oa.bvh", *words.split()])
        return requests.project(walk, None, None, arguments.of_project(options))

    asked = request("--within=0.05 --range 1 2 --legs-only --scene=none")
    assert (asked.within_m, asked.legs_only) == (pytest.approx(0.05), True)
    assert wire.range_from_proto(asked.range) == (1, 2)
    assert asked.HasField("scene") and not asked.scene.boxes
    assert [field.name for field, _ in request("").ListFields()] == ["motion"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("generate walk -oa.npz --root=bone", "--root: is a choice only in bvh"),
        ("generate walk -oa.npz --waypoint 1 2 3 4 5", "--waypoint: takes X and Z"),
        ("generate walk -oa.npz --target gaze 1 high 3 4", "--target: y: must be a number"),
        ("generate walk -oa.npz --scene=absent.json", "absent.json: no such file"),
        ("generate --from=s.csv -oa.bvh", "only GLB and FBX hold named clips"),
        ("generate --from=s.csv -oa.glb --format=bvh", "--format: is for a folder"),
    ],
)
def test_a_bad_option_is_refused_without_waiting_for_the_services(words, cause, capsys, monkeypatch):
    monkeypatch.delattr(local.LocalServices, "wait")
    Path("s.csv").write_text("name,prompt\na,walk")
    running = set(psutil.Process().children())
    assert main(words.split()) == 2 and cause in capsys.readouterr().err
    assert list(Path().iterdir()) == [Path("s.csv")] and set(psutil.Process().children()) <= running


def test_a_summary_has_what_matters_and_no_more(make, walk):
    plain = Report("unassisted", PhysicalErrors(0, 0, 0, slide_mm_s=5))
    assert cleaning_summary(replace(make.standing(), report=plain)) == str(plain)

    report = replace(plain, errors=PhysicalErrors(0, 0, 0, 80), departure=Departure("left_foot", 1.5, 62))
    report = replace(report, redrawn_ranges=((1, 2),), loop_closure_mm=3)
    cycle = replace(make.cycle(walk), report=report, scene=(Box((0, 0.2, 0), (1, 0.4, 1)),))
    said = cleaning_summary(cycle)
    for phrase in "slide 80 mm/s", "redrawn at 1.0-2.0 s", f"{cycle.speed:.2f} m/s", "1 box, 40 cm", "by 3.0 mm":
        assert said.count(phrase) == 1
    assert said.endswith("moved at most 6.2 cm (left_foot at 1.50 s)")


@pytest.mark.skipif(sys.platform != "linux", reason="file names are always Unicode elsewhere")
def test_an_ascii_locale_gives_no_traceback(walk):
    def run(*words):
        ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        return subprocess.run([sys.executable, *words], env=ascii_only, capture_output=True, text=True)

    Path("shots.csv").write_text("name,prompt\nentrée,walk", "utf-8")
    ended = run("-m", "physdiff_client", "generate", "--from=shots.csv", "-oout")
    assert ended.returncode == 2 and "set PYTHONUTF8=1" in ended.stderr and "Traceback" not in ended.stderr
    script = r"from physdiff.command import *; p = Parser(); p.set_defaults(run=lambda _: print('N\xb7m')); run(p)"
    assert run("-c", script).stdout == "N\\xb7m\n"


def test_on_windows_a_service_is_waited_for(monkeypatch):
    monkeypatch.setattr(parser, "sys", type("Windows", (), {"platform": "win32"}))
    monkeypatch.setattr(os, "execv", lambda *_: pytest.fail("execv returns at once on Windows"))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert main(["serve", "orchestrator", "--port=none"]) == 2


def test_import_star_needs_no_extra():
    script = "import sys; sys.modules.update(smplx=None, torch=None); from physdiff_client import *; PhysDiffClient"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
