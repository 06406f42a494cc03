import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from podplan.v1 import reason_pb2 as _reason_pb2
from podplan.v1 import release_pb2 as _release_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SlotMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SLOT_MODE_UNSPECIFIED: _ClassVar[SlotMode]
    SLOT_MODE_ORDERED: _ClassVar[SlotMode]
    SLOT_MODE_PARALLEL: _ClassVar[SlotMode]
    SLOT_MODE_UNORDERED: _ClassVar[SlotMode]

class PodCause(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    POD_CAUSE_UNSPECIFIED: _ClassVar[PodCause]
    POD_CAUSE_CRASH_LOOP: _ClassVar[PodCause]
    POD_CAUSE_CANNOT_PULL: _ClassVar[PodCause]
    POD_CAUSE_CANNOT_START: _ClassVar[PodCause]
SLOT_MODE_UNSPECIFIED: SlotMode
SLOT_MODE_ORDERED: SlotMode
SLOT_MODE_PARALLEL: SlotMode
SLOT_MODE_UNORDERED: SlotMode
POD_CAUSE_UNSPECIFIED: PodCause
POD_CAUSE_CRASH_LOOP: PodCause
POD_CAUSE_CANNOT_PULL: PodCause
POD_CAUSE_CANNOT_START: PodCause

class UpdateFacts(_message.Message):
    __slots__ = ("name", "replicas", "update_revision", "stable_revision", "partition", "max_surge", "max_unavailable", "paused", "min_ready_seconds", "ordering", "subsets", "pods", "census", "nodes", "max_starting", "generation", "slots", "release")
    NAME_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    UPDATE_REVISION_FIELD_NUMBER: _ClassVar[int]
    STABLE_REVISION_FIELD_NUMBER: _ClassVar[int]
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    MAX_SURGE_FIELD_NUMBER: _ClassVar[int]
    MAX_UNAVAILABLE_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    MIN_READY_SECONDS_FIELD_NUMBER: _ClassVar[int]
    ORDERING_FIELD_NUMBER: _ClassVar[int]
    SUBSETS_FIELD_NUMBER: _ClassVar[int]
    PODS_FIELD_NUMBER: _ClassVar[int]
    CENSUS_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    MAX_STARTING_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    SLOTS_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    name: str
    replicas: int
    update_revision: str
    stable_revision: str
    partition: str
    max_surge: str
    max_unavailable: str
    paused: bool
    min_ready_seconds: int
    ordering: Ordering
    subsets: _containers.RepeatedCompositeFieldContainer[SubsetFacts]
    pods: _containers.RepeatedCompositeFieldContainer[PodFacts]
    census: Census
    nodes: _containers.RepeatedCompositeFieldContainer[NodeFacts]
    max_starting: str
    generation: int
    slots: SlotFacts
    release: ReleaseFacts
    def __init__(self, name: _Optional[str] = ..., replicas: _Optional[int] = ..., update_revision: _Optional[str] = ..., stable_revision: _Optional[str] = ..., partition: _Optional[str] = ..., max_surge: _Optional[str] = ..., max_unavailable: _Optional[str] = ..., paused: _Optional[bool] = ..., min_ready_seconds: _Optional[int] = ..., ordering: _Optional[_Union[Ordering, _Mapping]] = ..., subsets: _Optional[_Iterable[_Union[SubsetFacts, _Mapping]]] = ..., pods: _Optional[_Iterable[_Union[PodFacts, _Mapping]]] = ..., census: _Optional[_Union[Census, _Mapping]] = ..., nodes: _Optional[_Iterable[_Union[NodeFacts, _Mapping]]] = ..., max_starting: _Optional[str] = ..., generation: _Optional[int] = ..., slots: _Optional[_Union[SlotFacts, _Mapping]] = ..., release: _Optional[_Union[ReleaseFacts, _Mapping]] = ...) -> None: ...

class ReleaseFacts(_message.Message):
    __slots__ = ("revision", "steps", "failure_threshold", "gates", "namespace", "state", "attempt", "ruling")
    class GatesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    REVISION_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    GATES_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    RULING_FIELD_NUMBER: _ClassVar[int]
    revision: str
    steps: _containers.RepeatedCompositeFieldContainer[_release_pb2.Step]
    failure_threshold: str
    gates: _containers.ScalarMap[str, str]
    namespace: str
    state: str
    attempt: int
    ruling: Ruling
    def __init__(self, revision: _Optional[str] = ..., steps: _Optional[_Iterable[_Union[_release_pb2.Step, _Mapping]]] = ..., failure_threshold: _Optional[str] = ..., gates: _Optional[_Mapping[str, str]] = ..., namespace: _Optional[str] = ..., state: _Optional[str] = ..., attempt: _Optional[int] = ..., ruling: _Optional[_Union[Ruling, _Mapping]] = ...) -> None: ...

class Ruling(_message.Message):
    __slots__ = ("revision", "attempt", "approve_step", "approve_all", "abort")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    APPROVE_STEP_FIELD_NUMBER: _ClassVar[int]
    APPROVE_ALL_FIELD_NUMBER: _ClassVar[int]
    ABORT_FIELD_NUMBER: _ClassVar[int]
    revision: str
    attempt: int
    approve_step: int
    approve_all: bool
    abort: bool
    def __init__(self, revision: _Optional[str] = ..., attempt: _Optional[int] = ..., approve_step: _Optional[int] = ..., approve_all: _Optional[bool] = ..., abort: _Optional[bool] = ...) -> None: ...

class SlotFacts(_message.Message):
    __slots__ = ("names", "mode")
    NAMES_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    mode: SlotMode
    def __init__(self, names: _Optional[_Iterable[str]] = ..., mode: _Optional[_Union[SlotMode, str]] = ...) -> None: ...

class PodFacts(_message.Message):
    __slots__ = ("name", "revision", "labels", "ready_since", "terminating", "updating", "updatable_in_place", "leave_alone", "marked_for_deletion", "subset", "node", "deletion_cost", "created_at", "unschedulable", "pending", "restarts", "slot", "cause", "earlier_restarts")
    NAME_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    READY_SINCE_FIELD_NUMBER: _ClassVar[int]
    TERMINATING_FIELD_NUMBER: _ClassVar[int]
    UPDATING_FIELD_NUMBER: _ClassVar[int]
    UPDATABLE_IN_PLACE_FIELD_NUMBER: _ClassVar[int]
    LEAVE_ALONE_FIELD_NUMBER: _ClassVar[int]
    MARKED_FOR_DELETION_FIELD_NUMBER: _ClassVar[int]
    SUBSET_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    DELETION_COST_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    UNSCHEDULABLE_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    RESTARTS_FIELD_NUMBER: _ClassVar[int]
    SLOT_FIELD_NUMBER: _ClassVar[int]
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    EARLIER_RESTARTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    revision: str
    labels: _containers.RepeatedScalarFieldContainer[str]
    ready_since: _timestamp_pb2.Timestamp
    terminating: bool
    updating: bool
    updatable_in_place: bool
    leave_alone: bool
    marked_for_deletion: bool
    subset: str
    node: str
    deletion_cost: int
    created_at: _timestamp_pb2.Timestamp
    unschedulable: bool
    pending: bool
    restarts: int
    slot: str
    cause: PodCause
    earlier_restarts: int
    def __init__(self, name: _Optional[str] = ..., revision: _Optional[str] = ..., labels: _Optional[_Iterable[str]] = ..., ready_since: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., terminating: _Optional[bool] = ..., updating: _Optional[bool] = ..., updatable_in_place: _Optional[bool] = ..., leave_alone: _Optional[bool] = ..., marked_for_deletion: _Optional[bool] = ..., subset: _Optional[str] = ..., node: _Optional[str] = ..., deletion_cost: _Optional[int] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., unschedulable: _Optional[bool] = ..., pending: _Optional[bool] = ..., restarts: _Optional[int] = ..., slot: _Optional[str] = ..., cause: _Optional[_Union[PodCause, str]] = ..., earlier_restarts: _Optional[int] = ...) -> None: ...

class NodeFacts(_message.Message):
    __slots__ = ("name", "labels")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    name: str
    labels: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., labels: _Optional[_Iterable[str]] = ...) -> None: ...

class Ordering(_message.Message):
    __slots__ = ("weights", "ordered_keys", "scatter", "topology_keys")
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    ORDERED_KEYS_FIELD_NUMBER: _ClassVar[int]
    SCATTER_FIELD_NUMBER: _ClassVar[int]
    TOPOLOGY_KEYS_FIELD_NUMBER: _ClassVar[int]
    weights: _containers.RepeatedCompositeFieldContainer[WeightedSelector]
    ordered_keys: _containers.RepeatedScalarFieldContainer[str]
    scatter: _containers.RepeatedScalarFieldContainer[str]
    topology_keys: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, weights: _Optional[_Iterable[_Union[WeightedSelector, _Mapping]]] = ..., ordered_keys: _Optional[_Iterable[str]] = ..., scatter: _Optional[_Iterable[str]] = ..., topology_keys: _Optional[_Iterable[str]] = ...) -> None: ...

class WeightedSelector(_message.Message):
    __slots__ = ("weight", "selector")
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    weight: int
    selector: str
    def __init__(self, weight: _Optional[int] = ..., selector: _Optional[str] = ...) -> None: ...

class Census(_message.Message):
    __slots__ = ("revision", "classes")
    class ClassesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    REVISION_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    revision: str
    classes: _containers.ScalarMap[str, int]
    def __init__(self, revision: _Optional[str] = ..., classes: _Optional[_Mapping[str, int]] = ...) -> None: ...

class SubsetFacts(_message.Message):
    __slots__ = ("name", "max_replicas", "unschedulable_since")
    NAME_FIELD_NUMBER: _ClassVar[int]
    MAX_REPLICAS_FIELD_NUMBER: _ClassVar[int]
    UNSCHEDULABLE_SINCE_FIELD_NUMBER: _ClassVar[int]
    name: str
    max_replicas: str
    unschedulable_since: _timestamp_pb2.Timestamp
    def __init__(self, name: _Optional[str] = ..., max_replicas: _Optional[str] = ..., unschedulable_since: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class UpdateDecisions(_message.Message):
    __slots__ = ("deletions", "updates", "creations", "stable_revision", "census", "release_state", "events")
    DELETIONS_FIELD_NUMBER: _ClassVar[int]
    UPDATES_FIELD_NUMBER: _ClassVar[int]
    CREATIONS_FIELD_NUMBER: _ClassVar[int]
    STABLE_REVISION_FIELD_NUMBER: _ClassVar[int]
    CENSUS_FIELD_NUMBER: _ClassVar[int]
    RELEASE_STATE_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    deletions: _containers.RepeatedCompositeFieldContainer[PodDecision]
    updates: _containers.RepeatedCompositeFieldContainer[PodDecision]
    creations: _containers.RepeatedCompositeFieldContainer[Creation]
    stable_revision: str
    census: Census
    release_state: str
    events: _containers.RepeatedCompositeFieldContainer[_release_pb2.Event]
    def __init__(self, deletions: _Optional[_Iterable[_Union[PodDecision, _Mapping]]] = ..., updates: _Optional[_Iterable[_Union[PodDecision, _Mapping]]] = ..., creations: _Optional[_Iterable[_Union[Creation, _Mapping]]] = ..., stable_revision: _Optional[str] = ..., census: _Optional[_Union[Census, _Mapping]] = ..., release_state: _Optional[str] = ..., events: _Optional[_Iterable[_Union[_release_pb2.Event, _Mapping]]] = ...) -> None: ...

class PodDecision(_message.Message):
    __slots__ = ("name", "revision", "reason", "failed_attempts")
    NAME_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    FAILED_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    revision: str
    reason: _reason_pb2.Reason
    failed_attempts: int
    def __init__(self, name: _Optional[str] = ..., revision: _Optional[str] = ..., reason: _Optional[_Union[_reason_pb2.Reason, _Mapping]] = ..., failed_attempts: _Optional[int] = ...) -> None: ...

class Creation(_message.Message):
    __slots__ = ("name", "revision", "subset", "reason", "after_deleting", "failed_attempts", "slot")
    NAME_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SUBSET_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    AFTER_DELETING_FIELD_NUMBER: _ClassVar[int]
    FAILED_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    SLOT_FIELD_NUMBER: _ClassVar[int]
    name: str
    revision: str
    subset: str
    reason: _reason_pb2.Reason
    after_deleting: str
    failed_attempts: int
    slot: str
    def __init__(self, name: _Optional[str] = ..., revision: _Optional[str] = ..., subset: _Optional[str] = ..., reason: _Optional[_Union[_reason_pb2.Reason, _Mapping]] = ..., after_deleting: _Optional[str] = ..., failed_attempts: _Optional[int] = ..., slot: _Optional[str] = ...) -> None: ...

class SpreadFacts(_message.Message):
    __slots__ = ("replicas", "subsets", "pods", "arrivals", "update_revision", "reschedule_after_seconds")
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    SUBSETS_FIELD_NUMBER: _ClassVar[int]
    PODS_FIELD_NUMBER: _ClassVar[int]
    ARRIVALS_FIELD_NUMBER: _ClassVar[int]
    UPDATE_REVISION_FIELD_NUMBER: _ClassVar[int]
    RESCHEDULE_AFTER_SECONDS_FIELD_NUMBER: _ClassVar[int]
    replicas: int
    subsets: _containers.RepeatedCompositeFieldContainer[SubsetFacts]
    pods: _containers.RepeatedCompositeFieldContainer[PodFacts]
    arrivals: _containers.RepeatedCompositeFieldContainer[PodFacts]
    update_revision: str
    reschedule_after_seconds: int
    def __init__(self, replicas: _Optional[int] = ..., subsets: _Optional[_Iterable[_Union[SubsetFacts, _Mapping]]] = ..., pods: _Optional[_Iterable[_Union[PodFacts, _Mapping]]] = ..., arrivals: _Optional[_Iterable[_Union[PodFacts, _Mapping]]] = ..., update_revision: _Optional[str] = ..., reschedule_after_seconds: _Optional[int] = ...) -> None: ...

class SpreadDecisions(_message.Message):
    __slots__ = ("placements", "deletion_costs", "deletions", "subsets")
    PLACEMENTS_FIELD_NUMBER: _ClassVar[int]
    DELETION_COSTS_FIELD_NUMBER: _ClassVar[int]
    DELETIONS_FIELD_NUMBER: _ClassVar[int]
    SUBSETS_FIELD_NUMBER: _ClassVar[int]
    placements: _containers.RepeatedCompositeFieldContainer[Placement]
    deletion_costs: _containers.RepeatedCompositeFieldContainer[DeletionCost]
    deletions: _containers.RepeatedCompositeFieldContainer[PodDecision]
    subsets: _containers.RepeatedCompositeFieldContainer[SubsetCount]
    def __init__(self, placements: _Optional[_Iterable[_Union[Placement, _Mapping]]] = ..., deletion_costs: _Optional[_Iterable[_Union[DeletionCost, _Mapping]]] = ..., deletions: _Optional[_Iterable[_Union[PodDecision, _Mapping]]] = ..., subsets: _Optional[_Iterable[_Union[SubsetCount, _Mapping]]] = ...) -> None: ...

class Placement(_message.Message):
    __slots__ = ("name", "subset", "reason")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SUBSET_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    name: str
    subset: str
    reason: _reason_pb2.Reason
    def __init__(self, name: _Optional[str] = ..., subset: _Optional[str] = ..., reason: _Optional[_Union[_reason_pb2.Reason, _Mapping]] = ...) -> None: ...

class DeletionCost(_message.Message):
    __slots__ = ("name", "cost")
    NAME_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    name: str
    cost: int
    def __init__(self, name: _Optional[str] = ..., cost: _Optional[int] = ...) -> None: ...

class SubsetCount(_message.Message):
    __slots__ = ("name", "allocation", "pods", "unschedulable_since")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ALLOCATION_FIELD_NUMBER: _ClassVar[int]
    PODS_FIELD_NUMBER: _ClassVar[int]
    UNSCHEDULABLE_SINCE_FIELD_NUMBER: _ClassVar[int]
    name: str
    allocation: int
    pods: int
    unschedulable_since: _timestamp_pb2.Timestamp
    def __init__(self, name: _Optional[str] = ..., allocation: _Optional[int] = ..., pods: _Optional[int] = ..., unschedulable_since: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
