"""Gathers the work of concurrent calls into batches, and computes them off the event loop, a slice at a time."""

import asyncio
import contextlib
import contextvars
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from physdiff.errors import UnavailableError
from physdiff.serving import metrics
from physdiff.serving.logs import log
from physdiff.serving.turns import HOLD_S, Sliced, Turns, finish, lane_of, request_cost

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")

STUCK_S = 120.0  # a slice is taken for stuck after this long


@dataclass(eq=False)
class _Call:
    work: Any  # items, or a function
    answer: asyncio.Future[Any]


@dataclass(eq=False)
class _Batch:
    calls: Sequence[_Call]
    computation: Sliced[Sequence[Any]]
    seconds: float = 0.0  # that its slices have taken


@dataclass
class _Lane:
    """The work of requests of like cost. Only they share a batch, since a batch ends when its longest call does."""

    waiting: deque[_Call] = field(default_factory=deque)
    others: deque[_Call] = field(default_factory=deque)  # calls of `between_batches`
    batches: deque[_Batch] = field(default_factory=deque)  # the one under way, then halves of any that failed

    def calls(self) -> list[_Call]:
        return [*self.waiting, *self.others, *(call for batch in self.batches for call in batch.calls)]


class Batcher(Generic[Item, Result]):
    """Computes calls' items in batches. A batch is whatever came to a lane while the one before was being computed."""

    def __init__(self, compute: Callable[[list[Item]], Sliced[Sequence[Result]]], most: int) -> None:
        """`compute` gives one result per item. A batch takes in no more calls once it holds `most` items."""
        self.fault = ""  # why nothing can be computed
        self._compute, self._most = compute, most
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="compute")
        self._lanes: dict[int, _Lane] = defaultdict(_Lane)
        self._turns = Turns()
        self._arrival = asyncio.Event()
        self._worker: asyncio.Task[None] | None = None
        self._known_good: list[Item] = []

    def warm_up(self, items: list[Item]) -> None:
        """Compute once, so that the first call finds the thread ready. If these items ever fail, it is broken."""
        self._thread.submit(finish, self._compute(items)).result()
        self._known_good = items

    async def __call__(self, items: Sequence[Item]) -> Sequence[Result]:
        if not items:
            return []
        return await self._join(self._own_lane().waiting, items)

    async def between_batches(self, work: Callable[[], Other]) -> Other:
        """Do other work on the compute thread. A second thread would start a second pool on the same cores."""
        return await self._join(self._own_lane().others, work)

    def _own_lane(self) -> _Lane:
        return self._lanes[lane_of(request_cost.get())]

    async def _join(self, queue: deque[_Call], work: object) -> Any:
        if self.fault:
            raise UnavailableError(self.fault)
        call = _Call(work, asyncio.get_running_loop().create_future())
        queue.append(call)
        self._arrival.set()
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
        metrics.QUEUE_DEPTH.set(sum(len(call.work) for lane in self._lanes.values() for call in lane.waiting))

    async def _work(self) -> None:
        while True:
            busy = [number for number, lane in self._lanes.items() if lane.waiting or lane.others or lane.batches]
            turn = self._turns.next(busy, time.monotonic())
            if not busy:
                return
            if turn is None:
                await self._hold()
            elif self._lanes[turn].others:
                await self._do_other_work(self._lanes[turn].others)
            else:
                await self._compute_slice(self._lanes[turn])

    async def _hold(self) -> None:
        self._arrival.clear()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._arrival.wait(), HOLD_S)

    async def _do_other_work(self, queue: deque[_Call]) -> None:
        call = queue[0]  # it stays there, to be answered if the thread breaks
        _settle(call, *await self._on_thread(call.work))
        if call in queue:
            queue.remove(call)

    async def _compute_slice(self, lane: _Lane) -> None:
        if not lane.batches:
            lane.batches.append(self._batch(self._take(lane.waiting)))
        batch = lane.batches[0]
        if all(call.answer.done() for call in batch.calls):  # nobody wants the rest
            lane.batches.popleft().computation.close()
            return

        start = time.perf_counter()
        results, error = await self._on_thread(lambda: _next_slice(batch.computation))
        batch.seconds += time.perf_counter() - start
        if results is None and error is None:
            return
        metrics.BATCH_SECONDS.observe(batch.seconds)
        if error is None:
            _hand_out(results, batch.calls)
        else:
            lane.batches.extend(await self._halves_to_retry(batch, error))
        lane.batches.popleft()

    def _take(self, waiting: deque[_Call]) -> list[_Call]:
        calls, size = [], 0
        while waiting and size < self._most:
            calls.append(waiting.popleft())
            size += len(calls[-1].work)
        self._show_depth()
        return calls

    def _batch(self, calls: Sequence[_Call]) -> _Batch:
        items = [item for call in calls for item in call.work]
        metrics.BATCH_SIZE.observe(len(items))
        return _Batch(calls, self._compute(items))

    async def _halves_to_retry(self, failed: _Batch, error: BaseException) -> list[_Batch]:
        """One call's items are to blame, and the others must not suffer. A call that failed alone gets the error."""
        calls = [call for call in failed.calls if not call.answer.done()]
        if len(failed.calls) > 1:
            halves = calls[: len(calls) // 2], calls[len(calls) // 2 :]
            return [self._batch(half) for half in halves if half]
        if not self.fault and await self._fails_on_known_good():
            self._break("this replica can no longer compute anything", error)  # as after a fault on the GPU
        _settle(failed.calls[0], None, error)
        return []

    async def _fails_on_known_good(self) -> bool:
        if not self._known_good:
            return False
        _, error = await self._on_thread(lambda: finish(self._compute(self._known_good)))
        return error is not None

    async def _on_thread(self, work: Callable[[], Any]) -> tuple[Any, BaseException | None]:
        """Do work on the compute thread. Gives its result and None, or None and what it raised."""

        def attempt() -> tuple[Any, BaseException | None]:
            try:
                return work(), None
            except BaseException as error:
                return None, error

        working = asyncio.get_running_loop().run_in_executor(self._thread, attempt)
        await asyncio.wait([working], timeout=STUCK_S)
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
        for lane in self._lanes.values():
            for call in lane.calls():
                _settle(call, None, UnavailableError(fault))
            lane.waiting.clear()
            lane.others.clear()


def _next_slice(computation: Sliced[Sequence[Result]]) -> Sequence[Result] | None:
    """Compute a slice. Gives the results if it was the last."""
    try:
        next(computation)
    except StopIteration as end:
        return end.value
    return None


def _hand_out(results: Sequence[object], calls: Sequence[_Call]) -> None:
    start = 0
    for call in calls:
        stop = start + len(call.work)
        _settle(call, results[start:stop])
        start = stop


def _settle(call: _Call, result: object, error: BaseException | None = None) -> None:
    if call.answer.done():
        return
    if error is None:
        call.answer.set_result(result)
    elif isinstance(error, StopIteration):  # which a future cannot hold
        call.answer.set_exception(ExceptionGroup("the computation stopped early", [error]))
    else:
        call.answer.set_exception(error)
