from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class InvalidInput(_message.Message):
    __slots__ = ("reason", "field", "index", "choices", "remedy")
    REASON_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    REMEDY_FIELD_NUMBER: _ClassVar[int]
    reason: str
    field: str
    index: int
    choices: _containers.RepeatedScalarFieldContainer[str]
    remedy: str
    def __init__(self, reason: _Optional[str] = ..., field: _Optional[str] = ..., index: _Optional[int] = ..., choices: _Optional[_Iterable[str]] = ..., remedy: _Optional[str] = ...) -> None: ...
