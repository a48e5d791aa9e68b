"""Puts a denoised motion on the shot's body and floor plan, with the keys' own frames in it."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy

from physdiff.motion import bodies
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Start
from physdiff.motion.signal import smooth
from physdiff.motion.track import Track, curve
from physdiff_orchestrator import steering
from physdiff_orchestrator.direction import Direction, Key, place

_BLEND_S = 0.6  # on each side of a key
_SOFTEN_S = 0.06


@dataclass(frozen=True)
class Staged:
    motion: Motion
    keys: tuple[Key, ...]  # with the movable ones where they came to stand
    lines: tuple[np.ndarray, ...]  # the curves through the waypoints, one for each gap that has any


def stage(motion: Motion, direction: Direction) -> Staged:
    motion = motion if direction.offsets is None else bodies.onto(motion, direction.offsets)
    fps, own = motion.fps, Track.of(motion)
    places, headings = own.places.copy(), own.headings.copy()
    begin: Track | Start | None = direction.start
    keys, lines = [], []
    for (first, last), key in zip(direction.gaps(motion.frames), (*direction.keys, None), strict=True):
        span, kept = slice(first, last + 1), key and Track.of(key.motion)
        end = kept.at(0) if key and kept and not key.record.movable else None
        stops = _stops(direction, first, last, fps)
        gap = _steered(own.at(span), fps, begin, stops, end)
        places[span], headings[span] = gap
        if stops:
            lines.append(curve([gap.places[0], *(at for at, _ in stops), *([complex(end.places)] if end else [])])[0])
        if key and kept:
            if not end:
                kept = kept.carried(kept.at(0), gap.at(-1))
                key = replace(key, motion=kept.applied_to(key.motion))
            places[key.frames], headings[key.frames] = kept.at(slice(key.length))
            begin = kept.at(key.length - 1)
            keys.append(key)
    motion = Track(places, headings).applied_to(motion)
    return Staged(_spliced(_softened(motion, keys), keys) if keys else motion, tuple(keys), tuple(lines))


def _stops(direction: Direction, first: int, last: int, fps: float) -> list[steering.Stop]:
    """The waypoints of a gap. One that is timed inside a key cannot be steered to, and is only measured."""
    if last - first < 2:
        return []
    frames = [None if each.at_seconds is None else round(each.at_seconds * fps) - first for each in direction.path]
    return [
        (place(each), frame and min(frame, last - first))
        for each, frame in zip(direction.path, frames, strict=True)
        if frame is None or 0 < frame <= last - first + 1
    ]


def _steered(
    track: Track, fps: float, begin: Track | Start | None, stops: list[steering.Stop], end: Track | None
) -> Track:
    if end and (len(track.places) == 1 or not (begin or stops)):
        return track.carried(track.at(-1), end)
    faces = True
    if not isinstance(begin, Track):
        start = begin or Start()
        faces = start.heading_degrees is not None
        begin = Track(np.array(place(start)), np.radians(start.heading_degrees or 0))
    track = track.carried(track.at(0), begin)
    if stops:
        last = len(track.places) - 1
        ending = [(complex(end.places), last)] if end else [(stops[-1][0], last)]
        track = steering.along(track, fps, [(complex(begin.places), 0), *stops, *ending])
    elif end:
        if not faces and abs(end.places - begin.places) > 0.5:
            begin = begin._replace(headings=np.angle(end.places - begin.places))
            track = track.carried(track.at(0), begin)
        track, faces = steering.towards(track, fps, end), True
    else:
        return track
    return steering.pinned(track, fps, begin if faces else begin._replace(headings=track.headings[0]), end)


def _softened(motion: Motion, keys: list[Key]) -> Motion:
    """Smoothed near each pose, which the denoiser reaches with a jolt."""
    posed = np.zeros(motion.frames, dtype=bool)
    posed[[key.frames.start for key in keys if key.record.pose]] = True
    if not posed.any():
        return motion
    near = np.exp(-np.square(scipy.ndimage.distance_transform_edt(~posed) / (_BLEND_S / 2 * motion.fps)))
    heights, rotations, sigma = motion.root[:, 1], quat.continuous(motion.rotations), _SOFTEN_S * motion.fps
    root = motion.root + np.outer(near * (smooth(heights, sigma) - heights), quat.Y)
    rotations = quat.unit(rotations + near[:, None, None] * (smooth(rotations, sigma) - rotations))
    return Motion(root, rotations, motion.fps, motion.offsets, hands=motion.hands)


def _spliced(motion: Motion, keys: list[Key]) -> Motion:
    """The keys' frames exactly. What the motion was off by there fades out smoothly on both sides."""
    shifts, turns = np.zeros((motion.frames, 3)), np.zeros((motion.frames, sk.JOINTS, 3))
    for key in keys:
        shifts[key.frames] = key.motion.root[: key.length] - motion.root[key.frames]
        rotations = key.motion.rotations[: key.length]
        turns[key.frames] = quat.to_rotvec(quat.relative(motion.rotations[key.frames], rotations))
    kept, reach = kept_parts(keys, motion.frames), round(_BLEND_S * motion.fps)
    for part in sk.LOWER, sk.UPPER:
        turns[:, part == sk.PARTS] = _faded(turns[:, part == sk.PARTS], kept[:, part], reach)
    root = motion.root + _faded(shifts, kept[:, sk.LOWER], reach)
    return Motion(
        root, quat.multiply(motion.rotations, quat.from_rotvec(turns)), motion.fps, motion.offsets, hands=motion.hands
    )


def _faded(values: np.ndarray, kept: np.ndarray, reach: int) -> np.ndarray:
    """The values where they are kept, zero far from there, and a spline in between."""
    knots = np.flatnonzero(kept | ~scipy.ndimage.maximum_filter1d(kept, 2 * reach + 1))
    heights = (values.T * kept).T[knots]
    if len(knots) == 1:
        return np.broadcast_to(heights, values.shape)
    return scipy.interpolate.CubicSpline(knots, heights)(np.clip(np.arange(len(values)), knots[0], knots[-1]))


def kept_parts(keys: tuple[Key, ...] | list[Key], frames: int, stretch: float = 1.0) -> np.ndarray:
    """(frames, 3): where the keys give the path, the lower body and the upper body. A frame is `stretch` of theirs."""
    kept = np.zeros((frames, 3), dtype=bool)
    for key in keys:
        first = min(round(key.frames.start / stretch), frames - 1)
        last = math.ceil(max(key.last, key.frames.stop - stretch) / stretch - 1e-6)  # up to the next key, or the end
        span = slice(first, (first if key.record.pose else max(first, last)) + 1)
        kept[span, sk.LOWER] = True
        kept[span, sk.UPPER] |= not key.record.lower_body
    kept[:-1, sk.PATH] = kept[:-1, sk.LOWER] & kept[1:, sk.LOWER]  # a frame's path is the step to the next
    kept[-1, sk.PATH] = kept[-2, sk.PATH]
    return kept
