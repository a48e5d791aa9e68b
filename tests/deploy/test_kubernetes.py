"""The manifests, put to a real API server on loopback. It has no nodes, so no pod runs."""

import contextlib
import copy
import json
import secrets
import socket
import subprocess
import time

import pytest

from physdiff.serving.options import CONNECTION_AGE_S

DNS_CACHE_S = 30  # CoreDNS, as kubeadm sets it up
OVERLAYS = "cpu", "gpu", "gpu-physics", "documented"
STRICTLY = "--dry-run=server", "--validate=strict", "--warnings-as-errors"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture(scope="module")
def kubectl(program, render, overlays, tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    subprocess.run([program("openssl"), "genrsa", "-out", folder / "accounts.key", "2048"], check=True)
    port, *others = free_ports(3)
    store, peers = (f"http://127.0.0.1:{each}" for each in others)
    etcd = f"""--listen-client-urls={store} --advertise-client-urls={store}
        --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"""
    api = f"""--etcd-servers={store} --secure-port={port} --cert-dir=. --bind-address=127.0.0.1
        --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --token-auth-file=tokens.csv
        --authorization-mode=RBAC --service-account-issuer=test --service-account-key-file=accounts.key
        --service-account-signing-key-file=accounts.key"""
    commands = [program("etcd"), *etcd.split()], [program("kube-apiserver"), *api.split()]
    client = [program("kubectl"), "--kubeconfig=/dev/null", f"--cache-dir={folder}", f"--token={token}"]
    client += [f"--server=https://127.0.0.1:{port}", f"--certificate-authority={folder / 'apiserver.crt'}"]

    def run(*arguments, objects=()):
        text = "".join(map(json.dumps, objects))
        return subprocess.run([*client, *arguments], input=text, capture_output=True, text=True)

    with contextlib.ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        servers = [stack.enter_context(subprocess.Popen(each, cwd=folder, stderr=log)) for each in commands]
        for each in servers:
            stack.callback(each.kill)
        deadline = time.monotonic() + 180
        while run("get", "--raw=/readyz").returncode:
            alive = all(each.poll() is None for each in servers)
            assert alive and time.monotonic() < deadline, (folder / "log").read_text()[-2000:]
            time.sleep(0.5)
        run("apply", "-f-", objects=render(overlays["cpu"])["Namespace"].values()).check_returncode()
        run("create", "serviceaccount", "default", "--namespace=physdiff").check_returncode()
        yield run


def pod_of(deployment):
    """Pod Security only warns of a template, and refuses the pod."""
    metadata = {"name": deployment["metadata"]["name"], "namespace": deployment["metadata"]["namespace"]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": deployment["spec"]["template"]["spec"]}


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_server_takes_every_object_and_its_pods(kubectl, render, overlays, overlay):
    found = render(overlays[overlay])
    objects = [each for kind in found.values() for each in kind.values()] + [*map(pod_of, found["Deployment"].values())]
    result = kubectl("apply", "-f-", *STRICTLY, objects=objects)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("(server dry run)") == len(objects)


def test_the_server_takes_the_secrets(kubectl, credentials):
    result = kubectl("apply", "-k", credentials, "--server-side")
    assert result.returncode == 0, result.stderr
    stored = json.loads(kubectl("get", "secrets", "--namespace=physdiff", "--output=json").stdout)["items"]
    assert {each["metadata"]["name"] for each in stored} == {"orchestrator", "diffusion", "physics"}
    assert {name for each in stored for name in each["data"]} == {"ca.crt", "tls.crt", "tls.key", "tokens"}


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"livenesProbe": {}}, "unknown field"),
        ({"livenessProbe": {"grpc": {"port": "health"}}}, "livenessProbe.grpc.port"),
        ({"volumeMounts": [{"name": "missing", "mountPath": "/missing"}]}, "Not found"),
        ({"securityContext": {}}, 'PodSecurity "restricted'),
    ],
)
def test_the_server_catches_a_bad_manifest(kubectl, render, overlays, fault, complaint):
    deployment = copy.deepcopy(render(overlays["cpu"])["Deployment"]["physics"])
    deployment["spec"]["template"]["spec"]["containers"][0].update(fault)
    for each in deployment, pod_of(deployment):
        result = kubectl("apply", "-f-", *STRICTLY, objects=[each])
        assert result.returncode and complaint in result.stderr


def selects(selector, labels):
    expressions = selector.get("matchExpressions", [])
    assert all(each["operator"] == "In" for each in expressions)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(each["key"]) in each["values"] for each in expressions
    )


def pod_labels(found):
    return {name: each["spec"]["template"]["metadata"]["labels"] for name, each in found["Deployment"].items()}


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_each_service_has_its_own_address_autoscaler_and_budget(render, overlays, overlay):
    found = render(overlays[overlay])
    pods = pod_labels(found)
    assert pods.keys() == {"orchestrator", "diffusion", "physics"}
    for name, deployment in found["Deployment"].items():
        service, budget = found["Service"][name]["spec"], found["PodDisruptionBudget"][name]["spec"]
        for selector in {"matchLabels": service["selector"]}, budget["selector"]:
            assert [each for each in pods if selects(selector, pods[each])] == [name]
        assert service["clusterIP"] == "None"
        assert found["HorizontalPodAutoscaler"][name]["spec"]["scaleTargetRef"]["name"] == name
        assert "replicas" not in deployment["spec"]
        assert deployment["spec"]["minReadySeconds"] > DNS_CACHE_S + 1.1 * CONNECTION_AGE_S  # gRPC adds up to 10%

        pod = deployment["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        drain = float(dict(each.partition("=")[::2] for each in container["args"])["--drain-seconds"])
        assert container["lifecycle"]["preStop"]["sleep"]["seconds"] + drain < pod["terminationGracePeriodSeconds"]


def test_the_policies_expose_only_the_orchestrator(render, overlays):
    found = render(overlays["cpu"])
    ours = {name: ("physdiff", labels) for name, labels in pod_labels(found).items()}
    peers = ours | {"neighbour": ("physdiff", {}), "stranger": ("other", {}), "prometheus": ("monitoring", {})}

    def is_peer(rule, namespace, labels):
        spaces = rule.get("namespaceSelector", {"matchLabels": {"kubernetes.io/metadata.name": "physdiff"}})
        return selects(spaces, {"kubernetes.io/metadata.name": namespace}) and selects(
            rule.get("podSelector", {}), labels
        )

    def allows(pod, direction, side, peer, port):
        policies = [
            spec
            for spec in (each["spec"] for each in found["NetworkPolicy"].values())
            if pod in ours and direction.title() in spec["policyTypes"] and selects(spec["podSelector"], ours[pod][1])
        ]
        return not policies or any(
            port in [each["port"] for each in rule["ports"]]
            and (side not in rule or any(is_peer(each, *peers[peer]) for each in rule[side]))
            for spec in policies
            for rule in spec.get(direction, [])
        )

    listening = {name: (found["Service"][name]["spec"]["ports"][0]["port"], 8081, 9090) for name in ours}
    assert {
        (source, target, port)
        for source in peers
        for target, ports in (listening | {"stranger": (53, 443)}).items()
        for port in ports
        if {source, target} & ours.keys()
        and allows(source, "egress", "to", target, port)
        and allows(target, "ingress", "from", source, port)
    } == {
        *((source, "orchestrator", 50051) for source in ("neighbour", "stranger", "prometheus")),
        *(("prometheus", target, 9090) for target in ours),
        ("orchestrator", "diffusion", 50052),
        ("orchestrator", "physics", 50053),
        ("orchestrator", "stranger", 53),
    }
