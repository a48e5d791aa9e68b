"""A `Motion` as a message, and back."""

from typing import Any

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion import skeleton
from physdiff.motion.clip import Motion
from physdiff.motion.report import Recipe, Report
from physdiff.v1 import motion_pb2 as pb
from physdiff.wire.arrays import FLOAT, from_bytes, to_bytes
from physdiff.wire.records import recipe_to_proto, record_from_proto, report_to_proto


def seconds_of(motion: pb.Motion) -> float:
    """The length of a motion message, which need not have been checked."""
    frames = len(motion.root_m) / (3 * FLOAT.itemsize)
    return frames / max(motion.fps, 1)


def motion_to_proto(motion: Motion) -> pb.Motion:
    return pb.Motion(
        fps=motion.fps,
        root_m=to_bytes(motion.root),
        rotations=to_bytes(motion.rotations),
        offsets_m=b"" if np.array_equal(motion.offsets, skeleton.OFFSETS) else to_bytes(motion.offsets),
        report=report_to_proto(motion.report) if motion.report else None,
        recipe=recipe_to_proto(motion.recipe) if motion.recipe else None,
        ground_forces_n=None if motion.ground_forces is None else to_bytes(motion.ground_forces),
        hands=None if motion.hands is None else to_bytes(motion.hands),
        contacts=motion.contacts.tobytes() if motion.report else None,
    )


def motion_from_proto(message: pb.Motion, field: str = "motion", *, records: bool = True) -> Motion:
    """A checked motion. Errors name `field`.

    With `records` False, the report and recipe are not read. A service has no use for its input's, of any size.
    """
    try:
        motion = Motion(**_arrays(message), **(_records(message) if records else {}), fps=message.fps)
    except InvalidInputError as error:
        if error.field:
            raise error.inside(field) from None
        raise InvalidInputError(f"{field}.{error}") from None  # the text of Motion's checks starts with the array
    limits.check_length(field, motion.frames, motion.seconds)
    return motion


def _arrays(message: pb.Motion) -> dict[str, Any]:
    arrays = {
        "root": from_bytes("root_m", message.root_m, 3),
        "rotations": from_bytes("rotations", message.rotations, skeleton.JOINTS, 4),
    }
    if message.offsets_m:
        arrays["offsets"] = from_bytes("offsets_m", message.offsets_m, 3)
    if message.ground_forces_n:
        arrays["ground_forces"] = from_bytes("ground_forces_n", message.ground_forces_n, 2, 3)
    if message.hands:
        arrays["hands"] = from_bytes("hands", message.hands, 2)
    return arrays


def _records(message: pb.Motion) -> dict[str, Any]:
    return {
        "report": record_from_proto(Report, message.report) if message.HasField("report") else None,
        "recipe": record_from_proto(Recipe, message.recipe) if message.HasField("recipe") else None,
    }
