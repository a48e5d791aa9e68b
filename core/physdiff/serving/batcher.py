"""Gathers the work of concurrent calls into batches, and computes them off the event loop."""

import asyncio
import contextvars
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from physdiff.errors import UnavailableError
from physdiff.serving import metrics
from physdiff.serving.logs import log

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")

# A batch is taken for stuck after this long, and this much more for each second of motion in it.
STUCK_S, _STUCK_PER_SECOND = 120.0, 2.0


@dataclass(eq=False)
class _Call:
    work: Any  # items, or a function
    answer: asyncio.Future[Any]


class Batcher(Generic[Item, Result]):
    """Computes calls' items in batches. A batch is whatever arrived while the one before was being computed."""

    def __init__(
        self,
        compute: Callable[[list[Item]], Sequence[Result]],
        most: int,
        seconds: Callable[[Item], float] = lambda item: 0,
    ) -> None:
        """`compute` gives one result per item. A batch takes in no more calls once it holds `most` items."""
        self.fault = ""  # why nothing can be computed
        self._compute, self._most, self._seconds = compute, most, seconds
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="compute")
        self._waiting: deque[_Call] = deque()
        self._others: deque[_Call] = deque()
        self._running: Sequence[_Call] = ()
        self._worker: asyncio.Task[None] | None = None
        self._known_good: list[Item] = []

    def warm_up(self, items: list[Item]) -> None:
        """Compute once, so that the first call finds the thread ready. If these items ever fail, it is broken."""
        self._thread.submit(self._compute, items).result()
        self._known_good = items

    async def __call__(self, items: Sequence[Item]) -> Sequence[Result]:
        if not items:
            return []
        return await self._join(self._waiting, items)

    async def between_batches(self, work: Callable[[], Other]) -> Other:
        """Do other work on the compute thread. A second thread would start a second pool on the same cores."""
        return await self._join(self._others, work)

    async def _join(self, queue: deque[_Call], work: object) -> Any:
        if self.fault:
            raise UnavailableError(self.fault)
        call = _Call(work, asyncio.get_running_loop().create_future())
        queue.append(call)
        self._show_depth()
        if self._worker is None or self._worker.done():  # it serves every call, so it takes no call's id
            self._worker = asyncio.create_task(self._work(), context=contextvars.Context())
        try:
            return await call.answer
        except asyncio.CancelledError:
            if call in queue:
                queue.remove(call)
            self._show_depth()
            raise

    def _show_depth(self) -> None:
        metrics.QUEUE_DEPTH.set(sum(len(call.work) for call in self._waiting))

    async def _work(self) -> None:
        while self._waiting or self._others:
            while self._others:
                call = self._others.popleft()
                self._running = [call]
                _settle(call, *await self._on_thread(call.work))
            self._running, size = [], 0
            while self._waiting and size < self._most:
                call = self._waiting.popleft()
                self._running.append(call)
                size += len(call.work)
            self._show_depth()
            await self._answer(self._running)
        self._running = ()

    async def _answer(self, calls: Sequence[_Call]) -> None:
        calls = [call for call in calls if not call.answer.done()]
        items = [item for call in calls for item in call.work]
        if not items:
            return
        metrics.BATCH_SIZE.observe(len(items))
        with metrics.BATCH_SECONDS.time():
            results, error = await self._on_thread(lambda: self._compute(items), sum(map(self._seconds, items)))
        if error is None:
            start = 0
            for call in calls:
                stop = start + len(call.work)
                _settle(call, results[start:stop])
                start = stop
        elif len(calls) > 1:  # one call's items are to blame, and the others must not suffer
            await self._answer(calls[: len(calls) // 2])
            await self._answer(calls[len(calls) // 2 :])
        elif await self._fails_on_known_good():
            self._break("this replica can no longer compute anything", error)  # as after a fault on the GPU
        else:
            _settle(calls[0], None, error)

    async def _fails_on_known_good(self) -> bool:
        if not self._known_good:
            return False
        _, error = await self._on_thread(lambda: self._compute(self._known_good))
        return error is not None

    async def _on_thread(self, work: Callable[[], Any], seconds: float = 0) -> tuple[Any, BaseException | None]:
        """Do work on the compute thread. Gives its result and None, or None and what it raised."""

        def attempt() -> tuple[Any, BaseException | None]:
            try:
                return work(), None
            except BaseException as error:
                return None, error

        working = asyncio.get_running_loop().run_in_executor(self._thread, attempt)
        await asyncio.wait([working], timeout=STUCK_S + _STUCK_PER_SECOND * seconds)
        if not working.done():
            self._break("this replica's compute thread is stuck")
            await working
            self.fault = ""
        result, error = working.result()
        if error and not isinstance(error, Exception):
            self._break("this replica's compute thread has died", error)
        return result, error

    def _break(self, fault: str, cause: BaseException | None = None) -> None:
        """Send every caller to another replica."""
        self.fault = fault
        log.error(fault, exc_info=cause)
        for call in *self._running, *self._waiting, *self._others:
            _settle(call, None, UnavailableError(fault))
        self._waiting.clear()
        self._others.clear()


def _settle(call: _Call, result: object, error: BaseException | None = None) -> None:
    if call.answer.done():
        return
    if error is None:
        call.answer.set_result(result)
    elif isinstance(error, StopIteration):  # which a future cannot hold
        call.answer.set_exception(ExceptionGroup("the computation stopped early", [error]))
    else:
        call.answer.set_exception(error)
