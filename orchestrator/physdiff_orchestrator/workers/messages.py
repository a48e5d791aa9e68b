"""Between the workers' messages and the pipeline's types."""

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


class NoisyWindow(NamedTuple):
    """What the denoiser is told of one window at one step."""

    x: np.ndarray  # (rows, columns)
    noise_level: int
    move: Segment
    guidance: float
    insist: bool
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
    )


def window_to_proto(window: NoisyWindow) -> diffusion_pb2.Window:
    message = diffusion_pb2.Window(
        features=wire.to_bytes(window.x),
        level=window.noise_level,
        condition=wire.segment_to_proto(window.move).condition,
        guidance=window.guidance,
        insist=window.insist,
    )
    if window.given is not None and window.known is not None:
        message.given = wire.to_bytes(window.given)
        message.known = window.known.tobytes()
    return message
