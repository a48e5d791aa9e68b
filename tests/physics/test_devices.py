import os
import subprocess
import sys
from argparse import Namespace

import pytest
import torch
import warp as wp

from physdiff.errors import InvalidInputError
from physdiff_physics import __main__ as service
from physdiff_physics import devices
from physdiff_physics.training import run


@pytest.fixture
def with_a_gpu(monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda name: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(wp, "is_cuda_available", lambda: True)

    def install(capability=(8, 6), torch_builds="sm_75 sm_80 sm_90", warp_builds=(75, 80, 90)):
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", torch_builds.split)
        monkeypatch.setattr(wp, "get_cuda_supported_archs", lambda: list(warp_builds))

    install()
    return install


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


@pytest.mark.parametrize(
    ("capability", "torch_builds", "warp_builds", "cause"),
    [
        ((6, 1), "sm_75 sm_80 compute_90", (52, 61, 75), "torch finds no CUDA device that it supports"),
        ((7, 5), "sm_80 sm_90", (75, 80), "torch finds no CUDA device that it supports"),
        ((7, 0), "sm_70 sm_80", (52, 70), "7.0, and simulating needs 7.5"),  # CUDA 13 compiles the controller
        ((7, 5), "sm_75 sm_80", (80, 90), "7.5, and simulating needs 8.0"),
        ((7, 5), "sm_75 sm_80", (75, 80), None),
        ((8, 9), "sm_75 sm_86", (75, 89), None),
        ((12, 0), "sm_80 compute_90", (75, 90), None),
    ],
)
def test_auto_takes_only_a_gpu_that_the_libraries_support(with_a_gpu, capability, torch_builds, warp_builds, cause):
    with_a_gpu(capability, torch_builds, warp_builds)
    reason = devices.why_not_gpu("auto", 4096, threads=1)
    assert cause in reason if cause else reason is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--engine=warp", "--engine: torch finds no CUDA device"),
        ("--engine=warp --device=cpu", "--engine: needs a GPU"),
        ("--engine=mujoco --device=cuda", "--device: MuJoCo runs on the CPU"),
        ("--engine=physx", "--engine: physx needs PhysDiff's [physx] extra"),
        ("--require-gpu --batch=4096 --threads=1", "--require-gpu: torch finds no CUDA device"),
    ],
)
def test_the_service_does_not_fall_back_from_what_was_asked(with_a_gpu, monkeypatch, capsys, arguments, message):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(service, "find_spec", lambda name: None)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(sys, "argv", ["physdiff", "serve", "--port=0", *arguments.split()])
    assert service.main() == 2 and message in capsys.readouterr().err


def test_a_command_passes_its_engine_on_to_the_service(stored, tmp_path):
    project = [sys.executable, "-m", "physdiff_client", "project", stored / "walk-format-1.npz", "-o", "out.npz"]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    refused = subprocess.run([*project, "--engine=warp"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert refused.returncode == 2 and refused.stderr.startswith("physdiff: --engine: ")


def test_the_trainer_refuses_a_gpu_that_torch_does_not_support(with_a_gpu):
    with_a_gpu(capability=(6, 1))
    with pytest.raises(InvalidInputError, match="no CUDA device that it supports"):
        run.train(Namespace(device="cuda"))


def test_the_service_says_what_it_picked_and_refuses_an_absent_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    serve = [sys.executable, "-m", "physdiff_physics", "serve", "--port=0"]
    refused = subprocess.run([*serve, "--device=cuda"], capture_output=True, text=True, timeout=60)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1) and "--device: " in refused.stderr
    with subprocess.Popen([*serve, "--exit-with-stdin"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        said = process.stdout.readline()
        process.stdin.close()
    assert said == b"Simulating on cpu: 64 worlds at once are too few for a GPU\n"
