import argparse
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from tests.harness.cluster import until

from physdiff.errors import AuthenticationError, InvalidInputError, PhysDiffError
from physdiff.serving import security
from physdiff.serving.channels import call_metadata, open_channel
from physdiff.serving.credentials import Credentials
from physdiff.serving.options import add_credentials, add_listening
from physdiff.serving.status import error_from_status
from physdiff.v1.orchestrator_pb2 import GetModelRequest
from physdiff.v1.orchestrator_pb2_grpc import OrchestratorServiceStub

TOKEN, NEXT = "0123456789abcdef", "fedcba9876543210"
HOST = "127.0.0.1"


def issue(folder, token=TOKEN):
    """A new authority, and a certificate from it that suits both servers and clients."""
    folder.mkdir(exist_ok=True)
    authority = trustme.CA()
    leaf = authority.issue_cert(HOST, "physdiff.test")
    authority.cert_pem.write_to_path(folder / "ca.crt")
    leaf.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    leaf.private_key_pem.write_to_path(folder / "tls.key")
    (folder / "tokens").write_text(f"{token}\n")
    return folder


def serving(folder):
    return {
        "host": HOST,
        "tls_cert": folder / "tls.crt",
        "tls_key": folder / "tls.key",
        "token_file": folder / "tokens",
    }


def calling(folder):
    files = {"ca": "ca.crt", "cert": "tls.crt", "key": "tls.key", "token_file": "tokens"}
    return {name: folder / file for name, file in files.items()}


def outcome(address, **given):
    """Of one call on a new connection: None, or its error."""
    with open_channel(address, credentials := Credentials(**given)) as channel:
        try:
            OrchestratorServiceStub(channel).GetModel(
                GetModelRequest(), metadata=call_metadata(credentials, "test"), timeout=60
            )
        except grpc.RpcError as failure:
            return error_from_status(failure, address)


def test_only_a_caller_with_certificate_and_token_gets_in(start, workers, tmp_path):
    ours, theirs = issue(tmp_path / "ours"), issue(tmp_path / "theirs", NEXT)
    options = serving(ours) | {"client_ca": ours / "ca.crt", "health_port": 0, "log_level": "debug"}
    front, good = start("orchestrator", **options, **workers).ready(), calling(ours)
    assert outcome(front.address, **good) is None
    assert outcome(front.address, **good, server_name="physdiff.test") is None
    assert outcome(f"{front.address},{front.address}", **good) is None
    for wrong in (
        {"token_file": None},
        {"token_file": theirs / "tokens"},
        {"ca": theirs / "ca.crt"},
        {"server_name": "x"},
    ):
        assert isinstance(outcome(front.address, **good | wrong), AuthenticationError), wrong
    for wrong in {"cert": None, "key": None}, {"cert": theirs / "tls.crt", "key": theirs / "tls.key"}:
        assert isinstance(outcome(front.address, **good | wrong), PhysDiffError), wrong
    assert isinstance(outcome(front.address, token=TOKEN), PhysDiffError)  # without TLS
    assert front.metric("physdiff_call_seconds_count", method="GetModel") == 3

    with open_channel(front.address, Credentials(**good)) as channel, pytest.raises(grpc.RpcError) as refusal:
        ProtoReflectionDescriptorDatabase(channel).get_services()
    assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
    with open_channel(front.side_address("health"), Credentials()) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert reply.status == reply.SERVING and "UNIMPLEMENTED" in str(outcome(front.side_address("health")))
    assert front.log and not any(TOKEN in line or NEXT in line for line in front.lines)


def test_every_hop_takes_new_secrets_without_a_restart(start, connect, walk, tmp_path):
    mounted = issue(tmp_path / "mounted")
    old = shutil.copytree(mounted, tmp_path / "old")
    options = serving(mounted) | {"client_ca": mounted / "ca.crt"}
    physics = start("physics", **options)
    behind = {f"worker_{name}": path for name, path in calling(mounted).items()}
    front = start("orchestrator", **options, **behind, physics=physics.address).ready()
    physics.ready()
    assert connect(front, **calling(old)).project(walk.cut(0, 5)).frames == 5

    (mounted / "tls.key").write_text("half written")
    until(lambda: "not started" in str(outcome(front.address, **calling(old))) and front.lines)
    assert "stays in use" in front.log[0]["message"]
    issue(mounted, NEXT)
    until(lambda: "not started" in str(outcome(front.address, **calling(mounted))))
    assert connect(front, **calling(mounted)).project(walk.cut(0, 5)).frames == 5
    assert isinstance(outcome(front.address, **calling(old)), AuthenticationError)
    assert isinstance(outcome(front.address, **calling(mounted) | {"token_file": old / "tokens"}), AuthenticationError)


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="needs grpcurl on PATH")
def test_the_documented_grpcurl_call_works_through_serve_all(tmp_path, monkeypatch):
    monkeypatch.chdir(issue(tmp_path))
    monkeypatch.setenv("PHYSDIFF_TOKEN", TOKEN)
    page = (Path(__file__).parents[2] / "docs/operations.md").read_text()
    (documented,) = re.findall(r"```sh\n(grpcurl .*?)```", page, re.DOTALL)
    options = "--port=0 --tls-cert=tls.crt --tls-key=tls.key --client-ca=ca.crt --token-file=tokens"
    serve = [sys.executable, "-m", "physdiff_client", "serve", "all", *options.split()]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            call = re.sub(r"\S+:50051", address, documented).replace("client.", "tls.")
            reply = json.loads(subprocess.check_output(call, shell=True, timeout=120))
            monkeypatch.setenv("PHYSDIFF_TOKEN", NEXT)
            refusal = subprocess.run(call, shell=True, capture_output=True, text=True, timeout=120)
        finally:
            server.terminate()
        log = [json.loads(line) for line in server.stderr if line.startswith("{")]
    assert reply["motion"]["root_m"] and "Unauthenticated" in refusal.stderr
    assert {line["service"] for line in log} == {"orchestrator", "diffusion", "physics"}


@pytest.mark.parametrize(
    ("arguments", "refusal"),
    [
        ("", None),
        ("--host=::1 --token-file=t", None),
        ("--host=0.0.0.0", "--insecure"),
        ("--host=", "--insecure"),
        ("--host=127.0.0.1.invalid", "--insecure"),
        ("--host=:: --tls-cert=c --tls-key=k", "--insecure"),
        ("--host=0.0.0.0 --insecure", None),
        ("--host=0.0.0.0 --insecure --token-file=t", "in clear"),
        ("--host=0.0.0.0 --client-ca=a", "needs --tls-cert"),
        ("--host=0.0.0.0 --tls-cert=c --tls-key=k --token-file=t", None),
        ("--host=0.0.0.0 --tls-cert=c --tls-key=k --client-ca=a", None),
    ],
)
def test_listening_beyond_loopback_takes_security_or_the_flag(arguments, refusal):
    add_listening(parser := argparse.ArgumentParser(), "physics")
    if refusal:
        with pytest.raises(InvalidInputError, match=refusal):
            security.check_exposure(parser.parse_args(arguments.split()))
    else:
        assert security.check_exposure(parser.parse_args(arguments.split())) is None


def test_a_server_checks_its_exposure_before_it_listens(start, tmp_path):
    with pytest.raises(InvalidInputError, match="--client-ca: needs"):
        start("orchestrator", client_ca=issue(tmp_path) / "ca.crt").ready()


@pytest.mark.parametrize(
    ("target", "in_clear"),
    [
        ("127.0.0.1:1", True),
        ("dns:///localhost:1", True),
        ("[::1]:1,[::1]:2", True),
        ("physdiff.invalid:1", False),
        ("127.0.0.1.invalid:1", False),
        ("127.0.0.1:1,192.0.2.1:1", False),
        ("dns://127.0.0.1:1/physdiff.invalid:1", False),
        ("dns://192.0.2.1:53/localhost:1", False),
    ],
)
def test_a_token_leaves_the_machine_only_in_tls(monkeypatch, target, in_clear):
    monkeypatch.setattr(grpc, "insecure_channel", lambda *_: True)
    monkeypatch.setattr(grpc, "secure_channel", lambda *_: False)
    assert open_channel(target, Credentials(token=TOKEN)) is in_clear


def test_tokens_read_the_same_as_editors_save_them(tmp_path):
    (path := tmp_path / "tokens").write_bytes(f"\ufeff {TOKEN} \r\n\r\n{NEXT}".encode())
    tokens = security.Tokens(path)
    assert tokens.accept(f"Bearer {TOKEN}") and tokens.accept(f"bearer {NEXT}")
    assert not any(map(tokens.accept, ["", "Bearer ", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}"]))
    assert Credentials(token_file=path).bearer() == TOKEN and TOKEN not in repr(Credentials(token=TOKEN))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n", "holds no token"),
        (b"short", "guessed"),
        (b"two words " * 3, "no spaces"),
        (TOKEN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_token_file_is_named_and_not_shown(tmp_path, content, cause):
    (path := tmp_path / "tokens").write_bytes(content)
    with pytest.raises(InvalidInputError, match=f"tokens: .*{cause}") as refusal:
        security.Tokens(path)
    assert "short" not in str(refusal.value).removeprefix(str(path))


def test_bad_certificate_files_are_named(tmp_path):
    ours, theirs = issue(tmp_path / "ours"), issue(tmp_path / "theirs")
    for given, cause in [
        ({"ca": ours / "tokens"}, "no PEM certificate"),
        ({"ca": ours / "absent"}, "No such file"),
        ({"cert": ours / "tls.crt"}, "together"),
        ({"cert": ours / "tls.crt", "key": theirs / "tls.key"}, "its unencrypted key"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            Credentials(**given).pem()


def test_options_override_the_environment_which_workers_calls_ignore(monkeypatch):
    monkeypatch.setenv("PHYSDIFF_TOKEN", TOKEN)
    monkeypatch.setenv("PHYSDIFF_CA", "ca.crt")
    add_credentials(parser := argparse.ArgumentParser())
    add_credentials(parser, "worker-")
    assert Credentials.from_options(parser.parse_args([])) == Credentials(token=TOKEN, ca="ca.crt")
    options = parser.parse_args(["--token-file=t", "--worker-tls"])
    assert Credentials.from_options(options) == Credentials(token_file=Path("t"), ca="ca.crt")
    assert Credentials.from_options(options, "worker-") == Credentials(tls=True)
