from physdiff.v1 import diffusion_pb2 as _diffusion_pb2
from physdiff.v1 import motion_pb2 as _motion_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Rig(_message.Message):
    __slots__ = ("file", "file_format", "names")
    class NamesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    FILE_FIELD_NUMBER: _ClassVar[int]
    FILE_FORMAT_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    file: bytes
    file_format: str
    names: _containers.ScalarMap[str, str]
    def __init__(self, file: _Optional[bytes] = ..., file_format: _Optional[str] = ..., names: _Optional[_Mapping[str, str]] = ...) -> None: ...

class GenerateRequest(_message.Message):
    __slots__ = ("prompt", "action", "segments", "seconds", "seed", "schedule", "steps", "guidance", "eta", "fps", "file_format", "unconditional", "insist", "preset", "file_units", "height_m", "offsets_m", "rig", "start", "path", "keys", "scene", "loop", "speed_m_s", "direction_degrees", "targets", "file_root")
    PROMPT_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    GUIDANCE_FIELD_NUMBER: _ClassVar[int]
    ETA_FIELD_NUMBER: _ClassVar[int]
    FPS_FIELD_NUMBER: _ClassVar[int]
    FILE_FORMAT_FIELD_NUMBER: _ClassVar[int]
    UNCONDITIONAL_FIELD_NUMBER: _ClassVar[int]
    INSIST_FIELD_NUMBER: _ClassVar[int]
    PRESET_FIELD_NUMBER: _ClassVar[int]
    FILE_UNITS_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_M_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_M_FIELD_NUMBER: _ClassVar[int]
    RIG_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    SCENE_FIELD_NUMBER: _ClassVar[int]
    LOOP_FIELD_NUMBER: _ClassVar[int]
    SPEED_M_S_FIELD_NUMBER: _ClassVar[int]
    DIRECTION_DEGREES_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    FILE_ROOT_FIELD_NUMBER: _ClassVar[int]
    prompt: str
    action: str
    segments: _containers.RepeatedCompositeFieldContainer[_motion_pb2.Segment]
    seconds: float
    seed: int
    schedule: str
    steps: int
    guidance: float
    eta: float
    fps: float
    file_format: str
    unconditional: bool
    insist: bool
    preset: str
    file_units: str
    height_m: float
    offsets_m: bytes
    rig: Rig
    start: _motion_pb2.Start
    path: _containers.RepeatedCompositeFieldContainer[_motion_pb2.Waypoint]
    keys: _containers.RepeatedCompositeFieldContainer[_motion_pb2.Key]
    scene: _motion_pb2.Scene
    loop: bool
    speed_m_s: float
    direction_degrees: float
    targets: _containers.RepeatedCompositeFieldContainer[_motion_pb2.Target]
    file_root: str
    def __init__(self, prompt: _Optional[str] = ..., action: _Optional[str] = ..., segments: _Optional[_Iterable[_Union[_motion_pb2.Segment, _Mapping]]] = ..., seconds: _Optional[float] = ..., seed: _Optional[int] = ..., schedule: _Optional[str] = ..., steps: _Optional[int] = ..., guidance: _Optional[float] = ..., eta: _Optional[float] = ..., fps: _Optional[float] = ..., file_format: _Optional[str] = ..., unconditional: _Optional[bool] = ..., insist: _Optional[bool] = ..., preset: _Optional[str] = ..., file_units: _Optional[str] = ..., height_m: _Optional[float] = ..., offsets_m: _Optional[bytes] = ..., rig: _Optional[_Union[Rig, _Mapping]] = ..., start: _Optional[_Union[_motion_pb2.Start, _Mapping]] = ..., path: _Optional[_Iterable[_Union[_motion_pb2.Waypoint, _Mapping]]] = ..., keys: _Optional[_Iterable[_Union[_motion_pb2.Key, _Mapping]]] = ..., scene: _Optional[_Union[_motion_pb2.Scene, _Mapping]] = ..., loop: _Optional[bool] = ..., speed_m_s: _Optional[float] = ..., direction_degrees: _Optional[float] = ..., targets: _Optional[_Iterable[_Union[_motion_pb2.Target, _Mapping]]] = ..., file_root: _Optional[str] = ...) -> None: ...

class GenerateResponse(_message.Message):
    __slots__ = ("motion", "file")
    MOTION_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    motion: _motion_pb2.Motion
    file: bytes
    def __init__(self, motion: _Optional[_Union[_motion_pb2.Motion, _Mapping]] = ..., file: _Optional[bytes] = ...) -> None: ...

class StreamGenerateRequest(_message.Message):
    __slots__ = ("requests", "skip_progress")
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    SKIP_PROGRESS_FIELD_NUMBER: _ClassVar[int]
    requests: _containers.RepeatedCompositeFieldContainer[GenerateRequest]
    skip_progress: bool
    def __init__(self, requests: _Optional[_Iterable[_Union[GenerateRequest, _Mapping]]] = ..., skip_progress: _Optional[bool] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("steps_done", "steps")
    STEPS_DONE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    steps_done: int
    steps: int
    def __init__(self, steps_done: _Optional[int] = ..., steps: _Optional[int] = ...) -> None: ...

class StreamGenerateResponse(_message.Message):
    __slots__ = ("progress", "result")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    result: GenerateResponse
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., result: _Optional[_Union[GenerateResponse, _Mapping]] = ...) -> None: ...

class ProjectRequest(_message.Message):
    __slots__ = ("motion", "file_format", "file_units", "height_m", "offsets_m", "rig", "scene", "within_m", "range", "legs_only", "loop", "file_root")
    MOTION_FIELD_NUMBER: _ClassVar[int]
    FILE_FORMAT_FIELD_NUMBER: _ClassVar[int]
    FILE_UNITS_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_M_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_M_FIELD_NUMBER: _ClassVar[int]
    RIG_FIELD_NUMBER: _ClassVar[int]
    SCENE_FIELD_NUMBER: _ClassVar[int]
    WITHIN_M_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    LEGS_ONLY_FIELD_NUMBER: _ClassVar[int]
    LOOP_FIELD_NUMBER: _ClassVar[int]
    FILE_ROOT_FIELD_NUMBER: _ClassVar[int]
    motion: _motion_pb2.Motion
    file_format: str
    file_units: str
    height_m: float
    offsets_m: bytes
    rig: Rig
    scene: _motion_pb2.Scene
    within_m: float
    range: _motion_pb2.TimeRange
    legs_only: bool
    loop: bool
    file_root: str
    def __init__(self, motion: _Optional[_Union[_motion_pb2.Motion, _Mapping]] = ..., file_format: _Optional[str] = ..., file_units: _Optional[str] = ..., height_m: _Optional[float] = ..., offsets_m: _Optional[bytes] = ..., rig: _Optional[_Union[Rig, _Mapping]] = ..., scene: _Optional[_Union[_motion_pb2.Scene, _Mapping]] = ..., within_m: _Optional[float] = ..., range: _Optional[_Union[_motion_pb2.TimeRange, _Mapping]] = ..., legs_only: _Optional[bool] = ..., loop: _Optional[bool] = ..., file_root: _Optional[str] = ...) -> None: ...

class ProjectResponse(_message.Message):
    __slots__ = ("motion", "file")
    MOTION_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    motion: _motion_pb2.Motion
    file: bytes
    def __init__(self, motion: _Optional[_Union[_motion_pb2.Motion, _Mapping]] = ..., file: _Optional[bytes] = ...) -> None: ...

class GetModelRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetModelResponse(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: _diffusion_pb2.Model
    def __init__(self, model: _Optional[_Union[_diffusion_pb2.Model, _Mapping]] = ...) -> None: ...
