"""A routing from outside the library may read its own group's state, and is told when it asks for more."""

import pytest
from harness import PROGRAM, SMALL, Simulator


@pytest.fixture
def nosy(tmp_path):
    return Simulator(tmp_path, PROGRAM.parent / "tests" / "dfpdes_nosy")


def asking(reader, router):
    return SMALL, "routing.algorithm=nosy", f"routing.reader={reader}", f"routing.router={router}"


@pytest.mark.parametrize(("reader", "router"), [(0, 3), (5, 4), (5, 7), (35, 32)])
def test_the_routers_of_its_own_group_can_be_read(sim, nosy, reader, router):
    assert nosy.run(*asking(reader, router))["digest"] == sim.run(SMALL, "routing.algorithm=minimal")["digest"]


@pytest.mark.parametrize(("router", "ranks"), [(3, 1), (8, 1), (35, 1), (2**32 - 1, 1), (35, 2)])
def test_any_other_router_ends_the_run_with_the_rule(nosy, router, ranks):
    said = nosy.call(*asking(5, router), "-o", "none", "--quiet", ranks=ranks, status=1).stderr
    assert "the routing nosy broke a rule" in said and f"router 5 asked dfp_view_state_of for router {router}," in said
    assert "only the state of its own group, here routers 4 to 7" in said
