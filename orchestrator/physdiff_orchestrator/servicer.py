"""The orchestrator's gRPC face."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence

import grpc

from physdiff import wire
from physdiff.errors import CannotFollowError, ModelChangedError, UnavailableError
from physdiff.motion.clip import Motion
from physdiff.serving import blocks
from physdiff.serving.admission import Admission
from physdiff.serving.credentials import Credentials
from physdiff.v1 import orchestrator_pb2 as pb
from physdiff.v1 import orchestrator_pb2_grpc
from physdiff_orchestrator import pipeline
from physdiff_orchestrator.request import cleanup, load, parsing
from physdiff_orchestrator.request.output import Output
from physdiff_orchestrator.workers import messages
from physdiff_orchestrator.workers.calls import Lost, Workers, connect

Context = grpc.aio.ServicerContext
_ATTEMPTS = 8  # at one generation, while replicas change their weights


class Servicer(orchestrator_pb2_grpc.OrchestratorServiceServicer):
    def __init__(self, diffusion: str, physics: str, credentials: Credentials, capacity_s: float) -> None:
        self._replicas = connect(diffusion, physics, credentials)
        self._admission = Admission(capacity_s)
        self._watches: list[asyncio.Task[None]] = []

    def watch_workers(self) -> None:
        """From now on, `fault` tells of a worker service that does not answer."""
        self._watches = [asyncio.create_task(replicas.watch()) for replicas in self._replicas]

    def fault(self) -> str:
        return "; ".join(replicas.fault for replicas in self._replicas if replicas.fault)

    async def Generate(self, request: pb.GenerateRequest, context: Context) -> pb.GenerateResponse:
        (response,) = await self._generate([request], context, lambda progress: None)
        return response

    async def StreamGenerate(
        self, request: pb.StreamGenerateRequest, context: Context
    ) -> AsyncIterator[pb.StreamGenerateResponse]:
        progress: asyncio.Queue[pb.Progress | None] = asyncio.Queue()
        on_progress = (lambda _: None) if request.skip_progress else progress.put_nowait
        work = asyncio.create_task(self._generate(request.requests, context, on_progress))
        work.add_done_callback(lambda _: progress.put_nowait(None))
        try:
            while (event := await progress.get()) is not None:
                yield pb.StreamGenerateResponse(progress=event)
        finally:
            work.cancel()
        for result in await work:
            yield pb.StreamGenerateResponse(result=result)

    async def Project(self, request: pb.ProjectRequest, context: Context) -> pb.ProjectResponse:
        with self._admission.admit(wire.seconds_of(request.motion), wire.frames_of(request.motion)):
            simulation, keeping, output = await asyncio.to_thread(cleanup.parse, request)
            (simulated,) = await self._workers(context).project([simulation], keeping)
            if isinstance(simulated, Lost):
                raise CannotFollowError(simulated.reason)
            return await asyncio.to_thread(_project_response, simulated, output)

    async def GetModel(self, request: pb.GetModelRequest, context: Context) -> pb.GetModelResponse:
        return pb.GetModelResponse(model=await self._workers(context).describe())

    def _workers(self, context: Context) -> Workers:
        return Workers(self._replicas, context.time_remaining)

    async def _generate(
        self, requests: Sequence[pb.GenerateRequest], context: Context, on_progress: Callable[[pb.Progress], object]
    ) -> list[pb.GenerateResponse]:
        most_done = 0

        def on_step(done: int) -> None:
            nonlocal most_done
            if done > most_done:  # a later attempt repeats steps that the caller has been told of
                most_done = done
                on_progress(pb.Progress(steps_done=done, steps=shots[0].recipe.steps))

        with self._admission.admit(load.of_requests(requests)) as correct_load:
            for _ in range(_ATTEMPTS):
                workers = self._workers(context)
                model = messages.model_from_proto(await workers.describe())
                shots = await asyncio.to_thread(parsing.parse, requests, model)
                correct_load(load.of_shots(shots), sum(shot.frames for shot in shots))
                for request, shot in zip(requests, shots, strict=True):
                    request.seed = shot.recipe.seed  # a later attempt keeps a seed that was drawn at random
                with contextlib.suppress(ModelChangedError):  # its last replica has gone, so start again on the new
                    results = await pipeline.generate(shots, model, workers, on_step)
                    return [
                        await asyncio.to_thread(_generate_response, result, shot.output)
                        for result, shot in zip(results, shots, strict=True)
                    ]
        raise UnavailableError("the workers' models keep changing")


def _project_response(motion: Motion, output: Output) -> pb.ProjectResponse:
    message, file = output.packed(messages.motion_to_proto(motion))
    return pb.ProjectResponse(motion=message, file=file)


def _generate_response(result: pipeline.Result, output: Output) -> pb.GenerateResponse:
    message = messages.motion_to_proto(result.motion)
    message.report.CopyFrom(wire.report_to_proto(result.report))
    message.recipe.CopyFrom(wire.recipe_to_proto(result.recipe))
    message.contacts = blocks.contacts(result.motion).tobytes()
    message, file = output.packed(message)
    return pb.GenerateResponse(motion=message, file=file)
