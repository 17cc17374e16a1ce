"""Cost and power, against sums worked out from each topology's counts."""

import json

import pytest
from harness import MEDIUM, ROOT, SMALL, check


def copper(metres, gbps=512):
    return gbps * (0.4079 * metres + 0.5771)


def fibre(metres, gbps=512):
    return gbps * (0.0919 * metres + 7.2745)


# The balanced Dragonfly with h = 4 has 264 routers of 15 ports, and 1,056 host, 924 local and 528 global cables.
DRAGONFLY = ("link.host.latency=5ns", "link.local.latency=10ns", "link.global.latency=100ns")


def test_the_defaults_are_the_published_fits(sim):
    found = check(sim, MEDIUM, *DRAGONFLY)
    parts = {
        "routers": {"count": 264, "cost": 264 * (350.4 * 15 - 892.3), "power_W": 264 * 15 * 2.8},
        "nics": {"count": 1056, "cost": 1056 * 700, "power_W": 1056 * 10},
        "copper": {"count": 1980, "cost": 1056 * copper(1) + 924 * copper(2), "power_W": 0, "length_m": 2904},
        "fibre": {"count": 528, "cost": 528 * fibre(20), "power_W": 528 * 2, "length_m": 528 * 20},
    }
    for name, expected in parts.items():
        assert found["parts"][name] == pytest.approx(expected)
    for total in ("cost", "power_W"):
        assert found[total] == pytest.approx(sum(part[total] for part in parts.values()))


def test_a_quotation_replaces_the_fits(sim):
    quoted = ("cost.router_price=9000", "cost.port_price=0", "cost.nic_price=500", "link.price=100")
    found = check(sim, MEDIUM, *quoted, "link.global.price=800")
    assert found["cost"] == pytest.approx(264 * 9000 + 1056 * 500 + 1980 * 100 + 528 * 800)


@pytest.mark.parametrize(
    "keys, cost",
    [
        (["link.global.length_m=7"], 0),
        (["link.global.length_m=8"], 528 * fibre(8)),
        (["link.global.medium=copper"], 0),
        (["link.local.medium=fibre"], 528 * fibre(20) + 924 * fibre(2)),
        (["cost.copper_reach_m=1"], 528 * fibre(20) + 924 * fibre(2)),
        (["link.global.bandwidth=100Gb/s"], 528 * fibre(20, 100)),
    ],
)
def test_length_medium_and_rate_decide_a_cables_price(sim, keys, cost):
    assert check(sim, MEDIUM, *DRAGONFLY, *keys)["parts"]["fibre"]["cost"] == pytest.approx(cost)


def test_unused_ports_cost_only_on_routers_of_a_fixed_radix(sim):
    tapered = ("topology.groups=17", "topology.links_per_group_pair=1")
    ports = 17 * (8 * (4 + 7) + 16)
    assert check(sim, MEDIUM, *tapered)["parts"]["routers"]["power_W"] == pytest.approx(2.8 * ports)
    assert check(sim, MEDIUM, *tapered, "cost.router_ports=16")["parts"]["routers"]["power_W"] == pytest.approx(
        2.8 * 16 * 17 * 8
    )
    sim.refused(MEDIUM, "cost.router_ports=14", naming="15 cables")


def test_a_router_costs_at_least_one_port(sim):
    ring = sim.folder / "ring.ini"
    ring.write_text("[topology]\ntype = mesh\ndimensions = 3\nendpoints_per_router = 1\n")
    # The ends have two ports, for which the fit is negative, and the middle three.
    assert check(sim, ring)["parts"]["routers"]["cost"] == pytest.approx(3 * 350.4)


def test_an_xc_has_a_nic_for_each_node_and_no_cables_on_its_chips(sim):
    parts = check(sim, ROOT / "configs" / "machines" / "isambard.ini")["parts"]
    green, black = 6 * 16 * 15 // 2, 16 * 3 * 6 * 5 // 2
    assert parts["nics"]["count"] == 384
    assert parts["copper"]["cost"] == pytest.approx((green + black) * copper(2, 42))


def test_error_correction_does_not_lengthen_a_presets_cables(sim):
    parts = check(sim, ROOT / "configs" / "machines" / "roce-64.ini")["parts"]
    assert parts["fibre"]["cost"] == pytest.approx(2 * 256 * fibre(10, 200))


def test_runs_and_sweeps_report_what_check_does_and_prices_change_nothing_else(sim):
    swept = (SMALL, "sweep.cost.nic_price=0, 100", "-o", "none")
    free, dear = map(json.loads, sim.call(*swept, "--json").stdout.splitlines())
    checked = check(sim, SMALL, "cost.nic_price=0")
    assert (free["cost"], free["power_W"]) == (checked["cost"], checked["power_W"])
    assert dear["cost"] == pytest.approx(free["cost"] + 100 * free["endpoints"]) and dear["digest"] == free["digest"]
    heading, first, *_ = sim.call(*swept).stdout.splitlines()
    assert heading.split()[-2:] == ["cost", "kW"] and f" {free['cost']:.0f} " in first


def test_a_graphs_cables_have_their_own_lengths_and_rates(sim):
    (sim.folder / "pair.graph").write_text(
        "router a\nrouter b\nendpoint a length=3\nendpoint b bandwidth=100Gb/s\n"
        "link a b count=2 bandwidth=400Gb/s length=50\nlink a b latency=200ns\n"
    )
    (sim.folder / "pair.ini").write_text("[topology]\ntype = graph\nfile = pair.graph\n")
    parts = check(sim, "pair.ini")["parts"]
    assert parts["copper"]["cost"] == pytest.approx(copper(3, 200) + copper(2, 100))
    assert parts["fibre"]["cost"] == pytest.approx(2 * fibre(50, 400) + fibre(40, 200))


@pytest.mark.large
def test_the_shipped_topologies_cost_about_the_same_and_cannot_deadlock(sim):
    keys = ("traffic.pattern=uniform", "traffic.load=0.05", "--json")
    found = list(map(json.loads, sim.call("check", ROOT / "configs" / "equal-cost.ini", *keys).stdout.splitlines()))
    assert len(found) == 12 and all(each["deadlock_free"] for each in found)
    assert [each["cost"] for each in found] == pytest.approx([1.275e6] * 12, rel=0.03)
