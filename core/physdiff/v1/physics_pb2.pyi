from physdiff.v1 import motion_pb2 as _motion_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Hold(_message.Message):
    __slots__ = ("motion", "range", "tolerance_m")
    MOTION_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    TOLERANCE_M_FIELD_NUMBER: _ClassVar[int]
    motion: int
    range: _motion_pb2.TimeRange
    tolerance_m: float
    def __init__(self, motion: _Optional[int] = ..., range: _Optional[_Union[_motion_pb2.TimeRange, _Mapping]] = ..., tolerance_m: _Optional[float] = ...) -> None: ...

class PhysicsServiceProjectRequest(_message.Message):
    __slots__ = ("motions", "draft", "policy", "holds", "find_scenes", "within_m", "range", "legs_only", "skip_search")
    MOTIONS_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FIELD_NUMBER: _ClassVar[int]
    FIND_SCENES_FIELD_NUMBER: _ClassVar[int]
    WITHIN_M_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    LEGS_ONLY_FIELD_NUMBER: _ClassVar[int]
    SKIP_SEARCH_FIELD_NUMBER: _ClassVar[int]
    motions: _containers.RepeatedCompositeFieldContainer[_motion_pb2.Motion]
    draft: bool
    policy: str
    holds: _containers.RepeatedCompositeFieldContainer[Hold]
    find_scenes: _containers.RepeatedScalarFieldContainer[int]
    within_m: float
    range: _motion_pb2.TimeRange
    legs_only: bool
    skip_search: bool
    def __init__(self, motions: _Optional[_Iterable[_Union[_motion_pb2.Motion, _Mapping]]] = ..., draft: _Optional[bool] = ..., policy: _Optional[str] = ..., holds: _Optional[_Iterable[_Union[Hold, _Mapping]]] = ..., find_scenes: _Optional[_Iterable[int]] = ..., within_m: _Optional[float] = ..., range: _Optional[_Union[_motion_pb2.TimeRange, _Mapping]] = ..., legs_only: _Optional[bool] = ..., skip_search: _Optional[bool] = ...) -> None: ...

class Projection(_message.Message):
    __slots__ = ("motion", "failure", "lost_at_seconds")
    MOTION_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    LOST_AT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    motion: _motion_pb2.Motion
    failure: str
    lost_at_seconds: float
    def __init__(self, motion: _Optional[_Union[_motion_pb2.Motion, _Mapping]] = ..., failure: _Optional[str] = ..., lost_at_seconds: _Optional[float] = ...) -> None: ...

class PhysicsServiceProjectResponse(_message.Message):
    __slots__ = ("projections", "policy")
    PROJECTIONS_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    projections: _containers.RepeatedCompositeFieldContainer[Projection]
    policy: str
    def __init__(self, projections: _Optional[_Iterable[_Union[Projection, _Mapping]]] = ..., policy: _Optional[str] = ...) -> None: ...
