"""Serves any Listing from watches, each started when it is first asked for."""

from collections.abc import Callable

from podplan.cluster import Cluster, Json, group_of
from podplan.planner import Planner
from podplan.v1.objects_pb2 import Listing
from podplan.view import Place, View, covers, place_of


def holds(listing: Listing, item: Json) -> bool:
    """Goes by all but the labels. To send more objects than a listing describes is always right."""
    owners = [owner["uid"] for owner in item["metadata"].get("ownerReferences", [])]
    return (
        (group_of(listing.api_version), listing.kind) == (group_of(item["apiVersion"]), item["kind"])
        and covers((listing.namespace, listing.name), place_of(item))
        and listing.owner_uid in ("", *owners)
    )


class Store:
    """With a namespace, it needs no rights in others that no plan reads."""

    def __init__(self, cluster: Cluster, planner: Planner, namespace: str, changed: Callable[[Json], None]) -> None:
        self.cluster, self.planner, self.namespace, self.changed = cluster, planner, namespace, changed
        self._views: dict[tuple[str, str, Place], View] = {}

    def items(self, listing: Listing, is_fresh: bool = False) -> list[Json]:
        view, within = self._view(listing), (listing.namespace, listing.name)
        if is_fresh:
            view.refresh(within)
        return [item for item in view.items(within) if holds(listing, item)]

    def wrote(self, item: Json) -> None:
        for view in self._views_of(item["apiVersion"], item["kind"], place_of(item)):
            view.take(item)

    def doubt(self, api_version: str, kind: str, place: Place) -> None:
        """Asks the API server about an object whose write had no answer that shows it."""
        for view in self._views_of(api_version, kind, place):
            view.refresh(place)

    def _views_of(self, api_version: str, kind: str, place: Place) -> list[View]:
        wanted = (group_of(api_version), kind)
        return [view for key, view in self._views.items() if key[:2] == wanted and covers(view.scope, place)]

    def _view(self, listing: Listing) -> View:
        group = group_of(listing.api_version)
        only_name = self.planner.kind(group, listing.kind).only_name
        scope = (listing.namespace, listing.name) if only_name else (self.namespace and listing.namespace, "")
        if (view := self._views.get((group, listing.kind, scope))) is not None:
            return view
        view = View(self.cluster, listing.api_version, listing.kind, scope, self.changed)
        if only_name and listing.name not in ("", only_name):
            # Of some kinds only one object is worth a watch. Any other is read each time.
            view.changed = lambda _: None
            view.list_all()
        else:
            view.start()
            self._views[group, listing.kind, scope] = view
        return view
