"""dfpdes-convert on networks, and networks as GraphML."""

import csv
import os
import random
import re

import networkx as nx
import pytest
from conversions import ANYNET, BOOKSIM, EDGES, FABRIC, GRAPHML, PORTS, SLURM, TABLE, convert, results, statements

import dfpdes
from dfpdes.convert import command, network

EACH = ("--endpoints-per-router", "1")
SHORT = ("run.warmup=1us", "run.measure=2us")
SAMPLES = [
    ("ibnetdiscover", FABRIC),
    ("ibnetdiscover", PORTS),
    ("slurm", SLURM, "--rate-unit", "Gb/s"),
    ("anynet", ANYNET),
    ("graphml", GRAPHML),
    ("edgelist", EDGES),
    ("edgelist", TABLE, *EACH),
    ("booksim", BOOKSIM),
]
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=[sample[0] for sample in SAMPLES])


def test_a_fabric_has_each_cable_once_at_its_rate(tmp_path):
    said = convert(tmp_path, "ibnetdiscover", FABRIC)
    assert "3 switches, 2 host adapters, 1 aggregation node and 7 cables" in said
    assert [line.replace("00000000000000", "") for line in statements(tmp_path)] == [
        "router S-b2 name=leaf2",
        "router S-b1 name=leaf10",
        "router S-a1 name=spine # 1",
        "endpoint S-b2 bandwidth=8Gb/s name=n1 mlx5_0 port 2",
        "endpoint S-b1 bandwidth=100Gb/s name=n1 mlx5_0 port 1",
        "endpoint S-b1 bandwidth=54.56Gb/s name=n2 4xSDR",
        "link S-a1 S-b1 count=2 bandwidth=100Gb/s",
        "link S-a1 S-b2 bandwidth=120Gb/s",
    ]


def test_a_fabric_by_port(tmp_path):
    assert "1 port without a cable" in convert(tmp_path, "ibnetdiscover", PORTS)
    assert [line.split(" ", 2)[2] for line in statements(tmp_path)] == [
        "name=Ann's # 1",
        "bandwidth=32Gb/s name=n1 HCA-1",
        "bandwidth=16Gb/s name=n2 HCA-1",
    ]


def test_slurm_switches_that_list_each_other_share_a_cable(tmp_path):
    assert "LinkSpeed, which has no unit" in convert(tmp_path, "slurm", SLURM, "--parallel-links", "3")
    names = [line.partition("name=")[2] for line in statements(tmp_path) if line.startswith("endpoint")]
    assert names == ["n08", "n09", "n10", "x1", "r1b1", "r1b2", "r2b1", "r2b2"]
    assert statements(tmp_path)[-2:] == ["link s1 top count=3", "link s2 top count=3"]


@pytest.mark.parametrize(
    ("text", "options", "links"),
    [
        ("BlockName=a Nodes=n[1-4]\nBlockName=top Nodes=m1\nBlockSizes=4", [], ["a top_", "top top_"]),
        ("RingName=a Nodes=n[1-3]", [], ["n1 n2", "n2 n3", "n1 n3"]),
        ("RingName=a Nodes=n[1-2]\nRingName=b Nodes=m1", [], ["n1 n2", "n1 top", "m1 top"]),
        (
            "SwitchName=a Nodes=n[1-8]\nSwitchName=b Switches=a\nSwitchName=c Switches=a\nSwitchName=d Switches=b,c",
            ["--oversubscription", "2"],
            ["a b count=2", "a c count=2", "b d count=2", "c d count=2"],
        ),
    ],
)
def test_the_cables_that_slurm_does_not_list(tmp_path, text, options, links):
    convert(tmp_path, "slurm", text, *options)
    assert [line[5:] for line in statements(tmp_path) if line.startswith("link")] == links


def test_anynet_repeats_are_one_cable(tmp_path):
    said = convert(tmp_path, "anynet", ANYNET, "--cycle", "2ns")
    assert "different latencies on 1 cable, the first on line 2" in said
    assert statements(tmp_path)[3:] == [
        "endpoint 0 latency=2ns name=node 0",
        "endpoint 0 latency=8ns name=node 1",
        "endpoint 2 latency=2ns name=node 2",
        "link 0 1 latency=10ns",
        "link 1 2 latency=4ns",
    ]


def test_graphml_keeps_defaults_parallel_edges_and_names_as_text(tmp_path):
    convert(tmp_path, "graphml", GRAPHML)
    name = r'<b>; [run]\nseed = 2 # "é"'
    assert statements(tmp_path) == [
        f"router x name={name}",
        "router y",
        "endpoint x bandwidth=12.5Gb/s name=p",
        "endpoint y bandwidth=100Gb/s name=q",
        "link x y count=2 bandwidth=100Gb/s latency=2us",
    ]
    assert dfpdes.network_graph(tmp_path / "out.ini").nodes["r0"]["name"] == name


@pytest.mark.parametrize(
    "text",
    [
        "a b\nb c\nc a\n",
        "My three switches\n\na b # first\n% a comment\nb\tc\nc  a\n",
        "Cables\nFrom;To\na;b\n;;\nb; c;\nc;a\n",
        'sep=,\nid,Target,Source\n1,"b","a"\n2,c,b\n3,a,c\n',
        "node1\tnode2\na\tb\nb\tc\nc\ta\n",
        "a b 2,5\nb c 1,5\nc a 1,0\n",
        "a b\nb a\nb c\nc b\nc a\na c\n",
        "a b 1\nb c\nc a\n",
        "a b# first\nb c 2#second\nc a\n",
        '"# Cables, all",\na,b # first, of three\nb,c\nc,a\n',
        "from,port,to,port\na,1,b,1\nb,2,c,1\nc,2,a,2\n",
    ],
)
def test_forms_of_one_edge_list(tmp_path, text):
    convert(tmp_path, "edgelist", text, *EACH)
    assert statements(tmp_path)[6:] == ["link a b", "link b c", "link a c"]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("separator", ",;\t")
def test_names_in_a_table_stay_whole(tmp_path, separator, quoting):
    names = ["=1+1", "sw #1", "sw #2", "a;b # c", "#x", "%y", "//z", 'say "hi", <b>', "@é"]
    with (tmp_path / "table").open("w", newline="", encoding="utf-8") as file:
        rows = [("source", "target"), *zip(names, names[1:] + names[:1], strict=True)]
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
    convert(tmp_path, "edgelist", (tmp_path / "table").read_bytes(), *EACH)
    graph = dfpdes.network_graph(tmp_path / "out.ini")
    name_of = {key: name for key, name in graph.nodes(data="name") if name}
    cables = {frozenset(map(name_of.get, ends)) for ends in graph.subgraph(name_of).edges()}
    assert cables == set(map(frozenset, rows[1:]))


@pytest.mark.parametrize(
    ("kind", "text", "options", "routers"),
    [
        ("edgelist", "My network\ns1 s2\ns2 s3\n", EACH, 3),
        ("edgelist", "2 links\n0 1\n1 2\n", EACH, 3),
        ("anynet", "My router list\n" + ANYNET, (), 3),
        ("booksim", "Experiment\n# k = 3;\ntopology = mesh; k = 2;", (), 4),
    ],
)
def test_a_title_is_skipped_and_shown(tmp_path, kind, text, options, routers):
    said = convert(tmp_path, kind, text, *options)
    assert f"Line 1 is a title: {text.splitlines()[0]!r}" in said and f" {routers} routers" in said


@pytest.mark.parametrize(
    ("kind", "text", "options", "sentence"),
    [
        ("edgelist", "a,sw #1\na,sw #2\n", EACH, "part of these names: 'sw #1' and 'sw #2'"),
        ("edgelist", "a b\n#1 b\n", EACH, "1 comment among the edges, the first on line 2"),
        ("edgelist", "a hub\nb Hub.\na b\n", EACH, "spelt alike: 'hub' and 'Hub.'"),
        ("edgelist", "h1 s\nh2 s\nlogin s\n", (), "they carry nothing: 'login'"),
        ("edgelist", "from,to,Gb/s,Gb/s\na,b,1,2\n", EACH, "1 of 1Gb/s(?s:.*)'Gb/s of column 4'"),
        ("ibnetdiscover", FABRIC.replace("1xQDR", "4xGDR"), (), "cables at 4xGDR, which are not known"),
        ("ibnetdiscover", FABRIC, (), "must be on one router, and those of 'n1' are not"),
        ("slurm", "SwitchName=a Nodes=n1 Switches=b\nSwitchName=b Nodes=n[1-2]", (), "those of 'n1' are not"),
        ("edgelist", "h1 s\nh1 s\nh2 s\n", (), "equally many NICs, and these have 1 to 2"),
    ],
)
def test_what_may_surprise_is_said(tmp_path, kind, text, options, sentence):
    assert re.search(sentence, convert(tmp_path, kind, text, *options))
    assert "[node]" not in (tmp_path / "out.ini").read_text()


def one_switch(descriptions):
    adapters = list(enumerate(descriptions, 1))
    return "".join(
        [
            'Switch 8 "S-1" # "leaf"\n',
            *(f'[{port}] "H-{port}"[1] # "" lid 1 4xEDR\n' for port, _ in adapters),
            *(f'Ca 1 "H-{port}" # "{text}"\n[1] "S-1"[{port}] # "" lid 1 4xEDR\n' for port, text in adapters),
        ]
    )


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("ibnetdiscover", one_switch(["h1 mlx5_0", "h2 HCA-1", "h1 mlx5_1", "h2 HCA-2"])),
        ("edgelist", "h1 s\nh2 t\nh1 s\nh2 t\ns t\n"),
    ],
)
def test_hosts_with_two_cables_are_nodes_with_two_nics(tmp_path, kind, text):
    assert "node.nics = 2" in convert(tmp_path, kind, text)
    names = [line.partition("name=")[2][:2] for line in statements(tmp_path) if line.startswith("endpoint")]
    assert names == ["h1", "h1", "h2", "h2"]
    assert results(tmp_path, "job.all.workload=barrier", "job.all.nodes=1.0")["jobs"]["all"]["nodes"] == 2


@pytest.mark.parametrize("text", ["localhost mlx5_0", "MT4129 ConnectX7 Mellanox Technologies", "rack1 n{}"])
def test_adapters_that_only_start_alike_are_not_one_host(tmp_path, text):
    assert "node.nics" not in convert(tmp_path, "ibnetdiscover", one_switch([text.format(1), text.format(2)]))


@pytest.mark.parametrize("text", ["node1 node2\nnode2 node3", "node1 node2 gbps\nnode1 node2 1\nnode2 node3 1"])
def test_a_header_is_told_from_vertices_that_look_like_one(tmp_path, text):
    said = convert(tmp_path, "edgelist", text, *EACH)
    assert "3 vertices of degree 1 to 2, and 2 edges" in said


@pytest.mark.parametrize(
    ("text", "options", "endpoints"),
    [
        (EDGES, [], 2),
        (EDGES, ["--endpoints-per-router", "3"], 12),
        ("a x\nb x\nc x\n", ["--leaves-are-hosts"], 3),
        ("cn1 x\ncn1 y\nx y\ncn2 y\n", ["--host-names", "cn*"], 3),
    ],
)
def test_ways_to_find_hosts(tmp_path, text, options, endpoints):
    assert f" and {endpoints} endpoints," in convert(tmp_path, "edgelist", text, *options)


def test_a_decimal_comma_is_read_unless_it_may_separate_thousands(tmp_path):
    convert(tmp_path, "edgelist", "from;to;delay (ns)\na;b;12,5\n", *EACH)
    assert statements(tmp_path)[-1] == "link a b latency=12.5ns"
    assert "in:2: " in convert(tmp_path, "edgelist", "from;to;delay (ns)\na;b;12,500\n", *EACH, status=2)


def test_a_rate_that_all_cables_share_can_be_overridden(tmp_path):
    convert(tmp_path, "edgelist", "0 1 5\n", *EACH, "--rate-attribute", "weight", "--rate-unit", "GB/s")
    for overrides, gbps in (([], 40), (["link.bandwidth=7Gb/s"], 7)):
        graph = dfpdes.network_graph(tmp_path / "out.ini", overrides)
        assert {rate for _, _, rate in graph.edges(data="bandwidth_gbps")} == {gbps}


def test_packets_take_the_mean_distance_of_a_grid_from_networkx(tmp_path):
    grid = nx.grid_2d_graph(3, 4)
    mean = nx.average_shortest_path_length(grid)
    assert f"mean distance {mean:.4f}" in convert(tmp_path, "edgelist", "\n".join(nx.generate_edgelist(grid)), *EACH)
    assert results(tmp_path)["hops_mean"] == pytest.approx(mean, rel=0.02)


@pytest.mark.parametrize("size", [124, 200])
def test_a_long_ring_in_any_order_gets_a_routing_that_has_enough_vcs(tmp_path, size):
    order = [router for pair in zip(range(size // 2), range(size // 2, size), strict=True) for router in pair]
    convert(tmp_path, "edgelist", "".join(f"{order[i - 1]} {order[i]}\n" for i in range(size)), *EACH)
    assert results(tmp_path, "traffic.load=0.002", *SHORT)["routers"] == size


@each_sample
def test_a_converted_file_runs_when_included_under_another_routing(tmp_path, sample):
    (tmp_path / "sub").mkdir()
    convert(tmp_path / "sub", *sample)
    (tmp_path / "study.ini").write_text("include = sub/out.ini\n[routing]\nalgorithm = updown\n")
    runs = results(tmp_path / "sub", *SHORT), results(tmp_path, *SHORT, study="study.ini")
    assert all(run["accepted_load"] > 0 for run in runs)


@pytest.mark.parametrize(
    ("graph", "algorithm"), [(nx.cycle_graph(270), "dfsssp"), (nx.grid_2d_graph(5, 64), "updown")], ids=["ring", "grid"]
)
def test_a_network_too_long_for_minimal_routing_runs_as_converted(tmp_path, graph, algorithm):
    """Up/down would take 268 hops round this ring, which is more than a packet may."""
    said = convert(tmp_path, "edgelist", "\n".join(nx.generate_edgelist(graph, data=False)), *EACH)
    assert f"routing.algorithm = {algorithm}" in said
    run = results(tmp_path, "traffic.load=0.002", "run.warmup=0us", "run.measure=5us")
    assert run["hops_mean"] == pytest.approx(nx.average_shortest_path_length(graph), rel=0.1)


@each_sample
def test_a_file_from_windows_reads_as_a_clean_one(tmp_path, sample):
    kind, text, *options = sample
    said, written = convert(tmp_path, *sample), {path: path.read_bytes() for path in tmp_path.glob("out.*")}
    for encoding in ("utf-8-sig", "utf-16"):
        assert convert(tmp_path, kind, (text + "\n \n").replace("\n", "\r\n").encode(encoding), *options) == said
        assert {path: path.read_bytes() for path in written} == written


REFUSED = [
    (
        "ibnetdiscover",
        FABRIC.replace("lid 3 1xQDR", "lid 3 4xQDR"),
        ":21: a cable's ends disagree.*line 26 has '4xQDR'",
    ),
    ("ibnetdiscover", FABRIC.replace('b1"[7]', 'b1"[8]'), ":8: a cable's ends disagree.*line 18 links to port 2"),
    ("ibnetdiscover", FABRIC.partition("\nCa\t")[0], ":11: .* which the file lacks"),
    ("ibnetdiscover", FABRIC[: FABRIC.rindex('"[8]')], ":32: .* not a whole line"),
    ("ibnetdiscover", SLURM, ": lists no switch"),
    ("slurm", "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=m1", ":2: the network is not connected"),
    ("slurm", "SwitchName=a Switches=b", ":1: no SwitchName defines 'b'"),
    ("slurm", "SwitchName=a Nodes=n[1-5000]", ":1: .* the limit is 4,096"),
    ("slurm", "SwitchName=a Node=n1", ":1: 'node' is not a key"),
    ("slurm", SLURM, ":[14]: .* is below itself", "--oversubscription", "1"),
    ("slurm", "SwitchName a Nodes m1\nSwitchName=b Nodes=n[1-2]", ":1: expected Key=Value"),
    ("slurm", "Include more.conf", ":1: Include is not followed"),
    ("slurm", SLURM.replace("=top\n", "=top LinkSpeed=1\n"), ":4: a cable's ends disagree", "--rate-unit", "Gb/s"),
    ("booksim", "topology mesh\nk = 4;", ":1: expected key = value"),
    ("anynet", "router 0 node 0 node 1\nnode 2", ":2: node 2 has no router"),
    ("edgelist", "h1 s9\n0 1\n1 2\n", ":1: the network is not connected", *EACH),
    ("edgelist", "from;to;delay_ns\na;b;1.200\nb;c;5,5\n", ":2: the point in '1.200' may separate thousands", *EACH),
    ("anynet", "router 0 node 0 node 2", ":1: there is a node 2, but no node 1"),
    ("anynet", "router 0 node 0\nrouter 1 node 0", ":2: node 0 is on router 0 already"),
    ("graphml", GRAPHML.replace('target="q"', 'target="Q"'), ":15: the edge leads to 'Q'"),
    ("graphml", GRAPHML.replace(">12.5<", ">12,5<"), ":14: 'gbps': '12,5' is not a rate"),
    ("graphml", GRAPHML.replace('"gbps"', '"bandwidth"'), ":12: .* without a unit; give --rate-unit"),
    ("graphml", GRAPHML.replace('"undirected"', '"directed"'), ":14: .* has no reverse"),
    ("graphml", GRAPHML.replace('source="y" target="q"', 'source="p" target="q"'), ":15: the edge joins two hosts"),
    ("graphml", GRAPHML.replace("</graphml>", "<graph/></graphml>"), ":17: a second graph"),
    ("graphml", '<!DOCTYPE x [<!ENTITY a "aa">]><graphml>&a;</graphml>', ":1: .* entities are not read"),
    ("graphml", GRAPHML[:-30], ":15: this is not XML"),
    ("edgelist", "a b\nb c\n", ": nothing marks a vertex as a host"),
    ("edgelist", "a b\nb c\nc\n", ":3: expected two vertices", *EACH),
    ("edgelist", "0 1 2 3\n1 2 3 0\n", ":1: expected at most 3 fields", *EACH),
    ("edgelist", "a b {'gbps': 1}\nb a {'gbps': 2}\n", ":1: a cable's ends disagree", *EACH),
    ("edgelist", "a b\nc d\nd e\n", ":1: the network is not connected", *EACH),
    ("edgelist", "".join(f"{i} {i + 1}\n" for i in range(254)), ": a shortest path has 254 hops", *EACH),
    ("edgelist", "u v delay_ns\n" + "".join(f"a b {i}\n" for i in range(300)), ":255: .* the limit of 254", *EACH),
]


@pytest.mark.parametrize("case", REFUSED, ids=[f"{case[0]}-{at}" for at, case in enumerate(REFUSED)])
def test_a_refusal_names_the_place_and_writes_nothing(tmp_path, case):
    kind, text, message, *options = case
    assert re.search("/in" + message, convert(tmp_path, kind, text, *options, status=2))
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_only_files_from_an_earlier_conversion_are_replaced_unasked(tmp_path, capsys):
    convert(tmp_path, "anynet", ANYNET)
    convert(tmp_path, "edgelist", EDGES)
    assert statements(tmp_path)[0] == "router s1"
    (tmp_path / "out.graph").write_text("router mine\n")
    kept = {path: path.read_bytes() for path in tmp_path.glob("out.*")}
    assert "out.graph: exists and is not from dfpdes-convert" in convert(tmp_path, "anynet", ANYNET, status=2)
    assert command.main(["to-graphml", str(tmp_path / "out.ini"), "-o", str(tmp_path / "out.graph")]) == 2
    assert "the name of a study's file" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in kept} == kept


def test_too_many_routers_are_refused(tmp_path):
    text = "".join(f"router {i}\n" for i in range(network.MOST_ROUTERS + 9))
    assert "in:16385: the limits are 16,384 routers" in convert(tmp_path, "anynet", text, status=2)


def test_graphml_of_a_study_reads_back_as_the_same_network(tmp_path):
    study = {"topology": {"endpoints_per_router": 2, "routers_per_group": 4, "global_links_per_router": 2, "groups": 3}}
    (tmp_path / "study.ini").write_text(dfpdes.ini.write(study))
    arguments = [str(tmp_path / "study.ini"), "-o", str(tmp_path / "net.graphml"), "link.global.bandwidth=1.5Gb/s"]
    assert command.main(["to-graphml", *arguments]) == 0
    written = nx.read_graphml(tmp_path / "net.graphml")
    # Each of 3 groups has 6 local cables, and 4 global ones to each other group.
    assert (len(written), written.number_of_edges()) == (12 + 24, 24 + 3 * 6 + 3 * 4)
    convert(tmp_path, "graphml", (tmp_path / "net.graphml").read_bytes())
    first, second = dfpdes.network_graph(arguments[0], arguments[3:]), dfpdes.network_graph(tmp_path / "out.ini")
    for _, attributes in second.nodes(data=True):
        del attributes["name"]
    assert nx.utils.graphs_equal(first, second)


@each_sample
def test_mutated_files_are_converted_or_refused(tmp_path, sample):
    """$DFPDES_MUTATIONS asks for a longer search."""
    kind, text, *options = sample
    source = tmp_path / "in"
    parsed = command._parsers(kind)[1].parse_args([str(source), "-o", "out.ini", *options])
    words = re.findall(r"\w+|\W", text)
    extras = [*words, "", "", "0", "-1", "9" * 5000, "1e99", "²", "\x7f", "\u2028", *"{}[](),;'\"<&#\\\n"]
    draw, converted = random.Random(1), 0
    for _ in range(int(os.environ.get("DFPDES_MUTATIONS", 100))):
        mutant = list(words)
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(mutant))
            mutant[at : at + draw.choice([0, 1, 1, 1, 8])] = [draw.choice(extras)]
        source.write_text("".join(mutant), encoding="utf-8")
        try:
            conversion = command._module(kind).convert(parsed)
        except dfpdes.Error:
            continue
        converted += 1
        assert "[topology]" in dfpdes.ini.write(conversion.config)
        assert all(piece[:-1].isprintable() for pieces in conversion.files.values() for piece in pieces)
    assert converted
