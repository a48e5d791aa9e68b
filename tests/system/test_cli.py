import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from physdiff_client import Motion, PhysDiffClient
from physdiff_client.cli import main

PHYSDIFF = [sys.executable, "-m", "physdiff_client"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, stored):
    """Runs a command in a folder that holds walk.npz."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(stored / "walk-format-1.npz", "walk.npz")
    return lambda *arguments: (main([*map(str, arguments)]), *capsys.readouterr())


def test_generate_starts_its_own_services_and_writes_every_format(run, client, tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('a file in the working folder was imported')")
    status, out, err = run("generate", "a person runs", "--seconds=1", "--seed=4", "-oa.npz", "-oa.bvh", "-ob/a.gif")
    assert (status, err) == (0, "") and "seed 4" in out and "Phys-Err" in out
    expected = client.generate("a person runs", seconds=1, seed=4).joints
    for name in "a.npz", "a.bvh":
        assert_allclose(Motion.load(name).joints, expected, atol=1e-6)
    assert (tmp_path / "b/a.gif").read_bytes().startswith(b"GIF89a")


def test_generate_with_no_condition(run, client):
    assert (
        run("generate", "--unconditional", "--steps=2", "--schedule=none", "-oa.npz", "--server", client.target)[0] == 0
    )
    assert Motion.load("a.npz").recipe.segments[0].unconditional


def test_convert_score_and_project_several_motions(run, walk, services):
    np.save("two.npy", np.stack([walk.joints + np.array([0, 0.105, 0]), walk.joints]))
    assert run("convert", "two.npy", "two.bvh", "--fps=30")[0] == 0
    assert float(run("score", "two_00.bvh")[1].split()[1]) == pytest.approx(100, abs=5)
    assert run("project", "two.npy", "--fps=30", "-oclean.bvh", "--server", services.addresses["orchestrator"])[0] == 0
    assert all(float(run("score", f"clean_0{n}.bvh")[1].split()[1]) < 3 for n in (0, 1))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["generate", "", "-owalk.npz", "SERVER"], "prompt: is empty"),
        (["generate", "walk", "--seconds=-2", "-owalk.npz", "SERVER"], "seconds: must be"),
        (["generate", "walk", "--schedule=a\nb", "-owalk.npz", "SERVER"], "schedule: "),
        (["generate", "walk", "--seconds=soon", "-owalk.npz"], "--seconds"),
        (["generate", "walk", "-oa.blend"], "the formats are npz, "),
        (["generate", "walk", "-oa.npz", "--format=bvh"], "--format: is for --from"),
        (["generate", "--from=shots.csv", "-oout"], "shots.csv: no such file"),
        (["generate", "--from=walk.npz", "-oout"], "is not UTF-8"),
        (["generate", "--from=shots.csv", "-oa", "-ob"], "give one folder"),
        (["generate", "--from=shots.csv", "-oout", "--format=blend"], "--format: cannot write"),
        (["actions", "--ca=walk.npz"], "--ca: needs --server"),
        (["actions", "--token-file=absent", "SERVER"], "absent"),
        (["generate", "walk", "--seconds=61", "-oa.gif"], "at most 60 s"),
        (["generate", "walk", "--model=a", "-owalk.npz", "SERVER"], "--model"),
        (["project", "walk.npz", "--policy=walk.npz", "-oa.npz"], "cannot be read as safetensors"),
        (["project", "walk.npz", "-o./walk.npz"], "is the input"),
        (["score", "no\x1b[2Jfile.bvh"], r"no\x1b[2Jfile.bvh: no such file"),
        (["convert", "walk.npz"], "OUT"),
        ([], "COMMAND"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(run, services, tmp_path, stored, arguments, cause):
    status, out, err = run(
        *(f"--server={services.addresses['orchestrator']}" if each == "SERVER" else each for each in arguments)
    )
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [(stored / "walk-format-1.npz").read_bytes()]


def test_a_server_that_is_not_there(run):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        status, _, err = run("project", "walk.npz", "-oa.npz", f"--server=127.0.0.1:{unused.getsockname()[1]}")
    assert (status, err.count("\n")) == (1, 1) and "is unavailable" in err


def test_a_port_in_use_is_not_shared(services):
    port = services.addresses["orchestrator"].rpartition(":")[2]
    second = subprocess.run(
        [*PHYSDIFF, "serve", "orchestrator", "--port", port], capture_output=True, text=True, timeout=30
    )
    assert second.returncode == 1 and "the port is in use" in second.stderr


def test_serve_all_finishes_its_calls_and_stops_on_sigterm():
    with subprocess.Popen([*PHYSDIFF, "serve", "all", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            with PhysDiffClient(server.stdout.readline().split()[-1]) as client:
                last = client.generate("a person walks", steps=20, on_progress=lambda *_: server.terminate())
                assert last.frames == 150
        finally:
            server.terminate()
        assert server.wait(30) == 0


def test_services_end_when_their_owner_is_killed():
    script = "from physdiff_client.local import *; s = LocalServices(diffusion=False); print(*s.addresses.values(), flush=True); input()"  # noqa: E501
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as owner:
        ports = [int(address.rpartition(":")[2]) for address in owner.stdout.readline().split()]

        def listening():
            for port in ports:
                with socket.socket() as probe:
                    yield probe.connect_ex(("127.0.0.1", port)) == 0

        assert list(listening()) == [True, True]
        os.kill(owner.pid, signal.SIGKILL)
    deadline = time.monotonic() + 20
    while any(listening()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(listening())


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_the_device_is_named_and_an_absent_one_is_an_error(run):
    generate = "generate", "a person walks", "--seconds=0.5", "--preset=fast", "-oa.npz"
    status, _, err = run(*generate, "--device=auto", "--precision=fp32")
    assert status == 0 and "Denoising on the CPU, in float32" in err and "Simulating on cpu" in err
    status, _, err = run(*generate, "--device=cuda")
    assert status == 2 and "--device: torch finds no CUDA device" in err
