"""The routings of a Clos. Expected values follow from their definitions."""

import numpy as np
import pytest
from harness import SMALL, assert_same_results, check
from pytest import approx

# A packet takes 1 ns on a link.
COMMON = """
[link]
bandwidth = 64GB/s
latency = 5ns
buffer = 64packets
[router]
delay = 2ns
[run]
warmup = 500ns
measure = 1us
drain = 500ns
[output]
reordering = true
[topology]
"""
LEAF_SPINE = COMMON + "type = leaf_spine\nleaves = 4\nspines = 4\nendpoints_per_leaf = 8\n"
FAT_TREE = COMMON + "type = fat_tree\nradix = 4\n"
UP = [(0, spine) for spine in (4, 5, 6, 7)]
ALGORITHMS = ["ecmp", "weighted_ecmp", "dmodk", "spray", "flowlet", "adaptive"]
every_routing = pytest.mark.parametrize("algorithm", ALGORITHMS)


def routing(algorithm, **keys):
    return [f"routing.algorithm={algorithm}", *(f"routing.{key}={value}" for key, value in keys.items())]


def shift(by, load=1):
    return ["traffic.pattern=shift", f"traffic.shift={by}", f"traffic.load={load}"]


def flows(sim, pairs, size):
    lines = [f"{source}->{to} start 0 size {size}\n" for source, to in pairs]
    (sim.folder / "flows.cm").write_text(f"Nodes 32\nConnections {len(lines)}\n" + "".join(lines))
    return ["job.f.workload=flows", "job.f.file=flows.cm"]


def fabric(sim, text, *overrides):
    """A run's result, and its links between routers."""
    result = sim.run(sim.study(text), *overrides, out="run.h5")
    with sim.open("run.h5") as file:
        links = file["runs/0/links"][()]
    return result, links[(links["from_nic"] == 0) & (links["to_nic"] == 0)]


def carried(links, ends):
    return np.array([links["bytes"][(links["from"] == a) & (links["to"] == b)].sum() for a, b in ends])


def shares(links, ends):
    return carried(links, ends) / carried(links, ends).sum()


def test_dmodk_refuses_other_topologies(sim):
    sim.refused(SMALL, *routing("dmodk"), naming=["routing.algorithm", "dmodk", "leaf_spine or fat_tree"])


@every_routing
def test_one_vc_is_proved_free_of_deadlock_and_oblivious_routings_have_a_bound(sim, algorithm):
    found = check(sim, sim.study(LEAF_SPINE), *routing(algorithm))
    assert (found["deadlock_free"], found["virtual_channels"]) == (True, 1)
    assert found.get("throughput_bound") == (None if algorithm == "adaptive" else approx(31 / 24 / 2))


@every_routing
def test_paths_are_shortest_with_every_router_and_only_some_reorder(sim, algorithm):
    models = "sweep.router.model=ideal, crossbar, shared_buffer"
    for result in sim.results(sim.study(FAT_TREE), *routing(algorithm), *shift(4, 0.2), models):
        assert (result["hops_mean"], result["packets_overdue"]) == (4, 0)
        if algorithm not in ("spray", "adaptive"):
            assert result["reordered_fraction"] == 0


@pytest.mark.parametrize(
    "words",
    [routing("weighted_ecmp", queue_pairs=3), routing("adaptive", flowlet_gap="10ns")],
    ids=["ecmp", "flowlets"],
)
def test_ranks_change_nothing(sim, words):
    study = (sim.study(FAT_TREE), *words, "traffic.load=0.5", "faults.global_links=15%", "faults.at=300ns")
    for ranks in (1, 3):
        sim.run(*study, "faults.notice_delay=100ns", ranks=ranks, out=f"{ranks}.h5")
    assert_same_results(sim.folder / "1.h5", sim.folder / "3.h5")


def test_a_queue_pair_keeps_one_path_and_many_share_all(sim):
    job = flows(sim, [(0, 8)], 64000)
    assert sorted(shares(fabric(sim, LEAF_SPINE, *routing("ecmp"), *job)[1], UP)) == [0, 0, 0, 1]
    assert shares(fabric(sim, LEAF_SPINE, *routing("ecmp", queue_pairs=4096), *job)[1], UP) == approx(0.25, abs=0.05)


def test_interleaved_connections_each_use_all_their_queue_pairs(sim):
    job = flows(sim, [(0, 8), (0, 16)], 64000)
    _, links = fabric(sim, LEAF_SPINE, *routing("ecmp", queue_pairs=2), *job, "topology.spines=500")
    for leaf in (1, 2):
        used = links["bytes"][(links["to"] == leaf) & (links["bytes"] > 0)]
        assert list(used) == approx([32000, 32000], rel=0.02)


@pytest.mark.parametrize(("seed", "used"), [("shared", 4), ("per_switch", 16)])
def test_one_seed_for_all_leaves_each_spine_one_core(sim, seed, used):
    _, links = fabric(sim, FAT_TREE, "topology.radix=8", *routing("ecmp", hash_seed=seed), "traffic.load=0.05")
    first_core = 64
    assert len(set(links["from"][(links["from"] >= first_core) & (links["bytes"] > 0)])) == used


@pytest.mark.parametrize(
    "shape",
    [[], ["topology.rails=2"], ["topology.radix=8", "topology.parallel_links=2", "topology.core_parallel_links=2"]],
    ids=["plain", "rails", "parallel"],
)
def test_dmodk_shares_no_link_under_any_shift(sim, shape):
    study = (sim.study(FAT_TREE), *shape, *routing("dmodk"), "run.warmup=100ns", "run.measure=50ns")
    endpoints = check(sim, *study)["endpoints"]
    results = sim.results(*study, "traffic.pattern=shift", "traffic.load=1", f"sweep.traffic.shift=1:{endpoints - 1}:1")
    assert [result["accepted_load"] for result in results] == approx([1] * (endpoints - 1))
    assert max(result["latency_max_ns"] for result in results) == 6 * 5 + 5 * 2 + 1


@every_routing
@pytest.mark.parametrize("cable", ["0-5", "1-5"], ids=["own", "far"])
def test_a_dead_next_hop_is_dropped_without_the_escape_vcs(sim, algorithm, cable):
    job = flows(sim, [(source, 8 + to) for source in range(8) for to in range(8)], 640)
    result, links = fabric(sim, LEAF_SPINE, *routing(algorithm), *job, f"faults.link_list={cable}")
    assert list(carried(links, UP) > 0) == [True, False, True, True]
    assert (result["packets_dropped"], result["hops_mean"]) == (0, 2)
    with sim.open("run.h5") as file:
        vcs = file["runs/0/vcs"][()]
    assert vcs["packets"][vcs["vc"] > 0].sum() == 0


@pytest.mark.parametrize(("cable", "packets"), [("0-5", 0), ("1-5", 500)], ids=["own", "far"])
def test_a_far_failure_is_known_only_after_the_notice_delay(sim, cable, packets):
    """A flow of one packet a nanosecond goes by spine 5 until its leaf knows better."""
    job = flows(sim, [(0, 9)], 128000)
    fault = [f"faults.link_list={cable}", "faults.at=207ns", "faults.notice_delay=500ns"]
    _, links = fabric(sim, LEAF_SPINE, *routing("dmodk"), *job, *fault)
    assert carried(links, [(0, 5)])[0] / 64 == approx(200 + packets, abs=2)


@pytest.mark.parametrize("cable", ["0-5", "1-5"], ids=["own", "far"])
@pytest.mark.parametrize(
    ("words", "weights"),
    [
        (routing("ecmp", queue_pairs=4096), [4, 4, 4, 4]),
        (routing("weighted_ecmp", queue_pairs=4096), [4, 1, 4, 4]),
        (routing("spray", weighted="true"), [4, 1, 4, 4]),
        (routing("flowlet", weighted="true", flowlet_gap="1ps"), [4, 1, 4, 4]),
    ],
    ids=["ecmp", "weighted_ecmp", "spray", "flowlet"],
)
def test_weights_follow_a_slow_link(sim, cable, words, weights):
    job = flows(sim, [(0, 8), (1, 9)], 256000)
    _, links = fabric(sim, LEAF_SPINE, *words, *job, f"faults.link_list={cable}", "faults.speed=25%")
    assert shares(links, UP) == approx(np.array(weights) / sum(weights), abs=0.025)


@pytest.mark.parametrize("time, weights", [("at", [4, 1, 4, 4]), ("until", [4, 4, 4, 4])])
def test_weights_change_with_the_news(sim, time, weights):
    fault = ["faults.link_list=1-5", "faults.speed=25%", f"faults.{time}=200ns", "faults.notice_delay=100ns"]
    _, links = fabric(sim, LEAF_SPINE, *routing("spray", weighted="true"), *shift(8, 0.1), "run.measure=5us", *fault)
    assert shares(links, UP) == approx(np.array(weights) / sum(weights), abs=0.025)


@pytest.mark.parametrize("spine, moved", [(4, 1 / 2), (5, 1 / 3)])
def test_a_dead_next_hop_moves_the_flows_whose_regions_shift(sim, spine, moved):
    """Quarters of the hash's range become thirds. Without the first, 1/4 + 1/6 + 1/12 of the range changes hands, and
    without the second 1/4 + 1/12. A hash modulo the count would move 3/4."""

    def spines(*fault):
        words = *routing("ecmp", queue_pairs=65536), *flows(sim, [(0, 8)], 256000), "output.trace_packets=100%"
        fabric(sim, LEAF_SPINE, *words, *fault)
        with sim.open("run.h5") as file:
            routers = file["runs/0/hops"]["router"]
        return routers[routers >= 4]

    assert np.mean(spines() != spines(f"faults.link_list=0-{spine}")) == approx(moved, abs=0.03)


def test_weights_count_the_cores_that_a_spine_has_lost(sim):
    """Spine 2 has one of its two cores left, and spine 3 both."""
    traffic = [*shift(4, 0.3), "run.measure=10us", "faults.link_list=2-16"]
    _, links = fabric(sim, FAT_TREE, *routing("weighted_ecmp", queue_pairs=4096), *traffic)
    assert shares(links, [(0, 2), (0, 3)]) == approx([1 / 3, 2 / 3], abs=0.025)


@pytest.mark.parametrize(("radix", "pairs"), [(16, 128 * 320), (64, 2**22)])
def test_check_counts_the_remembered_capacities(sim, radix, pairs):
    """A fat tree has radix^2 / 2 leaves among 5 radix^2 / 4 switches. Only so many pairs are kept."""

    def added_bytes(*faults, key="routing.algorithm"):
        study = (sim.study(FAT_TREE), f"topology.radix={radix}", "traffic.load=0.01", *faults)
        plain, weighted = (check(sim, *study, f"{key}={name}") for name in ("ecmp", "weighted_ecmp"))
        return weighted["memory_estimate_bytes"] - plain["memory_estimate_bytes"]

    slow_link = [f"faults.link_list=0-{radix // 2}", "faults.speed=50%"]
    assert added_bytes(*slow_link) == approx(16 * pairs, abs=100)
    assert added_bytes(*slow_link, key="class.bulk.algorithm") == approx(16 * pairs, abs=100)
    assert added_bytes() == 0


@pytest.mark.parametrize("algorithm", ["flowlet", "adaptive"])
def test_a_flowlet_begins_after_each_gap(sim, algorithm):
    """Of packets that each take a slot with chance 0.1, the share 0.9^9 follows a gap of ten slots or more."""
    traffic = [*shift(8, 0.1), "run.measure=5us"]
    fabric(sim, LEAF_SPINE, *routing(algorithm, flowlet_gap="10ns"), *traffic)
    with sim.open("run.h5") as file:
        (flowlets,) = file["runs/0/counters"]["value"]
    assert flowlets == approx(32 * 5000 * 0.1 * 0.9**9, rel=0.05)


def test_flows_that_share_an_entry_share_a_path(sim):
    job = flows(sim, [(i, 8 + i) for i in range(8)], 6400)
    assert shares(fabric(sim, LEAF_SPINE, *routing("flowlet", flowlet_table=1), *job)[1], UP).max() == 1


def test_a_table_without_flowlets_gets_a_notice(sim):
    assert "flowlet_table has no effect" in sim.notices(sim.study(LEAF_SPINE), *routing("adaptive", flowlet_table=8))


@pytest.mark.parametrize("model", ["ideal", "crossbar", "shared_buffer"])
def test_queue_depth_steers_round_a_slow_link(sim, model):
    """Three links and a quarter carry three flows at their full rate, which an even spread would cut to a third."""
    job = flows(sim, [(i, 8 + i) for i in range(3)], 256000)
    study = (sim.study(LEAF_SPINE), *job, f"router.model={model}", "faults.link_list=0-5", "faults.speed=25%")
    blind, adaptive = (sim.run(*study, *routing(name))["jobs"]["f"]["completion_ns"] for name in ("spray", "adaptive"))
    assert blind > 0.9 * 3 * 4000
    assert adaptive < 1.25 * 4000


def test_plb_separates_two_flows_that_collide(sim):
    ethernet = ["router.model=shared_buffer", "router.ecn_min=1KiB", "router.ecn_max=2KiB"]
    study = (sim.study(LEAF_SPINE), *flows(sim, [(0, 8), (1, 9)], 320000), *routing("ecmp"), *ethernet)

    def slowdowns(*overrides):
        results = sim.results(*study, *overrides, "sweep.run.seed=1:24:1")
        return np.array([result["jobs"]["f"]["completion_ns"] / 5000 for result in results])

    fixed, moving = slowdowns(), slowdowns("congestion.control=plb", "congestion.round=100ns")
    collide = fixed > 1.5
    assert collide.any() and fixed[collide] == approx(2, rel=0.01)
    assert moving[collide].max() < 1.4
    assert list(moving[~collide]) == list(fixed[~collide])
