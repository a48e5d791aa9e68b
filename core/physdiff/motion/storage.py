"""What `Motion.load` and `Motion.save` need of the layer above, which knows the formats."""

import os
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

_PROVIDER = "physdiff.formats"  # bound by name on first use, as an entry point is, so that motion imports no format


@dataclass(frozen=True)
class Hints:
    """What a file may leave unsaid, or have wrong."""

    fps: float | None = None  # its frame rate
    names: Mapping[str, str] = field(default_factory=dict)  # our joint names to its rig's
    animation: str = ""  # the one to read, of a file that has several
    up: str = ""  # the up axis of its arrays, such as "z" or "-y"


class Storage(Protocol):
    def load_all(self, path: str | os.PathLike[str], hints: Hints) -> list[Any]: ...

    def save(self, motion: Any, path: str | os.PathLike[str], units: str, root: str) -> None: ...


def provider() -> Storage:
    return pkgutil.resolve_name(_PROVIDER)
