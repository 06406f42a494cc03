import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from podplan.v1 import objects_pb2 as _objects_pb2
from podplan.v1 import reason_pb2 as _reason_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class StepState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STEP_STATE_UNSPECIFIED: _ClassVar[StepState]
    STEP_STATE_UPGRADING: _ClassVar[StepState]
    STEP_STATE_PAUSED: _ClassVar[StepState]
    STEP_STATE_APPROVED: _ClassVar[StepState]
    STEP_STATE_COMPLETED: _ClassVar[StepState]
STEP_STATE_UNSPECIFIED: StepState
STEP_STATE_UPGRADING: StepState
STEP_STATE_PAUSED: StepState
STEP_STATE_APPROVED: StepState
STEP_STATE_COMPLETED: StepState

class Release(_message.Message):
    __slots__ = ("workload", "rollout", "revision", "stable_revision", "abort_reason", "replicas", "updated", "updated_available", "steps", "step", "step_state", "checks", "traffic")
    WORKLOAD_FIELD_NUMBER: _ClassVar[int]
    ROLLOUT_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    STABLE_REVISION_FIELD_NUMBER: _ClassVar[int]
    ABORT_REASON_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FIELD_NUMBER: _ClassVar[int]
    UPDATED_AVAILABLE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    STEP_STATE_FIELD_NUMBER: _ClassVar[int]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    TRAFFIC_FIELD_NUMBER: _ClassVar[int]
    workload: _objects_pb2.ObjectRef
    rollout: _objects_pb2.ObjectRef
    revision: str
    stable_revision: str
    abort_reason: str
    replicas: int
    updated: int
    updated_available: int
    steps: _containers.RepeatedCompositeFieldContainer[Step]
    step: int
    step_state: StepState
    checks: _containers.RepeatedCompositeFieldContainer[CheckState]
    traffic: int
    def __init__(self, workload: _Optional[_Union[_objects_pb2.ObjectRef, _Mapping]] = ..., rollout: _Optional[_Union[_objects_pb2.ObjectRef, _Mapping]] = ..., revision: _Optional[str] = ..., stable_revision: _Optional[str] = ..., abort_reason: _Optional[str] = ..., replicas: _Optional[int] = ..., updated: _Optional[int] = ..., updated_available: _Optional[int] = ..., steps: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., step: _Optional[int] = ..., step_state: _Optional[_Union[StepState, str]] = ..., checks: _Optional[_Iterable[_Union[CheckState, _Mapping]]] = ..., traffic: _Optional[int] = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("replicas", "pause_seconds", "traffic")
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    PAUSE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    TRAFFIC_FIELD_NUMBER: _ClassVar[int]
    replicas: str
    pause_seconds: int
    traffic: str
    def __init__(self, replicas: _Optional[str] = ..., pause_seconds: _Optional[int] = ..., traffic: _Optional[str] = ...) -> None: ...

class CheckState(_message.Message):
    __slots__ = ("name", "passed", "count", "failed", "failure_limit", "last")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PASSED_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    FAILURE_LIMIT_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    name: str
    passed: int
    count: int
    failed: int
    failure_limit: int
    last: str
    def __init__(self, name: _Optional[str] = ..., passed: _Optional[int] = ..., count: _Optional[int] = ..., failed: _Optional[int] = ..., failure_limit: _Optional[int] = ..., last: _Optional[str] = ...) -> None: ...

class Query(_message.Message):
    __slots__ = ("id", "check", "promql", "min", "max")
    ID_FIELD_NUMBER: _ClassVar[int]
    CHECK_FIELD_NUMBER: _ClassVar[int]
    PROMQL_FIELD_NUMBER: _ClassVar[int]
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    id: str
    check: str
    promql: str
    min: float
    max: float
    def __init__(self, id: _Optional[str] = ..., check: _Optional[str] = ..., promql: _Optional[str] = ..., min: _Optional[float] = ..., max: _Optional[float] = ...) -> None: ...

class Measurement(_message.Message):
    __slots__ = ("id", "taken_at", "value", "error")
    ID_FIELD_NUMBER: _ClassVar[int]
    TAKEN_AT_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    id: str
    taken_at: _timestamp_pb2.Timestamp
    value: float
    error: str
    def __init__(self, id: _Optional[str] = ..., taken_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., value: _Optional[float] = ..., error: _Optional[str] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("reason", "gate", "value")
    REASON_FIELD_NUMBER: _ClassVar[int]
    GATE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    reason: _reason_pb2.Reason
    gate: str
    value: float
    def __init__(self, reason: _Optional[_Union[_reason_pb2.Reason, _Mapping]] = ..., gate: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
