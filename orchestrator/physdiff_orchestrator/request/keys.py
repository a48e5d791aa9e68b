"""Checks a request's keys, and brings each to the shot's body, rate and floor."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physdiff import limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion import bodies
from physdiff.motion.clip import Motion
from physdiff.motion.floor import implied_floor, regrounded_ranges
from physdiff.motion.report import Box, KeyRecord
from physdiff.v1 import motion_pb2 as pb
from physdiff_orchestrator.request.constraints import Key
from physdiff_orchestrator.request.fields import blaming, inside

_DIGEST_CHARACTERS = 16


def parse(
    messages: Sequence[pb.Key], offsets: np.ndarray | None, fps: float, shot_frames: int | None, scene: tuple[Box, ...]
) -> tuple[tuple[Key, ...], np.ndarray | None]:
    """The keys, and the body that they are on: `offsets`, or else the first key's.

    `shot_frames` is the length that the request states, if it states one. The keys stand on its `scene`.
    """
    with blaming("keys"):
        limits.within("their number", len(messages), 0, limits.MAX_KEYS)
    keys: list[Key] = []
    for n, message in enumerate(messages):
        motion = wire.motion_from_proto(message.motion, f"keys[{n}].motion", records=False)
        if offsets is None:
            offsets = motion.offsets
        earliest = keys[-1].frames.stop if keys else 0
        with inside("keys", n):
            frames = _frames(message, motion, fps, earliest)
            if shot_frames is not None:  # before the motion is resampled, which can make it 240 times as large
                frames = _ending_by(frames, shot_frames, fps, earliest, motion.seconds)
            keys.append(_key(message, motion, frames, offsets, fps, scene))
    return tuple(keys), offsets


def _frames(message: pb.Key, motion: Motion, fps: float, earliest: int) -> slice:
    """The shot's frames that a key fills, from `earliest` on."""
    limits.within("at_seconds", message.at_seconds, 0, limits.MAX_SECONDS)
    first = round(message.at_seconds * fps)
    if first < earliest - 1:  # rounding to frames may make neighbours overlap by one
        raise InvalidInputError(
            f"starts at {message.at_seconds:g} s, before the key ahead of it ends at {earliest / fps:g} s"
        )
    limits.check_length("", first + math.ceil(motion.seconds * fps), first / fps + motion.seconds - 1)
    first = max(first, earliest)
    length = 1 if message.pose else _resampled_frames(motion, fps)
    return slice(first, first + length)


def _resampled_frames(motion: Motion, fps: float) -> int:
    span_s = (motion.frames - 1) / motion.fps
    return max(2, int(span_s * fps + 1e-6) + 1)


def _ending_by(frames: slice, shot_frames: int, fps: float, earliest: int, clip_s: float) -> slice:
    """A key may end one frame late: a clip loses that frame, and a pose at the very end takes the last one."""
    if frames.stop - frames.start > shot_frames + 1:
        raise InvalidInputError(f"lasts {clip_s:g} s, and the shot {shot_frames / fps:g} s")
    if frames.stop > shot_frames + 1:
        raise InvalidInputError(f"ends at {frames.stop / fps:g} s, and the shot at {shot_frames / fps:g} s")
    if earliest >= shot_frames:
        raise InvalidInputError("has no room, because the key ahead of it ends with the shot")
    return slice(min(frames.start, shot_frames - 1), min(frames.stop, shot_frames))


def _key(
    message: pb.Key, motion: Motion, frames: slice, offsets: np.ndarray, fps: float, scene: tuple[Box, ...]
) -> Key:
    limits.within("motion.root_m", np.abs(motion.root).max(), 0, limits.MAX_REACH_M)
    with blaming("motion"):
        motion = motion.cut(0, 2).resample(fps, 2) if message.pose else motion.resample(fps)
        motion = replace(bodies.onto(motion, offsets), scene=scene)
    arrays = message.motion.root_m + message.motion.rotations + message.motion.offsets_m + message.motion.hands
    digest = hashlib.sha256(arrays).hexdigest()[:_DIGEST_CHARACTERS]
    record = KeyRecord(digest, message.at_seconds, message.pose, message.lower_body, message.movable)
    if message.pose:  # it may be in mid-air
        return Key(motion, frames, record)

    x_m, _, z_m = motion.root[-1] - motion.root[0]
    with blaming(""):
        limits.within("its mean speed in m/s", math.hypot(x_m, z_m) / motion.seconds, 0, limits.MAX_SPEED_M_S)
    lowering = implied_floor(motion).lowering
    start_s = frames.start / fps
    ranges = tuple((start_s + start, start_s + end) for start, end in regrounded_ranges(lowering, fps))
    return Key(motion.moved(np.outer(lowering, (0, -1, 0))), frames, record, ranges)
