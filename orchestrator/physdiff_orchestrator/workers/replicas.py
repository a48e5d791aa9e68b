"""One worker service, however many replicas it has: a call goes on to the next until one answers."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import grpc

from physdiff.errors import AuthenticationError, ModelChangedError, OverloadedError, UnavailableError
from physdiff.serving import logs, metrics, tracing, turns
from physdiff.serving.channels import HEALTH_CHECK, REQUEST_COST, call_metadata, open_aio_channel, pauses
from physdiff.serving.credentials import Credentials
from physdiff.serving.secrets import Pem, Rotating
from physdiff.serving.status import error_from_status

PATIENCE_S = 10.0  # with a service of which no replica answers
ANSWER_S = 5.0  # for a health check
_WATCH_S = 1.0  # between health checks
_OTHER_MODELS = 24  # replies in a row, after which no replica is taken to serve a request's model
# gRPC waits ever longer, up to two minutes, before it looks up a name that has failed, and no option changes that.
# A new channel looks at once, so one that reaches no replica is kept only until it is this old.
LOST_S = 5.0


class _Link(NamedTuple):
    channel: grpc.aio.Channel
    stub: Any
    pem: Pem  # the certificates that it was opened with
    opened_at: float

    def is_lost(self) -> bool:
        reaches_none = self.channel.get_state() == grpc.ChannelConnectivity.TRANSIENT_FAILURE
        return reaches_none and time.monotonic() - self.opened_at > LOST_S


class Replicas:
    def __init__(
        self, name: str, stub: Callable[[grpc.aio.Channel], Any], target: str, credentials: Credentials
    ) -> None:
        """An empty `target` stands for a service that was not started."""
        self._name, self._target, self._credentials = f"the {name} service", target, credentials
        self.fault = ""  # what `watch` has found
        self._make_stub = stub
        self._opened: _Link | None = None
        self._closing: set[asyncio.Task[None]] = set()
        if target:
            self._link = Rotating(self._fit_link)

    def _fit_link(self) -> _Link:
        """The channel to use. New certificates take a new one, and so does a service that has been lost."""
        pem, old = self._credentials.pem(), self._opened
        if old and old.pem == pem and not old.is_lost():
            return old
        channel = open_aio_channel(self._target, self._credentials)
        self._opened = _Link(channel, self._make_stub(channel), pem, time.monotonic())
        if old:
            closing = asyncio.create_task(old.channel.close(grace=math.inf))
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        return self._opened

    async def watch(self) -> None:
        """Keep `fault` up to date, from the first time that the service answers."""
        has_answered = False
        while self._target:
            check: Any = self._link().channel.unary_unary(HEALTH_CHECK)
            try:
                await check(b"", timeout=ANSWER_S, metadata=call_metadata(self._credentials, ""))
                has_answered, self.fault = True, ""
            except grpc.aio.AioRpcError:
                self.fault = f"{self._name} does not answer" if has_answered else ""
            await asyncio.sleep(_WATCH_S)

    async def call(self, method: str, request: object, time_left: Callable[[], float | None]) -> Any:
        """Workers hold no state, so any call can be made again. What is raised names no address."""
        if not self._target:
            raise UnavailableError(f"{self._name} was not started")
        # Work that the orchestrator has admitted waits for a busy worker for as long as its caller does.
        while_busy, while_away, other_models = pauses(math.inf), pauses(PATIENCE_S), 0
        cost = REQUEST_COST, str(math.ceil(turns.request_cost.get()))
        while True:
            metadata = (*call_metadata(self._credentials, logs.request_id.get()), cost, *tracing.headers())
            try:
                return await getattr(self._link().stub, method)(request, timeout=time_left(), metadata=metadata)
            except grpc.aio.AioRpcError as failure:
                error, cause = error_from_status(failure, self._name), failure.details()
            pause: float | None
            if isinstance(error, OverloadedError):
                reason, pause, other_models = "overloaded", next(while_busy), 0
            elif isinstance(error, ModelChangedError):
                other_models += 1
                if other_models >= _OTHER_MODELS:
                    raise error
                reason, pause = "other_model", 0
            elif isinstance(error, UnavailableError | AuthenticationError):  # replicas get new secrets one by one
                reason, pause = "unavailable", next(while_away, None)
            else:
                raise error
            if pause is None:
                logs.log.error("%s cannot be reached at %s: %s", self._name, self._target, cause)
                raise UnavailableError(f"{self._name} cannot be reached; the orchestrator's log has the cause")
            metrics.WORKER_RETRIES.labels(reason).inc()
            await asyncio.sleep(pause)
