"""The PhysDiff SDK. Names load on first use, so that `physdiff --help` does not wait for NumPy and gRPC."""

import importlib
from typing import TYPE_CHECKING, Any

from physdiff.errors import (
    AuthenticationError,
    CannotFollowError,
    DeadlineExceededError,
    InvalidInputError,
    OverloadedError,
    PhysDiffError,
    UnavailableError,
)

if TYPE_CHECKING:
    from physdiff.formats import read_recipe, save_clips
    from physdiff.motion.clip import Motion
    from physdiff.motion.metrics import physical_errors
    from physdiff.motion.report import Box, Target, Waypoint
    from physdiff.rigs.character import Character
    from physdiff.serving.credentials import Credentials
    from physdiff_client.sdk.aio import AsyncPhysDiffClient
    from physdiff_client.sdk.blocking import PhysDiffClient
    from physdiff_client.sdk.settings import Key
    from physdiff_client.smpl import SmplBody

__all__ = [
    "AsyncPhysDiffClient",
    "AuthenticationError",
    "Box",
    "CannotFollowError",
    "Character",
    "Credentials",
    "DeadlineExceededError",
    "InvalidInputError",
    "Key",
    "Motion",
    "OverloadedError",
    "PhysDiffClient",
    "PhysDiffError",
    "SmplBody",
    "Target",
    "UnavailableError",
    "Waypoint",
    "physical_errors",
    "read_recipe",
    "save_clips",
]
_HOMES = {
    "AsyncPhysDiffClient": "physdiff_client.sdk.aio",
    "Box": "physdiff.motion.report",
    "Credentials": "physdiff.serving.credentials",
    "Character": "physdiff.rigs.character",
    "Key": "physdiff_client.sdk.settings",
    "read_recipe": "physdiff.formats",
    "save_clips": "physdiff.formats",
    "Motion": "physdiff.motion.clip",
    "physical_errors": "physdiff.motion.metrics",
    "PhysDiffClient": "physdiff_client.sdk.blocking",
    "SmplBody": "physdiff_client.smpl",
    "Target": "physdiff.motion.report",
    "Waypoint": "physdiff.motion.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
