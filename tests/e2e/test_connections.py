"""Connections between one pair of endpoints: each has its own turn, congestion control, hash and order."""

import json

import pytest
from replaying import NEAR, NETWORK, completion, goal, matrix, stuck, study, times

ARIES = "nic.model=aries"
LONG = 64 * 4000
# One host on each of two leaves. A 4000 B packet takes 80 ns on their links, and 320 ns on each of four uplinks.
CLOS = """
[topology]
type = leaf_spine
leaves = 2
spines = 4
endpoints_per_leaf = 1
[link.host]
bandwidth = 400Gb/s
[link.fabric]
bandwidth = 100Gb/s
[nic]
packet_size = 4000B
[routing]
algorithm = ecmp
"""
XC = """
[topology]
type = cray_xc
groups = 3
chassis_per_group = 2
routers_per_chassis = 3
[routing]
algorithm = aries
mode = in_order
[run]
warmup = 1us
measure = 1us
drain = 2us
[output]
reordering = true
"""


def on_clos(sim, lines, *sections):
    (sim.folder / "t.cm").write_text(matrix(2, *lines))
    return sim.study("\n".join([CLOS, "[job.a]", "workload = flows", "file = t.cm", *sections]))


def uplinks_used(sim, config, *overrides):
    """Those that carry more than acknowledgements, in the direction from the first leaf."""
    result = sim.run(config, *overrides, out="links.h5")
    with sim.open("links.h5") as file:
        links = file["runs/0/links"][()]
    return int((~links["from_nic"] & (links["from"] == 0) & ~links["to_nic"] & (links["bytes"] > 0)).sum()), result


def test_a_short_flow_takes_every_other_turn_beside_a_long_one(sim):
    found = times(sim, matrix(2, f"0->1 id 1 start 0 size {LONG}", "0->1 id 2 start 0 size 640"))
    assert found[2][1] == pytest.approx(NEAR + 2 * 10, abs=1)
    assert found[1][1] == NEAR + 4000 + 10 - 1


def test_so_it_does_at_an_aries_nic(sim):
    short = "0->1 id 2 start 0 size 6400"
    alone = times(sim, matrix(2, short), ARIES)[1][1]
    beside = times(sim, matrix(2, f"0->1 id 1 start 0 size {LONG}", short), ARIES)[2][1]
    assert beside == pytest.approx(2 * alone, rel=0.05)


@pytest.mark.parametrize("nic", ["plain", "aries"])
def test_messages_with_one_id_share_a_connection(sim, nic):
    lines = f"0->1 id 1 start 0 size {LONG} msg 1", "0->1 id 2 start 0 size 64", "0->1 id 1 start 0 size 64 msg 2"
    found = times(sim, matrix(2, *lines), f"nic.model={nic}")
    assert found[2][1] < found[1][1] < found[3][1]


def test_an_acknowledgement_waits_for_no_flow_in_its_direction(sim):
    lines = "0->1 id 1 start 0 size 64 send_done_trigger 1", f"1->0 id 2 start 0 size {LONG}"
    found = times(sim, matrix(2, *lines, "0->1 id 3 trigger 1 size 64", "trigger id 1 oneshot"))
    assert found[3][1] < 200


@pytest.mark.parametrize("nic", ["plain", "aries"])
def test_two_jobs_on_one_pair_take_turns(sim, nic):
    job = "workload = incast\nroot = 1\nendpoints = 0, 1\niterations = 1\n"
    config = sim.study(f"{NETWORK}[job.long]\n{job}size = {LONG}B\n[job.short]\n{job}size = 640B\n")
    jobs = sim.run(config, f"nic.model={nic}")["jobs"]
    assert jobs["short"]["completion_ns"] < jobs["long"]["completion_ns"] / 100


@pytest.mark.parametrize("nic", ["plain", "aries"])
def test_ranks_take_turns_unless_their_node_has_one_connection(sim, nic):
    trace = goal(f"send {LONG}b to 2 tag 1", "send 64b to 3 tag 2", "recv 0b from 0 tag 1", "recv 0b from 1 tag 2")
    two = "job.a.ranks_per_node=2", f"nic.model={nic}"
    apart, together = times(sim, trace, *two), times(sim, trace, *two, "nic.connections=per_node")
    assert apart[2][1] < apart[1][1] / 100
    assert together[2][1] > together[1][1]


def test_one_ranks_messages_to_another_stay_in_order(sim):
    trace = goal(f"send {LONG}b to 2 tag 1; send 64b to 2 tag 2", "", "recv 0b from 0 tag -1; recv 0b from 0 tag 2", "")
    found = times(sim, trace, "job.a.ranks_per_node=2")
    assert found[1][1] < found[2][1]


@pytest.mark.parametrize("routing", ["ecmp", "flowlet"])
@pytest.mark.parametrize("nic", [(), (ARIES, "nic.packet_size=64B")])
def test_each_connection_has_its_own_hash(sim, routing, nic):
    """The chance that 40 connections leave one of 4 uplinks unused is 4 * 0.75 ** 40, or 1 in 25,000."""
    lines = [f"0->1 id {number} start 0 size 8000" for number in range(1, 41)]
    overrides = f"routing.algorithm={routing}", *nic, "output.reordering=true"
    used, result = uplinks_used(sim, on_clos(sim, lines), *overrides)
    assert (used, result["reordered_fraction"]) == (4, 0)
    assert uplinks_used(sim, on_clos(sim, ["0->1 start 0 size 320000"]), *overrides)[0] == 1


def test_so_has_each_job(sim):
    config = on_clos(sim, ["0->1 start 0 size 8000"], "endpoints = 0, 1")
    more = "".join(f"[job.j{i}]\nworkload = flows\nfile = t.cm\nendpoints = 0, 1\n" for i in range(40))
    assert uplinks_used(sim, sim.study(more, base=config, name="more.ini"))[0] == 4


@pytest.mark.parametrize("count", [4, 300])
def test_each_connection_has_its_own_window(sim, count):
    """A window of one packet lets each connection send one in a round trip, whatever the others do."""
    slow = "link.host.latency=500ns", "link.host.buffer=2048packets", "congestion.control=share"
    taken = [
        completion(
            sim,
            matrix(2, *["0->1 start 0 size 320"] * flows),
            *slow,
            "congestion.round_trip=1ns",
            "congestion.initial_window=1%",
        )
        for flows in (1, count)
    ]
    assert taken[1] <= taken[0] + 5 * count


@pytest.mark.parametrize("extra", [("congestion.control=meter",), (ARIES,)])
def test_connections_survive_a_checkpoint_and_other_rank_counts(sim, extra):
    lines = [f"{n % 2}->{20 + n % 3} id {n // 7 + 1} start 0 size {200 + 9 * n} msg" for n in range(900)]
    config, extra = study(sim, matrix(24, *lines)), (*extra, "output.reordering=true", "routing.algorithm=valiant")
    whole = sim.run(config, *extra)
    sim.call(config, *extra, "checkpoint.stop_at=3us", "-o", "none", ranks=2, status=4)
    resumed = json.loads(sim.call("resume", "study.ckpt", "--json").stdout)
    assert (resumed["digest"], resumed["reordered_fraction"]) == (whole["digest"], whole["reordered_fraction"])


def test_a_flow_of_size_0_fills_its_link_to_the_end(sim):
    config = study(sim, matrix(2, "0->1 start 0 size 0"), "[run]", "warmup = 1us", "measure = 2us", "drain = 1us")
    assert sim.run(config)["accepted_load"] == pytest.approx(1 / 72, rel=0.001)


def test_it_takes_half_of_the_link_from_a_finite_job(sim):
    finite = f"[job.b]\nworkload = incast\nroot = 1\nendpoints = 0, 1\niterations = 1\nsize = {LONG}B"
    result = sim.run(study(sim, matrix(2, "0->1 start 0 size 0"), "endpoints = 0, 1", finite))
    assert result["jobs"]["b"]["completion_ns"] == pytest.approx(2 * 4000, abs=10)


def test_it_fires_no_trigger(sim):
    lines = "0->1 id 1 start 0 size 0 recv_done_trigger 1", "1->0 id 2 trigger 1 size 64", "trigger id 1 oneshot"
    sim.refused(study(sim, matrix(2, *lines)), naming="trigger 1 would leave flows waiting")


def test_addon_changes_nothing(sim):
    assert completion(sim, matrix(2, "0->1 id 1 addon start 0 size 64")) == NEAR


@pytest.mark.parametrize("wait", ["", "c: calc 500; w requires c; "])
def test_a_stuck_replay_names_the_wildcard_that_took_the_message(sim, wait):
    """Whether the wildcard was posted before the message came or after it."""
    last = f"w: recv 8b from -1 tag 7; {wait}d: calc 5000; d requires w; r: recv 8b from 0 tag 7; r requires d"
    trace = goal("send 8b to 2 tag 7", "c: calc 300; s: send 8b to 2 tag 7; s requires c", last)
    line = {text[:2]: number for number, text in enumerate(trace.splitlines(), 1)}
    expected = (
        f"at rank 2, the recv on line {line['w:']}, from any rank with tag 7, took the message from rank 0 with tag 7 "
        f"that the recv on line {line['r:']} waits for"
    )
    assert expected in stuck(sim, study(sim, trace))
    sim.call(study(sim, trace), "checkpoint.stop_at=100ns", "-o", "none", status=4)
    assert expected in sim.call("resume", "study.ckpt", ranks=2, status=3).stderr


def test_no_wildcard_is_blamed_for_a_message_that_nobody_sent(sim):
    trace = goal("send 8b to 1 tag 7", "w: recv 8b from -1 tag -1; r: recv 8b from 0 tag 8; r requires w")
    assert "took" not in stuck(sim, study(sim, trace))


@pytest.mark.parametrize("nic", ["plain", "aries"])
@pytest.mark.parametrize("router", ["ideal", "crossbar"])
@pytest.mark.parametrize(
    "work",
    [
        ("traffic.pattern=permutation", "traffic.load=0.12"),
        ("job.a.workload=alltoall", "job.a.size=36KiB", "job.a.iterations=1", "job.a.nodes=24"),
    ],
)
def test_in_order_keeps_order_on_any_nic_with_spare_vcs(sim, nic, router, work):
    overrides = f"nic.model={nic}", f"router.model={router}", "router.virtual_channels=16", *work
    assert sim.run(sim.study(XC), *overrides)["reordered_fraction"] == 0
    assert sim.run(sim.study(XC), *overrides, "routing.mode=min_hash")["reordered_fraction"] > 0
