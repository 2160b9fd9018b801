"""Stores the name that `run --name` gives a run, as a text file in the run's folder."""

from pathlib import Path

from pad_bench.storage import write_text

NAME_FILE = "name.txt"
MAX_NAME_LENGTH = 60


def read_name(run_folder: Path) -> str | None:
    try:
        text = (run_folder / NAME_FILE).read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return None
    return " ".join(text.split())[:MAX_NAME_LENGTH] or None


def write_name(run_folder: Path, name: str) -> None:
    if read_name(run_folder) != name:
        write_text(run_folder / NAME_FILE, name + "\n")
