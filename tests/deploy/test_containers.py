"""Each container's own command, arguments and environment, as a local process.

Its files are under a folder that stands for its root, and it has a loopback address of its own in place of 0.0.0.0. The
ports and the workers' names are the real ones, and a name server on loopback answers for those.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import socket
import socketserver
import struct
import subprocess
import sys
import threading
import time
from base64 import b64decode
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

import grpc
import huggingface_hub
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from physdiff.errors import AuthenticationError
from physdiff.serving import options, security
from physdiff.serving.channels import open_channel
from physdiff.serving.credentials import Credentials
from physdiff_client import PhysDiffClient
from physdiff_diffusion.models.native import weights_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs more than one loopback address")
ROOT = Path(__file__).parents[2]
NETWORK = f"127.{os.getpid() % 250 + 1}.0"  # apart from that of another run
HOSTS = {name: f"{NETWORK}.{number}" for number, name in enumerate(options.PORTS, 1)}
PATIENCE_S = 240
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


class NameServer(socketserver.BaseRequestHandler):
    def handle(self):
        query, reply = self.request
        end = query.index(0, 12) + 5
        host = {bytes([len(name)]) + name.encode(): host for name, host in HOSTS.items()}.get(query[12 : end - 5])
        answers = []
        if host and query[end - 4 : end - 2] == b"\0\1":
            answers = [struct.pack("!HHHIH", 0xC00C, 1, 1, 30, 4) + socket.inet_aton(host)]
        header = query[:2] + struct.pack("!5H", 0x8180 if host else 0x8183, 1, len(answers), 0, 0)
        reply.sendto(header + query[12:end] + b"".join(answers), self.client_address)


@pytest.fixture(scope="module")
def name_server():
    with socketserver.UDPServer(("127.0.0.1", 0), NameServer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@dataclass
class Container:
    root: Path
    command: list[str]
    environment: dict[str, str]
    name_server: str
    host: str = ""
    process: subprocess.Popen = field(init=False)

    def at(self, path):
        (inside := self.root / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        return inside

    def local(self, word):
        word = re.sub(r"(^|=)/", rf"\1{self.root}/", word)
        return re.sub(r"0\.0\.0\.0|127\.0\.0\.1", self.host, word).replace("dns:///", f"dns://{self.name_server}/")

    def run(self, command):
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("PHYSDIFF_", "HF_"))}
        environment |= {name: self.local(value) for name, value in self.environment.items()}
        environment["no_proxy"] = ",".join(HOSTS)
        environment["PATH"] = PATH
        with (self.root.parent / f"{self.root.name}.log").open("a") as log:
            return subprocess.Popen(map(self.local, command), cwd=self.root, env=environment, stdout=log, stderr=log)

    def wait_until(self, passes):
        deadline = time.monotonic() + PATIENCE_S
        while not passes():
            said = (self.root.parent / f"{self.root.name}.log").read_text()
            assert self.process.poll() is None and time.monotonic() < deadline, said
            time.sleep(0.5)

    def probe(self, port, service=""):
        with grpc.insecure_channel(f"{self.host}:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            return is_serving(channel, service)


def is_serving(channel, service=""):
    with contextlib.suppress(grpc.RpcError):
        response = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service), timeout=30)
        return response.status == response.SERVING
    return False


@pytest.fixture(scope="module")
def baked(tmp_path_factory):
    """The controller, compiled as an image's build does it."""
    folder = tmp_path_factory.mktemp("opt")
    environment = os.environ | {"PATH": PATH}
    subprocess.run([shutil.copy(ROOT / "deploy/precompiled.sh", folder), "--compile"], env=environment, check=True)
    return folder / "numba"


@pytest.fixture
def create(stages, name_server, baked, tmp_path):
    def container(name, target, entrypoint, arguments, environment):
        image = stages[target]
        command = (entrypoint or image.entrypoint) + arguments
        made = Container(tmp_path / name, command, image.environment | environment, name_server, HOSTS.get(name, ""))
        for words in image.steps("COPY"):
            *sources, destination = (word for word in words if not word.startswith("--"))
            if words[0] == "--from=text-encoder":
                (download,) = (each for each in stages[words[0][7:]].steps("RUN") if each[:2] == ["hf", "download"])
                assert sources == [download[download.index("--local-dir") + 1]]
                hub_model, *files = download[2 : download.index("--revision")]
                for file in files:
                    made.at(f"{destination}/{file}").symlink_to(cached(hub_model, file))
            elif not words[0].startswith("--from="):
                for source in sources:
                    shutil.copy(ROOT / source, made.at(destination + Path(source).name))
        if ["/opt/precompiled.sh", "--compile"] in image.steps("RUN"):
            shutil.copytree(baked, made.at("/opt/numba"))
        return made

    return container


def cached(hub_model, file):
    return huggingface_hub.try_to_load_from_cache(hub_model, file) or huggingface_hub.hf_hub_download(hub_model, file)


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:

        def service(container):
            # On loopback the service asks for no credentials, so put its own --host to that check.
            name, *arguments = container.command[container.command.index("serve") + 1 :]
            options.add_listening(parser := argparse.ArgumentParser(allow_abbrev=False), name)
            given = parser.parse_known_args(arguments)[0]
            assert given.host == "0.0.0.0" and not given.insecure
            security.check_exposure(given)

            container.process = stack.enter_context(container.run(container.command))
            stack.callback(container.process.kill)

        yield service


def use_and_stop(containers, ports, secrets, server_name):
    """As a caller with the orchestrator's `secrets` folder would. SIGTERM comes in the middle of the last call."""
    front, ca, token = containers["orchestrator"], secrets / "ca.crt", (secrets / "tokens").read_text().strip()

    def connect(token):
        credentials = Credentials(ca=ca, token=token, server_name=server_name)
        return PhysDiffClient(f"{front.host}:{ports['orchestrator']}", timeout=PATIENCE_S, credentials=credentials)

    with connect(None) as stranger, pytest.raises(AuthenticationError):
        stranger.actions()
    for name in "diffusion", "physics":
        for proof in {}, {"cert": secrets / "tls.crt", "key": secrets / "tls.key"}:
            credentials = Credentials(ca=ca, server_name=name, **proof)
            with open_channel(f"{containers[name].host}:{ports[name]}", credentials) as channel:
                assert is_serving(channel) == bool(proof)

    with connect(token) as client:
        motion = client.generate(
            "a person walks", seconds=2, seed=0, on_progress=lambda done, _: done == 1 and front.process.terminate()
        )
    assert motion.frames == 60 and motion.report.projected_steps

    for container in containers.values():
        if container is not front:
            container.process.terminate()
        assert container.process.wait(PATIENCE_S) == 0
    baked, used = (
        {path.name: path.read_bytes() for path in containers["physics"].at(folder).rglob("*.nb?")}
        for folder in ("/opt/numba", "/tmp/numba")
    )
    assert baked and used == baked, "it compiled something that the image lacks"


def test_the_pods_serve_a_motion(create, start, render, overlays, credentials):
    found, secrets = render(overlays["documented"]), render(credentials)["Secret"]
    templates = {name: each["spec"]["template"] for name, each in found["Deployment"].items()}
    containers, ports = {}, {}
    for name, template in templates.items():
        (spec,) = template["spec"]["containers"]
        target = re.fullmatch(r".*/physdiff-(.*):1", spec["image"])[1]
        environment = {each["name"]: each["value"] for each in spec.get("env", [])}
        containers[name] = container = create(name, target, spec.get("command"), spec["args"], environment)
        volumes = {each["name"]: each for each in template["spec"]["volumes"]}
        for mount in spec["volumeMounts"]:
            (folder := container.at(mount["mountPath"])).mkdir()
            if secret := volumes[mount["name"]].get("secret"):
                for file, data in secrets[secret["secretName"]]["data"].items():
                    (folder / file).write_bytes(b64decode(data))
            elif claim := volumes[mount["name"]].get("persistentVolumeClaim"):
                assert claim["claimName"] in found["PersistentVolumeClaim"]
                (folder / "studio-1.safetensors").symlink_to(weights_file.SHIPPED)
        (port,) = found["Service"][name]["spec"]["ports"]
        assert {"name": port["targetPort"], "containerPort": port["port"]} in spec["ports"]  # headless: no translation
        ports[name] = port["port"]
        start(container)

    for name, container in containers.items():
        (spec,) = templates[name]["spec"]["containers"]
        container.wait_until(lambda: container.probe(**spec["startupProbe"]["grpc"]))  # noqa: B023
        assert container.probe(**spec["readinessProbe"]["grpc"]) and container.probe(**spec["livenessProbe"]["grpc"])
        port = int(templates[name]["metadata"]["annotations"]["prometheus.io/port"])
        with contextlib.closing(HTTPConnection(container.host, port)) as scraper:
            scraper.request("GET", "/metrics")
            assert b"physdiff_load_seconds" in scraper.getresponse().read()
    use_and_stop(containers, ports, credentials / "orchestrator", "orchestrator.physdiff")


@pytest.fixture(scope="module")
def compose(program):
    command = [program("docker-compose"), "--file", ROOT / "deploy/compose.yaml", "config", "--format=json"]
    return json.loads(subprocess.check_output(command))


def test_compose_publishes_only_the_orchestrator_on_loopback(compose):
    services = compose["services"]
    published = [(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", [])]
    assert published == [("orchestrator", "127.0.0.1")]
    for name in "diffusion", "physics":
        (network,) = services[name]["networks"]
        assert compose["networks"][network]["internal"] and network in services["orchestrator"]["networks"]


def test_compose_serves_a_motion(create, start, compose, stages, tmp_path):
    containers = {}
    for name, spec in compose["services"].items():
        parts = spec["build"]["target"], spec.get("entrypoint"), spec.get("command") or [], spec.get("environment", {})
        containers[name] = container = create(name, *parts)
        container.at(spec["tmpfs"][0].partition(":")[0]).mkdir()
        for mount in spec["volumes"]:
            # The first mount of a volume holds its files, and the others link to it.
            if (volume := tmp_path / f"{mount['source']}.volume").exists():
                container.at(mount["target"]).symlink_to(volume)
            else:
                container.at(mount["target"]).mkdir()
                volume.symlink_to(container.at(mount["target"]))

    issuer = containers.pop("credentials")
    assert issuer.run(issuer.command).wait() == 0
    checks = {name: stages[compose["services"][name]["build"]["target"]].health_check for name in containers}
    assert containers["physics"].run(checks["physics"]).wait() == 1
    for container in containers.values():
        start(container)
    for name, container in containers.items():
        container.wait_until(lambda: container.run(checks[name]).wait() == 0)  # noqa: B023
    ports = options.PORTS | {"orchestrator": compose["services"]["orchestrator"]["ports"][0]["target"]}
    use_and_stop(containers, ports, containers["orchestrator"].at("/credentials/orchestrator"), "localhost")
