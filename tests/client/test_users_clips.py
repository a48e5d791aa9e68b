"""What the SDK and the command line do with a user's clip, around the services' work."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion import bodies
from physdiff_client import Character, Motion
from physdiff_client.cli import main

FAST = {"preset": "fast", "seed": 0}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def short_rig(walk):
    bodies.onto(walk.cut(0, 2), bodies.of_height(1.2)).save("short.bvh")
    return Character.load("short.bvh")


@pytest.fixture
def jumping(walk):
    """The walk, whose root jumps 3 m at frame 45."""
    return walk.moved(np.outer(np.arange(walk.frames) >= 45, (3, 0, 0)))


def stride(motion):
    return np.ptp((motion.joints[:, 7] - motion.joints[:, 8])[:, ::2], axis=0).max()


def test_a_cycle_on_the_spot_keeps_its_stride_and_stays_there(client, walk):
    travel = np.linspace(walk.root[0], walk.root[-1], walk.frames) * (1, 0, 1)
    result = client.project(walk.moved(-travel))
    assert stride(result) == pytest.approx(stride(walk), rel=0.1) and np.ptp(result.root, axis=0).max() < 0.4
    assert result.report.errors.skate_mm < 3


def test_a_jump_of_the_root_is_bridged_and_reported(client, walk, jumping, capsys):
    with pytest.warns(UserWarning, match="root jumps at frame 45"):
        assert np.abs(client.project(jumping).root - walk.root).max() < 0.2
    with pytest.warns(UserWarning, match="root jumps at frame 45"):
        assert np.abs(client.extend(jumping, seconds=0.5, **FAST).root[: walk.frames] - walk.root).max() < 0.2
    jumping.save("take.npz")
    assert main(["convert", "take.npz", "out.npz"]) == 0 and "root jumps" in capsys.readouterr().err
    assert_allclose(Motion.load("out.npz").root, walk.root, atol=0.02)


def test_a_result_on_another_rig_keeps_its_clips_recording(client, walk, short_rig):
    walk.cut(0, 30).save("take.bvh")
    clip = Motion.load("take.bvh")
    for result in client.project(clip, rig=short_rig), client.regenerate(clip, upper_body=True, rig=short_rig, **FAST):
        assert result.source.recording is clip.source.recording and result.source.rig is not clip.source.rig
    assert client.project(clip).source is clip.source and client.project(clip, height=1.2).source is None


def test_convert_puts_a_clip_on_a_rig(walk, short_rig):
    walk.save("take.npz")
    assert main(["convert", "take.npz", "out.bvh", "--rig", "short.bvh"]) == 0
    assert_allclose(Motion.load("out.bvh").joints, bodies.onto(walk, short_rig.offsets).joints, atol=0.005)


def test_the_options_for_reading_reach_the_reader_and_are_named_in_errors(walk, capsys):
    np.save("down.npy", walk.joints * (-1, -1, 1))
    assert main(["convert", "down.npy", "out.npz"]) == 2 and capsys.readouterr().err.endswith("with --fps\n")
    assert main(["extend", "down.npy", "-oout.npz"]) == 2 and capsys.readouterr().err.endswith("with --input-fps\n")
    assert main(["convert", "down.npy", "out.npz", "--fps=30", "--up=sideways"]) == 2
    walk.cut(0, 3).save("take.glb")
    assert main(["score", "take.glb", "--animation=absent"]) == 2 and "absent" in capsys.readouterr().err


def test_each_of_several_clips_is_named(walk, monkeypatch, capsys):
    walk.cut(0, 3).save("take.bvh")
    clip = Motion.load("take.bvh")
    clips = [replace(clip, source=replace(clip.source, name=name)) for name in ("Walk", "Run\n")]
    monkeypatch.setattr(Motion, "load_all", lambda *_, **__: clips)
    assert main(["convert", "take.bvh", "out.npz"]) == 0
    assert [line.split(": ")[:2] for line in capsys.readouterr().out.splitlines()] == [
        ["out_00.npz", "Walk"],
        ["out_01.npz", r"Run\n"],
    ]
