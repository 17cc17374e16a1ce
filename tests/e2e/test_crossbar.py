"""The crossbar router against switching theory and against the ideal router."""

import numpy as np
import pytest
from harness import SMALL, assert_same_results

CROSSBAR = "router.model=crossbar"
OVERLOAD = ["traffic.load=1", "run.drain=0us"]
VARIANTS = [
    [],
    ["router.speedup=1", "router.queues=voq", "router.iterations=2"],
    ["router.vc_allocation=separate", "router.speedup=2.5", "router.virtual_channels=7", "nic.injection_vcs=all"],
    ["router.arbitration=oldest", "router.output_buffer=2packets", "router.horizon=0ns"],
]


def throughput_of_one_switch(sim, ports, *overrides):
    shape = ["topology.groups=1", "topology.routers_per_group=1", f"topology.endpoints_per_router={ports}"]
    return sim.run(SMALL, CROSSBAR, *shape, *OVERLOAD, "run.measure=4us", *overrides)["accepted_load"]


def head_of_line_limit(ports, cycles=3000):
    """A slotted switch with saturated FIFOs: each output serves one of the heads that want it."""
    random = np.random.default_rng(1)
    inputs = np.arange(ports)
    wanted = (inputs + random.integers(1, ports, ports)) % ports
    served = 0
    for _ in range(cycles):
        order = random.permutation(ports)
        winners = order[np.unique(wanted[order], return_index=True)[1]]
        wanted[winners] = (winners + random.integers(1, ports, len(winners))) % ports
        served += len(winners)
    return served / cycles / ports


def test_a_large_fifo_switch_nears_the_head_of_line_limit(sim):
    """2 - sqrt(2), from above (Karol, Hluchyj and Morgan 1987)."""
    assert 1 < throughput_of_one_switch(sim, 128, "router.speedup=1", "run.measure=2us") / (2 - 2**0.5) < 1.015


@pytest.mark.parametrize("arbitration", ["round-robin", "oldest"])
@pytest.mark.parametrize("ports", [4, 16])
def test_a_small_fifo_switch_matches_a_slotted_model(sim, ports, arbitration):
    got = throughput_of_one_switch(sim, ports, "router.speedup=1", f"router.arbitration={arbitration}")
    assert got == pytest.approx(head_of_line_limit(ports), rel=0.025)


def test_speedup_multiplies_the_limit(sim):
    got = throughput_of_one_switch(sim, 16, "router.speedup=1.25")
    assert got == pytest.approx(1.25 * head_of_line_limit(16), rel=0.025)


def test_speedup_is_useless_with_nowhere_to_wait_beyond_the_switch(sim):
    bare = throughput_of_one_switch(sim, 16, "router.speedup=1000", "router.horizon=0ns")
    buffered = throughput_of_one_switch(sim, 16, "router.horizon=0ns", "router.output_buffer=64packets")
    assert buffered > 0.95
    assert bare < 0.8


def test_separate_vc_allocation_halves_the_rate_of_one_vc(sim):
    separate = "router.vc_allocation=separate"
    assert throughput_of_one_switch(sim, 2, separate, "router.speedup=1") == pytest.approx(0.5, abs=0.001)
    assert throughput_of_one_switch(sim, 2, separate, "router.speedup=1", "router.virtual_channels=2") > 0.99
    assert throughput_of_one_switch(sim, 16, separate) == pytest.approx(head_of_line_limit(16), rel=0.025)
    assert "50%" in sim.notices(SMALL, CROSSBAR, separate, "router.speedup=1", "traffic.load=0.01")


def test_more_vcs_and_virtual_output_queues_relieve_head_of_line_blocking(sim):
    fifo, several, voq = (
        throughput_of_one_switch(sim, 16, "router.speedup=1", "router.iterations=4", *more)
        for more in ([], ["router.virtual_channels=4"], ["router.queues=voq"])
    )
    assert fifo + 0.1 < several < voq
    assert voq > 0.95


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_packet_that_meets_no_other_is_as_quick_as_in_the_ideal_router(sim, variant):
    study = [SMALL, "link.local.bandwidth=10GB/s", "link.global.bandwidth=100GB/s", "nic.header_size=9B"]
    study += ["traffic.load=0.000001", "run.measure=5ms", "routing.algorithm=valiant"]
    ideal, crossbar = sim.run(*study), sim.run(*study, CROSSBAR, *variant)
    assert ideal["packets_delivered"] > 200
    assert crossbar["digest"] == ideal["digest"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_same_bits_at_any_rank_count(sim, variant):
    study = [SMALL, CROSSBAR, *variant, *OVERLOAD, "routing.algorithm=ugal", "routing.bias=0packets"]
    study += ["link.buffer=8packets", "link.local.bandwidth=48GB/s", "run.measure=500ns", "output.trace_packets=0.1"]
    sim.run(*study, out="one.h5")
    sim.run(*study, ranks=3, out="three.h5")
    assert_same_results(sim.folder / "one.h5", sim.folder / "three.h5")


@pytest.mark.parametrize(
    "keys",
    [
        "traffic.load=0.7",
        "traffic.load=0.7 router.speedup=1 router.arbitration=oldest",
        "traffic.load=0.7 router.speedup=1.3 router.iterations=2 link.local.latency=10.5ns",
        "traffic.load=0.3 router.speedup=4 link.buffer=3packets router.output_buffer=1packets",
        "traffic.load=0.4 link.local.bandwidth=48GB/s job.a.workload=alltoall job.a.size=100B job.a.iterations=1",
        "traffic.load=0.9 topology.groups=1 topology.routers_per_group=1 topology.endpoints_per_router=90",
    ],
)
def test_the_short_ways_decide_as_the_allocator_does(sim, keys):
    """A traced packet goes through every stage. This routing shows any change in the order of packets."""
    study = [SMALL, CROSSBAR, "routing.algorithm=ugal", "routing.bias=0packets", *keys.split()]
    study += ["run.warmup=0us", "run.measure=400ns", "run.drain=0us"]
    short, staged = sim.run(*study), sim.run(*study, "output.trace_packets=1", out="traced.h5")
    assert short["packets_delivered"] > 400
    assert (short["digest"], short["events"]) == (staged["digest"], staged["events"])


@pytest.mark.parametrize("variant", VARIANTS)
def test_one_packet_buffers_drain(sim, variant):
    study = [SMALL, CROSSBAR, *variant, "routing.algorithm=valiant", "link.buffer=1packets", "traffic.load=1"]
    result = sim.run(*study, "traffic.pattern=adversarial", "run.warmup=0us", "run.measure=50ns", "run.drain=10ms")
    assert result["packets_delivered"] >= 72 * 50
    assert result["packets_overdue"] == 0


def test_keys_that_mean_nothing_are_refused_or_announced(sim):
    sim.refused(SMALL, CROSSBAR, "router.speedup=0.5", naming="router.speedup")
    sim.refused(SMALL, "router.speedup=2", naming="router.speedup")
    lone = ["topology.groups=1", "topology.routers_per_group=1"]
    assert "router.iterations" in sim.notices(SMALL, CROSSBAR, *lone, "router.iterations=2")
