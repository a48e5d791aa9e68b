"""Keeps a local worker running: one that dies or hangs is started again, at the same address."""

from __future__ import annotations

import math
import subprocess
import threading
import time
from collections import deque
from typing import TYPE_CHECKING, Any

import grpc

from physdiff.errors import PhysDiffError
from physdiff.serving.channels import HEALTH_CHECK, open_channel
from physdiff.serving.credentials import Credentials

if TYPE_CHECKING:
    from physdiff_client.local import Service

PROBE_S = 5.0  # between health checks, and for each to be answered
_MISSED_PROBES = 3  # in a row, for a worker to be taken for hung. Counting them forgives a machine that was asleep.
# A worker that ends more often than this is left down, since a call that is tried again may be what ends it.
_MOST_RESTARTS, _WITHIN_S = 3, 600.0
_RECONNECT_S = 5.0  # for the orchestrator to find a worker that is back


class Supervisor:
    """Watches a worker that is ready, on a thread of its own, until the worker is killed on purpose."""

    def __init__(self, worker: Service, address: str) -> None:
        self.failure = ""  # why the worker has been left down
        self._worker, self._address = worker, address
        self._back_at = -math.inf  # or infinity while the worker is away
        threading.Thread(target=self._keep_running, daemon=True).start()

    @property
    def is_recovering(self) -> bool:
        """Whether a call that found the worker away is worth another try."""
        return not self.failure and time.monotonic() < self._back_at + _RECONNECT_S

    def _keep_running(self) -> None:
        restarts = deque([-math.inf] * _MOST_RESTARTS, _MOST_RESTARTS)
        while True:
            ending = f"the {self._worker.name} service {self._wait_for_the_end()}"
            if self._worker.is_killed:
                return
            self._back_at = math.inf
            if time.monotonic() - restarts[0] < _WITHIN_S:
                self.failure = f"{ending}, after {_MOST_RESTARTS} restarts in {_WITHIN_S / 60:g} minutes"
                return
            restarts.append(time.monotonic())
            self._worker.relay(f"{ending}; starting it again\n")
            try:
                self._worker.restart(port=self._address.rpartition(":")[2])
            except (PhysDiffError, OSError) as error:
                self.failure = f"{ending}, and could not be started again: {error}"
                return
            self._back_at = time.monotonic()

    def _wait_for_the_end(self) -> str:
        """Wait until the worker has ended, ending it if it hangs. Gives what happened."""
        process, missed = self._worker.process, 0
        while missed < _MISSED_PROBES:
            try:
                return f"ended with status {process.wait(PROBE_S)}"
            except subprocess.TimeoutExpired:
                missed = 0 if self._answers() else missed + 1
        process.kill()
        process.wait()
        return "stopped answering"

    def _answers(self) -> bool:
        with open_channel(self._address, Credentials()) as channel:
            check: Any = channel.unary_unary(HEALTH_CHECK)
            try:
                check(b"", timeout=PROBE_S)
            except grpc.RpcError:
                return False
        return True
