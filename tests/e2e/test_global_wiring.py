"""Helix, nautilus, bundles and PERCS: the cables against independent models, and what each wiring is for."""

import itertools
from collections import Counter

import numpy as np
import pytest
from drawing import ROUTINGS_ON
from harness import SMALL, checks, labels
from pytest import approx

INSTANT = "run.warmup=0ns", "run.measure=10ns", "run.drain=0ns"
BURST = "link.buffer=1packets", "traffic.load=0.1", "run.warmup=0ns", "run.measure=300ns", "run.drain=1ms"


def shape(a, h, p=1, **more):
    keys = {"endpoints_per_router": p, "routers_per_group": a, "global_links_per_router": h} | more
    return [f"topology.{key}={value}" for key, value in keys.items()]


def links(sim, config, *keys):
    """The directed links between routers, as (from, to, class, bytes)."""
    (sim.folder / "out.h5").unlink(missing_ok=True)
    sim.run(config, *keys, out="out.h5")
    with sim.open("out.h5") as file:
        rows = file["runs/0/links"][()]
    columns = rows["from"].tolist(), rows["to"].tolist(), labels(rows, "class").tolist(), rows["bytes"].tolist()
    return [link for link in zip(*columns, strict=True) if link[2] != "host"]


def global_links(sim, *keys):
    return Counter((one, other) for one, other, kind, _ in links(sim, SMALL, *INSTANT, *keys) if kind == "global")


def both_ways(cables):
    return Counter({pair for one, other in cables for pair in ((one, other), (other, one))})


def helix(a, h):
    groups, m = a * h + 1, h // 2
    for i, r in itertools.product(range(groups), range(a)):
        for step in range(1, m + 1):
            yield i * a + r, (i + r * m + step) % groups * a + (r + 1) % a
        if h % 2:
            yield i * a + r, (i + a * m + r + 1) % groups * a + a - 1 - r


def nautilus(a, h):
    """Cable by cable, where the program has a closed form."""
    groups, used, joined = a * h + 1, Counter(), set()
    for i, r in itertools.product(range(groups), range(a)):
        for step in range(1, groups):
            other = (i + (-step if r % 2 else step)) % groups
            if used[i * a + r] < h and frozenset((i, other)) not in joined:
                joined.add(frozenset((i, other)))
                used.update((i * a + r, other * a + i % a))
                yield i * a + r, other * a + i % a


@pytest.mark.parametrize("model", [helix, nautilus])
@pytest.mark.parametrize(("a", "h"), [(4, 2), (3, 3), (2, 5), (5, 1), (1, 4)])
def test_an_arrangement_has_the_cables_of_its_definition(sim, model, a, h):
    found = global_links(sim, *shape(a, h, arrangement=model.__name__))
    assert found == both_ways(model(a, h))
    assert sorted((one // a, other // a) for one, other in found) == list(itertools.permutations(range(a * h + 1), 2))


@pytest.mark.parametrize("ends", ["together", "spread"])
@pytest.mark.parametrize(("a", "h", "size", "lanes", "order"), [(4, 4, 2, 4, "absolute"), (6, 6, 3, 9, "palmtree")])
def test_bundles_leave_one_router_and_end_at_one_or_at_as_many_as_they_have_links(sim, ends, a, h, size, lanes, order):
    keys = {"groups": 4, "links_per_group_pair": lanes, "links_per_bundle": size, "bundle_ends": ends}
    found = global_links(sim, *shape(a, h, arrangement=order, **keys))

    def router(group, other, bundle):
        peer = other - (other > group) if order == "absolute" else (group - other - 1) % 4
        return group * a + (bundle * 3 + peer) * a // (lanes // size * 3)

    expected = Counter()
    for (low, high), lane in itertools.product(itertools.combinations(range(4), 2), range(lanes)):
        far = lane // size if ends == "together" else lane % (lanes // size)
        expected += both_ways([(router(low, high, lane // size), router(high, low, far))])
    assert found == expected
    assert set(Counter((one, other // a) for one, other in found.elements()).values()) == {size}
    assert set(found.values()) == {size if ends == "together" else 1}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (shape(4, 2, groups=8, arrangement="helix"), ["topology.arrangement", "here 9 and not 8"]),
        (shape(4, 2, groups=5, arrangement="nautilus"), ["topology.arrangement", "here 9 and not 5"]),
        (shape(128, 33, arrangement="nautilus"), ["at most 4097 groups"]),
        (shape(4, 2, links_per_bundle=2), ["topology.links_per_bundle", "must divide"]),
        (shape(2, 4, groups=2, links_per_bundle=2), ["4 bundles", "2 routers"]),
        (shape(4, 3, groups=4, links_per_bundle=2), ["need 4 global ports"]),
        (shape(4, 2, groups=5, links_per_bundle=2, bundle_ends="spread"), ["topology.bundle_ends", "at least 4"]),
        (["routing.algorithm=percs"], ["needs topology.type = percs"]),
    ],
)
def test_a_shape_that_does_not_suit_is_refused(sim, keys, words):
    sim.refused("check", SMALL, *keys, naming=words)


def test_spreading_single_links_is_noted(sim):
    assert "bundle_ends: has no effect" in sim.call("check", SMALL, "topology.bundle_ends=spread").stderr


REROUTING = [name for name in ROUTINGS_ON["dragonfly"] if name != "source"]  # Source routes avoid no fault.
WIRINGS = {
    "helix": shape(3, 2, arrangement="helix"),
    "nautilus": shape(3, 2, arrangement="nautilus"),
    "together": shape(5, 2, groups=4, links_per_group_pair=2, links_per_bundle=2),  # Some routers have no bundle.
    "spread": shape(4, 2, groups=3, links_per_bundle=2, bundle_ends="spread"),
}


@pytest.mark.parametrize("wiring", WIRINGS)
def test_every_routing_is_proved_and_drains_round_faults(sim, wiring):
    others = [name for name in REROUTING if name != "ofar"]
    for routings, packets in (others, 1), (["ofar"], 2):  # Its ring needs room for two.
        keys = (
            *WIRINGS[wiring],
            *BURST[1:],
            f"link.buffer={packets}packets",
            "sweep.routing.algorithm=" + ",".join(routings),
        )
        assert [found["deadlock_free"] for found in checks(sim, SMALL, *keys)] == [True] * len(routings)
        for result in sim.results(SMALL, *keys, "faults.global_links=15%"):
            assert result["packets_delivered"] > 0 and result["packets_overdue"] == result["packets_dropped"] == 0


def test_the_digest_is_the_same_on_two_ranks(sim):
    keys = *WIRINGS["spread"], *BURST, "routing.algorithm=olm", "faults.global_links=15%"
    assert sim.run(SMALL, *keys)["digest"] == sim.run(SMALL, *keys, ranks=2)["digest"]


def narrowest(cables, weights, routers, with_endpoints):
    """By trying every cut that halves the routers with endpoints."""
    sides = np.arange(1 << (routers - 1), dtype=np.uint32)
    count = sum(sides >> router & 1 for router in with_endpoints).astype(int)
    sides = sides[abs(2 * count - len(with_endpoints)) <= 1]
    return sum(weights[kind] * ((sides >> one ^ sides >> other) & 1) for one, other, kind, _ in cables).min()


@pytest.mark.parametrize("global_GBps", [64, 256])
@pytest.mark.parametrize(
    "keys",
    [
        shape(4, 1),
        shape(2, 4, arrangement="relative"),
        shape(2, 4, arrangement="helix"),
        shape(4, 1, arrangement="nautilus"),
        shape(5, 2, groups=3, links_per_group_pair=4, links_per_bundle=2),
    ],
)
def test_the_search_finds_the_narrowest_cut_of_a_small_network(sim, keys, global_GBps):
    keys = *keys, f"link.global.bandwidth={global_GBps}GB/s"
    (found,) = checks(sim, SMALL, *keys)
    cables, routers = links(sim, SMALL, *INSTANT, *keys), found["routers"]
    assert found["best_cut_GBps"] == narrowest(cables, {"local": 64, "global": global_GBps}, routers, range(routers))


def test_routers_without_endpoints_may_lie_on_either_side(sim):
    sizes = "leaves_per_group = 2\nspines_per_group = 2\nglobal_links_per_spine = 1\narrangement = nautilus"
    config = sim.study(f"[topology]\ntype = dragonfly_plus\n{sizes}\n[link]\nbandwidth = 64GB/s\n")
    (found,) = checks(sim, config)
    leaves = [router for router in range(12) if router % 4 < 2]
    assert found["best_cut_GBps"] == narrowest(links(sim, config, *INSTANT), {"local": 64, "global": 64}, 12, leaves)
    assert "the best cut found" in sim.call("check", config).stdout


def test_helix_and_nautilus_widen_the_best_cut_only_with_fast_global_links(sim):
    sweep = "sweep.topology.arrangement=absolute,helix,nautilus"
    even, fast = (
        [found["best_cut_GBps"] for found in checks(sim, SMALL, sweep, f"link.global.bandwidth={rate}GB/s")]
        for rate in (64, 256)
    )
    assert even[0] == even[1] == even[2]
    assert min(fast[1:]) > 1.25 * fast[0]


def test_bundles_help_ugal_under_adversarial_traffic_and_hinder_it_under_a_permutation(sim):
    keys = *shape(8, 4, p=2, groups=5, links_per_group_pair=4), "routing.algorithm=ugal", "traffic.load=1"
    keys += "link.global.latency=10ns", "link.buffer=32packets", "run.warmup=600ns", "run.measure=600ns"
    keys += "run.drain=0us", "sweep.topology.links_per_bundle=1,2"

    def gain(pattern):
        single, bundled = (run["accepted_load"] for run in sim.results(SMALL, *keys, f"traffic.pattern={pattern}"))
        return bundled / single

    assert gain("adversarial") > 1.1 and gain("permutation") < 0.98


PERCS = "topology.groups=6", "topology.routers_per_drawer=4", "topology.drawers_per_group=2"
PERCS += "topology.global_links_per_router=1", "nic.packet_size=256B"


@pytest.fixture
def percs(sim):
    return sim.study("", base="machines/power-775.ini")


def test_percs_has_two_classes_of_local_links(sim, percs):
    local = {(one, other): kind for one, other, kind, _ in links(sim, percs, *PERCS, *INSTANT) if kind != "global"}
    pairs = [(one, other) for one, other in itertools.permutations(range(48), 2) if one // 8 == other // 8]
    assert local == {(one, other): "local" if one // 4 == other // 4 else "remote" for one, other in pairs}
    (found,) = checks(sim, percs, "topology.groups=2", "traffic.pattern=adversarial")
    assert found["links_by_class"] == {"host": 64, "local": 64 * 7 // 2, "global": 1, "remote": 64 * 24 // 2}
    assert found["throughput_bound"] == approx(10 / (32 * 96), rel=1e-3) and found["deadlock_free"]


def test_every_dragonfly_routing_runs_on_percs(sim, percs):
    keys = *PERCS, "topology.routers_per_drawer=2", "topology.groups=4", "traffic.load=0.02", "run.measure=1us"
    keys += "run.warmup=0us", "run.drain=1ms", "faults.local_links=10%"
    routings = "sweep.routing.algorithm=percs," + ",".join(REROUTING)
    for result in sim.results(percs, *keys, routings):
        assert result["packets_delivered"] > 0 and result["packets_overdue"] == result["packets_dropped"] == 0


def test_percs_is_halved_between_its_drawers(sim, percs):
    keys = *PERCS, "topology.groups=1", "topology.links_per_group_pair=auto", "topology.drawers_per_group=3"
    (found,) = checks(sim, percs, *keys)
    least = narrowest(links(sim, percs, *keys, *INSTANT), {"local": 24, "remote": 5}, 12, range(12))
    assert found["bisection_bandwidth_GBps"] == found["best_cut_GBps"] == least


def stream(destination, mode):
    """240 packets from endpoint 0."""
    keys = {"workload": "incast", "root": 1, "iterations": 1, "size": "60KiB", "routing_mode": mode}
    return [f"job.a.{key}={value}" for key, value in (keys | {"endpoints": f"0,{destination}"}).items()]


def test_each_indirect_mode_picks_its_groups(sim, percs):
    def thirds(mode):
        rows = links(sim, percs, *PERCS, *stream(8, mode))
        return {other // 8: size // 256 for one, other, _, size in rows if one < 8 <= other and size}

    assert thirds("direct") == thirds("striped") == {1: 240}
    assert thirds("indirect_rotating") == dict.fromkeys([2, 3, 4, 5], 60)
    drawn, fixed = thirds("indirect_random"), thirds("indirect_fixed")
    assert set(drawn) == {2, 3, 4, 5} and len(set(drawn.values())) > 1
    assert list(fixed.values()) == [240] and 1 not in fixed


def test_striping_uses_a_remote_link_of_each_router_in_the_drawer(sim, percs):
    rows = links(sim, percs, *PERCS, *stream(5, "striped"))
    remote = {(one, other): size // 256 for one, other, kind, size in rows if kind == "remote" and size}
    assert remote == {(router, 5): 60 for router in range(4)}
    direct, striped = (sim.run(percs, *PERCS, *stream(5, mode))["jobs"]["a"] for mode in ("direct", "striped"))
    assert direct["completion_ns"] / striped["completion_ns"] == approx(4, rel=0.05)


def test_indirect_routes_lift_the_limit_between_two_groups(sim, percs):
    """Eight nodes share one link of 10 GB/s, or four that each carry two legs."""
    keys = *PERCS, "traffic.pattern=adversarial", "traffic.load=0.02", "run.warmup=5us", "run.measure=20us"
    modes = "sweep.routing.mode=direct,indirect_random,indirect_rotating"
    direct, *indirect = (result["accepted_load"] for result in sim.results(percs, *keys, "run.drain=0us", modes))
    assert direct == approx(10 / (8 * 96), rel=0.03)
    assert indirect == approx([0.02, 0.02], rel=0.05)
