"""The native .npz, which keeps everything about a motion; and other programs' .npz files."""

import io
import warnings
from typing import Any

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats import Hints, blaming, npy, records
from physdiff.formats.arrays import Archive
from physdiff.motion import checks, scene, skeleton
from physdiff.motion.clip import Motion

# Earlier versions lack fields of the records. 3 also lacks scene and loop, 2 hands, and 1 contacts and forces.
FORMAT_VERSION = 4


def write(motion: Motion) -> bytes:
    hands: dict[str, Any] = {} if motion.hands is None else {"hands": motion.hands}
    np.savez(
        file := io.BytesIO(),
        format_version=FORMAT_VERSION,
        fps=motion.fps,
        joints=motion.joints,
        rotations=motion.rotations,
        offsets=motion.offsets,
        scene=scene.to_json(motion.scene),
        loop=motion.loop,
        **records.as_arrays(motion),
        **hands,
    )
    return file.getvalue()


def records_in(data: bytes) -> dict[str, Any]:
    return records.in_arrays(Archive(data))


def read(data: bytes, hints: Hints) -> list[Motion]:
    archive = Archive(data)
    if "format_version" not in archive:
        return npy.read_named(archive, hints)
    motion = _read_native(archive)
    if hints.fps not in (None, motion.fps):
        warnings.warn(
            f"a file of PhysDiff's own keeps its {motion.fps:g} fps, not the {hints.fps:g} given", stacklevel=2
        )
    return [motion]


def _read_native(archive: Archive) -> Motion:
    if (version := archive.number("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise InvalidInputError(
            f"has format version {version:g}, and this release reads up to {FORMAT_VERSION}; upgrade PhysDiff"
        )
    joints = checks.positions("joints", archive["joints"], (None, skeleton.JOINTS, 3))
    with records.reading():
        found = records.in_arrays(archive)
        report = records.report(found["report"]) if "report" in found else None
        recipe = records.recipe(found["recipe"]) if "recipe" in found else None
    arrays = joints[:, 0], archive["rotations"], archive.number("fps"), archive["offsets"]
    with blaming("scene"):
        boxes = scene.from_json(str(archive.get("scene", "[]")))
    loop = np.array_equal(archive.get("loop", False), True)
    forces, hands = archive.get("ground_forces"), archive.get("hands")
    motion = Motion(*arrays, report, recipe, ground_forces=forces, hands=hands, scene=boxes, loop=loop)
    if np.abs(motion.joints - joints).max() > 1e-3:
        raise InvalidInputError(
            "its joints do not match its rotations; to use the joints, save them with fps and nothing else"
        )
    return motion
