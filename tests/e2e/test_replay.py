"""GOAL traces and connection matrices: their times from theory, and what is refused."""

import os
import random
import struct
from pathlib import Path

import pytest
from harness import assert_same_results
from replaying import LOCAL, LOOKAHEAD, NEAR, completion, goal, matrix, messages, starts, stuck, study, times

TRACES = Path(__file__).parent / "traces"
RELAY_GOAL = (TRACES / "relay.goal").read_text()
RELAY_MATRIX = (TRACES / "relay.cm").read_text()
RELAY = NEAR + 9 + LOCAL + 1
EMPTY_NEAR = NEAR - 1 + 0.016  # One byte, rounded up to a picosecond.

SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "tabs": lambda text: text.replace(" ", " \t").replace("\n", " \n\n\t").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_relay_takes_the_sum_of_its_steps(sim, form):
    job = sim.run(study(sim, SAVED_AS[form](RELAY_GOAL), workload="goal"))["jobs"]["a"]
    assert (job["completion_ns"], job["ranks"], job["messages"], job["bytes"]) == (100 + RELAY, 3, 2, 768)
    job = sim.run(study(sim, SAVED_AS[form](RELAY_MATRIX), "start_unit = us", workload="flows"))["jobs"]["a"]
    assert (job["completion_ns"], job["ranks"], job["messages"], job["bytes"]) == (500 + LOOKAHEAD + RELAY, 3, 2, 768)


def test_goal_is_free_with_blanks_and_comments(sim):
    text = "/**/num_ranks 3 rank 0{ a :send 64 b to 1\n/* } */ // }\n}rank 1\n{\n/*\n}*/recv 1b from 0\n} rank 2{}//"
    assert completion(sim, text) == NEAR
    spread = "job.a.endpoints=0,1,70"
    assert completion(sim, text, spread, ranks=3) == NEAR


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ("calc 30; calc 40", 70),
        ("calc 30; calc 40 cpu 255", 40),
        ("a: calc 30; b: calc 40 cpu 1; a requires b", 70),
        ("a: calc 30; b: calc 40 cpu 1; a requires b; a requires b; a irequires b", 70),
        ("a: calc 30; b: calc 40; c: calc 100 cpu 1; c irequires b", 130),
        (
            "a: calc 30 cpu 1; b: calc 40 cpu 2; j: calc 0; c: calc 5; j requires a; j requires b; c requires j",
            45,
        ),
        ("", 0),
    ],
)
def test_computing_follows_its_cpus_and_dependencies(sim, block, expected):
    assert completion(sim, goal(block)) == expected


def test_a_send_waits_for_its_own_cpu_only(sim):
    trace = goal(
        "calc 50; send 64b to 1 tag 1; send 64b to 1 tag 2 cpu 1", "recv 64b from 0 tag 1; recv 64b from 0 tag 2"
    )
    assert times(sim, trace) == {1: (50, 50 + NEAR), 2: (0, NEAR)}
    assert times(sim, trace, "nic.send_overhead=7ns") == {1: (50, 57 + NEAR), 2: (0, 7 + NEAR)}


@pytest.mark.parametrize(("cpu", "expected"), [(0, 100 + 7), (1, NEAR + 7)])
def test_a_receive_spends_its_overhead_on_its_own_cpu(sim, cpu, expected):
    trace = goal("send 64b to 1", f"calc 100; r: recv 64b from 0 cpu {cpu}; s: send 0b to 1 tag 1 cpu 2; s requires r")
    assert starts(sim, trace, "nic.receive_overhead=7ns")[1] == expected


def test_irequires_lets_computing_overlap_a_receive(sim):
    def trace(kind):
        return goal("c: calc 50; s: send 64b to 1; s requires c", f"r: recv 64b from 0; c: calc 80; c {kind} r")

    assert completion(sim, trace("irequires")) == 80
    assert completion(sim, trace("requires")) == 50 + NEAR + 80


def test_operations_that_become_ready_together_start_in_the_order_of_their_lines(sim):
    trace = goal("c: calc 9; a: send 64b to 1 tag 1; b: send 64b to 1 tag 2; b requires c; a requires c", "")
    assert times(sim, trace) == {1: (9, 9 + NEAR), 2: (9, 10 + NEAR)}


def test_tags_and_sizes_have_64_bits(sim):
    tag, size = 2**64 - 2, 5 * 2**30
    config = study(sim, goal(f"send {size}b to 1 tag {tag}", f"recv 1b from 0 tag {tag}"), "ranks_per_node = 2")
    (row,) = messages(sim, config)
    assert (int(row["tag"]), row["bytes"], row["arrived_ps"]) == (tag, size, size // 64 * 1000)
    assert f"tag {2**32 + 1}" in stuck(sim, study(sim, goal("send 8b to 1 tag 1", f"recv 8b from 0 tag {2**32 + 1}")))


def test_a_send_with_tag_minus_one_fits_only_a_wildcard(sim):
    assert completion(sim, goal("send 64b to 1 tag -1", "recv 64b from 0 tag -1")) == NEAR
    assert "tag 0" in stuck(sim, study(sim, goal("send 64b to 1 tag -1", "recv 64b from 0")))


def test_a_long_chain_needs_no_stack(sim):
    steps = 50_000
    lines = [f"l{i}: calc {i % 2}" for i in range(steps)] + [f"l{i} requires l{i + 1}" for i in range(steps - 1)]
    assert completion(sim, goal("\n".join(lines))) == steps // 2


def test_100_seconds_of_computing_cost_a_few_events(sim):
    config = study(sim, goal("c: calc 100000000000; s: send 64b to 1; s requires c", "recv 64b from 0"))
    result = sim.run(config)
    assert result["jobs"]["a"]["completion_ns"] == 1e11 + NEAR
    assert result["events"] < 100


TWO_NICS = goal("send 64b to 1 tag 1; send 64b to 1 tag 2 nic 1", "recv 64b from 0 tag 1; recv 64b from 0 tag 2 nic 1")


def test_the_layout_must_be_given_once_a_nic_is_named(sim):
    config = study(sim, TWO_NICS)
    sim.refused(config, naming=("t.goal:4:", "job.a.layout"))
    sim.refused(config, "job.a.layout=node", "job.a.nics=1", naming=("t.goal:4:", "no nic 1"))
    sim.refused(config, "job.a.layout=gpu", "job.a.nics=2", naming=("job.a.nics", "layout = node"))


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["job.a.layout=gpu"], [(0, 1, 0), (0, 1, 0)]),
        (["job.a.layout=node"], [(0, 2, 0), (1, 3, LOOKAHEAD)]),
        (["job.a.layout=node", "job.a.nics=4"], [(0, 4, 0), (1, 5, LOOKAHEAD)]),
    ],
)
def test_the_layout_picks_the_endpoints(sim, overrides, expected):
    rows = messages(sim, study(sim, TWO_NICS), *overrides)
    assert [(row["source"], row["destination"], row["sent_ps"] / 1000) for row in rows] == expected


@pytest.mark.parametrize("receive", ["from 0 tag 3", "from 0 tag 3 nic 1", "from -1 tag -1", "from 0 tag -1 nic 2"])
def test_a_node_matches_a_message_whichever_nic_its_receive_names(sim, receive):
    trace = goal("send 64b to 1 tag 3 nic 1", f"r: recv 64b {receive}; c: calc 10; c requires r")
    assert completion(sim, trace, "job.a.layout=node", "job.a.nics=3") == LOOKAHEAD + LOCAL + LOOKAHEAD + 10


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_receive_that_nobody_sends_to_is_named(sim, ranks):
    config = study(sim, goal("", "recv 8b from 0 tag 77", "recv 8b from -1 tag -1"), "endpoints = 0, 30, 70")
    said = stuck(sim, config, ranks=ranks)
    assert "rank 1 waits for a message from rank 0 with tag 77" in said
    assert "rank 2 waits for a message from any rank with any tag" in said


def test_two_blocking_sends_deadlock_only_above_the_rendezvous_size(sim):
    config = study(
        sim, goal(*(f"s: send 128b to {p} tag 5; r: recv 128b from {p} tag 5; r requires s" for p in (1, 0)))
    )
    assert sim.run(config, "nic.rendezvous_size=128B")["jobs"]["a"]["completion_ns"] == NEAR + 1
    said = stuck(sim, config, "nic.rendezvous_size=127B")
    assert "rendezvous send to rank 1 with tag 5" in said
    assert "rendezvous send to rank 0 with tag 5" in said


def test_a_stuck_node_names_the_line(sim):
    config = study(sim, goal("recv 8b from 0 tag 4 nic 1"), "layout = node")
    assert "the operation on line 3, on nic 1" in stuck(sim, config)


@pytest.mark.parametrize(
    ("text", "line", "naming"),
    [
        ("", 1, "num_ranks"),
        ("num_ranks 0\n", 1, "from 1 to"),
        ("num_ranks 2\nrank 0 {\n}\n", 3, "before the block of rank 1"),
        ("num_ranks 2\nrank 1 {\n}\nrank 0 {\n}\n", 2, "expected rank 0"),
        ("num_ranks 1\nrank 0 {\n}\nrank 1 {\n}\n", 4, "more ranks follow"),
        ("num_ranks 1\nrank 0 {\ncalc 1\n", 3, "ends inside the block"),
        ("num_ranks 1\nrank 0\n", 2, '"{"'),
        ("num_ranks 1\nrank 0 {\ncalc 1 }\n", 3, "line end"),
        (goal("calc 1; /* calc 2"), 4, "never ends"),
        (goal("l1: put 8b to 0"), 3, '"put" is a Portals operation'),
        (goal("append 8b"), 3, '"append" is a Portals operation'),
        (goal("l1: allreduce 8b"), 3, "allreduce"),
        (goal("a: calc 1; a: calc 2"), 4, "already used on line 3"),
        (goal("tag: calc 1"), 3, "keyword"),
        (goal("a: calc 1; a requires b; b: calc 1"), 4, '"b"'),
        (goal("a: calc 1", "b: calc 1; b requires a"), 7, '"a"'),
        (goal("a: calc 1; a requires"), 4, "a label"),
        (goal("a: calc 1; a irequires a"), 4, "cycle"),
        (goal("a: calc 1; b: calc 1; c: calc 1; a requires b; b irequires a; c requires a"), 7, "cycle"),
        (goal("send 8b to 1"), 3, "from 0 to 0"),
        (goal("send 8b to -1"), 3, '"-1"'),
        (goal("recv 8b from -12"), 3, 'not "-12"'),
        (goal("send 8 to 0"), 3, '"b"'),
        (goal("send 1.5b to 0"), 3, '"1.5b"'),
        (goal(f"send {2**64 + 8}b to 0"), 3, "the size"),
        (goal(f"send 8b to 0 tag {2**64}"), 3, "the tag"),
        (goal("send 8b to 0 cpu 1 tag 2"), 3, "in this order"),
        (goal("send 8b to 0 nic 1073741824"), 3, "from 0 to 1073741823"),
        (goal("calc 1 cpu 4294967296"), 3, "from 0 to 4294967295"),
        (goal("calc 1 nic 0"), 3, "nic 0"),
        (goal(f"calc {2**63}"), 3, "nanoseconds"),
        (goal("%s%n"), 3, "%s%n"),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_malformed_goal_is_refused_by_line(sim, text, line, naming):
    sim.refused(study(sim, text, workload="goal"), naming=(f"t.goal:{line}:", naming))


def test_a_fault_in_one_block_is_said_once_and_by_check_too(sim):
    config = study(sim, goal("", "", "calc x"))
    sim.refused(config, ranks=3, naming="t.goal:9:")
    sim.refused("check", config, naming="t.goal:9:")


@pytest.mark.parametrize("order", "<>")
def test_the_binary_form_is_refused_by_name(sim, order):
    sim.refused(
        study(sim, struct.pack(f"{order}QIBB", 4223, 2, 0, 0), workload="goal"), naming=("t.goal", "binary form")
    )


@pytest.mark.parametrize("workload", ["goal", "flows"])
def test_a_trace_must_be_a_regular_file(sim, workload):
    os.mkfifo(sim.folder / "pipe")
    config = study(sim, "", workload=workload)
    sim.refused(config, "job.a.file=pipe", naming="regular file")
    sim.refused(config, "job.a.file=absent", naming=("absent", "cannot be read"))


@pytest.mark.parametrize(
    ("trace", "notice"),
    [
        (goal("") + "the end\n", "t.goal:5: the text after the last rank's block is not read"),
        (goal("send 8b to 0"), "do not pair up"),
        (goal("send 65536b to 0; recv 1b from 0"), "nic.rendezvous_size = 65535B"),
        (matrix(2, "0->1 start 0 size 8 prio 3"), "t.cm:4: prio has no effect"),
    ],
    ids=["tail", "unpaired", "rendezvous", "prio"],
)
def test_what_plays_no_part_is_announced(sim, trace, notice):
    assert notice in sim.notices(study(sim, trace))


def test_a_sound_trace_gets_no_notice(sim):
    assert sim.notices(study(sim, RELAY_GOAL)) == ""


@pytest.mark.parametrize(
    ("start", "unit", "expected"),
    [("1500", "ps", 1.5), ("1500", "ns", 1500), ("1.5", "us", 1500), ("2e+06", "ps", 2000), ("0.0", "none", 0)],
)
def test_a_start_counts_in_its_unit_from_the_start_of_the_job(sim, start, unit, expected):
    trace = matrix(2, f"0->1 size 64 start {start}")
    assert starts(sim, trace, f"job.a.start_unit={unit}", "job.a.start=1us") == {1: 1000 + expected}


def test_a_start_between_picoseconds_is_rounded_with_a_notice(sim):
    trace = matrix(2, f"0->1 start {2 / 3} size 64")
    assert starts(sim, trace, "job.a.start_unit=ns") == {1: 0.667}
    assert "t.cm:4: start times are rounded" in sim.notices(study(sim, trace), "job.a.start_unit=ns")


@pytest.mark.parametrize(
    ("kind", "overrides", "fired"),
    [("recv", [], NEAR + 9), ("send", [], NEAR + 9 + EMPTY_NEAR), ("send", ["job.a.send_done=sent"], 10)],
)
@pytest.mark.parametrize("source", [0, 1, 71])
def test_a_trigger_takes_the_lookahead_wherever_its_flow_is(sim, kind, overrides, fired, source):
    first, second = f"0->1 start 0 size 640 {kind}_done_trigger 9", f"{source}->2 id 1 trigger 9 size 64"
    trace = matrix(72, "trigger id 9 oneshot", first, second)
    assert starts(sim, trace, *overrides) == pytest.approx({1: 0, 2: fired + LOOKAHEAD}, abs=1e-6)


FIRERS = [f"{2 * i}->{2 * i + 1} start {1000 * i} size 64 recv_done_trigger 1" for i in range(3)]


@pytest.mark.parametrize(
    ("kind", "sources", "expected"),
    [
        ("multishot", (6, 6), [LOOKAHEAD, 1000 + LOOKAHEAD]),
        ("multishot", (7, 6, 7), [1000 * i + 2 * LOOKAHEAD for i in range(3)]),
        ("barrier count 3", (6, 6), [2000 + LOOKAHEAD] * 2),
        ("barrier count 2", (6, 7, 0), [1000 + 2 * LOOKAHEAD] * 3),
    ],
)
def test_triggers_count_their_firings(sim, kind, sources, expected):
    waiting = [f"{source}->5 id {i + 1} trigger 1 size 64" for i, source in enumerate(sources)]
    sent = starts(sim, matrix(8, *FIRERS, *waiting, f"trigger id 1 {kind}"), "job.a.start_unit=ns")
    assert [sent[tag] - NEAR for tag in sorted(sent)[3:]] == expected


def test_messages_of_one_flow_id_go_in_order(sim):
    trace = matrix(2, "0->1 id 1 start 0 size 640 msg 1", "0->1 id 1 msg start 0 size 64")
    assert times(sim, trace) == {1: (0, NEAR + 9), 2: (0, NEAR + 10)}


def test_triggers_that_wait_for_each_other_are_named(sim):
    flows = ["1->0 id 1 trigger 1 size 8 send_done_trigger 2", "2->0 id 2 trigger 2 size 8 send_done_trigger 1"]
    said = stuck(sim, study(sim, matrix(3, *flows, "trigger id 1 oneshot", "trigger id 2 oneshot")))
    assert "rank 0 waits for the flow on line 4 from rank 1" in said
    assert "rank 2 waits for trigger 2, to start the flow on line 5" in said


FLOW = "0->1 start 0 size 8"
WAITING = "0->1 id 1 trigger 1 size 8"
FIRING = FLOW + " send_done_trigger 1"


@pytest.mark.parametrize(
    ("text", "line", "naming"),
    [
        ("", 1, "Nodes"),
        (f"Nodes 2\n{FLOW}\n", 2, "Connections"),
        ("Nodes 2\nNodes 2\n", 2, "already given"),
        (f"Nodes 2\nConnections 2\n{FLOW}\n", 2, "2 for Connections, but the file has 1"),
        (f"Nodes 2\nConnections 1\n{FLOW}\n{FLOW}\n", 2, "1 for Connections, but the file has 2"),
        (f"Nodes 2\nConnections 1\nTriggers 1\n{FLOW}\n", 3, "Triggers"),
        (f"Nodes 2\nConnections 1\n{FLOW}\ntrigger id 1 oneshot\n", 2, "Triggers"),
        (f"Nodes 2\nConnections 1\nFailures 1\n{FLOW}\n", 3, "Failures"),
        ("Nodes 2\nConnections 0\nFailures 1\nfailure switch_type AGG switch_id 0 link_id 0\n", 4, "failure"),
        (matrix(2, "0->2 start 0 size 8"), 4, "from 0 to 1"),
        (matrix(2, "0 1 start 0 size 8"), 4, '"->"'),
        (matrix(2, FLOW, "0->1 start 4 size 8"), 5, "job.a.start_unit"),
        (matrix(2, "0->1 start -1 size 8"), 4, '"-1"'),
        (matrix(2, "0->1 start 4us size 8"), 4, '"4us"'),
        (matrix(2, "0->1 start 0"), 4, "size"),
        (matrix(2, "0->1 start 0 size 2,000"), 4, '"2,000"'),
        (matrix(2, "0->1 start 0 size 2MB"), 4, "MB"),
        (matrix(2, "0->1 size 8"), 4, "start or trigger"),
        (matrix(2, WAITING + " start 0"), 4, "not both"),
        (matrix(2, FLOW + " size 9"), 4, "twice"),
        (matrix(2, FLOW + " colour 3"), 4, "colour"),
        (matrix(2, FLOW + " id 0"), 4, "from 1 to"),
        (matrix(2, FLOW + " id 3", FLOW + " id 3"), 5, "id 3"),
        (matrix(2, "0->1 trigger 1 id 1 size 8"), 4, "id before its trigger"),
        (matrix(2, FIRING), 4, "never declared"),
        (matrix(2, "trigger id 1 oneshot", "trigger id 1 multishot"), 5, "already declared on line 4"),
        (matrix(2, "trigger id 1 barrier"), 4, "barrier count N"),
        (matrix(2, "trigger id 1 oneshot count 2"), 4, "barrier count N"),
        (matrix(2, FIRING, FIRING, "trigger id 1 oneshot"), 6, "fired 2 times"),
        (matrix(2, WAITING, "trigger id 1 oneshot"), 5, "needs 1 firing, and the file has 0"),
        (matrix(2, WAITING, FIRING, "trigger id 1 barrier count 2"), 6, "needs 2 firings"),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_a_malformed_matrix_is_refused_by_line(sim, text, line, naming):
    sim.refused(study(sim, text, workload="flows"), naming=(f"t.cm:{line}:", naming))


CHAINED = matrix(
    4,
    "0->1 start 0 size 64 recv_done_trigger 1",
    "2->3 start 0 size 64 recv_done_trigger 1",
    "1->0 id 1 trigger 1 size 64 recv_done_trigger 2",
    "3->2 id 2 trigger 2 size 64",
    "trigger id 1 barrier count 2",
    "trigger id 2 multishot",
)


@pytest.mark.parametrize(
    ("trace", "keys", "round_ns", "count"),
    [
        (RELAY_GOAL, "", 100 + RELAY, 2),
        (TWO_NICS, "layout = node", 2 * LOOKAHEAD + LOCAL, 2),
        (CHAINED, "", 3 * NEAR + 2 * LOOKAHEAD, 4),
    ],
    ids=["goal", "nodes", "flows"],
)
def test_every_round_of_a_repeated_replay_is_like_the_first(sim, trace, keys, round_ns, count):
    period = round_ns + 2 * LOOKAHEAD
    (sim.folder / "clock.goal").write_text(goal(f"calc {4 * period}"))
    rows = messages(sim, study(sim, trace, keys, "repeat = true", "[job.clock]\nworkload = goal\nfile = clock.goal"))
    rounds = rows["arrived_ps"][: 4 * count].reshape(4, count)
    assert (rounds[1:] - rounds[:-1] == 1000 * period).all()


def steps_of_flows(draw, nodes):
    """Each step's flows wait for the step before, through a trigger of any kind."""
    lines = []
    for step in range(1, 9):
        for i in range(6):
            when = f"trigger {step - 1}" if step > 1 else "start 0"
            ends = f"{draw.randrange(nodes)}->{draw.randrange(nodes)} id {10 * step + i}"
            lines.append(
                f"{ends} {when} size {draw.randrange(3000)} {draw.choice(['send', 'recv'])}_done_trigger {step}"
            )
        lines.append(f"trigger id {step} {draw.choice(['multishot', 'barrier count 6', 'barrier count 2'])}")
    return matrix(nodes, *lines)


def ring_of_nodes(nodes):
    """Messages leave on one nic, and their receives name another."""
    blocks = []
    for node in range(nodes):
        lines = []
        for i in range(6):
            lines.append(f"s{i}: send {500 * i}b to {(node + 1) % nodes} tag {i} cpu {i % 2} nic {(node + i) % 3}")
            lines.append(f"r{i}: recv 1b from {(node - 1) % nodes} tag {i} nic {i % 3}")
            lines += [f"s{i} requires r{i - 1}"] if i else []
        blocks.append("\n".join(lines))
    return goal(*blocks)


@pytest.mark.parametrize(
    ("trace", "keys"),
    [(steps_of_flows(random.Random(1), 18), ""), (ring_of_nodes(8), "layout = node")],
    ids=["flows", "goal"],
)
def test_results_are_the_same_on_any_number_of_ranks(sim, trace, keys):
    config = study(sim, trace, keys, "placement = random", "count = 2")
    for ranks in (1, 3):
        jobs = sim.run(config, "routing.algorithm=ugal", ranks=ranks, out=f"{ranks}.h5")["jobs"]
        assert [job["messages"] for job in jobs.values()] == [48, 48]
    assert_same_results(sim.folder / "1.h5", sim.folder / "3.h5")
