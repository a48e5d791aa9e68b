"""PhysDiff's errors as gRPC statuses, and back."""

import re
from typing import Any, NamedTuple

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
from physdiff.v1.errors_pb2 import InvalidInput

OVERLOADED = "overloaded: "  # starts the details of a call that was shed. Its code is the one that proxies retry.

_CODES = {
    InvalidInputError: grpc.StatusCode.INVALID_ARGUMENT,
    CannotFollowError: grpc.StatusCode.OUT_OF_RANGE,
    ModelChangedError: grpc.StatusCode.FAILED_PRECONDITION,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
    DeadlineExceededError: grpc.StatusCode.DEADLINE_EXCEEDED,
    AuthenticationError: grpc.StatusCode.UNAUTHENTICATED,
}
_INVALID_INPUT = "physdiff-invalid-input-bin"  # the trailing metadata that holds an InvalidInput message
# Past 8 KB of trailers, gRPC may drop the status. On the wire, the text may treble and the rest grows by a third.
_TEXT_BYTES, _FIELD_BYTES, _CHOICES_BYTES = 1200, 200, 1200
_REMEDIES = {"insist": "to try it anyway, set insist"}  # for a caller that reads only the text
# gRPC has no code for a handshake that failed, and only passes on the TLS library's words.
_UNTRUSTED = re.compile("CERTIFICATE_VERIFY_FAILED|Hostname Verification|not in peer certificate", re.IGNORECASE)


class Status(NamedTuple):
    """How a call ends, in the order that `context.abort` takes it."""

    code: grpc.StatusCode
    details: str = ""
    trailing_metadata: tuple[tuple[str, bytes], ...] = ()


def error_from_status(error: grpc.RpcError, target: str) -> PhysDiffError:
    """The error that a failed call stands for. `target` names the service in its message."""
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
    metadata: Any = error.trailing_metadata() or ()  # pairs of name and value
    trailers = dict(tuple(metadata))
    if _INVALID_INPUT in trailers:
        return _invalid_input_from_proto(InvalidInput.FromString(trailers[_INVALID_INPUT]))
    for kind, its_code in _CODES.items():
        if its_code == code:
            return kind(details)
    return PhysDiffError(f"{target} failed with {code.name}: {details}")


def status_from_error(error: PhysDiffError) -> Status:
    """The status that ends a call which raised `error`."""
    code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), grpc.StatusCode.INTERNAL)
    if not isinstance(error, InvalidInputError):
        return Status(code, _cut(str(error), _TEXT_BYTES))
    trailer = _INVALID_INPUT, _invalid_input_to_proto(error).SerializeToString()
    return Status(code, _cut(error.worded(_REMEDIES), _TEXT_BYTES), (trailer,))


def _invalid_input_to_proto(error: InvalidInputError) -> InvalidInput:
    message = InvalidInput()
    for choice in error.choices:
        message.choices.append(_cut(choice, _FIELD_BYTES))
        if message.ByteSize() > _CHOICES_BYTES:
            break
    message.reason, message.field = _cut(error.reason, _TEXT_BYTES), _cut(error.field, _FIELD_BYTES)
    message.remedy = error.remedy
    if error.index is not None:
        message.index = error.index
    return message


def _invalid_input_from_proto(message: InvalidInput) -> InvalidInputError:
    index = message.index if message.HasField("index") else None
    return InvalidInputError(message.reason, message.field, index, message.choices, message.remedy)


def _cut(text: str, most_bytes: int) -> str:
    return text.encode(errors="replace")[:most_bytes].decode(errors="ignore")
