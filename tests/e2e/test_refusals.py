"""A NIC refuses a packet whose destination faults have cut off. NetworkX says which those are."""

import networkx as nx
import numpy as np
import pytest
from harness import assert_same_results, labels
from wired import network

SHAPE = {"endpoints_per_router": 2, "routers_per_group": 4, "global_links_per_router": 1, "groups": 4}
FAULTS = "faults.global_links=50%", "faults.local_links=40%", "faults.routers=6%", "faults.host_links=6%"
FAULTS += "faults.seed=1", "faults.cut_off=drop", "faults.escape_vcs=8"


class Outcomes:
    """By packet: whether its ends are connected under all the faults, it was dropped, and it reached a router."""

    def __init__(self, sim, *words):
        sim.run(*words, "output.trace_packets=1", out="out.h5")
        with sim.open("out.h5") as file:
            self.links, faults, self.packets, hops, counters = (
                file[f"runs/0/{name}"][()] for name in ("links", "faults", "packets", "hops", "counters")
            )
        down, graph = set(faults[["from", "port"]].tolist()), nx.Graph()
        for router, port, far, to_nic in self.links[~self.links["from_nic"]][["from", "port", "to", "to_nic"]].tolist():
            graph.add_node((to_nic, far))
            if (router, port) not in down and (to_nic or router < far):
                graph.add_edge((False, router), (to_nic, far))
        parts = [{nic for is_nic, nic in nodes if is_nic} for nodes in nx.connected_components(graph)]
        assert sum(len(part) > 1 for part in parts) > 1 and any(len(part) == 1 for part in parts)
        ends, seen = self.packets[["source", "destination"]].tolist(), set(hops[["source", "counter"]].tolist())
        self.connected = np.array([any(set(pair) <= part for part in parts) for pair in ends])
        self.dropped = labels(self.packets, "outcome") == "dropped"
        self.entered = np.array([identity in seen for identity in self.packets[["source", "counter"]].tolist()])
        self.counts = {row["name"].decode(): row["value"] for row in counters if row["value"]}


def ending(at):
    """A phase without load lets the network empty within the measuring period."""
    return f"phase.idle.start={at}", "phase.idle.load=0", "run.measure=2us"


@pytest.mark.parametrize(
    "keys",
    [
        ["routing.algorithm=hypercube"],
        ["routing.algorithm=ugal"],
        ["routing.algorithm=par", "congestion.control=share"],
        ["routing.algorithm=ecmp", "router.model=shared_buffer"],
        ["nic.model=aries", "router.model=crossbar"],
    ],
)
def test_just_the_packets_between_different_parts_are_lost_and_none_of_them_enters_the_network(sim, keys):
    found = Outcomes(
        sim, network(sim, "dragonfly", **SHAPE), *FAULTS, *ending("200ns"), "faults.resend_delay=9ns", *keys
    )
    assert np.array_equal(found.dropped, ~found.connected) and np.array_equal(found.entered, found.connected)
    drops = {name: count for name, count in found.counts.items() if name.startswith("dropped")}
    assert drops == {"dropped_unreachable": found.dropped.sum()}


def test_a_refused_packet_is_no_dead_end_and_leaves_the_host_link_idle(sim):
    words = network(sim, "dragonfly", **SHAPE), *FAULTS, *ending("200ns"), "routing.algorithm=hypercube"
    found = Outcomes(sim, *words)
    assert found.links["bytes"][found.links["from_nic"]].sum() == found.packets["bytes"][found.connected].sum()
    assert 0 < found.counts["cube_dead_ends"] <= (found.packets["nonminimal"] & found.connected).sum()


def test_refusals_last_from_the_news_of_a_cut_until_it_heals_on_any_ranks_and_over_a_checkpoint(sim):
    times = "faults.at=100ns", "faults.notice_delay=100ns", "faults.until=400ns"
    words = network(sim, "dragonfly", **SHAPE), *FAULTS, *ending("600ns"), *times
    found = Outcomes(sim, *words)
    due_ps = found.packets["due_ps"]
    refused = ~found.connected & (due_ps >= 200_000) & (due_ps < 400_000)
    assert found.counts["dropped_unreachable"] == refused.sum() > 0 and not found.entered[refused].any()
    assert found.counts["dropped_link_down"] > 0 and not found.dropped[due_ps >= 500_000].any()

    saving = "output.trace_packets=1", "checkpoint.file=part.ckpt", "checkpoint.stop_at=300ns", "-o", "none"
    sim.call(*words, *saving, ranks=3, status=4)
    sim.call("resume", "part.ckpt", "-o", "resumed.h5")
    assert_same_results(sim.folder / "out.h5", sim.folder / "resumed.h5")


def test_a_nic_refuses_only_what_none_of_its_planes_could_deliver(sim):
    """Each plane has two leaves and a spine."""
    study = network(sim, "leaf_spine", leaves=2, spines=1, endpoints_per_leaf=2, planes=2)

    def refuses(spines):
        sim.run(study, f"faults.router_list={spines}", "faults.cut_off=drop", out=f"{spines}.h5")
        with sim.open(f"{spines}.h5") as file:
            return {row["name"]: row["value"] for row in file["runs/0/counters"][()]}[b"dropped_unreachable"] > 0

    assert not refuses("2") and not refuses("5") and refuses("2,5")
