"""Telling whether another controller runs the planner's kinds, since a subject must have one writer."""

import logging
import math
import time
from datetime import UTC, datetime
from typing import NamedTuple

from podplan.cluster import Cluster, Refusal

log = logging.getLogger("podplan")
LOOK_SECONDS = 2


class Rival(NamedTuple):
    """`memory` is how many seconds its Lease counts after a renewal. `group` is the only one that it runs, if any."""

    name: str
    lease: str
    memory: int
    group: str = ""


# A Lease lapses at every restart of its holder. OpenKruise's are given as long as podplan's controller gives them.
RIVALS = (
    Rival("podplan's controller", "podplan-controller", 60),
    Rival("OpenKruise", "kruise-manager", 3600),
    Rival("Kruise Rollouts", "71ddec2c.kruise.io", 3600, "rollouts.kruise.io"),
)


class Rivals:
    """Finds them by their Leases, in whichever namespace they are installed."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._present: set[Rival] = set()
        self._looked_at = -math.inf

    def run(self, group: str) -> bool:
        """Whether one runs the kinds of this API group."""
        if time.monotonic() - self._looked_at >= LOOK_SECONDS:
            self._look()
        return any(rival.group in ("", group) for rival in self._present)

    def _look(self) -> None:
        try:
            present = set(filter(self._is_present, RIVALS))
        except Refusal as refusal:
            if refusal.code != 403:
                raise
            log.warning("cannot tell whether another controller runs: this account may not list Leases everywhere")
            self._present, self._looked_at = set(), math.inf
            return
        for rival in present - self._present:
            log.warning("standing back for %s, until its Lease %s is %d s old", rival.name, rival.lease, rival.memory)
        for rival in self._present - present:
            log.info("taking over from %s", rival.name)
        self._present, self._looked_at = present, time.monotonic()

    def _is_present(self, rival: Rival) -> bool:
        leases = self._cluster.get("/apis/coordination.k8s.io/v1/leases", fieldSelector=f"metadata.name={rival.lease}")
        renewals = filter(None, (lease.get("spec", {}).get("renewTime") for lease in leases["items"]))
        return any((datetime.now(UTC) - datetime.fromisoformat(at)).total_seconds() < rival.memory for at in renewals)
