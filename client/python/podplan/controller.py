"""The loop: elect a leader, watch the subjects, and plan each when something that it reads changes."""

import json
import logging
import time
from collections.abc import Iterable, Mapping

import grpc

from podplan.agenda import Agenda
from podplan.cluster import Cluster, Json, Refusal, group_of
from podplan.driver import Driver, Subject
from podplan.facts import FactsForm
from podplan.leader import Leadership
from podplan.planner import Planner
from podplan.rivals import LOOK_SECONDS, Rivals
from podplan.scope import Identity, identity_of
from podplan.store import Store, holds
from podplan.v1.objects_pb2 import Listing

log = logging.getLogger("podplan")
# Changes that come within this time share one plan.
GATHER_SECONDS = 0.05
LONGEST_RETRY_SECONDS = 5


class Controller:
    """Runs subjects, as their only writer.

    `kinds` are names from the planner's table, or forms of your own. The default is all that the planner runs.
    With a `namespace`, it runs only the subjects in it, and keeps its Lease there. Otherwise that is in "default".
    It leaves the planner's kinds alone while OpenKruise or podplan's controller runs, unless `stand_back` is false.
    """

    def __init__(
        self,
        planner: Planner,
        kinds: Iterable[str | FactsForm] | None = None,
        *,
        namespace: str = "",
        options: Mapping[str, str] | None = None,
        lease: str = "podplan-python",
        cluster: Cluster | None = None,
        stand_back: bool = True,
    ) -> None:
        cluster = cluster or Cluster()
        self._kinds, self._namespace = None if kinds is None else list(kinds), namespace
        self._leadership = Leadership(cluster, namespace or "default", lease)
        self._agenda, self._store = Agenda(), Store(cluster, planner, namespace, self._wake)
        forms = [kind for kind in self._kinds or [] if isinstance(kind, FactsForm)]
        self._rivals = Rivals(cluster) if stand_back else None
        self._own_kinds = {(group_of(form.api_version), form.kind) for form in forms}
        given = {"native-deployments": "true", **(options or {})}
        self._driver = Driver(planner, self._store, given, forms, self._leadership.seconds_left)
        self._subjects: dict[Identity, Subject] = {}
        # Each with the text that its subjects must hold.
        self._watched: list[tuple[Listing, str]] = []

    def run(self) -> None:
        """Works until the Lease is lost, and then raises. Views start after the election, so they hold all before."""
        self._leadership.acquire_in_background()
        unwatched = self._await_kinds()
        retry_at = 0.0
        while self._leadership.is_held():
            if unwatched and time.monotonic() >= retry_at:
                unwatched = [listing for listing in unwatched if not self._watch(listing)]
                retry_at = time.monotonic() + LONGEST_RETRY_SECONDS
            if (identity := self._agenda.take(patience=1)) is not None:
                self._take_turn(identity)
        raise RuntimeError("the Lease is lost")

    def _await_kinds(self) -> list[Listing]:
        while True:
            try:
                self._watched = self._choose_kinds()
                return [listing for listing, _ in self._watched]
            except grpc.RpcError as error:
                log.warning("waiting for the planner: %s", error.code().name)
                time.sleep(1)

    def _choose_kinds(self) -> list[tuple[Listing, str]]:
        runnable = [it for it in self._driver.planner.kinds() if it.rpc and (not it.native or it.subject_mark)]
        known = {it.kind: it for it in runnable if it.namespaced or not self._namespace}
        chosen = []
        for kind in list(known) if self._kinds is None else self._kinds:
            if isinstance(kind, FactsForm):
                chosen.append((Listing(api_version=kind.api_version, kind=kind.kind, namespace=self._namespace), ""))
            elif (entry := known.get(kind)) is None:
                raise ValueError(f"{kind} is none of the kinds that can be run here: {', '.join(known)}")
            else:
                version = f"{entry.group}/{entry.versions[0]}".removeprefix("/")
                chosen.append((Listing(api_version=version, kind=kind, namespace=self._namespace), entry.subject_mark))
        return chosen

    def _watch(self, listing: Listing) -> bool:
        try:
            self._store.items(listing)
        except Exception as error:
            log.warning("cannot watch %s: %s", listing.kind, _without_secrets(error))
            return False
        return True

    def _is_subject(self, item: Json) -> bool:
        return any(holds(listing, item) and (not mark or mark in json.dumps(item)) for listing, mark in self._watched)

    def _wake(self, changed: Json) -> None:
        if self._is_subject(changed):
            self._agenda.add(identity_of(changed), GATHER_SECONDS)
        for identity, subject in list(self._subjects.items()):
            if any(holds(listing, changed) for listing in subject.reads):
                self._agenda.add(identity, GATHER_SECONDS)

    def _take_turn(self, identity: Identity) -> None:
        group, kind, namespace, name = identity
        version = next(
            it.api_version for it, _ in self._watched if (group_of(it.api_version), it.kind) == (group, kind)
        )
        listing = Listing(api_version=version, kind=kind, namespace=namespace, name=name)
        subject = self._subjects.setdefault(identity, Subject(listing))
        try:
            again = self._reconcile(identity, subject)
            subject.errors = 0
        except Exception as error:  # One broken subject must not stop the others.
            log.error("%s %s/%s: %s", kind, namespace, name, _without_secrets(error))
            subject.errors = min(subject.errors + 1, 10)
            again = min(GATHER_SECONDS * 2**subject.errors, LONGEST_RETRY_SECONDS)
        if again is not None:
            self._agenda.add(identity, again)

    def _reconcile(self, identity: Identity, subject: Subject) -> float | None:
        """Returns the seconds until it must be planned again, even if nothing changes."""
        if (unsettled := subject.settled_at - time.monotonic()) > 0:
            return unsettled
        self._driver.see_own_writes(subject)
        found = self._store.items(subject.listing)
        if not found or not self._is_subject(found[0]):
            del self._subjects[identity]
            return None
        if self._rivals and identity[:2] not in self._own_kinds and self._rivals.run(identity[0]):
            return LOOK_SECONDS
        plan = self._driver.reconcile(subject, found[0])
        if subject.doubts:
            # A failure changes no object, so no watch would call for the plan that decides on its back-off.
            return 4 * GATHER_SECONDS
        return plan.requeue_after.ToTimedelta().total_seconds() if plan.HasField("requeue_after") else None


def _without_secrets(error: Exception) -> str:
    """The planner's details may quote a template, and so a secret."""
    if isinstance(error, grpc.RpcError):
        return f"no plan: {error.code().name}"
    return str(error) if isinstance(error, Refusal) else repr(error)
