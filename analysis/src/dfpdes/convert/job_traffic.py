"""Gives traffic to jobs of which a log knows only the size and the run time.

A job computes and communicates in turn. Its messages are as large as a node's link carries in the chosen share of the
run time, so alone it takes about that time, and longer where the network holds it up.
"""

import argparse
import math
import re
from collections.abc import Callable
from typing import Any

from .text import quoted
from .units import RATE

_MOST_ITERATIONS = 4
_LEAST_ITERATION_SECONDS = 200e-6  # Assumed: long against the latency of an iteration's messages.
_LARGEST_MESSAGE = 2**40

# A workload's keys on so many nodes, and how many times `size` a node sends in an iteration.
_Shape = tuple[dict[str, Any], float]


def _halo(nodes: int) -> _Shape:
    extents = []
    for axes in (3, 2):
        extents.append(next(n for n in range(int(nodes ** (1 / axes) + 1e-9), 0, -1) if nodes % n == 0))
        nodes //= extents[-1]
    extents = sorted([*extents, nodes], reverse=True)
    return {"workload": "halo", "grid": "x".join(map(str, extents))}, 2 * sum(extent > 1 for extent in extents)


def _allreduce(nodes: int) -> _Shape:
    """Ranks beyond a power of two first hand over their vectors, and get the result at the end."""
    whole = 1 << nodes.bit_length() - 1
    return {"workload": "allreduce", "algorithm": "rabenseifner"}, 2 * (whole - 1) / whole + 2 * (whole < nodes)


_WORKLOADS: dict[str, Callable[[int], _Shape]] = {
    "random_ring": lambda _: ({"workload": "random_ring"}, 2),
    "ring": lambda _: ({"workload": "random_ring", "order": "natural"}, 2),
    "halo": _halo,
    "allreduce": _allreduce,
    "alltoall": lambda nodes: ({"workload": "alltoall", "algorithm": "linear", "window": 32}, (nodes - 1) / nodes),
}


def _mix(text: str) -> dict[str, float]:
    weights = {}
    for part in text.lower().split(","):
        match = re.fullmatch(r"\s*(\w+)\s*(?:=\s*([0-9]{1,9}(?:\.[0-9]+)?)%?\s*)?", part)
        if not match or match[1] not in _WORKLOADS or match[1] in weights or not float(match[2] or 1):
            raise argparse.ArgumentTypeError(
                f"{quoted(part)} is not one of {', '.join(_WORKLOADS)}, named once, with perhaps a weight as in halo=3"
            )
        weights[match[1]] = float(match[2] or 1)
    return weights


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not 0 <= share <= 1:
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a share from 0 to 1, or from 0% to 100%")
    return share


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workload",
        type=_mix,
        default="random_ring",
        metavar="MIX",
        help=f"{', '.join(_WORKLOADS)}, or a mix such as halo=3,allreduce=1 (default %(default)s)",
    )
    parser.add_argument(
        "--communication",
        type=_share,
        default="5%",
        metavar="SHARE",
        help="the share of its run time for which a job alone communicates (default 5%%)",
    )
    parser.add_argument(
        "--bandwidth",
        type=RATE.option(),
        default="25GB/s",
        metavar="RATE",
        help="the rate at which a node sends, which sizes the messages (default %(default)s)",
    )


def time(seconds: float) -> str:
    """A value for a configuration, to the picosecond."""
    whole, rest = divmod(round(seconds * 1e12), 10**6)
    return f"{whole}.{rest:06}".rstrip("0").rstrip(".") + "us"


class Traffic:
    """Deals out the workloads in turn, in proportion to their weights."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._weights: dict[str, float] = options.workload
        self._share: float = options.communication
        self._rate: float = options.bandwidth / 8
        self._dealt = dict.fromkeys(self._weights, 0)
        self._bytes = 0.0

    def keys(self, nodes: int, seconds: float) -> dict[str, Any]:
        """Those of the next job's workload."""
        if nodes == 1 or not self._share:
            return {"workload": "sequence", "steps": f"compute {time(max(seconds, 1e-12))}"}
        name = min(self._dealt, key=lambda name: (self._dealt[name] + 0.5) / self._weights[name])
        self._dealt[name] += 1
        keys, sizes_sent = _WORKLOADS[name](nodes)
        sent = seconds * self._share * self._rate
        iterations = min(int(seconds / _LEAST_ITERATION_SECONDS), _MOST_ITERATIONS)
        iterations = max(iterations, math.ceil(sent / sizes_sent / _LARGEST_MESSAGE), 1)
        self._bytes += nodes * sent
        return keys | {
            "size": f"{max(int(sent / iterations / sizes_sent), 1)}B",
            "compute": time(seconds * (1 - self._share) / iterations),
            "iterations": iterations,
        }

    def describe(self) -> str:
        if not any(self._dealt.values()):
            return "The jobs only compute, since " + ("each has one node." if self._share else "--communication is 0.")
        dealt = ", ".join(f"{name}: {count:,}" for name, count in self._dealt.items())
        return (
            f"Jobs of several nodes run one rank on each ({dealt}; --workload), and communicate for "
            f"{100 * self._share:g}% of their time (--communication) at {self._rate / 1e9:g} GB/s (--bandwidth). "
            f"They send {self._bytes / 1e9:,.3f} GB in all."
        )
