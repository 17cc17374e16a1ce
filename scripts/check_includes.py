"""Checks that includes point one way, and that each outside library stays in its place.

Usage, from the project's root: python scripts/check_includes.py FILE...
"""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAY_INCLUDE = {
    "core": {"core"},
    "components": {"components", "core"},
    "elements": {"elements", "components", "core"},
    "partitions": {"partitions", "core"},
    "app": {"app", "elements", "components", "partitions", "core"},
}
# A library's headers, and how the path of a file that includes them may begin.
LIBRARY_HOMES = {
    r"mpi\.h": ("partitions/",),
    r"metis\.h": ("partitions/metis.c",),
    r"zlib\.h": ("core/bytefile.c", "app/checkpoint/", "app/store/seal.c", "app/inputs.c"),
    r"hdf5\w*\.h|H5\w+\.h|h5\.h": ("app/store/",),
}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


def objection(file: str, header: str, quoted: bool) -> str | None:
    """Why a file in one of the layers may not include `header`, if it may not."""
    for pattern, homes in LIBRARY_HOMES.items():
        if re.fullmatch(pattern, posixpath.basename(header)):
            return None if file.startswith(homes) else f"{header} belongs in {' and '.join(homes)} only"
    layer, target = file.split("/")[0], header.split("/")[0]
    if not quoted and target not in MAY_INCLUDE:
        return None
    if "/" not in header or ".." in header.split("/"):
        return f"name {header} by its path from the project's root"
    if target not in MAY_INCLUDE[layer]:
        return f"{layer}/ may not include {target}/"
    return None


def violations(file: str, text: str) -> Iterator[str]:
    """A message for each forbidden include. Files outside the layers, such as tests, may include anything."""
    if file.split("/")[0] not in MAY_INCLUDE:
        return
    for number, line in enumerate(text.splitlines(), start=1):
        if (match := INCLUDE.match(line)) and (reason := objection(file, match[2], match[1] == '"')):
            yield f"{file}:{number}: {reason}"


def main(files: list[str]) -> int:
    found = [message for file in files for message in violations(file, Path(file).read_text(encoding="utf-8"))]
    for message in found:
        print(message, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
