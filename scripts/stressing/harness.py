"""Starting servers and load on loopback, and reading their figures."""

import http.client
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
MIB = 1 << 20
Report = dict[str, Any]


@contextmanager
def running(command: list[str], **streams: Any) -> Iterator[subprocess.Popen[bytes]]:
    """The process does not outlive the block, and the caller's settings do not reach it."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PODPLAN_", "OTEL_"))}
    with subprocess.Popen(command, env=environment, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def cargo(words: str) -> list[str]:
    """A command that fetches Rust first, where the machine lacks it."""
    return ["bash", "-ec", f"source scripts/setup.sh; need_rust; exec cargo {words}"]


def wait_until(holds: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(0.02)


def report_of(load: subprocess.Popen[bytes]) -> Report:
    printed, _ = load.communicate()
    if not printed:
        sys.exit(f"podplan load ended with status {load.returncode} and no report")
    return dict(json.loads(printed))


def latency(report: Report, percentile: str) -> float:
    return float(report.get("latencyMs", {}).get(percentile, "nan"))


def outcomes(report: Report) -> str:
    errors = "".join(f", {error['count']} {error['code']}" for error in report["errors"])
    return f"{report['succeeded']} succeeded{errors}, {report['notSent']} not sent"


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    address: str
    metrics_address: str

    def memory(self, figure: str = "VmRSS") -> float:
        """In MiB. VmHWM is the peak."""
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split(f"{figure}:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def metric(self, series: str) -> float:
        """The sum of the series whose names and labels start like this."""
        connection = http.client.HTTPConnection(self.metrics_address, timeout=30)
        connection.request("GET", "/metrics")
        lines = connection.getresponse().read().decode().splitlines()
        connection.close()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"podplan_server_{series}"))


@dataclass
class Stress:
    binaries: Path
    profile: str
    scale: float
    largest: int
    only: str
    broken: list[str] = field(default_factory=list)

    def check(self, holds: bool, bound: str) -> None:
        print(f"{'ok    ' if holds else 'BROKEN'}  {bound}")
        if not holds:
            self.broken.append(bound)

    def seconds(self, full: float) -> str:
        return f"{max(full * self.scale, 1):.3f}"

    @contextmanager
    def server(self, *flags: str, memory_mib: int | None = None) -> Iterator[Server]:
        def cap_memory() -> None:
            if memory_mib is not None:
                resource.setrlimit(resource.RLIMIT_DATA, (memory_mib * MIB, memory_mib * MIB))

        command = [str(self.binaries / "podplan-server"), "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0"]
        with (
            tempfile.NamedTemporaryFile() as log,
            running([*command, *flags], stderr=log, preexec_fn=cap_memory) as process,
        ):

            def addresses() -> list[str]:
                text = Path(log.name).read_text()
                if process.poll() is not None:
                    sys.exit(f"podplan-server did not start:\n{text}")
                return re.findall(r"(?:listening|metrics are served) on (127\.0\.0\.1:\d+)\s", text)

            wait_until(lambda: len(addresses()) == 2, "the server to listen")
            yield Server(process, *addresses())

    @contextmanager
    def loading(self, server: Server, flags: str) -> Iterator[subprocess.Popen[bytes]]:
        command = [str(self.binaries / "podplan"), "load", "--server", server.address, "-o", "json", *flags.split()]
        with running(command, stdout=subprocess.PIPE) as process:
            yield process

    def load(self, server: Server, flags: str) -> Report:
        with self.loading(server, flags) as process:
            return report_of(process)
