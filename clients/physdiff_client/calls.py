"""What a client can ask for, written once as coroutines. `client` runs them to the end; `aio` leaves them to await."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from physdiff import wire
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff.motion.report import Recipe
from physdiff.v1 import orchestrator_pb2 as pb
from physdiff_client import edits, requests
from physdiff_client.connection import Connection
from physdiff_client.requests import Prompt, Rig, Settings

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

    async def extend(
        self,
        clip: Motion,
        prompt: Prompt = "",
        *,
        action: str = "",
        seed: int | None = None,
        on_progress: OnProgress | None = None,
        **settings: Unpack[Settings],
    ) -> Motion:
        """The clip, and `seconds` more after it."""
        asked = {"prompt": prompt, "action": action, "seed": seed, **settings}
        return (await self._generate([edits.extend(clip, asked)], on_progress))[0]

    async def between(
        self,
        first: Motion,
        second: Motion,
        prompt: Prompt = "",
        *,
        move: bool = False,
        action: str = "",
        seed: int | None = None,
        on_progress: OnProgress | None = None,
        **settings: Unpack[Settings],
    ) -> Motion:
        """Both clips, with `seconds` in between. The second stays where it is, unless it may `move`."""
        asked = {"prompt": prompt, "action": action, "seed": seed, **settings}
        return (await self._generate([edits.between(first, second, move, asked)], on_progress))[0]

    async def regenerate(
        self,
        clip: Motion,
        prompt: Prompt = "",
        *,
        during: tuple[float, float] | None = None,
        upper_body: bool = False,
        action: str = "",
        seed: int | None = None,
        on_progress: OnProgress | None = None,
        **settings: Unpack[Settings],
    ) -> Motion:
        """The clip with a range of its seconds made anew, or its upper body, or its upper body in a range."""
        asked = {"prompt": prompt, "action": action, "seed": seed, **settings}
        (result,) = await self._generate([edits.regenerate(clip, during, upper_body, asked)], on_progress)
        return _on_own_rig(result, clip)

    async def remake(self, recipe: Recipe, *, rig: Rig = None, on_progress: OnProgress | None = None) -> Motion:
        """The motion that a recipe describes. A recipe has the proportions of its `rig`, but not the character."""
        (result,) = await self._generate([edits.remake(recipe)], on_progress)
        assert result.recipe
        edits.warn_of_changes(recipe, result.recipe)
        return requests.character(rig).dress(result) if rig else result

    async def project(self, motion: Motion, *, height: float | None = None, rig: Rig = None) -> Motion:
        """The simulated body's imitation of a motion, with its place, frame rate, length and, by default, bones."""
        worn = await self._connection.compute(requests.character, rig) if rig else None
        result = await self._motion(await self._unary("Project", requests.project(motion, height, worn)))
        return worn.dress(result) if worn else _on_own_rig(result, motion)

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
        rigs = dict.fromkeys(shot["rig"] for shot in shots if shot.get("rig"))
        worn = {rig: await self._connection.compute(requests.character, rig) for rig in rigs}
        asked = [requests.generate(**{**shot, "rig": worn.get(shot.get("rig"))}) for shot in shots]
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
        for n, (shot, motion) in enumerate(zip(shots, motions, strict=True)):
            if motion.report and motion.report.unmet:
                warnings.warn("not met: " + "; ".join(map(str, motion.report.unmet)), stacklevel=2)
            if shot.get("rig"):
                motions[n] = worn[shot["rig"]].dress(motion)
        return motions


def _on_own_rig(result: Motion, original: Motion) -> Motion:
    """With the exact bones and the rig of the original, unless it was put on another body."""
    if result.source or not np.allclose(result.offsets, original.offsets, atol=1e-6):
        return result
    return replace(result, offsets=original.offsets, source=original.source)
