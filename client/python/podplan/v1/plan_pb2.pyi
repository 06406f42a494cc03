import datetime

from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from podplan.v1 import objects_pb2 as _objects_pb2
from podplan.v1 import reason_pb2 as _reason_pb2
from podplan.v1 import release_pb2 as _release_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Verdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VERDICT_UNSPECIFIED: _ClassVar[Verdict]
    VERDICT_DONE: _ClassVar[Verdict]
    VERDICT_PROGRESSING: _ClassVar[Verdict]
    VERDICT_HELD: _ClassVar[Verdict]
    VERDICT_STUCK: _ClassVar[Verdict]

class Verb(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VERB_UNSPECIFIED: _ClassVar[Verb]
    VERB_CREATE: _ClassVar[Verb]
    VERB_PATCH: _ClassVar[Verb]
    VERB_DELETE: _ClassVar[Verb]

class PatchType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PATCH_TYPE_UNSPECIFIED: _ClassVar[PatchType]
    PATCH_TYPE_JSON: _ClassVar[PatchType]
    PATCH_TYPE_MERGE: _ClassVar[PatchType]
VERDICT_UNSPECIFIED: Verdict
VERDICT_DONE: Verdict
VERDICT_PROGRESSING: Verdict
VERDICT_HELD: Verdict
VERDICT_STUCK: Verdict
VERB_UNSPECIFIED: Verb
VERB_CREATE: Verb
VERB_PATCH: Verb
VERB_DELETE: Verb
PATCH_TYPE_UNSPECIFIED: PatchType
PATCH_TYPE_JSON: PatchType
PATCH_TYPE_MERGE: PatchType

class Plan(_message.Message):
    __slots__ = ("verdict", "summary", "operations", "waits", "warnings", "requeue_after", "needs", "reads", "failures", "budget", "planned_at", "planner_version", "subject", "release", "queries")
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    WAITS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    REQUEUE_AFTER_FIELD_NUMBER: _ClassVar[int]
    NEEDS_FIELD_NUMBER: _ClassVar[int]
    READS_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    BUDGET_FIELD_NUMBER: _ClassVar[int]
    PLANNED_AT_FIELD_NUMBER: _ClassVar[int]
    PLANNER_VERSION_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    verdict: Verdict
    summary: str
    operations: _containers.RepeatedCompositeFieldContainer[Operation]
    waits: _containers.RepeatedCompositeFieldContainer[Wait]
    warnings: _containers.RepeatedCompositeFieldContainer[_reason_pb2.Reason]
    requeue_after: _duration_pb2.Duration
    needs: _containers.RepeatedCompositeFieldContainer[_objects_pb2.Listing]
    reads: _containers.RepeatedCompositeFieldContainer[_objects_pb2.Listing]
    failures: _containers.RepeatedCompositeFieldContainer[Failure]
    budget: Budget
    planned_at: _timestamp_pb2.Timestamp
    planner_version: str
    subject: _objects_pb2.ObjectRef
    release: _release_pb2.Release
    queries: _containers.RepeatedCompositeFieldContainer[_release_pb2.Query]
    def __init__(self, verdict: _Optional[_Union[Verdict, str]] = ..., summary: _Optional[str] = ..., operations: _Optional[_Iterable[_Union[Operation, _Mapping]]] = ..., waits: _Optional[_Iterable[_Union[Wait, _Mapping]]] = ..., warnings: _Optional[_Iterable[_Union[_reason_pb2.Reason, _Mapping]]] = ..., requeue_after: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., needs: _Optional[_Iterable[_Union[_objects_pb2.Listing, _Mapping]]] = ..., reads: _Optional[_Iterable[_Union[_objects_pb2.Listing, _Mapping]]] = ..., failures: _Optional[_Iterable[_Union[Failure, _Mapping]]] = ..., budget: _Optional[_Union[Budget, _Mapping]] = ..., planned_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., planner_version: _Optional[str] = ..., subject: _Optional[_Union[_objects_pb2.ObjectRef, _Mapping]] = ..., release: _Optional[_Union[_release_pb2.Release, _Mapping]] = ..., queries: _Optional[_Iterable[_Union[_release_pb2.Query, _Mapping]]] = ...) -> None: ...

class Operation(_message.Message):
    __slots__ = ("verb", "api_version", "kind", "resource", "namespace", "name", "subresource", "patch_type", "body", "reason", "depends_on", "housekeeping", "failed_attempts", "events", "deferrable")
    VERB_FIELD_NUMBER: _ClassVar[int]
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SUBRESOURCE_FIELD_NUMBER: _ClassVar[int]
    PATCH_TYPE_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    DEPENDS_ON_FIELD_NUMBER: _ClassVar[int]
    HOUSEKEEPING_FIELD_NUMBER: _ClassVar[int]
    FAILED_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    DEFERRABLE_FIELD_NUMBER: _ClassVar[int]
    verb: Verb
    api_version: str
    kind: str
    resource: str
    namespace: str
    name: str
    subresource: str
    patch_type: PatchType
    body: _objects_pb2.Json
    reason: _reason_pb2.Reason
    depends_on: _containers.RepeatedScalarFieldContainer[int]
    housekeeping: bool
    failed_attempts: int
    events: _containers.RepeatedCompositeFieldContainer[_release_pb2.Event]
    deferrable: bool
    def __init__(self, verb: _Optional[_Union[Verb, str]] = ..., api_version: _Optional[str] = ..., kind: _Optional[str] = ..., resource: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., subresource: _Optional[str] = ..., patch_type: _Optional[_Union[PatchType, str]] = ..., body: _Optional[_Union[_objects_pb2.Json, _Mapping]] = ..., reason: _Optional[_Union[_reason_pb2.Reason, _Mapping]] = ..., depends_on: _Optional[_Iterable[int]] = ..., housekeeping: _Optional[bool] = ..., failed_attempts: _Optional[int] = ..., events: _Optional[_Iterable[_Union[_release_pb2.Event, _Mapping]]] = ..., deferrable: _Optional[bool] = ...) -> None: ...

class Wait(_message.Message):
    __slots__ = ("code", "message", "verdict", "pods", "pod_count", "until", "cure")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    PODS_FIELD_NUMBER: _ClassVar[int]
    POD_COUNT_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    CURE_FIELD_NUMBER: _ClassVar[int]
    code: _reason_pb2.ReasonCode
    message: str
    verdict: Verdict
    pods: _containers.RepeatedCompositeFieldContainer[Blocker]
    pod_count: int
    until: _timestamp_pb2.Timestamp
    cure: Cure
    def __init__(self, code: _Optional[_Union[_reason_pb2.ReasonCode, str]] = ..., message: _Optional[str] = ..., verdict: _Optional[_Union[Verdict, str]] = ..., pods: _Optional[_Iterable[_Union[Blocker, _Mapping]]] = ..., pod_count: _Optional[int] = ..., until: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., cure: _Optional[_Union[Cure, _Mapping]] = ...) -> None: ...

class Cure(_message.Message):
    __slots__ = ("purpose", "target", "api_version", "resource", "subresource", "merge_patch", "json_patch", "delete", "undo_to_revision", "command")
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    SUBRESOURCE_FIELD_NUMBER: _ClassVar[int]
    MERGE_PATCH_FIELD_NUMBER: _ClassVar[int]
    JSON_PATCH_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    UNDO_TO_REVISION_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    purpose: str
    target: _objects_pb2.ObjectRef
    api_version: str
    resource: str
    subresource: str
    merge_patch: _objects_pb2.Json
    json_patch: _objects_pb2.Json
    delete: bool
    undo_to_revision: int
    command: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, purpose: _Optional[str] = ..., target: _Optional[_Union[_objects_pb2.ObjectRef, _Mapping]] = ..., api_version: _Optional[str] = ..., resource: _Optional[str] = ..., subresource: _Optional[str] = ..., merge_patch: _Optional[_Union[_objects_pb2.Json, _Mapping]] = ..., json_patch: _Optional[_Union[_objects_pb2.Json, _Mapping]] = ..., delete: _Optional[bool] = ..., undo_to_revision: _Optional[int] = ..., command: _Optional[_Iterable[str]] = ...) -> None: ...

class Blocker(_message.Message):
    __slots__ = ("namespace", "name", "cause", "since")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name: str
    cause: str
    since: _timestamp_pb2.Timestamp
    def __init__(self, namespace: _Optional[str] = ..., name: _Optional[str] = ..., cause: _Optional[str] = ..., since: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("verb", "target", "subresource", "status_reason", "message", "attempts", "failed_at")
    VERB_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    SUBRESOURCE_FIELD_NUMBER: _ClassVar[int]
    STATUS_REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    FAILED_AT_FIELD_NUMBER: _ClassVar[int]
    verb: Verb
    target: _objects_pb2.ObjectRef
    subresource: str
    status_reason: str
    message: str
    attempts: int
    failed_at: _timestamp_pb2.Timestamp
    def __init__(self, verb: _Optional[_Union[Verb, str]] = ..., target: _Optional[_Union[_objects_pb2.ObjectRef, _Mapping]] = ..., subresource: _Optional[str] = ..., status_reason: _Optional[str] = ..., message: _Optional[str] = ..., attempts: _Optional[int] = ..., failed_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Budget(_message.Message):
    __slots__ = ("replicas", "partition", "floor", "ceiling", "live", "ready", "available", "updated", "updated_ready", "updated_available", "terminating")
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    FLOOR_FIELD_NUMBER: _ClassVar[int]
    CEILING_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    AVAILABLE_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FIELD_NUMBER: _ClassVar[int]
    UPDATED_READY_FIELD_NUMBER: _ClassVar[int]
    UPDATED_AVAILABLE_FIELD_NUMBER: _ClassVar[int]
    TERMINATING_FIELD_NUMBER: _ClassVar[int]
    replicas: int
    partition: int
    floor: int
    ceiling: int
    live: int
    ready: int
    available: int
    updated: int
    updated_ready: int
    updated_available: int
    terminating: int
    def __init__(self, replicas: _Optional[int] = ..., partition: _Optional[int] = ..., floor: _Optional[int] = ..., ceiling: _Optional[int] = ..., live: _Optional[int] = ..., ready: _Optional[int] = ..., available: _Optional[int] = ..., updated: _Optional[int] = ..., updated_ready: _Optional[int] = ..., updated_available: _Optional[int] = ..., terminating: _Optional[int] = ...) -> None: ...
