"""Holds the instructions that a packet takes to a budget. Unlike a time, the count is the same on a busy machine.

Each job runs twice under callgrind, to two lengths. The difference leaves out start-up and the network's filling.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import job
from .options import executable
from .process import BenchmarkError, output_of


@dataclass(frozen=True)
class Budget:
    """The most instructions for each packet that a job delivers between two lengths."""

    name: str
    arguments: str  # For dfpdes, from the repository's root. {} stands for the length.
    lengths: tuple[int, int]
    instructions: int

    def words(self, length: int) -> list[str]:
        return self.arguments.format(length).split()


BENCHMARK = "configs/benchmark.ini run.warmup=300ns run.measure={}ns"
CRAY_XC = (
    "configs/machines/cray-xc.ini topology.groups=4 topology.links_per_group_pair=24 topology.chassis_per_group=3 "
    "topology.routers_per_chassis=8 traffic.load=0.2 run.warmup=1us run.measure={}ns run.drain=0ns"
)
ALLREDUCE = (
    "configs/medium.ini traffic.load=0 traffic.pattern=uniform routing.algorithm=minimal "
    "nic.send_overhead=100ns nic.receive_overhead=100ns job.sum.workload=allreduce job.sum.size=8B "
    "job.sum.iterations={}"
)
BISECTION = "scripts/bench/machines/shandy.ini topology.endpoints_per_router=2 job.swap.iterations={}"
ULTRA_ETHERNET = (
    "validation/studies/uet-128.ini job.flows.workload=bisection job.flows.nodes=32 job.flows.placement=random "
    "job.flows.size={}kB"
)

# 1 to 8% above the counts of the default build with this compiler. Adversarial traffic saturates before its span.
COMPILER = "gcc 12 on x86-64"
BUDGETS = (
    Budget("uniform", BENCHMARK + " traffic.pattern=uniform", (200, 700), 2580),
    Budget("adversarial", BENCHMARK + " traffic.pattern=adversarial", (900, 1400), 4750),
    Budget("crossbar", BENCHMARK + " router.model=crossbar", (100, 300), 4370),
    Budget("Cray XC", CRAY_XC, (400, 1400), 4650),
    Budget("allreduce", ALLREDUCE, (1, 2), 8520),
    Budget("bisection", BISECTION + " job.swap.size=512KiB", (1, 2), 4220),
    Budget("coarse", BISECTION + " job.swap.size=4MiB run.resolution=auto", (1, 2), 1640),
    Budget("Ultra Ethernet", ULTRA_ETHERNET, (200, 600), 4640),
)
HEADROOM = 1.08
QUIETLY = ("-o", "none", "--json", "--quiet")


@dataclass(frozen=True)
class Count:
    """A whole run's."""

    instructions: int
    packets: int


def parse(profile: str, output: str) -> Count:
    total = re.search(r"^(?:summary|totals): (\d+)", profile, re.MULTILINE)
    if not total:
        raise BenchmarkError("callgrind's profile has no total")
    return Count(int(total[1]), json.loads(output)["packets_delivered"])


def count(program: Path, words: list[str]) -> Count:
    config, *overrides = words
    with tempfile.TemporaryDirectory(prefix="dfpdes-guard-") as folder:
        profile = Path(folder) / "callgrind.out"
        callgrind = ["valgrind", "--tool=callgrind", "--quiet", f"--callgrind-out-file={profile}"]
        output = output_of([*callgrind, str(program), str(job.ROOT / config), *overrides, *QUIETLY])
        return parse(profile.read_text(errors="replace"), output)


def judge(budget: Budget, short: Count, long: Count) -> tuple[bool, str]:
    """Whether the budget is kept, and what to tell the developer."""
    each = (long.instructions - short.instructions) / (long.packets - short.packets)
    line = f"{budget.name}: {each:,.0f} instructions a packet; the budget is {budget.instructions:,}"
    if each > budget.instructions:
        return False, (
            f"{line}. That is {each / budget.instructions - 1:.1%} OVER BUDGET.\n"
            f"  To see where they go: valgrind --tool=callgrind build/dfpdes "
            f"{' '.join(budget.words(budget.lengths[1]))} -o none; then callgrind_annotate.\n"
            f"  The budget is for {COMPILER}. If the cost is worth paying, raise it in scripts/bench/guard.py."
        )
    if each * HEADROOM**2 < budget.instructions:
        line += f". To keep the gain, lower it to {each * HEADROOM:,.0f} in scripts/bench/guard.py."
    return True, line


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=executable, help="dfpdes, in its default build")
    program = parser.parse_args().program
    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            runs = [[pool.submit(count, program, b.words(length)) for length in b.lengths] for b in BUDGETS]
        verdicts = [judge(b, short.result(), long.result()) for b, (short, long) in zip(BUDGETS, runs, strict=True)]
    except (BenchmarkError, OSError) as error:
        print(f"cannot count instructions: {error}", file=sys.stderr)
        return 1
    print("\n".join(message for _, message in verdicts))
    return 0 if all(kept for kept, _ in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
