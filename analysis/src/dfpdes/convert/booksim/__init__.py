"""BookSim 2's configurations."""

import argparse

from ..conversion import Conversion, counted
from ..text import title
from ..units import SIZE, TIME
from .routers import add_routers
from .settings import Settings
from .study import Study
from .topology import add_topology
from .traffic import add_run, add_traffic, packet_flits


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("settings", nargs="*", metavar="key=value", help="changes, as on BookSim's command line")
    parser.add_argument("--cycle", type=TIME.option(), default="1ns", metavar="TIME", help="by default %(default)s")
    parser.add_argument("--flit-size", type=SIZE.option(), default="64B", metavar="SIZE", help="by default %(default)s")


def convert(options: argparse.Namespace) -> Conversion:
    settings = Settings(options.file, options.settings)
    conversion = Conversion(found=[f"{counted(settings.assignments, 'assignment')}."])
    conversion.assumed += map(title, settings.titles)
    study = Study(settings, conversion, options.output, options.cycle, options.flit_size)
    topology = add_topology(study)
    flits = packet_flits(study)
    add_routers(study, topology, flits)
    add_traffic(study, topology, flits)
    add_run(study)
    study.name_the_rest()
    return conversion
