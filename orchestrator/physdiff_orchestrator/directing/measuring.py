"""How near a result must come to its constraints: the holds that tell physics so, and the errors that are reported."""

from collections.abc import Iterator

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Constraint, Start, Target
from physdiff.motion.track import Track, wrapped
from physdiff_orchestrator.directing import reaching, travel
from physdiff_orchestrator.directing.constraining import Constrained
from physdiff_orchestrator.request.constraints import Constraints, Key, position
from physdiff_orchestrator.request.shot import Shot
from physdiff_orchestrator.workers.calls import Hold

KEY_CM, PATH_CM, START_CM, HEADING_DEGREES = 5.0, 15.0, 5.0, 10.0
TARGET_CM, GAZE_DEGREES = 5.0, 10.0
SPEED_PERCENT, DIRECTION_DEGREES = 5.0, 5.0
_SLOWEST_M_S = 0.4  # the error in a lower speed is a share of this one
_HOLD_SHARE = 0.9  # of a tolerance, since physics measures at its own frame rate
_POINTS_PER_FRAME = 4  # on the pelvis's line, so that a run's long steps do not count as distance from a waypoint


def holds(shot: Shot) -> list[Hold]:
    """Each key's frames, and the whole of a shot that has a path."""
    stretches = [(_seconds(key, shot.fps), KEY_CM) for key in shot.constraints.keys]
    if shot.constraints.path:
        stretches.append(((0, shot.seconds), PATH_CM))
    return [Hold(seconds, _HOLD_SHARE * centimetres / 100) for seconds, centimetres in stretches]


def measure(motion: Motion, constrained: Constrained) -> Iterator[Constraint]:
    """A finished motion's error from each of its constraints, met or not."""
    constraints, track = constrained.constraints, Track.of(motion)
    if constraints.start:
        yield from _start(track, constraints.start)
    if constraints.speed_m_s is not None:
        yield _speed(motion, constraints.speed_m_s)
    yield from direction(motion, constraints)
    for n, key in enumerate(constraints.keys):
        yield Constraint(f"keys[{n}]", _seconds(key, motion.fps), 100 * _key_error_m(motion, key), KEY_CM)
    if constraints.path:
        yield from _waypoints(track, constrained)
        yield from _headings(track, constrained)
    yield from targets(motion, constraints)
    if constrained.curves:
        free = np.ones(motion.frames, dtype=bool)
        for key in constraints.keys:
            free[key.frames] = False
        distances, _ = _nearest(track.positions[free], np.concatenate(constrained.curves))
        yield Constraint("path", (0, motion.seconds), 100 * distances.mean(), PATH_CM)


def direction(motion: Motion, constraints: Constraints) -> Iterator[Constraint]:
    if constraints.direction_degrees is not None:
        degrees = abs(np.degrees(travel.off_course(motion, constraints.direction_degrees)))
        yield Constraint("direction_degrees", (0, motion.seconds), degrees, DIRECTION_DEGREES, "degrees")


def targets(motion: Motion, constraints: Constraints) -> Iterator[Constraint]:
    for n, target in enumerate(constraints.targets):
        yield _target(motion, f"targets[{n}]", target, constraints.target_frame(target, motion.frames))


def _seconds(key: Key, fps: float) -> tuple[float, float]:
    return key.first / fps, key.last / fps


def _start(track: Track, start: Start) -> Iterator[Constraint]:
    yield Constraint("start", (0, 0), 100 * abs(track.positions[0] - position(start)), START_CM)
    if start.heading_degrees is not None:
        turn = wrapped(track.headings[0] - np.radians(start.heading_degrees))
        yield Constraint("start.heading_degrees", (0, 0), abs(np.degrees(turn)), HEADING_DEGREES, "degrees")


def _speed(motion: Motion, speed_m_s: float) -> Constraint:
    share = abs(abs(travel.velocity(motion)) - speed_m_s) / max(speed_m_s, _SLOWEST_M_S)
    return Constraint("speed_m_s", (0, motion.seconds), 100 * share, SPEED_PERCENT, "%")


def _key_error_m(motion: Motion, key: Key) -> float:
    """The mean distance of the joints that the key gives, in its worst frame."""
    joints = sk.PARTS == sk.LOWER if key.record.lower_body else np.ones(sk.JOINTS, dtype=bool)
    distances = quat.norm(motion.joints[key.frames] - key.motion.joints[: key.length])
    return distances[:, joints].mean(axis=(1, 2)).max()


def _waypoints(track: Track, constrained: Constrained) -> Iterator[Constraint]:
    """The error from each timed waypoint, and from the worst of the others."""
    constraints = constrained.constraints
    distances, nearest_frames = _nearest(track.positions, np.array([position(each) for each in constraints.path]))
    untimed = []
    for n, waypoint in enumerate(constraints.path):
        if waypoint.at_seconds is None:
            seconds = nearest_frames[n] / constraints.fps
            untimed.append(Constraint(f"path[{n}]", (seconds, seconds), 100 * distances[n], PATH_CM))
        else:
            frame = min(round(waypoint.at_seconds * constraints.fps), len(track.positions) - 1)
            distance = abs(track.positions[frame] - position(waypoint))
            yield Constraint(f"path[{n}]", (waypoint.at_seconds, waypoint.at_seconds), 100 * distance, PATH_CM)
    if untimed:
        yield max(untimed, key=lambda each: each.error)


def _headings(track: Track, constrained: Constrained) -> Iterator[Constraint]:
    """The error from each timed waypoint's heading, and from the worst of the others."""
    constraints, untimed = constrained.constraints, []
    for n, waypoint in enumerate(constraints.path):
        if waypoint.heading_degrees is None:
            continue
        frame = constrained.facing_frames.get(n, min(constraints.frame_of(waypoint) or 0, len(track.headings) - 1))
        degrees = abs(np.degrees(wrapped(track.headings[frame] - np.radians(waypoint.heading_degrees))))
        seconds = frame / constraints.fps
        error = Constraint(f"path[{n}].heading_degrees", (seconds, seconds), degrees, HEADING_DEGREES, "degrees")
        if waypoint.at_seconds is None:
            untimed.append(error)
        else:
            yield error
    if untimed:
        yield max(untimed, key=lambda each: each.error)


def _target(motion: Motion, name: str, target: Target, frame: int) -> Constraint:
    seconds = target.at_seconds, target.at_seconds
    if target.part != "gaze":
        distance = np.linalg.norm(reaching.attained(motion, target, frame) - target.point_m)
        return Constraint(name, seconds, 100 * float(distance), TARGET_CM)
    origin, direction = reaching.eyes(motion, frame)
    cosine = direction @ quat.unit(target.point_m - origin)
    return Constraint(name, seconds, np.degrees(np.arccos(cosine.clip(-1, 1))), GAZE_DEGREES, "degrees")


def _nearest(positions: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each target, the distance to the line through `positions`, and the index of the nearest of them."""
    fractional_frames = np.arange(_POINTS_PER_FRAME * len(positions)) / _POINTS_PER_FRAME
    line = np.interp(fractional_frames, np.arange(len(positions)), positions)
    tree = scipy.spatial.KDTree(np.column_stack([line.real, line.imag]))
    distances, indices = tree.query(np.column_stack([targets.real, targets.imag]))
    return distances, indices // _POINTS_PER_FRAME
