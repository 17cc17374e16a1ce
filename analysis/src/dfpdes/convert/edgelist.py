"""Edge lists, as NetworkX writes them or as a spreadsheet does.

NetworkX's own reader skips a line with one field, takes a header for an edge, and knows no quotes or line numbers.
"""

import argparse
import ast
import csv
import itertools
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..errors import Error
from . import drawn_network
from .conversion import Conversion, counted, listed
from .drawn_graph import DrawnGraph, Edge, Vertex, present
from .text import Line, lines, quoted, title

_SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}
# The rows in which a title, the header and the separator are looked for.
_FIRST_ROWS = 40
_LONGEST_DICTIONARY = 4096
# NetworkX names the vertices of a grid by tuples, which hold blanks and commas.
_ENCLOSED = re.compile(r'"[^"]*"|\([^()]*\)')
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\([^()]*\)(?!\S)|\S+)')
_DIGIT = re.compile("[0-9]")
_DATA = re.compile(r"\{(?:\s*['\"}0-9])")
# A comment starts with a word, or straight after a number. In `leaf #2` between separators, the sign is part of a name.
_COMMENT_AMONG_BLANKS = re.compile(r"\s#|#(?!\S)|(?<=\s)[0-9.]+#")
_COMMENT_AMONG_SEPARATORS = re.compile(r"\s#(?!\s*[0-9])")
# With three digits after it, a comma may separate thousands, and the number is refused.
_DECIMAL_COMMA = re.compile(r"^([0-9]+),(?![0-9]{3}(?![0-9]))(?=[0-9])")
_THOUSANDS_POINT = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9])")
_END = r"(?:[ _-]?(?:node|vertex|switch|router|device|id|name))?"
_SOURCE = re.compile(
    rf"(?:source|src|from|start){_END}|(?:node|vertex|switch|router|device)[ _-]?[1a]|u", re.IGNORECASE
)
_TARGET = re.compile(
    rf"(?:target|dst|dest|destination|to|end){_END}|(?:node|vertex|switch|router|device)[ _-]?[2b]|v", re.IGNORECASE
)


def _rows(path: Path, comments: list[Line]) -> Iterator[Line]:
    """The lines that are neither comments nor empty. A spreadsheet may have put a comment in quotes."""
    for line in lines(path):
        if re.match(r'\s*(#|%|//|"(#|%|//)([^"]|"")*"[,;|\s]*$)', line.text):
            comments.append(line)
        elif line.text.strip().strip(',;|\t "'):
            yield line


def _parts(line: Line, comments: re.Pattern[str] | None = None) -> tuple[str, str]:
    """What comes before the dictionary, and that, without a comment."""
    if data := _DATA.search(line.text):
        return line.text[: data.start()], line.text[data.start() :]
    if not comments or "#" not in line.text:
        return line.text, ""
    comment = comments.search(_ENCLOSED.sub(lambda match: "_" * len(match[0]), line.text))
    return line.text[: comment.end() - 1 if comment else None], ""


def _separator(rows: list[Line]) -> str:
    """The one that half the rows have."""
    texts = [_ENCLOSED.sub("_", _parts(row, _COMMENT_AMONG_SEPARATORS)[0]).strip() for row in rows]
    # A decimal comma in a third word separates nothing.
    texts = [re.sub(r"^([^\s,]+\s+[^\s,]+\s+[0-9]+),(?=[0-9]+$)", r"\1.", text) for text in texts]
    return next(s for s in _SEPARATORS.values() if s == " " or 2 * sum(s in text for text in texts) >= len(texts))


def _fields(line: Line, separator: str, is_table: bool = False) -> list[str]:
    """The rows of a table, which has a header and separators, have no comments."""
    has_blanks = separator == " " or (separator == "\t" and "\t" not in line.text.strip())
    text = _parts(line, _COMMENT_AMONG_BLANKS if has_blanks else None if is_table else _COMMENT_AMONG_SEPARATORS)[0]
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    if has_blanks:
        return [inside or word for inside, word in _WORD.findall(text)]
    try:
        fields = [field.strip() for field in next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error as error:
        raise line.error(str(error)) from None
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _dictionary(line: Line) -> dict[str, str]:
    text = _parts(line)[1]
    if not text:
        return {}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # NumPy 2 writes its numbers as np.float64(2.5).
            data = ast.literal_eval(re.sub(r"\bnp\.\w+\(", "(", text[:_LONGEST_DICTIONARY]))
        return present(data.items())
    except (AttributeError, MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        raise line.error(f"{quoted(text)} is not a Python dictionary of up to 4,096 characters") from None


class _Columns:
    """Where a row has its ends, and what its other fields are called."""

    def __init__(self, names: list[str], source: int = 0, target: int = 1) -> None:
        self.source, self.target = source, target
        self._marks: dict[str, tuple[int, str]] = {}  # The first number with each of the two.
        firsts = {name: at for at, name in reversed(list(enumerate(names)))}
        self.names = [name if firsts[name] == at else f"{name} of column {at + 1}" for at, name in enumerate(names)]

    def _with_point(self, line: Line, field: str) -> str:
        if _THOUSANDS_POINT.match(field):
            self._marks.setdefault(".", (line.number, field))
        elif _DECIMAL_COMMA.match(field):
            self._marks.setdefault(",", (line.number, field))
        if len(self._marks) == 2:
            (number, text), (other, comma) = self._marks["."], self._marks[","]
            raise line._replace(number=number).error(
                f"the point in {quoted(text)} may separate thousands, since line {other} has {quoted(comma)}; "
                "write numbers without such a separator"
            )
        return _DECIMAL_COMMA.sub(r"\1.", field)

    def edge(self, line: Line, fields: list[str]) -> Edge:
        if len(fields) > len(self.names):
            raise line.error(
                f"expected at most {len(self.names)} fields, not {len(fields)}; "
                "a header such as `source target gbps latency_ns` names further columns"
            )
        if len(fields) <= max(self.source, self.target) or not (fields[self.source] and fields[self.target]):
            raise line.error(f"expected two vertices, not {quoted(line.text.strip())}")
        others = (
            (self.names[at], self._with_point(line, field))
            for at, field in enumerate(fields)
            if at not in (self.source, self.target)
        )
        return Edge(line.number, fields[self.source], fields[self.target], present(others) | _dictionary(line), True)


def _is_header(fields: list[str], ends: tuple[int, int], later: list[list[str]]) -> bool:
    """Whether words that could name the ends' columns do so. Vertices may be called node1 and node2 too."""
    for at, name in enumerate(fields):
        values = [row[at] for row in later if at < len(row) and row[at]]
        if at not in ends and values and name[:1].isalpha() and all(value[0].isdigit() for value in values):
            return True
    source, target = (fields[at] for at in ends)
    alike = f"{source[:-1]}(?:[0-9]+|[a-zA-Z])" if source[-1] in "1aA" else source
    return not any(word == target or re.fullmatch(alike, word) for row in later for word in row)


def _header(table: list[list[str]]) -> tuple[int, _Columns] | None:
    """The row that names the columns."""
    for at, fields in enumerate(table[:10]):
        source, target = ([i for i, word in enumerate(fields) if end.fullmatch(word)] for end in (_SOURCE, _TARGET))
        if source and target:
            is_header = _is_header(fields, (source[0], target[0]), table[at + 1 :])
            return (at, _Columns(fields, source[0], target[0])) if is_header else None
        if at and _form(fields) == _form(table[at - 1]) == _form(table[-1]):
            break
    return None


def _form(fields: list[str]) -> tuple[int, bool, bool]:
    """How many fields a row has, and whether its vertices are numbers, or at least have some."""
    return len(fields), all(end.isdigit() for end in fields[:2]), any(map(_DIGIT.search, fields[:2]))


def _is_edge(fields: list[str], known: set[str]) -> bool:
    """Whether a first row of an unusual form is an edge after all. `known` are the later rows' vertices."""
    if 2 <= len(fields) <= 3 and all(map(_DIGIT.search, fields[:2])):
        return True
    return not known.isdisjoint(fields[:2]) and (len(fields) < 2 or not all(map(str.isdigit, known)))


def _ends(graph: DrawnGraph) -> set[str]:
    return {end for edge in graph.edges for end in (edge.source, edge.target)}


def _read(path: Path, separator: str | None, conversion: Conversion) -> DrawnGraph:
    comments: list[Line] = []
    rows = _rows(path, comments)
    first = list(itertools.islice(rows, _FIRST_ROWS))
    if first and (declared := re.fullmatch(r"sep=([,;|\t])", first[0].text, re.IGNORECASE)):
        separator, first = separator or declared[1], first[1:]
    if not first:
        raise Error(f"{path}: has no edges")
    separator = separator or _separator(first)
    table = [_fields(line, separator) for line in first]
    if header := _header(table):
        start, columns, titles = header[0] + 1, header[1], first[: header[0]]
        conversion.assumed.append(f"Line {first[header[0]].number} names the columns.")
    else:
        usual = Counter(map(_form, reversed(table))).most_common(1)[0][0]
        start, columns = [_form(fields) for fields in table].index(usual), _Columns(["source", "target", "weight"])
        titles = first[:start]
    graph = DrawnGraph(path)
    for line in itertools.chain(first[start:], rows):
        graph.add_edge(columns.edge(line, _fields(line, separator, bool(header))))
    known = _ends(graph)
    early = next((at for at, fields in enumerate(table[:start]) if not header and _is_edge(fields, known)), start)
    graph.edges[:0] = [columns.edge(first[at], table[at]) for at in range(early, start)]
    conversion.assumed += map(title, titles[:early])
    _add_marked_edges(graph, comments, columns, separator, conversion)
    _add_vertices(graph, conversion)
    return graph


def _add_marked_edges(
    graph: DrawnGraph, comments: list[Line], columns: _Columns, separator: str, conversion: Conversion
) -> None:
    """A line that starts like a comment is an edge if its first field is a vertex, such as `%1`."""
    known, skipped = _ends(graph), []
    top = graph.edges[0].line if graph.edges else 0
    for line in comments:
        fields = _fields(line, separator, is_table=True)
        if fields and fields[0] in known:
            graph.add_edge(edge := columns.edge(line, fields))
            known |= {edge.source, edge.target}
        elif line.number > top:
            skipped.append(line)
    if skipped:
        conversion.assumed.append(
            f"{counted(len(skipped), 'comment')} among the edges, the first on line {skipped[0].number}: "
            f"{quoted(skipped[0].text)}."
        )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".,;:")


def _add_vertices(graph: DrawnGraph, conversion: Conversion) -> None:
    for edge in graph.edges:
        for end in (edge.source, edge.target):
            if end not in graph.vertices:
                graph.vertices[end] = Vertex(edge.line, {})
    spellings = Counter(map(_folded, graph.vertices))
    if alike := sorted((key for key in graph.vertices if spellings[_folded(key)] > 1), key=_folded):
        conversion.assumed.append(f"These are different vertices, though spelt alike: {listed(map(quoted, alike), 4)}.")
    if signed := [key for key in graph.vertices if "#" in key]:
        conversion.assumed.append(f"The # is part of these names: {listed(map(quoted, signed), 3)}.")
    if all(re.fullmatch("[0-9]{1,18}", key) for key in graph.vertices):
        graph.vertices = dict(sorted(graph.vertices.items(), key=lambda item: int(item[0])))


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--separator",
        choices=_SEPARATORS,
        metavar="S",
        help="space, tab, ',', ';' or '|'; by default that of the first rows",
    )
    drawn_network.add_options(parser)


def convert(options: argparse.Namespace) -> Conversion:
    conversion = Conversion()
    graph = _read(options.file, _SEPARATORS.get(options.separator), conversion)
    return drawn_network.as_study(graph, options, conversion)
