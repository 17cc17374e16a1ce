"""`check` foresees the memory of jobs: a run stays under its ceiling, and takes at least most of the lower figure."""

import pytest
from harness import check, is_sanitized

RANKS = 72
ONE_WAY = "workload = incast\nsize = 8B\nranks_per_node = 4\niterations = 150\nbarrier_every = 0\n"


def goal_trace():
    """Every message waits at a receiver that computes first."""
    blocks = []
    for rank in range(RANKS):
        sends = [f"send 8b to {(rank + 9) % RANKS} tag {tag}" for tag in range(600)]
        receives = [f"r{tag}: recv 8b from -1 tag {tag}\nr{tag} requires work" for tag in range(600)]
        blocks.append("\n".join([f"rank {rank} {{", "work: calc 100000 cpu 1", *sends, *receives, "}\n"]))
    return f"num_ranks {RANKS}\n" + "".join(blocks)


def connection_matrix():
    lines = [f"{flow % RANKS}->{(flow + 1 + flow // RANKS % 71) % RANKS} start 0 size 8\n" for flow in range(50_000)]
    return f"Nodes {RANKS}\nConnections {len(lines)}\n" + "".join(lines)


JOBS = {
    "stream": "workload = stream\nsize = 8B\nranks_per_node = 8\nwindow = 200\n",
    "rendezvous": "workload = stream\nsize = 8B\nwindow = 1500\n[nic]\nrendezvous_size = 4B\n",
    "get": "workload = get\nwindow = 2000\n",
    "halo": "workload = halo\nsize = 8B\nedge_size = 8B\ncorner_size = 8B\nranks_per_node = 24\n",
    "sequence": "workload = sequence\nsteps = barrier, stream size=8B window=1500\n",
    "senders that run ahead": ONE_WAY + "[nic]\nreceive_overhead = 20ns\n",
    "pair matrix": "workload = pair_matrix\nnodes = 2\nsize = 8B\nwindow = 50000\n",
    "overloaded": "workload = synthetic\nsize = 4B\nload = 1\npattern = incast\n"
    "[run]\nwarmup = 0us\nmeasure = 1us\ndrain = 0us\n",
    "goal": "workload = goal\nfile = trace\n",
    "flows": "workload = flows\nfile = trace\n",
    "flows under windows": "workload = flows\nfile = trace\n[congestion]\ncontrol = share\n",
}


@pytest.mark.large
@pytest.mark.parametrize("name", JOBS)
def test_a_job_takes_memory_between_the_estimate_and_the_ceiling(sim, name):
    if is_sanitized(sim):
        pytest.skip("the sanitizer's own memory is not foreseen")
    if "trace" in JOBS[name]:
        (sim.folder / "trace").write_text(goal_trace() if name == "goal" else connection_matrix())
    config = sim.study("[job.a]\n" + JOBS[name], name="study.ini")
    network = [
        f"topology.{key}" for key in ("endpoints_per_router=2", "routers_per_group=4", "global_links_per_router=2")
    ]

    def foreseen(*words):
        return check(sim, *words)

    idle = sim.study("[job.a]\nworkload = barrier\n", name="idle.ini")
    found, found_idle = foreseen(config, *network), foreseen(idle, *network)
    # The program's own share differs between machines, so only what the job adds to an idle one is compared.
    taken = sim.run(config, *network)["peak_memory_bytes"] - sim.run(idle, *network)["peak_memory_bytes"]
    assert taken > 8e6
    assert 0.8 * (found["memory_estimate_bytes"] - found_idle["memory_estimate_bytes"]) < taken
    assert taken < found["memory_full_buffers_bytes"] - found_idle["memory_estimate_bytes"]
