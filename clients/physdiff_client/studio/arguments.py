"""The page's two forms as the SDK's arguments."""

from collections.abc import Container, Sequence

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion import scene
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box, Segment, Target, Waypoint
from physdiff_client.sdk.settings import Arguments, Cleaning
from physdiff_client.studio.fields import Fields

_REACH_M = (-limits.MAX_REACH_M, limits.MAX_REACH_M)


def for_generating(form: Fields, labels: Container[str]) -> Arguments:
    """Return the prompt and settings of `generate`, without the seed and the character."""
    return _timeline(form.rows("prompts"), labels) | {
        "preset": form.text("preset") or None,
        "fps": form.number("fps"),
        "height": None if form.text("character") else form.number("height"),
        "insist": form.ticked("insist"),
        "loop": form.ticked("loop"),
        "speed": form.number("speed"),
        "direction": form.number("direction"),
        "start": _start(form),
        "heading": form.number("heading"),
        "path": [_waypoint(row) for row in form.rows("path")],
        "targets": [_target(row) for row in form.rows("targets")],
        "scene": _scene(form),
    }


def for_cleaning(form: Fields, clip: Motion) -> Cleaning:
    """Return the options of `project`. A time range may leave either end open."""
    least_m, most_m = limits.WITHIN_M
    within_cm = form.number("within", (100 * least_m, 100 * most_m))
    in_clip = 0, round(clip.seconds, 2)  # as the page rounds it
    start, end = form.number("from_seconds", in_clip), form.number("to_seconds", in_clip)
    between = start or 0.0, clip.seconds if end is None else min(end, clip.seconds)
    return {
        "within": None if within_cm is None else within_cm / 100,
        "between": None if start is None and end is None else between,
        "legs_only": form.ticked("legs_only"),
        "loop": form.ticked("loop"),
        "scene": _scene(form),
    }


def box_rows(boxes: Sequence[Box]) -> list[dict[str, float]]:
    """Return boxes as a form's rows."""
    return [
        {
            "x": box.center_m[0],
            "z": box.center_m[2],
            "width": box.size_m[0],
            "depth": box.size_m[2],
            "top": scene.top(box),
            "bottom": scene.top(box) - box.size_m[1],
            "turn": box.heading_degrees,
        }
        for box in boxes
    ]


def _timeline(rows: list[Fields], labels: Container[str]) -> Arguments:
    """A row that is one of the model's labels is sent as an action. A single row may leave its length open."""
    if not rows:
        raise InvalidInputError("describe a motion", "prompts")
    segments = []
    for row in rows:
        if not (text := row.text("prompt")):
            raise row.error("prompt", "is empty; describe a motion")
        prompt, action = ("", text) if text in labels else (text, "")
        if len(rows) == 1:
            return {"prompt": prompt, "action": action, "seconds": row.number("seconds")}
        segments.append(Segment(row.needed("seconds"), prompt, action))
    return {"prompt": segments}


def _start(form: Fields) -> tuple[float, float] | None:
    x, z = form.number("start_x", _REACH_M), form.number("start_z", _REACH_M)
    return None if x is None and z is None else (x or 0.0, z or 0.0)


def _waypoint(row: Fields) -> Waypoint:
    return Waypoint(row.needed("x"), row.needed("z"), row.number("at"), row.number("facing"))


def _target(row: Fields) -> Target:
    return Target(row.text("part"), tuple(row.needed(axis, _REACH_M) for axis in "xyz"), row.needed("at"))


def _scene(form: Fields) -> list[Box] | None:
    """The boxes that were placed. With none, it is a bare floor, or None for boxes to be found."""
    boxes = [_box(row) for row in form.rows("boxes")]
    return boxes if boxes or form.ticked("bare_floor") else None


def _box(row: Fields) -> Box:
    thinnest, thickest = limits.BOX_SIZE_M
    bottom = row.number("bottom") or 0.0
    top = row.needed("top", (bottom + thinnest, bottom + thickest))
    center = row.needed("x", _REACH_M), (bottom + top) / 2, row.needed("z", _REACH_M)
    size = row.needed("width", limits.BOX_SIZE_M), max(top - bottom, thinnest), row.needed("depth", limits.BOX_SIZE_M)
    return Box(center, size, row.number("turn") or 0.0)
