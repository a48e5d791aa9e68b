"""Replicas of the real services as processes, to be watched, killed and restarted. It needs Linux."""

import contextlib
import json
import random
import signal
import time
import urllib.request
from collections.abc import Callable, Iterator
from typing import Any, Self

import psutil
from prometheus_client.parser import text_string_to_metric_families

from physdiff_client.local import Service, kill

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def until(condition: Callable[[], object], limit_s: float = 90) -> None:
    deadline = time.monotonic() + limit_s
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {limit_s:g} s for {condition}")
        time.sleep(0.02)


def own_loopback() -> str:
    """An address of this machine that nothing else uses, so that a replica's port stays free while it is down."""
    return f"127.{random.randint(64, 127)}.{random.randint(0, 255)}.{random.randint(1, 254)}"


class Replica(Service):
    def __init__(self, name: str, **options: object) -> None:
        self.options: dict[str, Any] = {"host": own_loopback(), "port": 0, "metrics_port": 0} | options
        self.lines: list[str] = []
        super().__init__(name, **self.options)
        self._address = ""

    @property
    def address(self) -> str:
        self._address = self._address or self.wait_until("starting")
        return self._address

    def ready(self) -> Self:
        assert self.address == self.wait_until("ready")
        return self

    def relay(self, line: str) -> None:
        self.lines.append(line)

    @property
    def log(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.lines]

    def side_address(self, kind: str) -> str:
        """Of "health" or "metrics"."""
        return next(line.split()[-1] for line in self.said if f" {kind} on " in line)

    def metric(self, name: str, **labels: str) -> float:
        """The sum of its samples that have these labels."""
        with _DIRECT.open(f"http://{self.side_address('metrics')}/metrics") as page:
            families = text_string_to_metric_families(page.read().decode())
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    @property
    def memory_mb(self) -> tuple[float, float]:
        """Its own, and with the pages of files that it has mapped."""
        memory = psutil.Process(self.process.pid).memory_info()
        return (memory.rss - memory.shared) / 2**20, memory.rss / 2**20

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Cluster:
    """So many replicas of each service. `front` are the orchestrators' options."""

    def __init__(self, replicas: int, **front: object) -> None:
        self.replicas = [Replica(name) for name in ("diffusion", "physics") for _ in range(replicas)]
        try:
            workers = {name: self.target(name) for name in ("diffusion", "physics")}
            self.replicas += [Replica("orchestrator", **workers, **front) for _ in range(replicas)]
            for replica in self.replicas:
                replica.ready()
        except BaseException:
            kill(self.replicas)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        kill(self.replicas)

    def __getitem__(self, name: str) -> list[Replica]:
        return [replica for replica in self.replicas if replica.name == name]

    def target(self, name: str) -> str:
        return ",".join(replica.address for replica in self[name])

    def metric(self, service: str, name: str, **labels: str) -> float:
        return sum(replica.metric(name, **labels) for replica in self[service])

    def replace(self, old: Replica) -> Replica:
        """Kill it if it still runs, and start another at its address."""
        kill([old])
        new = Replica(old.name, **old.options | {"port": old.address.rpartition(":")[2]})
        self.replicas[self.replicas.index(old)] = new
        return new.ready()
