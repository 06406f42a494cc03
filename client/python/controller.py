"""A whole CloneSet controller for one namespace: it reads, asks podplan, and writes.

It has no cache, so every plan sees the writes of the one before. It must be the only controller of these CloneSets.
"""

import argparse
import json
import logging
import time
from collections.abc import Callable
from typing import Any

import grpc
from google.protobuf import descriptor_pool, message_factory
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from kubernetes import client, config

Json = dict[str, Any]
CLONE_SETS = {"api_version": "apps.kruise.io/v1alpha1", "kind": "CloneSet", "resource": "clonesets"}
CHILDREN = {("v1", "pods"), ("v1", "persistentvolumeclaims"), ("apps/v1", "controllerrevisions")}
METHODS = {1: "POST", 2: "PATCH", 3: "DELETE"}  # by podplan.v1.Verb
REASONS = {403: "Forbidden", 404: "NotFound", 405: "MethodNotAllowed", 409: "Conflict", 422: "Invalid"}
SETTLE_SECONDS = 5  # for a write without a clear answer to land, before the next plan reads
CONTENT_TYPES = {0: "application/json", 1: "application/json-patch+json", 2: "application/merge-patch+json"}


class Controller:
    def __init__(self, api: client.ApiClient, channel: grpc.Channel, namespace: str) -> None:
        pool = descriptor_pool.DescriptorPool(ProtoReflectionDescriptorDatabase(channel))
        method = pool.FindServiceByName("podplan.v1.Planner").methods_by_name["PlanUpdate"]
        self.request: Any = message_factory.GetMessageClass(method.input_type)
        response = message_factory.GetMessageClass(method.output_type)
        self.plan_update: Callable[..., Any] = channel.unary_unary(
            "/podplan.v1.Planner/PlanUpdate", self.request.SerializeToString, response.FromString
        )
        self.api, self.namespace = api, namespace
        self.failures: dict[str, list[Any]] = {}
        self.may_create = True

    def call(self, method: str, path: str, body: Any = None, patch_type: int = 0, **query: str) -> tuple[int, Json]:
        _, url, headers, _, _ = self.api.param_serialize(
            method, path, query_params=list(query.items()), auth_settings=["BearerToken"]
        )
        headers["Content-Type"] = CONTENT_TYPES[patch_type]
        response = self.api.call_api(method, url, headers, body, _request_timeout=60).response
        is_json = response.headers.get("Content-Type") == "application/json"
        return response.status, json.loads(response.data) if is_json else {}

    def fetch(self, listing: Any) -> list[Json]:
        """Lists consistently, in whichever version is served. Only a resource that none serves counts as empty."""
        group = listing.api_version.rpartition("/")[0]
        others = [f"{group}/v1alpha1", f"{group}/v1beta1"] if group.endswith(".kruise.io") else []
        for version in dict.fromkeys([listing.api_version, *others]):
            path = path_of(version, listing.namespace, listing.resource)
            status, answer = self.call("GET", path, labelSelector=listing.label_selector)
            if status == 200:
                return [{"apiVersion": version, "kind": listing.kind, **item} for item in answer["items"]]
            if status != 404:
                raise RuntimeError(f"cannot list {path}: {status} {answer.get('message')}")
        return []

    def reconcile(self, subject: Json) -> None:
        name, uid = subject["metadata"]["name"], subject["metadata"]["uid"]
        ref = {"kind": "CloneSet", "namespace": self.namespace, "name": name}
        request = self.request(objects={"subject": ref, "answer_encoding": "ENCODING_RAW"})
        request.failures.extend(self.failures.get(uid, []))
        seen = {("CloneSet", name): subject}
        while True:
            request.objects.ClearField("items")
            for item in seen.values():
                request.objects.items.add(raw=json.dumps(item).encode())
            if not (plan := self.plan_update(request, timeout=30).plan).needs:
                break
            for need in plan.needs:
                if need in request.objects.listed:
                    raise RuntimeError(f"the planner asks again for {need.resource}")
                seen |= {(need.kind, item["metadata"]["name"]): item for item in self.fetch(need)}
                request.objects.listed.append(need)
        self.check_scope(plan.operations, subject, seen)
        self.failures[uid] = [*plan.failures, *self.perform(plan.operations, request)]

    def check_scope(self, operations: Any, subject: Json, seen: dict[tuple[str, str], Json]) -> None:
        """Refuses the whole plan unless it writes only to the CloneSet and to what that controls."""
        meta = subject["metadata"]
        for op in operations:
            whole = json.loads(op.body.raw) if METHODS[op.verb] == "POST" else seen.get((op.kind, op.name), {})
            target = whole.get("metadata", {})
            owners = [owner["uid"] for owner in target.get("ownerReferences", []) if owner.get("controller")]
            is_orphan = bool(target) and not owners and op.kind == "ControllerRevision"
            is_child = (op.api_version, op.resource) in CHILDREN and (owners == [meta["uid"]] or is_orphan)
            is_its_kind = (op.api_version, op.resource) == (subject["apiVersion"], "clonesets")
            is_itself = is_its_kind and (METHODS[op.verb], op.name) == ("PATCH", meta["name"])
            is_known = op.resource == f"{op.kind.lower()}s" and op.subresource in ("", "status", "resize")
            if op.namespace != self.namespace or not is_known or not (is_child or is_itself):
                raise RuntimeError(f"the plan reaches beyond its CloneSet, to {op.kind} {op.namespace}/{op.name}")

    def perform(self, operations: Any, request: Any) -> list[Any]:
        """Skips only what depends on a failed operation, and returns the failures for the next request."""
        succeeded: set[int] = set()
        del request.failures[:]
        for position, op in enumerate(operations):
            method = METHODS[op.verb]
            if not succeeded.issuperset(op.depends_on) or (method == "POST" and not self.may_create):
                continue
            path = path_of(op.api_version, op.namespace, op.resource, op.name * (method != "POST"), op.subresource)
            status, answer = self.call(method, path, json.loads(op.body.raw), op.patch_type)
            logging.info("%s %s %s: %d %r", method, op.kind, op.name, status, op.reason.message)
            if 200 <= status < 300:
                succeeded.add(position)
                continue
            if status in (408, 504):
                time.sleep(SETTLE_SECONDS)
            failure = request.failures.add(verb=op.verb, subresource=op.subresource, attempts=op.failed_attempts + 1)
            failure.target.kind, failure.target.namespace, failure.target.name = op.kind, op.namespace, op.name
            failure.status_reason = answer.get("reason") or REASONS.get(status, "")
            failure.message = answer.get("message", "")
            failure.failed_at.GetCurrentTime()
        return list(request.failures)

    def is_namespace_terminating(self) -> bool:
        """Without the right to read the namespace, the API server's refusals and the planner's back-off must do."""
        _, namespace = self.call("GET", path_of("v1", self.namespace))
        return "deletionTimestamp" in namespace.get("metadata", {})

    def sweep(self) -> None:
        self.may_create = not self.is_namespace_terminating()
        listing = self.request().objects.listed.add(namespace=self.namespace, **CLONE_SETS)
        subjects = {subject["metadata"]["uid"]: subject for subject in self.fetch(listing)}
        self.failures = {uid: self.failures.get(uid, []) for uid in subjects}
        for subject in subjects.values():
            try:
                self.reconcile(subject)
            except grpc.RpcError as error:  # Its details may quote a template, and so a secret.
                logging.error("CloneSet %s: no plan: %s", subject["metadata"]["name"], error.code().name)
            except Exception as error:  # One broken CloneSet must not stop the others.
                logging.error("CloneSet %s: %r", subject["metadata"]["name"], error)
                time.sleep(SETTLE_SECONDS)


def path_of(api_version: str, namespace: str, *rest: str) -> str:
    root = "/apis" if "/" in api_version else "/api"
    return "/".join(filter(None, [root, api_version, namespace and f"namespaces/{namespace}", *rest]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planner", required=True, help="podplan-server without TLS, as HOST:PORT or unix:PATH")
    parser.add_argument("--namespace", required=True, help="where the CloneSets are, in the cluster of KUBECONFIG")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    # For a Unix socket grpcio would send the escaped path as the authority, which the server's HTTP/2 refuses.
    options = [("grpc.max_receive_message_length", -1), ("grpc.default_authority", "localhost")]
    channel = grpc.insecure_channel(args.planner, options)
    logging.info("waiting for the planner at %s", args.planner)
    grpc.channel_ready_future(channel).result()
    controller = Controller(config.new_client_from_config(), channel, args.namespace)
    while True:
        try:
            controller.sweep()
        except Exception as error:
            logging.error("cannot read the CloneSets: %r", error)
        time.sleep(1)
