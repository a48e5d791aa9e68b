"""The native .npz, which keeps everything about a motion; and other programs' .npz files."""

import io
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats import Hints, amass, npy
from physdiff.formats.arrays import Archive
from physdiff.motion.clip import Motion
from physdiff.motion.report import PhysicalErrors, Recipe, Report, Residual, Segment

FORMAT_VERSION = 1


def write(motion: Motion) -> bytes:
    texts: dict[str, Any] = {
        name: json.dumps(asdict(value, dict_factory=_stored))
        for name in ("report", "recipe")
        if (value := getattr(motion, name))
    }
    np.savez(
        file := io.BytesIO(),
        format_version=FORMAT_VERSION,
        fps=motion.fps,
        joints=motion.joints,
        rotations=motion.rotations,
        offsets=motion.offsets,
        **texts,
    )
    return file.getvalue()


def _stored(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """A field that release 0.1.0 cannot read is left out where it says nothing."""
    return {name: value for name, value in fields if value or name != "unconditional"}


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
    if (version := archive.number("format_version")) != FORMAT_VERSION:
        raise InvalidInputError(
            f"has format version {version:g}, and this release reads {FORMAT_VERSION}; upgrade PhysDiff"
        )
    joints = npy.joint_positions(archive["joints"])
    try:
        report = _report(json.loads(str(archive["report"]))) if "report" in archive else None
        recipe = _recipe(json.loads(str(archive["recipe"]))) if "recipe" in archive else None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InvalidInputError("its report or recipe is damaged") from None
    motion = Motion(joints[:, 0], archive["rotations"], archive.number("fps"), archive["offsets"], report, recipe)
    if np.abs(motion.joints - joints).max() > 1e-3:
        raise InvalidInputError(
            "its joints do not match its rotations; to use the joints, save them with fps and nothing else"
        )
    return motion


def _report(fields: dict[str, Any]) -> Report:
    fields = {name: _tuples(value) for name, value in fields.items()}
    errors, residual = PhysicalErrors(**fields.pop("errors")), Residual(**fields.pop("residual"))
    return Report(errors=errors, residual=residual, **fields)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _recipe(fields: dict[str, Any]) -> Recipe:
    return Recipe(tuple(Segment(**each) for each in fields.pop("segments")), **fields)
