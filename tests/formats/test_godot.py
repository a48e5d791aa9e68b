"""A locomotion set is imported by Godot, and played by its AnimationTree with root motion."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tests.formats.humanoid import Humanoid

from physdiff.motion import loops, root_motion
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff_client import Character, save_clips

GODOT = shutil.which("godot3-server")
pytestmark = pytest.mark.skipif(not GODOT, reason="needs Godot: apt-get install godot3-server")

MM = 1e-3
LAPS = 3
ANKLES = {"mannequin": ("left_foot", "right_foot"), "hero": ("foot_l", "foot_r")}  # as Godot spells them


def turned(motion, degrees):
    turn, rotations = quat.about(quat.Y, np.radians(degrees)), motion.rotations.copy()
    rotations[:, sk.PELVIS] = quat.multiply(turn, rotations[:, sk.PELVIS])
    return replace(motion, root=quat.rotate(turn, motion.root), rotations=rotations)


@pytest.fixture(scope="module")
def sets(locomotion):
    """Each character's clips. The hero has a root bone of its own, with odd axes, and is scaled by 0.01."""
    clips = locomotion | {"left": turned(locomotion["walk"], 90)}
    hero = Character.from_bytes(Humanoid().glb().to_bytes(), "glb")
    return {"mannequin": clips, "hero": {name: hero.retarget(motion) for name, motion in clips.items()}}


@pytest.fixture(scope="module")
def played(sets, tmp_path_factory):
    """What `godot/play.gd` found, by the character and the names of the clips that were played."""
    home = tmp_path_factory.mktemp("godot")
    project = shutil.copytree(Path(__file__).with_name("godot"), home / "game")
    jobs = {}
    for character, clips in sets.items():
        save_clips(project / f"{character}.glb", clips, root="bone")
        for names in [*((name,) for name in clips), ("walk", "left")]:
            first = clips[names[0]]
            jobs[character, *names] = {
                "file": f"{character}.glb",
                "clips": [f"{name}-loop" if first.loop else name for name in names],
                "frames": LAPS * (first.frames - 1) + 1 if first.loop else first.frames,
            }
    (project / "jobs.json").write_text(json.dumps([*jobs.values()]))
    for step in ["--export-pack", "game", "game.pck"], ["--script", "play.gd"]:
        subprocess.run([GODOT, "--path", project, *step], env={"HOME": os.fspath(home)}, check=True, timeout=120)
    return dict(zip(jobs, json.loads((project / "played.json").read_text()), strict=True))


def ankles(found, character):
    return np.stack([found["joints"][name] for name in ANKLES[character]], axis=1)


@pytest.mark.parametrize("character", ANKLES)
def test_loops_are_imported_as_loops(sets, played, character):
    found = played[character, "walk"]["clips"]
    assert {name: clip["loop"] for name, clip in found.items()} == {
        "walk-loop": True,
        "circle-loop": True,
        "left-loop": True,
        "pass": False,
    }
    assert found["walk-loop"]["seconds"] == pytest.approx((sets[character]["walk"].frames - 1) / 30)


@pytest.mark.parametrize("character", ANKLES)
@pytest.mark.parametrize("name", ["walk", "circle", "left", "pass"])
def test_root_motion_puts_the_feet_where_the_motion_has_them_lap_after_lap(sets, played, character, name):
    motion = sets[character][name]
    whole = loops.repeated(motion, LAPS) if motion.loop else motion
    start = root_motion.path(motion, "bone").positions[0]
    assert_allclose(ankles(played[character, name], character), whole.joints[:, sk.ANKLES] - start, atol=MM)


@pytest.mark.parametrize("character", ANKLES)
def test_a_blend_travels_at_the_mean_of_its_clips_velocities(sets, played, character):
    walk, left = sets[character]["walk"], sets[character]["left"]
    feet = ankles(played[character, "walk", "left"], character)
    assert_allclose((feet[-1, 0] - feet[0, 0]) * 30 / (len(feet) - 1), (walk.velocity + left.velocity) / 2, atol=MM)
