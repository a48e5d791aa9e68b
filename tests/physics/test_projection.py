"""No magic: what comes out of a projection obeys physics, and its report is true."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.errors import CannotFollowError
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff.motion.metrics import physical_errors
from physdiff.motion.signal import runs
from physdiff.serving.turns import finish
from physdiff_physics import backends, projection
from physdiff_physics.policy import Policy
from physdiff_physics.reference import Hold


def rollouts_of(*jobs):
    return finish(projection.following(Policy(), jobs, 1, backends.DEFAULT))


def distance(a, b):
    return np.linalg.norm(a.joints - b.joints, axis=-1).mean()


@pytest.mark.parametrize("lift", [0.4, -0.15])
def test_a_lifted_or_sunken_clip_comes_back_on_the_floor(project, walk, lift):
    (result,) = project(walk.moved((0, lift, 0)))
    assert result.report.status == "unassisted" and result.report.residual.peak_force_bw == 0
    assert result.report.errors.float_mm + result.report.errors.penetrate_mm < 0.5
    assert result.report.regrounded_ranges == ((0, 3),)
    assert distance(result, walk) < 0.04


@pytest.mark.parametrize("speed", [0.3, 1.5])
def test_a_dragged_statue_steps_stays_behind_or_is_supported(project, make, speed):
    dragged = make.standing(120).moved(np.outer(np.arange(120) / 30, (0, 0, speed)))
    (result,) = project(dragged)
    soles = surface.sole_heights(*surface.posed(result))
    stepped = all(len(runs(foot > 0.008)) >= 3 for foot in soles.T)
    behind = dragged.root[-1, 2] - result.root[-1, 2] > 0.1
    assert stepped or behind or result.report.status == "supported"
    assert result.report.status == "supported" or result.report.errors.skate_mm < physical_errors(dragged).skate_mm / 4


def test_in_flight_the_centre_of_mass_falls_at_g(project, stored):
    (result,) = project(Motion.load(stored / "jump-format-1.npz"))
    body, ends = surface.posed(result)
    start, stop = max(runs(surface.lowest(body, ends) > 0.02), key=lambda run: run[1] - run[0])
    assert stop - start >= 6 and result.report.status == "unassisted"
    curve = np.polyfit(np.arange(start, stop) / 30, surface.centre_of_mass(body, ends)[start:stop], 2)
    assert_allclose(2 * curve[0], (0, -9.81, 0), atol=0.4)  # the integrator's error at 60 Hz, while limbs swing


def test_leaning_back_on_a_missing_chair_is_supported_to_the_end_and_says_when(project, make):
    seat = np.clip(np.arange(150) / 30 - 1.5, 0, 1)[:, None] * np.pi / 2
    rotations = make.standing(150).rotations.copy()
    rotations[:, sk.HIPS], rotations[:, sk.KNEES] = quat.about(quat.X, -seat), quat.about(quat.X, 0.4 * seat)
    rotations[:, [sk.SPINE1]] = quat.about(quat.X, -0.45 * seat)
    pose = Motion(np.zeros((150, 3)), rotations)
    sitting = pose.moved((0, 0.07, 0) - pose.joints[:, sk.ANKLES].mean(axis=1))
    result, cut_short = project(sitting, sitting.cut(0, 85))
    assert result.report.status == "supported" and result.report.residual.peak_force_bw > 0.15
    assert result.report.supported_ranges[0][0] > 0.3
    assert_allclose([result.root[-1, 1], cut_short.root[-1, 1]], sitting.root[-1, 1], atol=0.08)


@pytest.mark.parametrize("draft", [False, True])
def test_a_body_that_reclines_on_nothing_does_not_sink(make, draft):
    rotations = make.standing(90).rotations.copy()
    rotations[:, sk.PELVIS], rotations[:, sk.HIPS] = quat.about(quat.X, -0.7), quat.about(quat.X, -0.6)
    rotations[:, sk.KNEES], rotations[:, sk.ANKLES] = quat.about(quat.X, 0.6), quat.about(quat.X, 0.7)
    job = projection.Job(Motion(np.zeros((90, 3)), rotations), draft)
    (result,) = projection.project(Policy(), [job])
    assert (job.reference.motion.root - result.root)[:, 1].max() < 0.15


def test_the_utmost_help_does_not_shake_the_pelvis(project, walk):
    rotations = walk.rotations.copy()
    rotations[:, 0] = quat.multiply(quat.about(quat.Y, 2 * np.sin(np.arange(walk.frames) / 8)), rotations[:, 0])
    (result,) = project(Motion(walk.root * (1, 1, 3), rotations))  # spun to and fro, and dragged
    assert result.report.status == "supported" and result.report.residual.mean_torque_nm < 550


def test_a_teleport_fails_with_the_time_and_spares_its_batch(project, walk):
    teleport = walk.moved(np.outer(np.arange(walk.frames) >= 45, (20, 0, 0)))
    failed, fine = project(teleport, walk)
    assert isinstance(failed, CannotFollowError) and "at 1.5 s" in str(failed)
    assert distance(fine, project(walk)[0]) < 1e-3


@pytest.mark.parametrize(("height", "fps"), [(1.4, 24), (2.0, 120), (1.7, 29.97)])
def test_bones_position_heading_rate_and_unsimulated_joints_are_kept(project, walk, height, fps):
    scale, turn = height / 1.7, quat.about(quat.Y, 2.5)
    source = walk.resample(fps)
    rotations = source.rotations.copy()
    rotations[:, 0] = quat.multiply(turn, rotations[:, 0])
    rotations[:, sk.LEAVES] = quat.about(quat.Z, 0.3 * np.sin(np.arange(source.frames)))[:, None]
    source = Motion(quat.rotate(turn, source.root * scale) + np.array([30, 0, -7]), rotations, fps, sk.OFFSETS * scale)
    (result,) = project(source)
    assert (result.frames, result.fps) == (source.frames, fps) and (result.offsets == source.offsets).all()
    assert_allclose(result.rotations[:, sk.LEAVES], source.rotations[:, sk.LEAVES], atol=1e-12)
    assert distance(result, source) < 0.05 and result.report.status in ("unassisted", "assisted")


def test_knees_do_not_bend_backwards(project, make):
    rotations = make.standing().rotations.copy()
    rotations[:, sk.KNEES[0]] = quat.about(quat.X, -np.linspace(0, 1, 60))
    (result,) = project(replace(make.standing(), rotations=rotations))
    assert quat.to_rotvec(result.rotations[:, sk.KNEES])[..., 0].min() > sk.HINGE_RANGE[0] - 0.08


def test_two_frames_are_enough(project, walk):
    assert project(walk.cut(10, 12))[0].frames == 2


def test_a_batch_of_unequal_lengths_comes_back_in_order(project, walk):
    clips = [walk.cut(0, frames) for frames in (5, 40, 12, 30, 8)]
    for together, clip in zip(project(*clips), clips, strict=True):
        assert distance(together, project(clip)[0]) < 1e-4


@pytest.mark.parametrize("fps", [30, 24])
def test_the_reported_errors_are_the_result_s(project, stored, fps):
    (result,) = project(Motion.load(stored / "jump-format-1.npz").resample(fps))
    assert result.report.errors.float_mm > 1
    assert_allclose(astuple(result.report.errors), astuple(physical_errors(result)), atol=1e-4)


def test_projecting_a_result_again_hardly_moves_it(project, walk):
    (once,) = project(walk.moved((0, 0.1, 0)))
    (twice,) = project(once)
    assert distance(twice, once) < 0.01 and twice.report.status == "unassisted"


@pytest.mark.parametrize("draft", [False, True])
@pytest.mark.parametrize("fps", [30, 24])
def test_hands_pass_through_unchanged(walk, fps, draft):
    source = walk.resample(fps)
    hands = np.random.default_rng(0).uniform(size=(source.frames, 2))
    jobs = [projection.Job(replace(source, hands=each), draft) for each in (hands, None)]
    with_hands, without = projection.project(Policy(), jobs)
    assert np.array_equal(with_hands.hands, hands) and without.hands is None
    assert np.array_equal(with_hands.rotations, without.rotations)


def test_a_hold_buys_accuracy_and_only_near_its_stretch(walk):
    hurried = Motion(walk.root * (1.6, 1, 1.6), walk.rotations)
    jobs = [projection.Job(hurried), projection.Job(hurried, holds=[Hold(2.5, 3, 0.015)])]
    free, held = projection.project(Policy(), jobs)
    free_error, held_error = (distance(each.cut(75, 90), hurried.cut(75, 90)) for each in (free, held))
    assert free.report.status == "unassisted" and held_error < 0.95 * free_error
    assert distance(held.cut(0, 15), free.cut(0, 15)) == 0  # before the longest rewind


def test_a_draft_is_helped_from_the_start_and_has_no_report(walk):
    shoved = walk.moved(np.outer(np.arange(walk.frames) >= 30, (0.08, 0, 0)))
    job = projection.Job(shoved, draft=True)
    (rollout,) = rollouts_of(job)
    assert rollout.log.wrenches[1:].any(axis=1).all()
    teleport = projection.Job(walk.moved(np.outer(np.arange(walk.frames) >= 45, (20, 0, 0))), draft=True)
    followed, lost = projection.project(Policy(), [job, teleport])
    assert followed.report is None and isinstance(lost, CannotFollowError)


def test_the_feet_bear_the_body_s_weight(project, make):
    (result,) = project(make.standing())
    left, right = result.ground_forces[15:, :, 1].mean(axis=0)
    assert left + right == pytest.approx(70 * 9.81, rel=0.02) and min(left, right) > 200
    assert result.contacts.all()


def test_a_forearm_s_twist_is_kept(project, make):
    standing = make.standing()
    rotations = standing.rotations.copy()
    rotations[:, sk.ELBOWS] = quat.about(quat.unit(sk.OFFSETS[sk.WRISTS]), 1.0)
    twisted = replace(standing, rotations=rotations)
    (result,) = project(twisted)
    turns = quat.relative(result.world_rotations[:, sk.WRISTS], twisted.world_rotations[:, sk.WRISTS])
    assert quat.norm(quat.to_rotvec(turns)).max() < 0.25


def test_the_reported_joint_error_and_residual_are_the_rollout_s(walk):
    job = projection.Job(walk.moved(np.outer(np.arange(walk.frames) >= 50, (0.43, 0, 0))))
    (result,) = projection.project(Policy(), [job])
    assert result.report.joint_error_mm == pytest.approx(1000 * distance(result, job.reference.motion), rel=0.01)
    (rollout,) = rollouts_of(job)
    force_bw = np.linalg.norm(rollout.log.wrenches[1:, :3], axis=1) / (70 * 9.81)
    torque_nm = np.linalg.norm(rollout.log.wrenches[1:, 3:], axis=1)
    assert 0 < force_bw.mean() < force_bw.max()
    assert_allclose(
        astuple(result.report.residual), (force_bw.mean(), force_bw.max(), torque_nm.mean(), torque_nm.max())
    )


def test_ground_forces_are_on_the_foot_that_is_down(project, walk):
    (result,) = project(walk)
    lifted = surface.sole_heights(*surface.posed(result)) > 0.02
    assert lifted.any(axis=0).all()
    assert result.contacts[lifted].mean() < 0.05 and result.contacts[lifted[:, ::-1]].mean() > 0.95
