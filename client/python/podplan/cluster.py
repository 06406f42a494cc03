"""Calls to the API server, with objects as plain JSON."""

import copy
import json
from collections.abc import Iterator
from typing import Any

from kubernetes import client, config

Json = dict[str, Any]
TIMEOUT_SECONDS = 30
WATCH_SECONDS = 300


class Refusal(Exception):
    """An answer other than success. Its text leaves out the message, which may quote a pod's secrets."""

    def __init__(self, code: int, status: Json) -> None:
        self.code, self.reason, self.message = code, str(status.get("reason", "")), str(status.get("message", ""))
        super().__init__(f"the API server answered {code} {self.reason}")


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def path_of(api_version: str, namespace: str = "", *rest: str) -> str:
    root = "/apis" if "/" in api_version else "/api"
    return "/".join(filter(None, [root, api_version, namespace and f"namespaces/{namespace}", *rest]))


class Cluster:
    """The cluster of `api`, or else that of KUBECONFIG, ~/.kube/config or the pod's own account."""

    def __init__(self, api: client.ApiClient | None = None) -> None:
        if api is None:
            config.load_config()
        self.api = api or client.ApiClient()
        once = copy.copy(self.api.configuration)
        once.retries = 0
        self._writer = client.ApiClient(once)

    def get(self, path: str, **query: str) -> Json:
        response = self._open("GET", path, None, "", query, TIMEOUT_SECONDS)
        answer: Json = json.loads(response.data)
        return answer

    def write(self, method: str, path: str, body: Any, content_type: str, seconds: float) -> Json:
        """Is tried once, and given up after `seconds`."""
        query = {"fieldManager": "" if method == "DELETE" else "podplan"}
        answer: Json = json.loads(self._open(method, path, body, content_type, query, seconds, self._writer).data)
        return answer

    def watch(self, path: str, **query: str) -> Iterator[Json]:
        """Yields events until the API server ends the watch."""
        query |= {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(WATCH_SECONDS)}
        with self._open("GET", path, None, "", query, WATCH_SECONDS + TIMEOUT_SECONDS) as response:
            for line in response:
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise Refusal(event["object"].get("code", 500), event["object"])
                yield event

    def discover(self, api_version: str, kind: str) -> tuple[str, Json] | None:
        """Finds a version that serves the kind, and its APIResource. The cluster's preferred one comes first."""
        group = group_of(api_version)
        served = self._get_if_served(f"/apis/{group}").get("versions", []) if group else [{"groupVersion": "v1"}]
        for version in (entry["groupVersion"] for entry in served):
            for resource in self._get_if_served(path_of(version)).get("resources", []):
                if resource["kind"] == kind and "/" not in resource["name"]:
                    return version, resource
        return None

    def _get_if_served(self, path: str) -> Json:
        try:
            return self.get(path)
        except Refusal as refusal:
            if refusal.code != 404:
                raise
            return {}

    def _open(
        self,
        method: str,
        path: str,
        body: Any,
        content_type: str,
        query: dict[str, str],
        timeout: float,
        api: client.ApiClient | None = None,
    ) -> Any:
        parameters = [(key, value) for key, value in query.items() if value]
        _, url, headers, _, _ = self.api.param_serialize(
            method, path, query_params=parameters, auth_settings=["BearerToken"]
        )
        headers["Content-Type"] = content_type or "application/json"
        response = (api or self.api).call_api(method, url, headers, body, _request_timeout=timeout).response
        if response.status >= 300:
            is_status = response.headers.get("Content-Type") == "application/json"
            raise Refusal(response.status, json.loads(response.data) if is_status else {})
        return response
