"""The services as child processes on this machine. They end when this process does, however it ends."""

import contextlib
import os
import re
import subprocess
import sys
import threading
import weakref
from typing import IO, cast

from physdiff import command
from physdiff.errors import InvalidInputError, UnavailableError
from physdiff.serving.options import LOOPBACK

PathLike = str | os.PathLike[str]
_DRAIN_S = 25.0


def module_command(service: str) -> list[str]:
    # -P keeps a file in the user's folder, such as random.py, from standing in for a library.
    return [sys.executable, "-P", "-m", f"physdiff_{service}"]


class _Service:
    def __init__(self, name: str, **options: object) -> None:
        self.name = name
        self.said: list[str] = []
        self.process = subprocess.Popen(
            [
                *module_command(name),
                "serve",
                "--exit-with-stdin",
                *(f"--{key}={value}" for key, value in options.items() if value is not None),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,  # so that Ctrl-C reaches only the parent, which stops them in order
        )
        self._output = cast(IO[str], self.process.stdout)

    def wait_until(self, stage: str) -> str:
        """The service's address, once it says that it is `stage`."""
        for line in self._output:
            if announced := re.fullmatch(rf"physdiff\.\S+ {stage} on (\S+)\n", line):
                if stage == "ready":
                    threading.Thread(target=self._relay, daemon=True).start()
                return announced[1]
            self.said.append(line.strip())
        self._output.close()
        status = self.process.wait()
        cause = self.said[-1].removeprefix(command.PREFIX) if self.said else f"exit status {status}"
        if status == command.BAD_INPUT:
            raise InvalidInputError(cause)
        raise UnavailableError(f"the {self.name} service did not start: {cause}")

    def _relay(self) -> None:
        with self._output:
            for line in self._output:
                print(f"[{self.name}] {line}", end="", file=sys.stderr)


def _kill(services: list[_Service]) -> None:
    """The services hold no state, so there is nothing for them to save."""
    for service in services:
        service.process.kill()
    for service in services:
        service.process.wait()
        cast(IO[str], service.process.stdin).close()


class LocalServices:
    """Started and ready when constructed. Only the orchestrator listens on `host`; the workers stay on loopback."""

    def __init__(
        self,
        *,
        model: PathLike | None = None,
        policy: PathLike | None = None,
        diffusion: bool = True,
        device: str = "auto",
        precision: str = "auto",
        host: str = LOOPBACK,
        port: int = 0,
    ) -> None:
        self._services: list[_Service] = []
        self.stop = weakref.finalize(self, _kill, self._services)
        try:
            if diffusion:
                self._services.append(_Service("diffusion", port=0, model=model, device=device, precision=precision))
            # Beside a denoiser on the GPU, the simulator goes there only for batches that gain by it.
            simulator = "auto" if diffusion and device == "cuda" else device
            self._services.append(_Service("physics", port=0, policy=policy, device=simulator))
            # The workers name their ports before they load anything, so all three start side by side.
            workers = {service.name: service.wait_until("starting") for service in self._services}
            self._services.append(_Service("orchestrator", host=host, port=port, **workers))
            self.addresses = {service.name: service.wait_until("ready") for service in reversed(self._services)}
        except BaseException:
            self.stop()
            raise

    @property
    def pids(self) -> dict[str, int]:
        return {service.name: service.process.pid for service in self._services}

    @property
    def hardware(self) -> list[str]:
        said = (line for service in self._services for line in service.said)
        return [line for line in said if line.startswith(("Denoising on ", "Simulating on "))]

    def check(self) -> None:
        for service in self._services:
            if (status := service.process.poll()) is not None:
                raise UnavailableError(f"the {service.name} service ended with status {status}")

    def drain(self) -> None:
        """Stop, after the calls under way have been answered."""
        orchestrator = self._services[-1].process
        orchestrator.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            orchestrator.wait(_DRAIN_S)
        self.stop()
