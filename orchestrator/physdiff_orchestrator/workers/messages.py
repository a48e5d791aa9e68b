"""Between the workers' messages and the pipeline's types."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from physdiff import wire
from physdiff.motion.clip import Motion
from physdiff.motion.report import Segment
from physdiff.v1 import diffusion_pb2, motion_pb2
from physdiff_orchestrator.workers.model import Model

# Reading a motion normalises its rotations, which can change their last bit. So one that is passed on unchanged
# goes in the message that it came in, and the orchestrator adds no rounding of its own.
_source_messages: WeakKeyDictionary[Motion, motion_pb2.Motion] = WeakKeyDictionary()


@dataclass(frozen=True)
class Clause(Segment):
    """A segment, or one move of it, as the diffusion service read it."""

    seed: int = 0  # that picks its example, and varies it
    example: str = ""  # the name of the clip that it starts from, if any
    asked: str = ""  # the request's words, where the denoiser is given others
    side: str = ""  # "left" or "right", for an example whose prompt leaves that open


class NoisyWindow(NamedTuple):
    """What the denoiser is told of one window at one step."""

    x: np.ndarray  # (rows, columns)
    noise_level: int
    move: Clause
    move_rows: tuple[int, int]  # the move's first and its stop, counted from the window's first
    guidance: float
    is_cycle: bool = False  # the move repeats, before its first row and from its stop
    given: np.ndarray | None = None  # clean features like x
    known: np.ndarray | None = None  # (rows, parts) which of `given` count


def motion_from_proto(message: motion_pb2.Motion, records: bool = True) -> Motion:
    motion = wire.motion_from_proto(message, records=records)
    _source_messages[motion] = message
    return motion


def motion_to_proto(motion: Motion) -> motion_pb2.Motion:
    if motion in _source_messages:
        return _source_messages[motion]
    return wire.motion_to_proto(motion)


def model_from_proto(message: diffusion_pb2.Model) -> Model:
    return Model(
        name=message.name,
        sigmas=tuple(message.sigmas),
        columns=message.columns,
        fps=message.fps,
        max_rows=message.max_frames,
        actions=frozenset(message.actions),
        unguided=message.unguided,
        single_window=message.single_window,
        few_steps=message.few_steps,
    )


def clauses_from_proto(
    message: diffusion_pb2.InterpretResponse, segments: Sequence[Segment], seed: int
) -> tuple[Clause, ...]:
    """A segment of one move keeps its own condition, which may be an action label."""
    clauses: list[Clause] = []
    for segment, read in zip(segments, message.segments, strict=True):
        for move in read.moves:
            asked = segment if len(read.moves) == 1 else Segment(move.seconds, move.prompt)
            clauses.append(Clause(**asdict(asked), seed=seed + len(clauses), example=move.example))
    return tuple(clauses)


def window_to_proto(window: NoisyWindow) -> diffusion_pb2.Window:
    first, stop = window.move_rows
    message = diffusion_pb2.Window(
        features=wire.to_bytes(window.x),
        level=window.noise_level,
        condition=wire.segment_to_proto(window.move).condition,
        guidance=window.guidance,
        insist=True,  # the prompt was checked whole, when it was read
        position=diffusion_pb2.Position(
            seed=window.move.seed,
            first_frame=-first,
            frames=max(stop - first, 1),
            loop=window.is_cycle,
            side=window.move.side,
        ),
    )
    if window.given is not None and window.known is not None:
        message.given = wire.to_bytes(window.given)
        message.known = window.known.tobytes()
    return message
