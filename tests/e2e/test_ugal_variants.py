"""The variants of UGAL: each against what it was meant to beat."""

import itertools
import json

import pytest
from harness import SMALL, balanced, check
from pytest import approx

ADVERSARIAL = "traffic.pattern=adversarial"
BRIEF = "run.warmup=1us", "run.measure=500ns"
PLUS = "[topology]\ntype = dragonfly_plus\n"
TINY_PLUS = PLUS + "endpoints_per_leaf = 2\nleaves_per_group = 2\nspines_per_group = 2\nglobal_links_per_spine = 3\n"
ON_DRAGONFLY = ["tpr", "ugal-custom", "ugal-switch", "ugal-shortest", "amlr"]
ON_PLUS = ["fpar", "piggyback"]
SENSORS = [
    "ugal-l-cr in_flight=history detour_queue=mean",
    "piggyback in_flight=credits minimal_vcs=first",
    "res in_flight=history",
]


def routing(text):
    name, *keys = text.split()
    return f"routing.algorithm={name}", *(f"routing.{key}" for key in keys)


def network(sim, name):
    return sim.study(TINY_PLUS) if name in ON_PLUS else SMALL


def counted(sim, *study):
    """The results, with the routing's counters among them."""
    result = sim.run(*study, out="counted.h5")
    with sim.open("counted.h5") as file:
        return result | {row["name"].decode(): int(row["value"]) for row in file["runs/0/counters"]}


@pytest.mark.parametrize("router", ["ideal", "crossbar"])
@pytest.mark.parametrize("name", ON_DRAGONFLY + ON_PLUS + SENSORS)
def test_it_is_proved_safe_and_drains_with_buffers_of_one_packet(sim, name, router):
    study = network(sim, name), *routing(name), f"router.model={router}", "link.buffer=1packets", ADVERSARIAL
    assert check(sim, *study)["deadlock_free"] is True
    result = sim.run(*study, "traffic.load=1", "run.warmup=0us", "run.measure=60ns", "run.drain=10ms")
    assert result["packets_overdue"] == 0 and result["packets_measured"] > 100


@pytest.mark.parametrize(
    "names",
    [["ugal-switch", "ugal-shortest"], ["tpr", "ugal-custom", "amlr"], ON_PLUS],
    ids=["global", "splittable", "plus"],
)
def test_as_classes_with_jobs_and_faults_they_resume_on_other_ranks(sim, names):
    study = [network(sim, names[0]), ADVERSARIAL, "traffic.load=0.3"]
    study += [
        "routing.algorithm=ugal",
        "routing.in_flight=history",
        "fault.some.global_links=10%",
        "fault.some.at=350ns",
    ]
    for i, name in enumerate(names):
        study += [f"class.c{i}.algorithm={name}", f"job.j{i}.class=c{i}", f"job.j{i}.workload=alltoall"]
        study += [f"job.j{i}.size=30000B", f"job.j{i}.iterations=1", f"job.j{i}.placement=random"]
    whole = sim.run(*study)
    assert not any(job["unfinished"] for job in whole["jobs"].values())
    sim.call(*study, "-o", "part.h5", "checkpoint.stop_at=300ns", status=4)
    (checkpoint,) = sim.folder.glob("*.ckpt")
    assert json.loads(sim.call("resume", checkpoint, "--json", ranks=3).stdout)["digest"] == whole["digest"]


def test_the_history_window_has_minimal_latency_and_loses_no_throughput(sim):
    history, count = routing("ugal bias=5packets in_flight=history"), routing("ugal bias=5packets")
    least, ours, theirs = (sim.run(SMALL, *BRIEF, *keys)["latency_mean_ns"] for keys in ((), history, count))
    assert ours == approx(least, rel=0.01) and theirs > 1.15 * least
    assert sim.run(SMALL, *BRIEF, *history, ADVERSARIAL, "traffic.load=0.4")["accepted_load"] == approx(0.4, rel=0.02)


def test_the_mean_queue_takes_fewer_needless_detours(sim):
    study = SMALL, *BRIEF, *routing("ugal bias=2packets in_flight=history"), "traffic.load=0.8"
    mean, own = (sim.run(*study, f"routing.detour_queue={kind}")["nonminimal_fraction"] for kind in ("mean", "own"))
    assert mean < 0.9 * own


def test_tpr_tells_patterns_apart_and_beats_ugal_with_either_fixed_bias(sim):
    uniform, shifted = (SMALL, *BRIEF, "traffic.load=0.3"), (SMALL, *BRIEF, ADVERSARIAL, "traffic.load=0.4")
    calm, busy = (counted(sim, *study, *routing("tpr")) for study in (uniform, shifted))
    assert calm["mixed_packets"] + calm["adversarial_packets"] < 0.01 * calm["packets_measured"]
    assert busy["mixed_packets"] + busy["adversarial_packets"] > 0.95 * busy["packets_measured"]
    assert calm["latency_mean_ns"] < 0.97 * sim.run(*uniform, *routing("ugal bias=0packets"))["latency_mean_ns"]
    assert busy["latency_mean_ns"] < 0.97 * sim.run(*shifted, *routing("ugal"))["latency_mean_ns"]


def test_ugal_custom_takes_shorter_detours_and_carries_more_between_few_groups(sim):
    shape = *balanced(4), "topology.groups=9"
    study = sim.study(""), *shape, ADVERSARIAL, "traffic.load=0.5", *BRIEF, "run.drain=0us"
    ours, theirs = (sim.delivered(*study, *routing(name)) for name in ("ugal-custom longer_share=0%", "ugal"))
    assert ours["hops_mean"] < 0.95 * theirs["hops_mean"]
    assert ours["accepted_load"] > 1.03 * theirs["accepted_load"]


def test_ugal_switch_follows_the_better_sensor(sim):
    rivals = "ugal-l-vch bias=5packets in_flight=ignore", "ugal-g bias=1packets"
    for traffic, better in ((("traffic.load=0.3",), 0), ((ADVERSARIAL, "traffic.load=0.3"), 1)):
        ours = counted(sim, SMALL, *BRIEF, *traffic, *routing("ugal-switch"))
        theirs = [sim.run(SMALL, *BRIEF, *traffic, *routing(name))["latency_mean_ns"] for name in rivals]
        assert ours["global_choices"] / ours["packets_measured"] == approx(better, abs=0.02)
        assert ours["latency_mean_ns"] == approx(theirs[better], rel=0.01)
        assert ours["latency_mean_ns"] < 0.98 * theirs[1 - better]


@pytest.mark.parametrize(("warmup", "share"), [("1200ns", 1), ("2500ns", 0)])
def test_ugal_switch_turns_back_after_ten_calm_intervals(sim, warmup, share):
    phases = ADVERSARIAL, "phase.calm.start=1us", "phase.calm.pattern=uniform"
    result = counted(sim, SMALL, *routing("ugal-switch"), *phases, f"run.warmup={warmup}", "run.measure=500ns")
    assert result["global_choices"] / result["packets_measured"] == approx(share, abs=0.02)


@pytest.mark.parametrize("arrangement", ["absolute", "palmtree", "circulant"])
def test_ugal_shortest_takes_the_graphs_shortest_paths(sim, arrangement):
    idle = "traffic.load=0.05", "run.warmup=0us", "run.measure=2us", "output.trace_packets=100%"
    study = SMALL, f"topology.arrangement={arrangement}", *routing("ugal-shortest bias=200packets"), *idle
    result = counted(sim, *study)
    paths = {}
    with sim.open("counted.h5") as file:
        for hop in sorted(file["runs/0/hops"][()], key=lambda hop: hop["hop"]):
            paths.setdefault((hop["source"], hop["counter"]), []).append(int(hop["router"]))
    links = {link for path in paths.values() for link in itertools.pairwise(path)}
    assert len(links) == 2 * (result["local_links"] + result["global_links"])
    within_two = links | {(a, d) for a, b in links for c, d in links if b == c}
    assert all(len(path) <= 3 or (len(path) == 4 and (path[0], path[-1]) not in within_two) for path in paths.values())
    assert 0 < result["shorter_packets"] <= result["shortcut_choices"]


def test_amlr_beats_minimal_routing_and_its_notices_keep_queues_short(sim):
    study = SMALL, ADVERSARIAL, "traffic.load=0.4", "run.warmup=2us", "run.measure=1us", "run.drain=5us"
    told, untold = (sim.run(*study, *routing(name)) for name in ("amlr", "amlr notice_factor=1000"))
    assert told["accepted_load"] == approx(0.4, rel=0.03)  # Minimal routing carries 1/8.
    assert told["latency_mean_ns"] < 0.8 * untold["latency_mean_ns"]


def test_amlr_detours_where_shallow_buffers_keep_queues_short(sim):
    study = SMALL, *BRIEF, ADVERSARIAL, "link.buffer=32packets", "traffic.load=0.05", "run.drain=0us"
    assert sim.run(*study, *routing("amlr"))["accepted_load"] > 2 * sim.run(*study)["accepted_load"]


def test_on_a_dragonfly_plus_they_keep_up_with_par_and_ugal_g(sim):
    study = sim.study(PLUS), ADVERSARIAL, "traffic.load=0.45", "run.warmup=2us", "run.measure=200ns", "run.drain=0us"
    got = {name: sim.delivered(*study, *routing(name)) for name in ("ugal", "ugal-g", "par", *ON_PLUS)}
    assert got["piggyback"]["accepted_load"] == approx(got["ugal-g"]["accepted_load"], rel=0.03)
    assert got["piggyback"]["accepted_load"] > 1.05 * got["ugal"]["accepted_load"]
    assert got["fpar"]["accepted_load"] > 0.98 * got["par"]["accepted_load"]
    assert got["fpar"]["hops_mean"] < got["par"]["hops_mean"]


@pytest.mark.parametrize("name", [*ON_DRAGONFLY, "fpar"])
def test_another_topology_or_too_few_vcs_are_refused(sim, name):
    other = SMALL if name == "fpar" else sim.study(PLUS)
    sim.refused(other, *routing(name), naming=f"{name} routing needs topology.type")
    needed = {"fpar": 2, "amlr": 3, "ugal-shortest": 3}.get(name, 4)
    sim.refused(network(sim, name), *routing(name), f"router.virtual_channels={needed - 1}", naming=f"needs {needed}")


@pytest.mark.parametrize(
    "name",
    [
        "tpr mixed_above=5",
        "tpr bias=-1packets",
        "ugal-switch calm_below=95%",
        "ugal-shortest via=router",
        "ugal-g detour_queue=mean",
    ],
)
def test_keys_that_contradict_each_other_are_refused(sim, name):
    sim.refused(SMALL, *routing(name), naming=routing(name)[1].split("=")[0])
