"""What the tests of computed routes share: the network and the paths of a run, as its results file has them."""

from collections import defaultdict
from typing import NamedTuple

import networkx as nx
from harness import check, delivered

# A packet takes 1 ns on a link.
COMMON = """
[link]
bandwidth = 64GB/s
latency = 5ns
[router]
delay = 2ns
[nic]
packet_size = 64B
[traffic]
load = 0.2
[run]
warmup = 0ns
measure = 2us
drain = 2us
"""


class Route(NamedTuple):
    source: int
    destination: int
    routers: tuple
    links: tuple  # Each is (router, port).
    vcs: tuple  # On those links.


class Traced(NamedTuple):
    result: dict
    graph: nx.MultiDiGraph  # The key of an edge is its port.
    home: dict  # The router of each NIC.
    routes: dict  # How many packets took each Route.


def torus(dimensions, endpoints):
    return ["topology.type=torus", f"topology.dimensions={dimensions}", f"topology.endpoints_per_router={endpoints}"]


def traced(sim, *keys, study=COMMON):
    result = sim.run(sim.study(study), *keys, "output.trace_packets=100%", out="traced.h5")
    with sim.open("traced.h5") as file:
        links, hops, packets = file["runs/0/links"][()], file["runs/0/hops"][()], delivered(file["runs/0/packets"])
    (sim.folder / "traced.h5").unlink()
    graph, home, steps, routes = nx.MultiDiGraph(), {}, defaultdict(list), defaultdict(int)
    for start, end, port, from_nic, to_nic in links[["from", "to", "port", "from_nic", "to_nic"]].tolist():
        if from_nic:
            home[start] = end
        elif not to_nic:
            graph.add_edge(start, end, port)
    for source, counter, *step in hops[["source", "counter", "hop", "router", "out_port", "vc"]].tolist():
        steps[source, counter].append(step)
    for source, counter, destination in packets[["source", "counter", "destination"]].tolist():
        _, routers, ports, vcs = zip(*sorted(steps[source, counter]), strict=True)
        routes[Route(source, destination, routers, tuple(zip(routers, ports[:-1], strict=False)), vcs[:-1])] += 1
    return Traced(result, graph, home, routes)


def dependencies(routes):
    """The channel dependency graph."""
    graph = nx.DiGraph()
    for route in routes:
        nx.add_path(graph, zip(route.links, route.vcs, strict=True))
    return graph


def listed(sim, graph, endpoints):
    """The keys for a graph whose edges may have a `count` and `GBps`. `endpoints` is for all routers, or by router."""
    counts = endpoints if isinstance(endpoints, dict) else dict.fromkeys(graph, endpoints)
    lines = [f"router r{router} group={router}" for router in sorted(graph)]
    lines += [f"endpoint r{router} count={count}" for router, count in sorted(counts.items())]
    for one, other, data in graph.edges(data=True):
        lines.append(f"link r{one} r{other} count={data.get('count', 1)} bandwidth={data.get('GBps', 64)}GB/s")
    (sim.folder / "network.graph").write_text("\n".join(lines))
    return ["topology.type=graph", f"topology.file={sim.folder / 'network.graph'}"]


def checked(sim, *keys):
    return check(sim, sim.study(COMMON), *keys, status=None)


def throughput(sim, *keys):
    full = "traffic.load=1", "run.warmup=1us", "run.measure=1us", "run.drain=0us", "link.buffer=32packets"
    return sim.run(sim.study(COMMON), *full, *keys)["accepted_load"]
