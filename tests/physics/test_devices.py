import subprocess
import sys

import pytest
import torch
import warp as wp

from physdiff_physics import devices


@pytest.fixture
def with_a_gpu(monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda name: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(wp, "is_cuda_available", lambda: True)


def test_auto_takes_the_gpu_for_many_worlds_only(with_a_gpu):
    assert devices.why_not_gpu("auto", 4096, threads=8) is None and devices.why_not_gpu("cuda", 1, threads=8) is None
    assert "too few" in devices.why_not_gpu("auto", 64, threads=8)
    assert devices.why_not_gpu("cpu", 4096, threads=8)


@pytest.mark.parametrize(
    ("owner", "name", "cause"),
    [(devices, "find_spec", "[gpu] extra"), (torch.cuda, "is_available", "torch"), (wp, "is_cuda_available", "Warp")],
)
def test_what_is_missing_is_named(with_a_gpu, monkeypatch, owner, name, cause):
    monkeypatch.setattr(owner, name, lambda *_: None)
    assert cause in devices.why_not_gpu("cuda", 4096, threads=1)


def test_the_service_says_what_it_picked_and_refuses_an_absent_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    serve = [sys.executable, "-m", "physdiff_physics", "serve", "--port=0"]
    refused = subprocess.run([*serve, "--device=cuda"], capture_output=True, text=True, timeout=60)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1) and "--device: " in refused.stderr
    with subprocess.Popen([*serve, "--exit-with-stdin"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as service:
        service.stdout.readline()
        said = service.stdout.readline()
        service.stdin.close()
    assert said == b"Simulating on cpu: 64 worlds at once are too few for a GPU\n"
