import ast
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = {path.parent.name: path.parent for path in ROOT.glob("*/physdiff*/__init__.py")}
HEAVY = {"torch", "mujoco", "numba"}


@pytest.mark.parametrize("name", PACKAGES)
def test_packages_meet_over_grpc_alone(name):
    imported = set()
    for path in PACKAGES[name].rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported |= {module.partition(".")[0] for module in modules}
    assert len(PACKAGES) == 5 and imported & PACKAGES.keys() <= {"physdiff", name}
    assert name not in ("physdiff", "physdiff_orchestrator") or not imported & HEAVY


def test_the_sdk_loads_no_engine(stored):
    script = f"from physdiff_client import Motion, PhysDiffClient; import sys; Motion.load(sys.argv[1]); print({HEAVY} & sys.modules.keys())"  # noqa: E501
    assert subprocess.check_output([sys.executable, "-c", script, stored / "walk-format-1.npz"], text=True) == "set()\n"


def test_the_stubs_are_current(tmp_path):
    outputs = [f"--{kind}_out={tmp_path}" for kind in ("python", "pyi", "grpc_python")]
    protos = ROOT.glob("protos/physdiff/v1/*.proto")
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'protos'}", *outputs, *protos], check=True)
    fresh = {path.name: path.read_text() for path in tmp_path.glob("physdiff/v1/*")}
    assert fresh == {path.name: path.read_text() for path in ROOT.glob("core/physdiff/v1/*_pb2*.py*")}, "run make stubs"


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site", ROOT],
        check=True,
    )
    # A bare interpreter that sees the installed wheel and the libraries, but not the editable install's path file.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])}
    arguments = [tmp_path / "bare/bin/python", tmp_path / "site/bin/physdiff", "generate", "a person walks", "-oa.bvh"]
    subprocess.run(arguments, cwd=tmp_path, env=environment, check=True)
    assert "Frames: 150" in (tmp_path / "a.bvh").read_text()
