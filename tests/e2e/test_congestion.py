"""congestion.control = meter, on the small network, where a full packet takes 1 ns on a host link."""

import pytest
from replaying import NETWORK, PACKET, completion, goal

METER = "congestion.control=meter"
SENDERS, PACKETS = 60, 1000
# One group, so a round trip is short and its window holds fewer packets than there are senders.
INCAST = f"""{NETWORK}
[job.incast]
workload = incast
endpoints = 0, 4-63
size = {PACKETS * PACKET}B

[job.victim]
workload = pingpong
endpoints = 1, 64
iterations = 200
start = 10us
"""
CROWDED = "topology.groups=1", "topology.endpoints_per_router=33", "link.buffer=8packets", "link.local.latency=1ns"


def test_an_incast_of_more_senders_than_the_window_spares_its_victim_and_keeps_its_link_busy(sim):
    config, keys = sim.study(INCAST), (*CROWDED, "run.slowdown=true", "routing.algorithm=minimal")
    shared, metered = (sim.run(config, *keys, key)["jobs"] for key in ("congestion.control=share", METER))
    assert shared["victim"]["slowdown"] > 1.5
    assert metered["victim"]["slowdown"] < 1.1
    assert 1 <= metered["incast"]["completion_ns"] / (SENDERS * PACKETS) < 1.1


def test_a_target_that_no_packet_reaches_leaves_the_queue_standing(sim):
    keys = *CROWDED, "run.slowdown=true", "routing.algorithm=minimal", METER, "congestion.target_delay=1ms"
    assert sim.run(sim.study(INCAST), *keys)["jobs"]["victim"]["slowdown"] > 1.5


@pytest.mark.parametrize("routing", ["minimal", "valiant"])
@pytest.mark.parametrize("peer", [1, 71])
def test_a_lone_flow_is_not_slowed_whatever_the_target(sim, peer, routing):
    trace = goal("send 640000b to 1", "recv 640000b from 0")
    keys = f"job.a.endpoints=0,{peer}", f"routing.algorithm={routing}", "link.buffer=512packets"
    metered = completion(sim, trace, *keys, METER, "congestion.target_delay=1ns")
    assert metered == pytest.approx(completion(sim, trace, *keys), rel=0.005)


def test_held_notices_are_alike_on_any_number_of_ranks(sim):
    config = sim.study(f"{NETWORK}[job.a]\nworkload = incast\nranks_per_node = 2\nsize = 4000B\niterations = 3\n")
    keys = "congestion.round_trip=50ns", "nic.header_size=8B"
    one, three = (sim.run(config, METER, *keys, ranks=ranks)["digest"] for ranks in (1, 3))
    assert one == three != sim.run(config, "congestion.control=share", *keys)["digest"]
