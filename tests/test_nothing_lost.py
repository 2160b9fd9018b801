"""Real commands, stopped and failed in every way. Each must go on to an unbroken run's scores."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import pad_bench
from helpers import STOPPABLE, padbench, start, stored_scores, wait_for, write_dataset
from pad_bench.results.store import job_folders

pytestmark = pytest.mark.slow
RUN = [*STOPPABLE, "--protocol", "holdout", "--data", "data"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    write_dataset(folder / "data")
    own = {"PADBENCH_CACHE": "cache", "PADBENCH_MODELS": "models"}
    assert start(*RUN, cwd=folder, env=os.environ | own).wait() == 0
    return stored_scores(folder / "results")


def paused_at(place):
    """A command and its worker's process id, once that is there."""
    Path(f"pause-{place}").touch()
    command = start(*RUN)
    wait_for(Path("paused").exists)
    return command, int(Path("paused").read_text())


def status():
    return pad_bench.status()["status"].tolist()


def steps_of_the_next_run():
    for file in [*Path().glob("pause-*"), Path("reached.txt")]:
        file.unlink()
    padbench(*RUN)
    return [place for place in Path("reached.txt").read_text().split() if "step" in place]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_saves_a_checkpoint(data, unbroken, stop):
    command, _ = paused_at("step-4")
    assert status() == ["running"]
    command.stderr.close()  # as when Ctrl-C ends a `tee` too
    command.send_signal(stop)
    assert (command.wait(), status()) == (130, ["stopped"])
    assert steps_of_the_next_run()[0] == "step-4"
    assert stored_scores() == unbroken


@pytest.mark.parametrize(("place", "goes_on_from"), [("step-4", ["step-3"]), ("writing", [])])
def test_a_killed_worker_leaves_no_result_and_loses_little(data, unbroken, place, goes_on_from):
    Path("checkpoint-often").touch()
    command, worker = paused_at(place)
    os.kill(worker, signal.SIGKILL)
    assert "1 of 1 jobs failed" in command.communicate()[1]
    assert (command.returncode, status(), job_folders(Path("results"))) == (1, ["failed"], [])
    assert steps_of_the_next_run()[:1] == goes_on_from
    assert stored_scores() == unbroken
    assert not list(Path("results").rglob(".*"))


def test_a_worker_outlives_its_launcher_and_a_second_command_waits_for_it(data, unbroken):
    first, _ = paused_at("step-4")
    first.kill()
    second = start(*RUN)
    assert any("another command" in line for line in second.stderr)
    Path("pause-step-4").unlink()
    assert "Headline" in second.stdout.read()
    assert Path("reached.txt").read_text().split().count("step-1") == 1
    assert (stored_scores(), status()) == (unbroken, ["finished"])


def test_two_commands_share_one_cache_and_results_folder(data):
    run = [
        "run",
        "--detector",
        "toy-supervised",
        "--protocol",
        "leave-one-attack-out",
        "--data",
        data,
    ]
    commands = [start(*run, "--device", "cpu"), start(*run, "--device", "cpu,cpu")]
    one, other = (command.communicate()[0] for command in commands)
    assert "Headline" in one
    assert one == other
    assert (len(list(Path("models").glob("*/"))), status()) == (3, ["finished"] * 3)


def test_a_kill_while_the_cache_is_written_leaves_no_half_crop(data, unbroken):
    code = """
import os, pathlib, sys, pad_bench
def half(file, target):
    open(file, "wb").write(b"half")
    os.kill(os.getpid(), 9)
pathlib.Path.replace = half
pad_bench.prepare_data("data", detector="stoppable", options={"size": 32}, plugins=sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", code, STOPPABLE[2]]).returncode == -9
    assert list(Path("cache/crops").rglob(".partial-*"))
    padbench(*RUN)
    assert stored_scores() == unbroken


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("crash", "SIGABRT"),
        ("raise", "KeyError: 'absent' (toy_plugin.py, line"),
        ("memory", "MemoryError"),
        ("disk", "No space left on device"),
    ],
)
def test_a_failure_costs_one_job_and_is_named(data, fault, cause):
    run = ["run", "--detector", "toy-supervised", "--protocol", "single-category", "--data", data]
    said = padbench(*run, "--set", f"fault={fault}", "--device", "cpu,cpu", code=1).stderr
    assert "1 of 2 jobs failed" in said
    assert cause in said
    jobs = pad_bench.status().set_index("fold")
    assert jobs["status"].to_dict() == {"2d": "finished", "3d": "failed"}
    assert cause in jobs["cause"]["3d"]
    assert Path(jobs["log"]["3d"]).exists()
    assert pad_bench.status(clear=True)["status"].tolist() == status() == ["finished"]


def test_a_diverged_training_is_a_failure(data):
    assert "diverged" in padbench(*RUN, "--set", "learning_rate=1e30", code=1).stderr
    assert status() == ["failed"]


@pytest.mark.parametrize("full", ["results", "models", "cache"])
def test_a_really_full_disk_loses_nothing(data, full):
    """In a mount namespace of its own, one folder is a disk of a page or a few."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    Path(full).mkdir()
    size = "100k" if full == "cache" else "4k"
    script = f"""
        mount -t tmpfs -o size={size} tmpfs {full} || exit 99
        {"head -c 4096 /dev/zero >models/filler" * (full == "models")}
        "$@"; echo "code $?, stored $(find results -name '*.csv' | wc -l)"
        mount -o remount,size=9m {full} && "$@" --format csv
    """
    run = ["run", "--detector", "toy-supervised", "--protocol", "holdout", "--data", "data"]
    run += ["--device", "cpu"]
    shell = start(*run, wrapper=["unshare", "-rm", "sh", "-c", script, "sh"])
    printed, said = shell.communicate()
    if shell.returncode == 99:
        pytest.skip("needs to mount a tmpfs")
    assert f"code {2 if full == 'cache' else 1}, stored 0" in printed
    assert ("Set PADBENCH_CACHE" if full == "cache" else "No space left on device") in said
    assert "Traceback" not in said
    assert printed.endswith(padbench(*run, "--format", "csv", "--out", "elsewhere").stdout)
