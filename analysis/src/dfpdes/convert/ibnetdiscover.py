"""InfiniBand fabrics, from the output of ibnetdiscover: plain, grouped (-g), full (-f) or by port (-p)."""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import Error
from .conversion import Conversion, counted, listed
from .network import MOST_ROUTERS, Cable, Network
from .network_study import as_study
from .text import Line, lines, quoted
from .units import infiniband_rate

_GUID = r"(?:\(\w+\))?"
_PORT = rf"\[(\d{{1,3}})\](?:\[ext \d+\])?\s*{_GUID}"
_FLAGS = re.IGNORECASE | re.ASCII
_NODE = re.compile(r'(switch|h?ca|rt)\s+(\d{1,3})\s+"([^"]+)"\s*(?:#(.*))?', _FLAGS)
_LINK = re.compile(rf'{_PORT}\s*"([^"]+)"\s*{_PORT}\s*(?:#(.*))?', _FLAGS)
_SPEED = re.compile(r"\b(\d{1,2}x) ?([a-z?]\S*)", _FLAGS)
_END = r"(sw|ca|rt)\s+\d+\s+(\d{1,3})\s+0x([0-9a-f]{1,16})"
_PORT_LINE = re.compile(rf"{_END}\s+(\d+x|\?+)\s+(\S+)(?:\s+\(\w+\))?(?:\s+-\s+{_END}(?:\s+(.*))?|\s+('.*))?", _FLAGS)
_DAMAGED = re.compile(r'\[\d+\][^\w$#]*["(\[]|\[\d*\]?$|(switch|h?ca|rt)\s+\d+\s*("|$)|(sw|ca|rt)\s+\d+\s+\d', _FLAGS)
_WITHOUT_CABLES = re.compile(r"#|\w+(id|guid)=|DR path |Chassis \d|Non-Chassis |Hostname:|$", _FLAGS)
_FACTORY_NAME = re.compile(r"MT\d+ |Mellanox |QLogic |HCA-\d|$", _FLAGS)
# The usual description of an adapter: its host's name, and its own there.
_OF_HOST = re.compile(r"(\S+) (hca-|mlx\d_\w*|mthca|qib|hfi\d_|ib\w*)\d+", _FLAGS)
_KINDS = {"switch": "switch", "sw": "switch", "ca": "adapter", "hca": "adapter", "rt": "subnet router"}


class _End(NamedTuple):
    """What a port's line says."""

    line: int
    peer: str
    peer_port: int
    speed: str


@dataclass
class _Node:
    line: int
    kind: str
    description: str
    declared_ports: int = 255
    ports: dict[int, _End] = field(default_factory=dict)


class _Fabric:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.nodes: dict[str, _Node] = {}
        self.unread: list[int] = []
        self.uncabled = self._switches = 0
        self.by_port = False
        node = None
        for line in lines(path):
            text = line.text.strip()
            if match := _LINK.fullmatch(text):
                if not node:
                    raise line.error("a port comes before the first Switch or Ca")
                speed = _SPEED.search((match[4] or "").rpartition('"')[2])
                end = _End(line.number, match[2].upper(), int(match[3]), _speed(*speed.groups()) if speed else "")
                _add_port(node, int(match[1]), end, line)
            elif match := _NODE.fullmatch(text):
                if match[3].upper() in self.nodes:
                    raise line.error(f"{quoted(match[3])} is on line {self.nodes[match[3].upper()].line} already")
                description = (match[4] or "").partition('"')[2].rpartition('"')[0]
                node = self._add_node(match[3].upper(), match[1], description, line)
                node.declared_ports = int(match[2])
            elif match := _PORT_LINE.fullmatch(text):
                self._read_port_line(match, line)
            elif _DAMAGED.match(text):
                raise line.error(f"{quoted(text)} is not a whole line of ibnetdiscover")
            elif not _WITHOUT_CABLES.match(text):
                self.unread.append(line.number)
        if not self._switches:
            raise Error(f"{path}: lists no switch; is it the output of ibnetdiscover?")

    def _add_node(self, key: str, word: str, description: str, line: Line) -> _Node:
        kind = _KINDS[word.lower()]
        self._switches += kind == "switch"
        if self._switches > MOST_ROUTERS:
            raise line.error(f"there are more switches than the limit of {MOST_ROUTERS:,}")
        if kind == "adapter" and description.lower().endswith("aggregation node"):
            kind = "aggregation node"
        self.nodes[key] = _Node(line.number, kind, " ".join(description.split()))
        return self.nodes[key]

    def _read_port_line(self, match: re.Match[str], line: Line) -> None:
        word, port, guid, width, speed, peer_word, peer_port, peer_guid, descriptions, _ = match.groups()
        self.by_port = True
        if not peer_word:
            self.uncabled += 1
            return
        key = _id(word, guid)
        description = (descriptions or "").partition("'")[2].partition("' - '")[0]
        node = self.nodes.get(key) or self._add_node(key, word, description, line)
        end = _End(line.number, _id(peer_word, peer_guid), int(peer_port), _speed(width, speed))
        _add_port(node, int(port), end, line)

    def cables(self) -> Iterator[tuple[str, int, _End]]:
        """Each cable once, from a switch if it has one, after comparing its two ends."""
        for key, node in self.nodes.items():
            for port, end in node.ports.items():
                peer = self.nodes.get(end.peer)
                back = peer.ports.get(end.peer_port) if peer else None
                if not peer or not back or back[1:] != (key, port, end.speed):
                    raise Error(f"{self.path}:{end.line}: {_disagreement(key, port, end, peer, back)}")
                if (node.kind != "switch", key, port) <= (peer.kind != "switch", end.peer, end.peer_port):
                    yield key, port, end


def _id(word: str, guid: str) -> str:
    return f"{word[0].upper().replace('C', 'H')}-{int(guid, 16):016X}"


def _shown(key: str) -> str:
    """An ID in the letter case of ibnetdiscover."""
    return key[:1] + key[1:].lower()


def _speed(width: str, speed: str) -> str:
    return width.lower() + speed.upper()


def _add_port(node: _Node, port: int, end: _End, line: Line) -> None:
    if port in node.ports:
        raise line.error(f"port {port} is on line {node.ports[port].line} already")
    if not 1 <= port <= node.declared_ports:
        raise line.error(f"there is no port {port} among the {node.declared_ports} of line {node.line}")
    node.ports[port] = end


def _disagreement(key: str, port: int, end: _End, peer: _Node | None, back: _End | None) -> str:
    cable = f"port {port} of {quoted(_shown(key))} leads to port {end.peer_port} of {quoted(_shown(end.peer))}"
    if not peer:
        return f"{cable}, which the file lacks; is it cut short?"
    if not back:
        return f"a cable's ends disagree: {cable}, which lists no cable there (line {peer.line})"
    if back[1:3] != (key, port):
        far = f"port {back.peer_port} of {quoted(_shown(back.peer))}"
        return f"a cable's ends disagree: {cable}, which line {back.line} links to {far}"
    return f"a cable's ends disagree: {cable} at {quoted(end.speed)}, but line {back.line} has {quoted(back.speed)}"


def _names(nodes: dict[str, _Node]) -> dict[str, str]:
    """Descriptions, with the ID where they repeat."""
    uses = Counter(node.description for node in nodes.values())
    return {
        key: node.description
        if node.description and uses[node.description] == 1
        else f"{node.description} {_shown(key)}".strip()
        for key, node in nodes.items()
    }


def _hosts(nodes: dict[str, _Node], names: dict[str, str]) -> dict[str, str]:
    """Each adapter's host, or else its own name. Hosts that have no name yet all call themselves localhost."""
    found = {key: _OF_HOST.fullmatch(node.description) for key, node in nodes.items()}
    return {
        key: match[1] if match and not match[1].startswith("localhost") else names[key] for key, match in found.items()
    }


def _naturally(name: str) -> list[str]:
    """A key that puts leaf2 before leaf10."""
    return [part.zfill(20) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", name))]


def _build(fabric: _Fabric, conversion: Conversion) -> Network:
    network, nodes, names = Network(fabric.path), fabric.nodes, _names(fabric.nodes)
    for key in sorted((key for key in nodes if nodes[key].kind == "switch"), key=lambda key: _naturally(names[key])):
        network.add_router(_shown(key), nodes[key].line, names[key])
    hosts = _hosts(nodes, names)
    speeds: dict[str, Counter[str]] = {kind: Counter() for kind in (*_KINDS.values(), "aggregation node")}
    for key, _, end in sorted(fabric.cables()):
        peer, cable = nodes[end.peer], Cable(infiniband_rate(end.speed))
        if nodes[key].kind != "switch":
            raise network.error(end.line, f"{quoted(names[key])} is cabled to {quoted(names[end.peer])}, not a switch")
        speeds[peer.kind][end.speed or "no speed"] += 1
        if peer.kind == "switch":
            network.add_link(_shown(key), _shown(end.peer), end.line, cable)
        elif peer.kind == "adapter":
            suffix = f" port {end.peer_port}" if len(peer.ports) > 1 else ""
            network.add_endpoints(_shown(key), end.line, cable, names[end.peer] + suffix, host=hosts[end.peer])

    kinds = Counter(node.kind for node in nodes.values())
    adapters = counted(kinds["adapter"], "host adapter port" if fabric.by_port else "host adapter")
    conversion.found.append(
        f"{counted(kinds['switch'], 'switch', 'switches')}, {adapters}, "
        f"{counted(kinds['aggregation node'], 'aggregation node')} and "
        f"{counted(sum(counts.total() for counts in speeds.values()), 'cable')}, whose ends all agree."
    )
    for kind, title in (("adapter", "Speeds to hosts"), ("switch", "Speeds between switches")):
        if speeds[kind]:
            conversion.found.append(
                f"{title}: {listed(f'{n:,} at {speed}' for speed, n in sorted(speeds[kind].items()))}."
            )
    if unknown := sorted(filter(lambda speed: not infiniband_rate(speed), speeds["adapter"] | speeds["switch"])):
        conversion.not_carried_over.append(f"The rates of cables at {listed(unknown)}, which are not known.")
    for kind in ("aggregation node", "subnet router"):
        if kinds[kind]:
            conversion.not_carried_over.append(f"{counted(kinds[kind], kind)}, since only hosts become endpoints.")
    if idle := [key for key, node in nodes.items() if node.kind == "adapter" and not node.ports]:
        conversion.not_carried_over.append(f"Adapters without a cable: {listed(quoted(names[key]) for key in idle)}.")
    return network


def _describe_hosts(fabric: _Fabric, conversion: Conversion) -> None:
    adapters = [node for node in fabric.nodes.values() if node.kind == "adapter"]
    named = [node for node in adapters if not _FACTORY_NAME.match(node.description)]
    hosts = Counter(node.description.split()[0] for node in named)
    sizes = Counter(hosts.values())
    if hosts:
        each = listed(f"{count:,} with {counted(size, 'adapter')}" for size, count in sorted(sizes.items()))
        conversion.found.append(f"By the first word of their descriptions, {counted(len(hosts), 'host')}: {each}.")
    if len(named) < len(adapters):
        conversion.found.append(f"Only a factory description on {counted(len(adapters) - len(named), 'adapter')}.")


def add_options(parser: argparse.ArgumentParser) -> None:
    """The file says all that is needed."""


def convert(options: argparse.Namespace) -> Conversion:
    fabric, conversion = _Fabric(options.file), Conversion()
    network = _build(fabric, conversion)
    _describe_hosts(fabric, conversion)
    if fabric.uncabled:
        conversion.found.append(f"{counted(fabric.uncabled, 'port')} without a cable.")
    if fabric.unread:
        conversion.not_carried_over.append(f"Lines that are not ibnetdiscover's: {listed(map(str, fabric.unread))}.")
    conversion.assumed += [
        "A cable's rate is its width times the lane's data rate after encoding, so 4xQDR is 32Gb/s.",
        "Switches are numbered in the order of their names, and endpoints by switch and port.",
    ]
    routing = ("dfsssp", "which forwards by destination as a subnet manager does; the file has no forwarding tables")
    return as_study(network, conversion, options.output, routing)
