"""PhysDiff's errors as gRPC statuses, and back."""

import contextlib
import logging
import re
from collections.abc import AsyncIterator

import grpc

from physdiff.errors import (
    AuthenticationError,
    CannotFollowError,
    DeadlineExceededError,
    InvalidInputError,
    ModelChangedError,
    OverloadedError,
    PhysDiffError,
    UnavailableError,
)

OVERLOADED = "overloaded: "  # starts the details of a call that was shed. Its code is the one that proxies retry.

_CODES = {
    InvalidInputError: grpc.StatusCode.INVALID_ARGUMENT,
    CannotFollowError: grpc.StatusCode.OUT_OF_RANGE,
    ModelChangedError: grpc.StatusCode.FAILED_PRECONDITION,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
    DeadlineExceededError: grpc.StatusCode.DEADLINE_EXCEEDED,
    AuthenticationError: grpc.StatusCode.UNAUTHENTICATED,
}
_LONGEST_DETAILS = 1000  # gRPC may drop the status itself if its details pass 8 KB, percent-encoded
_UNTRUSTED = re.compile("CERTIFICATE_VERIFY_FAILED|Hostname Verification|not in peer certificate", re.IGNORECASE)


def error_from_status(error: grpc.RpcError, target: str) -> PhysDiffError:
    code, details = error.code(), error.details() or ""
    # A server that is stopping cancels the calls that it had not yet begun.
    if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
        if details.startswith(OVERLOADED):
            return OverloadedError(details)
        if _UNTRUSTED.search(details):
            return AuthenticationError(f"{target} has a certificate from another authority, or for another name")
        return UnavailableError(f"{target} is unavailable: {details}")
    if code == grpc.StatusCode.DEADLINE_EXCEEDED:
        return DeadlineExceededError(f"{target} did not finish before the call's deadline")
    for kind, its_code in _CODES.items():
        if its_code == code:
            return kind(details)
    return PhysDiffError(f"{target} failed with {code.name}: {details}")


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
