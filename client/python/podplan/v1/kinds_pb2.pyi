import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from podplan.v1 import objects_pb2 as _objects_pb2
from podplan.v1 import plan_pb2 as _plan_pb2
from podplan.v1 import reason_pb2 as _reason_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PlanningRpc(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PLANNING_RPC_UNSPECIFIED: _ClassVar[PlanningRpc]
    PLANNING_RPC_UPDATE: _ClassVar[PlanningRpc]
    PLANNING_RPC_SPREAD: _ClassVar[PlanningRpc]

class AdmissionRole(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ADMISSION_ROLE_UNSPECIFIED: _ClassVar[AdmissionRole]
    ADMISSION_ROLE_INJECTS_PODS: _ClassVar[AdmissionRole]
    ADMISSION_ROLE_PLACES_PODS: _ClassVar[AdmissionRole]
    ADMISSION_ROLE_HOLDS_EDITS: _ClassVar[AdmissionRole]
    ADMISSION_ROLE_IS_HELD: _ClassVar[AdmissionRole]
    ADMISSION_ROLE_IS_REVIEWED: _ClassVar[AdmissionRole]
    ADMISSION_ROLE_GUARDS_PODS: _ClassVar[AdmissionRole]
    ADMISSION_ROLE_IS_BORROWED: _ClassVar[AdmissionRole]

class Relation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RELATION_UNSPECIFIED: _ClassVar[Relation]
    RELATION_ITSELF: _ClassVar[Relation]
    RELATION_OWNED: _ClassVar[Relation]
    RELATION_ORPHAN: _ClassVar[Relation]
    RELATION_SELECTED: _ClassVar[Relation]
    RELATION_TARGET: _ClassVar[Relation]
    RELATION_DESCENDANT: _ClassVar[Relation]
    RELATION_MEMBER: _ClassVar[Relation]
    RELATION_LABELLED: _ClassVar[Relation]
PLANNING_RPC_UNSPECIFIED: PlanningRpc
PLANNING_RPC_UPDATE: PlanningRpc
PLANNING_RPC_SPREAD: PlanningRpc
ADMISSION_ROLE_UNSPECIFIED: AdmissionRole
ADMISSION_ROLE_INJECTS_PODS: AdmissionRole
ADMISSION_ROLE_PLACES_PODS: AdmissionRole
ADMISSION_ROLE_HOLDS_EDITS: AdmissionRole
ADMISSION_ROLE_IS_HELD: AdmissionRole
ADMISSION_ROLE_IS_REVIEWED: AdmissionRole
ADMISSION_ROLE_GUARDS_PODS: AdmissionRole
ADMISSION_ROLE_IS_BORROWED: AdmissionRole
RELATION_UNSPECIFIED: Relation
RELATION_ITSELF: Relation
RELATION_OWNED: Relation
RELATION_ORPHAN: Relation
RELATION_SELECTED: Relation
RELATION_TARGET: Relation
RELATION_DESCENDANT: Relation
RELATION_MEMBER: Relation
RELATION_LABELLED: Relation

class DescribeRequest(_message.Message):
    __slots__ = ("with_definitions",)
    WITH_DEFINITIONS_FIELD_NUMBER: _ClassVar[int]
    with_definitions: bool
    def __init__(self, with_definitions: _Optional[bool] = ...) -> None: ...

class ReviewRequest(_message.Message):
    __slots__ = ("now", "options", "objects", "object", "old_object", "subresource", "dry_run")
    class OptionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NOW_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    OLD_OBJECT_FIELD_NUMBER: _ClassVar[int]
    SUBRESOURCE_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    now: _timestamp_pb2.Timestamp
    options: _containers.ScalarMap[str, str]
    objects: _objects_pb2.Objects
    object: _objects_pb2.Json
    old_object: _objects_pb2.Json
    subresource: str
    dry_run: bool
    def __init__(self, now: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., options: _Optional[_Mapping[str, str]] = ..., objects: _Optional[_Union[_objects_pb2.Objects, _Mapping]] = ..., object: _Optional[_Union[_objects_pb2.Json, _Mapping]] = ..., old_object: _Optional[_Union[_objects_pb2.Json, _Mapping]] = ..., subresource: _Optional[str] = ..., dry_run: _Optional[bool] = ...) -> None: ...

class ReviewResponse(_message.Message):
    __slots__ = ("plan", "refusal", "patch")
    PLAN_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    PATCH_FIELD_NUMBER: _ClassVar[int]
    plan: _plan_pb2.Plan
    refusal: _reason_pb2.Reason
    patch: _objects_pb2.Json
    def __init__(self, plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., refusal: _Optional[_Union[_reason_pb2.Reason, _Mapping]] = ..., patch: _Optional[_Union[_objects_pb2.Json, _Mapping]] = ...) -> None: ...

class ConvertRequest(_message.Message):
    __slots__ = ("version", "objects")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    version: str
    objects: _objects_pb2.Objects
    def __init__(self, version: _Optional[str] = ..., objects: _Optional[_Union[_objects_pb2.Objects, _Mapping]] = ...) -> None: ...

class ConvertResponse(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_objects_pb2.Json]
    def __init__(self, items: _Optional[_Iterable[_Union[_objects_pb2.Json, _Mapping]]] = ...) -> None: ...

class MaskRequest(_message.Message):
    __slots__ = ("objects",)
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    objects: _objects_pb2.Objects
    def __init__(self, objects: _Optional[_Union[_objects_pb2.Objects, _Mapping]] = ...) -> None: ...

class MaskResponse(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_objects_pb2.Json]
    def __init__(self, items: _Optional[_Iterable[_Union[_objects_pb2.Json, _Mapping]]] = ...) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("kinds", "planner_version")
    KINDS_FIELD_NUMBER: _ClassVar[int]
    PLANNER_VERSION_FIELD_NUMBER: _ClassVar[int]
    kinds: _containers.RepeatedCompositeFieldContainer[Kind]
    planner_version: str
    def __init__(self, kinds: _Optional[_Iterable[_Union[Kind, _Mapping]]] = ..., planner_version: _Optional[str] = ...) -> None: ...

class Kind(_message.Message):
    __slots__ = ("group", "kind", "resource", "versions", "short_names", "namespaced", "rpc", "native", "rights", "fields", "only_name", "reach", "admissions", "pod_owner", "definition", "subject_mark")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    SHORT_NAMES_FIELD_NUMBER: _ClassVar[int]
    NAMESPACED_FIELD_NUMBER: _ClassVar[int]
    RPC_FIELD_NUMBER: _ClassVar[int]
    NATIVE_FIELD_NUMBER: _ClassVar[int]
    RIGHTS_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    ONLY_NAME_FIELD_NUMBER: _ClassVar[int]
    REACH_FIELD_NUMBER: _ClassVar[int]
    ADMISSIONS_FIELD_NUMBER: _ClassVar[int]
    POD_OWNER_FIELD_NUMBER: _ClassVar[int]
    DEFINITION_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_MARK_FIELD_NUMBER: _ClassVar[int]
    group: str
    kind: str
    resource: str
    versions: _containers.RepeatedScalarFieldContainer[str]
    short_names: _containers.RepeatedScalarFieldContainer[str]
    namespaced: bool
    rpc: PlanningRpc
    native: bool
    rights: _containers.RepeatedCompositeFieldContainer[Right]
    fields: _containers.RepeatedScalarFieldContainer[str]
    only_name: str
    reach: Reach
    admissions: _containers.RepeatedScalarFieldContainer[AdmissionRole]
    pod_owner: KindRef
    definition: _objects_pb2.Json
    subject_mark: str
    def __init__(self, group: _Optional[str] = ..., kind: _Optional[str] = ..., resource: _Optional[str] = ..., versions: _Optional[_Iterable[str]] = ..., short_names: _Optional[_Iterable[str]] = ..., namespaced: _Optional[bool] = ..., rpc: _Optional[_Union[PlanningRpc, str]] = ..., native: _Optional[bool] = ..., rights: _Optional[_Iterable[_Union[Right, _Mapping]]] = ..., fields: _Optional[_Iterable[str]] = ..., only_name: _Optional[str] = ..., reach: _Optional[_Union[Reach, _Mapping]] = ..., admissions: _Optional[_Iterable[_Union[AdmissionRole, str]]] = ..., pod_owner: _Optional[_Union[KindRef, _Mapping]] = ..., definition: _Optional[_Union[_objects_pb2.Json, _Mapping]] = ..., subject_mark: _Optional[str] = ...) -> None: ...

class KindRef(_message.Message):
    __slots__ = ("group", "kind")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    group: str
    kind: str
    def __init__(self, group: _Optional[str] = ..., kind: _Optional[str] = ...) -> None: ...

class Reach(_message.Message):
    __slots__ = ("pod_selector", "namespace", "namespace_selector", "targets", "disabled")
    POD_SELECTOR_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_SELECTOR_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    DISABLED_FIELD_NUMBER: _ClassVar[int]
    pod_selector: str
    namespace: str
    namespace_selector: str
    targets: _containers.RepeatedScalarFieldContainer[str]
    disabled: str
    def __init__(self, pod_selector: _Optional[str] = ..., namespace: _Optional[str] = ..., namespace_selector: _Optional[str] = ..., targets: _Optional[_Iterable[str]] = ..., disabled: _Optional[str] = ...) -> None: ...

class Right(_message.Message):
    __slots__ = ("kind", "relation", "verbs", "subresources", "label")
    KIND_FIELD_NUMBER: _ClassVar[int]
    RELATION_FIELD_NUMBER: _ClassVar[int]
    VERBS_FIELD_NUMBER: _ClassVar[int]
    SUBRESOURCES_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    kind: KindRef
    relation: Relation
    verbs: _containers.RepeatedScalarFieldContainer[_plan_pb2.Verb]
    subresources: _containers.RepeatedScalarFieldContainer[str]
    label: str
    def __init__(self, kind: _Optional[_Union[KindRef, _Mapping]] = ..., relation: _Optional[_Union[Relation, str]] = ..., verbs: _Optional[_Iterable[_Union[_plan_pb2.Verb, str]]] = ..., subresources: _Optional[_Iterable[str]] = ..., label: _Optional[str] = ...) -> None: ...
