"""The serving side of TLS and tokens."""

import argparse
import hashlib
import hmac
from pathlib import Path

import grpc

from physdiff.errors import InvalidInputError
from physdiff.serving.options import is_loopback
from physdiff.serving.secrets import Pem, Rotating, read_pem, read_tokens

_SHORTEST_TOKEN = 16


def check_exposure(options: argparse.Namespace) -> None:
    if options.client_ca and not options.tls_cert:
        raise InvalidInputError("--client-ca: needs --tls-cert and --tls-key")
    if is_loopback(options.host):
        return
    if options.token_file and not options.tls_cert:
        raise InvalidInputError("--token-file: tokens would cross the network in clear; give --tls-cert and --tls-key")
    if not (options.insecure or options.token_file or options.client_ca):
        raise InvalidInputError(
            f"--host: anyone who can reach {options.host!r} could use this service; give --tls-cert and --tls-key "
            "with --token-file or --client-ca, or else --insecure"
        )


def server_credentials(options: argparse.Namespace) -> grpc.ServerCredentials | None:
    """The server's side of TLS, or None without it. Each new connection gets what the files hold by then."""
    if not (options.tls_cert or options.tls_key):
        return None
    files = Rotating(lambda: read_pem(options.client_ca, options.tls_key, options.tls_cert))

    def configured(pem: Pem) -> grpc.ServerCertificateConfiguration:
        assert pem.key and pem.cert
        return grpc.ssl_server_certificate_configuration([(pem.key, pem.cert)], pem.ca)

    return grpc.dynamic_ssl_server_credentials(
        configured(files()), lambda: configured(files()), bool(options.client_ca)
    )


class Tokens:
    """The bearer tokens in a file. Emptying it while the service runs shuts everyone out."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._digests = Rotating(self._read)
        if not self._digests():
            raise InvalidInputError(f"{path}: holds no token")

    def _read(self) -> list[bytes]:
        tokens = read_tokens(self._path)
        if any(len(token) < _SHORTEST_TOKEN for token in tokens):
            raise InvalidInputError(f"{self._path}: a token of under {_SHORTEST_TOKEN} characters could be guessed")
        return [_digest(token) for token in tokens]

    def accept(self, authorization: str) -> bool:
        """Whether a header holds one of the tokens. The time taken tells nothing of them, not even their lengths."""
        scheme, _, token = authorization.partition(" ")
        offered = _digest(token.strip())
        matches = [hmac.compare_digest(offered, each) for each in self._digests()]  # all, with no early exit
        return any(matches) and scheme.lower() == "bearer"


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
