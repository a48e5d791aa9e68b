"""The time and memory that the physics service takes for ever longer clips. It reads /proc, so needs Linux."""

import re
import time
from pathlib import Path

import numpy as np

from physdiff_client import Motion, PhysDiffClient
from physdiff_client.local import LocalServices


def peak_mb(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def main() -> None:
    with PhysDiffClient.local() as client:
        timeline = [(f"a person {does}", 10.0) for does in ("walks forward", "is boxing", "dances")]
        part = client.generate(timeline, seed=0, schedule="none")
    print("| Minutes | Time, s | Memory above idle, MB | Status |\n" + "|---" * 4 + "|")
    to_and_fro = [*range(part.frames), *range(part.frames - 2, 0, -1)]
    for minutes in 1, 5, 10:
        order = np.resize(to_and_fro, round(minutes * 60 * part.fps))
        motion = Motion(part.root[order], part.rotations[order], part.fps)
        services = LocalServices(diffusion=False)
        with PhysDiffClient(services.addresses["orchestrator"]) as client:
            idle, start = peak_mb(services.pids["physics"]), time.perf_counter()
            report = client.project(motion).report
            seconds, memory = time.perf_counter() - start, peak_mb(services.pids["physics"]) - idle
        services.stop()
        assert report
        print(f"| {minutes} | {seconds:.2f} | {memory:.0f} | `{report.status}` |")


if __name__ == "__main__":
    main()
