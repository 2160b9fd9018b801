"""Writes and reads a job's training curves: what its detector passed to `context.log`."""

import csv
from pathlib import Path

import numpy as np

Curves = dict[str, dict[int, float]]
"""The logged values, by their name and then by their step."""

CURVES_FILE = "curves.csv"
MAX_STORED_STEPS = 1000
"""A longer curve is stored at this many evenly spaced steps, to keep a results folder small."""


def write_curves(file: Path, curves: Curves) -> None:
    """Write a table with one row for each step, and one column for each curve."""
    stored = [_thinned(points) for points in curves.values()]
    with file.open("w", encoding="utf-8", newline="") as opened:
        table = csv.writer(opened, lineterminator="\n")
        table.writerow(["step", *curves])
        for step in sorted({step for points in stored for step in points}):
            values = [f"{points[step]:.6g}" if step in points else "" for points in stored]
            table.writerow([step, *values])


def read_curves(file: Path) -> Curves:
    with file.open(encoding="utf-8", newline="") as opened:
        header, *rows = csv.reader(opened)
    return {
        name: {int(row[0]): float(row[column]) for row in rows if row[column]}
        for column, name in enumerate(header[1:], start=1)
    }


def _thinned(points: dict[int, float]) -> dict[int, float]:
    """Return at most `MAX_STORED_STEPS` of the points, including the first and the last."""
    if len(points) <= MAX_STORED_STEPS:
        return points
    steps = sorted(points)
    positions = np.linspace(0, len(steps) - 1, MAX_STORED_STEPS).round().astype(int)
    return {steps[position]: points[steps[position]] for position in positions}
