import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from podplan.v1 import facts_pb2 as _facts_pb2
from podplan.v1 import objects_pb2 as _objects_pb2
from podplan.v1 import plan_pb2 as _plan_pb2
from podplan.v1 import reason_pb2 as _reason_pb2
from podplan.v1 import release_pb2 as _release_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PlanUpdateRequest(_message.Message):
    __slots__ = ("now", "options", "objects", "facts", "max_operations", "failures", "edit", "measurements")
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
    FACTS_FIELD_NUMBER: _ClassVar[int]
    MAX_OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    EDIT_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    now: _timestamp_pb2.Timestamp
    options: _containers.ScalarMap[str, str]
    objects: _objects_pb2.Objects
    facts: _facts_pb2.UpdateFacts
    max_operations: int
    failures: _containers.RepeatedCompositeFieldContainer[_plan_pb2.Failure]
    edit: WorkloadEdit
    measurements: _containers.RepeatedCompositeFieldContainer[_release_pb2.Measurement]
    def __init__(self, now: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., options: _Optional[_Mapping[str, str]] = ..., objects: _Optional[_Union[_objects_pb2.Objects, _Mapping]] = ..., facts: _Optional[_Union[_facts_pb2.UpdateFacts, _Mapping]] = ..., max_operations: _Optional[int] = ..., failures: _Optional[_Iterable[_Union[_plan_pb2.Failure, _Mapping]]] = ..., edit: _Optional[_Union[WorkloadEdit, _Mapping]] = ..., measurements: _Optional[_Iterable[_Union[_release_pb2.Measurement, _Mapping]]] = ...) -> None: ...

class WorkloadEdit(_message.Message):
    __slots__ = ("object", "old_object", "reserve")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    OLD_OBJECT_FIELD_NUMBER: _ClassVar[int]
    RESERVE_FIELD_NUMBER: _ClassVar[int]
    object: _objects_pb2.Json
    old_object: _objects_pb2.Json
    reserve: bool
    def __init__(self, object: _Optional[_Union[_objects_pb2.Json, _Mapping]] = ..., old_object: _Optional[_Union[_objects_pb2.Json, _Mapping]] = ..., reserve: _Optional[bool] = ...) -> None: ...

class PlanUpdateResponse(_message.Message):
    __slots__ = ("plan", "decisions", "patch", "summaries")
    PLAN_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    PATCH_FIELD_NUMBER: _ClassVar[int]
    SUMMARIES_FIELD_NUMBER: _ClassVar[int]
    plan: _plan_pb2.Plan
    decisions: _facts_pb2.UpdateDecisions
    patch: _objects_pb2.Json
    summaries: _objects_pb2.Summaries
    def __init__(self, plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., decisions: _Optional[_Union[_facts_pb2.UpdateDecisions, _Mapping]] = ..., patch: _Optional[_Union[_objects_pb2.Json, _Mapping]] = ..., summaries: _Optional[_Union[_objects_pb2.Summaries, _Mapping]] = ...) -> None: ...

class Admission(_message.Message):
    __slots__ = ("pod", "request_id", "namespace", "dry_run")
    POD_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    pod: _objects_pb2.Json
    request_id: str
    namespace: str
    dry_run: bool
    def __init__(self, pod: _Optional[_Union[_objects_pb2.Json, _Mapping]] = ..., request_id: _Optional[str] = ..., namespace: _Optional[str] = ..., dry_run: _Optional[bool] = ...) -> None: ...

class AdmissionResult(_message.Message):
    __slots__ = ("patch", "refusal", "findings")
    PATCH_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    patch: _objects_pb2.Json
    refusal: _reason_pb2.Reason
    findings: _containers.RepeatedCompositeFieldContainer[Finding]
    def __init__(self, patch: _Optional[_Union[_objects_pb2.Json, _Mapping]] = ..., refusal: _Optional[_Union[_reason_pb2.Reason, _Mapping]] = ..., findings: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ...) -> None: ...

class Finding(_message.Message):
    __slots__ = ("source", "applied", "reason", "revision", "subset")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    APPLIED_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SUBSET_FIELD_NUMBER: _ClassVar[int]
    source: _objects_pb2.ObjectRef
    applied: bool
    reason: _reason_pb2.Reason
    revision: str
    subset: str
    def __init__(self, source: _Optional[_Union[_objects_pb2.ObjectRef, _Mapping]] = ..., applied: _Optional[bool] = ..., reason: _Optional[_Union[_reason_pb2.Reason, _Mapping]] = ..., revision: _Optional[str] = ..., subset: _Optional[str] = ...) -> None: ...

class PlanInjectionRequest(_message.Message):
    __slots__ = ("now", "options", "objects", "pods")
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
    PODS_FIELD_NUMBER: _ClassVar[int]
    now: _timestamp_pb2.Timestamp
    options: _containers.ScalarMap[str, str]
    objects: _objects_pb2.Objects
    pods: _containers.RepeatedCompositeFieldContainer[Admission]
    def __init__(self, now: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., options: _Optional[_Mapping[str, str]] = ..., objects: _Optional[_Union[_objects_pb2.Objects, _Mapping]] = ..., pods: _Optional[_Iterable[_Union[Admission, _Mapping]]] = ...) -> None: ...

class PlanInjectionResponse(_message.Message):
    __slots__ = ("plan", "pods")
    PLAN_FIELD_NUMBER: _ClassVar[int]
    PODS_FIELD_NUMBER: _ClassVar[int]
    plan: _plan_pb2.Plan
    pods: _containers.RepeatedCompositeFieldContainer[AdmissionResult]
    def __init__(self, plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., pods: _Optional[_Iterable[_Union[AdmissionResult, _Mapping]]] = ...) -> None: ...

class PlanSpreadRequest(_message.Message):
    __slots__ = ("now", "options", "objects", "facts", "max_operations", "failures", "pods")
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
    FACTS_FIELD_NUMBER: _ClassVar[int]
    MAX_OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    PODS_FIELD_NUMBER: _ClassVar[int]
    now: _timestamp_pb2.Timestamp
    options: _containers.ScalarMap[str, str]
    objects: _objects_pb2.Objects
    facts: _facts_pb2.SpreadFacts
    max_operations: int
    failures: _containers.RepeatedCompositeFieldContainer[_plan_pb2.Failure]
    pods: _containers.RepeatedCompositeFieldContainer[Admission]
    def __init__(self, now: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., options: _Optional[_Mapping[str, str]] = ..., objects: _Optional[_Union[_objects_pb2.Objects, _Mapping]] = ..., facts: _Optional[_Union[_facts_pb2.SpreadFacts, _Mapping]] = ..., max_operations: _Optional[int] = ..., failures: _Optional[_Iterable[_Union[_plan_pb2.Failure, _Mapping]]] = ..., pods: _Optional[_Iterable[_Union[Admission, _Mapping]]] = ...) -> None: ...

class PlanSpreadResponse(_message.Message):
    __slots__ = ("plan", "pods", "decisions")
    PLAN_FIELD_NUMBER: _ClassVar[int]
    PODS_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    plan: _plan_pb2.Plan
    pods: _containers.RepeatedCompositeFieldContainer[AdmissionResult]
    decisions: _facts_pb2.SpreadDecisions
    def __init__(self, plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., pods: _Optional[_Iterable[_Union[AdmissionResult, _Mapping]]] = ..., decisions: _Optional[_Union[_facts_pb2.SpreadDecisions, _Mapping]] = ...) -> None: ...
