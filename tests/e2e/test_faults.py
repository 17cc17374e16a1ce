"""Faults of the simulated network. In the Dragonfly a packet takes 1 ns on any link, and 100 ns along a global one."""

import re

import numpy as np
import pytest
from drawing import ROUTINGS_ON
from harness import SMALL, assert_same_results, check, delivered, labels
from replaying import NETWORK as DRAGONFLY

# 3 groups of 2 chassis by 3 routers, and 72 endpoints. A router's ports 0 to 3 are the tiles of its first NIC pair.
XC = """
[topology]
type = cray_xc
groups = 3
chassis_per_group = 2
routers_per_chassis = 3
blue_ports_per_router = 2
[link]
latency = 10ns
buffer = 64packets
[router]
delay = 20ns
"""
ARIES = "nic.model=aries", "routing.algorithm=aries"
MACHINES = {
    "dragonfly": (DRAGONFLY, ()),
    "xc": (XC, ("routing.algorithm=ugal",)),
    "aries": (XC, ARIES),
    "aries on shared VCs": (XC, ("nic.model=aries",)),
}
ROUTERS = ["router.model=ideal", "router.model=crossbar"]
# Some cables are dead throughout, some come and go, and for a while a router and some NICs are unreachable.
STORM = """
[faults]
global_links = 6%
notice_delay = 200ns
resend_delay = 1us
[fault.early]
global_links = 15%
local_links = 8%
host_links = 10%
at = 300ns
until = 1500ns
[fault.late]
router_list = 5
at = 800ns
until = 2500ns
[fault.slow]
local_links = 20%
host_links = 10%
speed = 30%
at = 100ns
"""
BURST = "link.buffer=1packets", "traffic.load=0.03", "run.warmup=0ns", "run.measure=1us", "run.drain=1ms"
ONE_GLOBAL_LINK = "faults.global_links=0.028"
TRACED = "output.trace_packets=1"
FLOW = "[job.a]\nworkload = incast\nroot = 1\niterations = 1\nendpoints = {}\nsize = {}B\n"


def tables(sim, config, *overrides, names):
    (sim.folder / "out.h5").unlink(missing_ok=True)
    result = sim.run(config, *overrides, out="out.h5")
    with sim.open("out.h5") as file:
        return result, *(file["runs/0"][name][()] for name in names.split())


def identities(rows):
    return set(zip(rows["source"].tolist(), rows["counter"].tolist(), strict=True))


def assert_drained(result):
    """A run ends before its limit only when every measured packet has arrived or been dropped."""
    assert result["end_ns"] < 1e6
    assert 0 < result["packets_overdue"] <= result["packets_dropped"]
    assert result["packets_injected"] == sum(
        result[f"packets_{fate}"] for fate in ("delivered", "dropped", "in_flight")
    )


@pytest.mark.parametrize("router", ROUTERS)
def test_every_routing_drains_through_one_packet_buffers(sim, router):
    routings = re.findall(r"^  (\S+)  ", sim.call("list", "routing").stdout, re.MULTILINE)
    assert {"minimal", "olm", "q-adaptive", "aries"} <= set(routings)
    for routing in ["aries", *ROUTINGS_ON["dragonfly"]]:  # The random studies give the others their faults.
        config = sim.study((XC if routing == "aries" else DRAGONFLY) + STORM)
        least = (
            ["link.buffer=2packets", "routing.ordinary_vcs=1"] if routing == "ofar" else []
        )  # For its ring's bubble.
        assert_drained(sim.run(config, *BURST[bool(least) :], *least, router, f"routing.algorithm={routing}"))


@pytest.mark.parametrize("router", ROUTERS)
@pytest.mark.parametrize("machine", ["xc", "aries", "aries on shared VCs"])
def test_so_does_the_xc_with_either_nic(sim, machine, router):
    network, keys = MACHINES[machine]
    config = sim.study(network + STORM)
    for seed in range(2):
        assert_drained(sim.run(config, *BURST, *keys, router, "traffic.load=0.2", f"run.seed={seed}"))


@pytest.mark.parametrize("router", ROUTERS)
def test_classes_go_round_on_vcs_of_their_own(sim, router):
    jobs = "".join(
        f"[class.{name}]\npriority = {i}\n[job.{name}]\nclass = {name}\nworkload = alltoall\nnodes = 36\nsize = 4KiB\n"
        for i, name in enumerate("ab")
    )
    keys = BURST[0], router, "routing.algorithm=ugal", "mpi.library=none"
    config = sim.study(DRAGONFLY + STORM + jobs)
    result, vcs = tables(sim, config, *keys, names="vcs")
    assert [job["messages"] for job in result["jobs"].values()] == [36 * 35] * 2
    assert result["packets_resent"] == result["packets_dropped"] > 0
    assert set(labels(vcs[(vcs["vc"] >= 6) & (vcs["packets"] > 0)], "service_class")) == {"a", "b"}


@pytest.mark.parametrize(
    ("machine", "more"),
    [("dragonfly", "routing.algorithm=par"), ("aries", ROUTERS[1]), ("aries on shared VCs", ROUTERS[0])],
)
def test_the_file_is_the_same_on_three_ranks_and_its_config_runs_again(sim, machine, more):
    network, keys = MACHINES[machine]
    job = "[traffic]\nload = 0.1\n[job.a]\nworkload = allreduce\nnodes = 24\nplacement = random\nsize = 256B\n"
    config = sim.study(network + STORM + job + "iterations = 1\n")
    keys = *keys, more, "link.buffer=8packets", "output.trace_packets=0.1"
    one, three = (sim.run(config, *keys, ranks=ranks, out=f"{ranks}.h5") for ranks in (1, 3))
    assert one["packets_dropped"] > 0 and one["digest"] == three["digest"]
    assert one["end_ns"] > 2500, "the job outlasts every recovery"
    assert_same_results(sim.folder / "1.h5", sim.folder / "3.h5")
    with sim.open("1.h5") as file:
        assert file["runs/0/series"]["packets_dropped"].sum() == one["packets_dropped"]
        assert sim.run(sim.study(file["runs/0"].attrs["config"], name="again.ini"))["digest"] == one["digest"]


@pytest.mark.parametrize("routing", ["minimal", "valiant", "ugal", "par", "olm", "q-adaptive", "aries"])
def test_faults_from_the_start_lose_nothing_and_carry_nothing(sim, routing):
    config = sim.study((XC if routing == "aries" else DRAGONFLY) + "[faults]\nglobal_links = 25%\nlocal_links = 10%\n")
    keys = f"routing.algorithm={routing}", "traffic.load=0.05", "run.warmup=0ns", "run.measure=1us", "run.drain=20us"
    result, faults, links = tables(sim, config, *keys, names="faults links")
    assert result["packets_dropped"] == result["packets_overdue"] == 0
    assert len(faults) == int(0.25 * result["global_links"] + 0.5) + int(0.1 * result["local_links"] + 0.5)
    failed = {(row["from"], row["port"]) for row in faults}
    assert [row["bytes"] for row in links[~links["from_nic"]] if (row["from"], row["port"]) in failed] == [0] * len(
        failed
    )


def test_a_larger_share_takes_all_that_a_smaller_one_does(sim):
    def drawn(*keys):
        return {(row["from"], row["to"]) for row in tables(sim, SMALL, "run.measure=1ns", *keys, names="faults")[1]}

    few = drawn("faults.global_links=10%")
    assert few < drawn("faults.global_links=25%")
    assert few != drawn("faults.global_links=10%", "run.seed=7")
    assert drawn("faults.global_links=10%", "faults.seed=3") == drawn("faults.global_links=10%", "run.seed=3")
    assert sim.run(SMALL, "faults.global_links=0")["digest"] == sim.run(SMALL)["digest"]


@pytest.mark.parametrize("router", ROUTERS)
def test_a_slowed_link_carries_exactly_its_share(sim, router):
    keys = "traffic.pattern=adversarial", "traffic.load=0.2", "faults.global_links=1", "faults.speed=25%"
    result, links = tables(sim, SMALL, *keys, router, names="links")
    used = links[(labels(links, "class") == "global") & (links["bytes"] > 0)]
    assert used["busy_ps"].tolist() == [2_000_000] * 9
    assert used["bytes"] == pytest.approx([2000 * 64 / 4] * 9, abs=1)
    assert result["accepted_load"] == pytest.approx(1 / 8 / 4, rel=0.005)
    assert result["virtual_channels"] == 2 and result["packets_dropped"] == 0


def test_routers_know_their_own_ports_at_once_and_others_after_the_notice_delay(sim):
    at, until, notice = 500_000, 1_500_000, 600_000
    keys = ONE_GLOBAL_LINK, f"faults.at={at}ps", f"faults.until={until}ps", f"faults.notice_delay={notice}ps"
    _, (cable,), hops = tables(sim, SMALL, *keys, TRACED, names="faults hops")
    assert (cable["at_ps"], cable["until_ps"], cable["speed"], cable["section"]) == (at, until, 0, b"faults")
    turned_at_once = hops[(hops["hop"] == 0) & (hops["vc"] >= 2)]
    is_at_cable = np.isin(turned_at_once["router"], [cable["from"], cable["to"]])
    for chosen, delay in (is_at_cable, 0), (~is_at_cable, notice):
        times = turned_at_once["committed_ps"][chosen] - delay
        assert at <= times.min() < at + 100_000 and until - 100_000 < times.max() < until


def test_exactly_the_packets_on_the_cable_are_lost(sim):
    at = 1_500_000
    result, (cable,), packets = tables(sim, SMALL, ONE_GLOBAL_LINK, f"faults.at={at}ps", TRACED, names="faults packets")
    _, links, hops, all_packets = tables(sim, SMALL, TRACED, names="links hops packets")
    (back,) = links[
        (links["from"] == cable["to"]) & (links["to"] == cable["from"]) & (labels(links, "class") == "global")
    ]
    crossing = np.any([(hops["router"] == end["from"]) & (hops["out_port"] == end["port"]) for end in (cable, back)], 0)
    doomed = identities(hops[crossing & (hops["committed_ps"] < at) & (at < hops["departure_ps"] + 101_000)])
    assert result["packets_dropped"] == result["packets_overdue"] == len(doomed) > 20
    assert identities(all_packets[all_packets["measured"]]) - identities(delivered(packets)) == doomed


JOBS = {
    "eager": ("workload = alltoall\nsize = 12KiB\nnodes = 24", 24 * 23),
    "rendezvous": ("workload = random_ring\nsize = 3KiB\nnodes = 24\n[nic]\nrendezvous_size = 1KiB", 2 * 24),
    "gets": ("workload = get\nsize = 8KiB\nwindow = 2\nnodes = 24", 24),
    "share": ("workload = incast\nsize = 8KiB\nnodes = 24\n[congestion]\ncontrol = share", 23),
    "meter": ("workload = incast\nsize = 8KiB\nnodes = 24\n[congestion]\ncontrol = meter", 23),
}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("machine", ["dragonfly", "aries"])
def test_every_message_arrives_once(sim, machine, job):
    (network, keys), (text, count) = MACHINES[machine], JOBS[job]
    if machine == "aries" and job in ("share", "meter"):
        network, keys = MACHINES["xc"]
    flaps = "".join(
        f"[fault.f{i}]\nglobal_links = 30%\nhost_links = 30%\nat = {150 * i + 50}ns\nuntil = {150 * i + 120}ns\n"
        for i in range(40)
    )
    config = sim.study(f"{network}{flaps}[job.a]\nplacement = random\niterations = 1\n{text}\n")
    result, messages = tables(sim, config, *keys, "faults.resend_delay=500ns", names="messages")
    assert 0 < result["packets_resent"] <= result["packets_dropped"]
    assert result["jobs"]["a"]["completion_ns"] > 0
    assert len(messages) == result["jobs"]["a"]["messages"] == count
    assert messages["bytes"].sum() == result["jobs"]["a"]["bytes"]


@pytest.mark.parametrize("delay_ns", [2_000, 5_000_000])
def test_a_resend_takes_the_resend_delay(sim, delay_ns):
    config = sim.study(DRAGONFLY + FLOW.format("0, 2", 64))
    whole, hops = tables(sim, config, TRACED, names="hops")
    at = hops["departure_ps"][0] + 5000  # Halfway along the local link.
    keys = "faults.link_list=0-1", f"faults.at={at}ps", f"faults.until={at + 1}ps", f"faults.resend_delay={delay_ns}ns"
    result = sim.run(config, *keys)
    assert result["packets_dropped"] == result["packets_resent"] == 1
    # The first try took 1 ns on the host link, 2 ns in the router and those 5 ns.
    assert result["jobs"]["a"]["completion_ns"] == whole["jobs"]["a"]["completion_ns"] + 8 + delay_ns


@pytest.mark.parametrize("keys", [(), ARIES])
def test_a_nic_pair_goes_on_with_the_tiles_that_are_left(sim, keys):
    traffic = "traffic.load=0.1", "run.warmup=0ns", "run.measure=5us", "run.drain=20us"
    result, links = tables(sim, sim.study(XC), *keys, *traffic, "faults.link_list=0:0, 0:2", names="links")
    assert result["packets_dropped"] == result["packets_overdue"] == 0
    for from_nic in True, False:
        tiles = links[(links["from_nic"] == from_nic) & (links["from"] == 0) & (links["port"] < 4)]
        assert (tiles["bytes"] > 0).tolist() == [False, True, False, True]


def test_unreachable_endpoints_are_named_at_any_rank_count(sim):
    words = SMALL, "faults.router_list=3, 9-10", "faults.at=500ns", "-o", "none", "--quiet"
    named = "6 endpoints unreachable: 6-7, 18-21"
    one, three = (sim.refused(*words, naming=named, ranks=ranks, status=3) for ranks in (1, 3))
    assert one == three


def test_the_rest_of_a_sweep_is_complete(sim):
    done = sim.call(sim.study("[sweep]\nfaults.routers = 0, 0.03\n", SMALL), "-o", "out.h5", "--quiet", status=3)
    assert "left 2 endpoints unreachable" in done.stderr
    with sim.open("out.h5") as file:
        assert file["summary"]["deadlocked"].tolist() == file["summary"]["cut_off"].tolist() == [False, True]
    assert (
        "1 of 2 runs stopped because faults left an endpoint unreachable" in done.stderr
        and "deadlock" not in done.stderr
    )
    assert "UNREACHABLE" in done.stdout and "STUCK" not in done.stdout


def test_open_loop_traffic_may_go_on_without_them(sim):
    result = sim.run(SMALL, "faults.router_list=3", "faults.cut_off=drop")
    assert result["accepted_load"] == pytest.approx(0.2 * 70 * 69 / (72 * 71), rel=0.02)
    assert not result["saturated"]


@pytest.mark.parametrize("machine", ["dragonfly", "aries"])
def test_a_job_stops_only_if_its_own_nodes_are_cut_off_for_good(sim, machine):
    network, keys = MACHINES[machine]
    config = sim.study(network + FLOW.format("0, 71", 640))
    assert sim.run(config, *keys, "faults.router_list=4")["jobs"]["a"]["messages"] == 1
    survived = sim.run(config, *keys, "faults.router_list=0", "faults.until=95us")
    assert 95_000 < survived["jobs"]["a"]["completion_ns"] < 110_000
    # A recovery elsewhere is no reason to resend until then.
    later = "fault.other.router_list=4", "fault.other.until=90000s"
    named = "of job a, from endpoint 0 to 71, cannot deliver"
    sim.refused(config, *keys, "faults.router_list=0", *later, "-o", "none", naming=named, status=3)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ([], '3 endpoints unreachable: 4 "db", 5-6'),
        (["faults.silent_loss=1"], 'router 0 "left" port 4 to router 1 "right"'),
        (["faults.silent_loss=1", "transport.reliability=go_back_n"], "no answer"),
    ],
)
def test_a_connection_that_cannot_deliver_has_the_names_of_a_graph_file(sim, keys, cause):
    (sim.folder / "net.graph").write_text(
        "router left\nrouter right\nendpoint left name=web\nendpoint left count=3\n"
        "endpoint right name=db\nendpoint right count=2\nlink left right\n"
    )
    config = sim.study("[topology]\ntype = graph\nfile = net.graph\n" + FLOW.format("0, 4", 64))
    named = 'of job a, from endpoint 0 "web" to 4 "db", cannot deliver'
    sim.refused(config, "faults.link_list=0-1", *keys, "-o", "none", naming=[named, cause], status=3)


def test_too_few_escape_vcs_end_the_run_and_more_help(sim):
    config = sim.study(DRAGONFLY + "[job.a]\nworkload = alltoall\nsize = 72B\n[faults]\nglobal_links = 60%\n")
    sim.refused(config, "faults.escape_vcs=1", "-o", "none", naming="raise faults.escape_vcs", status=3)
    assert sim.run(config, "faults.escape_vcs=12")["packets_dropped"] == 0


def test_the_summary_and_check_count_the_cables(sim):
    # Router 3 has 7 cables, of which one is slowed as well.
    keys = "faults.router_list=3", "faults.cut_off=drop", "fault.x.link_list=0-1 2-3", "fault.x.speed=0.5"
    found = check(sim, SMALL, *keys)
    counts = {
        "failed_links": 7,
        "slowed_links": 1,
        "erring_links": 0,
        "escape_vcs": 4,
        "cut_off_endpoints": 2,
        "cut_off": "6-7",
    }
    assert found["faults"] == counts
    assert found["deadlock_free"] and found["throughput_bound"] is None and found["virtual_channels"] == 2 + 4
    checked, ran = sim.call("check", SMALL, *keys).stdout, sim.call(SMALL, *keys, "-o", "none").stdout
    assert all("7 failed, 1 slowed" in text and "UNREACHABLE for good: 6-7" in text for text in (checked, ran))
    assert "no bound" in checked
    assert f"{sim.run(SMALL, *keys)['packets_dropped']} packets dropped and 0 resent" in ran


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("link_list=0", "is not ROUTER-ROUTER"),
        ("link_list=0-1x", "is not ROUTER-ROUTER"),
        ("link_list=0--1", "is not ROUTER-ROUTER"),
        ("link_list=,", "names no cable"),
        ("link_list=0-36", "routers are 0 to 35"),
        (f"link_list={'9' * 30}:0", "routers are 0 to 35"),
        ("link_list=0-0", "there is no cable"),
        ("link_list=0:7", "there is no cable"),
        ("router_list=36", "faults.router_list"),
        ("routers=1.5", "faults.routers"),
        ("routers=0.1 at=2us until=2us", "must be later"),
        ("routers=0.1 speed=0.0001", "at least 0.1%"),
        ("routers=0.1 escape_vcs=31", "over the limit"),
    ],
)
def test_bad_faults_are_refused(sim, keys, message):
    sim.refused("check", SMALL, *(f"faults.{key}" for key in keys.split()), naming=message)
