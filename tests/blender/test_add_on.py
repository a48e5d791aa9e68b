"""The add-on, zipped as the docs say and installed in a Blender that has never seen it."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from physdiff import formats

ADD_ON = Path(__file__).parents[2] / "clients/blender/physdiff_blender"
MANIFEST = tomllib.loads((ADD_ON / "blender_manifest.toml").read_text())


def numbers(version):
    return [int(each) for each in re.search(r"(\d+)\.(\d+)", version).groups()]


@pytest.fixture
def blender():
    if not (program := formats.blender()):
        pytest.skip("needs Blender, on the PATH or in PHYSDIFF_BLENDER")
    if numbers(subprocess.check_output([program, "--version"], text=True)) < numbers(MANIFEST["blender_version_min"]):
        pytest.skip(f"needs Blender {MANIFEST['blender_version_min']} or later")
    return program


def test_it_installs_and_animates(blender, services, walk, tmp_path):
    subprocess.run([sys.executable, "-m", "zipfile", "-c", tmp_path / "add-on.zip", ADD_ON], check=True)
    walk.save(tmp_path / "walk.glb")
    arguments = [
        tmp_path / "add-on.zip",
        Path(sys.executable).with_name("physdiff"),
        services.addresses["orchestrator"],
    ]
    if data := os.environ.get("PHYSDIFF_DATA"):
        arguments.append(Path(data, "characters").resolve())
    script = Path(__file__).with_name("in_blender.py")
    options = "--background", "--factory-startup", "--python-exit-code", "1", "--python", script
    untouched = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "user")}
    subprocess.run([blender, *options, "--", *arguments], env=untouched, check=True)
