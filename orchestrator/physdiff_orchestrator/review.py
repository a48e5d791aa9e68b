"""Measures a finished motion against everything that was asked of it."""

from collections.abc import Iterator

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Constraint
from physdiff.motion.track import Track, wrapped
from physdiff_orchestrator.direction import Direction, place
from physdiff_orchestrator.staging import Staged

KEY_CM, PATH_CM, START_CM, HEADING_DEGREES = 5.0, 15.0, 5.0, 10.0


def review(motion: Motion, direction: Direction, staged: Staged) -> Iterator[Constraint]:
    track, fps = Track.of(motion), motion.fps
    if start := direction.start:
        yield Constraint("start", (0, 0), 100 * abs(track.places[0] - place(start)), START_CM)
        if start.heading_degrees is not None:
            turn = abs(np.degrees(wrapped(track.headings[0] - np.radians(start.heading_degrees))))
            yield Constraint("start.heading_degrees", (0, 0), turn, HEADING_DEGREES, "degrees")

    for n, key in enumerate(staged.keys):
        joints = (sk.PARTS == sk.LOWER) | (not key.record.lower_body)
        errors = quat.norm(motion.joints[key.frames] - key.motion.joints[: key.length])[:, joints].mean(axis=(1, 2))
        yield Constraint(f"keys[{n}]", (key.frames.start / fps, key.last / fps), 100 * errors.max(), KEY_CM)

    if not direction.path:
        return
    untimed = []
    nearest, frames = _nearest(track.places, np.array([place(each) for each in direction.path]))
    for n, waypoint in enumerate(direction.path):
        if waypoint.at_seconds is None:
            untimed.append(Constraint(f"path[{n}]", (frames[n] / fps,) * 2, 100 * nearest[n], PATH_CM))
        else:
            miss = abs(track.places[min(round(waypoint.at_seconds * fps), motion.frames - 1)] - place(waypoint))
            yield Constraint(f"path[{n}]", (waypoint.at_seconds,) * 2, 100 * miss, PATH_CM)
    if untimed:
        yield max(untimed, key=lambda each: each.error)
    if staged.lines:
        free = np.ones(motion.frames, dtype=bool)
        for key in staged.keys:
            free[key.frames] = False
        miss = _nearest(track.places[free], np.concatenate(staged.lines))[0].mean()
        yield Constraint("path", (0, motion.seconds), 100 * miss, PATH_CM)


def _nearest(places: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each target, the distance to the line through `places`, and the index of the nearest of them."""
    fine = np.interp(np.arange(4 * len(places)) / 4, np.arange(len(places)), places)
    distances, indices = scipy.spatial.KDTree(np.column_stack([fine.real, fine.imag])).query(
        np.column_stack([targets.real, targets.imag])
    )
    return distances, indices // 4
