"""The diffusion service's gRPC face."""

import asyncio
import math
from contextlib import AbstractContextManager
from dataclasses import asdict
from functools import partial

import grpc
import numpy as np

from physdiff import formats, limits, wire
from physdiff.errors import InvalidInputError, ModelChangedError, UnavailableError
from physdiff.motion import checks
from physdiff.motion.known import COARSE_PARTS, PARTS, refined
from physdiff.serving import blocks
from physdiff.serving.admission import Admission
from physdiff.serving.batcher import Batcher
from physdiff.serving.turns import Sliced
from physdiff.v1 import diffusion_pb2 as pb
from physdiff.v1 import diffusion_pb2_grpc
from physdiff.v1.motion_pb2 import Condition
from physdiff.v1.motion_pb2 import Move as MoveMessage
from physdiff_diffusion.denoiser import Denoiser
from physdiff_diffusion.guidance import Position, Window

Context = grpc.aio.ServicerContext
_CHECKED_PROMPTS = 4096  # that are remembered
_OVERRUN_S = 1.0  # how far a result may go on past what it is made from
_LONGEST_MOVES_S = 2 * limits.MAX_SECONDS  # in one call, with room for each to be rounded up to whole frames


class Servicer(diffusion_pb2_grpc.DiffusionServiceServicer):
    def __init__(self, denoiser: Denoiser, capacity_s: float, slice_frames: int) -> None:
        """A batch can be set aside for lighter work after every `slice_frames` frames of its windows."""
        self._slice_frames = slice_frames
        self._denoiser, self._admission = denoiser, Admission(capacity_s)
        self.batcher = Batcher(self._denoising, limits.MAX_BATCH)
        self._prompts: dict[tuple[str, str, bool, bool], str] = {}
        blank = np.zeros((8, denoiser.columns), dtype=np.float32)
        self.batcher.warm_up([Window(blank, 0, denoiser.warm_up_prompt, 1.0)])
        denoiser.decode(blank, 30.0, 8)

    async def Describe(self, request: pb.DescribeRequest, context: Context) -> pb.DescribeResponse:
        if self.batcher.fault:  # or requests would begin with a model that may be served nowhere else
            raise UnavailableError(self.batcher.fault)
        d = self._denoiser
        return pb.DescribeResponse(
            model=pb.Model(
                name=d.name,
                sigmas=d.sigmas.tolist(),
                columns=d.columns,
                fps=d.fps,
                max_frames=d.features.max_frames,
                actions=sorted(d.actions),
                unguided=d.unguided,
                single_window=d.features.single_window,
                few_steps=d.few_steps,
            )
        )

    async def Interpret(self, request: pb.InterpretRequest, context: Context) -> pb.InterpretResponse:
        with self._admitted(request.model, 0):
            limits.within("segments: their number", len(request.segments), 1, limits.MAX_SEGMENTS)
            response, seed = pb.InterpretResponse(), request.seed
            for segment in request.segments:
                limits.within("seconds", segment.seconds, 0, limits.MAX_SECONDS)
                prompt = await self._prompt(segment.condition, request.insist)
                read = partial(self._denoiser.moves, prompt, segment.seconds, seed)
                moves = await self.batcher.between_batches(read)
                response.segments.add(moves=[MoveMessage(**asdict(move)) for move in moves])
                seed += len(moves)
            return response

    async def Denoise(self, request: pb.DenoiseRequest, context: Context) -> pb.DenoiseResponse:
        with self._admitted(request.model, sum(len(each.features) for each in request.windows)):
            limits.within("windows: their number", len(request.windows), 0, limits.MAX_WINDOWS)
            windows = [await self._window(each) for each in request.windows]
            self._check_moves(windows)
            estimates = await self.batcher(windows)
            if not all(np.isfinite(each).all() for each in estimates):
                raise InvalidInputError("windows: their features are too large for the model to give an estimate")
            return pb.DenoiseResponse(features=map(wire.to_bytes, estimates))

    async def Decode(self, request: pb.DecodeRequest, context: Context) -> pb.DecodeResponse:
        with self._admitted(request.model, len(request.features), request.frames):
            longest = round((limits.MAX_SECONDS + _OVERRUN_S) * self._denoiser.fps)
            x, fps = self._features("features", request.features, longest), checks.fps(request.fps)
            _check_frames(request.frames, fps, len(x) / self._denoiser.fps)
            with formats.blaming("features"):
                motion = await asyncio.to_thread(self._denoiser.decode, x, fps, request.frames)
            return pb.DecodeResponse(motion=wire.motion_to_proto(motion))

    async def Encode(self, request: pb.EncodeRequest, context: Context) -> pb.EncodeResponse:
        with self._admitted(request.model, len(request.estimate), wire.frames_of(request.motion)):
            return pb.EncodeResponse(features=wire.to_bytes(await asyncio.to_thread(self._encode, request)))

    def _denoising(self, windows: list[Window]) -> Sliced[list[np.ndarray]]:
        slices = math.ceil(sum(len(window.x) for window in windows) / self._slice_frames)
        size = math.ceil(len(windows) / slices)
        estimates = self._denoiser.denoise(windows[:size])
        for start in range(size, len(windows), size):
            yield
            estimates += self._denoiser.denoise(windows[start : start + size])
        return estimates

    def _encode(self, request: pb.EncodeRequest) -> np.ndarray:
        motion, rows = wire.motion_from_proto(request.motion, records=False), request.frames
        _check_frames(rows, self._denoiser.fps, motion.seconds)
        estimate = self._features("estimate", request.estimate, rows, rows) if request.estimate else None
        with formats.blaming("motion"):
            if motion.frames > max(blocks.BLOCK_FRAMES, rows + 1):  # some features need a pose past the last row
                motion = blocks.resample(motion, self._denoiser.fps, rows + 1)
            return self._denoiser.encode(motion, rows, estimate)

    def _admitted(self, name: str, feature_bytes: int, frames: int = 0) -> AbstractContextManager[object]:
        """For a call that names this model."""
        if name != self._denoiser.name:
            raise ModelChangedError(f"model: this service has {self._denoiser.name}, not {name[:100]!r}")
        return self._admission.admit(feature_bytes / 4 / self._denoiser.columns / self._denoiser.fps, frames)

    def _features(self, field: str, data: bytes, longest: int, shortest: int = 2) -> np.ndarray:
        x = wire.from_bytes(field, data, self._denoiser.columns)
        limits.within(f"{field}: the number of frames", len(x), shortest, longest)
        if not np.isfinite(x).all():
            raise InvalidInputError(f"{field}: NaN or infinity is among the values")
        return x

    async def _window(self, message: pb.Window) -> Window:
        limits.within("level", message.level, 0, len(self._denoiser.sigmas) - 1)
        limits.within("guidance", message.guidance, 0, limits.MAX_GUIDANCE)
        if self._denoiser.unguided and message.guidance != 1:
            raise InvalidInputError("guidance: must be 1, because this model never trained without its condition")
        x = self._features("features", message.features, self._denoiser.features.max_frames)
        given = known = None
        if message.known or message.given:
            if self._denoiser.features.parts is None:
                raise InvalidInputError("known: this model cannot be given known frames")
            if len(message.known) not in (COARSE_PARTS * len(x), PARTS * len(x)):
                wanted = f"{COARSE_PARTS} or {PARTS} bytes for each of {len(x)} frames"
                raise InvalidInputError(f"must have {wanted}, not {len(message.known)}", "known")
            given = self._features("given", message.given, len(x), len(x))
            known = refined(np.frombuffer(message.known, np.uint8).reshape(len(x), -1) > 0)
        prompt = await self._prompt(message.condition, message.insist)
        position = self._position(message.position) if message.HasField("position") else None
        return Window(x, message.level, prompt, message.guidance, given, known, position)

    def _position(self, message: pb.Position) -> Position:
        longest = round((limits.MAX_SECONDS + _OVERRUN_S) * self._denoiser.fps)
        limits.within("position.frames", message.frames, 1, longest)
        limits.within("position.first_frame", message.first_frame, -longest, longest)
        if message.side not in ("", "left", "right"):
            raise InvalidInputError(f"{message.side[:100]!r} is no side", "position.side", choices=("left", "right"))
        return Position(message.seed, message.first_frame, message.frames, message.loop, message.side)

    def _check_moves(self, windows: list[Window]) -> None:
        """A window may have its whole move made from an example, so a few small ones could ask for hours of work."""
        moves = {(each.prompt, each.position._replace(first_frame=0)) for each in windows if each.position}
        seconds = sum(position.frames for _, position in moves) / self._denoiser.fps
        limits.within("windows: their moves' seconds", seconds, 0, _LONGEST_MOVES_S)

    async def _prompt(self, condition: Condition, insist: bool) -> str:
        """Every step names the same condition, so it is checked once."""
        key = condition.prompt, condition.action, condition.unconditional, insist
        if key not in self._prompts:
            limits.check_text("prompt", condition.prompt)
            limits.check_text("action", condition.action)
            self._prompts[key] = await self.batcher.between_batches(lambda: self._denoiser.prompt_for(*key))
            if len(self._prompts) > _CHECKED_PROMPTS:
                del self._prompts[next(iter(self._prompts))]
        return self._prompts[key]


def _check_frames(frames: int, fps: float, source_s: float) -> None:
    limits.within("frames", frames, 2, min(math.ceil((source_s + _OVERRUN_S) * fps), limits.MAX_FRAMES))
