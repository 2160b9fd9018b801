"""The plugin page's way from a new method to its table works as it is typed there."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import pad_bench
from helpers import start, wait_for

PAGE = (Path(__file__).parents[1] / "docs/plugins.md").read_text(encoding="utf-8")
SECTION = PAGE.partition("## From a new method to its table")[2]
SOURCE, COMMANDS = re.findall(r"```\w+\n(.*?)```", SECTION, re.DOTALL)[:2]
PAPER = r"""\documentclass{article}
\usepackage{booktabs,graphicx}
\begin{document}
\input{table}
\includegraphics{det}
\end{document}
"""


def test_the_example_has_under_60_lines():
    assert 30 < len(SOURCE.splitlines()) < 60


def stop_midway(arguments, stop, after_steps):
    """Send a signal to a job's worker once it has logged so many more steps."""

    def logged():
        files = Path(os.environ["PADBENCH_CACHE"]).glob("jobs/**/curves.jsonl")
        return sum(file.read_text().count('"loss"') for file in files)

    target = logged() + after_steps
    command = start(*arguments)
    wait_for(lambda: logged() >= target)
    tasks = Path(f"/proc/{command.pid}/task")
    (worker,) = " ".join(file.read_text() for file in tasks.glob("*/children")).split()
    os.kill(int(worker), stop)
    command.communicate()
    assert command.returncode != 0


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="finds the worker in /proc")
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_example_is_checked_tuned_fused_compiled_and_resumed():
    Path("adversarial.py").write_text(SOURCE)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    typed = subprocess.run(["sh", "-ec", COMMANDS], env=environment, capture_output=True, text=True)
    assert typed.returncode == 0, typed.stderr
    assert Path("curves.pdf").read_bytes().startswith(b"%PDF")

    Path("paper.tex").write_text(PAPER)
    latex = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, text=True)
    assert latex.returncode == 0, latex.stdout
    assert "Overfull" not in latex.stdout
    printed = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], text=True)
    for label in ("ours", "lbp-svm", "fused"):
        rows = pad_bench.evaluate(label).query("metric == 'hter' and attack == 'all'")
        assert len(rows) == 5  # four domains and their mean
        assert re.search(
            label + r"[a-z,]*\s+" + r"\s+".join(f"{100 * v:.1f}" for v in rows["value"]), printed
        )

    (job,) = Path("results").glob("*/*/adversarial-*/dim-*")
    kept = json.loads((job / "record.json").read_text())["kept_step"]
    assert "lowest dev_eer" in kept["rule"]
    assert "stopped at step" in kept["rule"]

    # One fold again: stopped in one setting's training, killed after it has resumed, and finished.
    tuning = next(line for line in COMMANDS.replace("\\\n", "").splitlines() if "--tune" in line)
    again = [*shlex.split(tuning)[1:], "--fold", "dim", "--out", "again"]
    stop_midway(again, signal.SIGTERM, after_steps=15)
    assert list(Path(os.environ["PADBENCH_CACHE"]).glob("jobs/**/*.safetensors"))
    stop_midway(again, signal.SIGKILL, after_steps=15)
    assert start(*again).wait() == 0
    (resumed,) = Path("again").glob("*/*/*/dim-*")
    for file in ("dev.csv", "test.csv", "curves.csv"):
        assert (resumed / file).read_text() == (job / file).read_text()
