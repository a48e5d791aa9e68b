"""The services as child processes on this machine. They end when this process does, however it ends."""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import threading
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, TypedDict, cast

from physdiff import command
from physdiff.errors import InvalidInputError, UnavailableError
from physdiff.serving import options as serving

PathLike = str | os.PathLike[str]

_METRICS_PORT_OFFSETS = {"diffusion": 1, "physics": 2}  # from the orchestrator's
_EXIT_S = 5.0  # that the orchestrator gets to end, once its calls have had their time


class LocalOptions(TypedDict, total=False):
    model: PathLike | None  # weights from `physdiff train denoiser`, or an MDM checkpoint, in place of the shipped ones
    examples: PathLike | None  # a CSV of clips and their captions, which rare moves may start from
    policy: PathLike | None  # weights from `physdiff train policy`, likewise
    diffusion: bool  # False starts sooner and needs no torch, for a client that only projects
    device: str  # "auto", "cpu" or "cuda"
    engine: str  # the simulator: "auto", "mujoco", "warp" or "physx"
    precision: str  # "auto", or "fp32" to keep the denoiser from using 16 bits


def module_command(service: str) -> list[str]:
    # -P keeps a file in the user's folder, such as random.py, from standing in for a library.
    return [sys.executable, "-P", "-m", f"physdiff_{service}"]


def _as_flags(options: dict[str, object]) -> list[str]:
    """Options as a command's arguments. True is a switch; False and None are left out."""
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif value is not None and value is not False:
            flags.append(f"{flag}={value}")
    return flags


class Service:
    """One service's process. `options` are those of `physdiff serve`."""

    def __init__(self, name: str, **options: object) -> None:
        self.name = name
        self.is_killed = False  # on purpose, so that it is not started again
        self._options = {"log_level": "warning"} | options
        self._folder = Path.cwd()  # that relative paths are from, wherever this process goes later
        self._changing = threading.Lock()
        self._start()

    def _start(self) -> None:
        self.said: list[str] = []
        self.process = subprocess.Popen(
            [*self.command(), "serve", "--exit-with-stdin", *_as_flags(self._options)],
            cwd=self._folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,  # so that Ctrl-C reaches only the parent, which stops them in order
        )
        self._output = cast(IO[str], self.process.stdout)

    def restart(self, **options: object) -> None:
        """Start a service that has ended, with these of its options changed, and wait until it is ready."""
        with self._changing:
            if self.is_killed:
                raise UnavailableError(f"the {self.name} service was stopped")
            cast(IO[str], self.process.stdin).close()
            self._options |= options
            self._start()
        self.wait_until("ready")

    def kill(self) -> None:
        with self._changing:
            self.is_killed = True
            self.process.kill()

    def command(self) -> list[str]:
        return module_command(self.name)

    def relay(self, line: str) -> None:
        """Pass on a line that the service printed once it was ready. A line of its JSON log names it already."""
        print(line if line.startswith("{") else f"[{self.name}] {line}", end="", file=sys.stderr)

    def wait_until(self, stage: str) -> str:
        """The service's address, once it says that it is `stage`."""
        for line in self._output:
            if announced := re.fullmatch(rf"physdiff\.\S+ {stage} on (\S+)\n", line):
                if stage == "ready":
                    threading.Thread(target=self._read_on, args=[self._output], daemon=True).start()
                return announced[1]
            self.said.append(line.strip())
        self._output.close()
        status = self.process.wait()
        cause = self.said[-1].removeprefix(command.PREFIX) if self.said else f"exit status {status}"
        if status == command.BAD_INPUT:
            raise InvalidInputError(cause)
        raise UnavailableError(f"the {self.name} service did not start: {cause}")

    def _read_on(self, output: IO[str]) -> None:
        with output:
            for line in output:
                self.relay(line)


def kill(services: Sequence[Service]) -> None:
    """End services at once. They hold no state, so there is nothing for them to save."""
    for service in services:
        service.kill()
    for service in services:
        service.process.wait()
        cast(IO[str], service.process.stdin).close()


def _worker_options(front: dict[str, Any], name: str) -> dict[str, Any]:
    """The options that a worker takes over from `front`, which are the orchestrator's."""
    options = {key: front[key] for key in ("log_level", "trace") if key in front} | {"port": 0}
    if front.get("metrics_port"):
        options["metrics_port"] = front["metrics_port"] + _METRICS_PORT_OFFSETS[name]
    return options


class LocalServices:
    """All the services, started and ready when this is constructed. The workers stay on loopback.

    A worker that dies or hangs is started again. Meanwhile, the orchestrator's health check fails.
    """

    def __init__(
        self,
        *,
        model: PathLike | None = None,
        examples: PathLike | None = None,
        policy: PathLike | None = None,
        diffusion: bool = True,
        device: str = "auto",
        engine: str = "auto",
        precision: str = "auto",
        host: str = serving.LOOPBACK,
        port: int = 0,
        listening: argparse.Namespace | None = None,
        wait: bool = True,
    ) -> None:
        """Start the services.

        Args:
            listening: the options of `add_listening`, for the orchestrator. Without it, the services are quiet.
            wait: False returns while the workers load, and leaves `wait` to be called.
        """
        front: dict[str, Any] = serving.listening(listening) if listening else {"host": host, "port": port}
        self._front, self._drain_s = front, front.get("drain_seconds", serving.DRAIN_S)
        self._services: list[Service] = []
        self.stop = weakref.finalize(self, kill, self._services)
        with self._stopping_on_error():
            if diffusion:
                denoiser = {"model": model, "examples": examples, "device": device, "precision": precision}
                self._services.append(Service("diffusion", **denoiser, **_worker_options(front, "diffusion")))
            # Beside a denoiser on the GPU, the simulator goes there only for batches that gain by it.
            simulator = "auto" if diffusion and device == "cuda" else device
            physics = {"policy": policy, "device": simulator, "engine": engine}
            self._services.append(Service("physics", **physics, **_worker_options(front, "physics")))
        if wait:
            self.wait()

    def wait(self) -> None:
        """Start the orchestrator, and wait until all are ready."""
        with self._stopping_on_error():
            from physdiff_client.supervising import Supervisor  # gRPC loads while the workers do

            # The workers name their ports before they load anything, so all three start side by side.
            workers = {service.name: service.wait_until("starting") for service in self._services}
            workers.setdefault("diffusion", "")  # or the orchestrator would look for one on the usual port
            self._services.append(Service("orchestrator", **self._front, **workers, watch_workers=True))
            self.addresses = {service.name: service.wait_until("ready") for service in reversed(self._services)}
            self._supervisors = [Supervisor(worker, self.addresses[worker.name]) for worker in self._services[:-1]]

    @contextlib.contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.stop()
            raise

    @property
    def pids(self) -> dict[str, int]:
        return {service.name: service.process.pid for service in self._services}

    @property
    def hardware(self) -> list[str]:
        said = (line for service in self._services for line in service.said)
        return [line for line in said if line.startswith(tuple(serving.HARDWARE_LINES.values()))]

    @property
    def is_recovering(self) -> bool:
        """Whether a worker is being started again, or has only just been."""
        return any(supervisor.is_recovering for supervisor in self._supervisors)

    def check(self) -> None:
        """Raise if any service has ended for good."""
        if (status := self._services[-1].process.poll()) is not None:
            raise UnavailableError(f"the orchestrator service ended with status {status}")
        for supervisor in self._supervisors:
            if supervisor.failure:
                raise UnavailableError(supervisor.failure)

    def drain(self) -> None:
        """Stop, after the calls under way have been answered."""
        orchestrator = self._services[-1].process
        orchestrator.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            orchestrator.wait(self._drain_s + _EXIT_S)
        self.stop()
