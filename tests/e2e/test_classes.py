"""Traffic classes. A packet takes 1 ns on any link; endpoints 0 and 1 share a router, and a group has eight."""

import pytest
from harness import PROGRAM, SMALL, Simulator, assert_same_results, check, labels

NETWORK = SMALL.read_text().split("[traffic]")[0]
PACKETS = 6000
ROUTINGS = ["minimal", "valiant", "ugal", "ugal-g", "ugal-l-vc", "ugal-l-cr", "par", "piggyback", "olm", "q-adaptive"]
CROSSBAR = "router.model=crossbar"
ROUTERS = [
    "router.model=ideal",
    "router.output_buffer=8packets",
    "router.horizon=20ns",
    CROSSBAR,
    f"{CROSSBAR} router.speedup=1 router.queues=voq",
    f"{CROSSBAR} router.output_buffer=8packets router.arbitration=oldest",
]
# Two flows that share one link, and where they first meet.
MEETINGS = {
    "nic": ("0, 2", "0, 3"),
    "local link": ("0, 2", "1, 3"),
    "last link": ("0, 2", "4, 2"),
    "global link": ("0, 8", "2, 10"),
}


def study(sim, text):
    return sim.study(NETWORK + text)


def flow(name, endpoints, packets=PACKETS):
    return (
        f"[job.{name}]\nclass = {name}\nworkload = incast\nroot = 1\nendpoints = {endpoints}\nsize = {64 * packets}B\n"
    )


def two_flows(sim, a, b, meeting="local link"):
    first, second = MEETINGS[meeting]
    return study(sim, f"[class.a]\n{a}\n[class.b]\n{b}\n" + flow("a", first) + flow("b", second))


def ends(result):
    return [job["completion_ns"] for job in result["jobs"].values()]


def about(*packet_times):
    """Beside the time on the shared link, a flow takes under 150 ns to cross the network."""
    return pytest.approx([time + 75 for time in packet_times], abs=80)


@pytest.mark.parametrize("meeting", MEETINGS)
@pytest.mark.parametrize("router", ROUTERS)
def test_weights_share_a_saturated_link(sim, meeting, router):
    result = sim.run(two_flows(sim, "weight = 1", "weight = 3", meeting), *router.split())
    assert ends(result) == about(2 * PACKETS, PACKETS * 4 / 3)


@pytest.mark.parametrize("meeting", MEETINGS)
@pytest.mark.parametrize("router", ROUTERS)
def test_the_higher_priority_takes_the_whole_link(sim, meeting, router):
    result = sim.run(two_flows(sim, "priority = 0", "priority = 1", meeting), *router.split())
    assert ends(result) == about(2 * PACKETS, PACKETS)


def test_equal_priorities_take_turns_between_those_of_a_higher_one(sim):
    high = "[class.c]\npriority = 1\n[job.c]\nclass = c\nworkload = synthetic\nendpoints = 0, 3\nsize = 64B\n"
    config = sim.study(high + "load = 0.5\narrivals = periodic\n", two_flows(sim, "", "", "nic"), "high.ini")
    jobs = sim.run(config)["jobs"]
    assert [jobs[name]["completion_ns"] for name in "ab"] == about(4 * PACKETS, 4 * PACKETS)


@pytest.mark.parametrize("meeting", ["nic", "local link"])
def test_weights_count_bytes_and_not_packets(sim, meeting):
    first, second = MEETINGS[meeting]
    small = f"[job.b]\nclass = b\nworkload = stream\nendpoints = {second}\nsize = 16B\nwindow = {4 * PACKETS}\n"
    result = sim.run(study(sim, "[class.a]\nweight = 1\n[class.b]\nweight = 1\n" + flow("a", first) + small))
    assert ends(result) == about(2 * PACKETS, 2 * PACKETS)


@pytest.mark.parametrize("meeting", ["nic", "local link"])
def test_an_idle_class_saves_nothing_up(sim, meeting):
    """a has the link alone for half its packets, and the other half take twice as long."""
    result = sim.run(two_flows(sim, "weight = 1", "weight = 1", meeting), f"job.b.start={PACKETS // 2}ns")
    assert ends(result)[:1] == about(1.5 * PACKETS)


def test_a_class_without_credit_does_not_block_another_in_the_nic(sim):
    """The urgent flow from endpoint 0 is starved at its receiver, so it stops once its buffers on the way are full."""
    classes = "[class.a]\npriority = 0\n[class.b]\npriority = 1\n[class.c]\npriority = 2\n"
    config = study(sim, classes + flow("a", "0, 1") + flow("b", "0, 2") + flow("c", "3, 2", 2 * PACKETS))
    buffered = 2 * 256
    assert sim.run(config)["jobs"]["a"]["completion_ns"] == pytest.approx(PACKETS + buffered, abs=30)


@pytest.mark.parametrize(("router", "horizon_ns"), [("ideal", 0), ("ideal", 2), ("crossbar", 2)])
def test_a_ping_pong_of_high_priority_hardly_feels_a_bully(sim, router, horizon_ns):
    ping = "[class.high]\npriority = 1\n[job.ping]\nworkload = pingpong\nendpoints = 0, 8\niterations = 10\n"
    bully = "[job.bully]\nworkload = incast\nendpoints = 8, 0-7\nsize = 1MiB\nrepeat = true\n"

    def latency(text, name):
        words = f"job.ping.class={name}", "job.ping.start=3us", f"router.horizon={horizon_ns}ns"
        return sim.run(study(sim, text), *words, f"router.model={router}")["jobs"]["ping"]["latency_ns"]

    alone, links = latency(ping, "high"), 5
    # On each link at most what has been committed goes first: the horizon and one packet.
    assert alone < latency(ping + bully, "high") <= alone + links * (horizon_ns + 1)
    assert latency(ping + bully, "default") > 5 * alone


def test_the_crossbar_takes_turns_among_the_inputs_of_each_class(sim):
    """Three flows of a and one of b end at endpoint 0. b takes half of the last link, and the three share the rest."""
    three = "".join(flow(f"a{i}", f"{2 * i}, 0").replace(f"class = a{i}", "class = a") for i in (1, 2, 3))
    config = study(sim, "[class.a]\nweight = 1\n[class.b]\nweight = 1\n" + three + flow("b", "1, 0", 3 * PACKETS))
    assert ends(sim.run(config, CROSSBAR)) == pytest.approx([6 * PACKETS] * 4, abs=30)  # b starts a hop ahead.


def test_a_job_goes_before_open_loop_traffic(sim):
    traffic = "[traffic]\npattern = shift\nshift = 2\nload = 1\n[class.a]\npriority = 1\n"
    assert ends(sim.run(study(sim, traffic + flow("a", "0, 2")))) == about(PACKETS)


def test_each_class_takes_the_paths_of_its_routing(sim):
    config = two_flows(sim, "", "algorithm = valiant\nvia = group", "global link")
    sim.run(config, out="out.h5")
    with sim.open("out.h5") as file:
        vcs = file["runs/0/vcs"]
        owner, kind, packets = labels(vcs, "service_class"), labels(vcs, "class"), vcs["packets"]
    assert list(owner[kind == "global"]) == ["a"] * 2 + ["b"] * 3
    for name, global_hops in ("a", 1), ("b", 2):
        assert packets[(owner == name) & (kind == "host")].sum() == 2 * PACKETS
        assert packets[(owner == name) & (kind == "global")].sum() == global_hops * PACKETS


ALL_TO_ALL = "[job.all]\nworkload = alltoall\nnodes = 72\nsize = 36KiB\n[router]\nhorizon = 0ns\n"


PUBLISHED_AND_OWN_STATE = pytest.param("ugal-g\ncredit_feedback = true", id="ugal-g-with-feedback")


@pytest.mark.parametrize("routing", [*ROUTINGS, PUBLISHED_AND_OWN_STATE])
def test_a_routing_does_in_a_class_what_it_does_alone(sim, routing):
    """Its VCs, state, counters and ticks come after those of an idle class."""

    def outcome(text, prefix):
        digest = sim.run(study(sim, ALL_TO_ALL + text), "link.buffer=16packets", out=f"{prefix}h5")["digest"]
        with sim.open(f"{prefix}h5") as file:
            rows = file["runs/0/counters"][()]
        return digest, {row["name"].decode(): row["value"] for row in rows}

    idle = "[class.default]\nalgorithm = piggyback\nsnapshot_interval = 7ns\n[class.idle]\nalgorithm = ugal-l-cr\n"
    digest, counters = outcome(f"[routing]\nalgorithm = {routing}\n", "alone.")
    own_digest, own = outcome(f"{idle}[class.own]\nalgorithm = {routing}\n[job.all]\nclass = own\n", "own.")
    assert own_digest == digest
    assert {name: value for name, value in own.items() if value} == {
        f"own.{name}": value for name, value in counters.items() if value
    }


MIX = """
[routing]
algorithm = ugal-g
[traffic]
load = 0.3
[congestion]
control = share
[nic]
rendezvous_size = 1KiB
[class.default]
weight = 2
[class.bulk]
algorithm = q-adaptive
[class.Low-Latency]
weight = 5
algorithm = olm
[job.bulk]
class = bulk
workload = alltoall
nodes = 40
placement = random
size = 10000B
[job.solver]
class = low_latency
workload = allreduce
nodes = 20
size = 2000B
[job.plain]
workload = incast
endpoints = 0-71/9
size = 2999B
"""


@pytest.mark.parametrize(("policy", "router"), [("priority", "ideal"), ("weighted", "ideal"), ("weighted", "crossbar")])
def test_results_do_not_depend_on_ranks_and_the_stored_text_runs_again(sim, policy, router):
    words = study(sim, MIX), f"arbitration.policy={policy}", f"router.model={router}"
    digest = sim.run(*words, "link.buffer=8packets", out="one.h5")["digest"]
    sim.run(*words, "link.buffer=8packets", ranks=3, out="three.h5")
    assert_same_results(sim.folder / "one.h5", sim.folder / "three.h5")
    with sim.open("one.h5") as file:
        stored = file["runs/0"].attrs["config"]
    assert "horizon = 2ns" in stored
    assert sim.run(sim.study(stored, name="stored.ini"))["digest"] == digest


def test_spare_vcs_and_injection_stay_within_their_class(sim):
    config = two_flows(sim, "", "")
    sim.run(config, "router.virtual_channels=8", "nic.injection_vcs=all", "job.b.size=640B", out="out.h5")
    with sim.open("out.h5") as file:
        vcs = file["runs/0/vcs"]
        host = vcs["packets"][labels(vcs, "class") == "host"]
    assert host.all()
    assert [host[:4].sum(), host[4:].sum()] == [2 * PACKETS, 2 * 10]


def test_check_proves_each_routing(sim):
    config = two_flows(sim, "", "algorithm = olm")

    def dependencies(*words):
        return int(sim.call("check", *words).stdout.split("no cycle among ")[1].split()[0])

    found = check(sim, config)
    olm = check(sim, SMALL, "routing.algorithm=olm")
    assert found["deadlock_free"] is True
    assert found["virtual_channels"] == 2 + olm["virtual_channels"]
    assert dependencies(config) == dependencies(SMALL) + dependencies(SMALL, "routing.algorithm=olm")


def test_check_names_the_class_whose_routing_it_cannot_prove(tmp_path):
    unsafe = Simulator(tmp_path, PROGRAM.parent / "tests" / "dfpdes_unsafe")
    report = unsafe.call("check", two_flows(unsafe, "", "algorithm = one-vc")).stdout
    assert "NOT PROVED" in report and "in class b:" in report


@pytest.mark.parametrize(
    ("words", "naming"),
    [
        ("class.b.algorithm=valiant class.b.via=router router.virtual_channels=5", ("virtual_channels", "needs 6")),
        ("job.a.class=defualt", ("job.a.class", "[class.defualt]", "nearest is default")),
        ("class.a.weight=0", "class.a.weight"),
        ("class.a.via=group", "class.a.via"),
        ("class.a/b.weight=1", "a class's name"),
        (" ".join(f"class.c{i}.weight=1" for i in range(7)), ("class.c6", "8 classes")),
        ("class.a.algorithm=ugal class.a.adjust_bias=true class.a.bias_min=9MB", "class.a.bias_min"),
        ("arbitration.policy=fair", "arbitration.policy"),
    ],
)
def test_bad_input_is_refused(sim, words, naming):
    sim.refused(two_flows(sim, "", ""), *words.split(), naming=naming)


def test_a_class_or_an_arbiter_needs_a_class_section(sim):
    sim.refused(study(sim, flow("a", "0, 1")), naming="there is no [class.a]")
    sim.refused(SMALL, "arbitration.policy=weighted", naming="no [class.NAME]")


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("class.a.weight=2 class.b.priority=1", "weights have no effect"),
        ("class.b.priority=1 arbitration.policy=weighted", "priorities have no effect"),
        ("class.c.priority=1", "class.c: nothing is in this class"),
        ("router.horizon=unbounded", "whatever their class"),
        ("class.a.algorithm=ugal class.a.bias=9MB", "class.a.bias"),
        ("class.a.algorithm=par class.b.algorithm=par routing.algorithm=ugal", "routing: has no effect"),
    ],
)
def test_what_has_no_effect_is_announced(sim, words, text):
    assert text in sim.notices(two_flows(sim, "", ""), *words.split())
