"""What happens around every call: its token, its id, its status, and its metric, log line and span."""

import asyncio
import contextlib
import gc
import logging
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from physdiff import wire
from physdiff.errors import InvalidInputError, PhysDiffError
from physdiff.serving import logs, metrics, tracing, turns
from physdiff.serving.channels import REQUEST_COST, REQUEST_ID, new_request_id
from physdiff.serving.security import Tokens
from physdiff.serving.status import Status, status_from_error

Context = grpc.aio.ServicerContext

_STEPS = {"Denoise", "Decode", "Encode"}  # dozens for each motion, so they are logged for debugging only
_LATE_S = 0.01  # a caller that leaves this near its deadline has timed out, by its own clock
_LARGE_BYTES = 1 << 20
_UNWINDING_S = 0.02  # for gRPC to let go of a call that has ended
_GOOD_ID = re.compile(r"[A-Za-z0-9_.:-]{1,64}")
_GOOD_COST = re.compile(r"[0-9]{1,7}")


class CallInterceptor(grpc.aio.ServerInterceptor):
    """Checks each call's token, records the call, and ends it with the status of any error that a servicer raises."""

    def __init__(self, tokens: Tokens | None) -> None:
        self._tokens = tokens
        self._handlers: dict[str, Any] = {}

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], details: Any) -> Any:
        if self._tokens and not self._tokens.accept(dict(details.invocation_metadata).get("authorization", "")):
            return _REFUSAL
        if details.method not in self._handlers:
            handler = await continuation(details)
            if handler is None or not details.method.startswith("/physdiff."):
                return handler
            self._handlers[details.method] = _watched(details.method.rpartition("/")[2], handler)
        return self._handlers[details.method]


async def _refuse(requests: AsyncIterator[bytes], context: Context) -> None:
    logs.log.info("refused a call without a valid token", extra={"fields": {"peer": context.peer()}})
    metrics.CALL_SECONDS.labels("any", "UNAUTHENTICATED").observe(0)
    await context.abort(grpc.StatusCode.UNAUTHENTICATED, "token: is missing, or is not one that the server accepts")


_REFUSAL: Any = grpc.stream_stream_rpc_method_handler(_refuse)  # as a stream, so that the request is never read


def _watched(method: str, handler: Any) -> Any:
    """A method's handler, run inside `_call`. It parses the request there too, so that a bad one gets a status."""

    async def unary(data: bytes, context: Context) -> Any:
        async with _call(method, context, len(data)):
            return await handler.unary_unary(parsed(data), context)

    async def stream(data: bytes, context: Context) -> None:
        async with (
            _call(method, context, len(data)),
            contextlib.aclosing(handler.unary_stream(parsed(data), context)) as events,
        ):
            async for event in events:
                await context.write(event)

    def parsed(data: bytes) -> Any:
        wire.check_fields(data, handler.request_deserializer.__self__.DESCRIPTOR)
        try:
            return handler.request_deserializer(data)
        except DecodeError:
            raise InvalidInputError(f"request: is not a valid message for {method}") from None

    if handler.response_streaming:
        return grpc.unary_stream_rpc_method_handler(stream, None, handler.response_serializer)
    return grpc.unary_unary_rpc_method_handler(unary, None, handler.response_serializer)


@contextlib.asynccontextmanager
async def _call(method: str, context: Context, request_bytes: int) -> AsyncIterator[None]:
    """End the call with the status of whatever is raised inside. A bug is logged here and not sent."""
    metadata: dict[str, Any] = dict(tuple(context.invocation_metadata() or ()))
    given = metadata.get(REQUEST_ID, "")
    request_id = given if _GOOD_ID.fullmatch(given) else new_request_id()
    logs.request_id.set(request_id)
    if _GOOD_COST.fullmatch(cost := metadata.get(REQUEST_COST, "")):
        turns.request_cost.set(int(cost))
    status, start = Status(grpc.StatusCode.OK), time.perf_counter()
    facts: dict[str, Any] = {"request_id": request_id, "method": method}
    with tracing.span(method, metadata, facts):
        try:
            yield
        except (asyncio.CancelledError, grpc.aio.BaseError, asyncio.InvalidStateError):  # the caller has gone
            left_s = context.time_remaining()
            late = left_s is not None and left_s < _LATE_S
            status = Status(grpc.StatusCode.DEADLINE_EXCEEDED if late else grpc.StatusCode.CANCELLED)
            raise
        except PhysDiffError as error:
            status = status_from_error(error)
        except Exception:
            logs.log.exception("a call failed")
            status = Status(grpc.StatusCode.INTERNAL, f"internal error; the log has the cause, under {request_id}")
        finally:
            seconds = time.perf_counter() - start
            metrics.CALL_SECONDS.labels(method, status.code.name).observe(seconds)
            facts |= {"code": status.code.name, "seconds": round(seconds, 4)}
            level = logging.DEBUG if method in _STEPS else logging.INFO
            logs.log.log(level, "call", extra={"fields": facts | {"details": status.details}})
    if status.code != grpc.StatusCode.OK:
        if request_bytes > _LARGE_BYTES:  # the error's traceback holds the request in a cycle, and retries add up
            asyncio.get_running_loop().call_later(_UNWINDING_S, gc.collect)
        await context.abort(*status)
