"""The collectives that know the topology: each shows the effect for which it exists, and they travel well."""

import pytest
from harness import SMALL, check, labels

KIB = 1024
FAST_HOSTS = "link.host.bandwidth=512GB/s"
TREES = ["global_first", "local_first", "two_tier"]
EVERY = [(workload, tree) for workload in ("scatter", "gather") for tree in TREES]
EVERY += [(workload, "two_tier") for workload in ("broadcast", "reduce", "allgather", "reduce_scatter")]
EVERY += [("broadcast", "forest"), ("allgather", "topology_ring"), ("allreduce", "paard")]


def study(sim, **keys):
    """By default on all 72 nodes, in a random order."""
    where = {} if "endpoints" in keys else {"placement": "random"}
    text = "".join(f"{key} = {value}\n" for key, value in (where | keys).items())
    network = SMALL.read_text().partition("[traffic]")[0]
    return sim.study(f"{network}[routing]\nalgorithm = minimal\n[job.a]\n{text}")


def times(sim, workload, algorithms, *overrides, size="36KiB", **keys):
    config = study(sim, workload=workload, size=size, **keys)
    runs = (sim.run(config, f"job.a.algorithm={name}", *overrides) for name in algorithms.split())
    return [run["jobs"]["a"]["completion_ns"] for run in runs]


def link_bytes(sim, workload, algorithm, size, **keys):
    """What each local and each global link carries."""
    name = f"{algorithm}.h5"
    sim.run(study(sim, workload=workload, algorithm=algorithm, size=f"{size}B", **keys), out=name)
    with sim.open(name) as file:
        table = file["runs/0/links"]
        return [table["bytes"][labels(table, "class") == kind] for kind in ("local", "global")]


@pytest.mark.parametrize(
    ("workload", "algorithms", "passes"),
    [
        ("broadcast", "two_tier binomial", 2),
        ("reduce", "two_tier binomial", 2),
        ("allgather", "two_tier ring", 1),
        ("reduce_scatter", "two_tier ring", 1),
        ("allreduce", "paard rabenseifner ring", 2),
    ],
)
def test_on_a_whole_machine_long_vectors_move_at_nearly_the_host_links_rate(sim, workload, algorithms, passes):
    """The vector passes a host link, of 64 B a nanosecond, that many times in a row."""
    ours, *baselines = times(sim, workload, algorithms)
    assert ours == pytest.approx(passes * 36 * KIB / 64, rel=0.3)
    assert ours < min(baselines) / 3


@pytest.mark.parametrize(("workload", "algorithm", "passes"), [("allgather", "two_tier", 1), ("allreduce", "paard", 2)])
def test_every_global_link_carries_one_segment_straight_from_its_gateway(sim, workload, algorithm, passes):
    """Each node gets 8 segments and 7 blocks, of which 6 and 6 come from other routers of its group."""
    local, across = link_bytes(sim, workload, algorithm, 72 * 64)
    assert list(across) == [passes * 8 * 64] * 72
    assert local.sum() == passes * 72 * 6 * (8 * 64 + 64)


def test_gateways_lose_to_a_ring_in_two_groups(sim):
    ours, ring = times(sim, "allgather", "two_tier ring", endpoints="0-15")
    assert ours > 2 * ring


def test_the_ordered_ring_enters_each_group_once(sim):
    _, across = link_bytes(sim, "allgather", "topology_ring", 72 * 64)
    assert list(across[across > 0]) == [71 * 64] * 9
    ours, ring = times(sim, "allgather", "topology_ring ring")
    assert ours < ring / 3


@pytest.mark.parametrize("workload", ["scatter", "gather"])
def test_scatters_down_the_trees_spare_the_global_links(sim, workload):
    """Among 9 groups, a binomial tree moves segment i once for each bit of i."""
    found = {name: link_bytes(sim, workload, name, 72 * 64, root=17) for name in ["binomial", *TREES]}
    across = {name: links[1].sum() for name, links in found.items()}
    assert across["local_first"] == across["two_tier"] == 64 * 64
    assert across["global_first"] == 8 * 64 * sum(i.bit_count() for i in range(9)) < across["binomial"] / 1.5
    # To the three other routers at home, with their two groups each, and to three routers of every other group.
    assert found["two_tier"][0].sum() == (3 * (2 + 16) + 8 * 3 * 2) * 64


def test_the_two_tier_scatter_needs_fast_host_links_and_never_beats_the_linear_one(sim):
    linear, *trees, binomial = times(sim, "scatter", " ".join(["linear", *TREES, "binomial"]), size="144KiB")
    assert linear < min(trees) and max(trees) < binomial < 1.25 * linear
    linear, ours, binomial = times(sim, "scatter", "linear two_tier binomial", FAST_HOSTS, size="144KiB")
    assert linear < ours < binomial / 2


def test_a_forest_mends_local_first_where_the_root_is_alone_in_its_group(sim):
    forest, local_first, binomial = times(
        sim, "broadcast", "forest local_first binomial", size="16KiB", endpoints="0, 8-71"
    )
    assert forest < 0.8 * local_first and forest < binomial
    across = {name: link_bytes(sim, "broadcast", name, 640)[1].sum() for name in ("forest", "binomial")}
    assert across["forest"] == 8 * 640 < across["binomial"] / 5


@pytest.mark.parametrize(("workload", "algorithm"), EVERY)
def test_check_foresees_their_events_and_time(sim, workload, algorithm):
    config = study(sim, workload=workload, algorithm=algorithm, size="9KiB", nodes=50, ranks_per_node=2)
    found, run = check(sim, config), sim.run(config)
    assert 0.5 < found["events_estimate"] / run["events"] < 2
    assert 0.5 < found["simulated_estimate_ns"] / run["end_ns"] < 2


def test_they_give_one_digest_when_resumed_on_other_ranks(sim):
    """A group has more nodes than one step has room for, and every message waits for its receive."""
    steps = ", ".join(f"{workload} algorithm={algorithm} size=700B" for workload, algorithm in EVERY)
    steps += ", allreduce algorithm=paard communicators=2, halo mapping=shuffled_blocks tile=2x1 dimensions=2 size=8B"
    config = study(sim, workload="sequence", steps=steps, endpoints="0-37, 40, 85")
    overrides = ["topology.endpoints_per_router=10", "nic.rendezvous_size=0B"]
    whole = sim.run(config, *overrides)
    sim.call(config, *overrides, f"checkpoint.stop_at={int(whole['end_ns'] * 0.4)}ns", "-o", "none", status=4)
    resumed = sim.run("resume", "study.ckpt", ranks=3)
    assert (resumed["digest"], resumed["jobs"]) == (whole["digest"], whole["jobs"])


def test_too_many_groups_for_gateways_are_refused(sim):
    text = "[topology]\ntype = torus\ndimensions = 17x16x16\nrouters_per_group = 1\n"
    config = sim.study(text + "[job.a]\nworkload = allreduce\nalgorithm = paard\n")
    sim.refused("check", config, naming=["job.a.algorithm", "at most 4096 groups"])
