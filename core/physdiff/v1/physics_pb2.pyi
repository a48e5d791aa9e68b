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
    __slots__ = ("motions", "draft", "policy", "holds")
    MOTIONS_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FIELD_NUMBER: _ClassVar[int]
    motions: _containers.RepeatedCompositeFieldContainer[_motion_pb2.Motion]
    draft: bool
    policy: str
    holds: _containers.RepeatedCompositeFieldContainer[Hold]
    def __init__(self, motions: _Optional[_Iterable[_Union[_motion_pb2.Motion, _Mapping]]] = ..., draft: _Optional[bool] = ..., policy: _Optional[str] = ..., holds: _Optional[_Iterable[_Union[Hold, _Mapping]]] = ...) -> None: ...

class Projection(_message.Message):
    __slots__ = ("motion", "failure")
    MOTION_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    motion: _motion_pb2.Motion
    failure: str
    def __init__(self, motion: _Optional[_Union[_motion_pb2.Motion, _Mapping]] = ..., failure: _Optional[str] = ...) -> None: ...

class PhysicsServiceProjectResponse(_message.Message):
    __slots__ = ("projections", "policy")
    PROJECTIONS_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    projections: _containers.RepeatedCompositeFieldContainer[Projection]
    policy: str
    def __init__(self, projections: _Optional[_Iterable[_Union[Projection, _Mapping]]] = ..., policy: _Optional[str] = ...) -> None: ...
