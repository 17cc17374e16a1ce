"""Lossless Ethernet: the shared buffer, PFC, ECN and DCQCN, against what their rules imply."""

import json
import re

import numpy as np
import pytest
from harness import ROOT, assert_same_results, check

PACKET, LINE_GBPS = 4000, 25
LATENCY_NS, DELAY_NS = 500, 400
ROUND_TRIP_BYTES = 2 * (LATENCY_NS + DELAY_NS) * LINE_GBPS

# Endpoints 0 to 7 are on router 0, and 8 to 15 on router 1.
TWO_SWITCHES = f"""
[topology]
endpoints_per_router = 8
routers_per_group = 2
groups = 1
[link]
bandwidth = {LINE_GBPS}GB/s
latency = {LATENCY_NS}ns
[link.local]
bandwidth = 100GB/s
[router]
model = shared_buffer
delay = {DELAY_NS}ns
[nic]
packet_size = {PACKET}B
"""

# A Dragonfly at full load, with pauses after two packets.
OVERLOAD = """
[topology]
endpoints_per_router = 2
routers_per_group = 4
global_links_per_router = 2
[router]
model = shared_buffer
pause_threshold = 128B
ecn_min = 64B
ecn_max = 1KiB
[routing]
algorithm = valiant
[traffic]
load = 1
[run]
warmup = 0us
measure = 2us
drain = 0us
"""


def job(name, workload, endpoints, size, **keys):
    """An incast goes to the first of its endpoints."""
    keys = {"workload": workload, "endpoints": endpoints, "size": size, "iterations": 1} | keys
    keys |= {"window": 1} if workload == "stream" else {}
    return f"[job.{name}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


def traced(sim, text, *overrides):
    """The result, and the run's tables by name."""
    result = sim.run(sim.study(text), "output.trace_packets=1", *overrides, out="run.h5")
    with sim.open("run.h5") as file:
        return result, {name: file["runs/0"][name][()] for name in ("links", "hops", "messages")}


def queued_bytes(hops, at_ps):
    """What those hops' packets hold of a router's memory at each of some times."""
    entered_ps, left_ps = np.sort(hops["arrival_ps"] + 1000 * DELAY_NS), np.sort(hops["departure_ps"])
    return PACKET * (np.searchsorted(entered_ps, at_ps, "right") - np.searchsorted(left_ps, at_ps, "right"))


def sending_times_ps(hops):
    """Of endpoint 0, but for its link's latency."""
    return np.sort(hops["arrival_ps"][(hops["source"] == 0) & (hops["hop"] == 0)])


def held_by_input(hops, port):
    """At each arrival by a port of router 0."""
    own = hops[(hops["router"] == 0) & (hops["in_port"] == port)]
    return queued_bytes(own, own["arrival_ps"] + 1000 * DELAY_NS)


@pytest.mark.parametrize("priorities", ["per-vc", "per-class"])
@pytest.mark.parametrize("end_ps", [130_001, 277_777, 600_000, 1_234_567])
def test_nothing_is_lost_and_credits_are_conserved_whenever_a_run_ends(sim, priorities, end_ps):
    """The run audits its credits, pauses under way included, and fails if they do not add up."""
    keys = ["topology.groups=1", "routing.algorithm=minimal", "traffic.pattern=adversarial_local"]
    keys += ["router.virtual_channels=3", f"router.priorities={priorities}", f"run.measure={end_ps}ps"]
    result = sim.run(sim.study(OVERLOAD), *keys)
    assert result["pauses"] > 0 and result["packets_dropped"] == 0
    assert result["packets_injected"] == result["packets_delivered"] + result["packets_in_flight"]


@pytest.mark.parametrize("control", ["none", "dcqcn"])
def test_one_flow_has_the_line_rate(sim, control):
    result = sim.run(sim.study(TWO_SWITCHES + job("a", "stream", "0, 8", "40MB")), f"congestion.control={control}")
    assert result["jobs"]["a"]["bandwidth_GBps"] == pytest.approx(LINE_GBPS, rel=0.005)
    assert result["pauses"] == result["marks"] == 0


def test_an_input_holds_its_threshold_and_at_most_a_round_trip_more(sim):
    threshold = 100_000
    text = TWO_SWITCHES + job("a", "incast", "0-7", "1MB")
    result, run = traced(sim, text, f"router.pause_threshold={threshold}B")
    for port in range(1, 8):
        # During the round trip, a seventh of what comes leaves again.
        least, most = threshold + ROUND_TRIP_BYTES * 6 / 7 - PACKET, threshold + ROUND_TRIP_BYTES + PACKET
        assert least <= held_by_input(run["hops"], port).max() <= most
    assert result["jobs"]["a"]["bandwidth_GBps"] == pytest.approx(LINE_GBPS, rel=0.01)


@pytest.mark.parametrize(("alpha", "senders"), [(0.125, 2), (1, 2), (1, 7)])
def test_inputs_share_the_memory_by_the_dynamic_threshold(sim, alpha, senders):
    """Each of n inputs settles at x = alpha (memory - n x)."""
    memory = 4_000_000
    text = TWO_SWITCHES + job("a", "incast", f"0-{senders}", "4MB")
    _, run = traced(sim, text, f"router.shared_buffer={memory}B", f"router.pause_alpha={alpha}")
    settled = held_by_input(run["hops"], 1)[-200:].mean()
    assert settled == pytest.approx(alpha * memory / (1 + senders * alpha), abs=ROUND_TRIP_BYTES)


def test_pauses_go_up_the_tree_and_marks_fall_where_the_queues_are(sim):
    text = TWO_SWITCHES + job("a", "incast", "8, 0-2", "1MB")
    keys = ["router.pause_threshold=50kB", "router.ecn_min=0B", "router.ecn_max=0B"]
    result, run = traced(sim, text, *keys)
    links = run["links"]

    def where(column):
        return {(row["from"], "NIC" if row["to_nic"] else "router", row["to"]) for row in links[links[column] > 0]}

    assert where("pauses") == {(1, "router", 0), (0, "NIC", 0), (0, "NIC", 1), (0, "NIC", 2)}
    assert where("marks") == {(1, "NIC", 8), (0, "router", 1)}
    assert (result["pauses"], result["marks"]) == (links["pauses"].sum(), links["marks"].sum())
    summary = sim.call("study.ini", *keys, "-o", "none").stdout
    assert f"{result['pauses']} PFC pauses and {result['marks']} ECN marks" in summary


def test_the_warm_up_is_not_counted(sim):
    config = sim.study(OVERLOAD)
    whole, first = sim.run(config), sim.run(config, "run.measure=1us")
    second = sim.run(config, "run.warmup=1us", "run.measure=1us")
    assert all(0 < first[count] == whole[count] - second[count] for count in ("pauses", "marks"))


@pytest.mark.parametrize(("low", "high", "top"), [(0, 8e6, 1), (2e6, 8e6, 0.2), (1e6, 4e6, 0.5), (3e6, 3e6, 0.1)])
def test_marks_follow_the_ramp(sim, low, high, top):
    keys = [f"router.ecn_min={low:.0f}B", f"router.ecn_max={high:.0f}B", f"router.ecn_probability={top}"]
    result, run = traced(sim, TWO_SWITCHES + job("a", "incast", "0-7", "1MB"), *keys)
    hops = run["hops"][run["hops"]["out_port"] == 0]
    behind = queued_bytes(hops, hops["departure_ps"])
    chances = np.where(behind > high, 1, top * np.clip((behind - low) / max(high - low, 1), 0, 1))
    assert chances.sum() > 50
    assert abs(result["marks"] - chances.sum()) <= 4 * np.sqrt((chances * (1 - chances)).sum())


def test_dcqcn_halves_a_flow_and_then_halves_the_gap_at_each_step(sim):
    """Alpha starts at 1. Only one cut is allowed, so that the recovery can be seen."""
    keys = ["link.local.bandwidth=20GB/s", "congestion.control=dcqcn", "congestion.cut_interval=1s"]
    result, run = traced(sim, TWO_SWITCHES + job("a", "stream", "0, 8", "8MB"), *keys)
    sent_ps = sending_times_ps(run["hops"])
    shares = 1000 * PACKET / LINE_GBPS / np.diff(sent_ps)
    cut_ps = sent_ps[np.argmax(shares < 1)]
    seen = shares[np.searchsorted(sent_ps, cut_ps + 55e6 * (np.arange(5) + 0.5))]
    assert list(seen) == pytest.approx([1 / 2, 3 / 4, 7 / 8, 15 / 16, 31 / 32], rel=1e-4)
    assert result["pauses"] == 0


def test_dcqcn_gives_equal_shares_where_pfc_serves_ports(sim):
    """One sender has a port to itself and three share another, as in the parking lot of Zhu et al."""

    def lead_of_the_near_sender(control):
        keys = [f"congestion.control={control}", "router.shared_buffer=8MiB", "output.trace_packets=0"]
        sim.run(sim.study(TWO_SWITCHES + job("a", "incast", "8, 9, 0-2", "60MB")), *keys, out="run.h5")
        with sim.open("run.h5") as file:
            ends = {row["source"]: row["arrived_ps"] for row in file["runs/0/messages"][()]}
        return np.mean([ends[far] for far in range(3)]) / ends[9]

    # The faster link overshoots its threshold further, and so gets a little more than half.
    assert lead_of_the_near_sender("none") == pytest.approx(2, rel=0.1)
    assert lead_of_the_near_sender("dcqcn") == pytest.approx(1, rel=0.15)


def test_an_echo_that_comes_after_a_message_has_left_slows_the_next(sim):
    """By then the sender has finished with another peer too."""
    flows = ["0->1 id 1 start 0 size 20000 msg", "0->2 start 1 size 4000", "0->1 id 1 start 50 size 20000 msg"]
    (sim.folder / "three.cm").write_text("\n".join(["Nodes 3", "Connections 3", *flows, ""]))
    text = TWO_SWITCHES + "[job.a]\nworkload = flows\nfile = three.cm\nstart_unit = us\nendpoints = 0, 8, 1"
    keys = ["link.local.bandwidth=5GB/s", "router.ecn_min=0B", "router.ecn_max=0B", "congestion.control=dcqcn"]
    _, run = traced(sim, text, *keys)
    sent_ps = sending_times_ps(run["hops"])
    assert sent_ps[1] - sent_ps[0] == 1000 * PACKET / LINE_GBPS == (sent_ps[-1] - sent_ps[-2]) / 2


def test_an_echo_slows_no_other_connection_to_that_peer(sim):
    flows = ["0->1 id 1 start 0 size 20000", "0->1 id 2 start 50 size 20000"]
    (sim.folder / "two.cm").write_text("\n".join(["Nodes 2", "Connections 2", *flows, ""]))
    text = TWO_SWITCHES + "[job.a]\nworkload = flows\nfile = two.cm\nstart_unit = us\nendpoints = 0, 8"
    keys = ["link.local.bandwidth=5GB/s", "router.ecn_min=0B", "router.ecn_max=0B", "congestion.control=dcqcn"]
    result, run = traced(sim, text, *keys)
    sent_ps = sending_times_ps(run["hops"])
    assert result["marks"] > 0
    assert sent_ps[-1] - sent_ps[-2] == 1000 * PACKET / LINE_GBPS


def test_a_cycle_of_pauses_is_reported_with_real_links(sim):
    config = sim.study(OVERLOAD)
    sim.run(config, out="run.h5")
    with sim.open("run.h5") as file:
        links = file["runs/0/links"][()]
    peer = {(row["from"], row["port"]): row["to"] for row in links[~links["from_nic"] & ~links["to_nic"]]}
    words = config, "router.priorities=per-class", "run.measure=20us", "-o", "none", "--quiet"
    message = sim.call(*words, status=3).stderr
    assert "may deadlock" in message
    (length,) = re.findall(r"PFC deadlock by \S+: (\d+) inputs pause each other in a cycle", message)
    cycle = [(int(router), int(port)) for router, port in re.findall(r"router (\d+) port (\d+) VC 0", message)]
    assert message.count("is paused by") == int(length) and cycle[0] == cycle[-1]
    assert all(peer[pauser] == paused[0] for paused, pauser in zip(cycle, cycle[1:], strict=False))


def test_a_deadlock_is_found_when_its_last_pause_is_the_last_event(sim):
    """Packets are long against the links, so all stands still within a round trip of that pause."""
    text = (
        "[topology]\ntype = torus\ndimensions = 8\nendpoints_per_router = 2\n[routing]\nalgorithm = dimension_order\n"
    )
    text += "[job.a]\nworkload = random_ring\nnodes = 16\nplacement = random\nsize = 1MiB\n"
    keys = ["router.model=shared_buffer", "router.priorities=per-class", "router.pause_threshold=0B", "run.seed=33"]
    keys += ["link.bandwidth=200Gb/s", "link.latency=10ns", "router.delay=10ns", "nic.packet_size=4KiB"]
    sim.refused(sim.study(text), *keys, "-o", "none", "--quiet", naming="PFC deadlock", status=3)


@pytest.mark.parametrize("keys", [["router.pause_threshold=0B"], ["router.shared_buffer=256B", "router.pause_alpha=8"]])
def test_heavy_pausing_of_each_vc_is_no_deadlock(sim, keys):
    result = sim.run(sim.study(OVERLOAD), *keys, "run.drain=1ms", "phase.stop.start=2us", "phase.stop.load=0")
    assert result["pauses"] > 2000 and result["packets_overdue"] == 0


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ([], "acyclic"),
        (["router.priorities=per-class"], "cycle"),
        (["router.priorities=per-class", "routing.algorithm=minimal"], "cycle"),
        (["router.priorities=per-class", "routing.algorithm=minimal", "topology.groups=1"], "acyclic"),
        (
            ["router.priorities=per-class", "routing.algorithm=minimal", "topology.groups=1", "faults.local_links=1"],
            "none",
        ),
        (["router.priorities=per-class", "class.fast.priority=1"], "cycle"),
        (["routing.algorithm=olm"], "cycle"),
    ],
)
def test_the_proof_knows_what_is_paused_together(sim, keys, verdict):
    done = sim.call("check", sim.study(OVERLOAD), *keys, "--json", status=None)
    assert json.loads(done.stdout)["proof"]["verdict"] == verdict


def test_check_counts_the_shared_memory(sim):
    config = sim.study(TWO_SWITCHES)
    report = sim.call("check", config).stdout
    assert "16MiB shared in each router" in report and "a VC" not in report
    small, large = (check(sim, config, f"router.shared_buffer={size}MB") for size in (4, 8))
    more_packets = 2 * 4_000_000 / PACKET
    assert 32 <= (large["memory_full_buffers_bytes"] - small["memory_full_buffers_bytes"]) / more_packets <= 128


@pytest.mark.parametrize("priorities", ["per-vc", "per-class"])
def test_a_class_of_its_own_escapes_the_pauses_of_an_incast(sim, priorities):
    text = TWO_SWITCHES + job("a", "incast", "8, 0-6", "4MB") + job("b", "stream", "7, 9", "8MB", start="100us")
    keys = sim.study(text), "router.pause_threshold=100kB", f"router.priorities={priorities}"
    # In one class it is an eighth flow through a link that seven flows drain at the line rate.
    assert sim.run(*keys)["jobs"]["b"]["bandwidth_GBps"] < LINE_GBPS / 3
    apart = sim.run(*keys, "class.fast.priority=1", "job.b.class=fast")
    assert apart["jobs"]["b"]["bandwidth_GBps"] == pytest.approx(LINE_GBPS, rel=0.03)


def test_marks_by_class_spare_a_flow_that_passes_another_class_s_queue(sim):
    text = TWO_SWITCHES + job("a", "incast", "0-6", "4MB") + job("b", "stream", "7, 0", "4MB", start="10us")
    keys = sim.study(text), "congestion.control=dcqcn", "class.fast.priority=1", "job.b.class=fast"
    assert sim.run(*keys, "router.ecn_queues=per-port")["jobs"]["b"]["bandwidth_GBps"] < LINE_GBPS / 2
    apart = sim.run(*keys)
    assert apart["jobs"]["b"]["bandwidth_GBps"] == pytest.approx(LINE_GBPS, rel=0.03) and apart["marks"] > 0


def test_weights_share_a_port(sim):
    text = TWO_SWITCHES + job("a", "stream", "0, 8", "20MB") + job("b", "stream", "1, 9", "6MB")
    keys = ["link.local.bandwidth=25GB/s", "router.pause_threshold=100kB", "class.heavy.weight=3", "job.b.class=heavy"]
    assert sim.run(sim.study(text), *keys)["jobs"]["b"]["bandwidth_GBps"] == pytest.approx(LINE_GBPS * 3 / 4, rel=0.03)


def test_faults_ranks_and_resuming_leave_every_message_whole_and_every_result_the_same(sim):
    text = (
        OVERLOAD.partition("[traffic]")[0]
        + job("a", "incast", "0-71/3", "8KiB")
        + job("b", "alltoall", "1-71/3", "1KiB")
    )
    keys = [sim.study(text), "congestion.control=dcqcn", "congestion.cut_interval=1us"]
    keys += ["congestion.increase_interval=1us", "faults.global_links=15%", "faults.at=500ns", "faults.until=5us"]
    one = sim.run(*keys, out="one.h5")
    assert one["pauses"] > 0 and one["marks"] > 0 and one["packets_resent"] > 0
    assert one["jobs"]["a"]["bytes"] == 23 * 8192

    assert sim.run(*keys, ranks=3, out="three.h5")["digest"] == one["digest"]
    assert_same_results(sim.folder / "one.h5", sim.folder / "three.h5")
    sim.call(*keys, "checkpoint.file=run.ckpt", "checkpoint.stop_at=2us", "-o", "stopped.h5", status=4)
    sim.call("resume", "run.ckpt", "-o", "resumed.h5")
    assert_same_results(sim.folder / "one.h5", sim.folder / "resumed.h5")


@pytest.mark.parametrize(
    "keys",
    [
        ["link.buffer=1B"],
        ["link.buffer=2packets", "link.host.buffer_per_port=1kB"],
        ["router.horizon=5ns", "class.fast.priority=1"],
    ],
)
def test_a_key_of_credits_gets_one_notice_and_is_not_stored(sim, keys):
    config = sim.study(TWO_SWITCHES + job("a", "incast", "0-3", "40kB") + job("b", "incast", "4-7", "8kB"))
    classes = [*keys[1:], "job.b.class=fast"] if "horizon" in keys[0] else []
    (notice,) = sim.notices(config, *keys, *classes).splitlines()
    assert "no effect with router.model = shared_buffer" in notice and keys[0].partition("=")[0] in notice
    digest = sim.run(config, *keys, *classes, out="run.h5")["digest"]
    assert digest == sim.run(config, *classes)["digest"]
    with sim.open("run.h5") as file:
        stored = sim.study(file["runs/0"].attrs["config"], name="stored.ini")
    assert "no effect" not in sim.notices(stored) and sim.run(stored)["digest"] == digest


@pytest.mark.parametrize(
    ("keys", "naming"),
    [
        (["router.ecn_min=1MB"], "router.ecn_min"),
        (["router.shared_buffer=1kB"], "cannot hold a packet"),
        (["router.output_buffer=2packets"], "router.output_buffer"),
        (["transport.load_balancing=oblivious"], "use ecmp"),
        (["congestion.control=plb"], "use ecmp"),
    ],
)
def test_what_cannot_work_is_refused(sim, keys, naming):
    sim.refused(sim.study(TWO_SWITCHES + job("a", "incast", "0-3", "40kB")), *keys, naming=naming)


@pytest.mark.parametrize(
    ("keys", "notice"),
    [
        (["congestion.round=5us"], "congestion.round: has no effect"),
        (["congestion.control=plb", "congestion.additive_increase=1Gb/s"], "additive_increase: has no effect"),
        (["congestion.rate_control=false"], "not heeded"),
        (["congestion.least_rate=1Tb/s"], "congestion.least_rate"),
        (["congestion.control=plb", "congestion.round=5us"], None),
        (["congestion.gain=0.5", "congestion.round=20us"], None),
    ],
)
def test_a_key_of_the_rule_that_is_off_gets_a_notice(sim, keys, notice):
    config = sim.study(job("a", "incast", "0-3", "40kB"), base=ROOT / "configs" / "machines" / "roce-64.ini")
    lines = sim.call("check", config, *keys).stderr.splitlines()
    assert [notice in line for line in lines] == [True] if notice else not lines


@pytest.mark.large
def test_plb_parts_flows_that_ecmp_has_put_on_one_path(sim):
    """Four flows on four paths: a collision halves a flow's rate, and only 4! / 4^4 of all hashes have none."""
    topology = "[topology]\ntype = leaf_spine\nleaves = 2\nspines = 4\nendpoints_per_leaf = 4\n"
    rest = TWO_SWITCHES[TWO_SWITCHES.index("[link]") :].replace("[link.local]\nbandwidth = 100GB/s\n", "")
    config = sim.study(topology + rest + job("a", "stream", "0-7", "100MB"))
    keys = "routing.algorithm=ecmp", "sweep.run.seed=1, 2, 3", "router.shared_buffer=8MiB"

    def slowdowns(control):
        runs = sim.results(config, *keys, f"congestion.control={control}")
        return [run["jobs"]["a"]["completion_ns"] / (100e6 / LINE_GBPS) for run in runs if "digest" in run]

    assert np.median(slowdowns("none")) > 1.9
    assert np.median(slowdowns("plb")) < 1.3
