"""A network that a file lists, and its limits."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import networkx as nx

from ..errors import Error
from .conversion import counted, printable
from .shape import Shape, shape_of
from .text import quoted

# The limits of `topology.type = graph`.
MOST_ROUTERS = 2**14
MOST_CABLES = 2**20
MOST_ENDPOINTS = 2**22
MOST_PORTS = 4096
MOST_KINDS = 254
LONGEST_PATH = 253
LONGEST_NAME = 1023


class Cable(NamedTuple):
    """What is known of a cable, in bits per second, picoseconds and micrometres."""

    rate: int | None = None
    latency: int | None = None
    length: int | None = None
    link_class: str | None = None


class Attachment(NamedTuple):
    """Alike endpoints of one router."""

    cable: Cable
    name: str | None
    endpoints: int
    host: str | None  # What they lead to, where other cables may lead there too.


@dataclass
class Router:
    line: int
    name: str | None = None
    group: str | None = None
    ports: int = 0
    attachments: list[Attachment] = field(default_factory=list)


class Network:
    """Routers by their IDs, in the order of their numbers. Errors name a line of `path`, where 0 stands for none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.routers: dict[str, Router] = {}
        self.links: Counter[tuple[str, str, Cable]] = Counter()
        self.endpoints = self.cables = 0
        self.loops: list[str] = []
        self.kinds: set[tuple[bool, Cable]] = set()

    def error(self, line: int, message: str) -> Error:
        return Error(f"{self.path}:{line}: {message}" if line else f"{self.path}: {message}")

    def add_router(self, key: str, line: int, name: str | None = None, group: str | None = None) -> None:
        if len(self.routers) == MOST_ROUTERS:
            raise self.error(line, f"{quoted(key)} is one router more than the limit of {MOST_ROUTERS:,}")
        self.routers[key] = Router(line, self._checked_name(name or key, line), group)

    def add_endpoints(
        self, key: str, line: int, cable: Cable, name: str | None = None, count: int = 1, host: str | None = None
    ) -> None:
        self.endpoints += count
        if self.endpoints > MOST_ENDPOINTS:
            raise self.error(line, f"there are more endpoints than the limit of {MOST_ENDPOINTS:,}")
        self._plug(key, line, cable, count, is_host=True)
        self.routers[key].attachments.append(Attachment(cable, name and self._checked_name(name, line), count, host))

    def add_link(self, one: str, other: str, line: int, cable: Cable, count: int = 1) -> None:
        if one == other:
            self.loops += [one]
            return
        self.cables += count
        if self.cables > MOST_CABLES:
            raise self.error(line, f"there are more cables between routers than the limit of {MOST_CABLES:,}")
        for key in (one, other):
            self._plug(key, line, cable, count, is_host=False)
        self.links[min(one, other), max(one, other), cable] += count

    def _checked_name(self, name: str, line: int) -> str:
        shown = printable(name.strip())
        if len(shown.encode()) > LONGEST_NAME:
            raise self.error(line, f"the name {quoted(name)} is longer than the limit of {LONGEST_NAME:,} bytes")
        return shown

    def _plug(self, key: str, line: int, cable: Cable, count: int, *, is_host: bool) -> None:
        self.routers[key].ports += count
        if self.routers[key].ports > MOST_PORTS:
            raise self.error(line, f"router {quoted(key)} has more ports than the limit of {MOST_PORTS:,}")
        self.kinds.add((is_host, cable if cable.length is None else cable._replace(length=None)))
        if len(self.kinds) > MOST_KINDS:
            raise self.error(line, f"cables have more pairs of rate and latency than the limit of {MOST_KINDS}")

    def shape(self) -> Shape:
        """Refuses a network that the program would."""
        if self.endpoints < 2:
            raise self.error(0, f"it has {counted(self.endpoints, 'endpoint')}, and a network needs two")
        graph: nx.Graph[str] = nx.Graph()
        graph.add_nodes_from(self.routers)
        graph.add_edges_from(link[:2] for link in self.links)
        parts = list(nx.connected_components(graph))
        if len(parts) > 1:
            largest = max(parts, key=len)
            inside = next(key for key in self.routers if key in largest)
            outside = next(key for key in self.routers if key not in largest)
            raise self.error(
                self.routers[outside].line,
                f"the network is not connected: it has {len(parts):,} parts, and no cables lead from "
                f"{quoted(outside)} to {quoted(inside)}",
            )
        shape = shape_of(graph, {key for key, router in self.routers.items() if router.attachments})
        if shape.diameter > LONGEST_PATH:
            raise self.error(0, f"a shortest path has {shape.diameter:,} hops, and the limit is {LONGEST_PATH}")
        return shape
