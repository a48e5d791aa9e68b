import json
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def program():
    def find(name):
        folders = ROOT / ".tools/bin", ROOT / ".tools/node_modules/.bin", os.environ["PATH"]
        return shutil.which(name, path=os.pathsep.join(map(str, folders))) or pytest.skip(f"needs {name} (.ci/run)")

    return find


@pytest.fixture(scope="session")
def credentials(program, tmp_path_factory):
    program("openssl")
    folder = tmp_path_factory.mktemp("credentials")
    subprocess.run([ROOT / "deploy/credentials.sh", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def overlays(tmp_path_factory):
    """The shipped overlays, and two of a user's: the one in the docs, and one with the simulator on the GPU."""
    deploy = shutil.copytree(ROOT / "deploy", tmp_path_factory.mktemp("checkout") / "deploy")
    folders = {name: deploy / "kubernetes" / name for name in ("cpu", "gpu")}
    for name, text in {
        "documented": (ROOT / "docs/deployment.md").read_text().split("```yaml\n")[1].split("```")[0],
        "gpu-physics": "{resources: [../kubernetes/gpu], components: [../kubernetes/gpu-physics]}",
    }.items():
        folders[name] = deploy / name
        folders[name].mkdir()
        (folders[name] / "kustomization.yaml").write_text(text)
    return folders


@pytest.fixture(scope="session")
def render(program):
    @cache
    def objects(folder):
        """By kind, then by name."""
        found = {}
        for each in yaml.safe_load_all(subprocess.check_output([program("kubectl"), "kustomize", folder])):
            found.setdefault(each["kind"], {})[each["metadata"]["name"]] = each
        return found

    return objects


@dataclass
class Stage:
    lines: list[tuple[str, str]]  # (instruction, the rest), those of the stages under it first

    def steps(self, instruction):
        return [shlex.split(rest) for each, rest in self.lines if each == instruction]

    @property
    def environment(self):
        return dict(word.split("=", 1) for words in self.steps("ENV") for word in words)

    @property
    def entrypoint(self):
        return json.loads(dict(self.lines)["ENTRYPOINT"])

    @property
    def health_check(self):
        return json.loads(dict(self.lines)["HEALTHCHECK"].partition(" CMD ")[2])


@pytest.fixture(scope="session")
def stages():
    """The Dockerfile's, by name."""
    found = {}
    for line in (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "").splitlines():
        instruction, _, rest = line.partition(" ")
        if instruction == "FROM":
            under, name = rest.split(" AS ")
            found[name] = stage = Stage(found[under].lines.copy() if under in found else [])
        elif instruction.isupper() and found:
            stage.lines.append((instruction, rest))
    return found
