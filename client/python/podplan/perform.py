"""Performing a plan's operations."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from podplan.cluster import Refusal, group_of, path_of
from podplan.store import Store
from podplan.v1 import plan_pb2
from podplan.v1.objects_pb2 import ObjectRef
from podplan.v1.plan_pb2 import Failure, Operation

log = logging.getLogger("podplan")
METHODS = {plan_pb2.VERB_CREATE: "POST", plan_pb2.VERB_PATCH: "PATCH", plan_pb2.VERB_DELETE: "DELETE"}
CONTENT_TYPES = {
    plan_pb2.PATCH_TYPE_JSON: "application/json-patch+json",
    plan_pb2.PATCH_TYPE_MERGE: "application/merge-patch+json",
}


@dataclass
class Outcome:
    failures: list[Failure] = field(default_factory=list)
    # Those whose answer does not show what became of the object.
    doubts: list[Operation] = field(default_factory=list)
    skipped: list[Operation] = field(default_factory=list)
    # A write had no clear answer, and may still land.
    is_unsettled: bool = False


def perform(operations: Sequence[Operation], store: Store, time_for: Callable[[Operation], float]) -> Outcome:
    """Skips only what depends on an operation that has not succeeded, and what is given no time."""
    outcome, succeeded = Outcome(), set[int]()
    for position, op in enumerate(operations):
        if not (succeeded.issuperset(op.depends_on) and (seconds := time_for(op)) > 0):
            outcome.skipped.append(op)
        elif _apply(op, store, seconds, outcome):
            succeeded.add(position)
    return outcome


def _apply(op: Operation, store: Store, seconds: float, outcome: Outcome) -> bool:
    method = METHODS[op.verb]
    path = path_of(op.api_version, op.namespace, op.resource, "" if method == "POST" else op.name, op.subresource)
    try:
        content_type = CONTENT_TYPES.get(op.patch_type, "")
        written = store.cluster.write(method, path, json.loads(op.body.raw), content_type, seconds)
    except Exception as error:
        log.warning("%s %r failed: %s", method, path, error if isinstance(error, Refusal) else type(error).__name__)
        outcome.failures.append(failure_of(op, error))
        outcome.doubts.append(op)
        outcome.is_unsettled |= not isinstance(error, Refusal) or error.code == 408 or error.code >= 500
        return False
    log.info("%s %r: %r", method, path, op.reason.message)
    for event in op.events:
        log.info("%r: %r", op.name, event.reason.message)
    if method == "DELETE":
        outcome.doubts.append(op)
    else:
        store.wrote(written)
    return True


def failure_of(op: Operation, error: Exception) -> Failure:
    failure = Failure(verb=op.verb, target=target_of(op), subresource=op.subresource, attempts=op.failed_attempts + 1)
    if isinstance(error, Refusal):
        failure.status_reason, failure.message = error.reason, error.message
    failure.failed_at.GetCurrentTime()
    return failure


def target_of(op: Operation) -> ObjectRef:
    return ObjectRef(group=group_of(op.api_version), kind=op.kind, namespace=op.namespace, name=op.name)


def retries(op: Operation, failure: Failure) -> bool:
    return (op.verb, target_of(op), op.subresource) == (failure.verb, failure.target, failure.subresource)
