"""Renders the shots that are not finished.

Each shot is a call of its own, so it fails alone and has its own settings. The services batch calls that overlap.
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
from physdiff_client.aio import AsyncPhysDiffClient
from physdiff_client.shots.folder import Folder, Take
from physdiff_client.shots.table import Failure, Shot, folded

_AT_ONCE = 16  # more make batches no faster, and an interruption would lose them


class Run:
    def __init__(self, folder: Folder, failures: Iterable[Failure]) -> None:
        self._folder = folder
        self._waiting: deque[Take] = deque()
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
        for shot in shots:
            try:
                if rival := rivals.get(shot.rows):
                    raise InvalidInputError(f"name: gives the same file as row {rival.rows[0]}")
                if take := self._folder.plan(shot):
                    self._waiting.append(take)
                else:
                    self._kept += 1
            except (InvalidInputError, OSError) as error:
                self._report(Failure(shot.rows, shot.name, error))
        return bool(self._waiting)

    async def render(self, client: AsyncPhysDiffClient) -> None:
        """If the server is lost, it raises once the calls under way have ended."""
        running: dict[asyncio.Task[Motion], Take] = {}
        most, lost = _AT_ONCE, None
        with tqdm(total=len(self._waiting), desc="Generating", unit="shot", leave=False, disable=None) as bar:
            while running or (self._waiting and not lost):
                while not lost and len(running) < most and self._fits(running.values()):
                    take = self._waiting.popleft()
                    running[asyncio.create_task(client.generate(**take.shot.seeded(take.seed)))] = take
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    take, error = running.pop(task), task.exception()
                    if isinstance(error, OverloadedError) and running:  # the server is full of this list's shots
                        self._waiting.appendleft(take)
                        most = len(running)
                    elif isinstance(error, UnavailableError | AuthenticationError):
                        lost = error
                    else:
                        await self._finish(take, task)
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

    def _fits(self, running: Iterable[Take]) -> bool:
        """Whether there is a next shot, and with it the list takes no more of a server than one call may."""
        if not self._waiting:
            return False
        seconds = [take.shot.seconds for take in running]
        return not seconds or sum(seconds) + self._waiting[0].shot.seconds <= limits.MAX_SECONDS

    async def _finish(self, take: Take, call: asyncio.Task[Motion]) -> None:
        try:
            await asyncio.to_thread(self._folder.publish, take, motion := call.result())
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
