"""The files that lay out a shot, as options and shot lists name them: paths, targets and scenes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from physdiff import formats, sheet
from physdiff.motion import scene
from physdiff.motion.report import Box, Target, Waypoint

Mark = TypeVar("Mark")

BARE_FLOOR = "none"  # in place of a scene file's name
_LEFT_OUT = "-"  # in place of a waypoint's time, so that its heading can follow


def waypoint(x: str = "", z: str = "", seconds: str = _LEFT_OUT, heading: str = _LEFT_OUT) -> Waypoint:
    """Return the waypoint that these cells, or words of a command line, describe."""
    return Waypoint(
        sheet.number("x", x),
        sheet.number("z", z),
        None if seconds == _LEFT_OUT else sheet.number("seconds", seconds),
        None if heading == _LEFT_OUT else sheet.number("heading", heading),
    )


def target(part: str = "", x: str = "", y: str = "", z: str = "", seconds: str = "") -> Target:
    """Return the target that these cells, or words of a command line, describe. "Left hand" is left_hand."""
    point = sheet.number("x", x), sheet.number("y", y), sheet.number("z", z)
    return Target("_".join(part.lower().replace("-", " ").split()), point, sheet.number("seconds", seconds))


def read_path(path: Path) -> list[Waypoint]:
    return _read_rows(path, waypoint, needed=("x", "z"), optional=("seconds", "heading"))


def read_targets(path: Path) -> list[Target]:
    return _read_rows(path, target, needed=("part", "x", "y", "z", "seconds"))


def read_scene(path: Path) -> tuple[Box, ...]:
    return () if path.name.lower() == BARE_FLOOR else scene.load(path)


def _read_rows(
    path: Path, mark: Callable[..., Mark], needed: Sequence[str], optional: Sequence[str] = ()
) -> list[Mark]:
    """Return a mark for each row of a table. `mark` takes the row's cells by their headings."""
    columns = *needed, *optional
    table = sheet.read(path, columns, needed=[[name] for name in needed])
    table.warn_of_unknown()
    marks = []
    for row in table.rows:
        with formats.blaming(f"{path}: row {row.number}"):
            row.check()
            marks.append(mark(**{name: row.cells[name] for name in columns if name in row.cells}))
    return marks
