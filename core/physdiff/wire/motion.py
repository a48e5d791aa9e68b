"""A `Motion` as a message, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion import scene, skeleton
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box, Recipe, Report, Scene
from physdiff.v1 import motion_pb2 as pb
from physdiff.wire.arrays import FLOAT, from_bytes, to_bytes
from physdiff.wire.records import recipe_to_proto, record_from_proto, record_to_proto, report_to_proto


def frames_of(motion: pb.Motion) -> int:
    """The frames of a motion message, which need not have been checked."""
    return len(motion.root_m) // (3 * FLOAT.itemsize)


def seconds_of(motion: pb.Motion) -> float:
    """The length of a motion message, which need not have been checked."""
    return frames_of(motion) / max(motion.fps, 1)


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
        scene=scene_to_proto(motion.scene) if motion.scene else None,
        loop=motion.loop,
    )


def scene_to_proto(boxes: Sequence[Box]) -> pb.Scene:
    return record_to_proto(Scene(tuple(boxes)), pb.Scene)


def scene_from_proto(message: pb.Scene, field: str = "scene") -> tuple[Box, ...]:
    """The checked boxes. Errors name `field`."""
    limits.within(f"{field}: the number of boxes", len(message.boxes), 0, limits.MAX_BOXES)
    return scene.checked(field, record_from_proto(Scene, message).boxes)


def motion_from_proto(message: pb.Motion, field: str = "motion", *, records: bool = True) -> Motion:
    """A checked motion. Errors name `field`.

    With `records` False, the report and recipe are not read. A service has no use for its input's, of any size.
    """
    try:
        fields = _arrays(message) | (_records(message) if records else {})
        motion = Motion(**fields, fps=message.fps, scene=scene_from_proto(message.scene), loop=message.loop)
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
