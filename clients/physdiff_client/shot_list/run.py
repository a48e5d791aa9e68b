"""Renders the shots that are not finished.

Shots that are sampled alike go in batches. If a batch fails, each of its shots is tried alone, so only those to blame
fail.
"""

import asyncio
import os
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from tqdm import tqdm

from physdiff import command, limits
from physdiff.errors import AuthenticationError, InvalidInputError, OverloadedError, PhysDiffError, UnavailableError
from physdiff.motion.clip import Motion
from physdiff_client.sdk import batches
from physdiff_client.sdk.aio import AsyncPhysDiffClient
from physdiff_client.shot_list.folder import Folder, PendingShot
from physdiff_client.shot_list.table import Failure, Shot, folded
from physdiff_client.summary import summary

Batch = list[PendingShot]

_BATCH_SHOTS = 16  # few, since an interruption loses those under way
_SHOTS_AT_ONCE = 2 * _BATCH_SHOTS  # so that one batch is denoised while another is simulated or saved


def _seconds(pending: PendingShot) -> float:
    return pending.shot.seconds


class Run:
    """One pass over a shot list: `plan`, then `render` if anything is left to make, then `conclude`."""

    def __init__(self, folder: Folder, failures: Iterable[Failure]) -> None:
        self._folder = folder
        self._waiting: deque[Batch] = deque()
        self._running: dict[asyncio.Task[list[Motion]], Batch] = {}
        self._most_at_once = _SHOTS_AT_ONCE
        self._failures: list[Failure] = []
        self._made = self._kept = 0
        for failure in failures:
            self._report(failure)

    def plan(self, shots: Sequence[Shot]) -> bool:
        """Put the unfinished shots into batches, and say whether there are any."""
        clashes = self._clashes(shots)
        by_sampling = defaultdict(list)
        for shot in shots:
            try:
                if shot.rows in clashes:
                    raise InvalidInputError(f"gives the same file as row {clashes[shot.rows]}", "name")
                if pending := self._folder.plan(shot):
                    by_sampling[pending.sampling].append(pending)
                else:
                    self._kept += 1
            except (InvalidInputError, OSError) as error:
                self._report(Failure(shot.rows, shot.name, error))
        for alike in by_sampling.values():
            self._waiting.extend(batches.grouped(alike, _seconds, _BATCH_SHOTS))
        return bool(self._waiting)

    async def render(self, client: AsyncPhysDiffClient) -> None:
        """Make the planned shots. If the server is lost, it raises once the calls under way have ended."""
        lost: PhysDiffError | None = None
        shots = sum(map(len, self._waiting))
        with tqdm(total=shots, desc="Generating", unit="shot", leave=False, disable=None) as bar:
            self._start_calls(client)
            while self._running:
                ended, _ = await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
                for call in ended:
                    batch, error = self._running.pop(call), call.exception()
                    if isinstance(error, OverloadedError) and self._running:  # it is full of this list's shots
                        self._waiting.appendleft(batch)
                        self._most_at_once = sum(map(len, self._running.values()))
                    elif isinstance(error, UnavailableError | AuthenticationError):
                        lost = error
                    elif error and len(batch) > 1:
                        self._waiting.extendleft([pending] for pending in reversed(batch))
                    else:
                        for index, pending in enumerate(batch):
                            await self._finish(pending, call, index)
                            bar.update()
                if not lost:
                    self._start_calls(client)
        if lost:
            raise lost

    def conclude(self) -> None:
        """Print the counts or, if any shot failed, raise them."""
        counts = f"{self._made} made, {self._kept} already finished"
        if not self._failures:
            print(counts)
            return
        rows = sorted(row for failure in self._failures for row in failure.rows)
        message = f"{counts}, {len(self._failures)} failed; rows: {', '.join(map(str, rows))}"
        if all(isinstance(failure.error, InvalidInputError) for failure in self._failures):
            raise InvalidInputError(message)
        raise PhysDiffError(message)

    def _clashes(self, shots: Sequence[Shot]) -> dict[tuple[int, ...], int]:
        """For the rows of each shot that shares a file with another, that other's first row."""
        writers: dict[str, Shot] = {}  # the first of each file
        clashes = {}
        for shot in shots:
            for output in shot.outputs:
                file = folded(os.path.realpath(self._folder.root / output))
                first = writers.setdefault(file, shot)
                if first is not shot:
                    clashes[shot.rows] = first.rows[0]
                    clashes.setdefault(first.rows, shot.rows[0])
        return clashes

    def _start_calls(self, client: AsyncPhysDiffClient) -> None:
        while self._waiting and self._has_room_for(self._waiting[0]):
            batch = self._waiting.popleft()
            call = client._generate_batch([pending.shot.seeded(pending.seed) for pending in batch])
            self._running[asyncio.create_task(call)] = batch

    def _has_room_for(self, batch: Batch) -> bool:
        """Whether this batch and the running ones would take no more of a server than one call may."""
        if not self._running:
            return True
        shots = [pending for each in (*self._running.values(), batch) for pending in each]
        return len(shots) <= self._most_at_once and sum(map(_seconds, shots)) <= limits.MAX_SECONDS

    async def _finish(self, pending: PendingShot, call: asyncio.Task[list[Motion]], index: int) -> None:
        """Save and print one of the motions of a call that has ended, or report why there is none."""
        try:
            motion = call.result()[index]
            has_replaced = await asyncio.to_thread(self._folder.publish, pending, motion)
        except (PhysDiffError, OSError) as error:
            self._report(Failure(pending.shot.rows, pending.shot.name, error))
            return
        self._made += 1
        paths = ", ".join(str(self._folder.root / output) for output in pending.outputs)
        note = " (replaced)" if has_replaced else ""
        tqdm.write(f"{paths}{note}: {summary(motion)}")
        sys.stdout.flush()

    def _report(self, failure: Failure) -> None:
        self._failures.append(failure)
        with tqdm.external_write_mode():
            command.tell(failure)
