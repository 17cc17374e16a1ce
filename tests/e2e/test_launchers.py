"""Launchers, right and wrong, by the variables that real ones set; signals at the start; and very long MPI messages."""

import os
import pty
import signal
import subprocess

import pytest
from harness import PROGRAM, ROOT, SMALL, Simulator, environment

STEP = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
STEP_PMIS = [
    {},
    {"PMI_JOBID": "7.0", "PMI_RANK": "0", "PMI_SIZE": "4"},
    {"PMIX_NAMESPACE": "slurm.pmix.7.0", "PMIX_RANK": "0"},
]
# An MPI that is asked for a part that it lacks cannot start.
BROKEN_MPI = {"OMPI_MCA_pml": "absent", "MPIR_CVAR_PMI_VERSION": "absent"}
# Open MPI 4 would otherwise start a daemon for a process that its own launcher did not.
NO_DAEMON = {"OMPI_MCA_ess_singleton_isolated": "1"}
ENDLESS = ("run.warmup=1us", "run.measure=10s", "run.drain=1us")


def given(sim, variables):
    return Simulator(sim.folder, wrapper=("env", *(f"{name}={value}" for name, value in variables.items())))


@pytest.mark.parametrize(
    ("variables", "sign"),
    [
        ({"PMI_RANK": 0, "PMI_SIZE": 3}, "PMI_SIZE=3"),
        ({"PMI_ID": 0, "MPI_LOCALNRANKS": 2}, "PMI_ID=0"),
        ({"PALS_RANKID": 5}, "PALS_RANKID=5"),
        ({"SLURM_STEP_NUM_TASKS": 4, "SLURM_PROCID": 1}, "SLURM_STEP_NUM_TASKS=4"),
    ],
)
def test_processes_that_mpi_does_not_join_stop_with_the_remedy(sim, variables, sign):
    given(sim, variables | NO_DAEMON).refused(SMALL, naming=(sign, "Use the mpirun of the MPI", "DFPDES_MPI=0"))
    assert given(sim, variables | BROKEN_MPI | {"DFPDES_MPI": 0}).run(SMALL)["ranks"] == 1


@pytest.mark.parametrize("words", [["--version"], ["--help"], ["list"], ["check", SMALL]])
def test_only_a_run_starts_mpi_and_one_process_speaks(sim, words):
    assert given(sim, STEP | BROKEN_MPI).call(*words).stdout == sim.call(*words).stdout
    assert given(sim, STEP | BROKEN_MPI | {"SLURM_PROCID": 3}).call(*words).stdout == ""


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_JOB_ID": 7, "SLURM_NTASKS": 64, "SLURM_PROCID": 0},
        STEP | {"SLURM_STEP_NUM_TASKS": 1},
        STEP | {"PMI_RANK": 0, "PMI_SIZE": 1},
    ],
    ids=["batch script", "step of one task", "launcher of one process in a step"],
)
def test_one_process_in_an_allocation_runs_without_mpi(sim, variables):
    assert given(sim, variables | BROKEN_MPI).run(SMALL)["ranks"] == 1


@pytest.mark.parametrize("pmi", STEP_PMIS, ids=["none", "pmi2", "pmix"])
def test_the_shell_of_srun_pty_is_one_process_whatever_its_step_has(sim, pmi):
    ours, theirs = pty.openpty()
    with subprocess.Popen(["cat"], stdin=theirs) as shell:
        try:
            variables = STEP | pmi | {"SLURM_PTY_PORT": 1, "SLURM_TASK_PID": shell.pid}
            assert given(sim, variables | BROKEN_MPI).run(SMALL)["ranks"] == 1
        finally:
            shell.kill()
    os.close(ours)
    os.close(theirs)


def test_a_step_that_is_started_from_that_shell_is_no_shell(sim):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as task:
        variables = {"SLURM_STEP_NUM_TASKS": 4, "SLURM_PTY_PORT": 1, "SLURM_TASK_PID": task.pid}
        given(sim, variables | NO_DAEMON).refused(SMALL, naming="SLURM_STEP_NUM_TASKS=4")


def test_sigusr1_before_the_configuration_is_read_saves_the_run(sim):
    os.mkfifo(sim.folder / "late.ini")
    with sim.start("late.ini", *ENDLESS, "checkpoint.every=1h") as process:
        with (sim.folder / "late.ini").open("w") as study:  # This waits until the program opens it.
            process.send_signal(signal.SIGUSR1)
            study.write(f'include = "{SMALL}"\n')
        process.communicate(timeout=60)
    assert process.returncode == 4 and (sim.folder / "late.ckpt").is_file()


def test_sigusr1_that_was_held_back_while_the_program_loaded_saves_the_run(sim):
    held = Simulator(sim.folder, wrapper=("env", "--block-signal=USR1", "bash", "-c", 'kill -USR1 $$; exec "$@"', "-"))
    held.call(SMALL, *ENDLESS, "checkpoint.every=1h", status=4, timeout=60)
    assert (sim.folder / "small.ckpt").is_file()


def test_the_slurm_example_passes_its_signal_on_to_mpirun(sim):
    script = (ROOT / "scripts" / "slurm-example.sbatch").read_text()
    assert "\n#SBATCH --signal=B:USR1@" in script
    (sim.folder / "job").write_text(script.replace("\nsrun --kill-on-bad-exit ", "\nmpirun -n 1 "))
    for folder in ("bin", "build", "configs"):
        (sim.folder / folder).mkdir()
    (sim.folder / "build" / "dfpdes").symlink_to(PROGRAM)
    (sim.folder / "bin" / "scontrol").write_text('#!/bin/sh\necho "$@" > asked\n')
    (sim.folder / "bin" / "scontrol").chmod(0o755)
    study = sim.folder / "configs" / "ugal-100k.ini"
    os.mkfifo(study)
    variables = environment(2) | {"PATH": f"{sim.folder / 'bin'}:{os.environ['PATH']}", "SLURM_JOB_ID": "7"}

    with subprocess.Popen(["bash", "job", *ENDLESS], cwd=sim.folder, env=variables, start_new_session=True) as job:
        study.write_text(f'include = "{SMALL}"\n')  # This waits until the program opens it.
        job.send_signal(signal.SIGUSR1)
        try:
            assert job.wait(timeout=60) == 0
        except subprocess.TimeoutExpired:
            os.killpg(job.pid, signal.SIGTERM)
            raise
    assert (sim.folder / "asked").read_text() == "requeue 7\n" and (sim.folder / "ugal-100k-7.ckpt").is_file()


def test_messages_of_several_blocks_arrive_whole(sim):
    """The ranks have 14, 15, no and 17 bytes: whole blocks, with a rest, and nothing."""
    Simulator(sim.folder, PROGRAM.parent / "tests" / "dfpdes_transfers").call(14, 7, ranks=4)
