"""Tori and meshes, against their graphs and closed forms."""

from itertools import product
from math import prod

import pytest
from harness import assert_same_results, check, delivered
from pytest import approx

STUDY = """[topology]
type = torus
dimensions = 6x4
endpoints_per_router = 2
[link]
bandwidth = 64GB/s
latency = 5ns
[routing]
algorithm = dimension_order
[traffic]
load = 0.1
[run]
warmup = 200ns
measure = 500ns
drain = 20us
"""
DATELINE_ONLY = "topology.balance_vcs=false"


@pytest.fixture
def grid(sim):
    return sim.study(STUDY)


def shaped(kind, sizes):
    return f"topology.type={kind}", "topology.dimensions=" + "x".join(map(str, sizes))


def distance(kind, sizes, one, other):
    steps = 0
    for size in sizes:
        (one, here), (other, there) = divmod(one, size), divmod(other, size)
        steps += min(abs(here - there), size - abs(here - there)) if kind == "torus" else abs(here - there)
    return steps


@pytest.mark.parametrize(
    "kind, sizes", list(product(["torus", "mesh"], [(1,), (2,), (7,), (6, 1, 5), (2, 3, 4), (2, 2, 1, 2, 2, 2)]))
)
def test_counts_and_paths_match_the_graph(sim, grid, kind, sizes):
    facts, routers = check(sim, grid, *shaped(kind, sizes)), prod(sizes)
    assert (facts["routers"], facts["endpoints"], facts["deadlock_free"]) == (routers, 2 * routers, True)
    assert facts["diameter"] == max(distance(kind, sizes, 0, other) for other in range(routers))
    for name, size in zip("xyzuvw", sizes, strict=False):
        assert facts["links_by_class"][name] == (size > 1) * routers // size * (size - (kind == "mesh"))
    assert check(sim, grid, *shaped(kind, sizes), "routing.algorithm=valiant")["deadlock_free"]

    sim.run(grid, *shaped(kind, sizes), "output.trace_packets=50%", out="traced.h5")
    with sim.open("traced.h5") as file:
        packets = delivered(file["runs/0/packets"])[["source", "destination", "hops"]].tolist()
    assert packets and all(hops == distance(kind, sizes, one // 2, other // 2) for one, other, hops in packets)


@pytest.mark.parametrize("kind, cut", [("torus", 8), ("mesh", 4)])
def test_the_bound_is_that_of_the_bisection(sim, grid, kind, cut):
    """24 endpoints send 24/47 of their load across. A torus reaches this only if its ties are split evenly."""
    facts = check(sim, grid, f"topology.type={kind}")
    assert facts["bisection_bandwidth_GBps"] == 2 * 64 * cut
    assert (facts["throughput_bound"], facts["bottleneck"]) == (approx(cut / (24 * 24 / 47)), "x")


def test_an_odd_grid_is_cut_with_a_step(sim, grid):
    assert check(sim, grid, *shaped("mesh", (5, 5)))["bisection_bandwidth_GBps"] == 2 * 64 * 6


def test_a_large_torus_is_proved_on_a_smaller_one(sim, grid):
    facts = check(sim, grid, *shaped("torus", (16, 16, 16)))
    assert facts["deadlock_free"] and facts["proof"]["on_smaller_network"] and facts["virtual_channels"] == 2


@pytest.mark.parametrize("algorithm, sizes, legs", [("dimension_order", (16, 16, 16), 1), ("valiant", (16, 16), 2)])
def test_a_large_torus_has_a_bound(sim, grid, algorithm, sizes, legs):
    """Each leg of uniform traffic makes 16/4 steps along each ring, and a router has 2 links there and 2 endpoints."""
    facts = check(sim, grid, *shaped("torus", sizes), f"routing.algorithm={algorithm}")
    assert facts["throughput_bound"] == approx(2 / (2 * 4 * legs), rel=5e-3)


def test_balanced_vcs_carry_what_the_dateline_alone_cannot(sim, grid):
    """More is offered than the bisection bound, of 16 links for the 64/127 of 64 endpoints' load that crosses."""
    bound = 16 * 127 / 64**2
    heavy = grid, *shaped("torus", (8, 8)), "traffic.load=0.6", "run.warmup=2us", "run.measure=1us", "run.drain=0us"
    heavy = *heavy, "router.service_order=first-come", "link.buffer=48packets"
    assert sim.run(*heavy, DATELINE_ONLY)["accepted_load"] < 0.6 * bound
    assert 0.9 * bound < sim.run(*heavy)["accepted_load"] < bound
    facts = check(sim, grid, *shaped("torus", (17, 16, 15)))
    assert facts["deadlock_free"] and facts["proof"]["routers"] == 8 * 4 * 4 and facts["virtual_channels"] == 2


@pytest.mark.parametrize("model", ["ideal", "crossbar"])
@pytest.mark.parametrize("kind, size, links", [("torus", 24, 2), ("mesh", 12, 1)])
def test_overload_levels_off_near_the_bound_and_starves_nobody(sim, model, kind, size, links):
    """Half of the routers send (size / 2) / (size - 1) of their load over `links` links."""
    bound = links * (size - 1) / (size / 2) ** 2
    study = sim.study("[traffic]\nload = 1\n[run]\nwarmup = 40us\nmeasure = 20us\ndrain = 0us\n")
    result = sim.run(study, *shaped(kind, (size,)), f"router.model={model}")
    assert result["accepted_load"] == approx(bound, rel=0.06) and result["source_load_min"] > 0.8 * bound


def test_the_escape_vcs_fit_on_a_torus_whose_paths_are_long(sim, grid):
    words = *shaped("torus", (40, 24)), "topology.endpoints_per_router=1", "traffic.load=0.01", "faults.link_list=3-4"
    result = sim.run(grid, *words)
    assert result["virtual_channels"] == 32 and result["packets_dropped"] == result["packets_overdue"] == 0
    assert check(sim, grid, *words, "class.fast.priority=1")["virtual_channels"] == 32
    sim.refused(grid, *words, "router.virtual_channels=32", naming="router.virtual_channels")


def test_balanced_vcs_keep_the_order_where_there_are_no_ties(sim, grid):
    words = *shaped("torus", (9, 5)), "traffic.load=0.4", "output.reordering=true", "run.drain=1us"
    assert sim.run(grid, *words)["reordered_fraction"] == 0


def test_keys_without_effect_get_a_notice(sim, grid):
    for ringless in shaped("torus", (3, 3)), shaped("mesh", (6, 4)):
        assert "balance_vcs: has no effect" in sim.notices(grid, *ringless, DATELINE_ONLY)
    study = sim.study(STUDY + "[link.y]\nlatency = 9ns\n[link.z]\nlatency = 9ns\n[link.w]\nlatency = 9ns\n")
    notices = sim.notices(study, *shaped("torus", (4, 1, 2)))
    assert [f"[link.{name}] has no effect" in notices for name in "yzw"] == [True, False, True]

    sim.run(grid, out="stored.h5")
    with sim.open("stored.h5") as file:
        assert "no effect" not in sim.notices(sim.study(file["runs/0"].attrs["config"], name="stored.ini"))


def test_the_bounds_for_a_tornado(sim, grid):
    """Three steps round a ring of eight load one direction threefold. The six detours take 16 steps down in all."""
    tornado = (
        grid,
        *shaped("torus", (8,)),
        "topology.endpoints_per_router=1",
        "traffic.pattern=shift",
        "traffic.shift=3",
    )
    assert check(sim, *tornado)["throughput_bound"] == approx(1 / 3)
    assert check(sim, *tornado, "routing.algorithm=valiant")["throughput_bound"] == approx(6 / 16)
    assert sim.run(*tornado, "routing.algorithm=valiant")["nonminimal_fraction"] == 1


@pytest.mark.parametrize(
    "routing",
    [["dimension_order"], ["valiant"], ["valiant", "routing.via=group"], ["ugal-g"], ["valiant", DATELINE_ONLY]],
)
def test_an_overloaded_torus_with_tiny_buffers_drains(sim, routing):
    study = sim.study(STUDY + "[phase.stop]\nstart = 300ns\nload = 0\n")
    words = f"routing.algorithm={routing[0]}", *routing[1:], "traffic.load=1", "link.buffer=1packets", "run.drain=1ms"
    result = sim.run(study, *words)
    assert result["packets_delivered"] == result["packets_injected"] > 10_000


@pytest.mark.parametrize(
    "words",
    [
        ["topology.routers_per_group=4", "routing.algorithm=valiant", "faults.global_links=10%", "faults.at=300ns"],
        ["traffic.load=0.9", "link.buffer=8packets", "run.drain=0us"],
        ["topology.type=mesh", "router.model=crossbar", "link.y.latency=20ns"],
    ],
)
def test_three_ranks_give_the_same_results(sim, grid, words):
    assert sim.run(grid, *words, out="one.h5")["digest"] == sim.run(grid, *words, ranks=3, out="three.h5")["digest"]
    assert_same_results(sim.folder / "one.h5", sim.folder / "three.h5")


def test_the_longest_path_that_fits_is_taken(sim, grid):
    ends = *shaped("mesh", (256,)), "topology.endpoints_per_router=1", "traffic.pattern=bit_complement"
    sim.run(grid, *ends, "traffic.load=0.005", "run.measure=1us", "output.trace_packets=100%", out="far.h5")
    with sim.open("far.h5") as file:
        assert file["runs/0/packets"]["hops"].max() == 255


@pytest.mark.parametrize(
    "words, naming",
    [
        *(([f"topology.dimensions={text}"], "8x8x4") for text in ["8x", "x8", "4x0", "4x-4", "4.5", "2x2x2x2x2x2x2"]),
        (["topology.dimensions=99999999999999999999x9"], "too large"),
        (["topology.dimensions=512"], "256 hops"),
        (["topology.dimensions=256", "routing.algorithm=valiant"], "256 hops"),
        (["topology.routers_per_group=5"], "24 routers"),
        (["topology.type=dragonfly"], "torus, mesh or hyperx"),
        (["router.virtual_channels=1"], "needs 2"),
    ],
)
def test_what_cannot_be_built_is_refused(sim, grid, words, naming):
    sim.refused(grid, *words, naming=naming)
