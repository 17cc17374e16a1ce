"""Patterns, arrivals, mixes and phases on 72 endpoints (p = 2, a = 4, h = 2), where a packet takes 1 ns on a link."""

import numpy as np
import pytest
from harness import SMALL, assert_same_results

ENDPOINTS = 72

EVERYTHING = """
[traffic]
pattern = permutation
arrivals = on_off
burst_length = 4
[traffic.hot]
pattern = hot_spot
share = 30%
[phase.storm]
start = 2.0005us
pattern = adversarial_consecutive
[phase.storm.many]
pattern = incast
senders = 5
share = 10%
[phase.more]
start = 1.5us
load = 0.3
[routing]
algorithm = ugal
"""


def traced(sim, config, *overrides):
    """The result and every delivered packet, with signed columns."""
    result = sim.run(config, *overrides, "output.trace_packets=1", out="traced.h5")
    with sim.open("traced.h5") as file:
        rows = file["runs/0/packets"][()]
    return result, {name: rows[name].astype(np.int64) for name in ("source", "destination", "due_ps")}


@pytest.mark.parametrize(
    ("overrides", "accepted"),
    [
        (["traffic.pattern=adversarial"], 1 / 8),  # A group's 8 endpoints share one global link,
        (["traffic.pattern=adversarial_consecutive"], 2 / 8),  # or h of them.
        (["traffic.pattern=adversarial_local"], 1 / 2),  # A router's 2 share one local link.
        (["traffic.pattern=shift", "traffic.shift=8"], 1 / 8),
        (["traffic.pattern=incast"], 1 / ENDPOINTS),
    ],
)
def test_minimal_routing_saturates_at_the_shared_links(sim, overrides, accepted):
    result = sim.run(SMALL, *overrides, "traffic.load=0.9", "run.drain=0us")
    assert result["saturated"]
    assert result["accepted_load"] == pytest.approx(accepted, rel=0.02)


def test_a_hot_spot_gets_its_share(sim):
    _, packets = traced(sim, SMALL, "traffic.pattern=hot_spot", "traffic.target=9", "traffic.hot_share=4%")
    others = packets["destination"][packets["source"] != 9]
    assert np.mean(others == 9) == pytest.approx(0.04 + 0.96 / 71, rel=0.08)


def test_a_permutation_follows_its_own_seed_or_the_runs(sim):
    def pairs(*overrides):
        _, packets = traced(sim, SMALL, "traffic.pattern=permutation", "traffic.load=0.02", *overrides)
        return set(zip(packets["source"], packets["destination"], strict=True))

    first = pairs()
    assert len(first) == len({to for _, to in first}) == ENDPOINTS
    assert pairs("run.seed=2") != first
    assert pairs("run.seed=2", "traffic.seed=1") == first


def test_neighbour_traffic_at_full_load_starves_no_source(sim):
    # Endpoint 71's flow shares the link from router 3 to router 0 with 63's in group 8, and with 7's in group 0.
    # No other flows meet.
    result = sim.run(SMALL, "traffic.pattern=shift", "traffic.load=1", "run.warmup=5us", "run.drain=0us", out="out.h5")
    with sim.open("out.h5") as file:
        load = file["runs/0/endpoints"]["packets_sent"] / 2000
    assert np.delete(load, [7, 63, 71]) == pytest.approx(1)
    assert load[[7, 63]] + load[71] == pytest.approx(1, abs=0.02)
    assert result["source_load_min"] > 0.25
    assert result["slowest_source"] in (7, 63, 71)


@pytest.mark.parametrize("algorithm", ["valiant", "ugal"])
def test_the_slowest_source_of_neighbour_traffic_is_reported(sim, algorithm):
    overrides = ["traffic.pattern=shift", "traffic.load=1", f"routing.algorithm={algorithm}", "link.buffer=16packets"]
    result = sim.run(SMALL, *overrides, out="out.h5")
    with sim.open("out.h5") as file:
        sent = file["runs/0/endpoints"]["packets_sent"].astype(float)
    assert sent.min() > 0
    assert result["slowest_source"] == sent.argmin()
    assert result["source_load_min"] == pytest.approx(sent.min() / 2000)
    assert result["fairness"] == pytest.approx(sent.sum() ** 2 / (ENDPOINTS * (sent**2).sum()))


@pytest.mark.parametrize("groups", [1, 9])
@pytest.mark.parametrize("algorithm", ["valiant", "ugal"])
def test_detours_inside_a_group_drain_through_one_packet_buffers(sim, algorithm, groups):
    result = sim.delivered(
        sim.study("[phase.stop]\nstart = 200ns\nload = 0\n", SMALL),
        *["traffic.pattern=adversarial_local", "traffic.load=1", "link.buffer=1packets"],
        *[f"routing.algorithm={algorithm}", f"topology.groups={groups}", "run.warmup=0us", "run.drain=10ms"],
    )
    assert result["packets_delivered"] == 200 * 8 * groups
    assert result["packets_in_flight"] == result["packets_overdue"] == 0
    assert result["nonminimal_fraction"] > 0 or algorithm == "ugal"


@pytest.mark.large
def test_an_incast_at_one_instant_is_the_same_on_1_to_9_ranks(sim):
    study = sim.study("[traffic]\npattern = incast\nload = 1\n[phase.stop]\nstart = 10ns\nload = 0\n", SMALL)
    results = [sim.run(study, "run.warmup=0us", ranks=ranks) for ranks in range(1, 10)]
    assert len({result["digest"] for result in results}) == 1
    assert results[0]["packets_delivered"] == 71 * 10
    assert results[0]["latency_max_ns"] > 700  # They pass the target's link one by one.


def test_silent_endpoints_count_in_the_load_but_not_in_fairness(sim):
    overrides = ["traffic.pattern=incast", "traffic.senders=3", "traffic.arrivals=periodic"]
    result = sim.run(SMALL, *overrides)
    assert result["sources"] == 3
    assert result["offered_load"] == pytest.approx(0.2 * 3 / ENDPOINTS)
    assert result["source_load_min"] == pytest.approx(0.2)
    assert result["fairness"] == pytest.approx(1)
    assert result["slowest_source"] == 18
    assert "3 of 72 endpoints send" in sim.notices(SMALL, *overrides)


def test_a_source_that_offers_less_is_not_treated_unfairly(sim):
    study = sim.study("[traffic.few]\npattern = incast\nsenders = 2\nshare = 75%\n", SMALL)
    result = sim.run(study, "run.measure=20us")
    assert result["offered_load"] == pytest.approx(0.2 * (0.25 + 0.75 * 2 / ENDPOINTS), rel=0.02)
    assert result["source_load_max"] == pytest.approx(0.2, rel=0.05)
    assert result["fairness"] > 0.99


def test_no_source_has_no_fairness(sim):
    result = sim.run(sim.study("[phase.stop]\nstart = 1us\nload = 0\n", SMALL))
    assert (result["sources"], result["offered_load"], result["fairness"]) == (0, 0, None)


def test_periodic_sources_are_evenly_spaced_and_out_of_step(sim):
    result, packets = traced(sim, SMALL, "traffic.arrivals=periodic", "traffic.load=0.125")
    assert result["offered_load"] == pytest.approx(0.125)
    beats = set(zip(packets["source"], packets["due_ps"] % 8000, strict=True))
    assert len(beats) == ENDPOINTS
    assert {beat // 2000 for _, beat in beats} == {0, 1, 2, 3}


def test_on_off_sources_have_their_load_and_burst_length(sim):
    overrides = ["traffic.arrivals=on_off", "traffic.burst_length=5", "traffic.pattern=shift", "run.measure=8us"]
    result, packets = traced(sim, SMALL, *overrides)
    times = np.sort(packets["source"] * 10**9 + packets["due_ps"])
    assert result["offered_load"] == pytest.approx(0.2, rel=0.03)
    assert len(times) / np.sum(np.diff(times) > 1000) == pytest.approx(5 + 0.2 / 0.8, rel=0.03)


def test_a_mix_has_its_shares(sim):
    parts = "[traffic.a]\npattern = shift\nshift = 2\nshare = 0.3\n[traffic.b]\npattern = shift\nshift = 3\nshare = 0.1"
    _, packets = traced(sim, sim.study(parts, SMALL), "traffic.pattern=shift")
    distances = (packets["destination"] - packets["source"]) % ENDPOINTS
    assert np.bincount(distances) / len(distances) == pytest.approx([0, 0.6, 0.3, 0.1], abs=0.01)


@pytest.mark.parametrize("arrivals", ["bernoulli", "periodic", "on_off"])
def test_what_changes_nothing_keeps_the_digest(sim, arrivals):
    plain = [SMALL, f"traffic.arrivals={arrivals}"]
    digest = sim.run(*plain)["digest"]
    assert sim.run(*plain, "traffic.x.pattern=incast", "traffic.x.share=0")["digest"] == digest
    assert sim.run(*plain, "phase.late.start=1s", "phase.late.load=1")["digest"] == digest


@pytest.mark.parametrize("start_ps", [500_000, 500_001])
def test_a_packet_has_the_pattern_of_the_phase_in_which_it_was_due(sim, start_ps):
    # The first pattern is eight times too much, so most of its packets are injected long after it has ended.
    phases = f"[phase.b]\nstart = {start_ps}ps\npattern = shift\n[phase.c]\nstart = 700ns\nload = 0\n"
    overrides = ["traffic.pattern=shift", "traffic.shift=8", "traffic.load=1", "run.warmup=0us", "run.drain=100us"]
    _, packets = traced(sim, sim.study(phases, SMALL), *overrides, "link.buffer=16packets")
    distances = (packets["destination"] - packets["source"]) % ENDPOINTS
    assert len(distances) == 700 * ENDPOINTS
    assert np.array_equal(distances, np.where(packets["due_ps"] < start_ps, 8, 1))


def test_the_series_follows_the_phases_loads(sim):
    phases = "[phase.off]\nstart = 2us\nload = 0\n[phase.up]\nstart = 1us\nload = 0.5\n[phase.on]\nstart = 3us\n"
    overrides = ["traffic.arrivals=periodic", "phase.on.load=0.1", "run.measure=3us", "output.sample_interval=1us"]
    result = sim.run(sim.study(phases, SMALL), *overrides, out="out.h5")
    with sim.open("out.h5") as file:
        injected = file["runs/0/series"]["packets_injected"][:4]
    assert list(injected) == [200 * ENDPOINTS, 500 * ENDPOINTS, 0, 100 * ENDPOINTS]
    assert result["offered_load"] == pytest.approx(0.6 / 3)


@pytest.mark.parametrize("arrivals", ["periodic", "on_off"])
def test_mixes_and_phases_are_the_same_on_1_and_3_ranks(sim, arrivals):
    study = sim.study(EVERYTHING, SMALL)
    for ranks in (1, 3):
        sim.run(study, f"traffic.arrivals={arrivals}", ranks=ranks, out=f"{ranks}.h5")
    assert_same_results(sim.folder / "1.h5", sim.folder / "3.h5")


def test_the_stored_configuration_runs_again(sim):
    study = sim.study(EVERYTHING, SMALL)
    first = sim.run(study, "PHASE.Storm.many.share=20%", out="out.h5")
    with sim.open("out.h5") as file:
        stored = sim.study(file["runs/0"].attrs["config"], name="stored.ini")
    assert sim.run(stored)["digest"] == first["digest"] != sim.run(study)["digest"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[traffic.a]\npattern = shift", "traffic.a.share: must be given"),
        ("[traffic.a]\nshare = 0.1", "traffic.a.pattern: must be given"),
        ("[traffic.a]\npattern = shift\nshare = 0.1\nload = 1", "traffic.a.load: unknown key"),
        ("[traffic.a]\npattern = shift\nshare = 1e-9", "traffic.a.share: must be 0, or at least"),
        ("[traffic.a]\npattern = shift\nshare = 0.99999", "traffic.a.share: the mix must leave"),
        ("[traffic.a]\npattern = shift\nshare = 0.6\n[traffic.b]\npattern = shift\nshare = 0.5", "more than 100%"),
        ("[traffic.a]\npattern = incast\ntarget = 72\nshare = 0.1", ":4: traffic.a.target: the last endpoint is 71"),
        ("[phase.a]\nload = 0.1", "phase.a.start: must be given"),
        ("[phase.a]\nstart = 1us\n[phase.b]\nstart = 1000ns", ":5: phase.b.start: [phase.a] starts at the same"),
        ("[phase.a]\nstart = 1us\npattern = shift\nshift = 72", ":5: phase.a.shift: 72 among 72"),
        ("[phase.a]\nstart = 1us\n[phase.a.b]\npattern = shift\nshare = 0.1", "phase.a.pattern: must be given"),
        ("[phase.a.b]\npattern = shift\nshare = 0.1", "phase.a.b: unknown section"),
        ("[traffic]\npattern = incast\nsenders = 72", "traffic.senders"),
        ("[traffic]\npattern = hot_spot\ntarget = 70\ntargets = 3", "traffic.targets"),
        ("[traffic]\npattern = transpose\nrows = 37", "traffic.rows"),
        ("[traffic]\npattern = adversarial_consecutive\ngroups = 9", "traffic.groups"),
        ("[traffic]\npattern = transpose\n[topology]\ngroups = 1\nrouters_per_group = 1", "nobody to send to"),
    ],
)
def test_bad_traffic_is_refused_at_its_key(sim, text, message):
    sim.refused(sim.study(text, SMALL), naming=message)


@pytest.mark.parametrize(
    ("overrides", "notice"),
    [
        (["traffic.burst_length=4"], "traffic.burst_length has no effect"),
        (["phase.a.start=3us", "phase.a.load=0"], "phase.a.start: the measuring period ends first"),
        (["phase.a.start=2us", "phase.a.pattern=adversarial", "phase.a.shift=9"], "phase.a.shift: 9 among 9 groups"),
    ],
)
def test_settings_of_doubtful_effect_get_a_notice(sim, overrides, notice):
    assert notice in sim.notices(SMALL, *overrides)


def test_list_shows_mixes_and_phases(sim):
    assert "share (must be given)" in sim.call("list", "traffic").stdout
    assert "start (must be given)" in sim.call("list", "phase").stdout


def test_the_summary_names_the_traffic(sim):
    summary = sim.call(sim.study(EVERYTHING, SMALL), "-o", "none", "--quiet").stdout
    assert "permutation + hot_spot traffic and 2 later phases" in summary


def test_mixes_and_phases_can_be_swept(sim):
    text = "[traffic.few]\npattern = incast\nsenders = 1\n[phase.up]\nstart = 2us\n"
    text += "[sweep]\ntraffic.few.share = 0, 0.5\nphase.up.load = 0.2, 0.6\n"
    offered = sorted(result["offered_load"] for result in sim.results(sim.study(text, SMALL)))
    halved = 0.5 + 0.5 / ENDPOINTS
    assert offered == pytest.approx([0.2 * halved, 0.2, 0.4 * halved, 0.4], rel=0.03)
