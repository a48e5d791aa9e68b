"""How many threads the services start, and that they never outlive a client."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from tests.harness.cluster import until

from physdiff.serving import cpus

CLIENT = """
from physdiff_client import PhysDiffClient
PhysDiffClient.local().generate("a person walks", steps=1000, on_progress=lambda *_: print(flush=True) or input())
"""


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("moment", [1, 3, "generating"], ids=["just begun", "loading", "generating"])
def test_a_killed_client_leaves_no_process(moment):
    with subprocess.Popen([sys.executable, "-c", CLIENT], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        process = psutil.Process(client.pid)
        if moment == "generating":
            assert client.stdout.readline()
        else:
            until(lambda: len(process.children()) >= moment)
        process.suspend()
        started = process.children(recursive=True)
        client.kill()
    assert started
    until(lambda: not any(map(is_running, started)))


def test_local_services_are_quiet():
    script = "from physdiff_client import *; PhysDiffClient.local().generate('a person walks', seconds=1, steps=2)"
    assert subprocess.check_output([sys.executable, "-c", script], stderr=subprocess.STDOUT) == b""


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "400000 100000"}, 4),
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 48),
        ("0::/", {"cpu.max": "9000000 100000"}, 48),
        ("0::/pod/box", {"pod/cpu.max": "300000 100000", "pod/box/cpu.max": "max 100000"}, 3),
        ("5:cpuset:/\n4:cpu,cpuacct:/pod", {"cpu/cpu.cfs_quota_us": "150000", "cpu/cpu.cfs_period_us": "50000"}, 3),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 48),
        ("", {}, 48),
    ],
)
def test_cores_follow_the_quota_and_the_affinity(tmp_path, monkeypatch, groups, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(48))
    for name, text in {
        "proc/self/cgroup": groups,
        **{f"sys/fs/cgroup/{n}": t + "\n" for n, t in files.items()},
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpus.available(tmp_path) == cores


@pytest.mark.parametrize(
    ("service", "threads"),
    [("diffusion", "__import__('torch').get_num_threads()"), ("physics", "options.threads")],
)
def test_a_quota_of_one_core_gives_a_worker_one_thread(monkeypatch, service, threads):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    script = f"""
from physdiff.serving import cpus
cpus.available = lambda: 1
from physdiff_{service} import __main__ as process
process._serve = lambda options: print({threads})
process.main()
"""
    assert subprocess.check_output([sys.executable, "-c", script, "serve"]) == b"1\n"


def test_a_service_blocks_no_read_on_standard_input_and_still_ends_with_it(start):
    process = start("orchestrator").ready().process
    assert Path(f"/proc/{process.pid}/fd/0").readlink() == Path(os.devnull)
    process.stdin.close()
    assert process.wait(30) == 0
