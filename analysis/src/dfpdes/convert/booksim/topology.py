"""BookSim's topologies and their routing functions."""

import itertools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from .. import anynet
from ..conversion import counted, listed
from ..network import MOST_PORTS, MOST_ROUTERS, Cable, Network
from ..network_study import add_network
from .study import Study

_MOST_ENDPOINTS = 2**24 - 1


class Topology(NamedTuple):
    endpoints: int
    # The VCs that the routing needs, or on a graph the most that it may need.
    vcs: int
    # Whether BookSim numbers the endpoints across the chip, and dfpdes router by router.
    is_renumbered: bool = False


class _Routing(NamedTuple):
    algorithm: str
    vcs: int


def _route(study: Study, same: dict[str, _Routing], nearest: dict[str, _Routing] | None = None) -> int:
    """Chooses the routing, and returns its VCs. The first of `same` also stands in for an unknown function."""
    name = study.settings.text("routing_function")
    routing = same.get(name) or (nearest or {}).get(name) or next(iter(same.values()))
    if name not in same:
        study.drop("routing_function", f"no routing matches it, so routing.algorithm = {routing.algorithm} stands in")
    study.set("routing", algorithm=routing.algorithm)
    return routing.vcs


def _all(names: str, algorithm: str, vcs: int) -> dict[str, _Routing]:
    return dict.fromkeys(names.split(), _Routing(algorithm, vcs))


def _radix_and_dimensions(study: Study, most: int = _MOST_ENDPOINTS) -> tuple[int, int]:
    k, n = study.settings.integer("k", 2, MOST_PORTS), study.settings.integer("n", 1, 24)
    if k**n > most:
        raise study.settings.error("n", f"with k = {k}, the network is larger than the limit of {most:,}")
    return k, n


def _found(study: Study, routers: int, endpoints: int, rest: str) -> None:
    study.conversion.found.append(
        f"{study.settings.shown('topology')}: {counted(routers, 'router')}, {counted(endpoints, 'endpoint')}, {rest}."
    )


def _latencies(study: Study, between_routers: float, to_hosts: float = 1) -> None:
    study.set("link", latency=study.time(between_routers, "topology"))
    study.set("link.host", latency=study.time(to_hosts, "topology"))


def _has_chip_latencies(study: Study) -> bool:
    return study.settings.integer("use_noc_latency") == 1


def _graph(study: Study, network: Network, same: dict[str, _Routing], is_renumbered: bool = False) -> Topology:
    shape = add_network(network, study.conversion, study.output)
    study.conversion.found.append(f"{study.settings.shown('topology')}, which becomes a graph.")
    if "routing" in study.conversion.config:
        algorithm = study.conversion.config["routing"]["algorithm"]
        study.drop("routing_function", f"paths this long may need more VCs than there are, so {algorithm} stands in")
        return Topology(network.endpoints, 1, is_renumbered)
    _route(study, same)
    return Topology(network.endpoints, shape.diameter // 2 + 1, is_renumbered)


def _listed(study: Study, endpoints: dict[str, int], links: Iterable[tuple[str, str, int]]) -> Network:
    """From each router's endpoints, and each link's ends and cycles."""
    network = Network(study.settings.path)
    for router, count in endpoints.items():
        network.add_router(router, 0)
        if count:
            network.add_endpoints(router, 0, Cable(latency=study.cycle), count=count)
    for one, other, cycles in links:
        study.time(cycles, "topology")
        network.add_link(one, other, 0, Cable(latency=cycles * study.cycle))
    return network


def _dragonfly(study: Study) -> Topology:
    k = study.settings.integer("k", 1, 40)
    if study.settings.is_given("n") and study.settings.integer("n") != 1:
        raise study.settings.error("n", "BookSim's Dragonfly needs n = 1")
    groups = 2 * k * k + 1
    routers = 2 * k * groups
    study.set("topology", type="dragonfly", endpoints_per_router=k, routers_per_group=2 * k)
    study.set("topology", global_links_per_router=k, arrangement="absolute")
    for link_class, cycles in (("host", 1), ("local", 10), ("global", 100)):
        study.set(f"link.{link_class}", latency=study.time(cycles, "topology"))
    cables = f"{routers * (2 * k - 1) // 2:,} local and {routers * k // 2:,} global cables"
    _found(study, routers, routers * k, f"p = h = {k}, a = {2 * k}, {groups:,} groups, and {cables}")
    vcs = _route(study, _all("min", "minimal", 2) | _all("ugal", "ugal", 4))
    if study.settings.text("routing_function") == "ugal":
        study.set("routing", via="router", weights="fixed", bias=f"{30 * study.flit}B")
        study.conversion.assumed.append("UGAL detours through a third group; BookSim's may draw any group.")
    return Topology(routers * k, vcs)


def _grid_links(k: int, n: int, closed: bool, cycles: int) -> Iterable[tuple[str, str, int]]:
    for router, stride in itertools.product(range(k**n), (k**dimension for dimension in range(n))):
        place = router // stride % k
        if closed or place < k - 1:
            yield str(router), str(router + ((place + 1) % k - place) * stride), cycles


def _grid(study: Study) -> Topology:
    kind = study.settings.text("topology")
    k, n = _radix_and_dimensions(study)
    closed = kind == "torus"
    cycles = 2 if _has_chip_latencies(study) and closed else 1
    ordered = "dim_order dor dim_order_bal" if closed else "dim_order dor"
    if n > 6 and k > 2:
        _radix_and_dimensions(study, MOST_ROUTERS)
        network = _listed(study, dict.fromkeys(map(str, range(k**n)), 1), _grid_links(k, n, closed, cycles))
        return _graph(study, network, _all("min_adapt", "adaptive", 0))
    if n > 16:
        raise study.settings.error("n", "a hypercube may have 16 dimensions")
    study.set("topology", type=kind if n <= 6 else "hyperx", dimensions="x".join([str(k)] * n), endpoints_per_router=1)
    _latencies(study, cycles)
    cables = n * k ** (n - 1) * (k if closed else k - 1)
    _found(study, k**n, k**n, f"{counted(cables, 'cable')} and a diameter of {n * (k // 2 if closed else k - 1):,}")
    if n > 6:
        study.set("topology", parallel_links=1 + closed)
        return Topology(k**n, _route(study, _all(ordered, "minimal", 1) | _all("valiant", "valiant", 2)))
    if closed:
        study.set("topology", balance_vcs=study.settings.text("routing_function") == "dim_order_bal")
    each = 1 + closed
    same = _all(ordered, "dimension_order", each) | _all("valiant", "valiant", 2 * each)
    return Topology(k**n, _route(study, same, _all("valiant_ni", "valiant", 2 * each)))


def _chip(study: Study, k: int) -> tuple[int, int]:
    """The endpoints of a router, and how many of them lie along each side."""
    settings = study.settings
    each, side = settings.integer("c", 1, 1024), settings.integer("xr", 1, 32)
    if each != side * settings.integer("yr", 1, 32) or side * side != each:
        raise settings.error("c", "BookSim needs xr = yr, and c = xr * yr")
    for key in ("x", "y"):
        if settings.integer(key) != k:
            study.drop(key, f"routers are laid out {k} to a side")
    return each, side


def _concentrated_mesh(study: Study) -> Topology:
    k, n = _radix_and_dimensions(study, MOST_ROUTERS)
    if n != 2:
        raise study.settings.error("n", "BookSim's cmesh needs n = 2")
    each, side = _chip(study, k)
    cycles = side if _has_chip_latencies(study) else 1
    if study.settings.text("routing_function") in ("dor", "xy_yx"):
        # Express channels span half of each edge.
        far = side * k // 2 if _has_chip_latencies(study) else 1
        edges = [(0, 1), (k * (k - 1), 1), (0, k), (k - 1, k)]
        express = [(str(a + i * step), str(a + (i + k // 2) * step), far) for a, step in edges for i in range(k // 2)]
        network = _listed(
            study, dict.fromkeys(map(str, range(k * k)), each), [*_grid_links(k, 2, False, cycles), *express]
        )
        return _graph(study, network, _all("min", "minimal", 0), each > 1)
    study.set("topology", type="mesh", dimensions=f"{k}x{k}", endpoints_per_router=each)
    _latencies(study, cycles)
    _found(study, k * k, k * k * each, f"and {counted(2 * k * (k - 1), 'cable')} without the unused express channels")
    return Topology(k * k * each, _route(study, _all("dor_no_express", "dimension_order", 1)), each > 1)


def _flattened_butterfly(study: Study) -> Topology:
    k, n = _radix_and_dimensions(study, 2**16)
    each, side = _chip(study, k)
    study.set("topology", type="hyperx", dimensions="x".join([str(k)] * n), endpoints_per_router=each)
    if _has_chip_latencies(study):
        # A channel takes a cycle for each endpoint that it passes. Further dimensions run along the chip's second side.
        strides = [1, *(k**dimension for dimension in range(n - 1))]
        offsets = [max(abs(at - side // 2) + (side % 2 == 0 and at >= side // 2) - 1, 0) for at in range(side)]
        mean = side * (k + 1) / 3 * sum(strides) / n
        _latencies(study, mean, 1 + 2 * sum(offsets) / side)
        if k > 2 or n > 2 or side > 3:
            study.drop("use_noc_latency", f"channels differ in length, but all take the mean of {mean:.4g} cycles")
    else:
        _latencies(study, 1)
    _found(study, k**n, k**n * each, f"and {counted(k**n * n * (k - 1) // 2, 'cable')}")
    same = _all("ran_min", "minimal", 1) | _all("valiant", "valiant", 2)
    return Topology(k**n * each, _route(study, same, _all("ugal ugal_pni ugal_xyyx", "ugal", 2)), each > 1)


_TREE_ROUTINGS = _all("nca", "spray", 1) | _all("anca", "adaptive", 1)


def _tree(study: Study, k: int, sizes: list[int], parents: Callable[[int, int], Iterable[int]]) -> Topology:
    """`sizes` are those of the levels from the leaves up, and `parents` takes a level and a position in it."""
    routers = {f"{level}.{at}": 0 if level else k for level, size in enumerate(sizes) for at in range(size)}
    links = (
        (f"{level}.{at}", f"{level + 1}.{parent}", 1)
        for level, size in enumerate(sizes[:-1])
        for at in range(size)
        for parent in parents(level, at)
    )
    return _graph(study, _listed(study, routers, links), _TREE_ROUTINGS)._replace(vcs=1)


def _fat_tree(study: Study) -> Topology:
    k, n = _radix_and_dimensions(study)
    width = k ** (n - 1)
    if n not in (2, 3):
        if n * width > MOST_ROUTERS:
            raise study.settings.error("n", f"with k = {k}, there are more routers than the limit of {MOST_ROUTERS:,}")
        return _tree(study, k, [width] * n, lambda up, at: (at + (i - at // k**up % k) * k**up for i in range(k)))
    if n == 2:
        study.set("topology", type="leaf_spine", leaves=k, spines=k, endpoints_per_leaf=k)
    else:
        study.set("topology", type="fat_tree", pods=k, leaves_per_pod=k, spines_per_pod=k, cores=k * k)
        study.set("topology", endpoints_per_leaf=k)
    _latencies(study, 1)
    _found(study, n * width, k**n, f"and {counted((n - 1) * k**n, 'cable')}")
    return Topology(k**n, _route(study, _TREE_ROUTINGS))


def _fixed_tree(study: Study) -> Topology:
    if _radix_and_dimensions(study) != (4, 3):
        raise study.settings.error("topology", "BookSim needs k = 4 and n = 3 for it")
    if study.settings.text("topology") == "qtree":
        return _tree(study, 4, [16, 4, 1], lambda _, at: [at // 4])
    return _tree(study, 4, [16, 8, 4], lambda level, at: range(4) if level else [at // 4 * 2, at // 4 * 2 + 1])


def _butterfly(study: Study) -> Topology:
    k, n = _radix_and_dimensions(study)
    if n > 1:
        raise study.settings.error(
            "topology", "its channels run one way, and cables here run both; topology=fattree is its folded form"
        )
    return _graph(study, _listed(study, {"0": k}, []), _all("dest_tag", "minimal", 0))


def _any_network(study: Study) -> Topology:
    name = study.settings.whole("network_file")
    # BookSim looks in the current folder.
    path = next((path for path in (study.settings.path.parent / name, Path(name)) if os.path.isfile(path)), None)
    if not path:
        raise study.settings.error("network_file", "there is no such file beside this one, or in the current folder")
    study.conversion.inputs.append(path)
    network = anynet.read(path, study.cycle, study.conversion)
    topology = _graph(study, network, _all("min", "minimal", 0))
    study.conversion.assumed.append(
        "Packets spread over all paths of the fewest hops; BookSim keeps one path, of the least latency."
    )
    return topology


_TOPOLOGIES = {
    "torus": _grid,
    "mesh": _grid,
    "cmesh": _concentrated_mesh,
    "flatfly": _flattened_butterfly,
    "dragonflynew": _dragonfly,
    "fattree": _fat_tree,
    "qtree": _fixed_tree,
    "tree4": _fixed_tree,
    "fly": _butterfly,
    "anynet": _any_network,
}


def add_topology(study: Study) -> Topology:
    add = _TOPOLOGIES.get(study.settings.text("topology"))
    if not add:
        raise study.settings.error("topology", f"BookSim 2 has only {listed(_TOPOLOGIES)}")
    return add(study)
