"""When each subject is planned next."""

import threading
import time

from podplan.scope import Identity


class Agenda:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._due: dict[Identity, float] = {}

    def add(self, subject: Identity, seconds: float) -> None:
        """An earlier time stands."""
        due = time.monotonic() + seconds
        with self._changed:
            self._due[subject] = min(due, self._due.get(subject, due))
            self._changed.notify()

    def take(self, patience: float) -> Identity | None:
        """Returns the subject that has been due for longest, or None after waiting for a change."""
        with self._changed:
            first = min(self._due, key=self._due.__getitem__, default=None)
            wait = patience if first is None else self._due[first] - time.monotonic()
            if first is not None and wait <= 0:
                del self._due[first]
                return first
            self._changed.wait(min(wait, patience))
            return None
