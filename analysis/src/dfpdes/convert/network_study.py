"""The study that a network becomes, and what is said about it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .conversion import Conversion, beside, counted, listed, span
from .graph_file import statements
from .network import Network
from .nodes import add_nodes
from .shape import Shape
from .text import quoted
from .units import RATE

# Minimal routing may need a VC for every second hop, and there are 32.
_LONGEST_MINIMAL_PATH = 62
# A network with at most so many linked pairs for each hop of its diameter is like a ring or a chain. DFSSSP needs few
# lanes there, and up/down may take nearly twice the diameter.
_THIN = 6


def _rates(network: Network) -> tuple[Counter[int | None], Counter[int | None]]:
    """How many host links, and links between routers, have each rate."""
    hosts: Counter[int | None] = Counter()
    links: Counter[int | None] = Counter()
    for router in network.routers.values():
        for attachment in router.attachments:
            hosts[attachment.cable.rate] += attachment.endpoints
    for (_, _, cable), count in network.links.items():
        links[cable.rate] += count
    return hosts, links


def _facts(network: Network, shape: Shape) -> Iterator[str]:
    each = [sum(a.endpoints for a in router.attachments) for router in network.routers.values() if router.attachments]
    yield (
        f"{counted(len(network.routers), 'router')} and {counted(network.endpoints, 'endpoint')}, "
        f"with {span(each)} on each of {counted(len(each), 'router')}."
    )
    pairs: Counter[tuple[str, str]] = Counter()
    for (one, other, _), count in network.links.items():
        pairs[one, other] += count
    if pairs:
        yield (
            f"{counted(network.cables, 'cable')} between routers, which link {counted(len(pairs), 'pair')} "
            f"with {span(pairs.values())} each."
        )
        yield f"Between routers, {shape.describe()}."
    for kind, rates in zip(("Host links", "Cables between routers"), _rates(network), strict=True):
        if known := sorted(rate for rate in rates if rate):
            yield f"{kind}: {listed(f'{rates[rate]:,} of {RATE.write(rate)}' for rate in known)}."


def add_network(network: Network, conversion: Conversion, output: Path) -> Shape:
    """Make it the topology of the study `output`, with a routing that is safe on it."""
    shape = network.shape()
    conversion.found += _facts(network, shape)
    if network.loops:
        conversion.not_carried_over.append(
            f"{counted(len(network.loops), 'cable')} from a router to itself, the first at {quoted(network.loops[0])}."
        )
    path = beside(output, ".graph")
    conversion.config["topology"] = {"type": "graph", "file": path.name}
    hosts, links = _rates(network)
    rates = hosts + links
    unknown = rates.pop(None, 0)
    # A rate that all cables share goes in the study, where it can be overridden and swept.
    usual = rates.most_common(1)[0][0] if rates else None
    if usual and (unknown or len(rates) == 1):
        conversion.config["link"] = {"bandwidth": RATE.write(usual)}
    if usual and unknown:
        conversion.assumed.append(
            f"link.bandwidth = {RATE.write(usual)}, the commonest, for {counted(unknown, 'cable')} without a rate."
        )
    add_nodes(network, conversion)
    conversion.files[path] = statements(network, usual if len(rates) == 1 else None)
    if shape.diameter > _LONGEST_MINIMAL_PATH:
        is_thin = len({link[:2] for link in network.links}) <= _THIN * shape.diameter
        conversion.config["routing"] = {"algorithm": "dfsssp" if is_thin else "updown"}
    return shape


def as_study(
    network: Network, conversion: Conversion, output: Path, routing: tuple[str, str] | None = None
) -> Conversion:
    """`add_network` for a file that holds only a network. `routing` is an algorithm for it, and the reason."""
    add_network(network, conversion, output)
    algorithm, reason = routing or ("minimal", "which spreads packets over all shortest paths without deadlock")
    if "routing" in conversion.config:
        algorithm = str(conversion.config["routing"]["algorithm"])
        reason = "since minimal routing may need more VCs than there are for paths of this length"
    conversion.config["routing"] = {"algorithm": algorithm}
    conversion.assumed.append(f"routing.algorithm = {algorithm}, {reason}.")
    cables = [cable for _, cable in network.kinds]
    defaults = ["rates"] * all(cable.rate is None for cable in cables)
    if any(cable.latency is None for cable in cables):
        defaults += ["latencies" if all(cable.latency is None for cable in cables) else "missing latencies"]
    conversion.assumed.append(f"The defaults of dfpdes for {listed([*defaults, 'routers', 'packets', 'traffic'])}.")
    return conversion
