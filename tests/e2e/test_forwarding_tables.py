"""Min-hop, up/down and DFSSSP, each against a model of its rule in NetworkX."""

import re
from collections import Counter
from itertools import pairwise

import networkx as nx
import pytest
from harness import balanced
from pytest import approx
from routes import COMMON, checked, dependencies, listed, torus, traced

TORUS = torus("5x4", 2)
DRAGONFLY = ["topology.routers_per_group=3", "topology.global_links_per_router=2", "topology.endpoints_per_router=1"]
LEAF_SPINE = ["topology.type=leaf_spine", "topology.leaves=4", "topology.spines=4", "topology.endpoints_per_leaf=4"]


def tables(run):
    """The route from each router to each endpoint of another, of which there must be exactly one."""
    found = {}
    for route in run.routes:
        if route.links:
            assert found.setdefault((route.routers[0], route.destination), route)[2:] == route[2:]
    assert len(found) == len(run.home) * (len(set(run.home.values())) - 1)
    return found


def test_min_hop_takes_the_least_used_of_the_shortest_links(sim):
    run = traced(sim, *TORUS, "routing.algorithm=minhop")
    distance, uses = dict(nx.all_pairs_shortest_path_length(run.graph)), Counter()
    for (router, destination), route in sorted(tables(run).items()):
        left = distance[run.home[destination]]
        ways = [(to, port) for _, to, port in run.graph.edges(router, keys=True) if left[to] < left[router]]
        _, port = min(ways, key=lambda way: (uses[router, way[1]], way))
        assert route.links[0] == (router, port) and len(route.links) == left[router] and set(route.vcs) == {0}
        uses[router, port] += 1


def test_check_prints_a_cycle_that_min_hop_has(sim):
    waits = dependencies(tables(traced(sim, *DRAGONFLY, "routing.algorithm=minhop")).values())
    said = sim.call("check", sim.study(COMMON), *DRAGONFLY, "routing.algorithm=minhop", status=None).stdout
    cycle = [((int(router), int(port)), 0) for router, port in re.findall(r"router (\d+) port (\d+) ->", said)]
    assert "POSSIBLE" in said and len(cycle) > 2 and nx.is_path(waits, [*cycle, cycle[0]])


@pytest.mark.parametrize("algorithm", ["minhop", "updown", "dfsssp"])
def test_check_has_the_bound_and_the_dependencies_of_the_routes_that_packets_take(sim, algorithm):
    """Two routers have no endpoints, so some of their entries lie on no route. One cable is slow."""
    graph = nx.petersen_graph()
    graph.edges[0, 1]["GBps"] = 16
    keys = *listed(sim, graph, {router: 1 + router % 2 for router in range(8)}), f"routing.algorithm={algorithm}"
    run, found, loads = traced(sim, *keys, "traffic.load=0.1"), checked(sim, *keys), Counter()
    senders = Counter(run.home.values())
    for (router, _), route in tables(run).items():
        for ends in pairwise(route.routers):
            loads[ends] += senders[router] / (len(run.home) - 1) * 64 / graph.edges[ends].get("GBps", 64)
    # Host links have the rate of [link].
    assert found["throughput_bound"] == approx(1 / max(loads.values())) and found["bottleneck"] != "host"
    assert found["proof"]["dependencies"] == dependencies(run.routes).number_of_edges()


@pytest.mark.parametrize(("network", "root"), [(TORUS, "auto"), (DRAGONFLY, 7)])
def test_up_down_takes_the_shortest_route_that_never_climbs_again(sim, network, root):
    run = traced(sim, *network, "routing.algorithm=updown", f"routing.root={root}", "traffic.load=0.15")
    depth = nx.single_source_shortest_path_length(run.graph, 0 if root == "auto" else root)
    legal = nx.DiGraph()  # Of a router, and whether the packet has gone down.
    for one, other in run.graph.edges():
        down = (depth[one], one) < (depth[other], other)
        legal.add_edges_from(((one, fell), (other, down)) for fell in {False, down})
    distance, extra = dict(nx.all_pairs_shortest_path_length(legal)), []
    for route in tables(run).values():
        falls = [(depth[one], one) < (depth[other], other) for one, other in pairwise(route.routers)]
        assert falls == sorted(falls) and set(route.vcs) == {0}
        reach = distance[route.routers[0], False]
        extra.append(len(falls) - min(reach.get((route.routers[-1], fell), 99) for fell in (False, True)))
    # A table cannot tell how a packet has come, which lengthens a few routes.
    assert sum(extra) <= 0.02 * len(extra)
    assert nx.is_directed_acyclic_graph(dependencies(run.routes))


@pytest.mark.parametrize("network", [TORUS, DRAGONFLY])
def test_dfsssp_takes_dijkstras_paths_on_lanes_without_cycles(sim, network):
    run = traced(sim, *network, "routing.algorithm=dfsssp")
    routes, senders = tables(run), Counter(run.home.values())
    weight = {(router, port): len(run.home) ** 2 for router, _, port in run.graph.edges}
    for destination, last in sorted(run.home.items()):
        least = nx.shortest_path_length(
            run.graph.reverse(copy=False), last, weight=lambda _, start, ports: min(weight[start, p] for p in ports)
        )
        tree = [routes[router, destination] for router in senders if router != last]
        assert all(sum(weight[link] for link in route.links) == least[route.routers[0]] for route in tree)
        for route in tree:
            for link in route.links:
                weight[link] += senders[route.routers[0]]
    assert all(len(set(route.vcs)) == 1 for route in routes.values())
    waits, found = dependencies(routes.values()), checked(sim, *network, "routing.algorithm=dfsssp")
    lanes = 1 + max(route.vcs[0] for route in routes.values())
    assert nx.is_directed_acyclic_graph(waits) and lanes > 1
    assert (found["deadlock_free"], found["virtual_channels"]) == (True, lanes)
    assert found["proof"]["dependencies"] == waits.number_of_edges()
    too_few = f"routing.max_lanes={lanes - 1}"
    sim.refused(sim.study(COMMON), *network, "routing.algorithm=dfsssp", too_few, naming="routing.max_lanes")


@pytest.mark.parametrize("algorithm", ["minhop", "updown", "dfsssp"])
def test_a_tree_for_each_endpoint_carries_a_shift_at_full_rate_and_one_for_each_leaf_a_quarter(sim, algorithm):
    keys = (*LEAF_SPINE, f"routing.algorithm={algorithm}", "traffic.pattern=shift", "traffic.shift=4", "traffic.load=1")
    for trees, load in (("auto", 1), (1, 0.25)):
        result = sim.run(sim.study(COMMON), *keys, f"routing.trees={trees}", "run.warmup=1us", "run.measure=1us")
        assert result["accepted_load"] == approx(load, rel=0.01)


def test_min_hop_uses_one_core_for_each_aggregation_switch_unless_it_scatters(sim):
    """A leaf and the switch above it both take their k-th link for a leaf's k-th endpoint."""
    keys = "topology.type=fat_tree", "topology.radix=6", "routing.algorithm=minhop", "run.measure=100ns"
    for scatters, cores in (("false", 3), ("true", 9)):
        routes = traced(sim, *keys, f"routing.scatter_ports={scatters}").routes
        assert len({route.routers[2] for route in routes if len(route.links) == 4}) == cores


def test_min_hop_deadlocks_on_a_ring_where_the_others_do_not(sim):
    keys = (*torus("8", 2), "traffic.load=1", "link.buffer=2packets")
    sim.call(sim.study(COMMON), *keys, "routing.algorithm=minhop", "-o", "none", status=3)
    for algorithm in ("updown", "dfsssp"):
        assert sim.run(sim.study(COMMON), *keys, f"routing.algorithm={algorithm}")["accepted_load"] > 0.01


def test_what_is_too_large_or_absent_is_refused(sim):
    study = sim.study(COMMON)
    sim.refused("check", study, *balanced(16), "routing.algorithm=minhop", naming="too large for minhop")
    sim.refused(study, *TORUS, "routing.algorithm=updown", "routing.root=20", naming="from 0 to 19")
    sim.refused(study, *torus(258, 1), "routing.algorithm=updown", naming="256 hops here, and the limit is 255")
    assert checked(sim, *torus(257, 1), "routing.algorithm=updown")["deadlock_free"]
    sim.refused(study, *torus("54x54", 1), "routing.algorithm=dfsssp", naming=("too large for dfsssp", "2916 routers"))
