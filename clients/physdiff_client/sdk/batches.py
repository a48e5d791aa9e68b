"""Generation requests in batches: how they are grouped, and how each batch is streamed from the orchestrator."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from physdiff import limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff.v1 import orchestrator_pb2 as pb
from physdiff_client.sdk.connection import Connection

Item = TypeVar("Item")
Batch = list[pb.GenerateRequest]
OnProgress = Callable[[int, int], object]  # (steps done, steps in all)


def stated_seconds(request: pb.GenerateRequest) -> float:
    """The length that a request gives, or else the last time that it names. The orchestrator may make it longer."""
    if length := request.seconds or sum(segment.seconds for segment in request.segments):
        return length
    times = [waypoint.at_seconds for waypoint in request.path] + [target.at_seconds for target in request.targets]
    key_ends = [key.at_seconds + wire.seconds_of(key.motion) for key in request.keys]
    return max([0, *times, *key_ends])


def sampling(request: pb.GenerateRequest) -> Hashable:
    """What all the requests of a batch must share."""
    return request.preset, request.schedule, request.steps, request.eta


def grouped(
    items: Iterable[Item], seconds: Callable[[Item], float], most: int = limits.MAX_BATCH
) -> Iterator[list[Item]]:
    """Runs of at most `most` items, whose `seconds` add up to no more than one call takes."""
    batch: list[Item] = []
    for item in items:
        if batch and (len(batch) == most or sum(map(seconds, [*batch, item])) > limits.MAX_SECONDS):
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch


async def generate(connection: Connection, batches: Sequence[Batch], on_progress: OnProgress | None) -> list[Motion]:
    """The motions of these batches, in order, with one call for each.

    A call that is tried again leaves out the results already received, and repeats no progress.
    """
    requests = [request for batch in batches for request in batch]
    motions: list[Motion] = []
    steps_shown = 0

    async def receive(batches_done: int, event: pb.StreamGenerateResponse) -> None:
        nonlocal steps_shown
        if event.HasField("result"):
            motions.append(await connection.compute(wire.motion_from_proto, event.result.motion))
            return
        steps_done = batches_done * event.progress.steps + event.progress.steps_done
        if on_progress and steps_done > steps_shown:
            steps_shown = steps_done
            outcome = on_progress(steps_done, len(batches) * event.progress.steps)
            if inspect.isawaitable(outcome):
                await outcome

    async def attempt(batches_done: int, end: int, **options: Any) -> None:
        if missing := requests[len(motions) : end]:
            message = pb.StreamGenerateRequest(requests=missing, skip_progress=on_progress is None)
            await connection.stream("StreamGenerate", message, partial(receive, batches_done), **options)

    for batches_done, batch in enumerate(batches):
        await connection.retrying(partial(attempt, batches_done, len(motions) + len(batch)))
    return motions


async def generate_many(connection: Connection, requests: Batch, on_progress: OnProgress | None) -> list[Motion]:
    """The motions of any number of requests, which differ in their prompts and seeds.

    A bad prompt is found, and named by its index, before any motion is made.
    """
    batches = list(grouped(requests, stated_seconds))
    if len(batches) == 1:
        try:
            return await generate(connection, batches, on_progress)
        except InvalidInputError:
            pass  # it has a bad request, or is too long for one call: the trials tell which
    accepted: list[Batch] = []
    for batch in batches:
        accepted += await _accepted_parts(connection, batch, first_index=sum(map(len, accepted)))
    return await generate(connection, accepted, on_progress)


async def _accepted_parts(connection: Connection, batch: Batch, first_index: int) -> list[Batch]:
    """The batch, halved until the orchestrator takes each part. A request that it refuses alone raises."""
    refusal = await _trial(connection, batch)
    if refusal is None:
        return [batch]
    if len(batch) == 1:
        raise _naming_the_prompt(refusal, first_index)
    half = len(batch) // 2
    earlier = await _accepted_parts(connection, batch[:half], first_index)
    return earlier + await _accepted_parts(connection, batch[half:], first_index + half)


class _Begun(Exception):
    """Ends a trial at its first step."""


async def _trial(connection: Connection, batch: Batch) -> InvalidInputError | None:
    """Why the orchestrator refuses a batch, or None. The call is cancelled as soon as it has been taken."""

    async def stop(event: pb.StreamGenerateResponse) -> None:
        raise _Begun

    message = pb.StreamGenerateRequest(requests=batch)
    try:
        await connection.retrying(partial(connection.stream, "StreamGenerate", message, stop))
    except InvalidInputError as refusal:
        return refusal
    except _Begun:
        pass
    return None


def _naming_the_prompt(error: InvalidInputError, index: int) -> InvalidInputError:
    """One request's error, with its index among the prompts unless a setting that they all share is to blame."""
    if error.field == "prompt":
        return InvalidInputError(error.reason, "prompts", index, error.choices, error.remedy)
    if error.field and not error.field.startswith("segments"):
        return error
    return error.inside("prompts", index)
