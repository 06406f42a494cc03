"""The connection to podplan-server."""

import grpc

from podplan.v1 import kinds_pb2, planner_pb2
from podplan.v1.kinds_pb2 import Kind

TIMEOUT_SECONDS = 30
OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.max_reconnect_backoff_ms", 2000)]


class Planner:
    """`target` is HOST:PORT or unix:PATH. With `credentials`, it is reached by TLS."""

    def __init__(self, target: str, credentials: grpc.ChannelCredentials | None = None) -> None:
        # For a Unix socket grpcio would send the escaped path as the authority, which the server's HTTP/2 refuses.
        options = [*OPTIONS, ("grpc.default_authority", "localhost")] if target.startswith("unix:") else OPTIONS
        if credentials is None:
            self.channel = grpc.insecure_channel(target, options)
        else:
            self.channel = grpc.secure_channel(target, credentials, options)
        self._table = kinds_pb2.DescribeResponse()

    def kinds(self) -> list[Kind]:
        """The table of kinds, as of the last plan."""
        if not self._table.kinds:
            answer = self._call("Kinds/Describe", kinds_pb2.DescribeRequest().SerializeToString())
            self._table = kinds_pb2.DescribeResponse.FromString(answer)
        return list(self._table.kinds)

    def kind(self, group: str, kind: str) -> Kind:
        """Empty for a kind that the planner does not know."""
        return next((known for known in self.kinds() if (known.group, known.kind) == (group, kind)), Kind())

    def plan_update(self, request: planner_pb2.PlanUpdateRequest) -> planner_pb2.PlanUpdateResponse:
        response = planner_pb2.PlanUpdateResponse.FromString(
            self._call("Planner/PlanUpdate", request.SerializeToString())
        )
        self._note_version(response.plan.planner_version)
        return response

    def plan_spread(self, request: planner_pb2.PlanSpreadRequest) -> planner_pb2.PlanSpreadResponse:
        response = planner_pb2.PlanSpreadResponse.FromString(
            self._call("Planner/PlanSpread", request.SerializeToString())
        )
        self._note_version(response.plan.planner_version)
        return response

    def _note_version(self, version: str) -> None:
        if version != self._table.planner_version:
            self._table = kinds_pb2.DescribeResponse()

    def _call(self, method: str, request: bytes) -> bytes:
        call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self.channel.unary_unary(f"/podplan.v1.{method}")
        return call(request, timeout=TIMEOUT_SECONDS)
