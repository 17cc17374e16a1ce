"""The Dragonfly's minimal routings that keep one VC from end to end."""

from collections import Counter
from itertools import pairwise, permutations

import pytest
from harness import check
from pytest import approx
from wired import SATURATING, drains, journeys, network, traced

TRUNKED = {"endpoints_per_router": 2, "routers_per_group": 4, "global_links_per_router": 2, "groups": 5}
HAMMING = {"endpoints_per_router": 2, "routers_per_group": 3, "global_links_per_router": 3, "groups": 4}


@pytest.mark.parametrize("local_vc, inside", [("false", 1), ("true", 2)])
def test_d3r_keeps_the_vc_that_the_groups_order_gives(sim, local_vc, inside):
    words = network(sim, "dragonfly", **TRUNKED), "routing.algorithm=d3r", f"routing.local_vc={local_vc}"
    seen = {
        ((way[0] // 4 > way[-1] // 4) - (way[0] // 4 < way[-1] // 4), vc)
        for way, vcs in journeys(sim, *words)
        for vc in vcs
    }
    assert seen == {(-1, 0), (1, 1), (0, inside)}
    assert sim.run(*words, "traffic.load=0.5", "output.reordering=true")["reordered_fraction"] == 0


def test_two_colour_takes_the_link_of_the_right_colour(sim):
    seen = set()
    for way, _ in journeys(sim, network(sim, "dragonfly", **TRUNKED), "routing.algorithm=two-colour"):
        source, last = (router % 4 // 2 for router in (way[0], way[-1]))
        for one, other in zip(way, way[1:], strict=False):
            if one // 4 != other // 4:
                assert one % 4 // 2 == other % 4 // 2 == source ^ (source == last and one > other)
                seen.add((source, last, one > other))
    assert len(seen) == 8


def test_a_hamming_graph_takes_a_hop_for_each_differing_coordinate(sim):
    packets = traced(sim, network(sim, "dragonfly", **HAMMING), "routing.algorithm=two-colour")[1]
    assert packets and all(hops == (a // 6 != b // 6) + (a // 2 % 3 != b // 2 % 3) for a, b, hops in packets)


@pytest.mark.parametrize(
    "routing, keys, vcs",
    [
        ("d3r", TRUNKED | {"groups": 9, "arrangement": "palmtree"}, 2),
        ("two-colour", TRUNKED | {"arrangement": "circulant"}, 1),
        ("two-colour", TRUNKED | {"routers_per_group": 6, "groups": 4, "links_per_bundle": 2}, 1),
        ("two-colour", TRUNKED | {"groups": 1}, 1),
        ("two-colour", HAMMING, 1),
    ],
)
def test_they_are_proved_and_drain(sim, routing, keys, vcs):
    words = network(sim, "dragonfly", **keys), f"routing.algorithm={routing}"
    assert check(sim, *words)["virtual_channels"] == vcs and drains(sim, *words)


def test_a_large_hamming_graph_is_proved_on_a_smaller_one(sim):
    study = network(sim, "dragonfly", routers_per_group=15, global_links_per_router=14, groups=15)
    facts = check(sim, study, "routing.algorithm=two-colour")
    assert facts["deadlock_free"] and facts["proof"]["on_smaller_network"]
    assert facts["proof"]["dependencies"] == 20 * 3 * 4  # At each router, from each local link to each global one.


def two_colour_flows(a, groups, rank=int):
    """The pairs of routers whose path takes each link, with two links between groups in the absolute arrangement."""

    def gateway(group, other, colour):
        return group * a + (colour * (groups - 1) + other - (other > group)) * a // (2 * (groups - 1))

    flows = Counter()
    for source, last in permutations(range(groups * a), 2):
        one, other, own, far = source // a, last // a, 2 * source // a % 2, 2 * last // a % 2
        colour = own ^ (own == far and rank(one) > rank(other))
        way = [source, *([gateway(one, other, colour), gateway(other, one, colour)] if one != other else []), last]
        flows.update(link for link in zip(way, way[1:], strict=False) if link[0] != link[1])
    return flows


def two_colour_bound(p, a, groups, rank=int):
    """Of uniform traffic."""
    return (groups * a * p - 1) / (p * p * max(two_colour_flows(a, groups, rank).values()))


def golden(group):
    return group * (5**0.5 - 1) / 2 % 1


@pytest.mark.parametrize("scatters, rank, bound", [("false", int, 0.69), ("true", golden, 0.92)])
def test_the_colours_load_each_link_as_a_count_of_paths_says(sim, scatters, rank, bound):
    assert two_colour_bound(4, 8, 17, rank) == approx(bound, abs=0.005)
    study = network(sim, "dragonfly", **TRUNKED | {"global_links_per_router": 4, "groups": 9})
    words = study, "routing.algorithm=two-colour", f"routing.scatter_groups={scatters}"
    assert check(sim, *words)["deadlock_free"]
    ways = {tuple(way) for way, _ in journeys(sim, *words, "traffic.load=0.4", "run.measure=600ns")}
    assert Counter(link for way in ways for link in pairwise(way)) == two_colour_flows(4, 9, rank)


def test_d3r_carries_what_minimal_routing_does_and_two_colour_what_its_busiest_link_allows(sim):
    study, bound = network(sim, "dragonfly", **TRUNKED), two_colour_bound(2, 4, 5)
    assert bound < 0.85
    for routing, load in ("d3r", 0.85), ("two-colour", 0.9 * bound):
        words = *SATURATING, f"traffic.load={load}", f"routing.algorithm={routing}"
        assert sim.run(study, *words)["accepted_load"] == approx(load, rel=0.02)


@pytest.mark.parametrize(
    "kind, keys, routing, naming",
    [
        ("torus", {}, "d3r", "not torus"),
        ("dragonfly_plus", {}, "two-colour", "not dragonfly_plus"),
        ("dragonfly", {}, "two-colour", "not 8 and 1"),
        ("dragonfly", HAMMING | {"links_per_group_pair": 2}, "two-colour", "not 3 and 2"),
        ("dragonfly", {"groups": 9, "links_per_bundle": 2, "bundle_ends": "spread"}, "two-colour", "together"),
    ],
)
def test_refusals(sim, kind, keys, routing, naming):
    sim.refused(network(sim, kind, **keys), f"routing.algorithm={routing}", naming=naming)
