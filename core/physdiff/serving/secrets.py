"""Tokens, certificates and keys in files, which may be replaced while a process runs."""

import logging
import math
import re
import ssl
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from physdiff.errors import InvalidInputError

Value = TypeVar("Value")

_REREAD_S = 1.0
_LONGEST_TOKEN = 4096  # gRPC refuses more than 8 KB of headers
_LARGEST_FILE = 1 << 20


class Rotating(Generic[Value]):
    """What `read` gives, at most a second old. While the files are unreadable, the last good value stands."""

    def __init__(self, read: Callable[[], Value]) -> None:
        self._read, self._value, self._read_at, self._warned_at = read, read(), time.monotonic(), -math.inf

    def __call__(self) -> Value:
        if (now := time.monotonic()) - self._read_at > _REREAD_S:
            self._read_at = now
            try:
                self._value = self._read()
            except InvalidInputError as error:
                if now - self._warned_at > 60:
                    self._warned_at = now
                    logging.getLogger("physdiff").warning("%s; what it held before stays in use", error)
        return self._value


def checked_token(source: object, token: str) -> str:
    if not re.fullmatch(rf"[!-~]{{1,{_LONGEST_TOKEN}}}", token := token.strip()):
        raise InvalidInputError(
            f"{source}: a token is 1 to {_LONGEST_TOKEN} ASCII characters, with no spaces (in a file, UTF-8)"
        )
    return token


def read_tokens(path: Path) -> list[str]:
    lines = _read(path).decode("utf-8-sig", "replace").splitlines()
    return [checked_token(path, line) for line in lines if line.strip()]


class Pem(NamedTuple):
    """One side's part in TLS, in the order that gRPC takes it."""

    ca: bytes | None
    key: bytes | None
    cert: bytes | None


def read_pem(ca: Path | None, key: Path | None, cert: Path | None) -> Pem:
    """The files' contents, checked here because gRPC reports a bad file only as a port or a connection that fails."""
    if bool(key) != bool(cert):
        raise InvalidInputError(f"{key or cert}: give a certificate and its key together")
    pem = Pem(*(_read(path) if path else None for path in (ca, key, cert)))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if ca:
            context.load_verify_locations(ca)
    except OSError:
        raise InvalidInputError(f"{ca}: holds no PEM certificate") from None
    try:
        if cert:
            context.load_cert_chain(cert, key, password="")
    except OSError:
        raise InvalidInputError(f"{cert} and {key}: are not a PEM certificate and its unencrypted key") from None
    return pem


def _read(path: Path) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror}") from None
    if len(data) > _LARGEST_FILE:
        raise InvalidInputError(f"{path}: is over 1 MiB, so it is no certificate, key or list of tokens")
    return data
