"""A job's nodes from Python: the float 1.0 is all of them, and the integer 1 is one."""

import numpy as np
import pytest

import dfpdes

STUDY = {"include": "small.ini", "job.a.workload": "barrier"}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("given", "nodes"), [(1.0, 72), (sum([0.1] * 10), 72), (np.float32(1), 72), (1, 1), (8.0, 8)])
def test_one_value_as_an_override_and_again_from_the_stored_configuration(given, nodes):
    results = dfpdes.run(STUDY, {"job.a.nodes": given})
    assert list(results.jobs["nodes"]) == list(dfpdes.run(results[0].config).jobs["nodes"]) == [nodes]


@pytest.mark.parametrize(
    ("given", "nodes"), [(np.linspace(0.5, 1, 2), [36, 72]), ([1.0, 8], [72, 8]), (2.0 ** np.arange(3), [1, 2, 4])]
)
def test_a_list_in_a_sweep(given, nodes):
    assert list(dfpdes.run(STUDY | {"sweep.job.a.nodes": given}).jobs["nodes"]) == nodes


def test_a_comparison_tells_all_from_one():
    files = [dfpdes.run(STUDY | {"job.a.nodes": nodes}) for nodes in (1.0, 1)]
    assert list(dfpdes.compare(files)["job.a.nodes"]) == ["1.0", "1"]


def test_the_integer_1_among_shares_is_refused():
    with pytest.raises(dfpdes.Error, match=r"write 1\.0 or 100%"):
        dfpdes.run(STUDY | {"sweep.job.a.nodes": [0.5, 1]})
