"""One worker service, however many replicas it has: a call goes on to the next until one answers."""

import asyncio
import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import grpc

from physdiff.errors import AuthenticationError, ModelChangedError, OverloadedError, UnavailableError
from physdiff.serving import logs, metrics, tracing, turns
from physdiff.serving.channels import REQUEST_COST, call_metadata, open_aio_channel, pauses
from physdiff.serving.credentials import Credentials
from physdiff.serving.secrets import Rotating
from physdiff.serving.status import error_from_status

PATIENCE_S = 10.0  # with a service of which no replica answers
_OTHER_MODELS = 24  # replies in a row, after which no replica is taken to serve a request's model


class Replicas:
    def __init__(
        self, name: str, stub: Callable[[grpc.aio.Channel], Any], target: str, credentials: Credentials
    ) -> None:
        """An empty `target` stands for a service that was not started."""
        self._name, self._target, self._credentials = f"the {name} service", target, credentials
        # New certificates take a new channel. The one before finishes its calls, and then goes idle.
        opened = lru_cache(1)(lambda pem: stub(open_aio_channel(target, credentials)))
        self._stub = Rotating(lambda: target and opened(credentials.pem()))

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
                return await getattr(self._stub(), method)(request, timeout=time_left(), metadata=metadata)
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
