from physdiff.v1 import motion_pb2 as _motion_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PhysicsServiceProjectRequest(_message.Message):
    __slots__ = ("motions", "draft")
    MOTIONS_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    motions: _containers.RepeatedCompositeFieldContainer[_motion_pb2.Motion]
    draft: bool
    def __init__(self, motions: _Optional[_Iterable[_Union[_motion_pb2.Motion, _Mapping]]] = ..., draft: _Optional[bool] = ...) -> None: ...

class Projection(_message.Message):
    __slots__ = ("motion", "failure")
    MOTION_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    motion: _motion_pb2.Motion
    failure: str
    def __init__(self, motion: _Optional[_Union[_motion_pb2.Motion, _Mapping]] = ..., failure: _Optional[str] = ...) -> None: ...

class PhysicsServiceProjectResponse(_message.Message):
    __slots__ = ("projections",)
    PROJECTIONS_FIELD_NUMBER: _ClassVar[int]
    projections: _containers.RepeatedCompositeFieldContainer[Projection]
    def __init__(self, projections: _Optional[_Iterable[_Union[Projection, _Mapping]]] = ...) -> None: ...
