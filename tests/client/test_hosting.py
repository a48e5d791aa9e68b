"""--hosted, as the Blender add-on uses it."""

import json
import subprocess
import sys

import pytest


@pytest.fixture
def hosted(tmp_path, relay):
    def start(*words):
        command = [sys.executable, "-m", "physdiff_client", "generate", "--hosted", f"--server={relay.target}", *words]
        return subprocess.Popen([*command, "-oa.npz"], cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    return start


def test_a_host_is_told_of_progress_and_of_the_result(hosted):
    with hosted("walk", "--seconds=0.5", "--steps=2", "--seed=3") as process:
        *progress, last = map(json.loads, process.stdout)
    assert progress[-1] == {"progress": [2, 2]} and last["saved"].startswith("seed 3; ")


def test_a_host_gets_the_parts_of_a_refusal(hosted):
    with hosted("quarterly tax report") as process:
        refused = json.loads(process.stdout.read())["refused"]
    assert (refused["field"], refused["remedy"]) == ("prompt", "insist") and refused["choices"]


def test_it_ends_when_its_host_lets_go(hosted, relay, tmp_path):
    with hosted("walk", "--seconds=2", "--steps=500") as process:
        process.stdout.readline()
        process.stdin.close()
        assert relay.abandoned.wait(30)
    assert not list(tmp_path.iterdir())
