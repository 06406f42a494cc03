"""Planning for one subject, and performing the plan."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from podplan.cluster import Json, Refusal, group_of, path_of
from podplan.facts import FactsForm, Lowering, facts_of, kind_of
from podplan.perform import perform, retries
from podplan.planner import Planner
from podplan.scope import Identity, Scope, identity_of
from podplan.store import Store
from podplan.v1.kinds_pb2 import PLANNING_RPC_SPREAD, Kind
from podplan.v1.objects_pb2 import ENCODING_RAW, Listing, ObjectRef, Objects
from podplan.v1.plan_pb2 import VERB_CREATE, Failure, Operation, Plan
from podplan.v1.planner_pb2 import PlanSpreadRequest, PlanUpdateRequest

# Chains of owners make the longest conversations.
MOST_ROUNDS = 12
# For a write without a clear answer to land, before the API server is asked about it.
SETTLE_SECONDS = 5


@dataclass
class Subject:
    """What is remembered between plans. Losing it costs a request and a back-off, never safety."""

    listing: Listing
    reads: list[Listing] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    doubts: list[Operation] = field(default_factory=list)
    settled_at: float = 0
    # The uid and the generation of each object that it reads by name, as of the last fresh lists.
    specs: dict[Identity, tuple[str, int]] = field(default_factory=dict)
    errors: int = 0


@dataclass
class Driver:
    planner: Planner
    store: Store
    options: dict[str, str]
    forms: list[FactsForm]
    seconds_left: Callable[[], float]

    def find_kind(self, group: str, kind: str) -> Kind:
        form = self._form(group, kind)
        return kind_of(form) if form else self.planner.kind(group, kind)

    def _form(self, group: str, kind: str) -> FactsForm | None:
        return next((it for it in self.forms if (group_of(it.api_version), it.kind) == (group, kind)), None)

    def see_own_writes(self, subject: Subject) -> None:
        while subject.doubts:
            op = subject.doubts[-1]
            self.store.doubt(op.api_version, op.kind, (op.namespace, op.name))
            subject.doubts.pop()

    def reconcile(self, subject: Subject, item: Json) -> Plan:
        form = self._form(*identity_of(item)[:2])
        plan, seen = self._plan_facts(form, subject, item) if form else self._plan_objects(subject, item)
        Scope(seen[0], seen, self.find_kind, self.options.get("kruise-namespace", "kruise-system")).check(
            plan.operations
        )
        may_create = not any(op.verb == VERB_CREATE for op in plan.operations) or self._may_create(subject)
        outcome = perform(
            plan.operations, self.store, lambda op: self.seconds_left() if may_create or op.verb != VERB_CREATE else 0
        )
        # The planner let go of a failure when it planned the retry.
        untried = [it for it in subject.failures if any(retries(op, it) for op in outcome.skipped)]
        subject.failures, subject.doubts = [*plan.failures, *outcome.failures, *untried], outcome.doubts
        subject.settled_at = time.monotonic() + SETTLE_SECONDS * outcome.is_unsettled
        return plan

    def _gather(self, subject: Subject, listings: list[Listing]) -> list[Json]:
        """One watch may run ahead of another, so a new spec is paired only with lists that are newer still."""
        subject.reads = listings
        named = [item for listing in listings if listing.name for item in self.store.items(listing)]
        specs = {identity_of(it): (it["metadata"]["uid"], it["metadata"].get("generation", 0)) for it in named}
        is_new = any(subject.specs.get(identity) != spec for identity, spec in specs.items())
        others = [item for listing in listings if not listing.name for item in self.store.items(listing, is_new)]
        subject.specs = specs
        seen: dict[Identity, Json] = {}
        for item in named + others:
            seen.setdefault(identity_of(item), item)
        return list(seen.values())

    def _plan_objects(self, subject: Subject, item: Json) -> tuple[Plan, list[Json]]:
        listed, (group, kind, namespace, name) = subject.reads or [subject.listing], identity_of(item)
        for _ in range(MOST_ROUNDS):
            seen = self._gather(subject, listed)
            reference = ObjectRef(group=group, kind=kind, namespace=namespace, name=name)
            objects = Objects(subject=reference, listed=listed, answer_encoding=ENCODING_RAW)
            for each in seen:
                objects.items.add(raw=json.dumps(each).encode())
            plan = self._ask(objects, subject.failures)
            if not plan.needs:
                subject.reads = [subject.listing, *plan.reads]
                return plan, seen
            listed, subject.specs = [*listed, *plan.needs], {}
        raise RuntimeError(f"the planner still needs objects after {MOST_ROUNDS} requests")

    def _ask(self, objects: Objects, failures: list[Failure]) -> Plan:
        if self.planner.kind(objects.subject.group, objects.subject.kind).rpc == PLANNING_RPC_SPREAD:
            spread = PlanSpreadRequest(options=self.options, objects=objects, failures=failures)
            return self.planner.plan_spread(spread).plan
        return self.planner.plan_update(
            PlanUpdateRequest(options=self.options, objects=objects, failures=failures)
        ).plan

    def _plan_facts(self, form: FactsForm, subject: Subject, item: Json) -> tuple[Plan, list[Json]]:
        owned = Listing(api_version="v1", kind="Pod", namespace=subject.listing.namespace)
        owned.owner_uid = item["metadata"]["uid"]
        item, *pods = seen = self._gather(subject, [subject.listing, owned])
        # The pods of a subject that is being deleted are the garbage collector's.
        if "deletionTimestamp" in item["metadata"]:
            return Plan(), seen
        failures = [failure for failure in subject.failures if failure.target.kind == "Pod"]
        request = PlanUpdateRequest(options=self.options, facts=facts_of(form, item, pods), failures=failures)
        response = self.planner.plan_update(request)
        Lowering(form, item, pods, response.plan).lower(response.decisions)
        return response.plan, seen

    def _may_create(self, subject: Subject) -> bool:
        """Without the right to read the namespace, the API server's refusals and the planner's back-off must do."""
        if not subject.listing.namespace:
            return True
        try:
            namespace = self.store.cluster.get(path_of("v1", subject.listing.namespace))
        except Refusal:
            return True
        return "deletionTimestamp" not in namespace["metadata"]
