"""The command dfpdes-report."""

from __future__ import annotations

import argparse
import sys
import textwrap
from collections.abc import Sequence

import matplotlib

from ..commands import guarded
from ..diagnosis import findings
from ..results import Results
from ..version import VERSION
from .saving import write

PROGRAM = "dfpdes-report"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description="Writes one HTML page with the findings, plots and configuration of a results file.",
    )
    parser.add_argument("results", metavar="RESULTS.h5", help="a file that dfpdes wrote")
    parser.add_argument("-o", "--output", metavar="PAGE.html", help="the page; by default RESULTS.html")
    parser.add_argument(
        "--run",
        metavar="N",
        type=int,
        action="append",
        help="show this run, by the column run, with all its plots, in place of the default runs; may be repeated",
    )
    parser.add_argument("--quiet", action="store_true", help="print only the page's path, without the findings")
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    return parser


def _report(options: argparse.Namespace) -> None:
    matplotlib.use("agg")
    results = Results(options.results)
    with results.interpreting():
        page = write(results, options.output, runs=options.run)
        found = [] if options.quiet else findings(results)
    for finding in found:
        print(textwrap.fill(finding, 100, initial_indent="- ", subsequent_indent="  "), file=sys.stderr)
    print(page)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return guarded(PROGRAM, lambda: _report(options))
