"""The studio's HTTP side and its folder of takes, without a browser."""

import http.client
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest

from physdiff import formats
from physdiff.motion.report import Start, Target, Waypoint
from physdiff_client import InvalidInputError, PhysDiffClient
from physdiff_client.studio import naming
from physdiff_client.studio.server import MAX_UPLOAD_BYTES, Server

WALK = {"prompts": [{"prompt": "a person walks", "seconds": "2"}], "preset": "fast"}


@pytest.fixture
def studio(start_studio, client):
    return start_studio(client)


@pytest.fixture
def kept(studio, stored):
    """The ids of a generated take and of a clean-up, in a folder of format 1."""
    shutil.copytree(stored / "studio-format-1", studio.takes.folder.root, dirs_exist_ok=True)
    return [take["id"] for take in reversed(events(studio, "takes")["takes"])]


def ask(studio, name, /, body=None, token=None, headers=None):
    connection = http.client.HTTPConnection(*studio.server_address, timeout=120)
    path = f"/{studio.token if token is None else token}/{name}"
    connection.request("GET" if body is None else "POST", path, body, headers or {})
    with connection.getresponse() as response:
        return response.status, response.read()


def events(studio, route, /, body=None, headers=None, **form):
    """All of a reply's events in one dictionary."""
    _, reply = ask(studio, route, json.dumps(form) if body is None else body, headers=headers)
    return {key: value for line in reply.splitlines() for key, value in json.loads(line).items()}


def opened(studio, data, name, **hints):
    """The clip form, with a file's first motion chosen."""
    form = {"clip": events(studio, f"upload?{urlencode({'name': name})}", data)["key"], **hints}
    return form | {"motion": events(studio, "motions", **form)["motions"][0]["name"]}


def file_of(studio, take_id, kind, **choices):
    status, data = ask(studio, "download", json.dumps({"takes": [{"id": take_id}], "format": kind, **choices}))
    assert status == 200, data
    return data


def motion_of(studio, take_id, **choices):
    return formats.decode(file_of(studio, take_id, "npz", **choices), "npz")[0]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_nothing_is_served_without_the_token_or_to_another_page(studio, start_studio, client):
    assert studio.server_address[0] == "127.0.0.1" and ask(studio, "")[0] == 200
    for token in "", "wrong", studio.token[:-1], "%C3%BC", start_studio(client).token:
        for name in "", "upload", "scene", "download", *studio.routes:
            status, reply = ask(studio, name, b"" if name else None, token)
            assert status == 400 and b"open the whole address" in reply and studio.token.encode() not in reply
    assert "only its own page" in events(studio, "takes", b"", {"Origin": "null"})["error"]


def test_no_path_is_opened_or_written(studio, kept, tmp_path):
    assert "no such page" in events(studio, "../server.py", b"")["error"]
    for route in "take", "star":
        assert "no longer in" in events(studio, route, id=f"../takes/{kept[0]}")["error"]
    assert events(studio, "motions", clip=f"../takes/{kept[0]}/motion.npz")["error"] == "choose a file"
    before = contents(tmp_path)
    key = events(studio, "upload?name=../../up.bvh", b"HIERARCHY")["key"]
    assert contents(tmp_path).keys() - before.keys() == {tmp_path / "kept/files" / key} and key.endswith("/up.bvh")


def test_a_large_upload_is_refused_unread(studio):
    reply = events(studio, "upload?name=a.bvh", b"", {"Content-Length": str(MAX_UPLOAD_BYTES + 1)})
    assert "up to 128 MiB" in reply["error"]


def test_a_bad_form_names_the_field_in_the_pages_words(studio):
    row, box = WALK["prompts"][0], {"x": "0", "z": "1", "width": "1", "depth": "1", "top": "0.4"}
    target = {"part": "gaze", "x": "0", "y": "1", "z": "2", "at": "1"}
    for changes, field, text in [
        ({"prompts": [row, {"prompt": " "}]}, "prompts.1.prompt", "is empty"),
        ({"prompts": [row, row | {"seconds": ""}]}, "prompts.1.seconds", "needs a number"),
        ({"prompts": [row | {"seconds": "nan"}]}, "prompts.0.seconds", "must be a number"),
        ({"prompts": [{"prompt": "quarterly tax report"}]}, "prompts.0.prompt", "tick “Insist"),
        ({"prompts": "walk"}, "prompts", "must be a list"),
        ({"seed": "<i>"}, "seed", "must be a whole number, not '<i>'"),
        ({"seed": str(2**70)}, "seed", "must be a whole number below"),
        ({"height": "170"}, "height", "must be from 1 to 2.4"),
        ({"preset": "best"}, "preset", "fast"),
        ({"speed": "99"}, "speed", "must be from"),
        ({"path": [{"x": "0", "z": "1"}] * 300 + [{"x": "0", "z": "far"}]}, "path.300.z", "not 'far'"),
        ({"path": [{"x": "0", "z": "1", "at": "-1"}]}, "path.0.at", "must"),
        ({"boxes": [box, box | {"top": "-1"}]}, "boxes.1.top", "must be from 0.01"),
        ({"targets": [target, target | {"at": "9"}]}, "targets.1.at", "must be from"),
    ]:
        reply = events(studio, "vary", **WALK | changes)
        assert reply["field"] == field and text in reply["error"], reply
        assert not re.search(r"\w_\w|\[\d", reply["error"])
    assert events(studio, "takes")["takes"] == []


def test_the_text_form_reaches_the_recipe(studio):
    marks = {
        "start_z": "-0.2",
        "heading": "5",
        "path": [{"x": "0", "z": "1,5", "at": "1.5", "facing": "10"}],
        "targets": [{"part": "gaze", "x": "0", "y": "1.5", "z": "9", "at": "1"}],
    }
    cycle = {"loop": "on", "speed": "1.2", "direction": "0", "bare_floor": "on", "fps": "24"}
    marked, looped = (events(studio, "generate", **WALK, **form)["ids"][0] for form in (marks, cycle))
    recipe = motion_of(studio, marked).recipe
    assert (recipe.path, recipe.targets) == ((Waypoint(0, 1.5, 1.5, 10),), (Target("gaze", (0, 1.5, 9), 1),))
    assert recipe.scene is None and recipe.start == Start(0, -0.2, 5)
    recipe = motion_of(studio, looped).recipe
    assert (recipe.speed_m_s, recipe.direction_degrees, recipe.scene.boxes, recipe.fps) == (1.2, 0, (), 24)
    take = events(studio, "take", id=looped)
    assert take["name"] == "a person walks 2" and take["panes"][0]["lap"]["shift"][2] > 0.3


def test_the_clip_form_chooses_what_is_cleaned(studio, walk):
    form = opened(studio, formats.encode(walk.moved((0, 0.03, 0)), "npz"), "walk.npz")
    (legs,) = events(studio, "clean", **form, from_seconds="2", legs_only="on", within="20")["ids"]
    clip, cleaned = motion_of(studio, legs, before="on"), motion_of(studio, legs)
    assert np.abs(cleaned.joints - clip.joints)[:30].max() < 1e-4 < np.abs(cleaned.joints - clip.joints)[70:].mean()
    assert np.abs((cleaned.rotations * clip.rotations).sum(axis=2))[:, 12:].min() > 0.99999
    assert events(studio, "clean", **form, from_seconds="2", to_seconds="1")["field"] == "to_seconds"

    (cycle,) = events(studio, "clean", **form, from_seconds="1", loop="on")["ids"]
    (pane,) = events(studio, "take", id=cycle)["panes"]
    assert pane["lap"] and pane["frames"] == len(pane["ghost"]["distances"]) <= 61
    assert np.median(pane["ghost"]["distances"]) < 150  # from the stretch that the cycle was cut from


def test_a_bvh_comes_back_on_its_own_rig_with_its_warnings(studio, walk):
    jumping = walk.cut(0, 30).moved(np.outer(np.arange(30) >= 15, (3, 0, 0)))
    text = formats.encode(jumping, "bvh").replace(b"JOINT LeftLeg", b"JOINT Knie")
    form = opened(studio, text, "a.BVH", names="left_knee = Knie", fps="31")
    assert "read at the 31 given" in events(studio, "motions", **form)["note"]
    reply = events(studio, "clean", **form)
    assert "root jumps at frame 15" in reply["note"] and b"JOINT Knie" in file_of(studio, reply["ids"][0], "bvh")


def test_an_unknown_rigs_joints_are_all_listed(studio, walk):
    text = formats.encode(walk.cut(0, 2), "bvh").decode()
    names = [f"Gelenk_mit_langem_Namen_{number}" for number in range(text.count("JOINT "))]
    remaining = iter(names)
    key = events(studio, "upload?name=a.bvh", re.sub(r"(?<=JOINT )\S+", lambda _: next(remaining), text))["key"]
    reply = events(studio, "motions", clip=key)
    assert reply["field"] == "names" and re.findall(r"Gelenk\w+", reply["error"]) == names


def test_takes_of_format_1_open_whole_and_unchanged(studio, kept):
    before = contents(studio.takes.folder.root)
    generated, cleaned = (events(studio, "take", id=each, compared="on") for each in kept)
    assert (generated["name"], generated["prompt"], generated["seed"]) == ("Hello", "a person waves", "7")
    assert generated["starred"] and generated["settings"]["boxes"][0]["top"] == "0.45"
    assert [len(pane["boxes"]) for pane in generated["panes"]] == [1, 1]
    assert cleaned["clip"] == "step.bvh" and not cleaned["note"] and cleaned["panes"][1]["ghost"]
    assert b"JOINT Knie" in file_of(studio, cleaned["id"], "bvh")
    assert contents(studio.takes.folder.root) == before


def test_every_format_on_offer_downloads(studio, kept):
    obstacles = events(studio, "take", id=kept[0])["obstacles"]
    assert [kind for kind, obstacle in obstacles.items() if not obstacle] == formats.available()
    for kind in formats.available():
        assert len(file_of(studio, kept[0], kind)) > 1000
    (box,) = events(studio, "scene", file_of(studio, kept[0], "scene"))["boxes"]
    assert (box["x"], box["top"], box["bottom"]) == pytest.approx((2, 0.45, 0))
    assert "cannot write" in events(studio, "download", takes=[{"id": kept[0]}], format="records")["error"]


def test_a_deleted_take_comes_back(studio, kept):
    before, chosen = contents(studio.takes.folder.root), [{"id": kept[0]}]
    assert [take["id"] for take in events(studio, "delete", takes=chosen)["takes"]] == kept[1:]
    assert len(events(studio, "restore", takes=chosen)["takes"]) == 2
    assert contents(studio.takes.folder.root) == before


@pytest.mark.parametrize(("record", "fault"), [('{"format_version": 2}', "upgrade PhysDiff"), ("{", "is damaged")])
def test_a_take_that_cannot_be_read_is_named_and_left_alone(studio, kept, record, fault):
    (path := studio.takes.folder.root / "takes" / kept[0] / "take.json").write_text(record)
    listing = events(studio, "takes")
    assert len(listing["takes"]) == 1 and fault in listing["faults"][0] and kept[0] in listing["faults"][0]
    assert fault in events(studio, "rename", id=kept[0], name="mine")["error"] and path.read_text() == record


def test_takes_open_without_the_services_or_their_files(start_studio, studio, kept):
    shutil.rmtree(studio.takes.folder.root / "files")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with PhysDiffClient(f"127.0.0.1:{unanswered.getsockname()[1]}") as client:
            take = events(start_studio(client), "take", id=kept[1])
    assert "step.bvh is no longer in" in take["note"] and take["panes"][0]["ghost"]


def test_any_text_makes_names_that_differ_and_stay_in_their_folder(tmp_path):
    rng = np.random.default_rng(0)
    pieces = ["walk", "Walk", " 2", "..", "/", "\\", "\0", "\n", "con", ".", " ", "歩" * 90, "<"]
    texts = ["".join(rng.choice(pieces, rng.integers(4))) for _ in range(200)]
    names = naming.distinct(map(naming.file_stem, texts))
    assert len({name.casefold() for name in names}) == len(texts)
    for name in names:
        (tmp_path / f"{name}.glb").touch(exist_ok=False)
    assert len([path for path in tmp_path.iterdir() if not path.name.startswith(".")]) == len(texts)


def test_a_port_in_use_or_a_bad_folder_is_one_line(studio, client, tmp_path):
    with pytest.raises(InvalidInputError, match=f"port: cannot listen on {studio.server_port}"):
        Server(client, tmp_path, studio.server_port)
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInputError, match="cannot keep takes in"):
        Server(client, tmp_path / "file")


def test_the_command_serves_without_an_engine_until_interrupted(client, tmp_path):
    script = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.modules.update(torch=None, mujoco=None, numba=None)
from physdiff_client import cli
sys.exit(cli.main(["studio", "--no-browser", "--server", {client.target!r}, "--takes", {str(tmp_path)!r}]))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http\S+", process.stdout.readline())[0]
            with build_opener(ProxyHandler({})).open(url + "generate", json.dumps(WALK).encode()) as reply:
                (take_id,) = json.loads(reply.readlines()[-1])["ids"]
            assert (tmp_path / "takes" / take_id / "motion.npz").exists()
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
