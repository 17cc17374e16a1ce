"""The Aries NIC, against the counts and rates of Cray's white paper and against closed forms."""

import random

import pytest
from harness import assert_same_results, delivered, labels

NETWORK = """
[topology]
type = cray_xc
groups = 3
chassis_per_group = 2
routers_per_chassis = 4
[link]
latency = 10ns
buffer = 64packets
[router]
delay = 20ns
[routing]
algorithm = aries
[nic]
model = aries
"""
LONG_PUTS = "workload = stream\ntransport = put\nsize = 64KiB\nwindow = 4\niterations = 1"
GETS = "workload = get\nsize = 64KiB\nwindow = 4\niterations = 1"
BLOCKS = "nic.inline_size=0B", "nic.bte_gap=0ns"


def study(sim, job, endpoints="0, 2"):
    return sim.study(f"{NETWORK}[job.a]\nendpoints = {endpoints}\n{job}\n")


def rate(sim, job, *overrides, endpoints="0, 2"):
    result = sim.run(study(sim, job, endpoints), *overrides)["jobs"]["a"]
    return result["bytes"] / result["completion_ns"]


def injected_bytes(sim, config):
    """By NIC pair. A late second job keeps the run going until the last response has arrived."""
    late = "job.z.workload=barrier", "job.z.endpoints=20", "job.z.start=1ms"
    sim.run(config, *late, out="links.h5")
    with sim.open("links.h5") as file:
        links = file["runs/0/links"][()]
    return [links["bytes"][links["from_nic"] & (links["from"] == nic)].sum() for nic in (0, 1)]


@pytest.mark.parametrize(("size", "flits"), [(64, (14, 1)), (8, (5, 1)), (0, (3, 1)), (650, (145, 11))])
def test_a_put_and_its_responses_take_the_published_flits(sim, size, flits):
    config = study(sim, f"workload = incast\nroot = 1\nsize = {size}B\niterations = 1")
    assert injected_bytes(sim, config) == [6 * count for count in flits]


@pytest.mark.parametrize(("size", "flits"), [(64, (3, 12)), (8, (3, 3)), (640, (30, 120))])
def test_so_does_a_get(sim, size, flits):
    config = study(sim, f"workload = get\nsize = {size}B\nwindow = 1\niterations = 1")
    assert injected_bytes(sim, config) == [6 * count for count in flits]


@pytest.mark.parametrize("job", [LONG_PUTS, GETS])
def test_one_way_the_slower_of_engine_and_pipeline_sets_the_rate(sim, job):
    assert rate(sim, job, *BLOCKS) == pytest.approx(9.7, rel=0.01)
    assert rate(sim, job, *BLOCKS, "nic.bte_bandwidth=1000GB/s") == pytest.approx(64 / 6.25, rel=0.01)
    assert rate(sim, job, "nic.fma_gap=0ns") == pytest.approx(7.25, rel=0.01)


def test_both_ways_responses_leave_8_GB_a_second_each(sim):
    assert rate(sim, LONG_PUTS + "\ndirection = both_ways", *BLOCKS) == pytest.approx(16, rel=0.01)


@pytest.mark.parametrize("job", [LONG_PUTS, GETS], ids=["put", "get"])
def test_slow_memory_holds_the_pipeline_and_fast_memory_changes_nothing(sim, job):
    assert rate(sim, job, *BLOCKS, "nic.dma_bandwidth=6.4GB/s") == pytest.approx(6.4, rel=0.01)
    assert rate(sim, job, *BLOCKS, "nic.dma_bandwidth=16GB/s") == rate(sim, job, *BLOCKS)


def test_both_ways_responses_take_their_time_from_slow_memory_too(sim):
    both = rate(sim, LONG_PUTS + "\ndirection = both_ways", *BLOCKS, "nic.dma_bandwidth=6.4GB/s")
    assert both == pytest.approx(2 * 64 / (10 + 1.75), rel=0.01)


def test_a_pair_of_nics_shares_four_tiles(sim):
    """Endpoints 0 and 1 send to 2 and 3, in packets of 84 B."""
    both = rate(sim, LONG_PUTS, *BLOCKS, endpoints="0-3")
    assert both == pytest.approx(4 * 5.25 * 64 / 84, rel=0.02)


def test_a_receiver_takes_no_more_than_its_pipeline(sim):
    incast = "workload = incast\ntransport = put\nsize = 128KiB\niterations = 1"
    assert rate(sim, incast, *BLOCKS, endpoints="0, 2, 4, 8") == pytest.approx(64 / 6.25, rel=0.02)


def test_one_link_carries_3_6_GB_a_second_and_more_takes_several_paths(sim):
    assert rate(sim, LONG_PUTS, *BLOCKS, "routing.mode=in_order", endpoints="0, 4") == pytest.approx(3.6, rel=0.01)
    assert rate(sim, LONG_PUTS, *BLOCKS, endpoints="0, 4") > 2.5 * 3.6


def test_outstanding_packets_limit_the_rate_to_a_window_each_round_trip(sim):
    there, back = 2 * 10 + 20 + 84 / 5.25, 2 * 10 + 20 + 6 / 5.25
    assert rate(sim, LONG_PUTS, *BLOCKS, "nic.outstanding_packets=2") == pytest.approx(
        2 * 64 / (there + 6.25 + back), rel=0.01
    )


def test_small_puts_reach_120_million_a_second(sim):
    puts = "workload = stream\ntransport = put\nsize = 8B\nwindow = 500\niterations = 1\nranks_per_node = 20"
    assert rate(sim, puts, "nic.put_overhead=133ns") / 8 == pytest.approx(0.120, rel=0.01)


def test_a_rendezvous_is_pulled_by_its_receiver(sim):
    config = study(sim, "workload = incast\nroot = 1\nsize = 640B\niterations = 1")
    config.write_text(config.read_text().replace("model = aries", "model = aries\nrendezvous_size = 0B"))
    # The sender: its request, ten responses with data, and the response to the grant. The receiver: the mirror.
    assert injected_bytes(sim, config) == [6 * (3 + 10 * 12 + 1), 6 * (1 + 10 * 3 + 3)]


def test_open_loop_packets_are_puts_whose_responses_count_in_no_load_or_latency(sim):
    config = sim.study(NETWORK + "[traffic]\nload = 0.1\n[run]\nwarmup = 1us\nmeasure = 4us\n")
    result = sim.run(config, "output.trace_packets=1", out="open.h5")
    assert result["accepted_load"] == pytest.approx(0.1, rel=0.03)
    assert result["packets_measured"] == pytest.approx(0.1 * 96 * 10.5 * 4000 / 64, rel=0.03)
    with sim.open("open.h5") as file:
        assert len(delivered(file["runs/0/packets"])) == pytest.approx(result["packets_delivered"] / 2, rel=0.03)
        assert file["runs/0/series"]["latency_mean_ns"][20:].mean() == pytest.approx(
            result["latency_mean_ns"], rel=0.03
        )
        vcs = file["runs/0/vcs"]
        host = vcs[()][labels(vcs, "class") == "host"]
    assert {int(row["vc"]) // 4: row["bytes"] / row["packets"] for row in host if row["packets"]} == {0: 84, 1: 6}


@pytest.mark.parametrize(
    "keys",
    [
        ("traffic.load=0.2",),
        ("traffic.load=0.9", "link.buffer=2packets"),
        ("traffic.load=0.4", "nic.outstanding_packets=3", "topology.endpoints_per_nic=3"),
        ("traffic.load=0.7", "topology.ports_per_nic=1", "routing.algorithm=minimal"),
    ],
)
def test_the_short_way_for_a_lone_packet_does_what_the_general_steps_do(sim, keys):
    """A run that traces packets takes the general steps."""
    config = sim.study(NETWORK + "[run]\nwarmup = 0us\nmeasure = 2us\ndrain = 0us\n")
    short, general = (sim.run(config, *keys, f"output.trace_packets={share}") for share in (0, 0.001))
    assert short["packets_delivered"] > 1000
    assert (short["digest"], short["events"]) == (general["digest"], general["events"])


@pytest.mark.parametrize("seed", range(6))
def test_random_mixes_drain_and_do_not_depend_on_the_ranks(sim, seed):
    rng = random.Random(seed)
    workloads = ["get", "alltoall", "incast", "stream", "random_ring", "allreduce"]
    jobs = "".join(
        f"[job.{name}]\nworkload = {name}\nnodes = 8\nplacement = random\nranks_per_node = {rng.randint(1, 2)}\n"
        f"size = {rng.choice([0, 8, 100, 700])}B\niterations = 2\ntransport = {rng.choice(['mpi', 'put'])}\n"
        for name in rng.sample(workloads, 4)
    )
    config = sim.study(NETWORK + jobs + rng.choice(["", "[traffic]\nload = 0.02\n"]))
    keys = [
        f"routing.algorithm={rng.choice(['aries', 'aries', 'valiant'])}",
        f"router.model={rng.choice(['ideal', 'crossbar'])}",
        f"link.buffer={rng.choice([1, 2, 16])}packets",
        f"nic.outstanding_packets={rng.choice([1, 5, 1024])}",
        f"nic.rendezvous_size={rng.choice(['none', '64B'])}",
        f"nic.inline_size={rng.choice(['unlimited', '50B'])}",
        *(f"nic.{key}={rng.choice([0, 17])}ns" for key in ("host_latency", "read_latency", "completion_overhead")),
    ]
    one = sim.run(config, *keys, out="one.h5")
    assert one["digest"] == sim.run(config, *keys, out="three.h5", ranks=3)["digest"]
    assert_same_results(sim.folder / "one.h5", sim.folder / "three.h5")


@pytest.mark.parametrize(
    ("override", "naming"),
    [
        ("nic.header_size=20B", "request_header_flits"),
        ("nic.packet_size=256B", "255B"),
        ("nic.response_header_flits=4", "request_header_flits"),
        ("nic.injection_vcs=all", "responses"),
    ],
)
def test_what_it_cannot_do_is_refused(sim, override, naming):
    sim.refused(study(sim, "workload = pingpong"), override, naming=naming)
