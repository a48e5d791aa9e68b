"""From a job's rollout to its result: the motion, and the report of how it was simulated."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from physdiff.errors import CannotFollowError
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.floor import regrounded_ranges
from physdiff.motion.metrics import errors_on_surface
from physdiff.motion.report import Constraint, Departure, PhysicalErrors, Report, Residual, Status, TimeRanges
from physdiff.motion.signal import interpolate_straight, time_ranges
from physdiff.motion.surface import GRAVITY, sole_depth
from physdiff.serving import blocks
from physdiff_physics import assistance, cycles, keeping, reference
from physdiff_physics.body import CONTROL_HZ
from physdiff_physics.job import Job
from physdiff_physics.rollout import FOLLOWING, Rollout


class LostError(CannotFollowError):
    """The most help did not keep the body on its reference."""

    def __init__(self, at_seconds: float) -> None:
        super().__init__(f"the body cannot follow the motion at {at_seconds:.1f} s")
        self.at_seconds = at_seconds


class _Assembly(NamedTuple):
    """A result, and where in the simulation it comes from."""

    motion: Motion
    frames: np.ndarray  # the simulation's frame, at the motion's rate, for each of the motion's
    shares: np.ndarray  # the simulation's share of each
    rows: np.ndarray  # the rollout's rows that the result is made of, in its order
    closure_m: float = 0.0


def result_of(job: Job, rollout: Rollout) -> Motion | LostError:
    """Return the simulated motion, with its input's bones, frame rate and frames, or why there is none."""
    if rollout.verdict != FOLLOWING:
        at_seconds = job.start / job.motion.fps + rollout.row / CONTROL_HZ
        return LostError(at_seconds % ((job.motion.frames - 1) / job.motion.fps) if job.motion.loop else at_seconds)
    assembly = _assembled(job, rollout)
    if job.draft:
        return assembly.motion
    forces = None
    if assembly.shares.all():  # where the input is kept, no force is known
        by_row = rollout.log.ground_forces
        by_row[0] = by_row[1]  # no step arrives at the first
        forces = _at_frames(by_row, assembly).reshape(-1, 2, 3)
    return replace(assembly.motion, report=_report(assembly, rollout, job), ground_forces=forces)


def _assembled(job: Job, rollout: Rollout) -> _Assembly:
    motion = reference.to_motion(rollout.log.states, job.reference, job.followed)
    frames, shares = np.arange(job.motion.frames) - job.start, np.ones(job.motion.frames)
    rows = np.arange(len(rollout.log.states))
    if job.keeping.legs_only:
        motion = keeping.with_upper_body(motion, job.followed)
    if job.motion.loop:
        motion, frames, closure_m = cycles.closed_lap(motion, job.motion)
        return _Assembly(motion, frames, shares, _rows_of_lap(frames, motion.fps).clip(max=rows[-1]), closure_m)
    if job.keeping.range:
        shares = keeping.shares(job.motion, job.keeping.range)
        motion = keeping.spliced(job.motion, motion, job.start, shares)
    return _Assembly(motion, frames, shares, rows)


def _rows_of_lap(frames: np.ndarray, fps: float) -> np.ndarray:
    """Return the rows for a loop's frames, which go on to the end of a lap and then round from its start."""
    rows_per_frame = CONTROL_HZ / fps
    start, phase = round(frames.min() * rows_per_frame), round((frames[0] - frames.min()) * rows_per_frame)
    period = max(round((len(frames) - 1) * rows_per_frame), 1)
    return start + (phase + np.arange(period + 1)) % period


def _at_frames(by_row: np.ndarray, assembly: _Assembly) -> np.ndarray:
    """Return values of the rollout's rows at the result's frames."""
    if assembly.motion.fps == CONTROL_HZ:
        return by_row.take(assembly.frames, axis=0, mode="clip")
    return interpolate_straight(by_row, assembly.frames * CONTROL_HZ / assembly.motion.fps)


def _report(assembly: _Assembly, rollout: Rollout, job: Job) -> Report:
    """Return the report. Its status goes by the residual that was used, not by the help that was on offer."""
    forces, torques = np.hsplit(rollout.log.wrenches[1:].take(assembly.rows[:-1], axis=0, mode="clip"), 2)
    force_bw = np.linalg.norm(forces, axis=1) / (job.body.mass * GRAVITY)
    torque_nm = np.linalg.norm(torques, axis=1)
    helped = (force_bw > 0) | (torque_nm > 0)
    supported = assistance.is_support(force_bw, torque_nm, lift=forces[:, 1])
    lowered = _at_frames(job.reference.lowered, assembly) * assembly.shares
    departure = _departure(assembly.motion, job.motion, lowered)
    return Report(
        status=_status(helped, supported),
        errors=_errors(assembly.motion, rollout, job),
        residual=Residual(
            mean_force_bw=float(force_bw.mean()),
            peak_force_bw=float(force_bw.max()),
            mean_torque_nm=float(torque_nm.mean()),
            peak_torque_nm=float(torque_nm.max()),
        ),
        joint_error_mm=1000 * float(rollout.log.errors[assembly.rows].mean()),
        helped_ranges=_ranges(helped, job),
        supported_ranges=_ranges(supported, job),
        regrounded_ranges=regrounded_ranges(lowered, job.motion.fps),
        constraints=_closeness(departure, job.keeping.within_m),
        departure=departure,
        loop_closure_mm=1000 * assembly.closure_m,
    )


def _ranges(steps: np.ndarray, job: Job) -> TimeRanges:
    """Return the result's times for a mask of its simulated steps."""
    start_s = job.start / job.motion.fps
    return tuple((start_s + start, start_s + end) for start, end in time_ranges(steps, CONTROL_HZ))


def _status(helped: np.ndarray, supported: np.ndarray) -> Status:
    if supported.any():
        return "supported"
    return "assisted" if helped.any() else "unassisted"


def _departure(result: Motion, original: Motion, lowered: np.ndarray) -> Departure:
    """Return where the result is furthest from its input, once that is put on the floor."""
    distances = np.empty((result.frames, sk.JOINTS))
    for start in range(0, result.frames, blocks.BLOCK_FRAMES):
        block = slice(start, start + blocks.BLOCK_FRAMES)
        gaps = _joints(result, block) - _joints(original, block)
        gaps[..., 1] += lowered[block, None]
        distances[block] = quat.norm(gaps)[..., 0]
    frame, joint = np.unravel_index(distances.argmax(), distances.shape)
    return Departure(sk.NAMES[joint], float(frame / result.fps), 1000 * float(distances[frame, joint]))


def _joints(motion: Motion, frames: slice) -> np.ndarray:
    if motion.frames <= blocks.BLOCK_FRAMES:
        return motion.joints  # which it may have already
    return sk.positions(motion.root[frames], sk.world_from_local(motion.rotations[frames]), motion.offsets)


def _closeness(departure: Departure, within_m: float) -> tuple[Constraint, ...]:
    if within_m == math.inf:
        return ()
    when = departure.at_seconds, departure.at_seconds
    return (Constraint("within", when, departure.distance_mm / 10, 100 * within_m),)


def _errors(result: Motion, rollout: Rollout, job: Job) -> PhysicalErrors:
    is_rollout = result.fps == CONTROL_HZ and job.followed is job.motion and not job.keeping.legs_only
    if not is_rollout:
        return blocks.physical_errors(result)
    lowest, _ = reference.heights(rollout.log.states, job.body, result.scene)
    return errors_on_surface(result, lowest, sole_depth(result.offsets))
