"""All that the player shows of one motion, as JSON data. Times are in seconds and places in metres."""

import base64
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from physdiff.formats import glb
from physdiff.formats.glb import container
from physdiff.motion import metrics, signal, surface, track
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Recipe, Segment, Start

_STATUSES = {
    "unassisted": "simulated, with joint torques and the floor alone",
    "assisted": "simulated, with a small outside push",
    "supported": "simulated, and held up or pushed hard from outside",
    "kinematic": "not simulated",
}
_COMPRESSIONS = ("_draco_mesh_compression", "_texture_basisu")  # the player has no decoders


def of(motion: Motion) -> dict[str, Any]:
    size = sk.size(motion.offsets)
    soles = surface.posed(motion)[1][:, :4].reshape(motion.frames, 2, 4, 3).mean(axis=2)
    status = motion.report.status if motion.report else ""
    return {
        "fps": motion.fps,
        "frames": motion.frames,
        "size": size,
        "status": status,
        "meaning": _STATUSES.get(status, ""),
        "facts": list(_facts(motion)),
        "segments": _segments(motion.recipe) if motion.recipe else [],
        "marks": list(_marks(motion)),
        "planted": [np.divide(signal.runs(foot), motion.fps).round(3).tolist() for foot in motion.contacts.T],
        "errors": metrics.errors_by_frame(motion).round(1).tolist(),
        "soles": soles[..., ::2].round(3).tolist(),
        "focus": _focus(motion, size).round(4).tolist(),
        "heading": float(track.heading(motion)[0]),
        "path": _path(motion.recipe) if motion.recipe and motion.recipe.path else None,
        "glb": base64.b64encode(_body(motion)).decode(),  # it has the contacts and forces too
    }


def _body(motion: Motion) -> bytes:
    """The character that the motion wears. The mannequin stands in for one that is compressed or has no mesh."""
    data = glb.write(motion)
    tree = container.parse(data).tree
    if "meshes" not in tree or any(name.endswith(_COMPRESSIONS) for name in tree.get("extensionsUsed", ())):
        return glb.write(replace(motion, source=None))
    return data


def _focus(motion: Motion, size: float) -> np.ndarray:
    """Where the camera's rig stands: on the floor under the pelvis, unless the body is far above or below that."""
    focus = signal.smooth(motion.root, 0.25 * motion.fps)
    focus[:, 1] -= focus[:, 1].clip(0, 1.15 * size)
    return focus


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
    start, waypoints = recipe.start or Start(), [(point.x_m, point.z_m) for point in recipe.path]
    knots = [z + 1j * x for x, z in [(start.x_m, start.z_m), *waypoints]]
    curve = np.empty(0) if recipe.keys else track.curve(knots)[0]
    return {
        "waypoints": waypoints,
        "curve": np.column_stack([curve.imag, curve.real]).round(3).tolist(),
    }


def _marks(motion: Motion) -> Iterator[dict[str, Any]]:
    """Stretches of time to point out, in the order of drawing."""
    if not (report := motion.report):
        return
    for kind, text, ranges in (
        ("regrounded", "put on the floor", report.regrounded_ranges),
        ("helped", "helped", report.helped_ranges),
        ("supported", "supported", report.supported_ranges),
    ):
        yield from ({"kind": kind, "text": text, "range": span} for span in ranges)
    yield from ({"kind": "unmet", "text": f"{each.name} not met", "range": each.range} for each in report.unmet)


def _facts(motion: Motion) -> Iterator[tuple[str, str]]:
    """All are text, since JavaScript would round a large seed."""
    report, recipe = motion.report, motion.recipe
    errors = report.errors if report else metrics.physical_errors(motion)
    yield "Errors", str(errors)
    if report:
        yield from (("Not met", str(each)) for each in report.unmet)
        if met := [f"{each.name} within {each.error:.1f} {each.unit}" for each in report.constraints if each.met]:
            yield "Met", f"{'the rest' if report.unmet else 'all that was asked'}, with {', '.join(met)}"
        if (residual := report.residual).peak_force_bw or residual.peak_torque_nm:
            mean = f"{residual.mean_force_bw:.1%} of body weight and {residual.mean_torque_nm:.1f} N·m"
            yield (
                "Help",
                f"{mean} on average; at most {residual.peak_force_bw:.0%} and {residual.peak_torque_nm:.0f} N·m",
            )
        if report.failed_steps:
            yield "Skipped", "physics at step " + ", ".join(map(str, report.failed_steps))
    if recipe:
        yield "Seed", str(recipe.seed)
        yield "Sampling", f"{recipe.steps} steps, schedule {recipe.schedule}, guidance {recipe.guidance:g}"
    yield "Length", f"{motion.seconds:.2f} s, {motion.frames} frames at {motion.fps:g} fps"
