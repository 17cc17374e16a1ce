"""Aries routing in whole runs. Single choices and the proof are tested in tests/unit/elements/test_aries.c."""

import numpy as np
import pytest
from harness import SMALL, assert_same_results, check, delivered

# 4 groups of 3 chassis by 4 routers, and 192 endpoints. Two groups are joined by 8 links.
NETWORK = """
[topology]
type = cray_xc
groups = 4
chassis_per_group = 3
routers_per_chassis = 4
blue_ports_per_router = 2
[link]
bandwidth = 5.25GB/s
latency = 10ns
buffer = 64packets
[link.green]
efficiency = 90%
[link.black]
efficiency = 90%
[link.blue]
bandwidth = 4.6875GB/s
efficiency = 90%
latency = 100ns
[router]
delay = 90ns
credit_delay = 20ns
[routing]
algorithm = aries
[nic]
model = aries
"""
ADAPTIVE = [f"adaptive_{i}" for i in range(4)]
ADVERSARIAL = "traffic.pattern=adversarial"
BURST = ("traffic.load=0.3", "run.warmup=0us", "run.measure=1500ns", "run.drain=0us")
TRACED = "output.trace_packets=1"
GROUP_ENDPOINTS, LANES = 48, 8
ENDPOINT_GBPS = 10.5
BLUE_GBPS = 4.6875 * 0.9 * 64 / (84 + 6)  # Of payload, where each request of 84 B meets a response of 6 B.


@pytest.fixture
def xc(sim):
    return sim.study(NETWORK)


def trace(sim, xc, *overrides):
    sim.run(xc, *overrides, TRACED, out="trace.h5")
    with sim.open("trace.h5") as file:
        run = file["runs/0"]
        counters = {row["name"].decode(): int(row["value"]) for row in run["counters"]}
        return delivered(run["packets"]), run["hops"][()], counters


def identities(rows):
    return rows["source"].astype(np.int64) << 32 | rows["counter"]


def paths(packets, hops):
    """Each traced packet with its rows of hops."""
    hops = hops[np.lexsort((hops["hop"], hops["counter"], hops["source"]))]
    starts = np.searchsorted(identities(hops), identities(packets))
    return [
        (packet, hops[start : start + int(packet["hops"]) + 1]) for packet, start in zip(packets, starts, strict=True)
    ]


def overtakings(packets):
    """Rows are in the order of delivery."""
    pair = packets["source"].astype(np.int64) << 32 | packets["destination"]
    order = np.argsort(pair, kind="stable")
    return np.sum((np.diff(pair[order]) == 0) & (np.diff(packets["counter"][order].astype(np.int64)) < 0))


@pytest.mark.parametrize("mode", ["adaptive_0", "min_hash", "nmin_hash"])
def test_paths_keep_to_the_order_of_channels_and_the_hop_limits(sim, xc, mode):
    packets, hops, _ = trace(sim, xc, f"routing.mode={mode}", *BURST, "traffic.load=0.15", "run.measure=3us")
    inside = packets["source"] // GROUP_ENDPOINTS == packets["destination"] // GROUP_ENDPOINTS
    limit = np.where(packets["nonminimal"], np.where(inside, 4, 10), np.where(inside, 2, 5))
    assert (packets["hops"] <= limit).all()
    assert packets["nonminimal"].any() == (mode != "min_hash")
    if mode == "nmin_hash":
        assert packets["nonminimal"][~inside].all()
        assert (packets["hops"][inside].max(), packets["hops"].max()) == (4, 10)
    for _, path in paths(packets[::7], hops):
        links = path[:-1]
        assert (np.diff(links["vc"].astype(int) * 4 + links["class"]) > 0).all()
        assert path["vc"].max() < 4


@pytest.mark.parametrize("mode", ADAPTIVE)
def test_a_quiet_network_is_crossed_minimally(sim, xc, mode):
    assert sim.run(xc, f"routing.mode={mode}", "traffic.load=0.002", "run.measure=50us")["nonminimal_fraction"] < 0.001


def test_a_higher_bias_gives_fewer_detours(sim, xc):
    study = (xc, "traffic.load=0.17", "run.warmup=1us", "run.measure=2us")
    none, growing, low, high = (sim.run(*study, f"routing.mode={mode}")["nonminimal_fraction"] for mode in ADAPTIVE)
    assert none > low > high
    assert low >= growing


@pytest.mark.parametrize(("mode", "links"), [("min_hash", 1), ("nmin_hash", 1), ("adaptive_0", 2), ("adaptive_3", 2)])
def test_adversarial_traffic_fills_the_links_that_its_mode_may_use(sim, xc, mode, links):
    """A group has one direct bundle of links, and two others that carry each packet twice."""
    bound = links * LANES * 4.6875 * 0.9 * 64 / 84 / GROUP_ENDPOINTS / ENDPOINT_GBPS
    result = sim.run(
        xc,
        f"routing.mode={mode}",
        ADVERSARIAL,
        f"traffic.load={bound}",
        "run.warmup=8us",
        "run.measure=4us",
        "run.drain=0us",
    )
    assert 0.85 * bound < result["accepted_load"] < 1.01 * bound


def test_uniform_traffic_fills_the_blue_links(sim, xc):
    bound = 3 * LANES * BLUE_GBPS / GROUP_ENDPOINTS * 191 / 144 / ENDPOINT_GBPS
    result = sim.run(xc, f"traffic.load={0.95 * bound}", "run.warmup=4us", "run.measure=3us", "run.drain=0us")
    assert result["accepted_load"] == pytest.approx(0.95 * bound, rel=0.03)


@pytest.mark.parametrize("peer", [4, 16, 20, 100])
def test_a_stream_spreads_over_several_paths(sim, xc, peer):
    job = ("job.a.workload=stream", f"job.a.endpoints=0, {peer}", "job.a.size=256KiB", "job.a.window=2")

    def bandwidth(*more):
        return sim.run(xc, *job, *more)["jobs"]["a"]["bandwidth_GBps"]

    assert bandwidth() > 0.9 * bandwidth("job.a.endpoints=0, 2")
    assert bandwidth("job.a.routing_mode=in_order") < 4.725 * 64 / 84


def test_only_in_order_keeps_one_path_and_the_order(sim, xc):
    study = (*BURST, "traffic.pattern=permutation", "link.buffer=4packets")
    for mode in ("in_order", "min_hash"):
        packets, hops, _ = trace(sim, xc, f"routing.mode={mode}", *study)
        ways = {(packet["source"], path["out_port"].tobytes()) for packet, path in paths(packets, hops)}
        assert (len(ways) == len(set(packets["source"]))) == (mode == "in_order")
        assert (overtakings(packets) == 0) == (mode == "in_order")


@pytest.mark.parametrize("mode", ["min_hash", "nmin_hash"])
def test_hashed_paths_ignore_load(sim, xc, mode):
    def ways(*more):
        packets, hops, _ = trace(
            sim, xc, f"routing.mode={mode}", "nic.model=plain", *BURST, "run.measure=30ns", "run.drain=10ms", *more
        )
        return {
            (p["source"], p["counter"]): path["out_port"].tobytes() for p, path in paths(packets, hops) if p["measured"]
        }

    assert ways() == ways("link.buffer=1packets")


def test_jobs_have_their_own_modes(sim, xc):
    words = ["routing.mode=nmin_hash"]
    for name, first, mode in (("a", 0, "in_order"), ("b", 1, "auto"), ("c", 8, "MIN_HASH")):
        keys = ("workload=stream", f"endpoints={first}, {first + 100}", "size=16KiB", "window=1")
        words += [f"job.{name}.{key}" for key in (*keys, f"routing_mode={mode}")]
    packets, _, counters = trace(sim, xc, *words)
    a, b, c = (packets[packets["source"] == first] for first in (0, 1, 8))
    assert min(len(a), len(b), len(c)) >= 256
    assert b["nonminimal"].all() and not a["nonminimal"].any() and not c["nonminimal"].any()
    assert overtakings(a) == 0 < overtakings(c)
    # The jobs send alike, but the run ends with a few responses under way.
    assert counters["minimal_choices"] == pytest.approx(2 * counters["detour_choices"], abs=4)
    assert counters["global_detour_choices"] == pytest.approx(counters["detour_choices"], abs=2)


@pytest.mark.parametrize("router", ["model=ideal", "model=crossbar", "output_buffer=1packets"])
@pytest.mark.parametrize("mode", ["adaptive_0", "nmin_hash"])
def test_one_packet_buffers_drain(sim, xc, mode, router):
    tiny = ("link.buffer=1packets", "routing.latency_weight=0", *BURST, "run.measure=100ns", "run.drain=10ms")
    result = sim.delivered(xc, f"routing.mode={mode}", f"router.{router}", *tiny)
    assert result["packets_overdue"] == 0
    assert result["nonminimal_fraction"] > 0.05


def test_results_are_the_same_on_three_ranks(sim, xc):
    jobs = ("job.a.workload=alltoall", "job.a.nodes=24", "job.a.placement=random", "job.a.size=256B")
    study = (xc, *jobs, "job.a.routing_mode=adaptive_1", ADVERSARIAL, "traffic.load=0.08")
    alone = sim.run(*study, out="one.h5")
    assert alone["nonminimal_fraction"] > 0.1
    assert sim.run(*study, ranks=3, out="three.h5")["digest"] == alone["digest"]
    assert_same_results(sim.folder / "one.h5", sim.folder / "three.h5")
    assert sim.run(*study, "output.sample_interval=70ns")["digest"] == alone["digest"]


@pytest.mark.parametrize(("nic", "vcs"), [("plain", 4), ("aries", 8)])
def test_check_proves_it_free_of_deadlock(sim, xc, nic, vcs):
    found = check(sim, xc, f"nic.model={nic}")
    assert (found["deadlock_free"], found["virtual_channels"]) == (True, vcs)


def test_bad_modes_and_topologies_are_refused(sim, xc):
    job = ("job.a.workload=barrier", "job.a.nodes=2")
    sim.refused(xc, *job, "job.a.routing_mode=adaptive_4", naming=["job.a.routing_mode", "adaptive_3, min_hash"])
    sim.refused(SMALL, *job, "job.a.routing_mode=in_order", naming=["job.a.routing_mode", "has no modes"])
    sim.refused(SMALL, "routing.algorithm=aries", naming=["routing.algorithm", "cray_xc"])
    own = ("nic.model=plain", "class.x.algorithm=minimal", "job.a.class=x")
    sim.refused(xc, *job, *own, "job.a.routing_mode=in_order", naming=["minimal routing has no modes"])


def test_a_bias_that_defeats_a_mode_gets_a_notice(sim, xc):
    words = ("run.warmup=0us", "run.measure=10ns", "routing.mode=adaptive_3")
    assert "detours will be rare" in sim.notices(xc, *words, "routing.high_bias=80packets")
    assert "detours will be rare" not in sim.notices(xc, *words)
