import asyncio
import subprocess
import sys

import pytest
import trustme

from physdiff_client import AsyncPhysDiffClient, AuthenticationError, Credentials, PhysDiffClient
from physdiff_client.cli import main

TOKEN = "correct-horse-battery-staple"
QUICK = ["--seconds=0.5", "--steps=2", "--schedule=none"]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("keys"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca")
    for name in "127.0.0.1", "artist":
        issued = authority.issue_cert(name)
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.crt")
        issued.private_key_pem.write_to_path(folder / f"{name}.key")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca")
    (folder / "token").write_text(f"{TOKEN}\n")
    return folder


@pytest.fixture(scope="module")
def target(keys):
    """`serve all`, with mutual TLS and a token."""
    options = ["--tls-cert=127.0.0.1.crt", "--tls-key=127.0.0.1.key", "--client-ca=ca", "--token-file=token"]
    arguments = [sys.executable, "-m", "physdiff_client", "serve", "all", "--port=0", *options]
    with subprocess.Popen(arguments, cwd=keys, stdout=subprocess.PIPE, text=True) as server:
        yield next(line for line in server.stdout if line.startswith("PhysDiff ready")).split()[-1]
        server.terminate()


@pytest.fixture
def files(keys):
    return {"ca": keys / "ca", "cert": keys / "artist.crt", "key": keys / "artist.key"}


def test_both_clients_take_credentials_or_the_environment(target, files, monkeypatch):
    async def actions():
        async with AsyncPhysDiffClient(target, credentials=Credentials(token=TOKEN, **files)) as client:
            return await client.actions()

    expected = asyncio.run(actions())
    for name, value in (files | {"token": TOKEN}).items():
        monkeypatch.setenv(f"PHYSDIFF_{name.upper()}", str(value))
    with PhysDiffClient(target) as client:
        assert "walk" in expected and client.actions() == expected


def test_a_wrong_token_or_authority_is_an_authentication_error(target, files, keys):
    for wrong in {"token": TOKEN.upper()}, {"token": TOKEN, "ca": keys / "other-ca"}:
        with (
            PhysDiffClient(target, credentials=Credentials(**files | wrong)) as client,
            pytest.raises(AuthenticationError),
        ):
            client.actions()


def test_every_command_that_calls_a_server_takes_credentials(target, files, keys, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shots.csv").write_text("name,prompt\na,walk\nb,run")
    options = [f"--server={target}", *(f"--{name}={path}" for name, path in files.items())]
    for command in (
        ["actions"],
        ["generate", "walk", "-oa.npz", *QUICK],
        ["project", "a.npz", "-ob.npz"],
        ["generate", "--from=shots.csv", "-oout", *QUICK],
    ):
        assert main([*command, *options]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert "token" in line and main([*command, *options, f"--token-file={keys / 'token'}"]) == 0


def test_local_services_ignore_a_servers_credentials_in_the_environment(files, monkeypatch, walk):
    monkeypatch.setenv("PHYSDIFF_CA", str(files["ca"]))
    with PhysDiffClient.local(diffusion=False) as client:
        assert client.project(walk).frames == walk.frames
