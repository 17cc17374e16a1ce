"""With no key set, adaptive routings carry what minimal routing does of uniform traffic, and Valiant of adversarial."""

import pytest
from harness import balanced, labels
from pytest import approx

ADAPTIVE = "ugal-l-vch", "ugal-l-cr", "ugal-g", "par", "piggyback", "olm"
ADVERSARIAL = "traffic.pattern=adversarial", "traffic.load=0.42"  # Valiant's bound is just under a half.


def study(sim, packet_bytes, warmup=1500, measure=400):
    """The lengths are in packet times, at the default 25 bytes a nanosecond."""
    warmup_ns, measure_ns = (times * packet_bytes // 25 for times in (warmup, measure))
    lengths = f"warmup = {warmup_ns}ns\nmeasure = {measure_ns}ns\ndrain = 0ns\n"
    return sim.study(f"[nic]\npacket_size = {packet_bytes}B\n[run]\n{lengths}")


def depths(sim, *keys):
    """The packets of 64 B that a VC holds, by class of link."""
    sim.run(study(sim, 64, 1, 1), *balanced(2), *keys, out="depths.h5")
    with sim.open("depths.h5") as file:
        table = file["runs/0/vcs"]
        found = dict(zip(labels(table, "class"), table["buffer_bytes"] // 64, strict=True))
    (sim.folder / "depths.h5").unlink()
    return found


def test_links_between_routers_are_as_deep_as_the_longest_needs(sim):
    """A packet takes 1 ns, so a round trip is 2 * latency + 21 packets."""
    fast = "link.bandwidth=64GB/s"
    assert depths(sim, fast) == {"host": 82, "local": 442, "global": 442}
    assert depths(sim, fast, "link.local.latency=1us") == {"host": 82, "local": 4042, "global": 4042}
    assert depths(sim, fast, "link.global.buffer=300packets") == {"host": 82, "local": 442, "global": 300}
    assert depths(sim, "link.bandwidth=1GB/s") == {"host": 32, "local": 64, "global": 64}
    assert depths(sim, fast, "router.auto_buffers=per-link") == {"host": 82, "local": 82, "global": 442}


@pytest.mark.parametrize("packet_bytes", [64, 4096])
@pytest.mark.parametrize("algorithm", ADAPTIVE)
def test_adversarial_traffic_is_carried(sim, algorithm, packet_bytes):
    result = sim.run(study(sim, packet_bytes, 3000), *balanced(3), *ADVERSARIAL, f"routing.algorithm={algorithm}")
    assert result["accepted_load"] == approx(0.42, rel=0.03)


@pytest.mark.parametrize("packet_bytes", [64, 4096])
@pytest.mark.parametrize("algorithm", ["ugal", *ADAPTIVE])
def test_uniform_traffic_is_carried(sim, algorithm, packet_bytes):
    result = sim.run(study(sim, packet_bytes), *balanced(2), "traffic.load=0.8", f"routing.algorithm={algorithm}")
    assert result["accepted_load"] == approx(0.8, rel=0.03)


@pytest.mark.parametrize("packet_bytes", [64, 4096])
def test_ugal_l_is_held_back_only_by_detours_that_share_the_minimal_port(sim, packet_bytes):
    """About one detour in 2h does, and such packets stay on a link that carries 1 / 2h² of a group's load."""
    result = sim.run(study(sim, packet_bytes, 3000), *balanced(3), *ADVERSARIAL, "routing.algorithm=ugal")
    assert result["accepted_load"] > 1 / 3


def test_large_packets_find_buffers_deep_enough_on_a_thousand_endpoints(sim):
    result = sim.run(
        study(sim, 4096),
        *balanced(4),
        "traffic.pattern=adversarial",
        "traffic.load=0.45",
        "routing.algorithm=ugal-l-vch",
    )
    assert result["accepted_load"] == approx(0.45, rel=0.03)


@pytest.mark.parametrize("classes", [(), ("class.other.priority=1",)])
def test_the_automatic_bias_suits_shallow_buffers(sim, classes):
    shallow = study(sim, 4096), *balanced(2), *ADVERSARIAL, "link.buffer=8packets", "routing.algorithm=ugal-g", *classes
    assert sim.run(*shallow)["accepted_load"] == approx(0.42, rel=0.03) and "bias" not in sim.notices(*shallow)
    assert sim.run(*shallow, "routing.bias=30packets")["accepted_load"] < 0.3  # Few queues reach it.
