"""What a controller sees of one kind."""

import logging
import threading
import time
from collections.abc import Callable

from podplan.cluster import Cluster, Json, Refusal, path_of

log = logging.getLogger("podplan")
# A namespace and a name. An empty one stands for any.
Place = tuple[str, str]
RETRY_SECONDS = 5
# How long a view is used after its watch has broken.
STALE_SECONDS = 30


def place_of(item: Json) -> Place:
    return item["metadata"].get("namespace", ""), item["metadata"]["name"]


def version_of(item: Json) -> int:
    return int(item["metadata"]["resourceVersion"])


def covers(wide: Place, place: Place) -> bool:
    return wide[0] in ("", place[0]) and wide[1] in ("", place[1])


class View:
    """A watch, a list and the answer to a write all go through `take`, so no object ever goes back in time."""

    def __init__(
        self, cluster: Cluster, api_version: str, kind: str, scope: Place, changed: Callable[[Json], None]
    ) -> None:
        self.cluster, self.api_version, self.kind, self.scope, self.changed = cluster, api_version, kind, scope, changed
        self._lock = threading.Lock()
        self._items: dict[Place, Json] = {}
        # What lists have shown ahead of the watch, whose older events for those places are then passed over.
        self._listed_at: dict[Place, int] = {}
        self._served: tuple[str, Json] | None = None
        self._broken_since: float | None = None

    def start(self) -> None:
        """Returns after the first list. A kind that is not served is empty until it is."""
        version = self.list_all()
        threading.Thread(target=self._follow, args=[version], daemon=True).start()

    def items(self, within: Place) -> list[Json]:
        with self._lock:
            if self._broken_since is not None and time.monotonic() - self._broken_since > STALE_SECONDS:
                raise ConnectionError(f"the watch of {self.kind} is broken")
            return [item for place, item in self._items.items() if covers(within, place)]

    def refresh(self, within: Place) -> int:
        """Asks the API server what is there now, and returns the version of its answer."""
        if self._served is None:
            return 0
        within = (self.scope[0] or within[0], self.scope[1] or within[1])
        answer = self.cluster.get(self._path(within), fieldSelector=self._selector(within))
        listed = {place_of(item): item for item in answer["items"]}
        for item in listed.values():
            self.take({"apiVersion": self._served[0], "kind": self.kind, **item})
        version = version_of(answer)
        with self._lock:
            self._listed_at[within] = max(version, self._listed_at.get(within, 0))
            unlisted = [place for place in self._items if covers(within, place) and place not in listed]
            gone = [self._items.pop(place) for place in unlisted if version_of(self._items[place]) <= version]
        for item in gone:
            self.changed(item)
        return version

    def take(self, item: Json, gone_at: int = 0) -> None:
        item["metadata"].pop("managedFields", None)
        place, version = place_of(item), gone_at or version_of(item)
        with self._lock:
            known = self._items.get(place)
            floors = [self._listed_at.get(wide, 0) for wide in (place, (place[0], ""), ("", place[1]), ("", ""))]
            if version <= max(*floors, version_of(known) if known else 0):
                return
            if gone_at:
                self._items.pop(place, None)
                self._listed_at[place] = gone_at
            else:
                self._items[place] = item
        for either in filter(None, [known, item]):
            self.changed(either)

    def _path(self, within: Place) -> str:
        api_version, resource = self._served or ("", {})
        return path_of(api_version, within[0] if resource["namespaced"] else "", resource["name"])

    def _selector(self, within: Place) -> str:
        return within[1] and f"metadata.name={within[1]}"

    def list_all(self) -> int:
        self._served = self.cluster.discover(self.api_version, self.kind)
        version, self._broken_since = self.refresh(self.scope), None
        return version

    def _follow(self, version: int) -> None:
        while True:
            try:
                if self._served is None:
                    time.sleep(RETRY_SECONDS)
                version = self._watch(version) if version else self.list_all()
            except Exception as error:
                version = 0
                if not (isinstance(error, Refusal) and error.code == 410):
                    log.warning("cannot watch %s: %s", self.kind, error)
                    self._broken_since = self._broken_since or time.monotonic()
                    time.sleep(RETRY_SECONDS)

    def _watch(self, version: int) -> int:
        selector = self._selector(self.scope)
        for event in self.cluster.watch(self._path(self.scope), fieldSelector=selector, resourceVersion=str(version)):
            version = version_of(event["object"])
            if event["type"] != "BOOKMARK":
                self.take(event["object"], gone_at=version if event["type"] == "DELETED" else 0)
            with self._lock:
                # The answer to a write may still be on its way, so a deletion is remembered for a while yet.
                if len(self._listed_at) > 1000:
                    newest = sorted(self._listed_at.values())[-500]
                    self._listed_at = {at: it for at, it in self._listed_at.items() if it >= min(newest, version)}
        return version
