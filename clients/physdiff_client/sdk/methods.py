"""What a client can ask for, written once as coroutines. `blocking` runs them to the end; `aio` lets you await them."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from physdiff import wire
from physdiff.errors import InvalidInputError
from physdiff.motion import in_place, loops
from physdiff.motion.clip import Motion
from physdiff.motion.report import Recipe
from physdiff.v1 import orchestrator_pb2 as pb
from physdiff_client.sdk import batches, edits, requests
from physdiff_client.sdk.batches import OnProgress
from physdiff_client.sdk.connection import Connection
from physdiff_client.sdk.settings import Arguments, Cleaning, Prompt, Rig, Settings

if TYPE_CHECKING:
    from physdiff.rigs.character import Character


class Methods:
    """The methods of both clients. They wait through the connection alone, and never through asyncio."""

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
        return await self._generate_one({"prompt": prompt, "action": action, "seed": seed, **settings}, on_progress)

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
            raise InvalidInputError("must be a list of prompts; for one, use generate", "prompts")
        prompts = list(prompts)
        seeds = requests.consecutive_seeds(seed, len(prompts))
        rig = await self._character(settings.get("rig"))
        shared: Arguments = {**settings, "rig": rig}
        messages = [requests.generate(prompt, seed=own, **shared) for prompt, own in zip(prompts, seeds, strict=True)]
        motions = await batches.generate_many(self._connection, messages, on_progress)
        return [_delivered(motion, rig) for motion in motions]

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
        arguments = {"prompt": prompt, "action": action, "seed": seed, **settings}
        shot = await self._connection.compute(edits.extend, clip, arguments)
        return await self._generate_one(shot, on_progress)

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
        arguments = {"prompt": prompt, "action": action, "seed": seed, **settings}
        shot = await self._connection.compute(edits.between, first, second, move, arguments)
        return await self._generate_one(shot, on_progress)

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
        rig = await self._character(settings.get("rig"))
        arguments = {"prompt": prompt, "action": action, "seed": seed, **settings, "rig": rig}
        shot = await self._connection.compute(edits.regenerate, clip, during, upper_body, arguments)
        return edits.in_place_of(clip, await self._generate_one(shot, on_progress), rig)

    async def remake(self, recipe: Recipe, *, rig: Rig = None, on_progress: OnProgress | None = None) -> Motion:
        """The motion that a recipe describes. A recipe has the proportions of its `rig`, but not the character."""
        result = await self._generate_one(edits.remake(recipe), on_progress)
        assert result.recipe
        for change in edits.version_changes(recipe, result.recipe):
            warnings.warn(f"the motion may differ: {change}", stacklevel=2)
        return requests.character(rig).dress(result) if rig else result

    async def project(
        self, motion: Motion, *, height: float | None = None, rig: Rig = None, **cleaning: Unpack[Cleaning]
    ) -> Motion:
        """The simulated body's imitation of a motion, with its place, frame rate and, by default, length and bones."""
        character = await self._character(rig)
        clip = await self._connection.compute(edits.mended, "motion", motion)
        request = requests.project(clip, height, character, cleaning)
        if request.loop:  # the cycle is cut here, where the clip's fingers and face can be cut with it
            between = wire.range_from_proto(request.range) if request.HasField("range") else None
            motion = clip = await self._connection.compute(loops.find, clip, between)
            cleaning["between"] = None
            request = requests.project(clip, height, character, cleaning)
        # A cycle on the spot is simulated moving. Boxes cannot travel with it, so it has a bare floor.
        has_boxes = request.scene.boxes if request.HasField("scene") else clip.scene
        travel = None if has_boxes else await self._connection.compute(in_place.travel, clip)
        if travel is not None:
            request = requests.project(clip.moved(travel), height, character, {**cleaning, "scene": ()})
        response = await self._unary("Project", request)
        result = await self._connection.compute(wire.motion_from_proto, response.motion)
        if travel is not None:
            result = in_place.without_travel(result, travel, clip.offsets)
        _warn_of_unmet(result)
        return edits.in_place_of(motion, result, character)

    async def actions(self) -> list[str]:
        """The labels that `generate(action=...)` takes."""
        return list((await self._unary("GetModel", pb.GetModelRequest())).model.actions)

    async def _unary(self, method: str, request: Any) -> Any:
        return await self._connection.retrying(partial(self._connection.unary, method, request))

    async def _character(self, rig: Rig) -> "Character | None":
        return await self._connection.compute(requests.character, rig) if rig else None

    async def _generate_one(self, arguments: Arguments, on_progress: OnProgress | None) -> Motion:
        (motion,) = await self._generate_batch([arguments], on_progress)
        return motion

    async def _generate_batch(self, shots: Sequence[Arguments], on_progress: OnProgress | None = None) -> list[Motion]:
        """The motions of shots that share their rig and their `batches.sampling`, from one call."""
        rig = await self._character(shots[0].get("rig"))
        loaded: Arguments = {"rig": rig}
        batch = [requests.generate(**shot | loaded) for shot in shots]
        motions = await batches.generate(self._connection, [batch], on_progress)
        return [_delivered(motion, rig) for motion in motions]


def _delivered(motion: Motion, rig: "Character | None") -> Motion:
    """A generated motion on the user's character. It warns of any constraint that the motion does not meet."""
    _warn_of_unmet(motion)
    return rig.dress(motion) if rig else motion


def _warn_of_unmet(motion: Motion) -> None:
    if motion.report and motion.report.unmet:
        warnings.warn("not met: " + "; ".join(map(str, motion.report.unmet)), stacklevel=2)
