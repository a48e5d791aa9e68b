"""Tracks laid on paths. Each is made up here, so none of this depends on the denoiser."""

import numpy as np
import pytest

from physdiff.motion.signal import smooth
from physdiff.motion.track import Track, wrapped
from physdiff_orchestrator.directing import paths, steering
from physdiff_orchestrator.directing.paths import Knot

FPS = 30
STOP = [Knot(0j, 0), Knot(4 + 0j, 120), Knot(4 + 0j, 239)]
THERE_AND_BACK = [Knot(0j, 0), Knot(3 + 0j), Knot(0j, 209)]


def track(*stretches):
    """From stretches of (seconds, velocity as the body sees it, degrees a second). A velocity of -1 is backwards."""
    counts = [round(FPS * seconds) for seconds, _, _ in stretches]
    _, velocities, rates = (smooth(np.repeat(column, counts) + 0j, 4) for column in zip(*stretches, strict=True))
    headings = np.radians(np.cumsum(rates.real)) / FPS
    return Track(np.cumsum(velocities * np.exp(1j * headings)) / FPS, headings)


def speeds(laid):
    return np.abs(np.diff(laid.positions)) * FPS


def turn_rates(laid):
    return np.degrees(np.abs(np.diff(laid.headings))) * FPS


def forward_speeds(laid):
    return (np.diff(laid.positions) * np.exp(-1j * laid.headings[1:])).real * FPS


@pytest.mark.parametrize("seed", range(10))
def test_a_stop_stays_put_and_keeps_its_facing_however_the_pelvis_wanders(seed):
    rng = np.random.default_rng(seed)
    wandering = [(0.5, complex(*rng.normal(0, 0.12, 2)), 0) for _ in range(8)]
    stopped = paths.along(track((4, 1.1, 0), *wandering), FPS, STOP).at(slice(120, None))
    assert np.abs(stopped.positions - 4).max() < 0.1 and np.degrees(np.ptp(stopped.headings)) < 2
    assert abs(np.degrees(stopped.headings[0])) < 15


def test_a_walk_that_would_have_gone_on_in_a_circle_brakes_for_a_stop_and_keeps_its_facing():
    laid = paths.along(track((8, 1.1, 30)), FPS, STOP)
    assert np.degrees(np.abs(laid.headings)).max() < 10
    assert np.abs(np.diff(speeds(laid))).max() * FPS < 3.5


def test_a_turn_on_the_spot_is_kept_at_a_stop():
    laid = paths.along(track((4, 1.1, 0), (1, 0, 0), (2, 0, 90), (1, 0, 0)), FPS, STOP)
    assert np.degrees(laid.headings[-1]) == pytest.approx(180, abs=10)


def test_a_body_that_only_drifts_round_keeps_its_facing_at_a_stop():
    laid = paths.along(track((4, 1.1, 0), (1, 0, 0), (1, 0, 30), (2, 0, -25)), FPS, STOP)
    assert np.degrees(np.ptp(laid.headings)) < 10  # of 50; what is left is quick enough to count as sway


def test_a_body_that_turned_at_a_stop_turns_back_before_it_goes_on():
    own = track((3, 1, 0), (1, 0, 0), (1, 0, 90), (3, 0, 0), (3, 1, 0))
    laid = paths.along(own, FPS, [Knot(0j, 0), Knot(3 + 0j, 90), Knot(3 + 0j, 240), Knot(6 + 0j, 329)])
    assert np.degrees(laid.headings[[180, 250]]) == pytest.approx([90, 0], abs=10) and turn_rates(laid).max() < 200


@pytest.mark.parametrize("sideways_m", [0, 0.05, -0.3, 1])
@pytest.mark.parametrize("pace", [1.1, -0.8])
def test_a_body_slows_turns_once_and_comes_back(pace, sideways_m):
    laid = paths.along(track((7, pace, 0)), FPS, [*THERE_AND_BACK[:2], Knot(1j * sideways_m, 209)])
    furthest = laid.positions.real.argmax()
    assert abs(laid.positions[furthest] - 3) < 0.1 and abs(laid.positions[-1] - 1j * sideways_m) < 0.01
    assert speeds(laid)[furthest] < 0.3 and np.abs(np.diff(laid.positions, 2)).max() * FPS**2 < 3.5
    assert turn_rates(laid).max() < 200 and 150 < turn_rates(laid).sum() / FPS < 210
    assert (np.sign(pace) * forward_speeds(laid)).min() > -0.05


def test_a_body_that_comes_back_backwards_does_not_turn():
    laid = paths.along(track((3.5, 1, 0), (3.5, -1, 0)), FPS, THERE_AND_BACK)
    assert np.degrees(np.ptp(laid.headings)) < 10


def test_a_body_that_walks_backwards_still_does_on_a_path(walk):
    backwards = Track.of(walk).at(slice(None, None, -1))
    laid = paths.along(backwards, FPS, [Knot(0j, 0), Knot(2 + 2j), Knot(4j, 89)])
    assert (forward_speeds(laid) < 0).all() and abs(laid.positions[-1] - 4j) < 0.05


def test_a_body_that_only_shifts_its_weight_faces_along_its_path():
    laid = paths.along(track((1, 0, 0), (1, -0.35, 0), (2, 0, 0)), FPS, [Knot(0j, 0), Knot(3j, 119)])
    assert np.degrees(wrapped(laid.headings)) == pytest.approx(90, abs=5)


def test_only_a_sharp_bend_takes_more_time():
    def bends_m(positions):
        return paths.bends_m([paths.Knot(position) for position in positions])

    assert bends_m(3 * np.exp(1j * np.linspace(0, 3, 10))) == pytest.approx(0, abs=1e-6)
    assert 1.5 < bends_m([0, 3, 0]) < 3 and bends_m([1, 1]) == 0


def test_a_tight_bend_limits_the_pace_but_not_below_a_walk():
    wide, tight = (paths.top_speed(radius * np.exp(1j * np.linspace(0, 5, 30))) for radius in (8, 0.6))
    assert wide == pytest.approx(4, rel=0.1) and tight == 1.4


def test_a_body_walks_round_to_a_key_that_is_off_to_one_side():
    bent = steering.towards(track((5, 1, 0)), FPS, Track(np.array(4.5 + 2j), np.array(0.0)))
    assert bent.positions[-1] == pytest.approx(4.5 + 2j) and (forward_speeds(bent) > 0.98 * speeds(bent)).all()


def test_drift_from_a_plan_is_taken_out_and_the_sway_is_not():
    planned, drifting = track((8, 1, 20)), track((8, 0.9, 25))
    sway = 0.03j * np.sin(2 * np.pi * np.arange(240) / FPS)
    swaying = Track(drifting.positions + sway * np.exp(1j * drifting.headings), drifting.headings + 2 * np.pi)
    followed = steering.following(swaying, FPS, planned)
    assert followed.headings == pytest.approx(planned.headings, abs=0.01)
    assert followed.positions == pytest.approx(planned.positions + sway * np.exp(1j * planned.headings), abs=0.01)
