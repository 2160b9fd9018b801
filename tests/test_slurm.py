"""On the one-node Slurm that `.ci/with-slurm` starts, and never on a cluster of the user's."""

import os
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

import pad_bench
from helpers import STOPPABLE, padbench, refusal, start, stored_scores, wait_for
from pad_bench.api import UserError
from pad_bench.execution.sbatch import SlurmOptions, parse_minutes, sbatch_settings

on_slurm = pytest.mark.skipif(
    "PADBENCH_TEST_SLURM" not in os.environ, reason="needs .ci/with-slurm"
)
SLURM = ["--slurm", "--device", "cpu", "--partition", "test", "--time", "0:10:00"]
ENVIRONMENT_PROBE = """
import os
from pad_bench.api import DetectorSpec, hookimpl
from pad_bench.training.array_detector import ArrayDetector

class Reader(ArrayDetector):
    def score(self, images, context):
        names = "SRUN_CPUS_PER_TASK OMP_NUM_THREADS SLURM_MEM_PER_NODE SLURM_MEM_PER_CPU".split()
        context.note(" ".join(f"{name}={os.environ.get(name)}" for name in names))
        return images.mean((1, 2, 3))

@hookimpl
def padbench_detectors():
    return [DetectorSpec("reader", "", f"{__name__}:Reader", "frozen", uses_gpu=False)]
"""


@pytest.fixture(autouse=True)
def alone_in_the_queue(tmp_path_factory):
    """pytest's workers share the one node, and would see and pre-empt each other's jobs."""
    with FileLock(tmp_path_factory.getbasetemp().parent / "slurm.lock"):
        yield


TIMES = {"90": 90, "2:30:00": 150, "1-12": 2160, "2-12:00": 3600, "1-00:05:00": 1445}
TIMES |= {"30:00": 30, "2:30": 3, "0:00:01": 1, "UNLIMITED": 0}


def test_time_limits():
    assert {text: parse_minutes(text) for text in TIMES} == TIMES
    with pytest.raises(UserError):
        parse_minutes("2h")
    assert "Add --slurm" in refusal("run", "--suite", "smoke", "--partition", "gpu")


@on_slurm
def test_time_limits_read_as_sbatch_reads_them():
    def limit(time):
        held = ["sbatch", "--hold", "--parsable", "--wrap=true", f"--time={time}"]
        job = subprocess.check_output(held, text=True).strip()
        shown = subprocess.check_output(["squeue", "-h", "-j", job, "-o", "%l"], text=True)
        subprocess.run(["scancel", job], check=True)
        return shown

    assert all(limit(text) == limit(minutes) for text, minutes in TIMES.items())


@pytest.mark.parametrize(
    ("own", "uses_gpu", "expected"),
    [
        ({}, True, {"gres": "gpu:1", "cpus_per_task": "8", "mem": "32000M"}),
        (
            {"gres": "scratch:9G", "mem": "1G"},
            True,
            {"gres": "scratch:9G,gpu:1", "cpus_per_task": "8", "mem": "1G"},
        ),
        (
            {"--gpus-per-node": "1", "cpus-per-gpu": "3", "mem-per-cpu": "2G"},
            True,
            {"gpus_per_node": "1", "cpus_per_gpu": "3", "mem_per_cpu": "2G"},
        ),
        ({"gres": "gpu:2", "cpus-per-gpu": "3"}, False, {"cpus_per_task": "4", "mem": "16000M"}),
    ],
)
def test_a_default_request_never_stands_beside_the_users_own(monkeypatch, own, uses_gpu, expected):
    monkeypatch.setenv("PATH", "")  # so that no node limits the defaults
    assert sbatch_settings(SlurmOptions(sbatch=own), uses_gpu=uses_gpu) == {
        "requeue": True,
        **expected,
    }


@on_slurm
def test_a_job_gets_its_cores_and_nothing_of_an_interactive_job(data, monkeypatch):
    Path("probe.py").write_text(ENVIRONMENT_PROBE)
    monkeypatch.delenv("OMP_NUM_THREADS")
    leaked = {"SLURM_JOB_ID": "999", "SLURM_NTASKS": "7", "SLURM_MEM_PER_CPU": "99999"}
    for name, value in (leaked | {"SQUEUE_STATES": "COMPLETED"}).items():
        monkeypatch.setenv(name, value)
    run = ["run", "--plugin", "probe.py", "--detector", "reader", "--protocol", "holdout"]
    # The cluster has no GPU, so a request for one would be refused.
    text = " ".join(
        padbench(*run, "--data", data, "--slurm", "--partition", "hidden").stdout.split()
    )
    assert (
        "SRUN_CPUS_PER_TASK=2 OMP_NUM_THREADS=2 SLURM_MEM_PER_NODE=4000 SLURM_MEM_PER_CPU=None"
        in text
    )
    assert os.environ["SLURM_NTASKS"] == "7"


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
