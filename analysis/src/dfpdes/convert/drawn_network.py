"""From a drawn graph to a network."""

import argparse
from collections import Counter

import networkx as nx

from ..errors import Error
from . import drawn_cables, drawn_hosts, network_study
from .conversion import Conversion, counted, listed, span
from .drawn_graph import DrawnGraph, Edge
from .network import Cable, Network
from .shape import shape_of
from .text import quoted

_ENDPOINT_COUNTS = ("endpoints", "hosts", "servers", "terminals", "concentration")


class _Interpreter:
    def __init__(self, graph: DrawnGraph, options: argparse.Namespace, conversion: Conversion) -> None:
        self.graph, self.options, self.conversion = graph, options, conversion
        self.host_finder = drawn_hosts.HostFinder(graph, options, conversion)
        self.cable_finder = drawn_cables.CableFinder(graph, options, conversion)
        self.of_vertices, self.of_edges = self.host_finder.of_vertices, self.cable_finder.of_edges

    def _describe(self, simple: "nx.Graph[str]", has_hosts: bool) -> None:
        edges = self.graph.edges
        degrees = Counter(end for edge in edges for end in (edge.source, edge.target))
        self.conversion.found.append(
            f"{counted(len(simple), 'vertex', 'vertices')} of degree {span(degrees[key] for key in simple)}, and "
            f"{counted(len(edges), 'edge')} between {counted(simple.number_of_edges(), 'pair')}."
        )
        if has_hosts and nx.is_connected(simple):
            self.conversion.found.append(f"Between vertices, {shape_of(simple).describe()}.")

    def _add_routers(self, network: Network, hosts: set[str], names: str, counts: str) -> None:
        routers = {key: vertex for key, vertex in self.graph.vertices.items() if key not in hosts}
        groups = next(iter(self.of_vertices.named(["group"])), "")
        if groups and all(groups in vertex.attributes for vertex in routers.values()):
            self.of_vertices.used.add(groups)
            self.conversion.assumed.append(
                f"Routers with the same {quoted(groups)} are a group, and links between groups are global."
            )
        else:
            groups = ""
        if counts:
            self.conversion.assumed.append(f"A router's {quoted(counts)} is its number of endpoints.")
        for key, vertex in routers.items():
            name = vertex.attributes.get(names) if names else None
            network.add_router(key, vertex.line, name, vertex.attributes[groups] if groups else None)
            if count := self.options.endpoints_per_router or self.graph.count(vertex, counts, 0):
                network.add_endpoints(key, vertex.line, Cable(), count=count)

    def _add_hosts(self, network: Network, ways_in: dict[str, list[tuple[Edge, Cable, int]]], names: str) -> None:
        for key, cables in ways_in.items():
            vertex = self.graph.vertices[key]
            if not cables:
                raise self.graph.error(vertex.line, f"the network is not connected: host {quoted(key)} has no edge")
            for edge, cable, count in cables:
                router = edge.target if edge.source == key else edge.source
                if router in ways_in:
                    raise self.graph.error(edge.line, f"the edge joins two hosts, {quoted(key)} and {quoted(router)}")
                name = vertex.attributes.get(names, key) if names else key
                network.add_endpoints(router, edge.line, cable, name, count, host=key)

    def network(self) -> Network:
        graph, network = self.graph, Network(self.graph.path)
        if not graph.vertices:
            raise Error(f"{graph.path}: has no vertices")
        simple: nx.Graph[str] = nx.Graph()
        simple.add_nodes_from(graph.vertices)
        simple.add_edges_from((edge.source, edge.target) for edge in graph.edges if edge.source != edge.target)
        cables = self.cable_finder.cables()
        counts = "" if self.options.endpoints_per_router else self.of_vertices.take(_ENDPOINT_COUNTS)
        hosts, names = (
            self.host_finder.hosts(simple, bool(counts)),
            self.of_vertices.take(["name", "label", "hostname"]),
        )
        self._add_routers(network, hosts, names, counts)
        ways_in: dict[str, list[tuple[Edge, Cable, int]]] = {key: [] for key in graph.vertices if key in hosts}
        for edge, cable, count in cables:
            if edge.source in hosts or edge.target in hosts:
                ways_in[edge.source if edge.source in hosts else edge.target].append((edge, cable, count))
            else:
                network.add_link(edge.source, edge.target, edge.line, cable, count)
        self._add_hosts(network, ways_in, names)
        self._describe(simple, bool(hosts))
        for kind, attributes in (("vertices", self.of_vertices), ("edges", self.of_edges)):
            if unused := [name for name in attributes.counts if name not in attributes.used]:
                self.conversion.not_carried_over.append(
                    f"Of the {kind}' attributes, {listed(map(quoted, unused), 40)}."
                )
        return network


def add_options(parser: argparse.ArgumentParser) -> None:
    drawn_hosts.add_options(parser)
    drawn_cables.add_options(parser)


def as_study(graph: DrawnGraph, options: argparse.Namespace, conversion: Conversion) -> Conversion:
    return network_study.as_study(_Interpreter(graph, options, conversion).network(), conversion, options.output)
