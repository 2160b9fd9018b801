"""The tutorial works from top to bottom, and the manual's links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import pad_bench
from helpers import padbench, write_dataset
from pad_bench.simulation.drawing import drawn_portraits

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.slow
def test_the_tutorial_leads_from_captures_to_a_leaderboard():
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    interpreters = {"python": [sys.executable, "-c"], "sh": ["sh", "-ec"]}
    printed, shown = "", ""
    for language, code in CODE_BLOCK.findall((ROOT / "docs/tutorial.md").read_text("utf-8")):
        if language in interpreters:
            command = [*interpreters[language], code]
            finished = subprocess.run(command, env=environment, capture_output=True, text=True)
            assert finished.returncode == 0, finished.stderr
            printed += finished.stdout
        elif "Headline" in code:
            shown = code

    def without_numbers(text):
        """The last digits may differ between machines, and the column widths with them."""
        return " ".join(re.sub(r"[\d.*-]+", " ", text).split())

    assert shown
    assert without_numbers(shown) in without_numbers(printed)
    board = pad_bench.leaderboard().query("protocol == 'holdout' and set_apart.isna()")
    assert set(board.query("role == 'detector'")["label"]) == {"texture", "sharpness"}
    assert "floor" in set(board["role"])
    assert Path("crops.png").is_file()
    assert "texture" in Path("site/index.html").read_text("utf-8")


@pytest.mark.slow
def test_the_vendors_page_leads_from_captures_to_a_gated_exported_model():
    pytest.importorskip("onnxscript")
    write_dataset(Path("captures"))
    pilot = write_dataset(Path("pilot"), subjects=20)
    manifest = pd.read_csv(pilot / "manifest.csv", dtype=str)
    manifest[manifest["subject"] >= "010"].to_csv(pilot / "manifest.csv", index=False)
    Image.fromarray(drawn_portraits(1)[0].pixels).save("visitor.jpg")

    page = (ROOT / "docs/deploying.md").read_text("utf-8")
    page = page.replace(
        "probe --protocol", "probe --set backbone=test_vit --set pretrained=false --protocol"
    )
    for language, code in CODE_BLOCK.findall(page):
        if language == "python":
            exec(code, namespace := {})
            assert namespace["result"].box
        elif "&&" in code:
            gate, export = (shlex.split(command)[1:] for command in code.split("&&"))
            assert "368 people" in padbench(*gate, code=1).stderr
            padbench(*export)
        else:
            padbench(*shlex.split(code)[1:])
    assert pad_bench.load("door.onnx").threshold == namespace["model"].threshold


def anchors(page):
    headings = re.findall(r"^#+ (.*)", CODE_BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_within_the_repository_has_its_target(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", CODE_BLOCK.sub("", page.read_text("utf-8"))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
