"""Job sections, placement, and what is reported of jobs. Packets take 1 ns on every link of the small network."""

import json

import numpy as np
import pytest
from harness import ROOT, SMALL, assert_same_results, check, labels

NETWORK = SMALL.read_text(encoding="utf-8").split("[traffic]")[0]
PING = "workload = pingpong\nsize = 64B\niterations = 10\n"
MIX = f"""
[job.ping]
{PING}endpoints = 0, 71
start = 300ns
[job.sum]
workload = allreduce
size = 2KiB
iterations = 3
nodes = 10%
count = 3
ranks_per_node = 2
placement = random
[job.noise]
workload = synthetic
load = 0.3
size = 256B
nodes = 12
placement = round_robin
[job.again]
workload = random_ring
size = 1KiB
placement = random_router
repeat = true
"""


def study(sim, text):
    return sim.study(NETWORK + text)


def placement(sim, text, *overrides):
    """Each job's endpoints, by its name."""
    sim.results(study(sim, text), *overrides, out="placed.h5")
    with sim.open("placed.h5") as file:
        rows, names = file["runs/0/placement"][()], file["runs/0/jobs"]["name"]
    return {name.decode(): rows["endpoint"][rows["job"] == job].tolist() for job, name in enumerate(names)}


def barrier(name, **keys):
    return f"[job.{name}]\nworkload = barrier\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


def test_a_late_ping_pong_follows_the_formula(sim):
    result = sim.run(study(sim, f"[job.a]\n{PING}endpoints = 0, 1\nstart = 7us\n"))
    one_way = 1 + 2 + 1 + 1
    job = result["jobs"]["a"]
    assert (job["start_ns"], job["completion_ns"], job["rounds"]) == (7000, 20 * one_way, 1)
    assert (job["messages"], job["bytes"], result["packets_injected"]) == (20, 20 * 64, 20)
    assert job["iteration_ns"] == job["iteration_p50_ns"] == job["iteration_max_ns"] == 2 * one_way
    assert job["latency_ns"] == job["message_latency_mean_ns"] == job["message_latency_p99_ns"] == one_way
    assert (job["nodes"], job["ranks"], job["routers"], job["groups"], job["slowdown"]) == (2, 2, 1, 1, None)
    assert not result["warmup_too_short"] and not result["saturated"]


def test_a_repeating_job_counts_its_rounds(sim):
    text = f"[job.a]\n{PING}endpoints = 0, 1\nrepeat = true\n[job.b]\n{PING}endpoints = 8, 9\ncompute = 300ns\n"
    result = sim.run(study(sim, text))
    job, pause = result["jobs"]["a"], 2 * result["lookahead_ns"]
    assert job["completion_ns"] is None
    assert job["rounds"] == (result["end_ns"] + pause / 2) // (100 + pause) == 10
    assert job["round_ns"] == 100
    assert "before the job had finished a round" in sim.notices(study(sim, text), "job.a.iterations=1000")


def test_a_repeating_job_is_slowed_as_its_iterations_are(sim):
    """A long flow shares the link that the ping takes, for the whole run."""
    text = (
        f"[job.a]\n{PING}endpoints = 0, 2\nrepeat = true\n[job.b]\nworkload = incast\nendpoints = 3, 1\nsize = 1MiB\n"
    )
    job = sim.run(study(sim, text), "job.a.iterations=1", "job.a.size=4KiB", "run.slowdown=true")["jobs"]["a"]
    round_trip = 2 * (1 + 2 + 10 + 2 + 1 + 64)
    assert job["alone_ns"] == round_trip
    assert 1.2 < job["slowdown"] == pytest.approx(job["iteration_ns"] / round_trip, rel=0.01)


@pytest.mark.parametrize("kind", ["workload = synthetic", "workload = pingpong\nrepeat = true"])
def test_a_job_that_never_starts_gets_a_notice(sim, kind):
    config = study(sim, f"[job.a]\n{PING}nodes = 2\n[job.late]\n{kind}\nnodes = 2\n")
    assert "job.late.start: the run ended before then" in sim.notices(config, "job.late.start=1ms")
    assert "job.late.start" not in sim.notices(config, "job.late.start=50ns")


@pytest.mark.parametrize("how", ["contiguous", "level_spread", "random", "random_router", "random_group"])
def test_a_seed_that_the_placement_ignores_gets_a_notice(sim, how):
    config = study(sim, f"[job.a]\n{PING}nodes = 2\nplacement = {how}\n")
    notices = sim.notices(config, "sweep.job.a.placement_seed=1,2")
    assert notices.count("job.a.placement_seed: has no effect") == (0 if "random" in how else 1)


def test_sizes_copies_and_the_order_of_placing(sim):
    text = barrier("rest", count=2) + barrier("third", nodes="33.4%") + barrier("named", endpoints="5, 1-3/2")
    placed = placement(sim, text + barrier("one", nodes=1))
    free = [endpoint for endpoint in range(72) if endpoint not in (1, 3, 5)]
    assert placed == {
        "rest.0": free[:22],
        "rest.1": free[22:44],
        "third": free[44:68],
        "named": [5, 1, 3],
        "one": free[68:],
    }


def test_copies_share_a_list_and_listed_jobs_may_overlap(sim):
    text = barrier("a", endpoints="0-5", count=2) + barrier("b", endpoints="5-9", nodes=3)
    assert placement(sim, text) == {"a.0": [0, 1, 2], "a.1": [3, 4, 5], "b": [5, 6, 7]}
    notices = sim.notices(study(sim, text))
    assert "job.b shares 1 of its endpoints" in notices and "2 are not used" in notices


def test_a_list_may_be_thousands_long(sim):
    endpoints = np.random.default_rng(1).permutation(5256)[:4000].tolist()
    shape = ["topology.endpoints_per_router=6", "topology.routers_per_group=12", "topology.global_links_per_router=6"]
    text = barrier("a", algorithm="binomial", endpoints=", ".join(map(str, endpoints)))
    assert placement(sim, text, *shape)["a"] == endpoints


def test_a_placement_follows_only_its_own_seed(sim):
    text = barrier("a", nodes=20, placement="random")
    first = placement(sim, text)
    assert placement(sim, text, "run.seed=2", "routing.algorithm=ugal", "job.a.workload=alltoall") == first
    second = placement(sim, text, "job.a.placement_seed=2")
    assert second != first
    assert placement(sim, text, "job.a.placement_seed=run", "run.seed=2") == second


def test_an_allocation_file_gives_its_lines_in_turn(sim):
    (sim.folder / "nodes.conf").write_bytes(b"\xef\xbb\xbf# jobs\r\n9 3 70 \r\n\r\n4\t5\r\n6 7 # third\r\n10 11")
    keys = {"allocation_file": "nodes.conf"}
    text = barrier("a", **keys) + barrier("other", nodes=5) + barrier("b", count=2, **keys) + barrier("c", **keys)
    expected = {"a": [9, 3, 70], "other": [0, 1, 2, 8, 12], "b.0": [4, 5], "b.1": [6, 7], "c": [10, 11]}
    assert placement(sim, text) == expected
    assert placement(sim, barrier("a", allocation_entry=3, **keys)) == {"a": [6, 7]}


@pytest.mark.parametrize(
    ("content", "naming"),
    [
        ("0 1\n\n2 72\n", 'nodes.conf:3: "72" is outside the network'),
        ("0 1\n2 x3\n", 'nodes.conf:2: "x3" is not'),
        ("0 1\n2 3 2\n", "nodes.conf:2: endpoint 2 is listed twice"),
        ("0 1\n2\n", "nodes.conf:2: the job has 2 nodes, and the list only 1"),
        ("0 1\n", "entry 2 is needed, and the file has only 1"),
    ],
)
def test_a_bad_allocation_file_is_refused_with_its_line(sim, content, naming):
    (sim.folder / "nodes.conf").write_text(content)
    config = study(sim, barrier("a", allocation_file="nodes.conf", count=2, nodes=2))
    sim.refused(config, naming=["job.a.allocation_file", naming])


@pytest.mark.parametrize(
    ("text", "naming"),
    [
        ("[job.a]\nnodes = 2\n", "job.a.workload: must be given"),
        (barrier("a", nodes=73), "job.a.nodes: 73 nodes do not fit"),
        (
            barrier("a", nodes=40) + barrier("b", nodes=20, count=2) + "[queue]\npolicy = none\n",
            "2 copies of 20 nodes will not fit",
        ),
        (barrier("a", nodes="100%") + barrier("b"), "the other jobs leave 0"),
        (barrier("a", nodes="1%"), "less than one node"),
        (barrier("a", nodes=0), "is not a whole number"),
        (barrier("a", nodes=2.5), "is not a whole number"),
        (barrier("a", endpoints="0-4", count=2), "cannot be shared equally"),
        (barrier("a", endpoints='""'), "no endpoint is listed"),
        (barrier("a", endpoints="0-3", placement="random"), "placement = random has no such key; it belongs to list"),
        (barrier("a", window=3), "workload = barrier has no such key"),
        (barrier("a", placment="random"), "the nearest is placement"),
        (barrier("a", placement="randon"), "the nearest is random"),
        (barrier("a", allocation_file="missing.conf"), "missing.conf"),
        (barrier("x" * 57), "56 bytes at most"),
        (barrier("a", count=65535) + barrier("b"), "65535 jobs at most"),
        ("[job]\nworkload = barrier\n", "a job needs a name"),
        (barrier("a") + "[run]\nfind_saturation = true\n", "run.find_saturation"),
        ("[run]\nslowdown = true\n", "there is no [job.NAME]"),
    ],
)
def test_a_bad_job_is_refused(sim, text, naming):
    message = sim.refused(study(sim, text), naming=naming)
    assert message.split("study.ini:")[1].split(":")[0].isdigit()


def test_replacing_either_element_drops_its_keys(sim):
    config = study(sim, f"[job.a]\n{PING}endpoints = 0, 1\n")
    notices = sim.notices(config, "job.a.placement=random", "job.a.workload=barrier", "run.measure=1us")
    assert "job.a.endpoints is dropped: placement = random" in notices
    assert "job.a.size is dropped: workload = barrier" in notices
    assert "run.measure is not used" in notices and "run.warmup" not in notices
    assert sim.notices(config) == ""


def test_names_stay_text(sim):
    name = 'ü"%s\\/<b> ' + "é" * 22 + "x"
    assert len(name.encode()) == 56
    config = study(sim, barrier(name, nodes=2, count=2))
    assert list(sim.run(config, out="named.h5")["jobs"]) == [f"{name}.0", f"{name}.1"]
    with sim.open("named.h5") as file:
        assert file["runs/0/jobs"]["name"][1].decode() == f"{name}.1"
    assert name in sim.call(config, "-o", "none").stdout
    sim.refused(config, "job.\udcff.workload=barrier", naming="must be UTF-8")


@pytest.mark.parametrize("background", ["", "[traffic]\nload = 0.1\n"])
def test_any_rank_count_and_the_stored_configuration_give_the_same(sim, background):
    config = study(sim, MIX + background + "[run]\nslowdown = true\n")
    results = [sim.run(config, ranks=ranks, out=f"{ranks}.h5") for ranks in (1, 2, 3)]
    assert results[0]["jobs"] == results[1]["jobs"] == results[2]["jobs"]
    assert (results[0]["sources"] > 0) == bool(background)
    assert all(job["slowdown"] > 0.9 for job in results[0]["jobs"].values())
    assert_same_results(sim.folder / "1.h5", sim.folder / "2.h5")
    assert_same_results(sim.folder / "1.h5", sim.folder / "3.h5")
    with sim.open("1.h5") as file:
        again = sim.run(sim.study(file["runs/0"].attrs["config"], name="again.ini"))
    assert (again["digest"], again["jobs"]) == (results[0]["digest"], results[0]["jobs"])


def test_the_tables_agree_with_each_other(sim):
    result = sim.run(study(sim, MIX), ranks=2, out="mix.h5")
    with sim.open("mix.h5") as file:
        jobs, messages, nodes = (file["runs/0"][name][()] for name in ("jobs", "messages", "placement"))
    assert np.all(np.diff(messages["arrived_ps"]) >= 0)
    for index, job in enumerate(jobs):
        own, endpoints = messages[messages["job"] == index], nodes["endpoint"][nodes["job"] == index]
        latency_ns = (own["arrived_ps"] - own["sent_ps"]) / 1000
        figures = result["jobs"][job["name"].decode()]
        assert job["message_latency_mean_ns"] == figures["message_latency_mean_ns"] == pytest.approx(latency_ns.mean())
        assert job["message_latency_max_ns"] == latency_ns.max()
        for field, share in (("message_latency_p50_ns", 0.5), ("message_latency_p99_ns", 0.99)):
            assert job[field] == pytest.approx(np.quantile(latency_ns, share, method="inverted_cdf"), rel=0.004)
        per_node = job["ranks"] // job["nodes"]
        assert np.array_equal(own["source"], endpoints[own["from_rank"] // per_node])
        assert np.array_equal(own["destination"], endpoints[own["to_rank"] // per_node])
        if figures["completion_ns"]:
            assert (len(own), own["bytes"].sum()) == (job["messages"], job["bytes"])


def test_sampling_messages_changes_nothing_else(sim):
    config = study(sim, "[job.a]\nworkload = alltoall\nalgorithm = pairwise\nsize = 72B\niterations = 14\n")
    whole = sim.run(config, out="whole.h5")
    part = sim.run(config, "output.trace_messages=10%", out="part.h5")
    assert (part["digest"], part["jobs"]) == (whole["digest"], whole["jobs"])
    with sim.open("whole.h5") as one, sim.open("part.h5") as other:
        assert len(one["runs/0/messages"]) == 14 * 72 * 71  # More than one batch.
        assert len(other["runs/0/messages"]) == pytest.approx(1.4 * 72 * 71, rel=0.05)


def test_a_jobs_bytes_are_on_the_links_of_its_path(sim):
    # With 4 groups some ports are unconnected, and have no row among the links.
    text = f"[job.a]\n{PING}endpoints = 0, 31\n[job.b]\n{PING}endpoints = 26, 27\n"
    result = sim.run(study(sim, text), "topology.groups=4", "topology.links_per_group_pair=1", ranks=2, out="links.h5")
    with sim.open("links.h5") as file:
        links, used = file["runs/0/links"][()], file["runs/0/job_links"][()]
        classes = labels(file["runs/0/links"], "class")
    assert set(used["bytes"]) == {10 * 64}
    assert np.array_equal(np.bincount(used["link"].astype(int), used["bytes"], len(links)), links["bytes"])
    assert list(classes[used["link"][used["job"] == 1]]) == ["host"] * 4
    assert list(classes[used["link"][used["job"] == 0]]).count("global") == 2
    assert len(used) == 8 + 4 * result["hops_mean"]


def test_two_streams_on_one_link_take_twice_as_long(sim):
    stream = "workload = stream\nsize = 64KiB\nwindow = 4\n"
    text = "".join(
        f"[job.{name}]\n{stream}endpoints = {pair}\n" for name, pair in (("a", "0, 2"), ("b", "1, 3"), ("c", "8, 10"))
    )
    config = study(sim, text)
    result = sim.run(config, "run.slowdown=true")
    jobs = result["jobs"]
    assert jobs["a"]["slowdown"] == pytest.approx(2, rel=0.02) == jobs["b"]["slowdown"]
    assert jobs["c"]["slowdown"] == 1 and jobs["a"]["alone_ns"] == jobs["c"]["completion_ns"]
    assert result["digest"] == sim.run(config)["digest"]
    beside_traffic = sim.run(config, "run.slowdown=true", "traffic.load=0.3")["jobs"]["c"]
    assert beside_traffic["alone_ns"] == jobs["c"]["alone_ns"] and beside_traffic["slowdown"] > 1.1


def test_endless_jobs_alone_run_for_the_measuring_period(sim):
    text = (
        "[job.a]\nworkload = synthetic\nload = 0.2\nsize = 64B\n[run]\nwarmup = 1us\nmeasure = 2us\nslowdown = true\n"
    )
    result = sim.run(study(sim, text))
    assert result["accepted_load"] == pytest.approx(0.2, rel=0.03)
    assert (result["jobs"]["a"]["completion_ns"], result["jobs"]["a"]["slowdown"]) == (None, 1)


@pytest.mark.parametrize("kind", ["synthetic\nload = 0.2", "bisection\nrepeat = true"])
def test_endless_jobs_alone_are_drained(sim, kind):
    config = study(sim, f"[job.a]\nworkload = {kind}\nsize = 8KiB\n[run]\nwarmup = 1us\nmeasure = 2us\n")
    cut, drained = sim.run(config, "run.drain=0us"), sim.run(config)
    assert cut["end_ns"] == 3000 < drained["end_ns"] <= 3000 + drained["latency_max_ns"] + drained["lookahead_ns"]
    assert drained["packets_overdue"] == 0 < cut["packets_overdue"]
    assert drained["packets_measured"] == cut["packets_measured"] + cut["packets_overdue"]
    assert drained["accepted_load"] == cut["accepted_load"]
    assert cut["latency_is_lower_bound"] and not drained["latency_is_lower_bound"]


SWEEP = """
[job.a]
workload = allreduce
size = 1KiB
nodes = 12
count = 2
placement = random
[sweep]
routing.algorithm = minimal, valiant
run.seed = 1, 2, 3
baseline = routing.algorithm=minimal
"""


def test_a_sweep_compares_and_averages_jobs(sim):
    config = study(sim, SWEEP)
    results = sim.results(config, out="sweep.h5")
    times = np.array([result["jobs"]["a.1"]["completion_ns"] for result in results])
    last = results[5]["jobs"]["a.1"]
    assert (
        last["completion_ns"]
        == sim.run(config, "routing.algorithm=valiant", "run.seed=3", "sweep.baseline=none")["jobs"]["a.1"][
            "completion_ns"
        ]
    )
    assert last["completion_relative"] == pytest.approx(times[5] / times[2])
    assert last["seeds"]["completion_ns"] == pytest.approx(times[3:].mean())
    assert last["seeds"]["completion_ci95_ns"] == pytest.approx(4.302653 * times[3:].std(ddof=1) / 3**0.5)
    with sim.open("sweep.h5") as file:
        rows, means = file["jobs"][()], file["job_seeds"][()]
        assert all(np.array_equal(file[f"runs/{run}/placement"], file["runs/0/placement"]) for run in range(6))
    assert np.array_equal(rows["completion_ns"][rows["name"] == b"a.1"], times)
    assert (len(means), means[3]["name"], means[3]["completion_ns"]) == (4, b"a.1", last["seeds"]["completion_ns"])
    lines = [line.split() for line in sim.call(config, "-o", "none").stdout.splitlines() if "a (mean of 2)" in line]
    assert len(lines) == 6 + 2
    assert float(lines[5][7]) == pytest.approx(rows["completion_ns"][-2:].mean(), abs=0.06)


def test_jobs_survive_teams_and_continuing(sim):
    config = study(sim, SWEEP)
    expected = [result["jobs"] for result in sim.results(config, out="plain.h5")]
    assert [result["jobs"] for result in sim.results(config, "sweep.teams=2", ranks=3, out="teams.h5")] == expected
    assert_same_results(sim.folder / "plain.h5", sim.folder / "teams.h5")
    sim.results(config, "run.seed=2", out="later.h5")
    done = sim.call(config, "--continue", "--json", "-o", "later.h5")
    assert "later.h5: 2" in done.stderr
    assert [json.loads(line)["jobs"] for line in done.stdout.splitlines()] == expected


def test_jobs_of_different_runs_are_matched_by_name(sim):
    text = f"[job.b]\n{PING}endpoints = 0, 1\n[case.alone]\n[case.pair]\njob.a.workload = barrier\n"
    alone, pair = sim.results(study(sim, text + "[sweep]\nbaseline = alone\n"))
    assert list(alone["jobs"]) == ["b"]
    assert (pair["jobs"]["b"]["completion_relative"], pair["jobs"]["a"]["completion_relative"]) == (1, None)


def test_swept_sizes_are_numbers_unless_they_are_shares(sim):
    config = study(sim, barrier("a"))
    for values, shown in (("9:18:9", [9, 18]), ("12.5%, 25%", ["12.5%", "25%"])):
        results = sim.results(config, f"sweep.job.a.nodes={values}")
        assert [result["sweep"]["job.a.nodes"] for result in results] == shown
        assert [result["jobs"]["a"]["nodes"] for result in results] == [9, 18]


def test_a_bully_cannot_reach_a_job_in_groups_of_its_own(sim):
    overrides = ["routing.algorithm=minimal", "job.light.iterations=3"]
    contiguous, random = (run["jobs"]["light"] for run in sim.results(ROOT / "configs" / "bully.ini", *overrides))
    assert contiguous["slowdown"] == 1 and random["slowdown"] > 1.2


def test_check_describes_the_jobs(sim):
    config = study(sim, MIX)
    found = check(sim, config)
    assert found["throughput_bound"] is None and found["events_estimate"] > 0
    assert {name: job["ranks"] for name, job in found["jobs"].items()} == {
        "ping": 2,
        "sum.0": 14,
        "sum.1": 14,
        "sum.2": 14,
        "noise": 12,
        "again": 72 - 2 - 21 - 12,
    }
    text = sim.call("check", config).stdout
    assert "noise: synthetic with 12 ranks on 12 nodes in 9 groups" in text and "throughput" not in text
    assert "without the jobs" in sim.call("check", config, "traffic.load=0.1").stdout


def test_fairness_counts_only_open_loop_traffic(sim):
    study = sim.study("[job.a]\nworkload = stream\nendpoints = 0, 1\nsize = 4KiB\niterations = 4\n", SMALL)
    result = sim.run(study, "traffic.load=0.05")
    assert result["source_load_max"] < 0.08
