"""Continuing, joining, changing and remaking a motion, each as the arguments of one `generate`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion import glitches
from physdiff.motion.clip import Motion
from physdiff.motion.report import Recipe
from physdiff_client.sdk import requests
from physdiff_client.sdk.settings import Arguments, Key

if TYPE_CHECKING:
    from physdiff.rigs.character import Character

_GAP_S = 2.0  # between two clips, besides the time to walk: enough to finish one movement and begin another
_ROUNDING_S = 0.05  # how far off a time may be, so that it can be typed with one decimal
_FEWEST_FRAMES = 2  # of a motion
_SAME_BONES_M = 1e-6  # bones cross the wire as float32


def mended(field: str, clip: Motion) -> Motion:
    """A user's clip, checked, and with any few bad frames bridged. A warning says which."""
    return glitches.bridged(requests.checked_motion(field, clip))


def extend(clip: Motion, arguments: Arguments) -> Arguments:
    """A shot that opens with the clip. With a path and no length, the orchestrator decides how long it goes on."""
    clip = mended("clip", clip)
    arguments = _checked(arguments)
    seconds = _given_seconds(arguments)
    if seconds is None and arguments.get("path") is None:
        seconds = limits.DEFAULT_SECONDS
    return _with_keys(_in_scene_of([clip], arguments), [Key(clip)], clip.seconds, seconds, 0.0)


def between(first: Motion, second: Motion, move: bool, arguments: Arguments) -> Arguments:
    """A shot that opens with the first clip and closes with the second."""
    first, second = mended("first", first), mended("second", second)
    arguments = _checked(arguments)
    seconds = _given_seconds(arguments)
    if seconds is None:
        points: list[ArrayLike] = [first.root[-1, ::2]]  # x and z
        points += [(each.x_m, each.z_m) for each in requests.generate("", path=arguments.get("path")).path]
        if not move:
            points.append(second.root[0, ::2])
        distance = np.linalg.norm(np.diff(np.array(points, float), axis=0), axis=1).sum()
        seconds = round(_GAP_S + distance / limits.WALKING_M_S, 1)
    keys = [Key(first), Key(second, first.seconds + seconds, movable=move)]
    arguments = _in_scene_of([first] if move else [first, second], arguments)
    return _with_keys(arguments, keys, first.seconds, seconds, second.seconds)


def regenerate(clip: Motion, during: tuple[float, float] | None, upper_body: bool, arguments: Arguments) -> Arguments:
    """A shot as long as the clip, with a key for each part of it that is kept."""
    if during is None and not upper_body:
        raise InvalidInputError("say which seconds to regenerate, or ask for the upper body", "during")
    clip = mended("clip", clip)
    arguments = _checked(arguments)
    first, stop = (0, clip.frames) if during is None else _frames_during(clip, during)
    seconds = (stop - first) / clip.fps
    given = _given_seconds(arguments)
    if given and abs(given - seconds) > _ROUNDING_S:
        raise InvalidInputError(f"must be the {seconds:g} that are regenerated, or be left out", "seconds")

    keys = []
    if first > 0:
        keys.append(Key(clip.cut(0, first)))
    if upper_body:
        keys.append(Key(clip.cut(first, stop), first / clip.fps, lower_body=True))
    if stop < clip.frames:
        keys.append(Key(clip.cut(stop, clip.frames), stop / clip.fps))
    if not keys:
        raise InvalidInputError("is the whole clip, so nothing of it would be left; use generate", "during")
    arguments = _in_scene_of([clip], arguments)
    return _with_keys(arguments, keys, first / clip.fps, seconds, (clip.frames - stop) / clip.fps)


def remake(recipe: Recipe) -> Arguments:
    """The shot that a recipe describes."""
    if not isinstance(recipe, Recipe):
        raise InvalidInputError(f"must be a Recipe, not {type(recipe).__name__}", "recipe")
    if recipe.keys:
        raise InvalidInputError(
            f"has only digests of the clips that went into it; repeat that call with seed {recipe.seed}", "recipe"
        )
    arguments: Arguments = {name: getattr(recipe, name) for name in ("seed", "schedule", "steps", "guidance", "eta")}
    arguments["prompt"] = recipe.segments
    arguments["fps"] = recipe.fps or None
    arguments["insist"] = recipe.insist or not recipe.version  # before it held a version, a recipe did not say
    arguments["path"] = recipe.path
    arguments["targets"] = recipe.targets
    arguments["scene"] = recipe.scene.boxes if recipe.scene else None
    arguments |= {"loop": recipe.loop, "speed": recipe.speed_m_s, "direction": recipe.direction_degrees}
    if recipe.start:
        arguments["start"] = recipe.start.x_m, recipe.start.z_m
        arguments["heading"] = recipe.start.heading_degrees
    if recipe.offsets_m:
        arguments["offsets"] = np.reshape(recipe.offsets_m, (-1, 3))
    return arguments


def in_place_of(original: Motion, result: Motion, rig: "Character | None") -> Motion:
    """A result with its original's fingers, on `rig` or else, if it kept the original's body, on the original's rig."""
    if rig:
        return rig.dress(result, original)
    if np.allclose(result.offsets, original.offsets, atol=_SAME_BONES_M):
        return replace(result, offsets=original.offsets, source=original.source)
    return result


def version_changes(before: Recipe, after: Recipe) -> Iterator[str]:
    """A phrase for each of the denoiser, the policy and PhysDiff that is not the one that made `before`."""
    for name in "model", "policy", "version":
        old, new = getattr(before, name), getattr(after, name)
        if old and old != new:
            yield f"it was made with {name} {old}, and this is {new}"


def _checked(arguments: Arguments) -> Arguments:
    """An edit's arguments, once each is known to be of the right type, so that they can be computed with."""
    arguments = {name: list(value) if isinstance(value, Iterator) else value for name, value in arguments.items()}
    without_rig: Arguments = arguments | {"rig": None}  # which is loaded later, once
    request = requests.generate(**without_rig)
    if request.keys:
        raise InvalidInputError("to add more, call generate with all of them", "keys")
    if not isinstance(arguments["prompt"], str) and not request.segments:
        raise InvalidInputError("is a timeline with no parts; leave it out for any motion that fits", "prompt")
    return arguments


def _in_scene_of(clips: list[Motion], arguments: Arguments) -> Arguments:
    """An edit's arguments, with its clips' boxes unless it has a scene of its own."""
    boxes = list(dict.fromkeys(box for clip in clips for box in clip.scene))
    return arguments | {"scene": boxes} if boxes and arguments.get("scene") is None else arguments


def _frames_during(clip: Motion, during: tuple[float, float]) -> tuple[int, int]:
    """The first frame of a range of seconds, and the frame after its last."""
    try:
        start, end = map(float, during)
    except (TypeError, ValueError, OverflowError):
        raise InvalidInputError(f"must be (from, to) in seconds, not {repr(during)[:60]}", "during") from None
    if not 0 <= start < end <= clip.seconds + _ROUNDING_S:
        raise InvalidInputError(
            f"must be a range within the clip's {clip.seconds:g} s, not {start:g} to {end:g}", "during"
        )
    first, stop = round(start * clip.fps), round(end * clip.fps)
    # What is left at either end becomes a key, unless it is too short to be one.
    if first < _FEWEST_FRAMES:
        first = 0
    if clip.frames - stop < _FEWEST_FRAMES:
        stop = clip.frames
    if stop - first < _FEWEST_FRAMES:
        raise InvalidInputError(f"{start:g} to {end:g} s is less than two frames", "during")
    return first, stop


def _given_seconds(arguments: Arguments) -> float | None:
    """The length of the part to generate, from `seconds` or the timeline. None if the caller left it open."""
    seconds = arguments.get("seconds")
    if not isinstance(arguments["prompt"], str):
        if seconds is not None:
            raise InvalidInputError("leave it out with a timeline, whose parts have their own lengths", "seconds")
        return math.fsum(part.seconds for part in requests.segments(arguments["prompt"]))
    if seconds is not None:
        limits.within("seconds", seconds, limits.SHORTEST_SECONDS, limits.MAX_SECONDS)
    return seconds


def _with_keys(arguments: Arguments, keys: list[Key], before: float, seconds: float | None, after: float) -> Arguments:
    """The whole shot: the `seconds` to generate, with the prompt stretched over the keys `before` and `after` them."""
    clips_fps = float(np.clip(keys[0].motion.fps, *limits.GENERATED_FPS))
    shot: Arguments = arguments | {"keys": keys, "fps": arguments.get("fps") or clips_fps}
    if isinstance(shot["prompt"], str):
        shot["seconds"] = None if seconds is None else before + seconds + after
        if not (shot["prompt"] or shot["action"]):
            shot["unconditional"] = True  # anything that fits will do
    else:
        parts = requests.segments(shot["prompt"])
        parts[0] = replace(parts[0], seconds=parts[0].seconds + before)
        parts[-1] = replace(parts[-1], seconds=parts[-1].seconds + after)
        shot["prompt"] = parts
    return shot
