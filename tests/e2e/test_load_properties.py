"""What must hold at any load, over random networks with default run lengths. DFPDES_RANDOM_NETWORKS draws more."""

import os
import random

import pytest
from harness import check
from pytest import approx

SHAPES = {
    "dragonfly": {"endpoints_per_router": [1, 2], "routers_per_group": [2, 3], "global_links_per_router": [1]},
    "dragonfly_plus": {
        "endpoints_per_leaf": [2],
        "leaves_per_group": [2],
        "spines_per_group": [2],
        "global_links_per_spine": [1],
    },
    "leaf_spine": {"leaves": [3, 4], "spines": [1, 2], "endpoints_per_leaf": [2, 4]},
    "fat_tree": {"radix": [4], "pods": [2, 4]},
    "torus": {"dimensions": ["12", "4x4"]},
    "mesh": {"dimensions": ["8", "4x3"]},
}
ROUTINGS = {
    "dragonfly": ["minimal", "valiant", "ugal", "ugal-g", "par"],
    "dragonfly_plus": ["minimal", "valiant", "ugal"],
    **dict.fromkeys(["leaf_spine", "fat_tree"], ["ecmp", "spray", "dmodk", "adaptive"]),
    **dict.fromkeys(["torus", "mesh"], ["dimension_order", "valiant"]),
}
OTHERS = {
    "router.model": ["ideal", "ideal", "crossbar"],
    "link.bandwidth": ["1Gb/s", "25Gb/s", "100Gb/s", "200Gb/s"],
    "link.latency": ["10ns", "10ns", "300ns"],
    "nic.packet_size": ["256B", "1500B", "4KiB"],
    "nic.header_size": ["0B", "40B"],
    "traffic.pattern": ["uniform", "uniform", "permutation", "hot_spot", "shift"],
    "traffic.arrivals": ["bernoulli", "bernoulli", "periodic"],
}


def draw(seed):
    chance = random.Random(seed)
    topology = list(SHAPES)[seed % len(SHAPES)]
    keys = {f"topology.{key}": chance.choice(values) for key, values in SHAPES[topology].items()}
    keys |= {key: chance.choice(values) for key, values in OTHERS.items()}
    return keys | {"topology.type": topology, "routing.algorithm": chance.choice(ROUTINGS[topology]), "run.seed": seed}


def bound_of(sim, *words):
    return check(sim, *words).get("throughput_bound")


@pytest.mark.parametrize("seed", range(int(os.environ.get("DFPDES_RANDOM_NETWORKS", 18))))
def test_loads_keep_to_what_is_asked_and_possible_and_latency_does_not_fall(sim, seed):
    keys = draw(seed)
    words = sim.study("[run]"), *(f"{key}={value}" for key, value in keys.items())
    bound = bound_of(sim, *words)
    is_bounded = bound is not None  # An adaptive routing has none.
    bound = bound or bound_of(sim, *words, "routing.algorithm=minimal")
    loads = sorted({round(min(share * bound, 0.85), 4) for share in (0.1, 0.4, 0.7, 1.3, 2)})
    runs = sim.results(*words, "sweep.traffic.load=" + ", ".join(map(str, loads)))

    for load, run in zip(loads, runs, strict=True):
        asked = load * run["sources"] / run["endpoints"]
        assert run["saturated"] is not None and not run["warmup_too_short"]
        assert run["offered_load"] == approx(asked, rel=0.04)
        assert run["accepted_load"] <= 1.02 * run["offered_load"]
        assert (run["latency_mean_ns"] is None) == run["saturated"]
        if run["saturated"]:
            assert run["accepted_load"] < 0.999 * run["offered_load"]
        else:
            assert run["accepted_load"] == approx(run["offered_load"], rel=0.02) and run["packets_overdue"] == 0
        if is_bounded and load > bound:
            assert run["saturated"]
            # Flows that avoid the full links may go on to carry more, so the bound is on the slowest source.
            assert run["source_load_min"] <= 1.15 * bound
            assert keys["traffic.pattern"] != "uniform" or run["accepted_load"] <= 1.03 * bound

    verdicts = [run["saturated"] for run in runs]
    latencies = [run["latency_mean_ns"] for run in runs if not run["saturated"]]
    assert verdicts == sorted(verdicts) and not verdicts[0]
    # A routing that reads local queues turns away only once buffers have filled, and less so as the load rises further.
    floors = latencies if is_bounded else [latencies[0]] * len(latencies)
    assert all(later >= 0.98 * floor for floor, later in zip(floors, latencies[1:], strict=False))
