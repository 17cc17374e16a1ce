"""The MPI libraries' choices, windows of exchanges, sub-communicators and bus bandwidth."""

import pytest
from harness import check

LATENCY_NS, LINE_GBPS = 1000, 25
ONE_SWITCH = f"""
[topology]
groups = 1
routers_per_group = 1
endpoints_per_router = 32
[link]
latency = {LATENCY_NS}ns
[router]
delay = 0ns
[nic]
packet_size = 1000B
"""


def study(sim, **keys):
    return sim.study(ONE_SWITCH + "[job.a]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items()))


def job(sim, *overrides, **keys):
    return sim.run(study(sim, **keys), *overrides, out="a.h5")["jobs"]["a"]


def chosen(sim, library, **keys):
    return check(sim, study(sim, **keys), f"mpi.library={library}")["jobs"]["a"]


@pytest.mark.parametrize(
    ("workload", "ranks", "size", "algorithm"),
    [
        ("allreduce", 16, 2048, "recursive_doubling"),
        ("allreduce", 16, 2049, "rabenseifner"),
        ("reduce", 16, 2048, "binomial"),
        ("reduce", 16, 2049, "rabenseifner"),
        ("allgather", 16, 524287, "recursive_doubling"),
        ("allgather", 16, 524288, "ring"),
        ("allgather", 12, 81919, "bruck"),
        ("allgather", 12, 81920, "ring"),
        ("broadcast", 16, 12287, "binomial"),
        ("broadcast", 7, 10**6, "binomial"),
        ("broadcast", 16, 12288, "scatter_doubling"),
        ("broadcast", 12, 12288, "scatter_allgather"),
        ("broadcast", 16, 524288, "scatter_allgather"),
        ("reduce_scatter", 16, 524287, "recursive_halving"),
        ("reduce_scatter", 16, 524288, "pairwise"),
        ("alltoall", 16, 16 * 256, "bruck"),
        ("alltoall", 7, 7, "linear"),
        ("alltoall", 16, 16 * 32768, "linear"),
        ("alltoall", 16, 16 * 32769, "pairwise"),
    ],
)
def test_the_default_follows_mpichs_published_thresholds(sim, workload, ranks, size, algorithm):
    assert chosen(sim, "mpich", workload=workload, nodes=ranks, size=f"{size}B")["algorithm"] == algorithm


def test_a_sequence_gets_each_steps_choice_and_the_output_names_it(sim):
    steps = (
        "allreduce size=8B, compute 1us, allreduce size=4KiB, halo, allreduce size=1MiB, alltoall algorithm=pairwise"
    )
    keys = {"workload": "sequence", "steps": steps, "nodes": 4, "ranks_per_node": 4}
    cray = "allreduce shared_memory, allreduce node_aware, allreduce rabenseifner, alltoall pairwise"
    assert chosen(sim, "cray_mpich", **keys)["algorithm"] == cray
    assert chosen(sim, "none", **keys)["algorithm"].count("recursive_doubling") == 3
    assert "allreduce (rabenseifner)" in sim.call(study(sim, workload="allreduce", size="4KiB"), "-o", "none").stdout


def test_auto_is_the_same_run_as_the_algorithm_that_it_names(sim):
    auto = sim.run(study(sim, workload="alltoall", ranks_per_node=2, size="64kB"))
    named = sim.run(study(sim, workload="alltoall", ranks_per_node=2, size="64kB", algorithm="linear", window=32))
    assert auto["digest"] == named["digest"]


def test_crays_alltoall_takes_its_own_routing_mode_unless_the_user_sets_one(sim):
    text = "[topology]\ngroups = 1\n[job.a]\nworkload = alltoall\nnodes = 8\nranks_per_node = 2\nsize = 256KiB\n"
    config = sim.study(text, base="machines/cray-xc.ini")

    def digest(*keys):
        return sim.run(config, *keys)["digest"]

    assert digest() == digest("job.a.routing_mode=adaptive_1") != digest("job.a.routing_mode=adaptive_0")
    assert digest("mpi.alltoall_bias=false") == digest("job.a.routing_mode=adaptive_0")
    assert digest("routing.mode=min_hash") == digest("job.a.routing_mode=min_hash")


@pytest.mark.parametrize(("window", "batches"), [("auto", 1), (31, 1), (16, 2), (8, 4), (1, 31)])
def test_a_linear_alltoall_pays_one_latency_for_each_window(sim, window, batches):
    got = job(sim, workload="alltoall", algorithm="linear", window=window, size="32kB")
    assert got["completion_ns"] == pytest.approx(31 * 1000 / LINE_GBPS + batches * 2 * LATENCY_NS)


def test_a_linear_alltoall_may_have_more_exchanges_than_a_step_has_transfers(sim):
    got = job(sim, "nic.rendezvous_size=10B", workload="alltoall", algorithm="linear", ranks_per_node=4, size="12800B")
    assert got["messages"] == 128 * 127 and got["completion_ns"] < 2 * (4 * 124 * 100 / LINE_GBPS + 6 * LATENCY_NS)


@pytest.mark.parametrize(("split", "communicator_of"), [("strided", lambda r: r % 4), ("blocks", lambda r: r // 6)])
@pytest.mark.parametrize("ranks_per_node", [1, 2, 3, 4, 12])
def test_communicators_keep_to_themselves(sim, split, communicator_of, ranks_per_node):
    shape = {"nodes": 24 // ranks_per_node, "ranks_per_node": ranks_per_node, "communicators": 4, "split": split}
    got = job(sim, workload="broadcast", algorithm="node_aware", root=5, **shape)
    with sim.open("a.h5") as file:
        rows = file["runs/0/messages"][()]
    assert got["messages"] == 4 * 5 == len(set(rows["to_rank"]))
    assert (communicator_of(rows["from_rank"]) == communicator_of(rows["to_rank"])).all()


def test_communicators_run_at_once_and_each_has_its_own_choice_and_ring(sim):
    one = job(sim, workload="allreduce", nodes=8)
    four = job(sim, workload="allreduce", nodes=32, communicators=4)
    assert four["completion_ns"] == one["completion_ns"]
    assert chosen(sim, "mpich", workload="alltoall", size="8B", communicators=8)["algorithm"] == "linear"
    (sim.folder / "a.h5").unlink()
    job(sim, workload="random_ring", size="8B", communicators=2)
    with sim.open("a.h5") as file:
        rows = file["runs/0/messages"][()]
    rings = [{(r["from_rank"] // 2, r["to_rank"] // 2) for r in rows if r["to_rank"] % 2 == i} for i in (0, 1)]
    assert len(rings[0]) == 32 and rings[0] != rings[1]


@pytest.mark.parametrize(
    ("workload", "algorithm"),
    [("allreduce", "ring"), ("allgather", "ring"), ("reduce_scatter", "ring"), ("alltoall", "pairwise")],
)
@pytest.mark.parametrize("ranks", [2, 5])
def test_the_bus_bandwidth_of_a_long_ring_is_the_links_rate(sim, workload, algorithm, ranks):
    got = job(
        sim, "nic.packet_size=16kB", workload=workload, algorithm=algorithm, nodes=ranks, size="80MB", iterations=2
    )
    assert got["bus_bandwidth_GBps"] == pytest.approx(LINE_GBPS, rel=0.01)
    assert got["bandwidth_GBps"] == pytest.approx(2 * 80e6 / got["completion_ns"])


def test_a_reduction_is_timed_at_its_root_and_a_ping_pong_has_no_bus_bandwidth(sim):
    got = job(sim, "nic.packet_size=16kB", workload="reduce", algorithm="binomial", nodes=16, size="16MB")
    assert got["bus_bandwidth_GBps"] == pytest.approx(LINE_GBPS / 4, rel=0.01)
    assert job(sim, workload="pingpong")["bus_bandwidth_GBps"] is None


@pytest.mark.parametrize(
    ("keys", "naming"),
    [
        ({"workload": "allreduce", "communicators": 5}, "5 does not divide the job's 32 ranks"),
        ({"workload": "reduce", "communicators": 4, "root": 8}, "a communicator's last rank is 7"),
        ({"workload": "allgather", "algorithm": "recursive_doubling", "nodes": 6}, "power of two"),
    ],
)
def test_impossible_collectives_are_refused(sim, keys, naming):
    sim.refused(study(sim, **keys), naming=naming)
