"""Runs the program as a user would, and reads and compares what it writes."""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("DFPDES", ROOT / "build" / "dfpdes")).resolve()
SMALL = Path(__file__).resolve().parent / "configs" / "small.ini"
MEDIUM = SMALL.with_name("medium.ini")
TIMEOUT_SECONDS = 300
SCRATCH = tempfile.TemporaryDirectory(prefix="dfpdes-mpi-")  # One for each pytest process, removed at its exit.

# Variables and not flags, so that other MPIs ignore them.
LAUNCHER_ENVIRONMENT = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # All ranks are on this machine, so there is no fabric or accelerator to probe for.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "HWLOC_PLUGINS_PATH": "",
    "HWLOC_COMPONENTS": "-linuxio,-x86",
}


def environment(ranks):
    if ranks == 1:
        return os.environ | LAUNCHER_ENVIRONMENT
    launched = {
        # Launchers that share a session folder race to make and remove it.
        "OMPI_MCA_orte_tmpdir_base": SCRATCH.name,
        "PRTE_MCA_prte_tmpdir_base": SCRATCH.name,
        # MPI always leaks a little. Naming the functions of leaks that are then excused doubles a short run's cost.
        "ASAN_OPTIONS": "symbolize=0:" + os.environ.get("ASAN_OPTIONS", ""),
    }
    return os.environ | LAUNCHER_ENVIRONMENT | launched


class Simulator:
    """The program, started in a folder of its own. With ranks=1 there is no launcher."""

    def __init__(self, folder, program=PROGRAM, wrapper=()):
        self.folder = folder
        self.program = program
        self.wrapper = wrapper  # Words before the program's name, on each rank.

    def start(self, *words, ranks=1):
        launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
        return subprocess.Popen(
            [*launcher, *self.wrapper, self.program, *map(str, words)],
            cwd=self.folder,
            env=environment(ranks),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            # A waiting rank yields its core, and loses a whole time slice in every window if another test takes it.
            # Linux shares cores by session first, so in their own session the ranks yield only to each other.
            start_new_session=ranks > 1,
        )

    def under(self, limit, rank=None):
        """The same, with a limit in the words of ulimit, such as "-v 1000": on every rank, or on that one."""
        condition = "true" if rank is None else f'[ "${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}" = {rank} ]'
        script = f'if {condition}; then ulimit {limit}; fi; exec "$@"'
        return Simulator(self.folder, self.program, ("bash", "-c", script, "bash"))

    def call(self, *words, ranks=1, status=0, timeout=TIMEOUT_SECONDS):
        """Any command line. Returns the finished process, whose status must be `status` unless that is None."""
        with self.start(*words, ranks=ranks) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            except (subprocess.TimeoutExpired, KeyboardInterrupt):
                process.send_signal(signal.SIGTERM if ranks > 1 else signal.SIGKILL)  # A killed launcher orphans ranks.
                raise
        assert status in (None, process.returncode), f"{words} ended with status {process.returncode}:\n{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def results(self, config, *overrides, ranks=1, out="none"):
        """The JSON object of every run. `out` is a path within the folder."""
        done = self.call(config, *overrides, "-o", out, "--json", "--quiet", ranks=ranks)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def run(self, config, *overrides, ranks=1, out="none"):
        """The JSON object of the only run."""
        (result,) = self.results(config, *overrides, ranks=ranks, out=out)
        return result

    def delivered(self, config, *overrides, ranks=1, out="delivered.h5"):
        """As `run`, but with the hops and detours of all packets delivered, which a saturated run has too."""
        result = self.run(config, *overrides, ranks=ranks, out=out)
        with self.open(out) as file:
            series = file["runs/0/series"][()]
        series = series[~np.isnan(series["hops_mean"])]
        weights = series["accepted_load"] * series["duration_ps"]
        return result | {
            name: np.average(series[name], weights=weights) for name in ("hops_mean", "nonminimal_fraction")
        }

    def notices(self, config, *overrides, ranks=1):
        """What a run that succeeds says on standard error."""
        return self.call(config, *overrides, "-o", "none", "--quiet", ranks=ranks).stderr

    def refused(self, *words, naming=(), ranks=1, status=2):
        """Expects one message, with each text of `naming` in it, and no output. Returns the message."""
        before = set(self.folder.iterdir())
        done = self.call(*words, ranks=ranks, status=status)
        messages = [line for line in done.stderr.splitlines() if line.startswith("dfpdes: ") and ": note: " not in line]
        assert len(messages) == 1, done.stderr
        for text in [naming] if isinstance(naming, str) else naming:
            assert text in messages[0]
        assert done.stdout == ""
        assert set(self.folder.iterdir()) == before
        return messages[0]

    def study(self, text, base=None, name="study.ini"):
        """Writes a configuration, which includes `base` if that is given, and returns its path."""
        path = self.folder / name
        path.write_text((f'include = "{base}"\n' if base else "") + text, encoding="utf-8")
        return path

    def open(self, name):
        return h5py.File(self.folder / name, "r")


def checks(sim, *words, status=0):
    """What `dfpdes check` says of every run."""
    return [json.loads(line) for line in sim.call("check", *words, "--json", status=status).stdout.splitlines()]


def check(sim, *words, status=0):
    """What it says of the only run."""
    (found,) = checks(sim, *words, status=status)
    return found


def balanced(h):
    """The overrides for a balanced Dragonfly with h endpoints a router."""
    keys = {"endpoints_per_router": h, "routers_per_group": 2 * h, "global_links_per_router": h}
    return [f"topology.{key}={value}" for key, value in keys.items()]


def is_sanitized(sim):
    return b"__asan_init" in sim.program.read_bytes()


def labels(table, column):
    """An enumerated column of a dataset, such as `class`, as an array of names."""
    name_of = {value: name for name, value in h5py.check_enum_dtype(table.dtype[column]).items()}
    return np.array([name_of[value] for value in table[column]], dtype=str)


def delivered(packets):
    """The rows of the dataset `packets` that reached their destination."""
    rows = packets[()]
    return rows[labels(rows, "outcome") == "delivered"]


def simulated_contents(path):
    """Every attribute and column under /summary and /runs, as bytes, so that NaN equals NaN."""
    contents = {}

    def note(name, node):
        if name.split("/")[0] not in ("summary", "runs"):
            return
        contents[name] = {key: np.asarray(value).tolist() for key, value in node.attrs.items()}
        if isinstance(node, h5py.Dataset):
            rows = node[()]
            for column in rows.dtype.names or [None]:
                values = rows[column] if column else rows
                contents[f"{name}:{column}"] = values.tolist() if values.dtype.hasobject else values.tobytes()

    with h5py.File(path, "r") as file:
        file.visititems(note)
    return contents


def assert_same_results(left, right):
    """/summary and /runs of two files are equal to the bit."""
    ours, theirs = simulated_contents(left), simulated_contents(right)
    assert "summary" in ours
    different = sorted(name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name))
    assert not different, f"{left} and {right} differ in {different}"
