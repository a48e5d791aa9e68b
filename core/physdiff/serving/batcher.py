"""Gathers the work of concurrent calls into batches, and computes them off the event loop."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")


class Batcher(Generic[Item, Result]):
    """Nothing waits for company: a batch is whatever arrived while the one before was being computed."""

    def __init__(self, compute: Callable[[list[Item]], Sequence[Result]], most: int) -> None:
        """`compute` gives one result per item. A batch takes in no more calls once it holds `most` items."""
        self._compute, self._most = compute, most
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="compute")
        self._waiting: deque[tuple[Sequence[Item], asyncio.Future[Sequence[Result]]]] = deque()
        self._worker: asyncio.Task[None] | None = None

    def warm_up(self, items: list[Item]) -> None:
        """Compute once on the compute thread, so that the first call finds it ready."""
        self._thread.submit(self._compute, items).result()

    async def between_batches(self, work: Callable[[], Other]) -> Other:
        """Do other work on the compute thread. A second thread would start a second pool on the same cores."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def __call__(self, items: Sequence[Item]) -> Sequence[Result]:
        if not items:
            return []
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append((items, answer))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await answer

    async def _work(self) -> None:
        while self._waiting:
            batch: list[Item] = []
            shares = []
            while self._waiting and len(batch) < self._most:
                items, answer = self._waiting.popleft()
                if not answer.cancelled():
                    shares.append((answer, slice(len(batch), len(batch) + len(items))))
                    batch += items
            if not batch:
                continue
            computing = asyncio.get_running_loop().run_in_executor(self._thread, self._compute, batch)
            await asyncio.wait([computing])
            for answer, share in shares:
                if answer.cancelled():
                    continue
                if error := computing.exception():
                    answer.set_exception(error)
                else:
                    answer.set_result(computing.result()[share])
