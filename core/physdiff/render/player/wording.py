"""What the player says about a motion."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from physdiff.motion import metrics
from physdiff.motion.clip import Motion
from physdiff.motion.report import Constraint, Departure, Report

STATUSES = {
    "unassisted": "simulated, with no outside force",
    "assisted": "simulated, with a small outside push",
    "supported": "simulated, and held up or pushed hard from outside",
    "kinematic": "not simulated",
}
_ITEMS = {"segments": "prompt", "path": "waypoint", "keys": "key", "targets": "target", "scene": "box"}
_UNIT = re.compile(r"_(m_s|degrees|m)$")  # that ends a field's name
_ITEM = re.compile(rf"\b({'|'.join(_ITEMS)})\[(\d+)\]")


def counted(text: str) -> str:
    """Return the text with a request's items as a page counts them: "path[0]" becomes "waypoint 1"."""
    return _ITEM.sub(lambda found: f"{_ITEMS[found[1]]} {int(found[2]) + 1}", text)


def _asked(constraint: Constraint) -> str:
    """Return a constraint's name in words, such as "speed" or "waypoint 2 heading"."""
    if constraint.name == "within":
        return "closeness"
    return re.sub("[._]", " ", _UNIT.sub("", counted(constraint.name)))


def joint(name: str) -> str:
    return name.replace("_", " ")


def marks(motion: Motion) -> Iterator[dict[str, Any]]:
    """Yield the stretches of time to point out, in the order of drawing."""
    if not (report := motion.report):
        return
    for kind, text, ranges in (
        ("regrounded", "put on the floor", report.regrounded_ranges),
        ("helped", "helped", report.helped_ranges),
        ("supported", "supported", report.supported_ranges),
    ):
        yield from ({"kind": kind, "text": text, "range": span} for span in ranges)
    for each in report.unmet:
        yield {"kind": "unmet", "text": f"{_asked(each)} not met", "range": each.range}


def facts(motion: Motion, departure: Departure | None = None) -> Iterator[tuple[str, str]]:
    """Yield the report's rows. All are text, since JavaScript would round a large seed.

    `departure` is from the clip that a motion was cleaned up from, and takes the place of the report's own.
    """
    report, recipe = motion.report, motion.recipe
    if report and not recipe:
        departure = departure or report.departure
    if departure:
        where = f"the {joint(departure.joint)} at {departure.at_seconds:.2f} s"
        yield "Moved", f"at most {departure.distance_mm:.0f} mm: {where}"
    errors = report.errors if report else metrics.physical_errors(motion)
    yield "Errors", f"{errors}; feet slide {errors.slide_mm_s:.0f} mm/s" if errors.slide_mm_s else str(errors)
    if report:
        yield from _outcomes(report)
    if motion.loop and report and report.status != "kinematic":
        lap_s = (motion.frames - 1) / motion.fps
        yield "Loop", f"{lap_s:.2f} s a lap, closed by moving a joint at most {report.loop_closure_mm:.1f} mm"
    if recipe:
        yield "Seed", str(recipe.seed)
        yield "Sampling", f"{recipe.steps} steps, schedule {recipe.schedule}, guidance {recipe.guidance:g}"
    yield "Length", f"{motion.seconds:.2f} s, {motion.frames} frames at {motion.fps:g} fps"
    yield "Speed", f"{motion.speed:.2f} m/s over the floor"


def _outcomes(report: Report) -> Iterator[tuple[str, str]]:
    constraints = [replace(each, name=_asked(each)) for each in report.constraints]
    yield from (("Not met", str(each)) for each in constraints if not each.met)
    if met := [f"{each.name} within {each.error:.1f} {each.unit}" for each in constraints if each.met]:
        yield "Met", f"{'the rest' if report.unmet else 'all that was asked'}, with {', '.join(met)}"
    if (residual := report.residual).peak_force_bw or residual.peak_torque_nm:
        mean = f"{residual.mean_force_bw:.1%} of body weight and {residual.mean_torque_nm:.1f} N·m"
        yield "Help", f"{mean} on average; at most {residual.peak_force_bw:.0%} and {residual.peak_torque_nm:.0f} N·m"
    if report.redrawn_ranges:
        yield "Redrawn", ", ".join(f"{start:.1f}-{end:.1f} s" for start, end in report.redrawn_ranges)
    if report.failed_steps:
        yield "Skipped", "physics at step " + ", ".join(map(str, report.failed_steps))
