"""The parts that hold one call's cost to its bounds."""

import itertools
import random
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from . import scenarios, wire
from .harness import MIB, Stress
from .manifests import KRUISE, resource
from .probe import CAP_MIB, Outcome, Probe, call, probing
from .scenarios import SCENARIOS, Scenario
from .shape import DIMENSIONS, Shape
from .wire import Request, nested

LARGEST_REQUEST = 4 * MIB


def plain_sets(shape: Shape, app: str, variables: int = 0) -> Request:
    def sidecar_set(index: int) -> wire.Json:
        env = [{"name": f"V{position}"} for position in range(variables)]
        spec = {
            "selector": {"matchLabels": {"app": app}},
            "containers": [{"name": f"s{index}", "image": "s", "env": env}],
        }
        return resource(KRUISE, "SidecarSet", f"set{index}", spec=spec)

    pod = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "app", "image": "app"}]}}
    pods = wire.admissions(4, [pod] * shape["arrivals"])
    return wire.request("PlanInjection", wire.objects(shape.each("sets", sidecar_set)), pods)


def extreme_requests() -> Iterator[tuple[str, Request]]:
    yield "3,000 SidecarSets, 4,000 pods, none matching", plain_sets(Shape({"sets": 3000, "arrivals": 4000}), "none")
    huge_revision = Shape({"revision bytes": 40_000, "replicas": 100_000})
    yield "Facts: a 40 KB revision, 100,000 creations", scenarios.update_facts(huge_revision)
    yield "A sidecar of 1,000 variables, 2,000 pods", plain_sets(Shape({"arrivals": 2000}), "web", variables=1000)
    heavy = scenarios.clone_set_objects(Shape({"variables": 110_000}))[:1]
    yield "A CloneSet with 110,000 variables", wire.request("PlanUpdate", wire.objects(heavy))
    many_rows = Shape({"subsets": 2000, "pods": 100, "revisions": 100})
    yield "2,000 subsets, 100 pods of different revisions", scenarios.spread_upkeep(many_rows)
    yield "7 million empty failures", wire.request("PlanUpdate", nested(6) * 7_000_000)
    yield "7 million empty listings", wire.request("PlanUpdate", nested(3, nested(3) * 7_000_000))
    yield "7 million empty subsets", wire.request("PlanSpread", nested(4, nested(2) * 7_000_000))
    yield "7 million empty admissions", wire.request("PlanInjection", nested(4) * 7_000_000)
    for title, item in {
        "A pod of 4 million empty statuses": '{"kind":"Pod","metadata":{"name":"a"},"status":{"conditions":[%s{}]}}',
        "A List of 4 million empty items": '{"kind":"List","items":[%s{}]}',
    }.items():
        given = nested(3, nested(1, nested(1, item % ("{}," * 4_000_000))))
        yield title, wire.request("PlanUpdate", wire.objects(scenarios.clone_set_objects(Shape())), given)


def extremes(stress: Stress) -> None:
    """Requests that once took gigabytes, each to a new server capped at 400 MiB."""
    for title, request in extreme_requests():
        with probing(stress) as probe:
            outcome = probe.measure(request)
            lives_on = probe.measure(scenarios.injection(Shape())).is_planned
        stress.check(
            outcome.is_within_bounds and lives_on, f"{title} ({len(request.message) / MIB:.2f} MiB): {outcome}"
        )


def dimensions_of(scenario: Scenario) -> list[str]:
    shape = Shape()
    scenario(shape)
    return sorted(shape.asked)


def shrinking(scenario: Scenario, pair: tuple[str, str]) -> Iterator[Shape]:
    """From the largest shape that fits in a request down, each a quarter of the last."""

    def size(first: int, second: int) -> int:
        return len(scenario(Shape(dict(zip(pair, (first, second), strict=True)))).message)

    # A request's size is linear in each of the two, so four small ones give it for any.
    few = 10
    base, both = size(few, few), size(2 * few, 2 * few)
    along = [size(2 * few, few) - base, size(few, 2 * few) - base]
    for halvings in range(10):
        first, second = (max(DIMENSIONS[dimension][1] >> halvings, few) for dimension in pair)
        across, down = first / few - 1, second / few - 1
        if base + along[0] * across + along[1] * down + (both - base - sum(along)) * across * down <= LARGEST_REQUEST:
            yield Shape(dict(zip(pair, (first, second), strict=True)))


def try_product(probe: Probe, scenario: Scenario, pair: tuple[str, str]) -> Iterator[tuple[str, Outcome]]:
    """Until one is planned, since the costliest request is the one just within the limits."""
    for shape in shrinking(scenario, pair):
        outcome = probe.measure(scenario(shape))
        yield f"{scenario.__name__}: {shape}", outcome
        if outcome.is_planned or not outcome.is_within_bounds:
            return


def products(stress: Stress) -> None:
    """Each pair of a request's dimensions made large, for every RPC and both forms."""
    pairs = [(scenario, pair) for scenario in SCENARIOS for pair in itertools.combinations(dimensions_of(scenario), 2)]
    pairs = [(each, pair) for each, pair in pairs if re.search(stress.only, f"{each.__name__}: {' by '.join(pair)}")]
    chosen = random.Random(0).sample(pairs, min(len(pairs), round(len(pairs) * stress.scale) or 1))
    tried: list[tuple[str, Outcome]] = []
    with probing(stress) as probe:
        for title, outcome in itertools.chain.from_iterable(try_product(probe, *product) for product in chosen):
            tried.append((title, outcome))
            if not outcome.is_within_bounds:
                stress.check(False, f"{title}: {outcome}")
    planned = sum(outcome.is_planned for _, outcome in tried)
    stress.check(
        bool(tried), f"{len(chosen)} of {len(pairs)} products in {len(tried)} calls, {planned} of them planned"
    )
    if tried:
        print("slowest, {}: {}".format(*max(tried, key=lambda entry: entry[1].cpu_seconds)))
        print("largest, {}: {}".format(*max(tried, key=lambda entry: entry[1].peak_mib)))


def crowding(stress: Stress) -> None:
    """Ordinary admissions beside eight of 170 SidecarSets by 220 pods."""
    heavy = plain_sets(Shape({"sets": 170, "arrivals": 220}), "web")
    # Too large to be planned where it arrives, so it needs a worker.
    ordinary = scenarios.injection(Shape({"sets": 3, "revision bytes": 70_000}))
    with stress.server("--admission-workers=2", memory_mib=CAP_MIB) as server, ThreadPoolExecutor(8) as callers:
        crowd = [callers.submit(call, server.address, heavy) for _ in range(8)]
        beside = []
        while not all(caller.done() for caller in crowd):
            time.sleep(0.02)
            beside.append(call(server.address, ordinary))
        print("the eight: " + "; ".join(sorted({caller.result().message for caller in crowd})))
        stress.check(all(answer.code == "OK" for answer in beside), f"all {len(beside)} ordinary admissions succeeded")
        longest = max((answer.seconds for answer in beside), default=0)
        stress.check(longest <= 0.5, f"the slowest took {longest:.2f} s (0.5)")
