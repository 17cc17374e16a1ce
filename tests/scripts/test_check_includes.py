import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "check_includes.py"


def check(folder, file, include):
    (folder / file).parent.mkdir(parents=True)
    (folder / file).write_text(f"/* A comment. */\n#include {include}\n")
    return subprocess.run([sys.executable, SCRIPT, file], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("file", "include"),
    [
        ("core/a.c", "<sys/stat.h>"),
        ("components/a.c", '"core/b.h"'),
        ("elements/routing/a.c", '"components/b.h"'),
        ("app/a.c", '"partitions/b.h"'),
        ("app/run/a.c", '"app/study/b.h"'),
        ("core/engine/a.c", '"core/b.h"'),
        ("elements/a.c", '"elements/routing/clos/b.h"'),
        ("partitions/a.c", "<mpi.h>"),
        ("partitions/metis.c", "<metis.h>"),
        ("app/store/a.c", "<hdf5.h>"),
        ("app/checkpoint/a.c", "<zlib.h>"),
        ("tests/unit/a.c", "<hdf5.h>"),
    ],
)
def test_allowed(tmp_path, file, include):
    result = check(tmp_path, file, include)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("file", "include", "words"),
    [
        ("core/a.c", '"components/b.h"', "core/ may not include components/"),
        ("components/a.h", "<elements/b.h>", "components/ may not include elements/"),
        ("elements/a.c", '"partitions/b.h"', "may not include partitions/"),
        ("partitions/a.c", '"components/b.h"', "may not include components/"),
        ("app/study/a.c", '"app/run/b.h"', "app/study/ may not include app/run/, which comes after it"),
        ("core/a.h", '"core/util/b.h"', "core/ may not include core/util/"),
        ("elements/topology/clos/a.c", '"elements/routing/b.h"', "may not include elements/routing/"),
        ("app/new/a.c", '"app/config/b.h"', "app/new/ has no place"),
        ("app/a.c", '"tests/b.h"', "may not include tests/"),
        ("core/a.c", '"core/../app/b.h"', "from the project's root"),
        ("app/a.c", "<mpi.h>", "partitions/ only"),
        ("partitions/a.c", "<metis.h>", "partitions/metis.c only"),
        ("app/a.c", "<zlib.h>", "core/util/bytefile.c and app/checkpoint/ and app/store/seal.c"),
        ("app/a.c", "<hdf5/serial/hdf5.h>", "app/store/ only"),
        ("app/a.c", '"app/store/h5.h"', "app/store/ only"),
    ],
)
def test_forbidden(tmp_path, file, include, words):
    result = check(tmp_path, file, include)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{file}:2: ")
    assert words in result.stderr
