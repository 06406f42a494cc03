"""Checking that a plan touches only what its subject may, by the rights that Describe lists."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from podplan.cluster import Json, group_of
from podplan.v1 import kinds_pb2 as kinds
from podplan.v1.plan_pb2 import VERB_CREATE, VERB_PATCH, Operation
from podplan.view import place_of

# A group, a kind, a namespace and a name.
Identity = tuple[str, str, str, str]
# Owners can form a loop.
LONGEST_CHAIN = 6


class OutOfScope(Exception):
    """None of such a plan is performed."""


def identity_of(item: Json) -> Identity:
    return group_of(item["apiVersion"]), item["kind"], *place_of(item)


def value_at(item: Json, path: str) -> Any:
    value: Any = item
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def owners_of(item: Json) -> list[Json]:
    return list(item["metadata"].get("ownerReferences") or [])


def controller_of(item: Json) -> Json | None:
    return next((owner for owner in owners_of(item) if owner.get("controller")), None)


def selects(selector: Json, labels: dict[str, str]) -> bool:
    """An empty selector selects nothing."""
    terms = [(key, "In", [value]) for key, value in (selector.get("matchLabels") or {}).items()]
    terms += [(it["key"], it["operator"], it.get("values") or []) for it in selector.get("matchExpressions") or []]
    return bool(terms) and all(
        {
            "In": labels.get(key) in values,
            "NotIn": labels.get(key) not in values,
            "Exists": key in labels,
            "DoesNotExist": key not in labels,
        }.get(operator, False)
        for key, operator, values in terms
    )


class Scope:
    """What the plan for a subject may write, given the objects of its request."""

    def __init__(
        self, subject: Json, seen: Iterable[Json], find_kind: Callable[[str, str], kinds.Kind], kruise_namespace: str
    ) -> None:
        self.subject, self.find_kind, self.kruise_namespace = subject, find_kind, kruise_namespace
        self.seen = {identity_of(item): item for item in seen}
        self.kind = find_kind(*identity_of(subject)[:2])
        targets = filter(None, (value_at(subject, path) for path in self.kind.reach.targets))
        self.target = self._identify(next(targets, {})) if self.kind.reach.targets else identity_of(subject)

    def check(self, operations: Sequence[Operation]) -> None:
        for op in operations:
            written = self._written_by(op)
            if written is None or not any(self._allows(right, op, written) for right in self.kind.rights):
                raise OutOfScope(f"the plan reaches beyond its subject, to {op.kind!r} {op.namespace!r}/{op.name!r}")

    def _identify(self, reference: Json) -> Identity:
        group = group_of(reference.get("apiVersion", ""))
        return group, reference.get("kind", ""), place_of(self.subject)[0], reference.get("name", "")

    def _written_by(self, op: Operation) -> Json | None:
        identity = (group_of(op.api_version), op.kind, op.namespace, op.name)
        # The path is made from the resource and rights are judged by the kind, so the two must agree.
        if self.find_kind(*identity[:2]).resource != op.resource:
            return None
        if op.verb != VERB_CREATE:
            return self.seen.get(identity)
        created: Json = json.loads(op.body.raw)
        return created if identity_of(created) == identity else None

    def _allows(self, right: kinds.Right, op: Operation, written: Json) -> bool:
        if (right.kind.group, right.kind.kind) != identity_of(written)[:2]:
            return False
        if not (
            op.verb == VERB_PATCH and op.subresource in right.subresources if op.subresource else op.verb in right.verbs
        ):
            return False
        (namespace, name), labels = place_of(self.subject), written["metadata"].get("labels") or {}
        is_owned = any(owner["uid"] == self.subject["metadata"]["uid"] for owner in owners_of(written))
        if right.relation == kinds.RELATION_LABELLED:
            return op.namespace == self.kruise_namespace and (is_owned or labels.get(right.label) == name)
        has_custom_target = bool(self.target[3]) and not self.find_kind(*self.target[:2]).HasField("pod_owner")
        return namespace in ("", op.namespace) and {
            kinds.RELATION_ITSELF: identity_of(written) == identity_of(self.subject),
            kinds.RELATION_OWNED: is_owned,
            kinds.RELATION_ORPHAN: controller_of(written) is None,
            kinds.RELATION_SELECTED: self._selects(op.namespace, labels),
            kinds.RELATION_TARGET: identity_of(written) == self.target,
            kinds.RELATION_DESCENDANT: self._descends(written),
            kinds.RELATION_MEMBER: has_custom_target or self._descends(written),
        }.get(right.relation, False)

    def _selects(self, namespace: str, labels: dict[str, str]) -> bool:
        only = value_at(self.subject, self.kind.reach.namespace) or namespace
        return only == namespace and selects(value_at(self.subject, self.kind.reach.pod_selector) or {}, labels)

    def _descends(self, written: Json) -> bool:
        item: Json | None = written
        for _ in range(LONGEST_CHAIN):
            if item is None:
                break
            if any(self._identify(owner) == self.target for owner in owners_of(item)):
                return True
            item = self.seen.get(self._identify(controller_of(item) or {}))
        return False
