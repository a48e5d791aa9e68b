"""Each case moves a standing body by hand, with no simulation, so that only one part of the reward changes."""

import numpy as np
import pytest

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff_physics.body import QPOS_AT, QVEL_AT
from physdiff_physics.controller.reward import score
from physdiff_physics.controller.worlds import ACTIONS


@pytest.fixture
def reward(make, tracking):
    def of_a_step(before=(0, 0, 0), after=(0, 0, 0), **added):
        """The body is shifted by `before` and then by `after`. `added` has (index, amount) for its world's arrays."""
        tracker, _ = tracking(make.standing())
        w = tracker.worlds
        standing = w.qpos[0, :3].copy()
        w.qpos[0, :3] = standing + before
        tracker.observe()
        w.qpos[0, :3] = standing + after
        for name, (index, amount) in added.items():
            getattr(w, name)[0, *index] += amount
        tracker.compute.kernel(score, w.running, w)()
        return w.reward[0]

    return of_a_step


def test_perfect_imitation_earns_one(reward):
    assert reward() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    "fault",
    [
        {"wrench": ([0], 100)},
        {"wrench": ([4], 75)},
        {"action_change": ([], 0.2)},
        {"acceleration": ([...], 0.1)},
        {"before": (0.002, 0, 0)},
    ],
    ids=["force", "torque", "shaking", "jerk", "sliding"],
)
def test_perfect_imitation_earns_less_with_a_fault(reward, fault):
    assert 0.3 < reward(**fault) < 0.95


def test_soles_in_the_air_do_not_slide_but_those_just_clear_of_the_floor_skim(reward):
    assert reward(before=(0.002, 0.05, 0)) == pytest.approx(1, abs=1e-4)
    assert reward(before=(0.002, 0, 0)) < reward(before=(0.002, 0.02, 0)) < 0.9


@pytest.mark.parametrize("height", [0.03, -0.03])
def test_the_wrong_height_costs_more_than_the_same_distance_sideways(reward, height):
    up, sideways = (0, height, 0), (height, 0, 0)
    assert reward(up, up) < 0.9 * reward(sideways, sideways)


def test_no_one_fault_wipes_the_reward_out(reward):
    for fault in {"wrench": ([0], 1e5)}, {"acceleration": ([...], 50)}, {"before": (0.5, 0, 0)}:
        assert reward(**fault) > 0.05


def test_a_distance_costs_in_both_position_terms(reward):
    shift = (0.1, 0, 0)
    assert reward(shift, shift) == pytest.approx(0.23 + 0.17 * np.exp(-0.5) + 0.6 * np.exp(-4), abs=1e-3)


def test_a_joint_s_angle_and_speed_count_even_where_no_joint_is_moved_by_them(reward):
    along_the_head = quat.unit(sk.OFFSETS[sk.HEAD])
    turn = np.roll(quat.about(along_the_head, 0.5) - quat.IDENTITY, 1)
    angle = reward(qpos=([slice(QPOS_AT[sk.NECK], QPOS_AT[sk.NECK] + 4)], turn))
    speed = reward(qvel=([slice(QVEL_AT[sk.NECK], QVEL_AT[sk.NECK] + 3)], 8 * along_the_head))
    assert angle == pytest.approx(0.81 + 0.11 * np.exp(-60 * 0.25 / 16) + 0.08 * np.exp(-40 * 0.25 / 17), abs=1e-3)
    assert speed == pytest.approx(0.96 + 0.04 * np.exp(-0.2 * 64 / 16), abs=1e-3)


def test_shaking_is_the_change_of_the_filtered_action(make, tracking):
    tracker, _ = tracking(make.standing())
    changes = []
    for _ in range(3):
        tracker.observe()
        tracker.step(np.full((1, ACTIONS), 0.1))
        changes.append(tracker.worlds.action_change[0])
    assert changes[0] > 2 * changes[1] > 4 * changes[2] > 0


def test_a_steady_acceleration_is_jerk_only_when_it_starts(make, tracking):
    tracker, _ = tracking(make.standing())
    w, rewards = tracker.worlds, []
    for _ in range(2):
        tracker.observe()
        w.qvel[0, 0] += 0.1
        tracker.compute.kernel(score, w.running, w)()
        rewards.append(w.reward[0])
    assert rewards[0] < 0.9 and rewards[1] == pytest.approx(1, abs=1e-4)
