"""GraphML.

NetworkX decodes the keys and their data. Its own walk over the file is not used, since it merges parallel edges that
share an ID, applies no defaults, makes a vertex of a misspelt end, and knows no line numbers.
"""

import argparse
import codecs
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import networkx as nx
from networkx.readwrite.graphml import GraphMLReader

from ..errors import Error
from . import drawn_network
from .conversion import Conversion
from .drawn_graph import DrawnGraph, Edge, Vertex, present
from .text import blocks, quoted

_NAMESPACE = "{http://graphml.graphdrawing.org/xmlns}"
_DEEPEST = 100

add_options = drawn_network.add_options


class _Reader:
    """Holds only the elements that are open."""

    def __init__(self, path: Path) -> None:
        self.graph = DrawnGraph(path)
        self._decoder: Any = GraphMLReader()
        self._keys: dict[str, dict[str, Any]] = {}
        self._defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}}
        self._builder = TreeBuilder()
        self._open: list[tuple[Element, int]] = []
        self._directed: list[bool] = []  # Of each graph that is open.
        self._graphs = 0
        self._parser = expat.ParserCreate()

    def read(self) -> DrawnGraph:
        try:
            for number, block in enumerate(blocks(self.graph.path)):
                if number == 0:
                    # An editor that saves as UTF-16 leaves the declaration as it was.
                    self._make_parser("UTF-16" if block[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else None)
                self._parser.Parse(block)
            self._parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise self.graph.error(error.lineno, f"this is not XML: {expat.ErrorString(error.code)}") from None
        except (LookupError, ValueError):
            raise self._error("the declared encoding cannot be read; save the file as UTF-8") from None
        for edge in self.graph.edges:
            for end in (edge.source, edge.target):
                if end not in self.graph.vertices:
                    raise self.graph.error(edge.line, f"the edge leads to {quoted(end)}, which is not a vertex")
        return self.graph

    def _make_parser(self, encoding: str | None) -> None:
        self._parser = parser = expat.ParserCreate(encoding, "}")
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        parser.EntityDeclHandler = self._refuse_entity

    def _error(self, message: str) -> Error:
        return self.graph.error(self._parser.CurrentLineNumber, message)

    def _refuse_entity(self, name: str, *_rest: object) -> None:
        raise self._error(f"the file declares the entity {quoted(name)}; entities are not read")

    def _text(self, text: str) -> None:
        if self._open[-1][0].tag not in (_NAMESPACE + "graph", _NAMESPACE + "graphml"):
            self._builder.data(text)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        # Files without the namespace, or with that of a release candidate, are common.
        space, _, word = name.rpartition("}")
        tag = _NAMESPACE + word if not space or "graphml.graphdrawing.org" in space else "{" + name
        if not self._open and tag != _NAMESPACE + "graphml":
            raise self._error(f"this is not GraphML: it starts with {quoted(word)}")
        if len(self._open) == _DEEPEST:
            raise self._error(f"elements are nested deeper than the limit of {_DEEPEST}")
        if tag in (_NAMESPACE + "hyperedge", _NAMESPACE + "locator"):
            raise self._error(f"a {word} cannot be converted")
        if tag == _NAMESPACE + "graph":
            self._graphs += not self._directed
            if self._graphs > 1:
                raise self._error("a second graph starts here; a file may hold only one")
            self._directed.append(attributes.get("edgedefault", "").lower() == "directed")
        self._open.append((self._builder.start(tag, attributes), self._parser.CurrentLineNumber))

    def _end(self, _name: str) -> None:
        element, line = self._open.pop()
        self._builder.end(element.tag)
        kind = element.tag.removeprefix(_NAMESPACE)
        if kind == "graph":
            self._directed.pop()
        if kind not in ("key", "node", "edge"):
            return
        try:
            if kind == "key":
                self._add_key(element)
            elif kind == "node":
                self._add_vertex(element, line)
            else:
                self._add_edge(element, line)
        except nx.NetworkXError as error:
            raise self.graph.error(line, quoted(str(error))[1:-1]) from None
        del self._open[-1][0][-1]

    def _add_key(self, element: Element) -> None:
        # Values stay text, so that one which does not fit its type matters only if it is used.
        element.attrib = {"attr.name": element.get("id", ""), **element.attrib, "attr.type": "string"}
        element.attrib.pop("yfiles.type", None)
        parent = Element("")
        parent.append(element)
        keys, defaults = self._decoder.find_graphml_keys(parent)
        self._keys |= keys
        for key, value in defaults.items():
            for kind, of_kind in self._defaults.items():
                if keys[key]["for"] in (kind, "all", None):
                    of_kind[keys[key]["name"]] = value

    def _attributes(self, element: Element, kind: str) -> dict[str, str]:
        return present((self._defaults[kind] | self._decoder.decode_data_elements(self._keys, element)).items())

    def _required(self, element: Element, name: str, line: int) -> str:
        if name not in element.attrib:
            raise self.graph.error(line, f"the {element.tag.removeprefix(_NAMESPACE)} has no {name}")
        return element.attrib[name]

    def _add_vertex(self, element: Element, line: int) -> None:
        key = self._required(element, "id", line)
        if key in self.graph.vertices:
            raise self.graph.error(line, f"node {quoted(key)} is on line {self.graph.vertices[key].line} already")
        # A node that holds a graph is a drawing's box around other nodes.
        if element.find(_NAMESPACE + "graph") is None:
            self.graph.vertices[key] = Vertex(line, self._attributes(element, "node"))

    def _add_edge(self, element: Element, line: int) -> None:
        source, target = (self._required(element, end, line) for end in ("source", "target"))
        directed = element.get("directed", str(self._directed[-1:] == [True])).lower() in ("true", "1")
        self.graph.add_edge(Edge(line, source, target, self._attributes(element, "edge"), directed))


def convert(options: argparse.Namespace) -> Conversion:
    graph, conversion = _Reader(options.file).read(), Conversion()
    if any(edge.may_be_directed for edge in graph.edges):
        conversion.assumed.append("The graph is directed, but every cable carries packets both ways.")
    return drawn_network.as_study(graph, options, conversion)
