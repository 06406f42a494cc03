"""One call at a time to a server whose memory is capped, and what each cost it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .harness import Server, Stress
from .wire import Request

CAP_MIB = 400
PATIENCE_SECONDS = 20
REFUSAL_SECONDS = 1
PLAN_SECONDS = 2


@dataclass
class Answer:
    code: str
    message: str
    seconds: float


def call(address: str, request: Request) -> Answer:
    # Only here, since the other parts of the suite run without it.
    import grpc

    options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(address, options) as channel:
        method: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(f"/podplan.v1.Planner/{request.rpc}")
        started = time.monotonic()
        try:
            method(request.message, timeout=PATIENCE_SECONDS)
        except grpc.RpcError as error:
            return Answer(error.code().name, error.details() or "", time.monotonic() - started)
        return Answer("OK", "planned", time.monotonic() - started)


@dataclass
class Outcome:
    answer: Answer
    cpu_seconds: float
    peak_mib: float

    @property
    def is_planned(self) -> bool:
        return self.answer.code == "OK"

    @property
    def is_within_bounds(self) -> bool:
        """By CPU time, which a busy machine distorts least."""
        names_limit = "limit" in self.answer.message or "--max-" in self.answer.message
        is_refused = self.answer.code in ("INVALID_ARGUMENT", "RESOURCE_EXHAUSTED") and names_limit
        is_quick = self.cpu_seconds <= (PLAN_SECONDS if self.is_planned else REFUSAL_SECONDS)
        return (self.is_planned or is_refused) and is_quick and self.peak_mib <= CAP_MIB

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.2f} s, {self.peak_mib:.0f} MiB, {self.answer.message[-160:]}"


class Probe:
    """It keeps its server from call to call, and starts another only where one died or is still busy."""

    def __init__(self, stress: Stress, stack: ExitStack) -> None:
        self.stress, self.stack = stress, stack
        self.server = self.restart()

    def restart(self) -> Server:
        self.stack.close()
        self.server = self.stack.enter_context(self.stress.server("--workers=2", memory_mib=CAP_MIB))
        return self.server

    def measure(self, request: Request) -> Outcome:
        server = self.server
        # This resets the peak to the present.
        Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")
        before = server.cpu_seconds()
        answer = call(server.address, request)
        cpu_seconds = server.cpu_seconds() - before
        if answer.code in ("UNAVAILABLE", "DEADLINE_EXCEEDED"):
            self.restart()
            message = "the server died" if answer.code == "UNAVAILABLE" else "no answer"
            return Outcome(Answer(answer.code, message, answer.seconds), cpu_seconds, float("nan"))
        return Outcome(answer, cpu_seconds, server.memory("VmHWM"))


@contextmanager
def probing(stress: Stress) -> Iterator[Probe]:
    with ExitStack() as stack:
        yield Probe(stress, stack)
