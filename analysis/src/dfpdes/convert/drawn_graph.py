"""Vertices and edges with free attributes, as GraphML and edge lists have them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import Error
from .conversion import listed
from .network import MOST_PORTS
from .text import quoted

MOST_EDGES = 2**22

_MISSING = {"", "none", "null", "nan", "na", "n/a", "-"}


class Vertex(NamedTuple):
    line: int
    attributes: dict[str, str]


class Edge(NamedTuple):
    line: int
    source: str
    target: str
    attributes: dict[str, str]
    may_be_directed: bool


@dataclass
class DrawnGraph:
    """Attributes are text, and those without a value are left out."""

    path: Path
    vertices: dict[str, Vertex] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)

    def error(self, line: int, message: str) -> Error:
        return Error(f"{self.path}:{line}: {message}")

    def add_edge(self, edge: Edge) -> None:
        if len(self.edges) == MOST_EDGES:
            raise self.error(edge.line, f"there are more edges than the limit of {MOST_EDGES:,}")
        self.edges.append(edge)

    def count(self, owner: Vertex | Edge, name: str, least: int) -> int:
        """An attribute that counts ports. It is `least` where there is none."""
        text = owner.attributes.get(name, str(least)) if name else str(least)
        match = re.fullmatch(r"([0-9]{1,4})(\.0*)?", text)
        if not match or not least <= int(match[1]) <= MOST_PORTS:
            raise self.error(owner.line, f"{quoted(name)} is {quoted(text)}, not a count from {least} to 4096")
        return int(match[1])


def present(attributes: Iterable[tuple[object, object]]) -> dict[str, str]:
    """The attributes that have a value, as text."""
    texts = ((str(name), str(value).strip()) for name, value in attributes)
    return {name: text for name, text in texts if text.lower() not in _MISSING}


class Attributes:
    """The attributes of all vertices or of all edges, and which of them have been used."""

    def __init__(self, owners: Iterable[Vertex | Edge]) -> None:
        self.counts = Counter(name for owner in owners for name in owner.attributes)
        self.used: set[str] = set()

    def named(self, names: Sequence[str]) -> list[str]:
        """In the order of `names`, whatever their letter case."""
        return [name for wanted in names for name in self.counts if name.lower() == wanted.lower()]

    def take(self, names: Sequence[str]) -> str:
        """The first of them that there is, or else an empty name."""
        found = self.named(names)[:1]
        self.used.update(found)
        return found[0] if found else ""

    def require(self, name: str, path: Path) -> str:
        if name not in self.counts and not self.named([name]):
            there = f"there are {listed(map(quoted, self.counts))}" if self.counts else "there are none"
            raise Error(f"{path}: has no attribute {quoted(name)}; {there}")
        name = name if name in self.counts else self.named([name])[0]
        self.used.add(name)
        return name
