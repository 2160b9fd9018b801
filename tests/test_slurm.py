"""On the one-node Slurm that `.ci/with-slurm` starts, and never on a cluster of the user's."""

import os
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

import pad_bench
from helpers import STOPPABLE, padbench, refusal, start, stored_scores, wait_for
from pad_bench.api import UserError
from pad_bench.execution.slurm import parse_minutes

on_slurm = pytest.mark.skipif(
    "PADBENCH_TEST_SLURM" not in os.environ, reason="needs .ci/with-slurm"
)
SLURM = ["--slurm", "--device", "cpu", "--partition", "test", "--time", "0:10:00"]


@pytest.fixture(autouse=True)
def alone_in_the_queue(tmp_path_factory):
    """pytest's workers share the one node, and would see and pre-empt each other's jobs."""
    with FileLock(tmp_path_factory.getbasetemp().parent / "slurm.lock"):
        yield


def test_time_limits_read_as_sbatch_reads_them():
    assert list(map(parse_minutes, ["90", "2:30:00", "1-12", "1-00:05:00"])) == [
        90,
        150,
        2160,
        1445,
    ]
    with pytest.raises(UserError):
        parse_minutes("2:30")  # hours to most people, and minutes to Slurm
    assert "Add --slurm" in refusal("run", "--suite", "smoke", "--partition", "gpu")


@on_slurm
def test_an_array_runs_each_job_and_names_the_one_that_fails(data):
    run = ["run", "--detector", "toy-supervised", "--protocol", "single-category", "--data", data]
    assert padbench(*run, *SLURM).stdout == padbench(*run, "--out", "local").stdout
    said = padbench(*run, *SLURM, "--set", "fault=raise", "--out", "faulty", code=1).stderr
    assert "1 of 2 jobs failed.\n3d, seed 0: KeyError" in said
    assert "Invalid partition" in refusal(*run, *SLURM, "--partition", "absent", "--seeds", 1)


@on_slurm
def test_a_tuned_job_chooses_as_it_does_locally(data):
    run = ["run", "--plugin", Path(__file__).with_name("tunable.py"), "--data", data]
    run += ["--detector", "dial-supervised", "--protocol", "holdout", "--tune", "noise=50,0"]
    printed = padbench(*run, *SLURM).stdout
    assert "chosen" in printed
    assert printed == padbench(*run, "--out", "local").stdout


@on_slurm
def test_gpu_options_reach_slurm(data):
    run = ["run", "--detector", "toy-frozen", "--protocol", "holdout", "--data", data, "--slurm"]
    assert "Slurm refused" in refusal(*run, "--gpus", "a100:1", "--sbatch", "mem=1G")
    (script,) = (file.read_text() for file in Path("cache/slurm").glob("*.sh"))
    assert all(f"#SBATCH --{line}" in script for line in ("gres=gpu:a100:1", "mem=1G", "requeue"))


@on_slurm
@pytest.mark.parametrize("how", ["pre-empted", "out of time"])
def test_a_job_is_requeued_and_goes_on_from_its_checkpoint(data, how):
    def slurm(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    run = [*STOPPABLE, "--protocol", "holdout", "--data", "data"]
    padbench(*run, "--out", "local")
    Path("reached.txt").unlink()
    Path("pause-step-4").touch()
    command = start(*run, *SLURM)
    wait_for(Path("paused").exists)
    job = slurm("squeue", "-h", "-o", "%i")
    assert pad_bench.status()["status"].tolist() == ["running"]
    if how == "pre-empted":
        slurm("sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true")
    else:  # the warning that Slurm sends ahead of the limit
        slurm("scancel", "--signal=USR2", job)
    wait_for(lambda: slurm("squeue", "-h", "-j", job, "-o", "%T") == "PENDING")
    slurm("scontrol", "update", f"job={job}", "StartTime=now")  # it would wait two minutes
    assert "Headline" in command.communicate()[0]
    assert Path("reached.txt").read_text().split().count("step-1") == 1
    assert stored_scores() == stored_scores("local")
