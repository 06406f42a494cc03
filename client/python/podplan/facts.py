"""Driving a resource type of your own, in the Facts form."""

import json
from abc import ABC, abstractmethod
from datetime import datetime, timedelta
from typing import Any

from google.protobuf import json_format

from podplan.cluster import Json, group_of
from podplan.scope import OutOfScope, value_at
from podplan.v1 import facts_pb2, kinds_pb2, objects_pb2
from podplan.v1 import plan_pb2 as plans
from podplan.v1.facts_pb2 import Creation, PodDecision, PodFacts, UpdateDecisions, UpdateFacts
from podplan.v1.plan_pb2 import Operation, Plan
from podplan.v1.reason_pb2 import REASON_CODE_BOOKKEEPING, REASON_CODE_STATUS, Reason

REVISION_LABEL = "controller-revision-hash"
# What the planner asks to have stored and sent back, as the Go SDK keeps it.
STATE_ANNOTATION = "podplan.state/facts"
CAUSES = {
    "CrashLoopBackOff": facts_pb2.POD_CAUSE_CRASH_LOOP,
    "ImagePullBackOff": facts_pb2.POD_CAUSE_CANNOT_PULL,
    "ErrImageNeverPull": facts_pb2.POD_CAUSE_CANNOT_PULL,
    "InvalidImageName": facts_pb2.POD_CAUSE_CANNOT_PULL,
    "CreateContainerConfigError": facts_pb2.POD_CAUSE_CANNOT_START,
}


class FactsForm(ABC):
    """A namespaced kind whose objects each own some pods, and replace them to update them."""

    api_version: str
    kind: str
    resource: str

    @abstractmethod
    def facts(self, subject: Json) -> UpdateFacts:
        """What a subject wants. Its name, its pods and its stored state are filled in. Revisions are label values."""

    @abstractmethod
    def new_pod(self, subject: Json, creation: Creation) -> Json:
        """A pod of the creation's revision. It is named, owned and labelled for you."""

    def describe(self, pod: Json, facts: PodFacts) -> None:  # noqa: B027
        """May add to the facts of a pod, such as its slot."""

    def status(self, subject: Json, plan: Plan) -> Json:
        """Fields of the subject's status, which are written if any differs."""
        return {}


def kind_of(form: FactsForm) -> kinds_pb2.Kind:
    """Its plans may write to the subject, and to the pods that it owns."""
    kind = kinds_pb2.Kind(group=group_of(form.api_version), kind=form.kind, resource=form.resource, namespaced=True)
    itself = kinds_pb2.KindRef(group=kind.group, kind=kind.kind)
    kind.rights.add(kind=itself, relation=kinds_pb2.RELATION_ITSELF, verbs=[plans.VERB_PATCH], subresources=["status"])
    verbs = [plans.VERB_CREATE, plans.VERB_DELETE]
    kind.rights.add(kind=kinds_pb2.KindRef(kind="Pod"), relation=kinds_pb2.RELATION_OWNED, verbs=verbs)
    return kind


def _stored_state(subject: Json) -> Json:
    state: Json = json.loads((subject["metadata"].get("annotations") or {}).get(STATE_ANNOTATION, "{}"))
    return state


def facts_of(form: FactsForm, subject: Json, pods: list[Json]) -> UpdateFacts:
    facts, meta, state = form.facts(subject), subject["metadata"], _stored_state(subject)
    facts.name, facts.generation = facts.name or meta["name"], facts.generation or meta["generation"]
    facts.stable_revision = state.get("stableRevision", "")
    if "census" in state:
        json_format.ParseDict(state["census"], facts.census)
    if facts.HasField("release"):
        facts.release.state, facts.release.namespace = state.get("release", ""), meta["namespace"]
    for pod in pods:
        facts.pods.append(_describe(pod))
        form.describe(pod, facts.pods[-1])
    return facts


def _cause(container: Json) -> "facts_pb2.PodCause | None":
    """For much of a crash loop the kubelet reports only the last exit. It forgets crashes after a run of 10 minutes."""
    started, finished = (value_at(container, f"state.terminated.{it}") for it in ("startedAt", "finishedAt"))
    if started and finished and container["restartCount"] and not container["ready"]:
        is_short = datetime.fromisoformat(finished) - datetime.fromisoformat(started) < timedelta(minutes=10)
        return facts_pb2.POD_CAUSE_CRASH_LOOP if is_short else None
    return CAUSES.get(value_at(container, "state.waiting.reason"))


def _describe(pod: Json) -> PodFacts:
    meta, status = pod["metadata"], pod.get("status", {})
    labels, phase = meta.get("labels") or {}, status.get("phase", "Pending")
    containers = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    facts = PodFacts(
        name=meta["name"],
        revision=labels.get(REVISION_LABEL, "unknown"),
        labels=[f"{key}={value}" for key, value in labels.items()],
        node=pod["spec"].get("nodeName"),
        terminating="deletionTimestamp" in meta,
        pending=phase == "Pending",
        marked_for_deletion=phase in ("Failed", "Succeeded"),
        restarts=max((container["restartCount"] for container in containers), default=0),
        cause=next(filter(None, map(_cause, containers)), None),
        created_at=datetime.fromisoformat(meta["creationTimestamp"]),
    )
    for condition in status.get("conditions", []):
        if (condition["type"], condition["status"], phase) == ("Ready", "True", "Running"):
            facts.ready_since.FromJsonString(condition.get("lastTransitionTime") or meta["creationTimestamp"])
    return facts


class Lowering:
    """Turns the decisions for one subject into operations."""

    def __init__(self, form: FactsForm, subject: Json, pods: list[Json], plan: Plan) -> None:
        self.form, self.subject, self.meta, self.plan = form, subject, subject["metadata"], plan
        self.uids = {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in pods}
        # What every later operation depends on.
        self.groundwork: list[int] = []

    def lower(self, decisions: UpdateDecisions) -> None:
        if decisions.updates:
            raise ValueError("a FactsForm updates no pod in place, so describe must not set updatable_in_place")
        self._store(decisions)
        deleted, up_to = list(self.groundwork), {"": self.groundwork}
        for deletion in decisions.deletions:
            deleted.append(self._delete(deletion))
            up_to[deletion.name] = list(deleted)
        for creation in decisions.creations:
            self._create(creation, up_to[creation.after_deleting])
        status = self.form.status(self.subject, self.plan)
        if any(self.subject.get("status", {}).get(key) != value for key, value in status.items()):
            patch = self._patch(Reason(code=REASON_CODE_STATUS, message=self.plan.summary), "status")
            self._add(patch, {"metadata": {"uid": self.meta["uid"]}, "status": status}, self.groundwork)

    def _store(self, decisions: UpdateDecisions) -> None:
        census = json_format.MessageToDict(decisions.census)
        whole = {"stableRevision": decisions.stable_revision, "census": census, "release": decisions.release_state}
        if (state := {key: value for key, value in whole.items() if value}) != _stored_state(self.subject):
            patch = self._patch(Reason(code=REASON_CODE_BOOKKEEPING, message="store the state of the rollout"))
            patch.events.extend(decisions.events)
            annotations = {STATE_ANNOTATION: json.dumps(state, separators=(",", ":"))}
            body = {"metadata": {"resourceVersion": self.meta["resourceVersion"], "annotations": annotations}}
            self.groundwork = [self._add(patch, body, [])]

    def _delete(self, deletion: PodDecision) -> int:
        if deletion.name not in self.uids:
            raise OutOfScope(f"{deletion.name!r} is not one of its pods")
        body = {"preconditions": {"uid": self.uids[deletion.name]}}
        return self._add(self._on_pod(plans.VERB_DELETE, deletion), body, self.groundwork)

    def _create(self, creation: Creation, after: list[int]) -> None:
        pod = {"apiVersion": "v1", "kind": "Pod", **self.form.new_pod(self.subject, creation)}
        owner = {key: self.subject[key] for key in ("apiVersion", "kind")}
        owner |= {"name": self.meta["name"], "uid": self.meta["uid"], "controller": True, "blockOwnerDeletion": True}
        given = pod.get("metadata", {})
        pod["metadata"] = given | {
            "namespace": self.meta["namespace"],
            "name": creation.name,
            "labels": given.get("labels", {}) | {REVISION_LABEL: creation.revision},
            "ownerReferences": [*given.get("ownerReferences", []), owner],
        }
        self._add(self._on_pod(plans.VERB_CREATE, creation), pod, after)

    def _on_pod(self, verb: plans.Verb, decision: PodDecision | Creation) -> Operation:
        op = Operation(verb=verb, api_version="v1", kind="Pod", resource="pods", name=decision.name)
        op.MergeFrom(Operation(reason=decision.reason, failed_attempts=decision.failed_attempts))
        return op

    def _patch(self, reason: Reason, subresource: str = "") -> Operation:
        op = Operation(verb=plans.VERB_PATCH, patch_type=plans.PATCH_TYPE_MERGE, reason=reason, subresource=subresource)
        op.api_version, op.kind = self.subject["apiVersion"], self.form.kind
        op.resource, op.name = self.form.resource, self.meta["name"]
        return op

    def _add(self, op: Operation, body: Any, after: list[int]) -> int:
        raw = objects_pb2.Json(raw=json.dumps(body).encode())
        op.MergeFrom(Operation(namespace=self.meta["namespace"], body=raw, depends_on=after))
        self.plan.operations.append(op)
        return len(self.plan.operations) - 1
