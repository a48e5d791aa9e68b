"""The studio's HTTP side, without a browser."""

import http.client
import json
import re
import signal
import socket
import subprocess
import sys
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest

from physdiff import formats
from physdiff_client import InvalidInputError, Motion, PhysDiffClient
from physdiff_client.studio import shelf
from physdiff_client.studio.server import MAX_UPLOAD_BYTES, Server


@pytest.fixture
def studio(start_studio, client):
    return start_studio(client)


def ask(studio, name, /, body=None, token=None, headers=None, **fields):
    connection = http.client.HTTPConnection(*studio.server_address, timeout=120)
    path = f"/{studio.token if token is None else token}/{name}?{urlencode(fields)}"
    connection.request("GET" if body is None else "POST", path, body, headers or {})
    with connection.getresponse() as response:
        return response.status, response.read()


def events(*arguments, **fields):
    """All of a reply's events in one dictionary."""
    return {key: value for line in ask(*arguments, **fields)[1].splitlines() for key, value in json.loads(line).items()}


def test_nothing_is_served_without_the_token(studio, start_studio, client):
    assert studio.server_address[0] == "127.0.0.1" and ask(studio, "")[0] == 200
    for token in "", "wrong", studio.token[:-1], "%C3%BC", start_studio(client).token:
        for name, body in ("", None), ("download", None), ("generate", b""), ("clean", b""):
            status, reply = ask(studio, name, body, token)
            assert status == 400 and b"open the whole address" in reply and studio.token.encode() not in reply


def test_no_path_is_opened(studio, stored):
    assert "no such page" in events(studio, "../server.py")["error"]
    name = str(stored / "walk-format-1.npz")
    assert events(studio, "clean", b"", name=name)["error"] == f"{name}: is empty"


def test_a_large_upload_is_refused_unread(studio):
    reply = events(studio, "clean", b"", headers={"Content-Length": str(MAX_UPLOAD_BYTES + 1)}, name="a.bvh")
    assert "up to 128 MiB" in reply["error"]


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("", "prompt: is empty"),
        ("prompt=walk&seconds=2&prompt=+&seconds=2", "prompt in row 2: is empty"),
        ("prompt=walk&seconds=&prompt=run&seconds=2", "seconds in row 1: each prompt of a timeline needs a length"),
        ("prompt=walk&seconds=soon", "seconds: must be a number"),
        ("prompt=walk&seconds=nan", "seconds: must be from"),
        ("prompt=walk&seed=1.5", "seed: must be a whole number"),
        (f"prompt=walk&seed={2**70}", "seed: must be a whole number below"),
        ("prompt=walk&path=0,2%3B1,5,4", "path: must be x,z points"),
        ("prompt=walk&height=170", "height"),
        ("prompt=walk&preset=best", "preset: must be quality or fast"),
    ],
)
def test_a_bad_form_names_the_field(studio, form, message):
    assert events(studio, "generate", form)["error"].startswith(message)


def test_both_takes_share_a_drawn_seed_the_body_and_the_path(studio):
    form = {"prompt": "a person walks", "preset": "fast", "height": 1.5, "path": "0, 1; 0.5,2;", "compare": "on"}
    takes = events(studio, "generate", urlencode(form))["takes"]
    for take in takes:
        assert take["path"]["waypoints"] == [[0, 1], [0.5, 2]] and take["path"]["curve"][-1] == [0.5, 2]
        assert take["size"] == pytest.approx(1.5 / 1.7, abs=0.03)
    plain, physical = (dict(take["facts"]) for take in takes)
    assert plain["Seed"] == physical["Seed"] and "schedule none" in plain["Sampling"]


def test_every_format_on_offer_downloads(studio, walk):
    take = events(studio, "clean", formats.encode(walk.cut(0, 6), "npz"), name="walk.npz")["takes"][1]
    assert [file["kind"] for file in take["files"] if not file["obstacle"]] == formats.available()
    for file in take["files"]:
        status, data = ask(studio, "download", take=take["key"], format=file["kind"])
        assert (status == 200 and len(data) > 1000) != bool(file["obstacle"]), file
    assert "cannot write" in events(studio, "download", take=take["key"], format="records")["error"]


def test_a_bvh_comes_back_on_its_own_rig(studio, walk):
    text = formats.encode(walk, "bvh").replace(b"JOINT LeftLeg", b"JOINT Knie")
    assert "under “Joint names”, as JOINT=NAME" in events(studio, "clean", text, name="a.BVH")["error"]
    key = events(studio, "clean", text, name="a.BVH", names="left_knee = Knie")["takes"][1]["key"]
    assert b"JOINT Knie" in ask(studio, "download", take=key, format="bvh")[1]


def test_a_readers_warning_reaches_the_page(studio, walk, tmp_path):
    walk.save(path := tmp_path / "walk.amass.npz")
    np.savez(path, **{**np.load(path), "betas": np.ones(10)})
    reply = events(studio, "clean", path.read_bytes(), name=path.name)
    assert "betas are unused" in reply["note"] and len(reply["takes"]) == 2


def test_bridged_frames_are_reported_on_the_page(studio, walk):
    jumping = walk.moved(np.outer(np.arange(walk.frames) >= 45, (3, 0, 0)))
    reply = events(studio, "clean", formats.encode(jumping, "npz"), name="walk.npz")
    assert "root jumps at frame 45" in reply["note"] and "error" not in reply


def test_the_clip_is_shown_even_if_the_services_are_down(start_studio, walk):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with PhysDiffClient(f"127.0.0.1:{unanswered.getsockname()[1]}") as client:
            reply = events(start_studio(client), "clean", formats.encode(walk, "npz"), name="walk.npz")
    assert "is unavailable" in reply["error"] and [take["name"] for take in reply["takes"]] == ["As loaded"]


def test_only_the_latest_results_are_kept(walk, monkeypatch):
    kept = shelf.Shelf()
    keys = [kept.put(walk) for _ in range(shelf.MAX_MOTIONS + 1)]
    assert kept.get(keys[1]) is walk
    with pytest.raises(InvalidInputError, match="make it again"):
        kept.get(keys[0])
    monkeypatch.setattr(shelf, "MAX_FRAMES", 2 * walk.frames)
    assert isinstance(kept.get(kept.put(walk)), Motion) and kept.get(keys[-1]) is walk
    with pytest.raises(InvalidInputError):
        kept.get(keys[-2])


def test_a_port_in_use_is_one_line(studio, client):
    with pytest.raises(InvalidInputError, match=f"port: cannot listen on {studio.server_port}"):
        Server(client, studio.server_port)


def test_the_command_serves_without_an_engine_until_interrupted(client):
    script = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.modules.update(torch=None, mujoco=None, numba=None)
from physdiff_client import cli
sys.exit(cli.main(["studio", "--no-browser", "--server", {client.target!r}]))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http\S+", process.stdout.readline())[0]
            form = b"prompt=a+person+walks&seconds=1&preset=fast"
            with build_opener(ProxyHandler({})).open(url + "generate", form) as reply:
                assert json.loads(reply.readlines()[-1])["takes"][0]["frames"] == 30
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
