"""PhysDiff's errors as gRPC statuses, and back."""

import re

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
_LONGEST_DETAILS = 2000  # bytes, which may treble on the wire; past 8 KB, gRPC may drop the status itself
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


def status_from_error(error: PhysDiffError) -> tuple[grpc.StatusCode, str]:
    code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), grpc.StatusCode.INTERNAL)
    return code, str(error).encode(errors="replace")[:_LONGEST_DETAILS].decode(errors="ignore")
