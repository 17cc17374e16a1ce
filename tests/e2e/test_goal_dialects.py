"""GOAL as its tools write it: wildcards in unsigned form, and cpus and nics beyond 255."""

import pytest
from harness import SMALL, assert_same_results

WILDCARDS = ["-1", str(2**32 - 1), str(2**64 - 1)]


def study(sim, *blocks, keys=""):
    """Each block is a rank's statements, parted by semicolons."""
    body = "".join(f"rank {rank} {{\n{block.replace(';', chr(10))}\n}}\n" for rank, block in enumerate(blocks))
    (sim.folder / "app.goal").write_text(f"num_ranks {len(blocks)}\n{body}")
    return sim.study(f"[job.app]\nworkload = goal\nfile = app.goal\n{keys}", SMALL)


def job_of(sim, config):
    return sim.run(config, "traffic.load=0")["jobs"]["app"]


@pytest.mark.parametrize("wild", WILDCARDS)
def test_a_wildcard_in_any_spelling_takes_any_tag_and_any_source(sim, wild):
    def job(source, tag):
        return job_of(sim, study(sim, "", "send 8b to 2 tag 7", f"recv 8b from {source} tag {tag}"))

    assert job(1, wild) == job(wild, 7) == job(wild, wild) == job(1, 7)


@pytest.mark.parametrize("tag", [2**32 - 2, 2**32, 10 * (2**32 - 1), 2**64 - 2])
def test_a_tag_beside_a_wildcard_is_a_tag(sim, tag):
    sim.call(study(sim, "send 8b to 1 tag 7", f"recv 8b from 0 tag {tag}"), "-o", "none", status=3)


@pytest.mark.parametrize("statement", [f"recv 8b from 0 tag {2**64}", "recv 8b from -12", f"calc 1 cpu {2**32}"])
def test_what_lies_beyond_is_refused(sim, statement):
    sim.refused(study(sim, statement), naming=("app.goal:3:", "must be a whole number"))


@pytest.mark.parametrize(("cpus", "ns"), [((0, 256), 40), ((256, 256), 70), ((65536, 0), 40), ((2**32 - 1, 255), 40)])
def test_cpus_of_any_number_work_side_by_side(sim, cpus, ns):
    assert job_of(sim, study(sim, f"calc 30 cpu {cpus[0]};calc 40 cpu {cpus[1]}"))["completion_ns"] == ns


def test_a_rank_may_have_thousands_of_cpus(sim):
    twice = ";".join(f"calc 50 cpu {1000 * (i * 7 % 3000)}" for i in range(6000))
    assert job_of(sim, study(sim, twice))["completion_ns"] == 100


def test_a_receive_spends_its_overhead_on_its_own_cpu(sim):
    def completion_ns(cpu):
        config = study(sim, "send 8b to 1", f"calc 9000 cpu 300;recv 8b from 0 cpu {cpu}", keys=overhead)
        return job_of(sim, config)["completion_ns"]

    overhead = "[nic]\nreceive_overhead = 1us\n"
    assert [completion_ns(cpu) for cpu in (300, 300 - 256, 300 + 65536)] == [10000, 9000, 9000]


def test_memory_follows_the_cpus_that_are_used(sim):
    def peak_bytes(cpu):
        config = study(sim, *[f"calc 5 cpu {cpu}"] * 4000, keys="ranks_per_node = 64\n")
        return sim.run(config, "traffic.load=0")["peak_memory_bytes"]

    # A place for every cpu up to 255 would take 25 MB.
    assert max(peak_bytes(255), peak_bytes(2**32 - 1)) < peak_bytes(0) + 8e6


def test_a_nic_above_255_is_a_rank_of_the_job(sim):
    blocks = "send 8b to 1 nic 299", "recv 8b from 0 nic 299"
    job = job_of(sim, study(sim, *blocks, keys="layout = node\nranks_per_node = 300\n"))
    assert (job["ranks"], job["messages"]) == (600, 1)
    assert job_of(sim, study(sim, *blocks, keys="layout = gpu\n"))["ranks"] == 2


def test_busy_cpus_are_saved_and_resumed(sim):
    work = ";".join(f"calc 400 cpu {cpu};send 8b to 1 cpu {cpu};calc 300 cpu {cpu}" for cpu in (70000, 0, 300))
    receives = ";".join(f"recv 8b from 0 cpu {cpu}" for cpu in (999, 999, 256))
    config = study(sim, work, receives, keys="[nic]\nreceive_overhead = 1us\n")
    sim.run(config, out="whole.h5")
    for stop in ("200ns", "900ns"):
        sim.call(config, f"checkpoint.stop_at={stop}", "-o", f"{stop}.h5", status=4)
        sim.call("resume", f"{stop}.ckpt")
        assert_same_results(sim.folder / "whole.h5", sim.folder / f"{stop}.h5")
