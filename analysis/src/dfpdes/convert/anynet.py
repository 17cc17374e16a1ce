"""BookSim's anynet files."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from .conversion import Conversion, counted
from .network import MOST_CABLES, MOST_ENDPOINTS, MOST_ROUTERS, Cable, Network
from .network_study import as_study
from .text import Line, lines, quoted, title
from .units import TIME

_NUMBER = re.compile("[0-9]{1,9}")
_KINDS = ("router", "node")
_MENTION = re.compile(r"\b(router|node) ?-?[0-9]")


def _items(line: Line, words: list[str]) -> Iterator[tuple[str, int, int | None]]:
    """The kind, number and latency of each router or node on a line."""
    at = 0
    while at < len(words):
        kind, number, latency = [*words[at : at + 3], "", ""][:3]
        if kind not in _KINDS or not _NUMBER.fullmatch(number):
            raise line.error(f"expected router or node and a number, not {quoted(f'{kind} {number}'.strip())}")
        has_latency = at > 0 and _NUMBER.fullmatch(latency)
        if has_latency and not int(latency):
            raise line.error(f"the latency to {kind} {number} is 0, and a channel takes at least one cycle")
        yield kind, int(number), int(latency) if has_latency else None
        at += 3 if has_latency else 2


class _Listing:
    """As in BookSim, the last mention of a channel sets its latency."""

    def __init__(self, path: Path, conversion: Conversion) -> None:
        self.routers: dict[int, int] = {}  # Each one's first line.
        self.nodes: dict[int, tuple[int, int, int]] = {}  # Router, cycles and line.
        self.channels: dict[tuple[int, int], tuple[int, int]] = {}  # Cycles and line.
        self.latencies = 0
        for line in lines(path):
            words = re.split("#|//", line.text.lower())[0].split()
            if words and not self.routers and not _MENTION.search(" ".join(words)):
                conversion.assumed.append(title(line))
            elif words:
                self._read(line, words)

    def _read(self, line: Line, words: list[str]) -> None:
        items = _items(line, words)
        head_kind, head, _ = next(items)
        if head_kind == "router":
            self.routers.setdefault(head, line.number)
        elif len(words) == 2 and head not in self.nodes:
            raise line.error(f"node {head} has no router")
        for kind, number, latency in items:
            self.latencies += latency is not None
            if kind == "router":
                self.routers.setdefault(number, line.number)
            if kind == head_kind == "node":
                raise line.error(f"node {head} cannot be linked to node {number}")
            if kind == head_kind:
                self.channels[head, number] = latency or 1, line.number
                continue
            node, router = (number, head) if kind == "node" else (head, number)
            before, _, where = self.nodes.get(node, (router, 0, 0))
            if before != router:
                raise line.error(f"node {node} is on router {before} already (line {where})")
            self.nodes[node] = router, latency or 1, line.number
        if len(self.routers) > MOST_ROUTERS or len(self.nodes) > MOST_ENDPOINTS or len(self.channels) > 2 * MOST_CABLES:
            raise line.error(
                f"the limits are {MOST_ROUTERS:,} routers, {MOST_ENDPOINTS:,} nodes and {MOST_CABLES:,} cables"
            )


def read(path: Path, cycle: int, conversion: Conversion) -> Network:
    """`cycle` is in picoseconds."""
    listing, network = _Listing(path, conversion), Network(path)

    def cable(cycles: float, line: int) -> Cable:
        if cycles * cycle > TIME.most:
            raise network.error(line, "a latency is longer than the limit of 1 s")
        return Cable(latency=round(cycles * cycle))

    for router, line in sorted(listing.routers.items()):
        network.add_router(str(router), line)
    for expected, (node, (router, cycles, line)) in enumerate(sorted(listing.nodes.items())):
        if node != expected:
            raise network.error(line, f"there is a node {node}, but no node {expected}")
        network.add_endpoints(str(router), line, cable(cycles, line), f"node {node}")
    uneven = []
    for (one, other), (cycles, line) in listing.channels.items():
        if one <= other or (other, one) not in listing.channels:
            back = listing.channels.get((other, one), (1, 0))[0]
            network.add_link(str(one), str(other), line, cable((cycles + back) / 2, line))
            uneven += [line] * (cycles != back)
    conversion.found.append(
        f"{counted(len(listing.nodes), 'node')}, and {counted(listing.latencies, 'latency', 'latencies')}."
    )
    if uneven:
        conversion.not_carried_over.append(
            f"The two directions' different latencies on {counted(len(uneven), 'cable')}, the first on line "
            f"{uneven[0]}: both take their mean. In BookSim, a direction without a latency takes one cycle."
        )
    routers = [router for _, (router, _, _) in sorted(listing.nodes.items())]
    if routers != sorted(routers):
        conversion.not_carried_over.append(
            "The nodes' numbers, which remain only as names: endpoints are numbered router by router."
        )
    return network


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cycle", type=TIME.option(), default="1ns", metavar="TIME", help="by default %(default)s")


def convert(options: argparse.Namespace) -> Conversion:
    conversion = Conversion(assumed=[f"A cycle is {TIME.write(options.cycle)}; --cycle changes that."])
    return as_study(read(options.file, options.cycle, conversion), conversion, options.output)
