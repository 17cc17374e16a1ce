"""Open-loop results against what follows from the model on paper."""

import pytest
from harness import MEDIUM, SMALL
from pytest import approx

ADVERSARIAL = "traffic.pattern=adversarial"
PAIR = ["topology.endpoints_per_router=1", "topology.routers_per_group=1", "topology.global_links_per_router=1"]
SETTLED = ["run.warmup=4us", "run.measure=3us", "run.drain=0us"]


def latency_ns(local_hops, global_hops):
    """Two host links, one serialisation, and the links and routers between."""
    return 2 * 1 + 1 + 10 * local_hops + 100 * global_hops + 2 * (local_hops + global_hops + 1)


@pytest.mark.parametrize(("config", "p", "a", "groups"), [(SMALL, 2, 4, 9), (MEDIUM, 4, 8, 33)])
def test_zero_load_latency_and_hops(sim, config, p, a, groups):
    others = p * a * groups - 1
    remote = p * a * (groups - 1) / others
    local = p * (a - 1) / others + remote * 2 * (a - 1) / a
    result = sim.run(config, "traffic.load=0.005", f"run.measure={20_000 // others}us")
    assert result["hops_mean"] == approx(local + remote, rel=0.005)
    assert result["latency_mean_ns"] == approx(latency_ns(local, remote), rel=0.005)
    assert result["latency_p50_ns"] == approx(latency_ns(2, 1), rel=0.004)
    assert result["offered_load"] == approx(0.005, rel=0.02)
    assert (result["lookahead_ns"], result["nonminimal_fraction"], result["saturated"]) == (102, 0, False)


@pytest.mark.parametrize("load", [0.3, 0.8])
def test_one_router_queues_like_an_output_queued_switch(sim, load):
    """Karol, Hluchyj and Morgan 1987: fed by n Bernoulli inputs, an output delays by (n - 1)/n * p / 2(1 - p) slots."""
    star = ["topology.endpoints_per_router=9", "topology.routers_per_group=1", "topology.groups=1"]
    result = sim.run(SMALL, *star, f"traffic.load={load}", "run.measure=100us")
    assert result["latency_mean_ns"] - latency_ns(0, 0) == approx(7 / 8 * load / (2 * (1 - load)), rel=0.03)


@pytest.mark.parametrize(("shape", "links"), [("groups=9", 1), ("groups=5", 2), ("groups=3", 4)])
def test_minimal_routing_gives_adversarial_traffic_only_the_direct_links(sim, shape, links):
    result = sim.run(SMALL, f"topology.{shape}", ADVERSARIAL, "traffic.load=0.9", *SETTLED)
    assert result["accepted_load"] == approx(links / 8, rel=0.02) and result["saturated"]


def test_a_taper_cuts_throughput_in_proportion(sim):
    study = [SMALL, "topology.groups=3", ADVERSARIAL, "traffic.load=0.9", *SETTLED]
    half = sim.run(*study, "topology.global_taper=50%")
    assert half["accepted_load"] == approx(2 / 8, rel=0.02)
    assert half["digest"] == sim.run(*study, "topology.links_per_group_pair=2")["digest"]


@pytest.mark.parametrize("via", ["group", "router"])
def test_valiant_carries_adversarial_traffic_up_to_its_bound(sim, via):
    study = [SMALL, "routing.algorithm=valiant", f"routing.via={via}", ADVERSARIAL]
    below = sim.run(*study, "traffic.load=0.3")
    assert below["accepted_load"] == approx(0.3, rel=0.02) and not below["saturated"]
    assert below["nonminimal_fraction"] == 1
    # Each packet takes two of the seven links that do not join its own two groups, which eight endpoints share.
    above = sim.run(*study, "traffic.load=0.7", *SETTLED)
    assert 0.3 < above["accepted_load"] < 7 / 16 * 1.01 and above["saturated"]


@pytest.mark.large
def test_a_shift_by_h_overloads_local_links_unless_the_detour_picks_a_router(sim):
    study = [MEDIUM, "routing.algorithm=valiant", ADVERSARIAL, "traffic.shift=4", "traffic.load=0.35"]
    study += ["run.warmup=2us", "run.measure=1us", "run.drain=0us"]
    assert sim.run(*study, "routing.via=group")["accepted_load"] < 1 / 4 * 1.1  # The h links in share one local link.
    assert sim.run(*study, "routing.via=router")["accepted_load"] == approx(0.35, rel=0.02)


@pytest.mark.parametrize("algorithm", ["ugal-l", "ugal-g"])
def test_ugal_detours_when_it_must_and_hardly_otherwise(sim, algorithm):
    study = [SMALL, f"routing.algorithm={algorithm}"]
    assert sim.run(*study, "traffic.load=0.1")["nonminimal_fraction"] < 0.05
    pressed = sim.run(*study, ADVERSARIAL, "traffic.load=0.25", "run.warmup=10us", "run.measure=5us")
    assert pressed["accepted_load"] == approx(0.25, rel=0.03)
    assert pressed["nonminimal_fraction"] > 0.48  # The direct link carries 1/8 of the 1/4.
    biased = sim.delivered(*study, ADVERSARIAL, "traffic.load=0.25", "routing.bias=1000000packets", *SETTLED)
    assert biased["nonminimal_fraction"] == 0 and biased["accepted_load"] == approx(1 / 8, rel=0.02)


@pytest.mark.parametrize("gbps", [100, 400, 1600])
def test_one_flow_runs_at_line_rate_with_the_formulas_latency(sim, gbps):
    study = [*PAIR, f"link.bandwidth={gbps}Gb/s", "link.buffer=auto", "nic.packet_size=1000B", "traffic.load=1"]
    result = sim.run(SMALL, *study, "run.measure=40us")
    assert result["accepted_load"] == 1
    assert result["latency_mean_ns"] == result["latency_max_ns"] == 1 + 2 + 100 + 2 + 1 + 8000 / gbps


def test_a_buffer_below_the_round_trip_limits_a_flow_and_is_announced(sim):
    study = [SMALL, *PAIR, "link.global.buffer=41packets", "traffic.load=1", "run.measure=2050ns"]
    assert sim.run(*study)["accepted_load"] == approx(41 / (100 + 2 + 1 + 2 + 100))
    assert "link.global.buffer" in sim.notices(*study) and "20%" in sim.notices(*study)
    assert "buffer" not in sim.notices(SMALL, *PAIR, "link.global.buffer=205packets")


def test_headers_take_bandwidth_and_are_no_payload(sim):
    study = [SMALL, *PAIR, "nic.header_size=16B", "run.measure=20us"]
    assert sim.run(*study, "traffic.load=0.5")["accepted_load"] == approx(0.5, rel=0.02)
    full = sim.run(*study, "traffic.load=1")
    assert (full["offered_load"], full["accepted_load"], full["saturated"]) == (approx(1), approx(64 / 80), True)


def test_saturation_is_a_flag_with_a_bounded_drain(sim):
    loads = [0.05, 0.11, 0.14, 0.5, 1]  # The limit is 1/8.
    results = [sim.run(SMALL, ADVERSARIAL, f"traffic.load={load}", "run.measure=10us") for load in loads]
    assert [result["saturated"] for result in results] == [load > 1 / 8 for load in loads]
    assert results[1]["packets_overdue"] == 0 < results[3]["packets_overdue"] < results[4]["packets_overdue"]
    assert all(result["end_ns"] <= 13_000 for result in results) and results[-1]["end_ns"] == 13_000
    latencies = [result["latency_mean_ns"] for result in results]
    assert latency_ns(0, 1) < latencies[0] < latencies[1] and latencies[2:] == [None] * 3


def test_the_backlog_of_a_long_warm_up_does_not_hide_saturation(sim):
    study = [*PAIR, "link.global.bandwidth=32GB/s", "traffic.load=0.9", "run.warmup=1ms", "run.measure=1us"]
    result = sim.run(SMALL, *study)
    assert result["accepted_load"] == 0.5 and result["saturated"]


def test_no_sample_gives_no_latency(sim):
    for study in (["traffic.load=0"], ["run.warmup=0ns", "run.measure=1ns", "run.drain=0ns"]):
        result = sim.run(SMALL, *study)
        assert result["latency_mean_ns"] is result["latency_p99_ns"] is result["hops_mean"] is None
        assert result["packets_delivered"] == 0


def test_idle_time_is_free_and_times_have_64_bits(sim):
    study = ["traffic.load=1e-10", "run.measure=100s", "run.drain=1000s", "output.sample_interval=1ns"]
    result = sim.run(SMALL, *study, out="idle.h5")
    assert result["packets_measured"] == approx(720, rel=0.15) and result["latency_max_ns"] == latency_ns(2, 1)
    assert result["windows"] < 5 * result["packets_injected"]
    assert result["end_ns"] == approx(100e9)


@pytest.mark.large
def test_memory_stops_growing_past_saturation(sim):
    study = [SMALL, ADVERSARIAL, "traffic.load=1"]
    short, long = (sim.run(*study, f"run.measure={us}us")["peak_memory_bytes"] for us in (20, 200))
    assert long < 1.2 * short


@pytest.mark.large
def test_endpoint_numbers_pass_16_bits(sim):
    shape = ["topology.endpoints_per_router=12", "topology.routers_per_group=24", "topology.global_links_per_router=12"]
    study = [SMALL, *shape, "traffic.load=0.05", "run.warmup=0ns", "run.measure=100ns"]
    result = sim.run(*study, out="large.h5")
    assert result["endpoints"] == 83_232 and result["packets_overdue"] == 0
    assert result["hops_mean"] == approx(1 + 2 * 23 / 24, rel=0.005)
    assert sim.run(*study, ranks=3)["digest"] == result["digest"]
