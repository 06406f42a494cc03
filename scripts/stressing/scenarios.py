"""A valid request of any shape for each RPC, form and kind of subject."""

from collections.abc import Callable

from . import manifests, wire
from .manifests import KRUISE, owned_by, resource
from .shape import Shape
from .wire import Json, Request, nested, number, repeated


def planning(rpc: str, shape: Shape, items: list[Json], *more: bytes) -> Request:
    """The first item is the subject."""
    items = items + manifests.nodes(shape) + manifests.budgets(shape)
    given = wire.objects(items, shape["listings"], items[0])
    return wire.request(rpc, wire.option("honour-disruption-budgets"), given, wire.failures(shape["failures"]), *more)


def clone_set_objects(shape: Shape) -> list[Json]:
    claims = shape.each("claim templates", lambda index: {"metadata": {"name": f"d{index:05}"}})
    hook = {"finalizersHandler": shape.each("hooks", lambda index: f"h{index:05}")}
    strategy = manifests.ordering(shape) | {"type": "InPlaceIfPossible"}
    spec = {"volumeClaimTemplates": claims, "updateStrategy": strategy, "lifecycle": {"inPlaceUpdate": hook}}
    subject = manifests.workload(shape, KRUISE, "CloneSet", spec)
    constraints = shape.each("topologies", lambda _: {"topologyKey": "zone"})
    subject["spec"]["template"]["spec"]["topologySpreadConstraints"] = constraints

    def revision(age: int) -> Json:
        template = manifests.template(shape, f"app:1.{age}")
        template["spec"]["topologySpreadConstraints"] = constraints
        content = {"data": {"spec": {"template": template}}, "revision": age}
        return resource("apps/v1", "ControllerRevision", f"web-h{age}", owned_by(subject)) | content

    def pod(index: int) -> Json:
        metadata = owned_by(subject) | {"labels": {"controller-revision-hash": f"web-h{index % shape['revisions']}"}}
        return manifests.running_pod(shape, index, metadata, manifests.containers(shape, "app:1"))

    return [subject, *shape.each("revisions", revision), *shape.each("pods", pod)]


def clone_set(shape: Shape) -> Request:
    return planning("PlanUpdate", shape, clone_set_objects(shape))


def scale_in(shape: Shape) -> Request:
    items = clone_set_objects(shape)
    items[0]["spec"]["replicas"] = 1
    return planning("PlanUpdate", shape, items + manifests.spreads(shape, items[0]))


def deployment_objects(shape: Shape) -> list[Json]:
    subject = manifests.workload(shape, "apps/v1", "Deployment", {})

    def replica_set(age: int) -> Json:
        metadata = owned_by(subject) | {"labels": {"app": "web", "pod-template-hash": f"h{age}"}}
        spec = {
            "replicas": -(-shape["pods"] // shape["revisions"]),
            "template": manifests.template(shape, f"app:1.{age}"),
        }
        return resource("apps/v1", "ReplicaSet", f"web-h{age}", metadata, spec=spec)

    sets = shape.each("revisions", replica_set)

    def pod(index: int) -> Json:
        owner = sets[index % len(sets)]
        return manifests.running_pod(shape, index, owned_by(owner) | {"labels": owner["metadata"]["labels"]}, [])

    return [subject, *sets, *shape.each("pods", pod)]


def deployment(shape: Shape) -> Request:
    return planning("PlanUpdate", shape, deployment_objects(shape))


def rollout_of(shape: Shape, workload: Json) -> Json:
    reference = {"apiVersion": workload["apiVersion"], "kind": workload["kind"], "name": workload["metadata"]["name"]}
    steps = shape.each("steps", lambda index: {"replicas": index + 1})
    spec = {"workloadRef": reference, "strategy": {"canary": {"steps": steps}}}
    return resource("rollouts.kruise.io/v1beta1", "Rollout", "release", spec=spec)


def rollout(shape: Shape) -> Request:
    items = deployment_objects(shape)
    return planning("PlanUpdate", shape, [rollout_of(shape, items[0]), *items])


def edit(shape: Shape) -> Request:
    stored, *items = deployment_objects(shape)
    edited = stored | {"spec": stored["spec"] | {"template": manifests.selected_template(shape, "app:3")}}
    change = nested(7, nested(1, wire.raw(edited)), nested(2, wire.raw(stored)))
    return wire.request("PlanUpdate", change, wire.objects([rollout_of(shape, stored), *items]))


def sidecar_set(shape: Shape, index: int, spec: Json) -> Json:
    spec = manifests.sidecar_spec(shape, index, "log:1") | {"selector": manifests.selector(shape)} | spec
    return resource(KRUISE, "SidecarSet", f"set{index}", spec=spec)


def upgrade(shape: Shape) -> Request:
    subject = sidecar_set(shape, 0, {"updateStrategy": manifests.ordering(shape)})
    items = [subject, *manifests.sidecar_revisions(shape, 0), *manifests.injected_pods(shape)]
    return planning("PlanUpdate", shape, items)


def injecting(shape: Shape, items: list[Json]) -> Request:
    pods = wire.admissions(4, manifests.arrivals(shape, {}))
    return wire.request("PlanInjection", wire.objects(items, shape["listings"]), pods)


def injection(shape: Shape) -> Request:
    return injecting(shape, shape.each("sets", lambda index: sidecar_set(shape, index, {})))


def mismatch(shape: Shape) -> Request:
    spec = {"selector": manifests.selector(shape), "namespaceSelector": {"matchLabels": {"team": "none"}}}
    return injecting(shape, shape.each("sets", lambda index: resource(KRUISE, "SidecarSet", f"set{index}", spec=spec)))


def pinned(shape: Shape) -> Request:
    def with_history(index: int) -> list[Json]:
        pin = {"revision": {"revisionName": f"set{index}-0", "policy": "Partial"}}
        spec = {"injectionStrategy": pin, "updateStrategy": {"partition": "50%"}}
        return [sidecar_set(shape, index, spec), *manifests.sidecar_revisions(shape, index)]

    sets = [item for items in shape.each("sets", with_history) for item in items]
    return injecting(shape, sets + manifests.injected_pods(shape))


def spread_upkeep(shape: Shape) -> Request:
    items = deployment_objects(shape)
    return planning("PlanSpread", shape, manifests.spreads(shape, items[0]) + items)


def placement(shape: Shape) -> Request:
    items = deployment_objects(shape)
    pods = wire.admissions(7, manifests.arrivals(shape, owned_by(items[1])))
    given = wire.objects(manifests.spreads(shape, items[0]) + items + manifests.nodes(shape), shape["listings"])
    return wire.request("PlanSpread", pods, given)


def revision_name(shape: Shape, age: int) -> str:
    return f"r{age}" + "x" * shape["revision bytes"]


def pod_facts(shape: Shape) -> bytes:
    labels = repeated(3, shape.each("labels", lambda index: f"l{index:05}=v"))

    def pod(index: int) -> bytes:
        place = nested(10, f"z{index % shape['subsets']}") + nested(11, f"n{index % shape['nodes']}")
        return nested(1, f"p{index}") + nested(2, f"old{index % shape['revisions']}") + labels + place

    return repeated(12, shape.each("pods", pod))


def subset_facts(shape: Shape) -> list[bytes]:
    return shape.each("subsets", lambda index: nested(1, f"z{index}") + nested(2, "1"))


def facts_with(shape: Shape, replicas: int) -> Request:
    terms = ",".join(shape.each("selector terms", lambda index: f"!a{index:05}") + ["app"])
    weights = repeated(1, shape.each("ordering terms", lambda _: number(1, 1) + nested(2, terms)))
    scatter = repeated(3, shape.each("scatter terms", lambda index: f"l{index:05}=*"))
    ordering = nested(10, weights, scatter, repeated(4, shape.each("topologies", lambda _: "zone")))
    nodes = repeated(14, shape.each("nodes", lambda index: nested(1, f"n{index}") + nested(2, f"zone=z{index}")))
    wanted = nested(1, "web" + "x" * shape["name bytes"]) + number(2, replicas) + nested(3, revision_name(shape, 0))
    facts = nested(4, wanted, ordering, repeated(11, subset_facts(shape)), pod_facts(shape), nodes)
    return wire.request("PlanUpdate", facts, wire.failures(shape["failures"]))


def update_facts(shape: Shape) -> Request:
    return facts_with(shape, max(shape["replicas"], shape["pods"]))


def scale_in_facts(shape: Shape) -> Request:
    return facts_with(shape, 1)


def spread_facts(shape: Shape) -> Request:
    arrivals = shape.each("arrivals", lambda index: nested(1, f"a{index}") + nested(2, revision_name(shape, index)))
    subsets = repeated(2, [*subset_facts(shape), nested(1, "rest" + "x" * shape["name bytes"])])
    facts = nested(4, number(1, shape["replicas"]), subsets, repeated(4, arrivals), pod_facts(shape))
    return wire.request("PlanSpread", facts)


Scenario = Callable[[Shape], Request]
UPDATES = [clone_set, scale_in, deployment, rollout, edit, upgrade, update_facts, scale_in_facts]
SCENARIOS: list[Scenario] = [*UPDATES, injection, mismatch, pinned, spread_upkeep, placement, spread_facts]
