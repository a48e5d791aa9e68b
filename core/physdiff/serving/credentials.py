"""What a caller trusts, and how it proves who it is."""

import argparse
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from physdiff.errors import InvalidInputError
from physdiff.serving.secrets import Pem, Rotating, checked_token, read_pem, read_tokens

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Credentials:
    """TLS is used if `tls`, `ca` or `cert` is given, and whenever a token would leave this machine."""

    tls: bool = False
    ca: PathLike | None = None  # the authority that signed the server's certificate; by default, the public ones
    cert: PathLike | None = None  # for mutual TLS
    key: PathLike | None = None
    token: str | None = field(default=None, repr=False)
    token_file: PathLike | None = None  # its first line, read again when it changes
    server_name: str | None = None  # the name on the server's certificate, if that is not the target's host

    @classmethod
    def from_environment(cls) -> "Credentials":
        """Each field from PHYSDIFF_<FIELD>."""
        return cls(**_environment())

    @classmethod
    def from_options(cls, options: argparse.Namespace, prefix: str = "") -> "Credentials":
        """From the options of `add_credentials`. Those with no prefix override the environment."""
        named = {each.name: getattr(options, prefix.replace("-", "_") + each.name, None) for each in fields(cls)}
        given: dict[str, Any] = {name: value for name, value in named.items() if value}
        inherited = {} if prefix else _environment()
        if "token_file" in given:
            inherited.pop("token", None)
        return cls(**inherited | given)

    def pem(self) -> Pem:
        return read_pem(*(Path(path) if path else None for path in (self.ca, self.key, self.cert)))

    @cached_property
    def bearer(self) -> Callable[[], str]:
        """Gives the token as it is now, or "" for none."""
        if self.token and self.token_file:
            raise InvalidInputError("token: give a token or a token file, not both")
        if self.token_file:
            return Rotating(self._first_token)
        token = checked_token("token", self.token) if self.token else ""
        return lambda: token

    def _first_token(self) -> str:
        if not (tokens := read_tokens(Path(self.token_file or ""))):
            raise InvalidInputError(f"{self.token_file}: holds no token")
        return tokens[0]


def _environment() -> dict[str, Any]:
    values: dict[str, Any] = {
        each.name: value for each in fields(Credentials) if (value := os.environ.get(f"PHYSDIFF_{each.name.upper()}"))
    }
    return values | {"tls": values.get("tls", "0").lower() not in ("0", "false", "no")}
