"""The batch queue: its policies against an independent model, its figures, and its independence of ranks."""

import itertools
import json
import math
import random
from pathlib import Path

import pytest
from harness import ROOT, SMALL, assert_same_results, checks

NETWORK = SMALL.read_text(encoding="utf-8").split("[traffic]")[0]
NODES, ROUND_NS = 72, 102
RELAY = Path(__file__).parent / "traces" / "relay.goal"


def job(name, **keys):
    return f"[job.{name}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


def computing(name, ns, **keys):
    return job(name, workload="sequence", steps=f"compute {ns}ns", **keys)


def expected_starts(jobs, backfills):
    """FCFS, and EASY as Mu'alem and Feitelson give it. A job is (submit, nodes, run, limit), and is seen to end at the
    next multiple of the lookahead. One that has gone ahead and overruns uses up extra nodes."""
    starts, running = {}, []
    waiting = sorted(range(len(jobs)), key=lambda j: jobs[j][0])
    place = waiting.copy().index

    def freed(j):
        return ((starts[j] + jobs[j][2]) // ROUND_NS + 1) * ROUND_NS

    def start(j):
        starts[j] = now
        waiting.remove(j)
        running.append(j)

    def free():
        return NODES - sum(jobs[j][1] for j in running)

    now = -1
    while waiting:
        now = min([freed(j) for j in running] + [jobs[j][0] for j in waiting if jobs[j][0] > now])
        running[:] = [j for j in running if freed(j) > now]
        while waiting and jobs[waiting[0]][0] <= now and jobs[waiting[0]][1] <= free():
            start(waiting[0])
        queue = [j for j in waiting if jobs[j][0] <= now]
        if not backfills or not queue:
            continue
        ends = {j: max(starts[j] + jobs[j][3], now) for j in running}
        spare = {t: NODES - sum(jobs[j][1] for j in running if ends[j] > t) - jobs[queue[0]][1] for t in ends.values()}
        shadow = min(t for t in spare if spare[t] >= 0)
        extra = spare[shadow] - sum(jobs[j][1] for j in running if ends[j] == now and place(j) > place(queue[0]))
        for j in queue[1:] if shadow < math.inf else []:
            in_time = now + jobs[j][3] <= shadow
            if jobs[j][1] <= free() and (in_time or jobs[j][1] <= extra):
                extra -= 0 if in_time else jobs[j][1]
                start(j)
    return [starts[j] for j in range(len(jobs))]


def held_nodes(sim, out, nics=1):
    """Each job's nodes, after making sure that no two had one at the same time."""
    with sim.open(out) as file:
        rows, placement = file["runs/0/jobs"][()], file["runs/0/placement"][()]
    nodes = [set(placement["endpoint"][placement["job"] == j] // nics) for j in range(len(rows))]
    assert [len(some) for some in nodes] == list(rows["nodes"])
    starts, ends = rows["start_ns"], rows["start_ns"] + rows["completion_ns"]
    for a, b in itertools.combinations(range(len(rows)), 2):
        assert not nodes[a] & nodes[b] or starts[a] >= ends[b] or starts[b] >= ends[a]
    return nodes


@pytest.mark.parametrize("policy", ["fcfs", "backfill"])
@pytest.mark.parametrize(("seed", "placement"), enumerate(["contiguous", "random", "level_spread", "random_router"]))
def test_the_policies_agree_with_a_model(sim, policy, seed, placement):
    draw, jobs, text = random.Random(seed), [], f"[queue]\npolicy = {policy}\nplacement = {placement}\n"
    for number in range(80):
        submit, run = draw.randrange(40) * 34 * draw.choice([1, 30]), draw.randrange(1, 4000)
        limit = draw.choice([run, 2 * run, 5 * run, run // 2 + 1] + [math.inf] * (seed % 2))
        jobs.append((submit, draw.choice([1, 3, 8, 20, 40, 72]), run, limit))
        asked = f"{limit}ns" if limit < math.inf else "none"
        text += computing(f"j{number}", run, nodes=jobs[-1][1], start=f"{submit}ns", time_limit=asked)
    result = sim.run(sim.study(NETWORK + text), "queue.slowdown_bound=1us", out="out.h5")
    starts = expected_starts(jobs, policy == "backfill")
    assert starts != expected_starts(jobs, policy != "backfill")
    assert [row["start_ns"] for row in result["jobs"].values()] == starts
    assert [row["overran"] for row in result["jobs"].values()] == [run > limit for _, _, run, limit in jobs]
    held_nodes(sim, "out.h5")

    waits = [start - submit for start, (submit, *_) in zip(starts, jobs, strict=True)]
    slowdowns = [max((wait + run) / max(run, 1000), 1) for wait, (_, _, run, _) in zip(waits, jobs, strict=True)]
    makespan = max(start + one[2] for start, one in zip(starts, jobs, strict=True)) - min(one[0] for one in jobs)
    assert [row["wait_ns"] for row in result["jobs"].values()] == waits
    assert [row["queue_slowdown"] for row in result["jobs"].values()] == pytest.approx(slowdowns)
    assert (result["wait_mean_ns"], result["wait_max_ns"]) == pytest.approx((sum(waits) / 80, max(waits)))
    assert (result["queue_slowdown_mean"], result["makespan_ns"]) == pytest.approx((sum(slowdowns) / 80, makespan))
    assert result["node_utilisation"] == pytest.approx(sum(one[1] * one[2] for one in jobs) / NODES / makespan)


def test_jobs_that_overrun_cannot_keep_the_first_waiting(sim):
    """The short jobs overlap, so the large one would wait for all if each counted on the one before it to end."""
    text = "[queue]\npolicy = backfill\n" + computing("old", 1000, nodes=24, time_limit="100ns")
    text += computing("large", 100, nodes=50, start="1ns", time_limit="100ns")
    for number in range(10):
        text += computing(f"s{number}", 1000, nodes=20, start=f"{200 + 500 * number}ns", time_limit="10ns")
    jobs = sim.run(sim.study(NETWORK + text))["jobs"]
    assert jobs["s0"]["start_ns"] == 200
    assert jobs["large"]["start_ns"] == (1000 // ROUND_NS + 1) * ROUND_NS


MIXED = (
    "[routing]\nalgorithm = ugal\n[congestion]\ncontrol = meter\n[queue]\npolicy = backfill\nplacement = random\n"
    + "[fault.f]\nglobal_links = 10%\nat = 2us\nuntil = 6us\n"
    + job("noise", workload="random_ring", size="256B", compute="1us", nodes=6, repeat="true")
    + job("a", workload="allreduce", algorithm="hierarchical", size="1KiB", nodes=40, count=3, time_limit="4us")
    + job("b", workload="broadcast", size="2KiB", nodes=9, ranks_per_node=2, count=4, start="1us", time_limit="2us")
    + job("c", workload="goal", file=RELAY, start="1.5us", count=2, time_limit="9us")
    + job("late", workload="halo", size="512B", nodes=64, start="30us")
)


def test_results_depend_neither_on_ranks_nor_on_stops(sim):
    study = sim.study(NETWORK + MIXED)
    whole = sim.run(study, "run.slowdown=true", out="whole.h5")
    assert whole["wait_max_ns"] > 0
    held_nodes(sim, "whole.h5")
    sim.run(study, "run.slowdown=true", "partition.pieces=2", ranks=3, out="three.h5")
    assert_same_results(sim.folder / "whole.h5", sim.folder / "three.h5")
    words = [study, "run.slowdown=true"]
    for ranks, stop in (1, "1us"), (2, "5us"), (1, "20us"):
        stopped = sim.call(*words, f"checkpoint.stop_at={stop}", "--json", "--quiet", ranks=ranks, status=4)
        words = ["resume", "study.ckpt"]
        partial = json.loads(stopped.stdout)
        assert partial["jobs"]["late"]["unfinished"] and partial["makespan_ns"] is None
    sim.call(*words)
    assert_same_results(sim.folder / "whole.h5", sim.folder / "study.h5")


def test_jobs_queue_by_default_only_if_they_must(sim):
    study = sim.study(NETWORK + job("a", workload="allreduce", size="1KiB", nodes=36, count=2, start="1us"))
    together, queued = sim.run(study), sim.run(study, "queue.policy=fcfs")
    assert together["makespan_ns"] is None and together["jobs"]["a.1"]["wait_ns"] is None
    assert queued["wait_max_ns"] == 0 and queued["digest"] == together["digest"]
    assert "queued: first come, first served" in sim.notices(study, "job.a.nodes=37")
    first, second = sim.run(study, "job.a.nodes=37")["jobs"].values()
    assert second["start_ns"] == ((1000 + first["completion_ns"]) // ROUND_NS + 1) * ROUND_NS
    assert second["submit_ns"] == 1000


def test_a_job_is_planned_for_the_nodes_that_it_gets(sim):
    """A straggler decides which job ends first, and so which nodes `sum` gets."""
    keys = {"workload": "allreduce", "algorithm": "hierarchical", "size": "1KiB"}
    text = computing("short", 100, nodes=35, slow_ranks=0)
    text += job("pair", workload="pingpong", nodes=37, iterations=20) + job("sum", nodes=30, **keys)
    for slow in "1", "1000":
        queued = sim.run(sim.study(NETWORK + text), f"job.short.slow_factor={slow}", out="q.h5")
        nodes = ", ".join(map(str, sorted(held_nodes(sim, "q.h5")[2])))
        alone = sim.run(sim.study(NETWORK + job("sum", endpoints=nodes, **keys), name="alone.ini"))["jobs"]["sum"]
        assert nodes.startswith("0," if slow == "1" else "35,")
        assert queued["jobs"]["sum"]["messages"] == alone["messages"]
        assert slow == "1" or queued["jobs"]["sum"]["completion_ns"] == pytest.approx(alone["completion_ns"], rel=0.05)


def test_a_job_holds_its_nodes_until_its_last_message_has_arrived(sim):
    (sim.folder / "unread.goal").write_text("num_ranks 2\nrank 0 {\nl1: send 64b to 1\n}\nrank 1 {\n}\n")
    text = job("a", workload="goal", file="unread.goal", endpoints="0, 71") + computing("b", 1, endpoints="71")
    jobs = sim.run(sim.study(NETWORK + text), "queue.policy=fcfs", "link.local.latency=1us")["jobs"]
    assert jobs["b"]["start_ns"] > jobs["a"]["completion_ns"] > 1000


def test_listed_nodes_and_types_of_node(sim):
    text = "[node]\nnics = 2\n[node.big]\nnodes = 28-35\n[queue]\npolicy = backfill\n"
    text += computing("first", 1000, nodes=6, node_type="big", time_limit="1us")
    text += computing("listed", 1000, endpoints="0, 1, 56", time_limit="1us")
    text += computing("across", 5000, endpoints="1", time_limit="5us")  # It would hold up `listed`.
    text += computing("beside", 5000, endpoints="2", time_limit="5us")
    text += computing("quick", 500, nodes=29, time_limit="500ns")
    jobs = sim.run(sim.study(NETWORK + text), out="out.h5")["jobs"]
    assert [row["start_ns"] for row in jobs.values()] == [0, 1020, 2040, 0, 0]
    assert held_nodes(sim, "out.h5", nics=2)[:2] == [set(range(28, 34)), {0, 28}]


def test_the_queue_may_have_only_some_of_the_compute_nodes(sim):
    text = "[node.io]\nnodes = 0-1, 70-71\nservice = true\n[queue]\nnodes = 10\nplacement = random\n"
    text += computing("a", 1000, nodes=4, count=3) + computing("b", 1000, nodes="100%")
    study = sim.study(NETWORK + text)
    result = sim.run(study, out="out.h5")
    assert [row["start_ns"] for row in result["jobs"].values()] == [0, 0, 1020, 2040]
    assert set().union(*held_nodes(sim, "out.h5")) == set(range(2, 12))
    assert result["node_utilisation"] == pytest.approx(22 * 1000 / (10 * 3040))
    sim.refused(study, "queue.nodes=69", naming="only 68 compute nodes")
    sim.refused(study, "job.a.nodes=11", naming="queue.nodes leaves 10")
    sim.refused(study, "job.b.nodes=auto", naming="set job.b.nodes")
    sim.refused(sim.study(NETWORK + text + computing("c", 1, endpoints=12)), naming="queue.nodes leaves out")


def test_idle_time_and_ended_jobs_cost_nothing(sim):
    def text(count, gap):
        keys = {"workload": "allreduce", "size": "8B", "nodes": 40}
        return (
            NETWORK
            + "[routing]\nalgorithm = ugal-g\n"
            + "".join(job(n, start=f"{n * gap}s", **keys) for n in range(count))
        )

    few, many = (sim.run(sim.study(text(count, 100)), out="out.h5") for count in (20, 200))
    assert many["end_ns"] > 19900e9 and many["windows"] < 11 * few["windows"] < 11 * 20 * 30
    assert (sim.folder / "out.h5").stat().st_size < 5e6


def test_a_stuck_job_is_named_although_others_wait(sim):
    (sim.folder / "stuck.goal").write_text("num_ranks 2\nrank 0 {\nl1: recv 8b from 1\n}\nrank 1 {\n}\n")
    text = computing("a", 10, nodes=72) + job("b", workload="goal", file="stuck.goal") + computing("c", 10, nodes=72)
    sim.refused(sim.study(NETWORK + text), "-o", "none", "--quiet", status=3, naming="job b is stuck: 1 of its 2 ranks")


ENDLESS = {"workload": "barrier", "repeat": "true"}


@pytest.mark.parametrize(
    ("text", "naming"),
    [
        (job("a", nodes=30, **ENDLESS) + computing("b", 1, nodes=50), "job.b: its 50 nodes will not fit: of 72, jobs"),
        (computing("b", 1, nodes=50) + job("a", nodes=30, **ENDLESS), "to let it wait for them, set queue.policy"),
        (job("a", nodes=40, count=2, **ENDLESS), "2 copies of 40 nodes will not fit"),
        (
            job("a", endpoints="0-3", **ENDLESS) + computing("b", 1, endpoints=3) + "[queue]\npolicy = fcfs\n",
            "job.b: it might never start",
        ),
        (computing("a", 1, nodes=72) + job("b", workload="halo", grid="10x10"), "100 nodes will not fit"),
        (
            computing("a", 1, nodes=72) + job("b", workload="halo", nodes=8, mapping="blocks"),
            "job.b.tile: the job's routers have different numbers of ranks",
        ),
        (
            "[node.thin]\nnodes = 50\ncores = 1\n"
            + computing("a", 1, nodes=72)
            + computing("b", 1, nodes=2, ranks_per_node=2),
            "node.thin.cores is 1. That is on some of the nodes that the queue may give",
        ),
        ("[queue]\nplacement = list\n", 'queue.placement: "list" is not one of contiguous'),
    ],
)
def test_what_could_fail_later_is_refused_at_once(sim, text, naming):
    sim.refused("check", sim.study(NETWORK + text), naming=naming)


def test_the_example_and_its_forecast(sim):
    example = ROOT / "configs" / "batch-queue.ini"
    fcfs, backfill = sim.results(example, "sweep.queue.placement=contiguous")
    assert backfill["wait_mean_ns"] < fcfs["wait_mean_ns"] / 2
    forecasts = checks(sim, example)
    assert forecasts[0]["simulated_estimate_ns"] == pytest.approx(fcfs["makespan_ns"], rel=0.3)
