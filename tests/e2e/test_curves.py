"""Latency curves that have their own loads, stop at saturation, and add points at their knees."""

import json

import numpy as np
import pytest
from harness import SMALL, assert_same_results, checks

# A group's 8 endpoints share one link, so minimal routing carries 1/8, and Valiant's well over 0.32.
ADVERSARIAL = "[traffic]\npattern = adversarial\n[run]\nwarmup = 1us\nmeasure = 3us\ndrain = 300ns\n"
CURVES = (
    ADVERSARIAL + "[sweep]\nrouting.algorithm = minimal, valiant\ntraffic.load = 0.08:0.32:0.12\nsaturated_points = 1\n"
)
KNEES = CURVES + "knee_points = 2\n"
OWN = "[run]\nwarmup = 400ns\nmeasure = 400ns\n[case.a]\n[case.b]\nrun.seed = 2\nsweep.traffic.load = 30%, 0.15, 0.1\n"


def loads(runs, **swept):
    wanted = [run for run in runs if all(value in run["sweep"].values() for value in swept.values())]
    return [run["sweep"]["traffic.load"] for run in wanted]


def assert_same_file(sim, left, right):
    assert_same_results(sim.folder / left, sim.folder / right)
    with sim.open(left) as ours, sim.open(right) as theirs:
        np.testing.assert_equal(ours["curves"][()].tolist(), theirs["curves"][()].tolist())


def test_a_curve_stops_after_so_many_saturated_loads(sim):
    study = sim.study(CURVES, SMALL)
    whole = sim.results(study, "sweep.saturated_points=all")
    assert [run["saturated"] for run in whole] == [False, True, True, False, False, False]
    cut = sim.results(study)
    assert [(run["run"], run["digest"]) for run in cut] == [(i, whole[i]["digest"]) for i in (0, 1, 3, 4, 5)]
    downward = sim.results(
        study, "routing.algorithm=minimal", "sweep.traffic.load=0.5:0.1:-0.1", "sweep.saturated_points=2"
    )
    assert loads(downward) == [0.1, 0.2, 0.3]


def test_the_knee_is_bisected_around_the_capacity(sim):
    study = sim.study(KNEES, SMALL)
    runs = sim.results(study, out="knees.h5")
    assert loads(runs, routing="minimal") == [0.08, 0.11, 0.14, 0.2] and loads(runs, routing="valiant") == [
        0.08,
        0.2,
        0.32,
    ]
    assert [run["run"] for run in runs] == [0, 7, 6, 1, 3, 4, 5]
    alone = sim.run(sim.study(ADVERSARIAL, SMALL, "alone.ini"), "routing.algorithm=minimal", "traffic.load=0.11")
    assert runs[1]["digest"] == alone["digest"]
    with sim.open("knees.h5") as file:
        assert file["summary"].attrs["sweep_runs"] == 7
        expected = [(b"minimal", 0.11, 0.14, 1, 2), (b"valiant", 0.32, np.nan, 0, 0)]
        np.testing.assert_equal(file["curves"][()].tolist(), expected)
    table = sim.call(study, "--continue", "-o", "knees.h5").stdout
    assert "minimal: saturates between 0.11 and 0.14; 1 run skipped, 2 added" in table and "7 of 7 runs" in table


def test_a_knee_below_the_first_load_is_sought_from_zero(sim):
    runs = sim.results(sim.study(KNEES, SMALL), "routing.algorithm=minimal", "sweep.traffic.load=0.4, 0.8")
    assert loads(runs) == [0.1, 0.2, 0.4]


def test_a_jobs_load_makes_a_curve_too(sim):
    """Seven senders fill their receiver's link at a load of 1/7."""
    job = "[job.a]\nworkload = synthetic\npattern = incast\nnodes = 8\nsize = 64B\n[run]\nmeasure = 4us\n"
    study = sim.study(job + "[sweep]\njob.a.load = 0.1:0.9:0.2\nsaturated_points = 1\nknee_points = 1\n", SMALL)
    assert [run["sweep"]["job.a.load"] for run in sim.results(study, "traffic.load=0")] == [0.1, 0.2, 0.3]


def test_every_seed_has_the_same_loads(sim):
    runs = sim.results(sim.study(KNEES + "run.seed = 1, 2\n", SMALL), "routing.algorithm=minimal", out="seeds.h5")
    assert len({run["run"] for run in runs}) == len(runs)
    with sim.open("seeds.h5") as file:
        assert list(file["seeds"]["traffic.load"]) == [0.08, 0.11, 0.14, 0.2] and set(file["seeds"]["count"]) == {2}


@pytest.mark.parametrize(("ranks", "teams"), [(2, "auto"), (3, 2)])
def test_the_file_is_the_same_for_any_teams(sim, ranks, teams):
    study = sim.study(KNEES, SMALL)
    sim.results(study, out="one.h5")
    sim.results(study, f"sweep.teams={teams}", ranks=ranks, out="many.h5")
    assert_same_file(sim, "one.h5", "many.h5")


def test_continuing_gives_the_same_file_whatever_was_made_before(sim):
    study = sim.study(KNEES, SMALL)
    sim.results(study, out="fresh.h5")
    earlier = sim.results(study, "sweep.saturated_points=all", "sweep.knee_points=0", out="study.h5")
    runs = sim.results(study, "--continue", out="study.h5")
    assert_same_file(sim, "fresh.h5", "study.h5")
    assert runs[0]["run_seconds"] == earlier[0]["run_seconds"]  # So it was not made again.
    with sim.open("study.1.h5") as file:
        assert len(file["summary"]) == 6


def test_a_run_that_is_no_longer_needed_is_not_lost(sim):
    study = sim.study(CURVES + "[case.short]\n[case.long]\nrun.measure = 1s\n", SMALL)
    sim.call(study, "sweep.saturated_points=all", "routing.algorithm=minimal", "checkpoint.stop_at=5us", status=4)
    assert len(sim.results(study, "sweep.cases=short", "routing.algorithm=minimal", "--continue", out="study.h5")) == 2
    with sim.open("study.1.h5") as file:
        assert list(file["summary"]["traffic.load"]) == [0.08, 0.2, 0.32]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_sweep_that_is_stopped_in_every_round_gives_the_same_file(sim, ranks):
    study = sim.study(KNEES, SMALL)
    sim.results(study, out="whole.h5")
    assert "of at most 10 runs" in sim.call(study, "checkpoint.stop_at=1us", status=4).stderr
    for _ in range(3):
        sim.call("resume", "study.ckpt", "checkpoint.stop_at=3us", status=4)
        sim.call("resume", "study.ckpt", "checkpoint.stop_at=10us", "checkpoint.wall_limit=1ns", ranks=ranks, status=4)
    sim.call("resume", "study.ckpt", "checkpoint.wall_limit=none", ranks=ranks)
    assert_same_file(sim, "whole.h5", "study.h5")


def test_shards_take_whole_curves(sim):
    study = sim.study(KNEES, SMALL)
    shards = [sim.call(study, "--shard", f"{i}/2", "--json").stdout.splitlines() for i in (1, 2)]
    assert [len({json.loads(line)["sweep"]["routing.algorithm"] for line in lines}) for lines in shards] == [1, 1]
    merged = sim.results(study, "--continue", out="study.h5")
    assert {run["run_seconds"] for run in merged} == {json.loads(line)["run_seconds"] for line in shards[0] + shards[1]}
    sim.results(study, out="whole.h5")
    assert_same_file(sim, "whole.h5", "study.h5")
    assert "only 2 curves to divide" in sim.call(study, "--shard", "3/3").stderr


def test_curves_that_are_alike_are_simulated_once(sim):
    runs = sim.results(sim.study(KNEES + "[case.a]\n[case.b]\n", SMALL), "routing.algorithm=minimal")
    assert len(runs) == 8 and [run["run_seconds"] for run in runs[:4]] == [run["run_seconds"] for run in runs[4:]]


def test_each_case_may_have_its_own_loads(sim):
    study = sim.study(OWN + "[sweep]\ntraffic.load = 0.1, 0.2\nbaseline = a\n", SMALL)
    runs = sim.results(study, out="own.h5")
    assert loads(runs) == [0.1, 0.2, 0.1, 0.15, 0.3] and [run["run"] for run in runs] == list(range(5))
    ratio = runs[2]["accepted_load"] / runs[0]["accepted_load"]
    assert [run["accepted_load_relative"] for run in runs[2:]] == [ratio, None, None]
    checked = checks(sim, study)
    assert [run["sweep"] for run in checked] == [run["sweep"] for run in runs] and checked[0]["runs"] == 5
    for shard in ("1/2", "2/2"):
        sim.call(study, "--shard", shard)
    assert "starts from the first" not in sim.call(study, "--continue").stderr
    assert_same_results(sim.folder / "own.h5", sim.folder / "study.h5")


@pytest.mark.parametrize(
    ("override", "expected", "notice"),
    [
        ("traffic.load=0.05", [0.05, 0.05], "is pinned"),
        ("sweep.traffic.load=0.05, 0.1", [0.05, 0.1] * 2, "holds in every case"),
        ("case.b.sweep.traffic.load=0.05", [0.2, 0.05], ""),
    ],
)
def test_overrides_replace_a_cases_loads(sim, override, expected, notice):
    done = sim.call("check", sim.study(OWN + "[sweep]\ntraffic.load = 0.2\n", SMALL), override, "--json")
    assert loads(map(json.loads, done.stdout.splitlines())) == expected and notice in done.stderr


def test_check_and_a_pinned_load_tell_of_the_curves(sim):
    study = sim.study(KNEES, SMALL)
    assert "will be skipped, and the knees may add up to 4 runs" in sim.call("check", study).stdout
    assert "no curve to stop" in sim.call("check", study, "traffic.load=0.1").stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[sweep]\nsaturated_points = 1", "study.ini:3: sweep.saturated_points: it needs a curve"),
        ("[sweep]\nrun.seed = 1, 2\nknee_points = 1", "study.ini:4: sweep.knee_points: it needs a curve"),
        ("[sweep]\ntraffic.load = 0.1\nknee_points = 7", "out of range"),
        ("[sweep]\njob.a.load = 0.1\njob.b.load = 0.1\nknee_points = 1", "several jobs' loads"),
        ("[sweep]\ntraffic.load = 0:1:0.0001\nknee_points = 6", "every load that knee_points could add"),
        ("[sweep]\ntraffic.load = 0.1, 0.2\nknee_points = 1\nbaseline = traffic.load=0.15", "no run has"),
        ("[case.a]\n[case.b]\nsweep.traffic.load = 0.1", "case a has no loads"),
        ("[case.a]\nsweep.traffic.load = 0.1, 10%", "study.ini:3: case.a.sweep.traffic.load: 0.1 is listed twice"),
        ("[case.a]\nsweep.traffic.load = 0.5, 2", 'case.a.sweep.traffic.load: "2" is out of range'),
        ("[case.a]\nsweep.traffic.load = 0,5", "ambiguous"),
        ("[case.a]\nsweep.traffic.load = high", "case.a.sweep.traffic.load"),
        ("[case.a]\nsweep.run.seed = 1, 2", "only its own loads"),
        ("[case.a]\nsweep.knee_points = 1", "only its own loads"),
        ("[case.a]\nsweep.traffic.load = 0.1\n[case.b]\nsweep.job.a.load = 0.1", "only one key"),
        ("[case.a]\nsweep.traffic.load = 0.1\n[case.b]\ntraffic.load = 0.1", "own loads as sweep.traffic.load"),
        ("[case.a]\nsweep.traffic.load = 0.1\n[run]\nfind_saturation = true", "find_saturation chooses it"),
    ],
)
def test_a_bad_curve_is_refused(sim, text, message):
    sim.refused(sim.study(text, SMALL), naming=message)
