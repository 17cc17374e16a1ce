"""Networks from graph files: their format, links with values of their own, names, and writing them out."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from harness import SMALL, assert_same_results, check, delivered
from pytest import approx
from wired import distances, drains, network, traced

MIXED = SMALL.with_name("mixed.graph")
STEADY = "run.warmup=4us", "run.measure=8us", "run.drain=0us"
PAIR = "router a\nrouter b\nlink a b\n"


def graph(sim, text, **keys):
    (sim.folder / "net.graph").write_text(text, encoding="utf-8")
    return network(sim, "graph", file="net.graph", **keys)


def listing(routers, links):
    return "".join(f"router r{i}\n" for i in routers) + "".join(f"link r{one} r{other}\n" for one, other in links)


def table(sim, name, *words):
    (sim.folder / "table.h5").unlink(missing_ok=True)
    sim.run(*words, out="table.h5")
    with sim.open("table.h5") as file:
        return file[f"runs/0/{name}"][()]


def irregular(routers=40, extra=70):
    draw = random.Random(1)
    tree = [(i, draw.randrange(i)) for i in range(1, routers)]
    return tree + [tuple(draw.sample(range(routers), 2)) for _ in range(extra)]


@pytest.mark.parametrize("routing", ["minimal", "ecmp"])
def test_the_cables_are_the_files_and_paths_are_shortest(sim, routing):
    cables = irregular()
    links, packets = traced(sim, graph(sim, listing(range(40), cables)), f"routing.algorithm={routing}")
    assert links == Counter((*ends, "local") for cable in cables for ends in (cable, cable[::-1]))
    far = distances(links)
    assert len(packets) > 200 and all(hops == far[source][destination] for source, destination, hops in packets)


@pytest.mark.parametrize("routing", ["minimal", "ugal", "spray"])
def test_an_overload_drains(sim, routing):
    assert drains(sim, graph(sim, listing(range(40), irregular())), f"routing.algorithm={routing}")


def test_the_bound_divides_each_pair_among_its_shortest_paths(sim):
    cables = irregular(24, 60)
    arcs = cables + [cable[::-1] for cable in cables]
    far = distances(Counter((*arc, "") for arc in arcs))
    paths = {(router, router): 1 for router in range(24)}
    for hops, one, other in sorted((far[one][other], one, other) for one in far for other in far if one != other):
        paths[one, other] = sum(paths[one, a] for a, b in arcs if b == other and far[one][a] == hops - 1)
    busiest = max(
        sum(paths[s, a] * paths[b, d] / paths[s, d] for s, d in paths if far[s][a] + 1 + far[b][d] == far[s][d])
        for a, b in arcs
    )
    study = graph(sim, listing(range(24), cables), endpoints_per_router=8)
    assert check(sim, study)["throughput_bound"] == approx((24 * 8 - 1) / (64 * busiest))


def test_a_graph_with_too_many_paths_is_proved_by_its_turns(sim):
    study = graph(sim, listing(range(300), irregular(300, 900)))
    assert check(sim, study, "routing.algorithm=ugal")["proof"]["verdict"] == "acyclic"


def test_a_packet_takes_the_time_of_its_own_links(sim):
    """The tail of 64 B follows the head by the 8 ns of the slowest link, and each router takes 10 ns."""
    text = "router a\nrouter b\nrouter c\nendpoint a latency=3ns\nendpoint c latency=7ns\n"
    study = graph(sim, text + "link a b latency=100ns bandwidth=8GB/s\nlink b c\n")
    keys = "traffic.load=0.01", "traffic.arrivals=periodic", "run.measure=1us", "output.trace_packets=1"
    packets = delivered(table(sim, "packets", study, *keys))
    assert set(packets["delivered_ps"] - packets["due_ps"]) == {(3 + 100 + 5 + 7 + 3 * 10 + 8) * 1000}
    assert check(sim, study)["throughput_bound"] == approx(8 / 64)


@pytest.mark.parametrize(
    "traffic",
    [("traffic.load=0.2", "traffic.arrivals=periodic"), ("traffic.load=0", "job.a.workload=synthetic")],
    ids=["traffic", "job"],
)
def test_a_load_is_a_share_of_each_endpoints_own_link(sim, traffic):
    study = graph(sim, PAIR + "endpoint a count=2\nendpoint b count=2 bandwidth=16GB/s\n")
    job = ("job.a.load=0.2", "job.a.size=64B", "job.a.arrivals=periodic") * ("job" in traffic[1])
    sent = table(sim, "endpoints", study, *traffic, *job, *STEADY)["bytes_sent"]
    assert sent == approx(0.2 * 8000 * np.array([64, 64, 16, 16]), rel=0.01)
    if not job:
        result = sim.run(study, *traffic, *STEADY)
        loads = [result[name] for name in ("offered_load", "accepted_load", "source_load_min", "source_load_max")]
        assert loads == approx([0.2] * 4, rel=0.01)
        # A slow endpoint receives a third of what each other one sends.
        assert check(sim, study)["throughput_bound"] == approx(16 / ((64 + 64 + 16) / 3))


@pytest.mark.parametrize("control", ["share", "meter", "dcqcn", "nscc"])
def test_a_lone_flow_fills_links_that_are_faster_than_the_usual_ones(sim, control):
    """Its path has three long global links, where a Dragonfly's has one."""
    text = "".join(f"router {i} group={i}\nendpoint {i} count=2 bandwidth=4GB/s\n" for i in range(4))
    text += "endpoint 0\nendpoint 3\n" + "".join(f"link {i} {i + 1} latency=200ns\n" for i in range(3))
    job = (
        "job.a.workload=stream",
        "job.a.endpoints=2,9",
        "job.a.size=1MB",
        "job.a.window=1",
        "job.a.iterations=1",
        "traffic.load=0",
    )
    study = graph(sim, text)
    times = [
        sim.run(study, *job, f"congestion.control={name}")["jobs"]["a"]["completion_ns"] for name in (control, "none")
    ]
    assert times[0] == approx(times[1], rel=0.03)


def test_weighted_ecmp_shares_by_rate(sim):
    text = "router a\nrouter b\nendpoint a\nendpoint b\nlink a b bandwidth=48GB/s\nlink a b bandwidth=16GB/s\n"
    keys = "routing.algorithm=spray", "routing.weighted=true", "traffic.load=0.5"
    links = table(sim, "links", graph(sim, text), *keys, *STEADY)
    out = links[(links["from"] == 0) & ~links["from_nic"] & ~links["to_nic"]]
    assert out["bits_per_second"].tolist() == [384e9, 128e9]
    assert out["bytes"] / out["bytes"].sum() == approx([0.75, 0.25], abs=0.025)


def test_names_are_kept_and_numbers_follow_the_groups(sim):
    name = '=1+1 "é" # ; name=\u200d' + "x" * 300
    text = f"link b spine\nrouter spine group=s\nrouter a group=1 name={name}\nrouter b group=2\nrouter c group=1\n"
    study = graph(sim, text + "endpoint b name=last\nendpoint c\nendpoint a name=first\nlink a spine\nlink c a\n")
    assert [row.decode() for row in table(sim, "routers", study)["name"]] == [name, "c", "b", "spine"]
    assert table(sim, "nics", study)["name"].tolist() == [b"first", b"", b"last"]


def test_the_summary_names_the_slowest_source(sim):
    """The two endpoints of b share what the one of a has for itself."""
    study = graph(sim, "router a\nrouter b\nlink a b bandwidth=1GB/s\nendpoint a\nendpoint b count=2 name=far host\n")
    said = sim.call(study, "traffic.load=1", "traffic.pattern=hot_spot", "traffic.hot_share=100%", "-o", "none").stdout
    assert re.search(r'the slowest is endpoint [12] "far host"', said)


def test_faults_take_names(sim):
    study = network(sim, "graph", file=f'"{MIXED}"')
    by_name = sim.run(study, 'faults.link_list="{a3}-{b2}, {Site A; rack #1}-{core}"', "faults.speed=50%")
    assert by_name["digest"] == sim.run(study, "faults.link_list=2-4, 0-6", "faults.speed=50%")["digest"]
    assert by_name["digest"] != sim.run(study)["digest"]
    sim.refused("check", study, "faults.router_list={a9}", naming='no router is called "a9"')


def test_a_shuffled_grid_gets_compact_groups(sim):
    """Runs of the listed order would cut nearly every link, and cubes of the same size a third or more."""
    side, order = 11, random.Random(2).sample(range(11**3), 11**3)
    cables = [(i, i + step) for i in order for step in (1, side, side**2) if i // step % side < side - 1]
    study = graph(sim, listing(order, cables), endpoints_per_router=1)
    links = table(sim, "links", study, "traffic.load=0")
    links = links[~links["from_nic"] & ~links["to_nic"]]
    assert np.mean(links["from_group"] != links["to_group"]) < 0.55


def test_statements_in_any_order_and_files_as_people_save_them(sim):
    lines = MIXED.read_text().splitlines()
    links = [line.replace("link", "LINK").replace(" ", "\t") + " # note" for line in lines if line.startswith("link")]
    study = graph(sim, MIXED.read_text())
    expected = sim.run(study)["digest"]
    text = "\r\n\r\n".join(links[::-1] + [line for line in lines if not line.startswith("link")])
    (sim.folder / "net.graph").write_bytes(text.encode("utf-16"))
    assert sim.run(study)["digest"] == expected


@pytest.mark.parametrize(
    "text, message",
    [
        (PAIR + "router c", ':4: the network is not connected: no links lead from router "c" to "a"'),
        (PAIR + "link b b", ':4: this link joins router "b" to itself'),
        (PAIR + "endpoint B", ':4: "B" is unknown'),
        (PAIR + "router a", ':4: router "a" is listed on line 1'),
        (PAIR + "router c group=1", ':4: router "c" has a group'),
        (PAIR + "link a b speed=1", ":4: expected count="),
        (PAIR + "link a b latency=5", ":4: latency: "),
        (PAIR + "link a b length=2km", ":4: length: "),
        (PAIR + "endpoint a count=4096", ':4: router "a" has too many'),
        (PAIR + "endpoint a name=" + "x" * 1024, "the limit is 1023"),
        (PAIR + "".join(f"link a b latency={i + 1}ns\n" for i in range(300)), "more than 254 combinations"),
        (listing(range(16385), []), ':16385: "r16384" is one router too many'),
        (listing(range(300), [(i, i + 1) for i in range(299)]), '"r0" and "r254" are 254 hops apart'),
        ("0 1\n", ":1: expected router, endpoint, link"),
        ("# empty\n", "lists no router"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_file_is_refused(sim, text, message):
    sim.refused("check", graph(sim, text), naming=message)


def test_keys_that_change_nothing_get_a_warning(sim):
    study = graph(sim, PAIR.replace("link a b", "link a b latency=1ns") + "endpoint a count=2 latency=2ns\n")
    said = sim.call("check", study, "topology.endpoints_per_router=3", "link.local.latency=9ns").stderr
    for key in ("topology.endpoints_per_router", "link.local.latency", "link.latency"):
        assert f"{key}: has no effect" in said
    assert "bandwidth" not in said


def test_a_written_graph_reads_back_as_the_same_run(sim):
    study = network(sim, "graph", file=f'"{MIXED}"')
    sim.call("check", study, "--graph", "out.graph")
    assert sim.run(study, "topology.file=out.graph")["digest"] == sim.run(study)["digest"]
    assert "router a1 group=0 name=Site A; rack #1\n" in (sim.folder / "out.graph").read_text()
    assert "link b1 b2 count=3 bandwidth=64GB/s latency=5ns length=1.5m" in (sim.folder / "out.graph").read_text()


@pytest.mark.parametrize("kind, keys", [("dragonfly", {"groups": 3}), ("dragonfly_plus", {"groups": 3})])
def test_a_built_in_network_is_written_with_its_cables(sim, kind, keys):
    study = network(sim, kind, **keys)
    sim.call("check", study, "--graph", "out.graph")
    built_in = traced(sim, study, "traffic.load=0")[0]
    assert traced(sim, network(sim, "graph", file="out.graph"), "traffic.load=0")[0] == built_in


def test_one_result_on_any_ranks_and_after_a_checkpoint(sim):
    job = "job.a.workload=synthetic", "job.a.nodes=12", "job.a.size=200B", "congestion.control=share"
    keys = graph(sim, MIXED.read_text()), *job, "routing.algorithm=ugal", "run.measure=600ns"
    sim.run(*keys, out="one.h5")
    sim.call(*keys, "partition.pieces=2", "checkpoint.stop_at=300ns", ranks=3, status=4)
    sim.call("resume", "study.ckpt", "-o", "resumed.h5")
    assert_same_results(sim.folder / "one.h5", sim.folder / "resumed.h5")


def test_an_overloaded_ring_starves_no_source(sim):
    """Each link carries the traffic of n * n / 8 pairs, and an endpoint sends to n - 1 others. That bounds the
    load, of which blocking at the inputs costs a little, and serving packets as they come costs most."""
    study = graph(sim, listing(range(16), [(i, (i + 1) % 16) for i in range(16)]))
    words, bound = (study, *STEADY, "traffic.load=1"), 15 / 32
    assert 0.85 * bound < sim.run(*words)["accepted_load"] <= bound
    assert sim.run(*words, "router.service_order=first-come")["accepted_load"] < bound / 2


@pytest.mark.parametrize("routing", ["minimal", "updown"])
def test_one_large_router_costs_neither_the_proof_nor_memory_at_the_others(sim, routing):
    study = graph(sim, listing(range(1301), [(0, leaf) for leaf in range(1, 1301)]))
    facts = check(sim, study, f"routing.algorithm={routing}")
    assert facts["deadlock_free"] and facts["proof"]["dependencies"] == 1300 * 1299
    # It has the program and the table of shortest paths, but no cache line for 1,301 ports of every router.
    assert 12e6 + 1301**2 * 4 < facts["memory_estimate_bytes"] < 1301**2 * 64


def test_the_root_of_up_down_takes_a_name(sim):
    words = graph(sim, listing([4, 3, 2, 1, 0], [(i, (i + 1) % 5) for i in range(5)])), "routing.algorithm=updown"
    named, numbered, other = (sim.run(*words, f"routing.root={root}")["digest"] for root in ("{r1}", 3, 1))
    assert named == numbered != other
    sim.refused(*words, "topology.endpoints_per_router=1", "routing.root={r5}", naming=("routing.root", '"r5"'))
    sim.refused(*words, "topology.endpoints_per_router=1", "routing.root=r1", naming="in braces")
