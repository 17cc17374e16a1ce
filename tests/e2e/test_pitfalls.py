"""Situations in which network simulators are known to hang, starve a source or lose count."""

import pytest
from drawing import ELEMENTS, ROUTINGS_ON
from harness import SMALL, assert_same_results, check
from replaying import LOOKAHEAD, NEAR, NETWORK, goal, messages, study

SMALL_XC = [
    "topology.type=cray_xc",
    "topology.groups=3",
    "topology.chassis_per_group=2",
    "topology.routers_per_chassis=3",
]


@pytest.mark.parametrize("algorithm", ELEMENTS["routing.algorithm"])
def test_every_routing_refuses_one_vc_too_few_and_names_the_number(sim, algorithm):
    networks = {
        "dragonfly": ["topology.routers_per_group=4", "topology.global_links_per_router=2"],
        "dragonfly_plus": ["topology.type=dragonfly_plus", "topology.groups=4"],
        "cray_xc": SMALL_XC,
        "percs": ["topology.type=percs", "topology.routers_per_drawer=2", "topology.global_links_per_router=1"],
        "torus": ["topology.type=torus", "topology.dimensions=4x4"],
        "fat_tree": ["topology.type=fat_tree", "topology.radix=4"],
    }
    network = next(keys for name, keys in networks.items() if algorithm in ROUTINGS_ON[name])
    words = [sim.study(""), f"routing.algorithm={algorithm}", *network]
    found = check(sim, *words)
    needed = found["virtual_channels"]
    assert found["deadlock_free"] is True
    naming = ["virtual_channels", f"needs {needed}" if needed > 1 else "1"]
    sim.refused(*words, f"router.virtual_channels={needed - 1}", naming=naming)


def test_collectives_on_overlapping_nodes_keep_their_jobs_and_rounds_apart(sim):
    """Endpoints 0 and 1 share a router and the others are far away, so messages of later rounds arrive early."""
    jobs = {"a": ("0, 1, 30, 60", 8, 640), "b": ("1, 0, 45, 30", 24, 64)}
    text = "".join(
        f"[job.{name}]\nworkload = sequence\nendpoints = {nodes}\niterations = 5\n"
        f"steps = allreduce size={first}B, allreduce size={second}B\n"
        for name, (nodes, first, second) in jobs.items()
    )
    rows = messages(sim, sim.study(NETWORK + text))
    for job, (_, first, second) in enumerate(jobs.values()):
        own = rows[rows["job"] == job]
        own = own[own["sent_ps"].argsort(kind="stable")]
        for rank in range(4):
            sent = own[own["from_rank"] == rank]
            assert list(sent["bytes"]) == [first, first, second, second] * 5
            # In recursive doubling a rank's next send needs the same step's message from the partner of that step.
            for step, (message, following) in enumerate(zip(sent, sent[1:], strict=False)):
                answer = own[own["from_rank"] == message["to_rank"]][step]
                assert answer["to_rank"] == rank and answer["arrived_ps"] <= following["sent_ps"]


def test_more_ranks_than_groups_with_jobs_and_every_output(sim):
    config = sim.study("[job.a]\nworkload = alltoall\nnodes = 9\nplacement = random\nsize = 2KiB\n", SMALL)
    words = [config, "topology.groups=2", "output.trace_packets=1", "output.window_profile=true", "run.slowdown=true"]
    sim.run(*words, "output.sample_interval=5ns", out="one.h5")
    sim.run(*words, "output.sample_interval=5ns", out="four.h5", ranks=4)
    assert_same_results(sim.folder / "one.h5", sim.folder / "four.h5")


def test_a_run_ends_with_its_one_message_however_fine_the_samples_and_late_the_end(sim):
    config = study(sim, goal("send 64b to 1", "recv 64b from 0"))
    result = sim.run(config, "output.sample_interval=1ns", "run.measure=1000s", "run.drain=1000s", out="one.h5")
    assert result["jobs"]["a"]["completion_ns"] == NEAR
    assert result["end_ns"] <= NEAR + 2 * LOOKAHEAD and result["events"] < 100
    with sim.open("one.h5") as file:
        assert len(file["runs/0/series"]) <= result["end_ns"] + 1


def test_100_packets_are_pipelined_over_a_long_link(sim):
    config = study(sim, goal("send 6400b to 1", "recv 6400b from 0"), "endpoints = 0, 1")
    two_routers = ["endpoints_per_router=1", "routers_per_group=1", "global_links_per_router=1"]
    result = sim.run(config, *(f"topology.{key}" for key in two_routers), "link.global.latency=50us")
    assert result["jobs"]["a"]["completion_ns"] == 1 + 2 + 50_000 + 2 + 1 + 100


def test_a_key_of_another_topology_is_refused(sim):
    sim.refused(SMALL, "topology.chassis_per_group=2", naming=["chassis_per_group", "dragonfly"])
    sim.refused(sim.study("[topology]\ntype = cray_xc\narrangement = relative\n"), naming=["study.ini:3", "cray_xc"])


def test_a_sweep_past_saturation_flags_its_runs_and_bounds_their_drains(sim):
    results = sim.results(SMALL, "traffic.pattern=adversarial", "sweep.traffic.load=0.05,0.3,1")  # The limit is 1/8.
    assert [result["saturated"] for result in results] == [False, True, True]
    assert all(result["end_ns"] <= 5000 for result in results)
    assert results[0]["latency_mean_ns"] > 0
    assert results[1]["latency_mean_ns"] is results[2]["latency_mean_ns"] is None
