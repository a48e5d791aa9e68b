from physdiff.v1 import motion_pb2 as _motion_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Model(_message.Message):
    __slots__ = ("name", "sigmas", "columns", "fps", "max_frames", "actions", "unguided", "single_window", "few_steps")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIGMAS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    FPS_FIELD_NUMBER: _ClassVar[int]
    MAX_FRAMES_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    UNGUIDED_FIELD_NUMBER: _ClassVar[int]
    SINGLE_WINDOW_FIELD_NUMBER: _ClassVar[int]
    FEW_STEPS_FIELD_NUMBER: _ClassVar[int]
    name: str
    sigmas: _containers.RepeatedScalarFieldContainer[float]
    columns: int
    fps: float
    max_frames: int
    actions: _containers.RepeatedScalarFieldContainer[str]
    unguided: bool
    single_window: bool
    few_steps: bool
    def __init__(self, name: _Optional[str] = ..., sigmas: _Optional[_Iterable[float]] = ..., columns: _Optional[int] = ..., fps: _Optional[float] = ..., max_frames: _Optional[int] = ..., actions: _Optional[_Iterable[str]] = ..., unguided: _Optional[bool] = ..., single_window: _Optional[bool] = ..., few_steps: _Optional[bool] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: Model
    def __init__(self, model: _Optional[_Union[Model, _Mapping]] = ...) -> None: ...

class InterpretRequest(_message.Message):
    __slots__ = ("model", "segments", "seed", "insist")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    INSIST_FIELD_NUMBER: _ClassVar[int]
    model: str
    segments: _containers.RepeatedCompositeFieldContainer[_motion_pb2.Segment]
    seed: int
    insist: bool
    def __init__(self, model: _Optional[str] = ..., segments: _Optional[_Iterable[_Union[_motion_pb2.Segment, _Mapping]]] = ..., seed: _Optional[int] = ..., insist: _Optional[bool] = ...) -> None: ...

class Interpretation(_message.Message):
    __slots__ = ("moves",)
    MOVES_FIELD_NUMBER: _ClassVar[int]
    moves: _containers.RepeatedCompositeFieldContainer[_motion_pb2.Move]
    def __init__(self, moves: _Optional[_Iterable[_Union[_motion_pb2.Move, _Mapping]]] = ...) -> None: ...

class InterpretResponse(_message.Message):
    __slots__ = ("segments",)
    SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    segments: _containers.RepeatedCompositeFieldContainer[Interpretation]
    def __init__(self, segments: _Optional[_Iterable[_Union[Interpretation, _Mapping]]] = ...) -> None: ...

class Position(_message.Message):
    __slots__ = ("seed", "first_frame", "frames", "loop", "side")
    SEED_FIELD_NUMBER: _ClassVar[int]
    FIRST_FRAME_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    LOOP_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    seed: int
    first_frame: int
    frames: int
    loop: bool
    side: str
    def __init__(self, seed: _Optional[int] = ..., first_frame: _Optional[int] = ..., frames: _Optional[int] = ..., loop: _Optional[bool] = ..., side: _Optional[str] = ...) -> None: ...

class Window(_message.Message):
    __slots__ = ("features", "level", "condition", "guidance", "insist", "given", "known", "position")
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    GUIDANCE_FIELD_NUMBER: _ClassVar[int]
    INSIST_FIELD_NUMBER: _ClassVar[int]
    GIVEN_FIELD_NUMBER: _ClassVar[int]
    KNOWN_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    features: bytes
    level: int
    condition: _motion_pb2.Condition
    guidance: float
    insist: bool
    given: bytes
    known: bytes
    position: Position
    def __init__(self, features: _Optional[bytes] = ..., level: _Optional[int] = ..., condition: _Optional[_Union[_motion_pb2.Condition, _Mapping]] = ..., guidance: _Optional[float] = ..., insist: _Optional[bool] = ..., given: _Optional[bytes] = ..., known: _Optional[bytes] = ..., position: _Optional[_Union[Position, _Mapping]] = ...) -> None: ...

class DenoiseRequest(_message.Message):
    __slots__ = ("model", "windows")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    WINDOWS_FIELD_NUMBER: _ClassVar[int]
    model: str
    windows: _containers.RepeatedCompositeFieldContainer[Window]
    def __init__(self, model: _Optional[str] = ..., windows: _Optional[_Iterable[_Union[Window, _Mapping]]] = ...) -> None: ...

class DenoiseResponse(_message.Message):
    __slots__ = ("features",)
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    features: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, features: _Optional[_Iterable[bytes]] = ...) -> None: ...

class DecodeRequest(_message.Message):
    __slots__ = ("model", "features", "fps", "frames")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    FPS_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    model: str
    features: bytes
    fps: float
    frames: int
    def __init__(self, model: _Optional[str] = ..., features: _Optional[bytes] = ..., fps: _Optional[float] = ..., frames: _Optional[int] = ...) -> None: ...

class DecodeResponse(_message.Message):
    __slots__ = ("motion",)
    MOTION_FIELD_NUMBER: _ClassVar[int]
    motion: _motion_pb2.Motion
    def __init__(self, motion: _Optional[_Union[_motion_pb2.Motion, _Mapping]] = ...) -> None: ...

class EncodeRequest(_message.Message):
    __slots__ = ("model", "motion", "frames", "estimate")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    MOTION_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    ESTIMATE_FIELD_NUMBER: _ClassVar[int]
    model: str
    motion: _motion_pb2.Motion
    frames: int
    estimate: bytes
    def __init__(self, model: _Optional[str] = ..., motion: _Optional[_Union[_motion_pb2.Motion, _Mapping]] = ..., frames: _Optional[int] = ..., estimate: _Optional[bytes] = ...) -> None: ...

class EncodeResponse(_message.Message):
    __slots__ = ("features",)
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    features: bytes
    def __init__(self, features: _Optional[bytes] = ...) -> None: ...
