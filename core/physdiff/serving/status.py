"""PhysDiff's errors as gRPC statuses, and back."""

import contextlib
import logging
from collections.abc import AsyncIterator

import grpc

from physdiff.errors import (
    CannotFollowError,
    InvalidInputError,
    ModelChangedError,
    PhysDiffError,
    UnavailableError,
)

_CODES = {
    InvalidInputError: grpc.StatusCode.INVALID_ARGUMENT,
    CannotFollowError: grpc.StatusCode.OUT_OF_RANGE,
    ModelChangedError: grpc.StatusCode.FAILED_PRECONDITION,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
}
_LONGEST_DETAILS = 2000  # gRPC drops the status itself if its details pass 16 KB


def error_from_status(error: grpc.RpcError, target: str) -> PhysDiffError:
    if error.code() == grpc.StatusCode.UNAVAILABLE:
        return UnavailableError(f"{target} is unavailable: {error.details()}")
    for kind, code in _CODES.items():
        if code == error.code():
            return kind(error.details())
    return PhysDiffError(f"{target} failed with {error.code().name}: {error.details()}")


@contextlib.asynccontextmanager
async def reporting(context: grpc.aio.ServicerContext) -> AsyncIterator[None]:
    """End the call with the status of whatever is raised inside. A bug is logged here and not sent."""
    try:
        yield
    except grpc.aio.AioRpcError as error:  # from a worker
        await context.abort(error.code(), error.details() or "")
    except PhysDiffError as error:
        await context.abort(_CODES.get(type(error), grpc.StatusCode.INTERNAL), str(error)[:_LONGEST_DETAILS])
    except Exception:
        logging.getLogger("physdiff").exception("A call failed")
        await context.abort(grpc.StatusCode.INTERNAL, "internal error; the service's log has the cause")
