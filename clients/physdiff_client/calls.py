"""What a client can ask for, written once as coroutines. `client` runs them to the end; `aio` leaves them to await."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from physdiff import wire
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff.v1 import orchestrator_pb2 as pb
from physdiff_client import requests
from physdiff_client.connection import Connection
from physdiff_client.requests import Prompt, Settings

OnProgress = Callable[[int, int], object]  # (steps done, steps in all)


class Calls:
    """These wait through the connection alone, and never through asyncio."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def generate(
        self,
        prompt: Prompt = "",
        *,
        action: str = "",
        seed: int | None = None,
        on_progress: OnProgress | None = None,
        **settings: Unpack[Settings],
    ) -> Motion:
        """One motion from a prompt, a timeline or an action label. Without a seed, `.recipe.seed` has the one drawn."""
        return (await self._generate([{"prompt": prompt, "action": action, "seed": seed, **settings}], on_progress))[0]

    async def generate_many(
        self,
        prompts: Sequence[Prompt],
        *,
        seed: int | None = None,
        on_progress: OnProgress | None = None,
        **settings: Unpack[Settings],
    ) -> list[Motion]:
        """One motion per prompt, computed in batches. The prompt at index i gets seed + i."""
        if isinstance(prompts, str):
            raise InvalidInputError("prompts: must be a list of prompts; for one, use generate")
        prompts = list(prompts)
        pairs = zip(prompts, requests.seeds(seed, len(prompts)), strict=True)
        return await self._generate([{"prompt": prompt, "seed": own, **settings} for prompt, own in pairs], on_progress)

    async def project(self, motion: Motion) -> Motion:
        """The simulated body's imitation of a motion, with the same bones, place, frame rate and length."""
        result = await self._motion(await self._unary("Project", requests.project(motion)))
        return replace(result, offsets=motion.offsets, source=motion.source)

    async def actions(self) -> list[str]:
        """The labels that `generate(action=...)` takes."""
        return list((await self._unary("GetModel", pb.GetModelRequest())).model.actions)

    async def _unary(self, method: str, request: Any) -> Any:
        return await self._connection.retrying(partial(self._connection.unary, method, request))

    async def _motion(self, response: pb.GenerateResponse | pb.ProjectResponse) -> Motion:
        return await self._connection.compute(wire.motion_from_proto, response.motion)

    async def _generate(
        self, shots: Sequence[Mapping[str, Any]], on_progress: OnProgress | None = None
    ) -> list[Motion]:
        """Each shot is `generate`'s arguments, and their requests are of one `kind`.

        A batch that is tried again leaves out the results already received, and repeats no progress.
        """
        asked = [requests.generate(**shot) for shot in shots]
        motions: list[Motion] = []
        batches, shown = list(requests.batches(asked, requests.seconds)), 0

        async def receive(index: int, event: pb.StreamGenerateResponse) -> None:
            nonlocal shown
            if event.HasField("result"):
                motions.append(await self._motion(event.result))
            elif on_progress and (done := index * event.progress.steps + event.progress.steps_done) > shown:
                shown = done
                if inspect.isawaitable(pending := on_progress(done, len(batches) * event.progress.steps)):
                    await pending

        async def attempt(index: int, end: int, **options: Any) -> None:
            if missing := asked[len(motions) : end]:
                request = pb.StreamGenerateRequest(requests=missing, skip_progress=on_progress is None)
                await self._connection.stream("StreamGenerate", request, partial(receive, index), **options)

        for index, batch in enumerate(batches):
            await self._connection.retrying(partial(attempt, index, len(motions) + len(batch)))
        return motions
