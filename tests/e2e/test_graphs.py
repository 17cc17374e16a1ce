"""Irregular topologies from the graph builder. The reference is a model that lists every shortest path."""

import random
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from harness import PROGRAM, ROOT, Simulator, assert_same_results, check
from pytest import approx

COMMON = """
[link]
bandwidth = 64GB/s
latency = 5ns
[router]
delay = 2ns
[traffic]
load = 0.05
[run]
warmup = 500ns
measure = 2us
drain = 5us
"""
TRACED = "output.trace_packets=1"


class Graph:
    """Routers are (group, endpoints), and cables (router, router, class)."""

    def __init__(self, routers, cables):
        self.routers, self.cables = routers, cables
        self.router_of = np.repeat(range(len(routers)), [endpoints for _, endpoints in routers])
        self.group_of = np.array([routers[router][0] for router in self.router_of])

    def words(self):
        routers, cables = (" ".join(str(n) for row in rows for n in row) for rows in (self.routers, self.cables))
        return ["topology.type=listed", f"topology.routers={routers}", f"topology.cables={cables or 'none'}"]

    def paths(self, start, end):
        """Every shortest path, as its links (from, to, cable)."""
        links = [(*ends, i) for i, (a, b, _) in enumerate(self.cables) for ends in ((a, b), (b, a))]
        front, seen = [(start, ())], {start}
        while end not in seen:
            front = [(to[1], (*path, to)) for at, path in front for to in links if to[0] == at and to[1] not in seen]
            seen |= {at for at, _ in front}
        return [path for at, path in front if at == end]

    def distances(self):
        every = range(len(self.routers))
        return np.array([[len(self.paths(start, end)[0]) for end in every] for start in every])

    def uniform_bound(self, legs):
        """`legs` gives a pair of routers its shortest legs, each with a share of the pair's traffic."""
        loads = Counter()
        for start, end in permutations(set(self.router_of), 2):
            offered = self.routers[start][1] * self.routers[end][1] / (len(self.router_of) - 1)
            for ends, share in legs(start, end):
                paths = self.paths(*ends)
                for link in (link for path in paths for link in path):
                    loads[link] += offered * share / len(paths)
        return min(1, 1 / max(loads.values()))


def sites(count, uplinks):
    """The example's ring."""
    routers, cables, gateways = [], [], []
    for site in range(count):
        gateways.append(len(routers))
        routers += [(site, 0), *((site, 2 + leaf) for leaf in range(site % 3 + 1))]
        cables += [(leaf, gateways[-1], 1) for leaf in range(gateways[-1] + 1, len(routers))] * uplinks
    return Graph(routers, cables + [(gateways[site - 1], gateways[site], 2) for site in range(count)])


def tangle(seed):
    """A random connected graph, whose last group has no endpoints."""
    rng = random.Random(seed)
    routers = [(group, rng.randint(2 * (i == 0), 4)) for group in range(4) for i in range(rng.randint(1, 4))]
    routers += [(4, 0)] * 2
    order = rng.sample(range(len(routers)), len(routers))
    pairs = [(order[i], rng.choice(order[:i])) for i in range(1, len(order))] + [rng.sample(order, 2) for _ in range(7)]
    return Graph(routers, [(*pair, rng.randint(1, 2)) for pair in pairs])


RING = sites(6, 2)


@pytest.fixture
def ring(tmp_path):
    sim = Simulator(tmp_path, PROGRAM.with_name("dfpdes-ring"))
    sim.study(COMMON + "[topology]\ntype = ring\n")
    return sim


@pytest.fixture
def listed(tmp_path):
    sim = Simulator(tmp_path, PROGRAM.parent / "tests" / "dfpdes_graphs")
    sim.study(COMMON)
    return sim


def table(sim, name):
    with sim.open("run.h5") as file:
        return file[f"runs/0/{name}"][()]


def test_the_example_runs_as_it_is_shipped(ring):
    results = ring.results(ROOT / "examples" / "ring.ini", "run.warmup=2us", "run.measure=20us")
    assert [result["accepted_load"] for result in results] == approx([0.1] * 3, rel=0.03)


@pytest.mark.parametrize("seed", range(6))
def test_facts_bound_and_tables_are_the_graphs(listed, seed):
    graph = tangle(seed)
    found = check(listed, "study.ini", *graph.words())
    assert (found["endpoints"], found["routers"], found["groups"]) == (len(graph.router_of), len(graph.routers), 4)
    assert found["diameter"] == graph.distances()[np.ix_(graph.router_of, graph.router_of)].max()
    assert found["throughput_bound"] == approx(graph.uniform_bound(lambda *ends: [(ends, 1)]))
    listed.run("study.ini", *graph.words(), out="run.h5")
    endpoints, links = table(listed, "endpoints"), table(listed, "links")
    assert (endpoints["router"] == graph.router_of).all() and (endpoints["group"] == graph.group_of).all()
    links = links[(links["from_nic"] == 0) & (links["to_nic"] == 0)]
    wired = [(*ends, kind) for a, b, kind in graph.cables for ends in ((a, b), (b, a))]
    assert sorted(links[["from", "to", "class"]].tolist()) == sorted(wired)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("routing", ["minimal", "valiant", "valiant via=group", "ugal-g bias=-1packets", "adaptive"])
def test_routings_are_proved_and_drain_a_full_graph(listed, routing, seed):
    graph = tangle(seed)
    words = [*graph.words(), *(f"routing.{key}" for key in f"algorithm={routing}".split()), "link.buffer=1packets"]
    assert check(listed, "study.ini", *words)["deadlock_free"]
    burst = ("traffic.load=1", "phase.stop.start=600ns", "phase.stop.load=0", "run.drain=1ms")
    result = listed.run("study.ini", *words, *burst, TRACED, out="run.h5")
    packets = table(listed, "packets")
    assert result["packets_injected"] == len(packets) > 1000
    start, end = graph.router_of[packets["source"]], graph.router_of[packets["destination"]]
    distances, detoured = graph.distances(), packets["nonminimal"] != 0
    assert (packets["hops"] == distances[start, end])[~detoured].all()
    assert detoured.any() == (routing not in ("minimal", "adaptive"))
    place = graph.group_of if "group" in routing else graph.router_of
    fits = packets["hops"][:, None] == distances[start][:, graph.router_of] + distances[end][:, graph.router_of]
    third = (place != place[packets["source"]][:, None]) & (place != place[packets["destination"]][:, None])
    assert (fits & third).any(axis=1)[detoured].all()


def test_next_hops_are_proved_on_a_large_graph_itself(ring):
    found = check(ring, "study.ini", "topology.sites=40", "topology.uplinks=64", "routing.algorithm=ecmp")
    assert found["deadlock_free"] and found["diameter"] == 40 / 2 + 2


def test_valiant_carries_its_bound_and_no_more(ring):
    def legs(start, end):
        vias = set(RING.router_of) - {start, end}
        return [(ends, 1 / len(vias)) for via in vias for ends in ((start, via), (via, end))]

    bound = RING.uniform_bound(legs)
    assert check(ring, "study.ini", "routing.algorithm=valiant")["throughput_bound"] == approx(bound, rel=0.02)
    for share in (0.9, 1.1):
        result = ring.run("study.ini", "routing.algorithm=valiant", f"traffic.load={share * bound}", "run.measure=20us")
        assert result["saturated"] == (share > 1)


@pytest.mark.parametrize("routing", ["minimal", "valiant", "ugal", "ecmp", "weighted_ecmp", "flowlet", "adaptive"])
def test_faults_jobs_and_classes_are_the_same_on_several_ranks_and_resumed(ring, routing):
    words = (
        *("study.ini", f"routing.algorithm={routing}", "class.bulk.algorithm=spray", "class.bulk.priority=1"),
        *("job.a.workload=alltoall", "job.a.nodes=9", "job.a.size=9KiB", "job.a.placement=random", "job.a.class=bulk"),
        *("faults.global_links=17%", "faults.at=100ns", "faults.notice_delay=50ns", "faults.resend_delay=300ns"),
    )
    result = ring.run(*words, out="one.h5")
    assert result["jobs"]["a"]["bytes"] == 9 * 8 * 1024 and result["nonminimal_fraction"] > 0
    ring.call(*words, "checkpoint.stop_at=200ns", ranks=3, status=4)
    ring.call("resume", "study.ckpt", "-o", "resumed.h5", ranks=2)
    assert_same_results(ring.folder / "one.h5", ring.folder / "resumed.h5")


def local_targets(source):
    routers = sorted(set(RING.router_of[RING.group_of == RING.group_of[source]]))
    return RING.router_of == routers[(routers.index(RING.router_of[source]) + 1) % len(routers)]


@pytest.mark.parametrize(
    ("keys", "targets"),
    [
        (["pattern=adversarial", "shift=-2"], lambda source: RING.group_of == (RING.group_of[source] - 2) % 6),
        (["pattern=adversarial", "shift=0"], lambda source: RING.group_of == RING.group_of[source]),
        (["pattern=adversarial_consecutive"], lambda source: (RING.group_of - RING.group_of[source] - 1) % 6 < 3),
        (["pattern=adversarial_local"], local_targets),
    ],
)
def test_adversarial_patterns_follow_unequal_groups_and_routers(ring, keys, targets):
    ring.run("study.ini", *(f"traffic.{key}" for key in keys), TRACED, "run.measure=8us", out="run.h5")
    wanted = {(source, to) for source in range(32) for to in np.flatnonzero(targets(source)) if to != source}
    assert set(table(ring, "packets")[["source", "destination"]].tolist()) == wanted


@pytest.mark.parametrize("pattern", ["adversarial", "adversarial_local"])
def test_a_pattern_that_leaves_one_endpoint_nobody_is_refused(listed, pattern):
    words = (*Graph([(0, 3), (1, 1)], [(0, 1, 1)]).words(), f"traffic.pattern={pattern}", "traffic.shift=2")
    listed.refused("study.ini", *words, naming="no other endpoint")


def placed(sim, placement, nodes, seed=1):
    job = (
        "job.a.workload=allreduce",
        f"job.a.nodes={nodes}",
        f"job.a.placement={placement}",
        f"job.a.placement_seed={seed}",
    )
    result = sim.run("study.ini", "traffic.load=0", *job, out="run.h5")["jobs"]["a"]
    endpoints = np.flatnonzero(table(sim, "endpoints")["packets_sent"])
    assert len(endpoints) == nodes
    assert (result["routers"], result["groups"]) == tuple(
        len(set(of[endpoints])) for of in (RING.router_of, RING.group_of)
    )
    return endpoints


@pytest.mark.parametrize(
    ("placement", "endpoints"),
    [
        ("contiguous", [0, 1, 2, 3, 4, 5, 6, 7]),
        ("round_robin", [0, 2, 7, 8, 16, 17, 18, 23]),  # The groups start at 0, 2, 7, 16, 18 and 23.
        ("level_spread", [12, 13, 14, 15]),
        ("level_spread", [7, 9, 10, 12, 13, 8]),
        ("level_spread", [0, 1, 2, 3, 7, 8, 16, 17, 18, 19, 23, 24]),
    ],
)
def test_placements_follow_unequal_groups_and_routers(ring, placement, endpoints):
    assert list(placed(ring, placement, len(endpoints))) == sorted(endpoints)


@pytest.mark.parametrize(
    ("placement", "block_of"), [("random_router", RING.router_of), ("random_group", RING.group_of)]
)
def test_random_blocks_of_every_size_are_filled(ring, placement, block_of):
    sizes, whole = Counter(block_of), set()
    for seed in range(6):
        taken = Counter(block_of[placed(ring, placement, 12, seed)])
        assert sum(count < sizes[block] for block, count in taken.items()) <= 1
        whole |= {count for block, count in taken.items() if count == sizes[block]}
    assert whole == set(sizes.values())


def test_a_cut_limits_a_group_that_is_not_a_unit(listed):
    """Each group of eight endpoints has eight links out, at half rate. A unit, which is one router here, has less."""
    words = ("topology.type=regrouped", "topology.dimensions=4x4", "topology.routers_per_group=1")
    words += ("traffic.pattern=adversarial", "link.y.bandwidth=32GB/s", "routing.algorithm=adaptive")
    for load in (0.4, 0.505):
        result = listed.run("study.ini", *words, f"traffic.load={load}", out="run.h5")
        assert result["saturated"] == (load > 0.5)
    assert list(table(listed, "endpoints")["group"]) == [0] * 8 + [1] * 8


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["routers=0 1 0 1 1 1", "cables=0 1 1"], "not connected: no cables lead from router 0 to router 2"),
        (["routers=0 1 0 1", "cables=0 1 1 1 1 1"], "cable 1 joins router 1 to itself"),
        (["routers=0 1 0 1", "cables=0 2 1"], "cable 0 ends at router 2"),
        (["routers=0 1 0 1", "cables=-1 1 1"], "cable 0 ends at router -1"),
        (["routers=0 1 0 1", "cables=0 1 0"], "cable 0 has link class 0"),
        (["routers=0 1 0 1", "cables=0 1 3"], "cable 0 has link class 3"),
        (["routers=0 1 2 1"], "router 1 is in group 2"),
        (["routers=0 1 1 1 0 1"], "router 2 is in group 0"),
        (["routers=-1 2"], "router 0 is in group -1"),
        (["routers=0 -2"], "router 0 has -2 endpoints"),
        (["routers=0 0 1 2"], "group 0 has no endpoints"),
        (["routers=0 0"], "no router has an endpoint"),
        (["routers=none"], "no router has an endpoint"),
        (["tail=1", "tail_cables=4095"], "router 0 has 4097 endpoints and cables"),
        (["tail=254"], "254 hops apart; the limit is 253"),
        (["tail=1000000"], "16384 routers"),
        (["tail=600", "tail_cables=2000"], "1048576 cables"),
    ],
)
def test_a_bad_graph_is_refused(listed, keys, message):
    listed.refused("study.ini", "topology.type=listed", *(f"topology.{key}" for key in keys), naming=message)
