"""Flows of size 0 in a connection matrix. A link of the small network carries 64 B a nanosecond."""

import json

import h5py
import pytest
from fixtures import COMPAT
from replaying import NEAR, NETWORK, completion, matrix, stuck, study

LONG = 64 * 20000
ALONE = 20000 - 1 + NEAR
MIXED = matrix(4, f"0->1 start 0 size {LONG}", "1->0 start 0 size 64", "2->3 start 0 size 0")
SHARED = matrix(2, f"0->1 start 0 size {LONG // 10}", "0->1 start 0 size 0")
PERIODS = "run.warmup=1us", "run.measure=2us", "run.drain=1us"
RELAY = matrix(2, "0->1 id 1 start 0 size 0 recv_done_trigger 1", "1->0 id 2 trigger 1 size 64", "trigger id 1 oneshot")
MODELS = [
    (),
    ("nic.model=aries",),
    ("congestion.control=meter",),
    ("congestion.control=dcqcn", "router.model=shared_buffer"),
    ("nic.inline_bandwidth=8GB/s", "nic.send_overhead=50ns"),
]


def test_finite_flows_run_to_their_end_with_all_their_figures(sim):
    result = sim.run(study(sim, MIXED))
    job = result["jobs"]["a"]
    assert (job["completion_ns"], job["messages"], job["bytes"], job["unfinished"]) == (ALONE, 2, LONG + 64, False)
    assert (job["message_latency_max_ns"], job["message_latency_mean_ns"]) == (ALONE, (ALONE + NEAR) / 2)
    assert result["accepted_load"] == pytest.approx(2 / 72, rel=0.01)


def test_an_endless_flow_takes_half_of_a_shared_link(sim):
    assert completion(sim, SHARED) == pytest.approx(2 * 2000, abs=10)


def test_it_goes_on_while_other_jobs_do(sim):
    trace = matrix(2, "1->0 start 0 size 64", "0->1 start 0 size 0")
    later = "[job.b]\nworkload = incast\nroot = 1\nendpoints = 0, 1\niterations = 1\nsize = 128000B\nstart = 1us"
    jobs = sim.run(study(sim, trace, "endpoints = 0, 1", later))["jobs"]
    assert jobs["a"]["completion_ns"] == NEAR
    assert jobs["b"]["completion_ns"] == pytest.approx(2 * 2000, abs=10)


def test_the_run_does_not_wait_for_one_to_start(sim):
    result = sim.run(study(sim, matrix(2, "1->0 start 0 size 64", "0->1 start 50 size 0"), "start_unit = us"))
    assert result["jobs"]["a"]["completion_ns"] == NEAR
    assert result["end_ns"] < 1000


def test_a_trigger_may_start_one(sim):
    lines = "1->0 id 1 start 0 size 64 recv_done_trigger 1", "0->1 id 2 trigger 1 size 0", "trigger id 1 oneshot"
    trace = matrix(2, *lines, "0->1 id 3 start 1000 size 128000")
    assert completion(sim, trace, "job.a.start_unit=ns") == pytest.approx(1000 + 2 * 2000, abs=10)


def test_a_job_that_repeats_starts_it_once(sim):
    job = sim.run(study(sim, SHARED, "repeat = true"), "run.warmup=0us", "run.measure=20us", "run.drain=0us")
    assert job["jobs"]["a"]["round_ns"] == pytest.approx(2 * 2000, abs=10)


@pytest.mark.parametrize("start_ns", [0, 2000])
def test_endless_flows_alone_report_what_they_moved(sim, start_ns):
    config = study(sim, matrix(2, "0->1 start 0 size 0"), f"start = {start_ns}ns")
    job = sim.run(config, *PERIODS)["jobs"]["a"]
    assert (job["completion_ns"], job["messages"]) == (None, 0)
    assert job["bytes"] == 64 * (3000 - max(1000, start_ns + NEAR))
    assert job["bandwidth_GBps"] == pytest.approx(64, rel=0.01)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("finite", [True, False])
def test_results_are_the_same_on_any_rank_count_and_across_a_checkpoint(sim, model, finite):
    lines = [f"{n}->23 start 0 size 0" for n in (0, 8, 9)] + [f"0->23 start 0 size {64 * 500}"] * finite
    config, words = study(sim, matrix(24, *lines)), (*model, *(() if finite else PERIODS))
    whole = sim.run(config, *words)
    assert whole["jobs"]["a"]["completion_ns" if finite else "bandwidth_GBps"] > 0
    sim.call(config, *words, "checkpoint.stop_at=1200ns", "-o", "none", ranks=2, status=4)
    resumed = json.loads(sim.call("resume", "study.ckpt", "--json").stdout)
    assert all(resumed[field] == whole[field] for field in ("digest", "end_ns", "jobs"))


def test_finite_flows_starve_at_the_far_end_of_a_line_of_merges(sim):
    """Each of 60 routers gives half of its turns to its own endpoint."""
    (sim.folder / "t.cm").write_text(
        matrix(62, "61->0 start 1 size 64", *(f"{n}->0 start 0 size 0" for n in range(1, 61)))
    )
    config = sim.study(
        "[topology]\ntype = torus\ndimensions = 128\n[link]\nbuffer = 2packets\nlatency = 1ns\n"
        "[router]\nservice_order = first-come\n[job.a]\nworkload = flows\nfile = t.cm\nstart_unit = us\n"
    )
    assert "job a is starved by its own endless flows" in stuck(sim, config)


def test_those_of_a_finished_job_can_starve_another(sim):
    trace = matrix(2, "1->0 start 0 size 64", "0->1 start 0 size 0")
    others = "[class.urgent]\npriority = 1\n[job.b]\nworkload = pingpong\nendpoints = 0, 2\nstart = 1us"
    assert "job b is starved by job a" in stuck(sim, study(sim, trace, "class = urgent", "endpoints = 0, 1", others))


def test_they_do_not_hide_triggers_that_wait_for_each_other(sim):
    lines = [f"{n}->{1 - n} id {n + 1} trigger {n + 1} size 64 recv_done_trigger {2 - n}" for n in (0, 1)]
    trace = matrix(2, "0->1 start 0 size 0", *lines, "trigger id 1 oneshot", "trigger id 2 oneshot")
    assert "job a is stuck" in stuck(sim, study(sim, trace))


def test_one_within_a_node_is_refused(sim):
    sim.refused(study(sim, SHARED, "ranks_per_node = 2"), naming="ranks 0 and 1 are on one node")


def test_a_trigger_that_it_would_never_fire_is_refused_with_the_remedy(sim):
    config = study(sim, RELAY)
    sim.refused(config, naming="t.cm:4: trigger 1 would leave flows waiting: a flow of size 0 is endless")
    sim.refused(config, naming='write "size 0 msg" or set job.a.size_zero = empty')
    assert sim.run(config, "job.a.size_zero=empty")["jobs"]["a"]["messages"] == 2


@pytest.mark.parametrize(
    "jobs",
    [
        "[job.f]\nworkload = flows\nfile = t.cm\ncount = 2",
        "[case.x]\njob.f.workload = flows\njob.f.file = t.cm\n[case.y]\njob.g.workload = flows\njob.g.file = t.cm",
        "[job.f]\nfile = t.cm\n[sweep]\njob.f.workload = flows\nrun.seed = 1, 2",
    ],
    ids=["copies", "cases", "sweep"],
)
@pytest.mark.parametrize("source", ["results", "checkpoint"])
def test_it_stays_an_empty_message_in_what_an_earlier_version_stored(sim, jobs, source):
    """A checkpoint names its matrix by an absolute path, so the mark that it gets on reading stands for one."""
    (sim.folder / "t.cm").write_text(RELAY)
    with h5py.File(COMPAT / "releases" / "0.3.0" / "torus.h5") as file:
        stored = file["runs/0"].attrs["config"] if source == "results" else NETWORK + "[run]\nstored_before = 0.4.0\n"
    sim.results(sim.study(jobs, base=sim.study(stored, name="stored.ini")), out="out.h5")
    with sim.open("out.h5") as file:
        assert [messages for run in file["runs"].values() for messages in run["jobs"]["messages"]] == [2, 2]
