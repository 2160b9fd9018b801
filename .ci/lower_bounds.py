"""Prints a pin for the oldest allowed version of each dependency but torch."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = [project["optional-dependencies"][name] for name in ("onnx", "slurm", "tensorboard")]
for requirement in sum(extras, project["dependencies"]):
    if not requirement.startswith("torch>"):
        print(requirement.replace(">=", "=="))
