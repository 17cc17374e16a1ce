"""Chakra traces, written here with MLCommons's schema."""

import gzip
import json
import random

import pytest
from chakra.schema.protobuf import et_def_pb2 as schema
from google.protobuf.proto import serialize_length_prefixed

import dfpdes
from dfpdes.convert.chakra import DEFAULT_ENDPOINTS
from dfpdes.convert.command import main
from dfpdes.report.sheets import run_sheets


def node(number, kind, after=(), micros=0, **attributes):
    made = schema.Node(id=number, type=kind, data_deps=after, ctrl_deps=[number, 999], duration_micros=micros)
    for name, value in attributes.items():
        field = {bool: "bool_val", str: "string_val", int: "int32_val" if number % 2 else "int64_val"}[type(value)]
        made.attr.add(name=name, **{field: value})
    return made


def compute(number, micros, after=(), **attributes):
    return node(number, schema.COMP_NODE, after, micros, **attributes)


def call(number, kind, size, after=(), **attributes):
    return node(number, schema.COMM_COLL_NODE, after, 77, comm_type=kind, comm_size=size, **attributes)


def send(number, to, after=(), size=64):
    return node(number, schema.COMM_SEND_NODE, after, comm_dst=to, comm_size=size, comm_type=5)


def receive(number, source, after=()):
    return node(number, schema.COMM_RECV_NODE, after, comm_src=source, comm_size=64)


def declaring(*groups):
    values = str([json.dumps([{"pg_name": name, "ranks": ranks, "group_size": size} for name, ranks, size in groups])])
    return schema.Node(id=90, name="## process_group:init ##", type=schema.METADATA_NODE, inputs={"values": values})


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*ranks):
    """Odd ranks are gzipped, and None is a missing rank."""
    for rank, nodes in enumerate(ranks):
        if nodes is not None:
            with gzip.open(f"t.{rank}.et.gz", "wb") if rank % 2 else open(f"t.{rank}.et", "wb") as file:
                for message in [schema.GlobalMetadata(version="0.0.4"), *nodes]:
                    serialize_length_prefixed(message, file)


def replay(*options, keys=None):
    assert main(["chakra", "t", "-o", "out.ini", *options]) == 0
    return dfpdes.run("out.ini", keys or {}, output="out.h5")[0]


def test_data_dependencies_alone_order_the_computing():
    launch = node(4, schema.COMM_COLL_NODE, [3], 5, is_cpu_op=True)
    write([compute(1, 7, [2]), compute(2, 0, num_ops=156_000_000), compute(3, 6, is_cpu_op=True), launch])
    run = replay()
    assert run.jobs["step_ns"][0] == 11_000
    assert replay(keys={"job.trace.efficiency": "5%"}).jobs["step_ns"][0] == 17_000
    assert "Exposed communication" in run_sheets(dfpdes.open("out.h5")[0])[1].headings


def test_a_folder_stands_for_its_only_trace(tmp_path, capfd):
    write([compute(1, 7)], [compute(1, 7)])
    assert main(["chakra", str(tmp_path), "-o", "one.ini"]) == 0
    assert (tmp_path / "one.trace").read_text().splitlines()[1] == "ranks 2"
    (tmp_path / "other.0.et").touch()
    assert main(["chakra", str(tmp_path), "-o", "two.ini"]) == 2 and "it has 2 traces" in capfd.readouterr().err


def test_a_size_is_each_ranks_input_and_groups_come_from_a_file_or_a_node(tmp_path):
    def nodes(rank):
        return [
            declaring(("0", [], 4), ("odd", [1, 3], 2)),
            call(1, schema.ALL_GATHER, 1000),
            call(2, schema.REDUCE_SCATTER, 600, pg_name="odd" if rank % 2 else "even"),
            call(3, schema.BROADCAST, 50, comm_src=2, pg_name="0"),
        ]

    write(*map(nodes, range(4)))
    (tmp_path / "g.json").write_text('{"even": [2, 0]}', encoding="utf-16")
    assert replay("--groups", "g.json").jobs["bytes"][0] == 4 * 3 * 1000 + 4 * 300 + 3 * 50
    assert "broadcast 50B group 0 root 2" in (tmp_path / "out.trace").read_text()


def test_ranks_that_list_their_groups_in_other_orders_do_not_deadlock():
    one, other = call(1, schema.ALL_REDUCE, 8, pg_name="a"), call(2, schema.ALL_REDUCE, 8, pg_name="b")
    groups = declaring(("a", [0, 1], 2), ("b", [0, 1], 2))
    write([groups, one, other, send(3, 1, [4]), receive(4, 1)], [other, one, receive(3, 0), send(4, 0)])
    assert replay().jobs["messages"][0] == 6


def test_one_rank_is_copied_onto_a_machines_gpus():
    write([call(1, schema.ALL_REDUCE, 8000)])
    job = replay("--copies", "8", "--machine", "machines/dgx-a100.ini").jobs.iloc[0]
    assert (job["ranks"], job["nodes"], job["algorithm"], job["bytes"]) == (8, 1, "allreduce nccl_ring", 14 * 8000)


def test_the_default_network_is_taken_while_it_has_room(tmp_path):
    write([])
    assert replay("--copies", str(DEFAULT_ENDPOINTS)).jobs["nodes"][0] == DEFAULT_ENDPOINTS
    assert main(["chakra", "t.0.et", "-o", "out.ini", "--copies", str(DEFAULT_ENDPOINTS + 1)]) == 0
    assert "include = machines/frontier.ini" in (tmp_path / "out.ini").read_text()


REDUCE = call(1, schema.ALL_REDUCE, 8)
BAD = {
    "t.1.et: rank 1 is missing": ([], None, []),
    "t.0.et: rank 0, node 1: rank 2 is missing": ([send(1, 2)], []),
    "node 90: group '0': rank 3 is missing": ([declaring(("0", [], 4))], []),
    "rank 1, node 1: it is in a cycle: it waits for node 2": ([], [compute(1, 1, [2]), compute(2, 1, [1])]),
    "it is in a cycle": ([receive(1, 1), send(2, 1, [1])], [receive(1, 0), send(2, 0, [1])]),
    "node 1: it depends on node 5, which the file lacks": ([compute(1, 1, [5])],),
    "node 1: two nodes have this id": ([compute(1, 1), compute(1, 2)],),
    "t.0.et: rank 0, node 6: dfpdes cannot replay a node of MEM_LOAD_NODE": ([node(6, schema.MEM_LOAD_NODE)],),
    "node 1: dfpdes has no collective of comm_type 12": ([call(1, 12, 8)],),
    "node 1: it lacks comm_dst": ([node(1, schema.COMM_SEND_NODE, comm_size=8)],),
    "node 1: comm_size must be a whole number": ([call(1, 0, -8)],),
    "node 1: its group 'x' is unknown": ([call(1, 0, 8, pg_name="x")],),
    "rank 0, node 1: rank 1 of group '0' lacks this collective": ([REDUCE], []),
    "t.1.et.gz: rank 1, node 2: this allreduce of 9 B differs": ([REDUCE], [call(2, 0, 9)]),
    "rank 0, node 1: rank 1 has no receive": ([send(1, 1)], []),
    "rank 1, node 2: rank 0 has no send": ([], [receive(2, 0)]),
    "rank 1, node 2: its size differs": ([send(1, 1, size=8)], [receive(2, 0)]),
}


@pytest.mark.parametrize("naming", BAD)
def test_a_bad_trace_is_refused_with_its_place(naming, tmp_path, capfd):
    write(*BAD[naming])
    assert main(["chakra", "t", "-o", "out.ini"]) == 2
    assert naming in capfd.readouterr().err and not list(tmp_path.glob("out*"))


def test_damaged_files_are_converted_or_refused(tmp_path, rounds=150):
    first = [declaring(("a", [0, 1], 2)), compute(2, 3, [1]), call(1, 2, 8, pg_name="a"), send(3, 1, [2])]
    write(
        [*first, call(4, 5, 8, pg_name="b", comm_src=1)],
        [first[2], receive(3, 0), call(4, 5, 8, pg_name="b", comm_src=1)],
    )
    (tmp_path / "g.json").write_text('{"b": [1, 0]}')
    sound = {path: path.read_bytes() for path in sorted(tmp_path.iterdir())}
    draw, statuses = random.Random(1), set()
    for _ in range(rounds):
        path = draw.choice(list(sound))
        data = bytearray(sound[path])
        at = draw.randrange(len(data))
        data[at : at + draw.choice([0, 1, 1, 1, 9])] = draw.randbytes(draw.choice([0, 1, 1, 1, 9]))
        path.write_bytes(data)
        statuses.add(main(["chakra", "t", "--groups", "g.json", "-o", "out.ini"]))
        path.write_bytes(sound[path])
    assert statuses == {0, 2}
