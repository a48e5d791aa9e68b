"""Builds the three CPU images, runs them as Compose would under the pods' memory limits, and generates through them.

It needs Buildah, as root or under `buildah unshare`. Each service listens on a loopback address of its own.
Options that it does not know go to the build, such as --build-arg.
"""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import yaml

from benchmarks.speed.long_clip import peak_mb
from benchmarks.speed.sizing import SERVICES, Replica
from physdiff import limits
from physdiff.errors import AuthenticationError
from physdiff.serving.credentials import Credentials
from physdiff.serving.options import PORTS
from physdiff_client import Motion, PhysDiffClient

_ROOT = Path(__file__).parents[2]
_COMPOSE = yaml.safe_load((_ROOT / "deploy/compose.yaml").read_text())["services"]
_HOSTS = {name: f"127.{os.getpid() % 250 + 1}.1.{number}" for number, name in enumerate(SERVICES, 1)}
_PREFIX = f"physdiff-check-{os.getpid()}-"  # of the containers' names
_USER = 10001
_FIND_WRITTEN = f"find / -xdev ( -path /tmp -o -path /credentials -o ! -readable ) -prune -o -user {_USER} -print"
_HIGHEST_FPS = limits.GENERATED_FPS[1]


def buildah(*arguments: str) -> str:
    return subprocess.check_output(["buildah", *arguments], text=True).strip()


def describe(service: str) -> dict[str, Any]:
    """Return what Buildah knows of a Compose service's image."""
    return json.loads(buildah("inspect", "--type=image", _image(service)))


def image_mb(service: str) -> float:
    """Return the size of its layers, unpacked, which is how a local image keeps them."""
    return sum(layer["size"] for layer in json.loads(describe(service)["Manifest"])["layers"]) / 1e6


def _image(service: str) -> str:
    return f"localhost/physdiff-{_COMPOSE[service]['build']['target']}"


class Containers(contextlib.ExitStack):
    """Compose's services, with folders for its volumes. Buildah has no read-only root, so `check` looks for writes."""

    def __init__(self) -> None:
        super().__init__()
        self._volumes = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._volumes.chmod(0o711)
        self._processes: dict[str, psutil.Process] = {}
        self.ready_s: dict[str, float] = {}
        self.ready_cpu_s: dict[str, float] = {}

    def make_credentials(self) -> None:
        self._create("credentials")
        self.inside("credentials", *_COMPOSE["credentials"]["entrypoint"])

    def start(self, service: str) -> None:
        self._create(service, f"--memory={Replica.of(service).memory_mb:.0f}m")
        entrypoint = describe(service)["OCIv1"]["config"]["Entrypoint"]
        arguments = *_COMPOSE[service]["command"], f"--host={_HOSTS[service]}", "--log-level=warning"
        began = time.perf_counter()
        runner = self.enter_context(
            psutil.Popen(["buildah", *self._run(service), *entrypoint, *arguments], stdout=subprocess.PIPE, text=True)
        )
        if not any(" ready on " in line for line in runner.stdout):
            raise SystemExit(f"the {service} container ended")
        self.ready_s[service] = time.perf_counter() - began
        (process,) = (each for each in runner.children(recursive=True) if each.name().startswith("python"))
        self._processes[service], self.ready_cpu_s[service] = process, sum(process.cpu_times())
        self.callback(_stop, process)
        self.inside(service, "python", "/opt/probe.py", f"{_HOSTS[service]}:8081")

    def inside(self, service: str, *command: str) -> str:
        return buildah(*self._run(service), *command)

    def user(self, service: str) -> int:
        return self._processes[service].uids().effective

    def peak_mb(self, service: str) -> float:
        return peak_mb(self._processes[service].pid)

    def client(self, has_token: bool = True) -> PhysDiffClient:
        secrets = self._volumes / "orchestrator"
        token_file = secrets / "tokens" if has_token else None
        credentials = Credentials(ca=secrets / "ca.crt", token_file=token_file, server_name="localhost")
        address = f"{_HOSTS['orchestrator']}:{PORTS['orchestrator']}"
        return PhysDiffClient(address, timeout=3600, credentials=credentials)

    def _create(self, service: str, *options: str) -> None:
        names = (f"--add-host={name}:{host}" for name, host in _HOSTS.items())
        buildah("from", "--pull-never", f"--name={_PREFIX}{service}", *names, *options, _image(service))
        self.callback(buildah, "rm", _PREFIX + service)
        for volume in _volumes_of(service):
            (folder := self._volumes / volume.partition(":")[0]).mkdir(mode=0o700, exist_ok=True)
            os.chown(folder, _USER, _USER)

    def _run(self, service: str) -> list[str]:
        volumes = (f"--volume={self._volumes}/{each}" for each in _volumes_of(service))
        options = "--network=host", "--cap-drop=ALL", "--env=GRPC_DNS_RESOLVER=native"  # for the hosts file
        return ["run", *options, *volumes, _PREFIX + service, "--"]


def _stop(process: psutil.Process) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        process.terminate()


def _volumes_of(service: str) -> list[str]:
    return [f"{service}-tmp:/tmp", *_COMPOSE[service]["volumes"]]


def check(containers: Containers) -> None:
    """Raise unless the services are confined, refuse a stranger, and make motions with the code that was baked in."""
    with containers.client(has_token=False) as stranger, contextlib.suppress(AuthenticationError):
        stranger.actions()
        raise SystemExit("a caller with no token was served")
    with containers.client() as client:
        for prompt in "a person walks forward", "a person sits down on a chair", "a person does a cartwheel":
            began = time.perf_counter()
            report = client.generate(prompt, seconds=4, seed=0).report
            assert report and report.projected_steps
            print(f"{prompt}: {report.status}, {time.perf_counter() - began:.1f} s")
    containers.inside("physics", "diff", "--recursive", "--brief", "/opt/numba", "/tmp/numba")
    for service in SERVICES:
        assert containers.user(service) == _USER
        assert not containers.inside(service, *_FIND_WRITTEN.split()), "it wrote outside /tmp"


def largest_calls(client: PhysDiffClient) -> dict[str, Callable[[], object]]:
    """Return calls of the most seconds and frames, alone and then more at once than the orchestrator admits."""
    part = client.generate("a person walks forward", seconds=10, fps=_HIGHEST_FPS, seed=0)
    to_and_fro = [*range(part.frames), *range(part.frames - 2, 0, -1)]
    order = np.resize(to_and_fro, round(limits.MAX_SECONDS * _HIGHEST_FPS))
    clip = Motion(part.root[order], part.rotations[order], _HIGHEST_FPS)
    crowd = [clip, clip.cut(0, clip.frames // 4), clip]  # the first two fit together

    def together() -> None:
        with ThreadPoolExecutor(len(crowd)) as pool:
            list(pool.map(client.project, crowd))

    return {
        "`generate`": lambda: client.generate("a person walks", seconds=limits.MAX_SECONDS, fps=_HIGHEST_FPS, seed=0),
        "`project`": lambda: client.project(clip),
        "three of `project` at once": together,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--no-build", action="store_true", help="run the images that are there")
    parser.add_argument("--largest", action="store_true", help="also make the largest legal calls, which takes minutes")
    options, for_build = parser.parse_known_args()
    for name in () if options.no_build else SERVICES:
        target = "--file=deploy/Dockerfile", f"--target={name}", f"--tag=physdiff-{name}"
        subprocess.run(
            ["buildah", "build", "--layers", "--format=docker", *target, *for_build, "."], cwd=_ROOT, check=True
        )

    def show(title: str, figure: Callable[[str], float], digits: int = 0) -> None:
        print(f"| {title} | " + " | ".join(f"{figure(name):,.{digits}f}" for name in SERVICES) + " |", flush=True)

    with Containers() as containers:
        containers.make_credentials()
        for name in reversed(SERVICES):  # one at a time, so that each has the cores to itself
            containers.start(name)
        check(containers)
        print("\n| | " + " | ".join(name.title() for name in SERVICES) + " |\n" + "|---" * 4 + "|")
        show("Image, MB", image_mb)
        show("Ready, s", containers.ready_s.__getitem__, digits=1)
        show("CPU time until then, s", containers.ready_cpu_s.__getitem__, digits=1)
        show("Memory limit, MiB", lambda name: Replica.of(name).memory_mb)
        show("Peak after short calls, MiB", containers.peak_mb)
        if options.largest:
            with containers.client() as client:
                for title, call in largest_calls(client).items():
                    call()
                    show(f"Then {title}, MiB", containers.peak_mb)
        assert all(containers.peak_mb(name) < Replica.of(name).memory_mb for name in SERVICES), "over a memory limit"


if __name__ == "__main__":
    main()
