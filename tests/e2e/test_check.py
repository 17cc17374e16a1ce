"""`dfpdes check`: its bounds against closed forms and real runs, its estimates, and its command line."""

import pytest
from harness import MEDIUM, SMALL, balanced, check, checks, is_sanitized

ADVERSARIAL = "traffic.pattern=adversarial"
VIA_ROUTER = ("routing.algorithm=valiant", "routing.via=router")
VIA_GROUP = ("routing.algorithm=valiant", "routing.via=group")
FACTS = ["host_links", "local_links", "global_links", "diameter", "global_bandwidth_GBps", "bisection_bandwidth_GBps"]


def test_it_describes_the_network_and_writes_nothing(sim):
    found = check(sim, MEDIUM)
    assert (found["endpoints"], found["routers"], found["groups"], found["runs"]) == (1056, 264, 33, 1)
    assert found["links_by_class"] == {"host": 1056, "local": 33 * 28, "global": 33 * 32 // 2}
    assert found["global_bandwidth_GBps"] == 528 * 2 * 64
    # 16 groups on either side, and the middle one halved: 16 of its local cables are cut, and in the absolute
    # arrangement none of its global ones.
    assert found["bisection_bandwidth_GBps"] == (16 * 16 + 16) * 2 * 64
    assert (found["diameter"], found["virtual_channels"], found["lookahead_ns"]) == (3, 2, 102)
    assert found["deadlock_free"] is True
    assert not list(sim.folder.iterdir())


def test_a_run_reports_the_same_facts(sim):
    found, result = check(sim, SMALL), sim.run(SMALL, out="out.h5")
    with sim.open("out.h5") as file:
        for name in FACTS:
            assert found[name] == result[name] == file["summary"][name][0]


@pytest.mark.parametrize(
    ("overrides", "bound", "bottleneck"),
    [
        ([], 1, "host"),
        ([ADVERSARIAL], 1 / 32, "global"),
        ([ADVERSARIAL, "traffic.load=0"], 1 / 32, "global"),
        ([ADVERSARIAL, "nic.header_size=16B"], 1 / 32 * 64 / 80, "global"),
        ([ADVERSARIAL, "link.global.bandwidth=32GB/s"], 1 / 64, "global"),
        ([ADVERSARIAL, "topology.groups=17"], 2 / 32, "global"),
        ([ADVERSARIAL, *VIA_ROUTER, "link.local.bandwidth=128GB/s"], 31 / 64, "global"),
        # Four groups enter at one router and all leave by the next, each with 32/31 of a host link. That local link
        # also carries 16/31 from the one router's own endpoints, and as much to the other's.
        ([ADVERSARIAL, "traffic.shift=4", *VIA_GROUP], 31 / 160, "local"),
    ],
)
def test_the_bound_follows_the_closed_form(sim, overrides, bound, bottleneck):
    found = check(sim, MEDIUM, *overrides)
    assert found["throughput_bound"] == pytest.approx(bound)
    assert found["bottleneck"] == bottleneck


@pytest.mark.parametrize("routing", [(), VIA_GROUP, VIA_ROUTER])
@pytest.mark.parametrize("pattern", ["uniform", "adversarial", "permutation", "hot-spot", "incast"])
def test_at_half_the_bound_the_busiest_link_is_half_busy(sim, routing, pattern):
    words = (*routing, f"traffic.pattern={pattern}")
    bound = check(sim, SMALL, *words)["throughput_bound"]
    result = sim.run(SMALL, *words, f"traffic.load={bound / 2}", "run.measure=8us", out="out.h5")
    with sim.open("out.h5") as file:
        busiest = file["runs/0/links"]["bytes"].max() / (64 * 8000)
    assert busiest == pytest.approx(0.5, rel=0.06)
    assert not result["saturated"]


def test_an_adaptive_routing_has_no_bound(sim):
    assert "throughput_bound" not in check(sim, SMALL, "routing.algorithm=ugal")
    assert "no bound" in sim.call("check", SMALL, "routing.algorithm=ugal").stdout


def test_a_large_network_is_bounded_exactly_and_proved_on_a_smaller_one(sim):
    words = (*balanced(10), ADVERSARIAL, *VIA_ROUTER)
    found = check(sim, SMALL, *words)
    assert found["endpoints"] == 40200
    assert found["throughput_bound"] == pytest.approx(199 / 400)
    assert found["deadlock_free"] is True
    assert found["proof"]["on_smaller_network"] is True
    assert "smaller network of the same shape" in sim.call("check", SMALL, *words).stdout


@pytest.mark.parametrize("routing", [(), VIA_GROUP, VIA_ROUTER])
def test_the_events_are_foreseen(sim, routing):
    assert check(sim, SMALL, *routing)["events_estimate"] == pytest.approx(sim.run(SMALL, *routing)["events"], rel=0.05)


def test_the_memory_is_foreseen(sim):
    if is_sanitized(sim):
        pytest.skip("the sanitizer's own memory hides the program's")
    words = (*balanced(14), "traffic.load=0.02", "run.warmup=0ns", "run.measure=250ns", "run.drain=0ns")
    found = check(sim, SMALL, *words)
    taken = sim.run(SMALL, *words, out="large.h5")["peak_memory_bytes"]
    assert found["memory_estimate_bytes"] == pytest.approx(taken, rel=0.2)
    assert found["memory_full_buffers_bytes"] > 256 * 48 * found["global_links"] * 2 * found["virtual_channels"]


def test_a_run_that_cannot_fit_in_physical_memory_is_refused(sim):
    sim.refused(SMALL, *balanced(120), "traffic.load=1", naming=["not enough memory", "topology"], status=1)


def test_check_only_warns_of_a_run_that_cannot_fit(sim):
    done = sim.call("check", SMALL, *balanced(70), "traffic.load=1", "link.global.latency=1ms", "run.measure=1ms")
    assert "would be refused: not enough memory" in done.stderr
    assert "too large to work out every link's load" in done.stdout


def test_each_run_of_a_sweep_is_checked(sim):
    study = sim.study(
        "[traffic]\npattern = adversarial\n"
        "[sweep]\nrouting.algorithm = minimal, ugal\ntopology.groups = 5, 9\ntraffic.load = 0.01:0.03:0.01\n",
        base=SMALL,
    )
    runs = checks(sim, study)
    assert [found["runs"] for found in runs] == [12] * 12
    for found in runs:
        assert found == check(sim, study, *(f"{key}={value}" for key, value in found["sweep"].items())) | {
            "runs": 12,
            "sweep": found["sweep"],
        }
    assert {round(found.get("throughput_bound", 0), 9) for found in runs} == {0, 1 / 8, 2 / 8}
    report = sim.call("check", study).stdout
    assert "12 runs" in report
    assert report.count("traffic.load=0.03") == 4


def test_bad_input_is_refused_as_in_a_run(sim):
    sim.refused("check", SMALL, "routing.algorithm=valient", naming="valiant")
    sim.refused("check", SMALL, "-o", "out.h5", naming="--json")
    sim.refused("check", naming="no configuration")
    assert "dfpdes check" in sim.call("--help").stdout


@pytest.mark.parametrize("words", [["partition.file=lost", "partition.method=file"], ["partition.profile=lost"]])
def test_check_misses_a_partition_file_as_a_run_would(sim, words):
    sim.refused("check", SMALL, *words, naming=["command line: partition.", "lost cannot be read"])


def test_one_of_a_kind_is_singular(sim):
    study = sim.study("[topology]\nendpoints_per_router = 2\nrouters_per_group = 1\ngroups = 1\n")
    for said in sim.call("check", study).stdout, sim.call(study, "-o", "none").stdout:
        assert "1 router, 1 group;" in said and "on 1 VC," in said


@pytest.mark.parametrize(("routing", "blames_queues"), [("ecmp", False), ("spray", False), ("ugal", True)])
def test_a_missing_bound_is_put_down_to_queues_only_if_they_are_read(sim, routing, blames_queues):
    said = sim.call("check", SMALL, f"routing.algorithm={routing}").stdout
    assert "no bound" in said and ("depend on the queues" in said) == blames_queues
