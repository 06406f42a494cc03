"""Electing the one writer, by a Lease."""

import logging
import socket
import threading
import time
import uuid
from typing import Any

from kubernetes import client
from kubernetes.leaderelection import electionconfig, leaderelection
from kubernetes.leaderelection.resourcelock.leaselock import LeaseLock

from podplan.cluster import Cluster

log = logging.getLogger("podplan")
LEASE_SECONDS, RENEW_SECONDS, RETRY_SECONDS = 15, 10, 2


class Leadership(leaderelection.LeaderElection):
    """The library's elector may wake from a pause and take itself for the leader, so each write asks `is_held`."""

    def __init__(self, cluster: Cluster, namespace: str, name: str) -> None:
        lock = LeaseLock(name, namespace, f"{socket.gethostname()}_{uuid.uuid4()}")
        lock.api_instance = client.CoordinationV1Api(cluster.api)
        self.elected, self.ended = threading.Event(), threading.Event()
        self._renewed_at = time.monotonic()
        super().__init__(  # type: ignore[no-untyped-call]
            electionconfig.Config(lock, LEASE_SECONDS, RENEW_SECONDS, RETRY_SECONDS, self.elected.set, self.ended.set)
        )

    def acquire_in_background(self) -> None:
        """Returns once this process leads."""
        lock = self.election_config.lock
        threading.Thread(target=self.run, daemon=True).start()
        while not self.elected.wait(LEASE_SECONDS / 3):
            log.warning(
                "waiting for the Lease %s/%s: another holds it, or it cannot be written", lock.namespace, lock.name
            )
        log.info("leading, by the Lease %s/%s", lock.namespace, lock.name)

    def is_held(self) -> bool:
        if time.monotonic() - self._renewed_at >= RENEW_SECONDS:
            self.ended.set()
        return not self.ended.is_set()

    def seconds_left(self) -> float:
        """How long a write may take before another process could lead. 0: none may begin."""
        return self._renewed_at + LEASE_SECONDS - RETRY_SECONDS - time.monotonic() if self.is_held() else 0

    def try_acquire_or_renew(self) -> Any:
        asked_at = time.monotonic()
        if self.elected.is_set() and not self.is_held():
            return False
        try:
            is_renewed = super().try_acquire_or_renew()  # type: ignore[no-untyped-call]
        except Exception as error:
            log.warning("cannot reach the Lease: %s", type(error).__name__)
            return False
        if is_renewed:
            self._renewed_at = asked_at
        return is_renewed
