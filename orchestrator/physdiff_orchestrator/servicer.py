"""The orchestrator's gRPC face."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

import grpc

from physdiff import formats, wire
from physdiff.errors import ModelChangedError, UnavailableError
from physdiff.motion import bodies
from physdiff.serving.admission import Admission
from physdiff.serving.credentials import Credentials
from physdiff.v1 import motion_pb2, orchestrator_pb2_grpc
from physdiff.v1 import orchestrator_pb2 as pb
from physdiff_orchestrator import load, production, requests
from physdiff_orchestrator.delivery import Delivery
from physdiff_orchestrator.workers import Workers, connect

Context = grpc.aio.ServicerContext
_STARTS = 8  # of one generation, while replicas change their weights


class Servicer(orchestrator_pb2_grpc.OrchestratorServiceServicer):
    def __init__(self, diffusion: str, physics: str, credentials: Credentials, capacity_s: float) -> None:
        self._replicas, self._admission = connect(diffusion, physics, credentials), Admission(capacity_s)

    async def Generate(self, request: pb.GenerateRequest, context: Context) -> pb.GenerateResponse:
        return (await self._generate([request], context, lambda progress: None))[0]

    async def StreamGenerate(
        self, request: pb.StreamGenerateRequest, context: Context
    ) -> AsyncIterator[pb.StreamGenerateResponse]:
        progress: asyncio.Queue[pb.Progress | None] = asyncio.Queue()
        on_step = (lambda _: None) if request.skip_progress else progress.put_nowait
        work = asyncio.create_task(self._generate(request.requests, context, on_step))
        work.add_done_callback(lambda _: progress.put_nowait(None))
        try:
            while (event := await progress.get()) is not None:
                yield pb.StreamGenerateResponse(progress=event)
        finally:
            work.cancel()
        for result in await work:
            yield pb.StreamGenerateResponse(result=result)

    async def Project(self, request: pb.ProjectRequest, context: Context) -> pb.ProjectResponse:
        with self._admission.place(wire.seconds_of(request.motion)):
            motion, delivery = await asyncio.to_thread(_to_project, request)
            (motion,) = await self._workers(context).project([motion])
            return pb.ProjectResponse(**await _reply(motion, delivery))

    async def GetModel(self, request: pb.GetModelRequest, context: Context) -> pb.GetModelResponse:
        return pb.GetModelResponse(model=await self._workers(context).describe())

    def _workers(self, context: Context) -> Workers:
        return Workers(self._replicas, context.time_remaining)

    async def _generate(
        self, asked: Sequence[pb.GenerateRequest], context: Context, on_step: Callable[[pb.Progress], object]
    ) -> list[pb.GenerateResponse]:
        told = 0

        def tell(done: int) -> None:
            nonlocal told
            if done > told:  # it is not after a new start
                on_step(pb.Progress(steps_done=(told := done), steps=shots[0].recipe.steps))

        with self._admission.place(load.guessed(asked)) as weigh:
            for _ in range(_STARTS):
                workers = self._workers(context)
                model = await workers.describe()
                shots = await asyncio.to_thread(requests.parse, asked, model)
                weigh(load.weighed(shots))
                for request, shot in zip(asked, shots, strict=True):
                    request.seed = shot.recipe.seed
                with contextlib.suppress(ModelChangedError):  # its last replica has gone, so start again on the new
                    motions = await production.produce(shots, model, workers, tell)
                    return [
                        pb.GenerateResponse(**await _reply(motion, shot.delivery))
                        for motion, shot in zip(motions, shots, strict=True)
                    ]
        raise UnavailableError("the workers' models keep changing")


def _to_project(request: pb.ProjectRequest) -> tuple[motion_pb2.Motion, Delivery]:
    motion, delivery = wire.motion_from_proto(request.motion, records=False), Delivery.parse(request)
    delivery.check_writable(motion.frames, motion.seconds)
    if delivery.offsets is None:
        return request.motion, delivery
    with formats.blaming("motion"):
        return wire.motion_to_proto(bodies.onto(motion, delivery.offsets)), delivery


async def _reply(motion: motion_pb2.Motion, delivery: Delivery) -> dict[str, Any]:
    return await asyncio.to_thread(delivery.file_reply, motion) if delivery.file_format else {"motion": motion}
