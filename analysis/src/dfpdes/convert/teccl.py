"""A schedule of TE-CCL (Liu et al., SIGCOMM 2024), as a GOAL trace and the network that it was made for."""

import argparse
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..errors import Error
from .chunk_schedule import Flow, FlowError, Link, Wire, goal_text, ports_of, rarest_first, sends_of, undirected
from .conversion import Conversion, beside, counted, listed
from .network import Cable, Network
from .network_study import add_network
from .teccl_file import Schedule, read_links, read_schedule
from .text import quoted
from .units import RATE, TIME, Quantity, count_option

_BYTES = {"B": 1, "kB": 10**3, "KB": 10**3, "MB": 10**6, "GB": 10**9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
CHUNK = Quantity("size", _BYTES, ("GB", "MB", "kB", "B"), 1, 10**12)
MOST_GREEDY_CHUNKS = 512
# A router forwards whole packets, so a chunk needs many for its links to overlap. More would only cost time.
PACKETS_A_CHUNK = 128
LEAST_PACKET, MOST_PACKET = 64, 2**16


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--chunk-size", type=CHUNK.option(), metavar="SIZE", help="the size of a chunk, such as 62.5kB; required")
    add("--links", type=Path, metavar="FILE", help="the topology: a line such as '0 1 50GB/s 700ns' for each link")
    add("--bandwidth", type=RATE.option(), metavar="RATE", help="of each link that the flows use, or that has no rate")
    add("--latency", type=TIME.option(), metavar="TIME", help="likewise; default: 0")
    add("--network", type=Path, metavar="INI", help="in place of those three, a network to include")
    add(
        "--rarest-first",
        type=count_option,
        metavar="CHUNKS",
        help="FILE is a list of links, on which a greedy allgather of that many chunks a GPU is made",
    )


def _gpus(flows: Sequence[Flow]) -> list[int]:
    return sorted({node for flow in flows for node in (flow.path[0], flow.path[-1])})


def _links(flow: Flow) -> Iterator[Link]:
    return map(undirected, itertools.pairwise(flow.path))


def _facts(schedule: Schedule) -> Iterator[str]:
    flows = schedule.flows
    switches = sorted({node for flow in flows for node in flow.path[1:-1]})
    volumes = [1 if flow.volume is None else flow.volume for flow in flows]
    named = f" ({listed(map(str, switches))})" if switches else ""
    yield f"{counted(len(_gpus(flows)), 'GPU')} and {counted(len(switches), 'switch', 'switches')}{named}."
    yield (
        f"{counted(len(flows), 'flow')} over {counted(len({(f.path[0], f.path[-1]) for f in flows}), 'directed pair')}"
        f", with a volume of {sum(volumes):,.10g} chunks. {sum(len(flow.path) > 2 for flow in flows):,} pass a switch, "
        f"and {sum(volume % 1 > 0 for volume in volumes):,} are fractional."
    )
    yield f"{counted(len({flow.chunk for flow in flows}), 'chunk')} and {counted(len(schedule.demands), 'demand')}."
    yield f"Flows start in epochs {min(flow.epoch for flow in flows):,} to {max(flow.epoch for flow in flows):,}."
    if schedule.epochs and schedule.epoch_duration and schedule.finish_time:
        yield f"{schedule.epochs:,g} epochs of {schedule.epoch_duration:g} s finish at {schedule.finish_time:g} s."


def _ask(options: argparse.Namespace, schedule: Schedule) -> None:
    """Refuses to guess what the file lacks."""
    wanted = []
    if not options.chunk_size:
        hint = ""
        if schedule.bandwidth and schedule.finish_time:
            total = schedule.bandwidth * schedule.finish_time
            hint = f" (the file's bandwidth times its finish time is {total:g} GB, usually a chunk for each GPU)"
        wanted.append(f"the size of a chunk: give --chunk-size{hint}")
    if not (options.links or options.bandwidth or options.network):
        wanted.append("the topology: give --links, or --bandwidth for every link that the flows use, or --network")
    if wanted:
        facts = " ".join(_facts(schedule))
        raise Error(f"{schedule.path}: a schedule does not hold {'; nor '.join(wanted)}. It has {facts}")


def _check_demands(schedule: Schedule) -> None:
    delivered = {(flow.chunk, flow.path[-1]) for flow in schedule.flows}
    for (chunk, gpu), key in schedule.demands.items():
        if gpu != chunk.origin and (chunk, gpu) not in delivered:
            raise Error(f"{schedule.path}: {quoted(key)}: {chunk} is never delivered to {gpu}, which demands it")


def _wires(options: argparse.Namespace, schedule: Schedule, conversion: Conversion) -> dict[Link, Wire]:
    if not options.links:
        wire = Wire(options.bandwidth, options.latency or 0)
        conversion.assumed.append("The network has just the links that the flows use, in both directions.")
        return {link: wire for flow in schedule.flows for link in _links(flow)}
    wires = read_links(options.links, options.bandwidth, options.latency or 0)
    conversion.inputs.append(options.links)
    for index, flow in enumerate(schedule.flows):
        if missing := next((link for link in _links(flow) if link not in wires), None):
            raise schedule.error(index, f"{options.links} has no link between {missing[0]} and {missing[1]}")
    return wires


def _add_network(
    conversion: Conversion, options: argparse.Namespace, nodes: Sequence[int], wires: Mapping[Link, Wire]
) -> dict[Link, int]:
    """A router for each node, with a NIC for each link, so that no link waits for another. Returns the links' NICs."""
    ports = ports_of(sorted(wires))
    nics = max(ports.values()) + 1
    network = Network(options.links or options.file)
    fastest = max(wire.rate for wire in wires.values())
    for node in nodes:
        network.add_router(str(node), 0, group="all")
        network.add_endpoints(str(node), 0, Cable(fastest, 0), count=nics)
    for (one, other), wire in wires.items():
        network.add_link(str(one), str(other), 0, Cable(*wire))
    found = list(conversion.found)
    add_network(network, conversion, options.output)
    conversion.found = [*found, f"{counted(len(wires), 'link')}, so each node has {counted(nics, 'NIC')}."]
    packet = min(max(options.chunk_size // PACKETS_A_CHUNK, LEAST_PACKET), MOST_PACKET)
    conversion.config.setdefault("routing", {"algorithm": "minimal"})
    conversion.config["router"] = {"delay": "1ns"}
    conversion.config["nic"] = {"packet_size": f"{packet}B", "header_size": "0B"}
    if options.chunk_size > 16 * PACKETS_A_CHUNK * MOST_PACKET:
        conversion.config["run"] = {"resolution": "auto"}
    conversion.assumed.append("As in TE-CCL's model, packets have no headers, and only links take time.")
    return ports


def _add_job(
    conversion: Conversion, options: argparse.Namespace, flows: Sequence[Flow], wires: Mapping[Link, Wire] | None
) -> None:
    sends = sends_of(flows, options.chunk_size, through_switches=wires is not None)
    nodes = _gpus(flows)
    trace = beside(options.output, ".goal")
    job = {"workload": "goal", "file": trace.name}
    ports: dict[Link, int] = {}
    if wires is None:
        conversion.config["include"] = os.path.relpath(options.network.resolve(), options.output.resolve().parent)
        conversion.inputs.append(options.network)
        if any(len(flow.path) > 2 for flow in flows):
            conversion.not_carried_over.append("The flows' switches, since the network's routing chooses the paths.")
    else:
        nodes += sorted({node for link in wires for node in link}.difference(nodes))
        ports = _add_network(conversion, options, nodes, wires)
        conversion.config["nic"]["rendezvous_size"] = f"{max(send.size for send in sends)}B"  # So no send waits.
        job |= {"layout": "node", "nics": str(max(ports.values()) + 1)}
    if nodes != list(range(len(nodes))):
        conversion.found.append(f"The trace's ranks are the nodes {listed(map(str, nodes), 32)}, in that order.")
    conversion.config["job"] = {"collective": job}
    conversion.files[trace] = goal_text(sends, nodes, ports)


def _greedy(options: argparse.Namespace) -> Conversion:
    if options.links or options.network or not options.chunk_size:
        raise Error(
            "--rarest-first takes its links from FILE, and needs --chunk-size but neither --links nor --network"
        )
    wires = read_links(options.file, options.bandwidth, options.latency or 0)
    gpus = len({node for link in wires for node in link})
    if gpus * options.rarest_first > MOST_GREEDY_CHUNKS:
        raise Error(f"{options.file}: its {gpus:,} GPUs would have more chunks than the limit of {MOST_GREEDY_CHUNKS}")
    flows, finish_ps = rarest_first(wires, options.rarest_first, options.chunk_size)
    conversion = Conversion(
        found=[f"An allgather of {counted(len(flows), 'flow')} on {gpus:,} GPUs finishes at {TIME.write(finish_ps)}."]
    )
    _add_job(conversion, options, flows, wires)
    return conversion


def convert(options: argparse.Namespace) -> Conversion:
    if options.rarest_first:
        return _greedy(options)
    if options.network and (options.links or options.bandwidth or options.latency is not None):
        raise Error("--network has its own links, so it cannot go with --links, --bandwidth or --latency")
    if options.network and not options.network.is_file():
        raise Error(f"{options.network}: there is no such file")
    schedule = read_schedule(options.file)
    _ask(options, schedule)
    conversion = Conversion(found=list(_facts(schedule)))
    conversion.not_carried_over.append("The epochs' times. A send starts when its chunk has come, in its link's order.")
    try:
        _add_job(
            conversion, options, schedule.flows, None if options.network else _wires(options, schedule, conversion)
        )
    except FlowError as error:
        raise schedule.error(error.index, str(error)) from None
    _check_demands(schedule)
    return conversion
