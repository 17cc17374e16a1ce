"""Jellyfish, VL2 and Jupiter, against their definitions and closed forms."""

from collections import Counter
from itertools import permutations, product
from statistics import mean

import pytest
from harness import check, labels
from pytest import approx
from wired import SATURATING, distances, drains, neighbours, network, traced

ADVERSARIAL = *SATURATING, "traffic.pattern=adversarial", "link.buffer=50packets"


def both_ways(cables):
    return Counter(link for one, other, kind in cables for link in ((one, other, kind), (other, one, kind)))


@pytest.mark.parametrize("routers, degree", [(4, 3), (7, 3), (8, 3), (12, 10), (13, 9), (30, 5)])
def test_a_jellyfish_is_a_connected_regular_graph(sim, routers, degree):
    """The dense ones are completed only by cutting cables. With an odd number of ports, one is left over."""
    for seed in range(3):
        keys = {"routers": routers, "links_per_router": degree, "endpoints_per_router": 1, "seed": seed}
        links, packets = traced(sim, network(sim, "jellyfish", **keys))
        degrees, apart = sorted(map(len, neighbours(links).values())), distances(links)
        assert set(links.values()) == {1} and degrees == [degree - routers * degree % 2] + [degree] * (routers - 1)
        assert len(apart[0]) == routers and all(hops == apart[one][other] for one, other, hops in packets)


def test_only_its_own_seed_picks_a_jellyfish(sim):
    study = network(sim, "jellyfish", routers_per_group=8)
    links = traced(sim, study)[0]
    assert links == traced(sim, study, "run.seed=2")[0] != traced(sim, study, "topology.seed=2")[0]
    assert all((kind == "local") == (one // 8 == other // 8) for one, other, kind in links)


def test_a_jellyfish_has_paths_nearly_as_short_as_any_graph(sim):
    """Of the 99 others, at most 8 are one hop away and 56 two, so 8 links serve 8 * 100 / 225 endpoints at most."""
    study = network(sim, "jellyfish", routers=100, links_per_router=8)
    apart = distances(traced(sim, study, "topology.endpoints_per_router=1")[0])
    assert 225 <= mean(sum(row.values()) for row in apart.values()) < 1.08 * 225
    assert check(sim, study)["endpoints"] == 300


def test_detours_win_on_a_jellyfish_where_shortest_paths_are_few(sim):
    words = network(sim, "jellyfish", routers=16, links_per_router=8), *ADVERSARIAL, "traffic.load=0.35"
    assert sim.run(*words, "routing.algorithm=valiant")["accepted_load"] == approx(0.35, rel=0.04)
    assert sim.run(*words, "routing.algorithm=ugal")["accepted_load"] == approx(0.35, rel=0.04)
    assert check(sim, *words)["throughput_bound"] <= 1 / 5


def test_vl2_has_the_cables_of_its_definition(sim):
    """Three groups of two leaves and two aggregation switches, and then two intermediate switches."""
    study = network(sim, "vl2", aggregation_radix=4, intermediate_radix=6, endpoints_per_leaf=2)
    down = ((4 * g + leaf, 4 * g + 2 + i, "local") for g, leaf, i in product(range(3), range(2), range(2)))
    up = ((4 * g + 2 + i, 12 + top, "global") for g, i, top in product(range(3), range(2), range(2)))
    links, packets = traced(sim, study, "routing.algorithm=vl2", "traffic.load=0.5")
    assert links == both_ways([*down, *up])
    assert {(one // 2 == other // 2, hops) for one, other, hops in packets} == {(True, 0), (False, 4)}
    half = {0, 1, 2, 3, 4, 6, 12}
    assert check(sim, study)["bisection_bandwidth_GBps"] == 2 * 64 * sum(
        a in half and b not in half for a, b, _ in links
    )


def test_vl2_is_not_oversubscribed_at_its_own_rates(sim):
    study = sim.study("[topology]\ntype = vl2\n[routing]\nalgorithm = vl2\n[traffic]\nload = 0.85\n")
    facts = check(sim, study)
    assert (facts["endpoints"], facts["virtual_channels"], facts["bisection_bandwidth_GBps"]) == (120, 1, 120 / 8)
    result = sim.run(study, "run.warmup=150us", "run.measure=150us", "run.drain=0us")
    assert result["accepted_load"] == approx(0.85, rel=0.02)


def test_a_flow_keeps_its_intermediate_switch_and_avoids_a_failed_one(sim):
    flow = "traffic.pattern=incast", "traffic.senders=1", "routing.algorithm=vl2"
    study = network(sim, "vl2", endpoints_per_leaf=1)

    def used(*words):
        (sim.folder / "out.h5").unlink(missing_ok=True)
        assert sim.run(study, *flow, *words, out="out.h5")["hops_mean"] == 4
        with sim.open("out.h5") as file:
            rows = file["runs/0/links"][()]
        return frozenset(rows["from"][(labels(rows, "class") == "global") & (rows["bytes"] > 0) & (rows["from"] >= 10)])

    assert {used(f"run.seed={seed}") for seed in range(8)} == {frozenset([top]) for top in (10, 11, 12)}
    assert used("faults.router_list=10,11") == {12}


def test_jupiter_has_the_cables_of_its_definition(sim):
    """Three blocks of three leaves and two middle blocks."""
    keys = {"blocks": 3, "leaves_per_block": 3, "endpoints_per_leaf": 4, "middle_blocks": 2}
    study = network(sim, "jupiter", **keys)
    down = [(5 * b + leaf, 5 * b + 3 + i, "local") for b, leaf, i in product(range(3), range(3), range(2))]
    across = [(5 * a + 3 + i, 5 * b + 3 + i, "global") for (a, b), i in product(permutations(range(3), 2), range(2))]
    for routing, far in ("minimal", 3), ("valiant", 4):
        links, packets = traced(sim, study, f"routing.algorithm={routing}")
        assert links == both_ways(2 * down) + Counter(3 * across)
        assert {(a // 4 == b // 4, a // 12 == b // 12, hops) for a, b, hops in packets} == {
            (True, True, 0),
            (False, True, 2),
            (False, False, far),
        }
    half = {0, 1, 2, 3, 4, 5, 8}
    assert check(sim, study)["bisection_bandwidth_GBps"] == 2 * 64 * sum(
        count for (a, b, _), count in links.items() if a in half and b not in half
    )


def test_transit_through_a_third_block_wins_between_two(sim):
    """A block's 16 endpoints have 4 links to the next. Detours take two of the other 3 * 4, and both together 10."""
    words = network(sim, "jupiter", leaves_per_block=2, middle_blocks=2), *ADVERSARIAL
    for routing, bound in ("minimal", 4 / 16), ("valiant", 6 / 16):
        assert check(sim, *words, f"routing.algorithm={routing}")["throughput_bound"] == approx(bound)
        assert sim.run(*words, f"routing.algorithm={routing}")["accepted_load"] == approx(bound, rel=0.06)
    for routing in "ugal-g", "par":
        assert 6 / 16 < sim.run(*words, f"routing.algorithm={routing}")["accepted_load"] < 10 / 16


@pytest.mark.parametrize(
    "kind, keys, vcs",
    [
        ("jellyfish", {"routers": 12, "links_per_router": 7}, {"minimal": 2, "valiant": 3, "ugal": 3, "adaptive": 2}),
        ("vl2", {"endpoints_per_leaf": 4}, {"vl2": 1, "minimal": 1, "spray": 1}),
        ("jupiter", {"blocks": 4, "leaves_per_block": 2}, {"minimal": 1, "valiant": 2, "ugal": 2, "par": 2, "ecmp": 1}),
    ],
)
def test_routings_need_few_vcs_and_drain(sim, kind, keys, vcs):
    for routing, needed in vcs.items():
        words = network(sim, kind, **keys), f"routing.algorithm={routing}"
        assert check(sim, *words)["virtual_channels"] == needed and drains(sim, *words)


@pytest.mark.parametrize(
    "kind, key, naming",
    [
        ("jellyfish", "topology.links_per_router=32", "at most 31 others"),
        ("jellyfish", "routing.algorithm=vl2", "not jellyfish"),
        ("vl2", "topology.aggregation_radix=5", "must be even"),
        ("jupiter", "topology.links_per_block_pair=6", "multiple of the 4 middle blocks"),
        ("jupiter", "topology.parallel_links=2000", "the limit is 4096"),
    ],
)
def test_refusals(sim, kind, key, naming):
    sim.refused(network(sim, kind), key, naming=naming)
