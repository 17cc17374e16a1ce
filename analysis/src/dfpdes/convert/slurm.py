"""Slurm's topology.conf: switches, blocks or rings."""

import argparse
import graphlib
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import Error
from . import hostlist
from .conversion import Conversion, counted
from .network import MOST_CABLES, MOST_ENDPOINTS, MOST_PORTS, MOST_ROUTERS, Cable, Network
from .network_study import as_study
from .text import Line, lines, quoted, title
from .units import RATE, count_option

_PAIR = re.compile(r'\s*(\w+)\s*=\s*(?:"([^"]*)"|((?:\[[^\[\]=]*\]|,\s+(?!\w+\s*=)|[^\s"=])*))(?!\S)')
_KEYS = {"switchname": {"nodes", "switches", "linkspeed"}, "blockname": {"nodes"}, "ringname": {"nodes"}}


@dataclass
class _Entry:
    """A switch, block or ring."""

    line: Line
    nodes: list[str]
    children: list[str]
    speed: str | None


def _statements(path: Path) -> Iterator[Line]:
    """Lines without comments, joined where a backslash continues them."""
    parts: list[str] = []
    line = None
    for line in lines(path):
        parts.append(line.text.partition("#")[0].rstrip())
        if not parts[-1].endswith("\\"):
            if text := "".join(part.removesuffix("\\") for part in parts).strip():
                yield Line(path, line.number + 1 - len(parts), text)
            parts = []
    if line and parts:
        raise line.error("the last line ends with a backslash; is the file cut short?")


def _pairs(line: Line) -> dict[str, str]:
    pairs, at = {}, 0
    while at < len(line.text):
        match = _PAIR.match(line.text, at)
        if not match:
            raise line.error(f"expected Key=Value, not {quoted(line.text[at:].strip())}")
        if match[1].lower() in pairs:
            raise line.error(f"{quoted(match[1])} is given twice")
        pairs[match[1].lower()], at = match[2] or match[3] or "", match.end()
    return pairs


def _read(path: Path, conversion: Conversion) -> tuple[str, dict[str, _Entry]]:
    """The key that names the file's entries, and those by their names."""
    entries: dict[str, _Entry] = {}
    kind, names = "", 0
    for line in _statements(path):
        word = line.text.split()[0].lower()
        if word == "include":
            raise line.error("Include is not followed; put that file's lines in its place")
        if not entries and "=" not in line.text and word not in _KEYS:
            conversion.assumed.append(title(line))
            continue
        pairs = _pairs(line)
        if sizes := pairs.pop("blocksizes", None):
            conversion.not_carried_over.append(f"BlockSizes={sizes[:80]}, which guides the scheduler.")
        if not pairs:
            continue
        first = next((key for key in pairs if key in _KEYS), None)
        if not first or not pairs[first]:
            raise line.error("expected a SwitchName, BlockName or RingName")
        if first != (kind := kind or first):
            raise line.error("switches, blocks and rings cannot be mixed in one file")
        name = pairs.pop(first)
        if unknown := sorted(pairs.keys() - _KEYS[kind]):
            raise line.error(f"{quoted(unknown[0])} is not a key of a {kind.removesuffix('name')}")
        if name in entries:
            raise line.error(f"{quoted(name)} is on line {entries[name].line.number} already")
        if len(entries) == MOST_ROUTERS:
            raise line.error(f"{quoted(name)} is one router more than the limit of {MOST_ROUTERS:,}")
        lists = [pairs.get(key, "") for key in ("nodes", "switches")]
        size = sum(hostlist.count(text, line) for text in lists)
        if size > MOST_PORTS:
            raise line.error(f"{quoted(name)} lists {size:,} names, and the limit is {MOST_PORTS:,}")
        if (names := names + size) > MOST_ENDPOINTS + MOST_CABLES:
            raise line.error(f"the limits are {MOST_ENDPOINTS:,} nodes and {MOST_CABLES:,} cables")
        nodes, children = (list(dict.fromkeys(hostlist.expand(text, line))) for text in lists)
        entries[name] = _Entry(line, nodes, children, pairs.get("linkspeed"))
    if not entries:
        raise Error(f"{path}: has no SwitchName, BlockName or RingName")
    for entry in entries.values():
        if unknown := [child for child in entry.children if child not in entries]:
            raise entry.line.error(f"no SwitchName defines {quoted(unknown[0])}")
    return kind, entries


def _cable(entry: _Entry, unit: str | None) -> Cable:
    try:
        return Cable(RATE.read(entry.speed, unit) if entry.speed and unit else None)
    except ValueError as error:
        raise entry.line.error(f"LinkSpeed: {error}") from None


def _cables_up(entries: dict[str, _Entry], options: argparse.Namespace) -> dict[str, int]:
    """The cables from each switch to each of its parents."""
    if not options.oversubscription:
        return dict.fromkeys(entries, options.parallel_links)
    parents = Counter(child for entry in entries.values() for child in entry.children)
    try:
        order = list(graphlib.TopologicalSorter({name: e.children for name, e in entries.items()}).static_order())
    except graphlib.CycleError as error:
        name = error.args[1][0]
        raise entries[name].line.error(
            f"{quoted(name)} is below itself, so --oversubscription has no meaning"
        ) from None
    cables: dict[str, int] = {}
    for name in order:
        entry = entries[name]
        down = len(entry.nodes) + sum(cables[child] for child in entry.children)
        # Spines that share a leaf's nodes each have only their own cables down.
        wanted = down / (options.oversubscription if entry.nodes else 1) / max(parents[name], 1)
        cables[name] = min(max(math.ceil(wanted), 1), MOST_PORTS + 1)
    return cables


def _add_switches(network: Network, entries: dict[str, _Entry], options: argparse.Namespace) -> None:
    cables_up = _cables_up(entries, options)
    linked: dict[tuple[str, str], Cable] = {}
    for name, entry in entries.items():
        network.add_router(name, entry.line.number)
    for name, entry in entries.items():
        cable = _cable(entry, options.rate_unit)
        for node in entry.nodes:
            network.add_endpoints(name, entry.line.number, cable, node, host=node)
        for child in entry.children:
            if (child, name) not in linked:
                network.add_link(name, child, entry.line.number, cable, cables_up[child])
                linked[name, child] = cable
            elif cable.rate and linked[child, name].rate not in (None, cable.rate):
                raise entry.line.error(
                    f"a cable's ends disagree: {quoted(name)} and {quoted(child)} (line {entries[child].line.number}) "
                    "list each other, and differ in LinkSpeed"
                )


def _add_rings(network: Network, rings: dict[str, _Entry], top: str, cables: int) -> None:
    for ring, entry in rings.items():
        for node in entry.nodes:
            if node in network.routers:
                raise entry.line.error(f"{quoted(node)} is in the ring of line {network.routers[node].line} already")
            network.add_router(node, entry.line.number, group=ring)
            network.add_endpoints(node, entry.line.number, Cable(), node)
        following = entry.nodes[1:] + (entry.nodes[:1] if len(entry.nodes) > 2 else [])
        for node, neighbour in zip(entry.nodes, following, strict=False):
            network.add_link(node, neighbour, entry.line.number, Cable(), cables)
    if len(rings) > 1:
        network.add_router(top, 0, group=top)
        for entry in rings.values():
            for node in entry.nodes[:1]:
                network.add_link(top, node, entry.line.number, Cable(), cables)


def _describe(kind: str, entries: dict[str, _Entry], conversion: Conversion) -> None:
    noun = kind.removesuffix("name")
    nodes = Counter(node for entry in entries.values() for node in entry.nodes)
    conversion.found.append(
        f"{counted(len(entries), noun, 'switches' if noun == 'switch' else '')}, "
        f"{sum(bool(entry.nodes) for entry in entries.values()):,} with nodes, and {counted(len(nodes), 'node')}."
    )
    if noun == "switch":
        parents = Counter(child for entry in entries.values() for child in entry.children)
        conversion.found.append(
            f"{counted(parents.total(), 'entry', 'entries')} of a switch below another, "
            f"{counted(len(entries) - len(parents), 'root')}, and "
            f"{counted(sum(count > 1 for count in parents.values()), 'switch', 'switches')} with several parents."
        )


def _ratio(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,6})?", text) or not float(text):
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a number above 0, such as 2 for 2:1")
    return float(text)


def add_options(parser: argparse.ArgumentParser) -> None:
    cables = parser.add_mutually_exclusive_group()
    cables.add_argument(
        "--parallel-links", type=count_option, default=1, metavar="N", help="the cables between two linked switches"
    )
    cables.add_argument(
        "--oversubscription",
        type=_ratio,
        metavar="R",
        help="give a switch with nodes one cable up for every R down, and higher switches as many up as down",
    )
    parser.add_argument("--rate-unit", type=RATE.unit_option, metavar="UNIT", help="that of LinkSpeed, such as Gb/s")


def convert(options: argparse.Namespace) -> Conversion:
    conversion, network = Conversion(), Network(options.file)
    kind, entries = _read(options.file, conversion)
    _describe(kind, entries, conversion)
    taken = {*entries, *(node for entry in entries.values() for node in entry.nodes)}
    top = "top"
    while top in taken:
        top += "_"
    if kind == "ringname":
        if options.oversubscription:
            raise Error(f"{options.file}: lists rings, for which --oversubscription has no meaning")
        _add_rings(network, entries, top, options.parallel_links)
        joined = f" A switch, {top}, joins the rings' first nodes." if len(entries) > 1 else ""
        conversion.assumed.append(f"Each node has a router, linked to the next of its ring.{joined}")
    else:
        if kind == "blockname":
            joined = f", and one more, {top}, joins them" if len(entries) > 1 else ""
            conversion.assumed.append(f"Blocks name no switches, so each block is one switch{joined}.")
            entries |= {top: _Entry(Line(options.file, 0, ""), [], list(entries), None)} if joined else {}
        _add_switches(network, entries, options)
    if options.oversubscription:
        conversion.assumed.append(f"As many cables as an oversubscription of {options.oversubscription:g}:1 needs.")
    else:
        conversion.assumed.append(
            f"{counted(options.parallel_links, 'cable')} between two linked switches, since the file counts none. "
            "That sets the network's capacity: --parallel-links or --oversubscription changes it."
        )
    if any(entry.speed for entry in entries.values()):
        if options.rate_unit:
            conversion.assumed.append(f"LinkSpeed is the rate of a switch's cables down, in {options.rate_unit}.")
        else:
            conversion.not_carried_over.append("LinkSpeed, which has no unit; --rate-unit gives it one.")
    return as_study(network, conversion, options.output)
