"""The Slim Fly and the HyperX, against their definitions and closed forms."""

from collections import Counter
from itertools import combinations, product
from math import prod

import pytest
from harness import check
from pytest import approx
from wired import SATURATING, distances, drains, neighbours, network, traced

FLY = "slim_fly", {"q": 5}
GRID = "hyperx", {"dimensions": "5x5"}


def test_q_5_is_the_hoffman_singleton_graph(sim):
    """The only graph of 50 nodes with degree 7 in which two nodes share one neighbour, or none if they are linked."""
    near = neighbours(traced(sim, network(sim, "slim_fly", q=5, endpoints_per_router=1))[0])
    assert len(near) == 50 and {len(others) for others in near.values()} == {7}
    assert all(len(near[one] & near[other]) == (other not in near[one]) for one, other in combinations(near, 2))


def test_a_prime_order_has_the_cables_of_the_definition(sim):
    """With 3 as the primitive element modulo 7, the generators are 1, 3², 3³, 3⁵ and three times those."""
    q, generators, expected = 7, ({1, 2, 6, 5}, {3, 6, 4, 1}), Counter()
    for one, other in product(product(range(q), range(2), range(q)), repeat=2):
        (x, _, y), (m, _, c) = sorted((one, other), key=lambda place: place[1])
        if (y == (m * x + c) % q) if one[1] != other[1] else (x == m and (y - c) % q in generators[one[1]]):
            numbers = ((2 * column + side) * q + value for column, side, value in (one, other))
            expected[(*numbers, "local" if x == m else "global")] += 1
    assert traced(sim, network(sim, "slim_fly", q=q, endpoints_per_router=1))[0] == expected


@pytest.mark.parametrize("q, degree", [(3, 5), (4, 6), (7, 11), (8, 12), (9, 13)])
def test_every_kind_of_order_has_diameter_two_and_packets_take_shortest_paths(sim, q, degree):
    links, packets = traced(sim, network(sim, "slim_fly", q=q, endpoints_per_router=1))
    apart = distances(links)
    assert all(Counter(row.values()) == {0: 1, 1: degree, 2: 2 * q * q - 1 - degree} for row in apart.values())
    assert packets and all(hops == apart[one][other] for one, other, hops in packets)
    assert set(Counter((a // (2 * q), b // (2 * q)) for a, b, kind in links if kind == "global").values()) == {2 * q}


def test_the_sizes_of_besta_and_hoefler(sim):
    facts = check(sim, network(sim, "slim_fly", q=19), "routing.algorithm=ugal")
    assert (facts["routers"], facts["endpoints"], facts["groups"], facts["diameter"]) == (722, 10_830, 19, 2)
    assert facts["deadlock_free"] and facts["proof"]["on_smaller_network"] and facts["virtual_channels"] == 4


@pytest.mark.parametrize("q, cables", [(5, 65), (4, 32)])
def test_the_slim_flys_bisection_is_a_cut_of_its_cables(sim, q, cables):
    study = network(sim, "slim_fly", q=q, endpoints_per_router=1)
    assert sum(one < q * q <= other for one, other, _ in traced(sim, study)[0]) == cables
    assert check(sim, study)["bisection_bandwidth_GBps"] == 2 * 64 * cables


def coordinates(sizes, router):
    return [router // prod(sizes[:i]) % size for i, size in enumerate(sizes)]


@pytest.mark.parametrize(
    "sizes, parallel, local",
    [((5,), (2,), 0), ((4, 3), (2, 3), 1), ((3, 1, 2, 3), (1, 1, 2, 1), 3), ((2,) * 5, (1,) * 5, 2)],
)
def test_a_hyperx_links_the_routers_that_differ_in_one_coordinate(sim, sizes, parallel, local):
    keys = {"dimensions": "x".join(map(str, sizes)), "parallel_links": "x".join(map(str, parallel))}
    study = network(sim, "hyperx", **keys, local_dimensions=local, endpoints_per_router=2)
    expected = Counter()
    for one, other in product(range(prod(sizes)), repeat=2):
        pairs = zip(coordinates(sizes, one), coordinates(sizes, other), strict=True)
        if len(differing := [i for i, (here, there) in enumerate(pairs) if here != there]) == 1:
            expected[one, other, "local" if differing[0] < local else "global"] = parallel[differing[0]]
    links, packets = traced(sim, study, "routing.algorithm=dimension_order")
    apart = distances(links)
    assert links == expected
    assert packets and all(hops == apart[one // 2][other // 2] for one, other, hops in packets)
    assert check(sim, study)["groups"] == prod(sizes[local:])


@pytest.mark.parametrize(
    "dimensions, parallel, endpoints, cables", [("4x8", "1", 4, 32), ("4x6", "2x1", 6, 36), ("3x3", "1", 3, 8)]
)
def test_a_hyperx_is_balanced_and_cut_across_its_weakest_dimension(sim, dimensions, parallel, endpoints, cables):
    facts = check(sim, network(sim, "hyperx", dimensions=dimensions, parallel_links=parallel))
    assert facts["endpoints"] == endpoints * facts["routers"]
    assert facts["bisection_bandwidth_GBps"] == 2 * 64 * cables
    assert facts["throughput_bound"] == approx(1 - 1 / facts["endpoints"])


@pytest.mark.parametrize(
    "kind, keys, vcs",
    [
        ("slim_fly", {"q": 3, "endpoints_per_router": 2}, (2, 4, 3, 4, 2, 2)),
        ("hyperx", {"dimensions": "3x3x2", "parallel_links": "1x2x1"}, (1, 2, 2, 2, 2, 2)),
    ],
)
def test_routings_need_the_papers_vcs_and_drain(sim, kind, keys, vcs):
    for routing, needed in zip(
        ["minimal", "valiant", "valiant via=group", "ugal-g", "ecmp", "adaptive"], vcs, strict=True
    ):
        words = network(sim, kind, **keys), *(f"routing.{key}" for key in f"algorithm={routing}".split())
        assert check(sim, *words)["virtual_channels"] == needed and drains(sim, *words)


@pytest.mark.parametrize("kind, keys, bound", [(*FLY, 7 * 199 / (4 * 4 * 91)), (*GRID, 124 / 125)])
def test_uniform_traffic_comes_near_its_bound(sim, kind, keys, bound):
    """A router of the Slim Fly has 7 links, and its 4 endpoints reach 4 others at each of 7 + 2 * 42 hops."""
    study = network(sim, kind, **keys)
    assert check(sim, study)["throughput_bound"] == approx(bound)
    for routing in "minimal", "ugal":
        words = *SATURATING, f"traffic.load={0.85 * bound}", f"routing.algorithm={routing}"
        assert sim.run(study, *words)["accepted_load"] == approx(0.85 * bound, rel=0.02)


@pytest.mark.parametrize("kind, keys, each", [("slim_fly", {"q": 5}, 4), ("hyperx", {"dimensions": "8"}, 8)])
def test_detours_win_when_a_router_sends_everything_to_another(sim, kind, keys, each):
    """Its endpoints share one minimal path, whereas detours allow 3/8 in the complete graph, and more in the other."""
    words = (
        network(sim, kind, **keys),
        *SATURATING,
        "traffic.pattern=shift",
        f"traffic.shift={each}",
        "traffic.load=0.35",
        "link.buffer=50packets",
    )
    assert sim.run(*words)["accepted_load"] < 1.01 / each
    for routing in "valiant", "ugal":
        assert sim.run(*words, f"routing.algorithm={routing}")["accepted_load"] == approx(0.35, rel=0.04)


@pytest.mark.parametrize(
    "kind, key, naming",
    [
        ("slim_fly", "topology.q=15", "the nearest are 13 and 16"),
        ("slim_fly", "topology.q=2", "topology.q"),
        ("slim_fly", "topology.q=256", "65536"),
        ("slim_fly", "routing.algorithm=dimension_order", "not slim_fly"),
        ("slim_fly", "routing.algorithm=par", "slim_fly"),
        ("hyperx", "topology.dimensions=4x", "topology.dimensions"),
        ("hyperx", "topology.dimensions=999x999x999", "16777215 routers"),
        ("hyperx", "topology.dimensions=5000", "4096"),
        ("hyperx", "topology.parallel_links=1x2x3", "each of the 2 dimensions"),
        ("hyperx", "topology.parallel_links=101x103", "common multiple"),
        ("hyperx", "topology.local_dimensions=3", "at most the 2"),
    ],
)
def test_refusals(sim, kind, key, naming):
    sim.refused(network(sim, kind), key, naming=naming)
