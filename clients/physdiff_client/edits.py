"""Continuing, joining, changing and remaking a motion, each as the arguments of one `generate`."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff.motion.report import Recipe, Segment

Arguments = dict[str, Any]
_GAP_S, _WALKING_M_S = 2.0, 1.1


@dataclass(frozen=True)
class Key:
    """A clip, or one of its poses, that a generated motion is to contain."""

    motion: Motion
    at: float = 0.0  # seconds into the result
    pose: float | None = None  # use only the pose at this second of `motion`
    lower_body: bool = False  # keep the path, the pelvis and the legs, and generate the rest
    movable: bool = False  # let it stand and face wherever the motion before it leads


def checked(name: str, motion: object) -> Motion:
    if not isinstance(motion, Motion):
        raise InvalidInputError(f"{name}: must be a Motion, not {type(motion).__name__}; see Motion.from_joints")
    limits.check_length(name, motion.frames, motion.seconds)
    return motion


def segments(timeline: Sequence[tuple[str, float] | Segment]) -> list[Segment]:
    parts = []
    for part in timeline:
        if not isinstance(part, Segment):
            text, seconds = part
            part = Segment(seconds, text)
        parts.append(part)
    return parts


def extend(clip: Motion, asked: Arguments) -> Arguments:
    checked("clip", clip)
    seconds = _seconds(asked, None if asked.get("path") is not None else limits.DEFAULT_SECONDS)
    return _around(asked, [Key(clip)], clip.seconds, seconds, 0.0)


def between(first: Motion, second: Motion, move: bool, asked: Arguments) -> Arguments:
    way = [checked("first", first).root[-1, ::2], checked("second", second).root[0, ::2]]
    way[1:1] = [point[:2] for point in asked["path"]] if asked.get("path") is not None else []
    distance = np.linalg.norm(np.diff(way[: len(way) - move], axis=0), axis=1).sum()
    seconds = _seconds(asked, round(_GAP_S + distance / _WALKING_M_S, 1))
    assert seconds is not None
    keys = [Key(first), Key(second, first.seconds + seconds, movable=move)]
    return _around(asked, keys, first.seconds, seconds, second.seconds)


def regenerate(clip: Motion, during: tuple[float, float] | None, upper_body: bool, asked: Arguments) -> Arguments:
    if during is None and not upper_body:
        raise InvalidInputError("during: say which seconds to regenerate, or ask for the upper body")
    start, end = during or (0, checked("clip", clip).seconds)
    if not 0 <= start < end <= checked("clip", clip).seconds + 0.05:
        raise InvalidInputError(
            f"during: must be a range within the clip's {clip.seconds:g} s, not {start:g} to {end:g}"
        )
    first, stop = round(start * clip.fps), round(end * clip.fps)
    first, stop = first if first > 1 else 0, stop if stop < clip.frames - 1 else clip.frames  # a key has two frames
    seconds = (stop - first) / clip.fps
    if stop - first < 2:
        raise InvalidInputError(f"during: {start:g} to {end:g} s is less than two frames")
    if abs((_seconds(asked, None) or seconds) - seconds) > 0.05:
        raise InvalidInputError(f"seconds: must be the {seconds:g} that are regenerated, or be left out")
    spans = (0, first, False), (first, stop if upper_body else first, True), (stop, clip.frames, False)
    keys = [Key(clip.cut(a, b), a / clip.fps, lower_body=lower) for a, b, lower in spans if b > a]
    if not keys:
        raise InvalidInputError("during: is the whole clip, so nothing of it would be left; use generate")
    return _around(asked, keys, first / clip.fps, seconds, (clip.frames - stop) / clip.fps)


def remake(recipe: Recipe) -> Arguments:
    if recipe.keys:
        raise InvalidInputError(
            f"recipe: has only digests of the clips that went into it; repeat that call with seed {recipe.seed}"
        )
    arguments: Arguments = {name: getattr(recipe, name) for name in ("seed", "schedule", "steps", "guidance", "eta")}
    arguments |= {"prompt": recipe.segments, "fps": recipe.fps or None, "insist": recipe.insist or not recipe.version}
    arguments["path"] = [(each.x_m, each.z_m, each.at_seconds) for each in recipe.path]
    if recipe.start:
        arguments |= {"start": (recipe.start.x_m, recipe.start.z_m), "heading": recipe.start.heading_degrees}
    return arguments | ({"offsets": np.reshape(recipe.offsets_m, (-1, 3))} if recipe.offsets_m else {})


def warn_of_changes(before: Recipe, after: Recipe) -> None:
    for name in "model", "policy", "version":
        if (old := getattr(before, name)) and old != (new := getattr(after, name)):
            warnings.warn(f"the motion may differ: it was made with {name} {old}, and this is {new}", stacklevel=2)


def _seconds(asked: Arguments, usual: float | None) -> float | None:
    """Of what is to be generated."""
    if not isinstance(asked["prompt"], str):
        if asked.get("seconds") is not None:
            raise InvalidInputError("seconds: leave it out with a timeline, whose parts have their own lengths")
        return math.fsum(each.seconds for each in segments(asked["prompt"]))
    if (seconds := asked.get("seconds")) is None:
        return usual
    limits.within("seconds", seconds, limits.SHORTEST_SECONDS, limits.MAX_SECONDS)
    return seconds


def _around(asked: Arguments, keys: list[Key], before: float, seconds: float | None, after: float) -> Arguments:
    """What was asked, stretched over the keys on both sides. With no prompt, anything that fits will do."""
    if asked.get("keys"):
        raise InvalidInputError("keys: to add more, call generate with all of them")
    arguments = asked | {
        "keys": keys,
        "fps": asked.get("fps") or float(np.clip(keys[0].motion.fps, *limits.GENERATED_FPS)),
    }
    if isinstance(asked["prompt"], str):
        unconditional = asked.get("unconditional") or not (asked["prompt"] or asked["action"])
        return arguments | {"seconds": seconds and before + seconds + after, "unconditional": unconditional}
    parts = segments(asked["prompt"])
    for end, more in (0, before), (-1, after):
        parts[end] = replace(parts[end], seconds=parts[end].seconds + more)
    return arguments | {"prompt": parts}
