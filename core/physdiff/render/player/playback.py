"""All that the player shows of one motion, as JSON data. Times are in seconds and places in metres."""

import base64
import itertools
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from physdiff.formats import glb
from physdiff.formats.glb import container
from physdiff.motion import loops, metrics, scene, signal, surface, track
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Departure, Recipe, Segment, Start, Waypoint
from physdiff.render.player import wording

_COMPRESSIONS = ("_draco_mesh_compression", "_texture_basisu")  # the player has no decoders
_CAMERA_SMOOTHING_S = 0.25  # hides the sway of each step
_HIGHEST_PELVIS_M = 1.15  # of a body of size 1 on the floor; above it, the camera rises too


def of(motion: Motion, name: str = "", original: Motion | None = None) -> dict[str, Any]:
    """Return a motion's data. `original` is the clip that it was cleaned up from, frame for frame."""
    size, recipe = sk.size(motion.offsets), motion.recipe
    status = motion.report.status if motion.report else ""
    data = {
        "name": name,
        "fps": motion.fps,
        "frames": motion.frames,
        "size": size,
        "status": status,
        "meaning": wording.STATUSES.get(status, ""),
        "segments": _segments(recipe) if recipe else [],
        "marks": list(wording.marks(motion)),
        "planted": [signal.runs(foot) for foot in motion.contacts.T],  # in frames
        "errors": metrics.errors_by_frame(motion).round(1).tolist(),
        "soles": _footprints(motion).round(3).tolist(),
        "focus": _focus(motion, size).round(4).tolist(),
        "heading": float(track.heading(motion)[0]),
        "lap": _lap(motion) if motion.loop else None,
        "boxes": [asdict(box) for box in motion.scene],
        "targets": [target.point_m for target in recipe.targets] if recipe else [],
        "path": _path(recipe) if recipe and recipe.path else None,
        "glb": _body(motion),  # it has the forces too
    }
    if original is None:
        return data | {"facts": list(wording.facts(motion))}
    distances_mm = 1000 * np.linalg.norm(motion.joints - original.joints, axis=2)
    frame, joint = np.unravel_index(distances_mm.argmax(), distances_mm.shape)
    worst = Departure(sk.NAMES[joint], float(frame / motion.fps), float(distances_mm[frame, joint]))
    ghost = {
        "glb": _body(original),
        "distances": distances_mm.max(axis=1).round(1).tolist(),
        "joints": [wording.joint(sk.NAMES[each]) for each in distances_mm.argmax(axis=1)],
    }
    return data | {"facts": list(wording.facts(motion, worst)), "ghost": ghost}


def _body(motion: Motion) -> str:
    """The character that the motion wears, in base 64. The mannequin stands in for one with no readable mesh."""
    alone = replace(motion, scene=())  # the player draws the boxes itself
    data = glb.write(alone)
    tree = container.parse(data).tree
    if "meshes" not in tree or any(name.endswith(_COMPRESSIONS) for name in tree.get("extensionsUsed", ())):
        data = glb.write(replace(alone, source=None))
    return base64.b64encode(data).decode()


def _footprints(motion: Motion) -> np.ndarray:
    """(frames, 2, 3): the point of the floor or a box that is under each sole. At an edge, it is level with the box."""
    corners = surface.posed(motion)[1][:, :4].reshape(motion.frames, 2, 4, 3)
    soles = corners.mean(axis=2)
    soles[..., 1] = scene.ground_height(motion.scene, corners).max(axis=2)
    return soles


def _focus(motion: Motion, size: float) -> np.ndarray:
    """Where the camera's rig stands: on the floor under the pelvis, unless the body is far above or below that."""
    focus = signal.smooth(motion.root, _CAMERA_SMOOTHING_S * motion.fps)
    if motion.loop:  # its ends lie on the pelvis, so that they meet as the pelvis's do
        steady = np.linspace(motion.root[0], motion.root[-1], motion.frames)
        sway = signal.smooth(motion.root - steady, _CAMERA_SMOOTHING_S * motion.fps)
        focus = steady + sway - np.linspace(sway[0], sway[-1], motion.frames)
    focus[:, 1] -= focus[:, 1].clip(0, _HIGHEST_PELVIS_M * size)
    return focus


def _lap(motion: Motion) -> dict[str, Any]:
    """The turn about the world's Y axis, and then the shift, that carry a loop's first frame onto its last."""
    turn, shift = loops.Stride.of(motion)
    return {"turn": turn, "shift": shift.tolist()}


def _segments(recipe: Recipe) -> list[dict[str, Any]]:
    times = itertools.accumulate((segment.seconds for segment in recipe.segments), initial=0.0)
    return [
        {"text": _described(segment), "range": span}
        for segment, span in zip(recipe.segments, itertools.pairwise(times), strict=True)
    ]


def _described(segment: Segment) -> str:
    return segment.prompt or segment.action or "any motion"


def _path(recipe: Recipe) -> dict[str, Any]:
    """With keys, the curve begins where a clip ends, which the recipe does not say; then only the waypoints show."""
    points: list[Start | Waypoint] = [recipe.start or Start(), *recipe.path]
    knots = [point.z_m + 1j * point.x_m for point in points]
    curve = np.empty(0) if recipe.keys else track.curve(knots)[0]
    return {
        "waypoints": [(point.x_m, point.z_m, point.heading_degrees) for point in recipe.path],
        "curve": np.column_stack([curve.imag, curve.real]).round(3).tolist(),
    }
