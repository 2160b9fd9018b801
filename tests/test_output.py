"""Formats and progress."""

import io
import itertools
import json
import sys

import pandas as pd

from pad_bench import console
from pad_bench.report.formats import Report
from pad_bench.report.page import Table

NAME = r"=a|b_<i>&50%\x"
ROWS = pd.DataFrame({"attack": [NAME], "value": [1 / 3], "low": [float("nan")]})
PAGE = [NAME, Table(["attack", "subject"], [[[NAME, "007"]]])]


def test_users_text_stays_text():
    assert Report(ROWS, PAGE).render("markdown").count(r"=a\|b\_\<i\>\&50%\\x") == 2
    latex = r"=a\textbar{}b\_\textless{}i\textgreater{}\&50\%\textbackslash{}x"
    assert Report(ROWS, PAGE).render("latex").count(latex) == 2
    assert Report(ROWS, PAGE).render("csv").splitlines()[1] == f"'{NAME},{1 / 3},"
    assert Report(ROWS, PAGE).render("table").split()[-2:] == [NAME, "007"]


def test_json_is_exact_and_has_no_nan():
    assert json.loads(Report(ROWS, PAGE).render("json")) == [
        {"attack": NAME, "value": 1 / 3, "low": None}
    ]


def test_progress_off_a_terminal_is_a_few_plain_lines(capsys, monkeypatch):
    done = 0
    monkeypatch.setattr(console.time, "monotonic", lambda: 10 * done)
    console.note("Start")
    with console.progress() as show:
        for done in range(5):
            show("job: training", done, 4)
    assert capsys.readouterr().err.splitlines() == [
        "Start",
        "job: training: 2/4, 0:00:20 left",
        "job: training: 4/4, done in 0:00:40",
    ]


def test_progress_on_a_terminal_is_a_bar(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    with console.progress() as show:
        show("[1/2] training", 2, 4)
    assert "[1/2] training" in terminal.getvalue()
    assert "━" in terminal.getvalue()


def test_many_short_activities_still_show_progress_in_a_pipe(monkeypatch, capsys):
    clock = itertools.count(console.time.monotonic(), 2)
    monkeypatch.setattr(console.time, "monotonic", lambda: next(clock))
    console.note("Start")
    for _ in range(20):
        with console.progress(transient=True) as show:
            for done in range(3):
                show("Working", done, 2)
    assert 5 <= capsys.readouterr().err.count("Working") <= 10
