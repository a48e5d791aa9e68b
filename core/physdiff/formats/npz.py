"""The native .npz, which keeps everything about a motion; and other programs' .npz files."""

import io
from typing import Any

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats import Hints, amass, npy, records
from physdiff.formats.arrays import Archive
from physdiff.motion.clip import Motion

FORMAT_VERSION = 2  # version 1 has no contacts or forces, and fewer fields in its report and recipe


def write(motion: Motion) -> bytes:
    hands: dict[str, Any] = {} if motion.hands is None else {"hands": motion.hands}
    np.savez(
        file := io.BytesIO(),
        format_version=FORMAT_VERSION,
        fps=motion.fps,
        joints=motion.joints,
        rotations=motion.rotations,
        offsets=motion.offsets,
        **records.as_arrays(motion),
        **hands,
    )
    return file.getvalue()


def records_in(data: bytes) -> dict[str, Any]:
    return records.in_arrays(Archive(data))


def read(data: bytes, hints: Hints) -> list[Motion]:
    archive = Archive(data)
    if "format_version" in archive:
        return [_read_native(archive)]
    if "poses" in archive:
        return [amass.read_on_default_body(archive)]
    if "joints" in archive:
        return npy.from_array(archive["joints"], archive.number("fps") if "fps" in archive else hints.fps)
    raise InvalidInputError(f"has neither 'joints' nor AMASS's 'poses', only {', '.join(archive)[:200] or 'nothing'}")


def _read_native(archive: Archive) -> Motion:
    if (version := archive.number("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise InvalidInputError(
            f"has format version {version:g}, and this release reads up to {FORMAT_VERSION}; upgrade PhysDiff"
        )
    joints = npy.joint_positions(archive["joints"])
    with records.reading():
        found = records.in_arrays(archive)
        report = records.report(found["report"]) if "report" in found else None
        recipe = records.recipe(found["recipe"]) if "recipe" in found else None
    forces = archive["ground_forces"] if "ground_forces" in archive else None  # noqa: SIM401
    hands = archive["hands"] if "hands" in archive else None  # noqa: SIM401
    arrays = joints[:, 0], archive["rotations"], archive.number("fps"), archive["offsets"]
    motion = Motion(*arrays, report, recipe, ground_forces=forces, hands=hands)
    if np.abs(motion.joints - joints).max() > 1e-3:
        raise InvalidInputError(
            "its joints do not match its rotations; to use the joints, save them with fps and nothing else"
        )
    return motion
