"""The directory's delay before an endpoint's first packet to each peer."""

import json

import numpy as np
import pytest
from harness import SMALL, assert_same_results, check, delivered
from pytest import approx

DELAY_NS = 3000
LOOKUP = f"transport.lookup_delay={DELAY_NS}ns"
RENDEZVOUS = "nic.rendezvous_size=64B"
ARIES = "nic.model=aries"


def job(sim, workload, nodes, **keys):
    lines = "".join(f"{key} = {value}\n" for key, value in keys.items())
    return sim.study(f"[job.a]\nworkload = {workload}\nnodes = {nodes}\n{lines}")


def added_ns(sim, *words):
    with_lookups, without = (sim.run(*words, *more)["jobs"]["a"]["completion_ns"] for more in ([LOOKUP], []))
    return with_lookups - without


def lookups(sim, name):
    with sim.open(name) as file:
        return {row["name"]: row["value"] for row in file["runs/0/counters"][()]}[b"lookups"]


@pytest.mark.parametrize(
    "keys",
    [
        [],
        [RENDEZVOUS],
        [RENDEZVOUS, ARIES],
        [RENDEZVOUS, "congestion.control=share"],
        [RENDEZVOUS, "transport.reliability=go_back_n", "transport.retransmit_timeout=2us"],
        ["job.a.transport=put", ARIES],
    ],
)
def test_a_ping_pong_waits_once_at_each_end_and_never_again(sim, keys):
    """Without the wait, the first answer may queue for a moment behind an acknowledgement."""
    study = job(sim, "pingpong", 2, size="1KiB")
    for iterations in 1, 4:
        assert added_ns(sim, study, *keys, f"job.a.iterations={iterations}") == approx(2 * DELAY_NS, abs=2)


@pytest.mark.parametrize(("keys", "waits"), [([], 2), ([ARIES], 1)])
def test_the_answer_to_a_get_waits_only_if_the_host_sends_it(sim, keys, waits):
    assert added_ns(sim, job(sim, "get", 2, size="256B", iterations=1), *keys) == approx(waits * DELAY_NS, abs=0.01)


def test_trains_wait_too(sim):
    words = job(sim, "pingpong", 2, size="4MiB", iterations=1), "run.resolution=auto"
    assert "keeps single packets" not in sim.notices(*words, LOOKUP)
    assert added_ns(sim, *words) == approx(2 * DELAY_NS, abs=0.01)


@pytest.mark.parametrize(("algorithm", "waits", "peers"), [("linear", 1, 7), ("pairwise", 7, 7), ("bruck", 3, 3)])
def test_an_all_to_all_waits_once_for_each_step_that_has_new_peers(sim, algorithm, waits, peers):
    words = job(sim, "alltoall", 8, size="64B", algorithm=algorithm, iterations=3), LOOKUP
    assert added_ns(sim, words[0]) == approx(waits * DELAY_NS, abs=10)
    sim.run(*words, out="out.h5")
    assert lookups(sim, "out.h5") == 8 * peers


@pytest.mark.parametrize("keys", [[], [ARIES]])
def test_an_open_loop_packet_leaves_when_it_is_due_or_when_its_own_peer_is_known(sim, keys):
    """Far more packets wait than transport.injection_queue allows for congestion control."""
    words = "topology.groups=2", "traffic.load=0.01", "run.warmup=0ns", "run.measure=8us", "run.drain=4us"
    words += "transport.injection_queue=1", "output.trace_packets=1", "link.host.latency=1ns"
    sim.run(SMALL, *words, *keys, LOOKUP, out="out.h5")
    with sim.open("out.h5") as file:
        packets = np.sort(delivered(file["runs/0/packets"]), order=["due_ps", "counter"])
        hops = file["runs/0/hops"][()]
    first_hops = hops[hops["hop"] == 0][["source", "counter", "arrival_ps"]].tolist()
    sent_ps = {(source, counter): arrival_ps - 1000 for source, counter, arrival_ps in first_hops}
    known_ps, last, late_ps = {}, {}, []
    for source, peer, counter, due_ps in packets[["source", "destination", "counter", "due_ps"]].tolist():
        known_ps.setdefault((source, peer), due_ps + 1000 * DELAY_NS)
        late_ps.append(sent_ps[source, counter] - max(due_ps, known_ps[source, peer]))
        assert counter > last.get((source, peer), -1)
        last[source, peer] = counter
    assert lookups(sim, "out.h5") == len(known_ps) == 16 * 15
    # What is left is the wait for the link, behind the few packets that the same answer frees.
    assert min(late_ps) == 0 == np.median(late_ps) and max(late_ps) < 300_000


def test_packets_that_still_wait_at_the_end_count_as_offered_and_prove_no_saturation(sim):
    words = SMALL, "run.warmup=0ns", "run.measure=1us", "run.drain=0ns"
    result = sim.run(*words, LOOKUP)
    assert result["packets_injected"] == 0 and result["offered_load"] == sim.run(*words)["offered_load"]
    assert result["saturation_unknown"] and not result["saturated"]


def test_automatic_lengths_outlast_the_lookups(sim):
    words = sim.study("[traffic]\npattern = shift\nload = 0.05\n"), "topology.groups=2"
    result = sim.run(*words, "transport.lookup_delay=40us")
    assert result["warmup_ns"] > 40_000 and not result["warmup_too_short"]
    assert result["latency_mean_ns"] == approx(sim.run(*words)["latency_mean_ns"], rel=0.01)


def test_results_are_the_same_on_three_ranks_and_after_a_checkpoint(sim):
    study = job(sim, "alltoall", 12, size="200B", algorithm="pairwise", placement="random")
    words = study, RENDEZVOUS, "transport.lookup_delay=400ns", "traffic.load=0.02"
    sim.run(*words, out="one.h5")
    sim.call(*words, "checkpoint.file=part.ckpt", "checkpoint.stop_at=1us", "-o", "none", ranks=3, status=4)
    assert json.loads(sim.call("resume", "part.ckpt", "-o", "resumed.h5", "--json", "--quiet").stdout)["jobs"]
    assert_same_results(sim.folder / "one.h5", sim.folder / "resumed.h5")


def test_check_gives_no_estimate_that_depends_on_the_lookups(sim):
    study = job(sim, "alltoall", 8)
    facts = check(sim, study, LOOKUP)
    assert facts["simulated_estimate_ns"] is None and facts["events_estimate"] == check(sim, study)["events_estimate"]
    assert "wait for lookups" in sim.call("check", study, LOOKUP, "traffic.load=0.1").stdout


def test_traffic_that_passes_the_transport_by_is_refused(sim):
    sim.refused(SMALL, LOOKUP, "transport.open_loop=false", naming=["transport.lookup_delay", "open_loop"])
