"""MLCommons's Chakra execution traces, for `workload = execution_trace`."""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ...errors import Error
from ..conversion import DEFAULT_ENDPOINTS, Conversion, beside, counted
from .groups import read_groups
from .order import arrange
from .trace import COLLECTIVES, MOST_RANKS, ROOTED, Node, Trace, rank_files

LARGE_MACHINE = "machines/frontier.ini"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "FILE is the folder or the prefix of the ranks' files, PREFIX.0.et and so on, which may be gzipped."
    parser.add_argument("--groups", type=Path, metavar="JSON", help='the process groups, as in {"1": [0, 2]}')
    parser.add_argument("--machine", metavar="INI", help=f"a network to include, such as {LARGE_MACHINE}")
    parser.add_argument("--copies", type=int, metavar="N", help="run a trace of one rank on N, as data parallelism")


def _read(files: list[Path], groups: Path | None, copies: int | None) -> Trace:
    try:
        from .reading import read_rank
    except ImportError as error:
        raise Error(f"Chakra's schema is missing ({error}); pip install --no-deps mlc-chakra protobuf") from error
    if copies is not None and (len(files) > 1 or not 1 <= copies <= MOST_RANKS):
        raise Error(f"--copies needs a trace of one rank, and a number from 1 to {MOST_RANKS:,}")
    trace = Trace(files * (copies or 1))
    for rank in range(len(trace.files)):
        trace.ranks.append(read_rank(trace, rank))
    if groups:
        trace.groups = read_groups(groups, trace)
    return trace


def _statement(node: Node, groups: dict[str, int]) -> str:
    if node.verb in ("cpu", "gpu"):
        return f"{node.verb} {node.amount}{'flop' if node.in_flops else 'ns'}"
    if node.verb in ("send", "recv"):
        return f"{node.verb} {node.amount}B {'to' if node.verb == 'send' else 'from'} {node.peer} tag {node.tag}"
    size = "" if node.verb == "barrier" else f" {node.amount}B"
    return f"{node.verb}{size} group {groups[node.group]}" + ("" if node.peer is None else f" root {node.peer}")


def _text(trace: Trace, names: list[str]) -> Iterator[str]:
    groups = {name: number for number, name in enumerate(names)}
    yield f"ranks {len(trace.ranks)}\n"
    for name, number in groups.items():
        yield f"group {number}: {' '.join(map(str, trace.members(name)))}  # pg_name {name!a}\n"
    for rank, nodes in enumerate(trace.ranks):
        yield f"rank {rank}\n"
        for node in nodes:
            after = f" after {' '.join(map(str, node.after))}" if node.after else ""
            yield f"{node.number} {_statement(node, groups)}{after}\n"


def _describe(trace: Trace, conversion: Conversion) -> None:
    nodes = [node for rank in trace.ranks for node in rank]
    verbs = Counter(node.verb for node in nodes)
    kinds = ", ".join(f"{count:,} {verb}" for verb, count in sorted(verbs.items()))
    conversion.found.append(
        f"{counted(len(trace.ranks), 'rank')} with {counted(len(nodes), 'node')}: {kinds or 'none'}."
    )
    if any(node.in_flops for node in nodes):
        conversion.assumed.append(
            "Nodes without a duration run their num_ops at node.gpu_tflops times the job's efficiency."
        )
    if any(node.verb in ROOTED and node.peer is None for node in nodes):
        conversion.assumed.append("A collective that names no root has its group's first rank.")
    if trace.uneven:
        conversion.assumed.append(f"The ranks' mean size is taken in {counted(trace.uneven, 'uneven all-to-all')}.")
    if len(trace.ranks) == 1 and verbs.keys() & COLLECTIVES.values():
        conversion.assumed.append("There is only one rank, so its collectives send nothing; see --copies.")
    conversion.not_carried_over.append("Control dependencies, start times, and the recorded times of communication.")


def convert(options: argparse.Namespace) -> Conversion:
    files = rank_files(options.file)
    trace = _read(files, options.groups, options.copies)
    arrange(trace)
    names = sorted({node.group for nodes in trace.ranks for node in nodes if node.verb in COLLECTIVES.values()})
    path = beside(options.output, ".trace")
    conversion = Conversion(
        {"job.trace": {"workload": "execution_trace", "file": path.name}},
        {path: _text(trace, names)},
        inputs=files + ([options.groups] if options.groups else []),
    )
    _describe(trace, conversion)
    if options.machine:
        given = Path(options.machine)
        conversion.config["include"] = given.resolve() if given.is_file() else given
    elif len(trace.ranks) > DEFAULT_ENDPOINTS:
        conversion.config["include"] = LARGE_MACHINE
        conversion.assumed.append("The default network is too small, so it runs on Frontier; see --machine.")
    else:
        conversion.assumed.append(
            "It runs on the default network, unless a study includes it after a machine's preset."
        )
    return conversion
