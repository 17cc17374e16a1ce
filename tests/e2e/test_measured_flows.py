"""The central controller of sdn, when it learns the large flows from each interval's bytes."""

from collections import Counter

import pytest
from harness import assert_same_results, balanced
from pytest import approx
from routes import COMMON

SDN = *balanced(2), "routing.algorithm=sdn"


def planned(sim, *words):
    """The packets that took planned routes, in each traffic class."""
    sim.run(*words, out="out.h5")
    with sim.open("out.h5") as file:
        return [row["value"] for row in file["runs/0/counters"][()] if b"planned_choices" in row["name"]]


@pytest.mark.parametrize(("interval_ns", "delay_ns"), [(200, 130), (103, 450), (150, 0)])
def test_a_packet_takes_planned_routes_if_its_flow_was_large_in_the_interval_that_they_come_from(
    sim, interval_ns, delay_ns
):
    """Flows come and go, lie on either side of the threshold, and pause for longer than an interval."""
    phases = "[phase.pause]\nstart = 500ns\nload = 0\n[phase.other]\nstart = 900ns\nload = 0.1\npattern = permutation\n"
    words = sim.study(COMMON + phases), *SDN, "traffic.pattern=shift", "traffic.load=0.1", "routing.large_flow=9.9%"
    words += f"routing.interval={interval_ns}ns", f"routing.delay={delay_ns}ns", "run.drain=0ns"
    (count,) = planned(sim, *words, "output.trace_packets=1")
    with sim.open("out.h5") as file:
        peers = {row[:2]: row[2] for row in file["runs/0/packets"][()][["source", "counter", "destination"]].tolist()}
        hops = file["runs/0/hops"][()]
    # At this load a packet is routed as it arrives, after the router's 2 ns. The lookahead is 7 ns.
    firsts = hops[hops["hop"] == 0][["source", "counter", "arrival_ps"]].tolist()
    seen = [(source, peers[source, counter], (ps + 2000) / 1000) for source, counter, ps in firsts]
    packets = Counter((source, peer, ns // interval_ns) for source, peer, ns in seen)
    large = [packets[source, peer, (ns - max(delay_ns, 7)) // interval_ns - 1] for source, peer, ns in seen]
    assert count == sum(n >= 0.099 * interval_ns for n in large) > 500
    assert sum(0 < n < 0.099 * interval_ns for n in large) > 500


def test_it_learns_the_routes_that_reach_the_bound_of_adversarial_traffic(sim):
    """Of a group's 8 global links, one leads straight there, and a detour takes two."""
    words = sim.study(COMMON), *SDN, "traffic.pattern=shift", "traffic.shift=8", "link.local.bandwidth=256GB/s"
    words += "traffic.load=1", "routing.detour_paths=32", "routing.interval=1us", "routing.delay=100ns"
    result = sim.run(*words, "run.warmup=3us", "run.measure=1us", "run.drain=0us")
    assert result["accepted_load"] == approx((1 + 7 / 2) / 8, rel=0.05)


def test_without_large_flows_it_is_ugal(sim):
    words = sim.study(COMMON), *balanced(2), "run.measure=1us"
    learning = *SDN, "routing.interval=200ns", "routing.delay=0ns", "routing.large_flow=10%"
    assert sim.run(*words, *learning)["digest"] == sim.run(*words, "routing.algorithm=ugal")["digest"]


def test_the_automatic_warm_up_outlasts_the_first_routes(sim):
    words = sim.study("[traffic]\npattern = shift\nload = 0.05\n"), *SDN, "topology.groups=2"
    assert sim.run(*words, "routing.interval=10us", "routing.delay=30us")["warmup_ns"] > 40_000


def test_queued_jobs_in_two_classes_get_the_same_routes_on_three_ranks_and_after_a_checkpoint(sim):
    """Two intervals' flows wait to be installed when the run is saved, and a third is being counted."""
    jobs = "".join(
        f"[job.{name}]\nworkload = bisection\nsize = 16KiB\niterations = 2\nnodes = 30\nplacement = random\n{more}"
        for name, more in (("a", ""), ("b", "class = own\n"), ("c", ""))
    )
    own = "[class.own]\nalgorithm = sdn\ninterval = 170ns\ndelay = 0ns\n"
    study = sim.study("[link]\nbandwidth = 64GB/s\nlatency = 5ns\n[queue]\npolicy = fcfs\n" + own + jobs)
    words = study, *SDN, "routing.interval=100ns", "routing.delay=250ns"
    assert [count > 0 for count in planned(sim, *words)] == [True, True]
    saving = "checkpoint.file=part.ckpt", "checkpoint.stop_at=540ns", "partition.pieces=2", "-o", "none"
    sim.call(*words, *saving, ranks=3, status=4)
    sim.call("resume", "part.ckpt", "-o", "resumed.h5", ranks=2)
    assert_same_results(sim.folder / "out.h5", sim.folder / "resumed.h5")
