import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from physdiff.motion.report import Box, Constraint, Segment, Start, Waypoint

MODULES = Path(__file__).parents[2] / ".tools" / "node_modules"
PROMPT = 'a "person" \\ walks\n</script> @/etc/hosts@ {"physdiff": 1} =1+1 \0 歩く 🚶'


@pytest.fixture(scope="session")
def shot(walk):
    """A second of walking with every kind of record, and a prompt that would break a careless writer."""
    short = walk.cut(30, 60)
    recipe = replace(
        walk.recipe, segments=(Segment(1.0, PROMPT),), seed=2**63 - 1, start=Start(1, 2), path=(Waypoint(3, 4, 0.5),)
    )
    report = replace(walk.report, constraints=(Constraint("path", (0, 1), 2.0, 15.0),))
    return replace(short, report=report, recipe=recipe, ground_forces=short.contacts[..., None] * [10.0, 600.0, 20.0])


@pytest.fixture(scope="session")
def locomotion(walk, make):
    """A straight loop that closes a hand, a loop that turns, and a stretch that is no loop and passes a box."""
    straight = make.cycle(walk)
    grip = np.sin(np.linspace(0, np.pi, straight.frames)) ** 2
    return {
        "walk": replace(straight, hands=np.column_stack([grip, np.zeros_like(grip)])),
        "circle": make.cycle(walk, 50),
        "pass": replace(walk.cut(20, 60), scene=(Box((1.0, 0.2, 1.0), (0.6, 0.4, 1.0), 90.0),)),
    }


@pytest.fixture(scope="session")
def play():
    """Validates a GLB file, and plays it with three.js."""
    if not (shutil.which("node") and (MODULES / "three").exists() and (MODULES / "gltf-validator").exists()):
        pytest.skip("needs Node.js and: npm install --no-save --prefix .tools gltf-validator three")

    def run(path, fps=30, clip=0):
        command = ["node", Path(__file__).with_name("play.mjs"), MODULES, path, str(fps), str(clip)]
        found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        assert found["faults"] == []
        return found | {"joints": {name: np.array(track) for name, track in found["joints"].items()}}

    return run
