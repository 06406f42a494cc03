"""The dimensions along which a request can grow."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Each with its usual count, and one far beyond what users bring.
DIMENSIONS = {
    "annotations": (1, 20_000),
    "arrivals": (1, 8000),
    "budgets": (0, 8000),
    "claim templates": (0, 8000),
    "clashing mounts": (0, 8000),
    "containers": (1, 2000),
    "failures": (0, 80_000),
    "generateName bytes": (0, 1_000_000),
    "hooks": (0, 80_000),
    "kruise variables": (0, 16_000),
    "labels": (0, 80_000),
    "listings": (0, 100_000),
    "mounts": (0, 8000),
    "name bytes": (0, 400_000),
    "namespaces": (1, 8000),
    "nodes": (1, 40_000),
    "ordering terms": (0, 8000),
    "patched subsets": (0, 4000),
    "pod resources": (0, 80_000),
    "pods": (2, 80_000),
    "replicas": (2, 100_000),
    "revision bytes": (0, 1_000_000),
    "revisions": (1, 8000),
    "scatter terms": (0, 16_000),
    "selector terms": (0, 12_000),
    "sets": (1, 4000),
    "sidecars": (1, 1000),
    "spreads": (1, 4000),
    "steps": (1, 12_000),
    "subsets": (2, 8000),
    "tolerations": (0, 8000),
    "topologies": (0, 12_000),
    "transfers": (0, 12_000),
    "variables": (1, 16_000),
    "volume bytes": (0, 1_000_000),
    "workload labels": (0, 80_000),
}


class Shape:
    """The size of a request in each dimension. It notes which ones a scenario asks for."""

    def __init__(self, counts: dict[str, int] | None = None) -> None:
        self.counts = counts or {}
        self.asked: set[str] = set()

    def __getitem__(self, dimension: str) -> int:
        self.asked.add(dimension)
        return self.counts.get(dimension, DIMENSIONS[dimension][0])

    def each(self, dimension: str, entry: Callable[[int], T]) -> list[T]:
        return [entry(index) for index in range(self[dimension])]

    def __str__(self) -> str:
        return " by ".join(f"{count:,} {dimension}" for dimension, count in self.counts.items())
