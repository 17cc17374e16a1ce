"""`check` foresees the events and the simulated time of jobs, against closed forms and real runs."""

import pytest
from harness import ROOT, SMALL, checks

RANKS = 72
BESIDE = "[job.b]\nworkload = pingpong\nnodes = 2\niterations = 40\n"
JOBS = {
    "ring": "workload = allreduce\nalgorithm = ring\nsize = 36KiB\n",
    "alltoall": "workload = alltoall\nsize = 18KiB\n",
    "barriers": "workload = broadcast\nsize = 8B\niterations = 30\nbarrier_every = 2\ncompute = 1us\n",
    "within nodes": "workload = halo\nsize = 256B\nranks_per_node = 8\n",
    "communicators": "workload = allgather\nsize = 4KiB\ncommunicators = 4\n",
    "rendezvous": "workload = stream\nsize = 128B\n[nic]\nrendezvous_size = 64B\nsend_overhead = 20ns\n",
    "get": "workload = get\nsize = 1KiB\n",
    "acknowledged": "workload = incast\nsize = 16KiB\n[congestion]\ncontrol = share\n",
    "valiant": "workload = random_ring\nsize = 8KiB\n[routing]\nalgorithm = valiant\n",
    "copies": "workload = allreduce\nnodes = 2\ncount = 30\nsize = 4KiB\n",
    "pair matrix": "workload = pair_matrix\nnodes = 10\nsize = 1KiB\n",
    "interferer": "workload = pair_matrix\nnodes = 10\nsize = 1KiB\ninterferer = 0 9\n",
    "repeating": "workload = alltoall\nsize = 9KiB\nrepeat = true\n[run]\nmeasure = 30us\n",
    "synthetic": "workload = synthetic\nsize = 256B\nload = 0.2\n[run]\nmeasure = 10us\n",
    "beside synthetic": "workload = synthetic\nnodes = 60\nsize = 256B\n" + BESIDE,
    "beside traffic": "workload = pingpong\nnodes = 2\nplacement = random\niterations = 50\n[traffic]\nload = 0.1\n",
    "training": "workload = training\nlayers = 4\nhidden_size = 16\nsequence_length = 32\nvocabulary = 64\nnodes = 16\n"
    "tensor_parallel = 2\npipeline_parallel = 2\nglobal_batch = 16\n[node]\ngpu_tflops = 1\n",
    "goal": "workload = goal\nfile = trace.goal\n",
    "flows": "workload = flows\nfile = trace.cm\n",
    "endless flows": "workload = flows\nfile = endless.cm\n",
}


def write_traces(folder):
    def block(rank):
        lines = [f"s{i}: send {64 << i}b to {(rank + 9) % RANKS} tag {i}" for i in range(8)]
        lines += [f"r{i}: recv {64 << i}b from {(rank - 9) % RANKS} tag {i}" for i in range(8)]
        lines += [f"s{i + 1} requires r{i}" for i in range(7)]
        return "\n".join([f"rank {rank} {{", *lines, "c: calc 3000\ns0 requires c", "}\n"])

    def matrix(flows):
        lines = [f"{source}->{end} start 0 size {size}\n" for source, end, size in flows]
        return f"Nodes {RANKS}\nConnections {len(lines)}\n" + "".join(lines)

    mice = [(i % RANKS, (i + 1 + i // RANKS) % RANKS, 64) for i in range(3000)]
    (folder / "trace.goal").write_text(f"num_ranks {RANKS}\n" + "".join(map(block, range(RANKS))))
    (folder / "trace.cm").write_text(matrix([*mice, (3, 40, 2_000_000)]))
    (folder / "endless.cm").write_text(matrix([(0, 1, 500_000), *((i, i + 1, 0) for i in range(2, 20, 2))]))


def quiet_study(sim, job):
    network = SMALL.read_text().partition("[traffic]")[0]
    return sim.study(network + "[job.a]\n" + job)


@pytest.mark.parametrize("name", JOBS)
def test_events_and_duration_are_within_a_factor_of_two(sim, name):
    write_traces(sim.folder)
    study = quiet_study(sim, JOBS[name])
    (found,), run = checks(sim, study), sim.run(study)
    assert 0.5 < found["events_estimate"] / run["events"] < 2
    assert 0.5 < found["simulated_estimate_ns"] / run["end_ns"] < 2


@pytest.mark.large
@pytest.mark.parametrize("name", ["bully", "incast", "taper", "topologies"])
def test_the_shipped_studies_events_are_within_a_factor_of_two(sim, name):
    study = ROOT / "configs" / f"{name}.ini"
    for found, run in zip(checks(sim, study), sim.results(study, "run.slowdown=false"), strict=True):
        assert 0.5 < found["events_estimate"] / run["events"] < 2


def test_a_long_message_costs_its_packets_and_its_time_on_the_wire(sim):
    """On one router a packet has its timer, and an arrival and a credit on each of two links. It takes 1 ns."""
    (found,) = checks(sim, quiet_study(sim, "workload = stream\nendpoints = 0, 1\nsize = 64MB\nwindow = 1\n"))
    assert found["events_estimate"] == pytest.approx(5e6, rel=1e-3)
    assert found["simulated_estimate_ns"] == pytest.approx(1e6, rel=1e-3)


def test_an_incast_lasts_as_long_as_its_receivers_link_needs_even_in_a_sample(sim):
    study = quiet_study(sim, "workload = incast\nranks_per_node = 64\nsize = 64kB\n")
    assert checks(sim, study)[0]["simulated_estimate_ns"] == pytest.approx(71 * 64 * 1000, rel=0.05)


def test_the_time_is_called_a_projection_and_counts_the_runs_alone(sim):
    study = quiet_study(sim, "workload = alltoall\nsize = 72MB\n")
    assert "time        projected: " in sim.call("check", study).stdout
    plain, twice = checks(sim, study, "sweep.run.slowdown=false, true")
    assert twice["projected_seconds"] == pytest.approx(2 * plain["projected_seconds"], rel=0.01)
    assert twice["events_estimate"] == plain["events_estimate"]


def test_memory_counts_the_series_rows_and_the_nodes_domains(sim):
    study = quiet_study(sim, "workload = barrier\n")
    few, many = checks(sim, study, "sweep.output.link_intervals=0, 100")
    links = 2 * sum(few["links_by_class"].values())
    assert many["memory_estimate_bytes"] - few["memory_estimate_bytes"] == links * 100 * 32
    one, nine = checks(sim, study, "sweep.node.memory_domains=1, 9")
    assert nine["memory_estimate_bytes"] - one["memory_estimate_bytes"] == RANKS * 8 * 8


def test_an_estimate_says_if_the_run_may_grow_longer(sim):
    def warnings(*words):
        return sim.call("check", *words).stdout.count("that is for the first attempt")

    assert warnings(SMALL) == warnings(quiet_study(sim, "workload = barrier\n")) == 0
    assert warnings(SMALL, "run.warmup=auto") == warnings(SMALL, "run.measure=auto") == 1
    assert warnings(SMALL, "sweep.run.warmup=1us,auto") == 1
