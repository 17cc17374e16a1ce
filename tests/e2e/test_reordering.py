"""`reordered_fraction`, against the packet trace."""

import json

import pytest
from harness import SMALL

ON = "output.reordering=true"
SCATTERED = ("routing.algorithm=valiant", "traffic.pattern=permutation", "traffic.load=0.3")
STREAM = "[routing]\nalgorithm = valiant\n[job.a]\nworkload = stream\nendpoints = 0, 500\nsize = 6400B\n"


def count_in_trace(packets):
    """From the sender's side: a packet is late if any that was sent after it arrived before it."""
    soonest, late = {}, 0
    for packet in sorted(packets, key=lambda packet: -int(packet["counter"])):
        pair, arrival = (packet["source"], packet["destination"]), packet["delivered_ps"]
        late += bool(packet["measured"]) and soonest.get(pair, arrival) < arrival
        soonest[pair] = min(soonest.get(pair, arrival), arrival)
    return late


def test_it_is_recorded_on_request_and_changes_no_result(sim):
    plain, recorded = sim.run(SMALL, *SCATTERED), sim.run(SMALL, *SCATTERED, ON)
    assert plain["reordered_fraction"] is None and recorded["reordered_fraction"] > 0.1
    assert plain["digest"] == recorded["digest"]
    assert "% reordered" in sim.call(SMALL, *SCATTERED, ON, "-o", "none").stdout
    assert "reordered" not in sim.call(SMALL, *SCATTERED, "-o", "none").stdout


def test_a_sweeps_table_has_it_for_each_run(sim):
    sweep = SMALL, *SCATTERED[1:], "run.warmup=0us", "run.measure=300ns", "sweep.routing.algorithm=minimal,valiant"
    heading, *lines = sim.call(*sweep, ON, "-o", "none").stdout.splitlines()
    shown = [float(line[: len(heading)].split()[-1]) for line in lines[:2]]
    assert heading.endswith("reordered %") and shown[1] > 0
    assert shown == pytest.approx([100 * run["reordered_fraction"] for run in sim.results(*sweep, ON)], abs=0.005)
    assert "reordered" not in sim.call(*sweep, "-o", "none").stdout


@pytest.mark.parametrize(
    "pattern, load, entries", [("permutation", 1, 64), ("uniform", 1, 32768), ("uniform", 0.01, 1024)]
)
def test_check_foresees_its_memory(sim, pattern, load, entries):
    """Each of 16 leaves keeps a map of 24-byte entries, at most half full, for the senders to its 32 endpoints.
    A sender has 1, all 511 or, with 10 packets to send, about 10 partners."""
    network = "[topology]\ntype = leaf_spine\nleaves = 16\nendpoints_per_leaf = 32\n[link]\nbandwidth = 64GB/s\n"
    period = "run.warmup=0us", f"run.measure={10 if load == 1 else 1}us"
    words = "check", sim.study(network), f"traffic.pattern={pattern}", f"traffic.load={load}", *period, "--json"
    without, with_it = (json.loads(sim.call(*words, *on).stdout)["memory_estimate_bytes"] for on in ([], [ON]))
    assert with_it - without == pytest.approx(16 * entries * 24, abs=1)


def test_a_single_path_keeps_the_order(sim):
    assert sim.run(SMALL, *SCATTERED, "routing.algorithm=minimal", ON)["reordered_fraction"] == 0


@pytest.mark.parametrize("kind", ["permutation", "uniform", "job"])
def test_it_equals_a_count_from_the_trace(sim, kind):
    study = [sim.study(STREAM)] if kind == "job" else [SMALL, *SCATTERED, f"traffic.pattern={kind}"]
    result = sim.run(*study, ON, "output.trace_packets=100%", out="traced.h5")
    with sim.open("traced.h5") as file:
        packets = file["runs/0/packets"][()]
        assert file["summary"]["reordered_fraction"][0] == pytest.approx(result["reordered_fraction"])
    if kind == "job":  # The receiver's answer is empty, and so no data.
        assert (packets["source"] == 0).all()
    assert 0 < result["reordered_fraction"] == pytest.approx(count_in_trace(packets) / packets["measured"].sum())


@pytest.mark.parametrize("workload", ["stream", "get"])
def test_an_aries_nic_counts_the_packets_that_carry_data(sim, workload):
    """Acknowledgements and the requests of gets are left out, and a trace has none of those."""
    job = "nic.model=aries", f"job.a.workload={workload}", "job.a.iterations=1", ON
    result = sim.run(sim.study(STREAM), *job, "output.trace_packets=100%", out="traced.h5")
    with sim.open("traced.h5") as file:
        packets = file["runs/0/packets"][()]
    assert (packets["source"] == (0 if workload == "stream" else 500)).all()
    assert 0 < result["reordered_fraction"] == pytest.approx(count_in_trace(packets) / packets["measured"].sum())
    assert sim.run(sim.study(STREAM), *job, "routing.algorithm=minimal")["reordered_fraction"] == 0


def test_it_survives_a_checkpoint_and_other_rank_counts(sim):
    whole = sim.run(SMALL, *SCATTERED, ON)
    sim.call(SMALL, *SCATTERED, ON, "checkpoint.stop_at=2500ns", "-o", "none", ranks=2, status=4)
    resumed = json.loads(sim.call("resume", "small.ckpt", "--json", ranks=3).stdout)
    assert (resumed["reordered_fraction"], resumed["digest"]) == (whole["reordered_fraction"], whole["digest"])
