"""The Cray XC topology: published figures, closed forms, and NICs with several endpoints and ports."""

from collections import defaultdict
from itertools import combinations, product

import numpy as np
import pytest
from harness import assert_same_results, check, labels

XC = "[topology]\ntype = cray_xc\n"
# 4 groups of 2 x 3 routers, with 96 endpoints.
SMALL = (
    XC
    + """groups = 4
chassis_per_group = 2
routers_per_chassis = 3
links_per_group_pair = 8
[traffic]
load = 0.1
[run]
warmup = 1us
measure = 2us
"""
)
ENDPOINT_GBPS, COPPER_GBPS, FIBRE_GBPS = 2 * 5.25, 0.9 * 5.25, 0.9 * 4.6875


# Alverson et al., Cray XC Series Network, pages 21 and 26.
@pytest.mark.parametrize(
    ("groups", "links", "cables", "bisection_GBps"),
    [(1, "auto", 0, 4032), (6, 48, 180, 4050), (6, "auto", 720, 16200), (8, 48, 336, 7200), (8, "auto", 952, 20400)],
)
def test_bandwidths_are_the_published_ones(sim, groups, links, cables, bisection_GBps):
    found = check(sim, sim.study(XC), f"topology.groups={groups}", f"topology.links_per_group_pair={links}")
    assert (found["endpoints"], found["global_links"]) == (384 * groups, 4 * cables)
    assert found["global_bandwidth_GBps"] == 2 * 18.75 * cables
    assert found["bisection_bandwidth_GBps"] == bisection_GBps
    assert found["deadlock_free"] is True


def test_the_largest_has_241_groups(sim):
    found = sim.run(sim.study(XC + "[job.a]\nworkload = pingpong\nendpoints = 0, 92543\niterations = 1\n"))
    assert (found["endpoints"], found["groups"], found["diameter"]) == (92544, 241, 5)
    assert found["global_bandwidth_GBps"] / found["endpoints"] == pytest.approx(11.7, abs=0.05)
    assert 1 <= found["hops_mean"] <= 5


@pytest.mark.parametrize(
    ("overrides", "link_class", "bound"),
    [
        ([], "host", 1),
        (["traffic.pattern=adversarial"], "blue", 8 * FIBRE_GBPS / (24 * ENDPOINT_GBPS)),
        # The links to the group after next carry half of a first leg and half of a second.
        (["traffic.pattern=adversarial", "routing.algorithm=valiant"], "blue", 8 * FIBRE_GBPS / (24 * ENDPOINT_GBPS)),
        (["traffic.pattern=adversarial_local"], "green", COPPER_GBPS / (4 * ENDPOINT_GBPS)),
        (["traffic.pattern=adversarial_local", "traffic.shift=3"], "black", 3 * COPPER_GBPS / (4 * ENDPOINT_GBPS)),
    ],
)
def test_bounds_follow_from_the_rates(sim, overrides, link_class, bound):
    assert check(sim, sim.study(SMALL), *overrides)["bound_by_class"][link_class] == pytest.approx(bound, rel=1e-3)


def test_a_saturated_run_reaches_the_bound(sim):
    """Sources that miss the fullest green links can send more, but every packet takes a blue one."""
    keys = ("traffic.pattern=adversarial", "traffic.load=0.3", "run.drain=0us", "run.warmup=12us")
    facts = check(sim, sim.study(SMALL), *keys)
    accepted = sim.run(sim.study(SMALL), *keys)["accepted_load"]
    assert 0.97 * facts["throughput_bound"] < accepted < facts["bound_by_class"]["blue"]


@pytest.mark.parametrize("routing", ["valiant", "ugal-g"])
def test_results_do_not_depend_on_ranks(sim, routing):
    keys = (f"routing.algorithm={routing}", "traffic.pattern=adversarial", "traffic.load=0.2", "run.drain=0us")
    one, three = (sim.delivered(sim.study(SMALL), *keys, ranks=ranks, out=f"{ranks}.h5") for ranks in (1, 3))
    assert one["digest"] == three["digest"]
    assert one["nonminimal_fraction"] > 0
    assert_same_results(sim.folder / "1.h5", sim.folder / "3.h5")


@pytest.mark.parametrize("model", ["ideal", "crossbar"])
def test_detours_drain_with_buffers_of_one_packet(sim, model):
    keys = ("routing.algorithm=valiant", "link.buffer=1packets", "traffic.load=1", "run.warmup=0us", "run.drain=1ms")
    result = sim.run(sim.study(SMALL), *keys, "run.measure=100ns", f"router.model={model}")
    assert result["packets_overdue"] == 0 < result["packets_delivered"]


# Groups of 3 x 3 routers, of which the last has 2 x 3 or 1 x 3.
PARTIAL = ("topology.chassis_per_group=3", "topology.last_group_chassis=2")
ROUTINGS = [
    "aries",
    "minimal",
    "valiant",
    "ugal",
    "ugal-g",
    "ugal-l-cr",
    "ecmp",
    "weighted_ecmp",
    "spray",
    "flowlet",
    "adaptive",
]


def test_a_half_group_limits_the_cables(sim):
    found = check(sim, sim.study(XC), "topology.groups=7", "topology.last_group_chassis=3")
    # Its 48 routers have room for 120 cables, so 20 to each of 6 peers.
    assert (found["endpoints"], found["routers"], found["global_links"]) == (6.5 * 384, 6.5 * 96, 21 * 20 * 4)
    assert found["deadlock_free"] is True


def test_a_last_group_with_all_its_chassis_changes_nothing(sim):
    study = sim.study(SMALL)
    assert sim.run(study, "topology.last_group_chassis=2")["digest"] == sim.run(study)["digest"]


def test_the_blue_bound_with_a_partial_group(sim):
    """Under uniform traffic the busiest blue links join two full groups, of 36 endpoints each among 132."""
    bound = 8 * FIBRE_GBPS / (36 * 36 / 131 * ENDPOINT_GBPS)
    assert check(sim, sim.study(SMALL), *PARTIAL)["bound_by_class"]["blue"] == pytest.approx(bound, rel=1e-3)


@pytest.mark.parametrize("chassis", [1, 2])
@pytest.mark.parametrize("routing", [*ROUTINGS, "valiant routing.via=group", "aries routing.mode=nmin_hash"])
def test_every_routing_is_proved_and_drains_with_a_partial_group(sim, routing, chassis):
    keys = [*PARTIAL[:1], f"topology.last_group_chassis={chassis}", *f"routing.algorithm={routing}".split()]
    assert check(sim, sim.study(SMALL), *keys)["deadlock_free"] is True
    keys += ["link.buffer=2packets", "traffic.load=1", "run.warmup=0us", "run.measure=100ns", "run.drain=1ms"]
    result = sim.run(sim.study(SMALL), *keys)
    assert result["endpoints"] == 108 + 12 * chassis
    assert result["packets_overdue"] == 0 < result["packets_delivered"]


@pytest.mark.parametrize("routing", ["aries", "ugal-g"])
def test_results_with_a_partial_group_do_not_depend_on_ranks(sim, routing):
    keys = (
        *PARTIAL,
        f"routing.algorithm={routing}",
        "traffic.pattern=adversarial",
        "traffic.load=0.2",
        "run.drain=0us",
    )
    for ranks in (1, 3):
        assert sim.delivered(sim.study(SMALL), *keys, ranks=ranks, out=f"{ranks}.h5")["nonminimal_fraction"] > 0
    assert_same_results(sim.folder / "1.h5", sim.folder / "3.h5")


def test_a_wiring_file_has_no_partial_group(sim):
    study = sim.study(write_dump(sim, [3, 1, 2]))
    sim.refused("check", study, "topology.last_group_chassis=1", naming="wiring file's groups")


def test_tables_tell_endpoints_nics_and_tiles_apart(sim):
    result = sim.run(sim.study(SMALL), out="out.h5")
    assert result["accepted_load"] == pytest.approx(0.1, rel=0.05)
    with sim.open("out.h5") as file:
        endpoints, links = file["runs/0/endpoints"][:], file["runs/0/links"][:]
        classes = labels(file["runs/0/links"], "class")
    numbers = np.arange(96)
    assert endpoints[["endpoint", "router", "group"]].tolist() == list(
        zip(numbers, numbers // 4, numbers // 24, strict=True)
    )
    assert endpoints["bytes_received"].mean() == pytest.approx(0.1 * ENDPOINT_GBPS * 2000, rel=0.05)
    assert endpoints["packets_received"].min() > 0
    counts = {name: (classes == name).sum() for name in set(classes)}
    assert counts == {"host": 2 * 48 * 4, "green": 24 * 2, "black": 24 * 3, "blue": 4 * 3 * 8}
    down = links[links["to_nic"] != 0]
    assert (down["to"] == 2 * down["from"] + down["port"] // 4).all()
    for side in (down, links[links["from_nic"] != 0]):
        by_tile = np.bincount(side["port"] % 4, side["bytes"])
        assert by_tile == pytest.approx(endpoints["bytes_received"].sum() / 4, rel=0.1)


def test_placements_count_endpoints_and_not_nics(sim):
    job = "[job.a]\nworkload = alltoall\nnodes = 6\nsize = 64B\nplacement = level_spread\n"
    sim.run(sim.study(SMALL[: SMALL.index("[traffic]")] + job), out="out.h5")
    with sim.open("out.h5") as file:
        endpoints = file["runs/0/endpoints"][:]
    assert endpoints["endpoint"][endpoints["packets_received"] > 0].tolist() == [0, 4, 8, 12, 16, 20]


def write_dump(sim, links_by_pair):
    """Groups of 2 x 2 routers, in the form of `rtr --interconnect`."""
    used, lines = defaultdict(int), []

    def tile(router):
        group, chassis, slot = router
        used[router] += 1
        return f"c{group}-0c{chassis}s{slot}a0l{used[router]:02o}({group}:{chassis}:{slot})"

    def join(colour, one, other):
        ends = tile(one), tile(other)
        lines.extend(f"{near} {colour} -> {far}\n" for near, far in (ends, ends[::-1]))

    for group, i in product(range(3), range(2)):
        join("green", (group, i, 0), (group, i, 1))
        join("black", (group, 0, i), (group, 1, i))
    for (low, high), count in zip(combinations(range(3), 2), links_by_pair, strict=True):
        for i in range(count):
            join("blue", (low, i % 2, i // 2), (high, i // 2, 1))
    (sim.folder / "dump.txt").write_text("".join(lines))
    return XC + "wiring = dump.txt\n"


def test_pairs_of_groups_may_have_unequal_links(sim):
    text = write_dump(sim, [3, 1, 2]) + "[traffic]\npattern = adversarial\nload = 0.01\n"
    for routing in ("minimal", "valiant"):
        found = check(sim, sim.study(text), f"routing.algorithm={routing}")
        assert (found["routers"], found["global_links"], found["deadlock_free"]) == (12, 6, True)
        assert found["bound_by_class"]["blue"] == pytest.approx(
            FIBRE_GBPS / (16 * ENDPOINT_GBPS) / (1 if routing == "minimal" else 2), rel=1e-3
        )
        result = sim.run(sim.study(text), f"routing.algorithm={routing}")
        assert result["packets_overdue"] == 0 < result["packets_delivered"]


@pytest.mark.parametrize(
    "key", ["groups=4", "links_per_group_pair=3", "routers_per_chassis=16", "black_links_per_peer=3"]
)
def test_a_key_may_not_contradict_the_wiring_file(sim, key):
    study = sim.study(write_dump(sim, [3, 1, 2]))
    sim.refused("check", study, f"topology.{key}", naming=[key.split("=")[0], "wiring file has"])


@pytest.mark.parametrize(
    ("overrides", "naming"),
    [
        (["topology.groups=242"], "at most 241"),
        (["topology.groups=15", "topology.links_per_group_pair=6"], "cables of 4"),
        (["topology.groups=15", "topology.links_per_group_pair=72"], "at most 68"),
        (["topology.links_per_group_pair=964"], "at most 960"),
        (["topology.last_group_chassis=7"], "a group has 6 chassis"),
        (["topology.last_group_chassis=0"], "last_group_chassis"),
        (["topology.last_group_chassis=3", "topology.groups=1"], "only one group"),
        (["topology.last_group_chassis=1", "topology.groups=42"], "at most 41, not 42, since the last group"),
        (
            ["topology.last_group_chassis=3", "topology.groups=15", "topology.links_per_group_pair=36"],
            "at most 32 fit, since the last group",
        ),
        (["topology.routers_per_chassis=1000"], "too many"),
        (["topology.blue_ports_per_router=64"], "too many"),
        (["topology.groups=2", "topology.black_links_per_peer=17"], "common multiple"),
        *((["topology.groups=3", f"routing.algorithm={name}"], "needs topology.type") for name in ("par", "piggyback")),
    ],
)
def test_what_cannot_be_built_is_refused(sim, overrides, naming):
    sim.refused("check", sim.study(XC), *overrides, naming=naming)
