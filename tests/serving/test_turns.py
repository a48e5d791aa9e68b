"""The sharing of a compute thread, on a clock of the test's own."""

import asyncio
from collections import Counter

import pytest

from physdiff.serving.turns import HOLD_S, Turns, lane_of
from physdiff_orchestrator.workers.together import together

STEP_S, GAP_S = 0.004, 0.002  # a small request's call, and the pause before its next


def run(steps, slices_s):
    """A small request beside endless heavier lanes, which have slices this long. Gives its time, and each lane's."""
    turns, now, used_s = Turns(), 0.0, Counter()
    due = start = 1.001
    while steps:
        turn = turns.next([*slices_s, 0] if now >= due else list(slices_s), now)
        if turn is None:
            now = min(due, now + HOLD_S)
            continue
        taken_s = slices_s.get(turn, STEP_S)
        used_s[turn] += taken_s if now >= start else 0
        now += taken_s
        if turn == 0:
            steps, due = steps - 1, now + GAP_S
    return now - start, used_s


@pytest.mark.parametrize("slices_s", [{4: 0.03}, {1: 0.001}, dict.fromkeys(range(1, 9), 0.03)])
@pytest.mark.parametrize("steps", [12, 50])
def test_a_small_request_takes_under_three_times_as_long_whatever_else_runs(steps, slices_s):
    alone_s, _ = run(steps, {})
    assert run(steps, slices_s)[0] < 2.5 * alone_s


def test_endless_small_calls_leave_a_quarter_to_the_heavier_lanes():
    seconds, used_s = run(5000, {2: 0.03, 7: 0.03})
    assert [used_s[2] / seconds, used_s[7] / seconds] == pytest.approx([0.125, 0.125], abs=0.01)


def test_a_heavy_lane_has_every_turn_once_the_light_one_has_gone():
    turns = Turns()
    assert turns.next([0], now=0) == 0
    assert turns.next([3], now=0.004) is None
    assert [turns.next([3], now=0.004 + n * 2 * HOLD_S) for n in range(1, 5)] == [3] * 4


def test_lanes_widen_with_cost():
    assert [lane_of(cost) for cost in (0, 5, 10, 11, 39, 41, 900)] == [0, 0, 0, 1, 1, 2, 4]


def test_a_part_that_fails_cancels_the_others():
    async def fail():
        raise KeyError("the cause")

    async def main():
        endless = asyncio.get_running_loop().create_future()
        with pytest.raises(KeyError, match="the cause"):
            await together([asyncio.wait_for(endless, None), fail()])
        assert endless.cancelled()

    asyncio.run(main())
