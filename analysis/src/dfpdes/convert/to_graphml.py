"""The network of a study, written as GraphML."""

import argparse

import networkx as nx

from ..errors import Error
from ..graphs import network_graph
from .conversion import Conversion, counted


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="section.key=value", help="changes to the study")
    parser.add_argument("--program", metavar="PATH", help="by default $DFPDES, or else dfpdes on the PATH")


def convert(options: argparse.Namespace) -> Conversion:
    if options.output.suffix.lower() in (".ini", ".graph"):
        raise Error(f"{options.output}: this is the name of a study's file; end the output's name with .graphml")
    graph = network_graph(options.file, options.overrides, program=options.program)
    hosts = sum(vertex["kind"] == "host" for vertex in graph.nodes.values())
    found = (
        f"{counted(len(graph) - hosts, 'router')}, {counted(hosts, 'endpoint')} and "
        f"{counted(graph.number_of_edges() - hosts, 'cable')} between routers."
    )
    text = "\n".join(["<?xml version='1.0' encoding='utf-8'?>", *nx.generate_graphml(graph, named_key_ids=True), ""])
    return Conversion(
        files={options.output: [text]},
        found=[found],
        not_carried_over=["All but the network: routers' models, buffers, routing, traffic, jobs and faults."],
    )
