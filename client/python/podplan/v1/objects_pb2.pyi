from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Encoding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ENCODING_UNSPECIFIED: _ClassVar[Encoding]
    ENCODING_VALUE: _ClassVar[Encoding]
    ENCODING_RAW: _ClassVar[Encoding]
ENCODING_UNSPECIFIED: Encoding
ENCODING_VALUE: Encoding
ENCODING_RAW: Encoding

class Objects(_message.Message):
    __slots__ = ("items", "subject", "listed", "answer_encoding", "trimmed", "summarize", "shapes")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    LISTED_FIELD_NUMBER: _ClassVar[int]
    ANSWER_ENCODING_FIELD_NUMBER: _ClassVar[int]
    TRIMMED_FIELD_NUMBER: _ClassVar[int]
    SUMMARIZE_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Json]
    subject: ObjectRef
    listed: _containers.RepeatedCompositeFieldContainer[Listing]
    answer_encoding: Encoding
    trimmed: _containers.RepeatedCompositeFieldContainer[Trim]
    summarize: bool
    shapes: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, items: _Optional[_Iterable[_Union[Json, _Mapping]]] = ..., subject: _Optional[_Union[ObjectRef, _Mapping]] = ..., listed: _Optional[_Iterable[_Union[Listing, _Mapping]]] = ..., answer_encoding: _Optional[_Union[Encoding, str]] = ..., trimmed: _Optional[_Iterable[_Union[Trim, _Mapping]]] = ..., summarize: _Optional[bool] = ..., shapes: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Summaries(_message.Message):
    __slots__ = ("insufficient", "made", "shapes")
    INSUFFICIENT_FIELD_NUMBER: _ClassVar[int]
    MADE_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    insufficient: _containers.RepeatedScalarFieldContainer[int]
    made: _containers.RepeatedCompositeFieldContainer[Summary]
    shapes: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, insufficient: _Optional[_Iterable[int]] = ..., made: _Optional[_Iterable[_Union[Summary, _Mapping]]] = ..., shapes: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Summary(_message.Message):
    __slots__ = ("item", "raw", "shape")
    ITEM_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    item: int
    raw: bytes
    shape: int
    def __init__(self, item: _Optional[int] = ..., raw: _Optional[bytes] = ..., shape: _Optional[int] = ...) -> None: ...

class Trim(_message.Message):
    __slots__ = ("group", "kind", "kept")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    group: str
    kind: str
    kept: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, group: _Optional[str] = ..., kind: _Optional[str] = ..., kept: _Optional[_Iterable[str]] = ...) -> None: ...

class Json(_message.Message):
    __slots__ = ("raw", "value")
    RAW_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    raw: bytes
    value: _struct_pb2.Value
    def __init__(self, raw: _Optional[bytes] = ..., value: _Optional[_Union[_struct_pb2.Value, _Mapping]] = ...) -> None: ...

class ObjectRef(_message.Message):
    __slots__ = ("kind", "namespace", "name", "group")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    kind: str
    namespace: str
    name: str
    group: str
    def __init__(self, kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., group: _Optional[str] = ...) -> None: ...

class Listing(_message.Message):
    __slots__ = ("api_version", "kind", "resource", "namespace", "label_selector", "name", "owner_uid", "fields")
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    LABEL_SELECTOR_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    OWNER_UID_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    api_version: str
    kind: str
    resource: str
    namespace: str
    label_selector: str
    name: str
    owner_uid: str
    fields: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, api_version: _Optional[str] = ..., kind: _Optional[str] = ..., resource: _Optional[str] = ..., namespace: _Optional[str] = ..., label_selector: _Optional[str] = ..., name: _Optional[str] = ..., owner_uid: _Optional[str] = ..., fields: _Optional[_Iterable[str]] = ...) -> None: ...
