"""Renders the shots that are not finished.

Shots of one kind go in batches. If a batch fails, each of its shots is tried alone, so only those to blame fail.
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
from physdiff_client import requests
from physdiff_client.aio import AsyncPhysDiffClient
from physdiff_client.shots.folder import Folder, Take
from physdiff_client.shots.table import Failure, Shot, folded

_BATCH, _AT_ONCE = 16, 32  # shots; an interruption loses those under way


def _seconds(take: Take) -> float:
    return take.shot.seconds


def _fit(batches: Iterable[list[Take]], most: int) -> bool:
    """Together they take no more of a server than one call may."""
    takes = [take for batch in batches for take in batch]
    return len(takes) <= most and sum(map(_seconds, takes)) <= limits.MAX_SECONDS


class Run:
    def __init__(self, folder: Folder, failures: Iterable[Failure]) -> None:
        self._folder = folder
        self._waiting: deque[list[Take]] = deque()
        self._failures: list[Failure] = []
        self._made = self._kept = 0
        for failure in failures:
            self._report(failure)

    def plan(self, shots: Sequence[Shot]) -> bool:
        """Whether any are to be made."""
        claims = defaultdict(list)
        for shot in shots:
            for output in shot.outputs:
                claims[folded(os.path.realpath(self._folder.root / output))].append(shot)
        rivals = {shot.rows: claim[shot is claim[0]] for claim in claims.values() if claim[1:] for shot in claim}
        kinds = defaultdict(list)
        for shot in shots:
            try:
                if rival := rivals.get(shot.rows):
                    raise InvalidInputError(f"name: gives the same file as row {rival.rows[0]}")
                if take := self._folder.plan(shot):
                    kinds[take.kind].append(take)
                else:
                    self._kept += 1
            except (InvalidInputError, OSError) as error:
                self._report(Failure(shot.rows, shot.name, error))
        for takes in kinds.values():
            self._waiting.extend(requests.batches(takes, _seconds, _BATCH))
        return bool(self._waiting)

    async def render(self, client: AsyncPhysDiffClient) -> None:
        """If the server is lost, it raises once the calls under way have ended."""
        running: dict[asyncio.Task[list[Motion]], list[Take]] = {}
        most, lost = _AT_ONCE, None
        shots = sum(map(len, self._waiting))
        with tqdm(total=shots, desc="Generating", unit="shot", leave=False, disable=None) as bar:
            while running or (self._waiting and not lost):
                while self._waiting and not lost and (not running or _fit([*running.values(), self._waiting[0]], most)):
                    batch = self._waiting.popleft()
                    call = client._generate([take.shot.seeded(take.seed) for take in batch])
                    running[asyncio.create_task(call)] = batch
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    batch, error = running.pop(task), task.exception()
                    if isinstance(error, OverloadedError) and running:  # the server is full of this list's shots
                        self._waiting.appendleft(batch)
                        most = sum(map(len, running.values()))
                    elif isinstance(error, UnavailableError | AuthenticationError):
                        lost = error
                    elif error and len(batch) > 1:
                        self._waiting.extendleft([take] for take in reversed(batch))
                    else:
                        for index, take in enumerate(batch):
                            await self._finish(take, task, index)
                            bar.update()
        if lost:
            raise lost

    def conclude(self) -> None:
        summary = f"{self._made} made, {self._kept} already finished"
        if not self._failures:
            print(summary)
            return
        rows = ", ".join(map(str, sorted(row for failure in self._failures for row in failure.rows)))
        is_input = all(isinstance(failure.error, InvalidInputError) for failure in self._failures)
        raise (InvalidInputError if is_input else PhysDiffError)(
            f"{summary}, {len(self._failures)} failed; rows: {rows}"
        )

    async def _finish(self, take: Take, call: asyncio.Task[list[Motion]], index: int) -> None:
        try:
            await asyncio.to_thread(self._folder.publish, take, motion := call.result()[index])
        except (PhysDiffError, OSError) as error:
            self._report(Failure(take.shot.rows, take.shot.name, error))
        else:
            self._made += 1
            paths = ", ".join(str(self._folder.root / output) for output in take.shot.outputs)
            tqdm.write(f"{paths}: seed {take.seed}; {motion.report}")
            sys.stdout.flush()

    def _report(self, failure: Failure) -> None:
        self._failures.append(failure)
        with tqdm.external_write_mode():
            command.tell(failure)
