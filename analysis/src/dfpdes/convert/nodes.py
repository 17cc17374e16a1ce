"""Hosts with several cables, as nodes with several NICs."""

from collections import Counter

from .conversion import Conversion, counted, listed, span
from .network import Network
from .text import quoted

_MOST_NICS = 64


def _obstacle(network: Network, cables: Counter[str]) -> str:
    """A node's NICs are consecutive endpoints, endpoints are numbered router by router, and all nodes are alike."""
    routers: dict[str | None, str] = {}
    for key, router in network.routers.items():
        for attachment in router.attachments:
            if attachment.host and routers.setdefault(attachment.host, key) != key:
                return f"a node's NICs must be on one router, and those of {quoted(attachment.host)} are not"
    sizes = {*cables.values(), *[1] * (cables.total() < network.endpoints)}
    if len(sizes) > 1:
        return f"all nodes must have equally many NICs, and these have {span(sizes)}"
    return f"a node has at most {_MOST_NICS} NICs" if max(sizes) > _MOST_NICS else ""


def add_nodes(network: Network, conversion: Conversion) -> None:
    """Sets `node.nics` and puts each host's endpoints together, or else says why it cannot."""
    cables: Counter[str] = Counter()
    for router in network.routers.values():
        for attachment in router.attachments:
            if attachment.host:
                cables[attachment.host] += attachment.endpoints
    several = [host for host, count in cables.items() if count > 1]
    if not several:
        return
    if obstacle := _obstacle(network, cables):
        conversion.not_carried_over.append(
            f"Which cables share a host, for {counted(len(several), 'host')} ({listed(map(quoted, several), 3)}), "
            f"since {obstacle}. Each cable leads to a node of its own, so traffic within a host crosses the network."
        )
        return
    places: dict[str | None, int] = {host: place for place, host in enumerate(cables)}
    for router in network.routers.values():
        router.attachments.sort(key=lambda attachment: places[attachment.host])
    nics = cables[several[0]]
    conversion.config["node"] = {"nics": nics}
    conversion.assumed.append(
        f"node.nics = {nics}, so each of the {counted(len(cables), 'host')} is one node; "
        "node.nics=1 gives every cable its own."
    )
