"""A glTF file's animations, sampled frame by frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.formats.glb.container import Channels, Glb
from physdiff.motion import checks
from physdiff.motion import quaternion as quat

_USUAL_RATES = (30.0, 24.0, 25.0, 60.0, 50.0, 120.0)  # the first is also for keys that fit none
_SLOWEST_RATE = 10.0  # evenly spaced keys that are further apart are poses to move between, not frames
_OFF_FRAME = 0.05  # how far from a frame, in frames, a key may be
_MOST_FRAMES_PER_KEY = 2000
_WIDTHS = {"translation": 3, "rotation": 4, "scale": 3, "weights": None}


@dataclass(frozen=True)
class Animation:
    fps: float
    frames: int
    tracks: Channels


@dataclass(frozen=True)
class _Curve:
    times: np.ndarray
    values: np.ndarray  # (keys, width), or (keys, 3, width) with the tangents of a cubic spline
    interpolation: str


def names(glb: Glb) -> list[str]:
    return [str(each.get("name") or number) for number, each in enumerate(glb.tree.get("animations", []))]


def sample(glb: Glb, number: int, fps: float | None, budget: int) -> Animation:
    """One animation at `fps`, by default the rate of its keys, in at most `budget` bytes. A pose gets two frames."""
    animation, curves = glb.tree["animations"][number], {}
    for channel in animation["channels"]:
        target = channel["target"]
        if "node" in target and target["path"] in _WIDTHS:
            curve = _curve(glb, animation["samplers"][channel["sampler"]], _WIDTHS[target["path"]])
            curves[target["node"], target["path"]] = curve
            budget -= curve.values.nbytes
            _check(budget)
    if not curves:
        raise InvalidInputError("moves no node")
    keys = np.unique(np.concatenate([curve.times for curve in curves.values()]))
    fps = checks.fps(fps or _rate(keys))
    frames = max(round((keys[-1] - keys[0]) * fps) + 1, 2)
    if frames > _MOST_FRAMES_PER_KEY * len(keys):
        raise InvalidInputError(f"is damaged: its {len(keys)} keys span {keys[-1] - keys[0]:g} s")
    _check(budget - frames * sum(curve.values[0].nbytes for curve in curves.values()))
    times = keys[0] + np.arange(frames) / fps
    return Animation(fps, frames, {target: _at(curve, times, target[1]) for target, curve in curves.items()})


def _check(budget: int) -> None:
    if budget < 0:
        raise InvalidInputError(f"unpacks to more than {limits.MAX_FILE_BYTES >> 20} MiB")


def _curve(glb: Glb, sampler: dict[str, Any], width: int | None) -> _Curve:
    times, values = glb.load(sampler["input"]), glb.load(sampler["output"])
    if times is None or values is None:
        raise InvalidInputError("keeps its keys outside the file, or in sparse accessors")
    times, interpolation = times[:, 0], sampler.get("interpolation", "LINEAR")
    if not (np.isfinite(times).all() and np.isfinite(values).all() and (np.diff(times) >= 0).all()):
        raise InvalidInputError("is damaged: its keys must be finite, and in order of time")
    shape = (len(times), 3) if interpolation == "CUBICSPLINE" else (len(times),)
    return _Curve(times, values.reshape(*shape, width or -1), interpolation)


def _rate(keys: np.ndarray) -> float:
    """A frame rate that has a frame at each of these times."""
    rates = list(_USUAL_RATES)
    if len(keys) > 1:
        even = (len(keys) - 1) / (keys[-1] - keys[0])
        if _SLOWEST_RATE - 0.01 <= even <= checks.MAX_FPS:
            rates.insert(0, checks.tidy_fps(even))
    for rate in rates:
        frames = (keys - keys[0]) * rate
        if np.abs(frames - frames.round()).max() < _OFF_FRAME:
            return rate
    return _USUAL_RATES[0]


def _at(curve: _Curve, times: np.ndarray, path: str) -> np.ndarray:
    last = len(curve.times) - 1
    place = np.interp(times, curve.times, np.arange(last + 1))
    before = np.minimum((place + 1e-3).astype(int), last)  # a key's time is rounded, and may fall just after its frame
    after, share = np.minimum(before + 1, last), np.maximum(place - before, 0)[:, None]
    first, second = curve.values[before], curve.values[after]
    if curve.interpolation == "CUBICSPLINE":  # each key is its tangent in, its value and its tangent out
        span = (curve.times[after] - curve.times[before])[:, None]
        ends = first[:, 1] + (3 - 2 * share) * share**2 * (second[:, 1] - first[:, 1])
        values = ends + span * share * (1 - share) * ((1 - share) * first[:, 2] - share * second[:, 0])
    elif curve.interpolation == "STEP":
        values = first
    elif path == "rotation":
        values = quat.slerp(quat.unit(first), quat.unit(second), share)
    else:
        values = first + share * (second - first)
    return quat.unit(values) if path == "rotation" else values
