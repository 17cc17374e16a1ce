"""run.resolution = auto. The references are a link's rate, and the same study at the exact resolution."""

import json
import subprocess
import sys

import numpy as np
import pytest
from harness import PROGRAM, ROOT, assert_same_results, balanced, check
from pytest import approx

AUTO = "run.resolution=auto"
MACHINES = ROOT / "configs" / "machines"
SHAPE = "groups = 3\nrouters_per_group = 4\nendpoints_per_router = 2\nglobal_links_per_router = 1\n"
VICTIM = "[job.victim]\nworkload = allreduce\nnodes = 4\nsize = 8B\niterations = 10\nstart = 50us\nplacement = random\n"
UNCONTROLLED = "congestion.control=none"


def pairs(nodes, size, name="bulk", more=""):
    keys = f"workload = bisection\nnodes = {nodes}\nsize = {size}\niterations = 1\nplacement = random\n"
    return f"[job.{name}]\n{keys}{more}"


def slingshot(sim, text, cables=2):
    return sim.study(f"[topology]\n{SHAPE}links_per_group_pair = {cables}\n{text}", base=MACHINES / "shandy.ini")


def both(sim, study, *overrides):
    return sim.run(study, *overrides), sim.run(study, *overrides, AUTO)


def took(result, job="bulk"):
    return result["jobs"][job]["completion_ns"]


@pytest.mark.parametrize("router", ["ideal", "crossbar"])
@pytest.mark.parametrize("gibibytes", [1, 64])
def test_a_lone_transfer_takes_its_size_over_the_rate_in_few_events(sim, router, gibibytes):
    study = sim.study("[link]\nbandwidth = 10GB/s\n[nic]\npacket_size = 4KiB\n" + pairs(2, f"{gibibytes}GiB"))
    result = sim.run(study, *balanced(2), "routing.algorithm=minimal", f"router.model={router}", AUTO)
    packets = 2 * gibibytes * 2**30 // 4096
    assert took(result) == approx(gibibytes * 2**30 / 10, rel=0.01)
    assert result["packets_delivered"] == packets and result["events"] < packets / 10
    assert result["resolution"] == "auto" and result["longest_train"] >= 512


@pytest.mark.parametrize("setting", ["router.model=ideal", "router.model=crossbar", "congestion.control=share"])
def test_bulk_transfers_take_their_exact_time_in_a_fiftieth_of_the_events(sim, setting):
    exact, coarse = both(sim, slingshot(sim, pairs(12, "64MiB")), setting)
    assert took(coarse) == approx(took(exact), rel=0.05)
    assert exact["events"] > 50 * coarse["events"]


def network(sim, routing, text, **shape):
    keys = "".join(f"{key} = {value}\n" for key, value in shape.items())
    return sim.study(f"[topology]\n{keys}[nic]\npacket_size = 4KiB\n[routing]\nalgorithm = {routing}\n{text}")


FAT_TREE = {"type": "fat_tree", "radix": 4}
HYPERX = {"type": "hyperx", "dimensions": "3x3", "endpoints_per_router": 2}
DRAGONFLY = {"endpoints_per_router": 2, "routers_per_group": 3, "global_links_per_router": 1}


@pytest.mark.parametrize("routing", ["minimal", "spray"])
def test_trains_that_take_several_paths_load_a_full_fat_tree_as_packets_do(sim, routing):
    exact, coarse = both(sim, network(sim, routing, pairs(16, "32MiB"), **FAT_TREE))
    assert coarse["longest_train"] > 1 and took(coarse) == approx(took(exact), rel=0.05)


@pytest.mark.parametrize(
    ("shape", "routing", "trains"),
    [
        (FAT_TREE, "ecmp", 128),
        (FAT_TREE, "dmodk", 128),
        (FAT_TREE, "updown", 128),
        (HYPERX, "minimal", 128),
        (DRAGONFLY, "ugal", 512),
        (DRAGONFLY, "valiant", 2048),
        (FAT_TREE, "spray", 2048),
        (FAT_TREE, "ecmp\nqueue_pairs = 4", 2048),
    ],
)
def test_a_message_has_more_trains_where_the_routing_spreads_it(sim, shape, routing, trains):
    assert sim.run(network(sim, routing, pairs(2, "32MiB"), **shape), AUTO)["longest_train"] == 8192 // trains


@pytest.mark.parametrize(("shape", "routing"), [(FAT_TREE, "adaptive"), (HYPERX, "ugal"), (HYPERX, "valiant")])
def test_routings_that_spread_congestion_slowly_need_windows_for_trains(sim, shape, routing):
    study = network(sim, routing, pairs(2, "32MiB"), **shape)
    exact, coarse = both(sim, study)
    assert coarse["digest"] == exact["digest"] and coarse["resolution"] == "exact"
    assert "spread too slowly" in sim.call("check", study, AUTO).stderr
    for lifted in ("run.trains_per_message=2048", "congestion.control=share"):
        assert sim.run(study, AUTO, lifted)["longest_train"] == 4


def test_routers_that_serve_the_oldest_see_the_whole_age_of_a_train(sim):
    exact, coarse = both(sim, network(sim, "minimal", pairs(16, "32MiB"), type="torus", dimensions="4x4"))
    assert coarse["longest_train"] > 1 and took(coarse) == approx(took(exact), rel=0.04)


def test_a_victim_does_not_wait_for_the_queues_of_other_inputs(sim):
    incast = "[job.bulk]\nworkload = incast\nnodes = 14\nsize = 8MiB\nplacement = random\n"
    exact, coarse = both(sim, network(sim, "minimal", VICTIM.replace("50us", "1ms") + incast, **HYPERX))
    assert coarse["longest_train"] > 1 and took(coarse, "victim") == approx(took(exact, "victim"), rel=0.25)


def test_a_victim_waits_for_a_packet_of_a_wide_train_and_not_for_its_width(sim):
    exact, coarse = both(sim, network(sim, "dmodk", VICTIM + pairs(12, "16MiB"), **FAT_TREE))
    assert coarse["longest_train"] > 8 and took(coarse, "victim") == approx(took(exact, "victim"), rel=0.25)


@pytest.mark.parametrize(("size", "kept"), [("4MiB", "all trains short"), ("512KiB", "single packets")])
def test_a_job_of_shorter_messages_does_not_escape_backpressure(sim, size, kept):
    study = network(sim, "minimal", pairs(12, size, "shorter") + pairs(12, "16MiB"), **DRAGONFLY)
    exact, coarse = both(sim, study)
    assert took(coarse, "shorter") == approx(took(exact, "shorter"), rel=0.1)
    assert f"keeps {kept}, because the shorter messages of job.shorter" in sim.call("check", study, AUTO).stderr
    assert sim.run(study, AUTO, "run.trains_per_message=128")["longest_train"] == 32


@pytest.mark.parametrize("control", ["meter", "none"])
def test_short_messages_pass_trains(sim, control):
    exact, coarse = both(sim, slingshot(sim, VICTIM + pairs(20, "32MiB")), f"congestion.control={control}")
    assert coarse["longest_train"] >= 16
    assert took(coarse, "victim") == approx(took(exact, "victim"), rel=0.25)


@pytest.mark.parametrize("control", ["meter", "none"])
def test_messages_that_pass_leave_a_bottleneck_no_idler(sim, control):
    shorter = pairs(12, "1MiB", "shorter").replace("iterations = 1", "iterations = 16")
    exact, coarse = both(sim, slingshot(sim, shorter + pairs(12, "32MiB"), cables=1), f"congestion.control={control}")
    assert took(coarse) == approx(took(exact), rel=0.15)


@pytest.mark.parametrize("more", ["", "[node]\nrank_bandwidth = 5GB/s\n"], ids=["whole", "in parts"])
def test_every_link_counts_the_same_bytes_and_busy_time(sim, more):
    study = sim.study(f"[nic]\npacket_size = 1KiB\n{more}" + pairs(8, "5000000B"))
    words = *balanced(2), "routing.algorithm=minimal"
    exact, coarse = sim.run(study, *words, out="exact.h5"), sim.run(study, *words, AUTO, out="auto.h5")
    assert coarse["longest_train"] > 1
    for field in ("packets_injected", "packets_delivered", "packets_measured", "hops_mean"):
        assert coarse[field] == exact[field]
    assert coarse["jobs"]["bulk"]["bytes"] == 8 * 5000000
    with sim.open("exact.h5") as theirs, sim.open("auto.h5") as ours:
        assert [file["summary"]["resolution"][0] for file in (theirs, ours)] == [b"exact", b"auto"]
        assert np.array_equal(ours["runs/0/links"]["bytes"], theirs["runs/0/links"]["bytes"])
        assert ours["runs/0/links"]["busy_ps"] == approx(theirs["runs/0/links"]["busy_ps"], rel=0.001)


def test_the_routing_counts_a_choice_for_each_packet_of_a_train(sim):
    result = sim.run(slingshot(sim, pairs(12, "16MiB")), AUTO, UNCONTROLLED, out="auto.h5")
    with sim.open("auto.h5") as file:
        counts = {row["name"]: row["value"] for row in file["runs/0/counters"]}
    assert result["longest_train"] > 1
    assert counts[b"minimal_choices"] + counts[b"detour_choices"] == result["packets_delivered"]


MIXED = VICTIM + pairs(10, "2MiB", "shorter") + pairs(10, "6MiB")
VARIANTS = [
    (),
    ("router.model=crossbar",),
    (UNCONTROLLED, "run.trains_per_message=32", "routing.algorithm=piggyback"),
    (UNCONTROLLED, "run.trains_per_message=32", "routing.algorithm=par-6-2"),
    ("class.heavy.weight=3", "job.bulk.class=heavy", "arbitration.policy=weighted"),
]


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda words: " ".join(words) or "plain")
def test_results_are_the_same_on_other_ranks_and_after_a_checkpoint(sim, variant):
    study = slingshot(sim, MIXED)
    whole = sim.run(study, AUTO, *variant, out="whole.h5")
    assert whole["longest_train"] >= 8
    sim.call(study, AUTO, *variant, "checkpoint.stop_at=70us", "partition.pieces=2", ranks=2, status=4)
    sim.call("resume", "study.ckpt", "checkpoint.stop_at=150us", status=4)
    done = sim.call("resume", "study.ckpt", "--json", ranks=3)
    assert json.loads(done.stdout)["digest"] == whole["digest"]
    assert_same_results(sim.folder / "whole.h5", sim.folder / "study.h5")


@pytest.mark.parametrize("variant", VARIANTS[:3], ids=["ideal", "crossbar", "piggyback"])
def test_leaving_out_the_ticks_of_routers_at_rest_changes_nothing(sim, variant):
    """Where classes differ in their intervals, every router gets every tick."""
    study = slingshot(sim, MIXED + "[routing]\nbias = 0packets\n[class.unused]\nalgorithm = ugal-g\n", cables=1)
    few, every = (sim.run(study, AUTO, *variant, f"class.unused.snapshot_interval={time}") for time in ("1us", "2us"))
    assert few["digest"] == every["digest"] and few["longest_train"] >= 8
    assert sim.run(study, AUTO, *variant, "routing.snapshot_interval=2us")["digest"] != few["digest"]


@pytest.mark.parametrize("setting", ["router.model=ideal", "router.model=crossbar", "routing.in_flight=count"])
def test_routers_with_only_single_packets_publish_as_in_the_exact_run(sim, setting):
    bursts = pairs(24, "64KiB").replace("iterations = 1", "iterations = 20")
    study = slingshot(sim, bursts + "[routing]\nbias = 0packets\nsnapshot_interval = 200ns\n", cables=1)
    exact, coarse = both(sim, study, UNCONTROLLED, setting)
    assert coarse["digest"] == exact["digest"]


def test_short_messages_alone_give_the_exact_run(sim):
    study = slingshot(sim, VICTIM + pairs(20, "512KiB"))
    exact, coarse = both(sim, study)
    assert coarse["digest"] == exact["digest"]
    assert (coarse["resolution"], coarse["longest_train"]) == (exact["resolution"], 0) == ("exact", 0)
    assert "exact: no message moved in trains, for which it needs " in sim.call(study, AUTO, "-o", "none").stdout


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (("traffic.load=0.05",), "open-loop traffic"),
        (("congestion.control=dcqcn",), "ECN marks"),
        (("router.model=crossbar", "router.speedup=1"), "switch may be the bottleneck"),
        (("routing.algorithm=flowlet",), "timing of single packets"),
    ],
)
def test_auto_keeps_single_packets_where_trains_would_mislead_and_says_why(sim, settings, reason):
    study = slingshot(sim, pairs(4, "4MiB"))
    exact, coarse = both(sim, study, *settings)
    assert (coarse["resolution"], coarse["digest"]) == ("exact", exact["digest"])
    assert reason in sim.notices(study, *settings, AUTO)


def test_fpar_keeps_single_packets(sim):
    study = network(sim, "fpar", pairs(2, "32MiB"), type="dragonfly_plus")
    assert "timing of single packets" in sim.call("check", study, AUTO).stderr


def test_the_aries_nic_keeps_single_packets(sim):
    study = sim.study(pairs(2, "4MiB"), base=MACHINES / "theta.ini")
    assert "keeps single packets, because this NIC's" in sim.call("check", study, AUTO).stderr


def test_a_class_with_priority_keeps_single_packets_and_passes(sim):
    study = slingshot(
        sim, "[class.high]\npriority = 1\n" + pairs(4, "4MiB", "urgent", "class = high\n") + pairs(4, "2MiB")
    )
    assert "keeps single packets for job.urgent" in sim.notices(study, AUTO)
    assert sim.run(study, AUTO)["longest_train"] == 2 * 2**20 // 4096 // 128


def test_the_summary_names_the_resolution(sim):
    study = slingshot(sim, pairs(2, "4MiB"))
    assert "\nresolution  exact\n" in sim.call(study, "-o", "none").stdout
    summary = sim.call(study, AUTO, "-o", "none").stdout
    assert "\nresolution  auto: long messages moved in trains of up to 8 " in summary and "slowly" not in summary
    assert "congestion that spreads slowly" in sim.call(study, AUTO, UNCONTROLLED, "-o", "none").stdout


def test_only_a_long_exact_study_of_long_messages_is_told_of_auto(sim):
    study = slingshot(sim, pairs(24, "64GiB"))
    assert "run.resolution = auto is projected" in sim.call("check", study).stderr
    for words in [(AUTO,), ("job.bulk.size=4MiB",), ("job.bulk.size=64KiB", "job.bulk.iterations=1000000")]:
        assert "run.resolution" not in sim.call("check", study, *words).stderr


def test_check_counts_the_events_of_trains(sim):
    study = slingshot(sim, pairs(24, "1GiB"))
    estimate = check(sim, study, AUTO)["events_estimate"]
    assert 0.5 < estimate / sim.run(study, AUTO)["events"] < 2


def test_keys_that_cannot_take_effect_are_not_ignored(sim):
    study = slingshot(sim, pairs(2, "4MiB"))
    sim.refused(study, AUTO, "output.reordering=true", naming="run.resolution = exact")
    assert "has no effect" in sim.notices(study, "run.trains_per_message=64")


def test_the_manual_has_the_row_that_its_command_prints():
    words = [sys.executable, ROOT / "scripts" / "resolution-error", "--program", PROGRAM, "Slingshot, incast"]
    row = subprocess.run(words, capture_output=True, encoding="utf-8", check=True).stdout.splitlines()[-1]
    page = (ROOT / "docs" / "model" / "resolution.md").read_text(encoding="utf-8")
    (shown,) = (line for line in page.splitlines() if line.startswith("| Slingshot, incast"))
    ours, theirs = ([float(cell.strip(" %")) for cell in line.split("|")[2:5]] for line in (row, shown))
    assert ours == approx(theirs, abs=2)
