import asyncio
import threading

import pytest

from physdiff.serving.batcher import Batcher


def test_calls_that_wait_share_a_batch_and_cancelled_ones_are_dropped():
    batches, started, go_on = [], threading.Event(), threading.Event()

    def compute(items):
        batches.append(items)
        started.set()
        go_on.wait(10)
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
        batcher = Batcher(lambda items: [1 / item for item in items], most=8)
        with pytest.raises(ZeroDivisionError):
            await batcher([0])
        return await batcher([2])

    assert asyncio.run(main()) == [0.5]
