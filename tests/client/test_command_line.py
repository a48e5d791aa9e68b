"""The command line, where it needs no services."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from physdiff.motion.report import Move, Recipe
from physdiff_client import local
from physdiff_client.cli import arguments, main, parser
from physdiff_client.summary import summary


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
    assert arguments.of_generate(options)["path"] == [(-0.5, 2)]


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
