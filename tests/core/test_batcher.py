import asyncio
import threading

import pytest

from physdiff.serving.batcher import Batcher
from physdiff.serving.turns import request_cost


def one_at_a_time(function):
    """A computation with a slice for each item."""

    def compute(items):
        results = []
        for item in items:
            results.append(function(item))
            yield
        return results

    return compute


async def costing(cost, call):
    request_cost.set(cost)
    return await call


def test_calls_that_wait_share_a_batch_and_cancelled_ones_are_dropped():
    batches, started, go_on = [], threading.Event(), threading.Event()

    def compute(items):
        batches.append(items)
        started.set()
        go_on.wait(10)
        yield
        return [item * 10 for item in items]

    async def main():
        batcher = Batcher(compute, most=8)
        first = asyncio.create_task(batcher([1]))
        await asyncio.to_thread(started.wait)
        second, dropped, third = (asyncio.create_task(batcher(items)) for items in ([2, 3], [4], [5]))
        await asyncio.sleep(0)
        dropped.cancel()
        go_on.set()
        return await asyncio.gather(first, second, third)

    assert asyncio.run(main()) == [[10], [20, 30], [50]]
    assert batches == [[1], [2, 3, 5]]


def test_a_failed_batch_does_not_stop_the_next():
    async def main():
        batcher = Batcher(one_at_a_time(lambda item: 1 / item), most=8)
        with pytest.raises(ZeroDivisionError):
            await batcher([0])
        return await batcher([2])

    assert asyncio.run(main()) == [0.5]


def test_a_light_call_is_answered_within_a_heavy_one_which_stops_when_it_is_cancelled():
    computed = []

    async def main():
        batcher = Batcher(one_at_a_time(lambda item: computed.append(item) or item), most=8)
        heavy = asyncio.create_task(costing(900, batcher(range(10**6))))
        while not computed:
            await asyncio.sleep(0)
        assert await costing(5, batcher(["light"])) == ["light"] and not heavy.done()
        heavy.cancel()
        assert await costing(900, batcher(["next"])) == ["next"]

    asyncio.run(main())
    assert len(computed) < 10**5 and computed[-1] == "next"


def test_a_call_that_fails_spares_the_rest_of_its_batch():
    async def main():
        batcher = Batcher(one_at_a_time(lambda item: 1 / item), most=8)
        return await asyncio.gather(*(batcher([item]) for item in (1, 2, 0, 4, 5)), return_exceptions=True)

    answers = asyncio.run(main())
    assert isinstance(answers.pop(2), ZeroDivisionError) and answers == [[1], [0.5], [0.25], [0.2]]
