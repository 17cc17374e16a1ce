"""The adaptive routings in whole runs. Their rules are tested one decision at a time in tests/unit/elements."""

import json

import numpy as np
import pytest
from harness import SMALL, assert_same_results, check

ADAPTIVE = ["ugal-l-vc", "ugal-l-vch", "ugal-l-cr", "par", "piggyback", "olm", "q-adaptive"]
IN_TRANSIT = ["par", "olm", "q-adaptive"]
# Minimal routing accepts 1/8 of this pattern: a group's eight endpoints share one global link.
ADVERSARIAL = ("traffic.pattern=adversarial", "traffic.load=0.3")
BRIEF = ("run.warmup=300ns", "run.measure=500ns", "run.drain=200ns")
EVERYTHING = (
    "routing.algorithm=ugal-g",
    "routing.credit_feedback=true",
    "routing.adjust_bias=true",
    "routing.bias_interval=50ns",
    "routing.detour_candidates=2",
)


def counters(sim, name):
    with sim.open(name) as file:
        return {row["name"].decode(): int(row["value"]) for row in file["runs/0/counters"]}


def series(sim, name):
    with sim.open(name) as file:
        return file["runs/0/series"][()]


@pytest.mark.parametrize("routing", [*((f"routing.algorithm={name}",) for name in ADAPTIVE), EVERYTHING], ids=str)
def test_results_are_the_same_on_three_ranks(sim, routing):
    study = (SMALL, *routing, *ADVERSARIAL, *BRIEF)
    alone = sim.delivered(*study, out="one.h5")
    assert alone["nonminimal_fraction"] > 0.1
    assert sim.run(*study, ranks=3, out="three.h5")["digest"] == alone["digest"]
    assert_same_results(sim.folder / "one.h5", sim.folder / "three.h5")
    assert sim.run(*study, "output.sample_interval=7ns")["digest"] == alone["digest"]


@pytest.mark.parametrize("algorithm", ADAPTIVE)
def test_adversarial_traffic_is_carried_by_detours(sim, algorithm):
    result = sim.run(
        SMALL, f"routing.algorithm={algorithm}", *ADVERSARIAL, f"run.warmup={30 if algorithm == 'q-adaptive' else 3}us"
    )
    assert result["accepted_load"] == pytest.approx(0.3, rel=0.04)
    assert result["nonminimal_fraction"] > 1 - 0.125 / 0.3 - 0.02


@pytest.mark.parametrize("algorithm", ADAPTIVE)
def test_an_idle_network_is_crossed_minimally(sim, algorithm):
    minimal = sim.run(SMALL, "routing.algorithm=minimal", "traffic.load=0.02")
    result = sim.run(SMALL, f"routing.algorithm={algorithm}", "traffic.load=0.02")
    assert result["latency_mean_ns"] == pytest.approx(minimal["latency_mean_ns"], rel=0.01)
    assert result["nonminimal_fraction"] < 0.005


@pytest.mark.parametrize("router", ["model=ideal", "model=crossbar", "output_buffer=1packets"])
@pytest.mark.parametrize("algorithm", ADAPTIVE)
def test_one_packet_buffers_drain(sim, algorithm, router):
    eager = "routing.epsilon=0.3" if algorithm == "q-adaptive" else "routing.bias=0packets"
    tiny = ("link.buffer=1packets", "traffic.load=1", "run.warmup=0us", "run.measure=100ns", "run.drain=10ms")
    result = sim.run(SMALL, f"routing.algorithm={algorithm}", f"router.{router}", eager, *tiny)
    assert result["packets_overdue"] == 0
    assert result["nonminimal_fraction"] > 0.05


@pytest.mark.parametrize("shape", ["groups=9", "groups=4", "groups=2", "groups=1", "routers_per_group=1"])
@pytest.mark.parametrize("algorithm", [*IN_TRANSIT, "piggyback"])
def test_odd_shapes_are_proved_safe_and_run(sim, algorithm, shape):
    study = (SMALL, f"routing.algorithm={algorithm}", f"topology.{shape}", *BRIEF[:2], "traffic.load=0.3")
    assert check(sim, *study)["deadlock_free"] is True
    done = sim.call(*study, "-o", "none", "--json", "--quiet")
    assert json.loads(done.stdout)["packets_overdue"] == 0
    assert ("no third to detour through" in done.stderr) == (shape in ("groups=1", "groups=2"))


@pytest.mark.parametrize(("algorithm", "needed"), [("par", 5), ("piggyback", 4), ("olm", 3), ("q-adaptive", 5)])
def test_too_few_vcs_are_refused(sim, algorithm, needed):
    sim.refused(
        SMALL, f"routing.algorithm={algorithm}", f"router.virtual_channels={needed - 1}", naming=f"needs {needed}"
    )


def test_olm_passes_a_busy_local_link(sim):
    """A router's two endpoints send to the next router, whose link alone would carry half of their full load."""
    study = (SMALL, "topology.groups=1", "traffic.pattern=shift", "traffic.shift=2", "traffic.load=0.7")
    assert sim.run(*study, "routing.algorithm=minimal")["accepted_load"] == pytest.approx(0.5, rel=0.01)
    assert sim.run(*study, "routing.algorithm=olm")["accepted_load"] == pytest.approx(0.7, rel=0.03)


def test_a_preset_is_only_its_keys(sim):
    preset = sim.run(SMALL, "routing.algorithm=ugal-l-cr", *ADVERSARIAL, *BRIEF)
    keys = (SMALL, "routing.algorithm=ugal", "routing.sensor=hybrid", *ADVERSARIAL, *BRIEF)
    assert sim.run(*keys, "routing.credit_feedback=true")["digest"] == preset["digest"]
    uncapped = sim.run(*keys)["digest"]
    assert uncapped != preset["digest"]
    assert sim.run(*keys, "routing.credit_feedback=true", "routing.credit_feedback_cap=0ns")["digest"] == uncapped


def test_credit_delays_are_capped_and_recorded(sim):
    sim.run(SMALL, "routing.algorithm=ugal-l-cr", "routing.credit_feedback_cap=8ns", *ADVERSARIAL, out="cr.h5")
    with sim.open("cr.h5") as file:
        bins = file["runs/0/histograms/credit_delays"][()]
    start, end, count = (bins[name] for name in bins.dtype.names)
    assert start[-1] <= 8000 < end[-1]
    assert (start * count).sum() <= counters(sim, "cr.h5")["credit_delays"] <= (end * count).sum()


def test_the_bias_falls_until_the_load_is_accepted(sim):
    study = (SMALL, "routing.algorithm=ugal-l-vch", "routing.bias=2000packets", *ADVERSARIAL, "run.warmup=6us")
    adjusting = ("routing.adjust_bias=true", "routing.bias_max=2000packets", "routing.bias_step=500packets")
    assert sim.run(*study)["accepted_load"] == pytest.approx(0.125, rel=0.02)
    assert sim.run(*study, *adjusting, out="t.h5")["accepted_load"] > 0.25
    bias = series(sim, "t.h5")["bias_bytes"] / 64
    assert bias[0] == bias.max() == 2000
    assert 0 <= bias.min() < 500


def test_the_bias_rises_to_its_bound_at_any_sample_interval(sim):
    study = (SMALL, "routing.algorithm=ugal", "routing.adjust_bias=true", "routing.bias_max=42packets", "run.drain=0us")
    levels = []
    for interval in ("1us", "250ns"):
        sim.run(*study, "run.measure=4us", f"output.sample_interval={interval}", out=f"{interval}.h5")
        levels.append(series(sim, f"{interval}.h5")["bias_bytes"] / 64)
    assert levels[0].tolist() == [30, 35, 40, 42, 42]
    assert np.array_equal(levels[1][3::4], levels[0])


@pytest.mark.parametrize(
    ("keys", "warns"),
    [
        (("algorithm=ugal", "weights=fixed", "bias=1023packets"), False),
        (("algorithm=ugal", "weights=fixed", "bias=1024packets"), True),  # Four VCs of 256 packets.
        (("algorithm=ugal", "bias=1024packets"), False),  # Weighed by up to three hops.
        (("algorithm=ugal-l-vc", "weights=fixed", "bias=256packets"), True),
        (("algorithm=ugal", "weights=fixed", "bias=-2049packets"), True),
        (("algorithm=par", "bias=1MiB"), True),
        (("algorithm=ugal", "adjust_bias=true", "bias=1MiB", "bias_max=1MiB"), False),
        (("algorithm=ugal", "adjust_bias=true", "bias=1MiB", "bias_max=1MiB", "bias_min=1MiB"), True),
    ],
)
def test_a_bias_beyond_the_buffers_gets_a_warning(sim, keys, warns):
    assert ("no queue can reach" in sim.notices(SMALL, *(f"routing.{key}" for key in keys), *BRIEF)) == warns


@pytest.mark.parametrize("key", ["bias_step=1packets", "credit_feedback_cap=5ns", "snapshot_interval=5ns"])
def test_a_key_without_effect_gets_a_notice(sim, key):
    said = sim.notices(SMALL, "routing.algorithm=ugal", f"routing.{key}", *BRIEF)
    assert said.count("has no effect") == 1
    assert f"routing.{key.split('=')[0]}: has no effect" in said


@pytest.mark.parametrize("key", ["bias=101packets", "bias_min=101packets", "bias_poor_ratio=0.99"])
def test_bounds_out_of_order_are_refused(sim, key):
    sim.refused(
        SMALL, "routing.algorithm=ugal", "routing.adjust_bias=true", f"routing.{key}", naming=f"{key.split('=')[0]}:"
    )
