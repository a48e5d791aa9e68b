"""Steady travel: a loop that neither veers nor drifts, and a speed and a direction that are asked for.

A velocity is complex, like a `Track`'s positions, and is seen from the body: 1 is ahead, and i is to its left.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from physdiff import limits
from physdiff.motion import loops
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Start
from physdiff.motion.signal import smooth
from physdiff.motion.track import Track, wrapped
from physdiff_orchestrator.directing import legs, rhythm, steering, strafing
from physdiff_orchestrator.request.constraints import Constraints, position
from physdiff_orchestrator.workers.messages import Clause

_FACING_S = 0.6  # what is quicker than this is the swing of the hips
_VEER = math.radians(45)  # a body that turns by less was meant to go straight
_OFF_AXIS = math.radians(20)  # one that goes nearer than this to ahead, back or a side was meant to go that way
_DRIFT_M_S, _DRIFT_M = 0.2, 0.5  # a loop that goes less fast and less far was meant to stay in place
_FASTEST_WALK_M_S = 2.0
_UPRIGHT = 0.75  # of a leg's length; a body whose pelvis is lower is crawling
_OPPOSED = math.radians(120)  # a gait that is further from its direction is played backwards
_LAPS = 3  # of a loop, so that the middle one is treated as if it had no ends


def facing(motion: Motion) -> np.ndarray:
    """(frames,): the heading without the swing of the hips. It is constant for a body that goes straight."""
    headings = _track(motion).headings
    if motion.loop:
        turned = np.linspace(0, loops.Stride.of(motion).turn, motion.frames)
        return turned + np.angle(np.exp(1j * (headings - turned))[:-1].mean())
    smoothed = smooth(headings, _FACING_S * motion.fps)
    return smoothed if np.ptp(smoothed) > _VEER else np.full(motion.frames, headings.mean())


def velocity(motion: Motion) -> complex:
    """The mean velocity, in m/s."""
    steps = np.diff(Track.of(motion).positions)
    return complex((steps * np.exp(-1j * facing(motion)[:-1])).mean() * motion.fps)


def off_course(motion: Motion, direction_degrees: float) -> float:
    """How many radians to the left of this direction the motion travels."""
    return float(wrapped(np.angle(velocity(motion)) - np.radians(direction_degrees)))


def turned(motion: Motion, turn: float) -> Motion:
    """The motion along the same line, facing so many radians further left."""
    direction = np.angle(velocity(motion))
    return seamlessly(lambda each: strafing.turned(each, facing(each) + direction, turn), motion)


def gait_to_borrow(rough: Motion, seconds: Sequence[float], constraints: Constraints) -> str:
    """The label of a gait for the legs, if the shot is to travel and one of its moves, this long, goes nowhere."""
    own_speeds = np.abs(np.gradient(steering.course(Track.of(rough).positions, _FACING_S * rough.fps))) * rough.fps
    starts = np.round(np.cumsum(seconds[:-1]) * rough.fps).astype(int)
    slowest = min(np.median(move) for move in np.split(own_speeds, starts) if len(move))
    speed = abs(_wanted(velocity(rough), constraints))
    if speed < _DRIFT_M_S or slowest >= _DRIFT_M_S:
        return ""
    return "run" if speed > _FASTEST_WALK_M_S else "walk"


def planned(rough: Motion, moves: Sequence[Clause], constraints: Constraints) -> Track:
    """A track for the denoiser, at the speed that is asked for. Any clear turn is the rough sample's."""
    headings = np.zeros(rough.frames) if rough.loop else facing(rough)
    own = velocity(rough)
    wanted = _wanted(own, constraints)
    is_upright = np.median(rough.root[:, 1]) > _UPRIGHT * sk.leg_length(rough.offsets)
    if len(moves) == 1 and (moves[0].example or not is_upright) and abs(own) > _DRIFT_M_S:
        drawn = abs(wanted) * own / abs(own)  # the denoiser knows this move in one direction only
    else:
        drawn = strafing.drawable(wanted, own)
    steps = drawn / rough.fps * np.exp(1j * headings[:-1])
    return Track(np.cumsum([0, *steps]), headings)


def steadied(motion: Motion, constraints: Constraints) -> Motion:
    """The motion from its start, with no veer, at exactly the velocity that is wanted, and with strides to match."""
    motion = _straightened(motion, always=motion.loop and constraints.states_travel)
    own = velocity(motion)
    if constraints.direction_degrees is not None and abs(own) > _DRIFT_M_S:
        if abs(off_course(motion, constraints.direction_degrees)) > _OPPOSED:
            motion = motion.at(np.arange(motion.frames)[::-1], motion.fps)
        motion = turned(motion, off_course(motion, constraints.direction_degrees))
        own = velocity(motion)
    if motion.loop and constraints.states_travel and abs(own) > _DRIFT_M_S:
        motion = rhythm.in_step(motion)
    track, headings = _track(motion), facing(motion)
    if constraints.states_travel:
        wanted = _wanted(own, constraints)
    else:
        wanted = 0 if abs(own) < min(_DRIFT_M_S, _DRIFT_M / motion.seconds) else own
    slid = np.cumsum([0, *((wanted - own) / motion.fps * np.exp(1j * headings[:-1]))])

    start = constraints.start or Start()
    heading = math.radians(start.heading_degrees or 0)
    if constraints.direction_degrees is None and start.heading_degrees is None:
        heading -= _off_axis(wanted)
    setting_off = Track(track.positions[0], headings[0])
    placed = Track(np.array(position(start)), np.array(heading))
    motion = _along(motion, track._replace(positions=track.positions + slid).carried(setting_off, placed))
    if constraints.scene:  # the feet do not bear at one height
        return motion
    return seamlessly(legs.planted, motion)


def seamlessly(change: Callable[[Motion], Motion], motion: Motion) -> Motion:
    """The changed motion. A loop is changed as the middle one of several laps, so that it still closes."""
    if not motion.loop:
        return change(motion)
    period = motion.frames - 1
    lap = change(loops.repeated(motion, _LAPS)).cut(period, 2 * period + 1)
    stride = loops.Stride.of(motion)
    root, rotations = stride.carry(lap, -1)
    return loops.closed(replace(motion, root=root, rotations=rotations), stride)


def _wanted(own: complex, constraints: Constraints) -> complex:
    """The velocity that is asked for. What is left open is the motion's own, unless that goes nowhere."""
    if abs(own) < _DRIFT_M_S:
        own = complex(limits.WALKING_M_S)
    speed = abs(own) if constraints.speed_m_s is None else constraints.speed_m_s
    angle = np.angle(own) if constraints.direction_degrees is None else math.radians(constraints.direction_degrees)
    return complex(speed * np.exp(1j * angle))


def _off_axis(travel: complex) -> float:
    """The angle from the nearest of ahead, back and the sides to a velocity that is near one. Otherwise 0."""
    angle = float(np.angle(travel**4)) / 4
    return angle if abs(angle) < _OFF_AXIS else 0.0


def _straightened(motion: Motion, always: bool) -> Motion:
    """The motion with its veer taken out evenly. A loop's whole turns stay, and a clear turn unless `always`."""
    track, share = _track(motion), np.linspace(0, 1, motion.frames)
    if motion.loop:
        veer = loops.Stride.of(motion).turn
        is_meant = abs(veer) > _VEER and not always
    else:
        veer = np.polyfit(share, track.headings, 1)[0]
        is_meant = np.ptp(facing(motion)) > 0
    if is_meant:
        return motion
    steps = np.diff(track.positions) * np.exp(-1j * veer * share[:-1])
    return _along(motion, Track(track.positions[0] + np.cumsum([0, *steps]), track.headings - veer * share))


def _track(motion: Motion) -> Track:
    """The motion's track. A loop's headings are smoothed across its seam."""
    track = Track.of(motion)
    if not motion.loop:
        return track
    headings = Track.of(loops.repeated(motion, _LAPS)).headings[motion.frames - 1 :][: motion.frames]
    return track._replace(headings=headings - loops.Stride.of(motion).turn)


def _along(motion: Motion, track: Track) -> Motion:
    """The same poses along another track, which was made from `_track`'s."""
    unsmoothed = track.headings + Track.of(motion).headings - _track(motion).headings
    return replace(track._replace(headings=unsmoothed).applied_to(motion), loop=motion.loop)
