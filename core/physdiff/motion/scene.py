"""The world that a body moves in: a floor at y = 0, and upright boxes."""

import math
from collections.abc import Sequence

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion.report import Box


def checked(field: str, boxes: Sequence[Box]) -> tuple[Box, ...]:
    """The boxes, with plain floats in them. Errors name `field`."""
    limits.within(f"{field}: the number of boxes", len(boxes), 0, limits.MAX_BOXES)
    return tuple(_checked_box(f"{field}[{index}]", box) for index, box in enumerate(boxes))


def _checked_box(field: str, box: Box) -> Box:
    if not isinstance(box, Box):
        raise InvalidInputError(f"must be a Box, not {type(box).__name__}", field)
    ranges = {"center_m": (-limits.MAX_REACH_M, limits.MAX_REACH_M), "size_m": limits.BOX_SIZE_M}
    for name, (low, high) in ranges.items():
        values = getattr(box, name)
        if len(values) != 3:
            raise InvalidInputError(f"must have 3 numbers, not {len(values)}", f"{field}.{name}")
        for value in values:
            limits.within(f"{field}.{name}", value, low, high)
    if not math.isfinite(box.heading_degrees):
        raise InvalidInputError("must be finite", f"{field}.heading_degrees")
    return Box(tuple(map(float, box.center_m)), tuple(map(float, box.size_m)), float(box.heading_degrees))
