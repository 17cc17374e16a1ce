"""Inputs that other simulators' trackers show to go wrong, and mistakes that must be named."""

import pytest
from harness import SMALL

BURST = ["traffic.load=1", "run.warmup=0ns", "run.measure=100ns", "run.drain=10ms"]


def test_a_buffer_must_hold_a_packet_and_one_is_enough(sim):
    sim.refused(SMALL, "link.buffer=63B", naming=["buffer", "nic.packet_size"])
    sim.refused(SMALL, "link.buffer=64B", "nic.header_size=1B", naming=["buffer", "nic.header_size"])
    assert sim.run(SMALL, "link.buffer=64B", *BURST)["packets_overdue"] == 0


@pytest.mark.parametrize("via", ["group", "router"])
@pytest.mark.parametrize("groups", [1, 9])
def test_detours_inside_a_group_drain_through_one_packet_buffers(sim, via, groups):
    inside = [f"topology.groups={groups}", "traffic.pattern=adversarial", "traffic.shift=0"]
    result = sim.delivered(
        SMALL, *inside, "routing.algorithm=valiant", f"routing.via={via}", "link.buffer=1packets", *BURST
    )
    assert result["packets_overdue"] == 0
    assert result["nonminimal_fraction"] == pytest.approx(6 / 7, abs=0.05)  # All but those that stay on their router.


@pytest.mark.parametrize("algorithm", ["minimal", "valiant", "ugal"])
def test_every_source_progresses_at_full_load_and_the_slowest_is_named(sim, algorithm):
    study = [f"routing.algorithm={algorithm}", "traffic.pattern=adversarial", "traffic.load=1", "link.buffer=32packets"]
    result = sim.run(SMALL, *study, "run.measure=10us", out="full.h5")
    with sim.open("full.h5") as file:
        sent = file["runs/0/endpoints"]["packets_sent"]
    assert sent[result["slowest_source"]] == sent.min() > 0
    assert result["source_load_min"] == pytest.approx(sent.min() / 10_000)
    assert result["source_load_max"] == pytest.approx(sent.max() / 10_000)
    assert result["fairness"] == pytest.approx(sent.sum() ** 2 / (72 * (sent**2).sum()))


@pytest.mark.parametrize(
    ("routing", "needed"),
    [("minimal", 2), ("valiant", 4), ("valiant group", 3), ("ugal", 4), ("ugal group", 3), ("ugal-g", 4)],
)
def test_too_few_vcs_are_refused_with_the_number_needed(sim, routing, needed):
    study = [f"routing.{key}={value}" for key, value in zip(["algorithm", "via"], routing.split(), strict=False)]
    sim.refused(SMALL, *study, f"router.virtual_channels={needed - 1}", naming=["virtual_channels", f"needs {needed}"])
    assert sim.run(SMALL, *study)["virtual_channels"] == needed


@pytest.mark.parametrize("algorithm", ["minimal", "valiant", "ugal", "ugal-g"])
def test_small_and_odd_shapes_deliver_everything(sim, algorithm):
    shapes = [[f"topology.groups={groups}"] for groups in range(1, 10)] + [["topology.routers_per_group=1"]]
    for shape in shapes:
        result = sim.run(SMALL, *shape, f"routing.algorithm={algorithm}", "traffic.load=0.05")
        assert result["packets_measured"] > 0 and result["packets_overdue"] == 0 and not result["saturated"], shape


def test_fall_backs_and_unused_ports_are_announced(sim):
    valiant = [SMALL, "routing.algorithm=valiant"]
    assert "only traffic inside a group" in sim.notices(*valiant, "topology.groups=2")
    assert "fall back to minimal" in sim.notices(*valiant, "topology.groups=2", "topology.routers_per_group=2")
    assert "3 of each group's 8 global ports stay unused" in sim.notices(*valiant, "topology.groups=6")
    assert sim.notices(*valiant, "topology.groups=3") == ""


def test_a_load_finer_than_the_clock_is_refused(sim):
    study = [SMALL, "link.bandwidth=1000Tb/s", "nic.packet_size=1B", "run.warmup=0ns", "run.measure=1ns"]
    sim.refused(*study, naming=["traffic.load", "a load of 0.008"])


def test_rates_mean_what_their_units_say(sim):
    bits, decimal, binary = (sim.run(SMALL, f"link.bandwidth={rate}") for rate in ("200Gb/s", "25GB/s", "25GiB/s"))
    assert bits["digest"] == decimal["digest"] != binary["digest"]
    sim.refused(SMALL, "link.bandwidth=25", naming=["link.bandwidth", "unit"])


@pytest.mark.parametrize(
    ("mistake", "naming"),
    [
        ("routing.algorithm=vailant", "valiant"),
        ("traffic.laod=0.1", "load"),
        ("trafic.load=0.1", "traffic"),
        ("topology.spines=4", "spines"),
        ("link.fabric.latency=1ns", "fabric"),
        ("routing.bias=3packets", "bias"),
        ("link.global.latency=100", "latency"),
        ("traffic.load=1.5", "load"),
        ("topology.groups=10", "at most 9"),
        ("topology.links_per_group_pair=2", "at most 1"),
        ("topology.global_taper=10%", "global_taper"),
        ("topology.routers_per_group=100000", "too large"),
        ("topology.endpoints_per_router=9000000000000000000", "too large"),
        ("link.buffer=9000000000000000000packets", "buffer"),
        ("router.output_buffer=9000000000000000000packets", "output_buffer"),
        ("link.local.latency=0ns router.credit_delay=0ns", "link.local.latency"),
        ("topology.groups=1 topology.routers_per_group=1 topology.endpoints_per_router=1", "two endpoints"),
    ],
)
def test_mistakes_are_refused_by_name(sim, mistake, naming):
    sim.refused(SMALL, *mistake.split(), naming=naming)


def test_a_refusal_by_the_model_points_at_the_line(sim):
    sim.refused(sim.study("[topology]\ngroups = 10\n", base=SMALL), naming="study.ini:3: topology.groups:")
    sim.refused(sim.study("[link]\n\nbuffer = 1B\n", base=SMALL), naming="study.ini:4: link.")


def test_samples_too_fine_for_a_slow_link_are_refused_with_the_least_that_fits(sim):
    # Two VCs of 256 packets and one more on the wire, at 64 us each, are 32.8 ms: a million samples of 33 ns.
    slow = [SMALL, "link.bandwidth=1MB/s", "run.measure=1s"]
    sim.refused(*slow, "output.sample_interval=32ns", naming=["output.sample_interval", "at least 33ns"])
    sim.call("check", *slow, "output.sample_interval=33ns")
    sim.call("check", *slow, "output.sample_interval=1ns", "router.horizon=0ns")


def test_an_automatic_sample_interval_grows_to_fit_a_slow_link(sim):
    # Two VCs of one 1 MB packet and one more on the wire are 3 s at 1 MB/s: a million samples of 3 us, not of 1 us.
    links = "[link]\nbandwidth = 1MB/s\nbuffer = 1packets\n[nic]\npacket_size = 1MB\n"
    job = "[job.pair]\nworkload = pingpong\nnodes = 2\nsize = 8B\niterations = 1\n"
    sim.run(sim.study(links + job), out="slow.h5")
    with sim.open("slow.h5") as file:
        assert file["runs/0/series"]["duration_ps"][0] == 3_000_000


def test_link_classes_are_dropped_with_their_topology(sim):
    clos = "topology.type=fat_tree", "topology.radix=4", "routing.algorithm=minimal"
    assert "link.global.latency is dropped" in sim.notices(SMALL, *clos)
    sim.refused(SMALL, *clos, "link.local.latency=5ns", naming="link.local")
    sim.refused(sim.study("[link.globl]\nlatency = 5ns\n", base=SMALL), *clos, naming="link.globl")
