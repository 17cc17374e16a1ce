"""Misrouting on the way, global misrouting policies and recomputation: each against what it was meant to beat."""

import json
from collections import defaultdict

import pytest
from harness import SMALL, check
from pytest import approx

P, A = 2, 4  # Endpoints on a router, and routers in a group, of SMALL.
ADVERSARIAL = ("traffic.pattern=adversarial",)
OVERLOAD = ("traffic.load=1", "run.warmup=2us", "run.measure=1us", "run.drain=0us")
IDLE = ("traffic.load=0.02", "run.warmup=0us", "run.measure=3us", "run.drain=2us")
SHALLOW = ("link.local.buffer=2packets", "router.output_buffer=0packets")
AGAIN = ["olm", "par-6-2", "rlm", "acor", "acor level_by=router", "valiant recompute=true global_policy=nrg"]
OTHERS = ["boomgate", "olm global_policy=rrg", "rlm global_policy=nrg", "par global_policy=mm"]


def routing(text):
    name, *keys = text.split()
    return f"routing.algorithm={name}", *(f"routing.{key}" for key in keys)


def paths(sim, *study):
    """The routers that each delivered packet passed."""
    sim.run(SMALL, *study, "output.trace_packets=100%", out="paths.h5")
    found = defaultdict(list)
    with sim.open("paths.h5") as file:
        for hop in sorted(file["runs/0/hops"][()], key=lambda hop: hop["hop"]):
            found[hop["source"], hop["counter"]].append(hop)
    return [[int(hop["router"]) for hop in hops] for hops in found.values() if hops[-1]["out_port"] < P]


def hops_in_first_group(path):
    return next(i for i, router in enumerate(path) if router // A != path[0] // A) - 1


def local_pairs(all_paths):
    """Each two local hops in a row, as the places of their three routers in the group."""
    triples = (path[i : i + 3] for path in all_paths for i in range(len(path) - 2))
    return {tuple(r % A for r in three) for three in triples if len({r // A for r in three}) == 1}


@pytest.mark.parametrize("router", ["model=ideal", "model=crossbar"])
@pytest.mark.parametrize("name", AGAIN + OTHERS)
def test_it_is_proved_safe_and_drains_with_buffers_of_one_packet(sim, name, router):
    study = SMALL, *routing(name), f"router.{router}", "link.buffer=1packets", *ADVERSARIAL, "traffic.shift=2"
    assert check(sim, *study)["deadlock_free"] is True
    result = sim.run(*study, "traffic.load=1", "run.warmup=0us", "run.measure=60ns", "run.drain=10ms")
    assert result["packets_overdue"] == 0 and result["packets_measured"] > 100


@pytest.mark.parametrize("router", ["ideal", "crossbar"])
def test_rerouting_gives_one_digest_with_classes_jobs_and_faults(sim, router):
    study = (
        *(SMALL, f"router.model={router}", *routing("rlm"), *SHALLOW, *ADVERSARIAL, "traffic.load=0.5"),
        *("class.second.weight=1", "class.second.algorithm=acor"),
        *("job.a.workload=alltoall", "job.a.size=3000B", "job.a.iterations=1", "job.a.class=second"),
        *("fault.some.global_links=10%", "fault.some.at=200ns"),
    )
    alone = sim.run(*study)
    assert not alone["jobs"]["a"]["unfinished"]
    assert sim.run(*study, ranks=3)["digest"] == alone["digest"]


@pytest.mark.parametrize("name", ["par-6-2", "rlm", "boomgate", "ofar"])
def test_local_misroutes_lift_the_cap_on_detours_through_a_group(sim, name):
    """Under ADV+h all that enters a group at one router leaves at the next, so Valiant by groups carries about 1/h."""
    shape = "topology.endpoints_per_router=4", "topology.routers_per_group=8", "topology.global_links_per_router=4"
    study = SMALL, *shape, "topology.arrangement=palmtree", *ADVERSARIAL, "traffic.shift=4", "traffic.load=0.33"
    brief = "run.warmup=1us", "run.measure=300ns", "run.drain=0us"
    assert sim.run(*study, *brief, *routing("valiant via=group"))["accepted_load"] < 0.26
    assert sim.run(*study, *brief, *routing(name))["accepted_load"] == approx(0.33, rel=0.05)


def test_rlm_takes_every_pair_of_local_hops_whose_rank_does_not_fall(sim):
    def rank(i, j):
        return [(1, False), (0, True), (1, True), (0, False)].index(((i + j) % 2, j > i))

    seen = local_pairs(paths(sim, *routing("rlm bias=0packets"), *SHALLOW, "traffic.load=0.8", "run.measure=300ns"))
    allowed = {
        (i, j, k) for i in range(A) for j in range(A) for k in range(A) if i != j != k and rank(i, j) <= rank(j, k)
    }
    assert {pair for pair in allowed if pair[0] != pair[2]} <= seen <= allowed


def test_boomgate_turns_wherever_the_second_hop_is_the_longer(sim):
    seen = local_pairs(paths(sim, *routing("boomgate"), *IDLE))
    places = range(A)
    assert seen == {
        (s, m, d) for s in places for m in places for d in places if len({s, m, d}) == 3 and (m - s) % A < (d - m) % A
    }


@pytest.mark.parametrize(("policy", "hops"), [("rrg", {0, 1}), ("crg", {0}), ("mm", {0}), ("nrg", {1})])
def test_a_policy_says_where_a_detour_leaves_its_group(sim, policy, hops):
    found = paths(sim, *routing(f"valiant global_policy={policy}"), *ADVERSARIAL, *IDLE)
    assert {hops_in_first_group(path) for path in found} == hops
    assert all(len({router // A for router in path}) == 3 for path in found)


@pytest.mark.parametrize("level_by", ["packet", "router"])
def test_acor_saves_hops_when_idle_and_keeps_valiants_throughput(sim, level_by):
    acor, valiant = routing(f"acor level_by={level_by}"), routing("valiant")
    short, long = (sim.run(SMALL, *keys, *ADVERSARIAL, *IDLE)["hops_mean"] for keys in (acor, valiant))
    # Valiant's first hop, and its two round the intermediate router, are each needed 3 times in 4. ACOR has one.
    assert long - short > 3 * (A - 1) / A - 1
    ours, theirs = (sim.run(SMALL, *keys, *ADVERSARIAL, *OVERLOAD)["accepted_load"] for keys in (acor, valiant))
    assert ours > 0.97 * theirs


@pytest.mark.parametrize(
    ("name", "key", "router"),
    [("olm", "reroute", "ideal"), ("olm", "reroute", "crossbar"), ("valiant", "recompute", "crossbar")],
)
def test_a_blocked_packet_that_is_routed_again_raises_the_throughput(sim, name, key, router):
    study = SMALL, f"router.model={router}", *routing(name), *ADVERSARIAL, *OVERLOAD
    study += SHALLOW if name == "olm" else ("link.local.buffer=24packets", "link.global.buffer=64packets")
    again, once = (sim.run(*study, f"routing.{key}={value}")["accepted_load"] for value in ("true", "false"))
    assert again > 1.02 * once


def test_a_restricted_valiant_is_not_held_to_valiants_bound(sim):
    assert "no bound" in sim.call("check", SMALL, *routing("valiant global_policy=crg")).stdout


@pytest.mark.parametrize("name", [*AGAIN, "boomgate", "ofar", "res", "rdal", "ugal global_policy=crg"])
def test_another_topology_is_refused(sim, name):
    sim.refused(sim.study("[topology]\ntype = dragonfly_plus\n"), *routing(name), naming="= dragonfly,")


@pytest.mark.parametrize(("name", "needed"), [("par-6-2", 6), ("rlm", 3), ("acor", 4), ("boomgate", 3)])
def test_too_few_vcs_are_refused(sim, name, needed):
    sim.refused(SMALL, *routing(name), f"router.virtual_channels={needed - 1}", naming=f"needs {needed}")


ONE_VC = ("routing.algorithm=ofar", "routing.ordinary_vcs=1", "routing.transit_first=false")
BURST = ("link.buffer=2packets", "traffic.load=1", "run.warmup=0us", "run.measure=40ns", "run.drain=10ms")


def counter(sim, name, *study):
    result = sim.run(*study, out="counted.h5")
    with sim.open("counted.h5") as file:
        return result, next(row["value"] for row in file["runs/0/counters"] if row["name"].decode() == name)


@pytest.mark.parametrize("router", ["model=ideal", "model=crossbar", "output_buffer=1packets"])
@pytest.mark.parametrize("key", ["throttle=none", "throttle=bcm", "throttle=ecm", "most_ring_exits=0"])
def test_ofar_drains_through_its_ring(sim, router, key):
    """With one ordinary VC of two packets, cycles of waits close at once."""
    study = SMALL, *ONE_VC, f"router.{router}", f"routing.{key}", *BURST, "topology.groups=5"
    result, entries = counter(sim, "ring_entries", *study)
    assert result["packets_overdue"] == 0 and (entries > 0 or key == "throttle=bcm")


@pytest.mark.parametrize(
    "shape", ["arrangement=palmtree", "groups=4", "groups=2", "groups=1", "routers_per_group=1", "routers_per_group=2"]
)
@pytest.mark.parametrize("jobs", [(), ("job.a.workload=alltoall", "job.a.size=75B")], ids=["one size", "mixed sizes"])
def test_ofars_ring_is_proved_and_drains_in_any_shape(sim, shape, jobs):
    study = SMALL, *ONE_VC, "routing.most_ring_exits=1", f"topology.{shape}", "link.buffer=2packets"
    study += ("traffic.load=0", *jobs) if jobs else BURST[1:]
    proof = check(sim, *study)
    assert proof["proof"]["verdict"] == "escape_path" and proof["virtual_channels"] == 2 + bool(jobs)
    result = json.loads(sim.call(*study, "-o", "none", "--json", "--quiet").stdout)
    assert result["packets_overdue"] == 0 and result["packets_delivered"] > 10


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_an_older_packet_does_not_take_the_credit_of_one_that_leaves_the_ring(sim, seed):
    """The loser would block the ring while it waits for an ordinary VC."""
    shape = "topology.endpoints_per_router=4", "topology.routers_per_group=2", "topology.groups=4"
    router = "router.service_order=oldest", "router.horizon=0ns", "router.delay=100ps", "router.credit_delay=100ps"
    links = "link.local.bandwidth=5GB/s", "link.local.latency=1ns", "link.global.latency=1ns"
    burst = *BURST, "run.measure=1us", "phase.end.start=999ns", "phase.end.load=0", f"run.seed={seed}"
    assert sim.run(SMALL, *ONE_VC, *shape, *router, *links, *burst)["packets_overdue"] == 0


def test_endless_transit_starves_no_endpoint_under_ofar(sim):
    """An endpoint may inject a packet at least every 1.7 us, and waits for a port at most a few times as long."""
    study = SMALL, "routing.algorithm=ofar", "link.buffer=3packets", *ADVERSARIAL, "traffic.shift=2", "traffic.load=1"
    assert sim.run(*study, "run.warmup=0us", "run.measure=100ns", "run.drain=500us")["packets_overdue"] == 0


def test_serving_transit_first_keeps_ofar_from_collapsing(sim):
    study = SMALL, "routing.algorithm=ofar", "router.model=crossbar", "link.local.buffer=4packets", *ADVERSARIAL
    study += "traffic.shift=2", "routing.global_policy=crg", "link.global.buffer=32packets", *OVERLOAD
    free, held = (sim.run(*study, f"routing.transit_first={key}")["accepted_load"] for key in ("false", "true"))
    assert held > 2 * free


@pytest.mark.parametrize("throttle", ["bcm", "ecm"])
def test_throttling_keeps_ofar_from_collapsing(sim, throttle):
    study = SMALL, *ONE_VC, "router.model=crossbar", "link.local.buffer=8packets", "link.global.buffer=64packets"
    free, held = (sim.run(*study, *OVERLOAD, f"routing.throttle={key}")["accepted_load"] for key in ("none", throttle))
    assert held > 3 * free


@pytest.mark.parametrize(
    ("keys", "naming"),
    [
        (["link.local.buffer=1packets"], "room for two packets"),
        (["router.model=crossbar", "router.queues=voq"], "FIFO input queues"),
        (["link.flow_control=pfc"], "links with credits"),
        (["router.virtual_channels=8"], "must have one VC"),
    ],
)
def test_ofar_refuses_what_would_break_its_ring(sim, keys, naming):
    sim.refused(SMALL, "routing.algorithm=ofar", *keys, naming=naming)
