"""The cables that a drawn graph's edges stand for."""

import argparse
import re
from collections import Counter
from typing import NamedTuple

from ..errors import Error
from .conversion import Conversion, listed
from .drawn_graph import Attributes, DrawnGraph, Edge
from .network import Cable
from .text import quoted
from .units import LENGTH, RATE, TIME, Quantity, is_bare_number

_CABLE_COUNTS = ("count", "cables", "parallel_links", "multiplicity")


class _Measure(NamedTuple):
    """How attributes give one quantity. Their names are a word and perhaps a unit, or else in `whole_names`."""

    quantity: Quantity
    words: str
    units: dict[str, str]
    whole_names: dict[str, str]


_RATE_UNITS = {"gbps": "Gb/s", "mbps": "Mb/s", "bps": "b/s", "gb/s": "Gb/s", "gbit/s": "Gb/s", "mb/s": "Mb/s"}
_MEASURES = {
    "rate": _Measure(
        RATE,
        "bandwidth|bw|rate|speed|capacity",
        _RATE_UNITS,
        {**_RATE_UNITS, "linkspeedraw": "b/s"},  # The last is the Internet Topology Zoo's.
    ),
    "latency": _Measure(TIME, "latency|delay", {unit: unit for unit in TIME.units}, {}),
    "length": _Measure(LENGTH, "length", {unit: unit for unit in LENGTH.units}, {"metres": "m", "meters": "m"}),
}


class CableFinder:
    def __init__(self, graph: DrawnGraph, options: argparse.Namespace, conversion: Conversion) -> None:
        self.graph, self.options, self.conversion = graph, options, conversion
        self.of_edges = Attributes(graph.edges)

    def _unit_in_name(self, name: str, measure: _Measure) -> str | None:
        """Empty if the name is one for this quantity but has no unit, and None if it is not."""
        match = re.fullmatch(rf"(?:link[ _]?)?(?:{measure.words})[ _(\[]*([\w/]*)[)\]]?", name, re.IGNORECASE)
        if name.lower() in measure.whole_names:
            suffix, units = name, measure.whole_names
        elif match:
            suffix, units = match[1], {"": "", **measure.units}
        else:
            return None
        # GBps is in bytes, and GBPS and gbps are in bits.
        return suffix if suffix in measure.quantity.units and not suffix.islower() else units.get(suffix.lower())

    def _attribute(self, what: str) -> tuple[str, str | None]:
        """The edge attribute that gives a quantity, and the unit of its bare numbers."""
        measure, chosen, unit = _MEASURES[what], *(getattr(self.options, f"{what}_{x}") for x in ("attribute", "unit"))
        if chosen == "none":
            return "", None
        units = {name: self._unit_in_name(name, measure) for name in self.of_edges.counts}
        names = [name for name in units if units[name]] or [name for name in units if units[name] is not None]
        if not chosen and len(names) > 1:
            raise Error(
                f"{self.graph.path}: {listed(map(quoted, names))} may each be the {what}; "
                f"choose one with --{what}-attribute"
            )
        if not chosen and not names:
            if unit:
                raise Error(f"{self.graph.path}: --{what}-unit needs --{what}-attribute, since none is known by name")
            return "", None
        name = self.of_edges.require(chosen or names[0], self.graph.path)
        unit = unit or units[name] or None
        self.conversion.assumed.append(f"An edge's {quoted(name)} is its {what}{f', in {unit}' if unit else ''}.")
        return name, unit

    def _value(self, edge: Edge, what: str, name: str, unit: str | None) -> int | None:
        text = edge.attributes.get(name) if name else None
        if text is None:
            return None
        if not unit and is_bare_number(text):
            raise self.graph.error(
                edge.line,
                f"{quoted(name)} is {text}, without a unit; give --{what}-unit, or --{what}-attribute none",
            )
        try:
            return _MEASURES[what].quantity.read(text, unit)
        except ValueError as error:
            raise self.graph.error(edge.line, f"{quoted(name)}: {error}") from None

    def cables(self) -> list[tuple[Edge, Cable, int]]:
        """Each edge that stands for cables, and how many."""
        sources = [(what, *self._attribute(what)) for what in _MEASURES]
        if counts := self.of_edges.take(_CABLE_COUNTS):
            self.conversion.assumed.append(f"An edge's {quoted(counts)} is its number of parallel cables.")
        classes = {edge.attributes.get("class") for edge in self.graph.edges}
        has_classes = classes <= {None, "host", "local", "global"}
        self.of_edges.used |= {"class"} if has_classes else set()
        cables = []
        for edge in self.graph.edges:
            rate, latency, length = (self._value(edge, *source) for source in sources)
            link_class = edge.attributes.get("class") if has_classes else None
            cable = Cable(rate, latency, length, None if link_class == "host" else link_class)
            cables.append((edge, cable, self.graph.count(edge, counts, 1)))
        return self._without_reverses(cables)

    def _without_reverses(self, cables: list[tuple[Edge, Cable, int]]) -> list[tuple[Edge, Cable, int]]:
        """One edge for each cable, where the file has one for each direction."""
        told = self.options.edges
        edges = [item for item in cables if (told or item[0].may_be_directed) and item[0].source != item[0].target]
        ways = Counter((edge.source, edge.target) for edge, _, _ in edges)
        twice = next((edge for edge, _, _ in edges if (edge.target, edge.source) in ways), None)
        if told == "cables" or not (twice or told):
            return cables
        alike = Counter((edge.source, edge.target, *rest) for edge, *rest in edges)
        for edge, cable, count in edges:
            one, other = edge.source, edge.target
            ends = f"from {quoted(one)} to {quoted(other)}"
            if ways[one, other] != ways[other, one]:
                hint = f"though that of line {twice.line} has one; " if twice and not told else ""
                raise self.graph.error(
                    edge.line, f"the edge {ends} has no reverse; {hint}give --edges cables if each edge is a cable"
                )
            if alike[one, other, cable, count] != alike[other, one, cable, count]:
                raise self.graph.error(
                    edge.line,
                    f"a cable's ends disagree: the edge {ends} differs from its reverse in rate, latency or length; "
                    "give --edges cables if they are two cables",
                )
        self.conversion.assumed.append("An edge and its reverse are one cable; --edges cables makes them two.")
        reverses = {id(item) for item in edges if item[0].source > item[0].target}
        return [item for item in cables if id(item) not in reverses]


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("cables").add_argument
    add("--edges", choices=["cables", "directions"], help="whether an edge is a cable, or one direction of a cable")
    for what, measure in _MEASURES.items():
        add(f"--{what}-attribute", metavar="NAME", help=f"the edges' attribute or column with the {what}, or none")
        example = measure.quantity.written_units[1]
        add(f"--{what}-unit", type=measure.quantity.unit_option, metavar="UNIT", help=f"its unit, such as {example}")
