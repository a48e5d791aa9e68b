"""What generating and projecting both ask for: the body to simulate, and the file to reply with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from physdiff import formats, limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion import bodies, checks
from physdiff.v1 import motion_pb2
from physdiff.v1.orchestrator_pb2 import GenerateRequest, ProjectRequest

if TYPE_CHECKING:
    from physdiff.rigs.character import Character

_FRAMING_BYTES = 32  # of a reply's fields


@dataclass(frozen=True)
class Delivery:
    offsets: np.ndarray | None  # None leaves the body as it is
    character: Character | None
    file_format: str
    file_units: str

    @classmethod
    def parse(cls, request: GenerateRequest | ProjectRequest) -> Delivery:
        if sum((request.HasField("height_m"), bool(request.offsets_m), request.HasField("rig"))) > 1:
            raise InvalidInputError("height_m: give only one of height_m, offsets_m and rig")
        if request.file_units and not request.file_format:
            raise InvalidInputError("file_units: needs a file_format")
        offsets = character = None
        if request.HasField("height_m"):
            offsets = bodies.of_height(request.height_m)
        elif request.offsets_m:
            offsets = checks.offsets("offsets_m", wire.from_bytes("offsets_m", request.offsets_m, 3))
        elif request.HasField("rig"):
            from physdiff.rigs.character import Character

            with formats.blaming("rig"):
                character = Character.from_bytes(request.rig.file, request.rig.file_format, dict(request.rig.names))
            offsets = character.offsets
        if offsets is not None:  # as the wire rounds them, so that a recipe's offsets give the same bits again
            offsets = offsets.astype(np.float32).astype(np.float64)
        return cls(offsets, character, request.file_format, request.file_units)

    def check_writable(self, frames: int, seconds: float) -> None:
        if self.file_format:
            formats.check_writable("file_format", self.file_format, seconds, self.file_units)
            if self.character:
                _check_size(frames * self.character.frame_bytes(self.file_format))

    def file_reply(self, message: motion_pb2.Motion) -> dict[str, Any]:
        """The file, and the motion without its arrays."""
        motion = wire.motion_from_proto(message)
        motion = self.character.dress(motion) if self.character else motion
        message.root_m = message.rotations = message.offsets_m = message.ground_forces_n = message.contacts = (
            message.hands
        ) = b""
        file = formats.encode(motion, self.file_format, self.file_units)
        _check_size(len(file) + message.ByteSize() + _FRAMING_BYTES)
        return {"motion": message, "file": file}


def _check_size(size: int) -> None:
    if size > limits.MAX_MESSAGE_BYTES:
        raise InvalidInputError(
            f"file_format: the file takes {size >> 20} MiB, and a reply holds {limits.MAX_MESSAGE_BYTES >> 20}; "
            "leave it out, and save the motion with the SDK"
        )
