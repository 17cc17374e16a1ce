"""Dragonfly+ and its routings, against closed forms."""

import pytest
from harness import ROOT, assert_same_results, check
from pytest import approx

# 10 groups of 3 leaves and 3 spines, with 90 endpoints. A packet takes 1 ns on any link.
P, LEAVES, H, GROUPS = 3, 3, 3, 10
STUDY = """[topology]
type = dragonfly_plus
endpoints_per_leaf = 3
leaves_per_group = 3
spines_per_group = 3
global_links_per_spine = 3
[link]
bandwidth = 64GB/s
buffer = 256packets
[link.host]
latency = 1ns
[link.local]
latency = 10ns
[router]
delay = 2ns
[nic]
packet_size = 64B
[traffic]
load = 0.2
[run]
warmup = 1us
measure = 1us
"""
ADVERSARIAL = "traffic.pattern=adversarial"
SETTLED = ["run.warmup=4us", "run.measure=2us", "run.drain=0us"]
# A group's 9 endpoints spread over 8 links, each of which carries as much again of second legs.
VALIANT_BOUND = 8 / 18
DETOURING = [(name, via) for name in ("valiant", "ugal", "ugal-g", "par") for via in ("group", "router")]


@pytest.fixture
def study(sim):
    return sim.study(STUDY)


def routed(name, via):
    return [f"routing.algorithm={name}", f"routing.via={via}"]


@pytest.mark.parametrize("radix", [4, 8, 36])
def test_a_balanced_network_has_the_size_that_its_radix_allows(sim, study, radix):
    half = radix // 2
    keys = ("endpoints_per_leaf", "leaves_per_group", "spines_per_group", "global_links_per_spine")
    found = check(sim, study, *(f"topology.{key}={half}" for key in keys), "routing.algorithm=valiant")
    groups = half**2 + 1
    assert (found["endpoints"], found["groups"]) == (radix**4 // 16 + radix**2 // 4, groups)
    assert (found["routers"], found["local_links"]) == (groups * radix, groups * half**2)
    assert (found["global_links"], found["diameter"]) == (groups * (groups - 1) // 2, 3)
    assert found["deadlock_free"] is True
    # A global link carries the traffic of one pair of groups twice over.
    assert found["bound_by_class"]["global"] == approx((found["endpoints"] - 1) / (2 * half**4), rel=1e-3)


@pytest.mark.parametrize(
    ("keys", "cables"),
    [
        ([], 5 * 5),
        (["topology.groups=4"], 2 * 2 * 3),
        # Two leaves and a spine on one side: 2 * 2 + 1 * 1 of the 9 cables cross.
        (["topology.groups=1"], 5),
    ],
)
def test_bisection(sim, study, keys, cables):
    assert check(sim, study, *keys)["bisection_bandwidth_GBps"] == cables * 2 * 64


@pytest.mark.parametrize(
    ("keys", "local_hops", "global_hops"),
    [
        ([], 2, 1),
        (routed("valiant", "router"), 4, 2),
        # The spine where a detour arrives has links to H - 1 of the other groups, and spares those two hops.
        (routed("valiant", "group"), 4 - 2 * (H - 1) / (GROUPS - 2), 2),
    ],
)
def test_zero_load_latency_and_hops(sim, study, keys, local_hops, global_hops):
    others = P * LEAVES * GROUPS - 1
    near, far = P * (LEAVES - 1) / others, P * LEAVES * (GROUPS - 1) / others
    local, crossing = 2 * near + local_hops * far, global_hops * far
    result = sim.run(study, *keys, "traffic.load=0.005", "run.measure=100us")
    assert result["hops_mean"] == approx(local + crossing, rel=0.005)
    assert result["latency_mean_ns"] == approx(3 + 10 * local + 100 * crossing + 2 * (local + crossing + 1), rel=0.005)


@pytest.mark.parametrize("name", ["valiant", "par"])
def test_with_a_link_from_every_spine_to_every_group_detours_turn_at_spines(sim, study, name):
    result = sim.delivered(study, "topology.groups=4", ADVERSARIAL, "traffic.load=0.5", *routed(name, "group"))
    assert result["nonminimal_fraction"] > 0.2
    assert result["hops_mean"] == approx(3 + result["nonminimal_fraction"])


@pytest.mark.parametrize(("groups", "links"), [(10, 1), (4, 3)])
def test_minimal_routing_gives_adversarial_traffic_only_the_direct_links(sim, study, groups, links):
    keys = (study, f"topology.groups={groups}", ADVERSARIAL, "traffic.load=0.9", *SETTLED)
    assert check(sim, *keys)["throughput_bound"] == approx(links / 9, rel=1e-3)
    assert sim.run(*keys)["accepted_load"] == approx(links / 9, rel=0.02)


@pytest.mark.parametrize("via", ["group", "router"])
def test_valiant_routing_comes_near_its_bound(sim, study, via):
    keys = (study, ADVERSARIAL, *routed("valiant", via), *SETTLED)
    assert check(sim, *keys)["throughput_bound"] == approx(VALIANT_BOUND, rel=1e-3)
    assert sim.run(*keys, "traffic.load=0.42")["accepted_load"] == approx(0.42, rel=0.02)
    assert sim.run(*keys, "traffic.load=0.55")["accepted_load"] < 1.02 * VALIANT_BOUND


def test_par_detours_from_the_spine_and_only_when_it_must(sim, study):
    keys = (study, "routing.algorithm=par", *SETTLED)
    assert sim.run(*keys, "traffic.load=0.1")["nonminimal_fraction"] < 0.001
    par = sim.run(*keys, ADVERSARIAL, "traffic.load=0.35", out="par.h5")
    assert par["accepted_load"] == approx(0.35, rel=0.02)
    assert par["nonminimal_fraction"] == approx(1 - 1 / 9 / 0.35, rel=0.02)  # What the direct link cannot carry.
    with sim.open("par.h5") as file:
        counted = {row["name"].decode(): row["value"] for row in file["runs/0/counters"][()]}
    assert counted["late_detour_choices"] > 0
    # UGAL's leaf learns of the busy link only when the spine's buffer has filled.
    ugal = sim.run(study, "routing.algorithm=ugal", *SETTLED, ADVERSARIAL, "traffic.load=0.35")
    assert par["latency_mean_ns"] < ugal["latency_mean_ns"]


@pytest.mark.parametrize(("name", "via"), [("minimal", None), *DETOURING])
def test_the_fewest_vcs_are_proved_safe_and_drain_tiny_buffers(sim, study, name, via):
    keys = (study, *(routed(name, via) if via else []), "link.buffer=1packets", "link.global.latency=5ns")
    keys += ("routing.bias=0packets",) if name not in ("minimal", "valiant") else ()
    found = check(sim, *keys)
    assert (found["virtual_channels"], found["deadlock_free"]) == (2 if via else 1, True)
    result = sim.run(*keys, "traffic.load=1", "run.warmup=0ns", "run.measure=100ns", "run.drain=1ms")
    assert result["end_ns"] > 10 * 100 and result["packets_overdue"] == 0  # It was far beyond saturation.


@pytest.mark.parametrize("groups", [1, 2])
def test_without_a_third_group_paths_are_minimal(sim, study, groups):
    keys = (study, f"topology.groups={groups}", "routing.algorithm=par")
    assert "fall back to minimal" in sim.notices(*keys)
    assert sim.run(*keys)["nonminimal_fraction"] == 0


@pytest.mark.parametrize("keys", [["routing.algorithm=par"], ["routing.algorithm=ugal-g", "faults.global_links=10%"]])
def test_ranks_do_not_change_results(sim, study, keys):
    for ranks in (1, 3):
        result = sim.run(study, ADVERSARIAL, "traffic.load=0.3", *keys, ranks=ranks, out=f"{ranks}.h5")
        assert result["nonminimal_fraction"] > 0.1
    assert_same_results(sim.folder / "1.h5", sim.folder / "3.h5")


@pytest.mark.parametrize(
    ("keys", "naming"),
    [
        (["topology.groups=11"], "can join at most 10 groups"),
        (["topology.links_per_group_pair=2"], "at most 1 fit"),
        (["topology.endpoints_per_leaf=16382"], "a leaf of 16385 ports"),
        (["topology.leaves_per_group=16382"], "a spine of 16385 ports"),
        (["topology.spines_per_group=4097"], "4096"),
        (["topology.spines_per_group=4096", "topology.global_links_per_spine=13000"], "for the sum"),
        (["topology.spines_per_group=2000"], "too large to index"),
        (["routing.algorithm=olm"], "needs topology.type = dragonfly"),
    ],
)
def test_refusals(sim, study, keys, naming):
    sim.refused(study, *keys, naming=naming)


def test_the_shipped_comparison_counts_routers_and_cables(sim):
    brief = [f"job.{name}.nodes=4" for name in ("stencil", "training", "spectral")]
    heading, *lines = sim.call(ROOT / "configs" / "topologies.ini", *brief, "-o", "none").stdout.splitlines()
    assert heading.split()[-8:-2] == ["endpoints", "routers", "cables", "of", "them", "global"]
    assert {line.split()[1]: [int(word) for word in line.split()[-6:-2]] for line in lines[:3]} == {
        "dragonfly": [432, 24 * 6, 24 * 15 + 24 * 23 // 2, 24 * 23 // 2],
        "dragonfly_plus": [432, 12 * 12, 12 * 36 + 3 * 66, 3 * 66],
        "fat_tree": [432, 5 * 12**2 // 4, 2 * 432, 432],
    }
