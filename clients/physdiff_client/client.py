"""`PhysDiffClient`: the orchestrator's calls as Python methods."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

import grpc

from physdiff import limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff.motion.report import Segment
from physdiff.serving import options
from physdiff.serving.status import error_from_status
from physdiff.v1 import orchestrator_pb2 as pb
from physdiff.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from physdiff_client.local import LocalServices, PathLike

Prompt = str | Sequence[tuple[str, float]]  # a description, or a timeline of (description, seconds)
OnProgress = Callable[[int, int], object]  # (steps done, steps in all)


class Settings(TypedDict, total=False):
    """None, or leaving one out, means the default."""

    seconds: float | None  # 5
    preset: str | None  # "quality", or "fast" for fewer steps and projections
    schedule: str | None  # "end:4"
    steps: int | None  # 50
    guidance: float | None  # 2.5
    eta: float | None  # 0
    fps: float | None  # 30
    unconditional: bool | None  # True, in place of a prompt, for any motion that the model knows
    insist: bool | None  # True tries a prompt that would be refused as far from what the model knows


class PhysDiffClient:
    """A connection to an orchestrator. It may be shared between threads."""

    def __init__(self, target: str, *, timeout: float | None = None) -> None:
        """`target` is "host:port". `timeout` is in seconds, for each call."""
        self.target, self.timeout = target, timeout
        self._channel = grpc.insecure_channel(target, options.for_channel(target))
        self._stub = OrchestratorServiceStub(self._channel)
        self._services: LocalServices | None = None

    @classmethod
    def local(
        cls,
        *,
        model: PathLike | None = None,
        policy: PathLike | None = None,
        diffusion: bool = True,
        device: str = "auto",
        precision: str = "auto",
    ) -> PhysDiffClient:
        """Start the services on loopback; `close` stops them.

        Args:
            model: weights from `physdiff train denoiser`, or an MDM checkpoint, in place of the shipped ones.
            policy: weights from `physdiff train policy`, likewise.
            diffusion: False starts sooner and needs no torch, for a client that only projects.
            device: "auto", "cpu" or "cuda".
            precision: "auto", or "fp32" to keep the denoiser from using 16 bits.
        """
        services = LocalServices(model=model, policy=policy, diffusion=diffusion, device=device, precision=precision)
        client = cls(services.addresses["orchestrator"])
        client._services = services
        return client

    @property
    def hardware(self) -> list[str]:
        """What local services said that they run on."""
        return self._services.hardware if self._services else []

    def close(self) -> None:
        self._channel.close()
        if self._services:
            self._services.stop()

    def __enter__(self) -> PhysDiffClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def generate(
        self,
        prompt: Prompt = "",
        *,
        action: str = "",
        seed: int | None = None,
        on_progress: OnProgress | None = None,
        **settings: Unpack[Settings],
    ) -> Motion:
        """One motion from a prompt, a timeline or an action label. Without a seed, `.recipe.seed` has the one drawn."""
        return self._generate([_request(prompt, action=action, seed=seed, **settings)], on_progress)[0]

    def generate_many(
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
        requests = [_request(prompt, seed=seed, **settings) for prompt in prompts]
        if seed is not None:
            for index, request in enumerate(requests):
                request.seed = (seed + index) % 2**63 if seed >= 0 else seed
        return self._generate(requests, on_progress)

    def project(self, motion: Motion) -> Motion:
        """The simulated body's imitation of a motion, with the same bones, place, frame rate and length."""
        if not isinstance(motion, Motion):
            raise InvalidInputError(f"motion: must be a Motion, not {type(motion).__name__}; see Motion.from_joints")
        limits.check_length("motion", motion.frames, motion.seconds)
        with self._calling():
            response = self._stub.Project(pb.ProjectRequest(motion=wire.motion_to_proto(motion)), timeout=self.timeout)
        return replace(wire.motion_from_proto(response.motion), offsets=motion.offsets, source=motion.source)

    def actions(self) -> list[str]:
        """The labels that `generate(action=...)` takes."""
        with self._calling():
            return list(self._stub.GetModel(pb.GetModelRequest(), timeout=self.timeout).model.actions)

    def _generate(self, requests: list[pb.GenerateRequest], on_progress: OnProgress | None) -> list[Motion]:
        motions, batches = [], list(_batches(requests))
        for index, batch in enumerate(batches):
            request = pb.StreamGenerateRequest(requests=batch, skip_progress=on_progress is None)
            events = self._stub.StreamGenerate(request, timeout=self.timeout)
            with self._calling(), contextlib.ExitStack() as stack:
                stack.callback(events.cancel)  # if the caller is interrupted, the services stop too
                for event in events:
                    if event.HasField("result"):
                        motions.append(wire.motion_from_proto(event.result.motion))
                    elif on_progress:
                        steps = event.progress.steps
                        on_progress(index * steps + event.progress.steps_done, len(batches) * steps)
        return motions

    @contextlib.contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            raise error_from_status(error, self.target) from None


def _request(prompt: Prompt, **fields: Any) -> pb.GenerateRequest:
    if unknown := fields.keys() - {"action", "seed", *Settings.__annotations__}:
        raise TypeError(
            f"unexpected keyword argument {unknown.pop()!r}; the settings are {', '.join(Settings.__annotations__)}"
        )
    request = pb.GenerateRequest()
    for name, value in {"prompt": prompt, **fields}.items():
        try:
            if name == "prompt" and not isinstance(value, str):
                request.segments.extend(wire.segment_to_proto(Segment(seconds, text)) for text, seconds in value)
            elif value is not None:
                setattr(request, name, value)
        except (TypeError, ValueError, OverflowError):
            wanted = {
                "prompt": "text, or a list of (text, seconds)",
                "action": "text",
                "preset": "text",
                "schedule": "text",
                "seed": "a whole number below 2**63",
                "steps": "a whole number",
                "unconditional": "True or False",
                "insist": "True or False",
            }
            raise InvalidInputError(f"{name}: must be {wanted.get(name, 'a number')}, not {repr(value)[:60]}") from None
    return request


def _batches(requests: list[pb.GenerateRequest]) -> Iterator[list[pb.GenerateRequest]]:
    """Runs of requests that fit in one call."""
    batch: list[pb.GenerateRequest] = []
    seconds = 0.0
    for request in requests:
        length = request.seconds or sum(segment.seconds for segment in request.segments) or limits.DEFAULT_SECONDS
        if batch and (len(batch) == limits.MAX_BATCH or seconds + length > limits.MAX_SECONDS):
            yield batch
            batch, seconds = [], 0.0
        batch.append(request)
        seconds += length
    if batch:
        yield batch
