"""A channel to an orchestrator, and the decision to try a call again. Each client supplies its own way to wait."""

import abc
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import grpc

from physdiff.errors import OverloadedError, UnavailableError
from physdiff.serving.channels import call_metadata, new_request_id, pauses
from physdiff.serving.credentials import Credentials
from physdiff.serving.status import error_from_status
from physdiff_client.local import LocalServices

T = TypeVar("T")
PATIENCE_S = 60.0  # of pauses in one call that has no timeout
_FIRST_CONTACT_S = 4.0  # for an address that has never answered
_HINT = "check the address, and whether the server takes TLS or needs a certificate"


class Connection(abc.ABC):
    """A client's way to the orchestrator. In the blocking client, its coroutines finish without being suspended."""

    def __init__(self, target: str, credentials: Credentials | None) -> None:
        self.target = target
        self.timeout: float | None = None
        self.credentials = credentials or Credentials.from_environment()
        self.services: LocalServices | None = None
        self._has_answered = False

    @abc.abstractmethod
    async def check_health(self, **options: Any) -> None:
        """Send an empty `HEALTH_CHECK`, and ignore the reply."""

    @abc.abstractmethod
    async def unary(self, method: str, request: Any, **options: Any) -> Any:
        """The reply of one of the orchestrator's methods. `options` are gRPC's."""

    @abc.abstractmethod
    async def stream(
        self, method: str, request: Any, receive: Callable[[Any], Awaitable[None]], **options: Any
    ) -> None:
        """Pass each reply to `receive`. Any interruption cancels the call, so that the services stop too."""

    @abc.abstractmethod
    async def compute(self, work: Callable[..., T], *arguments: Any) -> T:
        """The result of `work(*arguments)`, computed where it holds up no event loop."""

    @abc.abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    async def retrying(self, attempt: Callable[..., Awaitable[T]]) -> T:
        """Call `attempt` with gRPC's options until it succeeds, fails for good, or runs out of time."""
        start, request_id = time.monotonic(), new_request_id()
        backoff = pauses(PATIENCE_S if self.timeout is None else math.inf)

        def options() -> dict[str, Any]:
            left_s = None if self.timeout is None else start + self.timeout - time.monotonic()
            return {"timeout": left_s, "metadata": call_metadata(self.credentials, request_id)}

        while True:
            if not self._has_answered and await self._is_there(options()):
                self._has_answered = True
            try:
                result = await attempt(**options())
            except grpc.RpcError as status:
                error = error_from_status(status, self.target)
            else:
                self._has_answered = True
                return result
            if not isinstance(error, UnavailableError):
                raise error
            if isinstance(error, OverloadedError):
                self._has_answered = True
            pause = next(backoff, None)
            if pause is None or not self._may_retry(error, time.monotonic() - start + pause):
                raise error if self._has_answered else UnavailableError(f"{error} ({_HINT})")
            await self.sleep(pause)

    async def _is_there(self, options: dict[str, Any]) -> bool:
        """Whether a server answers at all. A call's own status is the same for a wrong address and a server lost."""
        try:
            await self.check_health(**options)
        except grpc.RpcError as status:
            return status.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
        return True

    def _may_retry(self, error: UnavailableError, elapsed_s: float) -> bool:
        if self.services and not isinstance(error, OverloadedError):
            self.services.check()  # says why, if a service is down for good
            if not self.services.is_recovering:
                return False
        if not self._has_answered and elapsed_s > _FIRST_CONTACT_S:
            return False
        return self.timeout is None or elapsed_s < self.timeout


class Client:
    """What both clients show of their connection."""

    _connection: Connection

    @property
    def target(self) -> str:
        return self._connection.target

    @property
    def timeout(self) -> float | None:
        return self._connection.timeout

    @timeout.setter
    def timeout(self, seconds: float | None) -> None:
        self._connection.timeout = seconds

    @property
    def hardware(self) -> list[str]:
        """What local services said that they run on."""
        return self._connection.services.hardware if self._connection.services else []
