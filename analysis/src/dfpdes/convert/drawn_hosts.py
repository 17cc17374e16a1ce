"""Which of a drawn graph's vertices are hosts."""

import argparse
import fnmatch
import re
from collections.abc import Iterable

import networkx as nx

from ..errors import Error
from .conversion import Conversion, counted, listed
from .drawn_graph import Attributes, DrawnGraph
from .text import quoted
from .units import count_option

_ROLES = ("kind", "type", "role", "node_type", "nodetype", "device_type", "category", "class")
_HOST_ROLES = {"host", "endpoint", "server", "terminal", "nic", "hca", "ca", "gpu", "compute", "node"}
_HOST_FLAGS = ("host", "is_host", "endpoint", "is_endpoint")
_HOST_NAME = re.compile(r"h-[0-9a-f]{16}|(h|host|server|srv|endpoint|gpu)[-_ ]?[0-9].*", re.IGNORECASE)


class HostFinder:
    def __init__(self, graph: DrawnGraph, options: argparse.Namespace, conversion: Conversion) -> None:
        self.graph, self.options, self.conversion = graph, options, conversion
        self.of_vertices = Attributes(graph.vertices.values())

    def _having(self, name: str, values: Iterable[str]) -> set[str]:
        wanted = {value.lower() for value in values}
        return {key for key, vertex in self.graph.vertices.items() if vertex.attributes.get(name, "").lower() in wanted}

    def _chosen_hosts(self, leaves: set[str]) -> tuple[set[str], str] | None:
        options, vertices = self.options, self.graph.vertices
        if options.hosts:
            name, _, values = options.hosts.partition("=")
            name = self.of_vertices.require(name, self.graph.path)
            return self._having(name, (values or "true,1,yes").split(",")), f"with {quoted(options.hosts)}"
        if options.host_names:
            return set(fnmatch.filter(vertices, options.host_names)), f"named {quoted(options.host_names)}"
        return (leaves, "with one neighbour") if options.leaves_are_hosts else None

    def _marked_hosts(self) -> tuple[set[str], str] | None:
        marks = [(name, _HOST_ROLES) for name in self.of_vertices.named(_ROLES)]
        marks += [(name, {"true", "1", "yes"}) for name in self.of_vertices.named(_HOST_FLAGS)]
        for name, values in marks:
            hosts = self._having(name, values)
            if 0 < len(hosts) < len(self.graph.vertices):
                self.of_vertices.used.add(name)
                seen = sorted({self.graph.vertices[key].attributes[name].lower() for key in hosts})
                return hosts, f"whose {quoted(name)} is {' or '.join(seen)}"
        return None

    def hosts(self, simple: "nx.Graph[str]", has_counts: bool) -> set[str]:
        """With `has_counts`, routers say how many endpoints they have."""
        leaves = {key for key in simple if len(simple[key]) == 1}
        found = self._chosen_hosts(leaves) or self._marked_hosts()
        if each := self.options.endpoints_per_router:
            ignored = f", even the {len(found[0]):,} {found[1]}" if found else ""
            self.conversion.assumed.append(f"Every vertex is a router with {counted(each, 'endpoint')}{ignored}.")
            return set()
        if not found and has_counts:
            return set()
        named = set() if found else set(filter(_HOST_NAME.fullmatch, simple))
        if 0 < len(named) < len(simple) and named <= leaves:
            found = named, f"with one neighbour and a name like {quoted(min(named))}"
        if not found:
            raise Error(
                f"{self.graph.path}: nothing marks a vertex as a host. Give --endpoints-per-router N if all are "
                "routers, or else --hosts ATTRIBUTE=VALUE, --host-names PATTERN or --leaves-are-hosts "
                f"({len(leaves):,} are leaves)"
            )
        if not found[0]:
            raise Error(f"{self.graph.path}: has no vertex {found[1]}")
        self.conversion.assumed.append(f"The hosts are the {counted(len(found[0]), 'vertex', 'vertices')} {found[1]}.")
        if not has_counts and (idle := sorted(key for key in leaves - found[0] if found[0].isdisjoint(simple[key]))):
            self.conversion.assumed.append(
                f"These are routers, though with one neighbour they carry nothing: {listed(map(quoted, idle), 3)}."
            )
        return found[0]


def add_options(parser: argparse.ArgumentParser) -> None:
    hosts = parser.add_argument_group("hosts", "By default, they are found by the usual attributes and names.")
    add = hosts.add_mutually_exclusive_group().add_argument
    add("--endpoints-per-router", type=count_option, metavar="N", help="every vertex is a router with N endpoints")
    add("--hosts", metavar="ATTRIBUTE=VALUE,...", help="the vertices with one of these values are hosts")
    add("--host-names", metavar="PATTERN", help="those whose IDs match a pattern such as 'cn*' are")
    add("--leaves-are-hosts", action="store_true", help="those with one neighbour are")
