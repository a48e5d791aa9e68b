import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
VERSION = PROJECT["tool"]["hatch"]["version"]["path"]
TARGETS = "orchestrator", "diffusion", "physics", "diffusion-gpu", "physics-gpu"


def needed_by(extras):
    names = set()
    for extra in extras:
        for each in map(Requirement, PROJECT["project"]["optional-dependencies"][extra]):
            names |= needed_by(each.extras) if each.name == "physdiff" else {canonicalize_name(each.name)}
    return names


def test_the_linter_passes_the_dockerfile(program):
    assert subprocess.check_output([program("dockerfile-utils"), "lint", ROOT / "deploy/Dockerfile"]) == b""


@pytest.mark.parametrize("target", TARGETS)
def test_a_target_installs_pinned_packages_and_leaves_root(stages, target):
    (extras,) = re.findall(r"/opt/outline\[(.*?)\]", str(stages[target].lines))
    assert stages[target].steps("COPY")[-1][0] == "--from=project"
    names = needed_by(extras.split(","))
    pins = [Requirement(line) for line in (ROOT / "requirements.txt").read_text().splitlines() if line[0] != "#"]
    assert not any(each.extras for each in pins), "pip refuses extras in constraints"
    assert names - {canonicalize_name(each.name) for each in pins} <= {"numba-cuda"}
    assert ("torch" in names) == (target not in ("orchestrator", "physics"))
    assert stages[target].steps("USER") == [["10001:10001"]]


def test_the_build_context_has_what_the_steps_read(stages):
    admitted = set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    copied = {path for words in stages["base"].steps("COPY") for path in words[1:-1]} - {VERSION}
    project = {"pyproject.toml", PROJECT["project"]["readme"], *PROJECT["project"]["license-files"]}
    assert admitted == copied | project | set(PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"])


@pytest.mark.parametrize("overlay", ["gpu", "gpu-physics"])
def test_a_pod_that_asks_for_a_gpu_has_an_image_for_one_and_insists_on_it(stages, render, overlays, overlay):
    for name, deployment in render(overlays[overlay])["Deployment"].items():
        (spec,) = deployment["spec"]["template"]["spec"]["containers"]
        target = spec["image"].removeprefix("physdiff-")
        has_gpu = "nvidia.com/gpu" in spec["resources"]["limits"]
        assert target == (f"{name}-gpu" if has_gpu else name)
        assert f"physdiff serve {name} " in " ".join(stages[target].entrypoint)
        assert bool({"--device=cuda", "--require-gpu"} & set(spec["args"])) == has_gpu
        assert ("/usr/local/nvidia/lib64" in stages[target].environment.get("LD_LIBRARY_PATH", "")) == has_gpu
