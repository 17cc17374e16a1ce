"""The leaf-spine and the fat tree, with minimal routing. Expected values follow from their definitions."""

import numpy as np
import pytest
from harness import assert_same_results, check, labels
from pytest import approx

COMMON = """
[link]
bandwidth = 64GB/s
buffer = 256packets
[link.host]
latency = 1ns
[link.fabric]
latency = 10ns
[router]
delay = 2ns
[run]
warmup = 1us
measure = 2us
drain = 1us
[topology]
"""
LEAF_SPINE = COMMON + "type = leaf_spine\nleaves = 4\nendpoints_per_leaf = 4\n"
FAT_TREE = COMMON + "type = fat_tree\nradix = 4\n[link.core]\nlatency = 100ns\n"
both = pytest.mark.parametrize("text", [LEAF_SPINE, FAT_TREE], ids=["leaf_spine", "fat_tree"])


def keys(section, **values):
    return [f"{section}.{key}={value}" for key, value in values.items()]


def checked(sim, text, **topology):
    return check(sim, sim.study(text), *keys("topology", **topology))


@pytest.mark.parametrize("k", [4, 8, 48])
def test_a_fat_tree_by_radix_has_its_counts_and_full_bisection(sim, k):
    found = checked(sim, FAT_TREE, radix=k)
    endpoints = k**3 // 4
    assert (found["endpoints"], found["routers"], found["groups"]) == (endpoints, 5 * k * k // 4, k)
    assert found["host_links"] == found["local_links"] == found["global_links"] == endpoints
    assert found["bisection_bandwidth_GBps"] == endpoints / 2 * 2 * 64
    assert (found["diameter"], found["virtual_channels"], found["deadlock_free"]) == (4, 1, True)
    assert (found["throughput_bound"], found["bottleneck"]) == (approx(1), "host")


@pytest.mark.parametrize(("k", "pods", "cores"), [(64, 4, 64), (48, 6, 72), (12, 3, 12), (16, 5, 32), (8, 1, 4)])
def test_few_pods_share_fewer_cores_with_the_same_cables(sim, k, pods, cores):
    """A core takes n links of each pod: the most that fit its k ports and divide a spine's k/2. There are k²/4n."""
    found, single = (
        checked(sim, FAT_TREE, radix=k, pods=pods),
        checked(sim, FAT_TREE, radix=k, pods=pods, core_parallel_links=1),
    )
    assert (found["routers"], single["routers"]) == (pods * k + cores, pods * k + k * k // 4)
    for same in ("endpoints", "global_links", "bisection_bandwidth_GBps", "throughput_bound"):
        assert found[same] == approx(single[same])


@pytest.mark.parametrize(
    ("text", "topology", "bottleneck", "bound", "cut_cables"),
    [
        (LEAF_SPINE, {"spines": 2}, "fabric", 0.5 * 15 / 12, 4),
        (LEAF_SPINE, {"oversubscription": 2, "parallel_links": 2, "rails": 2}, "fabric", 0.5 * 15 / 12, 4),
        (FAT_TREE, {"radix": 6, "oversubscription": 2, "leaves_per_pod": 3}, "fabric", 0.5 * 71 / 68, 12),
        (FAT_TREE, {"radix": 6, "core_oversubscription": 2}, "core", 0.5 * 71 / 60, 18),
    ],
    ids=range(4),
)
def test_oversubscription_bounds_the_traffic_that_goes_up(sim, text, topology, bottleneck, bound, cut_cables):
    found = checked(sim, text, **topology)
    assert (found["bottleneck"], found["throughput_bound"]) == (bottleneck, approx(bound))
    assert found["bisection_bandwidth_GBps"] == cut_cables * 2 * 64


@pytest.mark.parametrize(
    ("text", "rails", "peer", "fabric_links", "core_links"),
    [
        (LEAF_SPINE, 1, 1, 0, 0),
        (LEAF_SPINE, 1, 4, 2, 0),
        (LEAF_SPINE, 2, 1, 2, 0),  # The same node's other rail.
        (LEAF_SPINE, 2, 6, 0, 0),  # The same rail of the set's last node.
        (FAT_TREE, 1, 2, 2, 0),
        (FAT_TREE, 1, 15, 2, 2),
    ],
    ids=range(6),
)
def test_zero_load_latency(sim, text, rails, peer, fabric_links, core_links):
    job = keys("job.a", workload="pingpong", endpoints=f"0,{peer}", size="64B")
    result = sim.run(sim.study(text), f"topology.rails={rails}", *job)["jobs"]["a"]
    routers = fabric_links + core_links + 1
    assert result["latency_ns"] == 2 * 1 + 10 * fabric_links + 100 * core_links + 2 * routers + 1
    assert result["routers"] == (2 if fabric_links else 1)


def test_at_two_to_one_a_pair_gets_the_full_rate_and_all_together_half(sim):
    config = sim.study(LEAF_SPINE + "oversubscription = 2\nrails = 2\n")
    job = keys("job.a", workload="stream", endpoints="0,15", size="64KiB", iterations=1, window=8)
    assert sim.run(config, *job)["jobs"]["a"]["bandwidth_GBps"] == approx(64, rel=0.02)
    assert 0.48 < sim.run(config, "traffic.pattern=adversarial", "traffic.load=1")["accepted_load"] < 0.501


@both
def test_results_are_the_same_on_three_ranks_with_rails_jobs_and_faults(sim, text):
    job = keys("job.a", workload="allreduce", algorithm="hierarchical", nodes=12, placement="level_spread", size="8KiB")
    words = [sim.study(text), "topology.rails=2", "traffic.load=0.3", *job, "faults.global_links=13%", "faults.at=90ns"]
    assert sim.run(*words, out="one.h5")["digest"] == sim.run(*words, ranks=3, out="three.h5")["digest"]
    assert_same_results(sim.folder / "one.h5", sim.folder / "three.h5")


def test_tables_place_rails_and_cores(sim):
    sim.run(sim.study(FAT_TREE), "topology.rails=2", out="out.h5")
    with sim.open("out.h5") as file:
        endpoints, links = file["runs/0/endpoints"][()], file["runs/0/links"][()]
        is_core = labels(file["runs/0/links"], "class") == "core"
    number = np.arange(16)
    assert (endpoints["group"] == number // 4).all() and (endpoints["router"] == number // 4 * 4 + number % 2).all()
    assert ((links["from_group"] != links["to_group"]) == is_core).all()
    assert set(links["from_group"][is_core & (links["from"] >= 16)]) == {4, 5}


def test_a_failed_spine_leaves_the_rate_of_the_others(sim):
    words = [sim.study(LEAF_SPINE), "traffic.pattern=adversarial", "traffic.load=0.7", "faults.router_list=7"]
    result = sim.run(*words)
    assert (result["accepted_load"], result["packets_dropped"], result["hops_mean"]) == (approx(0.7, rel=0.02), 0, 2)


def test_whole_nodes_are_placed_by_router(sim):
    job = keys("job.a", workload="barrier", nodes=8, placement="random_router")
    result = sim.run(sim.study(LEAF_SPINE), "topology.rails=2", *job)["jobs"]["a"]
    assert (result["routers"], result["groups"]) == (2, 1)


@pytest.mark.parametrize("algorithm", ["valiant", "ugal"])
def test_detours_fall_back_with_a_notice(sim, algorithm):
    words = [sim.study(FAT_TREE), f"routing.algorithm={algorithm}"]
    assert "fall back to minimal" in sim.notices(*words)
    assert sim.run(*words)["nonminimal_fraction"] == 0


REFUSED = {
    "topology.oversubscription: give this or spines": (LEAF_SPINE, {"spines": 2, "oversubscription": 2}),
    "1.33333 spines": (LEAF_SPINE, {"oversubscription": 3}),
    "topology.parallel_links": (LEAF_SPINE, {"parallel_links": 3}),
    "topology.rails": (LEAF_SPINE, {"rails": 3}),
    "the limit is 4096": (LEAF_SPINE, {"leaves": 4097}),
    "the limit is 2147483647": (FAT_TREE, {"radix": 2**62}),
    "the limit is 65536": (FAT_TREE, {"radix": 512, "pods": 1}),
    "2.5 endpoints a leaf": (FAT_TREE, {"radix": 5}),
    "a core needs 5 ports": (FAT_TREE, {"pods": 5}),
    "topology.cores": (FAT_TREE, {"cores": 3}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_impossible_sizes_are_refused(sim, message):
    text, topology = REFUSED[message]
    sim.refused(sim.study(text), *keys("topology", **topology), naming=message)


@pytest.mark.parametrize("shift", [0, 1, 3])
def test_traffic_between_routers_follows_the_rails(sim, shift):
    pod = keys("topology", radix=8, rails=2)  # Four leaves a pod.
    pattern = "traffic.pattern=adversarial_local", f"traffic.shift={shift}", "traffic.load=0.3"
    sim.run(sim.study(FAT_TREE), *pod, *pattern, "output.trace_packets=1", out="run.h5")
    with sim.open("run.h5") as file:
        packets, endpoints = file["runs/0/packets"][()], file["runs/0/endpoints"][()]
    leaf = np.unique(endpoints["router"], return_inverse=True)[1]
    source, destination = leaf[packets["source"]], leaf[packets["destination"]]
    assert (destination == source // 4 * 4 + (source + shift) % 4).all()
    assert (packets["source"] != packets["destination"]).all() and len(set(packets["destination"])) == len(endpoints)
