"""What generating and projecting both ask for: the body to simulate, and the file to reply with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from physdiff import formats, limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion import bodies, checks
from physdiff.v1 import motion_pb2
from physdiff.v1.orchestrator_pb2 import GenerateRequest, ProjectRequest
from physdiff_orchestrator.request.fields import blaming

if TYPE_CHECKING:
    from physdiff.rigs.character import Character

_FRAMING_BYTES = 32  # of a reply's fields
_ARRAYS = ("root_m", "rotations", "offsets_m", "ground_forces_n", "contacts", "hands")


@dataclass(frozen=True)
class Output:
    offsets: np.ndarray | None  # None leaves the body as it is
    character: Character | None
    file_format: str
    file_units: str
    file_root: str = "hips"

    @classmethod
    def parse(cls, request: GenerateRequest | ProjectRequest) -> Output:
        bodies_given = [request.HasField("height_m"), bool(request.offsets_m), request.HasField("rig")]
        if bodies_given.count(True) > 1:
            raise InvalidInputError("give only one of height_m, offsets_m and rig", "height_m")
        for field in "file_units", "file_root":
            if getattr(request, field) and not request.file_format:
                raise InvalidInputError("needs a file_format", field)
        offsets = character = None
        if request.HasField("height_m"):
            offsets = bodies.of_height(request.height_m)
        elif request.offsets_m:
            offsets = checks.offsets("offsets_m", wire.from_bytes("offsets_m", request.offsets_m, 3))
        elif request.HasField("rig"):
            from physdiff.rigs.character import Character

            with blaming("rig"):
                character = Character.from_bytes(request.rig.file, request.rig.file_format, dict(request.rig.names))
            offsets = character.offsets
        if offsets is not None:  # as the wire rounds them, so that a recipe's offsets give the same bits again
            offsets = offsets.astype(np.float32).astype(np.float64)
        return cls(offsets, character, request.file_format, request.file_units, request.file_root or "hips")

    def check_writable(self, frames: int, seconds: float) -> None:
        """Refuse a file that a motion of this length cannot be written to, before the motion is made."""
        if self.file_format:
            formats.check_writable("file_format", self.file_format, seconds, self.file_units)
            formats.check_root("file_root", self.file_format, self.file_root)
            if self.character:
                _check_size(frames * self.character.frame_bytes(self.file_format))

    def packed(self, message: motion_pb2.Motion) -> tuple[motion_pb2.Motion, bytes]:
        """A reply's motion and file. If a file was asked for, the arrays are taken out of the message."""
        if not self.file_format:
            return message, b""
        motion = wire.motion_from_proto(message)
        if self.character:
            motion = self.character.dress(motion)
        file = formats.encode(motion, self.file_format, self.file_units, self.file_root)
        for array in _ARRAYS:
            setattr(message, array, b"")
        _check_size(len(file) + message.ByteSize() + _FRAMING_BYTES)
        return message, file


def _check_size(size: int) -> None:
    if size > limits.MAX_MESSAGE_BYTES:
        raise InvalidInputError(
            f"the file takes {size >> 20} MiB, and a reply holds {limits.MAX_MESSAGE_BYTES >> 20}; "
            "leave it out, and save the motion with the SDK",
            "file_format",
        )
