"""Reading text files as people save them."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..errors import Error

LONGEST_FILE = 2**30
LONGEST_LINE = 2**24
MOST_LINES = 2**24

_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")
# Zero-width spaces, soft hyphens and stray byte-order marks.
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\xad"))
_ENCODINGS = "save it as UTF-8, or as UTF-16 with a byte-order mark"


class Line(NamedTuple):
    """A line without its end. The first has the number 1."""

    path: Path
    number: int
    text: str

    def error(self, message: str) -> Error:
        return Error(f"{self.path}:{self.number}: {message}")


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """A file's bytes, unpacked if it is gzipped. A failure to read them is an Error."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size > LONGEST_FILE:
                raise Error(f"{path}: is longer than the limit of 1 GiB")
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (OSError, EOFError, zlib.error) as error:
        raise Error(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error


def _longest(path: Path) -> int:
    """As in the program, a file may unpack to 64 MiB, or to 200 times its size."""
    return min(max(2**26, 200 * path.stat().st_size), LONGEST_FILE) if path.is_file() else LONGEST_FILE


def _too_long(path: Path) -> Error:
    if _longest(path) < LONGEST_FILE:
        return Error(f"{path}: unpacks to over 64 MiB and over 200 times its size; unpack it first")
    return Error(f"{path}: holds more than the limit of 1 GiB")


def blocks(path: Path) -> Iterator[bytes]:
    """A file's bytes in pieces, unpacked if it is gzipped."""
    with opened(path) as file:
        room = _longest(path)
        while block := file.read(2**20):
            if (room := room - len(block)) < 0:
                raise _too_long(path)
            yield block


def lines(path: Path) -> Iterator[Line]:
    """Every line of a file in UTF-8 or UTF-16, perhaps gzipped, with any line ends."""
    with opened(path) as file:
        wide = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        number, room = 0, _longest(path)
        with io.TextIOWrapper(file, "utf-16" if wide else "utf-8-sig", "surrogateescape") as stream:
            try:
                while text := stream.readline(LONGEST_LINE + 1):
                    number += 1
                    room -= len(text)
                    line = Line(
                        path, number, (text if text.isascii() else text.translate(_INVISIBLE)).removesuffix("\n")
                    )
                    if _NOT_TEXT.search(text):
                        raise line.error(f"this is not text; {_ENCODINGS}")
                    if len(text) > LONGEST_LINE and not text.endswith("\n"):
                        raise line.error("the line is longer than the limit of 16 MiB")
                    if number > MOST_LINES:
                        raise line.error(f"there are more lines than the limit of {MOST_LINES:,}")
                    if room < 0:
                        raise _too_long(path)
                    yield line
            except UnicodeError as error:
                raise Error(f"{path}: after line {number}, this is not text; {_ENCODINGS}") from error


def quoted(text: str) -> str:
    """A file's words for a message: in quotes, on one line, and cut short if they are long."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def title(line: Line) -> str:
    """The sentence about a line that was skipped as one."""
    return f"Line {line.number} is a title: {quoted(line.text)}."
