"""How many cores this process may keep busy. Libraries count the machine's, which a container's limit is far below."""

import math
import os
from pathlib import Path


def available(root: Path = Path("/")) -> int:
    """The number of whole cores. A thread for a fraction of one would be throttled, and hold up the others."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(min([allowed, *map(_quota, _cgroups(root))])))


def limit_threads() -> None:
    """Hold torch and NumPy, before they load, to the available cores. With no limit, they choose for themselves."""
    if (cores := available()) != os.cpu_count():
        os.environ.setdefault("OMP_NUM_THREADS", str(cores))


def _cgroups(root: Path) -> list[Path]:
    """The process's groups and all above them. A container may see only the top, which is then its own."""
    listing, folders = root / "proc/self/cgroup", []
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, group = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            mount = root / ("sys/fs/cgroup/cpu" if controllers else "sys/fs/cgroup")  # v1, or v2
            inside = Path(group.lstrip("/"))
            folders += [mount / each for each in (inside, *inside.parents)]
    return folders


def _quota(folder: Path) -> float:
    files = (folder / name for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"))  # v2, then v1
    quota, period = " ".join(file.read_text() for file in files if file.exists()).split() or ("max", "")
    return math.inf if quota in ("max", "-1") else int(quota) / int(period)
