"""A network's cables as a run records them, and what follows from them, for the tests of topologies."""

from collections import Counter, defaultdict

from harness import check, delivered, labels

QUICK = """[link]
bandwidth = 64GB/s
latency = 5ns
[traffic]
load = 0.1
[run]
warmup = 0ns
measure = 100ns
drain = 20us
"""
SATURATING = "traffic.load=1", "run.warmup=600ns", "run.measure=400ns", "run.drain=0us"
SMALLEST_BUFFERS = "link.buffer=1packets", "traffic.load=1", "run.measure=60ns", "run.drain=1ms"


def network(sim, kind, **keys):
    return sim.study(f"[topology]\ntype = {kind}\n" + "".join(f"{k} = {v}\n" for k, v in keys.items()) + QUICK)


def traced(sim, *words):
    """The links between routers, as a count of each (from, to, class), and each (source, destination, hops)."""
    (sim.folder / "traced.h5").unlink(missing_ok=True)
    sim.run(*words, "output.trace_packets=1", out="traced.h5")
    with sim.open("traced.h5") as file:
        rows = file["runs/0/links"][()]
        packets = delivered(file["runs/0/packets"])[["source", "destination", "hops"]].tolist()
    links = zip(rows["from"].tolist(), rows["to"].tolist(), labels(rows, "class").tolist(), strict=True)
    return Counter(link for link in links if link[2] != "host"), packets


def journeys(sim, *words):
    """For each delivered packet, the routers that it visits and its VCs between them. The results stay in hops.h5."""
    (sim.folder / "hops.h5").unlink(missing_ok=True)
    sim.run(*words, "output.trace_packets=1", out="hops.h5")
    with sim.open("hops.h5") as file:
        rows = file["runs/0/hops"][()][["source", "counter", "hop", "router", "vc"]].tolist()
        whole = delivered(file["runs/0/packets"])[["source", "counter"]].tolist()
    found = defaultdict(list)
    for source, counter, _, router, vc in sorted(rows):
        found[source, counter].append((router, vc))
    return [([router for router, _ in way], [vc for _, vc in way[:-1]]) for way in map(found.get, whole)]


def neighbours(links):
    found = defaultdict(set)
    for one, other, _ in links:
        found[one].add(other)
    return found


def distances(links):
    """By router and router."""
    near, found = neighbours(links), {}
    for root in near:
        found[root], front, hops = {}, {root}, 0
        while front:
            found[root] |= dict.fromkeys(front, hops)
            front, hops = set().union(*(near[router] for router in front)) - found[root].keys(), hops + 1
    return found


def drains(sim, *words):
    """Whether the routing is proved free of deadlock, and an overload empties out of buffers of one packet."""
    result = sim.run(*words, *SMALLEST_BUFFERS)
    return check(sim, *words)["deadlock_free"] and result["packets_delivered"] > 0 and result["end_ns"] < 1e6
