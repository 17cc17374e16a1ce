"""k shortest paths, the controller, traffic engineering and source routes, against NetworkX and against theory."""

from collections import Counter, defaultdict
from itertools import islice

import networkx as nx
import pytest
from harness import balanced
from pytest import approx
from routes import COMMON, checked, dependencies, listed, throughput, torus, traced

TE = "routing.algorithm=traffic-engineering"
SOURCE = "routing.algorithm=source"
FAT_TREE = ["topology.type=fat_tree", "topology.radix=6"]
LEAF_SPINE = ["topology.type=leaf_spine", "topology.leaves=4", "topology.spines=4", "topology.endpoints_per_leaf=4"]


def shift(by):
    return "traffic.pattern=shift", f"traffic.shift={by}"


def paths_by_pair(run):
    paths = defaultdict(set)
    for route in run.routes:
        paths[route.source, route.destination].add(route.routers)
    return paths


def test_ksp_has_paths_as_short_as_yens(sim):
    graph = nx.random_regular_graph(3, 10, seed=1)
    graph.add_edge(0, 10, count=2)  # A router that hangs by one trunk, so that a pair has a single path.
    keys = *listed(sim, graph, 1), "routing.algorithm=ksp", "routing.paths=5", "routing.split=packet"
    run, found = traced(sim, *keys, "run.measure=5us"), checked(sim, *keys)
    paths, longest = paths_by_pair(run), nx.diameter(graph) + 2
    assert len(paths) == 11 * 10
    for (source, destination), ours in paths.items():
        yens = [len(path) for path in islice(nx.shortest_simple_paths(graph, source, destination), 5)]
        assert sorted(map(len, ours)) == [length for length in yens if length <= longest + 1]
        assert all(nx.is_simple_path(graph, list(path)) for path in ours)
    waits = dependencies(run.routes)
    assert nx.is_directed_acyclic_graph(waits) and found["deadlock_free"]
    assert found["proof"]["dependencies"] == waits.number_of_edges()
    assert all(len(own) == 1 for own in paths_by_pair(traced(sim, *keys[:-1])).values())


def test_ksp_uses_the_longer_paths_that_spraying_leaves_idle(sim):
    """Of a pair's 4 shortest paths in a complete graph of 5, one is direct. Its 8 endpoints fill all 4 at 0.5."""
    keys = listed(sim, nx.complete_graph(5), {0: 8, 1: 8})
    ksp = "routing.algorithm=ksp", "routing.paths=4", "routing.split=packet", "traffic.load=0.45"
    assert throughput(sim, *keys, *shift(8), *ksp) == approx(0.45, rel=0.03)
    assert throughput(sim, *keys, *shift(8), "routing.algorithm=spray") == approx(1 / 8, rel=0.01)


def test_the_controller_reaches_the_bound_of_adversarial_traffic(sim):
    """Of a group's 8 global links, one leads straight there, and a detour takes two."""
    keys = *balanced(2), *shift(8), "link.local.bandwidth=256GB/s", "routing.algorithm=sdn", "routing.detour_paths=32"
    assert throughput(sim, *keys, "traffic.load=0.55") == approx(0.55, rel=0.02)
    assert throughput(sim, *keys) == approx((1 + 7 / 2) / 8, rel=0.03)


def test_the_controller_leaves_small_flows_to_ugal_and_new_ones_until_its_delay_is_over(sim):
    study = sim.study(COMMON + "[phase.later]\nstart = 500ns\npattern = permutation\n")
    keys = *balanced(2), "run.measure=1us"
    ugal = sim.run(study, *keys, "routing.algorithm=ugal")
    keys += "routing.algorithm=sdn", "routing.large_flow=10%"
    assert sim.run(study, *keys, "routing.delay=1ms")["digest"] == ugal["digest"]
    sim.run(study, *keys, "routing.delay=200ns", out="run.h5")
    with sim.open("run.h5") as file:
        planned = dict(file["runs/0/counters"][()][["name", "value"]].tolist())[b"planned_choices"]
    assert planned == approx(0.3 * ugal["packets_measured"], rel=0.1)


@pytest.mark.parametrize("spread", [0, 0.5, 1])
def test_traffic_engineering_finds_the_optimum_that_its_hedge_allows(sim, spread):
    """Six routers, all linked. Under uniform traffic, a share x that goes directly loads every link by 2 - x."""
    keys = *listed(sim, nx.complete_graph(6), 4), TE, "routing.split=packet", f"routing.spread={spread}"
    direct = min(1, 1 / (5 * spread)) if spread else 1
    result = sim.run(sim.study(COMMON), *keys)
    assert result["nonminimal_fraction"] == approx(20 / 23 * (1 - direct), abs=0.02)
    assert checked(sim, *keys)["virtual_channels"] == 2


def test_traffic_engineering_balances_unequal_trunks(sim):
    """Routers 0 and 1 exchange 8 endpoints' traffic, and get their maximum flow."""
    graph = nx.Graph([(0, 1, {"GBps": 32})])
    for middle, (count, rate) in enumerate([(2, 64), (1, 16), (1, 64)], 2):
        graph.add_edges_from([(0, middle, {"count": count, "GBps": rate}), (middle, 1, {"count": 2})])
    nx.set_edge_attributes(
        graph, {(a, b): d.get("count", 1) * d.get("GBps", 64) for a, b, d in graph.edges.data()}, "c"
    )
    keys = listed(sim, graph, {0: 8, 1: 8})
    most = nx.maximum_flow_value(graph, 0, 1, capacity="c") / (8 * 64)
    keys += [*shift(8), TE, "routing.split=packet", "link.buffer=256packets", f"traffic.load={0.95 * most}"]
    assert throughput(sim, *keys) == approx(0.95 * most, rel=0.02)
    assert throughput(sim, *keys, "routing.forecast=uniform") == approx(0.95 * most, rel=0.02)


def test_traffic_engineering_shares_a_trunk_by_its_links_rates(sim):
    keys = listed(sim, nx.MultiGraph([(0, 1, {"GBps": 16}), (0, 1, {"GBps": 112})]), 2)
    keys += [*shift(2), TE, "routing.split=packet", "link.buffer=256packets", "traffic.load=0.9"]
    assert throughput(sim, *keys) == approx(0.9, rel=0.02)


def test_paths_that_are_too_long_are_refused_before_they_are_found(sim):
    sim.refused(sim.study(COMMON), *torus(511, 1), TE, naming="256 hops here; the limit is 255")
    sim.refused(sim.study(COMMON), *torus(124, 1), "routing.algorithm=ksp", naming="at least 33 VCs")


def test_source_routes_on_a_long_line_need_one_vc(sim):
    facts = checked(sim, *listed(sim, nx.path_graph(80), 1), SOURCE)
    assert (facts["virtual_channels"], facts["deadlock_free"]) == (1, True)


def test_the_leaves_of_a_block_share_their_weights_but_not_their_last_hop(sim):
    keys = *FAT_TREE, TE, "routing.split=packet", "run.measure=300ns"
    run, found = traced(sim, *keys), checked(sim, *keys)
    distance = dict(nx.all_pairs_shortest_path_length(run.graph))
    for route in run.routes:
        assert route.routers[-1] == run.home[route.destination]
        assert len(route.links) == distance[route.routers[0]][route.routers[-1]]
    assert (found["deadlock_free"], found["virtual_channels"]) == (True, 1)


@pytest.mark.parametrize("network", [FAT_TREE, [*LEAF_SPINE, "topology.spines=2", "topology.parallel_links=2"]])
def test_dealt_paths_of_a_permutation_share_no_link(sim, network):
    run = traced(sim, *network, SOURCE, "traffic.pattern=permutation", "run.measure=100ns")
    assert len(run.routes) == len(run.home)
    assert set(Counter(link for route in run.routes for link in route.links).values()) == {1}


def test_dealt_paths_carry_all_but_their_header_where_ecmp_carries_about_half(sim):
    keys = *FAT_TREE, "traffic.pattern=permutation"
    assert throughput(sim, *keys, SOURCE) == approx(64 / (64 + 40), rel=0.01)
    assert 0.35 < throughput(sim, *keys, "routing.algorithm=ecmp") < 0.65


def test_a_long_path_needs_a_segment_routing_header(sim):
    """A path on a ring of 14 has up to 8 routers, which is two carriers."""
    assert throughput(sim, *torus("14", 1), *shift(1), SOURCE) == approx(64 / (64 + 40 + 8 + 16), rel=0.01)


def test_a_jobs_flows_are_dealt_too(sim):
    flows = "".join(f"{source}->{(5 * source + 6) % 16} start 0 size 6400\n" for source in range(16))
    (sim.folder / "flows.cm").write_text(f"Nodes 16\nConnections 16\n{flows}")
    study = COMMON.partition("[traffic]")[0] + "[job.a]\nworkload = flows\nfile = flows.cm\n"
    run = traced(sim, *LEAF_SPINE, SOURCE, study=study)
    assert set(Counter(link for route in run.routes for link in route.links).values()) == {1}


@pytest.mark.parametrize("labels", [2, 9])
def test_each_label_takes_a_path_of_its_own(sim, labels):
    spraying = "transport.load_balancing=oblivious", f"transport.labels={labels}"
    run = traced(sim, *FAT_TREE, SOURCE, *shift(9), *spraying, "run.measure=200ns")
    assert {len(paths) for paths in paths_by_pair(run).values()} == {labels}


def ring_with(sim, text):
    (sim.folder / "paths.txt").write_bytes(text.encode())
    return *torus("5", 1), SOURCE, f"routing.file={sim.folder / 'paths.txt'}", *shift(1), "run.measure=200ns"


@pytest.mark.parametrize(
    "text",
    ["0 1 0 4 3 2 1\n0 1 0 1 # Its second.\n", '\ufeffMy paths\r\nfrom,to,via\r\n0,1,"0->4->3->2->1"\r\n,,\r\n0;1;0;1'],
)
def test_a_files_paths_are_taken_by_label(sim, text):
    keys = ring_with(sim, text)
    plain = paths_by_pair(traced(sim, *keys))
    assert (plain[0, 1], plain[1, 2]) == ({(0, 4, 3, 2, 1)}, {(1, 2)})
    assert paths_by_pair(traced(sim, *keys, "transport.load_balancing=oblivious"))[0, 1] == {(0, 4, 3, 2, 1), (0, 1)}
    assert checked(sim, *keys)["deadlock_free"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("0 2 0 2", "no link joins router 0 to router 2"),
        ("0 2 1 2", "endpoint 0 is on router 0"),
        ("0 2 0 1", "endpoint 2 is on router 2"),
        ("0 1 0:0 1", "port 0 of router 0 does not lead"),
        ("0 1 0 1 2 1", "goes on after router 1"),
        ("0 5 0 1", "from 0 to 4"),
        ("O 1 0 1", "the source endpoint"),
    ],
)
def test_a_bad_path_is_refused_with_its_line(sim, line, said):
    sim.refused(sim.study(COMMON), *ring_with(sim, f"1 2 1 2\n{line}\n"), naming=["paths.txt:2", said])


def test_routers_do_not_take_a_source_route_round_a_fault(sim):
    keys = *ring_with(sim, "0 1 0 1\n"), "faults.link_list=0-1"
    run = traced(sim, *keys)
    assert {route.source for route in run.routes} == {1, 2, 3, 4} and run.result["packets_dropped"] > 0
    job = sim.study("[job.a]\nworkload = pingpong\nnodes = 2\n")
    done = sim.call(job, *keys[:5], "faults.link_list=0-1", "-o", "none", status=3)
    assert "source routing takes no other" in done.stderr


@pytest.mark.parametrize("algorithm", ["ksp", "sdn", "source"])
def test_three_ranks_give_the_same_digest(sim, algorithm):
    keys = *balanced(2), f"routing.algorithm={algorithm}", "traffic.pattern=permutation", "run.measure=200ns"
    study = sim.study(COMMON)
    assert sim.run(study, *keys, ranks=3)["digest"] == sim.run(study, *keys)["digest"]
