"""What a converter returns, and how that is written."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import ini
from ..errors import Error
from ..files import replacing

DEFAULT_ENDPOINTS = 1056  # Of the network that a study has if it names none.

_MARK = "by dfpdes-convert."


@dataclass
class Conversion:
    """A study, the files that it needs, and sentences for the user.

    `config` is a dict for `ini.write`. `files` gives each further file's text in pieces, which may come from a
    generator; `beside` makes their paths, and `config` refers to each by its `name`. `inputs` lists what was read
    besides the command's FILE, so that nothing replaces it.
    """

    config: dict[str, Any] = field(default_factory=dict)
    files: dict[Path, Iterable[str]] = field(default_factory=dict)
    found: list[str] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    not_carried_over: list[str] = field(default_factory=list)
    inputs: list[Path] = field(default_factory=list)

    def notes(self) -> Iterator[str]:
        """The sentences under their headings, each on one line."""
        parts = {"Found": self.found, "Assumed": self.assumed, "Not carried over": self.not_carried_over}
        for heading, sentences in parts.items():
            if sentences:
                yield f"{heading}:"
                yield from (f"  {printable(sentence)}" for sentence in sentences)

    def save(self, source: Path, output: Path) -> list[Path]:
        """Write the study and its files, or none of them, and return their paths."""
        files = dict(self.files)
        if self.config:
            if output in files:
                raise Error(f"{output}: a file that the study needs has this name; end the output's name with .ini")
            origin = f"Converted from {printable(source.name)} {_MARK}"
            comments = "".join(f"; {line}\n" for line in (origin, *self.notes()))
            marked = {path: itertools.chain([f"{_comment(path)} {origin}\n"], pieces) for path, pieces in files.items()}
            files = {output: [comments, "\n", ini.write(self.config)], **marked}
        for path in files:
            if path.exists() and any(read.exists() and path.samefile(read) for read in (source, *self.inputs)):
                raise Error(f"{path}: the output would replace the input")
            if path != output and _is_foreign(path):
                raise Error(f"{path}: exists and is not from dfpdes-convert, so it is kept; name another output")
        # No file takes its name before the last is written, and the study takes its name last.
        with ExitStack() as stack:
            for path, pieces in files.items():
                file = stack.enter_context(replacing(path))
                file.writelines(piece.encode(errors="surrogateescape") for piece in pieces)
                file.flush()
                os.fsync(file.fileno())
        return list(files)


def _comment(path: Path) -> str:
    return "//" if path.suffix == ".goal" else "#"


def _is_foreign(path: Path) -> bool:
    """Whether a file that the user has not named is somebody's own work, by its first line."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        first = file.readline(4096)
    return bool(first) and _MARK.encode() not in first


def beside(output: Path, suffix: str) -> Path:
    """The path of a file that goes with the study `output`: beside("a/b.ini", ".graph") is a/b.graph."""
    return output.parent / (output.stem + suffix)


def printable(text: str) -> str:
    """`text` with line ends and other control characters as escapes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(number: int, noun: str, plural: str = "") -> str:
    """Such as "1 router" or "1,024 switches"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def span(numbers: Iterable[int]) -> str:
    """Such as "8" or "5 to 24"."""
    distinct = set(numbers)
    return f"{min(distinct):,}" + (f" to {max(distinct):,}" if len(distinct) > 1 else "")


def listed(items: Iterable[str], most: int = 12) -> str:
    """Such as "a, b and c". Those beyond `most` are only counted."""
    rest = iter(items)
    shown = list(itertools.islice(rest, most))
    if more := sum(1 for _ in rest):
        shown.append(f"{more:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
