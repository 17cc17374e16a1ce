"""What the converters of job logs share: choosing jobs, and writing them as a study with a batch queue."""

import argparse
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import Error
from . import job_traffic
from .conversion import DEFAULT_ENDPOINTS, Conversion, beside, counted, printable
from .text import quoted

MOST_JOBS = 65535
LONGEST_SECONDS = 100_000

_SLOWDOWN_BOUND_SECONDS = 10  # The usual threshold of the bounded slowdown.
_LONGEST_NAME = 48
_BRIEF_SECONDS = 20e-6  # Assumed: a network's latency is a visible part of a shorter job.


class Job(NamedTuple):
    """Times are the log's seconds."""

    line: int
    name: str
    submit: float
    run: float
    nodes: int
    limit: float | None


class LeftOut(NamedTuple):
    line: int
    name: str
    reason: str


@dataclass
class Log:
    jobs: list[Job] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    notes: Conversion = field(default_factory=Conversion)
    nodes: int = 0  # Those of the logged machine as far as the log tells, or else 0.


def positive_integer(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or not int(text):
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a whole number from 1 up")
    return int(text)


def _scale(text: str) -> float:
    try:
        above, _, below = text.partition("/")
        scale = float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError):
        scale = math.nan
    if not 1e-12 <= scale <= 1:
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a factor from 1e-12 to 1, such as 1e-6 or 1/3600")
    return scale


def _span(text: str) -> tuple[float, float]:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)?[:-]([0-9]+(?:\.[0-9]+)?)?", text)
    first, last = (float(match[1] or 0), float(match[2] or math.inf)) if match else (1, 0)
    if first > last:
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a rising range, such as 24:48, 100: or :500")
    return first, last


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--machine", metavar="INI", help="a machine to include, such as machines/theta.ini")
    add("--policy", choices=["fcfs", "backfill"], help="default: backfill if the log has time limits")
    add("--processors-per-node", type=positive_integer, metavar="N", help="where the log counts processors")
    add(
        "--time-scale",
        type=_scale,
        default=1e-6,
        metavar="FACTOR",
        help="multiplies submissions, run times and limits (default 1e-6: a second becomes a microsecond)",
    )
    add("--hours", type=_span, metavar="FROM:TO", help="only jobs submitted in these hours after the first")
    add("--jobs", type=_span, metavar="FIRST:LAST", help="only these jobs, counted from 1 in the order of submission")
    add("--max-nodes", type=positive_integer, metavar="N", help="leave out jobs with more nodes")
    job_traffic.add_options(parser)


def seconds(value: float) -> str:
    """Such as "10,759.73895 s"."""
    return f"{value:,.6f}".rstrip("0").rstrip(".") + " s"


def tally(words: Iterable[str]) -> str:
    """Such as "COMPLETED: 9, FAILED: 1"."""
    counts = sorted(Counter(words).items())
    return ", ".join([*(f"{word[:40]}: {count:,}" for word, count in counts[:20]), *["..."] * (len(counts) > 20)])


def most_busy(spans: Iterable[tuple[float, float, int]]) -> int:
    """The greatest sum of the sizes of spans that overlap, each being a start, an end and a size."""
    most = busy = 0
    for _, change in sorted(step for start, end, size in spans for step in ((start, size), (end, -size))):
        busy += change
        most = max(most, busy)
    return most


def _chosen(log: Log, options: argparse.Namespace) -> Iterator[Job]:
    jobs = sorted(log.jobs, key=lambda job: job.submit)
    for number, job in enumerate(jobs, 1):
        if options.jobs and not options.jobs[0] <= number <= options.jobs[1]:
            reason = "outside --jobs"
        elif options.hours and not options.hours[0] <= (job.submit - jobs[0].submit) / 3600 < options.hours[1]:
            reason = "outside --hours"
        elif options.max_nodes and job.nodes > options.max_nodes:
            reason = "larger than --max-nodes"
        else:
            yield job
            continue
        log.left_out.append(LeftOut(job.line, job.name, reason))


def _section_names(jobs: list[Job]) -> Iterator[str]:
    """The log's names, as far as a section may have them. One that repeats gets its line's number."""
    taken: set[str] = set()
    for job in jobs:
        name = re.sub(r"[^a-z0-9]+", "_", job.name.lower()).strip("_")[: _LONGEST_NAME - 16] or "job"
        while name in taken:
            name += f"_line{job.line}"
        taken.add(name)
        yield name


def _check_size(jobs: list[Job], log: Log, options: argparse.Namespace) -> None:
    if not jobs:
        why = f"; left out are those that are {tally(job.reason for job in log.left_out)}" if log.left_out else ""
        raise Error(f"{options.file}: has no job to simulate{why}")
    if len(jobs) > MOST_JOBS:
        raise Error(
            f"{options.file}: its {len(jobs):,} jobs are more than the limit of {MOST_JOBS:,}; "
            "choose some with --jobs or --hours"
        )
    for job in jobs:
        if (job.submit - jobs[0].submit + job.run) * options.time_scale >= LONGEST_SECONDS:
            raise Error(
                f"{options.file}:{job.line}: the job would end after the limit of {LONGEST_SECONDS:,} s of simulated "
                "time; lower --time-scale, or choose jobs with --jobs or --hours"
            )


def _include(options: argparse.Namespace) -> str:
    """A name that is no file from here is left for the program, which looks among its own."""
    machine: str = options.machine
    if os.path.exists(machine) and not os.path.isabs(machine):
        return os.path.relpath(os.path.realpath(machine), os.path.realpath(options.output.parent))
    return machine


def _report_left_out(log: Log, options: argparse.Namespace) -> None:
    if not log.left_out:
        return
    path = beside(options.output, ".left-out.txt")
    rows = sorted(log.left_out)
    log.notes.files[path] = (f"line {job.line}: job {printable(job.name)}: {job.reason}\n" for job in rows)
    reasons = tally(job.reason for job in rows)
    log.notes.not_carried_over.append(f"{counted(len(rows), 'job')} ({reasons}), which {path.name} lists.")


def _describe(jobs: list[Job], log: Log, options: argparse.Namespace) -> None:
    notes, scale, largest = log.notes, options.time_scale, max(job.nodes for job in jobs)
    notes.found.append(f"The study has {counted(len(jobs), 'job')}, and needs {counted(largest, 'node')} at least.")
    notes.assumed.append(f"All times are multiplied by {scale:g} (--time-scale), and the first submission is at 0.")
    if brief := sum(job.nodes > 1 and job.run * scale < _BRIEF_SECONDS for job in jobs):
        notes.assumed.append(
            f"Latency will stretch the {counted(brief, 'job')} of under 20 us; a larger --time-scale lessens that."
        )
    if not options.machine:
        alone = "runs on" if largest <= DEFAULT_ENDPOINTS else "does not fit"
        notes.assumed.append(
            f"No machine is given (--machine). Include this file beside one; alone, it {alone} the default Dragonfly "
            f"of {DEFAULT_ENDPOINTS:,} nodes."
        )
    nodes = max(log.nodes, largest)
    notes.assumed.append(
        f"The jobs may use the whole machine, and wait less on one with more than the log's {counted(nodes, 'node')}; "
        f"queue.nodes={nodes} leaves them only so many."
    )
    notes.assumed.append(
        "Long messages move in trains if the machine allows it; run.resolution=exact turns that off. `dfpdes check` "
        "projects the run's time, which falls in proportion to --communication and --time-scale."
    )
    notes.not_carried_over.append("The logged waits and nodes, which the queue decides anew; users and partitions.")


def study(log: Log, options: argparse.Namespace) -> Conversion:
    """Complete the log's notes with the study and the list of what is left out."""
    jobs, notes, scale = list(_chosen(log, options)), log.notes, options.time_scale
    _check_size(jobs, log, options)
    policy = options.policy or ("backfill" if any(job.limit for job in jobs) else "fcfs")
    config: dict[str, Any] = {"include": _include(options)} if options.machine else {}
    config["queue"] = {"policy": policy, "slowdown_bound": job_traffic.time(_SLOWDOWN_BOUND_SECONDS * scale)}
    config["run"] = {"resolution": "auto"}
    config["output"] = {"trace_messages": 0}
    traffic = job_traffic.Traffic(options)
    for name, job in zip(_section_names(jobs), jobs, strict=True):
        keys = {"start": job_traffic.time((job.submit - jobs[0].submit) * scale), "nodes": job.nodes}
        if job.limit:
            keys["time_limit"] = job_traffic.time(min(max(job.limit * scale, 1e-12), LONGEST_SECONDS))
        config[f"job.{name}"] = keys | traffic.keys(job.nodes, job.run * scale)
    notes.config = config
    if options.machine and os.path.exists(options.machine):
        notes.inputs.append(Path(options.machine))
    if not options.policy:
        notes.assumed.append(f"The queue's policy is {policy} (--policy).")
    notes.assumed.append(traffic.describe())
    _describe(jobs, log, options)
    _report_left_out(log, options)
    return notes
