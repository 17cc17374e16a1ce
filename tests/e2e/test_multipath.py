"""The multipath routings beyond a Clos. Expected values follow from their definitions."""

import json

import numpy as np
import pytest
from harness import PROGRAM, Simulator, balanced, check
from pytest import approx

# A packet takes 1 ns on a link.
COMMON = """
[link]
bandwidth = 64GB/s
latency = 5ns
[router]
delay = 2ns
[run]
warmup = 500ns
measure = 2us
drain = 2us
"""
ALGORITHMS = ["ecmp", "weighted_ecmp", "spray", "flowlet", "adaptive"]


def grid(kind, dimensions):
    return [f"topology.type={kind}", f"topology.dimensions={dimensions}"]


def carried_from(sim, router):
    """The bytes that a router has sent to each of the routers beside it."""
    with sim.open("run.h5") as file:
        links = file["runs/0/links"][()]
    links = links[(links["from"] == router) & ~links["from_nic"].astype(bool) & ~links["to_nic"].astype(bool)]
    return {int(link["to"]): int(link["bytes"]) for link in links}


@pytest.mark.parametrize(
    ("network", "vcs", "shrunk"),
    [
        (grid("torus", "100"), 2, False),
        (grid("torus", "6x6"), 4, False),
        (grid("torus", "16x16x16"), 13, True),
        (grid("mesh", "24x24"), 24, True),
        (balanced(2), 2, False),
        (balanced(8), 2, True),
        (["topology.type=dragonfly_plus"], 1, False),
        (["topology.type=cray_xc", "topology.groups=8"], 3, True),
    ],
)
def test_check_proves_them_and_gives_no_bound(sim, network, vcs, shrunk):
    words = ("check", sim.study(COMMON), *network, "routing.algorithm=spray", "--json")
    found = json.loads(sim.call(*words).stdout)
    assert (found["deadlock_free"], found["virtual_channels"]) == (True, vcs)
    assert found["proof"]["on_smaller_network"] == shrunk and "throughput_bound" not in found


def test_paths_that_need_too_many_vcs_are_refused(sim):
    sim.refused(
        sim.study(COMMON),
        *grid("mesh", "40x40"),
        "routing.algorithm=ecmp",
        naming=("routing.algorithm", "at least 40 VCs"),
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_full_torus_with_tiny_buffers_drains_by_shortest_paths(sim, algorithm):
    study = sim.study(COMMON + "[traffic]\nload = 1\n[phase.stop]\nstart = 700ns\nload = 0\n")
    words = (*grid("torus", "6x6"), f"routing.algorithm={algorithm}", "link.buffer=1packets", "run.drain=1ms")
    result = sim.run(study, *words, "output.trace_packets=1", out="run.h5")
    assert result["packets_delivered"] == result["packets_injected"] > 20_000
    with sim.open("run.h5") as file:
        packets = file["runs/0/packets"][()]
    source, destination = (packets[end].astype(int) for end in ("source", "destination"))
    steps = [(source // stride - destination // stride) % 6 for stride in (1, 6)]
    assert (packets["hops"] == sum(np.minimum(step, 6 - step) for step in steps)).all()


def test_spraying_beats_the_bound_of_dimension_order_and_is_not_called_saturated(sim):
    """Transposing a k by k mesh in dimension order puts k - 1 flows on one link."""
    words = (sim.study(COMMON), *grid("mesh", "8x8"), "traffic.pattern=transpose", "traffic.load=0.2")
    assert check(sim, *words)["throughput_bound"] == approx(1 / 7)
    result = sim.run(*words, "routing.algorithm=spray")
    assert not result["saturated"] and result["accepted_load"] == approx(result["offered_load"], rel=0.03)


@pytest.mark.parametrize(
    ("fault", "weighted", "share"),
    [("speed=0", "false", 0), ("speed=0.25", "false", 0.5), ("speed=0.25", "true", 0.2)],
)
def test_a_router_weighs_a_fault_beyond_its_neighbour(sim, fault, weighted, share):
    """In a square, router 0 reaches router 3 through 1 or 2. Port 3 of router 1 is its link to 3."""
    job = "[traffic]\nload = 0\n[job.a]\nworkload = stream\nplacement = list\nendpoints = 0, 3\nsize = 4KiB\n"
    words = (*grid("mesh", "2x2"), "routing.algorithm=spray", f"routing.weighted={weighted}", f"faults.{fault}")
    result = sim.run(sim.study(COMMON + job), *words, "faults.link_list=1:3", out="run.h5")
    sent = carried_from(sim, 0)
    assert sent[1] / (sent[1] + sent[2]) == approx(share, abs=0.04) and result["nonminimal_fraction"] == 0


@pytest.mark.parametrize("algorithm", ["ecmp", "weighted_ecmp", "adaptive"])
def test_faults_take_no_time_for_each_path(sim, algorithm):
    """Far routers of this torus have billions of shortest paths, and none leads to a router that has failed."""
    faults = ("faults.routers=5%", "faults.cut_off=drop", "traffic.load=0.02", "run.measure=200ns")
    words = (
        sim.study(COMMON),
        *grid("torus", "32x32"),
        f"routing.algorithm={algorithm}",
        "faults.escape_vcs=8",
        *faults,
    )
    result = json.loads(sim.call(*words, "-o", "none", "--json", "--quiet", timeout=60).stdout)
    assert result["packets_delivered"] > 5000


def test_two_classes_with_one_routing_or_two_keep_their_memos_through_the_proof(sim):
    """The proof prepares a copy of each routing for a smaller torus, and releases it."""
    words = (*grid("torus", "12x12x12"), "routing.algorithm=ecmp", "faults.routers=1%", "faults.cut_off=drop")
    for second in ("class.bulk.priority=1", "class.bulk.algorithm=spray"):
        found = check(sim, sim.study(COMMON), *words, second)
        assert found["deadlock_free"] and found["proof"]["on_smaller_network"]


def test_a_topology_without_next_hops_gives_those_of_its_minimal_paths(tmp_path):
    """They are in dimension order, so a packet's first step is along x, either way round where both are as short."""
    sim = Simulator(tmp_path, PROGRAM.parent / "tests" / "dfpdes_graphs")
    job = "[traffic]\nload = 0\n[job.a]\nworkload = stream\nplacement = list\nendpoints = 0, 6\nsize = 4KiB\n"
    words = (sim.study(COMMON + job), *grid("regrouped", "4x4"), "routing.algorithm=spray")
    assert check(sim, *words)["deadlock_free"]
    sim.run(*words, out="run.h5")
    sent = carried_from(sim, 0)
    assert sent[4] == sent[12] == 0 and sent[1] == approx(sent[3], rel=0.15) and sent[1] > 0
