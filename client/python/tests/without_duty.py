"""The Python controller with one duty taken out, for `podplan conform` to name."""

import logging
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import podplan
from podplan import controller, driver, leader, scope, store


def after(owner, name, change):
    """Has `change` see the arguments and the result of each call."""
    original = getattr(owner, name)

    def changed(*arguments):
        result = original(*arguments)
        change(*arguments, result)
        return result

    setattr(owner, name, changed)


def without_election():
    leader.Leadership.acquire_in_background = lambda _: None
    leader.Leadership.is_held = lambda _: True
    leader.Leadership.seconds_left = lambda _: 30


def without_needs():
    driver.MOST_ROUNDS = 1


def without_scope():
    scope.Scope.check = lambda *_: None


def without_dependencies():
    after(driver.Driver, "_ask", lambda *given: [op.ClearField("depends_on") for op in given[-1].operations])


def without_failures():
    after(driver.Driver, "reconcile", lambda _, subject, *rest: subject.failures.clear())


def without_own_writes():
    store.Store.wrote = store.Store.doubt = lambda *_: None


def without_watching():
    def wake(self, changed):
        if self._is_subject(changed):
            self._agenda.add(scope.identity_of(changed), 0)

    controller.Controller._wake = wake


def without_retries():
    after(
        controller.Controller, "_take_turn", lambda self, at, _: self._subjects[at].errors and self._agenda._due.clear()
    )


def without_resuming():
    def forget(self, listing, _):
        if any(item.get("status", {}).get("replicas") for item in self._store.items(listing)):
            self._agenda._due.clear()

    after(controller.Controller, "_watch", forget)


{
    "one-writer": without_election,
    "send-needs": without_needs,
    "check-scope": without_scope,
    "perform": without_dependencies,
    "report-failures": without_failures,
    "see-own-writes": without_own_writes,
    "watch-reads": without_watching,
    "retry": without_retries,
    "resume": without_resuming,
}[sys.argv[1]]()
logging.basicConfig(level=logging.INFO)
planner = podplan.Planner(os.environ["PODPLAN_PLANNER"])
podplan.Controller(planner, ["CloneSet"], namespace=os.environ["PODPLAN_NAMESPACE"]).run()
