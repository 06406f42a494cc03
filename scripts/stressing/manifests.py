"""Kubernetes objects of any shape. Where a list is searched, the entry that is wanted comes last."""

import json

from .shape import Shape
from .wire import Json

KRUISE = "apps.kruise.io/v1alpha1"
# The name of a volume that both a set and an arriving pod have.
CLASHING = "clash"
LONG_AGO = "2026-01-01T00:00:00Z"


def resource(api_version: str, kind: str, name: str, metadata: Json | None = None, **rest: object) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "uid": name} | (metadata or {})} | rest


def owned_by(owner: Json) -> Json:
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    return {"ownerReferences": [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]}


def labels(shape: Shape) -> Json:
    return dict(shape.each("labels", lambda index: (f"l{index:05}", "v"))) | {"app": "web"}


def selector(shape: Shape, app: str = "web") -> Json:
    absent = shape.each("selector terms", lambda index: {"key": f"a{index:05}", "operator": "DoesNotExist"})
    return {"matchLabels": {"app": app}, "matchExpressions": absent}


def variables(shape: Shape) -> list[Json]:
    return shape.each("variables", lambda index: {"name": f"V{index:05}"})


def mounts(shape: Shape, prefix: str) -> list[Json]:
    return shape.each("mounts", lambda index: {"name": f"{prefix}{index:05}", "mountPath": f"/{prefix}{index}"})


def volumes(shape: Shape, prefix: str) -> list[Json]:
    return shape.each("mounts", lambda index: {"name": f"{prefix}{index:05}"})


def containers(shape: Shape, image: str) -> list[Json]:
    return shape.each("containers", lambda index: {"name": f"c{index:05}", "image": image})


def template(shape: Shape, image: str) -> Json:
    spec: Json = {"containers": containers(shape, image), "volumes": volumes(shape, "own")}
    spec["containers"][-1] |= {"env": variables(shape), "volumeMounts": mounts(shape, "own")}
    spec["containers"][-1]["env"] += shape.each("kruise variables", lambda index: {"name": f"KRUISE_{index:05}"})
    spec["containers"][-1]["args"] = ["x" * shape["revision bytes"]]
    return {"metadata": {"labels": labels(shape)}, "spec": spec}


def running_pod(shape: Shape, index: int, metadata: Json, running: list[Json]) -> Json:
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": LONG_AGO}
    statuses = [container | {"ready": True} for container in running]
    spec = {"nodeName": f"n{index % shape['nodes']}", "containers": running}
    status = {"phase": "Running", "conditions": [ready], "containerStatuses": statuses}
    metadata = metadata | {"labels": labels(shape) | metadata.get("labels", {})}
    return resource("v1", "Pod", f"p{index}", metadata, spec=spec, status=status)


def arrivals(shape: Shape, metadata: Json) -> list[Json]:
    pod: Json = {"apiVersion": "v1", "kind": "Pod"} | template(shape, "app:1")
    own = pod.pop("metadata")
    pod["spec"]["volumes"].append({"name": CLASHING, "emptyDir": {}})
    pod["spec"]["resources"] = {"limits": dict(shape.each("pod resources", lambda index: (f"hugepages-{index}", "1")))}
    namespaces = ["default", *(f"n{index}" for index in range(1, shape["namespaces"]))]

    def arrival(index: int) -> Json:
        # Each has a prefix of its own, since equal warnings are given once.
        prefix = f"web{index:05}-" + "x" * shape["generateName bytes"]
        named = {"generateName": prefix, "namespace": namespaces[index % len(namespaces)]}
        return pod | {"metadata": own | metadata | named}

    return shape.each("arrivals", arrival)


def nodes(shape: Shape) -> list[Json]:
    taints = {"taints": [{"key": "pool", "effect": "NoSchedule"}]}
    return shape.each("nodes", lambda at: resource("v1", "Node", f"n{at}", {"labels": {"zone": f"z{at}"}}, spec=taints))


def budgets(shape: Shape) -> list[Json]:
    spec = {"selector": selector(shape), "maxUnavailable": "100%"}
    return shape.each("budgets", lambda index: resource("policy/v1", "PodDisruptionBudget", f"b{index}", spec=spec))


def ordering(shape: Shape) -> Json:
    keys = shape.each("ordering terms", lambda index: {"orderedKey": f"k{index:05}"})
    scatter = shape.each("scatter terms", lambda index: {"key": f"s{index:05}", "value": "*"})
    return {"priorityStrategy": {"orderPriority": keys}, "scatterStrategy": scatter, "maxUnavailable": "100%"}


def workload_labels(shape: Shape) -> Json:
    return dict(shape.each("workload labels", lambda index: (f"w{index:05}", "v")))


def selected_template(shape: Shape, image: str) -> Json:
    return template(shape, image) | {"metadata": {"labels": labels(shape) | workload_labels(shape)}}


def workload(shape: Shape, api_version: str, kind: str, spec: Json) -> Json:
    selecting = selector(shape)
    selecting["matchLabels"] |= workload_labels(shape)
    base = {"replicas": max(shape["replicas"], shape["pods"]), "selector": selecting}
    name = "web" + "x" * shape["name bytes"]
    return resource(api_version, kind, name, spec=base | {"template": selected_template(shape, "app:2")} | spec)


def sidecar_spec(shape: Shape, index: int, image: str) -> Json:
    shared = {"image": image, "shareVolumePolicy": {"type": "enabled"}}
    sidecars: list[Json] = shape.each("sidecars", lambda position: shared | {"name": f"s{index}-{position:04}"})
    transfers = [{"sourceContainerName": "c00000", "envNames": [variable["name"] for variable in variables(shape)]}]
    transfers += shape.each("transfers", lambda at: {"sourceContainerName": "c00000", "envName": f"T{at:05}"})
    clashing = shape.each("clashing mounts", lambda at: {"name": CLASHING, "mountPath": f"/{CLASHING}{at:05}"})
    sidecars[-1] |= {
        "env": variables(shape),
        "volumeMounts": mounts(shape, "side") + clashing,
        "transferEnv": transfers,
    }
    driver = {"driver": "d", "volumeAttributes": {"a": "x" * shape["volume bytes"]}}
    declared = [*volumes(shape, "side"), {"name": CLASHING, "csi": driver}]
    patched = dict(shape.each("annotations", lambda position: (f"set{index}/a{position:05}", "v")))
    return {"containers": sidecars, "volumes": declared, "patchPodMetadata": [{"annotations": patched}]}


def sidecar_revisions(shape: Shape, index: int) -> list[Json]:
    metadata = {"namespace": "kruise-system", "labels": {"kruise.io/sidecarset-name": f"set{index}"}}

    def revision(age: int) -> Json:
        content = {"data": {"spec": sidecar_spec(shape, index, f"log:0.{age}")}, "revision": age}
        named = metadata | {"annotations": {"kruise.io/sidecarset-hash": f"h{age}"}}
        return resource("apps/v1", "ControllerRevision", f"set{index}-{age}", named) | content

    return shape.each("revisions", revision)


def injected_pods(shape: Shape) -> list[Json]:
    """They have the sidecars of set0."""
    running = containers(shape, "app:1") + shape.each("sidecars", lambda at: {"name": f"s0-{at:04}", "image": "log:0"})

    def pod(index: int) -> Json:
        hashes = json.dumps({"set0": {"hash": f"h{index % shape['revisions']}"}})
        marks = {"kruise.io/sidecarset-injected-list": "set0", "kruise.io/sidecarset-hash": hashes}
        return running_pod(shape, index, {"annotations": marks}, running)

    return shape.each("pods", pod)


def spreads(shape: Shape, target: Json) -> list[Json]:
    """The first is the target's."""
    subsets = shape.each("subsets", lambda index: {"name": f"z{index}", "maxReplicas": 1})
    relabelling = {"maxReplicas": 1, "patch": {"metadata": {"labels": {"pool": "a"}}}}
    subsets[:0] = shape.each("patched subsets", lambda index: relabelling | {"name": f"p{index}"})
    term = {"matchExpressions": selector(shape)["matchExpressions"]}
    tolerations = shape.each("tolerations", lambda index: {"key": f"t{index:05}"})
    patch = {"spec": {"containers": [{"name": "c00000", "env": variables(shape)[::-1]}]}}
    subsets[-1] = {"name": "rest", "requiredNodeSelectorTerm": term, "tolerations": tolerations, "patch": patch}
    reference = {"apiVersion": target["apiVersion"], "kind": target["kind"], "name": target["metadata"]["name"]}

    def spread(index: int) -> Json:
        spec = {"targetRef": reference | ({"name": f"w{index}"} if index else {})}
        return resource(
            KRUISE, "WorkloadSpread", f"zones{index}", spec=spec | {"subsets": subsets[-1 if index else 0 :]}
        )

    return shape.each("spreads", spread)
