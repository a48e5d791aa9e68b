"""No input is written over, and a write leaves a whole file or nothing."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from physdiff import files
from physdiff.errors import InvalidInputError
from physdiff_client.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["nameless", "named"])
def any_system(request, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("output", ["take", "clean/../take", "soft", "hard", "here/take", "a/b/../../soft"])
@pytest.mark.parametrize("source", ["take", "soft"])
def test_an_input_is_refused_however_it_is_spelt(source, output):
    Path("take").write_bytes(b"a day's capture")
    Path("soft").symlink_to("take")
    Path("hard").hardlink_to("take")
    Path("here").symlink_to(".")
    Path("new").write_bytes(b"new")
    before = contents()
    with files.protecting([None, "absent", source]):
        with pytest.raises(InvalidInputError, match="is the input"):
            files.write_atomically(Path(output), b"new")
        with pytest.raises(InvalidInputError, match="is the input"):
            files.move_into_place(Path("new"), Path(output))
    assert contents() == before
    files.write_atomically(Path(output), b"new")
    assert Path(output).resolve().read_bytes() == b"new"


@pytest.mark.parametrize(
    "command",
    [
        "project walk.npz -o clean/../walk.npz",
        "convert walk.npz clean/../walk.npz",
        "convert walk.npz rig.bvh --rig rig.bvh",
        "convert walk.amass.npz models/SMPL_MALE.npz --smpl models/SMPL_MALE.npz",
        "convert walk.amass.npz models/SMPL_MALE.npz --smpl models",
        "project rig.bvh --policy walk.npz -o walk.npz",
        "generate walk --pose walk.npz 0 0 -o walk.npz",
        "generate walk --examples models/captions.csv -o walk.npz",
        "between rig.bvh walk.npz -o walk.npz",
    ],
)
def test_no_command_replaces_a_file_that_it_reads(command, walk, stored, capsys, monkeypatch):
    shutil.copy(stored / "walk-format-1.npz", "walk.npz")
    walk.cut(0, 2).save("rig.bvh")
    Path("models").mkdir()
    Path("models/SMPL_MALE.npz").write_bytes(b"licensed")
    Path("models/captions.csv").write_text("file,caption\n..\\walk.npz,a person walks")
    if "--smpl" in command:  # which has tests of its own
        monkeypatch.setattr("physdiff_client.cli.clips._read", lambda _: (None, [walk]))
    before = contents()
    assert main(command.split()) == 2 and "is the input" in capsys.readouterr().err and contents() == before


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o444])
def test_a_replaced_file_keeps_its_mode(any_system, mode):
    Path("usual").touch()
    files.write_atomically(path := Path("take"), b"old")
    assert path.stat().st_mode == Path("usual").stat().st_mode
    path.chmod(mode)
    files.write_atomically(path, b"new")
    assert path.stat().st_mode & 0o777 == mode and contents() == {path: b"new", Path("usual"): b""}


def test_a_failed_write_leaves_the_old_file_alone(any_system, monkeypatch):
    def full(_):
        raise OSError("no space left")

    Path("take").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="no space"):
        files.write_atomically(Path("take"), b"new")
    assert contents() == {Path("take"): b"old"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has nameless files")
def test_a_killed_write_leaves_nothing():
    script = """
import os, pathlib, signal
from physdiff import files
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
files.write_atomically(pathlib.Path("take"), b"new")
"""
    Path("take").write_bytes(b"old")
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert contents() == {Path("take"): b"old"}
